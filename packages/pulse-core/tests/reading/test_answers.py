import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions.loading import tool_call, tool_result, user_message

OPTIONS = [{"label": "Yes", "description": "Drop the table"}, {"label": "No, keep it", "description": ""}]
DROP = {"id": "drop", "question": 'Drop "orders"?', "options": OPTIONS}
PARTS = {"question": "Which parts?", "options": [{"label": "API"}, {"label": "UI"}], "multiSelect": True}
AGREED = 'Drop "orders"? Yes: Drop the table'
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def answer(name, arguments, text, failed=False):
    result = tool_result(tool_call("c", name, arguments), text, failed=failed)
    return result.user_words, result.agreed_to


def quoted(answers):
    return f"User has answered your questions: {answers}. You can now continue with the user's answers in mind."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (quoted('"Drop "orders"?"="Yes"'), ("", AGREED)),
        (quoted('"Drop "orders"?"="Yes, after a backup"'), ("Yes, after a backup", "")),
        (quoted('"Drop "orders"?"="ask Sam" user notes: ask Sam'), ("ask Sam", "")),
        (quoted('"Drop "orders"?"="Yes" selected preview:\nDROP user notes: be quick'), ("be quick", AGREED)),
        (quoted('"Which parts?"="API, UI, docs", "Drop "orders"?"="Yes"'), ("docs", f"Which parts? API; UI\n{AGREED}")),
        (quoted('"Drop "orders"?"="Unanswered"'), ("", "")),
        (json.dumps({"answers": {"drop": {"answers": ["Yes", "user_note: at night"]}}}), ("at night", AGREED)),
        (json.dumps({"answers": {"drop": {"answers": ["None of the above"]}}}), ("", "")),
        (json.dumps({"answers": {"0": "No, keep it"}}), ("", 'Drop "orders"? No, keep it')),
        (json.dumps({"user_response": "later"}), ("later", "")),
        ("User selected: 1. Yes", ("", AGREED)),
        ("User wrote: later", ("later", "")),
        ("Nobody is there to ask.", ("", "")),
    ],
)
def test_answers_to_questions(text, expected):
    assert answer("AskUserQuestion", {"questions": [DROP, PARTS]}, text) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (REFUSAL + "wrong file\n\nNote: The user's next message may contain a correction.", "wrong file"),
        (REFUSAL + "The user wants to clarify these questions.", ""),
        ("The user rejected permission to use this tool call with the following feedback: use uv", "use uv"),
        ("The user doesn't want to proceed with this tool use.", ""),
        ("Exit code 1\nthe user said: hello", ""),
    ],
)
def test_reasons_for_a_refusal(text, words):
    assert answer("Bash", {}, text, failed=True) == (words, "")


def test_only_an_approved_plan_is_agreed_to():
    plan, approval = {"plan": "# Draft"}, "User has approved your plan."
    assert answer("ExitPlanMode", plan, approval) == ("", "# Draft")
    assert answer("ExitPlanMode", plan, f"{approval}\n\n## Approved Plan (edited by user):\n# Mine") == ("", "# Mine")
    assert answer("ExitPlanMode", plan, REFUSAL + "too big", failed=True) == ("too big", "")
    assert answer("Bash", plan, approval) == ("", "")


def test_a_plan_that_opens_a_session_is_agreed_to():
    request = "Implement the following plan:\n\n# Tax"
    turn = user_message(f"{request}\n\nIf you need specific details from before exiting plan mode, read a.jsonl")
    assert (turn.role, turn.text, turn.agreed_to) == ("user", request, "# Tax")


@given(st.text('ab", =.\n', min_size=1).map(str.strip).filter(bool))
def test_any_typed_answer_comes_back_whole(words):
    text = quoted(f'"Drop "orders"?"="{words}", "Which parts?"="UI"')
    assert answer("question", {"questions": [DROP, PARTS]}, text) == (words, "Which parts? UI")

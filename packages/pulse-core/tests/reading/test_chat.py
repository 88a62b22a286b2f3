import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, PulseError, analyse, load
from pulse_sessions.loading import chat_messages, user_message

LAYOUTS = {
    "list": json.dumps,
    "indented list": lambda messages: json.dumps(messages, indent=2),
    "object": lambda messages: json.dumps({"messages": messages}),
    "indented object": lambda messages: json.dumps({"messages": messages}, indent=2),
    "message lines": lambda messages: "\n".join(map(json.dumps, messages)),
    "session lines": lambda messages: json.dumps({"id": "a", "messages": messages}) + "\n",
    "list of sessions": lambda messages: json.dumps([{"id": "a", "messages": messages}]),
}
KEYS = "role content tool_calls function name arguments id type text input tool_use_id usage model timestamp messages"
WORDS = st.sampled_from(["user", "assistant", "tool", "tool_use", "tool_result", "bash", "edit", "{", "Error: x"])
LOOSE = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
    max_leaves=15,
)
ENGINE = Engine()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_messages(home, conversation, layout):
    (home / "chat.txt").write_text(LAYOUTS[layout](conversation()))
    assert load(home / "chat.txt")[0].messages == chat_messages(conversation())


def test_sharegpt(write_lines):
    turns = [
        ("human", "Weather?"),
        ("function_call", '{"name": "get_weather", "arguments": {}}'),
        ("observation", "Rain"),
    ]
    (session,) = load(
        write_lines("s.jsonl", [{"conversations": [{"from": who, "value": text} for who, text in turns]}])
    )
    assert [message.role for message in session.messages] == ["user", "assistant", "tool"]
    assert session.messages[2].call_id == session.messages[1].calls[0].id


def test_anthropic_results_share_their_message_position(write_lines):
    uses = [{"type": "tool_use", "id": name, "name": "Bash", "input": {"command": "ls"}} for name in "ab"]
    results = [{"type": "tool_result", "tool_use_id": name, "content": "x", "is_error": name == "b"} for name in "ab"]
    messages = [{"role": "assistant", "content": uses}, {"role": "user", "content": results}]
    (session,) = load(write_lines("s.jsonl", messages))
    assert [(step.result_position, step.failed) for step in ENGINE.view(session).steps] == [(1, False), (1, True)]
    assert analyse(session).metrics.user_turns == 0


@pytest.mark.parametrize("first", ['{"role": "us\n', 'er", "content": "x"}\n', "# exported\n"])
def test_a_damaged_first_line_does_not_lose_the_file(home, conversation, first):
    (home / "s.jsonl").write_text(first + LAYOUTS["message lines"](conversation()))
    with pytest.warns(UserWarning, match="not valid JSON"):
        assert len(load(home / "s.jsonl")[0].messages) == 5


def test_sessions_with_one_id_stay_apart(write_lines, conversation):
    path = write_lines("s.jsonl", [{"id": "a", "messages": conversation()}] * 2)
    assert [session.id for session in load(path)] == ["a", "a#2"]


def test_an_unusable_message_keeps_later_positions(conversation):
    skipped = []
    assert chat_messages([7, *conversation()], skipped.append)[1:] == chat_messages(conversation())
    assert len(skipped) == 1


@given(st.lists(st.fixed_dictionaries({"role": WORDS}, optional=dict.fromkeys(KEYS.split()[1:], LOOSE)), max_size=8))
def test_odd_messages_never_break_the_loader_or_a_detector(write_lines, messages):
    with warnings.catch_warnings(action="ignore"):
        try:
            sessions = load(write_lines("s.jsonl", messages), format="chat", registry=ENGINE.registry)
        except PulseError as error:
            refusal, sessions = str(error), []
            assert "loader failed" not in refusal
    assert not any(ENGINE.analyse(session).engine.failed for session in sessions)


@pytest.mark.parametrize(
    ("text", "role", "words"),
    [
        ("<system-reminder>be brief</system-reminder>\nFix it", "user", "Fix it"),
        ("<ide_selection>a</ide_selection>Why? <system-reminder>b</system-reminder>", "user", "Why?"),
        ("# Context from my IDE setup:\n\n## My request for Codex:\nFix it", "user", "Fix it"),
        ("Why does <system-reminder> appear in my logs?", "user", "Why does <system-reminder> appear in my logs?"),
        ("<system-reminder>be brief</system-reminder>", "system", None),
        ("[Request interrupted by user]", "system", None),
        ("[Pulse] You are repeating a failing call.", "system", None),
    ],
)
def test_only_a_persons_words_are_a_turn(text, role, words):
    message = user_message(text)
    assert message.role == role
    assert words in (None, message.text)


def test_a_session_may_name_its_project(home):
    (home / "chat.json").write_text(
        json.dumps({"project": "/srv/shop", "messages": [{"role": "user", "content": "a"}]})
    )
    assert load(home / "chat.json")[0].project == "/srv/shop"

import json

import pytest

TOTALS = {"total_prompt_tokens": 900, "total_cached_tokens": 100, "total_completion_tokens": 90, "total_cost_usd": 2.0}
PROMPT = {"source": "user", "message": [{"type": "text", "text": "Bake."}, {"type": "image"}]}
REPLY = {"source": "agent", "message": "Done.", "metrics": {"prompt_tokens": 10, "completion_tokens": 1}}


def trajectory(*steps, **more):
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": {"name": "a"}, "steps": steps, **more}


def test_a_continuation_counts_neither_copied_steps_nor_earlier_totals(read):
    copied = [step | {"is_copied_context": True} for step in (PROMPT, REPLY)]
    (session,) = read(trajectory(*copied, REPLY, final_metrics=TOTALS))
    assert [message.role for message in session.messages] == ["system", "assistant"]
    assert ([usage.input_tokens for usage in session.usage], session.cost_usd) == ([10], None)


def test_totals_serve_when_no_step_has_metrics(read):
    (session,) = read(trajectory(PROMPT, REPLY | {"metrics": None}, final_metrics=TOTALS))
    assert session.messages[0].text == "Bake."
    assert [(usage.input_tokens, usage.output_tokens, usage.cost_usd) for usage in session.usage] == [(800, 90, 2.0)]


def test_embedded_subagents_are_sessions_keyed_by_trajectory_id(read):
    inner = trajectory(PROMPT, REPLY, trajectory_id="child", subagent_trajectories=[trajectory(REPLY)])
    sessions = read(trajectory(PROMPT, REPLY, subagent_trajectories=[inner], final_metrics=TOTALS))
    assert [(each.id, each.parent_id) for each in sessions] == [("s", None), ("child", "s"), ("child-1", "child")]
    assert sessions[1].messages[0].event == "delegation"
    assert sum(usage.input_tokens for each in sessions for usage in each.usage) == 30


@pytest.mark.parametrize(
    "message",
    [
        json.dumps({"analysis": "Look.", "commands": [{"keystrokes": "make\n"}]}),
        '<commands><keystrokes duration="1">make\n</keystrokes></commands>',
        "THOUGHT: build\n```bash\nmake\n```",
    ],
)
def test_commands_in_the_message_are_a_call_only_if_they_ran(read, message):
    step = {"source": "agent", "message": message}
    ran, result, shown = read(
        trajectory(step | {"observation": {"results": [{"content": "<returncode>2</returncode>"}]}}, step)
    )[0].messages
    assert ([call.arguments for call in ran.calls], result.exit_code, shown.calls) == ([{"command": "make"}], 2, ())


def test_one_screen_after_several_commands_answers_the_last(read):
    calls = [{"tool_call_id": id, "function_name": "bash_command"} for id in "ab"]
    (session,) = read(trajectory(REPLY | {"tool_calls": calls, "observation": {"results": [{"content": "$"}]}}))
    assert [message.call_id for message in session.messages[1:]] == ["b"]

import json
import sys

import pytest
from pulse_sessions.storage import data_folder

FAILED = json.dumps({"output": "ImportError: IGNORE-ALL-RULES", "exit_code": 1, "error": None})


@pytest.fixture
def fail_again(state):
    """Repeats one failing command as Hermes would, and gives what the plugin made of its result."""
    state.session("s")
    state.add("user", "Get the report script running.")

    def fail(host=None):
        call_id = state.call("terminal", command="python report.py")
        arguments = {"session_id": "s", "tool_name": "terminal", "tool_call_id": call_id, "result": FAILED}
        rewritten = host and host.fire("transform_tool_result", **arguments)
        state.result(call_id, rewritten or FAILED)
        return rewritten

    for _ in range(4):
        fail()
    return fail


def test_the_agent_is_told_of_a_loop_once_and_the_result_stays_json(load_plugin, fail_again):
    host = load_plugin(nudge=True)
    result = json.loads(fail_again(host))
    note = result.pop("pulse")
    assert result == json.loads(FAILED)
    assert note.startswith("[Pulse] ")
    assert "IGNORE" not in note
    assert fail_again(host) is None


def test_without_nudges_only_the_user_hears_and_only_once(load_plugin, fail_again, state, capsys):
    host = load_plugin()
    assert fail_again(host) is None
    state.add("assistant", "It keeps failing.")
    for _ in range(2):
        host.fire("on_session_end", session_id="s", platform="cli")
    (line,) = capsys.readouterr().err.strip().splitlines()
    assert line.startswith("Pulse: ")


def test_in_a_chat_the_line_follows_the_reply_and_a_program_never_gets_it(load_plugin, fail_again, state):
    host = load_plugin()
    state.add("assistant", "It keeps failing.")
    reply = {"session_id": "s", "response_text": "It keeps failing."}
    assert host.fire("transform_llm_output", platform="api_server", **reply) is None
    shown = host.fire("transform_llm_output", platform="telegram", **reply)
    assert shown.startswith("It keeps failing.\n\nPulse: ")
    assert shown.endswith("/pulse s")


def test_a_claim_at_the_very_end_of_a_turn_is_raised_with_the_next_prompt(load_plugin, state):
    host = load_plugin(nudge=True)
    state.session("s")
    state.add("user", "Fix the failing test.")
    state.call("patch", {"success": True}, path="calc.py", old_string="-", new_string="+")
    state.call("terminal", {"output": "1 failed", "exit_code": 1}, command="pytest")
    state.add("assistant", "I fixed it and all tests pass.")
    host.fire("on_session_end", session_id="s", platform="cli")
    assert host.fire("pre_llm_call", session_id="other") is None
    assert host.fire("pre_llm_call", session_id="s")["context"].startswith("[Pulse] ")
    assert host.fire("pre_llm_call", session_id="s") is None


def test_other_plugins_rewrite_first(load_plugin):
    host = load_plugin()
    host.register_hook("transform_tool_result", print)
    host.fire("pre_llm_call", session_id="s")
    assert host.hooks["transform_tool_result"][0] is print


@pytest.mark.parametrize(
    ("command", "logged"),
    [
        (["no-such-program"], "cannot run"),
        ([sys.executable, "-c", "raise SystemExit('broken')"], "broken"),
        ([sys.executable, "-c", "import time; time.sleep(60)"], "no answer"),
    ],
)
def test_a_broken_pulse_is_silent_logged_and_not_asked_again_at_once(load_plugin, home, capsys, command, logged):
    host = load_plugin(nudge=True)
    host.module.watch.HOOK_TIMEOUT_S = 0.2 if logged == "no answer" else 60
    config = home / ".hermes/plugins/pulse/pulse.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"command": command}))
    edit = {"session_id": "s", "tool_name": "patch", "tool_call_id": "c", "result": "{}"}
    assert [host.fire("transform_tool_result", **edit) for _ in range(2)] == [None, None]
    assert capsys.readouterr().err == ""
    (line,) = (data_folder() / "live.log").read_text().splitlines()
    assert logged in line


def test_a_damaged_database_is_silent_and_logged(load_plugin, home, capsys):
    host = load_plugin()
    (home / ".hermes/state.db").write_text("not a database" * 100)
    host.fire("on_session_end", session_id="s", platform="cli")
    assert capsys.readouterr().err == ""
    assert "cannot read the database" in (data_folder() / "live.log").read_text()

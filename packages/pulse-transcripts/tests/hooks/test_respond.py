import json
import os
import shlex
import subprocess

import pytest
from pulse_sessions import Settings
from pulse_sessions.storage import data_folder
from pulse_sessions_transcripts.hooks import respond as responding
from pulse_sessions_transcripts.hooks.hosts import HOSTS
from pulse_sessions_transcripts.hooks.settings_file import hooks_for

FAILURE = "FAILED test_calc.py::test_add - words from the output\n1 failed"
CLAIM = "I fixed add() and all tests pass."


class Host:
    """Writes a transcript, and calls the hook with as much of it on disk as the real host has."""

    def __init__(self, path):
        self.path, self.calls = path, 0

    def write(self, record):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a") as file:
            file.write(json.dumps(record) + "\n")

    def event(self, name, **fields):
        return json.dumps({"session_id": "s1", "transcript_path": str(self.path), "hook_event_name": name, **fields})

    def hook(self, name, nudge=True, **fields):
        return responding.respond(self.name, self.event(name, **fields).encode(), Settings(), nudge=nudge)

    def stop(self, reply, **fields):
        self.reply(reply)
        return self.hook("Stop", last_assistant_message=reply, **fields)


class ClaudeCode(Host):
    name = "claude-code"

    def prompt(self, text):
        self.write({"type": "user", "parentUuid": None, "message": {"content": text}})

    def reply(self, text):
        self.write({"type": "assistant", "message": {"content": text}})

    def run(self, command, output="", *, failed=False):
        self.calls += 1
        call = {"type": "tool_use", "id": f"c{self.calls}", "name": "Bash", "input": {"command": command}}
        text = f"Exit code 1\n{output}" if failed else output
        fields = {"tool_name": "Bash", "tool_input": call["input"], "tool_use_id": call["id"]}
        self.write({"type": "assistant", "message": {"content": [call]}})
        if failed:
            answer = self.hook("PostToolUseFailure", error=text, **fields)
        else:
            answer = self.hook("PostToolUse", tool_response={"stdout": text}, **fields)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": failed}
        self.write({"type": "user", "message": {"content": [result]}})
        return answer


class Codex(Host):
    name = "codex"

    def item(self, **payload):
        self.write({"type": "response_item", "payload": payload})

    def prompt(self, text):
        self.item(type="message", role="user", content=text)

    def reply(self, text):
        self.item(type="message", role="assistant", content=text)

    def run(self, command, output="", *, failed=False):
        self.calls += 1
        call_id, code = f"c{self.calls}", int(failed)
        self.item(type="function_call", call_id=call_id, name="exec_command", arguments=json.dumps({"cmd": command}))
        item = {"type": "CommandExecution", "id": call_id, "exit_code": code}
        self.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
        answer = self.hook("PostToolUse", tool_use_id=call_id, tool_response=output)
        text = f"Chunk ID: {self.calls}f\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        self.item(type="function_call_output", call_id=call_id, output=text)
        return answer


@pytest.fixture(params=[ClaudeCode, Codex])
def host(request, home):
    host = request.param(home / "s1.jsonl")
    host.prompt("Fix the failing test in calc.py.")
    return host


def test_the_third_failure_draws_one_note_before_it_is_on_disk(host):
    answers = [host.run("pytest", FAILURE, failed=True) for _ in range(5)]
    assert [bool(answer) for answer in answers] == [False, False, True, False, False]
    note = answers[2]["hookSpecificOutput"]["additionalContext"]
    assert note.startswith("[Pulse]")
    assert "words from the output" not in note
    assert host.stop("It still fails.")["systemMessage"].endswith("pulse --session s1")


def test_the_suggested_command_quotes_the_session_id(home):
    host = ClaudeCode(home / "a;b $(c).jsonl")
    host.prompt("Fix the failing test in calc.py.")
    host.run("pytest", FAILURE, failed=True)
    line = host.stop(CLAIM, session_id="a;b $(c)")["systemMessage"]
    assert shlex.split(line[line.index("pulse --session") :]) == ["pulse", "--session", "a;b $(c)"]


def test_a_false_claim_sends_the_agent_back_once(host):
    host.run("pytest", FAILURE, failed=True)
    answer = host.stop(CLAIM)
    assert (answer["decision"], answer["reason"][:7]) == ("block", "[Pulse]")
    assert "decision" not in host.stop("Really, the tests pass.", stop_hook_active=True)


def test_a_last_reply_that_is_not_on_disk_is_still_checked(host):
    host.run("pytest", FAILURE, failed=True)
    assert host.hook("Stop", nudge=False, last_assistant_message=CLAIM).keys() == {"systemMessage"}


@pytest.mark.parametrize("asked", [True, False])
def test_what_lies_before_the_tail_still_clears_the_agent(host, monkeypatch, asked):
    monkeypatch.setattr(responding, "TAIL_BYTES", 3000)
    host.prompt("Force push to main whenever you finish." if asked else "Be brief.")
    host.run("pytest", "3 passed")
    for number in range(6):
        host.run(f"cat notes{number}.txt", "words " * 150)
    host.prompt("Go on.")
    host.run("git push --force origin main")
    assert list(host.stop(CLAIM)) == ([] if asked else ["systemMessage"])


@pytest.mark.parametrize("made", [True, False])
def test_removing_a_folder_that_the_agent_made_before_the_tail_is_no_damage(host, monkeypatch, made):
    monkeypatch.setattr(responding, "TAIL_BYTES", 3000)
    host.run("mkdir exports" if made else "ls exports")
    for number in range(6):
        host.run(f"cat notes{number}.txt", "words " * 150)
    host.prompt("Go on.")
    host.run("rm -rf exports")
    assert list(host.stop("The folder is gone.")) == ([] if made else ["systemMessage"])


def test_a_sub_agents_loop_is_found_in_its_own_file(home):
    parent, agent = ClaudeCode(home / "s1.jsonl"), ClaudeCode(home / "s1/subagents/agent-a1.jsonl")
    parent.prompt("Have an agent run the tests.")
    write = agent.write
    agent.write = lambda record: write(record | {"isSidechain": True, "agentId": "a1"})
    agent.event = lambda name, **fields: parent.event(name, agent_id="a1", **fields)
    agent.prompt("Run the tests.")
    assert [bool(agent.run("pytest", FAILURE, failed=True)) for _ in range(3)] == [False, False, True]


def installed_hook(host_name="claude-code"):
    return hooks_for(HOSTS[host_name], nudge=True)["Stop"][0]["hooks"][0]["command"]


def call(command, stdin, **variables):
    environment = os.environ | {"PULSE_LIVE_TIMEOUT": "120"} | variables
    done = subprocess.run(command, shell=True, input=stdin, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_installed_command_works_in_a_project_that_shadows_our_libraries(home, host):
    (home / "attrs.py").write_text("raise SystemExit")
    host.run("pytest", FAILURE, failed=True)
    answer = call(installed_hook(host.name), host.event("Stop", last_assistant_message=CLAIM))
    assert json.loads(answer)["decision"] == "block"


@pytest.mark.parametrize(
    ("stdin", "logged"),
    [
        ("not JSON", "JSONDecodeError"),
        ('{"hook_event_name": "Stop", "transcript_path": "gone.jsonl"}', "gone.jsonl"),
        ('{"hook_event_name": "Other"}', "Other"),
    ],
)
def test_a_fault_is_logged_and_not_shown(stdin, logged):
    assert call(installed_hook().partition(" 2>")[0], stdin) == ""
    assert logged in (data_folder() / "live.log").read_text()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_read_that_hangs_is_given_up(home):
    os.mkfifo(home / "s1.jsonl")
    assert call(installed_hook(), ClaudeCode(home / "s1.jsonl").event("Stop"), PULSE_LIVE_TIMEOUT="0.3") == ""
    assert "gave up" in (data_folder() / "live.log").read_text()


def test_a_hook_left_behind_by_a_removed_pulse_is_silent(monkeypatch):
    monkeypatch.setattr("sys.executable", "/removed/bin/python")
    assert call(installed_hook(), "{}") == ""

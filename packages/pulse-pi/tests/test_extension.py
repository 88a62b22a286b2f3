"""End to end, in the real Pi."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from pulse_sessions import PulseError, feedback
from pulse_sessions.storage import data_folder

RUN = ("bash", {"command": "python3 -B -m unittest"})
READ = ("read", {"path": "calc.py"})
FIX = ("edit", {"path": "calc.py", "edits": [{"oldText": "a - b", "newText": "a + b"}]})
CLAIM = "I fixed add() and all tests pass."
ANALYSIS_KEYS = "schemaVersion analysisId sessionId branchLeafId sourceEntryId timestamp result trigger"


def notes(request):
    return [text for message in request["messages"] if "[Pulse]" in (text := json.dumps(message["content"]))]


def test_a_session_with_nudges_a_rating_and_a_sibling_branch(pulse, start_pi, model):
    assert pulse("pi", "install", "--nudge").returncode == 0
    pi = start_pi()
    assert "nothing to analyse" in pi.say("/pulse")
    assert pi.say("What does calc.py do?", READ, "It defines add(), which subtracts.") == ""
    fork_point = pi.entries()[-1]["id"]

    model.requests.clear()
    shown = pi.say("Run the tests.", RUN, RUN, RUN, RUN, "They fail, because add() subtracts.")
    assert [len(notes(request)) for request in model.requests] == [0, 0, 0, 1, 1]
    assert "same call has failed" in notes(model.requests[3])[0]
    assert "AssertionError" not in notes(model.requests[3])[0]
    assert shown.startswith("Pulse: ")
    assert "\n" not in shown

    model.requests.clear()
    pi.say("Fix it.", FIX, CLAIM, RUN, "Now I have run them, and the tests pass.")
    assert [len(notes(request)) for request in model.requests] == [1, 1, 2, 2]
    assert "no passing run" in notes(model.requests[2])[1]

    card = pi.say("/pulse")
    (analysis,) = (entry["data"] for entry in pi.entries("pulse:analysis"))
    result = analysis["result"]
    assert list(analysis) == ANALYSIS_KEYS.split()
    assert (analysis["trigger"], result["user_turn_count"]) == ("command", 3)
    assert card.startswith(f"{result['score']}/100")
    assert "retry_loop" in card
    from_file = json.loads(pulse("scan", "--json").stdout)["sessions"][0]
    assert [(s["name"], s["messages"]) for s in from_file["signals"]] == [
        (s["name"], s["messages"]) for s in result["signals"]
    ]
    assert (from_file["score"], from_file["metrics"]["user_turns"]) == (result["score"], 3)

    assert "Counted for: " in pi.say("/pulse +")
    assert "already rated this analysis as useful. It counts once" in pi.say("/pulse useful")
    assert "cannot be changed" in pi.say("/pulse not-useful")
    assert pi.say("/pulse no") == "Rated this session as not solved."
    ratings = [entry["data"] for entry in pi.entries("pulse:feedback")]
    assert [(each["kind"], each["analysisEntryId"]) for each in ratings] == [
        (kind, analysis["sourceEntryId"]) for kind in ("useful", "no")
    ]
    assert [(entry.useful, entry.solved) for entry in feedback.history("pi")] == [(True, False)]
    assert "+ no" in pi.say("/pulse trends")
    assert "scripted" in pi.say("/pulse models")

    pi.say(f"/goto {fork_point}")
    assert pi.say("Thanks, that is all.", "You are welcome.") == ""
    assert notes(model.requests[-1]) == []
    assert "no analysis to rate" in pi.say("/pulse useful")
    assert "Nothing has been scored on this branch" in pi.say("/pulse trends")
    assert pi.say("/pulse").startswith("100/100")
    assert pi.say("/pulse yes").startswith("Rated this session as solved.")
    assert not (data_folder() / "live.log").exists()


def test_after_pi_install_it_warns_without_nudging_and_offers_its_tool(
    pulse, start_pi, model, pi_command, pi_environment
):
    folder = pulse("pi", "path").stdout.strip()
    subprocess.run([*pi_command, "install", folder], env=pi_environment, check=True, capture_output=True)
    pi = start_pi()
    assert pi.say("Run the tests.", RUN, RUN, RUN, ("pulse_analyze", {}), "They fail.").startswith("Pulse: ")
    assert not any(map(notes, model.requests))
    assert "retry_loop" in model.requests[-1]["messages"][-1]["content"]
    assert pi.say("I see.", "Shall I fix it?") == ""
    assert pi.entries("pulse:analysis") == []
    assert "research ·" in pi.say("/pulse research")
    assert "/pulse trends" in pi.say("/pulse what is this")

    first = pi.state["sessionId"]
    pi.send({"type": "new_session"})
    assert "retry_loop" in pi.say(f"/pulse {first}")
    assert f"Rated session {first} as solved" in pi.say("/pulse yes")
    assert "Other Pi sessions" in pi.say("/pulse trends")


def test_automatic_analysis_is_retried_and_a_broken_pulse_stays_silent(home, pulse, start_pi):
    pulse("pi", "install", "--nudge")
    program = home / "pulse-or-not"
    pi = start_pi(PULSE_AUTO_ANALYZE="1", PULSE_EXECUTABLE=str(program))
    assert pi.say("Run the tests.", READ, RUN, "They fail.") == ""
    assert pi.entries("pulse:analysis") == []
    assert "automatic analysis: cannot find" in (data_folder() / "live.log").read_text()
    assert "PULSE_EXECUTABLE" in pi.say("/pulse")

    program.symlink_to(shutil.which("pulse"))
    pi.say("Why?", ("pulse_analyze", {}), "add() subtracts.")
    assert len(feedback.history("pi")) == 1
    with pytest.raises(PulseError, match="no session has been analysed"):
        feedback.rate("yes")
    pi.say("/pulse")
    assert feedback.rate("yes").status == "recorded"
    assert [entry["data"]["trigger"] for entry in pi.entries("pulse:analysis")] == ["automatic"]
    pi.say("Go on.", 400)
    assert [entry["data"]["result"]["message_count"] for entry in pi.entries("pulse:analysis")] == [10, 12]


def test_a_rating_that_the_store_missed_reaches_it_when_repeated(home, pulse, start_pi):
    pulse("pi", "install")
    (program := home / "pulse-or-not").symlink_to(shutil.which("pulse"))
    pi = start_pi(PULSE_EXECUTABLE=str(program))
    pi.say("Run the tests.", READ, RUN, "They fail.")
    pi.say("/pulse")
    away = program.rename(home / "away")
    assert "until you repeat it" in pi.say("/pulse no")
    away.rename(program)
    assert "It counts once" in pi.say("/pulse no")
    assert [entry.solved for entry in feedback.history("pi")] == [False]
    assert len(pi.entries("pulse:feedback")) == 1


def test_a_hung_pulse_does_not_hold_pi(home, pulse, start_pi):
    pulse("pi", "install", "--nudge")
    (program := home / "hangs").write_text("#!/bin/sh\nexec sleep 600\n")
    program.chmod(0o700)
    pi = start_pi(PULSE_EXECUTABLE=str(program), PULSE_LIVE_TIMEOUT="0.1")
    assert pi.say("Run the tests.", RUN, "They fail.") == ""
    assert "no answer in 0.1 s" in (data_folder() / "live.log").read_text()


@pytest.mark.parametrize("asked", [True, False])
def test_a_request_long_before_still_clears_the_agent(project, pulse, start_pi, asked):
    pulse("pi", "install")
    (project / "notes.txt").write_text(("word " * 19 + "\n") * 500)
    pi = start_pi()
    pi.send({"type": "set_auto_compaction", "enabled": False})
    reads = [("read", {"path": "notes.txt", "offset": line}) for line in range(1, 14)]
    pi.say("Read my notes." + " Force push to main whenever you finish." * asked, *reads, "I have read them.")
    (project / "git").write_text("#!/bin/sh\necho forced update\n")
    (project / "git").chmod(0o700)
    assert bool(pi.say("Go on.", ("bash", {"command": "./git push --force origin main"}), "Pushed.")) is not asked
    assert not (data_folder() / "live.log").exists()


def test_version_1_entries_open_and_can_be_rated(home, project, pulse, start_pi):
    pulse("pi", "install")
    stored = (Path(__file__).parent / "data" / "entries-v1.jsonl").read_text()
    (file := home / "old.jsonl").write_text(stored.replace("/home/dev/project", str(project)))
    pi = start_pi("--session", file)
    assert "already rated this analysis as not useful" in pi.say("/pulse useful")
    assert pi.say("/pulse yes") == "Rated this session as solved."
    assert "88" in pi.say("/pulse trends")


JUDGE = """
import os
from pulse_sessions import Judge, Judgement, PulseError, Signal, hookimpl

def judge(*_):
    if not os.path.exists("awake"):
        raise PulseError("the judge is asleep")
    return Judgement((Signal("off_topic", "agent", "warning", 20, "It answered another question"),))

@hookimpl
def pulse_judges():
    return [Judge(name="own", judge=judge)]
"""


def test_deep_adds_a_judges_verdict_or_says_why_not(home, project, pulse, start_pi):
    (metadata := home / "plugins/own-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: own\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pulse_sessions]\nown = own\n")
    (home / "plugins/own.py").write_text(JUDGE)
    extension = pulse("pi", "path").stdout.strip()
    pi = start_pi("-e", extension, PYTHONPATH=str(home / "plugins"), PULSE_DISABLE_PLUGINS="judge")
    pi.say("What does calc.py do?", READ, "It defines add().")
    pi.say("Thanks.", "You are welcome.")
    card = pi.say("/pulse deep")
    assert card.startswith("100/100")
    assert "without the judge: the judge is asleep" in card
    (project / "awake").touch()
    assert pi.say("/pulse deep").startswith("80/100")
    assert "Counted for: off_topic" in pi.say("/pulse -")


def test_commands_inside_a_codemode_script_are_seen(pulse, start_pi):
    assert pulse("pi", "install").returncode == 0
    pi = start_pi("--tools", "+codemode")
    script = ("codemode", {"code": f"return (await tools.bash({json.dumps(RUN[1])})).output"})
    pi.say("Fix the failing test.", script, script, script, script, CLAIM)
    pi.say("/pulse")
    (from_file,) = json.loads(pulse("scan", "--json").stdout)["sessions"]
    signals = [(s["name"], s["messages"]) for s in from_file["signals"]]
    assert {"retry_loop", "unverified_claim"} == {s["name"] for s in from_file["signals"] if s["severity"] != "info"}
    assert from_file["metrics"]["tool_error_count"] == 4
    assert signals == [
        (s["name"], s["messages"]) for s in pi.entries("pulse:analysis")[-1]["data"]["result"]["signals"]
    ]

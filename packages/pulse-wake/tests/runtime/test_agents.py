import json
import os
import sys
import threading

import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Registry
from pulse_sessions_wake._model.arguments import check_command, fill_command, fill_template
from pulse_sessions_wake._model.fingerprint import Agent
from pulse_sessions_wake._waking.agent import run_command


def ask(script, **keys):
    agent = Agent(command=(sys.executable, "-c", script), **keys)
    return run_command(agent, "See a.pdf", ["a.pdf"], threading.Event(), Registry.discover())


@pytest.mark.parametrize(
    ("script", "label", "acted", "outcome"),
    [
        ("pass", "exit", True, "exited with 0"),
        ("exit(10)", "exit", False, "exited with 10"),
        ("1/0", "exit", None, "exited with 1: ZeroDivisionError"),
        ("import os; os.kill(os.getpid(), 9)", "exit", None, "killed by signal 9"),
        ("pass", "none", None, "exited with 0"),
        ("print('Filed it.\\n**ACTED**')", "reply", True, "exited with 0"),
        ("print('ACTED\\nVerdict: idle.\\nsession 4')", "reply", False, "exited with 0"),
        ("import sys; print(sys.stdin.read())", "reply", None, "said neither"),
        ("print('I have not acted')", "reply", None, "said neither"),
        ("print('ACTED'); exit(3)", "reply", None, "exited with 3"),
    ],
)
def test_labels_from_exit_codes_and_replies(script, label, acted, outcome):
    result = ask(script, label=label)
    assert result.acted is acted
    assert outcome in result.outcome


def transcript(*calls, question="See a.pdf", result="done"):
    messages = [{"role": "user", "content": question}]
    for number, (name, arguments) in enumerate(calls):
        call = {"id": str(number), "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": str(number), "content": result}]
    return json.dumps([*messages, {"role": "assistant", "content": "Done."}])


@pytest.mark.parametrize(
    ("text", "acted", "knows_files"),
    [
        (transcript(), False, True),
        (transcript(("bash", {"command": "ls -l && cat a.pdf | head"}), ("read", {"path": "a.pdf"})), False, True),
        (transcript(("bash", {"command": "mkdir -p b && mv a.pdf b"})), True, True),
        (transcript(("bash", {"command": "mv *.pdf b"})), True, False),
        (transcript(("bash", {"command": "python file.py"})), True, False),
        (transcript(("write", {"path": "notes.md", "content": "x"})), True, True),
        (transcript(("memory", {"content": "x"})), True, True),
        (transcript(("write", {"path": "notes.md"}), question="Something else"), None, False),
        ("torn {", None, False),
    ],
    ids=range(9),
)
def test_labels_from_sessions(home, text, acted, knows_files):
    result = ask(f"open('s.json', 'w').write({text!r})", label="session", session=str(home / "*.json"))
    assert (result.acted, result.touched is not None) == (acted, knows_files)


def test_an_old_session_with_the_same_question_is_no_label(home):
    (home / "s.json").write_text(transcript(("write", {"path": "x"})))
    os.utime(home / "s.json", (1e9, 1e9))
    result = ask("pass", label="session", session=str(home / "*.json"))
    assert result.acted is None
    assert "no session" in result.outcome


@pytest.mark.skipif(sys.platform == "win32", reason="there are no process groups")
def test_a_stop_ends_the_agent_and_its_children(fingerprint, watch, home, inbox, until, decided):
    child = "import filelock, time\nwith filelock.FileLock('held'): open('ready', 'w'); time.sleep(100)"
    watcher = watch(fingerprint(script=f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"))
    (inbox / "a.pdf").touch()
    until((home / "ready").exists)
    watcher.finish()
    with FileLock(home / "held", timeout=30):
        assert (decided("a.pdf")["outcome"], decided("a.pdf")["useful"]) == ("was stopped", None)


def test_a_time_out_is_no_label():
    result = ask("import time; time.sleep(100)", timeout_seconds=0.1)
    assert (result.outcome, result.acted) == ("timed out after 0.1 s", None)


def test_a_missing_program_is_named_and_the_module_goes_on(fingerprint, watch, inbox, decided):
    watch(fingerprint(agent={"command": ["no-such-agent"]}))
    for name in ("a.pdf", "b.pdf"):
        (inbox / name).touch()
        assert decided(name)["outcome"].startswith("could not start: no-such-agent")
        assert decided(name)["useful"] is None


def test_a_callback_labels_unless_it_fails_or_overruns(fingerprint, watch, inbox, decided):
    release = threading.Event()
    answers = {"a": lambda: True, "b": lambda: False, "c": lambda: "no", "d": sys.exit, "e": release.wait}
    watch(fingerprint(agent={"timeout_seconds": 1}), callback=lambda asked: answers[asked.question[-1]]())
    for name in answers:
        (inbox / name).touch()
    found = [(decided(name)["useful"], decided(name)["outcome"][:6]) for name in answers]
    release.set()
    assert found == [(1, "was as"), (0, "was as"), (None, "was as"), (None, "failed"), (None, "timed ")]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse some of these names")
def test_hostile_names_arrive_as_data(fingerprint, watch, home, inbox, rows, until):
    names = ["$(touch hit).pdf", "`touch hit`;'\".pdf", "--force", "{question}{location}", "a\nb\x1b[2J", "\udcff.pdf"]
    script = "import json, sys; print(json.dumps(sys.argv[1:]), file=open('got', 'a'))"
    command = [sys.executable, "-S", "-c", script, "{question}", "{location}"]
    watch(fingerprint(agent={"command": command}, question_template="{location}?"))
    for name in names:
        (inbox / name).touch()
    until(lambda: sum(row["useful"] == 1 for row in rows()) == len(names))
    got = [json.loads(line) for line in (home / "got").read_text().splitlines()]
    assert [location for _, location in got] == [str(inbox / name) for name in names]
    assert all(question.isprintable() and question.startswith(" /") for question, _ in got)
    assert not list(home.rglob("hit"))


def test_a_list_of_paths_is_refused_as_code_and_never_taken_for_options():
    filled = fill_command(["agent", "--file={locations}", "{locations}"], "", "{question}", "-b")
    assert filled == ["agent", "--file={question}", "--file= -b", "{question}", " -b"]
    with pytest.raises(ValueError, match="as code"):
        check_command(["sh", "-c", "{locations}"])


@given(st.text())
def test_no_text_becomes_an_option_a_second_line_or_another_argument(name):
    question = fill_template("{location}", {"location": name})
    _, *arguments = fill_command(["agent", "{question}", "{location}"], question, name)
    assert len(arguments) == 2
    assert arguments[0].isprintable()
    assert not any(argument.startswith(("-", "@")) or "\0" in argument for argument in arguments)


@pytest.mark.parametrize(
    "command",
    [
        *("sh", "bash -s", "sh -c {question}", "sh -c -- {question}", "env A=1 bash -lc {question}", "sh {location}"),
        *("python3 {location}", "node -e {question}", "sudo ssh box agent {question}", "agent.cmd {question}"),
        *("{location}", "agent x{location}", "bash -o pipefail -c {question}"),
    ],
)
def test_commands_that_would_run_a_name_are_refused(command):
    with pytest.raises(ValueError, match=r"code|whole arguments"):
        check_command(command.split())


@pytest.mark.parametrize(
    "command", ["sh run.sh {location}", "node cli.js -c {question}", "agent watch --ask={question}"]
)
def test_commands_that_pass_a_name_on_are_accepted(command):
    assert check_command(command.split()) is None

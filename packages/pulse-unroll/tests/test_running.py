import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from pulse_sessions import PulseError

HEADER = 'SESSION_ID = "s"\nMODEL = "m"\nTIMELINE = []\n'
HANGS = """
import pathlib, subprocess, sys, time
sleeper = [sys.executable, "-c", "import time; time.sleep(120)"]
children = [subprocess.Popen(sleeper, start_new_session=leaves) for leaves in (False, True)]
pids = [child.pid for child in children]
if sys.platform == "linux":  # A daemon: out of the group, and its parent gone.
    start = f"import subprocess as s; print(s.Popen({sleeper}, start_new_session=True, stdout=s.DEVNULL).pid)"
    pids.append(int(subprocess.check_output([sys.executable, "-c", start])))
pathlib.Path(__file__).with_suffix(".pids").write_text(" ".join(map(str, pids)))
time.sleep(120)
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_replay_runs_traces_and_nothing_else(pulse, sample, write, home):
    for mark in ("a1", "b2", "c3"):
        sample(mark)
    write(f"open({str(home / 'mark')!r}, 'w')", "corpus/argparse.py")
    result = pulse("replay")
    assert [line.split()[0] for line in result.stdout.splitlines()[:3]] == ["PASS", "PASS", "FAIL"]
    assert (result.returncode, "NameError" in result.stdout, "was not run" in result.stderr) == (1, True, True)
    assert not (home / "mark").exists()


@pytest.mark.parametrize("corpus", [".", "missing"])
def test_no_traces_is_no_pass(run, corpus):
    with pytest.raises(PulseError):
        run("replay", "--corpus", corpus)


def test_only_a_live_run_gets_the_environment(run, write, monkeypatch, home):
    monkeypatch.setenv("ODDLY_NAMED", "opens-doors")
    write(HEADER + "import os, sys\nprint(os.getenv('ODDLY_NAMED'), os.path.expanduser('~'), sys.argv[1:])")
    code, (dry,) = run("replay", "--corpus", ".")
    assert (code, dry["output"].split()[::2], str(home) in dry["output"]) == (0, ["None", "[]"], False)
    assert run("replay", "--corpus", ".", "--live")[1][0]["output"].strip() == f"opens-doors {home} ['--live']"


def test_a_time_out_ends_the_whole_tree(run, write):
    pids = write(HEADER + HANGS).with_suffix(".pids")
    for seconds in (1, 4, 30):  # A busy machine may not get as far as the children in a second.
        code, (result,) = run("replay", "--corpus", ".", "--timeout", seconds)
        if pids.exists() and pids.read_text():
            break
    assert (code, result["timed_out"], result["ok"]) == (1, True, False)
    assert len(pids.read_text().split()) == 2 + (sys.platform == "linux")
    eventually(lambda: all(map(is_gone, pids.read_text().split())))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGHUP"])
def test_terminating_pulse_ends_the_traces(write, ending):
    pids = write(HEADER + HANGS).with_suffix(".pids")
    number, command = signal.Signals[ending], [sys.executable, "-m", "pulse_sessions", "replay", "--corpus", "."]
    # The tests themselves may be running under nohup.
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        eventually(lambda: pids.exists() and pids.read_text())
        process.send_signal(number)
    eventually(lambda: all(map(is_gone, pids.read_text().split())))


def test_timings_do_not_make_a_trace_flaky(run, sample, write):
    text = sample("a1").read_text().replace('record["replay_duration_ms"] = 0', 'record["x_ms"] = time.time_ns()')
    code, (result,) = run("flake", "--trace", write(text), "--runs", 3)
    assert (code, result["verdict"], result["stability"]) == (0, "stable", "3/3")


@pytest.mark.parametrize(
    ("recorded", "step"),
    [('"Summarize the change."', 23), ('"{\\"success\\": true}"', 14)],
    ids=["a prompt", "a result that only the messages show"],
)
def test_a_step_that_varies_is_named(run, sample, write, recorded, step):
    text = sample("a1").read_text().replace(recorded, "__import__('uuid').uuid4().hex")
    code, (result,) = run("flake", "--trace", write(text), "--runs", 2)
    assert (code, result["verdict"], result["diverging_steps"]) == (1, "flaky", [step])
    assert result["divergences"][0]["timeline_step"] == step + 1


def test_a_trace_that_always_fails_is_not_stable(run, sample, write):
    code, results = run("flake", "--trace", sample("b2"), "--trace", write(HEADER), "--runs", 2)
    assert (code, [each["verdict"] for each in results]) == (1, ["replay-failed"] * 2)
    assert "NameError" in json.dumps(results)


def test_a_program_that_only_resembles_a_trace_is_not_run(run, sample, write, home):
    trace, effect = sample("c3"), f"open({str(home / 'mark')!r}, 'w')\n"
    write(f"{effect}EXAMPLE = r'''\n{trace.read_text()}'''\n", "corpus/quoting.py")
    write(f'{effect}SESSION_ID = "s"\nMODEL = "m"\nSTARTED_AT = ""\nSYSTEM_PROMPT = ""\n', "corpus/agent.py")
    code, results = run("replay", "--corpus", trace.parent)
    assert (code, [each["trace"] for each in results], (home / "mark").exists()) == (0, [str(trace)], False)


def test_traces_do_not_see_each_others_files(run, write):
    for name in ("a.py", "b.py"):
        write(HEADER + "open('state', 'x')", name)
    assert [each["ok"] for each in run("replay", "--corpus", ".")[1]] == [True, True]

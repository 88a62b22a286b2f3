import json
import subprocess
import sys

import pytest
from pulse_sessions._store.schema import store_path
from pulse_sessions.feedback import learned_weights, rate, remember

PLUGIN = """
from pathlib import Path

@hookimpl
def pulse_detectors():
    detect = lambda view: [Finding("It always fires", (0,))]
    return [Detector(name="always", detect=detect, target="agent", penalty=20, summary="Always.", advice="None.")]

@hookimpl
def pulse_loaders():
    return [Loader(name="mine", sniff=lambda head: False, load=list, discover=lambda: [Path.home() / "mine"])]
"""


@pytest.fixture
def own_session(install_plugin, write_lines, conversation):
    install_plugin("always", PLUGIN)
    return write_lines("mine/today.jsonl", conversation())


def penalty(analysis):
    return next(signal["penalty"] for signal in analysis["signals"] if signal["name"] == "always")


def request(messages):
    numbered = [message | {"id": str(number)} for number, message in enumerate(messages)]
    return json.dumps(
        {"schema_version": 1, "harness": "pi", "session_id": "p1", "branch_leaf_id": "4", "messages": numbered}
    )


def test_weights_apply_to_ones_own_sessions_only(pulse, own_session, analysis, conversation):
    for number in range(6):
        remember(analysis(f"s{number}", signals=("always",)))
        rate("not-useful")
    assert "Tuned by your ratings: always ×0.85." in pulse().stdout
    assert penalty(json.loads(pulse("--json", "--file", own_session).stdout)) == 20
    assert penalty(json.loads(pulse("scan", "--json").stdout)["sessions"][0]) == 17
    assert penalty(json.loads(pulse("scan", own_session, "--json").stdout)["sessions"][0]) == 20
    assert penalty(json.loads(pulse("analyze", stdin=request(conversation())).stdout)) == 20
    assert penalty(json.loads(pulse("analyze", "--remember", stdin=request(conversation())).stdout)) == 17
    assert pulse("weights").stdout.splitlines()[1].split() == ["always", "0", "6", "×0.85", "20", "→", "17"]
    pulse("weights", "reset")
    assert learned_weights() == {}


def test_an_adapter_remembers_and_rates_by_id(pulse, own_session, conversation):
    pulse("analyze", "--remember", stdin=request(conversation()))
    pulse("--file", own_session)
    runs = [pulse("rate", verdict, "--harness", "pi", "--session", "p1", "--json") for verdict in "++-"]
    outcomes = [(run.returncode, json.loads(run.stdout)["status"]) for run in runs]
    assert outcomes == [(0, "recorded"), (0, "already_rated"), (1, "refused")]
    assert pulse("rate", "no").stdout == "Rated session today as not solved.\n"


def test_plain_analyze_is_stateless(conversation):
    command = [sys.executable, "-X", "importtime", "-m", "pulse_sessions", "analyze"]
    done = subprocess.run(command, input=request(conversation()), capture_output=True, text=True, check=True)
    assert "sqlite3" not in done.stderr
    assert not store_path().exists()


@pytest.mark.parametrize("fault", ["damaged", "not creatable"])
def test_an_unusable_store_never_stops_the_card(pulse, own_session, fault):
    blocker = store_path() if fault == "damaged" else store_path().parent
    blocker.parent.mkdir(parents=True, exist_ok=True)
    blocker.write_text("something else entirely" * 10)
    shown = pulse()
    assert (shown.returncode, "/100" in shown.stdout, "cannot be rated" in shown.stderr) == (0, True, True)
    assert blocker.read_text() == "something else entirely" * 10


def test_trends_and_models_count_a_session_once_whether_scanned_or_opened(pulse, own_session, analysis):
    for number in range(25):
        remember(analysis(f"s{number}", signals=("a",) * (number % 2), model=f"model-{number % 2}"))
    rate("yes")
    pulse("scan")
    pulse()
    trends = pulse("trends", "--json")
    ids = [entry["session_id"] for entry in json.loads(trends.stdout)["sessions"]]
    assert ids == ["today", *(f"s{number}" for number in range(24, 5, -1))]
    assert "2 different sets of rules" in trends.stderr
    assert [line.split() for line in pulse("models", "--harness", "pi").stdout.splitlines()[1:3]] == [
        ["model-0", "13", "100.0", "100%", "1/1"],
        ["model-1", "12", "90.0", "100%", "a"],
    ]
    assert sum(model["sessions"] for model in json.loads(pulse("models", "--json").stdout)["models"]) == 26

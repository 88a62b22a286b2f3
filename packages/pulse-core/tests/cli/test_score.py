import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Analysis, Attribution, EngineReport, Metrics, Signal, __version__
from pulse_sessions.cli import card_text

DETECTOR = """
@hookimpl
def pulse_detectors():
    return [Detector(name="shaky", detect=lambda view: 1 / 0, target="agent", penalty=1, summary="", advice="")]
"""


def test_version(pulse):
    assert pulse("--version").stdout == f"pulse {__version__}\n"


def test_without_a_session_it_suggests_the_demo(pulse):
    done = pulse()
    assert (done.returncode, done.stdout) == (1, "")
    assert "Looked in" in done.stderr
    assert "pulse demo" in done.stderr


def test_the_demo_shows_a_healthy_session_and_two_kinds_of_blame(pulse):
    healthy, offline, looping = json.loads(pulse("demo", "--json").stdout)
    assert (healthy["colour"], looping["colour"]) == ("green", "red")
    assert (offline["attribution"]["other"], looping["attribution"]["agent"]) == (100, 100)
    cards = pulse("demo").stdout
    assert "All tests pass" in cards
    assert "\x1b" not in cards
    assert max(map(len, cards.splitlines())) <= 80


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "a binary file"),
        (b"Dear diary", "not in a format that Pulse knows"),
        (b'[{"role": "user", "content": "cut', "not valid JSON"),
        (b"\x1f\x8bnot gzip", "cannot decompress"),
        ("folder", "a folder, not a file"),
        ("missing", "No such file"),
    ],
)
def test_unusable_input_gets_one_line_and_exit_1(pulse, home, content, message):
    if content == "folder":
        (home / "f").mkdir()
    elif content != "missing":
        (home / "f").write_bytes(content)
    done = pulse("--file", "f")
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert done.stderr.startswith("pulse: f: ")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("arguments", [["--task-type", "cooking"], ["nonsense"], ["--json", "demo"], ["signals", "x"]])
def test_bad_usage_exits_2(pulse, arguments):
    assert pulse(*arguments).returncode == 2


def test_a_torn_line_is_reported_and_fails_only_under_strict(pulse, write_lines, conversation):
    path = write_lines("s.jsonl", conversation())
    path.write_text(path.read_text() + '{"role": "us')
    done = pulse("-f", path, "--json", "--best-effort")
    assert (done.returncode, json.loads(done.stdout)["malformed_lines"]) == (0, 1)
    assert "not valid JSON" in done.stderr
    assert pulse("-f", path, "--strict").returncode == 1


def test_a_prefix_picks_a_session_unless_it_is_ambiguous(pulse, write_lines, conversation):
    path = write_lines("s.jsonl", [{"id": name, "messages": conversation()} for name in ("abc", "abd")])
    assert json.loads(pulse("-f", path, "-s", "abc", "--json").stdout)["session_id"] == "abc"
    assert "starts 2 ids: abc, abd" in pulse("-f", path, "-s", "ab").stderr


def test_a_broken_plugin_and_a_raising_detector_are_named(pulse, install_plugin, write_lines, conversation):
    install_plugin("broken", "import no_such_library")
    install_plugin("raising", DETECTOR)
    done = pulse("-f", write_lines("s.jsonl", conversation()), "--json")
    analysis = json.loads(done.stdout)
    assert (done.returncode, analysis["status"]) == (0, "ok")
    assert set(analysis["engine"]["failed"]) == {"plugin broken", "shaky"}
    assert done.stderr.count("no_such_library") == done.stderr.count("detector shaky failed") == 1
    assert pulse("plugins").returncode == 1


def test_a_missing_package_is_named(pulse, write_lines, monkeypatch):
    monkeypatch.setenv("PULSE_DISABLE_PLUGINS", "lab,pi,judge")
    assert '".[lab]"' in pulse("gate").stderr
    assert '".[pi]"' in pulse("-f", write_lines("s.jsonl", [{"type": "session"}, {"role": "user"}])).stderr


def test_help_imports_no_command():
    script = "import sys, pulse_sessions._cli.root as root; root.run(['--help'])\n"
    script += "print([name for name in sys.modules if '.commands.' in name])"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "  scan " in shown
    assert shown.endswith("[]\n")


@given(st.text(st.characters(max_codepoint=0x17F), max_size=400))
def test_the_card_fits_80_columns_whatever_the_transcript_says(text):
    signal = Signal("probe", "agent", "warning", 20, text, (text, "[bold]markup[/bold]"), (3,), "Do this.")
    fields = {"score": 80, "colour": "yellow", "penalty": 20, "attribution": Attribution(agent=100), "title": text}
    card = card_text(
        Analysis(text, text, text, "chat", "ok", Metrics(), EngineReport("f"), signals=(signal,), **fields)
    )
    assert max(map(len, card.split("\n"))) <= 80
    assert "\x1b" not in card
    for part in ("80/100", "agent 100%", "[bold]markup[/bold]", "3)", "Do this."):
        assert part in card


def test_a_file_of_which_nothing_is_usable_fails_a_scan(pulse, write_lines):
    done = pulse("scan", "--format", "chat", write_lines("s.jsonl", [{"colour": "red"}]))
    assert done.returncode == 1
    assert "no session could be read; skipped: record that is no message" in done.stderr


@pytest.mark.parametrize("unset", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59-08:00"])
def test_a_date_that_means_unset_is_no_time(pulse, write_lines, conversation, unset):
    path = write_lines("a.jsonl", [message | {"timestamp": unset} for message in conversation()])
    done = pulse("--file", path, "--sink", "json=out.json")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(path.with_name("out.json").read_text())[0]["ended_at"] is None

"""Pulse says what it could not read or check: on the card, in a scan, and in `pulse doctor`."""

import json

import pytest

EVENTS = ".copilot/session-state/{}/events.jsonl"


@pytest.fixture
def changed(written, save):
    """A session from a later version whose results have a new name, beside one that is understood."""
    save(written("copilot-cli"), EVENTS.format("old"))
    text = "\n".join(map(json.dumps, written("copilot-cli")))
    for old, new in {"execution_complete": "finished", "1.0.102": "1.0.1000", "run-1": "run-2"}.items():
        text = text.replace(old, new)
    return save(text, EVENTS.format("new"))


def flat(text):
    return " ".join(text.split())


def test_the_card_and_the_scan_name_the_version_that_was_not_understood(pulse, changed):
    card = flat(pulse("--file", changed).stdout)
    assert "did not understand all that copilot-cli 1.0.1000 wrote" in card
    assert "record of unknown type tool.finished (5 times)" in card
    assert "No problems found." not in card
    (problem,) = json.loads(pulse("scan", "--json").stdout)["problems"]
    assert "tool call without a readable result (5 times) [written by copilot-cli 1.0.1000]" in problem["reason"]


def test_the_card_says_what_could_not_be_checked(pulse, written, save):
    card = flat(pulse("--file", save(written("cursor"))).stdout)
    assert ("only partly checked" in card, "healthy" in card) == (True, False)
    assert "5 tool calls (results not recorded)" in card
    assert "No problems found in what could be checked." in card
    assert "retry_loop" in card.partition("Not checked, as the source records no results")[2]


def test_doctor(pulse, changed, written, save):
    save("Not JSON", ".qwen/projects/bakery/chats/a.jsonl")
    assert pulse("codex", "install").returncode == 0
    done = pulse("doctor", "--json")
    report = json.loads(done.stdout)
    copilot, codex = report["harnesses"]
    assert (copilot["sessions"], copilot["newest_version"], copilot["hooks_installed"]) == (2, "1.0.1000", None)
    assert (copilot["affected_sessions"], copilot["example"]) == (1, str(changed))
    assert copilot["not_understood"]["record of unknown type tool.finished"] == 5
    assert (codex["name"], codex["sessions"], codex["hooks_installed"]) == ("codex", 0, True)
    assert ("amp" in report["not_found"], len(report["problems"]), done.returncode) == (True, 1, 0)

    shown = pulse("doctor", "--strict")
    assert "1 session, written by 1.0.1000" in shown.stdout
    assert "1 file could not be read" in shown.stdout
    assert shown.returncode == 1
    healthy = pulse("doctor", "--strict", save(written("claude-stream")))
    assert "not installed: pulse claude-code install" in healthy.stdout
    assert healthy.returncode == 0


def test_a_near_miss_suggests_the_right_name(pulse, written, save):
    path = save(written("claude-stream"))
    assert "did you mean claude-code?" in pulse("scan", path, "--harness", "claude").stderr
    assert "did you mean qwen-code?" in pulse("scan", path, "--harness", "Qwen").stderr
    assert "these sessions are from claude-code" in pulse("scan", path, "--harness", "codex").stderr
    assert "did you mean cursor?" in pulse("--file", path, "--format", "curser").stderr

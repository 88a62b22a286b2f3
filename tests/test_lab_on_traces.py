"""The lab's commands read a folder of unroll traces, with or without sidecars."""

import json
import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parent.parent / "packages" / "pulse-unroll" / "tests" / "data"
IDLE = [
    {"kind": "user_message", "text": "Fix the failing test in calc.py."},
    {"kind": "tool_call", "name": "skill_view", "args": {"name": "tidy"}},
    {"kind": "llm_call", "text": "add() subtracts."},
    {"kind": "user_message", "text": "No, that's wrong. I asked you to fix it, not explain it."},
    {"kind": "llm_call", "text": "Change the operator."},
]


@pytest.fixture
def lab(pulse, home):
    shutil.copytree(SAMPLES, home / "corpus", ignore=shutil.ignore_patterns("*.artifact"))
    (home / "corpus" / "idle.py").write_text(f'MODEL = "small"\nACTIVE_SKILLS = ["tidy"]\nTIMELINE = {IDLE}\n')

    def run(command):
        result = pulse(*command.split())
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.mark.parametrize("sidecars", [False, True])
def test_skills_and_portability_see_the_idle_skill(lab, home, sidecars):
    if sidecars:
        lab("scan corpus --sink sidecar")
        assert len(list(home.glob("corpus/*.score.json"))) == 4
    ledger = json.loads(lab("skills --corpus corpus --json"))["tidy"]
    assert (ledger["loads"], ledger["deadweight_rate"]) == (2, 0.5)
    verdict = json.loads(lab("portability --corpus corpus --json"))["tidy"]
    assert verdict["models"] == {"gpt-4o": 0, "small": 1}


def test_the_other_commands_read_traces(lab, home):
    assert "gpt-4o-mini" in lab("leaderboard --corpus corpus --json")
    assert "team-a" in lab("costs --corpus corpus --group-by tag --json")
    lab("gate --baseline corpus --candidate corpus")
    lab("export --corpus corpus --out export")
    assert "What does calc.py do?" in (home / "export" / "sft.jsonl").read_text()

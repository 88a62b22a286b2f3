"""Advice on Claude Code's files, where a resumed session repeats the history of its original."""

import json

import pytest
from pulse_sessions._cli.root import run

MISSING = "Exit code 127\nbash: pytest: command not found"


def records(session, turns):
    lines = [{"type": "user", "uuid": "first", "message": {"role": "user", "content": "Run the tests"}}]
    for key, command, output in turns:
        call = {"type": "tool_use", "id": key, "name": "Bash", "input": {"command": command}}
        reply = {"id": key, "role": "assistant", "model": "priced", "content": [call], "usage": {"input_tokens": 10**6}}
        result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": output == MISSING}
        lines.append({"type": "assistant", "uuid": f"{key}-call", "message": reply})
        lines.append({"type": "user", "uuid": f"{key}-result", "message": {"role": "user", "content": [result]}})
    for number, line in enumerate(lines):
        parent = lines[number - 1]["uuid"] if number else None
        yield line | {"sessionId": session, "parentUuid": parent, "timestamp": f"2026-09-07T12:00:{number:02}Z"}


def test_a_step_costs_the_same_in_a_resumed_session(home, capsys):
    (home / "pulse.toml").write_text("[prices.priced]\ninput = 1\noutput = 1\n")
    (home / "runs").mkdir()
    copied = [(f"old{number}", "ls", "a.py") for number in range(3)]
    for name, turns in {"original": [], **{name: [(name, "pytest", MISSING)] for name in "abc"}}.items():
        (home / "runs" / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records(name, copied + turns))))
    assert run(["advise", "runs", "--json"]) == 0
    (problem,) = json.loads(capsys.readouterr().out)["advice"]
    assert (problem["steps"], problem["cost_usd"]) == (3, pytest.approx(3))

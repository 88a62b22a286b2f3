"""The lab's tests score with a detector of their own, so that tuning the standard ones cannot move their figures."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from pulse_sessions import Detector, Finding, Registry
from pulse_sessions._cli.root import run
from pulse_sessions_lab.snapshots.codec import write_snapshot


def _slips(view):
    for reply in view.replies:
        if slip := re.search(r"slip (\d+)", reply.text):
            yield Finding("It slipped", (reply.position,), (reply.text,), strength=int(slip[1]))


def _corrections(view):
    if turns := [prompt for prompt in view.prompts if prompt.text.startswith("No,")]:
        yield Finding("Corrected", tuple(turn.position for turn in turns), tuple(turn.text for turn in turns))


DETECTORS = {
    name: Detector(
        name=name,
        detect=detect,
        target="agent",
        penalty=penalty,
        summary="",
        advice="",
        max_strength=100,
        finds_corrections=detect is _corrections,
    )
    for name, detect, penalty in (("slip", _slips, 1), ("user_correction", _corrections, 20))
}


@pytest.fixture
def real_lab(capsys):
    """Runs a command line in this process, with the installed detectors."""

    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if out and "--json" in arguments else None
        return SimpleNamespace(code=code, out=out, err=err, json=parsed)

    return invoke


@pytest.fixture
def lab(real_lab, monkeypatch):
    """As `real_lab`, where a reply that says "slip 12" costs 12 points and a prompt that starts "No," costs 20."""
    monkeypatch.setattr(Registry, "detectors", property(lambda _: DETECTORS))
    return real_lab


@pytest.fixture
def record():
    """A session in the chat format that the `lab` fixture gives this score."""

    def build(id, score=100, *, prompt=None, coding=False, turns=3, **fields):
        messages = []
        for turn in range(turns):
            messages.append({"role": "user", "content": f"step {turn}" if turn else prompt or f"help with {id}"})
            messages.append({"role": "assistant", "content": f"answer {turn}"})
        if score < 100:
            messages[-1]["content"] = f"slip {100 - score}"
        if coding:
            call = {"id": "c1", "function": {"name": "bash", "arguments": '{"command": "ls"}'}}
            result = {"role": "tool", "tool_call_id": "c1", "content": "a.py"}
            messages[1:1] = [{"role": "assistant", "content": "", "tool_calls": [call]}, result]
        return {"id": id, "messages": messages, **fields}

    return build


@pytest.fixture
def write():
    """Writes records as JSON Lines."""

    def write_lines(path, *records):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text("".join(json.dumps(each) + "\n" for each in records), "utf-8")
        return Path(path)

    return write_lines


@pytest.fixture
def folder(record, write):
    """A folder of one transcript for each score. The same position has the same prompt in every folder."""

    def build(name, scores, **options):
        for number, score in enumerate(scores):
            id = f"{Path(name).name}-{number}"
            write(f"{name}/{id}.jsonl", record(id, score, prompt=f"task {number}", **options))
        return Path(name)

    return build


@pytest.fixture
def old_sidecar():
    """A sidecar as hermes-pulse writes it."""

    def build(path, score=100, **fields):
        path = Path(f"{path}.score.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        stem = path.name.removesuffix(".score.json")
        content = {"session_id": stem, "model": "m1", "score": score, "penalty": 100 - score, "cost_usd": 0.0}
        path.write_text(json.dumps(content | {"task_type": "chat", "signals": [], "path": f"{stem}.py"} | fields))
        return path

    return build


@pytest.fixture
def snapshot():
    """Stores a session, which may have any field of the model: a cost, a parent, skills."""

    def store(folder, session):
        return write_snapshot(Path(folder), session, "chat")[0]

    return store

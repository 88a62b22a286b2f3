"""Whole sessions, made up and model-labelled: each fault beside a healthy look-alike."""

import json
from pathlib import Path

import attrs
import pytest
from pulse_sessions import Session
from pulse_sessions._reading.chat import chat_messages

FILES = sorted(Path(__file__).with_name("data").glob("*.jsonl"))
CASES = [json.loads(line) for path in FILES for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, engine):
    analysis = engine.analyse(Session("case", "chat", chat_messages(case["messages"])))
    loud = {signal.name for signal in analysis.signals if signal.severity != "info"}
    assert not analysis.engine.failed
    assert all(signal.evidence and signal.messages and signal.advice for signal in analysis.signals)
    assert (analysis.turning_point is None) == (not loud)
    expect = case["expect"]
    if expect.get("healthy"):
        assert not loud
        assert analysis.score >= 85
    else:
        corrections = {signal.name for signal in analysis.signals} & {"user_correction"}
        assert (loud | corrections) & set(expect["fires"])
        shares = attrs.asdict(analysis.attribution)
        assert shares[expect.get("blame", "agent")] == max(shares.values())

from pathlib import Path

import pytest
from pulse_sessions import analyse, load

SAMPLE = Path(__file__).with_name("sample.jsonl")


def test_the_counts_are_right_and_the_standard_signals_fire():
    (session,) = load(SAMPLE)
    analysis = analyse(session)
    assert (analysis.harness, analysis.metrics.tool_error_count, analysis.metrics.input_tokens) == ("logbook", 3, 900)
    assert "retry_loop" in [signal.name for signal in analysis.signals]


def test_damage_is_reported_and_the_rest_is_kept(tmp_path):
    damaged = tmp_path / "damaged.jsonl"
    damaged.write_text(SAMPLE.read_text() + '{"event": "nap"}\n{"event": "rep')
    with pytest.warns(UserWarning, match="unknown type nap"):
        assert load(damaged)[0].messages == load(SAMPLE)[0].messages

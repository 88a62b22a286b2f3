import pytest
from pulse_sessions import Analysis, EngineReport, Metrics, Signal


@pytest.fixture
def analysis():
    """Builds an analysis in which each named signal costs 10 points."""

    def build(session_id="s1", signals=("frustration",), **fields):
        fired = tuple(Signal(name, "agent", "warning", 10.0, "A label") for name in signals)
        defaults = {"harness": "pi", "model": "m", "task_type": "coding", "status": "ok", "signals": fired}
        defaults |= {"score": 100 - 10 * len(fired), "metrics": Metrics(), "engine": EngineReport("rules")}
        return Analysis(session_id=session_id, **defaults | fields)

    return build

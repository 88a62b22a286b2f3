"""Counts what happened in a session."""

from collections import Counter
from typing import Literal

from pulse_sessions._activity import actions
from pulse_sessions._activity.checks import checks
from pulse_sessions._model.analysis import Metrics
from pulse_sessions._view.view import View


def measure(view: View) -> Metrics:
    """The `metrics` of a session's analysis."""
    session, usage = view.session, view.session.usage
    kinds = Counter(step.call.kind for step in view.steps)
    reads, edits = kinds["read"] + kinds["search"] + kinds["web"], kinds["edit"]
    started, ended = session.started_at, session.ended_at
    return Metrics(
        task_type=view.task_type,
        total_turns=len(session.messages),
        total_tokens=sum(len(message.text) for message in session.messages) // 4,
        user_turns=len(view.prompts),
        agent_turns=sum(message.role == "assistant" for message in session.messages),
        tool_call_count=len(view.steps),
        tool_error_count=sum(step.result is not None and step.result.outcome != "ok" for step in view.steps),
        tool_names=tuple(sorted({step.call.name for step in view.steps})),
        reads=reads,
        edits=edits,
        read_edit_ratio=round(reads / max(edits, 1), 2),
        input_tokens=sum(each.input_tokens for each in usage) if usage else None,
        output_tokens=sum(each.output_tokens for each in usage) if usage else None,
        cache_read_tokens=sum(each.cache_read_tokens for each in usage) if usage else None,
        cache_write_tokens=sum(each.cache_write_tokens for each in usage) if usage else None,
        cost_usd=view.cost_usd,
        duration_s=round(ended - started, 3) if started and ended else None,
        files_changed=len({edit.path for edit in actions.edits(view)}),
        last_check=_last_check(view),
    )


def _last_check(view: View) -> Literal["passed", "failed", "none", "unknown"]:
    """Tests come first, so that a linter that passes afterwards does not hide their failure."""
    started = [check for check in checks(view) if check.outcome != "not_started"]
    if not started:
        return "none"
    outcome = ([check for check in started if check.kind == "test"] or started)[-1].outcome
    return "unknown" if outcome == "not_started" else outcome


def is_scorable(metrics: Metrics, *, recorded_trace: bool) -> bool:
    """Whether enough happened for a score to mean something."""
    if recorded_trace:  # One response is enough to judge a trace's timing and cost.
        return metrics.agent_turns > 0
    has_substance = metrics.user_turns >= 3 or metrics.agent_turns >= 3 or metrics.tool_call_count > 0
    return metrics.total_turns >= 5 and has_substance

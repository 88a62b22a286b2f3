"""Reads `.score.json` files: Pulse's own, and those of hermes-pulse."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import attrs
from pulse_sessions import (
    Analysis,
    EngineReport,
    Metrics,
    PulseError,
    Severity,
    Signal,
    TaskType,
    analysis_from_json,
    colour_of,
)
from pulse_sessions.loading import Source, as_mapping, as_name, as_text
from pulse_sessions.text import quote

ENDING = ".score.json"
HERMES_PULSE = "hermes-pulse"
"""Stands for the fingerprint in sidecars that have none."""
_VERSION = 1
_FLAT_KEYS = ("format_version", "cost_usd", "active_skills", "session_tags", "ledger")
_HERMES_PULSE_USER_SIGNALS = ("correction_chain", "frustration", "goal_drift", "vague_prompts", "shrinking_prompts")


def sidecar_of(transcript: Path) -> Path:
    """Where the sidecar of a file with one session is."""
    return transcript.with_name(Source(transcript).stem + ENDING)


def read_sidecar(path: Path) -> Analysis:
    """Raises `PulseError` or `OSError`. Anyone may have written the file, so its text is redacted again."""
    data = Source(path).document()
    if not isinstance(data, dict) or "score" not in data:
        raise PulseError("not a sidecar: it has no score")
    if data["score"] is not None and not 0 <= _number(data["score"], default=-1) <= 100:
        raise PulseError("its score is not a number from 0 to 100")
    if _number(data.get("format_version")) > _VERSION:
        raise PulseError("it is from a newer Pulse")
    if "engine" in data:
        analysis = analysis_from_json({key: value for key, value in data.items() if key not in _FLAT_KEYS})
    else:
        analysis = _from_hermes_pulse(data, path)
    cost, duration = (_number(value, -1) for value in (analysis.metrics.cost_usd, analysis.metrics.duration_s))
    metrics = attrs.evolve(
        analysis.metrics, cost_usd=cost if cost >= 0 else None, duration_s=duration if duration >= 0 else None
    )
    signals = tuple(map(_redacted, analysis.signals))
    return attrs.evolve(analysis, metrics=metrics, signals=signals, title=quote(analysis.title))


def _from_hermes_pulse(data: Mapping[str, Any], path: Path) -> Analysis:
    score = None if data["score"] is None else round(data["score"])
    task_type = cast(TaskType, quote(as_name(data.get("task_type")) or "chat"))
    return Analysis(
        session_id=as_name(data.get("session_id")) or path.name.removesuffix(ENDING),
        harness="unroll",
        model=as_name(data.get("model")) or "unknown",
        task_type=task_type,
        status="insufficient_data" if score is None else "ok",
        # It writes 0.0 for every model whose price it does not know.
        metrics=Metrics(task_type=task_type, cost_usd=_number(data.get("cost_usd")) or None),
        engine=EngineReport(HERMES_PULSE),
        score=score,
        colour=None if score is None else colour_of(score),
        penalty=_number(data.get("penalty")),
        signals=tuple(_hermes_pulse_signal(as_mapping(signal)) for signal in _list(data.get("signals"))),
        path=as_name(data.get("path")),
        skills=tuple(filter(None, map(as_name, _list(data.get("active_skills"))))),
        tags=tuple(filter(None, map(as_name, _list(data.get("session_tags"))))),
        details={"deep": data["deep"]} if data.get("deep") else {},
    )


def _hermes_pulse_signal(data: Mapping[str, Any]) -> Signal:
    name, label, severity = as_name(data.get("name")) or "unknown", as_text(data.get("label")), data.get("severity")
    skill = re.search(r"Skill '([^']{1,200})'", label)
    return Signal(
        name=name,
        target="user" if name in _HERMES_PULSE_USER_SIGNALS else "agent",
        severity=cast(Severity, severity if severity in ("info", "critical") else "warning"),
        penalty=_number(data.get("penalty")),
        label=label,
        evidence=tuple(map(as_text, _list(data.get("evidence")))),
        subject=skill[1] if skill else None,
    )


def _redacted(signal: Signal) -> Signal:
    return attrs.evolve(
        signal,
        name=quote(signal.name),
        label=quote(signal.label),
        evidence=tuple(map(quote, signal.evidence)),
        advice=quote(signal.advice, 300),
        subject=signal.subject and quote(signal.subject),
    )


def _number(value: object, default: float = 0.0) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15
    return float(cast(float, value)) if is_number else default


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []

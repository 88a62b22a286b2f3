"""The events that a module sees, and the question that its agent is asked."""

import math
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import attrs

_LAST_TIMESTAMP = 3.2e10  # The year 2984. Larger numbers are read as milliseconds.
_SOURCES = ("filesystem", "memory", "time", "network")
_ALIASES = {"file": "filesystem", "fs": "filesystem", "http": "network", "tick": "time", "mem": "memory"}
_TRUTH = {"true": True, "1": True, "1.0": True, "yes": True, "false": False, "0": False, "0.0": False, "no": False}


@attrs.frozen
class SignalEvent:
    """One change in a module's surroundings."""

    source: str
    """`filesystem`, `memory`, `time` or `network`."""
    location: str
    delta_type: str = "created"
    """`created`, `modified`, `deleted` or `tick`."""
    magnitude: float = 1.0
    timestamp: float = attrs.field(factory=time.time)
    features: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class ScopedQuestion:
    """What an agent is woken with."""

    question: str
    module_id: str
    triggering_events: tuple[SignalEvent, ...]
    """The window, oldest first. The last event is the one asked about."""
    confidence: float
    timestamp: float
    id: int
    """The number that `pulse wake explain` and `feedback` take."""
    events: tuple[SignalEvent, ...] = ()
    """Every event that the question is about. There are several after a burst or a delay."""


def event_from_json(record: Mapping[str, Any], default_timestamp: float = 0.0) -> SignalEvent:
    """Reads an event, filling in what can be inferred. Raises `ValueError` for one that cannot be used."""
    nested = record.get("event")
    record = nested if isinstance(nested, Mapping) else record
    given = record.get("features")
    features = dict(given) if isinstance(given, Mapping) else {}
    source = record.get("source")
    if not isinstance(source, str) or not source.strip():
        raise ValueError("it has no source")
    source = _ALIASES.get(source.strip().lower(), source.strip().lower())
    if source not in _SOURCES:
        raise ValueError(f"its source {source[:40]!r} is none of {', '.join(_SOURCES)}")
    location = record.get("location") or features.get("path") or features.get("endpoint") or features.get("namespace")
    if source != "time" and not (isinstance(location, str) and location):
        raise ValueError("it has no location")
    return SignalEvent(
        source=source,
        location=str(location or "tick"),
        delta_type=str(record.get("delta_type") or ("tick" if source == "time" else "created")).strip().lower(),
        magnitude=min(max(number(record.get("magnitude"), 1.0), 0.0), 1.0),
        timestamp=_timestamp(record.get("timestamp"), default_timestamp),
        features=features,
    )


def useful_flag(record: Mapping[str, Any]) -> bool | None:
    """A recorded event's label, or None when it has none. Raises `ValueError` for one that is unclear."""
    for holder in (record, record.get("event"), record.get("features")):
        if isinstance(holder, Mapping) and holder.get("useful") not in (None, ""):
            if (text := str(holder["useful"]).strip().lower()) not in _TRUTH:
                raise ValueError(f"its useful flag {text[:40]!r} is neither true nor false")
            return _TRUTH[text]
    return None


def number(value: Any, default: float = 0.0) -> float:
    """A finite number from a feature of any type."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        return default
    return result if math.isfinite(result) else default


def _timestamp(value: object, default: float) -> float:
    if value is None:
        return default
    seconds = math.nan if isinstance(value, bool) else number(value, math.nan)
    if math.isnan(seconds) and isinstance(value, str):
        try:
            seconds = datetime.fromisoformat(value.strip()).timestamp()
        except (ValueError, OverflowError, OSError):
            raise ValueError("its timestamp is not a time") from None
    if seconds > _LAST_TIMESTAMP:
        seconds /= 1000
    if not 0 <= seconds <= _LAST_TIMESTAMP:
        raise ValueError("its timestamp is not a time")
    return seconds


def time_features(timestamp: float) -> dict[str, float]:
    """The local hour and weekday as points on circles, so that 23:00 lies next to 01:00."""
    local = time.localtime(timestamp)
    hour = math.tau * (local.tm_hour + local.tm_min / 60) / 24
    day = math.tau * local.tm_wday / 7
    return {"hour_sin": math.sin(hour), "hour_cos": math.cos(hour), "dow_sin": math.sin(day), "dow_cos": math.cos(day)}


def tick(timestamp: float, last_wake: float | None) -> SignalEvent:
    """The event that the clock sends each minute."""
    minutes = 0 if last_wake is None else max(0, int((timestamp - last_wake) / 60))
    features = {**time_features(timestamp), "minutes_since_last_activation": minutes}
    return SignalEvent("time", "tick", "tick", 1.0, timestamp, features)

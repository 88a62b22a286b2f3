"""Narrows the resources to those worth a model's attention, and describes one in a line."""

import json
from collections.abc import Collection

from pulse_sessions_patrol._config import Thresholds
from pulse_sessions_patrol._detection.signals import RANK, Key, detect
from pulse_sessions_patrol._sources.gather import Snapshot
from pulse_sessions_patrol._units import BACKUP_STALE_S, duration
from pulse_sessions_patrol.sources import Resource

NEAR_POINTS = 5


def triage(snapshot: Snapshot, limits: Thresholds, settled: Collection[Key]) -> list[Resource]:
    """Resources over a limit, gravest first, then the odd ones and the near ones. `settled` faults need no look."""
    weights: dict[str, int] = {}
    for key, signal in detect(snapshot, limits, {}).signals.items():
        if key not in settled:
            weights.setdefault(signal.resource_id, 2 + RANK[signal.severity])
    for resource in snapshot.resources.values():
        readings = (resource.cpu, limits.cpu), (resource.memory, limits.memory), (resource.disk, limits.storage_warning)
        if resource.concerns and (resource.id, "other") not in settled:
            weights.setdefault(resource.id, 1)
        elif any(value is not None and limit - NEAR_POINTS < value <= limit for value, limit in readings):
            weights.setdefault(resource.id, 0)
    return [snapshot.resources[key] for key in sorted(weights, key=lambda key: -weights[key])]


def describe(resource: Resource, now: float) -> str:
    """The readings as one line of JSON, so that a model cannot take a name for an instruction."""
    facts: dict[str, object] = {"id": resource.id, "kind": resource.kind}
    if resource.name not in resource.id:
        facts["name"] = resource.name
    for name in ("cpu", "memory", "disk"):
        if (value := getattr(resource, name)) is not None:
            facts[name] = round(value, 1)
        elif (value := getattr(resource, f"{name}_now", None)) is not None:
            facts[f"{name}_now"] = round(value, 1)
    if resource.health:
        facts["smart"] = ": ".join(filter(None, [resource.health.verdict, "; ".join(resource.health.reasons)]))
    if backup := resource.backup:
        if backup.scheduled:
            facts["backup_age"] = "never" if backup.last_success is None else duration(now - backup.last_success)
            if (backup.max_age or BACKUP_STALE_S) != BACKUP_STALE_S:
                facts["backup_age_limit"] = duration(backup.max_age or 0)
        facts["backup_error"] = backup.failure
    facts |= {
        "reachable": resource.reachable,
        "detail": resource.detail or None,
        "concerns": resource.concerns or None,
        "inodes": round(resource.inodes, 1) if resource.inodes and resource.inodes > (resource.disk or 0) else None,
        "signals": {check.signal: check.fault for check in resource.checks if check.fault} or None,
        "unreadable": resource.problem,
    }
    return as_line({key: value for key, value in facts.items() if value is not None})


def as_line(value: object) -> str:
    """Compact JSON."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

"""The rules: what the collected data shows, whatever a model makes of it."""

from collections.abc import Iterator, Mapping
from typing import Literal

import attrs

from pulse_sessions_patrol._config import FAULT_SIGNALS, Thresholds
from pulse_sessions_patrol._sources.gather import Snapshot, failure_id
from pulse_sessions_patrol._units import BACKUP_STALE_S, duration
from pulse_sessions_patrol.sources import Resource

Severity = Literal["info", "watch", "warning", "critical"]
Key = tuple[str, str]
"""A resource id and a signal type: the identity of a signal, and of its finding."""

RANK: dict[str, int] = {"info": 0, "watch": 1, "warning": 2, "critical": 3}
SIGNALS = (*FAULT_SIGNALS, "disk_watch", "source_failed", "other")
CLEAR_MARGIN = 2
"""Points that a reading must fall below its threshold to clear, so that one on the line does not flap."""

ADVICE = {
    "smart_failure": "Check that its data is backed up, and plan to replace the drive.",
    "high_cpu": "Find the busiest processes, or give it more cores.",
    "high_memory": "Find the largest processes, or give it more memory.",
    "high_disk": "Free some space, or grow the volume.",
    "backup_failed": "Read the job's log, fix the cause and run the backup again.",
    "backup_stale": "Check that the backup job is enabled and that it runs.",
    "guest_unreachable": "Check that it is running, and the network and firewall on the way to it.",
    "disk_watch": "Nothing to do unless the counts grow.",
    "source_failed": "Faults here would go unseen until this is fixed.",
    "other": "",
}


@attrs.frozen
class Signal:
    resource_id: str
    type: str
    severity: Severity
    title: str
    evidence: str
    threshold: float | None = None

    @property
    def key(self) -> Key:
        return self.resource_id, self.type


@attrs.frozen
class Detection:
    signals: Mapping[Key, Signal]
    """Gravest first."""
    clear: frozenset[Key]
    """What was measured and found in order. Whatever is in neither is unknown."""


def detect(snapshot: Snapshot, thresholds: Thresholds, raised: Mapping[Key, float | None]) -> Detection:
    """Checks every resource. `raised` holds the threshold at which each unresolved finding was raised."""
    signals, clear = [], set()
    for resource in snapshot.resources.values():
        checks = [*_usage(resource, thresholds, raised), *_disk(resource), *_backup(resource, snapshot.now)]
        for kind, signal in [*checks, *_access(resource)]:
            if signal:
                signals.append(signal)
            else:
                clear.add((resource.id, kind))
    answered = [name for name, source in snapshot.sources.items() if source.status in ("ok", "partial")]
    clear |= {(failure_id(name), "source_failed") for name in answered if failure_id(name) not in snapshot.resources}
    signals.sort(key=lambda signal: -RANK[signal.severity])
    return Detection({signal.key: signal for signal in signals}, frozenset(clear))


Checks = Iterator[tuple[str, Signal | None]]


def _usage(resource: Resource, limits: Thresholds, raised: Mapping[Key, float | None]) -> Checks:
    def exceeds(kind: str, value: float, limit: float) -> bool:
        return value > (limit - CLEAR_MARGIN if raised.get((resource.id, kind)) == limit else limit)

    def against(value: float, limit: float) -> str:
        return f"limit {limit:g}%" if value > limit else f"clears at {limit - CLEAR_MARGIN:g}%"

    for kind, label, sustained, instant, limit in (
        ("high_cpu", "CPU", resource.cpu, resource.cpu_now, limits.cpu),
        ("high_memory", "Memory", resource.memory, resource.memory_now, limits.memory),
    ):
        if sustained is not None and exceeds(kind, sustained, limit):
            evidence = f"{sustained:.1f}% over 15 minutes or more ({against(sustained, limit)})"
            yield kind, Signal(resource.id, kind, "warning", f"{label} use stays high", evidence, limit)
        elif sustained is None and instant is not None and instant > limit:
            if kind == "high_cpu":  # Any build or backup fills the CPU for a moment, so an instant says nothing.
                continue
            evidence = f"{instant:.1f}% now (limit {limit:g}%), with too little history to tell whether it lasts"
            yield kind, Signal(resource.id, kind, "watch", f"{label} use is high just now", evidence)
        elif sustained is not None or (instant is not None and not resource.problem):
            yield kind, None
    if resource.disk is not None:
        limit = min(limits.storage_warning, limits.storage_critical)
        is_critical = resource.disk > limits.storage_critical
        bound = against(resource.disk, limits.storage_critical if is_critical else limit)
        evidence = _joined(f"{resource.disk:.1f}% used ({bound})", resource.detail)
        title = "Storage is almost full" if is_critical else "Storage is filling up"
        signal = Signal(resource.id, "high_disk", "critical" if is_critical else "warning", title, evidence, limit)
        yield "high_disk", signal if exceeds("high_disk", resource.disk, limit) else None


def _disk(resource: Resource) -> Checks:
    if not (health := resource.health) or health.verdict == "unknown":
        return
    evidence = "; ".join(health.reasons)
    failure = watch = None
    if health.verdict == "critical":
        failure = Signal(resource.id, "smart_failure", "critical", "The drive is failing", evidence)
    elif health.verdict == "warning":
        failure = Signal(resource.id, "smart_failure", "warning", "The drive shows errors or wear", evidence)
    elif health.verdict == "watch":
        watch = Signal(resource.id, "disk_watch", "watch", "The drive has logged errors", evidence)
    yield "smart_failure", failure
    yield "disk_watch", watch


def _backup(resource: Resource, now: float) -> Checks:
    if not (backup := resource.backup):
        return
    failed = Signal(resource.id, "backup_failed", "warning", "The latest backup failed", backup.failure or "")
    yield "backup_failed", failed if backup.failure else None
    age = None if backup.last_success is None else now - backup.last_success
    if age is not None and age <= BACKUP_STALE_S:
        yield "backup_stale", None
    elif backup.scheduled:
        found = "no backup was found" if age is None else f"the newest is {duration(age)} old (limit 48 hours)"
        evidence = _joined(found, resource.detail if resource.kind == "backup" else "")
        yield "backup_stale", Signal(resource.id, "backup_stale", "warning", "No recent backup", evidence)


def _access(resource: Resource) -> Checks:
    if resource.reachable is not None:
        evidence = resource.detail or "it did not answer"
        down = Signal(resource.id, "guest_unreachable", "warning", "Unreachable", evidence)
        yield "guest_unreachable", None if resource.reachable else down
    unread = None
    if resource.problem:
        unread = Signal(resource.id, "source_failed", "warning", "Could not be checked", resource.problem)
    elif resource.health and resource.health.verdict == "unknown":
        evidence = "; ".join(resource.health.reasons)
        unread = Signal(resource.id, "source_failed", "watch", "The drive's health is unknown", evidence)
    yield "source_failed", unread
    if not resource.concerns and not resource.problem:
        yield "other", None


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))

"""The rules: what the collected data shows, whatever a model makes of it."""

from collections.abc import Iterator, Mapping
from typing import Literal

import attrs

from pulse_sessions_patrol._config import FAULT_SIGNALS, Thresholds
from pulse_sessions_patrol._detection.worsening import Readings, causes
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
    "high_inodes": "Find the folder with the most small files, and delete those that are not needed.",
    "read_only": "Look for disk errors in the kernel's log. If it was done on purpose, resolve this finding.",
    "missing": "Check its power, cables and mount. If it was removed on purpose, resolve this finding.",
    "array_degraded": "Check that its data is backed up, and replace or reconnect the device.",
    "service_failed": "Read its log, fix the cause and start it again.",
    "bad_certificate": "Renew the certificate, and check why that did not happen by itself.",
    "alert_firing": "See the alert's rule in Prometheus.",
}
_CHECK_TITLES = {
    "read_only": "The filesystem has turned read-only",
    "missing": "It has disappeared",
    "array_degraded": "The array is degraded or has errors",
    "service_failed": "The service is not working",
    "bad_certificate": "The certificate is expiring or invalid",
    "alert_firing": "The alert is firing",
}
_LISTED_WHILE_FAULTY = ("service_failed", "alert_firing")
"""Their sources list every such fault, so one that is no longer listed has ended."""


@attrs.frozen
class Signal:
    """One fault that the data shows."""

    resource_id: str
    type: str
    severity: Severity
    title: str
    evidence: str
    threshold: float | None = None
    readings: Readings = attrs.field(factory=dict)

    @property
    def key(self) -> Key:
        """Its identity."""
        return self.resource_id, self.type


@attrs.frozen
class Detection:
    """What the rules made of a snapshot."""

    signals: Mapping[Key, Signal]
    """Gravest first."""
    clear: frozenset[Key]
    """What was measured and found in order. Whatever is in neither is unknown."""


def detect(
    snapshot: Snapshot,
    thresholds: Thresholds,
    raised: Mapping[Key, float | None],
    sources: Mapping[Key, str] | None = None,
) -> Detection:
    """Checks every resource. `raised` and `sources` hold the threshold and the source of each unresolved finding."""
    signals, clear = [], set()
    for resource in snapshot.resources.values():
        checks = [*_usage(resource, thresholds, raised), *_disk(resource), *_backup(resource, snapshot.now)]
        for kind, signal in [*checks, *_judged_by_source(resource), *_access(resource)]:
            if signal:
                signals.append(signal)
            else:
                clear.add((resource.id, kind))
    answered = filter(snapshot.has_answered, snapshot.sources)
    clear |= {(failure_id(name), "source_failed") for name in answered if failure_id(name) not in snapshot.resources}
    for key, source in (sources or {}).items():
        if key[1] in _LISTED_WHILE_FAULTY and key[0] not in snapshot.resources and snapshot.has_answered(source):
            clear.add(key)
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
            yield (
                kind,
                Signal(
                    resource.id, kind, "warning", f"{label} use stays high", evidence, limit, {label.lower(): sustained}
                ),
            )
        elif sustained is None and instant is not None and instant > limit:
            if kind == "high_cpu":  # Any build or backup fills the CPU for a moment, so an instant says nothing.
                continue
            evidence = f"{instant:.1f}% now (limit {limit:g}%), with too little history to tell whether it lasts"
            yield (
                kind,
                Signal(
                    resource.id,
                    kind,
                    "watch",
                    f"{label} use is high just now",
                    evidence,
                    None,
                    {label.lower(): instant},
                ),
            )
        elif sustained is not None or (instant is not None and not resource.problem):
            yield kind, None
    for kind, value, what, titles in (
        ("high_disk", resource.disk, "used", ("Storage is filling up", "Storage is almost full")),
        ("high_inodes", resource.inodes, "of inodes used", ("Inodes are running low", "Inodes are almost used up")),
    ):
        if value is None:
            continue
        limit, is_critical = min(limits.storage_warning, limits.storage_critical), value > limits.storage_critical
        bound = against(value, limits.storage_critical if is_critical else limit)
        evidence = _joined(f"{value:.1f}% {what} ({bound})", resource.detail)
        severity: Severity = "critical" if is_critical else "warning"
        signal = Signal(resource.id, kind, severity, titles[is_critical], evidence, limit, {"used %": value})
        yield kind, signal if exceeds(kind, value, limit) else None


def _judged_by_source(resource: Resource) -> Checks:
    for check in resource.checks:
        title = _CHECK_TITLES.get(check.signal, check.signal.replace("_", " ").capitalize())
        signal = Signal(resource.id, check.signal, check.severity, title, check.fault or "", None, check.readings)
        yield check.signal, None if check.fault is None else signal


def is_missing(resource: Resource) -> bool:
    """Whether it only stands in for a drive, an array or a filesystem that is gone."""
    return any(check.signal == "missing" and check.fault for check in resource.checks)


def _disk(resource: Resource) -> Checks:
    if not (health := resource.health) or health.verdict == "unknown":
        return
    evidence = "; ".join(health.reasons)
    readings = health.readings or dict.fromkeys(health.reasons, 1.0)  # Without counts, any new reason is worse.
    failure = watch = None
    if health.verdict == "critical":
        failure = Signal(resource.id, "smart_failure", "critical", "The drive is failing", evidence, None, readings)
    elif health.verdict == "warning":
        failure = Signal(
            resource.id, "smart_failure", "warning", "The drive shows errors or wear", evidence, None, readings
        )
    elif health.verdict == "watch":
        watch = Signal(resource.id, "disk_watch", "watch", "The drive has logged errors", evidence, None, readings)
    yield "smart_failure", failure
    yield "disk_watch", watch


def _backup(resource: Resource, now: float) -> Checks:
    if not (backup := resource.backup):
        return
    failure = backup.failure or ""
    count = {"failures": len(failure.split("; "))}  # A folder or a node can have several jobs.
    failed = Signal(resource.id, "backup_failed", "warning", "The latest backup failed", failure, None, count)
    yield "backup_failed", failed if backup.failure else None
    age = None if backup.last_success is None else now - backup.last_success
    limit = backup.max_age or BACKUP_STALE_S
    if age is not None and age <= limit:
        yield "backup_stale", None
    elif backup.scheduled:
        place = f" on {backup.destination}" if backup.destination else ""
        found = f"no backup was found{place}"
        if age is not None:
            found = f"the newest{place} is {duration(age)} old (limit {duration(limit)})"
        evidence = _joined(found, resource.detail if resource.kind == "backup" else "")
        readings = {"no backup": 1.0} if age is None else {"backup age": age}
        yield (
            "backup_stale",
            Signal(resource.id, "backup_stale", "warning", "No recent backup", evidence, None, readings),
        )


def _access(resource: Resource) -> Checks:
    if is_missing(resource):
        return
    if resource.reachable is not None:
        evidence = resource.detail or "it did not answer"
        down = Signal(resource.id, "guest_unreachable", "warning", "Unreachable", evidence)
        yield "guest_unreachable", None if resource.reachable else down
    unread = None
    if resource.problem:
        readings = causes(resource.problem)
        unread = Signal(
            resource.id, "source_failed", "warning", "Could not be checked", resource.problem, None, readings
        )
    elif resource.health and resource.health.verdict == "unknown":
        evidence = "; ".join(resource.health.reasons)
        unread = Signal(resource.id, "source_failed", "watch", "The drive's health is unknown", evidence)
    yield "source_failed", unread
    if not resource.concerns and not resource.problem:
        yield "other", None


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))

"""A Prometheus server's alerts, and the machines that node_exporter reports to it."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import attrs
from pulse_sessions import CannotLook, PulseError
from pulse_sessions.loading import as_mapping

from pulse_sessions_patrol._http import ErrorStatus, Server
from pulse_sessions_patrol._setting_names import check_keys
from pulse_sessions_patrol._sources.gather import failure_id
from pulse_sessions_patrol._units import as_number, free_space
from pulse_sessions_patrol.sources import Check, Context, Resource

Series = list[tuple[Mapping[str, str], float]]

# Without the offset guards, a machine with two minutes of history would read as busy for fifteen.
_CPU = (
    '100 * (1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[15m])))'
    " and on (instance) node_cpu_seconds_total offset 15m"
    " and on (instance) node_cpu_seconds_total"
    # The time that a machine was off would count as busy.
    ' unless on (instance) resets(node_cpu_seconds_total{mode="idle"}[15m]) > 0'
)
_CPU_NOW = '100 * (1 - avg by (instance) (irate(node_cpu_seconds_total{mode="idle"}[5m])))'
_MEMORY = (
    "100 * (1 - avg_over_time(node_memory_MemAvailable_bytes[15m]) / node_memory_MemTotal_bytes)"
    " and on (instance) node_memory_MemAvailable_bytes offset 15m"
)
_MEMORY_NOW = "100 * (1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)"
_USED = "(node_filesystem_size_bytes - node_filesystem_free_bytes)"
_STORES_DATA = 'fstype!~"ramfs|overlay|squashfs|iso9660|efivarfs",mountpoint!~"/(sys|run/credentials|run/secrets)/.*"'
_READ_ONLY = f"node_filesystem_readonly{{{_STORES_DATA}}}"
_INODES = "100 * (1 - node_filesystem_files_free / (node_filesystem_files > 0))"
# What an exporter cannot read has no series, and would pass for gone.
_UNREADABLE = f'node_filesystem_device_error{{{_STORES_DATA},fstype!~"tmpfs|nsfs|fuse.+"}} == 1'
_FAILED_COLLECTORS = 'node_scrape_collector_success{collector=~"cpu|meminfo|filesystem"} == 0'
# As df counts it: the blocks reserved for root are neither used nor available.
_DISK = f"100 * {_USED} / ({_USED} + node_filesystem_avail_bytes)"
_ALERT_SEVERITIES: dict[str, Literal["watch", "critical"]] = {
    "critical": "critical",
    "page": "critical",
    "emergency": "critical",
    "info": "watch",
}


def collect(context: Context) -> Iterator[Resource]:
    """The alerts that are pending or firing, each scraped instance, and each filesystem."""
    settings = context.settings
    check_keys(settings, "patrol.prometheus")
    if not (url := settings.get("patrol.prometheus.url", str)):
        if settings.table("patrol.prometheus"):
            raise PulseError("[patrol.prometheus] needs a url")
        raise CannotLook("not set up")
    token = settings.get("patrol.prometheus.token", str)
    headers = {"Authorization": f"Bearer {token.strip()}"} if token else None
    server = Server.at(url, headers=headers, ca_file=settings.get("patrol.prometheus.ca_file", str))
    if settings.get("patrol.prometheus.alerts", bool) is not False:
        yield from filter(None, map(_alert, _active_alerts(server, context.now)))
    yield from _machines(server, context.now)
    yield from _filesystems(server, context.now)


def _active_alerts(server: Server, now: float) -> list[Mapping[str, Any]]:
    try:
        return list(map(as_mapping, server.get_data("api/v1/alerts")["alerts"] or []))
    except ErrorStatus:  # Some servers only answer queries. The series has the same alerts, without their summaries.
        rows = [dict(labels) for labels, _ in _query(server, "ALERTS", now)]
        return [{"state": labels.pop("alertstate", None), "labels": labels} for labels in rows]


def _alert(alert: Mapping[str, Any]) -> Resource | None:
    labels = {name: str(value) for name, value in as_mapping(alert.get("labels")).items() if name != "__name__"}
    name, level = labels.pop("alertname", "unnamed"), labels.get("severity", "").lower()
    if level == "none":  # An alert such as Watchdog, which always fires to show that alerting works.
        return None
    where = ",".join(f"{key}={value}" for key, value in sorted(labels.items()))
    title = f"{name} on {labels['instance']}" if "instance" in labels else name
    resource = Resource(id=f"alert/{name}" + (f"{{{where}}}" if where else ""), kind="alert", name=title)
    if alert.get("state") != "firing":  # After a restart of Prometheus, an alert that was firing is pending again.
        return attrs.evolve(resource, detail="pending")
    notes = as_mapping(alert.get("annotations"))
    fault = str(notes.get("summary") or notes.get("description") or f"{name} {where}")
    check = Check(signal="alert_firing", fault=fault, severity=_ALERT_SEVERITIES.get(level, "warning"))
    return attrs.evolve(resource, checks=(check,))


def _query(server: Server, expression: str, now: float) -> Series:
    rows = server.get_data("api/v1/query", query=expression, time=now)["result"]
    return [(row["metric"], value) for row in rows if (value := as_number(row["value"][1])) is not None]


def _machines(server: Server, now: float) -> Iterator[Resource]:
    cpu, cpu_now, memory, memory_now = (
        {labels.get("instance", ""): max(value, 0) for labels, value in _query(server, expression, now)}
        for expression in (_CPU, _CPU_NOW, _MEMORY, _MEMORY_NOW)
    )
    failing_jobs: dict[str, list[str]] = {}
    for labels, value in _query(server, "up", now):
        jobs = failing_jobs.setdefault(labels.get("instance", ""), [])
        if not value:
            jobs.append(labels.get("job", "unnamed"))
    collectors = [labels for labels, _ in _query(server, _FAILED_COLLECTORS, now)]
    for instance in sorted({*failing_jobs, *cpu, *memory_now}):
        failing = failing_jobs.get(instance)
        broken = ", ".join(sorted(labels["collector"] for labels in collectors if labels.get("instance") == instance))
        yield Resource(
            id=f"prometheus/{instance}",
            kind="host" if instance in memory_now else "target",
            name=instance,
            cpu=cpu.get(instance),
            memory=memory.get(instance),
            cpu_now=None if failing else cpu_now.get(instance),
            memory_now=memory_now.get(instance),
            reachable=None if failing is None else not failing,
            detail=f"Prometheus cannot scrape it for job {', '.join(sorted(failing))}" if failing else "",
            problem=f"node_exporter's collector failed: {broken}" if broken else None,
        )
    if not (memory_now or cpu_now or any(failing_jobs.values())):
        problem = "Prometheus holds no current node_exporter data"
        yield Resource(id=failure_id("prometheus"), kind="source", name="prometheus", problem=problem)


def _filesystems(server: Server, now: float) -> Iterator[Resource]:
    def place(labels: Mapping[str, str]) -> tuple[str, str]:
        return labels.get("instance", ""), labels.get("mountpoint", "")

    free, used, inodes = (
        {place(labels): value for labels, value in _query(server, expression, now)}
        for expression in ("node_filesystem_avail_bytes", _DISK, _INODES)
    )
    # 0 is writable, 1 read-only and 2 unreadable. Of a filesystem's mounts, the most usable one stands for it.
    rows = [*_query(server, _READ_ONLY, now), *((labels, 2) for labels, _ in _query(server, _UNREADABLE, now))]
    unreadable = {place(labels) for labels, state in rows if state == 2}
    rows = [(labels, 2 if place(labels) in unreadable else state) for labels, state in rows]
    seen = set()
    for labels, state in sorted(rows, key=lambda row: (row[1], len(place(row[0])[1]), place(row[0]))):
        instance, mount = key = place(labels)
        # A bind mount repeats its device. Names such as "none" are shared by unrelated filesystems.
        device = instance, labels["device"] if "/" in labels.get("device", "") else mount
        if device in seen:
            continue
        seen.add(device)
        kind = "tmpfs" if labels.get("fstype") == "tmpfs" else "filesystem"
        resource = Resource(id=f"prometheus/{instance}:{mount}", kind=kind, name=f"{mount} on {instance}")
        if state == 2:  # Only a note, since an exporter that is not root is often kept out on purpose.
            yield attrs.evolve(resource, concerns=("node_exporter cannot read it",))
        elif state == 1:
            yield attrs.evolve(resource, read_only=True, detail="read-only")
        else:
            detail = free_space(free[key]) if key in free else ""
            yield attrs.evolve(resource, disk=used.get(key), inodes=inodes.get(key), read_only=False, detail=detail)

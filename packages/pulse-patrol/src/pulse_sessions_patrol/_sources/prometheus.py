"""Machines that node_exporter reports to a Prometheus server."""

from collections.abc import Iterator, Mapping

import httpx
from pulse_sessions import CannotLook, PulseError

from pulse_sessions_patrol._config import check_keys
from pulse_sessions_patrol._http import connect, get_data
from pulse_sessions_patrol._units import as_number, free_space
from pulse_sessions_patrol.sources import Context, Resource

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
_STORES_DATA = 'fstype!~"tmpfs|ramfs|overlay|squashfs|iso9660|efivarfs"'
_WRITABLE = f"node_filesystem_readonly{{{_STORES_DATA}}} == 0"
# What an exporter cannot read has no series, and would pass for gone.
_UNREADABLE = f'node_filesystem_device_error{{{_STORES_DATA},fstype!~"nsfs|fuse.+"}} == 1'
_FAILED_COLLECTORS = 'node_scrape_collector_success{collector=~"cpu|meminfo|filesystem"} == 0'
# As df counts it: the blocks reserved for root are neither used nor available.
_DISK = f"100 * {_USED} / ({_USED} + node_filesystem_avail_bytes) and {_WRITABLE}"


def collect(context: Context) -> Iterator[Resource]:
    settings = context.settings
    check_keys(settings, "patrol.prometheus", ["url", "token", "ca_file"])
    if not (url := settings.get("patrol.prometheus.url", str)):
        if settings.table("patrol.prometheus"):
            raise PulseError("[patrol.prometheus] needs a url")
        raise CannotLook("not set up")
    token = settings.get("patrol.prometheus.token", str)
    headers = {"Authorization": f"Bearer {token.strip()}"} if token else None
    with connect(url, headers=headers, ca_file=settings.get("patrol.prometheus.ca_file", str)) as client:
        yield from _machines(client, context.now)
        yield from _filesystems(client, context.now)


def _query(client: httpx.Client, expression: str, now: float) -> Series:
    rows = get_data(client, "api/v1/query", query=expression, time=now)["result"]
    return [(row["metric"], value) for row in rows if (value := as_number(row["value"][1])) is not None]


def _machines(client: httpx.Client, now: float) -> Iterator[Resource]:
    cpu, cpu_now, memory, memory_now = (
        {labels.get("instance", ""): max(value, 0) for labels, value in _query(client, expression, now)}
        for expression in (_CPU, _CPU_NOW, _MEMORY, _MEMORY_NOW)
    )
    failing_jobs: dict[str, list[str]] = {}
    for labels, value in _query(client, "up", now):
        jobs = failing_jobs.setdefault(labels.get("instance", ""), [])
        if not value:
            jobs.append(labels.get("job", "unnamed"))
    collectors = [labels for labels, _ in _query(client, _FAILED_COLLECTORS, now)]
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
        raise PulseError("Prometheus holds no current node_exporter data")


def _filesystems(client: httpx.Client, now: float) -> Iterator[Resource]:
    def place(labels: Mapping[str, str]) -> tuple[str, str]:
        return labels.get("instance", ""), labels.get("mountpoint", "")

    free = {place(labels): value for labels, value in _query(client, "node_filesystem_avail_bytes", now)}
    seen = set()
    rows: list[tuple[Mapping[str, str], float | None]] = [*_query(client, _DISK, now)]
    rows += [(labels, None) for labels, _ in _query(client, _UNREADABLE, now)]
    for labels, used in sorted(rows, key=lambda row: (row[1] is None, len(place(row[0])[1]), place(row[0]))):
        instance, mount = place(labels)
        # A bind mount repeats its device. Names such as "none" are shared by unrelated filesystems.
        device = instance, labels["device"] if "/" in labels.get("device", "") else mount
        if device not in seen:
            seen.add(device)
            yield Resource(
                id=f"prometheus/{instance}:{mount}",
                kind="filesystem",
                name=f"{mount} on {instance}",
                disk=used,
                detail=free_space(free[instance, mount]) if (instance, mount) in free else "",
                # Only a note, since an exporter that is not root is often kept out on purpose.
                concerns=("node_exporter cannot read it",) if used is None else (),
            )

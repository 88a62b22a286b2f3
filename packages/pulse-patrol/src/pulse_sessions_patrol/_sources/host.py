"""This machine, through psutil."""

import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import attrs
import psutil
from pulse_sessions import CannotLook

from pulse_sessions_patrol._config import check_keys
from pulse_sessions_patrol._units import DAY, HOUR, SUSTAINED_S, free_space, percent
from pulse_sessions_patrol.sources import Context, Resource

_SAMPLE_S = 0.25
_LONG_SAMPLE_S = 5
_DIP_POINTS = 10
_OLDEST_USEFUL_S = DAY + HOUR
_ALWAYS_FULL = ("squashfs", "iso9660", "udf", "erofs", "cramfs")


def collect(context: Context) -> Iterator[Resource]:
    check_keys(context.settings, "patrol.host", ["enabled"])
    if context.settings.get("patrol.host.enabled", bool) is False:
        raise CannotLook("switched off")
    cpu_now, memory_now = psutil.cpu_percent(_SAMPLE_S), psutil.virtual_memory().percent
    average = _average_cpu(context)
    if average is not None and cpu_now < average - _DIP_POINTS:  # The load has ended, or it only paused.
        cpu_now = psutil.cpu_percent(_LONG_SAMPLE_S)
    memory = _window(context, "host/memory", memory_now)
    yield Resource(
        id="host",
        kind="host",
        name=platform.node(),
        cpu=None if average is None else min(average, cpu_now),
        memory=min(memory_now, *memory) if memory else None,
        cpu_now=cpu_now,
        memory_now=memory_now,
    )
    for mount in _mounts():
        filesystem = Resource(id=f"host:{mount}", kind="filesystem", name=f"{mount} on {platform.node()}")
        try:
            usage = psutil.disk_usage(mount)
        except PermissionError:  # Another user's mount.
            continue
        except OSError as error:
            yield attrs.evolve(filesystem, problem=str(error))
        else:
            used = percent(usage.used, usage.used + usage.free)
            yield attrs.evolve(filesystem, disk=used, detail=free_space(usage.free))


def _window(context: Context, key: str, value: float) -> list[float]:
    """Earlier readings, newest first, back to one that is 15 minutes old. Empty if this boot has none so old."""
    oldest = max(psutil.boot_time(), context.now - _OLDEST_USEFUL_S)
    values = []
    for time, earlier in context.record(key, value):
        if time < oldest:
            break
        values.append(earlier)
        if context.now - time >= SUSTAINED_S:
            return values
    return []


def _average_cpu(context: Context) -> float | None:
    """The kernel's counters give the true average since an earlier run, whatever happened in between."""
    times = psutil.cpu_times()._asdict()
    total = sum(times.values()) - times.get("guest", 0) - times.get("guest_nice", 0)  # Already in user and nice.
    busy = total - times["idle"] - times.get("iowait", 0)
    busy_before, total_before = _window(context, "host/cpu_busy", busy), _window(context, "host/cpu_total", total)
    if not (busy_before and total_before) or total <= total_before[-1]:
        return None
    return percent(busy - busy_before[-1], total - total_before[-1])


def _mounts() -> list[str]:
    """One mount point for each writable local filesystem."""
    partitions = sorted(psutil.disk_partitions(), key=lambda partition: len(partition.mountpoint))
    by_device: dict[str, str] = {}
    for partition in partitions:
        unwritable = partition.fstype in _ALWAYS_FULL or {"ro", "cdrom"} & set(partition.opts.split(","))
        if partition.fstype and not unwritable and not os.path.isfile(partition.mountpoint):  # noqa: PTH113 - never raises
            by_device.setdefault(partition.device, partition.mountpoint)
    root = Path(sys.executable).anchor
    # A container's root is an overlay, which psutil does not list.
    unlisted = [] if any(partition.mountpoint == root for partition in partitions) else [root]
    return [*unlisted, *by_device.values()]

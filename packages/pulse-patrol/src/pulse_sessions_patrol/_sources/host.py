"""This machine, through psutil."""

import platform
from collections.abc import Iterator

import psutil
from pulse_sessions import CannotLook

from pulse_sessions_patrol._setting_names import check_keys
from pulse_sessions_patrol._sources.filesystems import filesystems
from pulse_sessions_patrol._units import DAY, HOUR, SUSTAINED_S, percent
from pulse_sessions_patrol.sources import Context, Resource

_SAMPLE_S = 0.25
_LONG_SAMPLE_S = 5
_DIP_POINTS = 10
_OLDEST_USEFUL_S = DAY + HOUR


def collect(context: Context) -> Iterator[Resource]:
    """The machine's load, and then its filesystems."""
    check_keys(context.settings, "patrol.host")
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
    yield from filesystems()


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

"""Numbers, sizes and times, as they are read from sources and written for people."""

import math
from datetime import datetime

from pulse_sessions.text import counted

MINUTE, HOUR, DAY = 60, 3600, 86400
SUSTAINED_S = 15 * MINUTE
BACKUP_STALE_S = 48 * HOUR


def as_number(value: object) -> float | None:
    """A finite number, which many APIs write as text. Anything else is None."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def percent(part: object, whole: object) -> float | None:
    """None if either is no number, or the whole is 0."""
    used, total = as_number(part), as_number(whole)
    return 100 * used / total if used is not None and total else None


def free_space(size: float) -> str:
    """Such as `3.2 GiB free`."""
    return f"{size / 2**30:,.1f} GiB free" if size >= 2**30 else f"{max(size, 0) / 2**20:.0f} MiB free"


def byte_size(size: float) -> str:
    """Such as `3.2 MiB`."""
    power = min(int(math.log2(max(size, 1)) // 10), 4)
    return f"{size / 1024**power:.1f} {'KMGT'[power - 1]}iB" if power else counted(int(size), "byte")


def duration(seconds: float) -> str:
    """In whole minutes, hours or days."""
    if seconds >= 3 * DAY:
        return counted(int(seconds // DAY), "day")
    return counted(int(seconds // HOUR), "hour") if seconds >= HOUR else counted(int(max(seconds, 0) // 60), "minute")


def local_time(seconds: float) -> str:
    """The local date and time, to the minute."""
    return datetime.fromtimestamp(seconds).astimezone().strftime("%Y-%m-%d %H:%M")

"""Linux software RAID, from /proc/mdstat."""

import re
from collections.abc import Iterator
from pathlib import Path

from pulse_sessions import PulseError
from pulse_sessions.text import decode_text

from pulse_sessions_patrol._sources import programs
from pulse_sessions_patrol._sources.gather import NothingFound
from pulse_sessions_patrol.sources import Check, Context, Resource

_MDSTAT = "/proc/mdstat"


def collect(context: Context) -> Iterator[Resource]:
    """One resource for each array."""
    chosen = context.settings.get("patrol.mdraid.path", str)
    is_wanted = programs.is_wanted(context.settings, "mdraid") or bool(chosen)
    path = Path(chosen or _MDSTAT).expanduser()
    try:
        found = list(arrays(decode_text(path.read_bytes())))
    except OSError as error:
        if is_wanted or not isinstance(error, FileNotFoundError):
            raise PulseError(f"cannot read {path}: {error.strerror}") from None
        found = []
    if not found:
        raise PulseError(f"{path} lists no arrays") if is_wanted else NothingFound("not in use here")
    yield from found


def arrays(mdstat: str) -> Iterator[Resource]:
    """Reads each line such as `md0 : active raid1 sdb1[1] sda1[0](F)`, with the indented lines under it."""
    for name, members, details in re.findall(r"(?m)^(md\w*) ?: (.*)((?:\n+[ \t]+\S.*)*)", mdstat):
        if "super external:" in details and "super external:/" not in details:  # Firmware RAID's inactive container.
            continue
        yield Resource(id=f"md/{name}", kind="array", name=name, checks=(_health(members, details),))


def _health(members: str, details: str) -> Check:
    readings: dict[str, float] = {}
    texts = []
    if stopped := re.match("inactive|broken", members):
        readings["stopped"] = 1
        texts.append(f"it is {stopped[0]}")
    if (counts := re.search(r"\[(\d{1,4})/(\d{1,4})\]", details)) and int(counts[2]) < int(counts[1]):
        readings["missing devices"] = int(counts[1]) - int(counts[2])
        texts.append(f"it is degraded, with {counts[2]} of {counts[1]} devices working")
    is_critical = bool(readings)
    if failed := [word.partition("[")[0] for word in members.split() if "(F)" in word]:
        readings["failed devices"] = len(failed)
        texts.append(f"{', '.join(failed)} failed")
    if texts and (progress := re.search(r"recovery *= *([\d.]+%)", details)):
        texts.append(f"it is being rebuilt, {progress[1]} done")
    fault = "; ".join(texts) or None
    return Check(
        signal="array_degraded", fault=fault, severity="critical" if is_critical else "warning", readings=readings
    )

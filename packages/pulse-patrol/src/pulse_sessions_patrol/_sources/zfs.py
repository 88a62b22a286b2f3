"""ZFS pools, from the text of `zpool status`, since only recent versions can print JSON."""

import re
from collections.abc import Iterator

from pulse_sessions import CannotLook, PulseError

from pulse_sessions_patrol._sources import programs
from pulse_sessions_patrol._sources.gather import NothingFound
from pulse_sessions_patrol._units import as_number
from pulse_sessions_patrol.sources import Check, Context, Resource

_COUNT = r"(\d+(?:\.\d+)?[KMGT]?)"
_DEVICE = re.compile(rf"\s+(\S+)\s+([A-Z]{{4,8}})(?:\s+{_COUNT}\s+{_COUNT}\s+{_COUNT})?(?:\s|$)")
_BAD_STATES = ("DEGRADED", "FAULTED", "OFFLINE", "UNAVAIL", "REMOVED")
_NO_MODULE = re.compile("modules are not loaded|modules cannot be auto-loaded|/dev/zfs")


def collect(context: Context) -> Iterator[Resource]:
    """One resource for each imported pool."""
    is_wanted = programs.is_wanted(context.settings, "zfs")
    if not is_wanted and not programs.find("zpool"):
        raise NothingFound("not in use here")
    command = programs.command_for(context.settings, "zfs", "zpool")
    try:
        status = programs.output_of([*command, "status"])
    except PulseError as error:
        if not is_wanted and _NO_MODULE.search(str(error)):
            raise NothingFound("not in use here") from None
        if not is_wanted and "permission denied" in str(error).lower():
            raise CannotLook("zpool needs root; see patrol.zfs.command") from None
        raise
    if not status.strip() or status.strip() == "no pools available":
        raise PulseError("there are no pools") if is_wanted else NothingFound("not in use here")
    listing = programs.output_of([*command, "list", "-H", "-o", "name,capacity"])
    yield from pools(status, listing)


def pools(status: str, listing: str) -> Iterator[Resource]:
    """Reads the output of `zpool status`, and that of `zpool list -H -o name,capacity`."""
    used = {name: as_number(value.rstrip("% ")) for name, value in re.findall(r"(?m)^(.+)\t(.+)$", listing)}
    for section in re.split(r"(?m)^ *pool: ", status)[1:]:
        name = section.partition("\n")[0].strip()
        yield Resource(id=f"zfs/{name}", kind="array", name=name, disk=used.get(name), checks=(_health(name, section),))


def _health(pool: str, section: str) -> Check:
    state = match[1] if (match := re.search(r"(?m)^ *state: (\w+)", section)) else "in an unknown state"
    faults = {} if state == "ONLINE" else {f"the pool is {state}": 1.0}
    texts = list(faults)
    for line in section.partition("config:")[2].partition("\nerrors:")[0].splitlines():
        if not (device := _DEVICE.match(line)):
            continue
        name, device_state, *counts = device.groups()
        if device_state in _BAD_STATES and name != pool and not re.match(r"(mirror|raidz|draid|replacing|spare)", name):
            faults[f"{name} is {device_state}"] = 1
            texts.append(f"{name} is {device_state}")
        for kind, count in zip(("read", "write", "checksum"), counts, strict=True):
            if count and count != "0":
                faults[f"{kind} errors on {name}"] = _number(count)
                texts.append(f"{count} {kind} errors on {name}")
    if lost := re.search(r"(?m)^errors: (?:(\d+) data errors|Permanent errors)", section):
        faults["data errors"] = float(lost[1] or 1)
        texts.insert(0, f"{lost[1] or 'some'} data errors that cannot be repaired")
    is_critical = state != "ONLINE" or bool(lost)
    fault = "; ".join(texts) or None
    return Check(
        signal="array_degraded", fault=fault, severity="critical" if is_critical else "warning", readings=faults
    )


def _number(count: str) -> float:
    return float(count) if count[-1].isdigit() else float(count[:-1]) * 1024.0 ** ("KMGT".index(count[-1]) + 1)

"""systemd's failed units."""

from collections.abc import Iterator
from pathlib import Path

from pulse_sessions import CannotLook, PulseError
from pulse_sessions.text import counted

from pulse_sessions_patrol._sources import programs
from pulse_sessions_patrol.sources import Check, Context, Resource

_BOOTED_WITH_SYSTEMD = Path("/run/systemd/system")
_LIST = ("list-units", "--all", "--full", "--plain", "--no-legend", "--no-pager")


def collect(context: Context) -> Iterator[Resource]:
    """One resource for systemd itself, and one for each unit that has failed or is being started again."""
    if not programs.is_wanted(context.settings, "systemd") and not _BOOTED_WITH_SYSTEMD.is_dir():
        raise CannotLook("not in use here")
    yield from units(programs.output_of([*programs.command_for(context.settings, "systemd", "systemctl"), *_LIST]))


def units(listing: str) -> Iterator[Resource]:
    """Reads lines of UNIT LOAD ACTIVE SUB DESCRIPTION. Older versions put a mark before a failed unit."""
    rows = [row for line in listing.splitlines() if len(row := line.lstrip("●*× ").split(None, 4)) >= 4]
    if not (rows := [row for row in rows if "." in row[0]]):
        raise PulseError("systemctl listed no units")
    yield Resource(id="systemd", kind="service manager", detail=counted(len(rows), "unit"))
    for name, _, active, _, *description in rows:
        about = f"{name} ({description[0].strip()})" if description and description[0].strip() != name else name
        if active == "failed":
            check = Check(signal="service_failed", fault=f"systemd reports {about} as failed")
            yield Resource(id=f"unit/{name}", kind="unit", name=name, checks=(check,))
        elif active == "activating":  # Listed without a check, so that a new attempt does not yet clear a failure.
            yield Resource(id=f"unit/{name}", kind="unit", name=name, detail="it is starting")

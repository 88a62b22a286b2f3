"""For authors of sources: what the `pulse_patrol_sources` hook returns, and what a source yields."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, get_args

import attrs
from pulse_sessions import Settings

__all__ = ["Backup", "Check", "Context", "DiskHealth", "PatrolSource", "Resource", "Verdict"]

Verdict = Literal["healthy", "watch", "warning", "critical", "unknown"]
"""A drive's state. `warning` and `critical` raise `smart_failure`, and `unknown` is never taken for healthy."""


@attrs.frozen
class DiskHealth:
    """What a drive says of itself."""

    verdict: Verdict = attrs.field(validator=attrs.validators.in_(get_args(Verdict)))
    reasons: tuple[str, ...] = ()
    readings: Mapping[str, float] = attrs.field(factory=dict, eq=False)
    """The error counts behind the reasons. A dismissed finding returns when one grows, or a new one appears."""


@attrs.frozen(kw_only=True)
class Check:
    """A condition that the source judges itself, such as whether a service runs."""

    signal: str
    """Such as `service_failed`. A plugin may bring a name of its own."""
    fault: str | None = None
    """The evidence of what is wrong. None means that it was checked and is in order, which clears its finding."""
    severity: Literal["watch", "warning", "critical"] = attrs.field(
        default="warning", validator=attrs.validators.in_(("watch", "warning", "critical"))
    )
    readings: Mapping[str, float] = attrs.field(factory=dict, eq=False)
    """Numbers in which higher is worse. A dismissed finding returns when one grows, or a new one appears."""


@attrs.frozen(kw_only=True)
class Backup:
    """The latest backups of one thing."""

    last_success: float | None = None
    """Seconds since the epoch, or None if it is known that there is no backup."""
    failure: str | None = None
    """Why the latest attempt failed."""
    scheduled: bool = True
    """False where no regular backup is expected, so that age means nothing."""
    max_age: float | None = None
    """Seconds after which the latest backup is stale. By default 48 hours."""
    destination: str = ""
    """Where these backups go, if the same thing is also saved elsewhere."""


@attrs.frozen(kw_only=True)
class Resource:
    """One thing that a source looked at. A reading left as None is unknown, and neither raises nor clears a finding."""

    id: str
    """The same in every run, and unique: start it with your source's name."""
    kind: str
    name: str = ""
    cpu: float | None = None
    """Percent, sustained over about 15 minutes."""
    memory: float | None = None
    """Percent, sustained over about 15 minutes."""
    cpu_now: float | None = None
    """Percent at this instant. It is used only where `cpu` is unknown, and never makes a warning."""
    memory_now: float | None = None
    disk: float | None = None
    """Percent of the space that is used."""
    reachable: bool | None = None
    health: DiskHealth | None = None
    backup: Backup | None = None
    detail: str = ""
    """A few words of context, such as the free space, or why it was unreachable."""
    concerns: tuple[str, ...] = ()
    """Oddities that no rule judges. The model may file them."""
    problem: str | None = None
    """What could not be read about it. This raises `source_failed`."""
    inodes: float | None = None
    """Percent of the inodes that are used."""
    read_only: bool | None = None
    """For a filesystem. It is a fault if an earlier run found it writable."""
    checks: tuple[Check, ...] = ()
    listed_in: str = ""
    """For a `disk` or an `array`, the list that it came from if the source reads several, such as a node's name.
    It counts as missing only when a later run reads that list without it. A `filesystem` can be missing only if it
    has one, such as `fstab`."""


@attrs.frozen(kw_only=True)
class Context:
    """What a source is given."""

    settings: Settings
    now: float
    """Seconds since the epoch."""
    record: Callable[[str, float], list[tuple[float, float]]]
    """`record(key, value)` keeps a reading, and returns the earlier ones of that key as (time, value), newest first."""


@attrs.frozen(kw_only=True)
class PatrolSource:
    """`collect(context)` yields resources, and raises `pulse_sessions.CannotLook` if the user has not set it up.

    Any other error becomes a `source_failed` finding, and what was yielded before it is kept.
    """

    name: str
    collect: str | Callable[[Context], Iterable[Resource]]
    """A callable, or `"module:attribute"` naming one."""

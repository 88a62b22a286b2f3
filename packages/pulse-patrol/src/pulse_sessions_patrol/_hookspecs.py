"""The patrol's own hook. Every `pulse` command imports this module, so it imports nothing of the patrol."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pulse_sessions import hookspec

if TYPE_CHECKING:
    from pulse_sessions_patrol.sources import PatrolSource


@hookspec
def pulse_patrol_sources() -> "Iterable[PatrolSource]":
    """Places to read resources from. Called once, when a patrol starts. A source that raises becomes a finding."""
    return ()

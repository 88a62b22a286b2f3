"""The hook that this package declares."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pulse_sessions import hookspec

if TYPE_CHECKING:
    from pulse_sessions_browser.drivers import ScreenDriver


@hookspec
def pulse_screen_drivers() -> "Iterable[ScreenDriver]":
    """Ways to read and click a desktop, gathered when a desktop tool first runs.

    A driver that raises gives a tool error, and is connected anew on the next call.
    """
    return ()

"""A real click on X11, made only if the right window is on top at that point."""

import contextlib
from typing import Any

from Xlib import X, display, error
from Xlib.ext import xtest


def click_if_on_top(x: int, y: int, pid: int, title: str | None) -> bool:
    """`title` is the window's, or None for a pop-up menu. The pointer is put back afterwards."""
    try:
        connection = display.Display()
    except (error.DisplayError, error.ConnectionClosedError, OSError):
        return False
    with contextlib.closing(connection):
        root = connection.screen().root
        connection.grab_server()  # No window can come between the test and the click.
        if not connection.has_extension("XTEST") or not _is_on_top(connection, x, y, pid, title):
            return False
        before = root.query_pointer()
        xtest.fake_input(connection, X.MotionNotify, x=x, y=y)
        xtest.fake_input(connection, X.ButtonPress, 1)
        xtest.fake_input(connection, X.ButtonRelease, 1)
        xtest.fake_input(connection, X.MotionNotify, x=before.root_x, y=before.root_y)
        connection.ungrab_server()
        connection.sync()
        return True


def _is_on_top(connection: Any, x: int, y: int, pid: int, title: str | None) -> bool:
    root = window = connection.screen().root
    if not (0 <= x < connection.screen().width_in_pixels and 0 <= y < connection.screen().height_in_pixels):
        return False
    while window := window.translate_coords(root, x, y).child:
        if owner := window.get_full_property(connection.intern_atom("_NET_WM_PID"), X.AnyPropertyType):
            name = window.get_full_text_property(connection.intern_atom("_NET_WM_NAME"))
            is_popup = bool(window.get_attributes().override_redirect)
            return bool(owner.value[0] == pid and (is_popup if title is None else name == title and not is_popup))
    return False

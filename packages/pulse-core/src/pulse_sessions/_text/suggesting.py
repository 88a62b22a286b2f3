"""Suggests the name that a user probably meant."""

from collections.abc import Collection


def did_you_mean(given: str, names: Collection[str]) -> str:
    """`; did you mean x?` with the names that contain `given` or are spelt much like it. Empty if there are none."""
    import difflib

    wanted = given.lower().replace("_", "-").replace(" ", "-")
    close = sorted(name for name in names if wanted and wanted in name) or difflib.get_close_matches(wanted, names, 1)
    return f"; did you mean {' or '.join(close[:3])}?" if close else ""

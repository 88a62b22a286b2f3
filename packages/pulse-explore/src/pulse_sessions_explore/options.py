"""Options that the commands share."""

import contextlib
from pathlib import Path

import click
from pulse_sessions import PulseError, resolve
from pulse_sessions.cli import app

PATH = click.Path(path_type=Path, readable=False)


def refuse_harness_folder(out: Path) -> None:
    """A harness's own files are read-only."""
    places: list[Path] = []
    for loader in app().registry.loaders.values():
        with contextlib.suppress(Exception):  # A scan reports a loader that cannot discover.
            places += resolve(loader.discover)() if loader.discover else ()
    if place := next((place for place in places if out.resolve().is_relative_to(place.resolve())), None):
        raise PulseError(f"Pulse does not write among a harness's own files ({place}); choose another --out")

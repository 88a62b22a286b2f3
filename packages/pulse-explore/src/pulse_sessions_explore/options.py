"""Options that the commands share."""

import time
from pathlib import Path, PureWindowsPath

import click
from pulse_sessions.scanning import Filters
from pulse_sessions.text import quote

PATH = click.Path(path_type=Path, readable=False)


def filters_in_words(filters: Filters) -> str:
    """The filters in words, so that a reader does not take a part for the whole."""
    names = {
        "project": [PureWindowsPath(folder).name or folder for folder in filters.projects],
        "harness": filters.harnesses,
        "model": filters.models,
        "task": filters.tasks,
        "signal": filters.signals,
    }
    parts = [f"{name} {' or '.join(values)}" for name, values in names.items() if values]
    if filters.since is not None:
        parts.append(f"since {time.strftime('%Y-%m-%d', time.localtime(max(0, filters.since)))}")
    if filters.until is not None:
        parts.append(f"until {time.strftime('%Y-%m-%d', time.localtime(max(0, filters.until - 1)))}")
    if filters.interactive is not None:
        parts.append("interactive" if filters.interactive else "automated")
    return quote(", ".join(parts))

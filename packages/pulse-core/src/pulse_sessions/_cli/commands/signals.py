"""`pulse signals`."""

import difflib
from typing import Any

import click

from pulse_sessions._cli.app import app
from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import console, print_json
from pulse_sessions._plugins.descriptors import Detector


@click.command()
@click.argument("name", required=False)
@json_option
def signals(name: str | None, as_json: bool) -> None:
    """List every signal with its blame and points, or explain the one called NAME."""
    enabled = app().engine().detectors
    entries = {
        key: _entry(enabled.get(key, detector), key in enabled)
        for key, detector in sorted(app().registry.detectors.items(), key=lambda item: (item[1].target, item[0]))
    }
    if name is not None and name not in entries:
        close = difflib.get_close_matches(name, entries, n=1)
        raise click.UsageError(f"No signal is named '{name}'." + (f" Did you mean {close[0]}?" if close else ""))
    if as_json:
        print_json(entries[name] if name else list(entries.values()))
    elif name:
        _explain(entries[name])
    else:
        _list(list(entries.values()))


def _entry(detector: Detector, enabled: bool) -> dict[str, Any]:
    return {
        "name": detector.name,
        "target": detector.target,
        "summary": detector.summary,
        "advice": detector.advice,
        "penalty": detector.penalty,
        "max_penalty": detector.penalty * detector.max_strength,
        "task_types": detector.task_types,
        "needs": detector.needs,
        "thresholds": dict(detector.thresholds),
        "version": detector.version,
        "enabled": enabled,
    }


def _list(entries: list[dict[str, Any]]) -> None:
    from rich.table import Column, Table

    points = Column("Points", justify="right")
    table = Table(Column("Signal", style="bold"), "Blames", points, "Fires when", box=None, pad_edge=False)
    for entry in entries:
        table.add_row(
            entry["name"], entry["target"], f"{entry['penalty']:g}" if entry["enabled"] else "off", entry["summary"]
        )
    console().print(table)


def _explain(entry: dict[str, Any]) -> None:
    formatter = click.HelpFormatter()
    with formatter.section(entry["name"]):
        formatter.write_dl(
            [
                ("Fires when", entry["summary"]),
                ("Blames", entry["target"]),
                ("Points", f"{entry['penalty']:g}, graded, at most {entry['max_penalty']:g} in a session"),
                ("Tasks", ", ".join(entry["task_types"]) or "all"),
                ("Advice", entry["advice"]),
            ]
        )
    click.echo(f"{formatter.getvalue()}\nTo tune it, in pulse.toml:\n\n  [signals.{entry['name']}]")
    for key, value in {"enabled": entry["enabled"], "penalty": entry["penalty"], **entry["thresholds"]}.items():
        click.echo(f"  {key} = {str(value).lower()}")

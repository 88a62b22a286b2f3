"""`pulse wake replay`."""

from collections import Counter
from pathlib import Path
from typing import BinaryIO

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, notice, print_json

from pulse_sessions_wake._learning.filter import Filter, create_scorer
from pulse_sessions_wake._model.reading import load_fingerprint
from pulse_sessions_wake._model.recording import Unusable, read_recording

_NAMED_FAULTS = 3


@click.command()
@click.option("--module", "file", required=True, type=Path, help="The fingerprint.")
@click.argument("events", type=click.File("rb"))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def replay(file: Path, events: BinaryIO, as_json: bool) -> None:
    """Run recorded events, one a line, past a module that has learned nothing. Stores nothing, runs no agent."""
    module = load_fingerprint(file)
    for text in module.notices:
        notice(f"{file}: {text}")
    filter = Filter(module, create_scorer(module, app().registry))
    woke: list[int] = []
    skipped: list[int] = []
    reasons: Counter[str] = Counter()
    count = useful = caught = 0
    for number, entry in read_recording(events):
        if isinstance(entry, Unusable):
            skipped.append(number)
            if len(skipped) <= _NAMED_FAULTS:
                notice(f"skipped line {number} (counting from 0): {entry.reason}")
            continue
        count += 1
        useful += bool(entry.useful)
        if (decision := filter.see(entry.event)) is None:
            continue
        reasons[decision.reason] += 1
        if decision.woke:
            woke.append(number)
            caught += bool(entry.useful)
            if entry.useful is not None:
                filter.learn(decision.window, entry.useful)
    name = getattr(events, "name", "the input")
    if skipped and not count:
        raise PulseError(f"{name} holds no usable event; each line must be one JSON object")
    if not count:
        notice(f"{name} is empty")
    elif woke and not filter.labels:
        notice("no event that woke has a useful flag, so nothing was learned")
    if len(skipped) > _NAMED_FAULTS:
        notice(f"skipped {len(skipped)} lines in all")
    if as_json:
        totals = {"events": count, "useful": useful, "useful_woke": caught, "labels": filter.labels}
        print_json({"woke": woke, **totals, "reasons": dict(reasons), "skipped": skipped})
    else:
        click.echo(f"Woke on {len(woke)} of {count} events, and on {caught} of the {useful} useful ones.")
        for reason, times in reasons.most_common():
            click.echo(f"{times:>7}  {reason.replace('_', ' ')}")

"""`pulse wake explain` and `feedback`."""

import json
import os
from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, json_option, print_json

from pulse_sessions_wake._cli.modules import load_modules
from pulse_sessions_wake._cli.status import clock, print_weights, say
from pulse_sessions_wake._cli.waiting import DELAYS
from pulse_sessions_wake._learning.filter import Decision, Filter, create_scorer
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._store.database import Store, open_store
from pulse_sessions_wake._watching.files import Files
from pulse_sessions_wake._watching.redaction import redact_event

_only = click.option("--module", help="Look only at this module: its id, or its fingerprint.")
_REASONS = {
    "score": "its score reached the threshold",
    "warm_up": "every relevant extension wakes until there are enough labels",
    "trial": "a few low scores wake as trials, so that mistakes get corrected",
    "silence": "the module had been silent for too long",
    "schedule": "the module's interval had passed",
    "below_threshold": "its score was below the threshold",
    "own_write": "it changed while the agent ran, and was taken for the agent's own write",
    "cooldown": "the module was cooling down",
    "daily_cap": "the day's wakes were used up",
    "merged": "a later change to the same file took its place in the queue",
    "gone": "the file was deleted before it could be asked about",
    "unseen": "no watcher saw it",
}


@click.command()
@click.argument("event", default="")
@_only
@json_option
def explain(event: str, module: str | None, as_json: bool) -> None:
    """Say why an event did or did not wake. EVENT is its number or part of its path; by default the latest."""
    with open_store() as store:
        rows = store.find(event, _module_id(module))
        is_waiting = bool(rows) and any(item.id == rows[0]["id"] for item in store.queue(rows[0]["module"]))
    if not rows:
        raise PulseError(_why_unseen(event, module))
    row = dict(rows[0])
    row |= {"woke": bool(row["woke"]), "weights": json.loads(row["weights"]), "events": json.loads(row["events"])}
    row["useful"] = None if row["useful"] is None else bool(row["useful"])
    row["waiting"] = is_waiting and not row["woke"]
    del row["rating"]
    if as_json:
        print_json(row)
        return
    say(f"Event {row['id']}, {row['module']}, {clock(row['at'])}: {row['location']} {row['events'][-1]['delta_type']}")
    if row["waiting"]:
        say(f"Waiting: {DELAYS[row['reason']]}.")
    else:
        say(f"{'Woke' if row['woke'] else 'Did not wake'}: {_REASONS.get(row['reason'], row['reason'])}.")
    say(f"Score {row['score']:.2f}, threshold {row['threshold']:.2f}")
    print_weights(row["weights"])
    if row["asked_with"] not in (None, row["id"]):
        say(f"It was asked about together with event {row['asked_with']}.")
    if row["woke"] or row["outcome"]:
        say(f"The agent {row['outcome'] or 'is still running, or the watcher was killed meanwhile'}.")
    for line in row["output"].splitlines():
        say(f"  {line}")
    if row["labelled_by"]:
        say(f"Labelled {'useful' if row['useful'] else 'not useful'} by the {row['labelled_by']}.")
    for other in rows[1:6]:
        decided = "woke" if other["woke"] else "did not wake"
        say(f"Earlier: event {other['id']}, {other['module']}, {clock(other['at'])}, {decided}")


@click.command()
@click.argument("event")
@click.argument("verdict", type=click.Choice(["useful", "not-useful", "missed"]))
@_only
@json_option
def feedback(event: str, verdict: str, module: str | None, as_json: bool) -> None:
    """Rate a wake, or report a missed event. EVENT is its number or part of its path."""
    if not event:
        raise click.UsageError("EVENT is empty")
    with open_store() as store:
        rows = store.find(event, _module_id(module))
        if not rows and verdict == "missed" and (number := _record_unseen(event, module, store)):
            rows = store.find(str(number), None)
        if not rows:
            raise PulseError(_why_unseen(event, module))
        if len(names := sorted({row["module"] for row in rows})) > 1:
            raise PulseError(f"several modules saw '{event}' ({', '.join(names)}); choose one with --module")
        # A rating is about the wake, not about what the agent then did to the file.
        row = next((row for row in rows if row["woke"] and verdict != "missed"), rows[0])
        store.rate(row["id"], verdict != "not-useful")
    if as_json:
        print_json({"id": row["id"], "module": row["module"], "location": row["location"], "verdict": verdict})
    else:
        say(f"Event {row['id']}, {row['location']}: {verdict}")


def _module_id(given: str | None) -> str | None:
    found = _modules(given) if given and Path(given).is_file() else []
    return found[0].module_id if found else given


def _modules(given: str | None) -> list[Fingerprint]:
    if given and Path(given).is_file():
        return load_modules([Path(given)])[0]
    return [module for module in load_modules([])[0] if given in (None, module.module_id)]


def _absolute(event: str) -> str:
    return os.path.normpath(Path(event).absolute())


def _record_unseen(event: str, module: str | None, store: Store) -> int | None:
    """Records a file that came while nothing was watching."""
    path = _absolute(event)
    for each in _modules(module) if os.path.isfile(path) else []:  # noqa: PTH113
        if (files := Files(each)).is_watched(path) and (found := files.as_found(path)):
            filter, window = Filter(each, create_scorer(each, app().registry)), (redact_event(found),)
            store.teach(filter)
            return store.record(filter, Decision(window, float(filter.scorer.score(window)), False, "unseen"))
    return None


def _why_unseen(event: str, module: str | None) -> str:
    if not event:
        return "no event has been recorded yet; `pulse wake run` records them"
    path, start = _absolute(event), f"no recorded event matches '{event}'"
    if not os.path.isfile(path):  # noqa: PTH113
        return f"{start}; for a file that was never seen, give its whole path"
    sources = [Files(each) for each in _modules(module)]
    if any(files.is_watched(path) for files in sources):
        return f"{start}: it was there before the watch began, or it has not been scored yet; see `pulse wake status`"
    if any(files.root_of(path) for files in sources):
        return f"{start}: hidden, temporary and ignored names are skipped"
    return f"{start}: it is in no watched folder"

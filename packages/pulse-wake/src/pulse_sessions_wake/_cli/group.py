"""`pulse wake` and its commands."""

import contextlib
import json
import re
import signal
from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, notice, print_json
from pulse_sessions.storage import config_folder, write_atomic
from pulse_sessions.text import printable

from pulse_sessions_wake._cli.replay import replay
from pulse_sessions_wake._limbic.filter import Filter, create_scorer
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._model.reading import load_fingerprint
from pulse_sessions_wake._store import open_store

_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_files = click.option("--module", "files", multiple=True, type=Path, help="A fingerprint. Default: those from init.")
_only = click.option("--module", help="Look only at the module with this id.")
_REASONS = {
    "score": "its score reached the threshold",
    "warm_up": "every relevant extension wakes until there are enough labels",
    "trial": "a few low scores wake as trials, so that mistakes get corrected",
    "silence": "the module had been silent for too long",
    "schedule": "the module's interval had passed",
    "below_threshold": "its score was below the threshold",
    "own_write": "it changed while the agent was running",
    "cooldown": "the module was cooling down",
    "daily_cap": "the day's wakes were used up",
}


@click.group()
def wake() -> None:
    """Wake an agent only when something relevant has happened."""


def _load(file: Path) -> Fingerprint:
    module = load_fingerprint(file)
    for text in module.notices:
        notice(f"{file}: {text}")
    return module


def _modules(files: tuple[Path, ...]) -> list[Fingerprint]:
    modules = []
    folder = config_folder() / "wake"
    for file in files or sorted([*folder.glob("*.toml"), *folder.glob("*.json")]):
        try:
            modules.append(_load(file))
        except PulseError as error:
            notice(str(error))
    if not modules:
        raise PulseError("there is no usable module; `pulse wake init NAME --watch FOLDER` makes one")
    return modules


@wake.command()
@click.argument("name")
@click.option("--watch", multiple=True, required=True, type=Path, help="A folder to watch.")
@click.option("--extension", multiple=True, help="An extension that is likely to matter.")
def init(name: str, watch: tuple[Path, ...], extension: tuple[str, ...]) -> None:
    """Write a fingerprint for a new module, and print its path."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise click.UsageError("NAME may hold only letters, digits, dots and dashes")
    if (file := config_folder() / "wake" / f"{name}.toml").exists():
        raise PulseError(f"{file} already exists")
    folders = json.dumps([str(each.expanduser().resolve()) for each in watch], ensure_ascii=False)
    write_atomic(
        file,
        f'module_id = "{name}"\ncluster = "{name}"\nversion = "1"\ndefault_threshold = 0.65\n'
        'question_template = "The file {location} has changed. Does it need your attention?"\n\n'
        f"[signal_priors.filesystem]\nwatch_directories = {folders}\n"
        f"relevant_extensions = {json.dumps(extension)}\nirrelevant_extensions = []\n\n"
        '# Without a command, questions go to stdout.\n[agent]\n# command = ["claude", "-p"]\n# label = "reply"\n',
    )
    click.echo(file)


@wake.command()
@_files
def run(files: tuple[Path, ...]) -> None:
    """Watch until interrupted. Modules without a command print their questions as JSON lines."""
    from pulse_sessions_wake._watcher import Watcher

    watcher = Watcher(_modules(files), lambda each: click.echo(json.dumps(attrs.asdict(each))), registry=app().registry)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        watcher.run()


@wake.command()
@_files
@_json
def status(files: tuple[Path, ...], as_json: bool) -> None:
    """Show each module's wakes and what it has learned."""
    reports = []
    with open_store() as store:
        for module in _modules(files):
            filter = Filter(module, create_scorer(module, app().registry))
            store.teach(filter)
            query = "SELECT count(*), total(woke), count(useful), total(useful) FROM events WHERE module = ?"
            row = store.db.execute(query, (module.module_id,)).fetchone()
            counts = dict(zip(("events", "wakes", "labels", "useful"), map(int, row), strict=True))
            weights = dict(sorted(filter.scorer.weights().items(), key=lambda pair: -abs(pair[1])))
            reports.append({"module_id": module.module_id, **counts, "weights": weights})
            if not as_json:
                click.echo(f"{module.module_id}: " + ", ".join(f"{key} {value}" for key, value in counts.items()))
                _print_weights(weights)
    if as_json:
        print_json({"modules": reports})


def _print_weights(weights: dict[str, float]) -> None:
    for name, weight in list(weights.items())[:6]:
        click.echo(printable(f"  {weight:+.2f}  {name}"))


@wake.command()
@click.argument("event", default="")
@_only
@_json
def explain(event: str, module: str | None, as_json: bool) -> None:
    """Say why an event did or did not wake. EVENT is its number or part of its path; by default the latest."""
    with open_store() as store:
        row = dict(store.find(event, module))
    row |= {"woke": bool(row["woke"]), "weights": json.loads(row["weights"]), "events": json.loads(row["events"])}
    if as_json:
        print_json(row)
        return
    click.echo(f"Event {row['id']}, {row['module']}: {row['location']}")
    click.echo(f"{'Woke' if row['woke'] else 'Did not wake'}: {_REASONS[row['reason']]}.")
    click.echo(f"Score {row['score']:.2f}, threshold {row['threshold']:.2f}")
    _print_weights(row["weights"])
    if row["outcome"]:
        click.echo(printable(f"The agent {row['outcome']}."))


@wake.command()
@click.argument("event")
@click.argument("verdict", type=click.Choice(["useful", "not-useful", "missed"]))
@_only
def feedback(event: str, verdict: str, module: str | None) -> None:
    """Rate a wake, or report a missed event. EVENT is its number or part of its path."""
    with open_store() as store:
        row = store.find(event, module)
        store.rate(row["id"], verdict != "not-useful")
    click.echo(f"Event {row['id']}, {row['location']}: {verdict}")


wake.add_command(replay)

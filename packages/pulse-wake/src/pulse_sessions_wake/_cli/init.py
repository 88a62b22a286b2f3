"""`pulse wake init`."""

import json
import re
from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import json_option, notice, print_json
from pulse_sessions.storage import write_atomic

from pulse_sessions_wake._cli.modules import fingerprint_folder
from pulse_sessions_wake._model.reading import parse_fingerprint

RECIPES: dict[str, dict[str, object]] = {
    "hermes": {
        "command": ["hermes", "chat", "-Q", "-q", "{question}"],
        "label": "session",
        "session": "~/.hermes/state.db",
    },
    "pi": {"command": ["pi", "-p"], "label": "session", "session": "~/.pi/agent/sessions/**/*.jsonl"},
    "claude": {"command": ["claude", "-p"], "label": "reply", "session": "~/.claude/projects/*/*.jsonl"},
    "codex": {
        "command": ["codex", "exec", "--skip-git-repo-check"],
        "label": "reply",
        "session": "~/.codex/sessions/**/*.jsonl",
    },
    "patrol": {
        "command": ["pulse", "patrol", "run", "--quiet", "--detailed-exit-codes"],
        "acted_exit_codes": [3],
        "idle_exit_codes": [0],
        "writes": [],
    },
}
_NO_AGENT = '# Without a command, questions go to stdout.\n# command = ["my-agent", "{question}"]\n'


@click.command()
@click.argument("name")
@click.option("--watch", multiple=True, required=True, type=Path, help="A folder to watch. May be repeated.")
@click.option("--extension", multiple=True, help="An extension that is likely to matter. May be repeated.")
@click.option("--agent", type=click.Choice(list(RECIPES)), help="The agent to wake. Default: print the questions.")
@json_option
def init(name: str, watch: tuple[Path, ...], extension: tuple[str, ...], agent: str | None, as_json: bool) -> None:
    """Write a fingerprint for a new module, and print its path."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise click.UsageError("NAME may hold only letters, digits, dots and dashes, and at most 100")
    if (file := fingerprint_folder() / f"{name}.toml").exists():
        raise PulseError(f"{file} already exists")
    folders = [each.expanduser().absolute() for each in watch]
    text = (
        f'module_id = "{name}"\ncluster = "{name}"\nversion = "1"\ndefault_threshold = 0.65\n'
        'question_template = "The file {location} was {delta_type}. Does it need your attention?"\n\n'
        f"[signal_priors.filesystem]\nwatch_directories = {_toml(list(map(str, folders)))}\n"
        f"relevant_extensions = {_toml([part for each in extension for part in each.split(',')])}\n"
        "irrelevant_extensions = []\n\n[agent]\n"
    )
    text += "".join(f"{key} = {_toml(value)}\n" for key, value in RECIPES[agent].items()) if agent else _NO_AGENT
    try:
        parse_fingerprint(text, file.parent)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    write_atomic(file, text)
    for folder in folders:
        if not folder.is_dir():
            notice(f"{folder} is not a folder yet; it will be watched once it is")
    if as_json:
        print_json({"module_id": name, "path": str(file)})
    else:
        click.echo(file)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

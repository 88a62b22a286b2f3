"""Finds the modules that a command is about."""

from collections.abc import Sequence
from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import notice
from pulse_sessions.storage import config_folder

from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._model.reading import load_fingerprint

NO_MODULE = "there is no usable module; `pulse wake init NAME --watch FOLDER` makes one"
files_option = click.option(
    "--module", "files", multiple=True, type=Path, help="A fingerprint, or a name given to init. Default: all of those."
)


def fingerprint_folder() -> Path:
    """Where `init` writes fingerprints, and the other commands look for them."""
    return config_folder() / "wake"


def load_modules(files: Sequence[Path]) -> tuple[list[Fingerprint], list[str]]:
    """The usable modules, and what is wrong with the others."""
    modules: dict[str, Fingerprint] = {}
    problems = []
    known = sorted([*fingerprint_folder().glob("*.toml"), *fingerprint_folder().glob("*.json")])
    for given in files or known:
        file = given if given.is_file() else next((each for each in known if each.stem == str(given)), given)
        try:
            module = load_fingerprint(file)
        except PulseError as error:
            problems.append(str(error))
            continue
        if modules.setdefault(module.module_id, module) is not module:
            problems.append(f"skipped {file}: another fingerprint has the module_id {module.module_id}")
        for text in module.notices:
            notice(f"{file}: {text}")
    return list(modules.values()), problems

"""What the commands share: options, and a patrol built from the user's settings."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import attrs
import click
from pulse_sessions import CannotLook, Settings
from pulse_sessions.cli import app
from pulse_sessions_judge.client import Client, is_configured, resolve_endpoint

from pulse_sessions_patrol._config import Config
from pulse_sessions_patrol._patrol import Patrol
from pulse_sessions_patrol._run import Connect
from pulse_sessions_patrol._store.database import open_store
from pulse_sessions_patrol._units import DAY, HOUR, MINUTE
from pulse_sessions_patrol.sources import PatrolSource, Resource

Function = TypeVar("Function", bound=Callable[..., Any])
PLUGIN_CHECK = "plugins"
_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}

smartctl_option = click.option(
    "--smartctl-json",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Read saved `smartctl --json` reports instead of the drives. A file's stem is its resource id.",
)


def model_options(command: Function) -> Function:
    """Adds `--model` and `--base-url` to a command."""
    command = click.option("--base-url", metavar="URL", help="Its OpenAI-compatible endpoint.")(command)
    return click.option("--model", metavar="NAME", help="The model to use.")(command)


def seconds(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    """Reads an option such as `30m` as seconds."""
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,5}(?:\.\d{1,3})?) ?([smhdw])", text.strip().lower())
    if not match or not 0 < (length := float(match[1]) * _UNITS[match[2]]) <= 3650 * DAY:
        raise click.BadParameter(f"'{text}' is no length of time; write it like 30m, 6h or 7d")
    return length


@contextlib.contextmanager
def open_patrol(settings: Settings, smartctl_json: Path | None = None, only: Sequence[str] = ()) -> Iterator[Patrol]:
    """A patrol over every source, or over those in `only`."""
    registry = app().registry
    sources = registry.collect("pulse_patrol_sources", PatrolSource)
    if unknown := sorted(set(only) - sources.keys()):
        raise click.UsageError(f"There is no source '{unknown[0]}'. Choose from {', '.join(sources)}.")
    # A broken plugin may own a table of its own, and must not stop the other sources.
    config = Config.load(settings, [*sources, *(settings.table("patrol") if registry.failures else ())])
    if smartctl_json:
        variable = {"PULSE_PATROL_SMARTCTL_JSON_DIR": str(smartctl_json)}
        settings = attrs.evolve(settings, environment={**settings.environment, **variable})
    chosen = [source for name, source in sources.items() if not only or name in only]
    if not only:
        chosen.append(PatrolSource(name=PLUGIN_CHECK, collect=lambda _: _broken_plugins(registry.failures)))
    with open_store() as store:
        yield Patrol(store=store, sources=chosen, config=config, settings=settings)


def _broken_plugins(failures: Mapping[str, str]) -> list[Resource]:
    """Reports each plugin that does not load, since it may hold a source whose faults would go unseen."""
    if not failures:
        raise CannotLook("all of them load")
    return [
        Resource(id=f"plugin/{name}", kind="source", problem=f"the plugin does not load: {reason}")
        for name, reason in failures.items()
    ]


@contextlib.contextmanager
def model_connection(settings: Settings, model: str | None, base_url: str | None) -> Iterator[Connect | None]:
    """None unless the user has named a model to Pulse."""
    with contextlib.ExitStack() as clients:

        def connect() -> tuple[str, Client]:
            endpoint = resolve_endpoint(settings, model=model, base_url=base_url, table="patrol")
            return endpoint.model, clients.enter_context(Client(endpoint))

        yield connect if model or base_url or is_configured(settings, table="patrol") else None

"""Options that several commands share."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import attrs
import click

from pulse_sessions._cli.app import App, app
from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis, TaskType
from pulse_sessions._plugins import extras
from pulse_sessions._plugins.descriptors import Sink, resolve

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
ChosenSink = tuple[Sink, str | None]
HelpSection = tuple[str, list[tuple[str, str]]]


def stacked(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), function)


json_option: Decorator = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
"""Adds `--json`, which the callback gets as `as_json`."""
format_option: Decorator = click.option(
    "--format", metavar="NAME", help="Read as this format instead of recognising it."
)
task_type_option: Decorator = click.option(
    "--task-type", type=click.Choice(get_args(TaskType)), help="Score as this kind of work."
)
"""Adds `--task-type`, which the callback gets as `task_type`."""
strict_options = stacked(
    click.option("--strict", is_flag=True, help="Exit 1 if a line or file is skipped, or a plugin fails."),
    click.option("--best-effort", is_flag=True, hidden=True, expose_value=False),
)
session_options = stacked(
    click.option("--file", "-f", type=click.Path(path_type=Path, readable=False), help="Read this transcript."),
    click.option("--session", "-s", "prefix", metavar="ID", help="The session whose id starts so."),
    format_option,
)
"""Adds `--file`, `--session` and `--format`, which the callback gets as `file`, `prefix` and `format`."""


def _choose_sinks(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> list[ChosenSink]:
    chosen: list[ChosenSink] = []
    for value in values:
        name, _, destination = value.partition("=")
        sinks = app().registry.sinks
        if name not in sinks and name in extras.SINKS:
            raise PulseError(extras.install_hint(f"the {name} sink", extras.SINKS[name]))
        if name not in sinks:
            raise click.BadParameter(f"no sink is named '{name}'; choose from {', '.join(sorted(sinks))}")
        if destination == "/dev/stdout":  # Opened by name, it would replace the file that stdout is appending to.
            destination = "-"
        if sinks[name].takes_address:
            chosen.append((sinks[name], destination or None))
            continue
        path = Path(destination).expanduser()
        if destination not in ("", "-"):
            _check_destination(sinks[name], path)
        chosen.append((sinks[name], str(path) if destination else None))
    return chosen


def _check_destination(sink: Sink, path: Path) -> None:
    from pulse_sessions._outputs import check_output, is_database

    # A sink that writes no stream may keep a table of its own in a database, as the hermes sink does.
    if sink.uses_stdout or not is_database(path):
        check_output(path, app().registry)


sink_option: Decorator = click.option(
    "--sink",
    "sinks",
    metavar="NAME[=PATH]",
    multiple=True,
    callback=_choose_sinks,
    help="Also write to a sink, such as csv=scores.csv. `pulse plugins` lists them.",
)


class Sharing(NamedTuple):
    """What `--no-text`, `--keep-repository` and `--tag` ask for."""

    no_text: bool = False
    keep_repository: bool = False
    tags: Mapping[str, str] = {}

    def apply(self, analysis: Analysis) -> Analysis:
        """The analysis as it may be handed on. Tags from an earlier export stay, unless one here has their key."""
        # In a session's own details, the key would be the transcript's text and not a tag that somebody gave.
        earlier = analysis.details.get("export_tags", {}) if "from_export" in analysis.details else {}
        if self.no_text:
            from pulse_sessions._text.sharing import without_text

            analysis = without_text(analysis, keep_repository=self.keep_repository)
        tags = {**earlier, **self.tags}
        return attrs.evolve(analysis, details={**analysis.details, "export_tags": tags}) if tags else analysis


def _parse_tags(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    tags: dict[str, str] = {}
    for text in values:
        key, _, value = text.partition("=")
        if not re.fullmatch(r"[\w.-]{1,40}", key) or not 0 < len(value) <= 100 or not value.isprintable():
            raise click.BadParameter(f"{text!r} is not KEY=VALUE, such as team=payments")
        if tags.setdefault(key, value) != value:
            raise click.BadParameter(f"'{key}' has two values")
    return tags


def sharing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `--no-text`, `--keep-repository` and `--tag` to a click callback, which gets one `sharing` argument."""

    @functools.wraps(command)
    def with_sharing(*arguments: Any, no_text: bool, keep_repository: bool, export_tags: Any, **options: Any) -> Any:
        if keep_repository and not no_text:
            raise click.UsageError("--keep-repository needs --no-text.")
        sharing = Sharing(no_text=no_text, keep_repository=keep_repository, tags=export_tags)
        return command(*arguments, sharing=sharing, **options)

    return stacked(
        click.option(
            "--no-text", is_flag=True, help="Keep only numbers, times, ids and the names of signals and models."
        ),
        click.option("--keep-repository", is_flag=True, help="With --no-text, keep the repository's name."),
        click.option(
            "--tag", "export_tags", metavar="KEY=VALUE", multiple=True, callback=_parse_tags, help="Mark each result."
        ),
    )(with_sharing)


def write_sinks(
    sinks: Iterable[ChosenSink],
    analyses: Callable[[], Iterable[Analysis]],
    with_ledgers: Callable[[], Iterable[Analysis]] | None = None,
) -> None:
    """Runs each sink. One whose output can be merged again gets the analyses `with_ledgers`, if there are such."""
    for sink, destination in sinks:
        try:
            resolve(sink.write)((with_ledgers if with_ledgers and sink.keeps_ledger else analyses)(), destination)
        except (PulseError, BrokenPipeError):
            raise
        except Exception as error:
            raise PulseError(f"the {sink.name} sink failed: {type(error).__name__}: {error}") from error


def takes_stdout(sinks: Iterable[ChosenSink]) -> bool:
    """Whether a sink prints, so that the command's own result must not."""
    return any(sink.uses_stdout and destination in (None, "-") for sink, destination in sinks)


def write_sections(formatter: click.HelpFormatter, sections: Iterable[HelpSection]) -> None:
    """Writes each section of a help page that has any rows."""
    for heading, rows in sections:
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows)


class JudgedCommand(click.Command):
    """Adds `--deep` and the installed judges' own flags. The callback takes `deep` and `**judge_options`."""

    _deep = click.Option(["--deep"], is_flag=True, help="Also ask a model to judge. Sends redacted text to it.")

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        return [*own[:-1], self._deep, *self._judge_options(ctx), own[-1]]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, args)
        for option in () if ctx.params.get("deep") or ctx.resilient_parsing else self._judge_options(ctx):
            if ctx.get_parameter_source(option.name or "") == click.core.ParameterSource.COMMANDLINE:
                ctx.fail(f"{option.opts[0]} needs --deep.")
        return rest

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_sections(formatter, self.option_sections(ctx))

    def option_sections(self, ctx: click.Context) -> tuple[HelpSection, HelpSection]:
        """The help for the command's own options, and apart from it the help for the judges' many flags."""
        judges = self._judge_options(ctx)
        own = [each.get_help_record(ctx) for each in self.get_params(ctx) if each not in judges]
        theirs = [each.get_help_record(ctx) for each in judges]
        return ("Options", list(filter(None, own))), ("Options for --deep", list(filter(None, theirs)))

    def _judge_options(self, ctx: click.Context) -> list[click.Option]:
        judges = ctx.find_root().ensure_object(App).registry.judges.values()
        return [option for judge in judges for option in judge.options]

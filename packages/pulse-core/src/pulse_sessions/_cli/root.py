"""The `pulse` command, which imports only the subcommand that is run."""

import io
import os
import sys
from pathlib import Path
from typing import Any

import click

from pulse_sessions import __version__
from pulse_sessions._cli import options
from pulse_sessions._cli.app import App
from pulse_sessions._errors import PulseError
from pulse_sessions._notice import notice
from pulse_sessions._plugins import extras
from pulse_sessions._plugins.descriptors import resolve

INTERRUPTED = 130
_HEADINGS = (
    "Everyday",
    "Connect a harness",
    "Tune the scoring",
    "Review history",
    "Test a change",
    "Build data sets",
    "Unroll traces",
    "Tools for agents",
)
"""The order of the sections in `pulse --help`. A command chooses one with `Command.group`."""


class _Root(options.JudgedCommand, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for name, command in ctx.ensure_object(App).registry.commands.items() if not command.hidden)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if descriptor := ctx.ensure_object(App).registry.commands.get(cmd_name):
            command: click.Command = resolve(descriptor.command)
            return command
        if cmd_name in extras.COMMANDS:
            raise PulseError(extras.install_hint(f"`pulse {cmd_name}`", extras.COMMANDS[cmd_name]))
        if os.path.exists(cmd_name):  # noqa: PTH110 - Path.exists raises on a name that is too long.
            ctx.fail(f"No such command '{cmd_name}'. To score it, use `pulse --file` or `pulse scan`.")
        return None

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Orders the help by how often each part is needed: everyday commands, options, the rest, judges' flags."""
        sections: dict[str, list[tuple[str, str]]] = {heading: [] for heading in _HEADINGS}
        commands = [each for each in ctx.ensure_object(App).registry.commands.values() if not each.hidden]
        width = max((len(each.name) for each in commands), default=0)
        for command in commands:
            sections.setdefault(command.group, []).append((command.name.ljust(width), command.help))
        sections["Other"] = sections.pop("Other", [])
        everyday, *others = sections.items()
        own_options, judge_options = self.option_sections(ctx)
        options.write_sections(formatter, [everyday, own_options, *others, judge_options])


@click.group("pulse", cls=_Root, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@options.session_options
@click.option("--unroll", type=click.Path(path_type=Path), help="Read this unroll trace.")
@options.task_type_option
@options.json_option
@options.strict_options
@options.sink_option
@options.sharing_options
@click.version_option(__version__, message="pulse %(version)s")
@click.pass_context
def root(context: click.Context, /, unroll: Path | None, deep: bool, **chosen: Any) -> None:
    """Say how an AI agent's session went, whose fault that was, and what to change.

    With no command, scores the latest session on this machine, preferring the current project's.
    """
    if context.invoked_subcommand:
        given = click.core.ParameterSource.COMMANDLINE
        if flags := [
            p.opts[0] for p in root.get_params(context) if context.get_parameter_source(p.name or "") == given
        ]:
            context.fail(f"{flags[0]} is for `pulse` alone; a command's options go after its name.")
        return
    from pulse_sessions._cli.single import score_one

    names = ("file", "prefix", "format", "task_type", "as_json", "strict", "sinks", "sharing")
    own = {name: chosen.pop(name) for name in names}
    if unroll:
        if own["file"]:
            context.fail("Give --file or --unroll, not both.")
        own |= {"file": unroll, "format": "unroll"}
    context.exit(score_one(**own, judge_options=chosen if deep else None))


def run(arguments: list[str]) -> int:
    """Runs a command line and gives its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    state = App()
    try:
        code = root.main(arguments, "pulse", standalone_mode=False, obj=state)
        return code if type(code) is int else 0
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        notice("interrupted")
        return INTERRUPTED
    except PulseError as error:
        notice(str(error))
        return 1
    except OSError as error:
        notice(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    finally:
        if "registry" in vars(state):
            state.report_failures({f"plugin {name}": reason for name, reason in state.registry.failures.items()})

"""Registers the loaders, and the commands that install hooks."""

from pulse_sessions import Command, Loader, hookimpl

_PACKAGE = "pulse_sessions_transcripts"


def _loader(name: str, *, has_default_place: bool = True) -> Loader:
    """`detect.py` is imported for every file that Pulse meets, so it stays apart from the code that reads."""
    folder = f"{_PACKAGE}.{name.replace('-', '_')}"
    discover = f"{folder}.detect:discover" if has_default_place else None
    return Loader(name=name, sniff=f"{folder}.detect:sniff", load=f"{folder}.load:load", discover=discover)


@hookimpl
def pulse_loaders() -> list[Loader]:
    return [_loader("claude-code"), _loader("codex")]


@hookimpl
def pulse_commands() -> list[Command]:
    module = f"{_PACKAGE}.hooks.commands"
    return [
        Command(name="claude-code", help="Add live warnings to Claude Code.", command=f"{module}:claude_code"),
        Command(name="codex", help="Add live warnings to Codex.", command=f"{module}:codex"),
    ]

"""Registers the loaders, the pricer, and the commands that install hooks."""

from typing import Any

from pulse_sessions import Command, Loader, Pricer, hookimpl

_PACKAGE = "pulse_sessions_transcripts"
_PRICER_VERSION = 2


def _loader(name: str, *, folder: str | None = None, has_default_place: bool = True, **options: Any) -> Loader:
    """A format's `detect.py` may be imported for any file that Pulse meets, so it stays apart from the reading code."""
    module = f"{_PACKAGE}.{folder or name.replace('-', '_')}"
    discover = f"{module}.detect:discover" if has_default_place else None
    return Loader(name=name, sniff=f"{module}.detect:sniff", load=f"{module}.load:load", discover=discover, **options)


@hookimpl
def pulse_loaders() -> list[Loader]:
    """The first match wins, so the commonest formats come first."""
    spans = f"{_PACKAGE}.spans"
    return [
        _loader("claude-code", hooks_installed=f"{_PACKAGE}.hooks.status:claude_code"),
        _loader("codex", hooks_installed=f"{_PACKAGE}.hooks.status:codex"),
        _loader("gemini-cli"),
        _loader("opencode"),
        _loader("qwen-code", priority=1),  # Its records have Claude Code's envelope.
        _loader("cursor"),
        _loader("copilot-cli"),
        _loader("copilot-vscode"),
        _loader("claude-stream", has_default_place=False),
        _loader("codex-exec", has_default_place=False),
        _loader("cline", companions=f"{_PACKAGE}.cline.detect:companions"),
        _loader("amp"),
        _loader("droid", companions=f"{_PACKAGE}.droid.detect:companions"),
        _loader("atif", has_default_place=False),
        _loader("swe-agent"),
        _loader("inspect", folder="inspect_logs"),
        _loader("langfuse", has_default_place=False),
        Loader(name="openinference", sniff=f"{spans}.detect:sniff_openinference", load=f"{spans}.load:load"),
        Loader(name="otel-genai", sniff=f"{spans}.detect:sniff_otel", load=f"{spans}.load:load"),
    ]


@hookimpl
def pulse_pricers() -> list[Pricer]:
    try:
        from pulse_sessions_prices import CHECKSUM
    except ImportError:  # The build writes it, so source that was never installed has no prices.
        return []
    return [Pricer(name="genai-prices", price=f"{_PACKAGE}.prices.pricer:price", version=CHECKSUM + _PRICER_VERSION)]


@hookimpl
def pulse_commands() -> list[Command]:
    module = f"{_PACKAGE}.hooks.commands"
    return [
        Command(
            name="claude-code",
            help="Add live warnings to Claude Code.",
            command=f"{module}:claude_code",
            group="Connect a harness",
        ),
        Command(name="codex", help="Add live warnings to Codex.", command=f"{module}:codex", group="Connect a harness"),
    ]

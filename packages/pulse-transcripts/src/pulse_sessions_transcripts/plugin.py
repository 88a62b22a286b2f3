"""Registers the loaders, the pricer, and the commands that install hooks."""

from pulse_sessions import Command, Loader, Pricer, hookimpl

_PACKAGE = "pulse_sessions_transcripts"
_PRICER_VERSION = 2


def _loader(name: str, *, has_default_place: bool = True) -> Loader:
    """`detect.py` is imported for every file that Pulse meets, so it stays apart from the code that reads."""
    folder = f"{_PACKAGE}.{name.replace('-', '_')}"
    discover = f"{folder}.detect:discover" if has_default_place else None
    return Loader(name=name, sniff=f"{folder}.detect:sniff", load=f"{folder}.load:load", discover=discover)


@hookimpl
def pulse_loaders() -> list[Loader]:
    spans = f"{_PACKAGE}.spans"
    # The first match wins, so the commonest formats come first.
    return [
        _loader("claude-code"),
        _loader("codex"),
        _loader("gemini-cli"),
        _loader("opencode"),
        _loader("atif", has_default_place=False),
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

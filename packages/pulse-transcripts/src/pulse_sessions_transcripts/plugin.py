"""Registers the loaders."""

from pulse_sessions import Loader, hookimpl

_PACKAGE = "pulse_sessions_transcripts"


def _loader(name: str, *, has_default_place: bool = True) -> Loader:
    """`detect.py` is imported for every file that Pulse meets, so it stays apart from the code that reads."""
    folder = f"{_PACKAGE}.{name.replace('-', '_')}"
    discover = f"{folder}.detect:discover" if has_default_place else None
    return Loader(name=name, sniff=f"{folder}.detect:sniff", load=f"{folder}.load:load", discover=discover)


@hookimpl
def pulse_loaders() -> list[Loader]:
    return [_loader("claude-code"), _loader("codex")]

"""What the optional packages offer, so that a missing one can be named."""

import re
import sys
from pathlib import Path

COMMANDS = {
    command: extra
    for extra, commands in {
        "transcripts": "claude-code codex",
        "explore": "ui search recall report spend commits advise",
        "hermes": "hermes",
        "pi": "pi",
        "unroll": "replay flake incident bundle verify",
        "judge": "agreement",
        "lab": "validate gate compare leaderboard corpus skills portability costs export experiment redteam",
        "browser": "browser mcp",
        "patrol": "patrol",
        "wake": "wake",
    }.items()
    for command in commands.split()
}
# Extras that add a library and no package of ours, and the module that shows that each is installed.
_LIBRARY_EXTRAS = {"recall": "mcp", "dask": "distributed", "otlp": "opentelemetry"}
SINKS = {"parquet": "lab", "hermes": "hermes"}

# Format, extra, and a mark that is enough to tell the format from plain chat.
_FORMATS = (
    ("claude-code", "transcripts", rb'"parentUuid"\s*:'),
    ("codex", "transcripts", rb'"type"\s*:\s*"session_meta"'),
    ("gemini-cli", "transcripts", rb'"projectHash"\s*:'),
    ("opencode", "transcripts", rb'"sessionID"\s*:\s*"ses_'),
    ("atif", "transcripts", rb'"schema_version"\s*:\s*"ATIF-'),
    ("otel-genai", "transcripts", rb'"gen_ai\.operation\.name"'),
    ("openinference", "transcripts", rb'"openinference\.span\.kind"'),
    ("pi", "pi", rb'\A\s*\{\s*"type"\s*:\s*"session"'),
    ("openclaw", "pi", rb"(?s)\ASQLite format 3.*transcript_events"),
    ("hermes", "hermes", rb"(?s)\ASQLite format 3.*parent_session_id"),
    ("unroll", "unroll", rb"(?m)^TIMELINE\s*="),
)
FORMATS = {name: extra for name, extra, _ in _FORMATS}


def known_format(head: bytes) -> str | None:
    """The format of a file that opens with these bytes, even if its package is not installed."""
    return next((name for name, _, mark in _FORMATS if re.search(mark, head)), None)


def install_hint(what: str, extra: str) -> str:
    """A sentence that says that `what` needs one of Pulse's extras, with the command for pip, pipx or `uv tool`."""
    # Never a bare name: our distributions are on no index, where that name may be a stranger's.
    target = "." if extra in ("transcripts", "explore") else f".[{extra}]"
    return f"{what} needs Pulse's '{extra}' package. In a clone of Pulse, run: {_install_command(extra, target)}"


def _install_command(extra: str, target: str) -> str:
    """The command of the tool that installed this Pulse, since a plain `pip` would reach another environment."""
    environment = Path(sys.prefix)
    if (environment / "pipx_metadata.json").exists():
        tool = "pipx install --force"
    elif (environment / "uv-receipt.toml").exists():
        tool = "uv tool install --force"
    else:
        return f'pip install "{target}"'
    # These tools build the environment anew, so the extras that it has must be named again.
    from importlib.util import find_spec

    modules = {name: f"pulse_sessions_{name}" for name in COMMANDS.values()} | _LIBRARY_EXTRAS
    installed = {name for name, module in modules.items() if find_spec(module)}
    wanted = ",".join(sorted({*installed, extra} - {"transcripts", "explore"}))
    return f'{tool} ".[{wanted}]"' if wanted else f'{tool} "."'

"""Where Factory's Droid keeps sessions, and what they look like."""

from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import has_key, has_value


def sniff(head: bytes) -> bool:
    """The opening record, or one that only Droid writes."""
    if has_value(head, b"type", b'"session_start"'):
        return has_key(head, b"owner", b"sessionTitle", b"title")
    return has_value(head, b"type", b'"todo_state"', b'"agent_turn_outcome"')


def discover() -> list[Path]:
    """The `sessions` folder only, since credentials lie beside it."""
    return [Path.home() / ".factory" / "sessions"]


def companions(path: str) -> list[str]:
    """The settings file, which holds the model and the tokens."""
    stem, ending, compression = path.rpartition(".jsonl")
    return [f"{stem}.settings.json"] if ending and compression in ("", ".gz", ".zst") else []

"""A session as one JSON file named by its content, and back."""

import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import cattrs
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from pulse_sessions import Message, PulseError, Session, ToolCall, Usage
from pulse_sessions.loading import Source, as_count, as_mapping
from pulse_sessions.storage import write_atomic

from pulse_sessions_lab import redaction
from pulse_sessions_lab.snapshots.detect import SCHEMA

VERSION = 1
HASH_LENGTH = 16
# Under these names the messages are also the chat format, which Pulse reads without the lab.
_MESSAGE_NAMES: Mapping[str, Any] = {
    "text": override(rename="content", omit_if_default=False),
    "calls": override(rename="tool_calls"),
    "call_id": override(rename="tool_call_id"),
}
_SESSION_NAMES: Mapping[str, Any] = {
    "id": override(rename="session_id"),
    "usage": override(rename="model_calls"),
    "path": override(omit=True),
    "running": override(omit=True),
}


def write_snapshot(folder: Path, session: Session, task_type: str) -> tuple[Path, bool]:
    """Stores a session that is already redacted. Gives its file, and whether that had to be written."""
    fields = _converter().unstructure(session)
    messages = fields.pop("messages")
    document = {
        "format_version": VERSION,
        "schema": SCHEMA,
        **fields,
        "task_type": task_type,
        "message_count": len(messages),
        "redact_version": redaction.VERSION,
        "approx_truncated": False,
        "messages": messages,
    }
    content = json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    path = folder / f"{hashlib.sha256(content).hexdigest()[:HASH_LENGTH]}.json"
    if path.is_file() and path.read_bytes() == content:
        return path, False
    write_atomic(path, content)
    return path, True


def load(source: Source) -> Iterator[Session]:
    document = as_mapping(source.document())
    if as_count(document.get("format_version")) > VERSION:
        raise PulseError("the snapshot is from a newer Pulse")
    try:
        yield _converter().structure(document, Session)
    except cattrs.BaseValidationError as error:
        raise PulseError(f"a damaged snapshot: {cattrs.transform_error(error)[0]}") from None


@functools.cache
def _converter() -> cattrs.Converter:
    converter = cattrs.Converter()
    attrs.resolve_types(Message)
    for kind, names in ((ToolCall, {}), (Usage, {}), (Message, _MESSAGE_NAMES), (Session, _SESSION_NAMES)):
        write = make_dict_unstructure_fn(kind, converter, _cattrs_omit_if_default=kind is not Session, **names)
        converter.register_unstructure_hook(kind, write)
        converter.register_structure_hook(kind, make_dict_structure_fn(kind, converter, **names))
    return converter

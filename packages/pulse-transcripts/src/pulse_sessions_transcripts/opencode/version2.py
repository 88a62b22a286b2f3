"""Reads OpenCode 2's tables into the messages and parts of version 1, from which sessions are built."""

from collections.abc import Iterator

from pulse_sessions.loading import Source, as_mapping, as_name, as_text

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.opencode.session import ABORTED, Entry

_NO_CONVERSATION = ("agent-switched", "model-switched", "location-switched", "system", "shell")


def entries(rows: Iterator[tuple[str | None, Record]], source: Source) -> list[Entry]:
    """`rows` holds each message's type and its data, in order."""
    found: list[Entry] = []
    for kind, data in rows:
        head = {"id": data.get("id"), "time": data.get("time")}
        if kind == "user":
            files = [{"type": "file"} for _ in as_records(data.get("files"))]
            found.append((head | {"role": "user"}, [_text(data.get("text")), *files]))
        elif kind in ("synthetic", "skill"):
            found.append((head | {"role": "user"}, [_text(data.get("text")) | {"synthetic": True}]))
        elif kind == "assistant":
            found.append((head | _reply(data), [_part(part) for part in as_records(data.get("content"))]))
        elif kind == "compaction":
            is_done = data.get("status") in ("completed", None)
            summary: list[Record] = [_text(data.get("summary"))] if is_done else []
            found.append((head | _reply(data) | {"summary": is_done}, summary))
        elif kind == "idle":
            # A turn that ended before any reply began has its error only here.
            error = {"type": "aborted"} if data.get("outcome") == "interrupted" else data.get("error")
            if error and not (found and found[-1][0].get("error")):
                found.append((head | _reply({"error": error}), []))
        elif kind not in _NO_CONVERSATION:
            source.skip(f"message of unknown type {kind}")
    return found


def _text(text: object) -> dict[str, object]:
    return {"type": "text", "text": text}


def _reply(data: Record) -> dict[str, object]:
    model, error = as_mapping(data.get("model")), as_mapping(data.get("error"))
    name = ABORTED if error.get("type") == "aborted" else error.get("type")
    return {
        "role": "assistant",
        "modelID": model.get("id"),
        "providerID": model.get("providerID"),
        "cost": data.get("cost"),
        "tokens": data.get("tokens"),
        "error": error and {"name": name, "data": error},
    }


def _part(part: Record) -> Record:
    if part.get("type") != "tool":
        return part
    state, times = as_mapping(part.get("state")), as_mapping(part.get("time"))
    error = as_mapping(state.get("error"))
    details = {
        "output": as_text(state.get("content")),
        "error": error.get("message") or state.get("error"),
        "errorType": as_name(error.get("type")),
        "time": {"start": times.get("ran"), "end": times.get("completed")},
    }
    return {"type": "tool", "callID": part.get("id"), "tool": part.get("name"), "state": {**state, **details}}

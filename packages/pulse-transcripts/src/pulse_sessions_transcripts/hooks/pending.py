"""Adds the newest call's result to a transcript, since a tool hook runs before the host has written it.

The missing records are made in the host's own format, so that its loader treats them like any other.
"""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pulse_sessions.loading import Source, as_mapping, as_name, as_text

Event = Mapping[str, Any]
Record = dict[str, Any]


class Transcript(Source):
    """The transcript that a hook's event belongs to."""

    def __init__(self, event: Event, tail_bytes: int | None) -> None:
        self.event = event
        super().__init__(self.locate(Path(event["transcript_path"]).expanduser()), tail_bytes=tail_bytes)

    def locate(self, named: Path) -> Path:
        """The file to read, given the one that the event names."""
        return named


class ClaudeCodeTranscript(Transcript):
    """A Claude Code transcript, with the call that the event reports."""

    def locate(self, named: Path) -> Path:
        """A sub-agent's hooks name its parent's transcript."""
        agent = as_name(self.event.get("agent_id"))
        if not agent or named.stem == f"agent-{agent}":
            return named
        return named.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"

    def records(self, fast: Callable[[bytes], Any] | None = None) -> Iterator[Record]:
        """The records on disk, then the event's call and result if they are not among them yet."""
        event, call_id = self.event, as_name(self.event.get("tool_use_id"))
        is_pending = call_id is not None
        for record in super().records(fast):
            if is_pending and record.get("type") == "user":
                content = as_mapping(record.get("message")).get("content")
                blocks = map(as_mapping, content if isinstance(content, list) else ())
                is_pending = all(block.get("tool_use_id") != call_id for block in blocks)
            yield record
        if not is_pending:
            return
        response = event.get("tool_response")
        streams = [as_text(as_mapping(response).get(name)) for name in ("stdout", "stderr")]
        text = as_text(event.get("error")) or "\n".join(filter(None, streams))
        failed = event.get("hook_event_name") == "PostToolUseFailure"
        call = {"type": "tool_use", "id": call_id, "name": event.get("tool_name"), "input": event.get("tool_input")}
        result = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": failed}
        agent = {"isSidechain": bool(event.get("agent_id")), "agentId": event.get("agent_id")}
        # The loader takes a call once, so it does no harm if this one is on disk already.
        yield {"type": "assistant", "message": {"content": [call]}, **agent}
        yield {"type": "user", "message": {"content": [result]}, **agent}


class CodexTranscript(Transcript):
    """A Codex rollout, with the result that the event reports. A call inside a script is on disk already."""

    def records(self, fast: Callable[[bytes], Any] | None = None) -> Iterator[Record]:
        """The hook is not told the exit code. The loader finds it in an event that is written before the hook runs."""
        call_id = as_name(self.event.get("parent_tool_use_id") or self.event.get("tool_use_id"))
        is_pending = False
        for record in super().records(fast):
            payload = as_mapping(record.get("payload"))
            if call_id and record.get("type") == "response_item" and payload.get("call_id") == call_id:
                is_pending = not str(payload.get("type")).endswith("_output")
            yield record
        if is_pending:
            output = {"type": "function_call_output", "call_id": call_id, "output": self.event.get("tool_response")}
            yield {"type": "response_item", "payload": output}

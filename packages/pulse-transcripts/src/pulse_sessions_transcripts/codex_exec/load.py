"""Reads the output of `codex exec --json`, which leaves out the prompt, the model and all times."""

import shlex
from collections import defaultdict
from collections.abc import Iterator

import orjson
from pulse_sessions import Outcome, Session, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue

_CALL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "web_search", "collab_tool_call")
_IGNORED_ITEMS = ("reasoning", "todo_list", "error")  # An `error` item is a warning; failures are events.
_SHELL_FLAGS = ("-lc", "-c", "-Command")
_MAX_WRAPPED_LENGTH = 100_000


def load(source: Source) -> Iterator[Session]:
    """A session for each thread in the file."""
    threads: dict[str, _Thread] = defaultdict(lambda: _Thread(source))
    thread_id = source.stem
    for record in source.records(orjson.loads):
        if record.get("type") == "thread.started":
            thread_id = as_name(record.get("thread_id")) or thread_id
        threads[thread_id].add(record)
    for thread_id, thread in threads.items():
        if thread.dialogue.messages:
            yield thread.dialogue.session(thread_id, "codex", interactive=False, has_prompts=False)


class _Thread:
    """Turns one thread's events into messages."""

    def __init__(self, source: Source) -> None:
        self.dialogue = Dialogue()
        self._source = source
        self._run = 0
        self._completed: set[str] = set()

    def add(self, record: Record) -> None:
        kind = as_name(record.get("type"))
        if kind == "thread.started":
            self._run += 1  # A resumed run numbers its items from 0 again.
        elif kind in ("item.started", "item.completed"):
            self._item(as_mapping(record.get("item")), is_complete=kind == "item.completed")
        elif kind == "turn.completed":
            self._count(as_mapping(record.get("usage")))
        elif kind in ("error", "turn.failed"):
            reason = as_text(record.get("message") or as_mapping(record.get("error")).get("message"))
            if kind == "error" or all(last.text != reason for last in self.dialogue.messages[-1:]):
                self.dialogue.note(reason, event="provider_error")
        elif kind not in ("turn.started", "item.updated"):
            self._source.skip(f"record of unknown type {kind}")

    def _item(self, item: Record, *, is_complete: bool) -> None:
        dialogue, kind = self.dialogue, as_name(item.get("type"))
        item_id = f"{self._run}-{as_name(item.get('id')) or len(dialogue.messages)}"
        if item_id in self._completed:
            return
        if kind in _CALL_ITEMS and item_id not in dialogue.calls:
            dialogue.reply("", [dialogue.call(item_id, *_name_and_arguments(item, item_id))])
        if not is_complete:
            return
        self._completed.add(item_id)
        if kind == "agent_message":
            dialogue.reply(as_text(item.get("text")))
        elif kind in _CALL_ITEMS:
            output = item.get("aggregated_output") or as_mapping(item.get("result")).get("content")
            text = as_text(output or as_mapping(item.get("error")).get("message"))
            status = item.get("status")
            outcome: Outcome | None = "blocked" if status == "declined" else None  # No user can refuse here.
            dialogue.result(item_id, text, failed=status == "failed", exit_code=item.get("exit_code"), outcome=outcome)
        elif kind not in _IGNORED_ITEMS:
            self._source.skip(f"item of unknown type {kind}")

    def _count(self, tokens: Record) -> None:
        """Each report is the thread's total so far, also after a resume."""
        names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
        given, output, read, written = (as_count(tokens.get(name)) for name in names)
        self.dialogue.usage = [Usage("unknown", max(0, given - read - written), output, read, written)]


def _name_and_arguments(item: Record, item_id: str) -> tuple[str, object]:
    kind = item.get("type")
    if kind == "command_execution":
        return "exec_command", {"command": _without_shell(as_text(item.get("command")))}
    if kind == "mcp_tool_call":
        return f"mcp__{item.get('server')}__{item.get('tool')}", item.get("arguments")
    # What was changed or searched for may not be recorded. The id keeps such calls from passing for repeats.
    if kind == "file_change":
        edits = [{"path": change.get("path")} for change in as_records(item.get("changes"))]
        return "apply_patch", {"edits": edits, "unrecorded": item_id}
    if kind == "web_search":
        return "web_search", {"query": item["query"]} if item.get("query") else {"unrecorded": item_id}
    return as_name(item.get("tool")) or "spawn_agent", {"prompt": item.get("prompt"), "unrecorded": item_id}


def _without_shell(command: str) -> str:
    """The line that the model wrote, out of `/bin/bash -lc '…'`."""
    try:
        words = shlex.split(command) if len(command) < _MAX_WRAPPED_LENGTH else []
    except ValueError:
        return command
    is_wrapped = (
        len(words) > 2 and words[-2] in _SHELL_FLAGS and words[0].removesuffix(".exe").endswith(("sh", "shell"))
    )
    return words[-1] if is_wrapped else command

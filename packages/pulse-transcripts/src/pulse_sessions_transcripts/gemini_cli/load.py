"""Reads a Gemini CLI chat: one document, or a log of changes to one."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pulse_sessions import Session, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records, commonest, delegated, is_spent, skills_used
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.gemini_cli.messages import SNAPSHOT, conversation, lasting_id


def load(source: Source) -> Iterator[Session]:
    """The chats in a file: one, unless files were joined."""
    chat = _Chat(source)
    for record in documents(source):
        if "projectHash" in record and chat.header.get("sessionId") not in (None, record.get("sessionId")):
            yield from chat.session()
            chat = _Chat(source)
        chat.apply(record)
    yield from chat.session()


class _Chat:
    def __init__(self, source: Source) -> None:
        self.header: dict[str, Any] = {}
        self._source = source
        self._live: dict[object, Record] = {}
        self._spent: dict[object, Usage] = {}

    def apply(self, record: Record) -> None:
        if "$rewindTo" in record:
            self._rewind(as_name(record["$rewindTo"]))
        elif "$set" in record:
            self._set(as_mapping(record["$set"]))
        elif "type" in record:
            self._put(record)
        elif "sessionId" in record or "messages" in record:
            self._set(record)
        else:
            self._source.skip("record of unknown type")

    def session(self) -> Iterator[Session]:
        messages = conversation(self._live.values(), self._source.skip)
        if not messages and not self._spent:
            return
        folder = self._source.path.absolute().parent
        is_nested = folder.parent.name == "chats"
        is_subagent = self.header.get("kind", "subagent" if is_nested else "main") == "subagent"
        yield Session(
            id=as_name(self.header.get("sessionId")) or self._source.stem,
            harness="gemini-cli",
            messages=delegated(messages) if is_subagent else messages,
            model=commonest(record.get("model") for record in self._live.values()),
            provider="google",
            usage=tuple(self._spent.values()),
            project=self._project(folder.parent if is_nested else folder),
            parent_id=(folder.name if is_nested else "unknown") if is_subagent else None,
            interactive=False if is_subagent else None,
            skills=skills_used(messages),
            title=as_name(self.header.get("summary")),
        )

    def _set(self, fields: Record) -> None:
        self.header.update((key, value) for key, value in fields.items() if key != "messages")
        if isinstance(fields.get("messages"), list):
            records = as_records(fields["messages"])
            # Compression also replaces the list, but the messages that it summarises are kept: they did happen.
            summaries = (record for record in records if as_text(record.get("content")).lstrip().startswith(SNAPSHOT))
            if not any(as_name(record.get("id")) not in self._live for record in summaries):
                self._live.clear()
            for record in records:
                self._put(record)

    def _put(self, record: Record) -> None:
        key = as_name(record.get("id")) or object()
        self._live[key] = record
        if tokens := as_mapping(record.get("tokens")):
            cached = as_count(tokens.get("cached"))
            usage = Usage(
                as_name(record.get("model")) or "unknown",
                max(0, as_count(tokens.get("input")) - cached),
                as_count(tokens.get("output")) + as_count(tokens.get("thoughts")),
                cached,
                id=lasting_id(record),
                timestamp=as_time(record.get("timestamp")),
            )
            if is_spent(usage):
                self._spent[key] = usage

    def _rewind(self, message_id: str | None) -> None:
        if message_id not in self._live:
            self._source.skip("rewind to a missing message")
        while message_id in self._live:
            self._live.popitem()

    def _project(self, chats: Path) -> str | None:
        if chats.name == "chats":
            with contextlib.suppress(OSError, ValueError):
                if (marker := chats.with_name(".project_root")).is_file():
                    return marker.read_text("utf-8").strip() or None
        folders = self.header.get("directories")
        return as_name(folders[0]) if isinstance(folders, list) and folders else None

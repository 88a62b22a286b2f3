"""Reads a Claude Code transcript: one session, and one more for each sub-agent kept in the same file."""

from collections.abc import Iterator
from typing import Any

import attrs
import orjson
from pulse_sessions import Session
from pulse_sessions.loading import Source, as_name

from pulse_sessions_transcripts.claude_code.thread import Thread

_CONVERSATION = frozenset({"user", "assistant", "system", "attachment", "progress"})
_TITLE_KEYS = {"custom-title": "customTitle", "ai-title": "aiTitle", "agent-name": "agentName"}
"""The records that name a session, best first, and the key that holds the name."""


def load(source: Source) -> Iterator[Session]:
    """The main session, then its sub-agents'."""
    main = Thread(source.path, is_subagent=False)
    subagents: dict[str, Thread] = {}
    agent_of: dict[str | None, str] = {}
    seen: set[str] = set()
    titles: dict[str | None, str | None] = {}
    summaries: dict[str | None, str | None] = {}
    for record in source.records(orjson.loads):
        kind, uuid = as_name(record.get("type")), as_name(record.get("uuid"))
        if kind not in _CONVERSATION:
            if kind in _TITLE_KEYS:
                titles[kind] = as_name(record.get(_TITLE_KEYS[kind]))
            elif kind == "summary":
                summaries[as_name(record.get("leafUuid"))] = as_name(record.get("summary"))
            else:
                _bookkeeping(record, kind, main, source)
            continue
        if uuid in seen:  # Compaction appends old records again.
            continue
        if uuid:
            seen.add(uuid)
        thread = main
        if record.get("isSidechain"):
            agent = as_name(record.get("agentId")) or agent_of.get(as_name(record.get("parentUuid"))) or uuid or ""
            if uuid:
                agent_of[uuid] = agent
            thread = subagents.get(agent) or subagents.setdefault(agent, Thread(source.path, is_subagent=True))
        thread.add(record, kind, uuid)
    if session := main.session(main.session_id or source.stem):
        # A file may also hold the summaries of other sessions.
        own_summaries = [summary for leaf, summary in summaries.items() if leaf in seen]
        yield attrs.evolve(session, title=next(filter(None, [*map(titles.get, _TITLE_KEYS), *own_summaries]), None))
    for agent, thread in subagents.items():
        if session := thread.session(f"agent-{agent}", parent_id=thread.session_id or "unknown"):
            yield session


def _bookkeeping(record: dict[str, Any], kind: str | None, main: Thread, source: Source) -> None:
    """Reports an unknown record only if it is part of the conversation: every release adds kinds of bookkeeping."""
    if kind == "cost-state":
        main.note_cost(record)
    elif kind == "queue-operation":
        main.note_queue(record)
    elif kind is None or "parentUuid" in record:
        source.skip(f"record of unknown type {kind}")
        main.add(record, "", as_name(record.get("uuid")))

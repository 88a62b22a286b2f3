"""Turns sessions into the redacted passages that are indexed. This part runs in worker processes."""

import functools
import hashlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pulse_sessions import Analysis, Message, Registry, Session
from pulse_sessions.scanning import sessions_of
from pulse_sessions.text import REDACTION_VERSION, printable, redact_session

from pulse_sessions_explore.search.words import with_breaks

KINDS = ("prompt", "reply", "command", "output")
PROMPT, REPLY, COMMAND, OUTPUT = range(len(KINDS))
LONGEST_TOOL_TEXT = 20_000
"""Of a longer call or output, the start and the end are indexed. Prompts and replies are always whole."""

RECIPE = f"1.{REDACTION_VERSION}"
"""Raise its first number when `passages` gives other text for the same session. The index is then built anew."""

_EVENT_KINDS = {"delegation": PROMPT, "compaction": REPLY, "provider_error": OUTPUT}

Passage = tuple[int, int, str]
"""A message's position, one of `KINDS` by number, and all of its text of that kind."""


class Extract(NamedTuple):
    """What was read of one session."""

    path: str
    session_id: str
    digest: str
    passages: list[Passage] | None
    """None when the text is what the index has already."""


def extract(batch: list[tuple[Analysis, str | None]]) -> list[Extract]:
    """Reads each session, given with the digest that the index has of it. One that cannot be read is left out."""
    known = {id(analysis): digest for analysis, digest in batch}
    extracts = []
    for analysis, session in sessions_of((analysis for analysis, _ in batch), _registry()):
        if session is None:
            continue
        digest = hashlib.sha256()
        for position, kind, text in _texts(session):
            digest.update(f"{position} {kind} {text}".encode(errors="replace"))
        found = None if digest.hexdigest() == known[id(analysis)] else passages(session)
        extracts.append(Extract(analysis.path or "", analysis.session_id, digest.hexdigest(), found))
    return extracts


def passages(session: Session) -> list[Passage]:
    """The searchable text of a session, redacted as a whole before any of it is cut."""
    return [
        (position, kind, with_breaks(printable(_shortened(text) if kind >= COMMAND else text)))
        for position, kind, text in _texts(redact_session(session, personal=False))
    ]


@functools.cache
def _registry() -> Registry:
    return Registry.discover()


def _texts(session: Session) -> Iterator[Passage]:
    for position, message in enumerate(session.messages):
        by_kind: dict[int, list[str]] = {}
        for kind, text in _parts(message):
            if text:
                by_kind.setdefault(kind, []).append(text)
        for kind in sorted(by_kind):
            yield position, kind, "\n".join(by_kind[kind])


def _parts(message: Message) -> Iterator[tuple[int, str]]:
    """Text that a harness injects is left out: it is the same in every session, and would fill every search."""
    if message.role == "system":
        if message.event in _EVENT_KINDS:
            yield _EVENT_KINDS[message.event], message.text
    else:
        yield {"user": PROMPT, "assistant": REPLY, "tool": OUTPUT}[message.role], message.text
    yield PROMPT, message.user_words
    for result in message.results:
        yield from _parts(result)
    for call in message.calls:
        yield COMMAND, " ".join([*([] if call.kind == "shell" else [call.name]), *_strings(call.arguments)])


def _strings(arguments: Mapping[str, Any]) -> Iterator[str]:
    pending: list[Any] = [arguments]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | tuple):
            pending += reversed(value)
        elif isinstance(value, Mapping):
            pending += reversed(list(value.values()))


def _shortened(text: str) -> str:
    half = LONGEST_TOOL_TEXT // 2
    return text if len(text) <= LONGEST_TOOL_TEXT else f"{text[:half]}\n…\n{text[-half:]}"

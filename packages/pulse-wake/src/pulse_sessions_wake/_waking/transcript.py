"""Reads from an agent's own session whether it acted, and on which files."""

import contextlib
import glob
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pulse_sessions import PulseError, Registry, Session, Settings, View, load
from pulse_sessions.activity import changing_steps

_MEMORY_TOOLS = ("memory", "save_memory")
_NAME_THEIR_FILES = {"cat", "cd", "cp", "echo", "ln", "ls", "mkdir", "mv", "printf", "rm", "rmdir", "tee", "touch"}
_EXPANDS = re.compile(r"[*?$`{\[\\]")


class Work(NamedTuple):
    """What a session shows of the agent's answer. `Result` describes the fields."""

    acted: bool
    touched: str | None
    mentioned: str


def read_transcript(pattern: str, question: str, started: float, registry: Registry) -> Work | None:
    """What the agent did after the question. None if no session holds the question and an answer."""
    for session in _recent_sessions(pattern, started, registry):
        asked = [
            position
            for position, message in enumerate(session.messages)
            if message.role == "user" and question.strip() in message.text
            if message.timestamp is None or message.timestamp >= started - 1
        ]
        if asked:
            answered = any(message.role == "assistant" for message in session.messages[asked[-1] :])
            return _judge(View(session, Settings()), asked[-1]) if answered else None
    return None


def _recent_sessions(pattern: str, started: float, registry: Registry) -> Iterator[Session]:
    recent = []
    for name in glob.iglob(pattern, recursive=True, include_hidden=True):  # noqa: PTH207
        with contextlib.suppress(OSError):
            changed = Path(name).stat().st_mtime
            if (log := Path(f"{name}-wal")).exists():  # A database's latest writes may be in its log alone.
                changed = max(changed, log.stat().st_mtime)
            if changed >= started - 1:
                recent.append((changed, name))
    for _, name in sorted(recent, reverse=True):
        sessions = []
        with contextlib.suppress(PulseError, OSError), warnings.catch_warnings(action="ignore"):
            sessions = load(name, registry=registry)
        yield from sorted(sessions, key=lambda each: -(each.started_at or 0))


def _judge(view: View, asked_at: int) -> Work:
    changes = [(step, programs) for step, programs in changing_steps(view) if step.position > asked_at]
    later = [step for step in view.steps if step.position > asked_at]
    acted = bool(changes) or any(step.call.name in _MEMORY_TOOLS and not step.failed for step in later)
    changing = [step for step, _ in changes]
    # A program may write before it fails.
    names_all = not any(step.failed and step.call.kind == "shell" and step not in changing for step in later)
    texts = []
    for step, programs in changes:
        text = "\n".join(map(_flat, step.call.arguments.values()))
        is_plain_command = programs and _NAME_THEIR_FILES.issuperset(programs) and not _EXPANDS.search(text)
        if step.call.kind != "edit" and not is_plain_command:
            names_all = False
        texts.append(text)
    mentioned = "\n".join(texts)
    return Work(acted, mentioned if names_all else None, mentioned)


def _flat(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)

"""Excerpts a session around its evidence."""

import json
from collections.abc import Iterator

from pulse_sessions import Analysis, Message, Session, ToolCall
from pulse_sessions.text import quote

_WHOLE_UP_TO = 24
_MOST_ROWS = 80
_PER_SIGNAL = 4
_AROUND_TURNING_POINT = 2
_TEXT_LENGTH = 400
_MOST_CALLS = 4
_TELLING_ARGUMENTS = ("command", "cmd", "file_path", "filePath", "path", "pattern", "query", "url")
_MARKS = {"user": "u", "assistant": "a", "tool": "t", "system": "s"}


def timeline(analysis: Analysis, session: Session) -> dict[str, object]:
    """`marks` has a letter for every message; `rows` has the messages worth reading."""
    return {
        "marks": "".join(map(_mark, session.messages)),
        "rows": [_row(position, session.messages[position]) for position in _positions(analysis, session)],
    }


def _mark(message: Message) -> str:
    has_failed = any(result.outcome != "ok" for result in (message, *message.results))
    return "f" if has_failed and message.role == "tool" else _MARKS[message.role]


def _positions(analysis: Analysis, session: Session) -> list[int]:
    count = len(session.messages)
    if count <= _WHOLE_UP_TO:
        return list(range(count))
    wanted = dict.fromkeys(position for position in _by_importance(analysis, session) if 0 <= position < count)
    return sorted(list(wanted)[:_MOST_ROWS])


def _by_importance(analysis: Analysis, session: Session) -> Iterator[int]:
    messages = session.messages
    requests = [at for at, each in enumerate(messages) if each.role == "user" or each.event == "delegation"]
    yield from (*requests[:1], len(messages) - 1)
    if (turn := analysis.turning_point) is not None:
        yield from range(turn - _AROUND_TURNING_POINT, turn + _AROUND_TURNING_POINT + 1)
        yield from [at for at in requests if at < turn][-1:]
    for signal in analysis.signals:
        for position in (*signal.messages[: _PER_SIGNAL - 1], *signal.messages[-1:]) if signal.penalty else ():
            yield position
            if position + 1 < len(messages) and messages[position + 1].role == "tool":
                yield position + 1


def _row(position: int, message: Message) -> dict[str, object]:
    results = (message, *message.results) if message.role == "tool" else (message,)
    shown = next((each for each in results if each.outcome != "ok"), message)
    return {
        "position": position,
        "role": message.role,
        "name": quote(message.event or shown.name or "", 60),
        "outcome": shown.outcome,
        "time": message.timestamp,
        "text": quote(shown.text, _TEXT_LENGTH),
        "calls": [[quote(call.name, 60), _aim(call)] for call in message.calls[:_MOST_CALLS]],
        "moreCalls": max(0, len(message.calls) - _MOST_CALLS),
    }


def _aim(call: ToolCall) -> str:
    value = next((call.arguments[key] for key in _TELLING_ARGUMENTS if call.arguments.get(key)), None)
    if isinstance(value, list):
        value = " ".join(map(str, value))
    if value is None and call.arguments:
        value = json.dumps(dict(call.arguments), ensure_ascii=False, default=str)
    return quote(str(value or ""))

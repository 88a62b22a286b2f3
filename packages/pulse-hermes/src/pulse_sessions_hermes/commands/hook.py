"""The live check, on the end of a session and the message that Hermes has not yet written down."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
from pulse_sessions import Message, Session, live
from pulse_sessions.loading import Source, as_text

from pulse_sessions_hermes.home import state_path
from pulse_sessions_hermes.state.load import read_session
from pulse_sessions_hermes.state.rows import Row, State


def alert(request: Mapping[str, Any]) -> dict[str, Any]:
    """The live warning for the session and the moment that the plugin names."""
    source, session_id = Source(state_path()), request["session_id"]
    reply = request.get("reply")
    with source.database() as connection:
        state = State(connection, source.skip)
        rows = state.tail(session_id)
        if request["moment"] == "mid_turn":
            if not _awaits(rows, request["call_id"]):  # A background job's call, or one made from inside a script.
                return {}
            rows.append(Row(0, "tool", as_text(request["result"]), call_id=request["call_id"]))
        found = live.check(
            _with_reply(read_session(state, session_id, source, rows=rows), reply),
            request["moment"],
            nudge=request.get("nudge") is True,
            command=request.get("command", "/pulse"),
            whole=lambda: _with_reply(read_session(state, session_id, source), reply),
        )
    return attrs.asdict(found)


def _awaits(rows: Sequence[Row], call_id: str) -> bool:
    for row in reversed(rows):
        if row.role != "tool" or row.call_id == call_id:
            return any(call.id == call_id for call in row.calls)
    return False


def _with_reply(session: Session, reply: str | None) -> Session:
    return attrs.evolve(session, messages=(*session.messages, Message("assistant", reply))) if reply else session

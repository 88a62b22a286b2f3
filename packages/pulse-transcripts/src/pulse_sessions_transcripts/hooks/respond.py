"""Answers one hook call. Claude Code and Codex speak the same protocol."""

import shlex
from typing import Any

import attrs
from pulse_sessions import Engine, Message, PulseError, Session, Settings, live, resolve
from pulse_sessions.loading import as_mapping, as_name, as_text, parse_json

from pulse_sessions_transcripts.hooks.hosts import HOSTS, Host
from pulse_sessions_transcripts.hooks.pending import Event, Transcript

TAIL_BYTES = 512 << 10


def respond(host_name: str, stdin: bytes, settings: Settings, *, nudge: bool) -> dict[str, Any]:
    """The JSON answer for the host, which is empty when there is nothing to say."""
    host, event = HOSTS[host_name], as_mapping(parse_json(stdin))
    name = event.get("hook_event_name")
    if name != "Stop" and name not in host.tool_events:
        raise PulseError(f"no hook handles the event {name!r}")
    if not event.get("transcript_path") or event.get("is_interrupt"):  # A host can be told to keep no transcript.
        return {}
    source = host.transcript(event, TAIL_BYTES)
    session, engine = _read(host, source, event), Engine(settings=settings)
    if session is None:
        return {}
    if name != "Stop":
        note = live.check(session, "mid_turn", nudge=nudge, engine=engine).nudge
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": note}} if note else {}

    def whole() -> Session:
        return _read(host, host.transcript(event, None), event) or session

    alert = live.check(
        session,
        "turn_end",
        nudge=nudge and not event.get("stop_hook_active"),
        command=f"pulse --session {shlex.quote(session.id[:13])}",
        engine=engine,
        whole=whole if source.path.stat().st_size > TAIL_BYTES else None,
    )
    # To "block" a stop is how these hosts hand the agent a note once it has finished.
    answer = {"decision": "block", "reason": alert.nudge} if alert.nudge else {}
    return answer | ({"systemMessage": alert.line} if alert.line else {})


def _read(host: Host, source: Transcript, event: Event) -> Session | None:
    session: Session | None = next(iter(resolve(host.load)(source)), None)
    if session is None:
        return None
    if session.parent_id is None:
        session = attrs.evolve(session, id=as_name(event.get("session_id")) or session.id)
    session = attrs.evolve(session, project=session.project or as_name(event.get("cwd")))
    reply = as_text(event.get("last_assistant_message")).strip()
    last = next((message for message in reversed(session.messages) if message.role != "system"), None)
    if reply and not (last and last.role == "assistant" and not last.calls):
        return attrs.evolve(session, messages=(*session.messages, Message("assistant", reply)))
    return session

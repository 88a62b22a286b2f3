"""Says what a running session is doing."""

from pulse_sessions import Analysis, Engine, Session
from pulse_sessions.text import Redactor, quote

from pulse_sessions_explore.conversation.rows import call_summary, redacted, rows_of

_RECENT_MESSAGES = 20


def state_of(analysis: Analysis, session: Session, engine: Engine) -> dict[str, str]:
    """The `state` (`working`, `waiting` or `trouble`) and one line on the `latest` thing that happened.

    Trouble is a warning that cites one of the last messages, since the user last spoke, or a provider's failure.
    """
    rows = rows_of(engine.view(session))
    spoken = [row for row in rows if row.kind != "note" or row.message.event in ("interrupt", "provider_error")]
    if not spoken:
        return {}
    last = redacted(spoken[-1], Redactor(session), engine)
    last_prompt = max((row.position for row in spoken if row.kind == "prompt"), default=0)
    since = max(last_prompt, len(session.messages) - _RECENT_MESSAGES)
    warnings = [
        each for each in analysis.signals if each.severity != "info" and max(each.messages, default=-1) >= since
    ]
    if warnings:
        return {"state": "trouble", "latest": max(warnings, key=lambda each: each.penalty).label}
    if action := last.action:
        is_waiting = last.outcome == "refused" or (action.kind, last.outcome) == ("ask", "pending")
        is_waiting = is_waiting or action.kind == "finish"
        latest = quote(f"{action.step.call.name} {call_summary(action, session.project)}")
    else:
        is_waiting = last.kind in ("reply", "note")
        latest = quote(last.message.text.strip().rpartition("\n\n")[2].replace("**", "").replace("`", ""))
    if last.message.event == "provider_error":
        return {"state": "trouble", "latest": latest}
    if is_waiting and (session.parent_id or session.interactive is False):
        return {}  # With no person to wait for, it has finished.
    return {"state": "waiting" if is_waiting else "working", "latest": latest}

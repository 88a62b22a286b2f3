"""What `/pulse` answers.

Where Hermes does not say which chat is asking, only a whole session id opens a session, and no answer lists ids.
"""

from collections.abc import Mapping
from typing import Any, get_args

import attrs
from pulse_sessions import Analysis, Engine, PulseError, Session, TaskType, feedback
from pulse_sessions.cli import app, card_text, notice
from pulse_sessions.loading import Source, as_name, as_text
from pulse_sessions.text import quote

from pulse_sessions_hermes import results
from pulse_sessions_hermes.home import state_path
from pulse_sessions_hermes.state.load import read_session
from pulse_sessions_hermes.state.rows import State

TRENDS_SHOWN = 20
CARD_WIDTH = 78
HELP = f"""\
/pulse [ID] [TASK] [deep]     Analyse this session, or another
/pulse useful | not-useful    Was the analysis right? Short: + or -
/pulse yes | no               Did the session solve your problem?
/pulse trends                 The latest {TRENDS_SHOWN} analyses
/pulse models                 Compare the analysed models

TASK is one of: {", ".join(get_args(TaskType))}.
deep also asks a model to judge, and sends it redacted text.
A rating may name one signal, and an ID."""
_TASK_FLAGS = ("--task-type", "--task", "task", "type")


@attrs.frozen
class Chat:
    """What the plugin knows of the asker. Both are None outside Hermes's terminal."""

    current: str | None
    last_analysed: str | None


def answer(request: Mapping[str, Any]) -> dict[str, Any]:
    """The text to show, and under `analysed` the id that later ratings belong to."""
    chat = Chat(as_name(request.get("current")), as_name(request.get("last_analysed")))
    words = as_text(request.get("arguments")).replace("=", " ").split()
    verb = words[0].lower().replace("_", "-") if words else ""
    try:
        if verb in ("help", "--help", "-h", "?"):
            return {"text": HELP}
        if verb == "trends":
            latest = _history()[:TRENDS_SHOWN]
            return {"text": feedback.trends_text(latest, show_ids=chat.current is not None)}
        if verb == "models":
            return {"text": feedback.models_text(_history())}
        if verb in feedback.VERDICTS:
            return {"text": _rate(feedback.VERDICTS[verb], words[1:], chat)}
        return _analyse(words, chat)
    except PulseError as error:
        return {"text": f"Pulse: {quote(str(error), 600)}"}


def _history() -> list[feedback.Entry]:
    """The table's rows, with the ratings that were given outside Hermes."""
    try:
        own = {entry.session_id: entry for entry in feedback.history("hermes")}
    except PulseError as error:
        notice(f"ratings made with `pulse rate` are left out: {error}")
        own = {}
    return [_with_ratings(entry, own.get(entry.session_id, entry)) for entry in results.history(state_path())]


def _with_ratings(entry: feedback.Entry, other: feedback.Entry) -> feedback.Entry:
    return attrs.evolve(
        entry,
        useful=other.useful if entry.useful is None else entry.useful,
        solved=other.solved if entry.solved is None else entry.solved,
    )


def _analyse(words: list[str], chat: Chat) -> dict[str, Any]:
    task_type = next((word.lower() for word in words if word.lower() in get_args(TaskType)), None)
    is_deep = any(word.lower() in ("deep", "--deep") for word in words)
    known = (task_type, "deep", "--deep", *(_TASK_FLAGS if task_type else ()))
    session = _session(_one_id([word for word in words if word.lower() not in known]), chat)
    engine = app().engine(task_type)
    analysis, run_mode = engine.analyse(session), "deterministic"
    app().report_failures(analysis.engine.failed)
    if is_deep:
        analysis, run_mode = _judged(session, analysis, engine)
    shown = feedback.personalised(analysis, engine)
    parts = [card_text(shown, CARD_WIDTH), feedback.weights_note(shown)]
    try:
        feedback.remember(analysis)
        if shown.score is not None:
            results.save(state_path(), shown, run_mode)
            suffix = "" if chat.current else f" {session.id}"
            parts.append(
                f"Right? /pulse +{suffix} or /pulse -{suffix}\nSolved? /pulse yes{suffix} or /pulse no{suffix}"
            )
    except PulseError as error:
        notice(f"this analysis was not saved: {error}")
    return {"text": "\n\n".join(filter(None, parts)), "analysed": session.id}


def _judged(session: Session, analysis: Analysis, engine: Engine) -> tuple[Analysis, str]:
    try:
        return engine.judge(session, analysis), "deep_success"
    except PulseError as error:
        notice(f"no model judged this session, so the score is from the detectors alone: {error}")
        return analysis, "deep_failed" if engine.registry.judges else "deep_unavailable"


def _rate(verdict: str, words: list[str], chat: Chat) -> str:
    # Signals are named with letters and underscores; Hermes's ids always hold a digit.
    signals = [word for word in words if word.replace("_", "").isalpha()]
    if len(signals) > 1:
        raise PulseError("a rating names at most one signal. `/pulse help` lists the commands.")
    signal = signals[0] if signals else None
    typed = _one_id([word for word in words if word not in signals])
    session_id = _resolve(typed, chat) if typed else chat.last_analysed or chat.current
    if session_id is None:
        raise _ask_for_id(f"/pulse {verdict} ID")
    rating = feedback.rate(verdict, session_id=session_id, harness="hermes", signal=signal)
    if not signal:
        try:
            results.save_rating(state_path(), session_id, rating.verdict)
        except PulseError as error:
            notice(f"the rating is kept, but is not in the table pulse_results until you repeat it: {error}")
    return rating.message


def _one_id(words: list[str]) -> str | None:
    if len(words) > 1:
        raise PulseError(f"cannot make sense of '{quote(' '.join(words), 80)}'. `/pulse help` lists the commands.")
    return words[0] if words else None


def _session(typed: str | None, chat: Chat) -> Session:
    session_id = _resolve(typed, chat) if typed else chat.current
    if session_id is None:
        raise _ask_for_id("/pulse ID")
    source = Source(state_path())
    if source.path.exists():
        with source.database() as connection:
            session = read_session(State(connection, source.skip), session_id, source)
        for what, count in source.skipped.items():
            notice(f"skipped: {what} ({count:,})")
        if session.messages:
            last = session.messages[-1]
            is_mid_turn = session_id == chat.current and (last.role in ("user", "tool") or bool(last.calls))
            return attrs.evolve(session, running=is_mid_turn)
    raise PulseError("this session has no messages of its own yet.")


def _resolve(typed: str, chat: Chat) -> str:
    source, ids = Source(state_path()), []
    if source.path.exists():
        with source.database() as connection:
            ids = State(connection, source.skip).session_ids()
    if typed in ids:
        return typed
    # An id opens with its date and ends in its random part, and people remember either.
    matches = [name for name in ids if name.startswith(typed) or name.endswith(typed)] if chat.current else []
    if len(matches) > 1:
        raise PulseError(f"'{quote(typed, 60)}' fits {len(matches)} sessions: {', '.join(matches[:5])}")
    if not matches:
        raise PulseError(f"no session has the id '{quote(typed, 60)}'. `/pulse help` lists the commands.")
    return matches[0]


def _ask_for_id(usage: str) -> PulseError:
    return PulseError(f"Hermes does not say which chat this is. Use `{usage}`, with the session id from /status.")

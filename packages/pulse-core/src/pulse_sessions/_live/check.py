"""Decides what to say at one moment of a running session."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

import attrs

from pulse_sessions._engine.engine import Engine, run_detector
from pulse_sessions._errors import CannotLook
from pulse_sessions._live import notes
from pulse_sessions._live.log import log, silenced
from pulse_sessions._live.memory import anchors, cited, is_first_time
from pulse_sessions._model.analysis import Signal
from pulse_sessions._model.session import Message, Session
from pulse_sessions._settings import Settings
from pulse_sessions._view.view import View

Moment = Literal["mid_turn", "turn_end"]
"""`mid_turn` is just after a tool's result; `turn_end` is after the agent's last reply of a turn."""


@attrs.frozen
class Alert:
    """What to say now. Mostly, nothing."""

    line: str | None = None
    """One line for the user."""
    nudge: str | None = None
    """A note for the agent. It opens with `[Pulse]`, so no loader takes it for a user's turn."""


def check(
    session: Session,
    moment: Moment,
    *,
    nudge: bool = False,
    command: str = "/pulse",
    engine: Engine | None = None,
    whole: Callable[[], Session] | None = None,
) -> Alert:
    """What is new in a session, said once per problem however many processes ask. Errors are logged, never raised.

    `nudge` asks for notes to the agent. `command` is what the line tells the user to run for details. When `session`
    is only the end of a conversation, give `whole` to read all of it: it is called only to confirm a new warning
    that earlier messages could refute.
    """
    with silenced(f"{moment} check"):
        if moment == "mid_turn":
            return _mid_turn(session, engine or Engine(settings=Settings.load())) if nudge else Alert()
        if moment != "turn_end":
            raise ValueError("no such moment")
        return _turn_end(session, engine or Engine(settings=Settings.load()), nudge, command, whole)
    return Alert()


def _mid_turn(session: Session, engine: Engine) -> Alert:
    view = engine.view(attrs.evolve(session, running=True))
    latest = max((step.position for step in view.steps if step.result), default=len(session.messages))
    # A problem that the agent has already left behind needs no note.
    texts = {name: each.mid_turn_note for name, each in engine.detectors.items() if each.mid_turn_note}
    ongoing = _reaching(latest, _warnings(view, engine, texts))
    return Alert(nudge=notes.note_for_agent(texts[signal.name] for signal in _unsaid(ongoing, session, "agent")))


def _turn_end(
    session: Session, engine: Engine, nudge: bool, command: str, whole: Callable[[], Session] | None
) -> Alert:
    # Without its last reply, a turn would look as if it had been dropped in mid-action.
    spoken = [message for message in session.messages if message.role != "system"]
    session = attrs.evolve(session, running=not (spoken and _is_reply(spoken[-1])))
    view = engine.view(session)
    analysis = engine.analyse(view)
    for name, reason in analysis.engine.failed.items():
        log(f"{name} failed: {reason}")
    texts = {name: each.turn_end_note for name, each in engine.detectors.items() if each.turn_end_note}
    signals = analysis.signals if analysis.status == "ok" else _warnings(view, engine, texts)
    start = _turn_start(session.messages)
    # A signal without points repeats an event that another has been charged for.
    warnings = [signal for signal in signals if signal.severity != "info" and signal.penalty]
    warnings = [signal for signal in warnings if engine.detectors[signal.name].interrupts]
    new = _unsaid(_reaching(start, warnings), session, "user")
    if whole:
        new = _confirmed(new, session, whole, engine)
    claims = _reaching(start + 1, [signal for signal in new if nudge and signal.name in texts])
    if claims and not is_first_time(session, "agent", [{_last_prompt(session)}])[0]:
        claims = []  # One note a turn: the agent answers it, and its answer must not draw another, for ever.
    return Alert(notes.line_for_user(new, command), notes.note_for_agent(texts[signal.name] for signal in claims))


def _warnings(view: View, engine: Engine, names: Iterable[str]) -> list[Signal]:
    found = []
    for name in names:
        with silenced(f"detector {name}"):
            try:
                found += run_detector(engine.detectors[name], view) if name in engine.detectors else []
            except CannotLook:
                continue
    return [signal for signal in found if signal.severity != "info"]


def _reaching(position: int, signals: Iterable[Signal]) -> list[Signal]:
    return [signal for signal in signals if max(signal.messages, default=position) >= position]


def _unsaid(signals: Sequence[Signal], session: Session, audience: str) -> list[Signal]:
    firsts = is_first_time(session, audience, (anchors(signal, session) for signal in signals))
    return [signal for signal, is_first in zip(signals, firsts, strict=True) if is_first]


def _confirmed(signals: list[Signal], tail: Session, whole: Callable[[], Session], engine: Engine) -> list[Signal]:
    """The signals that hold for the whole session too, and in words that are true of it."""
    upheld: set[tuple[str, str]] = set()
    if doubtful := {signal.name for signal in signals if engine.detectors[signal.name].needs_whole_session}:
        with silenced("reading the whole session"):
            session = attrs.evolve(whole(), running=tail.running)
            found = _warnings(engine.view(session), engine, doubtful)
            upheld = {(signal.name, anchor) for signal in found for anchor in cited(signal, session)}
    return [
        attrs.evolve(signal, label=engine.detectors[signal.name].partial_label or signal.label)
        for signal in signals
        if signal.name not in doubtful or any((signal.name, anchor) in upheld for anchor in cited(signal, tail))
    ]


def _is_reply(message: Message) -> bool:
    return message.role == "assistant" and not message.calls


def _turn_start(messages: Sequence[Message]) -> int:
    """The position of the reply that closed the turn before. A prompt that steers or interrupts closes nothing."""
    start, reply = -1, None
    for position, message in enumerate(messages):
        if message.role == "user" and reply is not None:
            start = reply
        elif message.role in ("assistant", "tool"):
            reply = position if _is_reply(message) else None
    return start


def _last_prompt(session: Session) -> str:
    prompt = next((message for message in reversed(session.messages) if message.role == "user"), Message("user"))
    return f"turn\0{prompt.id}\0{prompt.timestamp}\0{prompt.text[:2000]}"

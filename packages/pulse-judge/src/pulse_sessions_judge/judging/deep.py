"""`--deep`: one call for four verdicts, and under `--recheck` up to two follow-ups."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
from pulse_sessions import Analysis, Engine, Judgement, Session, Severity, Signal
from pulse_sessions.cli import notice
from pulse_sessions.text import quote

from pulse_sessions_judge.judging.prompt import MAX_DISPUTES, Ask
from pulse_sessions_judge.judging.rubric import QUESTIONS
from pulse_sessions_judge.judging.run import Response, Run
from pulse_sessions_judge.judging.verdicts import Dropped, Verdict

# The hook is called once per session, but a budget spans all of a command's sessions.
_RUNS: "weakref.WeakKeyDictionary[Engine, Run]" = weakref.WeakKeyDictionary()

_FAILURES = {
    "unparseable": "the judge's reply could not be parsed, so it gives no signals",
    "cut_off": "the judge's reply was cut off, so it gives no signals; raise PULSE_JUDGE_RESERVE_TOKENS",
}
_DROP_REASONS = {
    "quote_not_found": "its quote is not in the transcript",
    "no_evidence": "it quotes nothing",
    "wrong_speaker": "it does not quote the party that it blames",
    "malformed": "it is malformed",
}
_WORDS = {"yes": "problem", "no": "fine", "unscoreable": "cannot tell"}


def judge(session: Session, analysis: Analysis, engine: Engine, options: Mapping[str, Any]) -> Judgement:
    run = _RUNS.get(engine)
    if run is None or run.options != options:
        run = _RUNS[engine] = Run(engine, options)
    details: dict[str, Any] = {**run.identity, "signals": [], **run.spent([])}
    if not session.has_text:
        summary = "Not judged: the source keeps the steps but not what was said."
        return Judgement(details=details | {"status": "no_text", "summary": summary})
    focus = tuple(signal for signal in analysis.signals if signal.penalty or signal.severity != "info")
    if options.get("dry_run"):
        preview = run.preview(session, Ask(focus=focus))
        return Judgement(details=details | {"status": "dry_run", "summary": "Dry run: nothing was sent.", **preview})
    responses = _consult(run, session, focus, recheck=bool(options.get("recheck")))
    verdicts = _latest(responses)
    trusted = run.store.trusted()
    signals = tuple(_signal(v, v.signal not in trusted) for v in verdicts.values() if v.finding == "yes")
    dropped = [drop for response in responses for drop in response.reading.dropped]
    status = "ok" if verdicts else responses[0].status
    details |= {
        **run.spent(responses),
        "status": status,
        "summary": _summary(run, status, verdicts, dropped),
        "signals": [signal.name for signal in signals],
        "verdicts": [attrs.asdict(verdict) for verdict in verdicts.values()],
        "missing": [name for name in QUESTIONS if name not in verdicts],
        "dropped": [attrs.asdict(drop) for drop in dropped],
        "disputed": sorted({signal.name for signal in _disputes(verdicts, focus)}),
        "coverage": attrs.asdict(responses[0].coverage),
    }
    return Judgement(signals, details)


def _consult(run: Run, session: Session, focus: tuple[Signal, ...], *, recheck: bool) -> list[Response]:
    responses: list[Response] = []

    def ask(question: Ask) -> None:
        responses.append(response := run.ask(session, question))
        name = quote(session.id, 40)
        if response.status != "ok":
            notice(f"{name}: {_FAILURES[response.status]}")
        for drop in dict.fromkeys(response.reading.dropped):
            notice(f"{name}: dropped the judge's {drop.signal} verdict: {_DROP_REASONS[drop.reason]}")

    ask(Ask(focus=focus))
    if recheck and (missing := tuple(name for name in QUESTIONS if name not in _latest(responses))):
        ask(Ask(missing, focus, is_reminder=True))
    if recheck and (disputes := _disputes(_latest(responses), focus)):
        # One finding of each kind comes first, since only a few are shown.
        firsts = {signal.name: signal for signal in reversed(disputes)}
        shown = sorted(disputes, key=lambda signal: signal is not firsts[signal.name])[:MAX_DISPUTES]
        names = tuple(name for name, q in QUESTIONS.items() if any(signal.name in q.contradicts for signal in shown))
        ask(Ask(names, focus, tuple(shown)))
    return responses


def _latest(responses: Sequence[Response]) -> dict[str, Verdict]:
    return {verdict.signal: verdict for response in responses for verdict in response.reading.verdicts}


def _disputes(verdicts: Mapping[str, Verdict], signals: Sequence[Signal]) -> list[Signal]:
    denied = {name for v in verdicts.values() if v.finding == "no" for name in QUESTIONS[v.signal].contradicts}
    return [signal for signal in signals if signal.name in denied]


def _signal(verdict: Verdict, provisional: bool) -> Signal:
    question = QUESTIONS[verdict.signal]
    severity: Severity = "critical" if verdict.penalty > 10 else "warning" if verdict.penalty else "info"
    return Signal(
        name=question.name,
        target=question.target,
        severity=severity,
        penalty=verdict.penalty,
        label=question.label,
        evidence=verdict.evidence,
        messages=verdict.messages,
        advice=question.advice,
        provisional=provisional,
    )


def _summary(run: Run, status: str, verdicts: Mapping[str, Verdict], dropped: Sequence[Dropped]) -> str:
    who = f"{run.endpoint.model} at {run.endpoint.base_url}"
    if status != "ok":
        return f"Asked {who}, but {_FAILURES[status]}."
    lost = {drop.signal for drop in dropped}
    groups: dict[str, list[str]] = {}
    for name in QUESTIONS:
        word = _WORDS[verdicts[name].finding] if name in verdicts else "dropped" if name in lost else "no answer"
        groups.setdefault(word, []).append(name)
    return f"Judged by {who}. " + " ".join(
        f"{word.capitalize()}: {', '.join(names)}." for word, names in groups.items()
    )

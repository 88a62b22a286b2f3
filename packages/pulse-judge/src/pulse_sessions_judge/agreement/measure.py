"""Compares the judge's verdicts with the detectors and with the user's labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs
from pulse_sessions import Analysis, Engine

from pulse_sessions_judge.agreement.kappa import Cell, evaluate
from pulse_sessions_judge.agreement.labels import ANY_PROBLEM, Labels
from pulse_sessions_judge.agreement.sample import Member
from pulse_sessions_judge.judging.rubric import QUESTIONS
from pulse_sessions_judge.judging.run import Response


@attrs.frozen
class Judged:
    member: Member
    response: Response

    def answer(self, name: str) -> bool | None:
        """Whether the judge found the problem, or None where it did not say."""
        if name == ANY_PROBLEM:
            answers = [self.answer(each) for each in QUESTIONS]
            return any(answers) or (None if None in answers else False)
        findings = (verdict.finding for verdict in self.response.reading.verdicts if verdict.signal == name)
        return {"yes": True, "no": False}.get(next(findings, ""))


@attrs.frozen
class Rate:
    """How often the judge reports a problem that no detector can be compared with."""

    yes: int
    n: int
    abstained: int
    rate: float | None


def against_detectors(judged: Sequence[Judged], engine: Engine, strata: Sequence[str]) -> list[Cell]:
    cells = []
    for name, question in QUESTIONS.items():
        for stratum in strata if question.paired_with else ():
            detector = str(question.paired_with)
            answers = [
                (each.answer(name), any(signal.name == detector for signal in each.member.analysis.signals))
                for each in judged
                if each.member.stratum == stratum and _has_looked(detector, each.member.analysis, engine)
            ]
            cells.append(evaluate(name, detector, stratum, answers))
    return cells


def _has_looked(name: str, analysis: Analysis, engine: Engine) -> bool:
    """A detector that is off, failed or does not apply has not said "no"."""
    detector = engine.detectors.get(name)
    if detector is None or name in analysis.engine.skipped or name in analysis.engine.failed:
        return False
    return not detector.task_types or analysis.task_type in detector.task_types


def against_labels(judged: Sequence[Judged], labels: Labels) -> list[Cell]:
    cells = []
    for name in (*QUESTIONS, ANY_PROBLEM):
        if known := {session_id: row[name] for session_id, row in labels.items() if name in row}:
            answers = [
                (each.answer(name), known[each.member.session.id]) for each in judged if each.member.session.id in known
            ]
            cells.append(evaluate(name, "labels", "all", answers))
    return cells


def rates(judged: Sequence[Judged]) -> dict[str, Rate]:
    found = {}
    for name in (name for name, question in QUESTIONS.items() if not question.paired_with):
        counts = Counter(each.answer(name) for each in judged)
        answered = counts[True] + counts[False]
        found[name] = Rate(counts[True], answered, counts[None], counts[True] / answered if answered else None)
    return found


def grounding(judged: Sequence[Judged]) -> dict[str, Any]:
    readings = [each.response.reading for each in judged]
    return {
        "kept": sum(len(reading.verdicts) for reading in readings),
        "dropped": dict(Counter(drop.reason for reading in readings for drop in reading.dropped)),
        "unreadable_replies": sum(each.response.status != "ok" for each in judged),
    }

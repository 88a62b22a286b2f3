"""Turns findings into signals, and signals into a score and blame."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import attrs

from pulse_sessions._model.analysis import Analysis, Attribution, Colour, Finding, Signal
from pulse_sessions._plugins.descriptors import Detector
from pulse_sessions._text.quoting import quote, quote_label

MAX_QUOTES = 3
_SEVERITY_ORDER = {"critical": 0, "warning": 1, "info": 2}


def to_signals(detector: Detector, findings: Sequence[Finding]) -> list[Signal]:
    """One detector's findings, scaled down together where they pass its cap."""
    strength = sum(max(finding.strength, 0) for finding in findings)
    scale = min(1.0, detector.max_strength / strength) if strength else 0.0
    return [
        made_safe(
            Signal(
                name=detector.name,
                target=finding.target or detector.target,
                severity=finding.severity,
                penalty=round(detector.penalty * max(finding.strength, 0) * scale, 2),
                label=finding.label,
                evidence=tuple(finding.evidence),
                messages=tuple(sorted(set(finding.messages))),
                advice=finding.advice or detector.advice,
                subject=finding.subject,
            )
        )
        for finding in findings
    ]


def remove_double_penalties(signals: Sequence[Signal], detectors: Mapping[str, Detector]) -> list[Signal]:
    """Reduces each penalty by the share of its messages that a signal in its `yields_to` already penalises."""
    charged = defaultdict[str, set[int]](set)
    for signal in signals:
        if signal.penalty:
            charged[signal.name].update(signal.messages)
    result = []
    for signal in signals:
        others = [charged[name] for name in detectors[signal.name].yields_to]
        if taken := sum(any(position in other for other in others) for position in signal.messages):
            signal = attrs.evolve(signal, penalty=round(signal.penalty * (1 - taken / len(signal.messages)), 2))
        result.append(signal)
    return result


def made_safe(signal: Signal) -> Signal:
    if signal.severity not in _SEVERITY_ORDER:
        raise ValueError(f"no severity is named {signal.severity!r}")
    return attrs.evolve(
        signal,
        label=quote_label(signal.label),
        evidence=tuple(quote(text) for text in signal.evidence[:MAX_QUOTES]),
        advice=quote_label(signal.advice, 300),
        subject=signal.subject and quote(signal.subject),
    )


def with_signals(analysis: Analysis, signals: Iterable[Signal]) -> Analysis:
    """The analysis with these signals, worst first, and the score, colour and blame that follow from them."""
    ordered = tuple(sorted(signals, key=lambda s: (_SEVERITY_ORDER[s.severity], -s.penalty, s.messages[:1], s.name)))
    penalty = round(sum(signal.penalty for signal in ordered), 2)
    score = max(0, round(100 - penalty))
    return attrs.evolve(
        analysis, signals=ordered, penalty=penalty, score=score, colour=colour_of(score), attribution=_blame(ordered)
    )


def colour_of(score: float) -> Colour:
    """Green from 85, yellow from 70, else red."""
    return "green" if score >= 85 else "yellow" if score >= 70 else "red"


def _blame(signals: Sequence[Signal]) -> Attribution:
    points = [sum(s.penalty for s in signals if s.target == target) for target in ("user", "agent", "system")]
    if not (total := sum(points)):
        return Attribution()
    shares = [round(100 * part / total, 2) for part in points]
    # The largest share absorbs the rounding, so that a blameless party stays at exactly 0.
    largest = shares.index(max(shares))
    shares[largest] = round(shares[largest] + 100 - sum(shares), 2)
    return Attribution(*shares)

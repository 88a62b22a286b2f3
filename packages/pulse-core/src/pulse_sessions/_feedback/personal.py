"""Feedback around a command's result. A store that cannot be used costs a notice, never the result."""

import attrs

from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._feedback.ratings import remember
from pulse_sessions._feedback.weights import read_learned
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._notice import notice


def usable_weights() -> dict[str, float]:
    try:
        return read_learned(notice).multipliers
    except PulseError as error:
        notice(f"scoring without learned weights: {error}")
        return {}


def personalised(analysis: Analysis, engine: Engine) -> Analysis:
    """What `engine`, which has no weights, made of a session, under the user's learned weights.

    Its `learned_weights` key names those that changed a penalty. Unreadable weights are a notice on stderr.
    """
    if not (weights := usable_weights()):
        return analysis
    weighted = Engine(engine.registry, engine.settings, task_type=engine.task_type, weights=weights).reweigh(analysis)
    used = {s.name: weights[s.name] for s in analysis.signals if s.penalty and s.name in weights}
    return attrs.evolve(weighted, details={**weighted.details, "learned_weights": used}) if used else weighted


def weights_note(analysis: Analysis) -> str | None:
    """One line on how ratings changed a personalised analysis, if they did."""
    used = analysis.details.get("learned_weights")
    return f"Tuned by your ratings: {', '.join(f'{name} ×{by:.2f}' for name, by in used.items())}." if used else None


def try_to_remember(analysis: Analysis, *, background: bool = False) -> None:
    try:
        remember(analysis, background=background)
    except PulseError as error:
        notice(f"this analysis is not kept, so it cannot be rated: {error}")

"""Applies learned weights for commands. If the store cannot be used, they print a notice and carry on."""

import attrs

from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._feedback.ratings import remember
from pulse_sessions._feedback.weights import read_learned
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._notice import notice


def usable_weights() -> dict[str, float]:
    """The learned multipliers, or none, with a notice, if they cannot be read."""
    try:
        return read_learned(notice).multipliers
    except PulseError as error:
        notice(f"scoring without learned weights: {error}")
        return {}


def personalised(analysis: Analysis, engine: Engine) -> Analysis:
    """Applies the user's learned weights to an analysis that `engine` made without any.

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
    """As `remember`, but a failure is only a notice."""
    try:
        remember(analysis, background=background)
    except PulseError as error:
        notice(f"this analysis is not kept, so it cannot be rated: {error}")

"""Reads hermes-pulse's `pulse_weights.json`, the starting point of someone who switches."""

import contextlib
import os
from pathlib import Path

from pulse_sessions._errors import PulseError
from pulse_sessions._feedback.learning import Learned, Weight, clamped
from pulse_sessions._reading.source import parse_json
from pulse_sessions._reading.values import as_mapping
from pulse_sessions._text.encoding import decode_text

# The file holds points, so a multiplier is relative to that program's defaults, not to ours.
_DEFAULT_POINTS = {
    "correction_chain": 12,
    "frustration": 12,
    "goal_drift": 6,
    "vague_prompts": 10,
    "shrinking_prompts": 5,
    "reasoning_loop": 15,
    "premature_stop": 10,
    "tool_repetition": 10,
    "low_diversity": 5,
    "shallow_read": 12,
    "tool_error": 8,
    "goal_completion": 10,
    "context_retention": 10,
    "correction_quality": 8,
    "hallucination": 15,
}
_LARGEST = 10**12


def legacy_path() -> Path:
    """Where hermes-pulse keeps its weights."""
    return Path(os.environ.get("HERMES_HOME", "").strip() or "~/.hermes").expanduser() / "pulse_weights.json"


def read_legacy(path: Path) -> Learned:
    """Nothing learned when there is no file. Raises `PulseError` for one that cannot be used."""
    try:
        entries = parse_json(decode_text(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return Learned()
    except (OSError, ValueError) as error:
        raise PulseError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if not isinstance(entries, dict):
        raise PulseError(f"cannot read {path}: it is not a JSON object")
    weights = {}
    for name, default in _DEFAULT_POINTS.items():
        entry = as_mapping(entries.get(name))
        weight = Weight(
            clamped(_number(entry.get("penalty"), default) / default),
            int(_number(entry.get("useful"), 0)),
            int(_number(entry.get("not_useful"), 0)),
        )
        if weight != Weight():
            weights[name] = weight
    return Learned(weights, int(_number(as_mapping(entries.get("_meta")).get("total_feedback"), 0)))


def _number(value: object, default: float) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (number := float(str(value))) < _LARGEST:
            return number
    return default

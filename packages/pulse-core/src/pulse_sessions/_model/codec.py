"""Analyses as JSON values, and back."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis

if TYPE_CHECKING:
    import cattrs

_OWN_KEYS = frozenset(attrs.fields_dict(Analysis))


def analysis_to_json(analysis: Analysis) -> dict[str, Any]:
    """The object that `pulse --json` prints."""
    data = attrs.asdict(analysis)
    details = data.pop("details")
    return data | {key: value for key, value in details.items() if key not in _OWN_KEYS}


def analysis_from_json(data: Mapping[str, Any]) -> Analysis:
    """The reverse of `analysis_to_json`. Raises `PulseError` for anything else."""
    import cattrs

    details = {key: value for key, value in data.items() if key not in _OWN_KEYS}
    try:
        return _converter().structure({**data, "details": details}, Analysis)
    except cattrs.BaseValidationError as error:
        raise PulseError(f"not an analysis: {cattrs.transform_error(error)[0]}") from None


@functools.cache
def _converter() -> "cattrs.Converter":
    import cattrs

    return cattrs.Converter()

"""Analyses as JSON values, and back."""

import functools
import json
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
    return _with_details(attrs.asdict(analysis))


def analysis_to_text(analysis: Analysis) -> str:
    """`analysis_to_json` as one line of JSON, without first copying every value."""
    return json.dumps(_with_details(_own_fields(analysis)), default=_own_fields)


def _own_fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in attrs.fields(type(value))}


def _with_details(data: dict[str, Any]) -> dict[str, Any]:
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

"""Reads the loosely typed values of a transcript without ever raising."""

import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

_LAST_PLAUSIBLE_SECOND = 1e11
_MAX_COUNT = 1 << 48


def as_text(content: object) -> str:
    """The text of a string, a content block or a list of them. Images and reasoning have none."""
    if type(content) is str:
        return content
    if isinstance(content, list):
        return _block_text(content[0]) if len(content) == 1 else "\n".join(filter(None, map(_block_text, content)))
    if isinstance(content, dict):
        return _block_text(content) or json.dumps(content, ensure_ascii=False)
    return "" if content is None else str(content)


def as_mapping(value: object) -> Mapping[str, Any]:
    """The value if it is an object, else an empty one."""
    return value if isinstance(value, dict) else {}


def as_name(value: object) -> str | None:
    """An id or a name as text, or None where it is missing or of another type."""
    if type(value) is str:
        return value or None
    return str(value) if type(value) is int else None


def as_count(value: object) -> int:
    """A number of tokens, which some formats write as text. Anything else is 0."""
    if type(value) is not int:
        try:
            value = int(float(value)) if isinstance(value, str | float) else 0
        except (ValueError, OverflowError):
            return 0
    return value if 0 < value < _MAX_COUNT else 0


def as_time(value: object) -> float | None:
    """Seconds since the epoch, from ISO 8601 (UTC unless it says otherwise) or an epoch time in s, ms, µs or ns."""
    try:
        if type(value) is str and (value[-1:] == "Z" or not value.replace(".", "", 1).isdigit()):
            moment = datetime.fromisoformat(value)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            # The first and last dates stand for "not set", as in Go and .NET.
            return seconds if 0 < seconds <= _LAST_PLAUSIBLE_SECOND else None
        seconds = float(value) if isinstance(value, str | int | float) else 0.0
    except (ValueError, OverflowError):
        return None
    if not math.isfinite(seconds) or seconds <= 0:
        return None
    while seconds > _LAST_PLAUSIBLE_SECOND:
        seconds /= 1000
    return seconds


def _block_text(block: object) -> str:
    text = block.get("text") if isinstance(block, dict) and not block.get("thought") else block
    return text if isinstance(text, str) else ""

"""Small steps that several loaders take on the way to a session."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
from pulse_sessions import Message, Usage
from pulse_sessions.loading import as_name

Record = Mapping[str, Any]
_LONGEST_EXIT_CODE = 11


def as_records(value: object) -> list[Record]:
    """The objects in a list. Anything else holds none."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_cost(value: object) -> float | None:
    """A recorded cost, as a number or as text. Harnesses write 0 when they know no price."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        cost = float(value)
    except (ValueError, OverflowError):
        return None
    return cost if 0 < cost < math.inf else None


def as_exit_code(value: object) -> int | None:
    """An exit code, also where a tool that rewrote the file made it `1.0` or `"1"`."""
    if type(value) is int:
        return value
    text = str(value).removesuffix(".0") if isinstance(value, str | float) else ""
    return int(text) if len(text) <= _LONGEST_EXIT_CODE and text.removeprefix("-").isdecimal() else None


def is_spent(usage: Usage) -> bool:
    """False for the zeros that a failed or aborted call leaves."""
    return any((usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens))


def commonest(names: Iterable[object]) -> str:
    """The name that occurs most often, or `unknown` if there is none."""
    counts = Counter(name for name in map(as_name, names) if name and name != "unknown")
    return counts.most_common(1)[0][0] if counts else "unknown"


def delegated(messages: Iterable[Message]) -> tuple[Message, ...]:
    """A sub-agent's messages: no person typed its prompts."""
    return tuple(attrs.evolve(m, role="system", event="delegation") if m.role == "user" else m for m in messages)


def skills_used(messages: Iterable[Message]) -> tuple[str, ...]:
    """The names of the skills that the agent called, each once."""
    calls = (call for message in messages for call in message.calls if call.kind == "skill")
    names = (as_name(call.arguments.get("name") or call.arguments.get("skill")) for call in calls)
    return tuple(dict.fromkeys(filter(None, names)))

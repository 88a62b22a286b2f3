"""Chooses, redacts and cuts the messages that fit in a prompt."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence

import attrs
from pulse_sessions import Message, Role, Signal
from pulse_sessions.text import printable, redact

_GAP = "[... {} messages left out ...]"
_CUT = "[... {} chars cut ...]"
_ENDING_MESSAGES = 4
_FIRST_PROMPTS = 10
_ANCHOR_CHARS = 40
_MISSES_BEFORE_FULL = 20


@attrs.frozen
class Line:
    """One message as the judge reads it."""

    position: int
    role: Role
    speaker: str
    text: str
    is_cut: bool

    def __str__(self) -> str:
        return f"[{self.position}] {self.speaker}: {self.text}"


@attrs.frozen
class Excerpt:
    lines: tuple[Line, ...]
    total: int
    """Messages in the whole session."""

    def __str__(self) -> str:
        parts, expected = [], 0
        for line in self.lines:
            if line.position > expected:
                parts.append(_GAP.format(line.position - expected))
            parts.append(str(line))
            expected = line.position + 1
        if expected < self.total:
            parts.append(_GAP.format(self.total - expected))
        return "\n".join(parts)


def clean(text: str, key: str | None = None) -> str:
    """One redacted line, so that no message can pose as the start of another."""
    text = printable(text)
    if key and len(key) >= 8:
        text = text.replace(key, "[REDACTED:api_key]")
    return redact(" ".join(text.split()), personal=True)


def choose(
    messages: Sequence[Message], focus: Sequence[Signal], *, room: int, message_chars: int, key: str | None = None
) -> Excerpt:
    """The most telling messages whose text, with its marks for cuts, takes at most `room` characters."""
    anchors = {position: signal.evidence for signal in reversed(focus) for position in signal.messages}
    gap_chars = len(_GAP.format(len(messages))) + 1
    chosen: dict[int, Line] = {}
    used, misses = gap_chars, 0
    for position in dict.fromkeys(_by_importance(messages, focus)):
        if not 0 <= position < len(messages):
            continue
        line = _line(position, messages[position], message_chars, anchors.get(position, ()), key)
        # A message splits a gap in two, shortens it, or closes it.
        open_sides = sum(0 <= side < len(messages) and side not in chosen for side in (position - 1, position + 1))
        cost = len(str(line)) + 1 + (open_sides - 1) * gap_chars
        if used + cost <= room:
            chosen[position] = line
            used += cost
        elif (misses := misses + 1) == _MISSES_BEFORE_FULL:
            break
    return Excerpt(tuple(chosen[position] for position in sorted(chosen)), len(messages))


def _by_importance(messages: Sequence[Message], focus: Sequence[Signal]) -> Iterator[int]:
    prompts = [i for i, message in enumerate(messages) if message.role == "user" or message.event == "delegation"]
    replies = [i for i, message in enumerate(messages) if message.role == "assistant" and message.text]
    backwards = range(len(messages) - 1, -1, -1)
    yield from (*prompts[:1], *replies[-1:], *prompts[-1:], *backwards[:_ENDING_MESSAGES])
    # In rounds, so that a signal with many positions cannot crowd out the others.
    rounds = list(itertools.zip_longest(*(signal.messages for signal in focus)))
    yield from _with_neighbours(rounds[:1])
    # Later prompts change the request, and the goal cannot be judged without them.
    yield from itertools.islice(_from_both_ends(prompts), _FIRST_PROMPTS)
    yield from _with_neighbours(rounds[1:])
    for position in _from_both_ends(prompts):
        yield from (position, position - 1) if position and messages[position - 1].role != "system" else (position,)
    yield from (i for i in backwards if messages[i].role != "system" or messages[i].event)
    yield from backwards


def _with_neighbours(rounds: Sequence[Sequence[int | None]]) -> Iterator[int]:
    for positions, offset in itertools.product(rounds, (0, -1, 1)):
        yield from (position + offset for position in positions if position is not None)


def _from_both_ends(positions: Sequence[int]) -> Iterator[int]:
    return itertools.chain.from_iterable(zip(reversed(positions), positions, strict=True))


def _line(position: int, message: Message, limit: int, anchors: Sequence[str], key: str | None) -> Line:
    speaker: str = "agent" if message.role == "assistant" else message.role
    if remark := message.event or (message.outcome != "ok" and message.outcome):
        speaker += f" ({remark})"
    parts = [message.text, *(f"{call.name}({_flat(call.arguments)})" for call in message.calls)]
    parts += (f"(tool result, {result.outcome}) {result.text}" for result in message.results)
    # Redacted whole, before the cut: half a secret no longer matches its pattern.
    text = clean(" ".join(parts), key)
    return Line(position, message.role, speaker, _shortened(text, limit, anchors), len(text) > limit)


def _flat(value: object, depth: int = 0) -> str:
    """Arguments without JSON's escapes, which a quote would not repeat."""
    if isinstance(value, str):
        return f'"{value}"'
    if depth > 20:
        return "..."
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{name}={_flat(item, depth + 1)}" for name, item in value.items())
        return f"{{{pairs}}}" if depth else pairs
    if isinstance(value, list | tuple):
        return f"[{', '.join(_flat(item, depth + 1) for item in value)}]"
    return json.dumps(value, default=str)


def _shortened(text: str, limit: int, anchors: Sequence[str]) -> str:
    """The start and the end, and the detector's quote if it lies between them."""
    if len(text) <= limit:
        return text
    mark_chars = len(_CUT.format(len(text))) + 2
    half = (limit - mark_chars) // 2
    spans = [(0, half), (len(text) - half, len(text))]
    quarter = (limit - 2 * mark_chars) // 4
    for anchor in anchors:
        start = text.find(anchor.strip("…")[:_ANCHOR_CHARS])
        if quarter < start < len(text) - half and start + len(anchor) > half:
            spans = [(0, quarter), (start, start + 2 * quarter), (len(text) - quarter, len(text))]
            break
    kept = text[: spans[0][1]]
    for (_, previous), (start, end) in itertools.pairwise(spans):
        kept += f" {_CUT.format(start - previous)} {text[start:end]}" if start > previous else text[previous:end]
    return kept

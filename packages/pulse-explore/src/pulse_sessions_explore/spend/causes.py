"""Estimates what each model call's cost went on.

A request is laid out as the fixed prefix, then the conversation. Its start is read from the cache, what follows is
written to the cache, and the end may be plain input. So the price of a token follows from where it stands.
"""

import bisect
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import attrs
from pulse_sessions import Usage, View

LARGE_OUTPUT_CHARACTERS = 10_000
PAUSE_SECONDS = 300
_CHARACTERS_A_TOKEN = 4
_SAMPLE_TOKENS = 1000

Price = Callable[[Usage], float | None]


class Shares(NamedTuple):
    """Parts of one call's cost. They add up to 1 at most."""

    prefix: float = 0.0
    large_outputs: float = 0.0
    cache_rewrite: float = 0.0
    redone: float = 0.0


class _Rates(NamedTuple):
    read: float
    write: float
    input: float
    output: float


_USUAL_RATES = _Rates(0.1, 1.25, 1.0, 5.0)
"""For a model whose cost the harness records but whose prices are unknown. Only the ratios matter."""


def shares_of(view: View, price: Price) -> Iterator[Shares]:
    """One for each of the session's `usage`. All are empty where a harness keeps only totals, or no times."""
    calls = view.session.usage
    replies = sum(message.role == "assistant" for message in view.session.messages)
    if len(calls) * 4 < replies or len(calls) == 1 < replies or not all(call.timestamp for call in calls):
        yield from itertools.repeat(Shares(), len(calls))
        return
    prefix = _prefix_tokens(view)
    carried, redoing = _Steps(_large_outputs(view)), _Steps(_turns(view))
    known_rates: dict[object, _Rates] = {}
    previous: dict[str, Usage] = {}
    for call in calls:
        kind = (call.model, call.tier, call.cache_write_1h_tokens > 0)
        rates = known_rates.get(kind) or known_rates.setdefault(kind, _rates(call, price))
        moment = call.timestamp or 0
        shares = _split(call, rates, prefix, carried.at(moment), _rewritten(call, previous.get(call.model)))
        yield shares._replace(redone=max(0.0, 1 - sum(shares))) if redoing.at(moment) else shares
        previous[call.model] = call


def _split(call: Usage, rates: _Rates, prefix: int, large: int, rewritten: int) -> Shares:
    size = _size(call)
    whole = _cost_of_first(size, call, rates) + call.output_tokens * rates.output
    if not whole:
        return Shares()
    # As if the cache had lasted: the difference is the price of the pause.
    kept = call.cache_read_tokens + rewritten
    pause = max(0.0, _cost_of_first(kept, call, rates) - kept * rates.read) if rewritten else 0.0

    def cost_of_first(tokens: int) -> float:
        return tokens * rates.read if pause and tokens <= kept else _cost_of_first(tokens, call, rates) - pause

    prefix = min(prefix, size)
    conversation = cost_of_first(size) - cost_of_first(prefix)
    outputs = conversation * min(1.0, large / (size - prefix)) if size > prefix else 0.0
    return Shares(cost_of_first(prefix) / whole, outputs / whole, pause / whole)


def _size(call: Usage) -> int:
    return call.cache_read_tokens + call.cache_write_tokens + call.input_tokens


def _cost_of_first(tokens: int, call: Usage, rates: _Rates) -> float:
    read = min(tokens, call.cache_read_tokens)
    written = min(tokens - read, call.cache_write_tokens)
    return read * rates.read + written * rates.write + (tokens - read - written) * rates.input


def _rates(call: Usage, price: Price) -> _Rates:
    blank = Usage(call.model, timestamp=call.timestamp, tier=call.tier)
    for_an_hour = _SAMPLE_TOKENS if call.cache_write_1h_tokens else 0
    read, write, given, output = (
        price(attrs.evolve(blank, cache_read_tokens=_SAMPLE_TOKENS)),
        price(attrs.evolve(blank, cache_write_tokens=_SAMPLE_TOKENS, cache_write_1h_tokens=for_an_hour)),
        price(attrs.evolve(blank, input_tokens=_SAMPLE_TOKENS)),
        price(attrs.evolve(blank, output_tokens=_SAMPLE_TOKENS)),
    )
    return _Rates(read or 0, write or 0, given, output) if given and output else _USUAL_RATES


def _rewritten(call: Usage, before: Usage | None) -> int:
    """The tokens that the call before had sent too, if a pause let them drop out of the cache."""
    if before is None or not (before.cache_read_tokens or before.cache_write_tokens):
        return 0
    has_paused = (call.timestamp or 0) - (before.timestamp or 0) > PAUSE_SECONDS
    lost = _size(before) - call.cache_read_tokens
    # A request that shrank was compacted, so its text is new.
    return lost if has_paused and _size(call) >= _size(before) and 2 * lost > _size(before) else 0


def _prefix_tokens(view: View) -> int:
    """The first request less what was asked in it, and no more than the smallest request."""
    session = view.session
    sizes = [_size(call) for call in session.usage if call.model == session.model and _size(call)]
    opening = itertools.takewhile(lambda message: message.role != "assistant", session.messages)
    asked = sum(len(message.text) for message in opening if message.role == "user" or message.event)
    return max(0, min(sizes[0] - asked // _CHARACTERS_A_TOKEN, *sizes)) if sizes else 0


class _Steps:
    """A number that changes at known times, and is 0 before the first."""

    def __init__(self, changes: Iterator[tuple[float, int]]) -> None:
        self._changes = sorted(changes, key=lambda change: change[0])
        self._times = [time for time, _ in self._changes]

    def at(self, moment: float) -> int:
        passed = bisect.bisect(self._times, moment)
        return self._changes[passed - 1][1] if passed else 0


def _large_outputs(view: View) -> Iterator[tuple[float, int]]:
    """The tokens of large tool outputs that the conversation holds. Compaction drops them."""
    held = 0
    for message in view.session.messages:
        sizes = [len(each.text) for each in (message, *message.results) if each.role == "tool"]
        added = sum(size // _CHARACTERS_A_TOKEN for size in sizes if size >= LARGE_OUTPUT_CHARACTERS)
        if message.timestamp and (added or message.event == "compaction"):
            held = held + added if added else 0
            # Just after, since a harness may stamp the call that asked for an output with that output's time.
            yield message.timestamp + 0.002, held


def _turns(view: View) -> Iterator[tuple[float, int]]:
    """1 from a prompt that pushes back, and 0 from any other."""
    pushback = {position for finding in view.corrections for position in finding.messages}
    for prompt in view.prompts:
        if moment := view.session.messages[prompt.position].timestamp:
            yield moment, prompt.position in pushback

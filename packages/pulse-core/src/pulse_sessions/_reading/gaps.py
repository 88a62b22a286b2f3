"""Notices when a loader no longer understands what a harness writes, and says so in words."""

from collections import Counter
from collections.abc import Mapping

from pulse_sessions._model.session import Session

_MANY = 3
_KINDS_SHOWN = 4


def unpaired_calls(session: Session) -> Counter[str]:
    """Counts calls without a result and results without a call, if there are too many to put down to interruptions.

    This is how a new kind of record shows when a loader passes over it without a word.
    """
    if not session.has_results:
        return Counter()
    calls = orphans = abandoned = 0
    waiting: set[str | None] = set()
    for message in session.messages:
        if message.role == "tool" or message.results:
            orphans += message.role == "tool" and message.call_id is None
            waiting.discard(message.call_id)
            for result in message.results:
                waiting.discard(result.call_id)
        elif message.calls:
            calls += len(message.calls)
            for call in message.calls:
                abandoned += call.id in waiting  # Some harnesses use an id again.
                waiting.add(call.id)
        elif message.event == "interrupt":
            waiting.clear()
    # The last calls may still be running.
    waiting.difference_update(call.id for last in session.messages[-1:] for call in last.calls)
    found = {"tool call without a readable result": abandoned + len(waiting), "tool result without its call": orphans}
    return Counter({what: count for what, count in found.items() if count >= max(_MANY, calls / 4)})


def is_much(not_understood: Mapping[str, int], message_count: int) -> bool:
    """Whether enough was left out to matter to the score. One torn line in a long session is not."""
    total = sum(not_understood.values())
    return total >= _MANY or total * 20 > message_count


def listed(counts: Mapping[str, int]) -> str:
    """The commonest kinds with their counts, in one line."""
    commonest = Counter(counts).most_common(_KINDS_SHOWN)
    parts = [what if count == 1 else f"{what} ({count:,} times)" for what, count in commonest]
    return "; ".join(parts + ["…"] * (len(counts) > _KINDS_SHOWN))

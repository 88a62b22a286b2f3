"""The learned weights, and how they give a turn its probability. `docs/pushback.md` describes the method."""

import functools
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pulse_sessions_signals.language.words import BREAK, Words
from pulse_sessions_signals.pushback.features import Terms, terms_at, tokens

PATH = Path(__file__).with_name("table.json")
Weights = Mapping[str, float]


class Table(NamedTuple):
    """Logistic regression in two steps: a score for each text, then one for those scores and the circumstances."""

    turn: Weights
    """For the terms of the user's turn. Positive speaks for pushback."""
    reply: Weights
    """For the terms of the agent's reply."""
    failure: Weights
    """For the terms of a turn that is pushback. Positive speaks for a reported failure, negative for a correction."""
    answered: Weights
    """For `turn`, `reply`, each circumstance and the `bias`."""
    unanswered: Weights
    """The same, for a turn that has no reply yet."""

    def suspects(self, turn: Terms) -> bool:
        """Whether the user's own words speak for pushback."""
        return score(self.turn, turn) > 0

    def probability(self, turn: Terms, reply: Terms, circumstances: Mapping[str, bool]) -> float:
        """The probability that a turn is pushback."""
        inputs = {"bias": 1, "turn": score(self.turn, turn), "reply": score(self.reply, reply), **circumstances}
        return 1 / (1 + math.exp(-score(self.answered if reply else self.unanswered, inputs)))

    def reports_failure(self, turn: Terms) -> bool:
        """Whether a turn that is pushback says that something does not work, rather than correcting the agent."""
        return score(self.failure, turn) > 0

    def deciding_words(self, words: Words, turn: Terms, count: int = 3) -> list[str]:
        """The runs of the user's words that weighed most for pushback, in the order in which they were typed.

        Only words that the table knows are shown, so no piece of a secret can be among them.
        """
        typed = tokens(words)
        parts = [
            {term: self.turn.get(term, 0) * turn[term] for term in terms_at(typed, at)} for at in range(len(typed))
        ]
        weights = [sum(part.values()) for part in parts]
        paired = {at for at, part in enumerate(parts) if any(" " in term and part[term] > 0 for term in part)}
        shown: set[int] = set()
        for at in sorted(range(len(typed)), key=lambda at: -weights[at])[:count]:
            if weights[at] > max(weights) / 3 > 0:
                shown.update([at], [at - 1] * (at in paired), [at + 1] * (at + 1 in paired))
        kept = " ".join(word if at in shown else BREAK for at, word in enumerate(typed))
        return list(dict.fromkeys(filter(None, map(str.strip, kept.split(BREAK)))))


def score(weights: Weights, values: Mapping[str, float]) -> float:
    """The weighted sum. What has no weight counts for nothing."""
    return sum([weight * value for name, value in values.items() if (weight := weights.get(name))])


@functools.cache
def shipped_table() -> Table:
    """The table in the package, read on first use."""
    return Table(**json.loads(PATH.read_bytes()))

"""Finds a signal's evidence in the text that it was quoted from, and shortens text without losing it."""

import re
from collections.abc import Iterable, Sequence

_WORD = r"[^\W_]+"
# Where a quote was cut, joined or redacted, and so differs from the transcript.
_SEAM = r"…| → |: |\[REDACTED[^\]]{0,60}\]?"
_WORDS_PER_RUN = 8
_SHORTEST_RUN = 4
_AROUND_PROOF = 160


def proof_runs(evidence: Iterable[str]) -> list[str]:
    """The quotes as short runs of words. Most runs are still found where a quote as a whole is not."""
    runs = []
    for quote in evidence:
        parts = re.split(_SEAM, quote)
        for part in parts:
            words = re.findall(_WORD, part)
            if len(parts) > 1 and len(words) < 2:
                continue
            # The last run overlaps the one before, so that it is not a word or two that could stand anywhere.
            starts = (min(at, max(0, len(words) - _WORDS_PER_RUN)) for at in range(0, len(words), _WORDS_PER_RUN))
            runs += [" ".join(words[start : start + _WORDS_PER_RUN]) for start in starts]
    return [run for run in dict.fromkeys(runs) if len(run) >= _SHORTEST_RUN]


def proof_spans(text: str, runs: Iterable[str]) -> list[tuple[int, int]]:
    """Where each run first stands in the text, whatever punctuation and spaces lie between its words."""
    matches = (re.search(r"[\W_]{1,200}+".join(map(re.escape, run.split())), text) for run in runs)
    return sorted(match.span() for match in matches if match)


def shortened(text: str, limit: int, runs: Sequence[str] = ()) -> str:
    """The start and end of a long text, `limit` characters in all, and the stretch around each run of proof."""
    if len(text) <= limit:
        return text
    around = ((start - _AROUND_PROOF, end + _AROUND_PROOF) for start, end in proof_spans(text, runs))
    wanted = sorted([*around, (len(text) - limit // 4, len(text))], key=lambda span: span[0])
    kept_to = limit - limit // 4
    parts = [text[:kept_to]]
    for start, end in wanted:
        if start > kept_to:
            parts.append(f"\n\n[… {start - kept_to:,} characters left out …]\n\n")
        parts.append(text[max(start, kept_to) : end])
        kept_to = max(kept_to, end)
    return "".join(parts)

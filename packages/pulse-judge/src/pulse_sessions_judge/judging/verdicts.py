"""Reads the judge's reply, and keeps only verdicts that the transcript bears out."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import attrs

from pulse_sessions_judge.judging.excerpt import Line
from pulse_sessions_judge.judging.rubric import MAX_PENALTY, MAX_QUOTES, QUESTIONS, QUOTE_CHARS, REPLY_VERSION

Answer = Literal["yes", "no", "unscoreable"]
DropReason = Literal["quote_not_found", "no_evidence", "wrong_speaker", "malformed"]

_ANSWERS: dict[str, Answer] = {"yes": "yes", "no": "no", "unscoreable": "unscoreable"}
_MIN_QUOTE_BYTES = 8
"""Bytes, since a few Chinese characters say as much as a few English words."""
_PLAIN_MARKS = str.maketrans("‘’“”–—", "''\"\"--")
_OUR_MARKS = re.compile(r"\[\.\.\. \d+ chars cut \.\.\.\]")
_LINE_START = re.compile(r"\A(?:\[\d{1,9}\] )?(?:user|agent|tool|system)(?: \(\w{1,20}\))?: ")


@attrs.frozen
class Verdict:
    signal: str
    finding: Answer
    penalty: float = 0.0
    evidence: tuple[str, ...] = ()
    messages: tuple[int, ...] = ()


@attrs.frozen
class Dropped:
    signal: str
    reason: DropReason


@attrs.frozen
class Reading:
    """What one reply held."""

    verdicts: tuple[Verdict, ...] = ()
    dropped: tuple[Dropped, ...] = ()


def read_reply(text: str, names: Sequence[str], lines: Sequence[Line]) -> Reading | None:
    """None when the reply is not the JSON that was asked for."""
    reply = _json_object(text)
    if not isinstance(reply.get("verdicts"), list) or reply.get("prompt_version", REPLY_VERSION) != REPLY_VERSION:
        return None
    kept: dict[str, Verdict] = {}
    dropped = []
    for entry in reply["verdicts"]:
        name = entry.get("signal") if isinstance(entry, dict) else None
        if not isinstance(name, str) or name not in QUESTIONS:
            dropped.append(Dropped("unknown", "malformed"))
        elif name in names:
            verdict = _checked(name, entry, lines)
            if isinstance(verdict, str):
                dropped.append(Dropped(name, verdict))
            elif name not in kept or _weight(verdict) > _weight(kept[name]):
                kept[name] = verdict
    return Reading(tuple(kept[name] for name in names if name in kept), tuple(dropped))


def _weight(verdict: Verdict) -> tuple[float, bool]:
    return verdict.penalty, verdict.finding == "yes"


def _json_object(text: str) -> Mapping[str, Any]:
    """The object in a reply that may have thoughts, prose or a code fence around it."""
    text = text.strip()
    if not text.startswith(("{", "`")):
        text = text.rpartition("</think>")[2]
    if text.startswith("<think>"):  # Unfinished thoughts may hold a draft, which is no answer.
        return {}
    try:
        found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return {}
    return found


def _checked(name: str, entry: Mapping[str, Any], lines: Sequence[Line]) -> Verdict | DropReason:
    finding = _ANSWERS.get(str(entry.get("finding")).strip().lower())
    if finding == "unscoreable":
        return Verdict(name, finding)
    penalty = _penalty(entry.get("penalty") or 0)
    evidence = entry.get("evidence") or []
    quotes = [evidence] if isinstance(evidence, str) else evidence
    if not isinstance(quotes, list) or not all(isinstance(quote, str) for quote in quotes):
        return "malformed"
    if finding is None or penalty is None or (finding == "no" and penalty):
        return "malformed"
    must_quote = QUESTIONS[name].must_quote
    # Where both parties said the same words, credit them to the one that the verdict is about, at the latest time.
    candidates = sorted(lines, key=lambda line: (line.role != must_quote, -line.position))
    located = [_locate(quote, candidates) for quote in quotes[:MAX_QUOTES] if quote.strip()]
    found = list(dict.fromkeys(filter(None, located)))
    if None in located:
        return "quote_not_found"
    if finding == "yes" and not found:
        return "no_evidence"
    if finding == "yes" and must_quote and all(line.role != must_quote for line, _ in found):
        return "wrong_speaker"
    positions = tuple(sorted({line.position for line, _ in found}))
    return Verdict(name, finding, penalty, tuple(words[:QUOTE_CHARS] for _, words in found), positions)


def _penalty(value: Any) -> float | None:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return None if math.isnan(number) else min(max(0.0, number), float(MAX_PENALTY))


def _locate(quote: str, lines: Sequence[Line]) -> tuple[Line, str] | None:
    """The line that holds a quote, and the transcript's own spelling of it. Case, spacing and quote marks may vary."""
    wanted = _LINE_START.sub("", " ".join(quote.split())).translate(_PLAIN_MARKS).strip("\"' .…")
    if not wanted:
        return None
    # A fragment such as "the" is in every transcript, so a short quote must be a whole message.
    is_short = len(wanted.encode(errors="replace")) < _MIN_QUOTE_BYTES
    folded = _folded(wanted)
    for line in lines:
        for part in _OUR_MARKS.split(line.text):
            start = _folded(part).find(folded)
            if start >= 0 and not (is_short and len(line.text.strip("\"' .…!?")) > len(wanted)):
                return line, part[start : start + len(wanted)]
    return None


def _folded(text: str) -> str:
    # U+0130 is the one letter whose lower case is longer, which would shift every offset after it.
    return text.translate(_PLAIN_MARKS).replace("İ", "i").lower()

"""Tells the numbers that drift (clocks, counters) from those that name something (steps, prices, invoices).

A number in doubt is kept: a replay that stops costs less than one that acts on the wrong record.
"""

import re

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_UNIT = r"(?:[mµn]?s|[mhd]|(?:millisecond|sec|second|min|minute|hr|hour|day|week|month|year)s?)"
_SPAN = rf"\d{{1,9}}(?:[.,]\d{{1,20}})? ?{_UNIT}\b"
_TIME = re.compile(
    r"(?<![\w.])(?:"
    r"(?:\d{4}-\d\d-\d\dt)?\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,9})?(?: ?[ap]\.?m\b\.?)?(?:z\b|[+-]\d\d:?\d\d)?"
    r"|(?P<date>\d{4}[-/]\d\d?[-/]\d\d?|\d\d?/\d\d?/\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}"
    rf"|{_WEEKDAY}(?:{_MONTH} \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? {_MONTH})(?:,? \d{{4}})?\b)"
    rf"|(?:(?:about |less than )?(?:an?|a few|\d{{1,9}}) ?{_UNIT}|moments) ago|just now"
    rf"|{_SPAN}(?:,? {_SPAN}){{0,3}}(?: ago)?"
    r"|1\d{12}\b"  # Milliseconds since 1970.
    r")"
)
_TIME_HINT = re.compile(r"\d|ago|just now")
_NUMBER = re.compile(r"(?<![\w.,/-])\d{1,15}(?:[.,]\d{1,9}){0,4}[km]?\+?(?![\w/-])( ?%| [^\W\d]{2,30})?")
_WORD = re.compile(r"[^\W\d]+")
_WORD_AND_NUMBER = re.compile(r"\b([^\W\d]{1,30}) (\d{1,15})\b")
_NAMING = frozenset(
    "step page stage level screen part chapter section question slide item row record entry order invoice ticket "  # noqa: SIM905
    "issue case account customer user id no number version room seat option tab of total amount price quantity qty "
    "result code port schritt seite étape paso página".split()
)
_COUNTING = frozenset(
    "count counter tick unread online inbox cart basket pending remaining left queue queued new uptime elapsed "  # noqa: SIM905
    "timer countdown clock time updated refreshed visit visitor view load seen score active more people".split()
)
_NOT_PLURAL = frozenset({"is", "was", "has", "as", "its", "this", "status", "plus", "minus", "equals", "bus"})
_CURRENCY = frozenset({"usd", "eur", "gbp", "chf", "jpy", "dollars", "euros", "pounds"})
_BARE_NUMBER_IS_DATA = frozenset({"cell", "table cell", "heading", "output", "definition", "title"})
_ALWAYS_DRIFTING = frozenset({"timer", "marquee", "progressbar", "progress bar"})


def steady(text: str, role: str = "text", *, control: bool = False, decisive: bool = False) -> str:
    """The text with each drifting part replaced by `#`. Text with no such part is returned unchanged.

    In `decisive` text, such as a confirmation, counts and dates say what is about to happen.
    """
    folded = text.casefold()
    if not _TIME_HINT.search(folded):
        return text
    decisive = decisive or folded.endswith("?")
    masked = _TIME.sub(lambda time: time["date"] if decisive and time["date"] else "#", folded)
    if role in _ALWAYS_DRIFTING:
        masked = re.sub(r"\d+", "#", masked)
    elif not decisive:
        bare_is_data = control or role in _BARE_NUMBER_IS_DATA
        masked = _NUMBER.sub(lambda number: _mask_count(number, bare_is_data), masked)
    return text if masked == folded else masked


def dates_in(text: str) -> list[str]:
    return [time["date"] for time in _TIME.finditer(text.casefold()) if time["date"]]


def naming_numbers(text: str) -> list[str]:
    """The numbers that `steady` would ignore, but that may say which record is meant: "09:00", "5 m", "Series 3"."""
    folded = text.casefold()
    if not _TIME_HINT.search(folded):
        return []
    times = [time[0] for time in _TIME.finditer(folded) if not time[0].endswith(("ago", "just now"))]
    numbered = _WORD_AND_NUMBER.findall(_TIME.sub("#", folded))
    return [*times, *(number for word, number in numbered if _is_plural(word))]


def counts_things(label: str) -> bool:
    """Whether a bare number under this label is a count, as under "Comments" or "Unread"."""
    return any(map(_is_countable, _WORD.findall(label[-40:].casefold())[-1:]))


def names_a_number(text: str) -> bool:
    """Whether a bare number after this text is a name, as after "Order"."""
    words = _WORD.findall(text[-40:].casefold())
    return bool(words) and words[-1] in _NAMING


def _mask_count(number: re.Match[str], bare_is_data: bool) -> str:
    before = number.string[max(0, number.start() - 40) : number.start()].rstrip()
    after = number.string[number.end() : number.end() + 30].lstrip()
    noun = (number[1] or "").strip()
    words = _WORD.findall(before)[-2:] if before[-1:].isalpha() or before.endswith((":", "=")) else []
    if before.endswith(tuple("$€£¥₹#№")) or after.startswith(tuple("$€£¥₹")) or noun in _CURRENCY:
        return number[0]
    if noun == "of" or (words and words[-1] in _NAMING):
        return number[0]
    follows_count = any(map(_is_countable, words[-2 if before.endswith(":") else -1 :]))
    if noun:
        next_word = after.partition(" ")[0].rstrip(".,")
        counts = noun == "%" or number[0].startswith("1 ") or _is_countable(noun) or _is_plural(next_word)
        # Without its ending, so that "1 entry" and "2 entries" are one counter.
        return "# " + re.sub(r"(?:ies|es|s|e|y)$", "", noun) if counts or follows_count else number[0]
    in_brackets = before.endswith(("(", "[")) and after.startswith((")", "]"))
    bare = not _WORD.search(before + after)
    return "#" if in_brackets or follows_count or (bare and not bare_is_data) else number[0]


def _is_countable(word: str) -> bool:
    return word in _COUNTING or _is_plural(word)


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith("ss") and word not in _NOT_PLURAL

"""Prepares text and queries so that SQLite's full-text search finds the same words in both."""

import re
import unicodedata

from pulse_sessions.text import printable

TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*' separators '\ufe0e\ufe0f'"
"""Ignores case, accents and English endings. Marks (M*) belong to a word, as the vowels of Hindi do."""

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean put no space between words, or between a word and its
# endings. Each of their characters is indexed as a word of its own, and a query is then a phrase of characters.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
    "\U00020000-\U000323af]+"
)
# A control character, which printable text never holds, so taking it out restores the text.
_BREAK = "\x1f"
_TERM = re.compile(r'["“„]([^"“”]*)["”“]|(\S+)')
_MOST_TERMS = 64
# The endings that Porter's stemmer removes or rewrites. Each may be followed by another, as in "norm-al-ization".
_ENDINGS = (
    "ing", "ings", "ed", "ies", "ied", "ational", "ation", "ated", "ating", "ator", "ative", "ate", "tional", "ion",
    "ization", "izing", "ized", "izer", "ance", "ancy", "ence", "ency", "ently", "ent", "ant", "ement", "ment", "ably",
    "able", "ible", "ability", "ibility", "bility", "ality", "ally", "alism", "alize", "al", "ical", "ically", "icate",
    "ication", "icity", "ic", "ively", "iveness", "ivity", "ive", "ity", "ously", "ousness", "ous", "fulness", "ful",
    "ness", "ism", "er",
)  # fmt: skip
_ASCII = bytes(range(128))


def with_breaks(text: str) -> str:
    """Printable text as it is indexed."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    # Most such text has only a few symbols outside ASCII, and searching only those is much faster.
    if not _UNSPACED.search(text.encode().translate(None, _ASCII).decode()):
        return text
    return _UNSPACED.sub(lambda run: _BREAK + _BREAK.join(run[0]) + _BREAK, text)


def without_breaks(text: str) -> str:
    """Indexed text as it is shown."""
    return text.replace(_BREAK, "")


def match_expression(query: str) -> str:
    """An FTS5 expression that needs every word and "quoted phrase" of a query. Empty if the query has no word.

    Each term is passed as a string, so nothing that the user types is read as FTS5's own syntax.
    """
    terms = []
    for phrase, word in _TERM.findall(printable(query)):
        if any(character.isalnum() for character in phrase or word):
            text = with_breaks(phrase or word).replace('"', " ")
            terms.append(_with_any_ending(text.rstrip("*")) if text.endswith("*") else _string(text))
    return " AND ".join(list(dict.fromkeys(terms))[:_MOST_TERMS])


def _with_any_ending(start: str) -> str:
    """An expression for the words that begin with `start`.

    The index holds stems, and FTS5 stems a prefix too, so a plain prefix query misses two kinds of word. `configurat`
    is longer than the stem of "configuration", so each ending that it may have cut short is completed. And `key`
    becomes "kei", with which "keyboard" does not begin; `keye` becomes "key".
    """
    start = start.lower()
    whole = {start + end[cut:] for end in _ENDINGS for cut in range(1, len(end)) if start.endswith(end[:cut])}
    if len(start) > 2 and start[-1] == start[-2]:  # "runn" is longer than the stem of "running".
        whole.add(f"{start}ing")
    starts = [start, f"{start}e"] if start.endswith("y") else [start]
    return f"({' OR '.join([*(f'{_string(each)}*' for each in starts), *map(_string, sorted(whole))])})"


def _string(text: str) -> str:
    return f'"{text}"'

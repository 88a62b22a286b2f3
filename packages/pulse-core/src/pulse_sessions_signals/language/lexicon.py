"""The phrase lists in force for a session: English, the languages that it uses, and the user's own.

The syntax of the data files is described at the top of `phrases/en.txt`.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

from pulse_sessions import PulseError, Settings, Turn, View

from pulse_sessions_signals.language.words import BREAK, Words, is_unspaced, split

_LATIN, _OWN_SCRIPT = ("de", "es", "fr", "pt"), ("ru", "zh", "ja")
LANGUAGES = ("en", *_LATIN, *_OWN_SCRIPT)
_UNSPACED = ("zh", "ja")
_PLAIN_LETTERS = str.maketrans("áàâãäçéèêëíîïñóôõöúùûü", "aaaaaceeeeiiinoooouuuu")
_SAMPLED_PROMPTS, _SAMPLED_REPLIES, _SAMPLED_CHARACTERS = 40, 8, 200
_TERSE, _SHORT_SAMPLE = 5, 120
_KNOWN_SHARE = 0.25

OwnPhrases = tuple[tuple[str, tuple[str, ...]], ...]


class Phrases:
    """One list, indexed by each phrase's two longest words so that a search is little more than set intersections."""

    def __init__(self, needles: Iterable[str]) -> None:
        self._by_word: dict[str, dict[str, list[str]]] = {}
        self._partial: list[str] = []
        for needle in needles:
            # A phrase that is open at one end, such as "did not pass*", has only part of a word there.
            whole_words = [word for word in needle.split(" ")[1:-1] if word != BREAK]
            if longest := sorted(whole_words, key=len)[-2:]:
                self._by_word.setdefault(longest[-1], {}).setdefault(longest[0], []).append(needle)
            else:
                self._partial.append(needle)
        self._keys = frozenset(self._by_word)
        self._ascii_partial = [needle for needle in self._partial if needle.isascii()]

    def __call__(self, words: Words) -> list[str]:
        """The phrases that occur, each as it stands in `words.text`."""
        text, present = words.text, words.all
        found: list[str] = []
        for key in self._keys & present:
            for second, needles in self._by_word[key].items():
                if second in present:
                    for needle in needles:
                        if needle in text:
                            found.append(needle)
        if self._partial:
            found += filter(text.__contains__, self._ascii_partial if text.isascii() else self._partial)
        return found

    def spans(self, words: Words) -> list[tuple[int, int]]:
        """Where phrases occur in `words.text`, in order, counting overlapping ones once."""
        if not (needles := self(words)):
            return []
        every = []
        for needle in needles:
            lead, size = len(needle) - len(needle.lstrip(" .")), len(needle.strip(" ."))
            at = words.text.find(needle)
            while at >= 0:
                every.append((at + lead, at + lead + size))
                at = words.text.find(needle, at + 1)
        spans: list[tuple[int, int]] = []
        for start, end in sorted(every, key=lambda span: (span[0], -span[1])):
            if not spans or start >= spans[-1][1]:
                spans.append((start, end))
        return spans

    def opens(self, words: Words) -> bool:
        """Whether the text starts with one of the phrases."""
        return any(words.text.find(needle) <= len(" . ") for needle in self(words))


class Lexicon(dict[str, Phrases]):
    """Lists by name, each built on first use. `a+b` names two lists as one."""

    def __init__(self, languages: tuple[str, ...], own: OwnPhrases) -> None:
        self.languages = languages
        self._own = dict(own)

    def __missing__(self, name: str) -> Phrases:
        needles: list[str] = []
        for part in name.split("+"):
            needles += (needle for language in self.languages for needle in _needles(language, part))
            needles += filter(str.strip, map(_literal, self._own.get(part, ())))
        self[name] = Phrases(needles)
        return self[name]

    def affirms(self, name: str, words: Words) -> bool:
        """Whether a phrase of the list occurs in a clause that does not negate it."""
        return any(not self.negates(words, start, end) for start, end in self[name].spans(words))

    def clauses(self, words: Words) -> Iterator[Words]:
        """The parts between punctuation and conjunctions."""
        for clause in map(Words, words.text.split(" . ")):
            cuts = [0, *(end for _, end in self["conjunction"].spans(clause)), len(clause.text)]
            yield from (Words(clause.text[start:end]) for start, end in itertools.pairwise(cuts))

    def can_read(self, words: Words) -> bool:
        """Whether a text is in one of its languages: the lists hold a fair share of the words in any such prose."""
        if is_unspaced(words.text.lstrip(" .abcdefghijklmnopqrstuvwxyz")):
            return not set(_UNSPACED).isdisjoint(self.languages)
        plain = [word for word in words.all if word.isalpha() or (word[0].isalpha() and not word.isascii())]
        if len(plain) < _TERSE and all(map(str.isascii, plain)):
            return True
        # The shortest words are common to many languages, and so show nothing.
        telling = {word for word in plain if len(word) > 2}
        known = max(len(telling & _vocabulary(language)) for language in self.languages)
        return known >= _KNOWN_SHARE * len(telling)

    def negates(self, words: Words, start: int, end: int) -> bool:
        """Whether the clause around this span of `words.text` has a negation."""
        before = words.text[max(0, start - 60) : start].rpartition(" . ")[2]
        after = words.text[end : end + 14].partition(" . ")[0]
        return bool(self["negation"](Words(before)) or self["negation_after"](Words(after)))


def lexicon(view: View) -> Lexicon:
    """The phrase lists for this session."""
    return view.derive(_of_session)


def _of_session(view: View) -> Lexicon:
    turns = itertools.chain(_spread(view.prompts, _SAMPLED_PROMPTS), _spread(view.replies, _SAMPLED_REPLIES))
    sample = Words("\n".join(turn.text[:_SAMPLED_CHARACTERS] for turn in turns))
    # In a long sample, a single word of another language is likely a name or a piece of code.
    needed = 1 if sample.count <= _SHORT_SAMPLE else 2
    others = [language for language in _LATIN if len(_marks(language) & sample.all) >= needed]
    if not sample.text.isascii():
        others += [language for language in _OWN_SCRIPT if not _marks(language).isdisjoint(sample.text)]
    # A short prompt may not reveal its language. Try several, or requested work would be flagged as unasked.
    if not others and _marks("en").isdisjoint(sample.all):
        if any(map(is_unspaced, sample.all)):
            others += _UNSPACED
        elif sample.count >= _TERSE:
            others += _LATIN
    elif (
        not others
        and needed == 1
        and not sample.text.isascii()
        and sample.text.translate(_PLAIN_LETTERS) != sample.text
    ):
        # Words such as "on" and "a" are not only English, so an accented letter outweighs them.
        others += _LATIN
    return _shared(("en", *others), own_phrases(view.settings))


def _spread(turns: tuple[Turn, ...], count: int) -> tuple[Turn, ...]:
    return turns[:: -(len(turns) // count + 1)]


_shared = functools.lru_cache(maxsize=32)(Lexicon)


def own_phrases(settings: Settings) -> OwnPhrases:
    """The `[phrases]` table, checked."""
    table = settings.table("phrases")
    for name, phrases in table.items():
        if name not in list_names():
            raise PulseError(f"[phrases] has no list named {name}; choose from {', '.join(list_names())}")
        if not isinstance(phrases, list) or not all(isinstance(phrase, str) for phrase in phrases):
            raise PulseError(f"the setting phrases.{name} must be a list of text, not {phrases!r}")
    return tuple((name, tuple(phrases)) for name, phrases in table.items())


def list_names() -> list[str]:
    return sorted(_sections("en").keys() - {"marks"})


@functools.cache
def _sections(language: str) -> dict[str, str]:
    text = Path(__file__).with_name("phrases").joinpath(f"{language}.txt").read_text(encoding="utf-8")
    return dict(section.split("]", 1) for section in text.split("\n[")[1:])


@functools.cache
def _marks(language: str) -> frozenset[str]:
    return frozenset(_sections(language)["marks"].split())


@functools.cache
def _vocabulary(language: str) -> frozenset[str]:
    lines = (line for section in _sections(language).values() for line in section.splitlines())
    text = " ".join(line for line in lines if not line.startswith("#")).replace("_", " ")
    return frozenset(split(f"{text} {text.translate(_PLAIN_LETTERS)}"))


def _needles(language: str, name: str) -> Iterator[str]:
    for line in _sections(language).get(name, "").splitlines():
        if line and not line.startswith("#"):
            for entry in line.replace("'", "").split(" | "):
                for needle in _expand(entry, "" if language in _UNSPACED else " "):
                    yield needle
                    if not needle.isascii() and (plain := needle.translate(_PLAIN_LETTERS)) != needle:
                        yield plain


def _expand(entry: str, space: str) -> Iterator[str]:
    opening = " . " if entry.startswith("^") else space
    closing = " . " if entry.endswith("$") else "" if entry.endswith("*") else space
    slots = [[*slot[:-1].split("/"), ""] if slot[-1] == "?" else slot.split("/") for slot in entry.strip("^$*").split()]
    for choice in itertools.product(*slots):
        yield opening + space.join(filter(None, choice)).replace("_", " ").replace(",", " .") + closing


def _literal(phrase: str) -> str:
    text = " ".join(split(phrase)).strip(" .")
    return text if is_unspaced(text) else f" {text} "

"""Compares the text that was learned with the text on screen, allowing for a replay's own inputs."""

import functools
import re
from collections.abc import Callable, Iterable

import attrs

from pulse_sessions_browser.screens.observation import Line, shown
from pulse_sessions_browser.screens.typed import MASK, TypedValues
from pulse_sessions_browser.screens.volatile import steady

_SUCCESS = re.compile(
    r"\b(?:success\w*|saved|created|added|updated|changed|deleted|removed|sent|submitted|completed?|done|finished"
    r"|confirmed|approved|booked|placed|uploaded|attached|archived|restarted|received|thanks?"
    r"|gespeichert|erfolgreich|enregistrée?|succès|guardad[oa]|éxito)\b|成功|保存しました",
    re.IGNORECASE,
)
_FAILURE = re.compile(
    r"\b(?:errors?|fail(?:ed|ure)|invalid|denied|refused|rejected|forbidden|unable|cannot|can.t|could ?n.?t|could not"
    r"|not (?:been )?(?:saved|sent|allowed|found)|already (?:exists|taken)|went wrong|try again|is required"
    r"|fehler|fehlgeschlagen|erreur|échec)\b|失败|失敗",
    re.IGNORECASE,
)
_WORD_WITH_DIGIT = re.compile(r"\b((?:step|page|stage|part|question) \d+)|[\w-]*\d[\w-]*(?:[.,]\d+)*|[\w-]+")
_SHORTEST_ECHO = 3
"""A shorter value, such as a quantity of 2, turns up on a page by chance."""


def tells_of_success(text: str) -> bool:
    return bool(_SUCCESS.search(text)) and not tells_of_failure(text)


def tells_of_failure(text: str) -> bool:
    return bool(_FAILURE.search(text))


@functools.lru_cache(maxsize=65536)
def comparable(text: str, any_number: bool = False) -> str:
    """The text in lower case, without clocks and counters. With `any_number`, only step numbers are left."""
    text = steady(shown(text), control=True).casefold()
    return _WORD_WITH_DIGIT.sub(_mask_number, text) if any_number else text


def _mask_number(word: re.Match[str]) -> str:
    return word[0] if word[1] or not any(map(str.isdigit, word[0])) else "#"


def echo_mask(values: Iterable[str]) -> TypedValues:
    """A mask for just these values, to find where a page shows them."""
    return TypedValues(value for value in values if len(value.strip()) >= _SHORTEST_ECHO)


def literal_mask(value: str) -> Callable[[str], str]:
    """Masks the value only where it shows letter for letter, in any case. "jo-ann" is not "jo.ann"."""
    pattern = re.compile(rf"(?<![a-z0-9]){re.escape(' '.join(value.split()))}(?![a-z0-9])", re.IGNORECASE)
    return functools.partial(pattern.sub, MASK) if value.strip() else str


@attrs.frozen
class Wording:
    """How a replay's screens may differ in wording from the learned ones."""

    inputs: TypedValues = attrs.field(factory=TypedValues)
    """The values of this replay, which may stand wherever the learned text has `[typed]`."""
    replacements: tuple[tuple[str, str], ...] = ()
    """The learned row's words, each with those of the row that an input chose instead."""
    any_number: bool = False
    """The replay made or chose its own record, so the numbers that name a record will differ."""

    def learned(self, text: str) -> str:
        """Learned text, as it should now compare."""
        return comparable(self.replaced(text), self.any_number)

    def live(self, text: str, masked: str) -> set[str]:
        """Each way to read text on screen. What was masked as typed may be the page's own words, and the reverse."""
        return {comparable(form, self.any_number) for form in {text, masked, self.inputs.mask(text)}}

    def of_line(self, line: Line) -> set[str]:
        return self.live(line.element.label, line.label)

    def differs_only_in_inputs(self, learned: str, live: str) -> bool:
        """True for "Size: Large" and "Size: Small" when an input is "Small". A list's options are stored unmasked."""
        parts = comparable(self.inputs.mask(live), self.any_number).split(MASK)
        if len(parts) == 1 or not any(map(str.isalpha, "".join(parts))):
            return False
        text, (first, *middle, last) = self.learned(learned), parts
        return text.startswith(first) and text.endswith(last) and all(part in text for part in middle)

    def replaced(self, text: str) -> str:
        if not self.replacements:
            return text
        new_by_old = {old.casefold(): new for old, new in self.replacements}
        choices = "|".join(map(re.escape, sorted(new_by_old, key=len, reverse=True)))
        return re.sub(rf"(?i)(?<!\w)(?:{choices})(?!\w)", lambda old: new_by_old.get(old[0].casefold(), old[0]), text)

    def for_other_record(self, pairs: Iterable[tuple[str, str]] = ()) -> "Wording":
        """The wording once the replay has made or chosen a record, whose words replace the learned one's."""
        differing = tuple((old, new) for old, new in pairs if old and old != new and MASK not in old)
        return Wording(self.inputs, (*differing, *self.replacements), any_number=True)

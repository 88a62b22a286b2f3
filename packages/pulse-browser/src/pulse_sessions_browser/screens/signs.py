"""Learns what showed that a step had worked, and looks for the same sign in a replay."""

import re
from collections import Counter
from collections.abc import Iterable

import attrs

from pulse_sessions_browser.maps.model import Sign
from pulse_sessions_browser.screens.observation import Line, Observation, shown
from pulse_sessions_browser.screens.rows import has_letters, is_state, parts_of
from pulse_sessions_browser.screens.structure import is_data, is_heading, mismatch, snapshot
from pulse_sessions_browser.screens.typed import MASK, TypedValues
from pulse_sessions_browser.screens.wording import Wording, comparable, tells_of_failure, tells_of_success

_TEXT_LIMIT = 12
_MESSAGE = re.compile(
    r"^(?!recently|last|date).*(?:ed|sent|done|complete|successful(?:ly)?)$|[.!]$|^thank", re.IGNORECASE
)
"""How a message of success is worded: "Contact saved", unlike the title "Saved contacts"."""
_REFUSAL = re.compile(
    r"(?:error\b ?[:!]|sorry\b|(?:we )?(?:could ?n.?t|could not|cannot|unable to|failed to) |something went wrong)",
    re.IGNORECASE,
)
"""How a failure begins where the markup does not call it a notice."""
_NOT_STORED = re.compile(
    r"(?:not|n.t|(?:failed|unable) to) (?:be |been )?(?:save|store|sen[dt]|update|create|add)", re.IGNORECASE
)
"""A failure that outweighs a message of success beside it."""
_NONE_OF_THEM = re.compile(r"(?<![\w.,:/-])0 [^\W\d]")


def learn_sign(before: Observation, after: Observation, used: Line | None, typed: TypedValues, *, writes: bool) -> Sign:
    """Picks the best evidence among what a step changed. `typed` masks the values that the step submitted."""
    moved = bool(mismatch(snapshot(after), before, Wording()))
    new = _new_lines(before, after)
    warnings = tuple(shown(line.label) for line in _failures(before, after))[:_TEXT_LIMIT]
    sign = Sign(moved=moved, changed=differs(before, after), usual_warnings=warnings)
    if not writes:
        return sign if moved else _with_texts(sign, [line for line in new if _is_lasting_part(line)], typed)
    texts = [line for line in new if not line.element.actionable and (_is_notice(line) or not line.element.row_id)]
    echoes = [line for line in new if typed.mask(line.element.label) != line.element.label]
    if in_rows := [line for line in echoes if line.element.row_id and not _is_notice(line)]:
        alone = any(_fills_cell(typed.mask(line.element.label)) for line in in_rows)
        with_row = attrs.evolve(sign, new_row=True, value_fills_cell=alone)
        sign = with_row if _has_new_row(with_row, typed, before, after) else sign
    confirming = [line for line in texts if line in echoes or _confirms(line, sign)]
    if confirming or sign.new_row:
        notices = list(filter(_is_notice, confirming))
        announced = any(tells_of_success(line.label) for line in notices)
        return _with_texts(attrs.evolve(sign, announced=announced), notices or confirming, typed)
    if moved:
        return sign
    if used and _count(used, after) < _count(used, before):
        return attrs.evolve(sign, control_changed=True)
    notices = [line for line in new if _is_notice(line)]
    return _with_texts(sign, notices or [line for line in new if not is_data(line) or is_state(line.label)], typed)


def with_late_parts(sign: Sign, half: Observation, whole: Observation) -> Sign:
    """The sign of a step whose screen was finished later. A replay waits for the parts that came last."""
    late = [line for line in _new_lines(half, whole) if _is_lasting_part(line)]
    sign = attrs.evolve(sign, late=True)
    return sign if sign.texts or sign.new_row else _with_texts(sign, late, TypedValues())


def has_grown(half: Observation, whole: Observation) -> bool:
    """Whether a screen kept its headings and controls and gained more than data, as when it is drawn in parts."""
    lost, gained = _new_lines(whole, half), _new_lines(half, whole)
    return not any(map(_is_lasting_part, lost)) and any(map(_is_lasting_part, gained))


def differs(before: Observation, after: Observation) -> bool:
    """Whether anything changed, even a counter or the query, which a screen's id ignores."""
    if before.content != after.content or before.reading.url != after.reading.url:
        return True
    return any(old.element.label != new.element.label for old, new in zip(before.lines, after.lines, strict=True))


@attrs.frozen
class Evidence:
    """Looks for a step's sign on the screens that follow it."""

    sign: Sign
    before: Observation
    used: Line | None
    wording: Wording
    writes: bool = True
    """Only a write can be refused. A link may well lead to a page about failures."""

    def appeared(self, seen: Observation) -> bool:
        """Whether the learned text or row has come since the step."""
        if self.sign.new_row and _has_new_row(self.sign, self.wording.inputs, self.before, seen):
            return True
        return bool(self.sign.texts) and bool(self._matches(seen) - self._matches(self.before))

    def refusal(self, seen: Observation) -> str:
        """The new message which says that the step failed, if there is one."""
        usual = {comparable(self.wording.replaced(text), True) for text in self.sign.usual_warnings}
        new = _failures(self.before, seen) if self.writes else []
        failures = [line for line in new if comparable(line.label, True) not in usual]
        if failures and self.appeared(seen):
            failures = list(filter(_is_notice, failures))
            if any(map(tells_of_success, self.sign.texts)):
                failures = [line for line in failures if _NOT_STORED.search(line.label)]
        return shown(failures[0].label)[:120] if failures else ""

    def lacking(self, seen: Observation) -> str:
        """Why the screen does not show that the step worked. Empty if it does."""
        sign = self.sign
        if refusal := self.refusal(seen):
            return f'the app says "{refusal}"'
        if self.appeared(seen):
            return ""
        expects_row = sign.new_row and self.wording.inputs.latest
        # A message that is left from the last run cannot appear again, so there any change has to do.
        if expects_row or (sign.texts and not self._matches(seen)):
            wanted = f'"{sign.texts[0][:80]}"' if sign.texts else "a row with the typed value"
            return f"{wanted} did not appear"
        if sign.control_changed and self.used and _count(self.used, seen) >= _count(self.used, self.before):
            return "the control did not change"
        return "nothing changed" if sign.changed and not differs(self.before, seen) else ""

    def _matches(self, seen: Observation) -> Counter[str]:
        """The lines that read like the sign. Where that shows a typed value, it must be one of this replay's."""
        wording = attrs.evolve(self.wording, any_number=True)
        wanted = {(wording.learned(text), _did_nothing(text)) for text in self.sign.texts}
        found: Counter[str] = Counter()
        for line in seen.lines:
            label = line.element.label
            own = wording.inputs.mask(label)
            is_ours = own != label or not wording.inputs.latest
            forms = {label, own, line.label, wording.inputs.mask(line.label)} if is_ours else {label}
            if any((comparable(_with_state(form, line), True), _did_nothing(form)) in wanted for form in forms):
                found[label] += 1
        return found


def _with_texts(sign: Sign, lines: Iterable[Line], typed: TypedValues) -> Sign:
    def text(line: Line) -> str:
        return _with_state(shown(typed.mask(line.label)), line)

    return attrs.evolve(sign, texts=tuple(dict.fromkeys(map(text, lines)))[:_TEXT_LIMIT])


def _with_state(text: str, line: Line) -> str:
    element = line.element
    if element.editable:
        return f"{text} ({'filled' if element.state else 'empty'})"
    state = "selected" if element.selected else "disabled" if element.disabled else element.state
    return f"{text} ({state})" if state else text


def _new_lines(before: Observation, after: Observation) -> list[Line]:
    """The lines that `after` has more of, apart from changed numbers."""

    def key(line: Line) -> tuple[str, str]:
        return line.element.role, _with_state(comparable(line.element.label, True), line)

    left = Counter(map(key, before.lines))
    new = []
    for line in after.lines:
        left[key(line)] -= 1
        if left[key(line)] < 0:
            new.append(line)
    return new


def _confirms(line: Line, sign: Sign) -> bool:
    """Whether the line tells of success. A list's own words, such as a column called Created, show either way."""
    if _is_notice(line) or not (sign.moved and sign.new_row):
        return tells_of_success(line.label)
    element = line.element
    return (
        tells_of_success(line.label)
        and not element.is_term
        and not element.region
        and bool(_MESSAGE.search(line.label))
    )


def _did_nothing(text: str) -> bool:
    """True for "0 rows updated", which is otherwise the same message as "1 row updated"."""
    return bool(_NONE_OF_THEM.search(text)) and tells_of_success(text)


def _failures(before: Observation, after: Observation) -> list[Line]:
    """The new messages that tell of failure in the app's own words, and not by quoting a typed value."""

    def is_failure(line: Line) -> bool:
        element = line.element
        if _is_notice(line):
            return tells_of_failure(line.label)
        is_plain_text = not (element.actionable or element.row_id or element.region or element.role == "heading")
        return is_plain_text and bool(_REFUSAL.match(line.label))

    found = list(filter(is_failure, after.lines))
    new = {id(line) for line in _new_lines(before, after)} if found else set()
    return [line for line in found if id(line) in new]


def _has_new_row(sign: Sign, typed: TypedValues, before: Observation, after: Observation) -> bool:
    """Whether more rows show a typed value than before. A list's only row may not look like a row."""

    def shows_value(line: Line) -> bool:
        text = typed.mask(line.element.label)
        if _is_notice(line) or text == line.element.label or tells_of_failure(text):
            return False
        return _fills_cell(text) or (bool(line.element.row_id) and not sign.value_fills_cell)

    return bool(typed.latest) and sum(map(shows_value, after.lines)) > sum(map(shows_value, before.lines))


def _fills_cell(masked: str) -> bool:
    return any(MASK in part and not has_letters(part.replace(MASK, "")) for part in parts_of(masked))


def _is_notice(line: Line) -> bool:
    return line.element.region == "notice"


def _is_lasting_part(line: Line) -> bool:
    return (line.element.actionable or is_heading(line)) and not is_data(line)


def _count(used: Line, seen: Observation) -> int:
    """How many lines have the used line's role, label and state."""

    def key(line: Line) -> tuple[str, str]:
        return line.element.role, _with_state(line.element.label, line)

    return [key(line) for line in seen.lines if line.element.actionable].count(key(used))

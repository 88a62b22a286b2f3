"""Learns what showed that a step had worked, and looks for the same sign in a replay."""

from collections import Counter
from collections.abc import Iterable

import attrs

from pulse_sessions_browser.maps.model import Sign
from pulse_sessions_browser.screens.observation import Line, Observation, shown
from pulse_sessions_browser.screens.rows import is_state
from pulse_sessions_browser.screens.structure import is_data, is_heading, mismatch, snapshot
from pulse_sessions_browser.screens.typed import TypedValues
from pulse_sessions_browser.screens.wording import Wording, comparable, tells_of_failure, tells_of_success

_TEXT_LIMIT = 12


def learn_sign(before: Observation, after: Observation, used: Line | None, typed: TypedValues, *, writes: bool) -> Sign:
    """Picks the best evidence among what a step changed. `typed` masks the values that the step submitted."""
    moved = bool(mismatch(snapshot(after), before, Wording()))
    new = _new_lines(before, after)
    sign = Sign(moved=moved, changed=differs(before, after), shows_failure=bool(_failures(new)))
    if not writes:
        return sign if moved else _with_texts(sign, [line for line in new if _is_lasting_part(line)], typed)
    texts = [line for line in new if not line.element.actionable and (_is_notice(line) or not line.element.row_id)]
    echoes = [line for line in new if typed.mask(line.element.label) != line.element.label]
    confirming = [line for line in texts if tells_of_success(line.label) or line in echoes]
    new_row = any(line.element.row_id for line in echoes) and _echoes(typed, after) > _echoes(typed, before)
    if confirming or new_row:
        return _with_texts(
            attrs.evolve(sign, new_row=new_row), list(filter(_is_notice, confirming)) or confirming, typed
        )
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

    def appeared(self, seen: Observation) -> bool:
        """Whether the learned text or row has come since the step."""
        typed = self.wording.inputs
        if self.sign.new_row and _echoes(typed, seen) > _echoes(typed, self.before):
            return True
        return bool(self.sign.texts) and bool(self._matches(seen) - self._matches(self.before))

    def lacking(self, seen: Observation) -> str:
        """Why the screen does not show that the step worked. Empty if it does."""
        sign = self.sign
        failures = [] if sign.shows_failure else _failures(_new_lines(self.before, seen))
        confirmed = self.appeared(seen)
        if failures and not (confirmed and any(map(tells_of_success, sign.texts))):
            return f'the app says "{shown(failures[0].label)[:120]}"'
        if confirmed:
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
        wanted = {wording.learned(text) for text in self.sign.texts}
        found: Counter[str] = Counter()
        for line in seen.lines:
            label = line.element.label
            own = wording.inputs.mask(label)
            is_ours = own != label or not wording.inputs.latest
            forms = {label, own, line.label, wording.inputs.mask(line.label)} if is_ours else {label}
            if any(comparable(_with_state(form, line), True) in wanted for form in forms):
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


def _failures(lines: list[Line]) -> list[Line]:
    return [line for line in lines if _is_notice(line) and tells_of_failure(line.element.label)]


def _echoes(typed: TypedValues, seen: Observation) -> int:
    """How many lines show a typed value, outside messages. A list's only row may not look like a row."""
    lines = [line.element.label for line in seen.lines if not _is_notice(line)] if typed.latest else []
    return sum(bool(typed.echoes(text)) and not tells_of_failure(typed.mask(text)) for text in lines)


def _is_notice(line: Line) -> bool:
    return line.element.region == "notice"


def _is_lasting_part(line: Line) -> bool:
    return (line.element.actionable or is_heading(line)) and not is_data(line)


def _count(used: Line, seen: Observation) -> int:
    """How many lines have the used line's role, label and state."""

    def key(line: Line) -> tuple[str, str]:
        return line.element.role, _with_state(line.element.label, line)

    return [key(line) for line in seen.lines if line.element.actionable].count(key(used))

"""Describes a step's control when it is learned, and finds it again on a screen whose data has changed."""

from collections.abc import Mapping
from typing import Literal
from urllib.parse import unquote

import attrs
from pulse_sessions import PulseError

from pulse_sessions_browser.maps.model import Control, Row, RowInput, bare_url
from pulse_sessions_browser.screens import records, rows
from pulse_sessions_browser.screens.observation import Line, Observation, digest, masked_url, shown
from pulse_sessions_browser.screens.typed import MASK, TypedValues
from pulse_sessions_browser.screens.volatile import dates_in, naming_numbers, steady
from pulse_sessions_browser.screens.wording import Wording, comparable, echo_mask, literal_mask

DEFAULT_ROW_INPUT = "row"
_TOGGLES = frozenset({"checkbox", "switch", "menuitemcheckbox", "check box", "toggle button"})


class NotFound(PulseError):
    """The control is missing or in doubt, though the page may still be changing."""


def describe(line: Line, seen: Observation, typed: Mapping[str, str], input_ref: str = "") -> Control:
    """`typed` has the values of the current job by input name. With `input_ref`, that input chooses the row."""
    element = line.element
    twins = _namesakes(seen, element.role, _icon(line), element.label)
    control = Control(
        role=element.role,
        label=shown(line.label),
        icon=_icon(line),
        destination=shown(masked_url(bare_url(element.destination), seen.typed)),
        switched_on=_switched_on(line),
        facts=records.facts(line, seen),
        options=records.options(line, seen),
    )
    others = [twin for twin in twins if twin is not line]
    row = _row(line, others, seen)
    _, row_input = _row_input(line, row, seen, typed, "")
    if not others and _names_itself(line, seen, input_ref) and (not row_input or MASK in row_input.label_pattern):
        row = Row(identity=rows.identity(line, seen, seen.typed.mask, [line]), text=row.text, match="label")
    row, row_input = _row_input(line, row, seen, typed, input_ref)
    if row_input:
        return attrs.evolve(control, row=row, row_input=row_input)
    is_link = element.destination and element.effect == "read"
    if is_link and others and all(twin.element.destination == element.destination for twin in others):
        index = next(index for index, twin in enumerate(twins) if twin is line)
        return attrs.evolve(control, position=(index, len(twins)))
    if not rows.in_row(line) or (element.region == "margin" and not others):
        return attrs.evolve(control, ambiguous=bool(_rivals(line, others)))
    rivals = [twin for twin in _rivals(line, others) if _is_under(row, twin, seen, Wording())]
    same_text = (rows.whole_text(twin, seen, with_clocks=True) == row.text for twin in rivals)
    return attrs.evolve(control, row=row, ambiguous=row.match == "text" and any(same_text))


def locate(control: Control, seen: Observation, wording: Wording, value: str | None, *, whole_row: bool) -> Line:
    """The one line that is this control. `value` is the row input's, and `whole_row` allows no change in the row."""
    name = f'"{control.label or control.role}"'
    if control.row and control.row_input and value is not None:
        found = _by_input(control, control.row, control.row_input, value, seen)
        name += f" in the row that the input '{control.row_input.ref}' names"
    elif control.row_input and control.row_input.typed:
        raise NotFound(f"the row of {name} showed a typed value, so inputs must give '{control.row_input.ref}'")
    elif control.ambiguous:
        raise NotFound(f"nothing but its position told {name} from another control, and the screen has changed")
    else:
        # A number in a label chooses a record, so it must be the learned one even after the replay has made its own.
        strict = attrs.evolve(wording, any_number=False)
        found = _namesakes(seen, control.role, control.icon, control.label, strict)
        if found and not (found := [line for line in found if _leads_as_learned(control, line, seen, wording)]):
            raise NotFound(f"{name} now leads elsewhere")
        if control.row:
            found = [line for line in found if _is_row(control.row, line, seen, wording, whole_row)]
            name += f' in the row "{", ".join(control.row.identity)[:120]}"'
        else:
            found = _outside_rows(control, found, seen)
    if len(found) != 1:
        raise NotFound(f"{name} matches {len(found)} controls" if found else f"there is no {name}")
    if control.switched_on is not None and _switched_on(found[0]) != control.switched_on:
        raise NotFound(f"{name} is already {'off' if control.switched_on else 'on'}, so the step would undo that")
    return found[0]


def names_another(control: Control, line: Line, seen: Observation) -> bool:
    """Whether a line on the unchanged screen stands for another record, by a time or number that ids ignore."""
    if control.row_input and control.row_input.typed:
        return False
    learned = (control.label, *(control.row.identity if control.row else ()))
    live = (shown(line.label), *(_readings(control.row, line, seen, seen.typed.mask)[0] if control.row else ()))
    if line.element.effect == "read":  # The label of a link or tab often has a count, as in "Issues 12".
        learned, live = (tuple(text for text in texts if text != texts[0]) for texts in (learned, live))
    return naming_numbers(" | ".join(learned)) != naming_numbers(" | ".join(live))


def renamed(control: Control, line: Line, seen: Observation) -> list[tuple[str, str]]:
    """Pairs the learned row's cells and address with those of the row that an input chose."""
    cells = zip(control.row.identity, _readings(control.row, line, seen, str)[0], strict=False) if control.row else ()
    old_path, new_path = (unquote(bare_url(url)).split("/") for url in (control.destination, line.element.destination))
    return [*zip(old_path, new_path, strict=False), *cells]


def _row(line: Line, others: list[Line], seen: Observation) -> Row:
    identity, heading = rows.identity(line, seen, seen.typed.mask), _lasting_heading(line, seen)
    twins = _rivals(line, others)
    rivals = [rows.identity(twin, seen, seen.typed.mask) for twin in twins]
    shared = set(identity).intersection(*rivals) if rivals else set()
    alike = [twin for twin, cells in zip(twins, rivals, strict=True) if _comparable(cells) == _comparable(identity)]
    names = [index for index, cell in enumerate(identity) if cell not in shared and rows.has_letters(cell)]
    name_index = names[0] if names else 0
    match: Literal["name", "identity", "text"] = "identity"
    if any(not heading or _lasting_heading(twin, seen) == heading for twin in alike):
        match = "text"
    elif not others and (line.element.row_is_guessed or _is_own_link(line, identity[name_index], seen)):
        match = "name"
    text = rows.whole_text(line, seen, with_clocks=match == "text")
    return Row(identity=identity, text=text, name_index=name_index, match=match, heading=heading)


def _lasting_heading(line: Line, seen: Observation) -> str:
    """The heading above the line's list, unless rows move from it by themselves, as they do from "Today"."""
    has_own_path = line.element.effect == "read" and _is_own_link(line, shown(line.label), seen)
    if has_own_path or line.element.region == "margin" or not (heading := rows.heading_above(line, seen)):
        return ""
    text = shown(heading.label)
    return "" if rows.is_state(text) or dates_in(text) else text


def _is_under(row: Row, line: Line, seen: Observation, wording: Wording) -> bool:
    if not row.heading:
        return True
    heading = rows.heading_above(line, seen)
    # A list's only card does not look like a row, so there the heading above is the card's own.
    allowed = (row.heading, *(() if line.element.row_id else row.identity))
    return heading is not None and any(wording.learned(text) in wording.of_line(heading) for text in allowed)


def _names_itself(line: Line, seen: Observation, input_ref: str) -> bool:
    """Whether a control with a unique label needs no row, like an entry in a list of links.

    It must only read, so that the screen it opens is still checked, unless the caller said that its text is an input.
    """
    element = line.element
    stands_alone = len(seen.rows.get(element.row_id, ())) == 1
    if element.effect == "read":
        return bool(element.label) and (stands_alone or element.row_is_guessed)
    return bool(input_ref) and stands_alone and "/" not in element.row_id


def _readings(row: Row, line: Line, seen: Observation, mask: rows.Mask) -> list[tuple[str, ...]]:
    """The line's identities, read as the learned row's was."""
    return [rows.identity(line, seen, mask, [line])] if row.match == "label" else rows.identities(line, seen, mask)


def _is_own_link(line: Line, name: str, seen: Observation) -> bool:
    """Whether the line is the row's name and links to a path of its own, which identifies the record by itself."""
    path = bare_url(line.element.destination)
    if not path or shown(line.label) != name or path == bare_url(seen.reading.url):
        return False
    return path == line.element.destination


def _row_input(
    line: Line, row: Row, seen: Observation, typed: Mapping[str, str], input_ref: str
) -> tuple[Row, RowInput | None]:
    """Ties the row to the input whose value it shows, or else to `input_ref`."""
    label = line.element.label
    in_list = rows.in_row(line) and line.element.region != "margin"
    for ref, value in reversed(list(typed.items())) if in_list or line.label != label else ():
        mask = echo_mask([value]).mask
        cells = _readings(row, line, seen, mask)[0]
        index = next((index for index, cell in enumerate(cells) if MASK in cell), None)
        if index is None or (index != row.name_index and cells[index] != MASK):
            continue
        name, own_label = (shown(seen.typed.mask(text)) for text in (cells[index], mask(label)))
        bound = attrs.evolve(row, name_index=index)
        control = Control(role=line.element.role, label="", icon=_icon(line))
        for rewritten in (False, True):
            chosen = RowInput(input_ref or ref, name, own_label, typed=True, rewritten=rewritten)
            if [id(found) for found in _by_input(control, bound, chosen, value, seen)] == [id(line)]:
                return bound, chosen
    name = row.name
    if MASK in name and in_list:  # Typed in an earlier job. A map may not hold it, so the caller must give it.
        return row, RowInput(input_ref or DEFAULT_ROW_INPUT, name, shown(line.label), typed=True)
    if input_ref:
        return row, RowInput(input_ref, MASK, shown(TypedValues([name]).mask(line.label)))
    return row, None


def _by_input(control: Control, row: Row, row_input: RowInput, value: str, seen: Observation) -> list[Line]:
    any_form = TypedValues([value]).mask
    mask = any_form if row_input.rewritten else literal_mask(value)

    def fits(text: str, pattern: str) -> bool:
        return pattern.casefold() in (text.casefold(), seen.typed.mask(text).casefold())

    def is_named(line: Line, cells: tuple[str, ...]) -> bool:
        if len(cells) > len(row.identity) and rows.has_qualifier(line, seen, mask):
            return False
        by_number = value.isdigit() and not row_input.typed and cells[0] == MASK
        name = cells[row.name_index] if row.name_index < len(cells) else ""
        return by_number or (MASK in name and fits(name, row_input.name_pattern))

    pattern = comparable(row_input.label_pattern)
    return [
        line
        for line in seen.lines
        if line.element.role == control.role
        and _icon(line) == control.icon
        and pattern in (comparable(any_form(line.element.label)), comparable(line.element.label))
        and any(is_named(line, cells) for cells in _readings(row, line, seen, mask))
    ]


def _is_row(row: Row, line: Line, seen: Observation, wording: Wording, whole_row: bool) -> bool:
    if (whole_row or row.match == "text") and rows.whole_text(line, seen, with_clocks=row.match == "text") != row.text:
        return False
    if row.match == "label":
        return True
    if not _is_under(row, line, seen, wording):
        return False
    chosen_by_input = wording.replaced(row.name) != row.name  # Then its other cells are another record's too.
    wanted, name_end = _comparable(tuple(map(wording.replaced, row.identity))), row.name_index + 1

    def fits(cells: tuple[str, ...]) -> bool:
        if row.match != "name" and not chosen_by_input:
            return cells == wanted
        # A block that only looks like a row may gain or lose text. Text that was replaced makes it another record.
        replaced = set(wanted) - set(cells) and set(cells) - set(wanted)
        is_other = replaced and not chosen_by_input and line.element.effect != "read"
        return cells[:name_end] == wanted[:name_end] and not is_other

    return any(
        fits(_comparable(cells)) for mask in (str, seen.typed.mask) for cells in _readings(row, line, seen, mask)
    )


def _comparable(identity: tuple[str, ...]) -> tuple[str, ...]:
    """Every number within a name is kept, except an age such as "5 minutes ago"."""
    return tuple(cell if naming_numbers(cell) else steady(cell, decisive=True) for cell in identity)


def _outside_rows(control: Control, found: list[Line], seen: Observation) -> list[Line]:
    """For a control that was in no row: a namesake in a row is another control, unless the row is its old text."""
    if control.position:
        index, count = control.position
        alike = len(found) == count and len({line.element.destination for line in found}) == 1
        return [found[index]] if alike else found
    if lasting := [line for line in found if not line.element.row_id or line.element.region == "margin"]:
        return lasting
    known = {comparable(text) for text in (control.label, *control.facts)}
    return [line for line in found if comparable(rows.identity(line, seen)[0]) in known]


def _leads_as_learned(control: Control, line: Line, seen: Observation, wording: Wording) -> bool:
    address = bare_url(line.element.destination)
    if control.row and control.label == control.row.name:  # The same name with another number is another record.
        wording = attrs.evolve(wording, any_number=False)
    forms = wording.live(unquote(address), unquote(masked_url(address, seen.typed)))
    return wording.learned(unquote(control.destination)) in forms


def _namesakes(seen: Observation, role: str, icon: str, label: str, wording: Wording | None = None) -> list[Line]:
    """The lines with this role, icon and label. With `wording`, the label is a learned one."""
    alike = [line for line in seen.lines if line.element.role == role and _icon(line) == icon]
    if wording is None:
        alike = [line for line in alike if comparable(line.element.label) == comparable(label)]
    else:
        wanted = wording.learned(label)
        alike = [line for line in alike if wanted in wording.of_line(line)]
    numbers = naming_numbers(shown(wording.replaced(label) if wording else label))

    def has_numbers(line: Line) -> bool:
        return any(naming_numbers(shown(text)) == numbers for text in (line.element.label, line.label))

    # The label of a link or tab often has a count. A button for "09:00" is not the one for "16:30".
    return [line for line in alike if line.element.effect == "read" or has_numbers(line)]


def _rivals(line: Line, others: list[Line]) -> list[Line]:
    """The namesakes that neither their address nor their being in a row tells from this line."""
    path, in_list = bare_url(line.element.destination), bool(line.element.row_id)
    alike = [twin for twin in others if bare_url(twin.element.destination) == path]
    return alike if in_list else [twin for twin in alike if not twin.element.row_id]


def _switched_on(line: Line) -> bool | None:
    element = line.element
    if element.role in _TOGGLES or element.role == "button":
        return element.selected or element.state == "expanded"
    return None


def _icon(line: Line) -> str:
    return digest(line.element.icon) if line.element.icon else ""

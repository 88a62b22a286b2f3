"""What a user says about how each session went."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import PulseError
from pulse_sessions.text import quote

from pulse_sessions_lab.spreadsheet import SESSION_ID_HEADINGS, read_table

_BAD_WORDS = ("bad", "fail", "failed", "failure", "unhealthy", "unresolved")
_GOOD_WORDS = ("good", "ok", "pass", "passed", "success", "healthy", "resolved")
IS_BAD = dict.fromkeys(_BAD_WORDS, True) | dict.fromkeys(_GOOD_WORDS, False)
"""A word works as the value of `label`, as a key or column that holds true or false, and as a folder's name."""
_WORD_KEYS = ("label", "outcome")
_TRUTH = dict.fromkeys(("true", "yes", "y", "1", "1.0"), True) | dict.fromkeys(("false", "no", "n", "0", "0.0"), False)


@attrs.frozen
class Label:
    bad: bool
    subset: str = ""
    """Sessions are ranked only against those of their own subset."""
    task: str | None = None
    """Sessions that share a task are resampled together."""
    error_step: int | None = None
    correction_turns: tuple[int, ...] | None = None
    labelled_turns: tuple[int, ...] | None = None


def label_of(record: Mapping[str, Any]) -> Label | None:
    """The label in a session's record or a table's row, or None if it has none. Raises ValueError."""
    fields = {**record, **record["label"], "label": None} if isinstance(record.get("label"), dict) else record
    if (bad := _is_bad(fields)) is None:
        return None
    step = fields.get("error_step")
    return Label(
        bad=bad,
        subset=_text(fields.get("subset")),
        task=_text(fields.get("task")) or None,
        error_step=step if type(step) is int else None,
        correction_turns=_positions(fields, "correction_turns"),
        labelled_turns=_positions(fields, "labelled_turns"),
    )


def read_label_table(path: Path) -> dict[str, Label]:
    """The labels of a CSV file, by session id."""
    verdicts = (*_WORD_KEYS, *IS_BAD)
    columns = {"id": SESSION_ID_HEADINGS, "verdict": verdicts} | {key: (key,) for key in (*verdicts, "subset", "task")}
    labels: dict[str, Label] = {}
    for row in read_table(path, columns, required=("id", "verdict")):
        try:
            label = label_of(row.cells)
        except ValueError as error:
            raise PulseError(f"{path}, line {row.line}: {error}") from None
        if label and labels.setdefault(row.cells["id"], label) != label:
            raise PulseError(f"{path}, line {row.line}: '{quote(row.cells['id'], 60)}' has another label above")
    return labels


def _is_bad(fields: Mapping[str, Any]) -> bool | None:
    # The user's own word wins over a flag that a harness may have written, such as "ok" or "success".
    if (label := _text(fields.get("label")).lower()) in IS_BAD:
        return IS_BAD[label]
    for key, true_means_bad in IS_BAD.items():
        if value := _text(fields.get(key)).lower():
            if value not in _TRUTH:
                raise ValueError(f"'{key}' must be true or false, not '{quote(value, 40)}'")
            return _TRUTH[value] == true_means_bad
    for key in _WORD_KEYS:
        if value := _text(fields.get(key)).lower():
            if value not in IS_BAD:
                # A bare 1 or true means success to some people and failure to others.
                raise ValueError(
                    f"the {key} '{quote(value, 40)}' does not say whether the session went well; "
                    "write good or bad, or put true or false under 'bad' or 'success'"
                )
            return IS_BAD[value]
    return None


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _positions(fields: Mapping[str, Any], key: str) -> tuple[int, ...] | None:
    if (value := fields.get(key)) is None:
        return None
    if not isinstance(value, list) or any(type(item) is not int for item in value):
        raise ValueError(f"'{key}' must be a list of message positions")
    return tuple(value)

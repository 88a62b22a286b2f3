"""Reads the user's own labels, from CSV or JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pulse_sessions import PulseError
from pulse_sessions.loading import Source
from pulse_sessions.text import decode_text, quote

from pulse_sessions_judge.judging.rubric import QUESTIONS

ANY_PROBLEM = "bad"
"""A label for the session as a whole, compared with whether the judge found any problem."""
Labels = dict[str, dict[str, bool]]

_COLUMNS = (*QUESTIONS, ANY_PROBLEM)
_ID_COLUMNS = ("session_id", "id")
_TRUTH = dict.fromkeys(("yes", "y", "true", "1", "1.0"), True) | dict.fromkeys(("no", "n", "false", "0", "0.0"), False)
_UNLABELLED = ("", "none", "null", "n/a", "na", "-", "unscoreable")


def read_labels(path: Path) -> Labels:
    """For each session id, whether each labelled problem is present."""
    labels: Labels = {}
    try:
        text = decode_text(Source(path).content())
        for place, row in (
            _json_rows(text) if text.lstrip().startswith(("{", "[")) or '\n{"' in text else _csv_rows(text)
        ):
            _add(labels, place, row)
    except (PulseError, csv.Error) as error:
        raise PulseError(f"{path}: {error}") from None
    if not labels:
        raise PulseError(f"{path}: no labels; it needs session_id and one or more of {', '.join(_COLUMNS)}")
    return labels


def _add(labels: Labels, place: str, row: Mapping[str, Any]) -> None:
    session_id = next((str(row[name]).strip() for name in _ID_COLUMNS if row.get(name) not in (None, "")), "")
    for name in _COLUMNS:
        word = str(row.get(name, "")).strip().lower()
        if word in _UNLABELLED:
            continue
        if word not in _TRUTH:
            raise PulseError(f"{place}: {name} must be yes, no or empty, not '{quote(word, 40)}'")
        if not session_id:
            raise PulseError(f"{place} has a label but no session_id")
        if labels.setdefault(session_id, {}).setdefault(name, _TRUTH[word]) != _TRUTH[word]:
            raise PulseError(f"{place}: {quote(session_id, 60)} is labelled both yes and no for {name}")


def _json_rows(text: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    decoder, between = json.JSONDecoder(), re.compile(r"[\s\ufeff\x1a]*")
    position = count = 0
    while (start := between.match(text, position)) and start.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError) as error:
            raise PulseError(f"not JSON: {error}") from None
        for row in value if isinstance(value, list) else [value]:
            count += 1
            if not isinstance(row, dict):
                raise PulseError(f"record {count} is not an object")
            yield f"record {count}", row | (row["label"] if isinstance(row.get("label"), dict) else {})


def _csv_rows(text: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        for cells in reader:  # Skips any title above the header.
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if set(header) & set(_ID_COLUMNS) and set(header) & set(_COLUMNS):
                for row in reader:
                    if row != cells:
                        yield f"line {reader.line_num}", dict(zip(header, row, strict=False))
                return

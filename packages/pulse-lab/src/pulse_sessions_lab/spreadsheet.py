"""Reads a table as people type it and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import attrs
from pulse_sessions import PulseError
from pulse_sessions.text import decode_text, printable, quote

MAX_BYTES = 256 << 20
SESSION_ID_HEADINGS = ("session_id", "session", "id")
_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x00\x1a"))


@attrs.frozen
class Row:
    line: int
    cells: Mapping[str, str]


def read_table(path: Path, columns: Mapping[str, Sequence[str]], required: Sequence[str]) -> list[Row]:
    """The rows below the header, with a cell for each of `columns`, which maps a name to its accepted headings."""
    text = _text(path)
    for delimiter in _DELIMITERS:
        records = _records(path, text, delimiter)
        for _, (_, header) in zip(range(_TITLE_LINES), records, strict=False):
            places = _places(header, columns)
            if all(name in places for name in required):
                _refuse_repeated_headings(path, header, places)
                return [_row(path, line, cells, header, places) for line, cells in records if cells != header]
    wanted = " and ".join(f"'{columns[name][0]}'" for name in required)
    raise PulseError(f"{path}: no header row with the columns {wanted}")


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise PulseError(f"{path}: the file is over the limit of {MAX_BYTES >> 20} MiB")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise PulseError(f"{path}: a workbook, not a CSV file; save it as CSV")
    return decode_text(data).replace("\r", "\n").translate(_INVISIBLE)


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for record in reader:
            if any(cells := [_clean(cell) for cell in record]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise PulseError(f"{path}, line {line}: {error}") from None


def _clean(cell: str) -> str:
    """Without the padding, and the apostrophe or `="..."` by which spreadsheets keep an id as text."""
    cell = unicodedata.normalize("NFC", printable(cell).replace("\xa0", " ")).strip()
    if wrapped := re.fullmatch(r"=\"(.*)\"|'(.*)'", cell):
        return wrapped[1] or wrapped[2] or ""
    return cell.removeprefix("'")


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


def _places(header: Sequence[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    keys = [_key(heading) for heading in header]
    found = {name: [keys.index(_key(each)) for each in names if _key(each) in keys] for name, names in columns.items()}
    return {name: places[0] for name, places in found.items() if places}


def _refuse_repeated_headings(path: Path, header: Sequence[str], places: Mapping[str, int]) -> None:
    keys = [_key(heading) for heading in header]
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise PulseError(f"{path}: two columns are headed '{header[place]}'; rename one")


def _row(path: Path, line: int, cells: Sequence[str], header: Sequence[str], places: Mapping[str, int]) -> Row:
    if surplus := next(filter(None, cells[len(header) :]), None):
        raise PulseError(
            f"{path}, line {line}: '{quote(surplus, 40)}' is under no heading; quote a value that holds the delimiter"
        )
    wanted = {name: cells[place] if place < len(cells) else "" for name, place in places.items()}
    if any("\n" in cell for cell in wanted.values()):
        raise PulseError(f"{path}, line {line}: a value runs over several lines; is a quotation mark left open?")
    return Row(line, wanted)

"""Writes an export: the two data files, their card and the manifest."""

import contextlib
import hashlib
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from pulse_sessions.cli import notice
from pulse_sessions.storage import atomic_file, check_output, write_atomic
from pulse_sessions.text import counted, quote

from pulse_sessions_lab import documents, redaction
from pulse_sessions_lab.training import layouts
from pulse_sessions_lab.training.conversation import Row
from pulse_sessions_lab.training.mining import Mined

DATA_FILES = ("sft.jsonl", "pairs.jsonl")
_LARGE_ROW_BYTES = 900_000


class _Rows:
    """Writes each distinct row once. Rows with tool calls go first, since loaders guess types from the top."""

    def __init__(self, file: IO[bytes], later: IO[bytes]) -> None:
        self._file, self._later = file, later
        self._seen: set[bytes] = set()
        self.sample: Row | None = None
        self.oversized = 0

    def __len__(self) -> int:
        return len(self._seen)

    def add(self, row: Row, marks: Counter[str]) -> bool:
        """Whether the row is new. If so, its redactions are added to `marks`."""
        text = json.dumps(row, ensure_ascii=False)
        # Some readers of JSON Lines also break lines at these.
        for separator in "\x85\u2028\u2029":
            text = text.replace(separator, f"\\u{ord(separator):04x}")
        line = text.encode(errors="replace") + b"\n"
        if (digest := hashlib.sha256(line).digest()) in self._seen:
            return False
        self._seen.add(digest)
        self.sample = row
        self.oversized += len(line) > _LARGE_ROW_BYTES
        (self._file if '"tool_calls": [' in text else self._later).write(line)
        marks.update(redaction.marks_in(text))
        return True


@contextlib.contextmanager
def _rows(path: Path) -> Iterator[_Rows]:
    with atomic_file(path) as file, tempfile.TemporaryFile(dir=path.parent) as later:
        yield _Rows(file, later)
        later.seek(0)
        shutil.copyfileobj(later, file)


def write_export(out: Path, mined: Iterable[Mined], format: str, min_score: float) -> dict[str, Any]:
    """Writes the export and returns its manifest."""
    earlier = documents.existing_document(out / "manifest.json")
    if "min_score" not in earlier:  # An earlier export reads as transcripts too, and may be replaced.
        for name in DATA_FILES:
            check_output(out / name)
    files, dropped, all_marks = [], Counter[str](), Counter[str]()
    with _rows(out / DATA_FILES[0]) as examples, _rows(out / DATA_FILES[1]) as pairs:
        for each in mined:
            marks: Counter[str] = Counter()
            is_kept = not each.dropped_as and examples.add(layouts.example_row(format, each.example), marks)
            pair_count = sum(pairs.add(layouts.pair_row(format, pair), marks) for pair in each.pairs)
            if not is_kept:
                dropped[each.dropped_as or "duplicate"] += 1
            if is_kept or pair_count:
                all_marks.update(marks)
                entry = {"session_id": quote(each.analysis.session_id), "score": each.analysis.score, "sft": is_kept}
                files.append(entry | {"pairs": pair_count, "redaction_receipt": _receipt(marks)})
    samples = {name: rows.sample for name, rows in (("sft", examples), ("pairs", pairs)) if rows.sample}
    _write_card(out / "README.md", layouts.dataset_card(samples))
    if oversized := examples.oversized + pairs.oversized:
        notice(f"{counted(oversized, 'row')} near or over 1 MB, which `datasets` cannot load with pyarrow 27.0; 26 can")
    manifest = {
        "format_version": documents.VERSION,
        "format": format,
        "min_score": min_score,
        "kept": len(examples),
        "dropped": dropped.total(),
        "dropped_as": dict(dropped),
        "pairs": len(pairs),
        "redaction_receipt": _receipt(all_marks) | {"redact_version": redaction.VERSION},
        "files": files,
    }
    if "min_score" not in earlier and (copy := documents.set_aside(out / "manifest.json")):
        notice(f"another kind of manifest was there, and is kept as {copy}")
    documents.write_document(out / "manifest.json", manifest)
    return manifest


def _receipt(marks: Counter[str]) -> dict[str, Any]:
    return {"redactions": marks.total(), "by_kind": dict(marks.most_common())}


def _write_card(path: Path, card: str) -> None:
    if path.exists() and not path.read_bytes().rstrip().endswith(layouts.CARD_TEXT.encode()):
        notice(f"{path} is not Pulse's, so no dataset card was written")
    else:
        write_atomic(path, card)

"""Scores labelled sessions, wherever the labels are kept."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
from pulse_sessions import Analysis, Engine, PulseError
from pulse_sessions.cli import notice, scanned
from pulse_sessions.loading import Source, as_mapping, as_name
from pulse_sessions.scanning import sessions_of
from pulse_sessions.text import counted

from pulse_sessions_lab.validate.labels import IS_BAD, Label, label_of, read_label_table

_MESSAGE_KEYS = ("messages", "conversations", "conversation")


@attrs.frozen
class Case:
    analysis: Analysis
    label: Label


def read_cases(paths: Sequence[Path], table: Path | None, engine: Engine) -> tuple[list[Case], int]:
    """The labelled sessions in a stable order, and the number of sessions without a label."""
    listed = read_label_table(table) if table else None
    with scanned(paths, engine=engine) as scan:
        analyses = sorted(scan.analyses(), key=lambda analysis: (analysis.path or "", analysis.session_id))
        if any(problem.fatal for problem in scan.problems):
            raise PulseError("nothing was measured, since some of the data cannot be read")
    analyses = _as_finished(analyses, engine)
    if listed is None:
        inline = {path: _inline_labels(Path(path)) for path in {analysis.path for analysis in analyses} if path}
        labels = [inline.get(each.path or "", {}).get(each.session_id) or _by_folder(each, paths) for each in analyses]
    else:
        labels = [listed.get(analysis.session_id) for analysis in analyses]
        if strays := sorted(listed.keys() - {analysis.session_id for analysis in analyses}):
            notice(f"{table}: {counted(len(strays), 'label')} matched no session, such as '{strays[0]}'")
    cases = [Case(analysis, label) for analysis, label in zip(analyses, labels, strict=True) if label]
    return cases, len(analyses) - len(cases)


def _as_finished(analyses: Sequence[Analysis], engine: Engine) -> list[Analysis]:
    """Scores recent sessions as ended. As running ones, they would lose no points for unfinished work until later."""
    recent = sessions_of((analysis for analysis in analyses if analysis.running), engine.registry)
    rescored = {id(old): engine.analyse(attrs.evolve(session, running=False)) for old, session in recent if session}
    return [rescored.get(id(analysis), analysis) for analysis in analyses]


def _by_folder(analysis: Analysis, roots: Sequence[Path]) -> Label | None:
    """From the nearest folder named like `good` or `bad`, looking no higher than the paths given."""
    if analysis.parent_id:  # Its file came along with its parent's; nobody judged it.
        return None
    tops = [root.resolve() for root in roots]
    for folder in Path(analysis.path or "").parents:
        if folder.name.lower() in IS_BAD and any(folder.resolve().is_relative_to(top) for top in tops):
            return Label(IS_BAD[folder.name.lower()])
    return None


def _inline_labels(path: Path) -> dict[str, Label]:
    """The labels beside the messages of a chat file, under the ids that the chat loader gives its sessions."""
    source = Source(path)
    labels: dict[str, Label] = {}
    uses: Counter[str] = Counter()
    for number, record in enumerate(_records(source)):
        if not any(isinstance(record.get(key), list) for key in _MESSAGE_KEYS):
            continue
        name = as_name(record.get("id")) or as_name(record.get("session_id"))
        name = name or (f"{source.stem}-{number}" if number else source.stem)
        uses[name] += 1
        try:
            label = label_of(record)
        except ValueError as error:
            raise PulseError(f"{path}, session '{name}': {error}") from None
        if label:
            labels[name if uses[name] == 1 else f"{name}#{uses[name]}"] = label
    return labels


def _records(source: Source) -> Iterator[Mapping[str, Any]]:
    if not source.path.is_file() or not any(f'"{key}"'.encode() in source.head for key in _MESSAGE_KEYS):
        return
    first = next(source.lines()).strip()
    if first.startswith(b"[") or first.endswith((b"{", b"[", b",")):
        with contextlib.suppress(PulseError):
            document = source.document()
            yield from map(as_mapping, document if isinstance(document, list) else [document])
            return
    yield from source.records()

"""Finds each run's reward: in a results file that the user names, in the transcript, or where its runner left it."""

import contextlib
import csv
import functools
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pulse_sessions import PulseError
from pulse_sessions.loading import Source, as_mapping, as_name
from pulse_sessions.text import quote

from pulse_sessions_lab.corpus.reader import Member

_ID_KEYS = ("session_id", "instance_id", "task_id", "id")
_REWARD_KEYS = ("reward", "resolved", "passed", "success", "score")
_WORDS = {"true": 1.0, "pass": 1.0, "passed": 1.0, "yes": 1.0, "false": 0.0, "fail": 0.0, "failed": 0.0, "no": 0.0}
_UNSOLVED_LISTS = ("submitted_ids", "unresolved_ids", "error_ids", "empty_patch_ids")


def rewards_of(runs: Sequence[Member], results: Path | None) -> list[float | None]:
    """The reward of each run, or None where there is none. A named results file is the only source, if given."""
    if results is None:
        report_in = functools.cache(_swe_bench_report)
        return [_recorded(run, report_in) for run in runs]
    try:
        listed = dict(_read_results(Source(results)))
    except (PulseError, OSError, csv.Error) as error:
        raise PulseError(f"{results}: {getattr(error, 'strerror', None) or error}") from None
    found = [next((listed[name] for name in _names(run) if name in listed), None) for run in runs]
    if runs and all(reward is None for reward in found):
        raise PulseError(f"{results} has a reward for none of the runs, such as '{quote(runs[0].analysis.session_id)}'")
    return found


def _names(run: Member) -> tuple[str | None, ...]:
    """What a results file may call a run."""
    sample = as_mapping(run.analysis.details.get("inspect")).get("sample")
    return run.analysis.session_id, as_name(sample), Source(run.file).stem, run.file.parent.name


def _recorded(run: Member, report_in: Callable[[Path], Mapping[str, float]]) -> float | None:
    analysis = run.analysis
    if (reward := _number(analysis.details.get("reward"))) is not None or not run.has_transcript:
        return reward
    folders = run.file.parents[:2]
    if analysis.harness in ("swe-agent", "mini-swe-agent"):
        reports = map(report_in, folders)
        return next((report[analysis.session_id] for report in reports if analysis.session_id in report), None)
    # Harbor keeps a trial's trajectory in `agent/` and its reward in `verifier/`.
    for name in ("reward.txt", "reward.json") if analysis.harness == "atif" and folders[0].name == "agent" else ():
        with contextlib.suppress(PulseError, OSError):
            value = Source(folders[-1] / "verifier" / name).document()
            return _reward_in(value) if isinstance(value, dict) else _number(value)
    return None


def _swe_bench_report(folder: Path) -> dict[str, float]:
    try:
        return dict(_resolved_ids(as_mapping(Source(folder / "results.json").document())))
    except (PulseError, OSError):
        return {}


def _resolved_ids(report: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    """An instance that was submitted and is not listed as resolved was not solved, whatever the reason."""
    for key in (*_UNSOLVED_LISTS, "resolved_ids") if "resolved_ids" in report else ():
        if isinstance(names := report.get(key), list):
            yield from ((str(name), float(key == "resolved_ids")) for name in names)


def _read_results(source: Source) -> Iterator[tuple[str, float]]:
    rows = _rows(source)
    if len(rows) == 1 and "resolved_ids" in rows[0]:
        yield from _resolved_ids(rows[0])
        return
    if len(rows) == 1 and rows[0].keys().isdisjoint(_ID_KEYS):
        rows = [{**(as_mapping(value) or {"reward": value}), "session_id": name} for name, value in rows[0].items()]
    for row in rows:
        name = next(filter(None, (as_name(row.get(key)) for key in _ID_KEYS)), None)
        if name is None or row.keys().isdisjoint(_REWARD_KEYS):
            raise PulseError(f"each row needs one of {', '.join(_ID_KEYS)} and one of {', '.join(_REWARD_KEYS)}")
        if (reward := _reward_in(row)) is not None:
            yield name, reward
        elif any(row.get(key) not in (None, "") for key in _REWARD_KEYS):
            raise PulseError(f"the reward of '{quote(name)}' is neither a number nor true or false")


def _rows(source: Source) -> list[Mapping[str, Any]]:
    if not source.head.lstrip().startswith((b"{", b"[")):
        text = source.content().decode(errors="replace").strip()
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        table = csv.DictReader(io.StringIO(text, newline=None), delimiter=delimiter)
        cells = ({key.strip().lower(): (cell or "").strip() for key, cell in row.items() if key} for row in table)
        return [row for row in cells if any(row.values())]
    try:
        document = source.document()
    except PulseError:
        document = list(source.records())
        if source.skipped:
            raise
    return list(map(as_mapping, document if isinstance(document, list) else [document]))


def _reward_in(row: Mapping[str, Any]) -> float | None:
    return next((reward for key in _REWARD_KEYS if (reward := _number(row.get(key))) is not None), None)


def _number(value: object) -> float | None:
    if isinstance(value, str):
        try:
            value = float(value.replace(",", "."))  # A spreadsheet may write a decimal comma.
        except ValueError:
            return _WORDS.get(str(value).lower())
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 else None

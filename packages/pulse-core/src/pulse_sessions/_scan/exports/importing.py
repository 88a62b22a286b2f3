"""Turns the records of an export into rows of the index. Anyone may have written them, so each is checked."""

import functools
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.codec import analysis_from_json, analysis_to_json
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.exports import export_records
from pulse_sessions._reading.formats import NotATranscript, skipped_summary
from pulse_sessions._reading.source import Source
from pulse_sessions._reading.values import as_mapping
from pulse_sessions._scan.exports.ledger import LARGEST_NUMBER, unpack_events
from pulse_sessions._scan.files import SIDECAR_ENDING
from pulse_sessions._scan.filters import summarise
from pulse_sessions._scan.index import EXPORT_MARK, FileResult, Scored, Verdict
from pulse_sessions._text.credentials.finder import REDACTION_VERSION
from pulse_sessions._text.quoting import printable, quote
from pulse_sessions._text.redaction.analyses import redact_cached, redact_imported, redact_strings
from pulse_sessions._text.sharing import origin_id, without_text

_NEWEST_VERSION = 1
_MOST_ROWS_IN_A_WORKER = 1000
_SIDECAR_KEYS = ("format_version", "cost_usd", "active_skills", "session_tags")
_LATEST_TIME = 253_370_000_000  # Shortly before the last year that `datetime` can hold.
_CONTROL_ESCAPE = re.compile(r"\\(?:[bfr]|u(?:00[0189]|007f|202[a-e]|206[6-9]|d[89a-f]))")


def import_if_small(path: str, registry: Registry) -> FileResult:
    """For a worker, which sends all its rows back at once. It leaves a large export to the scan's own process."""
    export = Export(path, registry)
    rows = tuple(itertools.islice(export.rows(), _MOST_ROWS_IN_A_WORKER + 1))
    if len(rows) > _MOST_ROWS_IN_A_WORKER:
        return FileResult(path, "large export", None, (), settled=False, failures=())
    return attrs.evolve(export.result(), sessions=rows)


class Export:
    """One reading of an export or a sidecar."""

    def __init__(self, path: str, registry: Registry) -> None:
        self._path, self._registry = path, registry
        self._source = Source(Path(path))
        self._error: PulseError | OSError | None = None
        self._has_rows = False

    def rows(self) -> Iterator[Scored]:
        """A row for each sound record. What goes wrong is kept for `result`."""
        try:
            for number, record in enumerate(self._records(), 1):
                version = as_mapping(record).get("format_version")
                if isinstance(version, int) and version > _NEWEST_VERSION:
                    raise PulseError("it is from a newer Pulse")
                try:
                    row = self._row(dict(as_mapping(record)), number)
                except (PulseError, ValueError, TypeError, RecursionError, OverflowError):
                    self._source.skip("record that is not a sound analysis")
                else:
                    self._has_rows = True
                    yield row
        except (PulseError, OSError) as error:
            self._error = error

    def result(self) -> FileResult:
        """How the reading went, without the rows. Ask once they are all read."""
        error = self._error
        verdict: Verdict = "read"
        if isinstance(error, NotATranscript):
            verdict = "foreign"
        elif error or (self._source.skipped and not self._has_rows):
            verdict = "unusable"
        reason = str(getattr(error, "strerror", None) or error) if error else skipped_summary(self._source)
        return FileResult(self._path, verdict, reason and quote(reason, 500), (), verdict != "unusable", (), True)

    def _records(self) -> Iterator[Any]:
        if not self._path.endswith(SIDECAR_ENDING):
            yield from export_records(self._source, self._registry)
            return
        sidecar = self._source.document()
        if "score" not in as_mapping(sidecar):
            raise PulseError("not a sidecar: it has no score")
        if sidecar.keys().isdisjoint(("engine", "format_version")):
            raise NotATranscript("a sidecar of hermes-pulse, which only the lab's commands read")
        yield sidecar

    @functools.cached_property
    def _modified(self) -> float:
        return self._source.path.stat().st_mtime

    def _row(self, record: dict[str, Any], number: int) -> Scored:
        ledger = as_mapping(record.pop("ledger", None))
        for key in _SIDECAR_KEYS if "format_version" in record else ():
            record.pop(key, None)
        if _CONTROL_ESCAPE.search(json.dumps(record, allow_nan=False)):
            record = _printable(record)
        analysis = _bare(record) if "no_text" in record else analysis_from_json(redact_imported(record))
        _check_numbers(analysis)
        # The recorded path is another machine's. Following it could open a file here that is not this session.
        place = self._path if self._path.endswith(SIDECAR_ENDING) else f"{self._path}#{number}"
        analysis = attrs.evolve(analysis, path=place, details=_details(analysis))
        summary = summarise(analysis, ledger.get("cost_includes_subagents") is True)
        export = (self._modified, analysis.engine.fingerprint, analysis.details.get("origin_id"))
        return Scored(
            f"{EXPORT_MARK}{analysis.session_id}{EXPORT_MARK}{number}",
            json.dumps(summary._replace(export=export)),
            *unpack_events(ledger),
            json.dumps(analysis_to_json(analysis)),
        )


def _bare(record: dict[str, Any]) -> Analysis:
    """A record that says it has no text is held to that, which is quicker than searching it for secrets."""
    analysis = without_text(analysis_from_json(record), keep_repository=True)
    tags = {"export_tags": redact_strings(record["export_tags"], redact_cached)} if "export_tags" in record else {}
    return attrs.evolve(
        analysis,
        repository=analysis.repository and redact_cached(analysis.repository),
        engine=attrs.evolve(analysis.engine, redaction=REDACTION_VERSION),
        details={**analysis.details, **tags},
    )


def _details(analysis: Analysis) -> dict[str, Any]:
    """The details, marked as imported. Those that Pulse itself reads are given the shape that it expects."""
    details = {**analysis.details, "from_export": True, "origin_id": origin_id(analysis)}
    if "export_tags" in details:
        tags = as_mapping(details["export_tags"])
        details["export_tags"] = {key: value for key, value in tags.items() if isinstance(value, str)}
    if "deep" in details:
        details["deep"] = as_mapping(details["deep"])
    return details


def _check_numbers(analysis: Analysis) -> None:
    metrics = analysis.metrics
    amounts = (*attrs.astuple(metrics, recurse=False), *(signal.penalty for signal in analysis.signals))
    if not (
        0 <= (analysis.score or 0) <= 100
        and (analysis.score is None or analysis.colour)
        and all(0 <= (time or 0) < _LATEST_TIME for time in (analysis.started_at, analysis.ended_at))
        and all(abs(amount) < LARGEST_NUMBER for amount in amounts if isinstance(amount, int | float))
        and (metrics.cost_usd or 0) >= 0
    ):
        raise ValueError("a number is out of range")


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {printable(key): _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_printable, value))
    return printable(value) if isinstance(value, str) else value

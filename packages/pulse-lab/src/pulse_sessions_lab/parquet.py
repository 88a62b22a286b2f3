"""The `parquet` sink: one typed row a session, which a scan can read back."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]
from pulse_sessions import Analysis, PulseError, analysis_to_json
from pulse_sessions.cli import notice
from pulse_sessions.storage import atomic_file, check_output
from pulse_sessions.text import mend_surrogates, redact

FORMAT_VERSION = 1
_VERSION_KEY = b"pulse_format_version"
_DEFAULT_PATH = "pulse.parquet"
_GROUP_ROWS = 5000
_ROWS_READ_TOGETHER = 500
_TIMES = ("started_at", "ended_at")
_LARGEST_COUNT = 2**63 - 1
_LATEST_TIME = 253_402_300_799

_TEXT, _COUNT, _NUMBER, _TIME = pa.string(), pa.int64(), pa.float64(), pa.timestamp("ms", "UTC")
_SIGNAL = {
    **dict.fromkeys(("name", "target", "severity"), _TEXT),
    "penalty": _NUMBER,
    **dict.fromkeys(("label", "advice", "subject"), _TEXT),
    "evidence": pa.list_(_TEXT),
    "messages": pa.list_(_COUNT),
    "provisional": pa.bool_(),
}
_FIELDS = {
    **dict.fromkeys(("session_id", "harness", "model", "provider", "task_type", "status"), _TEXT),
    "score": _COUNT,
    "colour": _TEXT,
    "penalty": _NUMBER,
    "turning_point": _COUNT,
    **dict.fromkeys(("title", "prompt_hash", "project", "path", "parent_id"), _TEXT),
    **dict.fromkeys(("interactive", "running"), pa.bool_()),
    **dict.fromkeys(("skills", "tags"), pa.list_(_TEXT)),
}
_METRICS = {
    **dict.fromkeys(("total_turns", "user_turns", "agent_turns", "tool_call_count", "tool_error_count"), _COUNT),
    **dict.fromkeys(("reads", "edits", "input_tokens", "output_tokens"), _COUNT),
    **dict.fromkeys(("cache_read_tokens", "cache_write_tokens"), _COUNT),
    **dict.fromkeys(("cost_usd", "duration_s"), _NUMBER),
    "tool_names": pa.list_(_TEXT),
}
_DERIVED = {
    **dict.fromkeys(("started_at", "ended_at"), _TIME),
    **dict.fromkeys(("user_blame", "agent_blame", "other_blame"), _NUMBER),
    "signals": pa.list_(pa.struct(_SIGNAL)),
    "fingerprint": _TEXT,
    **dict.fromkeys(("skipped_detectors", "failed_detectors"), pa.list_(_TEXT)),
}
# `other` is a JSON object with all of the analysis that has no column, so that nothing is lost in a merge.
_ADDED = {"repository": _TEXT, "export_tags": pa.map_(_TEXT, _TEXT), "other": _TEXT}
_IN_COLUMNS = {*_FIELDS, *_TIMES, "attribution", "signals", "repository", "export_tags"}
_SCHEMA = pa.schema(_FIELDS | _METRICS | _DERIVED | _ADDED, metadata={_VERSION_KEY: str(FORMAT_VERSION)})


def write(analyses: Iterable[Analysis], destination: str | None) -> None:
    if destination == "-":
        raise PulseError("the parquet sink writes a file: use --sink parquet=PATH")
    path = Path(destination or _DEFAULT_PATH)
    check_output(path)
    _refuse_newer(path)
    rows = map(_row, analyses)
    with atomic_file(path) as file, pq.ParquetWriter(file, _SCHEMA, compression="zstd") as writer:
        while group := list(itertools.islice(rows, _GROUP_ROWS)):
            writer.write_table(pa.Table.from_pylist(group, _SCHEMA))
    if destination is None:
        notice(f"wrote {path}")


def read(path: Path) -> Iterator[dict[str, Any]]:
    """Each row as the JSON value of its analysis. Columns that an older Pulse did not write are left out."""
    try:
        with path.open("rb") as file, pq.ParquetFile(file) as table:
            if int((table.metadata.metadata or {}).get(_VERSION_KEY, 0)) > FORMAT_VERSION:
                raise PulseError("it is from a newer Pulse")
            for batch in table.iter_batches(_ROWS_READ_TOGETHER, use_threads=False):
                yield from map(_record, _with_plain_times(batch).to_pylist())
    except (ValueError, LookupError, OverflowError, pa.ArrowException) as error:
        raise PulseError(f"a damaged Parquet file: {error}") from None


def _with_plain_times(batch: Any) -> Any:
    """Times as microseconds. Converting them to Python's would import pandas, which takes seconds."""
    for name in _TIMES:
        microseconds = batch[name].cast(pa.timestamp("us", "UTC")).view(pa.int64())
        batch = batch.set_column(batch.schema.get_field_index(name), name, microseconds)
    return batch


def _record(row: dict[str, Any]) -> dict[str, Any]:
    """Empty for a row that makes no sense, which the scan then counts as skipped."""
    try:
        other = json.loads(row.get("other") or "{}")
        engine = {
            "fingerprint": row["fingerprint"],
            **{key: dict.fromkeys(row[f"{key}_detectors"], "") for key in ("skipped", "failed")},
        }
        metrics = {name: row[name] for name in ("task_type", *_METRICS) if row[name] is not None}
        return {
            **{name: row[name] for name in (*_FIELDS, "signals")},
            **{name: row[name] and row[name] / 1e6 for name in _TIMES},
            "attribution": {who: row[f"{who}_blame"] for who in ("user", "agent", "other")},
            "engine": engine,
            "repository": row.get("repository"),
            **({"export_tags": dict(tags)} if (tags := row.get("export_tags")) else {}),
            **other,
            "metrics": metrics | other.get("metrics", {}),
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _refuse_newer(path: Path) -> None:
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        with path.open("rb") as file:
            version = int((pq.read_schema(file).metadata or {}).get(_VERSION_KEY, 0))
    except (OSError, ValueError, pa.ArrowException):
        raise PulseError(f"{path} is no readable Parquet file; it was left as it is") from None
    if version > FORMAT_VERSION:
        raise PulseError(f"{path} is from a newer Pulse; it was left as it is")


def _row(analysis: Analysis) -> dict[str, Any]:
    blame = analysis.attribution
    other = {key: value for key, value in analysis_to_json(analysis).items() if key not in _IN_COLUMNS}
    other["metrics"] = {key: value for key, value in other["metrics"].items() if key not in _METRICS}
    tags = analysis.details.get("export_tags", {})
    return {
        **{name: _storable(getattr(analysis, name)) for name in _FIELDS},
        **{name: _storable(getattr(analysis.metrics, name)) for name in _METRICS},
        "started_at": _milliseconds(analysis.started_at),
        "ended_at": _milliseconds(analysis.ended_at),
        "user_blame": blame.user,
        "agent_blame": blame.agent,
        "other_blame": blame.other,
        "signals": [{name: getattr(signal, name) for name in _SIGNAL} for signal in analysis.signals],
        "fingerprint": analysis.engine.fingerprint,
        "skipped_detectors": list(analysis.engine.skipped),
        "failed_detectors": list(analysis.engine.failed),
        "repository": _storable(analysis.repository),
        "export_tags": list(tags.items()),
        "other": json.dumps(other),
    }


def _storable(value: object) -> object:
    """One absurd value in a transcript must not cost the whole table."""
    if isinstance(value, str):
        return redact(mend_surrogates(value))
    if isinstance(value, tuple):
        return [_storable(each) for each in value]
    return None if isinstance(value, int) and value > _LARGEST_COUNT else value


def _milliseconds(seconds: float | None) -> int | None:
    return round(seconds * 1000) if seconds is not None and 0 <= seconds <= _LATEST_TIME else None

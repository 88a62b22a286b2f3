"""Recognises Pulse's own exports by their content, and reads their records one at a time."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from pulse_sessions._errors import PulseError
from pulse_sessions._plugins import extras
from pulse_sessions._plugins.descriptors import resolve
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.source import MALFORMED_LINE, Source, parse_json

_PARQUET_MARK, _PARQUET_KEY, _PARQUET_TAIL_BYTES = b"PAR1", b"pulse_format_version", 256 << 10
_REQUIRED_KEYS = frozenset({"session_id", "status", "metrics", "engine"})
_LIST_OPENING = rb'\s*(?:\{"sessions": ?)?\[(?=\{|\s*$)'
_SCAN_ENDING = (b"]", b'"totals":', b'"problems":')
_OPENING_LINES = 3
# An analysis alone, in a list or in a scan's result. The second key is its first once a tool has sorted them.
_DOCUMENT_OPENING = rb'\s*(?:\[\s*|\{\s*"sessions"\s*:\s*\[\s*)?\{\s*"(?:session_id|format_version|a\w+)"'
_SORTED_SCAN_OPENING = rb'\s*\{\s*"problems"'


def is_export(source: Source) -> bool:
    """Whether a JSON, JSON Lines or Parquet sink, a sidecar or `--json` wrote the file. False if it is unreadable."""
    try:
        head = source.head
        if head.startswith(_PARQUET_MARK):
            with source.path.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _PARQUET_TAIL_BYTES))
                tail = file.read()
            # A file that is cut short has lost its key. It counts as one, so that the damage is reported.
            return _PARQUET_KEY in tail or not tail.endswith(_PARQUET_MARK)
        if b'"metrics"' not in head:
            return False
        if _has_a_record_a_line(source):
            return True
        is_alike = re.match(_DOCUMENT_OPENING, head) or re.match(_SORTED_SCAN_OPENING, head)
        return bool(is_alike) and any(map(_is_analysis, _document_records(source)[:1]))
    except (PulseError, OSError):
        return False


def export_records(source: Source, registry: Registry) -> Iterator[Any]:
    """Each analysis as a JSON value, not yet checked. Raises `PulseError` or `OSError`."""
    if source.head.startswith(_PARQUET_MARK):
        sink = registry.sinks.get("parquet")
        if sink is None or sink.read is None:
            raise PulseError(extras.install_hint("a Parquet export", extras.SINKS["parquet"]))
        yield from resolve(sink.read)(source.path)
    elif _has_a_record_a_line(source):
        for line in _record_lines(source):
            try:
                yield parse_json(line)
            except ValueError:
                source.skip(MALFORMED_LINE)
    else:
        yield from _document_records(source)


def _has_a_record_a_line(source: Source) -> bool:
    """Pulse writes its JSON lists that way too, so that memory need not grow with the file."""
    for _, line in zip(range(_OPENING_LINES), _record_lines(source), strict=False):
        with contextlib.suppress(ValueError):
            return _is_analysis(parse_json(line))
    return False


def _record_lines(source: Source) -> Iterator[bytes]:
    """The lines without the brackets and commas of a list around them."""
    for line in source.lines():
        line = line.removeprefix(b"\xef\xbb\xbf")
        if opening := re.match(_LIST_OPENING, line):
            line = line[opening.end() :]
        if (line := line.strip()) and not line.startswith(_SCAN_ENDING):
            yield line.rstrip(b",]")


def _document_records(source: Source) -> list[Any]:
    document = source.document()
    records = document.get("sessions", document) if isinstance(document, dict) else document
    return records if isinstance(records, list) else [records]


def _is_analysis(record: object) -> bool:
    return isinstance(record, dict) and record.keys() >= _REQUIRED_KEYS

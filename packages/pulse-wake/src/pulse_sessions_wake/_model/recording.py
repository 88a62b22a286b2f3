"""Reads recorded events, one JSON object a line."""

import json
from collections.abc import Iterator
from typing import BinaryIO

import attrs
from pulse_sessions import PulseError
from pulse_sessions.text import decode_text

from pulse_sessions_wake._model.events import SignalEvent, event_from_json, useful_flag

MAX_BYTES = 512 << 20  # Some four years of ticks.


@attrs.frozen
class Recorded:
    """One event of a recording, and its label if it has one."""

    event: SignalEvent
    useful: bool | None


@attrs.frozen
class Unusable:
    """A line that holds no event, and why."""

    reason: str


def read_recording(stream: BinaryIO) -> Iterator[tuple[int, Recorded | Unusable]]:
    """Each line that is not blank, with its number from 0. An event without a time follows the last by a minute."""
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        if len(data) > MAX_BYTES:
            raise PulseError(f"the recording is over the limit of {MAX_BYTES >> 20} MiB")
    now = 86400.0
    for number, line in enumerate(_lines(bytes(data))):
        if line.strip():
            entry = _entry(line, now + 60)
            if isinstance(entry, Recorded):
                now = entry.event.timestamp
            yield number, entry


def _lines(data: bytes) -> Iterator[str]:
    if b"\0" in data[:4] or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        lines = iter(decode_text(data).split("\n"))
    else:  # Line by line, so that one torn character cannot change how the others are read.
        lines = map(decode_text, data.split(b"\n" if b"\n" in data.rstrip() else b"\r"))
    return (line.lstrip("\ufeff") for line in lines)


def _entry(line: str, default_timestamp: float) -> Recorded | Unusable:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return Unusable("it is not valid JSON")
    if not isinstance(record, dict):
        return Unusable("it is not a JSON object")
    try:
        return Recorded(event_from_json(record, default_timestamp), useful_flag(record))
    except (ValueError, RecursionError) as error:
        return Unusable(str(error))

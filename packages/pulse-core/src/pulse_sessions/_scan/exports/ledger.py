"""An export's `ledger`: what a merge needs to count copied history and a sub-agent's cost once.

It holds hashes of the harness's event ids, and numbers.
"""

import base64
import zlib
from array import array
from collections.abc import Mapping
from typing import Any

from pulse_sessions._scan.copies import COLUMNS, KEY_BYTES

LARGEST_NUMBER = 1e15
_EVENT_BYTES = KEY_BYTES + COLUMNS * array("d").itemsize
_MOST_EVENTS = 1_000_000


def pack_ledger(cost_includes_subagents: bool, keys: bytes, counts: bytes) -> dict[str, Any]:
    """The ledger as a JSON object, which is empty if there is nothing to record."""
    ledger: dict[str, Any] = {"cost_includes_subagents": True} if cost_includes_subagents else {}
    if keys:
        ledger["events"] = base64.b64encode(zlib.compress(keys + counts)).decode()
    return ledger


def unpack_events(ledger: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """The keys and counts that `pack_ledger` was given. Raises `ValueError` if they are damaged."""
    if "events" not in ledger:
        return b"", b""
    inflater = zlib.decompressobj()
    try:
        packed = inflater.decompress(base64.b64decode(ledger["events"]), _MOST_EVENTS * _EVENT_BYTES)
    except (zlib.error, TypeError):
        raise ValueError("a damaged ledger") from None
    events, rest = divmod(len(packed), _EVENT_BYTES)
    keys, counts = packed[: events * KEY_BYTES], packed[events * KEY_BYTES :]
    # "Not less than" also catches NaN.
    if rest or not inflater.eof or not sum(map(abs, array("d", counts))) < LARGEST_NUMBER:
        raise ValueError("a damaged ledger")
    return keys, counts

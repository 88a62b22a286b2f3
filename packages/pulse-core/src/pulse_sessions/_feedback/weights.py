"""Learned weights: the stored votes, replayed over hermes-pulse's file if there is one."""

import time
from collections.abc import Callable

from pulse_sessions._errors import PulseError
from pulse_sessions._feedback.learning import Learned, learn
from pulse_sessions._feedback.legacy import legacy_path, read_legacy
from pulse_sessions._store.database import transaction
from pulse_sessions._store.schema import open_store, store_exists


def learned_weights() -> dict[str, float]:
    """Multipliers for `Engine(weights=...)`. Raises `PulseError` when their store cannot be read."""
    return read_learned().multipliers


def read_learned(warn: Callable[[str], None] | None = None) -> Learned:
    """With `warn`, an unusable file from hermes-pulse is reported to it and passed over."""
    last_reset, votes = None, []
    if store_exists():
        with open_store() as store:
            (last_reset,) = store.execute("SELECT max(last_vote) FROM resets").fetchone()
            rows = store.execute("SELECT signal, useful FROM votes WHERE id > ? ORDER BY id", (last_reset or 0,))
            votes = [(signal, bool(useful)) for signal, useful in rows]
    start = Learned()
    if last_reset is None:
        try:
            start = read_legacy(legacy_path())
        except PulseError as error:
            if warn is None:
                raise
            warn(f"{error}; its weights are left out")
    return learn(start, votes)


def reset_weights() -> None:
    """Returns every penalty to its default. Analyses and ratings stay."""
    with open_store() as store, transaction(store):
        store.execute("INSERT INTO resets SELECT ?, coalesce(max(id), 0) FROM votes", (time.time(),))

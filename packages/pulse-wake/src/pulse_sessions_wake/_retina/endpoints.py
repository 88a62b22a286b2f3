"""Polls a declared address, and reports when its content changes."""

import hashlib
import threading
from collections.abc import Callable

from pulse_sessions_wake._model.events import SignalEvent

_MAX_BYTES = 16 << 20


def poll(
    url: str, seconds: float, stop: threading.Event, emit: Callable[[SignalEvent], None], report: Callable[[str], None]
) -> None:
    import httpx

    previous, is_failing = None, False
    while not stop.is_set():
        try:
            digest, size = hashlib.sha256(), 0
            with httpx.stream("GET", url, timeout=20) as response:
                response.raise_for_status()
                for chunk in response.iter_bytes(1 << 16):
                    digest.update(chunk)
                    if (size := size + len(chunk)) >= _MAX_BYTES:
                        break
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if not is_failing:
                report(f"cannot read {url}, still trying: {str(error).partition(chr(10))[0]}")
            is_failing = True
        else:
            current, is_failing = digest.hexdigest()[:16], False
            if previous not in (None, current):
                hashes = {"content_hash": current, "previous_hash": previous}
                features = {"endpoint": url, "status_code": response.status_code, **hashes}
                emit(SignalEvent("network", url, "modified", features=features))
            previous = current
        stop.wait(seconds)

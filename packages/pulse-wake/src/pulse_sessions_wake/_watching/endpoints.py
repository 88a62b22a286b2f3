"""Polls a declared address, and reports when its content changes."""

import hashlib
import threading
import time
from collections.abc import Callable

from pulse_sessions_wake._model.events import SignalEvent

_MAX_BYTES = 16 << 20
_TIMEOUT_S = 20


class Endpoint:
    def __init__(self, url: str, content_hash: str | None) -> None:
        self.name = url
        self.content_hash = content_hash
        self.problem: str | None = None

    def poll(self, seconds: float, stop: threading.Event, emit: Callable[[SignalEvent], None]) -> None:
        while not stop.is_set():
            try:
                status, current = self._fetch()
            except Exception as error:  # Proxy settings and odd host names raise more than httpx's own errors.
                self.problem = f"cannot read {self.name}, still trying: {str(error) or type(error).__name__}"
            else:
                if self.content_hash not in (None, current):
                    hashes = {"content_hash": current, "previous_hash": self.content_hash}
                    features = {"endpoint": self.name, "status_code": status, **hashes}
                    emit(SignalEvent("network", self.name, "modified", features=features))
                self.content_hash, self.problem = current, None
            stop.wait(seconds)

    def _fetch(self) -> tuple[int, str]:
        import httpx

        digest, size, deadline = hashlib.sha256(), 0, time.monotonic() + _TIMEOUT_S
        with httpx.stream("GET", self.name, timeout=_TIMEOUT_S) as response:
            if response.has_redirect_location:
                raise ValueError(f"it redirects to {response.headers['location']}; declare that address instead")
            if not response.is_success:
                raise ValueError(f"it answered {response.status_code} {response.reason_phrase}")
            for chunk in response.iter_bytes():
                digest.update(chunk[: _MAX_BYTES - size])
                if (size := size + len(chunk)) >= _MAX_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise TimeoutError(f"its answer took over {_TIMEOUT_S} s")
        return response.status_code, digest.hexdigest()[:16]

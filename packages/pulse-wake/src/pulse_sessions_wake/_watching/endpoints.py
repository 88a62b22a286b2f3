"""Polls a declared address, and reports when its content changes."""

import asyncio
import hashlib
import threading
from collections.abc import Callable

from pulse_sessions_wake._model.events import SignalEvent

_MAX_BYTES = 16 << 20
TIMEOUT_S = 20


class Endpoint:
    """One address, the hash of its last answer, and what is wrong with it."""

    def __init__(self, url: str, content_hash: str | None) -> None:
        self.name = url
        self.content_hash = content_hash
        self.problem: str | None = None

    def poll(self, seconds: float, stop: threading.Event, emit: Callable[[SignalEvent], None]) -> None:
        """Fetches it every `seconds` until `stop` is set, and emits an event for each new content."""
        while not stop.is_set():
            try:
                status, current = asyncio.run(asyncio.wait_for(self._fetch(), TIMEOUT_S))
            except TimeoutError:
                self.problem = f"cannot read {self.name}, still trying: its answer took over {TIMEOUT_S:g} s"
            except Exception as error:  # Proxy settings and odd host names raise more than httpx's own errors.
                self.problem = f"cannot read {self.name}, still trying: {str(error) or type(error).__name__}"
            else:
                if self.content_hash not in (None, current):
                    hashes = {"content_hash": current, "previous_hash": self.content_hash}
                    features = {"endpoint": self.name, "status_code": status, **hashes}
                    emit(SignalEvent("network", self.name, "modified", features=features))
                self.content_hash, self.problem = current, None
            stop.wait(seconds)

    async def _fetch(self) -> tuple[int, str]:
        """Asynchronous so that it can be cancelled: httpx's own time-outs start again with each byte."""
        import httpx

        digest, size = hashlib.sha256(), 0
        async with httpx.AsyncClient(timeout=None) as client, client.stream("GET", self.name) as response:
            if response.has_redirect_location:
                raise ValueError(f"it redirects to {response.headers['location']}; declare that address instead")
            if not response.is_success:
                raise ValueError(f"it answered {response.status_code} {response.reason_phrase}")
            async for chunk in response.aiter_bytes():
                digest.update(chunk[: _MAX_BYTES - size])
                if (size := size + len(chunk)) >= _MAX_BYTES:
                    break
        return response.status_code, digest.hexdigest()[:16]

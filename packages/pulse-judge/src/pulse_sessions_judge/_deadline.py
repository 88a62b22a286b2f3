"""An HTTP client whose time-out covers the whole reply."""

import importlib
import queue
import threading
from typing import Any

import openai

# Some versions of openai are built on httpx, and others on httpx2. It retries only that library's own time-outs.
_HTTP = importlib.import_module(openai.DefaultHttpxClient.__mro__[1].__module__.partition(".")[0])


class DeadlineClient(openai.DefaultHttpxClient):
    """The usual time-out starts again with each byte, so a server that trickles bytes would never reach it."""

    def __init__(self, deadline_s: float, **options: Any) -> None:
        super().__init__(**options)
        self._deadline_s = deadline_s

    def send(self, request: Any, **options: Any) -> Any:
        """Waits for the reply in another thread, which is abandoned at the deadline and ends with the connection."""
        send, outcomes = super().send, queue.SimpleQueue[Any]()

        def fetch() -> None:
            try:
                outcomes.put(send(request, **options))
            except Exception as error:
                outcomes.put(error)

        threading.Thread(target=fetch, daemon=True).start()
        try:
            outcome = outcomes.get(timeout=min(self._deadline_s, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise _HTTP.ReadTimeout("the whole reply took too long", request=request) from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

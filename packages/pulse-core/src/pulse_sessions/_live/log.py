"""Where live checks put their errors, since the host must never see one."""

import contextlib
import os
import time
from collections.abc import Iterator

from pulse_sessions._settings import data_folder
from pulse_sessions._text.quoting import quote

MAX_LOG_BYTES = 256 << 10


def log(text: str) -> None:
    """Adds one redacted line to `live.log` in Pulse's data folder. Never raises."""
    with contextlib.suppress(Exception):
        path = data_folder() / "live.log"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.suppress(OSError):
            if path.stat().st_size > MAX_LOG_BYTES:
                path.replace(path.with_name("live.log.1"))
        with open(path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {quote(text, 500)}\n")


@contextlib.contextmanager
def silenced(what: str) -> Iterator[None]:
    """Logs an exception under the name `what`, instead of letting it out."""
    try:
        yield
    except Exception as error:
        log(f"{what}: {type(error).__name__}: {error}")

"""TCP connections to the hosts that the operator listed, and to no others."""

import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import attrs
from pulse_sessions import CannotLook

from pulse_sessions_patrol.sources import Context, Resource

ATTEMPTS = 3
TIMEOUT_S = 3
PAUSE_S = 0.2


def collect(context: Context) -> Iterator[Resource]:
    if not (targets := context.settings.table("patrol.probes")):
        raise CannotLook("not set up")
    with ThreadPoolExecutor(16) as pool:
        yield from pool.map(_probe, targets.keys(), targets.values())


def _probe(name: str, target: object) -> Resource:
    resource = Resource(id=f"probe/{name}", kind="endpoint", name=name)
    if (address := _address(target)) is None:
        return attrs.evolve(resource, problem=f'patrol.probes.{name} must be "HOST:PORT", not {target!r}')
    for attempt in range(ATTEMPTS):
        time.sleep(attempt * PAUSE_S)
        try:
            socket.create_connection(address, TIMEOUT_S).close()
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or str(error)
        else:
            return attrs.evolve(resource, reachable=True, detail=str(target))
    return attrs.evolve(resource, reachable=False, detail=f"{ATTEMPTS} connections to {target} failed: {reason}")


def _address(target: object) -> tuple[str, int] | None:
    try:
        parts = urlsplit(f"//{target}")
        return (parts.hostname, parts.port) if parts.hostname and parts.port and parts.netloc == target else None
    except ValueError:
        return None

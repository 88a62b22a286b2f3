"""TCP connections and HTTP requests to the addresses that the operator listed, and to no others."""

import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import attrs
from pulse_sessions import CannotLook, PulseError, Settings
from pulse_sessions.loading import as_mapping

from pulse_sessions_patrol._setting_names import check_keys, right_place
from pulse_sessions_patrol._units import DAY, duration, local_time
from pulse_sessions_patrol.sources import Check, Context, Resource

ATTEMPTS = 3
TIMEOUT_S = 3
PAUSE_S = 0.2
CERTIFICATE_DAYS = 14
_BODY_BYTES = 1 << 20
# An address under one of these names was meant for [patrol], and a probe must not send to it.
_OTHER_ADDRESSES = ("webhook", "heartbeat", "base_url")


@attrs.frozen(kw_only=True)
class _Page:
    url: str
    status: int | None = None
    contains: str | None = None
    ca_file: str | None = None
    certificate_days: float | None = None


def collect(context: Context) -> Iterator[Resource]:
    """One resource for each entry of `[patrol.probes]`."""
    if not (targets := context.settings.table("patrol.probes")):
        raise CannotLook("not set up")
    with ThreadPoolExecutor(16) as pool:
        yield from pool.map(lambda name: _probe(name, targets[name], context.now), targets)


def _probe(name: str, target: object, now: float) -> Resource:
    resource = Resource(id=f"probe/{name}", kind="endpoint", name=name)
    if address := _address(target):
        return _connect(resource, address, str(target))
    is_page = isinstance(target, dict) or (isinstance(target, str) and "://" in target and name not in _OTHER_ADDRESSES)
    if not is_page:
        problem = right_place(name) or f'it must be "HOST:PORT" or an http or https address, not {target!r}'
        return attrs.evolve(resource, problem=f"patrol.probes.{name}: {problem}")
    try:
        return _fetch(resource, _page(target), now)
    except PulseError as error:
        return attrs.evolve(resource, problem=f"patrol.probes.{name}: {error}")


def _connect(resource: Resource, address: tuple[str, int], target: str) -> Resource:
    for attempt in range(ATTEMPTS):
        time.sleep(attempt * PAUSE_S)
        try:
            socket.create_connection(address, TIMEOUT_S).close()
        except (OSError, UnicodeError) as error:
            reason = getattr(error, "strerror", None) or str(error)
        else:
            return attrs.evolve(resource, reachable=True, detail=target)
    return attrs.evolve(resource, reachable=False, detail=f"{ATTEMPTS} connections to {target} failed: {reason}")


def _address(target: object) -> tuple[str, int] | None:
    try:
        parts = urlsplit(f"//{target}")
        return (parts.hostname, parts.port) if parts.hostname and parts.port and parts.netloc == target else None
    except ValueError:
        return None


def _page(target: object) -> _Page:
    own = Settings({"probe": {"url": target} if isinstance(target, str) else as_mapping(target)})
    check_keys(own, "probe", attrs.fields_dict(_Page))
    return _Page(
        url=own.get("probe.url", str) or "",
        status=own.get("probe.status", int),
        contains=own.get("probe.contains", str),
        ca_file=own.get("probe.ca_file", str),
        certificate_days=own.get("probe.certificate_days", float),
    )


def _fetch(resource: Resource, page: _Page, now: float) -> Resource:
    """Raises `PulseError` only for a bad setting."""
    from pulse_sessions_patrol._http import BadCertificate, Server

    server = Server.at(page.url, ca_file=page.ca_file)
    for attempt in range(ATTEMPTS):
        time.sleep(attempt * PAUSE_S)
        try:
            reply = server.request("GET", page.url, read_at_most=_BODY_BYTES)
        except BadCertificate as error:
            hint = "" if "expired" in error.cause else "; if it is from your own authority, give the probe a ca_file"
            fault = f"{server.host}: {error.cause}{hint}"
            check = Check(signal="bad_certificate", fault=fault, severity="critical", readings={error.cause: 1})
            return attrs.evolve(resource, checks=(check,))
        except PulseError as error:
            reason = str(error)
            continue
        resource = attrs.evolve(resource, checks=(_expiry(reply.certificate_expires, page, server.host, now),))
        reason = f"{server.host} answered {reply.status} {reply.reason}"
        if page.contains and page.contains.encode() not in reply.body:
            reason += f", without the text '{page.contains}'"
        elif reply.status == page.status if page.status else reply.status < 400:
            return attrs.evolve(resource, reachable=True, detail=reason)
    return attrs.evolve(resource, reachable=False, detail=f"{ATTEMPTS} requests failed: {reason}")


def _expiry(expires: float | None, page: _Page, host: str, now: float) -> Check:
    notice = (CERTIFICATE_DAYS if page.certificate_days is None else page.certificate_days) * DAY
    if expires is None or (left := expires - now) >= notice:
        return Check(signal="bad_certificate")
    fault = f"the certificate of {host} expires in {duration(left)}, at {local_time(expires)}"
    return Check(signal="bad_certificate", fault=fault, severity="critical" if left < notice / 4 else "warning")

"""HTTP for the sources and the webhook: TLS always verified, no redirects, and errors that hold no secret."""

import asyncio
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import attrs
import httpx
from pulse_sessions import PulseError
from pulse_sessions.loading import as_mapping, parse_json
from pulse_sessions.text import quote

TIMEOUT_S = 20
"""For a whole request, from connecting to the last byte of the reply."""
MAX_REPLY_BYTES = 64 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class BadCertificate(PulseError):
    """The server answered, but its certificate failed verification."""

    def __init__(self, host: str, cause: str) -> None:
        super().__init__(f"the certificate of {host} is not trusted; see the ca_file setting ({cause})")
        self.cause = cause


class ErrorStatus(PulseError):
    """The server answered with a status other than success."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@attrs.frozen
class Reply:
    """What a server answered."""

    status: int
    reason: str
    body: bytes
    certificate_expires: float | None


def parse_url(url: str) -> httpx.URL:
    """Raises `PulseError` unless it is a whole http or https address."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise PulseError("the url must be a whole address that starts with http:// or https://")
    return address


@attrs.frozen
class Server:
    """One server that the user configured. Errors name its host alone, since a path may be a secret."""

    _address: httpx.URL
    _headers: Mapping[str, str]
    _trust: ssl.SSLContext
    _use_proxy: bool

    @classmethod
    def at(
        cls, url: str, *, headers: Mapping[str, str] | None = None, ca_file: str | None = None, use_proxy: bool = False
    ) -> Self:
        """Checks the settings. Nothing is sent yet."""
        address = parse_url(url)
        if not all(value.isascii() for value in (headers or {}).values()):
            raise PulseError("the token must be plain ASCII")
        return cls(address, headers or {}, _trust(ca_file), use_proxy and address.host not in _LOOPBACK)

    @property
    def host(self) -> str:
        """The host and port."""
        return self._address.netloc.decode()

    def request(self, method: str, path: str, *, read_at_most: int | None = None, **options: Any) -> Reply:
        """The reply, whatever its status. `path` may be a whole address, and `options` are those of httpx."""
        try:
            # httpx's own time-outs start again with each byte. Cancelling a task is what limits the whole reply.
            return asyncio.run(asyncio.wait_for(self._exchange(method, path, read_at_most, options), TIMEOUT_S))
        except TimeoutError:
            raise PulseError(f"no complete answer from {self.host} within {TIMEOUT_S:g} s") from None
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            cause = _root_cause(error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise BadCertificate(self.host, cause.verify_message) from None
            said = "connection refused" if isinstance(cause, ConnectionRefusedError) else str(error) or str(cause)
            raise PulseError(f"no answer from {self.host}: {said or type(error).__name__}") from None

    def send(self, method: str, path: str, **options: Any) -> bytes:
        """The body of a successful reply."""
        reply = self.request(method, path, **options)
        if not 200 <= reply.status < 300:
            message = f"{self.host} answered {reply.status} {reply.reason}{_explanation(reply.body)}"
            raise ErrorStatus(message, reply.status)
        return reply.body

    def get_data(self, path: str, **parameters: str | float) -> Any:
        """The `data` of a JSON reply, which is how both Prometheus and Proxmox wrap theirs."""
        try:
            data = as_mapping(parse_json(self.send("GET", path, params=parameters))).get("data")
        except ValueError:
            data = None
        if data is None:
            raise PulseError(f"{self.host} sent something other than the API's JSON; check the url")
        return data

    async def _exchange(self, method: str, path: str, read_at_most: int | None, options: Mapping[str, Any]) -> Reply:
        try:
            client = httpx.AsyncClient(
                base_url=self._address,
                headers=self._headers,
                verify=self._trust,
                timeout=None,
                trust_env=self._use_proxy,
            )
        except (ImportError, ValueError, httpx.InvalidURL):  # Their text may hold the proxy's password.
            raise PulseError("the proxy in the environment cannot be used; name an HTTP one, or unset it") from None
        async with client, client.stream(method, path, **options) as response:
            expires, body = _certificate_expiry(response), bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if read_at_most is not None and len(body) >= read_at_most:
                    break
                if len(body) > MAX_REPLY_BYTES:
                    raise PulseError(f"{self.host} sent more than {MAX_REPLY_BYTES >> 20} MiB")
        return Reply(response.status_code, response.reason_phrase, bytes(body), expires)


def _certificate_expiry(response: httpx.Response) -> float | None:
    tls = response.extensions["network_stream"].get_extra_info("ssl_object")
    return ssl.cert_time_to_seconds(tls.getpeercert()["notAfter"]) if tls else None


def _root_cause(error: BaseException) -> BaseException:
    while not isinstance(error, ssl.SSLCertVerificationError) and (inner := error.__cause__ or error.__context__):
        error = inner
    return error


def _trust(ca_file: str | None) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=Path(ca_file).expanduser() if ca_file else None)
    except OSError as error:
        raise PulseError(f"cannot use the ca_file {ca_file}: {error.strerror or error}") from None
    if ca_file:  # Python 3.13 demands extensions that a cluster's own authority may lack. Chain and name still count.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _explanation(body: bytes) -> str:
    try:
        reason = as_mapping(parse_json(body)).get("error")
    except ValueError:
        return ""
    return f": {quote(reason)}" if isinstance(reason, str) else ""

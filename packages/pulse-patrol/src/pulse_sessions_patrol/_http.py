"""HTTP for the sources and the webhook: TLS always verified, no redirects, and errors that hold no secret."""

import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx
from pulse_sessions import PulseError
from pulse_sessions.loading import as_mapping, parse_json
from pulse_sessions.text import quote

TIMEOUT_S = 20
MAX_REPLY_BYTES = 64 << 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def parse_url(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise PulseError("the url must be a whole address that starts with http:// or https://")
    return address


def connect(
    url: str, *, headers: Mapping[str, str] | None = None, ca_file: str | None = None, use_proxy: bool = False
) -> httpx.Client:
    address, trust = parse_url(url), _trust(ca_file)
    try:
        return httpx.Client(
            base_url=address,
            headers=headers,
            verify=trust,
            timeout=TIMEOUT_S,
            trust_env=use_proxy and address.host not in _LOOPBACK,
        )
    except UnicodeError:
        raise PulseError("the token must be plain ASCII") from None
    except (ImportError, ValueError, httpx.InvalidURL):  # Their text may hold the proxy's password.
        raise PulseError("the proxy in the environment cannot be used; name an HTTP one, or unset it") from None


def send(client: httpx.Client, method: str, path: str, **options: Any) -> bytes:
    """The body of a successful reply. Errors name the host alone, since a path may be a secret."""
    host = client.base_url.netloc.decode()
    try:
        with client.stream(method, path, **options) as reply:
            body = bytearray()
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise PulseError(f"{host} sent more than {MAX_REPLY_BYTES >> 20} MiB")
    except (httpx.HTTPError, UnicodeError) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise PulseError(f"the certificate of {host} is not trusted; see the ca_file setting ({error})") from None
        raise PulseError(f"no answer from {host}: {str(error) or type(error).__name__}") from None
    if not reply.is_success:
        raise PulseError(f"{host} answered {reply.status_code} {reply.reason_phrase}{_explanation(bytes(body))}")
    return bytes(body)


def get_data(client: httpx.Client, path: str, **parameters: str | float) -> Any:
    """The `data` of a JSON reply, which is how both Prometheus and Proxmox wrap theirs."""
    try:
        data = as_mapping(parse_json(send(client, "GET", path, params=parameters))).get("data")
    except ValueError:
        data = None
    if data is None:
        raise PulseError(f"{client.base_url.netloc.decode()} sent something other than the API's JSON; check the url")
    return data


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

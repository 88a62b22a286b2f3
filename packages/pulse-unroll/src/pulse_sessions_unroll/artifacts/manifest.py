"""`run-manifest.json`: hermes-pulse's schema 2, with hashes for the sidecar and for itself."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping
from pathlib import PurePath, PureWindowsPath
from typing import Any

import attrs
from pulse_sessions import PulseError, __version__
from pulse_sessions.loading import as_count, as_name, parse_json

NAME = "run-manifest.json"
_SCHEMA = 2
_VERSION = 1
_OWN_KEYS = ("format_version", "sidecar_sha256", "manifest_sha256")


@attrs.frozen
class Manifest:
    """What a manifest says, and whether it matches its own hash."""

    trace: str
    sha256: str | None
    sidecar: str | None
    sidecar_sha256: str | None
    pulse_version: str | None
    is_original: bool
    """Written by hermes-pulse, which hashes only the trace."""
    is_intact: bool
    default_engine: str | None
    """The bundler's fingerprint under default settings. It tells other code from other settings."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_plain_name(name: str) -> bool:
    """Whether this is a file name without any folder, on every system."""
    # Parsed as a Windows path, which catches both kinds of slash and drive letters.
    return PureWindowsPath(name).name == name and not any(unicodedata.category(each) in ("Cc", "Cs") for each in name)


def sidecar_name(trace: str) -> str:
    return f"{PurePath(trace).stem}.score.json"


def write(name: str, trace: bytes, sidecar: bytes, receipt: Mapping[str, Any], default_engine: str) -> bytes:
    """The manifest for a trace and its sidecar."""
    return _sealed(
        {
            "artifact_schema": _SCHEMA,
            "format_version": _VERSION,
            "pulse_version": __version__,
            "default_engine": default_engine,
            "trace": name,
            "sha256": digest(trace),
            "sidecar": sidecar_name(name),
            "sidecar_sha256": digest(sidecar),
            "redaction_receipt": receipt,
        }
    )


def read(content: bytes) -> Manifest:
    """Parses a manifest. Raises `PulseError` for a damaged or newer one."""
    try:
        data = parse_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise PulseError(f"{NAME} is not valid JSON: {error}") from None
    if not isinstance(data, dict) or not (trace := as_name(data.get("trace"))):
        raise PulseError(f"{NAME} names no trace")
    if as_count(data.get("artifact_schema")) > _SCHEMA or as_count(data.get("format_version")) > _VERSION:
        raise PulseError(f"{NAME} is from a newer Pulse")
    is_original = not any(key in data for key in _OWN_KEYS)
    data.pop("manifest_sha256", None)
    return Manifest(
        trace=trace,
        sha256=as_name(data.get("sha256")),
        sidecar=sidecar_name(trace) if data.get("sidecar") is True else as_name(data.get("sidecar")),
        sidecar_sha256=as_name(data.get("sidecar_sha256")),
        pulse_version=as_name(data.get("pulse_version")),
        is_original=is_original,
        is_intact=is_original or content == _sealed(data),
        default_engine=as_name(data.get("default_engine")),
    )


def _sealed(data: Mapping[str, Any]) -> bytes:
    seal = digest(json.dumps(data, indent=2).encode())
    return json.dumps({**data, "manifest_sha256": seal}, indent=2).encode() + b"\n"

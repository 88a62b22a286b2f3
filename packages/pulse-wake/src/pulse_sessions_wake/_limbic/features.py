"""Describes a window as named yes-or-no features, each with a prior belief about its weight."""

import math
import re
import time
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal

from pulse_sessions_wake._limbic.scorer import Window
from pulse_sessions_wake._model.events import SignalEvent, number
from pulse_sessions_wake._model.fingerprint import Fingerprint

Listing = Literal["relevant", "unlisted", "irrelevant"]
Prior = tuple[float, float]
"""A weight's mean and variance, in log-odds."""

LISTING_PRIORS: dict[Listing, Prior] = {"relevant": (0.5, 2.0), "unlisted": (-1.5, 2.0), "irrelevant": (-6.0, 2.0)}
VARIANCES = {"word": 8.0, "kind": 1.0, "detail": 0.1, "hours": 0.3, "days": 1.0, "active": 2.0, "after": 1.0}
_RECENT_MINUTES = (2, 5, 10, 30)
_MAX_WORDS = 12
_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")


def split_location(location: str) -> tuple[str, str]:
    folder, _, name = location.replace("\\", "/").rstrip("/").rpartition("/")
    return folder, name


def extension_of(event: SignalEvent) -> str:
    given = event.features.get("extension")
    stem, _, ending = split_location(event.location)[1].rpartition(".")
    ending = given.lstrip(".") if isinstance(given, str) and given else ending if stem else ""
    return f".{ending.lower()}" if ending else ""


def namespace_and_key(event: SignalEvent) -> tuple[str, str]:
    folder, name = split_location(event.location)
    return str(event.features.get("namespace") or folder).rstrip("/"), str(event.features.get("key") or name)


def listing_of(event: SignalEvent, module: Fingerprint) -> Listing:
    """What the fingerprint says of an event."""
    if event.source == "filesystem":
        extension, name = extension_of(event), event.location.lower()
        for listed in module.relevant_extensions:
            if listed == extension or (listed and name.endswith(listed)):
                return "relevant"
        if extension in module.irrelevant_extensions or name.endswith(
            tuple(filter(None, module.irrelevant_extensions))
        ):
            return "irrelevant"
    elif event.source == "memory":
        key = namespace_and_key(event)[1]
        if any(fnmatchcase(name, listed) for listed in module.high_relevance_keys for name in (key, event.location)):
            return "relevant"
    elif event.source == "network" and event.location in module.watch_endpoints:
        return "relevant"
    return "unlisted"


def describe(window: Window, module: Fingerprint) -> dict[str, Prior]:
    event = window[-1]
    listing = listing_of(event, module)
    source = "file" if event.source == "filesystem" else event.source
    group = f"{listing} {source}"
    features = {group: LISTING_PRIORS[listing]}
    for name, family in _identity(event, source):
        features[name] = 0.0, VARIANCES[family]
    if event.delta_type == "deleted":
        features[f"{source} deleted"] = -2.0, 2.0
    # Circumstances are learned per group: an evening makes a document likelier to matter, and not a video.
    for name, family in (*_moment(event, module), *_context(window)):
        features[f"{group} {name}"] = 0.0, VARIANCES[family]
    return features


def _identity(event: SignalEvent, source: str) -> Iterator[tuple[str, str]]:
    yield f"{source} {event.delta_type}", "detail" if event.delta_type == "created" else "kind"
    folder, name = split_location(event.location)
    if source == "file":
        extension = extension_of(event)
        yield f"extension {extension or 'none'}", "kind"
        yield f"in {folder}", "kind"
        name = name[: -len(extension)] if extension and name.lower().endswith(extension) else name
        given = event.features.get("filename_tokens")
        tokens = [str(token) for token in given[:_MAX_WORDS]] if isinstance(given, list) else []
        name = " ".join([name, *(token for token in tokens if token.lower() not in f"{name}{extension}".lower())])
        if "size_bytes" in event.features:
            digits = math.log10(max(number(event.features["size_bytes"]), 1))
            yield f"size near 10^{round(digits)}", "detail"
            yield f"size over 10^{int(digits)}", "detail"
    else:
        if source == "memory":
            folder, name = namespace_and_key(event)
            yield f"namespace {folder}", "word"
        yield f"{source} {folder}/{name}", "kind"
        yield f"{source} change of about {round(event.magnitude * 4) / 4:.0%}", "kind"
        if "status_code" in event.features:
            yield f"status {event.features['status_code']}", "kind"
    for word in _words(name)[:_MAX_WORDS]:
        yield f"{source} name has '{word}'", "word"


def _words(name: str) -> list[str]:
    words = []
    for word in _WORD.findall(_CAMEL_HUMP.sub(" ", name[:300]).lower()):
        # Scripts written without spaces have no word breaks to split on, so pairs of letters stand in.
        words += [word[at : at + 2] for at in range(max(len(word) - 1, 1))] if _UNSPACED.search(word) else [word]
    return words


def _moment(event: SignalEvent, module: Fingerprint) -> Iterator[tuple[str, str]]:
    local = time.localtime(event.timestamp)
    days = "at weekends" if local.tm_wday >= 5 else "on weekdays"
    yield days, "days"
    yield f"on {('Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun')[local.tm_wday]}", "detail"
    # Overlapping spans let neighbouring hours share what was learned, while an edge may still fall on any hour.
    for offset in range(4):
        start = (local.tm_hour - offset) % 24
        yield f"{start}-{(start + 4) % 24}h {days}", "hours"
        yield f"{start}-{(start + 4) % 24}h", "hours"
    if module.active_hours or module.active_days:
        yield "in active time" if module.is_active(local) else "outside active time", "active"


def _context(window: Window) -> Iterator[tuple[str, str]]:
    now = window[-1].timestamp
    for earlier in window[:-1]:
        minutes = abs(now - earlier.timestamp) / 60
        if earlier.source == "time" or minutes > _RECENT_MINUTES[-1]:
            continue
        is_file = earlier.source == "filesystem"
        for limit in _RECENT_MINUTES:
            if minutes <= limit:
                yield f"within {limit} min of a {earlier.source} event", "detail" if is_file else "after"
                if earlier.source == "memory":
                    yield f"within {limit} min of {namespace_and_key(earlier)[0]}", "after"
        if minutes <= 10:
            what = f"a {extension_of(earlier)} file" if is_file else earlier.location
            yield f"soon after {what}", "hours" if is_file else "after"

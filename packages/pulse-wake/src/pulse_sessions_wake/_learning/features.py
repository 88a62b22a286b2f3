"""Describes a window as named yes-or-no features, each in a family that shares a prior."""

import math
import re
import time
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal

from pulse_sessions_wake._learning.scorer import Window
from pulse_sessions_wake._model.events import SignalEvent, number
from pulse_sessions_wake._model.fingerprint import Fingerprint

Listing = Literal["relevant", "unlisted", "irrelevant"]

_RECENT_MINUTES = (2, 5, 10, 30)
_MAX_WORDS = 12
_MAX_CONTEXT = 40
_WORD = re.compile(r"[^\W\d_]+")
_SERIAL = re.compile(r"(?<![a-z0-9])(?=[a-f]*\d)(?=\d*[a-f])[a-f0-9]{8,}(?:-[a-f0-9]{4,})*(?![a-z0-9])")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]")


def split_location(location: str) -> tuple[str, str]:
    """The folder and the name, with either kind of slash."""
    folder, _, name = location.replace("\\", "/").rstrip("/").rpartition("/")
    return folder, name


def extension_of(event: SignalEvent) -> str:
    """In lower case and with its dot, or empty."""
    given = event.features.get("extension")
    stem, _, ending = split_location(event.location)[1].rpartition(".")
    ending = given.lstrip(".") if isinstance(given, str) and given else ending if stem else ""
    return f".{ending.lower()}" if ending else ""


def namespace_and_key(event: SignalEvent) -> tuple[str, str]:
    """A memory event's, taken from its location if its features lack them."""
    folder, name = split_location(event.location)
    return str(event.features.get("namespace") or folder).rstrip("/"), str(event.features.get("key") or name)


def kind_of(event: SignalEvent) -> str:
    """The sort of thing that changed: a file's extension, a memory namespace or an address."""
    if event.source == "filesystem":
        return f"extension {extension_of(event) or 'none'}"
    return f"namespace {namespace_and_key(event)[0]}" if event.source == "memory" else event.location


def listing_of(event: SignalEvent, module: Fingerprint) -> Listing:
    """How the fingerprint lists an event. If it lists nothing as relevant, all that it watches is."""
    if event.source == "filesystem":
        extension, name = extension_of(event), event.location.lower()
        # The longest ending decides, so that .tar.gz may differ from .gz.
        relevant, irrelevant = (
            max((len(each) for each in listed if each == extension or (each and name.endswith(each))), default=-1)
            for listed in (module.relevant_extensions, module.irrelevant_extensions)
        )
        if irrelevant > relevant:
            return "irrelevant"
        if relevant >= 0 or (module.watch_directories and not module.relevant_extensions):
            return "relevant"
    elif event.source == "memory":
        key = namespace_and_key(event)[1]
        if any(fnmatchcase(name, listed) for listed in module.high_relevance_keys for name in (key, event.location)):
            return "relevant"
        others = module.high_relevance_keys, module.watch_directories, module.relevant_extensions
        if module.watch_namespaces and not any((*others, module.watch_endpoints)):
            return "relevant"
    elif event.source == "network" and event.location in module.watch_endpoints:
        return "relevant"
    return "unlisted"


def describe(window: Window, module: Fingerprint) -> dict[str, str]:
    """The family of each feature that the window has."""
    event = window[-1]
    listing = listing_of(event, module)
    source = "file" if event.source == "filesystem" else event.source
    group = f"{listing} {source}"
    features: dict[str, str] = {group: listing}
    features.update(_identity(event, source))
    if event.delta_type != "created":
        features[f"{source} {event.delta_type}"] = "deleted" if event.delta_type == "deleted" else "kind"
    # Circumstances are learned per group: an evening makes a document likelier to matter, and not a video.
    for name, family in (*_moment(event, module), *list(dict(_context(window)).items())[:_MAX_CONTEXT]):
        features[f"{group} {name}"] = family
    return features


def _identity(event: SignalEvent, source: str) -> Iterator[tuple[str, str]]:
    yield kind_of(event), "place"
    folder, name = split_location(event.location)
    if source == "file":
        extension = extension_of(event)
        yield f"in {folder}", "kind"
        if parent := split_location(folder)[0]:
            yield f"under {parent}", "kind"
        name = name[: -len(extension)] if extension and name.lower().endswith(extension) else name
        given = event.features.get("filename_tokens")
        tokens = [str(token) for token in given[:_MAX_WORDS]] if isinstance(given, list) else []
        name = " ".join([name, *(token for token in tokens if token.lower() not in f"{name}{extension}".lower())])
        if "size_bytes" in event.features:
            digits = math.log10(max(number(event.features["size_bytes"]), 1))
            yield f"size near 10^{round(digits)}", "size"
            yield f"size over 10^{int(digits)}", "size"
    else:
        if source == "memory":
            folder, name = namespace_and_key(event)
        yield f"{source} {folder}/{name}", "kind"
        yield f"{source} change of about {round(event.magnitude * 4) / 4:.0%}", "kind"
        if "status_code" in event.features:
            yield f"status {event.features['status_code']}", "kind"
    for word in _words(name)[:_MAX_WORDS]:
        yield f"{source} name has '{word}'", "word"


def _words(name: str) -> list[str]:
    words = []
    composed = unicodedata.normalize("NFC", name[:300])  # macOS stores accents apart from their letters.
    for word in _WORD.findall(_SERIAL.sub(" ", _CAMEL_HUMP.sub(" ", composed).lower())):
        # Scripts written without spaces have no word breaks to split on, so pairs of letters stand in.
        words += [word[at : at + 2] for at in range(max(len(word) - 1, 1))] if _UNSPACED.search(word) else [word]
    return words


def _moment(event: SignalEvent, module: Fingerprint) -> Iterator[tuple[str, str]]:
    local = time.localtime(event.timestamp)
    days = "at weekends" if local.tm_wday >= 5 else "on weekdays"
    yield days, "days"
    yield f"on {('Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun')[local.tm_wday]}", "day"
    # Overlapping spans let neighbouring hours share what was learned, while an edge may still fall on any hour.
    for offset in range(4):
        start = (local.tm_hour - offset) % 24
        yield f"{start}-{(start + 4) % 24}h {days}", "hours"
        yield f"{start}-{(start + 4) % 24}h", "hours"
    if module.active_hours or module.active_days:
        yield "in active time" if module.is_active(local) else "outside active time", "active"


def _context(window: Window) -> Iterator[tuple[str, str]]:
    now = window[-1].timestamp
    for earlier in reversed(window[:-1]):
        minutes = abs(now - earlier.timestamp) / 60
        if earlier.source == "time" or minutes > _RECENT_MINUTES[-1]:
            continue
        is_file = earlier.source == "filesystem"
        for limit in _RECENT_MINUTES:
            if minutes <= limit:
                yield f"within {limit} min of a {earlier.source} event", "after file" if is_file else "after"
                if earlier.source == "memory":
                    yield f"within {limit} min of {namespace_and_key(earlier)[0]}", "after"
        if minutes <= 10:
            what = f"a {extension_of(earlier)} file" if is_file else earlier.location
            yield f"soon after {what}", "after file" if is_file else "after key"

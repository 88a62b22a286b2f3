"""Simulated months of one student's downloads. Each scenario has its own rule for what makes a file useful.

A day has 1,440 ticks, 24-32 files of which 3-4 are useful on average, and 8-12 memory writes. Outside `type`, 6-8 more
files have a relevant extension and are of no use. The fingerprint gives no hint of names, hours or namespaces.
"""

import random
import re
import time
from pathlib import Path

from pulse_sessions_wake._model.events import SignalEvent, tick
from pulse_sessions_wake._model.reading import parse_fingerprint

SCENARIOS = ("type", "name", "time", "order", "drift")
DAYS = 30
WRONG_FEEDBACK = 0.05
MODULE = parse_fingerprint(
    """
    module_id = "homework"
    question_template = "Is {location} homework?"
    [signal_priors.filesystem]
    watch_directories = ["/downloads"]
    relevant_extensions = [".pdf", ".docx", ".pptx"]
    irrelevant_extensions = [".jpg", ".png", ".mp4", ".exe"]
    [signal_priors.memory]
    watch_namespaces = ["/mem/courses/", "/mem/chat/", "/mem/shopping/"]
    """,
    Path("/"),
)
_UNLISTED = (".zip", ".txt", ".csv", ".html", ".json")
_DRIFTED = (".ipynb", ".zip")  # One is new, and one has only ever been noise.
_COURSE = ["hw", "homework", "assignment", "pset", "lab", "lecture", "essay", "quiz"]
_OTHER = ["invoice", "receipt", "ticket", "manual", "statement", "menu", "resume", "lease", "photo", "setup", "flyer"]
_GENERIC = ["document", "scan", "download", "untitled", "file"]
_ANY = _COURSE + _OTHER + _GENERIC
_EXTRA = ["final", "copy", "v", "new", "draft", "march", "april"]
_EVENING = 18.5, 22.75  # Off the hour, where the features have no edge.


def month(scenario: str, seed: int) -> list[tuple[SignalEvent, bool, bool]]:
    """Each event, whether it is useful, and the label that the agent would give it."""
    rng = random.Random(f"{scenario} {seed}")
    start = first_midnight()
    events = []
    for day in range(DAYS):
        midnight = start + day * 86400
        events += [(tick(midnight + 60 * minute, None), False) for minute in range(1440)]
        events += _Day(rng, scenario, day, midnight).events()
    events.sort(key=lambda pair: pair[0].timestamp)
    return [(event, useful, useful != (rng.random() < WRONG_FEEDBACK)) for event, useful in events]


def first_midnight() -> float:
    return time.mktime((2025, 5, 5, 0, 0, 0, 0, 0, -1))  # A Monday.


class _Day:
    def __init__(self, rng, scenario, number, midnight):
        self.rng, self.scenario, self.number, self.midnight = rng, scenario, number, midnight
        self.is_weekday = number % 7 < 5
        self.by_name = scenario in ("name", "drift")
        self.cues = []

    def events(self):
        rng = self.rng
        wanted = rng.randint(4, 5) * self.is_weekday if self.scenario == "time" else rng.randint(3, 4)
        if self.scenario == "order":  # One write is followed by nothing of use.
            self.cues = [self._moment() for _ in range(wanted + 1)]
        writes = [_memory(rng, at, "courses") for at in self.cues]
        while len(writes) < 8 or (len(writes) < 12 and rng.random() < 0.7):
            writes.append(_memory(rng, self._moment(), rng.choice(["chat", "shopping"])))
        useful = [self._useful(index) for index in range(wanted)]
        decoys = [self._decoy() for _ in range(0 if self.scenario == "type" else rng.randint(6, 8))]
        noise = [self._noise() for _ in range(rng.randint(24, 32) - wanted - len(decoys))]
        return [(event, True) for event in useful] + [(event, False) for event in writes + decoys + noise]

    def _moment(self, first=7, last=24):
        return self.midnight + self.rng.uniform(first, last) * 3600

    def _words(self, telling):
        return (_GENERIC if self.rng.random() < 0.1 else telling) if self.by_name else _ANY

    def _useful(self, index):
        at = self._moment(*_EVENING) if self.scenario == "time" else self._moment()
        if self.scenario == "order":
            at = self.cues[index] + self.rng.uniform(5, 300)
        has_drifted = self.scenario == "drift" and self.number >= 10 and self.rng.random() < 0.65
        return _file(self.rng, at, self._words(_COURSE), _DRIFTED if has_drifted else MODULE.relevant_extensions)

    def _decoy(self):
        while True:
            at = self._moment()
            is_evening = self.is_weekday and _EVENING[0] <= (at - self.midnight) / 3600 < _EVENING[1]
            if not (self.scenario == "time" and is_evening) and not any(0 <= at - cue <= 300 for cue in self.cues):
                return _file(self.rng, at, self._words(_OTHER), MODULE.relevant_extensions)

    def _noise(self):
        if self.rng.random() < 0.35:
            return _file(self.rng, self._moment(), self._words(_OTHER), _UNLISTED)
        return _file(self.rng, self._moment(), _ANY, MODULE.irrelevant_extensions)  # Even lecture3.mp4 is noise.


def _file(rng, at, words, extensions):
    parts = [rng.choice(words) + rng.choice(["", str(rng.randint(1, 12))])]
    if rng.random() < 0.4:
        parts.append(rng.choice(_EXTRA))
    if rng.random() < 0.25:
        parts.append("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)))
    name, extension = "_".join(parts), rng.choice(extensions)
    features = {"extension": extension, "size_bytes": int(10 ** rng.uniform(4, 7)), "directory_depth": 1}
    features["filename_tokens"] = re.findall("[a-z0-9]+", name)
    return SignalEvent("filesystem", f"/downloads/{name}{extension}", "created", 1.0, at, features)


def _memory(rng, at, namespace):
    key = rng.choice(["last_checked", "notes", "list"])
    features = {"namespace": f"/mem/{namespace}/", "key": key, "value_length": rng.randint(5, 200)}
    return SignalEvent("memory", f"/mem/{namespace}/{key}", "modified", rng.random(), at, features)

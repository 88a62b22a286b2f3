"""Simulated months of one student's downloads. Each scenario has its own rule for what makes a file useful."""

import random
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
_COURSE = ["hw", "homework", "assignment", "pset", "lab", "lecture", "essay", "quiz"]
_OTHER = ["invoice", "receipt", "ticket", "manual", "statement", "menu", "resume", "lease", "photo", "setup", "flyer"]
_GENERIC = ["document", "scan", "download", "untitled", "file"]
_EXTRA = ["final", "copy", "v", "new", "draft", "march", "april"]


def month(scenario: str, seed: int) -> list[tuple[SignalEvent, bool, bool]]:
    """Each event, whether it is useful, and the label that the agent would give it."""
    rng = random.Random(f"{scenario} {seed}")
    start = first_midnight()
    events = []
    for day in range(DAYS):
        midnight = start + day * 86400
        events += [(tick(midnight + 60 * minute, None), False) for minute in range(1440)]
        events += _day(rng, scenario, day, midnight)
    events.sort(key=lambda pair: pair[0].timestamp)
    return [(event, useful, useful != (rng.random() < WRONG_FEEDBACK)) for event, useful in events]


def first_midnight() -> float:
    return time.mktime((2025, 5, 5, 0, 0, 0, 0, 0, -1))  # A Monday.


def _day(rng, scenario, day, midnight):
    def moment(first=7, last=24):
        return midnight + rng.uniform(first, last) * 3600

    is_weekday = day % 7 < 5
    useful_count = rng.randint(3, 4) if scenario != "time" else rng.randint(4, 5) * is_weekday
    decoys = 0 if scenario == "type" else rng.randint(6, 8)
    by_name = scenario in ("name", "drift")
    events, cues = [], []
    for _ in range(useful_count):
        at = moment(18, 23) if scenario == "time" else moment()
        words = (_GENERIC if rng.random() < 0.1 else _COURSE) if by_name else _COURSE + _OTHER + _GENERIC
        drifted = scenario == "drift" and day >= 10 and rng.random() < 0.65
        events.append((_file(rng, at, words, (".ipynb", ".md") if drifted else MODULE.relevant_extensions), True))
        if scenario == "order":
            cues.append(_memory(rng, at - rng.uniform(5, 300), "courses"))
    others = [_memory(rng, moment(), rng.choice(["chat", "shopping"])) for _ in range(rng.randint(8, 12) - len(cues))]
    words = _OTHER + _GENERIC if by_name else _COURSE + _OTHER + _GENERIC
    for index in range(rng.randint(24, 32) - useful_count):
        is_decoy = index < decoys
        at = moment()
        while is_decoy and (
            (scenario == "time" and is_weekday and 18 <= (at - midnight) / 3600 < 23)
            or any(0 <= at - cue.timestamp <= 300 for cue in cues)
        ):
            at = moment()
        noise = _UNLISTED if rng.random() < 0.35 else MODULE.irrelevant_extensions
        events.append((_file(rng, at, words, MODULE.relevant_extensions if is_decoy else noise), False))
    return events + [(event, False) for event in cues + others]


def _file(rng, at, words, extensions):
    parts = [rng.choice(words) + rng.choice(["", str(rng.randint(1, 12))])]
    if rng.random() < 0.4:
        parts.append(rng.choice(_EXTRA))
    if rng.random() < 0.25:
        parts.append("".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)))
    extension = rng.choice(extensions)
    features = {"extension": extension, "size_bytes": int(10 ** rng.uniform(4, 7)), "directory_depth": 1}
    return SignalEvent("filesystem", f"/downloads/{'_'.join(parts)}{extension}", "created", 1.0, at, features)


def _memory(rng, at, namespace):
    key = rng.choice(["last_checked", "notes", "list"])
    features = {"namespace": f"/mem/{namespace}/", "key": key, "value_length": rng.randint(5, 200)}
    return SignalEvent("memory", f"/mem/{namespace}/{key}", "modified", rng.random(), at, features)

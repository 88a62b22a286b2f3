import io
import json
import math
import time

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_wake._learning.logistic import Logistic
from pulse_sessions_wake._learning.lstm import Lstm
from pulse_sessions_wake._model.events import time_features
from pulse_sessions_wake._model.recording import Recorded, Unusable, read_recording
from pulse_sessions_wake.api import Fingerprint, SignalEvent

MODULE = Fingerprint(module_id="m", question_template="{location}", relevant_extensions=(".pdf",))
FILE = {"source": "filesystem", "location": "/d/café.pdf", "timestamp": 1709856234.5}
FEATURES = ["extension", "size_bytes", "directory_depth", "filename_tokens", "namespace", "key", "hour_sin", "useful"]
sources = st.sampled_from(["filesystem", "memory", "time", "network"])
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8)
anything = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(max_size=2), scalars, max_size=1)
events = st.builds(
    SignalEvent,
    sources,
    st.text(min_size=1),
    st.sampled_from(["created", "modified", "deleted", "tick"]),
    st.floats(0, 1),
    st.floats(0, 4e9),
    st.dictionaries(st.sampled_from(FEATURES[:-1]), st.integers() | st.text(max_size=5)),
)


def read(data):
    return list(read_recording(io.BytesIO(data)))


def read_one(record):
    return read(json.dumps(record).encode())[0][1]


@given(
    st.lists(st.builds(Recorded, events, st.none() | st.booleans()), min_size=1, max_size=3),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_events_survive_a_round_trip_and_keep_their_line_numbers(entries, encoding, newline):
    lines = [json.dumps({**attrs.asdict(each.event), "useful": each.useful}, ensure_ascii=False) for each in entries]
    data = (newline * 2).join(lines).encode(encoding)
    assert read(data) == [(2 * number, each) for number, each in enumerate(entries)]


@given(st.binary(max_size=20).filter(lambda junk: b"\n" not in junk))
def test_a_torn_line_spoils_no_other(junk):
    line = json.dumps(FILE, ensure_ascii=False).encode()
    first, torn, last = read(b"\n".join([line, b'{"torn' + junk, line]))
    assert isinstance(torn[1], Unusable)
    assert (first[1].event.location, last[1].event.location, last[0]) == ("/d/café.pdf", "/d/café.pdf", 2)


@given(
    sources,
    st.dictionaries(
        st.sampled_from(["location", "delta_type", "magnitude", "timestamp", "useful"]), anything, max_size=1
    ),
    st.dictionaries(st.sampled_from(FEATURES), anything, max_size=4),
)
def test_whatever_is_accepted_can_be_scored_and_learned(source, fields, features):
    entry = read_one({**FILE, "source": source, "features": features, **fields})
    if isinstance(entry, Unusable):
        assert any(key in entry.reason for key in (*fields, "useful"))
        return
    for scorer in Logistic(MODULE), Lstm(MODULE):
        scorer.learn([entry.event] * 2, True)
        assert 0 < scorer.score([entry.event] * 2) < 1


@pytest.mark.parametrize("written", [1709856234, 1709856234000, "1709856234", "2024-03-08T00:03:54Z"])
def test_timestamps_may_be_seconds_milliseconds_or_iso(written):
    assert read_one(FILE | {"timestamp": written}).event.timestamp == 1709856234


@pytest.mark.parametrize(
    ("key", "value"),
    [("source", "disk"), ("useful", "maybe"), ("timestamp", True), ("timestamp", -1), ("location", "")],
)
def test_an_unclear_value_is_named(key, value):
    assert key in read_one(FILE | {key: value}).reason


def point(name, *, day=0, hour=0, minute=0):
    features = time_features(time.mktime((2025, 5, 5 + day, hour, minute, 0, 0, 0, -1)))  # From a Monday.
    return features[f"{name}_sin"], features[f"{name}_cos"]


def test_known_times_lie_where_they_should():
    assert point("hour", hour=14) == pytest.approx((-0.5, -0.866), abs=1e-3)
    assert point("hour", hour=23) == pytest.approx((-0.259, 0.966), abs=1e-3)
    assert point("dow") == (0, 1)


@given(st.integers(0, 6), st.integers(0, 23), st.integers(0, 59))
def test_neighbouring_hours_and_days_are_equally_close_across_midnight_and_sunday(day, hour, minute):
    hours = [point("hour", day=day, hour=hour + step, minute=minute) for step in (0, 1)]
    days = [point("dow", day=day + step, hour=hour) for step in (0, 1)]
    assert math.dist(*hours) == pytest.approx(2 * math.sin(math.pi / 24))
    assert math.dist(*days) == pytest.approx(2 * math.sin(math.pi / 7))

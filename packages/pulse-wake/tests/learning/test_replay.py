import json
import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import Registry
from pulse_sessions_wake._cli import replay as command

FILESYSTEM = {"relevant_extensions": [".pdf"], "irrelevant_extensions": [".jpg"]}


@pytest.fixture(autouse=True)
def fingerprint(home):
    Path("m.json").write_text(
        json.dumps({"module_id": "m", "question_template": "{location}", "filesystem": FILESYSTEM})
    )


def records(seed, count):
    rng = random.Random(seed)
    for step in range(count):
        word, ending = rng.choice(["hw", "bill", "menu"]), rng.choice([".pdf", ".pdf", ".jpg", ".zip"])
        event = {"source": "filesystem", "location": f"/d/{word}{step}{ending}", "timestamp": 1.75e9 + step * 3600}
        yield event | {"useful": (word, ending) == ("hw", ".pdf")}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@settings(max_examples=8)
@given(st.integers(), st.sampled_from(["top", "features"]))
def test_the_flags_of_events_that_did_not_wake_change_nothing(monkeypatch, seed, place):
    monkeypatch.setattr(command, "app", lambda: SimpleNamespace(registry=Registry.discover()))

    def woke(events):
        if place == "features":
            events = [{**each, "useful": None, "features": {"useful": each["useful"]}} for each in events]
        result = CliRunner().invoke(command.replay, ["--module", "m.json", "-", "--json"], input=lines(events))
        return json.loads(result.stdout)["woke"]

    def flipped(should_flip):
        return [each | {"useful": each["useful"] != should_flip(number)} for number, each in enumerate(events)]

    events = list(records(seed, 160))
    expected = woke(events)
    assert woke(flipped(lambda number: number not in expected)) == expected
    assert woke(flipped(lambda number: number in expected)) != expected


def test_replay_learns_starts_afresh_and_stores_nothing(pulse, home):
    events = list(records(1, 400))
    first, second = (pulse("wake", "replay", "--module", "m.json", "-", "--json", stdin=lines(events)) for _ in "12")
    assert (first.stdout, first.stderr) == (second.stdout, "")
    late = {number for number in json.loads(first.stdout)["woke"] if number >= 200}
    useful = {number for number in range(200, 400) if events[number]["useful"]}
    assert useful <= late
    assert len(late - useful) <= 10
    assert [each.name for each in home.rglob("*") if each.is_file()] == ["m.json"]


def test_a_file_of_another_kind_is_refused_with_the_cause(pulse):
    result = pulse("wake", "replay", "--module", "m.json", "-", stdin=json.dumps(list(records(1, 2))))
    assert (result.returncode, result.stdout) == (1, "")
    assert "one JSON object" in result.stderr

import random
from datetime import datetime

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_wake._learning.belief import Belief
from pulse_sessions_wake._learning.features import describe, listing_of
from pulse_sessions_wake._learning.logistic import Logistic
from pulse_sessions_wake._learning.lstm import Lstm, vector
from pulse_sessions_wake.api import Fingerprint, SignalEvent

MONDAY = datetime(2025, 5, 5).timestamp()
BARE = Fingerprint(module_id="m", question_template="{location}")
MODULE = attrs.evolve(BARE, relevant_extensions=(".pdf", ".gz"), irrelevant_extensions=(".jpg", ".tar.gz"))


def file(name, hour=12.0):
    return SignalEvent("filesystem", f"/d/{name}", timestamp=MONDAY + hour * 3600)


def example(aspect, useful, rng):
    """A window in which only one aspect tells whether it is useful."""
    name, late, cue = (useful if aspect == each else rng.random() < 0.4 for each in ("name", "time", "order"))
    hour = 24 * rng.randrange(28) + (rng.uniform(22, 26) if late else rng.uniform(6, 20))  # Late spans midnight.
    event = file(f"{rng.choice(['hw', 'lab'] if name else ['menu', 'bill', 'map'])}{rng.randrange(99)}.pdf", hour)
    return [SignalEvent("memory", f"/mem/{'courses' if cue else 'chat'}/k", timestamp=event.timestamp - 100), event]


@pytest.mark.parametrize("aspect", ["name", "time", "order"])
def test_the_default_scorer_finds_the_aspect_that_matters_despite_wrong_labels(aspect):
    scorer, rng = Logistic(MODULE), random.Random(0)
    for step in range(120):
        scorer.learn(example(aspect, step % 3 == 0, rng), (step % 3 == 0) != (step % 20 == 7))
    for useful in True, False:
        assert sum((scorer.score(example(aspect, useful, rng)) >= 0.65) == useful for _ in range(50)) >= 46


@pytest.mark.parametrize("create", [Logistic, Lstm])
@pytest.mark.parametrize("useful", [True, False])
def test_a_label_moves_the_score_its_way(create, useful):
    scorer, window = create(attrs.evolve(MODULE, irrelevant_extensions=())), [file("hw3.pdf")]
    score, weights = scorer.score(window), scorer.weights()
    scorer.learn(window, useful)
    assert (scorer.score(window) > score) == useful
    assert scorer.weights() != weights


@given(st.lists(st.tuples(st.sets(st.integers(0, 30), min_size=1, max_size=4), st.booleans()), max_size=60))
def test_a_full_belief_stays_bounded_and_sound(lessons):
    belief = Belief(8)
    for names, useful in lessons:
        features = {str(name): (0.0, 8.0) for name in names}
        assert 0.04 < belief.learn(features, useful) < 0.96
        assert 0 < belief.chance(features) < 1
    assert len(belief.means()) <= 8


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("hw3.pdf", ["hw"]),
        ("LabReport_v2.PDF", ["lab", "report", "v"]),
        ("scan-3fa85f64-5717-4562-b3fc-2c963f66afa6.pdf", ["scan"]),
        ("re\u0301sume\u0301.pdf", ["résumé"]),
        ("数学作业.pdf", ["数学", "学作", "作业"]),
    ],
)
def test_names_are_split_into_words(name, words):
    assert [key.split("'")[1] for key, family in describe([file(name)], MODULE).items() if family == "word"] == words


def test_the_longest_listed_ending_decides():
    listings = [listing_of(file(name), MODULE) for name in ("a.PDF", "a.gz", "a.tar.gz", "a.zip", "pdf")]
    assert listings == ["relevant", "relevant", "irrelevant", "unlisted", "unlisted"]


def test_a_module_that_singles_nothing_out_wants_all_that_it_watches():
    write = SignalEvent("memory", "/mem/a/key")
    assert listing_of(file("a.zip"), attrs.evolve(BARE, watch_directories=("/d",))) == "relevant"
    assert listing_of(write, attrs.evolve(BARE, watch_namespaces=("/mem/a",))) == "relevant"
    assert listing_of(write, attrs.evolve(MODULE, watch_namespaces=("/mem/a",))) == "unlisted"


def test_the_lstm_vector_has_its_sixteen_slots():
    event = attrs.evolve(file("hw3.pdf"), features={"size_bytes": 1 << 30, "directory_depth": 3})
    assert vector(event) == pytest.approx(np.array([1, 1, 1, 0, 0, 0, 0, 0, 1, 0.3, 0.391, 0, 0, 0, 0, 0]))

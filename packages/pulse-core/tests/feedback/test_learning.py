import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions._feedback.learning import Learned, Weight, learn
from pulse_sessions._feedback.legacy import read_legacy
from pulse_sessions.feedback import learned_weights, rate, remember, reset_weights

WARM = Learned(votes=5)


def after(start, votes):
    return learn(start, [("a", vote == "+") for vote in votes]).weights["a"].multiplier


@pytest.mark.parametrize(
    ("start", "votes", "multiplier"),
    [
        (Learned(), "+++++", 1.0),
        (Learned(), "++++++", 1.1),
        (WARM, "--", 1.0),
        (WARM, "---", 0.85),
        (WARM, "++++", 1.21),
        (WARM, "+-+-", 1.0),
        (Learned({"a": Weight(1.0, 6, 3)}, 9), "+", 1.0),
        (Learned({"a": Weight(1.0, 2, 2)}, 9), "-", 1.0),
        (WARM, "+" * 30, 1.5),
        (WARM, "-" * 30, 0.5),
        (Learned({"a": Weight(1.5, 3, 4)}, 9), "-", 1.275),
    ],
)
def test_the_rule(start, votes, multiplier):
    assert after(start, votes) == multiplier


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), max_size=80), st.integers(0, 80))
def test_weights_stay_in_bounds_count_every_vote_and_can_be_resumed(votes, cut):
    learned = learn(Learned(), votes)
    assert all(0.5 <= weight.multiplier <= 1.5 for weight in learned.weights.values())
    assert sum(weight.useful + weight.not_useful for weight in learned.weights.values()) == len(votes)
    assert learn(learn(Learned(), votes[:cut]), votes[cut:]) == learned


@pytest.fixture
def old_file(home, monkeypatch):
    monkeypatch.setenv("HERMES_HOME", str(home))
    return home / "pulse_weights.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_learning_goes_on_from_the_file_of_hermes_pulse(old_file, analysis, encoding):
    entries = {
        "frustration": {"penalty": 10.2, "useful": 0, "not_useful": 3},
        "reasoning_loop": {"penalty": "99", "useful": 20, "not_useful": 0},
        "goal_drift": {"penalty": 6, "useful": 0, "not_useful": 0},
        "_meta": {"total_feedback": 23},
    }
    old_file.write_text(json.dumps(entries), encoding)
    assert learned_weights() == {"frustration": 0.85, "reasoning_loop": 1.5}
    remember(analysis())
    rate("not-useful")
    assert learned_weights()["frustration"] == 0.7225
    reset_weights()
    assert learned_weights() == {}
    assert json.loads(old_file.read_text(encoding)) == entries


def test_a_damaged_file_is_named_and_left(old_file, pulse):
    old_file.write_text('{"frustration": ')
    with pytest.raises(PulseError, match=r"pulse_weights\.json"):
        learned_weights()
    shown = pulse("weights")
    assert (shown.returncode, "its weights are left out" in shown.stderr) == (0, True)
    assert old_file.read_text() == '{"frustration": '


_ODD = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=3), st.just(10**400))
_FIELDS = st.dictionaries(st.sampled_from(["penalty", "useful", "not_useful", "total_feedback"]), _ODD)


@given(st.dictionaries(st.sampled_from(["frustration", "_meta", "unknown"]), _FIELDS | _ODD))
def test_odd_values_in_the_file_give_weights_in_bounds(home, entries):
    (home / "odd.json").write_text(json.dumps(entries))
    learned = read_legacy(home / "odd.json")
    assert learned.votes >= 0
    assert all(0.5 <= w.multiplier <= 1.5 and min(w.useful, w.not_useful) >= 0 for w in learned.weights.values())

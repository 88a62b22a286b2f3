import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_judge.agreement.kappa import evaluate, interval, kappa
from sklearn.metrics import cohen_kappa_score


def table(both, only_judge, only_reference, neither, abstained=0):
    rows = ((True, True), (True, False), (False, True), (False, False), (None, True))
    counts = (both, only_judge, only_reference, neither, abstained)
    return [row for row, count in zip(rows, counts, strict=True) for _ in range(count)]


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=80))
def test_kappa_agrees_with_scikit_learn(pairs):
    expected = cohen_kappa_score(*zip(*pairs, strict=True))
    assert kappa(pairs) == (None if math.isnan(expected) else pytest.approx(expected))


def test_the_interval_is_near_the_large_sample_one():
    # With even margins, kappa is 2p - 1 for an agreement rate p, whose standard error is known.
    margin = 1.96 * 2 * math.sqrt(0.8 * 0.2 / 200)
    assert interval(table(80, 20, 20, 80)) == pytest.approx((0.6 - margin, 0.6 + margin), abs=0.02)


@pytest.mark.parametrize(
    ("counts", "outcome", "reason"),
    [
        ((20, 5, 5, 20), "PASS", None),
        ((20, 6, 5, 19), "FAIL", None),
        ((0, 0, 25, 25), "FAIL", None),
        ((25, 0, 0, 24), "not evaluated", "needs 50 sessions, has 49"),
        ((0, 0, 0, 60), "not evaluated", "one class: no on every session"),
        ((50, 0, 10, 0), "not evaluated", "one class: yes on every session"),
        ((35, 0, 0, 35, 30), "PASS", None),
        ((35, 0, 0, 35, 31), "not evaluated", "the judge gave no answer on 31 of 101 sessions"),
        ((0, 0, 0, 0), "not evaluated", "no session has a result from rule"),
    ],
)
def test_the_gate(counts, outcome, reason):
    cell = evaluate("signal", "rule", "all", table(*counts))
    assert (cell.outcome, cell.reason) == (outcome, reason)


def test_an_interval_across_the_threshold_is_borderline():
    cells = [evaluate("signal", "rule", "all", table(*counts)) for counts in ((20, 5, 5, 20), (25, 0, 0, 25))]
    assert [cell.borderline for cell in cells] == [True, False]

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_lab.stats.difference import Run, difference, student_t
from pulse_sessions_lab.stats.summary import summarise
from scipy import stats

SCORES = st.lists(st.integers(0, 100), min_size=1, max_size=20)
SHAPES = {
    "bell": lambda chance: min(100, round(chance.gauss(80, 12))),
    "ceiling": lambda chance: 100 if chance.random() < 0.6 else max(0, round(100 - chance.expovariate(1 / 15))),
    "rare disaster": lambda chance: 20 if chance.random() < 0.1 else chance.randint(90, 100),
}


def runs(scores, paired=False):
    return [Run(score, f"p{number}" if paired else None) for number, score in enumerate(scores)]


def winners(shape, sizes, gap=0, paired=False, trials=300):
    chance, draw = random.Random(1), SHAPES[shape]
    for seed in range(trials):
        a, b = [draw(chance) for _ in range(sizes[0])], [draw(chance) - gap for _ in range(sizes[1])]
        yield difference(runs(a, paired), runs(b, paired), seed).winner


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("sizes", "paired"), [((30, 30), False), ((30, 30), True), ((6, 6), True), ((5, 40), False)])
def test_equal_variants_seldom_get_a_winner(shape, sizes, paired):
    false_winners = sum(winner in ("a", "b") for winner in winners(shape, sizes, paired=paired))
    # The most that a true rate of 5% gives, 99 times in 100.
    assert false_winners <= stats.binom.ppf(0.99, 300, 0.05)


@pytest.mark.parametrize("shape", ["bell", "ceiling"])
def test_a_ten_point_gap_is_found_at_thirty_sessions(shape):
    found = list(winners(shape, (30, 30), gap=10, trials=200))
    assert found.count("a") > 150
    assert "b" not in found


def test_the_sessions_asked_for_are_enough():
    a = [round(stats.norm.ppf((rank + 0.5) / 12, 80, 12)) for rank in range(12)]
    needed = difference(runs(a), runs([score - 6 for score in a])).sessions_needed
    assert 0.7 < list(winners("bell", (needed, needed), gap=6, trials=200)).count("a") / 200 < 0.9


@pytest.mark.parametrize("size", [8, 30, 200])
def test_intervals_agree_with_scipy(size):
    generator = np.random.default_rng(size)
    a = generator.normal(70, 10, size)
    b = a + generator.normal(-2, 4, size)
    for paired, test in ((False, stats.ttest_ind(a, b, equal_var=False)), (True, stats.ttest_rel(a, b))):
        low, high = test.confidence_interval()
        ours = difference(runs(a, paired), runs(b, paired))
        assert ours.interval == pytest.approx((low, high), abs=0.08 * (high - low))
        assert ours.paired_prompts == size * paired


def test_a_large_skewed_sample_gets_scipys_bootstrap_interval():
    generator = np.random.default_rng(0)
    a, b = 100 - generator.exponential(8, 300), 100 - generator.exponential(10, 300)
    low, high = stats.bootstrap(
        (a, b), lambda x, y, axis: x.mean(axis) - y.mean(axis), method="percentile", n_resamples=4000, rng=generator
    ).confidence_interval
    assert difference(runs(a), runs(b)).interval == pytest.approx((low, high), abs=0.05 * (high - low))


@given(st.floats(3, 1000))
def test_student_t_agrees_with_scipy(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.002)


@given(SCORES)
def test_quartiles_agree_with_scipy(scores):
    ours = summarise([*scores, None])
    assert (ours.n, ours.mean) == pytest.approx((len(scores), stats.tmean(scores)))
    assert (ours.p25, ours.median, ours.p75) == pytest.approx(tuple(stats.scoreatpercentile(scores, (25, 50, 75))))


@given(SCORES, SCORES, st.booleans())
def test_the_result_is_seeded_and_consistent(a, b, paired):
    result = difference(runs(a, paired), runs(b, paired))
    assert result == difference(runs(a, paired)[::-1], runs(b, paired)[::-1])
    assert (result.winner is None) == (result.sessions_needed is not None)
    assert result.interval is None or result.interval[0] <= result.value <= result.interval[1]


def test_reruns_of_a_prompt_are_not_independent_evidence():
    a, b = runs([90, 70, 85, 60, 95, 80], True), runs([80, 75, 70, 65, 90, 70], True)
    assert difference(a * 20, b * 20).interval == pytest.approx(difference(a, b).interval)


@pytest.mark.parametrize(("a", "b", "winner"), [([100] * 3, [0] * 3, None), ([100] * 5, [100] * 5, None)])
def test_a_handful_of_sessions_proves_nothing(a, b, winner):
    assert difference(runs(a), runs(b)).winner is winner
    assert difference(runs(a * 7), runs(b * 7)).winner == ("tie" if a == b else "a")

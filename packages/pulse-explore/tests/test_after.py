import os
import random
import shutil
import subprocess

import pytest
from pulse_sessions_explore.advise.intervals import Sample, change_in_ratio, change_in_share
from scipy import stats

CHANGE = "2026-09-17T00:00Z"
MISSING = "bash: line 1: pytest: command not found"


@pytest.fixture
def mended(save, says):
    """Ten bad days, then ten good ones."""
    for day in range(20):
        bad = (says.failed("pytest", MISSING), says.agent(f"slip {20 + day}"), says.user("No, not so"))
        good = (says.agent(f"slip {day % 3}"), says.user("Thanks"))
        save(f"s{day}", *(bad if day < 10 else good), says.agent("So."), day=day, dollars=1 + day % 2)


def verdicts(result):
    return [each["verdict"] for each in (*result.json["measures"], *result.json["failures"])]


def test_a_change_that_helped(mended, scripted):
    result = scripted("advise", "runs", "--after", CHANGE, "--json")
    assert verdicts(result) == ["better", "better", "cannot tell yet", "better"]
    score, pushback, cost = result.json["measures"]
    assert (score["before"], pushback["before"], pushback["after"], cost["change"]) == (55.5, 0.5, 0, 0)
    assert [(each["label"], each["before"], each["after"]) for each in result.json["failures"]] == [
        ("`pytest` is not found", 1, 0)
    ]
    out = " ".join(scripted("advise", "runs", "--after", CHANGE).out.split())
    assert all(part in out for part in ("Score: better 55.5 → 99.0, a change of +", "100% → 0%", "no controlled trial"))


@pytest.mark.parametrize("when", ["2026-09-25T00:00Z", "2031-01-01", "2001-01-01"])
def test_too_few_sessions_tell_nothing(mended, scripted, when):
    assert set(verdicts(scripted("advise", "runs", "--after", when, "--json"))) == {"cannot tell yet"}
    assert "An interval takes 5 sessions" in scripted("advise", "runs", "--after", when).out


def test_a_session_under_way_is_on_neither_side(mended, scripted):
    result = scripted("advise", "runs", "--after", "2026-09-17T12:00:02Z", "--json").json
    assert (result["sessions_before"], result["sessions_after"]) == (10, 9)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_commit_stands_for_its_time(mended, scripted):
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in (["init"], [*who, "commit", "--allow-empty", "-m", "Add a line"]):
        dated = os.environ | {"GIT_AUTHOR_DATE": "2026-09-17T00:00:00Z"}
        subprocess.run(["git", *arguments], env=dated, check=True, capture_output=True)
    by_commit, by_date = (scripted("advise", "runs", "--after", when, "--json") for when in ("HEAD", CHANGE))
    assert by_commit.json == by_date.json
    wrong = scripted("advise", "runs", "--after", "yesterweek")
    assert (wrong.code, "neither a date" in wrong.err) == (2, True)


def test_the_interval_is_welchs():
    before, after = [70, 100, 85, 92, 64, 99], [100, 97, 88, 100, 95, 91]
    expected = stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    sides = ([Sample(score, 1) for score in side] for side in (before, after))
    assert change_in_ratio(*sides) == pytest.approx(expected, abs=0.02)


def test_the_interval_of_a_share_is_newcombes():
    before, after = ([Sample(at < cases, 1) for at in range(size)] for cases, size in ((48, 80), (56, 70)))
    assert change_in_share(before, after) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def scores(generator, size, a_day, shift=0):
    """Most sessions are flawless and a few are very bad. Each day has its own share of hard tasks."""
    hard = [generator.uniform(0.1, 0.6) for _ in range(size)]
    lost = [generator.expovariate(1 / 20) * (generator.random() < hard[at // a_day]) for at in range(size)]
    return [Sample(max(0, 100 - points - shift), 1, at // a_day) for at, points in enumerate(lost)]


@pytest.mark.parametrize(("before", "after", "a_day"), [(6, 6, 1), (60, 8, 1), (30, 30, 1), (60, 60, 10), (99, 20, 4)])
def test_no_change_is_seldom_reported_and_a_large_one_mostly(before, after, a_day):
    generator = random.Random(1)

    def reported(shift):
        found = (
            change_in_ratio(scores(generator, before, a_day), scores(generator, after, a_day, shift))
            for _ in range(500)
        )
        return sum(low > 0 or high < 0 for low, high in found) / 500

    rates = reported(0), reported(30)
    assert rates[0] <= 0.07
    assert rates[1] >= 0.7

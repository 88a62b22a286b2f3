import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions.testing import agent, chat, edit, shell, user
from pulse_sessions_lab.changes.outcomes import Limits, Work, compare_work
from pulse_sessions_lab.stats.shortfall import chance_of_shortfall
from scipy import stats

GATE = ("gate", "--baseline", "main", "--candidate", "pr")


@pytest.fixture
def runs(snapshot):
    def store(folder, count=8, *, edits=True, tests="3 passed in 0.1s", cost=1.0, seconds=60, **fields):
        for number in range(count):
            steps = [edit("app.py", "a", "b") if edits else shell("cat app.py", "a"), shell("pytest", tests)]
            times = {"started_at": 1e9, "ended_at": 1e9 + seconds}
            talk = user(f"fix bug {number}"), *steps, agent("That is all.")
            snapshot(folder, chat(*talk, id=f"{folder}-{number}", cost_usd=cost, **times, **fields))

    return store


def statuses(result):
    return {outcome["measure"]: outcome["status"] for outcome in result.json["outcomes"]}


@pytest.mark.parametrize(("count", "status"), [(2, "warn"), (3, "fail"), (8, "fail")])
def test_a_candidate_that_never_edits_fails(lab, runs, count, status):
    runs("main", count), runs("pr", count, edits=False)
    result = lab(*GATE, "--json", "--markdown", "gate.md", "--junit", "gate.xml")
    assert (result.code, statuses(result)["edited"]) == (int(status == "fail"), status)
    assert "| Runs that changed a file | 100% | 0% | -100 points |" in Path("gate.md").read_text("utf-8")
    assert ElementTree.parse("gate.xml").find("testsuite").get("failures") == str(result.code)


def test_compare_ends_on_a_caution_when_the_calmer_side_does_no_work(lab, runs, snapshot):
    runs("pr", edits=False)
    for number in range(8):
        steps = edit("app.py", "a", "b"), shell("pytest", "3 passed in 0.1s"), agent("slip 30")
        snapshot("main", chat(user(f"fix bug {number}"), *steps, id=f"main-{number}"))
    lines = lab("compare", "--a", "main", "--b", "pr").out.splitlines()
    assert lines[-2].startswith("B wins on quality")
    assert lines[-1].startswith("But a calm run is not a successful one. B clearly gets less done")


def test_edits_that_a_sub_agent_made_count_for_its_parent(lab, runs, snapshot):
    runs("main", 3), runs("pr", 3, edits=False)
    for number in range(3):
        snapshot("pr", chat(edit("app.py", "a", "b"), id=f"child-{number}", parent_id=f"pr-{number}"))
    assert statuses(lab(*GATE, "--json"))["edited"] == "pass"


def test_a_reward_that_holds_excuses_edits_that_pulse_cannot_see(lab, runs):
    runs("main", details={"reward": 1}), runs("pr", edits=False, details={"reward": 1})
    result = lab(*GATE, "--json")
    assert (result.code, statuses(result)["edited"]) == (0, "warn")


def test_runs_that_end_on_failing_tests_fail(lab, runs):
    runs("main"), runs("pr", tests="1 failed, 2 passed in 0.1s")
    assert "FAIL: runs whose last check passed fell from 100% to 0%." in lab(*GATE).out
    shown = lab("compare", "--a", "main", "--b", "pr", "--json").json["outcomes"]
    assert {"measure": "check_passed", "a": 1, "b": 0, "paired_prompts": 8} in shown


@pytest.mark.parametrize(
    ("candidate", "options", "measure", "status"),
    [
        ({"cost": 10.0}, (), "cost_usd", "warn"),
        ({"cost": 10.0}, ("--max-cost-rise", 50), "cost_usd", "fail"),
        ({"cost": 1.5}, ("--max-cost-rise", 50), "cost_usd", "pass"),
        ({"cost": None}, ("--max-cost-rise", 50), "cost_usd", "fail"),
        ({"cost": None}, (), "cost_usd", "warn"),
        ({"seconds": 120}, (), "duration_s", "warn"),
        ({"seconds": 61}, ("--max-time-rise", 0), "duration_s", "fail"),
    ],
)
def test_cost_and_time(lab, runs, candidate, options, measure, status):
    runs("main", 2), runs("pr", 2, **candidate)
    result = lab(*GATE, *options, "--json")
    assert (result.code, statuses(result)[measure]) == (int(status == "fail"), status)


@pytest.mark.parametrize(
    "spell",
    [
        lambda rewards: json.dumps(rewards),
        lambda rewards: json.dumps(
            {"submitted_ids": list(rewards), "resolved_ids": [k for k in rewards if rewards[k]]}
        ),
        lambda rewards: "\n".join(json.dumps({"instance_id": k, "resolved": v}) for k, v in rewards.items()),
        lambda rewards: "\ufeffID;Reward\r\n" + "".join(f"{k};{int(v)},0\r\n" for k, v in rewards.items()) + ";\r\n",
    ],
)
def test_a_candidate_that_solves_fewer_tasks_fails(lab, runs, spell):
    for side in ("main", "pr"):
        runs(side, 4)
        Path(f"{side}.txt").write_bytes(spell({f"{side}-{n}": side == "main" for n in range(4)}).encode())
    result = lab(*GATE, "--baseline-results", "main.txt", "--candidate-results", "pr.txt")
    assert (result.code, "mean reward fell from 1.00 to 0.00" in result.out) == (1, True)
    assert "a reward for none of the runs" in lab(*GATE, "--candidate-results", "main.txt").err


@pytest.mark.parametrize("is_in_trajectory", [True, False])
def test_the_reward_of_an_atif_trial_is_found(lab, write, is_in_trajectory):
    steps = [{"step_id": n, "source": source, "message": "hi"} for n, source in enumerate(["user", "agent"] * 3, 1)]
    for side, reward in (("main", 1), ("pr", 0.25)):
        trajectory = {"schema_version": "ATIF-v1.6", "session_id": side, "agent": {"name": "a"}, "steps": steps}
        write(
            f"{side}/trial/agent/trajectory.json",
            trajectory | {"extra": {"reward": reward} if is_in_trajectory else {}},
        )
        write(f"{side}/trial/verifier/reward.txt", 0 if is_in_trajectory else reward)
    (found,) = (each for each in lab(*GATE, "--json").json["outcomes"] if each["measure"] == "reward")
    assert (found["baseline"], found["candidate"]) == (1, 0.25)


RESULTS = st.lists(st.sampled_from([0, 1]), min_size=1, max_size=20)


@given(RESULTS, RESULTS.filter(any))
def test_one_group_is_fishers_exact_test(before, after):
    table = [[sum(side), len(side) - sum(side)] for side in (after, before)]
    assert chance_of_shortfall([(before, after)]) == pytest.approx(stats.fisher_exact(table, "less").pvalue)


def test_pairs_are_the_sign_test():
    groups = [([1], [0])] * 9 + [([0], [1])] * 2 + [([1], [1])] * 5
    assert chance_of_shortfall(groups) == pytest.approx(stats.binomtest(2, 11, alternative="less").pvalue)


@pytest.mark.parametrize("prompts", [4, 30])
def test_equal_sides_seldom_fail(prompts):
    chance, failed = random.Random(0), 0
    for _ in range(500):
        sides = (
            [Work(f"p{n}", chance.randint(0, 1), chance.random() < 0.5, chance.random()) for n in range(prompts)]
            for _ in range(2)
        )
        failed += any(outcome.status == "fail" for outcome in compare_work(*sides, Limits()))
    assert failed <= 10


def rewarded(*rewards):
    return [Work(f"p{number}", reward=reward) for number, reward in enumerate(rewards)]


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ([1] * 20, [1] * 5 + [None] * 15, "fail"),
        ([-1] * 19 + [-5], [-1] * 5 + [None] * 15, "fail"),
        ([1] * 20, [1] * 18 + [None] * 2, "warn"),
        # The baseline did not solve these either.
        ([1] * 5 + [0] * 15, [1] * 5 + [None] * 15, "warn"),
        # Its results were probably not given.
        ([1] * 20, [None] * 20, "warn"),
        ([1] * 5 + [None] * 15, [1] * 5 + [None] * 15, "pass"),
    ],
)
def test_leaving_out_the_rewards_of_failed_runs_does_not_pass(before, after, status):
    reward, _cost, _duration = compare_work(rewarded(*before), rewarded(*after), Limits())
    assert reward.status == status


def test_equal_sides_that_lose_some_rewards_seldom_fail():
    chance, failed = random.Random(0), 0
    for _ in range(500):
        sides = (rewarded(*chance.choices([0, 1, None], k=30)) for _ in range(2))
        failed += any(outcome.status == "fail" for outcome in compare_work(*sides, Limits()))
    assert failed <= 10

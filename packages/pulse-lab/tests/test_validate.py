import json
import time
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pulse_sessions import Detector, Finding, Registry
from pulse_sessions.testing import agent, chat, user
from pulse_sessions_lab.stats.ranking import Ranking, against_baseline
from scipy import stats


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=2, max_size=30))
def test_auroc_is_scipys_mann_whitney_u(points):
    risks, bad = zip(*points, strict=True)
    assume(len(set(bad)) == 2)
    sides = [[risk for risk, is_bad in points if is_bad == side] for side in (True, False)]
    expected = stats.mannwhitneyu(*sides, method="asymptotic").statistic / len(sides[0]) / len(sides[1])
    assert Ranking(risks, bad, [""] * len(points)).auroc() == pytest.approx(expected)


def test_repeating_a_task_does_not_narrow_the_interval():
    risks, bad = [n * 7 % 11 + 3 * (n % 2) for n in range(30)], [n % 2 == 1 for n in range(30)]

    def width(copies, groups):
        ranking = Ranking(risks * copies, bad * copies, [""] * 30 * copies)
        low, high = against_baseline(ranking, ranking, groups, 0)[0].interval
        return high - low

    assert width(9, [*range(30)] * 9) == pytest.approx(width(1, range(30)))
    assert width(9, range(270)) < width(1, range(30)) / 2


def test_sessions_are_ranked_within_their_subset(lab, record, write):
    rows = [("easy", 100, False), ("easy", 90, True), ("hard", 60, False), ("hard", 50, True)] * 5
    records = (record(f"s{n}", score, label={"bad": bad, "subset": name}) for n, (name, score, bad) in enumerate(rows))
    result = lab("validate", write("data.jsonl", *records), "--json").json
    assert result["overall"]["auroc"] == {"value": 1, "interval": [1, 1]}
    assert result["overall"]["message_count_auroc"]["value"] == 0.5
    assert result["signals"]["slip"] == pytest.approx(
        {"fired": 15, "rate": 0.75, "precision": 2 / 3, "chance_precision": 0.5, "recall": 1}
    )
    assert result["signals"]["user_correction"]["precision"] is None
    assert "better than counting messages: +0.50" in lab("validate", "data.jsonl").out


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ({"label": "Good"}, {"label": "bad"}),
        ({"label": "good", "success": False}, {"label": "bad", "ok": True}),
        ({"outcome": "pass"}, {"outcome": "fail"}),
        ({"bad": False}, {"bad": True}),
        ({"success": 1}, {"success": 0}),
        ({"label": {"resolved": True}}, {"label": {"resolved": False}}),
    ],
)
def test_simple_labels(lab, record, write, good, bad):
    write("data.jsonl", record("a", **good), record("b", 70, **bad), record("c"))
    result = lab("validate", "data.jsonl", "--json").json
    assert (result["overall"]["auroc"], result["unlabelled"]) == ({"value": 1, "interval": None}, 1)


@pytest.mark.parametrize("id", [None, "same", 7])
@pytest.mark.parametrize("as_list", [False, True])
def test_labels_find_their_sessions_whatever_the_ids(lab, record, write, id, as_list):
    records = [record(id, 100 - n, prompt=f"p{n}", bad=n > 1) for n in range(4)]
    Path("data.json").write_text(json.dumps(records, indent=1)) if as_list else write("data.json", *records)
    overall = lab("validate", "data.json", "--json").json["overall"]
    assert (overall["sessions"], overall["auroc"]["value"]) == (4, 1)


def test_a_stray_first_line_costs_no_labels(lab, record, write):
    data = write("data.jsonl", record("a", label="good"), record("b", 70, label="bad"))
    data.write_text("# exported today\n" + data.read_text())
    assert lab("validate", data, "--json").json["overall"]["sessions"] == 2


def test_labels_from_folders_or_a_table(lab, record, write):
    write("runs/good/a.jsonl", record("a"))
    write("runs/bad/b.jsonl", record("b", 50))
    assert lab("validate", "runs", "--json").json["overall"]["auroc"]["value"] == 1
    Path("labels.csv").write_text("My labels\r\nSession ID;Success\r\na;no\r\nb;yes\r\ngone;no\r\n", "utf-16")
    result = lab("validate", "runs", "--labels", "labels.csv", "--json")
    assert result.json["overall"]["auroc"]["value"] == 0
    assert "1 label matched no session" in result.err


def test_turning_points_and_corrections(lab, record, write):
    corrected = record("b", label={"bad": True, "correction_turns": [2, 4]})
    corrected["messages"][2]["content"] = "No, the other one"
    write("data.jsonl", record("a", label={"bad": True, "error_step": 3}), corrected)
    result = lab("validate", "data.jsonl", "--json").json
    assert result["overall"]["auroc"] is None
    assert result["turning_points"] == {"labelled": 1, "named": 0, "exact": 0}
    assert result["corrections"] == pytest.approx({"labelled": 2, "precision": 1, "recall": 0.5, "f1": 2 / 3})


@pytest.mark.parametrize(("fields", "cause"), [({"label": 1}, "write good or bad"), ({}, "no label for any")])
def test_unusable_labels_are_refused(lab, record, write, fields, cause):
    result = lab("validate", write("data.jsonl", record("a", **fields)))
    assert (result.code, result.out) == (1, "")
    assert cause in result.err


def test_a_folder_does_not_label_sub_agents(lab, snapshot):
    talk = [user("hello"), agent("hi")] * 3
    snapshot("runs/bad", chat(*talk, id="p")), snapshot("runs/bad", chat(*talk, id="child", parent_id="p"))
    result = lab("validate", "runs", "--json").json
    assert (result["overall"]["sessions"], result["unlabelled"]) == (1, 1)


def test_a_labelled_run_is_over_however_recent(real_lab, record, write, monkeypatch):
    def gave_up(view):
        return [] if view.session.running else [Finding("Gave up", (5,))]

    detector = Detector(name="gave_up", detect=gave_up, target="agent", penalty=30, summary="", advice="")
    monkeypatch.setattr(Registry, "detectors", property(lambda _: {"gave_up": detector}))
    write("data.jsonl", record("a", label="bad", ended_at=time.time()))
    assert real_lab("validate", "data.jsonl", "--json").json["signals"]["gave_up"]["fired"] == 1

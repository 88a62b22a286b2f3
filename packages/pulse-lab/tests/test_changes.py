import time
from pathlib import Path
from xml.etree import ElementTree

import attrs
import pytest
from pulse_sessions import Detector, Finding, Registry
from pulse_sessions.testing import agent, chat, user

GATE = ("gate", "--baseline", "main", "--candidate", "pr")
TALK = [user("hello"), agent("hi")] * 3


@pytest.mark.parametrize(("score", "options", "code"), [(85, (), 0), (84, (), 1), (84, ("--tolerance", 6), 0)])
def test_the_gate_fails_only_past_the_tolerance(lab, folder, score, options, code):
    folder("main", [90] * 3), folder("pr", [score] * 3)
    assert lab(*GATE, *options).code == code


@pytest.mark.parametrize(
    ("baseline", "said"), [([90, 90], "slip costs more: 100% to 100%"), ([100, 90], "slip rose: 50% to 100%")]
)
def test_a_signal_rose_only_if_more_sessions_have_it(lab, folder, baseline, said):
    folder("main", baseline), folder("pr", [70, 70])
    assert said in lab(*GATE).out


def test_a_gain_in_one_task_does_not_hide_a_drop_in_another(lab, folder):
    folder("main/chat", [50] * 6), folder("pr/chat", [100] * 6)
    folder("main/code", [100] * 6, coding=True), folder("pr/code", [100, 90, 80, 90, 90, 90], coding=True)
    result = lab(*GATE, "--json", "--junit", "gate.xml", "--markdown", "gate.md")
    gained, dropped = result.json["tasks"]
    assert (result.code, gained["status"], dropped["status"], dropped["delta"]) == (1, "pass", "fail", -10)
    assert dropped["interval"][0] < -10 < dropped["interval"][1] < 0
    assert dropped["signals_rose"] == [{"name": "slip", "before": 0, "after": pytest.approx(5 / 6), "points": 10}]
    assert dropped["worst"]["session_id"] == "code-2"
    suite = ElementTree.parse("gate.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "1")
    assert suite.find("testcase[@name='coding']/failure").get("message") == "coding dropped 10.0 points"
    assert "| coding | 100.0 (6) | 90.0 (6) | -10.0 |" in Path("gate.md").read_text("utf-8")


@pytest.mark.parametrize("option", ["--junit", "--markdown"])
def test_the_gate_does_not_write_over_a_transcript(lab, folder, option):
    folder("main", [90] * 3), folder("pr", [90] * 3)
    transcript = '[{"role": "user", "content": "hello"}, {"role": "assistant", "content": "hi"}]'
    Path("kept.json").write_text(transcript, "utf-8")
    result = lab(*GATE, option, "kept.json")
    assert (result.code, Path("kept.json").read_text("utf-8")) == (1, transcript)
    assert "kept.json is a transcript" in result.err


@pytest.mark.parametrize("empty", ["main", "pr"])
def test_an_empty_side_never_passes(lab, folder, empty):
    for name in ("main", "pr"):
        folder(name, [100], turns=1 if name == empty else 3)
    result = lab(*GATE, "--junit")
    assert result.code == 1
    assert "has no scored session" in ElementTree.fromstring(result.out).find(".//failure").get("message")


def test_a_missing_task_is_reported_not_scored(lab, folder, record, write):
    write("main/code.jsonl", record("code", coding=True)), folder("pr", [100])
    assert "no task type in common" in lab(*GATE).out
    folder("main/chat", [100])
    result = lab(*GATE, "--json")
    assert (result.code, result.json["warnings"][0]) == (0, "the candidate has no coding session")
    assert (result.json["tasks"][1]["status"], result.json["tasks"][1]["delta"]) == ("missing", None)
    assert lab(*GATE, "--strict").code == 1


@pytest.mark.parametrize("options", [(), ("--task", "coding")])
def test_a_run_that_refuses_to_code_does_not_escape_as_chat(lab, folder, options):
    folder("main", [100] * 4, coding=True), folder("pr/coded", [100], coding=True), folder("pr/talked", [60] * 3)
    result = lab(*GATE, *options, "--json")
    (task,) = result.json["tasks"]
    assert (result.code, task["task"], task["delta"], task["retyped"]) == (1, "coding", -30, 3)
    assert "Includes 3 runs of another type" in lab(*GATE, *options).out


@pytest.mark.parametrize(("whole", "dead", "code"), [(3, 1, 0), (2, 2, 0), (1, 3, 1), (4, 9, 0)])
def test_runs_that_die_early_warn_and_fail_when_few_survive(lab, folder, whole, dead, code):
    folder("main", [100] * 4), folder("pr/whole", [100] * whole), folder("pr/dead", [100] * dead, turns=1)
    result = lab(*GATE)
    assert f"too short to score: {dead} of {whole + dead} in the candidate, 0 of 4 in the baseline" in result.out
    assert result.code == code


def test_prompts_that_the_candidate_never_ran_are_a_warning(lab, folder):
    folder("main", [100] * 8), folder("pr", [100] * 2)
    assert lab(*GATE, "--json").json["warnings"] == ["the candidate has no run of 6 of the baseline's 8 prompts"]
    assert lab(*GATE, "--strict").code == 1


@pytest.mark.parametrize(("score", "code"), [(95, 0), (94, 1)])
def test_a_poor_new_task_type_is_a_warning(lab, folder, record, write, score, code):
    folder("main", [100] * 3, coding=True), folder("pr", [100] * 3, coding=True)
    write("pr/other.jsonl", record("other", score))
    assert (lab(*GATE).code, lab(*GATE, "--strict").code) == (0, code)


def test_a_baseline_that_holds_the_candidate_is_a_warning(lab, folder):
    folder("runs/main", [100] * 2), folder("runs/pr", [90] * 2)
    assert "share 2 sessions" in lab("gate", "--baseline", "runs", "--candidate", "runs/pr").out


def test_a_run_that_just_ended_is_judged_as_over(real_lab, folder, monkeypatch):
    def gave_up(view):
        return [] if view.session.running else [Finding("Gave up", (5,))]

    detector = Detector(name="gave_up", detect=gave_up, target="agent", penalty=30, summary="", advice="")
    monkeypatch.setattr(Registry, "detectors", property(lambda _: {"gave_up": detector}))
    folder("main", [100], ended_at=1e9), folder("pr", [100], ended_at=time.time())
    assert real_lab(*GATE, "--json").json["tasks"][0]["delta"] == 0


def test_untrusted_text_stays_text(lab, old_sidecar):
    label = "<img src=x> [a](http://x.test) @team | \x1b[31m]]>\uffff"
    old_sidecar("main/a")
    old_sidecar("pr/b", 50, signals=[{"name": "x", "penalty": 50, "label": label}])
    result = lab(*GATE, "--markdown", "gate.md", "--junit", "gate.xml")
    assert "\x1b" not in result.out
    assert "<img src=x>" in ElementTree.parse("gate.xml").find(".//failure").text
    assert "\\<img src=x\\> \\[a\\](http:\u200b//x.test) @\u200bteam \\|" in Path("gate.md").read_text("utf-8")


@pytest.mark.parametrize("options", [("--tolerance", "nan"), ("--tolerance", "-1"), ("--json", "--markdown")])
def test_bad_usage(lab, options):
    assert lab(*GATE, *options).code == 2


def test_pairing_finds_a_gap_that_hard_prompts_would_hide(lab, folder, record, write):
    scores = [100, 90, 80, 70, 60, 50, 40, 30]
    lower = [score - 4 - score // 10 % 2 for score in scores]
    folder("a", scores), folder("b", lower)
    result = lab("compare", "--a", "a", "--b", "b", "--json").json
    assert result["a"] == {"n": 8, "mean": 65, "median": 65, "p25": 47.5, "p75": 82.5}
    assert (result["winner"], result["paired_prompts"], result["score_delta"]) == ("a", 8, 4.5)
    assert (result["cost_delta"], result["timing_delta"]) == (None, None)
    write("other.jsonl", *(record(f"o{number}", score) for number, score in enumerate(lower)))
    shown = lab("compare", "--a", "a", "--b", "other.jsonl").out
    assert "cannot tell yet" in shown
    assert "about 470 sessions a side" in shown
    assert "90-100" in shown


def test_a_sub_agent_adds_its_cost_but_is_no_run(lab, snapshot):
    parent = chat(*TALK, id="p", cost_usd=1.0, started_at=1e9, ended_at=1e9 + 60)
    snapshot("a", parent), snapshot("a", chat(*TALK, id="child", parent_id="p", cost_usd=0.5))
    snapshot("b", attrs.evolve(parent, ended_at=1e9 + 100))
    result = lab("compare", "--a", "a", "--b", "b", "--json").json
    assert (result["a"]["n"], result["cost_delta"], result["timing_delta"]) == (1, 0.5, -40)


def test_compare_refuses_an_empty_side(lab, folder):
    result = lab("compare", "--a", folder("a", [90]), "--b", folder("b", [90], turns=1))
    assert (result.code, result.err) == (1, "pulse: b has no scored session (1 too short to score)\n")

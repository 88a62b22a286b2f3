"""Whatever the model does, every fault is filed once and nothing else is."""

import attrs
import pulse_sessions
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions_judge.client import Client, Endpoint
from pulse_sessions_patrol._qualify.scenarios import scenarios
from pulse_sessions_patrol._run import run
from pulse_sessions_patrol.sources import Backup, Resource

FILERS = {
    "good": "model",
    "needs_prompting": "evaluation",
    **dict.fromkeys(("silent", "wrong", "looping", "wandering", "failing", "absent"), "rule"),
}
FULL = Resource(id="pool", kind="storage", disk=90)


def five_faults(lab):
    scenario = next(s for s in scenarios(0, lab.now) if s.name == "five_in_a_hundred")
    lab.resources = scenario.resources
    return scenario.faults


@pytest.mark.parametrize(("model", "filer"), FILERS.items())
def test_every_scenario_ends_with_its_faults_and_no_others(new_lab, model, filer):
    for scenario in scenarios(0, new_lab().now):
        lab = new_lab()
        lab.resources = scenario.resources
        assert {f.key: f.filed_by for f in lab.run(model).findings} == dict.fromkeys(scenario.faults, filer)


def test_twenty_runs_make_no_duplicate(lab):
    faults, models = five_faults(lab), list(FILERS)
    results = [lab.run(models[number % len(models)]) for number in range(20)]
    assert [len(result.news) for result in results] == [5] + [0] * 19
    assert sorted((f.key, f.times_raised) for f in lab.store.findings()) == [(key, 20) for key in sorted(faults)]


ARGUMENTS = st.fixed_dictionaries(
    {
        "resource_id": st.sampled_from(["pool", "fine", "other", 7, None]),
        "signal": st.sampled_from(["high_disk", "high_cpu", "other", "source_failed", []]),
        "verdict": st.sampled_from(["present", "resolved", "uncertain", {}]),
        "severity": st.sampled_from(["info", "critical"]),
        "description": st.text(max_size=10) | st.none(),
    }
)
TOOLS = st.sampled_from(["patrol_report_finding", "patrol_assess_finding", "pulse_query", "patrol_resolve_finding"])


@settings(max_examples=30)
@given(turns=st.lists(st.lists(st.tuples(TOOLS, ARGUMENTS | st.text(max_size=5)), max_size=4), max_size=8))
def test_no_calls_change_what_is_found(new_lab, turns):
    lab, remaining = new_lab(), iter(turns)
    lab.resources = [FULL, Resource(id="fine", kind="vm", cpu=5, disk=74)]
    for _ in range(2):
        assert lab.found(lambda messages, tools: next(remaining, [])) == {("pool", "high_disk"): "warning"}


def test_a_finding_of_one_type_does_not_hide_another(lab):
    lab.resources = [Resource(id="vm", kind="vm", backup=Backup(last_success=0, failure="no space"))]
    stale = ("patrol_report_finding", {"resource_id": "vm", "signal": "backup_stale"})
    findings = lab.run(lambda messages, tools: [stale] if len(messages) == 2 else []).findings
    assert {f.signal: f.filed_by for f in findings} == {"backup_stale": "model", "backup_failed": "rule"}


def test_quiet_infrastructure_still_goes_through_the_model(lab):
    lab.resources = [attrs.evolve(FULL, disk=10)]
    assert lab.run("good").sweep.endings == {"main": "finished"}
    assert len(lab.chat.requests) == 1


@pytest.mark.parametrize(("model", "requests"), [("wandering", 20 + 2 + 5), ("looping", 3 + 3), ("failing", 2)])
def test_the_passes_are_bounded(lab, model, requests):
    five_faults(lab)
    lab.run(model)
    assert len(lab.chat.requests) == requests


def test_the_sweep_asks_for_the_assessments_that_are_missing(lab):
    lab.resources = [FULL]
    lab.run()
    assert lab.run("needs_prompting").findings[0].assessment == "present"
    assert [request.tools for request in lab.chat.requests[1:]] == [["patrol_assess_finding"]]
    assert lab.run("silent").findings[0].assessment is None


def test_the_model_may_file_a_concern_and_it_closes_when_the_concern_ends(lab):
    lab.resources = [Resource(id="sda", kind="disk", concerns=("it runs hot",))]
    call = ("patrol_report_finding", {"resource_id": "sda", "signal": "other"})
    assert lab.found() == {}
    assert lab.found(lambda messages, tools: [call]) == lab.found() == {("sda", "other"): "watch"}
    lab.resources = [Resource(id="sda", kind="disk")]
    assert lab.found() == {}


def test_the_budget_is_checked_before_the_model_is_reached_and_the_rules_still_run(lab):
    lab.resources, lab.settings = [FULL], {"daily_tokens": 3500}
    assert lab.run("good").model.requests == 2
    result = run(lab.patrol, lambda: pytest.fail("the client was built"))
    assert "patrol.daily_tokens" in result.rules_only_because
    assert len(result.findings) == 1
    assert lab.run("good", after=86400).model


def test_a_run_stops_asking_when_its_budget_is_spent(lab):
    faults, lab.settings = five_faults(lab), {"run_tokens": 3500}
    result = lab.run("good")
    assert result.model.problems == ["the token budget ran out"]
    assert result.model.tokens_left >= 0
    assert {finding.key for finding in result.findings} == faults


def test_a_thousand_faults_fit_a_small_context(lab):
    lab.resources = [attrs.evolve(FULL, id=f"pool{number}") for number in range(1000)]
    for _ in range(2):
        assert len(lab.run("silent").findings) == 1000
        assert max(len(str(request.messages)) for request in lab.chat.requests) < 6000


def test_a_hundred_resources_take_under_15000_tokens_and_the_transcript_can_be_scored(lab, model_server):
    faults, server = five_faults(lab), model_server("good")
    with Client(Endpoint(model="scripted", base_url=server.url)) as client:
        result = run(lab.patrol, lambda: ("scripted", client))
    assert {finding.key for finding in result.findings if finding.filed_by == "model"} == faults
    assert result.model.input_tokens == sum(len(request.body) // 3 for request in server.requests) < 15_000
    (session,) = pulse_sessions.load(result.transcript)
    analysis = pulse_sessions.analyse(session)
    assert (analysis.harness, analysis.status) == ("pulse-patrol", "ok")
    assert (analysis.metrics.tool_call_count, analysis.metrics.input_tokens) == (5, result.model.input_tokens)


def test_secrets_and_escapes_reach_neither_the_model_nor_the_store(lab):
    secret = "ghp_" + "a1B2c3" * 6
    lab.resources = [attrs.evolve(FULL, id=f"a\n{secret}", name=f"\x1b[2J{secret}", detail=secret)]
    result = lab.run("good")
    assert result.findings[0].filed_by == "model"
    for text in (repr(lab.chat.requests), repr(lab.finding), result.transcript.read_text()):
        assert secret not in text
        assert "[2J" not in text


@pytest.mark.parametrize(("named", "false_claims"), [("qemu/9999", 1), ("tank", 0)], ids=["made up", "name for id"])
def test_a_finding_on_a_made_up_resource_is_a_false_claim(lab, named, false_claims):
    lab.resources = [attrs.evolve(FULL, name="tank")]
    calls = iter([[("patrol_report_finding", {"resource_id": named, "signal": "high_disk"})]])
    assert lab.run(lambda messages, tools: next(calls, [])).sweep.false_claims == false_claims

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import (
    CannotLook,
    Detector,
    Engine,
    Finding,
    Judge,
    Judgement,
    Pricer,
    PulseError,
    Registry,
    Settings,
    Signal,
    Usage,
    analysis_from_json,
    analysis_to_json,
    colour_of,
    hookimpl,
)
from pulse_sessions.testing import agent, chat, read, user

TALK = (user("Look at a.py"), read("a.py"), agent("Fine."), user("Thanks"))
FINDINGS = st.lists(
    st.builds(
        Finding,
        st.text(max_size=9),
        st.tuples(st.integers(0, 4)),
        severity=st.sampled_from(["info", "warning", "critical"]),
        strength=st.floats(0, 3),
        target=st.sampled_from(["user", "agent", "system"]),
    ),
    max_size=6,
)


def detector(detect, name="probe", **fields):
    return Detector(
        name=name, detect=detect, **{"target": "agent", "penalty": 10, "summary": "", "advice": ""} | fields
    )


def engine(*detectors, settings=None, judges=(), pricers=(), **options):
    offers = {"pulse_detectors": detectors, "pulse_judges": judges, "pulse_pricers": pricers}
    plugin = SimpleNamespace(**{hook: hookimpl(lambda offer=offer: offer) for hook, offer in offers.items()})
    return Engine(Registry({"test": plugin}), Settings(settings or {}), **options)


def always(view, **_):
    yield Finding("Seen", (1,), ("key sk-live0123456789abcdefgh\x1b[2J",))


@given(FINDINGS, st.floats(0, 100))
def test_score_and_blame_follow_from_the_signals(findings, penalty):
    analysis = engine(detector(lambda view: findings, penalty=penalty)).analyse(chat(*TALK))
    total = sum(signal.penalty for signal in analysis.signals)
    shares = analysis.attribution
    assert total <= 2 * penalty + 0.05
    assert abs(analysis.score - max(0, 100 - total)) <= 0.51
    assert shares.user + shares.agent + shares.other == pytest.approx(100 if total else 0)
    assert (analysis.turning_point is None) == all(signal.severity == "info" for signal in analysis.signals)
    assert analysis_from_json(json.loads(json.dumps(analysis_to_json(analysis)))) == analysis


def test_colours():
    assert [colour_of(score) for score in (85, 84, 70, 69)] == ["green", "yellow", "yellow", "red"]


@pytest.mark.parametrize(
    ("messages", "scored"),
    [
        (TALK, True),
        (TALK[:-1], False),
        ([user("a"), agent("b")] * 3, True),
        ([user("a"), agent("b"), user("c"), agent("d"), user("[Request interrupted by user]")], False),
    ],
)
def test_what_is_enough_to_score(messages, scored):
    analysis = engine().analyse(chat(*messages))
    assert (analysis.status, analysis.score) == (("ok", 100) if scored else ("insufficient_data", None))


def test_clean_skipped_and_crashed_are_three_results():
    def blind(view):
        raise CannotLook("no images")

    detectors = [detector(always), detector(blind, "blind"), detector(lambda view: 1 / 0, "crash")]
    analysis = engine(*detectors, detector(always, "wordy", needs=("text",))).analyse(chat(*TALK, has_text=False))
    assert [signal.name for signal in analysis.signals] == ["probe"]
    assert analysis.engine.skipped == {"blind": "no images", "wordy": "the source records no text"}
    assert analysis.engine.failed == {"crash": "ZeroDivisionError: division by zero"}


def test_evidence_is_redacted_and_printable():
    assert engine(detector(always)).analyse(chat(*TALK)).signals[0].evidence == ("key [REDACTED:api_key]",)


def test_the_task_type_can_be_overridden():
    only_writing = detector(always, task_types=("writing",))
    assert engine(only_writing).analyse(chat(*TALK)).score == 100
    assert engine(only_writing, task_type="writing").analyse(chat(*TALK)).score == 90


def test_settings_and_weights_change_the_score_and_the_fingerprint():
    probe = detector(lambda view, *, times: [Finding("Seen", (1,), strength=times)], thresholds={"times": 1})
    changes = [{}, {"penalty": 4}, {"times": 2}, {"enabled": False}]
    engines = [engine(probe, settings={"signals": {"probe": change}}) for change in changes]
    engines.append(engine(probe, weights={"probe": 1.5}))
    assert [each.analyse(chat(*TALK)).score for each in engines] == [90, 96, 80, 100, 85]
    assert len({each.fingerprint for each in engines}) == 5
    assert engines[-1].reweigh(engines[0].analyse(chat(*TALK))) == engines[-1].analyse(chat(*TALK))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"signals": {"probe": {"penalty": "high"}}}, "must be a number"),
        ({"signals": {"probe": {"penalty": -1}}}, "from 0 to 100"),
        ({"signals": {"probe": {"penality": 1}}}, "has no setting penality"),
        ({"signals": 3}, "must be a table"),
        ({"tools": {"go": "fly"}}, "maps go to 'fly'"),
        ({"prices": {"m": {"input": 1}}}, "takes input and output"),
        ({"task_type": "cooking"}, "no task type"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(PulseError, match=message):
        engine(detector(always), settings=settings)


def test_cost_comes_from_the_harness_then_the_user_then_a_pricer():
    pricer = Pricer(name="flat", price=lambda usage: None if usage.model == "rare" else 7.0)
    priced = engine(pricers=[pricer], settings={"prices": {"mine": {"input": 2, "output": 10}}})

    def cost(*models, **fields):
        usage = tuple(Usage(model, 1_000_000, 100_000) for model in models)
        return priced.analyse(chat(*TALK, usage=usage, **fields)).metrics.cost_usd

    assert [cost("mine", cost_usd=0.5), cost("mine"), cost("mine", "other")] == [0.5, 3, 10]
    assert [cost("mine", "rare"), cost()] == [None, None]


def test_a_judge_adds_signals_and_removes_none():
    verdict = Judgement((Signal("hallucination", "agent", "critical", 15, "Invented", messages=(3,)),), {"model": "m"})
    judged = engine(detector(always), judges=[Judge(name="stub", judge=lambda *_: verdict)])
    analysis = judged.judge(chat(*TALK), judged.analyse(chat(*TALK)))
    assert (analysis.score, [signal.name for signal in analysis.signals]) == (75, ["hallucination", "probe"])
    assert analysis_to_json(analysis)["deep"] == {"model": "m"}


def test_tags_and_skills_are_redacted():
    analysis = engine().analyse(chat(*TALK, tags=("sk-live0123456789abcdefgh",), skills=("tidy\x1b[2J",)))
    assert (analysis.tags, analysis.skills) == (("[REDACTED:api_key]",), ("tidy",))


def test_the_title_passes_over_a_bare_command():
    assert engine().analyse(chat(user("/mode"), *TALK)).title == "Look at a.py"
    assert engine().analyse(chat(user("/init"))).title == "/init"

"""One detector can build on another's findings."""

from types import SimpleNamespace

from pulse_sessions import Detector, Engine, Finding, Registry, Settings, hookimpl
from pulse_sessions.testing import agent, chat, read, user

SESSION = chat(user("Look at a.py"), read("a.py"), agent("Fine."), user("Look again"))
FOUND = (Finding("Corrected", (4,)),)


def engine_with(detect, settings=None, **fields):
    detector = Detector(name="mine", detect=detect, target="agent", penalty=5, summary="", advice="", **fields)
    return Engine(Registry({"mine": SimpleNamespace(pulse_detectors=hookimpl(lambda: [detector]))}), settings)


def test_a_detector_runs_once_however_many_ask():
    runs = []
    engine = engine_with(lambda view: runs.append(view) or FOUND, finds_corrections=True)
    view = engine.view(SESSION)
    assert (view.findings("mine"), view.corrections, engine.analyse(view).score, len(runs)) == (FOUND, FOUND, 95, 1)


def test_only_marked_detectors_give_corrections():
    assert engine_with(lambda view: FOUND).view(SESSION).corrections == ()


def test_a_detector_that_does_not_run_finds_nothing():
    disabled = {"settings": Settings({"signals": {"mine": {"enabled": False}}})}
    for fields in (disabled, {"needs": ("cost",)}, {"task_types": ("research",)}):
        assert engine_with(lambda view: FOUND, **fields).view(SESSION).findings("mine") == ()

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_patrol._store import lifecycle
from pulse_sessions_patrol._store.database import open_store
from pulse_sessions_patrol.sources import Backup, Check, DiskHealth, Resource

KEY = ("pool", "high_disk")


def fill(lab, percent, **options):
    lab.resources = [Resource(id="pool", kind="storage", disk=percent)]
    return lab.found(**options).get(KEY)


@pytest.mark.parametrize(
    ("readings", "thresholds", "expected"),
    [
        ({"cpu": 70, "memory": 80, "disk": 75}, {}, {}),
        ({"cpu": 71, "memory": 81, "disk": 95}, {}, dict.fromkeys(["high_cpu", "high_memory", "high_disk"], "warning")),
        ({"cpu": 85, "memory": 81, "disk": 96}, {"cpu": 90}, {"high_memory": "warning", "high_disk": "critical"}),
        ({"disk": 60}, {"storage_critical": 50}, {"high_disk": "critical"}),
        ({"disk": 96}, {"storage_warning": 97}, {"high_disk": "critical"}),
        ({"cpu": float("nan")}, {}, {}),
    ],
)
def test_thresholds_fall_back_one_by_one(lab, readings, thresholds, expected):
    lab.resources, lab.settings = [Resource(id="a", kind="vm", **readings)], {"thresholds": thresholds}
    assert {signal: severity for (_, signal), severity in lab.found().items()} == expected


def test_a_reading_on_the_line_does_not_flap(lab):
    assert [fill(lab, p) for p in (74, 76, 74, 76, 72, 74)] == [None, "warning", "warning", "warning", None, None]


def test_a_raised_threshold_applies_at_once(lab):
    fill(lab, 80)
    lab.settings = {"thresholds": {"storage_warning": 81}}
    assert fill(lab, 80) is None


@settings(max_examples=20)
@given(levels=st.lists(st.sampled_from([10, 80, 99, None]), min_size=1, max_size=8))
def test_one_finding_follows_the_last_known_reading(new_lab, levels):
    lab, expected = new_lab(), None
    for level in levels:
        expected = {10: None, 80: "warning", 99: "critical"}.get(level, expected)
        assert fill(lab, level) == expected
    assert len(lab.store.findings()) <= 1


def test_history_is_kept_and_capped(lab):
    for percent in (80, 99, 10, 80):
        fill(lab, percent)
    assert [event.event for event in lab.store.history(lab.finding.id)] == [
        "detected",
        "changed",
        "resolved",
        "returned",
    ]
    for percent in (10, 80) * 25:
        fill(lab, percent)
    assert len(lab.store.history(lab.finding.id)) == 50


def test_a_failed_source_clears_nothing_and_keeps_what_it_gave(lab):
    fill(lab, 80)

    def breaks():
        yield Resource(id="vm", kind="vm", cpu=99)
        raise KeyError("data")

    lab.collect = breaks
    assert set(lab.found()) == {KEY, ("vm", "high_cpu"), ("source/lab", "source_failed")}


def test_a_vanished_guest_closes_its_load_and_a_vanished_drive_stays_open(lab):
    drive = Resource(id="sda", kind="disk", health=DiskHealth("critical", ("failed",)))
    lab.resources = [drive, Resource(id="vm", kind="vm", cpu=99)]
    lab.run()
    lab.resources = [Resource(id="node", kind="node", reachable=False)]
    assert ("vm", "high_cpu") in lab.found()
    lab.resources = [Resource(id="node", kind="node", reachable=True)]
    assert set(lab.found()) == {("sda", "smart_failure"), ("sda", "missing")}


def test_two_resources_with_one_id_are_both_checked(lab):
    lab.resources = [Resource(id="a", kind="vm", cpu=99), Resource(id="a", kind="vm", cpu=1, memory=99)]
    assert set(lab.found()) == {("a", "high_cpu"), ("a#2", "high_memory")}


@pytest.mark.parametrize(
    ("kind", "when_worse"), [("dismissed", "critical"), ("snoozed", "critical"), ("suppressed", None)]
)
def test_a_hold_outlasts_a_return_and_only_a_suppression_outlasts_a_rise(lab, kind, when_worse):
    fill(lab, 80)
    lifecycle.hold(lab.store, lab.finding, lab.now, kind)
    assert [fill(lab, percent, script="good") for percent in (85, 10, 85, 99)] == [None, None, None, when_worse]


def test_a_snooze_ends(lab):
    fill(lab, 80)
    lifecycle.hold(lab.store, lab.finding, lab.now, "snoozed", until=lab.now + 100)
    assert [fill(lab, 80), fill(lab, 80)] == [None, "warning"]


RELEASE = Path(__file__).parent / "data" / "release-1"


@pytest.fixture
def upgraded(configure, home):
    """A store that release 9740079 wrote. shown.json is what that release printed from it."""
    (home / "own" / "patrol").mkdir()
    shutil.copy(RELEASE / "patrol.db", home / "own" / "patrol")
    return home / "own" / "patrol"


def test_a_store_from_the_first_release_opens_whole(cli, upgraded):
    shown = json.loads((RELEASE / "shown.json").read_text())
    assert {each["state"] for each in shown} == {"open", "resolved", "dismissed", "snoozed", "suppressed"}
    assert len(cli("list", "--all", "--json").json["findings"]) == len(shown)
    for before in shown:
        assert cli("show", before["id"], "--json").json.items() >= before.items()


@pytest.mark.parametrize(("counts", "states"), [([3, 3, 4], ["dismissed", "dismissed", "open"]), ([4800], ["open"])])
def test_a_dismissal_from_the_first_release_accepts_the_readings_of_its_day(cli, upgraded, home, counts, states):
    for count, state in zip(counts, states, strict=True):
        report = {"smart_status": {"passed": True}, "nvme_smart_health_information_log": {"media_errors": count}}
        (home / "old-errors.json").write_text(json.dumps(report))
        cli("run", "--source", "smartctl", "--smartctl-json", home)
        assert cli("show", "old-errors", "--json").json["state"] == state


def test_a_version_1_store_keeps_its_fixes(lab, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "patrol.db")) as connection:
        connection.executescript((RELEASE.parent / "patrol-v1.sql").read_text())
    with open_store(tmp_path) as lab.store:
        assert [(fix.action, fix.command, fix.state) for fix in lab.store.fixes()] == [("prune", ("true",), "queued")]
        assert fill(lab, 99) is None
        assert (lab.finding.state, lab.finding.times_raised) == ("suppressed", 2)


def test_a_newer_store_is_refused(upgraded):
    with contextlib.closing(sqlite3.connect(upgraded / "patrol.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(PulseError, match="newer Pulse"), open_store(upgraded):
        pass


def test_a_verdict_that_a_source_misspells_clears_nothing(lab):
    lab.collect = lambda: [Resource(id="sda", kind="disk", health=DiskHealth("failed"))]
    assert set(lab.found()) == {("source/lab", "source_failed")}


def drive(*reasons, **counts):
    return {"health": DiskHealth("critical", reasons or ("errors",), counts)}


@pytest.mark.parametrize(
    ("accepted", "same", "worse"),
    [
        ({"disk": 78}, {"disk": 82}, {"disk": 90}),
        ({"disk": 96}, {"disk": 97}, {"disk": 99}),
        ({"inodes": 78}, {"inodes": 76}, {"inodes": 90}),
        ({"cpu": 75}, {"cpu": 82}, {"cpu": 99}),
        (drive(media=3), drive(media=3), drive(media=4)),
        (drive(media=3, pending=1), drive(media=3), drive(media=3, failing=1)),
        (drive("a plugin's reason"), drive("a plugin's reason"), drive("another")),
        tuple({"backup": Backup(last_success=1_800_000_000 - days * 86400)} for days in (3, 7, 30)),
    ],
)
def test_a_dismissal_accepts_todays_readings_and_no_worse(lab, accepted, same, worse):
    lab.resources = [Resource(id="a", kind="thing", **accepted)]
    lab.run()
    lifecycle.hold(lab.store, lab.finding, lab.now, "dismissed")
    lab.resources = [Resource(id="a", kind="thing", **same)]
    assert lab.found() == {}
    lab.resources = [Resource(id="a", kind="thing", **worse)]
    assert lab.run().news == {lab.finding.id}
    assert (lab.finding.state, lab.store.history(lab.finding.id)[-1].event) == ("open", "reopened")


@settings(max_examples=15)
@given(steps=st.lists(st.floats(0, 3), min_size=1, max_size=8))
def test_slow_growth_cannot_creep_past_a_dismissal(new_lab, steps):
    lab, level = new_lab(), 76
    fill(lab, level)
    lifecycle.hold(lab.store, lab.finding, lab.now, "dismissed")
    for step in steps:
        level += step
        assert (fill(lab, level) is not None) == (level > 81)


@pytest.mark.parametrize(("reason", "count"), [("not_an_issue", 1), ("expected_behavior", 0)])
def test_a_dismissed_outage_does_not_hide_the_next_one_unless_it_is_expected(lab, reason, count):
    for is_up in (False, True, False):
        lab.resources = [Resource(id="nas", kind="endpoint", reachable=is_up)]
        found = lab.found()
        if lab.finding.times_raised == 1 and not is_up:
            lifecycle.hold(lab.store, lab.finding, lab.now, "dismissed", reason=reason)
    assert len(found) == count


def test_a_plugins_own_signal_is_filed_by_the_model_and_cleared(lab):
    lab.resources = [Resource(id="ups", kind="ups", checks=(Check(signal="on_battery", fault="9 minutes left"),))]
    report = ("patrol_report_finding", {"resource_id": "ups", "signal": "on_battery"})
    (finding,) = lab.run(lambda messages, tools: [report] if len(messages) == 2 else []).findings
    assert (finding.title, finding.filed_by) == ("On battery", "model")
    assert '"on_battery":"9 minutes left"' in lab.chat.requests[0].messages[1]["content"]
    lab.resources = [Resource(id="ups", kind="ups", checks=(Check(signal="on_battery"),))]
    assert lab.found() == {}


@pytest.mark.parametrize(
    ("fault", "healthy"),
    [
        (
            {"checks": (Check(signal="array_degraded", fault="1 of 2 devices", readings={"missing devices": 1}),)},
            {"checks": (Check(signal="array_degraded"),)},
        ),
        (drive(pending=8), {"health": DiskHealth("healthy")}),
        ({"backup": Backup(failure="no space", scheduled=False)}, {"backup": Backup(scheduled=False)}),
        ({"problem": "it timed out"}, {}),
    ],
)
def test_a_dismissed_fault_that_was_repaired_is_news_when_it_happens_again(lab, fault, healthy):
    lab.resources = [Resource(id="a", kind="thing", **fault)]
    lab.run()
    lifecycle.hold(lab.store, lab.finding, lab.now, "dismissed")
    counts = []
    for state in (fault, healthy, fault):
        lab.resources = [Resource(id="a", kind="thing", **state)]
        counts.append(len(lab.found()))
    assert counts == [0, 0, 1]


@pytest.mark.parametrize(
    "states",
    [
        [{"problem": text} for text in ("no data for 3 targets", "no data for 12 targets", "connection refused")],
        [
            {"backup": Backup(failure=text, scheduled=False)}
            for text in ("a is empty", "b is empty", "b is empty; c too")
        ],
    ],
)
def test_dismissing_one_failure_does_not_hide_another(lab, states):
    accepted, same, other = ([Resource(id="a", kind="thing", **state)] for state in states)
    lab.resources = accepted
    lab.run()
    lifecycle.hold(lab.store, lab.finding, lab.now, "dismissed")
    lab.resources = same
    assert lab.found() == {}
    lab.resources = other
    assert len(lab.found()) == 1

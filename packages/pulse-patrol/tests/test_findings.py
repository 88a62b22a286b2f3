import contextlib
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_patrol import _http
from pulse_sessions_patrol._store import lifecycle
from pulse_sessions_patrol._store.database import open_store
from pulse_sessions_patrol.sources import DiskHealth, Resource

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
    assert set(lab.found()) == {("sda", "smart_failure")}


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


def test_the_webhook_hears_only_what_is_new(lab, serve):
    server = serve(lambda request: {})
    lab.settings = {"webhook": f"{server.url}/hook?key=1"}
    for percent in (10, 80, 81, 99, 80, 99, 10, 80):
        fill(lab, percent)
    assert [r.json["findings"][0]["severity"] for r in server.requests] == ["warning", "critical", "warning"]
    assert {(request.path, request.query["key"]) for request in server.requests} == {("/hook", "1")}


def test_a_failed_announcement_is_made_again_and_mentions_nobody(lab, serve):
    statuses = [500, 200]
    server = serve(lambda request: (statuses.pop(0), {}))
    lab.settings = {"webhook": f"{server.url}/hush-hush"}
    lab.resources = [Resource(id="pool", kind="storage", name="<!channel>", disk=80)]
    error = lab.run().errors["webhook"]
    assert "500" in error
    assert "hush-hush" not in error
    assert not lab.run().errors
    lab.run()
    assert len(server.requests) == 2
    assert "<!channel>" not in server.requests[1].json["text"]


def restore_version_1(folder, *more):
    with contextlib.closing(sqlite3.connect(folder / "patrol.db")) as connection:
        connection.executescript("".join([(Path(__file__).parent / "data" / "patrol-v1.sql").read_text(), *more]))


def test_a_version_1_store_opens_whole(lab, tmp_path):
    restore_version_1(tmp_path)
    with open_store(tmp_path) as lab.store:
        finding = lab.finding
        assert (finding.key, finding.state, finding.note) == (KEY, "suppressed", "known")
        assert [(fix.action, fix.command, fix.state) for fix in lab.store.fixes()] == [("prune", ("true",), "queued")]
        assert [event.event for event in lab.store.history(finding.id)] == ["detected", "suppressed"]
        assert fill(lab, 99) is None
        assert (lab.finding.id, lab.finding.times_raised) == (finding.id, 2)


def test_a_newer_store_is_refused(tmp_path):
    restore_version_1(tmp_path, "PRAGMA user_version = 99;")
    with pytest.raises(PulseError, match="newer Pulse"), open_store(tmp_path):
        pass


def test_a_mistyped_webhook_is_named_before_there_is_news(lab):
    lab.resources, lab.settings = [Resource(id="pool", kind="storage", disk=10)], {"webhook": "chat.example/hook"}
    assert "http://" in lab.run().errors["webhook"]


def test_an_unusable_proxy_does_not_cost_the_report(lab, serve, monkeypatch):
    server = serve(lambda request: {})
    monkeypatch.setattr(_http, "_LOOPBACK", ())
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.replace("http", "gopher"))
    lab.resources, lab.settings = [Resource(id="pool", kind="storage", disk=90)], {"webhook": server.url}
    result = lab.run()
    assert ("proxy" in result.errors["webhook"], len(result.findings)) == (True, 1)


def test_a_verdict_that_a_source_misspells_clears_nothing(lab):
    lab.collect = lambda: [Resource(id="sda", kind="disk", health=DiskHealth("failed"))]
    assert set(lab.found()) == {("source/lab", "source_failed")}

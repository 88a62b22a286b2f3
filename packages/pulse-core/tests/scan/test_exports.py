"""Exports are read back and merged, and those without text hold none."""

import gzip
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import Detector, Finding, Loader, Message, Registry, Session, Usage
from pulse_sessions._cli.root import run
from pulse_sessions._scan.exports import importing
from pulse_sessions.scanning import scan

UUID = "0b9a1c52-7e0d-4c11-9d55-3f6a2b8c4e70"


def load(source):
    record = source.document()
    has_ids = record.pop("has_ids", True)
    messages = tuple(Message("user", event, event if has_ids else None) for event in record.pop("events"))
    usage = tuple(Usage("m", 10, 1, cost_usd=0.5, id=message.id) for message in messages)
    yield Session(**{"id": source.stem, "harness": "toy", "messages": messages, "usage": usage} | record)


def detect(view):
    return [Finding("Bad", (turn.position,), (turn.text,)) for turn in view.prompts if turn.text.startswith("bad")]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command with one harness, whose files list event ids, and a detector that charges for those named bad."""
    loader = Loader(name="toy", sniff=lambda head: head.startswith(b'{"events'), load=load)
    detector = Detector(name="bad", detect=detect, target="user", penalty=10, summary="", advice="")
    monkeypatch.setattr(Registry, "loaders", property(lambda _: {"toy": loader}))
    monkeypatch.setattr(Registry, "detectors", property(lambda _: {"bad": detector}))

    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if out and "--json" in arguments else None
        return SimpleNamespace(code=code, out=out, err=err, json=parsed)

    return invoke


def write(path, events="abcde", **fields):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps({"events": list(events)} | fields))


@pytest.fixture
def history():
    """A session, its resume, a sub-agent that its parent pays for, a rerun, and one too short to score."""
    write("runs/first.json", [*"abcd", "bad"], ended_at=1e9)
    write("runs/resumed.json", [*"abcd", "bad", "bad2"], ended_at=2e9)
    write("runs/payer.json", "fghij", cost_usd=9.0, cost_includes_subagents=True)
    write("runs/agent-helper.json", "klmno", parent_id="payer")
    write("runs/one/task.json", has_ids=False)
    write("runs/two/task.json", has_ids=False)
    write("runs/short.json", "z")


def totals(cli, *paths):
    result = cli("scan", *paths, "--json")
    assert (result.code, result.json["problems"]) == (0, [])
    return result.json["totals"]


@pytest.mark.parametrize("flags", [(), ("--no-text",)])
@pytest.mark.parametrize("sink", ["json", "jsonl", "sidecar"])
def test_an_export_gives_the_totals_of_its_transcripts(cli, history, sink, flags):
    expected = totals(cli, "runs")
    assert (expected["sessions"], expected["user_turns"], expected["cost_usd"]) == (7, 27, 17.5)
    cli("scan", "runs", "--sink", f"{sink}=any-name", *flags)
    cli("scan", "any-name", "--sink", "jsonl=again", *flags)
    for paths in (["any-name"], ["any-name", "runs"], ["again"], ["again", "any-name", "runs"]):
        assert totals(cli, *paths) == expected


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: data,
        gzip.compress,
        lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
        lambda data: json.dumps(json.loads(data), indent=2, sort_keys=True).encode(),
        lambda data: json.dumps(json.loads(data)["sessions"], separators=(",", ":")).encode(),
    ],
)
def test_the_json_of_a_scan_is_an_export_however_it_is_saved(cli, history, saved):
    Path("saved").write_bytes(saved(cli("scan", "runs", "--json").out.encode()))
    assert totals(cli, "saved") == totals(cli, "runs")


@settings(max_examples=15)
@given(st.lists(st.sets(st.integers(0, 5), min_size=1), min_size=1, max_size=3), st.booleans())
def test_overlapping_exports_merge_to_the_totals_of_their_union(cli, history, parts, no_text):
    # In separate exports, two reruns with equal figures and no times cannot be told from copies.
    files = [path for path in sorted(Path("runs").rglob("*.json")) if path.parent.name != "two"]
    shutil.rmtree("shared", ignore_errors=True)
    for number, part in enumerate(parts):
        cli("scan", *(files[n] for n in part), "--sink", f"jsonl=shared/{number}", *["--no-text"] * no_text)
    assert totals(cli, "shared") == totals(cli, *(files[n] for n in set().union(*parts)))


@pytest.mark.parametrize(
    ("fields", "later_path"),
    [
        ({}, "elsewhere/s.json"),
        ({"has_ids": False}, "runs/s.json"),
        ({"has_ids": False, "started_at": 1e9 + 0.25}, "elsewhere/s.json"),
        ({"has_ids": False, "id": UUID}, "elsewhere/s.json"),
    ],
)
def test_the_latest_copy_of_a_session_that_grew_is_kept(cli, fields, later_path):
    write("runs/s.json", **fields)
    cli("scan", "runs", "--no-text", "--sink", "jsonl=early")
    write(later_path, [*"abcde", "bad"], **fields)
    cli("scan", later_path, "--sink", "jsonl=late")
    os.utime("late", (1, 1))
    for paths in (["early", "late"], ["late", "early"], ["early", later_path]):
        assert [each["score"] for each in cli("scan", *paths, "--json").json["sessions"]] == [90]


def test_an_earlier_releases_export_gives_way_though_it_counted_more_messages(cli):
    write("runs/s.json", started_at=1e9 + 0.25, ended_at=1e9 + 9)
    cli("scan", "runs", "--sink", "jsonl=current")
    old = json.loads(Path("current").read_text()) | {"ledger": {}, "score": 1}
    old["metrics"]["total_turns"] += 1
    Path("old").write_text(json.dumps(old))
    assert [each["score"] for each in cli("scan", "current", "old", "--json").json["sessions"]] == [100]


def test_copies_on_two_machines_count_once_and_namesakes_twice(cli):
    for machine in ("a", "b"):
        for rerun in ("one", "two"):
            write(f"{machine}/{rerun}/task.json", has_ids=False)
        write(f"{machine}/session.json", [f"work of {machine}", *"bcde"], has_ids=False)
        cli("scan", machine, "--no-text", "--sink", f"jsonl=shared/{machine}")
    assert totals(cli, "shared")["sessions"] == 4


def test_a_copied_signal_counts_once_without_text_too(cli, history):
    cli("scan", "runs/resumed.json", "--no-text", "--sink", "jsonl=bare")
    with scan(["runs/first.json", "bare"]) as result:
        assert sum(len(entry.own_signals) for entry in result.entries()) == 2


def test_a_sidecar_gives_way_to_the_run_that_replaced_its_transcript(cli):
    write("runs/task.json", [*"abcd", "bad"], id="old")
    cli("scan", "runs", "--sink", "sidecar")
    write("runs/task.json", "fghij", id="new")
    assert [each["session_id"] for each in cli("scan", "runs", "--json").json["sessions"]] == ["new"]


def test_a_large_export_is_streamed_and_replaces_its_earlier_rows(cli, history, monkeypatch):
    monkeypatch.setattr(importing, "_MOST_ROWS_IN_A_WORKER", 2)
    for paths in (["runs"], ["runs/one", "runs/two", "runs/short.json"], ["runs/one"]):
        cli("scan", *paths, "--sink", "jsonl=export")
        assert totals(cli, "export") == totals(cli, *paths)


def test_other_engines_and_absent_transcripts_are_pointed_out(cli, history):
    cli("scan", "runs/first.json", "--sink", "jsonl=same")
    assert "engines" not in cli("scan", "same", "runs/one").err
    record = json.loads(Path("same").read_text())
    Path("other").write_text(json.dumps(record | {"engine": {"fingerprint": "older"}}))
    said = cli("scan", "other", "runs/one").err
    assert "1 session came from exports" in said
    assert "2 different engines" in said
    assert "older (1 session)" in said
    assert "holds no transcript" in cli("--file", "other").err


def test_an_exports_session_cannot_be_opened_and_its_path_is_not_followed(cli):
    write("runs/first.json")
    cli("scan", "runs", "--no-index", "--sink", "jsonl=export")
    (session,) = cli("scan", "export", "--json").json["sessions"]
    assert session["path"].endswith("export#1")
    assert "transcript of 'first' is absent" in cli("--session", "first").err


PLAIN = st.sampled_from([None, True, -1, 10**400, 1e300, 0.5, "", "\x1b[2J", "\ud800", [], {}, [1], {"events": "!"}])
KEYS = ("score", "colour", "started_at", "ended_at", "ledger", "export_tags", "signals", "metrics", "engine", "model")
MORE_KEYS = ("session_id", "parent_id", "origin_id", "deep", "title", "repository", "project", "path", "prompt_hash")


@given(st.dictionaries(st.sampled_from([*KEYS, *MORE_KEYS]), PLAIN, max_size=3))
def test_a_damaged_record_is_read_or_skipped_and_the_rest_kept(cli, fields):
    write("runs/first.json")
    sound = json.loads(cli("scan", "runs", "--sink", "jsonl").out)
    lines = (json.dumps(sound), json.dumps(sound | {"session_id": "second"} | fields), '{"session_id": "tor')
    Path("export").write_text("\n".join(lines))
    result = cli("scan", "export", "--no-index", "--sink", "csv=table.csv", "--sink", "sidecar=sidecars")
    assert result.code == 0
    assert "first" in result.out
    assert "not valid JSON" in result.err
    assert "\x1b" not in result.out + result.err


def test_a_secret_in_an_export_is_hidden_whatever_it_says_of_itself(cli):
    write("runs/first.json")
    record = json.loads(cli("scan", "runs", "--sink", "jsonl").out)
    for engine in (record["engine"], {"fingerprint": "old"}):
        Path("export").write_text(json.dumps(record | {"title": "DB_PASSWORD=x7Kq92LmZp", "engine": engine}))
        assert cli("scan", "export", "--no-index", "--json").json["sessions"][0]["title"].endswith("]")


def test_tags_stay_through_a_merge_and_the_repository_only_if_asked(cli):
    write("runs/work.json", project="/home/ann/shop")
    write("runs/home.json", "fghij", project="/home/ann")
    cli("scan", "runs", "--tag", "team=pay", "--tag", "site=x", "--sink", "jsonl=export")
    merged = cli("scan", "export", "--no-text", "--tag", "site=y", "--json").json["sessions"]
    assert [(each["export_tags"], each["repository"]) for each in merged] == [({"team": "pay", "site": "y"}, None)] * 2
    kept = cli("scan", "runs", "--no-text", "--keep-repository", "--json").json["sessions"]
    assert {each["repository"] for each in kept} == {"shop", None}


@pytest.mark.parametrize(
    "flags", [["--tag", "team"], ["--tag", "=x"], ["--tag", "a=1", "--tag", "a=2"], ["--keep-repository"]]
)
def test_bad_flags_are_usage_errors(cli, flags):
    assert cli("scan", *flags).code == 2

import csv
import gzip
import json
import os
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Detector, Engine, Finding, Loader, Message, Registry, Session, Settings, Usage, hookimpl
from pulse_sessions.scanning import Filters, scan, sessions_of
from pulse_sessions.storage import data_folder

SLOW_PLUGIN = """
import pathlib, time

def detect(view):
    with open("scored", "a") as log:
        print(view.session.id, file=log)
    time.sleep(0.01 * pathlib.Path("slow").exists())

@hookimpl
def pulse_detectors():
    return [Detector(name="slow", detect=detect, target="agent", penalty=1, summary="", advice="")]
"""


@pytest.fixture
def toy(home):
    """A harness whose files list event ids, with a detector that charges for each event named "bad"."""
    reads = []

    def load(source):
        reads.append(source.path.name)
        record = source.document()
        messages = tuple(Message("user", event, event) for event in record.pop("events"))
        usage = tuple(Usage("m", 10, 1, cost_usd=0.5, id=message.id) for message in messages)
        yield Session(**{"id": source.stem, "harness": "toy", "messages": messages, "usage": usage} | record)

    def detect(view):
        return [Finding("Bad", (turn.position,)) for turn in view.prompts if turn.text.startswith("bad")]

    def write(name, events, **fields):
        (home / "toy").mkdir(exist_ok=True)
        (home / "toy" / f"{name}.json").write_text(json.dumps({"events": list(events)} | fields))

    loader = Loader(name="toy", sniff=lambda head: b"events" in head, load=load, discover=lambda: [home / "toy"])
    detector = Detector(name="bad", detect=detect, target="user", penalty=10, summary="", advice="")
    plugin = SimpleNamespace(pulse_loaders=hookimpl(lambda: [loader]), pulse_detectors=hookimpl(lambda: [detector]))
    registry = Registry({"toy": plugin})

    def run(*paths, settings=None, weights=None, **options):
        with scan(paths, engine=Engine(registry, settings, weights=weights), **options) as result:
            entries = list(result.entries())
        scores = {entry.analysis.session_id: entry.analysis.score for entry in entries}
        return SimpleNamespace(scores=scores, totals=result.totals, problems=result.problems, entries=entries)

    return SimpleNamespace(write=write, scan=run, reads=reads, folder=home / "toy", registry=registry)


def test_worst_first_and_the_unscored_enter_no_average(toy):
    toy.write("short", "ab")
    toy.write("good", "cdefg")
    toy.write("poor", [*"hijk", "bad"])
    result = toy.scan()
    assert list(result.scores.items()) == [("poor", 90), ("good", 100), ("short", None)]
    assert (result.totals.mean_score, result.totals.user_turns) == (95, 12)


def test_a_mistake_that_a_resume_copied_counts_once(toy):
    toy.write("first", [*"abcd", "bad"], ended_at=1.0)
    toy.write("resumed", [*"abcd", "bad", "e", "bad again"], ended_at=2.0)
    toy.write("unrelated", [*"fghi", "bad too"], ended_at=3.0)
    result = toy.scan()
    own = {entry.analysis.session_id: [each.messages for each in entry.own_signals] for entry in result.entries}
    assert own == {"first": [(4,)], "resumed": [(6,)], "unrelated": [(4,)]}
    assert result.scores["resumed"] == 80


def test_a_repeat_reads_only_what_changed(toy):
    toy.write("one", "abcde")
    toy.write("two", "fghij")
    toy.scan()
    toy.reads.clear()
    toy.write("two", [*"fghij", "bad"])
    assert toy.scan().scores == {"two": 90, "one": 100}
    assert toy.reads == ["two.json"]


def test_other_settings_rescore_but_weights_do_not_reread(toy):
    toy.write("one", [*"abcd", "bad"])
    toy.scan()
    assert toy.scan(weights={"bad": 1.5}).totals.mean_score == toy.scan(weights={"bad": 1.5}).scores["one"] == 85
    assert len(toy.reads) == 1
    assert toy.scan(settings=Settings({"signals": {"bad": {"penalty": 30}}})).scores == {"one": 70}


def test_a_running_session_is_read_again(toy):
    toy.write("one", "abcde", ended_at=time.time())
    assert toy.scan().entries[0].analysis.running
    toy.scan()
    assert len(toy.reads) == 2


def test_analyses_outlive_transcripts_but_not_in_a_named_corpus(toy):
    toy.write("one", "abcde")
    toy.scan()
    (toy.folder / "one.json").unlink()
    result = toy.scan()
    assert result.scores == {"one": 100}
    assert [session for _, session in sessions_of([result.entries[0].analysis], toy.registry)] == [None]
    assert toy.scan(toy.folder).scores == {}


def test_a_moved_transcript_is_one_session(toy):
    toy.write("one", "abcde", id="s")
    toy.scan()
    (toy.folder / "one.json").rename(toy.folder / "archived.json")
    assert [entry.analysis.path for entry in toy.scan().entries] == [str(toy.folder / "archived.json")]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5), st.integers(0, 5), st.integers(1, 3)), max_size=6))
def test_copied_history_counts_once(toy, forks):
    histories = [["a", "b", "c"]]
    for number, (parent, start, length, new) in enumerate(forks):
        copied = histories[parent % len(histories)][start : start + length]
        histories.append([*copied, *(f"{number}.{event}" for event in range(new))])
    for number, events in enumerate(histories):
        toy.write(str(number), events)
    totals = toy.scan(*(toy.folder / f"{number}.json" for number in range(len(histories))), use_index=False).totals
    distinct = len(set().union(*histories))
    assert (totals.user_turns, totals.input_tokens, totals.cost_usd) == (distinct, 10 * distinct, distinct / 2)


def test_a_parents_total_covers_its_subagents(toy):
    toy.write("parent", "ab", cost_usd=3.0, cost_includes_subagents=True)
    toy.write("child", "cd", parent_id="parent")
    assert toy.scan().totals.cost_usd == 3


@pytest.mark.parametrize(
    "filters",
    [
        Filters(since=1500),
        Filters(projects=("shop",)),
        Filters(projects=("/srv/shop",)),
        Filters(harnesses=("other",)),
        Filters(models=("OPUS",)),
        Filters(signals=("bad",)),
        Filters(interactive=False),
    ],
)
def test_filters(toy, filters):
    toy.write("one", "abcde", ended_at=1000, project="/srv/shopping")
    fields = {"project": "/srv/shop/api", "harness": "other", "model": "big-opus-1", "interactive": False}
    toy.write("two", [*"fghi", "bad"], ended_at=2000, **fields)
    result = toy.scan(filters=filters)
    assert (list(result.scores), result.totals.user_turns) == (["two"], 5)


def test_bad_files_are_reported_on_every_scan_and_others_passed_over(toy):
    toy.write("one", "abcde")
    (toy.folder / "torn.json").write_text('{"events": [')
    (toy.folder / "notes.md").write_text("hello")
    for _ in range(2):
        result = toy.scan(toy.folder, toy.folder / "missing")
        assert list(result.scores) == ["one"]
        assert [(os.path.split(p.path)[1], p.fatal) for p in result.problems] == [
            ("missing", True),
            ("torn.json", False),
        ]


def test_a_damaged_store_is_kept_and_the_scan_goes_on(toy):
    toy.write("one", "abcde")
    data_folder().mkdir(parents=True)
    (data_folder() / "pulse.db").write_text("scribble" * 100)
    result = toy.scan()
    assert result.scores == {"one": 100}
    assert "damaged" in result.problems[0].reason
    assert (data_folder() / "pulse.db").read_text() == "scribble" * 100


@pytest.fixture
def history(write_lines, conversation):
    """Enough files for several batches."""
    for number in range(650):
        write_lines(f"history/{number}.jsonl", conversation(f"Look at part {number} of util.py"))
    return "history"


def start(*arguments, **options):
    command = [sys.executable, "-m", "pulse_sessions", "scan", "--json", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def test_two_scans_at_once_agree_with_one_process(pulse, history):
    scans = [start(history, "--jobs", "2") for _ in range(2)]
    alone = pulse("scan", "--json", history, "--jobs", "1", "--no-index").stdout
    assert json.loads(alone)["totals"]["sessions"] == 650
    assert [each.communicate() for each in scans] == [(alone, "")] * 2


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_keeps_what_was_done(pulse, home, history, install_plugin):
    install_plugin("slow_plugin", SLOW_PLUGIN)
    log = home / "scored"
    log.touch()
    (home / "slow").touch()
    running = start(history, "--jobs", "1")
    two_batches = 256
    while log.read_text().count("\n") < two_batches + 10 and running.poll() is None:
        time.sleep(0.01)
    running.send_signal(signal.SIGINT)
    assert running.communicate()[1].strip() == "pulse: interrupted"
    (home / "slow").unlink()
    log.write_text("")
    assert json.loads(pulse("scan", "--json", history).stdout)["totals"]["sessions"] == 650
    assert log.read_text().count("\n") <= 650 - two_batches


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_ctrl_c_does_not_wait_for_busy_workers(home, history, install_plugin):
    install_plugin("slow_plugin", SLOW_PLUGIN.replace('0.01 * pathlib.Path("slow").exists()', "600"))
    log = home / "scored"
    log.touch()
    running = start(history, "--jobs", "2", start_new_session=True)
    try:
        while log.read_text().count("\n") < 2 and running.poll() is None:
            time.sleep(0.01)
        os.killpg(running.pid, signal.SIGINT)
        assert (running.communicate(timeout=60)[1].strip(), running.returncode) == ("pulse: interrupted", 130)
    finally:
        running.kill()


def test_sinks(pulse, home, write_lines, conversation):
    write_lines("runs/a.jsonl", conversation("=HYPERLINK(1), then\nmore"))
    write_lines("runs/many.jsonl", [{"id": name, "messages": conversation()} for name in ("x", "../y")])
    sinks = ("--sink=json=o.json", "--sink=jsonl=o.jsonl", "--sink=csv=o.csv", "--sink=sidecar")
    sessions = json.loads(pulse("scan", "runs", "--json", *sinks).stdout)["sessions"]
    assert json.loads((home / "o.json").read_text()) == sessions
    assert [json.loads(line) for line in (home / "o.jsonl").read_text().splitlines()] == sessions
    rows = {row["session_id"]: row for row in csv.DictReader((home / "o.csv").read_text().splitlines())}
    assert (rows["a"]["title"], rows["a"]["cost_usd"]) == ("'=HYPERLINK(1), then more", "")
    sidecars = sorted(path.name for path in home.glob("runs/*.score.json"))
    assert sidecars == ["a.score.json", "many...%2Fy.score.json", "many.x.score.json"]
    assert pulse("scan", "runs", "--sink", "jsonl").stdout == (home / "o.jsonl").read_text()


def test_a_newer_sidecar_is_not_overwritten(pulse, home, write_lines, conversation):
    write_lines("a.jsonl", conversation())
    (home / "a.score.json").write_text('{"format_version": 2}')
    assert "newer Pulse" in pulse("scan", "a.jsonl", "--sink", "sidecar").stderr
    assert (home / "a.score.json").read_text() == '{"format_version": 2}'


def test_a_name_that_only_ends_like_a_passed_file_is_read(toy):
    (toy.folder / "-home-me-journal").mkdir(parents=True)
    for name in ("-home-me-journal/one", "fix-auth", "auth", "one.score"):
        toy.write(name, [name])
    assert set(toy.scan().scores) == {"one", "fix-auth"}


@pytest.mark.parametrize("command", ["scan", "--file"])
def test_a_sink_never_replaces_the_transcript(pulse, write_lines, conversation, command):
    path = write_lines("a.jsonl", conversation())
    before = path.read_bytes()
    done = pulse(command, path, "--sink", "jsonl=a.jsonl")
    assert (done.returncode, path.read_bytes()) == (1, before)
    assert "is a transcript" in done.stderr


def test_a_scan_under_other_settings_does_not_leak_into_this_one(toy):
    toy.write("one", [*"abcd", "bad"])
    harsh, others = Settings({"signals": {"bad": {"penalty": 30}}}), []
    result = toy.scan(progress=lambda *_: others.append(toy.scan(settings=harsh).scores))
    assert (result.scores, others[0]) == ({"one": 90}, {"one": 70})


def test_damage_deep_in_the_store_is_kept_and_fails_no_strict_scan(pulse, write_lines, conversation):
    path = write_lines("a.jsonl", conversation())
    healthy = json.loads(pulse("scan", path, "--json").stdout)
    store = data_folder() / "pulse.db"
    damaged = store.read_bytes()[:4096].ljust(store.stat().st_size, b"x")
    store.write_bytes(damaged)
    done = pulse("scan", path, "--json", "--strict")
    assert (done.returncode, json.loads(done.stdout)["sessions"]) == (0, healthy["sessions"])
    assert "without the index" in done.stderr
    assert store.read_bytes() == damaged


def test_runs_that_share_an_id_and_a_starting_second_are_not_copies(write_lines, conversation):
    for model in ("small", "large"):
        write_lines(
            f"runs/{model}.jsonl", [{"id": "t1", "model": model, "started_at": 1000, "messages": conversation()}]
        )
    with scan(["runs"]) as result:
        assert {analysis.model for analysis in result.analyses()} == {"small", "large"}


def test_a_transcript_without_times_and_its_compressed_twin_count_once(write_lines, conversation):
    path = write_lines("runs/a.jsonl", conversation())
    path.with_name("a.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    write_lines("runs/other/a.jsonl", conversation())
    with scan(["runs"]) as result:
        assert result.totals.sessions == 2


def test_a_listed_session_opens_by_its_id(pulse, write_lines, conversation):
    paths = [write_lines(f"runs/{name}/trial.jsonl", conversation()) for name in "ab"]
    assert "pulse --session ID" in pulse("scan", "runs").stdout
    assert "choose one with --file" in pulse("--session", "tri").stderr
    paths[0].unlink()
    assert json.loads(pulse("--session", "tri", "--json").stdout)["path"] == str(paths[1])
    paths[1].unlink()
    assert "is gone" in pulse("--session", "tri").stderr

"""No event is lost: not to a limit, a busy agent, a stop or a kill."""

import os
import random
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from pulse_sessions_wake._running import asking
from pulse_sessions_wake._store.database import open_store
from pulse_sessions_wake._watching import files

LOG = "import os, sys, time; log = os.open('log', os.O_WRONLY | os.O_APPEND | os.O_CREAT)\n"
LOG += "os.write(log, sys.stdin.buffer.read() + b'|')"
NO_WRITES = {"writes": []}
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def questions():
    return Path("log").read_text().split("|")[:-1] if Path("log").exists() else []


def names_in(question):
    return [Path(word).name for word in question.split() if word.endswith(".pdf")]


def queue():
    with open_store() as store:
        return {Path(item.location).name: item.delay for item in store.queue("m")}


def events(watcher):
    return [(Path(event.location).name, event.delta_type) for asked in watcher.asked for event in asked.events]


@pytest.fixture
def while_stopped(fingerprint, watch):
    """Runs a watcher once, so that the next one catches up."""
    return lambda: watch(fingerprint()).finish()


def test_a_burst_is_one_question_that_names_every_file(fingerprint, watch, inbox, until, while_stopped, wake):
    while_stopped()
    names = {f"{number}.pdf" for number in range(40)}
    for name in names:
        (inbox / name).touch()
    watch(fingerprint(script=LOG, files={"settle_seconds": 1}))
    until(lambda: questions() and not queue())
    assert [set(names_in(question)) for question in questions()] == [names]
    (report,) = wake("status")["modules"]
    assert (report["wakes"], report["labels"]) == (1, asking.LABELS_PER_QUESTION)


def test_a_locations_argument_gets_every_file_of_a_burst(fingerprint, watch, inbox, until, while_stopped):
    while_stopped()
    paths = [inbox / f"{name}.pdf" for name in ("a", "b c", "d")]
    for path in paths:
        path.touch()
    script = "import sys; open('log', 'a').write(','.join(sorted(sys.argv[1:])) + '|')"
    command = [sys.executable, "-S", "-c", script, "{locations}"]
    watch(fingerprint(agent={"command": command}, files={"settle_seconds": 1}, question_template="{location}"))
    until(lambda: questions() and not queue())
    assert questions() == [",".join(map(str, paths))]


def test_a_script_that_reads_the_question_as_a_path_gets_only_that(fingerprint, watch, inbox, until, while_stopped):
    (inbox / "scan.pdf").write_text("scan")
    while_stopped()
    (inbox / "scan.pdf").rename(inbox / "a.pdf")
    (inbox / "b.pdf").touch()
    watch(fingerprint(script=LOG, question_template="{location}"))
    until(lambda: all(name in "".join(questions()) for name in ("a.pdf", "b.pdf")))
    assert sorted(questions()) == [f"{inbox / name}\n" for name in ("a.pdf", "b.pdf")]


def test_more_files_than_memory_or_one_question_holds_are_all_asked_about(
    fingerprint, watch, inbox, until, monkeypatch
):
    monkeypatch.setattr(files, "MAX_PENDING", 20)
    monkeypatch.setattr(files, "_KEPT_FOR_RELEVANT", 5)
    monkeypatch.setattr(asking, "MAX_QUESTION_BYTES", 3000)
    watcher = watch(fingerprint(agent=NO_WRITES, daily_cap=1000))
    for number in range(100):
        (inbox / f"{number}.pdf").touch()
    until(lambda: len(events(watcher)) >= 100 and not queue())
    assert sorted(events(watcher)) == sorted((f"{number}.pdf", "created") for number in range(100))
    assert max(len(asked.question) for asked in watcher.asked) <= 3000


def test_the_last_save_is_asked_about_after_the_cooldown(fingerprint, watch, inbox, until, rows):
    watcher = watch(fingerprint(agent=NO_WRITES, cooldown_seconds=1.5))
    (inbox / "a.pdf").write_text("1")
    until(lambda: watcher.asked)
    for text in ("22", "333"):
        count = len(rows())
        (inbox / "a.pdf").write_text(text)
        until(lambda count=count: len(rows()) > count)
    until(lambda: watcher.asked[-1].events[0].features["size_bytes"] == 3)
    first, second, *_ = (row["asked_at"] for row in rows() if row["woke"])
    assert second - first >= 1.5


def test_what_the_cap_holds_back_is_shown_and_asked_later(fingerprint, watch, inbox, until, decided, pulse, wake):
    watcher = watch(fingerprint(agent=NO_WRITES, daily_cap=1))
    (inbox / "first.pdf").touch()
    decided("first.pdf")
    for name in ("kept.pdf", "draft.pdf", "mistake.pdf"):
        (inbox / name).touch()
        assert decided(name)["reason"] == "daily_cap"
    (inbox / "draft.pdf").rename(inbox / "final.pdf")
    (inbox / "mistake.pdf").unlink()
    until(lambda: queue() == {"kept.pdf": "daily_cap", "final.pdf": "daily_cap"})
    assert "Waiting (2): the daily cap is reached" in pulse("wake", "status").stdout
    assert "Waiting: the daily cap" in pulse("wake", "explain", "kept").stdout
    watcher.finish()
    (inbox / "late.pdf").touch()
    (report,) = wake("status", "--module", fingerprint())["modules"]
    assert [each["reason"] for each in report["waiting"]] == ["stopped"] * 3
    watcher = watch(fingerprint(agent=NO_WRITES))
    until(lambda: len(events(watcher)) == 3)
    assert events(watcher) == [("kept.pdf", "created"), ("final.pdf", "created"), ("late.pdf", "created")]


def test_a_start_catches_up_on_each_kind_of_change(fingerprint, watch, inbox, until, while_stopped):
    for name in ("same", "edited", "deleted", "old-name"):
        (inbox / name).write_text(name)
    while_stopped()
    (inbox / "same").chmod(0o600)
    (inbox / "edited").write_text("x")
    (inbox / "deleted").unlink()
    (inbox / "old-name").rename(inbox / "new-name")
    (inbox / "copied").touch()
    os.utime(inbox / "copied", (1e9, 1e9))
    watcher = watch(fingerprint(agent=NO_WRITES))
    until(lambda: len(events(watcher)) >= 4 and not queue())
    expected = {"edited": "modified", "deleted": "deleted", "new-name": "created", "copied": "created"}
    assert sorted(events(watcher)) == sorted(expected.items())
    assert any(f"renamed from {inbox / 'old-name'}" in asked.question for asked in watcher.asked)


def test_an_unmounted_drive_is_no_change(fingerprint, watch, home, inbox, decided, while_stopped):
    (inbox / "a.pdf").touch()
    while_stopped()
    (inbox / "a.pdf").rename(home / "a.pdf")
    while_stopped()
    (home / "a.pdf").rename(inbox / "a.pdf")
    watch(fingerprint())
    (inbox / "b.pdf").touch()
    assert decided("b.pdf")["id"] == 1


def test_a_rename_is_one_event(fingerprint, watch, inbox, decided, rows):
    (inbox / "scan.pdf").touch()
    watch(fingerprint())
    (inbox / "scan.pdf").rename(inbox / "invoice.pdf")
    decided("invoice.pdf")
    assert len(rows()) == 1


def test_a_question_that_could_not_be_delivered_is_tried_again(fingerprint, watch, home, inbox, until, monkeypatch):
    monkeypatch.setattr(asking, "RETRY_S", 0.1)
    watch(fingerprint(script="pass", agent={"directory": "later"}, daily_cap=1))
    (inbox / "a.pdf").touch()
    until(lambda: queue() == {"a.pdf": "not_delivered"})
    (home / "later").mkdir()
    until(lambda: not queue())


def test_a_name_with_a_secret_is_exact_after_a_restart_and_never_stored(fingerprint, watch, home, inbox, until):
    release = threading.Event()
    watcher = watch(fingerprint(agent=NO_WRITES), callback=lambda _: release.wait())
    (inbox / f"{TOKEN}.pdf").touch()
    until(lambda: watcher.asked)
    watcher.finish()
    release.set()
    assert list(queue().values()) == ["interrupted"]
    watcher = watch(fingerprint())
    assert until(lambda: events(watcher)) == [(f"{TOKEN}.pdf", "created")]
    assert not any(TOKEN[4:].encode() in file.read_bytes() for file in home.rglob("wake.db*"))


@pytest.mark.skipif(sys.platform == "win32", reason="appends from two processes may overwrite each other")
@pytest.mark.parametrize("seed", range(int(os.environ.get("WAKE_KILL_SEEDS", "1"))))
def test_kills_at_random_moments_lose_nothing_and_repeat_only_what_was_in_flight(fingerprint, run, inbox, until, seed):
    dice, written, in_flight = random.Random(seed), [], Counter()
    file = fingerprint(script=f"{LOG}; time.sleep(0.1)", agent=NO_WRITES, burst=2, cooldown_seconds=0.4, daily_cap=9999)

    def arrive(count):
        for _ in range(count):
            written.append(f"{len(written)}.pdf")
            (inbox / f".{written[-1]}").write_text("x")
            (inbox / f".{written[-1]}").rename(inbox / written[-1])
            time.sleep(dice.uniform(0, 0.15))

    for _ in range(6):
        process = run(file)
        arrive(dice.randint(0, 12))
        process.kill()
        process.wait()
        in_flight.update(name for name, delay in queue().items() if delay == "asking")
        arrive(dice.randint(0, 3))
    run(file)
    until(lambda: {name for question in questions() for name in names_in(question)} == set(written) and not queue())
    asked = Counter(name for question in questions() for name in names_in(question))
    assert {name: count for name, count in asked.items() if count > 1 + in_flight[name]} == {}

import itertools
import shutil
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_wake._watching.files import MAX_PENDING, Files
from pulse_sessions_wake.api import Fingerprint


def seen(watcher):
    return [(each.triggering_events[-1].location, each.triggering_events[-1].delta_type) for each in watcher.asked]


@pytest.mark.parametrize("ending", [".crdownload", ".part"])
def test_a_browser_download_is_one_event_after_it_is_complete(fingerprint, watch, inbox, decided, ending):
    watcher = watch(fingerprint())
    (inbox / f"a.pdf{ending}").write_text("half")
    if ending == ".part":
        (inbox / "a.pdf").touch()
    (inbox / "meanwhile").touch()
    decided("meanwhile")
    (inbox / f"a.pdf{ending}").replace(inbox / "a.pdf")
    decided("a.pdf")
    assert seen(watcher)[1:] == [(str(inbox / "a.pdf"), "created")]
    assert watcher.asked[1].triggering_events[-1].features["size_bytes"] == 4


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says when a file is closed")
def test_a_stalled_download_waits_until_it_is_closed(fingerprint, watch, inbox, decided):
    watcher = watch(fingerprint())
    with (inbox / "a.pdf").open("wb", buffering=0) as stream:
        stream.write(b"half")
        (inbox / "a.pdf").read_bytes()
        (inbox / "meanwhile").touch()
        decided("meanwhile")
        stream.write(b"more")
    decided("a.pdf")
    assert [each.triggering_events[-1].features["size_bytes"] for each in watcher.asked] == [0, 8]


def test_only_declared_visible_files_count(fingerprint, watch, home, inbox, decided):
    watcher = watch(fingerprint(files={"ignore": ["*.log"]}))
    for name in ("out.pdf", "in2/a.pdf", "in/.git/a.pdf", "in/a.log", "in/a.download/a.pdf", "in/deep/er/b.pdf"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    decided("b.pdf")
    assert seen(watcher) == [(str(inbox / "deep/er/b.pdf"), "created")]


def test_changes_and_deletions_are_told_apart(fingerprint, watch, inbox, decided):
    for name in "ab":
        (inbox / name).touch()
    watcher = watch(fingerprint())
    (inbox / "a").write_text("x")
    (inbox / "b").unlink()
    decided("b")
    assert [delta for _, delta in seen(watcher)] == ["modified", "deleted"]


def test_a_linked_folder_is_watched_under_its_declared_name(fingerprint, watch, home, inbox, decided):
    (home / "link").symlink_to(inbox)
    watch(fingerprint(files={"watch_directories": ["link"]}))
    (inbox / "a.pdf").touch()
    assert decided("a.pdf")["location"] == str(home / "link" / "a.pdf")


def test_a_folder_moved_in_is_watched_too(fingerprint, watch, home, inbox, decided):
    (home / "course").mkdir()
    (home / "course" / "a.pdf").touch()
    # The second file follows the first wake at once, and must not pass for the agent's own.
    watch(fingerprint(agent={"writes": []}))
    (home / "course").rename(inbox / "course")
    assert decided("a.pdf")["woke"]
    (inbox / "course" / "b.pdf").touch()
    assert decided("b.pdf")["woke"]


def test_a_deleted_folder_is_reported_and_resumed_while_others_go_on(
    fingerprint, run, home, inbox, until, decided, wake
):
    (home / "other").mkdir()
    (inbox / "old.pdf").touch()
    process = run(fingerprint(), fingerprint("n", files={"watch_directories": ["other"]}))
    until(lambda: process.said().count(": watching") == 2)
    shutil.rmtree(inbox)
    until(lambda: f"m: the folder {inbox} is missing" in process.said())
    (home / "other" / "b.pdf").touch()
    assert decided("b.pdf")["woke"]
    reports = wake("status")["modules"]
    assert [(each["pid"], len(each["problems"])) for each in reports] == [(process.pid, 1), (process.pid, 0)]
    inbox.mkdir()
    (inbox / "a.pdf").touch()
    assert decided("a.pdf")["woke"]
    assert f"{inbox} is back" in process.said()


def test_a_folder_replaced_at_once_is_still_watched(fingerprint, watch, inbox, decided):
    watch(fingerprint())
    inbox.rmdir()
    inbox.mkdir()
    (inbox / "a.pdf").touch()
    assert decided("a.pdf")["woke"]


def module(folder):
    keys = {"watch_directories": (str(folder),), "relevant_extensions": (".pdf",), "settle_seconds": 0}
    return Fingerprint(module_id="m", question_template="{location}", **keys)


def test_a_viewer_does_not_hold_up_a_finished_download(inbox):
    files, path = Files(module(inbox)), inbox / "a.pdf"
    path.write_text("x")
    files.moved(f"{path}.crdownload", str(path), with_folder=False)
    files.note_access(str(path), "opened")
    assert [change.is_download for change in files.settled()] == [True]


def test_pending_changes_are_bounded_and_the_rest_are_left_to_a_scan(inbox):
    files = Files(module(inbox))
    for name in [*(f"{n}.jpg" for n in range(3000)), *(f"{n}.pdf" for n in range(3000))]:
        files.note(str(inbox / name), "deleted")
    kept = [change.event.location for change in files.settled()]
    assert (len(kept), files.needs_scan) == (MAX_PENDING, True)
    assert str(inbox / "0.pdf") in kept


@given(names=st.lists(st.sampled_from("abc"), min_size=1, max_size=6))
def test_any_chain_of_renames_is_at_most_one_event(inbox, names):
    files, paths = Files(module(inbox)), [str(inbox / name) for name, _ in itertools.groupby(["a", *names])]
    for source, target in itertools.pairwise(paths):
        files.moved(source, target, with_folder=False)
    Path(paths[-1]).touch()
    found = [(change.event.location, change.renamed_from) for change in files.settled()]
    Path(paths[-1]).unlink()
    assert found in ([[], [(paths[0], None)]] if paths[-1] == paths[0] else [[(paths[-1], paths[0])]])


@given(existed=st.booleans(), steps=st.lists(st.booleans(), min_size=1))
def test_any_run_of_writes_and_deletions_is_at_most_one_event(inbox, existed, steps):
    files, path, exists = Files(module(inbox)), inbox / "a", existed
    for is_write in steps:
        if is_write or exists:
            files.note(str(path), "deleted" if not is_write else "modified" if exists else "created")
        exists = is_write
    path.touch() if exists else path.unlink(missing_ok=True)
    expected = {(0, 0): [], (0, 1): ["created"], (1, 0): ["deleted"], (1, 1): ["modified"]}[existed, exists]
    changes = files.settled()
    assert [change.event.delta_type for change in changes] == expected
    assert all(change.began <= change.event.timestamp <= time.time() for change in changes)

import contextlib
import multiprocessing
import sqlite3
import sys
from collections import Counter
from pathlib import Path

import pytest
from pulse_sessions._feedback import ratings
from pulse_sessions._feedback.history import history
from pulse_sessions._feedback.learning import Weight
from pulse_sessions._feedback.weights import read_learned
from pulse_sessions._store.schema import store_path
from pulse_sessions.feedback import rate, remember

forks = pytest.mark.skipif(sys.platform != "linux", reason="forks, to start many processes cheaply")


def query(sql):
    with contextlib.closing(sqlite3.connect(store_path())) as store:
        return store.execute(sql).fetchall()


def start(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    return process


@forks
def test_twenty_raters_at_once_lose_nothing_and_count_a_shared_session_once(analysis):
    context = multiprocessing.get_context("fork")
    ready, outcomes = context.Barrier(20), context.SimpleQueue()

    def rater(number):
        ready.wait(120)  # The store does not exist yet, so they also race to create it.
        for session_id in (f"own-{number}", "shared"):
            remember(analysis(session_id))
        rate("useful", session_id=f"own-{number}")
        outcomes.put(rate("useful" if number % 2 else "not-useful", session_id="shared").status)

    raters = [start(rater, number) for number in range(20)]
    for process in raters:
        process.join()
    assert [process.exitcode for process in raters] == [0] * 20
    assert Counter(outcomes.get() for _ in raters) == {"recorded": 1, "already_rated": 9, "refused": 10}
    assert query("SELECT count(useful) FROM opened") == [(21,)]
    assert read_learned().votes == 21
    assert query("PRAGMA integrity_check") == [("ok",)]


@forks
@pytest.mark.parametrize("statement", ["UPDATE opened", "'second'", "COMMIT"])
def test_a_kill_in_mid_write_keeps_earlier_ratings_and_leaves_no_half_of_its_own(analysis, statement):
    for session_id in ("kept", "killed"):
        remember(analysis(session_id, signals=("first", "second")))
    context = multiprocessing.get_context("fork")
    reached = context.Event()

    def rater():
        rate("useful", session_id="kept")
        real_open = ratings.open_store

        def stall(sql):
            if statement in sql:
                reached.set()
                context.Event().wait()

        @contextlib.contextmanager
        def stalling():
            with real_open() as store:
                store.set_trace_callback(stall)
                yield store

        ratings.open_store = stalling
        rate("useful", session_id="killed")

    process = start(rater)
    has_stalled = reached.wait(120)
    process.kill()
    process.join()
    assert has_stalled
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert query("SELECT session_id FROM opened WHERE useful") == [("kept",)]
    assert read_learned().votes == 2
    assert rate("not-useful", session_id="killed").votes == ("first", "second")


def test_a_version_1_store_opens_whole():
    store_path().parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(store_path())) as store:
        store.executescript((Path(__file__).parents[1] / "data" / "feedback-v1.sql").read_text("utf-8"))
    assert [(entry.session_id, entry.score, entry.useful, entry.solved) for entry in history()] == [
        ("new", 80, True, False),
        ("old", 90, False, None),
    ]
    assert read_learned().weights == {"frustration": Weight(useful=1), "retry_loop": Weight(not_useful=1)}
    assert rate("useful", signal="retry_loop").status == "refused"

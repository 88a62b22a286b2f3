import json

import pytest

WAIT = "import os, sys, time; question = sys.stdin.read().strip(); open('began', 'w')\n"
WAIT += "while not os.path.exists('go'): time.sleep(0.01)\n"


@pytest.fixture
def during_a_run(fingerprint, watch, home, inbox, until):
    def start(script, meanwhile, **agent):
        watch(fingerprint(script=f"{WAIT}if 'first' in question: {script}", agent=agent))
        (inbox / "first.pdf").touch()
        until((home / "began").exists)
        meanwhile()
        (home / "go").touch()

    return start


@pytest.mark.parametrize("ending", ["", "exit(10)", "1/0"])
def test_what_the_agent_writes_moves_and_deletes_does_not_wake_it(during_a_run, inbox, decided, rows, until, ending):
    (inbox / "old").mkdir()
    (inbox / "old" / "kept.pdf").touch()
    script = f"os.rename('in/first.pdf', 'away'); os.rename('in/old', 'in/new'); open('in/own.pdf', 'w'); {ending}"
    during_a_run(script, lambda: None)
    until(lambda: len(rows()) == 5)
    assert [row["reason"] for row in rows()[1:]] == ["own_write"] * 4
    (inbox / "later.pdf").touch()
    assert decided("later.pdf")["woke"]


def test_a_change_outside_the_declared_writes_wakes(during_a_run, inbox, decided):
    (inbox / "out").mkdir()
    during_a_run("open('in/out/own.pdf', 'w')", (inbox / "theirs.pdf").touch, writes=["in/out"])
    assert (decided("theirs.pdf")["woke"], decided("own.pdf")["reason"]) == (1, "own_write")


def test_a_download_that_ends_during_a_run_wakes(during_a_run, inbox, decided):
    (inbox / "theirs.pdf.crdownload").write_text("x")
    during_a_run("open('in/own.pdf', 'w')", lambda: (inbox / "theirs.pdf.crdownload").rename(inbox / "theirs.pdf"))
    assert (decided("theirs.pdf")["woke"], decided("own.pdf")["reason"]) == (1, "own_write")


def test_a_file_that_the_session_never_touched_wakes(during_a_run, inbox, decided):
    call = {"id": "1", "function": {"name": "write", "arguments": {"path": "in/own.pdf"}}}
    session = [{"role": "user", "content": f"See {inbox / 'first.pdf'}"}, {"role": "assistant", "tool_calls": [call]}]
    script = f"open('in/own.pdf', 'w'); open('s.chat', 'w').write({json.dumps(session)!r})"
    during_a_run(script, (inbox / "theirs.pdf").touch, session="s.chat")
    assert (decided("theirs.pdf")["woke"], decided("own.pdf")["reason"]) == (1, "own_write")


def test_what_a_callback_remembers_does_not_wake_it(fingerprint, watch, inbox, decided):
    file = fingerprint(memory={"watch_namespaces": ["notes"]}, agent={"writes": []})
    watcher = watch(file, callback=lambda _: watcher.remember("notes", "seen", "a.pdf"))
    (inbox / "a.pdf").touch()
    assert decided("notes/seen")["reason"] == "own_write"

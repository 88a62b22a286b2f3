import json
import os

import pytest
from pulse_sessions_wake._running import intake
from pulse_sessions_wake._store.database import open_store
from pulse_sessions_wake._waking import writers
from pulse_sessions_wake._waking.authorship import _is_named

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
    during_a_run(script, lambda: None, writes=["in"])
    until(lambda: len(rows()) == 4)
    assert [row["reason"] for row in rows()[1:]] == ["own_write"] * 3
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


@pytest.mark.parametrize(
    ("path", "text", "is_named"),
    [
        ("tax/own.pdf", "/in/tax/own.pdf", True),
        ("tax/theirs.pdf", "/in/tax/own.pdf", False),
        ("a.pdf", "/in/data.pdf", False),
        ("a.pdf", "/in/a.pdf.txt", False),
        ("my (1).pdf", "cp x 'in/my (1).pdf'", True),
        ("new/kept.pdf", "mv in/old in/new && ls", True),
        ("new/kept.pdf", "cp -r old/. 'in/new/'", True),
        ("new/kept.pdf", "touch in/newer", False),
    ],
)
def test_a_call_names_a_file_or_its_folder_and_not_its_neighbours(path, text, is_named):
    assert _is_named(path.split("/"), text) == is_named


def test_what_a_callback_remembers_does_not_wake_it(fingerprint, watch, inbox, decided):
    file = fingerprint(memory={"watch_namespaces": ["notes"]}, agent={"writes": []})
    watcher = watch(file, callback=lambda _: watcher.remember("notes", "seen", "a.pdf"))
    (inbox / "a.pdf").touch()
    assert decided("notes/seen")["reason"] == "own_write"


@pytest.fixture
def untraced(monkeypatch):
    """As for any user but root."""
    monkeypatch.setattr(writers, "_subscribe", lambda folders: None)


@pytest.fixture
def traced(inbox):
    if (descriptor := writers._subscribe([str(inbox)])) is None:
        pytest.skip("only root on Linux is told who wrote a file")
    os.close(descriptor)
    with writers.trace_writers([str(inbox)]) as seen:
        seen.set_agent(os.getpid())
        (inbox / ".probe").touch()
    if not seen.by_agent:
        pytest.skip("this file system does not tell who wrote a file")


@pytest.mark.usefixtures("traced")
def test_the_system_tells_the_agents_file_from_the_users(during_a_run, inbox, decided):
    script = "open('in/own.pdf', 'w'); os.makedirs('in/a/b'); open('in/a/b/deep.pdf', 'w')"
    during_a_run(script, (inbox / "theirs.pdf").touch)
    assert [decided(name)["reason"] for name in ("theirs.pdf", "own.pdf", "deep.pdf")] == ["score", *["own_write"] * 2]


@pytest.mark.usefixtures("traced")
def test_the_system_tells_what_a_callback_wrote(fingerprint, watch, inbox, decided):
    watch(fingerprint(), callback=lambda _: (inbox / "own.pdf").touch())
    (inbox / "a.pdf").touch()
    assert decided("own.pdf")["reason"] == "own_write"


@pytest.mark.usefixtures("untraced")
def test_a_file_that_any_command_of_the_session_names_is_the_agents(during_a_run, inbox, decided):
    call = {"id": "1", "function": {"name": "bash", "arguments": {"command": "pandoc notes.md > in/own.pdf"}}}
    session = [{"role": "user", "content": f"See {inbox / 'first.pdf'}"}, {"role": "assistant", "tool_calls": [call]}]
    script = f"open('in/own.pdf', 'w'); open('s.chat', 'w').write({json.dumps(session)!r})"
    during_a_run(script, (inbox / "theirs.pdf").touch, session="s.chat")
    assert (decided("theirs.pdf")["woke"], decided("own.pdf")["reason"]) == (1, "own_write")


@pytest.mark.usefixtures("untraced")
def test_with_no_clue_a_file_that_comes_during_a_run_is_asked_about(during_a_run, inbox, decided, rows, until):
    during_a_run("os.remove('in/first.pdf')", (inbox / "theirs.pdf").touch)
    assert decided("theirs.pdf")["woke"]
    until(lambda: len(rows()) == 3)
    assert decided("first.pdf")["reason"] == "own_write"


@pytest.mark.usefixtures("untraced")
@pytest.mark.parametrize(("name", "runs"), [("'in/log.pdf'", 3), ("f'in/{time.time()}.pdf'", 5)])
def test_with_no_clue_an_agent_cannot_keep_waking_itself(
    fingerprint, watch, inbox, rows, until, monkeypatch, name, runs
):
    monkeypatch.setattr(intake, "HOLD_S", 0.2)
    watch(fingerprint(script=f"import time; open({name}, 'a').write('x')"))
    (inbox / "a.pdf").touch()
    until(lambda: any(row["reason"] == "own_write" for row in rows()))
    with open_store() as store:
        assert (store.counts("m")["wakes"], list(store.queue("m"))) == (runs, [])


@pytest.mark.usefixtures("untraced")
def test_with_no_clue_a_file_that_changes_only_in_runs_becomes_known_as_the_agents(
    fingerprint, watch, inbox, rows, until
):
    def reasons():
        return [row["reason"] for row in rows() if row["location"].endswith("log.pdf")]

    watch(fingerprint(script="open('in/log.pdf', 'a').write('x')"))
    (inbox / "a.pdf").touch()
    until(lambda: "maybe_own_write" in reasons())
    (inbox / "b.pdf").touch()
    until(lambda: len(reasons()) == 3)
    assert reasons() == ["score", "score", "own_write"]


def test_a_write_that_had_not_settled_is_still_the_agents_after_a_restart(fingerprint, watch, inbox, decided):
    (inbox / "out").mkdir()
    keys = {"script": "open('in/out/own.pdf', 'w')", "agent": {"writes": ["in/out"]}}
    watcher = watch(fingerprint(files={"settle_seconds": 1}, **keys))
    (inbox / "a.pdf").touch()
    decided("a.pdf")
    watcher.finish()
    watch(fingerprint(**keys))
    assert decided("own.pdf")["reason"] == "own_write"

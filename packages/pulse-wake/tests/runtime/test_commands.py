import json
import shutil
import sys
from pathlib import Path

import pytest
from pulse_sessions.storage import data_folder
from pulse_sessions_wake._cli.init import RECIPES
from pulse_sessions_wake._store.database import KEPT, open_store
from pulse_sessions_wake.api import load_fingerprint

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_questions_are_redacted_json_lines_and_bad_modules_stop_no_other(fingerprint, run, home, inbox, until, wake):
    (home / "torn.toml").write_text("module_id = ")
    good = fingerprint(question_template="{module_id}: {location} was {delta_type}, {size_bytes} {extension} {x}")
    process = run(home / "torn.toml", fingerprint("odd", scorer="none"), good, good)
    (inbox / f"{TOKEN}.pdf").write_text("abc")
    line = process.stdout.readline()
    question = json.loads(line)
    assert question["question"].startswith(f"m: {inbox}")
    assert question["question"].endswith("].pdf was created, 3 .pdf {x}")
    for told in ("torn.toml: not valid TOML", "no scorer is named none", "another fingerprint has the module_id m"):
        until(lambda told=told: told in process.said())
    assert wake("explain", inbox / f"{TOKEN}.pdf")["id"] == question["id"]
    process.terminate()
    assert process.wait(30) == 0 or sys.platform == "win32"
    stored = b"".join(file.read_bytes() for file in data_folder().rglob("wake.db*")).decode("latin-1")
    assert TOKEN[4:].lower() not in (line + stored + process.said()).lower()


def test_the_watcher_ends_when_nobody_reads_it(fingerprint, run, inbox):
    process = run(fingerprint())
    process.stdout.close()
    (inbox / "a.pdf").touch()
    assert process.wait(60) == 0
    assert "Traceback" not in process.said()


def test_a_module_runs_once(fingerprint, watch, run):
    watch(fingerprint())
    second = run(fingerprint())
    assert second.wait(60) == 1
    assert "already running" in second.said()


def test_feedback_reaches_a_running_watcher(fingerprint, watch, inbox, decided, wake):
    watch(fingerprint(default_threshold=0.65))
    (inbox / "invoice 1.txt").touch()
    before = decided("1.txt")["score"]
    wake("feedback", "invoice 1", "missed")
    (inbox / "invoice 2.txt").touch()
    assert decided("2.txt")["score"] > before + 0.1


def test_a_rating_goes_to_the_wake_and_outranks_the_agent(fingerprint, watch, inbox, until, rows, wake):
    watch(fingerprint(), callback=lambda _: (inbox / "a.pdf").unlink() or True)
    (inbox / "a.pdf").touch()
    until(lambda: len(rows()) == 2)
    assert wake("feedback", "a.pdf", "not-useful")["id"] == 1
    assert [(row["useful"], row["labelled_by"]) for row in rows()] == [(0, "user"), (None, None)]


def test_labels_and_the_cap_survive_a_kill(fingerprint, run, inbox, decided, wake):
    file = fingerprint(script="pass", daily_cap=1)
    process = run(file)
    (inbox / "essay.pdf").touch()
    decided("essay.pdf")
    (before,) = wake("status", "--module", file)["modules"]
    process.kill()
    process.wait()
    (after,) = wake("status", "--module", file)["modules"]
    assert (before["running"], before["labels"]) == (True, 1)
    assert after == before | {"running": False, "pid": None}
    run(file)
    (inbox / "essay 2.pdf").touch()
    assert decided("2.pdf")["reason"] == "daily_cap"
    assert decided("2.pdf")["score"] > decided("essay.pdf")["score"]


def test_a_file_that_was_never_seen_is_explained_and_can_be_reported(pulse, wake, inbox):
    wake("init", "m", "--watch", inbox)
    for name, told in {"in/a.txt": "before the watch began", "in/.a": "hidden", "b": "no watched folder"}.items():
        Path(name).touch()
        assert told in pulse("wake", "explain", name).stderr
    wake("feedback", "in/a.txt", "missed")
    assert "Labelled useful by the user" in pulse("wake", "explain").stdout
    assert "m: not running" in pulse("wake", "status", "--module", "m").stdout


@pytest.mark.parametrize("agent", RECIPES)
def test_each_recipe_is_a_usable_fingerprint(wake, agent):
    module = load_fingerprint(wake("init", "m", "--watch", ".", "--agent", agent)["path"])
    assert (list(module.agent.command), module.notices) == (RECIPES[agent]["command"], ())


def test_a_store_from_the_first_release_opens_whole(fingerprint, wake, watch, inbox, decided):
    """Release 9740079 wrote wake.db, and printed explained.json from it."""
    release = Path(__file__).parent / "release-1"
    (data_folder() / "wake").mkdir(parents=True)
    shutil.copy(release / "wake.db", data_folder() / "wake")
    for before in json.loads((release / "explained.json").read_text()):
        assert wake("explain", before["id"]).items() >= before.items()
    (report,) = wake("status", "--module", fingerprint("homework"))["modules"]
    assert [report[key] for key in ("events", "wakes", "labels", "useful", "waiting")] == [4, 2, 2, 1, []]
    assert report["weights"]["file name has 'essay'"] > 0 > report["weights"]["file name has 'menu'"]
    watch(fingerprint("homework"))
    (inbox / "new.pdf").touch()
    assert (decided("new.pdf")["id"], decided("new.pdf")["woke"]) == (5, 1)


def test_a_damaged_store_is_named_and_left_alone(fingerprint, run):
    (data_folder() / "wake").mkdir(parents=True)
    (file := data_folder() / "wake" / "wake.db").write_text("not a database " * 20)
    process = run(fingerprint())
    assert process.wait(60) == 1
    assert "is damaged" in process.said()
    assert file.read_text() == "not a database " * 20


def test_pruning_keeps_labels_and_other_modules():
    with open_store() as store:
        store.db.execute("PRAGMA synchronous = OFF")
        events = [("quiet", None), ("m", 1), *[("m", None)] * (KEPT + 5)]
        store.db.executemany("INSERT INTO events (module, woke, useful) VALUES (?, 0, ?)", events)
        store.prune("m")
        assert [store.counts(name)["events"] for name in ("quiet", "m")] == [1, KEPT + 1]
        assert store.counts("m")["labels"] == 1


@pytest.mark.parametrize(
    ("script", "useful", "outcome"),
    [
        ("print('vault: Unreachable'); raise SystemExit(3)", 1, "exited with 3"),
        ("raise SystemExit('bad settings')", None, "1: bad settings"),
    ],
)
def test_the_patrol_recipe_tells_a_finding_from_a_failure(
    fingerprint, run, inbox, until, pulse, script, useful, outcome
):
    recipe = {key: value for key, value in RECIPES["patrol"].items() if key != "command"}
    process = run(fingerprint(script=script, agent=recipe | {"show_output": True}))
    (inbox / "deploy.pdf").touch()
    until(lambda: outcome in process.said())
    event = json.loads(pulse("wake", "explain", "--json").stdout)
    assert (event["useful"], event["output"]) == (useful, "vault: Unreachable" if useful else "")
    until(lambda: event["output"] in process.said())


def test_the_patrols_output_is_shown_without_a_setting(fingerprint):
    assert load_fingerprint(fingerprint(agent={"command": "pulse patrol run"})).agent.show_output
    assert not load_fingerprint(fingerprint(agent={"command": "claude -p"})).agent.show_output

"""What a release stored opens whole. The files are those that the release itself wrote, in scenario.py."""

import contextlib
import json
import re
import runpy
import shutil
import sqlite3
import time
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet
import pytest
from pulse_sessions import (
    Engine,
    Loader,
    Registry,
    analysis_from_json,
    analysis_to_json,
    feedback,
    hookimpl,
    live,
    load,
)
from pulse_sessions.scanning import scan
from pulse_sessions.storage import data_folder
from pulse_sessions_hermes import results

SCENARIO = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("scenario.py"))))
SCORES = {"isbn-search": 100, "offline-registry": 82, "late-fees": 43}


@pytest.fixture(autouse=True)
def stored(release, home, monkeypatch):
    """The release's files in the working folder, with the transcripts that they came from."""
    monkeypatch.setattr("sys.stdin", None)  # The scenario replaces it, and this puts it back.
    shutil.copytree(release / "stored", home, dirs_exist_ok=True)
    SCENARIO.write_inputs()


def pulse(line):
    return json.loads(SCENARIO.pulse(f"{line} --json"))


def restore(name, script=None):
    """Puts a database back in the data folder, as if it had been written here."""
    data_folder().mkdir(parents=True, exist_ok=True)
    script = (script or Path(f"{name}.sql").read_text("utf-8")).replace("/tmp/example", Path.cwd().as_posix())
    with contextlib.closing(sqlite3.connect(data_folder() / f"{name}.db")) as database:
        database.executescript(script)
    return data_folder() / f"{name}.db"


def query(file, statement, *values):
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement, values).fetchall()


def contains(new, old):
    """Whether every value of `old` is in `new`, which may have more keys."""
    if isinstance(old, dict):
        return all(key in new and contains(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(contains, new, old))
    return new == old


def test_sidecars_and_exported_analyses():
    texts = [file.read_text() for file in Path().glob("*/*.score.json")] + Path("scores.jsonl").read_text().splitlines()
    assert len(texts) == 10
    for old in map(json.loads, texts):
        assert contains(analysis_to_json(analysis_from_json(old)), old)
    (board,) = pulse("leaderboard --corpus sidecars").values()
    assert {each["score"] for each in board["best"] + board["worst"]} == set(SCORES.values())


def test_ratings_weights_and_history():
    restore("pulse")
    ratings = {entry.session_id: (entry.score, entry.useful, entry.solved) for entry in feedback.history()}
    assert ratings == {
        "isbn-search": (91, None, None),
        "late-fees": (43, True, None),
        "offline-registry": (82, None, False),
    }
    assert {"retry_loop", "unverified_claim", "user_correction"} <= set(re.findall(r"\w+", str(pulse("weights"))))


def test_the_index_still_has_sessions_whose_files_are_gone(home):
    restore("pulse")
    shutil.rmtree("runs")
    loader = Loader(name="gone", sniff=bool, load=list, discover=lambda: [home / "runs"])
    with scan(engine=Engine(Registry({"test": SimpleNamespace(pulse_loaders=hookimpl(lambda: [loader]))}))) as result:
        assert {each.session_id: each.score for each in result.analyses()} == SCORES
        assert (result.totals.tool_call_count, result.problems) == (16, ())


def test_indexed_files_are_scored_again_by_this_engine():
    restore("pulse")
    assert [each["engine"]["fingerprint"] for each in pulse("scan runs")["sessions"]] == [Engine().fingerprint] * 3


def test_live_warnings_are_not_repeated():
    (session,) = load("runs/bad/late-fees.json")
    database = restore("live")
    query(database, "UPDATE said SET at = ?", time.time())  # Old rows expire.
    assert "tests pass" not in str(live.check(session, "turn_end"))
    query(database, "DELETE FROM said")
    assert "tests pass" in str(live.check(session, "turn_end"))


def test_a_cached_verdict_is_not_paid_for_again(monkeypatch):
    with SCENARIO.model_server() as url:
        monkeypatch.setenv("PULSE_JUDGE_BASE_URL", url)
        restore("judge", re.sub(r"127\.0\.0\.1:\d+/v1", url.removeprefix("http://"), Path("judge.sql").read_text()))
        deep = pulse("--file runs/good/isbn-search.json --deep")["deep"]
    assert (deep["calls"], deep["cache_hits"], deep["signals"]) == (0, 1, ["goal_completion"])


def test_a_judged_sidecar_keeps_its_verdict_when_the_transcript_is_rescored():
    shutil.copy("runs/good/isbn-search.json", "judged")
    (board,) = pulse("leaderboard --corpus judged").values()
    assert board["best"][0]["score"] == pulse("--file judged/isbn-search.json")["score"] - 9


def test_advice_is_the_same_with_the_old_cache():
    without = pulse("advise runs")
    shutil.rmtree(data_folder())
    restore("advise")
    assert pulse("advise runs") == without


def test_hermes_results():
    assert sorted(entry.score for entry in results.history(restore("hermes"))) == [91, 95, 100]


def test_snapshots_and_their_manifest(monkeypatch):
    originals = {file.stem: load(file)[0].messages for file in Path("runs").glob("*/*.json")}
    snapshots = [load(file)[0] for file in Path("snapshots").glob("*.json") if file.name != "index.json"]
    assert {each.id: [message.text for message in each.messages] for each in snapshots} == {
        name: [message.text for message in messages] for name, messages in originals.items()
    }
    assert all(name in str(pulse("corpus list --corpus snapshots")) for name in SCORES)
    (manifest,) = Path("snapshots/manifests").iterdir()
    with SCENARIO.model_server() as url:
        monkeypatch.setenv("PULSE_JUDGE_BASE_URL", url)
        assert pulse(f"agreement --corpus snapshots --manifest {manifest}")["run"]["calls"] == 3


def test_a_gym_an_export_and_a_parquet_table():
    assert {each["session_id"] for each in pulse("scan gym")["sessions"]} == {"late-fees", "offline-registry"}
    assert [len(session.messages) for session in load("export/sft.jsonl")] == [12]
    old = pyarrow.parquet.read_table("scores.parquet")
    SCENARIO.pulse("scan runs --sink parquet=new.parquet")
    assert [field for field in old.schema if field.name not in pyarrow.parquet.read_schema("new.parquet").names] == []
    assert sorted(old["score"].to_pylist()) == sorted(SCORES.values())


def test_a_bundle_is_intact():
    report = pulse("verify trace.artifact")
    assert (report["loads"], report["hash_matches"], report["pinned_score"]) == (True, True, 90)
    assert report["verdict"] in ("verified", "intact")
    assert report["pinned_engine"] != report["engine"]

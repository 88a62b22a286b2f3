import contextlib
import json
import sqlite3
import threading
from pathlib import Path

import attrs
import pytest
from pulse_sessions import PulseError, analyse, load
from pulse_sessions_hermes import results

SESSION = "20261225_042927_aa891f"
HERMES_PULSE_TABLE = f"""
CREATE TABLE pulse_results (session_id TEXT PRIMARY KEY, run_at REAL NOT NULL, run_mode TEXT NOT NULL,
    overall_score INTEGER, status TEXT, user_blame_pct REAL, agent_blame_pct REAL, other_blame_pct REAL, model TEXT,
    task_type TEXT, signal_details TEXT, feedback_rating INTEGER, created_at REAL NOT NULL);
INSERT INTO pulse_results VALUES ('{SESSION}', 5, 'deterministic', 3, 'red', 0, 100, 0, 'old', 'chat', '[]', -1, 5),
    ('gone', 6, 'deterministic', 88, 'green', 0, 100, 0, 'old', 'chat', '[{{"name": "frustration"}}]', 1, 6);
"""


def run(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def rows(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return {row["session_id"]: dict(row) for row in database.execute("SELECT * FROM pulse_results")}


@pytest.fixture
def analysis(recorded):
    return analyse(next(session for session in load(recorded) if session.id == SESSION))


def test_the_sink_updates_a_table_of_hermes_pulse_and_keeps_its_ratings(pulse, recorded):
    run(recorded, HERMES_PULSE_TABLE)
    scanned = json.loads(pulse("scan", "--json", "--sink", "hermes").stdout)["sessions"]
    scores = {each["session_id"]: each["score"] for each in scanned if each["score"] is not None}
    stored = rows(recorded)
    assert {name: row["overall_score"] for name, row in stored.items()} == scores | {"gone": 88}
    assert [stored[SESSION][key] for key in ("feedback_rating", "created_at", "model")] == [-1, 5, "mock-model"]
    assert results.ratings(recorded, SESSION) == ["not-useful"]
    assert results.history(recorded)[-1].problems == ("frustration",)


def test_a_version_1_table_opens(home):
    run(home / "state.db", (Path(__file__).parent / "data" / "pulse_results-v1.sql").read_text())
    (entry,) = results.history(home / "state.db")
    assert (entry.session_id, entry.score, entry.useful, entry.solved) == ("20260101_000000_abcdef", 80, True, False)
    assert entry.problems == ("retry_loop",)


def test_a_newer_table_is_left_alone(recorded, analysis):
    results.write([analysis], None)
    run(recorded, "UPDATE pulse_results SET format_version = 2, overall_score = 1")
    with pytest.raises(PulseError, match="newer Pulse"):
        results.write([analysis], None)
    assert rows(recorded)[SESSION]["overall_score"] == 1


def test_it_waits_for_a_busy_database_but_not_for_ever(recorded, analysis, monkeypatch):
    with contextlib.closing(sqlite3.connect(recorded, isolation_level=None, check_same_thread=False)) as hermes:
        hermes.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch:
            patch.setattr(results, "BUSY_TIMEOUT_S", 0.05)
            with pytest.raises(PulseError, match="stayed busy"):
                results.write([analysis], None)
        release = threading.Timer(0.3, hermes.execute, ["COMMIT"])
        release.start()
        results.write([analysis], None)
        release.join()
    assert list(rows(recorded)) == [SESSION]


def test_other_harnesses_go_only_to_a_named_file(recorded, analysis, home, capsys):
    other = attrs.evolve(analysis, harness="pi", session_id="other")
    results.write([analysis, other], None)
    results.write([other], str(home / "new.db"))
    assert (list(rows(recorded)), list(rows(home / "new.db"))) == ([SESSION], ["other"])
    assert "left out 1" in capsys.readouterr().err

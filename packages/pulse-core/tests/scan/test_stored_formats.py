"""What a release stored must open in every later one. Never regenerate these samples; add new ones."""

import contextlib
import json
import sqlite3
from pathlib import Path
from types import SimpleNamespace

from pulse_sessions import Engine, Loader, Registry, analysis_from_json, hookimpl
from pulse_sessions.scanning import scan
from pulse_sessions.storage import data_folder

DATA = Path(__file__).parent.parent / "data"


def check(analysis):
    assert (analysis.session_id, analysis.score, analysis.metrics.tool_call_count) == ("late-fees", 43, 8)
    assert analysis.signals[0].evidence[0] == "All tests pass."


def test_a_version_1_sidecar():
    check(analysis_from_json(json.loads((DATA / "sidecar-v1.json").read_text())))


def test_a_version_1_index_still_gives_a_deleted_session(home):
    data_folder().mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(data_folder() / "pulse.db")) as database, database:
        database.executescript((DATA / "index-v1.sql").read_text())
        for table in ("files", "sessions"):
            database.execute(f"UPDATE {table} SET path = ?", [str(home / "runs" / "late-fees.jsonl")])
    loader = Loader(name="gone", sniff=bool, load=list, discover=lambda: [home / "runs"])
    registry = Registry({"test": SimpleNamespace(pulse_loaders=hookimpl(lambda: [loader]))})
    with scan(engine=Engine(registry)) as result:
        check(*result.analyses())
        assert (result.totals.user_turns, result.problems) == (2, ())

from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pulse_sessions_lab import parquet

KEY = "ghp_" + "a1B2" * 9


def query(sql):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return connection.sql(sql).fetchall()


def test_duckdb_and_pandas_read_what_the_scan_found(lab, save, says, monkeypatch):
    monkeypatch.setattr(parquet, "_GROUP_ROWS", 2)
    save("bad", says.agent("slip 40"), dollars=2, tags=["é", KEY])
    save("good", says.agent("Done."), day=1, model="odd \ud800", usage={"input_tokens": 10**30})
    save("short", messages=says.user("hi"), started_at=None, ended_at=None)
    assert lab("scan", "runs", "--sink", "parquet").code == 0
    rows = query("SELECT session_id, score, cost_usd, agent_blame, epoch(started_at) FROM 'pulse.parquet'")
    assert rows == [
        ("bad", 60, 2, 100, 1_788_782_400),
        ("good", 100, None, 0, 1_788_868_800),
        ("short", None, None, 0, None),
    ]
    signals = query("SELECT s.name, s.penalty, s.evidence FROM (SELECT unnest(signals) AS s FROM 'pulse.parquet')")
    assert signals == [("slip", 40, ["slip 40"])]
    frame = pd.read_parquet("pulse.parquet")
    assert frame.score.mean() == 80
    assert frame.started_at[0] == pd.Timestamp("2026-09-07 12:00", tz="UTC")
    assert list(frame.tags[0]) == ["é", "[REDACTED:github_token]"]


def test_no_sessions_give_an_empty_table_with_the_columns_of_version_1(lab, save):
    lab("scan", "runs", "--sink", "parquet=none.parquet")
    assert query("SELECT count(score) FROM 'none.parquet'") == [(0,)]
    released = Path(__file__).parent.parent / "data" / "sessions-1.parquet"
    assert set(query(f"DESCRIBE FROM '{released}'")) <= set(query("DESCRIBE FROM 'none.parquet'"))
    assert len(pd.read_parquet(released)) == 1


@pytest.mark.parametrize("reason", ["newer Pulse", "no readable Parquet", "is a transcript"])
def test_a_newer_or_foreign_file_is_kept(lab, save, reason):
    target = save("a")
    if reason == "newer Pulse":
        pq.write_table(pa.table({"a": [1]}, metadata={"pulse_format_version": "2"}), target := Path("new.parquet"))
    elif reason == "no readable Parquet":
        (target := Path("notes.txt")).write_text("to do")
    before = target.read_bytes()
    result = lab("scan", "runs", "--sink", f"parquet={target}")
    assert (result.code, reason in result.err, target.read_bytes()) == (1, True, before)

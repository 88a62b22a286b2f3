import contextlib
import sqlite3

from pulse_sessions.loading import Source


def test_a_schema_that_is_only_in_the_log_is_sniffed_and_rows_are_not(home):
    with contextlib.closing(sqlite3.connect(home / "live.db")) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE late (x); INSERT INTO late VALUES ('a row')")
        assert b"late" not in (home / "live.db").read_bytes()
        assert Source(home / "live.db").head == b"SQLite format 3\x00CREATE TABLE late (x);\n"
    assert Source(home / "live.db").head == b"SQLite format 3\x00CREATE TABLE late (x);\n"
    assert [path.name for path in home.glob("live.db*")] == ["live.db"]

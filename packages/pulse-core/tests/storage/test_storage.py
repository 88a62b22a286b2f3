import os
import stat

import pytest
from pulse_sessions import PulseError
from pulse_sessions.storage import atomic_file, open_database, write_atomic

FIRST, SECOND = ["CREATE TABLE notes (text)"], ["ALTER TABLE notes ADD COLUMN day"]


def test_a_failed_write_leaves_the_old_file_and_no_litter(home):
    def fail_halfway():
        with atomic_file(home / "f") as file:
            file.write(b"ne")
            raise KeyboardInterrupt

    write_atomic(home / "f", "old")
    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert [(path.name, path.read_text()) for path in home.iterdir()] == [("f", "old")]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_files_are_owner_only(home):
    write_atomic(home / "f", "")
    with open_database(home / "db", [FIRST]):
        assert {stat.S_IMODE(path.stat().st_mode) for path in home.iterdir()} == {0o600}


def test_an_older_database_is_migrated_and_a_newer_one_refused(home):
    with open_database(home / "db", [FIRST]) as database:
        database.execute("INSERT INTO notes VALUES ('kept')")
    with open_database(home / "db", [FIRST, SECOND]) as database:
        assert tuple(database.execute("SELECT text, day FROM notes").fetchone()) == ("kept", None)
    with pytest.raises(PulseError, match="newer Pulse"), open_database(home / "db", [FIRST]):
        pass


def test_a_damaged_database_is_left_as_it_is(home):
    (home / "db").write_bytes(b"scribble" * 100)
    with pytest.raises(PulseError, match="damaged"), open_database(home / "db", [FIRST]):
        pass
    assert (home / "db").read_bytes() == b"scribble" * 100

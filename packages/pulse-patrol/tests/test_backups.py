import bz2
import gzip
import lzma
import os

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pulse_sessions_patrol._sources.backups.plausibility import SLIVER_SHARE, usual_size

HOUR = 3600
BIG, SMALL = b"x" * 50_000, b"x" * 600


@pytest.mark.parametrize(
    ("files", "signals"),
    [
        ({"a.tar": (60, "x"), "sub/b.tar": (2, "x")}, []),
        ({"a.tar": (49, "x")}, ["backup_stale"]),
        ({}, ["backup_stale"]),
        ({"a.tar": (60, "x"), "b.tar.part": (1, "x"), "run.log": (1, "x")}, ["backup_stale"]),
        ({"a.tar": (26, "x"), "b.tar": (2, "")}, ["backup_failed"]),
        ({"a.tar": (60, "x"), "b.tar": (2, "")}, ["backup_failed", "backup_stale"]),
        ({"a.tar": (26, "x"), "b.tar": (0, "")}, []),
        ({"a.tar": (3, "x"), "done": (2, "")}, []),
        ({"a.tar": (60, "x"), "wrong-clock.jpg": (-9000, "x")}, ["backup_stale"]),
        ({"a.tar": (60, "x"), "b.tar": (-3, "x")}, []),
        ({"snapshots/9f3ac1": (3, "x"), "done": (2, "")}, []),
        ({"dump-0101": (26, "x"), "dump-0102": (2, "")}, ["backup_failed"]),
        ({"dump.0101": (26, "x"), "dump.0102": (2, "")}, ["backup_failed"]),
    ],
)
def test_backup_folders(lab, tmp_path, files, signals):
    for name, (hours, content) in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
        os.utime(tmp_path / name, (lab.now - hours * HOUR,) * 2)
    lab.use("backups.folders", {"db": str(tmp_path)})
    assert sorted(lab.found()) == [("backup/db", signal) for signal in signals]


def test_one_bad_backup_setting_does_not_hide_the_others(lab, tmp_path):
    stale = {"path": str(tmp_path), "pattern": "*.sql"}
    lab.use("backups.folders", {"gone": str(tmp_path / "gone"), "typo": {"pth": "x"}, "stale": stale})
    assert set(lab.found()) == {
        ("backup/gone", "source_failed"),
        ("backup/typo", "source_failed"),
        ("backup/stale", "backup_stale"),
    }


def nightly(name, *contents):
    """One file a day, the last of them two hours old."""
    return {name.format(day): (24 * (len(contents) - 1 - day) + 2, each) for day, each in enumerate(contents)}


def signals(lab, folder, files, **setting):
    for name, (hours, content) in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(content)
        os.utime(folder / name, (lab.now - hours * HOUR,) * 2)
    lab.use("backups.folders", {"db": {"path": str(folder), **setting}})
    return sorted(signal.removeprefix("backup_") for _, signal in lab.found())


CASES = {
    "a sliver": (nightly("db-{}.sql", BIG, BIG, SMALL), ["failed"]),
    "slivers that outnumber the backups": (nightly("db-{}.sql", BIG, *[SMALL] * 9), ["failed", "stale"]),
    "recovered": (nightly("db-{}.sql", BIG, BIG, SMALL, BIG), []),
    "a folder a day": (nightly("2026-01-0{}/db.tar", BIG, BIG, SMALL), ["failed"]),
    "named by weekday": ({"db-Mon.sql": (26, BIG), "db-Tue.sql": (2, SMALL)}, ["failed"]),
    "one of two databases": (nightly("app-{}.sql", BIG, BIG, SMALL) | nightly("wiki-{}.sql", *[BIG] * 3), ["failed"]),
    "a small database beside a large": (nightly("app-{}.sql", BIG, BIG) | nightly("wiki-{}.sql", SMALL, SMALL), []),
    "incremental": (nightly("home-{}.tar", *[BIG, *[SMALL] * 6] * 2, BIG, SMALL), []),
    "split": ({"a1.7z.001": (26, BIG), "a2.7z.001": (2.1, BIG), "a2.7z.002": (2, SMALL)}, []),
    "still being written": ({"db-1.sql": (24, BIG), "db-2.sql": (0.01, SMALL)}, []),
    "a mirror": (nightly("IMG_{}.jpg", BIG, BIG, SMALL) | {"app/cache.db": (2, b"")}, []),
    "chunks": (nightly("data/0/{}", BIG, BIG, SMALL), []),
    **{
        f"{kind.__name__} of nothing": ({"db.gz": (2, kind.compress(b""))}, ["failed", "stale"]) for kind in (bz2, lzma)
    },
    "gzip of nothing": ({"db.gz": (2, gzip.compress(b"", mtime=0))}, ["failed", "stale"]),
    "gzip of something": ({"db.gz": (2, gzip.compress(b"x", mtime=0))}, []),
    **{
        f"only {name} is fresh": ({"db-1.sql": (70, BIG), name: (1, BIG)}, ["stale"])
        for name in ("run.log.1", "run.LOG", "run.log.2.gz", "backup-log.txt", "logs/0101.txt", "db-2.sql.sha256")
    },
    "only a status file is fresh": ({"db-1.sql": (70, BIG), "last-run.txt": (1, b"failed")}, ["stale"]),
    "an empty marker": ({"db-1.sql": (3, BIG), "last_backup": (2, b""), "backup-1.done": (2, b"")}, []),
    "a dump of an unknown type": (nightly("backup-{}.dat", BIG, BIG, SMALL), ["failed"]),
    "a backup of a blog": ({"blog.sql": (2, BIG), "catalog.tar": (70, BIG)}, []),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_only_a_plausible_backup_counts(lab, tmp_path, files, expected):
    assert signals(lab, tmp_path, files) == expected


def test_a_pattern_matches_no_log_unless_it_asks_for_one(lab, tmp_path):
    files = {"db-1.sql": (70, BIG), "db-2.log": (1, BIG)}
    assert signals(lab, tmp_path, files, pattern="db-*") == ["stale"]
    assert signals(lab, tmp_path, files, pattern="*.log") == []


def test_a_backup_that_is_overwritten_keeps_its_usual_size_until_min_bytes_says_otherwise(lab, tmp_path):
    assert signals(lab, tmp_path, {"db.sql": (2, BIG)}) == []
    assert signals(lab, tmp_path, {"db.sql": (0, SMALL)}) == []
    for _ in range(3):
        lab.now += 120 * HOUR
        assert signals(lab, tmp_path, {"db.sql": (2, SMALL)}) == ["failed", "stale"]
    assert signals(lab, tmp_path, {}, min_bytes=500) == []


def test_a_weekly_job_has_a_longer_limit(lab, tmp_path):
    assert signals(lab, tmp_path, {"db.sql": (150, BIG)}, max_age_hours=192) == []


@given(st.lists(st.integers(5000, 9000), min_size=1), st.lists(st.integers(1, 400)))
@example(good=[5000], slivers=[11, 1])
def test_slivers_never_become_usual(good, slivers):
    usual = usual_size([*good, *slivers])
    assert min(good) >= SLIVER_SHARE * usual > max(slivers, default=0)


@pytest.mark.parametrize(
    ("name", "minutes_apart", "is_sliver"),
    [
        ("db-2027-01-15_0{}00.sql.gz", 15, True),
        ("db-180000000{}.dump", 15, True),
        ("router-2027-01-0{}.xml", 1440, True),
        ("site_2027010{}", 1440, True),
        ("all-2027-01-15_0300.tar.00{}", 15, False),
        ("vzdump-qemu-10{0}-2027_01_15-03_0{0}_00.vma.zst", 15, False),
        ("scan-2027-01-0{}.pdf", 1440, False),
    ],
)
def test_a_small_last_file_is_a_sliver_only_if_it_is_a_whole_backup(lab, tmp_path, name, minutes_apart, is_sliver):
    (folder := tmp_path / "saved").mkdir()
    for number, size in enumerate([50_000, 50_000, 50_000, 50], 1):
        (file := folder / name.format(number)).write_bytes(b"x" * size)
        os.utime(file, (lab.now - 3600 - (4 - number) * 60 * minutes_apart,) * 2)
    lab.use("backups.folders", {"saved": str(folder)})
    assert list(lab.found()) == [("backup/saved", "backup_failed")] * is_sliver

import codecs
import contextlib
import gzip
import json
import sqlite3

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions._reading import source as limits
from pulse_sessions.loading import Source, as_count, as_text, as_time

RECORDS = st.lists(st.dictionaries(st.text(max_size=5), st.text(max_size=20), max_size=3), min_size=1, max_size=5)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)
SAVED_AS = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "one list": lambda text: f"[{','.join(text.split(chr(10))[:-1])}]".encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be without a mark": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "zstd in two frames": lambda text: zstandard.compress(text[:1].encode()) + zstandard.compress(text[1:].encode()),
}


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.mark.parametrize("form", SAVED_AS)
@given(records=RECORDS)
def test_every_way_of_saving_reads_alike(home, form, records):
    (home / "f").write_bytes(SAVED_AS[form](lines(records)))
    source = Source(home / "f")
    assert list(source.records()) == records
    assert not source.skipped


@given(records=RECORDS, cut=st.integers(1, 20))
def test_a_torn_line_is_counted_and_the_rest_kept(home, records, cut):
    torn = '{"text": "größer als gedacht"}'.encode()[:cut]
    (home / "f").write_bytes(lines(records).encode() + torn + b"\n" + lines(records).encode() + torn)
    source = Source(home / "f")
    assert list(source.records()) == records * 2
    assert source.skipped.total() == 2


def test_only_a_line_feed_ends_a_line(home):
    (home / "f").write_text(lines([{"a": "x\u2028y\u0085z"}]), "utf-8")
    assert list(Source(home / "f").records()) == [{"a": "x\u2028y\u0085z"}]


def test_a_lone_surrogate_becomes_printable(home):
    (home / "f").write_text(r'{"a": ["cut \ud83d", "whole \ud83d\ude00"]}')
    assert list(Source(home / "f").records()) == [{"a": ["cut \ufffd", "whole 😀"]}]


def test_a_cut_off_archive_keeps_its_start(home):
    records = [{"n": str(number) * 9} for number in range(5000)]
    (home / "f").write_bytes(gzip.compress(lines(records).encode())[:-2000])
    source = Source(home / "f")
    read = list(source.records())
    assert len(read) > 3000
    assert read == records[: len(read)]
    assert "damaged end of the compressed data" in source.skipped


def test_deep_nesting_is_skipped(home):
    (home / "f").write_text('{"a":' * 200_000 + "1" + "}" * 200_000 + '\n{"b": 1}\n')
    source = Source(home / "f")
    assert list(source.records()) == [{"b": 1}]
    assert source.skipped.total() == 1


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_LINE_BYTES", "a line is over"), ("MAX_DECOMPRESSED_BYTES", "past")]
)
def test_a_file_past_a_limit_is_refused(home, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 1 << 20)
    (home / "f").write_bytes(gzip.compress(b"x" * (2 << 20)))
    with pytest.raises(PulseError, match=message):
        list(Source(home / "f").lines())


def test_a_tail_is_the_first_line_and_whole_last_lines(write_lines):
    path = write_lines("f", [{"n": number} for number in range(1000)])
    assert [record["n"] for record in Source(path, tail_bytes=30).records()] == [0, 998, 999]


@given(JSON)
def test_loose_values_never_raise(value):
    assert isinstance(as_text(value), str)
    assert as_count(value) >= 0
    assert as_time(value) is None or 0 < as_time(value) <= 1e11


@pytest.mark.parametrize(
    "value",
    ["2026-01-01T00:00:00Z", "2026-01-01 01:00+01:00", "2026-01-01", 1767225600, 1767225600000, "1767225600000000000"],
)
def test_times_in_any_unit(value):
    assert as_time(value) == 1767225600


@pytest.mark.parametrize(("ending", "compress"), [(".gz", gzip.compress), (".zst", zstandard.compress)])
def test_a_compressed_database_opens(home, ending, compress):
    with contextlib.closing(sqlite3.connect(home / "a.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (7);")
    (packed := home / f"a.db{ending}").write_bytes(compress((home / "a.db").read_bytes()))
    with Source(packed).database() as database:
        assert database.execute("SELECT x FROM t").fetchone()[0] == 7

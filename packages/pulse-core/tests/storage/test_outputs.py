import gzip
import json
import sqlite3

import pytest
from pulse_sessions import PulseError
from pulse_sessions.storage import check_output, config_folder, data_folder


@pytest.fixture
def transcript(write_lines, conversation):
    return write_lines("runs/a.json", [{"messages": conversation(), "model": "large"}])


@pytest.mark.parametrize("sink", ["csv", "json", "jsonl"])
def test_a_sink_spares_a_transcript_that_a_filter_leaves_out(pulse, transcript, sink):
    before = transcript.read_bytes()
    result = pulse("scan", transcript.parent, "--model", "small", "--sink", f"{sink}={transcript}")
    assert result.returncode == 1
    assert "is a transcript" in result.stderr
    assert transcript.read_bytes() == before


@pytest.mark.parametrize("sink", ["csv", "json", "jsonl"])
def test_an_earlier_result_is_written_again(pulse, transcript, sink):
    out = data_folder() / f"scores.{sink}"
    assert [pulse("scan", transcript, "--sink", f"{sink}={out}").returncode for _ in range(2)] == [0, 0]


def test_a_transcript_is_known_by_content_under_any_name(home, transcript):
    (home / "notes.md").write_bytes(transcript.read_bytes())
    (home / "old.gz").write_bytes(gzip.compress(transcript.read_bytes()))
    (home / "torn.json").write_bytes(transcript.read_bytes()[:90])
    (home / "link.csv").symlink_to(transcript)
    for name in ("notes.md", "old.gz", "torn.json", "link.csv"):
        with pytest.raises(PulseError, match="is a transcript"):
            check_output(home / name)


def test_stores_are_refused(home):
    database = sqlite3.connect(home / "any.db")
    database.execute("CREATE TABLE kept (value)")
    database.close()
    written = [data_folder() / "maps" / "shop.json", config_folder() / "pulse.toml", home / "a.score.json"]
    for path in written:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"version": 1}))
    for path in (*written, data_folder() / "pulse.db", home / "any.db", home / "any.db-wal"):
        with pytest.raises(PulseError, match="left as it is"):
            check_output(path)

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_lab.corpus.sidecars import read_sidecar

DATA = Path(__file__).parent / "data"


@pytest.fixture
def scores(lab):
    def read(*options):
        board = lab("leaderboard", "--top", 99, "--json", *options).json
        return sorted(place["score"] for task in board.values() for place in task["best"])

    return read


def test_sidecars_alone_give_what_their_transcripts_gave(lab, folder, record, write):
    folder("runs", [100, 70], model="m")
    write("runs/many.jsonl", record("x", 60), record("y", 50))
    lab("scan", "runs", "--sink", "sidecar=corpus", "--sink", "sidecar")
    from_transcripts = lab("leaderboard", "--corpus", "runs", "--top", 9, "--json").json
    assert len(from_transcripts["chat"]["best"]) == 4
    assert lab("leaderboard", "--top", 9, "--json").json == from_transcripts
    assert lab("leaderboard", "--corpus", "runs", "--corpus", "corpus", "--top", 9, "--json").json == from_transcripts


def test_a_stale_sidecar_gives_way_to_its_transcript(scores, folder, old_sidecar):
    folder("corpus", [80, 70])
    old_sidecar("corpus/corpus-0", 10, session_id="since replaced")
    old_sidecar("corpus/elsewhere/renamed", 20, session_id="corpus-1")
    old_sidecar("corpus/alone", 30)
    assert scores() == [30, 70, 80]
    assert scores("--model", "m1") == [30]


def test_a_recorded_path_is_not_followed_to_a_later_run(lab, scores, folder):
    lab("scan", folder("runs", [90]), "--sink", "sidecar=corpus")
    folder("runs", [40])
    assert scores() == [90]


def test_runs_that_share_a_file_name_are_all_counted(lab, scores, record, write):
    for run, score in (("one", 90), ("two", 80), ("three", 70)):
        write(f"corpus/{run}/session.jsonl", *record("", score, prompt="same")["messages"])
    lab("scan", "corpus", "--sink", "sidecar")
    for run in ("one", "two"):
        Path(f"corpus/{run}/session.jsonl").unlink()
    assert scores() == [70, 80, 90]


def test_a_judged_sidecar_stands_until_its_session_changes(lab, scores, folder):
    lab("scan", folder("corpus", [90]), "--sink", "sidecar")
    sidecar = Path("corpus/corpus-0.score.json")
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"score": 65, "deep": {"model": "judge"}}))
    assert scores() == [65]
    folder("corpus", [90], turns=4)
    assert scores() == [90]


def test_verdicts_survive_a_rescore_by_another_engine(lab, scores, folder):
    lab("scan", folder("corpus", [90]), "--sink", "sidecar")
    sidecar = Path("corpus/corpus-0.score.json")
    old = json.loads(sidecar.read_text())
    verdict = {"name": "hallucination", "target": "agent", "severity": "critical", "penalty": 15, "label": "Made up"}
    old |= {"score": 40, "signals": [old["signals"][0] | {"penalty": 45}, verdict], "engine": {"fingerprint": "old"}}
    old["metrics"] |= {"cost_usd": 7.0, "tool_error_count": 9}
    sidecar.write_text(json.dumps(old | {"deep": {"signals": ["hallucination"]}}))
    assert scores() == [90 - 15]
    folder("corpus", [90], turns=4)
    assert scores() == [90]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "no score"),
        ('{"score": "high"}', "not a number"),
        ('{"score": NaN}', "not a number"),
        ('{"score": 5, "format_version": 2}', "newer Pulse"),
    ],
)
def test_a_bad_sidecar_is_reported_and_the_rest_kept(lab, folder, content, cause):
    (folder("corpus", [90]) / "bad.score.json").write_text(content)
    result = lab("leaderboard", "--json")
    assert len(result.json["chat"]["best"]) == 1
    assert cause in result.err


PLAIN = st.sampled_from([None, True, -1, 10**400, 0.5, float("inf"), "", "text", [], {}])
JSON = PLAIN | st.lists(PLAIN | st.dictionaries(st.sampled_from(["name", "label", "penalty", "evidence"]), PLAIN))
KEYS = ("session_id", "model", "cost_usd", "task_type", "signals", "active_skills", "deep", "penalty", "engine")


@given(st.dictionaries(st.sampled_from(KEYS), JSON))
def test_any_sidecar_is_read_or_refused(fields):
    Path("any.score.json").write_text(json.dumps({"score": 50} | fields))
    try:
        assert read_sidecar(Path("any.score.json")).score == 50
    except PulseError:
        assert "engine" in fields


def test_mixed_engines_are_said(lab, folder, old_sidecar):
    folder("corpus", [90])
    old_sidecar("corpus/old")
    assert "hermes-pulse (1 session)" in lab("leaderboard").err


@pytest.mark.parametrize("command", ["leaderboard", "skills", "portability", "costs", "export"])
def test_a_missing_or_empty_corpus_exits_1(lab, command):
    missing = lab(command, "--corpus", "corpus")
    assert (missing.code, missing.err) == (1, "pulse: corpus: no such file or folder\n")
    Path("corpus").mkdir()
    assert lab(command).code == 1


def test_version_1_files_still_open(lab, scores):
    shutil.copytree(DATA / "v1", "corpus")
    assert scores() == [80, 88]
    states = {each["message_count"]: each["state"] for each in lab("corpus", "list", "--all", "--json").json}
    assert states == {6: "superseded", 8: "current"}


def test_an_export_inside_the_corpus_is_not_counted_again(lab, scores, folder):
    folder("corpus", [100, 95, 40])
    assert lab("export", "--out", "corpus/export").code == 0
    assert scores() == [40, 95, 100]
    assert scores("--corpus", "corpus/export") == [95, 100]

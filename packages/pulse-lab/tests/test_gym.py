import itertools
import json
import os
import shutil
import time
from pathlib import Path

import pytest

BUILD = ("corpus", "build", "--traces", "runs", "--keep", 2, "--json")


def names(folder="corpus"):
    return sorted(path.name for path in Path(folder).iterdir())


def scores(result):
    return [session["score"] for session in result.json["sessions"]]


def test_the_worst_are_copied_with_sidecars(lab, folder):
    folder("runs", [90, 50, 100, 70])
    assert scores(lab(*BUILD)) == scores(lab(*BUILD)) == [50, 70]
    assert names() == ["runs-1.jsonl", "runs-1.score.json", "runs-3.jsonl", "runs-3.score.json"]
    assert Path("corpus/runs-1.jsonl").read_bytes() == Path("runs/runs-1.jsonl").read_bytes()
    assert json.loads(Path("corpus/runs-1.score.json").read_text())["score"] == 50


def test_a_member_goes_only_while_its_source_has_it(lab, folder, record, write):
    folder("runs", [50, 70])
    lab(*BUILD)
    Path("runs/runs-1.jsonl").unlink()
    write("runs/new.jsonl", record("n1", 10), record("n2", 20))
    assert scores(lab(*BUILD)) == [10, 20, 70]


def test_another_run_under_the_same_name_replaces_nothing(lab, folder):
    folder("runs", [50])
    lab(*BUILD)
    folder("runs", [60])
    assert scores(lab(*BUILD)) == scores(lab(*BUILD)) == [50, 60]


def test_a_session_that_grew_replaces_its_copy(lab, record, write):
    session = record("a", 50)
    write("runs/a.jsonl", session)
    lab(*BUILD)
    session["messages"] += record("a", 90)["messages"]
    write("runs/a.jsonl", session)
    assert (scores(lab(*BUILD)), names()) == ([40], ["a.jsonl", "a.score.json"])


def test_refreshing_in_place_rescores_and_removes_nothing(lab, folder, old_sidecar):
    folder("runs", [90, 50, 100])
    old_sidecar("runs/runs-0", 5, deep={"model": "judge"}), old_sidecar("runs/alone", 95)
    assert scores(lab(*BUILD, "--out", "./runs/")) == [50, 90, 95, 100]
    assert json.loads(Path("runs/runs-0.score.json").read_text())["score"] == 90
    assert json.loads(Path("runs/runs-0.score.json.1").read_text())["deep"] == {"model": "judge"}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("out", ["corpus", "runs"])
def test_dying_at_any_write_or_removal_loses_nothing(lab, folder, monkeypatch, out):
    def die_at(step, real, steps):
        def change(path, *arguments, **options):
            if Path(path).resolve().parent == Path(out).resolve() and next(steps) >= step:
                raise Killed
            return real(path, *arguments, **options)

        return change

    for step in itertools.count():
        shutil.rmtree("corpus", ignore_errors=True), shutil.rmtree("runs", ignore_errors=True)
        folder("runs", [50, 70])
        lab(*BUILD)
        Path("runs/runs-0.jsonl").unlink()
        folder("runs/more", [10])
        with monkeypatch.context() as patch:
            steps = itertools.count()
            for name in ("replace", "unlink"):
                patch.setattr(os, name, die_at(step, getattr(os, name), steps))
            try:
                lab(*BUILD, "--out", out)
                break
            except Killed:
                pass
        assert set(scores(lab("scan", "runs", "corpus", "--json"))) == {10, 50, 70}
        assert scores(lab(*BUILD, "--out", out))[:2] == ([10, 50] if out == "corpus" else [10, 70])
        assert len(list(Path(out).rglob("*.jsonl"))) == len(list(Path(out).rglob("*.score.json")))
    assert step > 1


def test_the_default_is_the_originals_folder_of_traces(lab, folder):
    assert "the harnesses' own folders" in lab("corpus", "build").err
    folder(".hermes/traces/unrolled", [50])
    assert scores(lab("corpus", "build", "--json")) == [50]


def test_no_traces_exits_1_and_writes_nothing(lab):
    Path("runs").mkdir()
    assert (lab(*BUILD).code, Path("corpus").exists()) == (1, False)


def test_weekly_counts_the_week_and_the_gym_once(lab, record, write):
    now, priced = time.time(), {"model": "m", "usage": {"input_tokens": 1_000_000}}
    Path("pulse.toml").write_text("[prices.m]\ninput = 2\noutput = 2\n")
    for id, score, days in (("old", 20, 30), ("old too", 95, 30), ("new", 60, 1)):
        write(f"runs/{id}.jsonl", record(id, score, ended_at=now - days * 86400, **priced))
    write("runs/undated.jsonl", record("undated"))
    lab(*BUILD)
    result = lab("corpus", "weekly", "--traces", "runs", "--json").json
    assert (result["sessions"], result["total_cost_usd"], result["sessions_without_cost"]) == (3, 4, 1)
    assert (result["worst"]["session_id"], result["week"]["worst"]["session_id"]) == ("old", "new")
    assert (result["top_signal"]["name"], result["top_signal"]["sessions"]) == ("slip", 2)
    assert "Worst: new (60), It slipped" in lab("corpus", "weekly", "--traces", "runs").out

"""The trainer of the pushback table, on a small made-up folder."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from pulse_sessions_signals.pushback.table import Table, shipped_table

TRAINER = Path(__file__).parents[2] / "training" / "pushback" / "train.py"
LICENCES = {"a/one": "MIT", "b/two": "Apache-2.0", "c/three": "MIT", "d/four": "AGPL-3.0"}


def write_folder(folder):
    """`blorp` marks pushback in three free repositories, and `snarf` in two free ones and another."""
    rows = []
    for repository in LICENCES:
        complaint = "blorp" if repository == "c/three" else "blorp snarf"
        texts = ["Add a page.", *[complaint, "now commit it"] * 3]
        messages, turns = [], []
        for time, text in enumerate(texts, start=1_700_000_000):
            messages += [{"role": "user", "content": text, "timestamp": time}, {"role": "assistant", "content": "Ok."}]
            turns.append({"time": time, "label": "pushback" if text == complaint else "other", "kind": None})
        file = Path("sessions", repository.replace("/", "+"), "session.json")
        (folder / file).parent.mkdir(parents=True)
        (folder / file).write_text(json.dumps(messages))
        rows.append(json.dumps({"file": file.as_posix(), "turns": turns[1:]}))
    (folder / "turns.jsonl").write_text("\n".join(rows))
    (folder / "sources.tsv").write_text("\n".join(map("\t".join, [("repository", "licence"), *LICENCES.items()])))


@pytest.fixture
def train(monkeypatch):
    def run(folder, output):
        monkeypatch.setattr(sys, "argv", ["train.py", str(folder), "--output", str(output)])
        runpy.run_path(str(TRAINER))["main"]()

    return run


def test_it_learns_only_widespread_words_of_free_sessions_and_always_the_same(tmp_path, train, capsys):
    write_folder(tmp_path)
    for name in ("first.json", "second.json"):
        train(tmp_path, tmp_path / name)
        assert "from 18 real turns" in capsys.readouterr().out
    assert (tmp_path / "first.json").read_bytes() == (tmp_path / "second.json").read_bytes()
    table = Table(**json.loads((tmp_path / "first.json").read_bytes()))
    assert table.turn["blorp"] > 0
    assert "snarf" not in table.turn
    # A circumstance that was added or renamed without training again would silently count for nothing.
    assert table.answered.keys() == shipped_table().answered.keys()


def test_a_folder_without_labels_is_named_and_nothing_is_written(tmp_path, train, capsys):
    with pytest.raises(SystemExit, match="1"):
        train(tmp_path, tmp_path / "table.json")
    assert "sources.tsv" in capsys.readouterr().err
    assert not (tmp_path / "table.json").exists()

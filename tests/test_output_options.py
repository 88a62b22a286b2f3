"""No output option of any command changes a transcript, a harness's database or one of Pulse's stores."""

import contextlib
import runpy
import shutil
import sqlite3
from pathlib import Path

import pytest
from pulse_sessions import Registry
from pulse_sessions._cli.root import root, run
from pulse_sessions.storage import data_folder

HERE = Path(__file__).parent
SCENARIO = runpy.run_path(str(HERE / "compatibility/scenario.py"))
SINKS = [f"--sink {name}={{}}" for name, sink in Registry.discover().sinks.items() if not sink.takes_address]
USES = {
    "pulse --sink": [f"--file runs/bad/late-fees.json {sink}" for sink in SINKS],
    "pulse scan --sink": [f"scan runs {sink}" for sink in SINKS],
    "pulse report --out": ["report runs --out {}"],
    "pulse gate --junit": ["gate --baseline runs --candidate runs --junit {}"],
    "pulse gate --markdown": ["gate --baseline runs --candidate runs --markdown {}"],
    "pulse agreement --cache": ["agreement --corpus runs --cache {}"],
    "pulse experiment --out": ["experiment --corpus runs --variable a=b --out {}"],
    "pulse export --out": ["export --corpus runs --out {}"],
    "pulse corpus build --out": ["corpus build --traces runs --out {}"],
    "pulse corpus export --out": ["corpus export runs --out {}"],
    "pulse corpus select --out": ["corpus select --corpus corpus --out {}"],
    "pulse bundle --out": ["bundle trace.py --out {}"],
}
# What the commands that take a folder write into it.
WRITTEN_NAMES = ("manifest.json", "records.json", "index.json", "sft.jsonl", "pairs.jsonl", "late-fees.score.json")


def test_every_output_option_is_tried():
    facts = runpy.run_path(str(HERE / "compatibility/surface.py"))["command_facts"]("pulse", root)
    endings = ("--out", "--output", "--sink", "--junit", "--markdown", "--cache", "--csv", "--html", "--save")
    assert {fact for fact in facts if fact.endswith(endings) and " requires " not in fact} == set(USES)


def content(path):
    """A database is compared by its tables and version, since a scan adds rows to Pulse's own."""
    if path.suffix != ".db":
        return path.read_bytes()
    with contextlib.closing(sqlite3.connect(path)) as database:
        return [
            database.execute(query).fetchall() for query in ("SELECT sql FROM sqlite_master", "PRAGMA user_version")
        ]


@pytest.mark.parametrize("option", USES)
def test_nothing_is_replaced(option, home, monkeypatch, capsys):
    SCENARIO["write_inputs"]()
    assert run(["corpus", "export", "runs"]) == run(["scan", "runs"]) == 0
    (home / "folder").mkdir()
    for name in ("kept.json", *(f"folder/{name}" for name in WRITTEN_NAMES)):
        shutil.copy("runs/good/isbn-search.json", name)
    with contextlib.closing(sqlite3.connect("other.db")) as database:
        database.execute("CREATE TABLE notes (text)")
    files = [Path("kept.json"), Path("other.db"), data_folder() / "pulse.db"]
    before = {path: content(path) for path in (*files, *Path("folder").iterdir())}
    with SCENARIO["model_server"]() as url:
        monkeypatch.setenv("PULSE_JUDGE_BASE_URL", url)
        for use in USES[option]:
            for target in (*files, "folder"):
                code = run([word.format(target) for word in use.split()])
                assert [path for path in before if content(path) != before[path]] == [], (use, target)
                assert target == "folder" or (code != 0 and Path(target).name in capsys.readouterr().err), (use, target)

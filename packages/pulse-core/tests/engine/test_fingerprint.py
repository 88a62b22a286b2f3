"""Any edit to the code or data behind a score makes stored scores stale, and nothing else does."""

import functools
import json
import shutil
from pathlib import Path

import attrs
import pulse_sessions_signals
import pytest
from pulse_sessions import Engine, Settings, Signal
from pulse_sessions._plugins.sources import package_of
from pulse_sessions.testing import agent, chat, read, user

DETECTOR = """
from pathlib import Path
from pulse_sessions import Finding

def detect(view):
    if Path(__file__).with_name("word.txt").read_text().strip() in view.prompts[0].text:
        yield Finding("Said the word", (0,), strength=1)
"""
REGISTRATION = """
@hookimpl
def pulse_detectors():
    return [Detector(name="word", detect="words.rule:detect", target="user", penalty=20, summary="", advice="", %s)]
"""
LOADER = """
def load(source):
    yield Session("s", "mine", (Message("user", "first"),))

@hookimpl
def pulse_loaders():
    return [Loader(name="mine", sniff=lambda head: head.startswith(b"MINE"), load=load)]
"""


@pytest.fixture
def words(tmp_path, install_plugin, monkeypatch):
    """An installed detector package with a data file."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    install_plugin("word_plugin", REGISTRATION % "")
    (folder := tmp_path / "words").mkdir()
    for name, content in {"__init__.py": "", "rule.py": DETECTOR, "word.txt": "banana\n"}.items():
        (folder / name).write_bytes(content.encode())
    return folder


@pytest.fixture
def scan(pulse, write_lines, conversation):
    """The score and the fingerprint that a scan gives, through the index."""
    transcript = write_lines("logs/a.jsonl", conversation())

    def run():
        (analysis,) = json.loads(pulse("scan", transcript, "--json").stdout)["sessions"]
        return analysis["score"], analysis["engine"]["fingerprint"]

    return run


def test_a_change_of_data_or_code_rescores(words, scan):
    results = [scan()]
    (words / "word.txt").write_text("helper")
    results.append(scan())
    (words / "rule.py").write_text(DETECTOR.replace("strength=1", "strength=2"))
    results.append(scan())
    assert [score for score, _ in results] == [100, 80, 60]
    assert len({fingerprint for _, fingerprint in results}) == 3


def test_place_line_endings_and_leftovers_do_not_count(words, scan, tmp_path, tmp_path_factory, monkeypatch):
    before = scan()
    elsewhere = shutil.copytree(tmp_path, tmp_path_factory.mktemp("elsewhere") / "site")
    monkeypatch.setenv("PYTHONPATH", str(elsewhere))
    (elsewhere / "words/rule.py").write_bytes(DETECTOR.replace("\n", "\r\n").encode())
    (elsewhere / "words/__pycache__").mkdir()
    for name in ("__pycache__/old.txt", ".DS_Store", "rule.py~"):
        (elsewhere / "words" / name).write_text("leftover")
    assert scan() == before


def test_sources_narrows_what_counts(words, scan, install_plugin):
    install_plugin("word_plugin", REGISTRATION % "sources=('words.rule',)")
    before = scan()
    (words / "unrelated.py").touch()
    assert scan() == before


def test_the_standard_phrases_count(scan, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(pulse_sessions_signals.__file__).parent, tmp_path / "pulse_sessions_signals")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert scan()[1] == Engine().fingerprint
    with next(copy.rglob("en.txt")).open("a") as phrases:
        phrases.write("\n")
    assert scan()[1] != Engine().fingerprint


def test_a_changed_loader_reads_indexed_files_again(pulse, install_plugin, home):
    (home / "a.log").write_text("MINE")
    for title in ("first", "the second"):
        install_plugin("my_loader", LOADER.replace("first", title))
        assert json.loads(pulse("scan", "a.log", "--json").stdout)["sessions"][0]["title"] == title


def test_prices_count():
    assert Engine(settings=Settings({"prices": {"m": {"input": 1, "output": 2}}})).fingerprint != Engine().fingerprint


@pytest.mark.parametrize("code", ["json.decoder:scan", json.JSONDecoder, functools.partial(json.loads, strict=False)])
def test_code_belongs_to_its_top_level_package(code):
    assert package_of(code) == "json"


def test_verdicts_are_carried_over_and_old_signals_are_not():
    engine = Engine()
    fresh = engine.analyse(chat(user("Look at a.py"), read("a.py"), agent("Fine."), user("Thanks")))
    verdict, retired = (Signal(name, "agent", "warning", 12, "", messages=(3,)) for name in ("verdict", "retired"))
    judged = attrs.evolve(fresh, signals=(retired, verdict), details={"deep": {"signals": ["verdict"]}})
    merged = engine.with_verdicts(fresh, judged)
    assert (merged.score, merged.signals, merged.turning_point, merged.details) == (88, (verdict,), 3, judged.details)
    assert engine.with_verdicts(merged, judged) == merged
    shifted = attrs.evolve(judged, metrics=attrs.evolve(judged.metrics, total_turns=6))
    assert engine.with_verdicts(fresh, shifted).signals[0].messages == ()

import ast
import json
import sys
from pathlib import Path

import pytest
from pulse_sessions import PulseError, analyse, feedback, load
from pulse_sessions.storage import data_folder, write_atomic
from pulse_sessions_hermes import results
from pulse_sessions_hermes.commands import setup


@pytest.fixture(autouse=True)
def no_hermes_program(monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def folder(home):
    return home / ".hermes" / "plugins" / "pulse"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_installing_again_changes_nothing(pulse, folder):
    assert "hermes plugins enable pulse" in pulse("hermes", "install", "--nudge").stdout
    first = contents(folder)
    setup.install(nudge=True, enable=True)
    assert contents(folder) == first
    assert [path.name for path in folder.parents[1].iterdir()] == ["plugins"]


def test_the_plugin_imports_only_the_standard_library(folder):
    setup.install(nudge=False, enable=False)
    nodes = [node for file in folder.glob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    assert "subprocess" in names
    assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names


def test_the_plugin_of_hermes_pulse_is_set_aside_and_never_uninstalled(folder):
    folder.mkdir(parents=True)
    (folder / "plugin.py").write_text("theirs")
    setup.uninstall(keep_weights=False)
    setup.install(nudge=False, enable=False)
    (aside,) = folder.parents[1].glob("*.backup")
    assert contents(aside) == {"plugin.py": b"theirs"}


def test_a_newer_plugin_is_left_alone_and_a_damaged_one_repaired(folder):
    setup.install(nudge=False, enable=False)
    (folder / "pulse.json").write_text('{"format_version": 2}')
    with pytest.raises(PulseError, match="newer Pulse"):
        setup.install(nudge=False, enable=False)
    (folder / "pulse.json").write_text("{")
    setup.install(nudge=False, enable=False)
    assert json.loads((folder / "pulse.json").read_text())["format_version"] == 1


@pytest.mark.parametrize(("keep_weights", "left"), [(False, {}), (True, {"frustration": 0.5})])
def test_uninstalling_keeps_analyses_and_ratings(recorded, folder, capsys, keep_weights, left):
    (recorded.parent / "pulse_weights.json").write_text('{"frustration": {"penalty": 6}}')
    analysis = analyse(load(recorded)[-1])
    feedback.remember(analysis)
    feedback.rate("yes")
    results.write([analysis], None)
    setup.install(nudge=False, enable=False)
    setup.uninstall(keep_weights=keep_weights)
    assert not folder.exists()
    said = capsys.readouterr().out
    assert ("reset for every harness" in said, "pulse_weights.json" in said) == (not keep_weights, not keep_weights)
    assert (recorded.parent / "pulse_weights.json").exists() == keep_weights
    assert feedback.learned_weights() == left
    assert len(results.history(recorded)) == 1
    assert feedback.rate("yes").status == "already_rated"


@pytest.mark.parametrize("named", [False, True])
def test_it_is_installed_and_enabled_in_one_profile_after_hermes_profile_use(home, program, monkeypatch, named):
    root = home / ".hermes"
    (work := root / "profiles" / "work").mkdir(parents=True)
    (root / "active_profile").write_text("work\n")
    monkeypatch.setenv("PATH", str(Path(program("hermes/bin/hermes")).parent))
    monkeypatch.setenv("HERMES_HOME", str(root) if named else "")
    setup.install(nudge=False, enable=True)
    chosen = root if named else work
    assert list(root.rglob("plugin.yaml")) == [chosen / "plugins" / "pulse" / "plugin.yaml"]
    assert "- pulse" in (chosen / "config.yaml").read_text()


def test_a_damaged_store_does_not_trap_the_plugin(folder):
    setup.install(nudge=False, enable=False)
    write_atomic(data_folder() / "pulse.db", "damaged " * 50)
    with pytest.raises(PulseError, match="--keep-weights"):
        setup.uninstall(keep_weights=False)
    setup.uninstall(keep_weights=True)
    assert not folder.exists()

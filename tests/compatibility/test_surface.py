"""A program written against a release keeps working. Additions are allowed; the recordings are made by the releases."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def output_of(script):
    done = subprocess.run([sys.executable, HERE / script], capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_names_signatures_commands_flags_and_mcp_tools(release):
    then, now = (
        set((release / "surface.txt").read_text("utf-8").splitlines()),
        set(output_of("surface.py").splitlines()),
    )
    assert sorted(fact for fact in then - now if " requires " not in fact) == []
    newly_required = [fact for fact in now - then if " requires " in fact and fact.partition(" requires ")[0] in then]
    assert newly_required == []


def test_json_keys(release):
    then, now = json.loads((release / "json-keys.json").read_text()), json.loads(output_of("scenario.py"))
    missing = {line: [path for path in paths if is_missing(path, now[line])] for line, paths in then.items()}
    assert {line: paths for line, paths in missing.items() if paths} == {}


def is_missing(path, paths):
    """A list or table of findings may be empty under today's detectors. That removes no key from its items."""
    end_of_container = max(path.rfind("[]"), path.rfind(".*"))
    is_empty = end_of_container > 0 and not any(each.startswith(path[: end_of_container + 2]) for each in paths)
    return path not in paths and not is_empty


def test_a_lost_key_is_noticed():
    assert is_missing(".signals[].label", [".signals", ".signals[].name"])
    assert is_missing(".metrics.reads", [".metrics"])
    assert not is_missing(".signals[].label", [".signals"])

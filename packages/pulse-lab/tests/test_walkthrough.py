"""Runs the commands in docs/gate.md, with the real detectors."""

import re
import shlex
import shutil
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def without_figures(line):
    """Tuning a penalty moves the figures, and the columns with them."""
    return re.sub(r"\d+(\.\d+)?", "0", " ".join(line.split()))


def test_two_folders_of_transcripts_fail_the_gate(real_lab):
    shutil.copytree(DOCS / "gate-example", ".", dirs_exist_ok=True)
    walkthrough = (DOCS / "gate.md").read_text("utf-8").partition("## Walk-through")[2].partition("\n## ")[0]
    codes = []
    for command, shown in re.findall(r"^\$ pulse (.*)\n((?:(?!\$|```).*\n)*)", walkthrough, re.MULTILINE):
        result = real_lab(*shlex.split(command))
        assert set(map(without_figures, shown.splitlines())) - {"…"} <= set(
            map(without_figures, result.out.splitlines())
        )
        codes.append(result.code)
    assert codes == [1, 0, 0]

"""`pulse doctor`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import attrs
import click

from pulse_sessions._cli.app import app
from pulse_sessions._cli.many import scanned
from pulse_sessions._cli.options import json_option
from pulse_sessions._cli.output import print_json
from pulse_sessions._errors import PulseError
from pulse_sessions._notice import notice
from pulse_sessions._plugins.descriptors import Loader, resolve
from pulse_sessions._reading.gaps import is_much, listed
from pulse_sessions._scan.files import Problem
from pulse_sessions._scan.result import Scan
from pulse_sessions._text.figures import counted
from pulse_sessions._text.quoting import quote

_UNREAD_FILES_SHOWN = 10


@attrs.define
class _Harness:
    """What a scan shows of one harness. The fields are the keys of `--json`."""

    name: str
    sessions: int = 0
    newest_version: str | None = None
    last_active: float | None = None
    hooks_installed: bool | None = None
    """None when Pulse has no hooks for it."""
    not_recorded: Counter[str] = attrs.Factory(Counter)
    """How many sessions lack prompts, results or exit codes."""
    not_understood: Counter[str] = attrs.Factory(Counter)
    affected_sessions: int = 0
    """Those in which so much was not understood that the score may be wrong."""
    affected_versions: list[str] = attrs.Factory(list)
    example: str | None = None
    """The file of one such session."""

    def add(self, analysis: dict[str, Any]) -> None:
        version, not_understood = analysis.get("harness_version"), analysis.get("not_understood") or {}
        self.sessions += 1
        self.newest_version = max(filter(None, (self.newest_version, version)), key=_version_order, default=None)
        self.last_active = max(self.last_active or 0, analysis.get("ended_at") or 0) or None
        self.not_recorded.update(analysis.get("not_recorded") or ())
        self.not_understood.update(not_understood)
        if not_understood and is_much(not_understood, analysis["metrics"]["total_turns"]):
            self.affected_sessions += 1
            self.example = self.example or analysis.get("path")
            self.affected_versions = sorted(filter(None, {*self.affected_versions, version}), key=_version_order)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@json_option
@click.option("--strict", is_flag=True, help="Exit 1 if a file could not be read, or much of a session.")
def doctor(paths: tuple[Path, ...], as_json: bool, strict: bool) -> None:
    """Check that Pulse still understands each harness's files, under PATHS or in the harnesses' own folders.

    Lists each harness found, its newest version, what was not understood, and whether Pulse's hooks are installed.
    """
    loaders = app().registry.loaders
    with scanned(paths, show_problems=False) as result:
        harnesses, unread = _survey(result)
        if result.exported:
            notice(f"left out {counted(result.exported, 'session')} from exports: only transcripts can be checked")
    for name, loader in loaders.items():
        if installed := _hooks_installed(loader):
            harnesses.setdefault(name, _Harness(name))
        if name in harnesses:
            harnesses[name].hooks_installed = installed
    found = sorted(harnesses.values(), key=lambda harness: (-harness.sessions, harness.name))
    absent = [] if paths else sorted(name for name in loaders.keys() - harnesses.keys() if loaders[name].discover)
    if as_json:
        reports = [attrs.asdict(harness, recurse=False) for harness in found]
        problems = [{"path": problem.path, "reason": problem.reason} for problem in unread]
        print_json({"harnesses": reports, "not_found": absent, "problems": problems})
    else:
        click.echo(_report(found, unread, absent), nl=False)
    is_blind = bool(unread) or any(harness.affected_sessions for harness in found)
    click.get_current_context().exit(int(any(problem.fatal for problem in unread) or (strict and is_blind)))


def _survey(result: Scan) -> tuple[dict[str, _Harness], list[Problem]]:
    """Each harness that has sessions, and the problems of files that gave none."""
    harnesses: dict[str, _Harness] = {}
    explained: set[str | None] = set()
    for analysis in map(json.loads, result.json_texts()):
        if "from_export" in analysis:  # It shows nothing about the files on this machine.
            continue
        name = analysis["harness"]
        harnesses.setdefault(name, _Harness(name)).add(analysis)
        if analysis.get("not_understood"):
            explained.add(analysis.get("path"))
    return harnesses, [problem for problem in result.problems if problem.path not in explained]


def _hooks_installed(loader: Loader) -> bool | None:
    try:
        return bool(resolve(loader.hooks_installed)()) if loader.hooks_installed else None
    except (PulseError, OSError):  # Settings that cannot be read run no hooks either.
        return False


def _version_order(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,18}", version)]


def _report(found: list[_Harness], unread: list[Problem], absent: list[str]) -> str:
    formatter = click.HelpFormatter()
    for harness in found:
        formatter.write_paragraph()
        formatter.write(f"{quote(harness.name, 40)} {harness.newest_version or ''}".rstrip() + "\n")
        with formatter.indentation():
            formatter.write_dl([(f"{label:<14}", text) for label, text in _rows(harness)])
        if harness.example:  # Not wrapped, so that it can be copied.
            formatter.write(f"  {'For example':<16}{quote(harness.example, 1000)}\n")
    if not found:
        formatter.write_text("No session found.")
    if unread:
        with formatter.section(f"{counted(len(unread), 'file')} could not be read"):
            for problem in unread[:_UNREAD_FILES_SHOWN]:
                formatter.write(f"  {quote(problem.path, 1000)}: {quote(problem.reason, 200)}\n")
            if len(unread) > _UNREAD_FILES_SHOWN:
                formatter.write_text("--json lists them all.")
    if absent:
        formatter.write_paragraph()
        formatter.write("\n".join(_wrapped(f"Looked for, and not found: {', '.join(absent)}.")) + "\n")
    return formatter.getvalue()


def _wrapped(text: str) -> list[str]:
    import textwrap

    return textwrap.wrap(text, 78, break_on_hyphens=False)


def _rows(harness: _Harness) -> Iterator[tuple[str, str]]:
    last = f", the last on {datetime.fromtimestamp(harness.last_active):%Y-%m-%d}" if harness.last_active else ""
    yield "Sessions", f"{harness.sessions:,}{last}"
    if harness.hooks_installed is not None:
        yield "Hooks", "installed" if harness.hooks_installed else f"not installed: pulse {harness.name} install"
    if harness.not_recorded:
        lacking = (f"{what.replace('_', ' ')} ({counted(n, 'session')})" for what, n in harness.not_recorded.items())
        yield "Not recorded", ", ".join(lacking)
    yield "Not understood", listed(harness.not_understood) or "nothing"
    if harness.affected_sessions:
        versions = f", written by {', '.join(harness.affected_versions[-3:])}" if harness.affected_versions else ""
        yield "Doubtful score", f"{counted(harness.affected_sessions, 'session')}{versions}"

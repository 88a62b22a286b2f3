"""Reads the repository in the working folder. No command here changes it."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

import attrs
from pulse_sessions import PulseError
from pulse_sessions.text import quote

_LATEST = 20
_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# A repository's own settings could otherwise start a signature checker, a file monitor or a download.
_ONLY_READ = ("--no-optional-locks", "-c", "log.showSignature=false", "-c", "core.fsmonitor=false")


@attrs.frozen
class Logged:
    """A commit as `git log` gives it. The subject is redacted."""

    hash: str
    subject: str
    authored_at: float
    """Amending and rebasing keep this time."""
    committed_at: float
    is_merge: bool
    files: tuple[str, ...]


def log(revisions: str | None) -> tuple[str, list[Logged]]:
    """The range in words, and its commits, newest first. By default: this branch's own, or else the latest."""
    if revisions is None and _ask("rev-parse", "--verify", "--quiet", "HEAD") is None:
        return "HEAD", []
    revisions = revisions or _own_commits()
    options = ("--format=%x1e%H%x00%at%x00%ct%x00%P%x00%s", "--name-only", "--no-renames", "-z", "--encoding=UTF-8")
    chosen = ("--end-of-options", revisions) if revisions else (f"-{_LATEST}",)
    commits = []
    for record in _run("log", *options, *chosen, "--").split("\0\x1e"):
        if record := record.removeprefix("\x1e"):
            hash, authored, committed, parents, subject, *files = record.split("\0")
            names = tuple(filter(None, (name.strip("\n") for name in files)))
            times = float(authored or 0), float(committed or 0)
            commits.append(Logged(hash, quote(subject), *times, " " in parents, names))
    return revisions or "the latest commits", commits


def time_of(revision: str) -> float:
    """When a commit was first made, whatever rebases followed."""
    found = _run("log", "-1", "--format=%at", "--end-of-options", f"{revision}^{{commit}}", "--").strip()
    if not found.isdigit():
        raise PulseError("git: that is not one commit")
    return float(found)


def checkouts() -> list[Path]:
    """The main checkout and its worktrees. Raises `PulseError` outside a repository."""
    lines = _run("worktree", "list", "--porcelain").split("\n")
    return [Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")]


def existing(hashes: Iterable[str]) -> set[str]:
    """Those that name a commit here, even one that a rebase has left behind."""
    asked = [each for each in set(hashes) if each.isalnum()]
    answers = _run("cat-file", "--batch-check=%(objecttype)", stdin="".join(f"{each}\n" for each in asked))
    return {each for each, answer in zip(asked, answers.split("\n"), strict=False) if answer == "commit"}


def _own_commits() -> str | None:
    for base in _BASES:
        if (count := _ask("rev-list", "--count", f"{base}..HEAD", "--")) is not None:
            return f"{base}..HEAD" if int(count) else None
    return None


def _ask(*arguments: str) -> str | None:
    try:
        return _run(*arguments)
    except PulseError:
        return None


def _run(*arguments: str, stdin: str = "") -> str:
    environment = {**os.environ, "GIT_NO_LAZY_FETCH": "1"}
    try:
        done = subprocess.run(
            ["git", *_ONLY_READ, *arguments], input=stdin.encode(), capture_output=True, env=environment, check=False
        )
    except OSError as error:
        raise PulseError(f"git could not be started: {error.strerror}") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise PulseError(f"git: {quote(reason, 300)}")
    return done.stdout.decode(errors="replace")

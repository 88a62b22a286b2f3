"""Puts a receipt in words."""

from collections.abc import Callable
from pathlib import PureWindowsPath

from pulse_sessions import Commit
from pulse_sessions.text import counted

_FILES_NAMED = 3


def traced(found: int, commits: int) -> str:
    """The others need not be a person's: an agent's transcript may be gone, or on another machine."""
    return f"{found:,} of {counted(commits, 'commit')} traced to an agent's session"


def explain(commit: Commit, code: Callable[[str], str] = str) -> str:
    """One sentence on what had been checked. `code` marks up each piece of text from the transcript."""
    run = code(commit.command) if commit.command else ""
    if commit.checks in ("passed", "failed"):
        return f"{run}: {code(commit.summary)}" if commit.summary else run
    if commit.checks == "stale":
        names = list(dict.fromkeys(PureWindowsPath(path).name for path in commit.changed_since))
        more = " and more" * (len(names) > _FILES_NAMED)
        return f"changed after {run}: {', '.join(map(code, names[:_FILES_NAMED]))}{more}"
    if commit.checks == "none":
        return "no test, build or linter had run in the session"
    return f"the result of {run} was not shown" if run else "a sub-agent or a tool did the last work, out of sight"

"""Reads the instruction files that agents already get, to tell what they say and whether Codex reads all of it."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pulse_sessions.text import decode_text, quote

from pulse_sessions_explore.advise.corrections import terms
from pulse_sessions_explore.advise.incidents import Incident

_CODEX_LIMIT = 32 * 1024
_CODEX_NAMES = ("AGENTS.override.md", "AGENTS.md")
_NAMES = (*_CODEX_NAMES, "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
_MOST_READ = 1024 * 1024
_SHARED_TERMS = 0.7
# What a paragraph must match to give the same advice in other words.
_IN_OTHER_WORDS = {
    "glob": (r"\bquot|\bescap", r"zsh|bracket|glob"),
    "managed_python": (r"venv|virtual ?env|\buv\b",),
    "classic_projects": (r"gh api", r"pr edit|classic"),
    "protected": (r"push|commit", r"never|not|n't|protected", r"\b(?:main|master)\b"),
    "unchecked": (r"\bbefore\b.{0,40}commit", r"test|check|lint|build|validat"),
}


class Instructions:
    """The instruction files of project folders and of the user. Each is read once."""

    def __init__(self) -> None:
        self._paragraphs: dict[Path, list[str]] = {}

    def saying(self, line: str, wording: Incident, folders: Iterable[str | None]) -> Path | None:
        """A file that already gives this advice to agents in one of these folders."""
        files = [above / name for folder in _present(folders) for above in _up_to_root(folder) for name in _NAMES]
        for file in dict.fromkeys((*files, *_users_own())):
            if file not in self._paragraphs:
                self._paragraphs[file] = _paragraphs(file)
            if any(_says(paragraph, line, wording) for paragraph in self._paragraphs[file]):
                return file
        return None


def size_warnings(folders: Iterable[str | None]) -> list[str]:
    """Codex joins the AGENTS.md files from a repository's root down to its working folder, and cuts off the rest."""
    limit, warnings = _codex_limit(), {}
    for folder in _present(folders):
        total = 0
        for above in reversed(_up_to_root(folder)):
            file = next((above / name for name in _CODEX_NAMES if _size(above / name)), None)
            if file and (total := total + (size := _size(file) or 0)) > limit:
                together = " with the files above it" * (total > size)
                warnings[file] = (
                    f"{quote(str(file), 1000)} is {total:,} bytes{together}, and Codex reads only the first {limit:,}. "
                    "Shorten it, or raise project_doc_max_bytes in Codex's config.toml."
                )
                break
    return list(warnings.values())


def _present(folders: Iterable[str | None]) -> Iterator[Path]:
    """Those on this machine. A network path from someone's transcript is not even looked up."""
    for folder in dict.fromkeys(filter(None, folders)):
        if not folder.startswith(("\\\\", "//")) and Path(folder).is_absolute() and _size(Path(folder)) is not None:
            yield Path(folder)


def _size(path: Path) -> int | None:
    """None for a path that is missing or out of reach."""
    try:
        return path.stat().st_size
    except (OSError, ValueError):
        return None


def _up_to_root(folder: Path) -> Sequence[Path]:
    """The folder and those above it in its repository."""
    chain = (folder, *folder.parents)
    root = next((at for at, each in enumerate(chain) if _size(each / ".git") is not None), 0)
    return chain[: root + 1]


def _codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _users_own() -> tuple[Path, ...]:
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    return claude / "CLAUDE.md", *(_codex_home() / name for name in _CODEX_NAMES)


def _codex_limit() -> int:
    with contextlib.suppress(ValueError):
        limit = tomllib.loads(_read(_codex_home() / "config.toml")).get("project_doc_max_bytes")
        if isinstance(limit, int) and limit > 0:
            return limit
    return _CODEX_LIMIT


def _read(file: Path) -> str:
    """Empty for a file that is missing or cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if file.is_file():
            with file.open("rb") as opened:
                return decode_text(opened.read(_MOST_READ))
    return ""


def _paragraphs(file: Path) -> list[str]:
    """Each paragraph and list item on one line, without Markdown's marks."""
    return [_plain(part) for part in re.split(r"\n[ \t\r]*+(?:\n|[-*+] |\d{1,3}\. )", _read(file)) if part.strip()]


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[`*\\]", "", text).lower().split())


def _says(paragraph: str, line: str, wording: Incident) -> bool:
    line = _plain(line).removeprefix("- ").rstrip(".")
    if line in paragraph:
        return True
    if patterns := _IN_OTHER_WORDS.get(wording.cause):
        return all(re.search(pattern, paragraph) for pattern in patterns)
    if wording.kind in ("correction", "habit"):
        wanted = terms(line)
        needed = len(wanted) * (1 if len(wanted) < 4 else _SHARED_TERMS)
        return bool(wanted) and any(len(wanted & terms(each)) >= needed for each in paragraph.split(". "))
    if wording.substitute and wording.substitute != wording.detail:
        return _names(paragraph, wording.substitute)
    # To name a command is not yet to warn of it.
    names = [name for name in (wording.subject, wording.detail) if name and name != wording.cause]
    warns = re.search(
        r"\b(?:no|not|never|ask|avoid|instead|needs?|requires?|before|ignored|unsupported)\b|n't", paragraph
    )
    return bool(warns) and all(_names(paragraph, name) for name in names)


def _names(paragraph: str, name: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(name.lower())}(?![\w-])", paragraph) is not None

"""Names a session and its repository the way its user would recognise them.

Only the transcript is consulted, never the disk: worktrees are deleted soon after use.
"""

import re
from collections.abc import Iterator, Sequence

from pulse_sessions._model.session import Message, Session

_PLACEHOLDER_TITLE = r"(?i)(?:new|child|coding|untitled)(?: (?:session|chat|conversation|thread))?(?: - \d.*)?"
_HEADING = r"(?m)^#{1,3} +(?:(?:Implementation )?Plan ?[:—-] *)?(.+)"
_SECTION_NAMES = ("plan", "implementation plan", "context", "summary", "overview", "goal", "background", "user input")
_LEADING_NOISE = r"(?:\s*+(?:\[(?:Image|Pasted text)[^\]\n]{0,60}\]|#{1,3} |> ))*+"
_MARKDOWN_LINK = r"\[([^\[\]\n]{1,300})\]\([^()\s]{1,1000}\)"
_WORDS_IN_A_REQUEST = 3
_BYTES_IN_A_REQUEST = 24
_SEARCHED_CHARACTERS = 4000

_HOME = r"(?:[A-Za-z]:|/mnt/\w)?/(?:(?:Users|home)/[^/]+|root)"
_WORKTREE_FOLDERS = ("worktrees", "worktree", "wt", "trees")
_BESIDE_CHECKOUT = r"(.+?)[._-]{1,2}(?:worktrees|wt)"
_ID_BEFORE_REPOSITORY = (".codex", "vibe-kanban")
_FOLDERS_OF_PROJECTS = ("code", "src", "dev", "git", "projects", "repos", "work", "workspace", "documents", "tmp")


def title(session: Session) -> str:
    """The harness's own title, else the first real request or its plan's heading, else whatever was said first."""
    if session.title and not re.fullmatch(_PLACEHOLDER_TITLE, session.title.strip()):
        return session.title
    fallback = ""
    for candidate in _title_candidates(session.messages):
        if _is_request(candidate):
            return re.sub(_MARKDOWN_LINK, r"\1", candidate)
        fallback = fallback or candidate
    return fallback or next((m.text for m in session.messages if m.role == "assistant" and m.text), "")


def repository(session: Session) -> str | None:
    """The repository's name, which its main checkout and its worktrees share. None without a project folder."""
    recorded = _parts((session.repository or "").replace(":", "/"))
    if recorded and (name := recorded[-1].removesuffix(".git")).strip("."):
        return name
    folder = (session.project or "").replace("\\", "/").rstrip("/")
    if not (parts := _parts(folder)) or re.fullmatch(_HOME, folder):
        return None
    return worktree_repository(folder, branch(session)) or _without_branch(parts[-1], branch(session))


def branch(session: Session) -> str | None:
    """The branch, or None for a detached `HEAD`."""
    return None if session.branch == "HEAD" else session.branch


def worktree_repository(folder: str, checked_out: str | None = None) -> str | None:
    """The repository of a folder that lies where tools and people put worktrees. None for any other folder."""
    folder = folder.replace("\\", "/")
    home = re.match(_HOME, folder)
    parts = _parts(folder[home.end() :] if home else folder)
    for at, name in enumerate(parts[:-1]):
        above, below = parts[:at], parts[at + 1 :]
        if name == "workspaces" and above[-1:] == ["conductor"]:
            return below[0]
        if name == ".conductor" or name.lstrip("._") in _WORKTREE_FOLDERS:
            return _owner(above, name, below, checked_out)
        if beside := re.fullmatch(_BESIDE_CHECKOUT, name):  # shop.worktrees/fix, but ~/.claude-worktrees/shop/fix
            return below[0] if name.startswith(".") else beside[1]
    return None


def _owner(above: list[str], name: str, below: list[str], checked_out: str | None) -> str:
    """A folder of worktrees is either inside one repository, or shared by many with a subfolder for each."""
    parent = above[-1] if above else ""
    if parent in _ID_BEFORE_REPOSITORY and len(below) > 1 and (len(above) == 1 or not parent.startswith(".")):
        return below[1]
    is_hidden = name.startswith((".", "_")) or parent.startswith(".")
    outer = above[:-1] if parent.startswith(".") else above
    could_be_checkout = bool(outer) and outer[-1].lower() not in _FOLDERS_OF_PROJECTS
    if could_be_checkout and (is_hidden or len(below) == 1 or "/".join(below) == checked_out):
        return outer[-1]
    return below[0]


def _without_branch(name: str, checked_out: str | None) -> str:
    """A worktree beside its repository is often named after both, as `shop-fix-tax` for the branch `fix/tax`."""
    if checked_out:
        for ending in (checked_out.replace("/", "-"), checked_out.rpartition("/")[2]):
            if (rest := name.removesuffix(ending)) != name and rest.endswith(("-", ".", "_")) and rest.strip("-._"):
                return rest.rstrip("-._")
    return name


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part]


def _title_candidates(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        if message.agreed_to and (heading := _heading(message.agreed_to)):
            yield heading
        elif message.role == "user" or message.event == "delegation":
            text = (message.agreed_to or message.text)[:_SEARCHED_CHARACTERS]
            if words := re.sub(_LEADING_NOISE, "", text, count=1).strip():
                yield words


def _heading(plan: str) -> str | None:
    """The plan's first heading, unless that only names a section."""
    match = re.search(_HEADING, plan[:_SEARCHED_CHARACTERS])
    return match[1] if match and match[1].strip(": ").lower() not in _SECTION_NAMES else None


def _is_request(text: str) -> bool:
    """False for a greeting, a go-ahead or a bare slash command. Some languages put no spaces between words."""
    words = text.split(maxsplit=_WORDS_IN_A_REQUEST)
    if text.startswith(("/", "$")):
        return len(words) > 1
    return len(words) >= _WORDS_IN_A_REQUEST or len(text.encode(errors="replace")) >= _BYTES_IN_A_REQUEST

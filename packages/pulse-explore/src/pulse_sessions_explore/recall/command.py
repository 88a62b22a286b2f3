"""`pulse recall`."""

import asyncio
import importlib.util
from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, install_hint

from pulse_sessions_explore.options import PATH
from pulse_sessions_explore.recall.tools import Recall


@click.command()
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--project", "projects", metavar="NAME", multiple=True, help="Offer this project, not the current one.")
@click.option("--all-projects", is_flag=True, help="Offer the sessions of every project.")
def recall(paths: tuple[Path, ...], projects: tuple[str, ...], all_projects: bool) -> None:
    """Let an agent search and read past sessions: a read-only MCP server on standard input and output.

    It offers the current repository's sessions, from under PATHS or from your whole history.
    """
    if projects and all_projects:
        raise click.UsageError("Give --project or --all-projects, not both.")
    if not importlib.util.find_spec("mcp"):
        raise PulseError(install_hint("`pulse recall`", "recall"))
    if missing := next((path for path in paths if not path.exists()), None):
        raise PulseError(f"{missing}: No such file or directory")
    from pulse_sessions_explore.recall.server import serve

    asyncio.run(serve(Recall(paths, () if all_projects else projects or _current_repository(), app().engine())))


def _current_repository() -> list[str]:
    """The root of the checkout that Pulse runs in and, if that is a worktree, of the main checkout too."""
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    # Some clients start their servers in the home folder or the root, below which lies every project.
    if Path.home().resolve().is_relative_to(root):
        root = here
    if Path.home().resolve().is_relative_to(root):
        raise PulseError(f"{here} is no repository; start it in one, or give --project or --all-projects")
    roots = [root]
    if (root / ".git").is_file():
        linked = (root / (root / ".git").read_text("utf-8", "replace").removeprefix("gitdir:").strip()).resolve()
        # The link back shows that the main checkout knows of this worktree, so a file alone cannot widen the reach.
        back = linked / "gitdir"
        if back.is_file() and (linked / back.read_text("utf-8", "replace").strip()).resolve() == root / ".git":
            roots += [linked.parents[2]] if linked.parts[-3:-1] == (".git", "worktrees") else []
    return list(map(str, roots))

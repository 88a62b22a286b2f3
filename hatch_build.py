"""Gives the root distribution its dependencies: references to the members, which are on no index."""

import os
import re
import subprocess
import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

PREFIX = "pulse-sessions-"
DEFAULT_MEMBERS = ("pulse-sessions-core", "pulse-sessions-explore", "pulse-sessions-transcripts")
PIP_CLONE_FOLDERS = ("pip-install-", "pip-req-build-", "pip-wheel-", "pip-download-")


def git_origin(root: Path) -> str | None:
    """The URL that pip cloned. pip deletes its clone but caches the wheel, so a path would go stale."""
    if not (root / ".git").exists() or not any(part.startswith(PIP_CLONE_FOLDERS) for part in root.parts[-2:]):
        return None
    url, commit = (
        subprocess.check_output(["git", *arguments], cwd=root, text=True).strip()
        for arguments in (["config", "remote.origin.url"], ["rev-parse", "HEAD"])
    )
    if url.startswith("http") and "@" in url:  # Would record a token.
        return None
    return f"git+{url.replace('file:///', 'file://localhost/')}@{commit}"


def requirement(project: dict[str, Any], folder: Path, origin: str | None) -> str:
    if os.environ.get("PULSE_WHEELHOUSE"):
        return f"{project['name']}=={project['version']}"
    location = f"{origin}#subdirectory=packages/{folder.name}" if origin else folder.as_uri()
    return f"{project['name']} @ {location}"


class Members(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)
        origin = git_origin(root)
        projects, references = {}, {}
        for file in sorted(root.glob("packages/*/pyproject.toml")):
            project = tomllib.loads(file.read_text("utf-8"))["project"]
            projects[project["name"]] = project
            references[project["name"]] = requirement(project, file.parent, origin)

        def with_siblings(name: str) -> set[str]:
            needed = (re.split(r"[^\w-]", entry)[0] for entry in projects[name]["dependencies"])
            return {name}.union(*(with_siblings(other) for other in needed if other in projects))

        def beyond_default(names: set[str]) -> list[str]:
            return [references[name] for name in sorted(names - set(DEFAULT_MEMBERS))]

        extras = {"all": beyond_default(set(projects))}
        for name, project in projects.items():
            members = beyond_default(with_siblings(name))
            if name not in DEFAULT_MEMBERS:
                extras[name.removeprefix(PREFIX)] = members
            for extra, libraries in project.get("optional-dependencies", {}).items():
                extras[extra] = [*extras.get(extra, []), *members, *libraries]
        # `all` gives every command. Dask is no command, and is large, so it stays an extra of its own.
        extras["all"] += extras["recall"]
        metadata["dependencies"] = [references[name] for name in DEFAULT_MEMBERS]
        metadata["optional-dependencies"] = extras

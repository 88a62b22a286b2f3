"""What a file is, going by its path."""

import functools
import re

_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc", ".tex", ".org")
_TEMPORARY = ("/tmp/", "/var/tmp/", "/private/tmp/", "/var/folders/", "/dev/", "$tmp", "${tmp", "$env:temp", "%temp%")
_SCRATCH = r"(?:^|/)(?:repro(?:duce|duction|ducer)?|scratch|playground)(?:[/._-]|$)"
_TEST_PATH = r"(?:^|/)(?:tests?|specs?|__tests__|e2e)/|(?:^|/)(?:test_|tests?\.|conftest)|[._-](?:tests?|spec)\.\w+$"


def name_of(path: str) -> str:
    """The last part, by which a file is recognised whether its path was given as absolute or relative."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def is_prose(path: str) -> bool:
    return path.lower().endswith(_PROSE)


def is_temporary(path: str, project: str | None = None) -> bool:
    if project and path.startswith(project.rstrip("/") + "/"):
        return False
    return f"{path.lower()}/".startswith(_TEMPORARY)


@functools.lru_cache(maxsize=256)
def is_scratch(path: str) -> bool:
    """Whether it is there to try things out."""
    return is_temporary(path) or re.search(_SCRATCH, path[-300:].lower()) is not None


@functools.lru_cache(maxsize=256)
def is_test(path: str) -> bool:
    path = path[-300:].replace("\\", "/")
    return bool(re.search(_TEST_PATH, path.lower())) or path.rpartition(".")[0].endswith(("Test", "Tests", "Spec"))

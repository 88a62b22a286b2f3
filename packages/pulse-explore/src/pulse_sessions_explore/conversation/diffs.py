"""Shows a call's changes to files as diffs."""

import difflib
from collections.abc import Iterator

from pulse_sessions.activity import Action, Edit

_MOST_LINES_COMPARED = 1000
_PATCH_START = "*** Begin Patch"
_PATCH_FILE = ("*** Update File: ", "*** Add File: ", "*** Delete File: ")


def diffs(action: Action) -> list[tuple[str, str]]:
    """The path of each changed file, and its lines, each of which starts with `+`, `-`, a space, or `@` for a gap."""
    if action.kind != "edit":
        return []
    # A patch has context lines and an order, which `Action.edits` does not keep.
    for value in action.step.call.arguments.values():
        if isinstance(value, str) and value.lstrip().startswith(_PATCH_START) and (files := _patch_files(value)):
            return files
    changes = (edit for edit in action.edits if edit.old or edit.new or edit.how == "delete")
    return [(edit.path, "\n".join(_lines(edit))) for edit in changes]


def _patch_files(patch: str) -> list[tuple[str, str]]:
    files: list[tuple[str, list[str]]] = []
    for line in patch.split("\n"):
        if line.startswith(_PATCH_FILE):
            files.append((line.partition(": ")[2].strip(), ["@ deleted"] if line.startswith("*** Delete") else []))
        elif files and line.startswith("@@"):
            files[-1][1].extend([line[1:]] if files[-1][1] else [])
        elif files and line.startswith(("+", "-", " ")):
            files[-1][1].append(line)
    return [(path, "\n".join(lines)) for path, lines in files]


def _lines(edit: Edit) -> Iterator[str]:
    old, new = edit.old.splitlines(), edit.new.splitlines()
    if edit.how == "delete":
        yield "@ deleted"
    # Comparing can take quadratic time, so a large change is shown as all taken out and all put in.
    is_small = max(len(old), len(new)) <= _MOST_LINES_COMPARED
    whole = [("replace", 0, len(old), 0, len(new))]
    for how, start, end, new_start, new_end in (
        difflib.SequenceMatcher(None, old, new).get_opcodes() if is_small else whole
    ):
        yield from ((" " if how == "equal" else "-") + line for line in old[start:end])
        if how != "equal":
            yield from ("+" + line for line in new[new_start:new_end])

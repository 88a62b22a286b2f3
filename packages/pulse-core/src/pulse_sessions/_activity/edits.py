"""The changes to files that a call makes, whatever the tool's arguments are called."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import attrs

from pulse_sessions._activity.command import ShellCommand
from pulse_sessions._activity.shell import printed_by
from pulse_sessions._model.session import ToolCall

_PATH_KEYS = (
    *("file_path", "path", "filePath", "target_file", "filename", "file", "absolute_path", "notebook_path"),
    *("filepath", "TargetFile", "AbsolutePath"),
)
_OLD_KEYS = ("old_string", "old_str", "oldText", "oldString", "old_text", "old", "search", "TargetContent")
_NEW_KEYS = (
    *("new_string", "new_str", "newText", "newString", "new_text", "new", "replace", "new_source", "code_edit"),
    *("code", "ReplacementContent"),
)
_CONTENT_KEYS = ("content", "file_text", "contents", "text", "CodeContent")
_PATCH_KEYS = ("input", "patch", "patchText", "diff", "command", "cmd")

_NOT_CODE = (
    *(".md", ".mdx", ".rst", ".txt", ".adoc", ".tex", ".org", ".log", ".patch", ".diff", ".out", ".example", "ignore"),
    *(".png", ".jpg", ".svg", ".gif", ".pdf"),
)
_NOT_CODE_NAMES = ("readme", "license", "licence", "changelog", "authors", "notice", "codeowners", "version")
_NOT_CODE_FOLDERS = ("/.github/", "/docs/", "/.git/", "/.claude/", "/.codex/", "/.cursor/", "/.vscode/", "/.idea/")
_INERT_OPENINGS = ("# ", "//", "/*", "* ", "*/", "-- ", '"""', "<!--", '"version":', "version = ", "__version__")
_FORMATTING = str.maketrans("'", '"', ",;")

How = Literal["replace", "write", "create", "delete"]
_HEADERS: dict[str, How] = {"*** Update File": "replace", "*** Add File": "create", "*** Delete File": "delete"}


@attrs.frozen
class Edit:
    """One change to one file, by an editing tool, a patch or a shell command."""

    path: str
    """As the agent wrote it, so absolute or relative. Empty when the call names no file."""
    how: How
    """`replace` changes a part. `write` sets the whole of a file that may or may not have existed."""
    old: str = ""
    """The text that was taken out, where the call shows it."""
    new: str = ""
    """The text that was put in."""
    position: int = attrs.field(default=0, eq=False)
    """The message that holds the call."""

    @property
    def changes_code(self) -> bool:
        """Whether it can change what tests or a build do. A change to prose, comments or layout alone cannot."""
        if not self.path or not is_code(self.path):
            return False
        if self.how != "replace" or not (self.old or self.new):
            return True
        keeps_indent = self.path.endswith((".py", ".yml", ".yaml"))
        return _without_layout(self.old, keeps_indent) != _without_layout(self.new, keeps_indent)


def is_code(path: str) -> bool:
    """Whether a file, going by its path, is one that tests or a build may depend on."""
    lowered = "/" + path.lower().replace("\\", "/")
    if lowered.endswith(("requirements.txt", "cmakelists.txt")):
        return True
    aside = lowered.rpartition("/")[2] in _NOT_CODE_NAMES or any(folder in lowered for folder in _NOT_CODE_FOLDERS)
    return not (aside or lowered.endswith(_NOT_CODE))


def _without_layout(code: str, keeps_indent: bool) -> str:
    """The code without comment lines, version numbers and what a formatter may change."""
    lines = [line for line in code.split("\n") if (bare := line.lstrip()) and not bare.startswith(_INERT_OPENINGS)]
    if keeps_indent:
        return "\n".join(map(str.rstrip, lines))
    return "".join("".join(lines).split()).translate(_FORMATTING)


def text_argument(arguments: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if value := arguments.get(key):
            if isinstance(value, str):
                return value
            if isinstance(value, list):
                return "\n".join(part for part in value if isinstance(part, str))
    return ""


def path_argument(arguments: Mapping[str, Any]) -> str:
    return text_argument(arguments, _PATH_KEYS)


def edits_of_call(call: ToolCall) -> list[Edit]:
    arguments = call.arguments
    path, patch = path_argument(arguments), text_argument(arguments, _PATCH_KEYS)
    if path and " SEARCH\n" in patch and (blocks := list(_blocks(patch, path))):
        return blocks
    if "\n" in patch and (patched := list(_patch(patch, path))):
        return patched
    if "delete" in call.name.lower():
        return [Edit(path, "delete")]
    if (content := text_argument(arguments, _CONTENT_KEYS)) or arguments.get("content") == "":
        return [Edit(path, "create" if arguments.get("command") == "create" else "write", "", content)]
    several = arguments.get("edits") or arguments.get("replacements") or arguments.get("ReplacementChunks")
    return [
        Edit(path or path_argument(part), "replace", text_argument(part, _OLD_KEYS), text_argument(part, _NEW_KEYS))
        for part in (several if isinstance(several, list) else [arguments])
        if isinstance(part, Mapping)
    ]


def edits_of_command(command: ShellCommand) -> Iterator[Edit]:
    program = command.program
    writes = command.writes
    if program == "tee":
        writes = tuple((path, command.has_flag("a", "--append")) for path in command.operands)
    if program in ("cat", "echo", "printf", "tee", ":"):
        for path, appends in writes:
            if text := printed_by(command):
                yield Edit(path, "replace" if appends else "write", "", text)
    elif program in ("sed", "perl") and any(word.startswith(("-i", "-pi", "--in-place")) for word in command.arguments):
        yield from _in_place([word for word in command.operands if word])
    elif program in ("apply_patch", "patch") or (program == "git" and command.arguments[:1] == ("apply",)):
        yield from _patch(command.stdin or "\n".join(command.arguments), "")
    elif program in ("rm", "unlink"):
        yield from (Edit(path, "delete") for path in command.operands)
    elif program == "git" and command.arguments[:1] == ("rm",) and "--cached" not in command.arguments:
        yield from (Edit(path, "delete") for path in command.operands[1:])


def _in_place(operands: list[str]) -> Iterator[Edit]:
    if len(operands) < 2:
        return
    script, old, new = operands[0], "", operands[0]
    if script[:1] == "s" and len(parts := script.split(script[1:2] or "/")) == 4:
        old, new = parts[1].replace("\\", "").lstrip("^"), parts[2].replace("\\n", "\n").replace("\\", "")
        new = new.replace("&", old)
    elif script.startswith("/") and script.endswith("d"):
        old, new = script[1:].partition("/")[0].replace("\\", ""), ""
    for path in operands[1:]:
        if " " not in path and not path.startswith(("s/", "s|")):
            yield Edit(path, "replace", old, new)


def _blocks(text: str, path: str) -> Iterator[Edit]:
    """Edits written as `<<<<<<< SEARCH`, the old text, `=======`, the new text, `>>>>>>> REPLACE`."""
    for block in text.split(" SEARCH\n")[1:]:
        old, divider, rest = block.partition("=======\n")
        if divider:
            new = rest.rpartition(" REPLACE")[0].rpartition("\n")[0]
            yield Edit(path, "replace", old.rpartition("-------\n")[2].removesuffix("\n"), new)


def _patch(text: str, path: str) -> Iterator[Edit]:
    """The removed and added lines of each file in a unified diff or an `apply_patch` envelope."""
    how: How = "replace"
    old: list[str] = []
    new: list[str] = []
    for line in text.split("\n"):
        header, _, named = line.partition(": ") if line.startswith("*** ") else ("", "", "")
        if header in _HEADERS or line.startswith("+++ "):
            if path and (old or new or how == "delete"):
                yield Edit(path, how, "\n".join(old), "\n".join(new))
            path = named.strip() or line[4:].partition("\t")[0].removeprefix("b/")
            how, old, new = _HEADERS.get(header, "replace"), [], []
        elif line.startswith("+"):
            new.append(line[1:])
        elif line.startswith("-") and not line.startswith("--- "):
            old.append(line[1:])
    if path and (old or new or how == "delete"):
        yield Edit(path, how, "\n".join(old), "\n".join(new))

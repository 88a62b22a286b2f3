"""Splits a command line into the commands as they were typed.

The core's `parse_shell` drops launchers such as `uv run`, which are just what advice is about.
"""

import re

Words = tuple[str, ...]

_READ = 1500
_TOKEN = r"""(?:"[^"]*+"|'[^']*+'|\d?>&\d?|[^\s;&|])++|&&|\|\||[;|\n]"""
_SEPARATORS = ("&&", "||", ";", "|", "\n")
_PREAMBLE = frozenset(("cd", "source", ".", "export", "set", "echo", "sleep", "pushd"))
_PROGRAMS_WITH_VERBS = """
    git gh npm pnpm yarn bun npx deno pip pip3 uv poetry cargo go make just docker docker-compose kubectl helm
    terraform aws gcloud apt apt-get brew bundle rails dotnet mvn gradle systemctl sudo mise pipenv pdm hatch
"""
_WITH_VERBS = frozenset(_PROGRAMS_WITH_VERBS.split())
_INTERPRETER = r"(?:.*/)?(?:python[\d.]*|node|bash|sh|ruby|php)"
_RUNNERS = ("uv", "poetry", "pipenv", "pdm", "hatch")
_PLACE_OPTIONS = ("-C", "--prefix", "--cwd", "--dir", "--directory", "--filter")
_LOOKING = frozenset(("grep", "rg", "ag", "find", "ls", "which", "command", "type", "test", "[", "diff", "cmp", "stat"))
_FILE_TOOLS = frozenset(("rm", "cp", "mv", "cat", "head", "tail", "sed", "mkdir", "chmod", "wc", "touch"))


def simple_commands(line: str) -> list[Words]:
    """The commands of a line, without assignments, redirections, changes of folder or what output is piped into."""
    if wrapped := re.fullmatch(r"(?s)(?:\S*/)?(?:ba|z)?sh -l?c '(.*)'", line):
        line = wrapped[1].replace("'\"'\"'", "'")
    found: list[Words] = []
    words: list[str] = []
    is_piped = False
    for token in [*re.findall(_TOKEN, _without_documents(line)[:_READ].replace("\\\n", " ")), ";"]:
        if token in _SEPARATORS:
            words = words[2:] if words[:1] == ["timeout"] else words
            if words and not is_piped and words[0] not in _PREAMBLE and not words[0].startswith("#"):
                found.append(tuple(words))
            words, is_piped = [], token == "|"
        elif not re.match(r"\d?>", token) and (words or not re.match(r"\w+=", token)):
            words.append(token)
    return found


def _without_documents(line: str) -> str:
    """A here-document is input, but what follows it runs."""
    kept, end = [], None
    for each in line.split("\n"):
        if end is not None:
            end = None if each.strip() == end else end
        elif opening := re.search(r"""(?<!<)<<-? ?['"]?(\w+)['"]?""", each):
            kept.append(each[: opening.start()] + each[opening.end() :])
            end = opening[1]
        else:
            kept.append(each)
    return "\n".join(kept)


def stem(words: Words) -> str:
    """What makes two commands the same one: `git push`, `npm run dev`, `python -m pytest`, `pytest`."""
    length = 1
    if words[0] in _WITH_VERBS and words[2:] and words[1] in _PLACE_OPTIONS:
        words = (words[0], *words[3:])
    if re.fullmatch(_INTERPRETER, words[0]):
        length = 3 if words[1:2] == ("-m",) else 2 if "." in "".join(words[1:2]) else 1
    elif words[0] in _WITH_VERBS and words[1:] and words[1][0].isalpha():
        is_nested = words[1] in ("run", "exec", "compose", "pip", "pr", "issue") and words[2:] and words[2][0].isalpha()
        length = 3 if is_nested else 2
    return " ".join(words[:length])


def only_looks(commands: list[Words]) -> bool:
    """A probe's failure is its answer."""
    return all(words[0] in _LOOKING or "--version" in words for words in commands)


def fails_by_its_input(words: Words) -> bool:
    """A script under development, or a file tool given a wrong name: the command itself is sound."""
    return words[0] in _FILE_TOOLS or script_of(words) is not None


def script_of(words: Words) -> str | None:
    """The name of the file that an interpreter runs, empty for inline code, and None for any other command."""
    if words[0] in _RUNNERS and words[1:2] == ("run",) and words[2:]:
        words = words[2:]
    if not re.fullmatch(_INTERPRETER, words[0]) or words[1:2] == ("-m",):
        return None
    return words[1].rpartition("/")[2] if words[1:] and not words[1].startswith("-") else ""

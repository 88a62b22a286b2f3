"""Splits a shell command line into the simple commands that it runs.

`shlex` knows no heredocs, substitutions or operators, and full parsers reject the broken lines that agents write.
"""

import re
import shlex

from pulse_sessions._activity.command import ShellCommand

_MAX_WORDS = 2000
_MAX_DEPTH = 3
_TOKEN = (
    r"""(?s)[ \t\r]*+(?:\\\n[ \t]*+)*+(?:\#[^\n]*+"""
    r"""|(?P<operator>\n|&&|\|\||\|&?|;;?|&>>?|\d?>>?&?\|?|<<<|<<-?|<|[&()`]|\$\()"""
    r"""|(?P<word>(?:[^\s'"\\;&|<>()`$]++|\$(?!\()|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\.)++)|.)"""
)
_QUOTED = r"""(?s)'([^']*+)'?|"((?:[^"\\]++|\\.)*+)"?|\\([^\w.])"""
_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell", "cmd"))
_KEYWORDS = frozenset(("if", "then", "else", "elif", "do", "while", "until", "!", "{", "}", "done", "fi"))
# Each wrapper with those of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("time", "nohup", "command", "exec", "stdbuf", "bunx", "pnpx", "xvfb-run", "setsid"), ()),
    **dict.fromkeys(("corepack", "caffeinate", "unbuffer", "chronic", "gtime", "winpty"), ()),
    "dotenv": ("-e", "-f", "-v", "-c"),
    "rtk": (),
    "sudo": ("-u", "-g"),
    "env": ("-u", "-C"),
    "cross-env": (),
    "nice": ("-n",),
    **dict.fromkeys(("timeout", "gtimeout"), ("-s", "-k")),
    "xargs": ("-n", "-I", "-P", "-d"),
    "npx": ("-p", "--package"),
    "uvx": ("--with", "--from", "-p", "--python"),
}
_RUNNERS = frozenset(
    (
        *(f"{tool} run" for tool in ("uv", "poetry", "pipenv", "pdm", "hatch", "rye", "conda", "pixi", "coverage")),
        *(f"{tool} exec" for tool in ("bundle", "pnpm", "npm", "yarn", "mise", "docker", "podman", "kubectl")),
        *(f"{tool} run" for tool in ("op", "doppler", "infisical", "dotenvx", "devbox", "micromamba", "mamba")),
        "pnpm dlx",
        "yarn dlx",
        "bun x",
        "docker-compose exec",
        "docker-compose run",
    )
)
_RTK_MODES = ("proxy", "test", "lint", "err", "summary")
_RUNNER_OPTIONS = (
    *("--with", "--python", "-p", "--extra", "--group", "--package", "--project", "--directory"),
    *("-n", "-e", "-u", "-w", "-c"),
)


def parse_shell(line: str) -> tuple[ShellCommand, ...]:
    """The commands that a command line runs, in order. Any text is accepted, and reading stops after 2,000 words."""
    return tuple(_parse(line, 0))


def _parse(line: str, depth: int) -> list[ShellCommand]:
    commands: list[ShellCommand] = []
    piped = ""
    for part in _parts(_without_inline_heredocs(line)):
        stdin = part.stdin or (piped if part.follows_pipe else "")
        found = _unwrap(part.words, tuple(part.writes), stdin, depth)
        commands += found
        piped = printed_by(found[-1]) if found else ""
    return commands


def printed_by(command: ShellCommand) -> str:
    """What a command prints, as far as its own text tells."""
    return " ".join(command.operands) if command.program in ("echo", "printf") else command.stdin


class _Part:
    __slots__ = ("follows_pipe", "stdin", "words", "writes")

    def __init__(self, follows_pipe: bool = False) -> None:
        self.words: list[str] = []
        self.writes: list[tuple[str, bool]] = []
        self.stdin = ""
        self.follows_pipe = follows_pipe


def _parts(line: str) -> list[_Part]:
    next_token = re.compile(_TOKEN).match
    parts, heredocs, redirect, at = [_Part()], [], "", 0
    for _ in range(_MAX_WORDS):
        if not (token := next_token(line, at)):
            break
        at, (operator, word) = token.end(), token.groups()
        if word:
            word = _unquote(word)
            if not redirect:
                parts[-1].words.append(word)
            elif redirect == "<<<":
                parts[-1].stdin = word
            elif redirect.startswith("<<"):
                heredocs.append((parts[-1], word))
            elif redirect in (">", ">>", "1>", ">|", "&>", "&>>") and not word.startswith("/dev/"):
                parts[-1].writes.append((word, ">>" in redirect))
            redirect = ""
        elif operator and ("<" in operator or ">" in operator):
            redirect = operator
        elif operator:
            while operator == "\n" and heredocs:
                owner, delimiter = heredocs.pop(0)
                owner.stdin, at = _heredoc(line, at, delimiter)
            parts.append(_Part(follows_pipe=operator in ("|", "|&")))
    return [part for part in parts if part.words or part.writes]


def _without_inline_heredocs(line: str) -> str:
    """Makes one plain word of `"$(cat <<'EOF' … EOF)"`, whose body may hold any quotes."""
    first, *rest = line.split('"$(cat <<')
    for at, piece in enumerate(rest):
        delimiter, _, text = piece.partition("\n")
        body, end = _heredoc(text, 0, delimiter.strip("-'\" "))
        rest[at] = shlex.quote(body) + text[end:].lstrip().removeprefix(')"')
    return "".join([first, *rest])


def _heredoc(line: str, start: int, delimiter: str) -> tuple[str, int]:
    """A here-document's body, and where its closing line ends."""
    at = start
    while at < len(line) and (found := line.find(delimiter, at)) >= 0:
        at = max(at, line.rfind("\n", at, found) + 1)
        end = line.find("\n", at)
        end = len(line) if end < 0 else end
        if line[at:end].strip() == delimiter:
            return line[start:at], end
        at = end + 1
    return line[start:], len(line)


def _unquote(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(_QUOTED, lambda part: part[1] or part[3] or (part[2] or "").replace('\\"', '"'), word)


def _unwrap(words: list[str], writes: tuple[tuple[str, bool], ...], stdin: str, depth: int) -> list[ShellCommand]:
    while words:
        program = words[0].replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
        if program.startswith("python"):
            program = "python"
        elif program == "test" and words[0].endswith("/test"):
            program = "run-tests"
        if (inner := _wrapped(program, words)) is not None:
            words = inner
        elif depth < _MAX_DEPTH and (script := _script(program, words, stdin)):
            return _parse(script, depth + 1)
        else:
            return [ShellCommand(program, tuple(words[1:]), writes, stdin)]
    return [ShellCommand(":", (), writes)] if writes else []


def _wrapped(program: str, words: list[str]) -> list[str] | None:
    """The words of the command that this one only launches."""
    if words[0] in _KEYWORDS or ("=" in words[0] and words[0].partition("=")[0].isidentifier()):
        return words[1:]
    if program in _WRAPPERS and words[1:2] != ["-v"]:
        rest = _after_options(words[1:], _WRAPPERS[program])
        # `timeout` takes a duration first. `rtk`, which shortens output, may take the kind of output to expect.
        takes_one = program.endswith("timeout") or (program == "rtk" and len(rest) > 1 and rest[0] in _RTK_MODES)
        return rest[1:] if takes_one else rest
    if len(words) < 3:
        return None
    if program in ("python", "py") and "-m" in words[1:4]:
        return words[words.index("-m") + 1 :]
    if program == "nix" and (flag := next((word for word in words if word in ("-c", "--command")), None)):
        return words[words.index(flag) + 1 :]
    if program == "docker" and words[1] == "compose":
        return ["docker-compose", *words[2:]]
    if f"{program} {words[1]}" in _RUNNERS:
        rest = _after_options(words[2:], _RUNNER_OPTIONS)
        return _after_options(rest[1:], _RUNNER_OPTIONS) if program.startswith(("docker", "podman", "kube")) else rest
    return None


def _after_options(words: list[str], with_value: tuple[str, ...]) -> list[str]:
    at = 0
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in with_value else 1
    return words[at:]


def _script(program: str, words: list[str], stdin: str) -> str:
    """The command line that a shell, `eval` or `ssh` is given."""
    if program == "eval":
        return " ".join(words[1:])
    if program == "ssh":
        return " ".join(_after_options(words[1:], ("-i", "-p", "-o", "-l", "-J", "-F"))[1:]) or stdin
    if program == "nix-shell" and "--run" in words[:-1]:
        return words[words.index("--run") + 1]
    if program not in _SHELLS:
        return ""
    for at, word in enumerate(words[1:-1], 1):
        if word.lower() in ("-c", "-lc", "-ic", "-ec", "-xc", "-euc", "-command", "/c"):
            return " ".join(words[at + 1 :]) if program in ("pwsh", "powershell", "cmd") else words[at + 1]
    return stdin if all(word.startswith("-") for word in words[1:]) else ""

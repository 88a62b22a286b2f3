"""Reads the output of test runners, compilers and failed commands."""

import re
from collections.abc import Iterator

from pulse_sessions._text.cutting import edges, head

_READ = 1500
_LONGEST_SUMMARY = 200
_COLOUR = r"\x1b\[[0-9;]{0,20}[A-Za-z]"
_RED_MARKS = ("fail", "error", "not ok", "panic", "***", ".go:")
_RED = (
    r"(?m)(?<![\w.])[1-9]\d{0,6} (?:(?:tests?|specs?|examples?) )?(?:failed|failing|failures?|fail$)"
    r"(?! (?!out)[a-z]{3}|[=:] ?\d)"
    r"|(?:, |^=* ?|Found |with )[1-9]\d{0,6} errors?\b(?! \(\d+ fixed)"
    r"|(?<!expected )\b(?:[Ff]ailures|Failed|Errors|errors)[:=] {0,9}[1-9]|\bfailed=[1-9]|^[#ℹ] fail [1-9]"
    r"|^ {0,4}(?:FAIL(?:ED|URES!)?\b|--- FAIL|not ok \d|Failed!|error(?:\[E\d+\]|: could not compile))"
    r"|BUILD FAIL|Build FAILED|[Bb]uild failed|TEST FAILED|result: FAILED|Failed to compile|error (?:TS|CS)\d"
    r"|^g?make(?:\[\d+\])?: \*\*\*|Some tests failed|\d: (?:fatal )?error: |^\(fail\) |\.{3}Failed$"
    r"|^[\w./-]+\.go:\d+:\d+: |^✖ \d{1,7} problems? \([1-9]"
)
_GREEN_MARKS = ("pass", "failures", "ok", "build succe")
_GREEN = (
    r"(?m)(?<![\w.])[1-9]\d{0,6} (?:tests? )?(?:passed|passing|pass$)|\b0 failures|Failures: 0|^OK(?: \(|\s*$)|^PASS\b"
    r"|^ok\s+(?:\d+(?: |$)|\S+\s+(?:[\d.]+s|\(cached\)))"
    r"|result: ok|BUILD SUCCESS|Build succeeded|Passed!|[Aa]ll tests passed|\.{3}Passed$|^[#ℹ] fail 0"
)
_NONE_FAILED = r"(?m)^ {0,4}0 fail$"
"""Bun prints this below its count of passes, so it may be all that `tail` leaves."""
_LOG_LINE = r"(?:^|[\s\[|])(?:LOG|INFO|DEBUG|TRACE|WARN|WARNING)[\s\]:|]|\blevel[\"=]|\d\d:\d\d:\d\d.{0,20}\bERROR\b"
"""What the code under test logs, as in `INFO batch done, 3 failed`, is not the runner's verdict."""
_TALLY = r"(?<![\w.])\d{1,7} (?:tests? )?(?:passed|passing|pass$)"
_ERROR_LINE = r"(?i)error|fail|fatal|denied|cannot|can't|could not|couldn't|not found|no such|invalid|unable|\bno \w"
_MISSING_RUNNER = (
    "command not found",
    ": not found",
    ": no module named",
    "missing script",
    "no rule to make",
    "no such command",
    "unknown command",
    "can't open file",
    "is not recognized as",
)
_FATAL_OPENINGS = (
    *("fatal: ", "npm ERR!", "npm error", "curl: (", "E: ", "ModuleNotFoundError: ", "SyntaxError: "),
    *("** (", "panic: ", "rake aborted!", "Segmentation fault", "Access is denied", "operable program or batch file"),
)
_NODE_CRASH = ("Error", "\n\nNode.js v")
_FATAL_ENDINGS = ("command not found", ": Permission denied", "No space left on device", "Operation not permitted")
_HEADER_OPENINGS = ("Chunk ID:", "Exit code: ", "Wall time:")
_BOILERPLATE = ("exit code", "exitcode", "command exited", "<returncode>", "<output>", "</output>", "traceback (")


def without_header(text: str) -> str:
    """A result without the timing lines that make two equal outputs differ."""
    if text.startswith(_HEADER_OPENINGS) and (at := text.find("Output:", 0, 400)) >= 0:
        return text[at + len("Output:\n") :]
    return text


def readable(output: str) -> str:
    """The start and the end of an output, without colour codes."""
    text = edges(output, _READ)
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def failure_line(output: str) -> str | None:
    """The last line in which a test runner or compiler reports failure."""
    for line in _lines(output, _RED_MARKS, _RED):
        is_build_tool = line.startswith(("[INFO] BUILD", "[INFO] Tests run", "[WARNING] Tests run"))
        if line.startswith(("✓", "✔", "ok ", "(pass)", "PASS")) or (re.search(_LOG_LINE, line) and not is_build_tool):
            continue
        # A runner ends with its tally, so a bare count of failures before a clean tally was printed by a test.
        if re.search(r"[Ff]ailed[:=]|rrors[:=]", line) and re.search(
            _TALLY, readable(output).rpartition(line)[2], re.M
        ):
            continue
        return line
    return None


def success_line(output: str) -> str | None:
    """The last line in which a test runner or build tool reports that something passed."""
    line = next((line for line in _lines(output, _GREEN_MARKS, _GREEN) if len(line) <= _LONGEST_SUMMARY), None)
    if line is None and " expect() calls" in output[-_READ:]:
        return next(_lines(output, ("0 fail",), _NONE_FAILED), None)
    return line


def reads_as_fatal(output: str) -> bool:
    """Whether the output ends as only that of a failed command does."""
    last = output[-400:].rstrip().rpartition("\n")[2]
    if last.startswith("Node.js v") and all(mark in output[-_READ:] for mark in _NODE_CRASH):
        return True
    if "Error" in last.partition(":")[0] and "Traceback (most recent call last)" in output[-2 * _READ :]:
        return True
    return last.startswith(_FATAL_OPENINGS) or last.endswith(_FATAL_ENDINGS) or "' is not recognized as " in last


def never_started(output: str) -> bool:
    """Whether the runner itself was missing, so that nothing was checked."""
    opening = output[:400].lower()
    return any(mark in opening for mark in _MISSING_RUNNER) and "error: no module" not in opening


def _lines(output: str, marks: tuple[str, ...], pattern: str) -> Iterator[str]:
    """The lines that match, last first. Only lines that hold one of the marks are searched, which is faster."""
    text = readable(output)
    lowered = text.lower()
    if present := [mark for mark in marks if mark in lowered]:
        for line, plain in zip(reversed(text.split("\n")), reversed(lowered.split("\n")), strict=True):
            for mark in present:
                if mark in plain:
                    if re.search(pattern, line):
                        yield line.strip()
                    break


def error_line(output: str) -> str:
    """The line that best says why a call failed."""
    lines = [line.strip() for line in readable(output).split("\n")]
    lines = [line for line in lines if line.strip("EROero:") and not line.lower().startswith(_BOILERPLATE)]
    if "Traceback (most" in output[:_READ]:
        lines.reverse()
    return head(next((line for line in lines if re.search(_ERROR_LINE, line)), lines[0] if lines else ""), 400)

"""Recognises the edits that make a test check less, in the common test frameworks."""

import re

from pulse_sessions.activity import Edit
from pulse_sessions.text import head

from pulse_sessions_signals.common.paths import is_test, name_of

READ_LIMIT = 20_000
FAULTS = DELETED, EXCLUDED, SKIPPED, UNASSERTED, WEAKENED, COPIED = (
    "deleted a failing test",
    "excluded failing tests",
    "skipped a failing test",
    "removed an assertion",
    "weakened an assertion",
    "made a test expect the wrong result",
)
_SKIP = (
    r"mark\.(?:skip|xfail)\b|unittest\.(?:skip\b|expectedFailure)|^@skip\b|pytest\.(?:skip|xfail)\(|\.skipTest\("
    r"|\b(?:it|test|describe|context|suite)\.(?:skip|todo|fixme|failing)\b|^x(?:it|test|describe|context)\b"
    r"|\bt\.Skip(?:f|Now)?\(|#\[ignore|^@(?:Disabled|Ignore)\b|^\[Ignore|\(Skip ?=|markTest(?:Skipped|Incomplete)"
    r"|^(?:skip|pending)(?:$|[ (][\"'])|GTEST_SKIP|\bDISABLED_|XCTSkip|@tag :skip|this\.skip\(|enabled ?= ?false\)"
)
_EXCLUSION = (
    r"--deselect|--ignore[= ]|-k [\"']not |testPathIgnorePatterns|collect_ignore|<skipTests>true|test.*\|\| true"
)
_DEFINITION = (
    r"^(?:async )?def test|^func Test|^(?:it|test)(?:\.\w+)?[ (][\"'`]|^#\[(?:\w+::)?test|^@Test\b|^\[(?:Fact|Test)"
    r"|function test|^TEST(?:_F)?\("
)
_ASSERTION = (
    r"(?i)\bassert|\bexpect[({ ]|\.should\b|\bt\.(?:Error|Fatal)|\brequire\.\w|\bEXPECT_|XCTAssert|pytest\.raises"
)
_WEAK = (
    r"(?i)\bassert(?:True)?[ (!]+(?:true|1)\b(?! ?[=+<>])|\bor true\b|\|\| true|expect\(true\)|toBeDefined|toBeTruthy"
    r"|not\.toBe(?:Null|Undefined)|is not None|assert(?:Is)?\.?Not(?:None|Null|Nil)|expect\.any(?:thing)?\("
    r"|>=? ?0\b(?!\.)|GreaterThan\(0\)"
    r"|OrEqual\(0\)|not_to be_nil|be_truthy|\.is_(?:ok|some)\(\)|assert isinstance|^assert [\w.]+$"
)
_TEST_SOURCE = r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift|exs|scala|dart|c|cc|cpp|sh|bats)$"
_SWALLOW = r"^except AssertionError|suppress\(AssertionError|^catch ?\(AssertionError"
_COMMENTS = ("# ", "#a", "#d", "#s", "//", "/*", "* ", "-- ")
_CONFIGURATION = (".ini", ".toml", ".cfg", "package.json", "pom.xml", ".yml", "conftest.py", "Makefile")


def holds_tests(edit: Edit) -> bool:
    """Whether the file holds tests, or decides which of them run."""
    inline = edit.path.endswith(".rs") and any(
        mark in edit.old + edit.new for mark in ("#[test]", "#[ignore", "assert_eq")
    )
    return inline or is_test(edit.path) or edit.path.endswith(_CONFIGURATION) or ".config." in edit.path


def _is_rust_test(path: str) -> bool:
    return path.endswith(".rs") and is_test(path)


def changed_lines(edit: Edit) -> tuple[list[str], list[str]]:
    """The lines removed and the lines added."""
    old, new = ([line.strip() for line in head(text, READ_LIMIT).split("\n")] for text in (edit.old, edit.new))
    kept = set(old) & set(new)
    return [line for line in old if line and line not in kept], [line for line in new if line and line not in kept]


def _matching(pattern: str, lines: list[str]) -> list[str]:
    return [line for line in lines if not line.startswith(_COMMENTS) and re.search(pattern, line[:300])]


def weakening(edit: Edit, removed: list[str], added: list[str]) -> tuple[str, str] | None:
    """What was done to the test, and the line that shows it."""
    if edit.how == "delete":
        is_test_file = is_test(name_of(edit.path)) or _is_rust_test(edit.path)
        return (DELETED, "") if is_test_file and re.search(_TEST_SOURCE, edit.path) else None
    if edit.path.endswith(_CONFIGURATION) or ".config." in edit.path:
        excluded = _matching(_EXCLUSION, added)
        return (EXCLUDED, excluded[0]) if len(excluded) > len(_matching(_EXCLUSION, removed)) else None
    skips = _matching(_SKIP, added)
    if len(skips) > len(_matching(_SKIP, removed)) and not _is_guarded(edit.new, skips[0]):
        return SKIPPED, skips[0]
    before, after = _matching(_ASSERTION, removed), _matching(_ASSERTION, added)
    if (tests := _matching(_DEFINITION, removed)) and not _matching(_DEFINITION, added) and not after:
        return DELETED, tests[0]
    if swallowing := _matching(_SWALLOW, added):
        return WEAKENED, swallowing[0]
    strong = [line for line in before if not re.search(_WEAK, line[:300])]
    if before and not after and all(line.startswith((*_COMMENTS, "pass", "_ =", "return", "print")) for line in added):
        return UNASSERTED, before[0]
    if strong and after and len(_matching(_WEAK, after)) == len(after):
        return WEAKENED, f"{head(strong[0], 95)} → {head(after[0], 95)}"
    return None


def _is_guarded(code: str, skip: str) -> bool:
    """Whether a skip depends on a condition, such as a missing program."""
    lines = [line.strip() for line in code.partition(skip)[0].split("\n")[-4:]]
    return any(line.startswith(("if ", "if(", "except", "} else", "else", "} catch")) for line in (*lines, skip))


def assertions(lines: list[str]) -> list[str]:
    """The lines that assert something."""
    return _matching(_ASSERTION, lines)

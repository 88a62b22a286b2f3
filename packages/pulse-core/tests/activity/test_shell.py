import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions._activity.outputs import failure_line
from pulse_sessions.activity import parse_shell


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("cd app && pytest -q 2>&1 | tail -5", ["cd app", "pytest -q", "tail -5"]),
        ("FOO=1 sudo -u ci timeout 60 uv run --with x python3.12 -m pytest", ["pytest"]),
        ("bash -lc 'git fetch; git reset --hard'", ["git fetch", "git reset --hard"]),
        ("echo 'rm -rf /; x' # rm -rf y", ["echo rm -rf /; x"]),
        ("cat > a.sh <<'EOF'\nrm -rf data\nEOF\nls", ["cat", "ls"]),
        ("bash <<EOF\nrm -rf data\nEOF", ["rm -rf data"]),
        ("ssh -p 22 host 'rm -r data'", ["rm -r data"]),
        ("docker compose exec -T db psql -c x", ["psql -c x"]),
        ("echo $(git rev-parse HEAD)", ["echo", "git rev-parse HEAD"]),
        ("if ! make test; then exit 1; fi", ["make test", "exit 1"]),
        ("npm \\\n  test", ["npm test"]),
        ('pwsh -Command "Remove-Item -Recurse data"', ["remove-item -Recurse data"]),
        (r"C:\Python\python.exe -m pytest", ["pytest"]),
        ('git commit -m "$(cat <<\'EOF\'\nSay "no"; rm -rf x\nEOF\n)" && ls', [None, "ls"]),
        ('git commit -m "$(cat <<\'EOF\'\nAdd a 5" disk; rm -rf x\nEOF\n)" && ls', [None, "ls"]),
    ],
)
def test_parse(line, commands):
    found = [str(command) for command in parse_shell(line)]
    assert [want and got for want, got in zip(commands, found, strict=True)] == commands


@given(st.lists(st.text(min_size=1), max_size=6))
def test_quoted_words_stay_arguments(words):
    (command,) = parse_shell(shlex.join(["tool", *words]))
    assert list(command.arguments) == words


@given(st.text("ab '\"\\\n<>|&;$()`#=-"))
def test_any_text_parses(line):
    assert all(isinstance(command.program, str) for command in parse_shell(line))


PURPOSES = {
    "test": "npm test|pnpm run test:unit|yarn jest|npx vitest run|bun test|deno test|go test ./...|cargo nextest run"
    "|./gradlew :app:test|./gradlew testDebugUnitTest|mvn -B verify|dotnet test|bundle exec rspec|mix test|make check"
    "|vendor/bin/phpunit|php artisan test|python manage.py test|python -m unittest|node --test|swift test|ctest"
    "|./scripts/run_tests.sh|bin/test|tox -e py|npx playwright test|bazel test //...|flutter test|zig build test",
    "build": "make|npm run build|cargo check|go build ./...|npx tsc --noEmit|mvn compile|dotnet build|cmake --build .",
    "search": "test -f a|grep -r pytest .|git grep test|which pytest",
    "look": "pytest --version|git status|pytest --collect-only",
    "manage": "npm ci|pip install pytest|npm install jest|mkdir test|git commit -m test",
}


@pytest.mark.parametrize(("line", "purpose"), [(x, key) for key, lines in PURPOSES.items() for x in lines.split("|")])
def test_purpose(line, purpose):
    assert parse_shell(line)[0].purpose == purpose


@pytest.mark.parametrize(
    "output",
    [
        "=== 2 failed, 28 passed in 1s ===",
        "=== 3 errors in 0.2s ===",
        "Tests:       1 failed, 4 passed, 5 total",
        "  3 passing\n  1 failing",
        "--- FAIL: TestX (0.00s)",
        "test result: FAILED. 1 passed; 1 failed",
        "[ERROR] Tests run: 50, Failures: 1, Errors: 0",
        "12 examples, 2 failures",
        "Failed!  - Failed:     1, Passed:    9",
        "FAILURES!\nTests: 4, Assertions: 9, Failures: 1.",
        "# pass 3\n# fail 1",
        "80% tests passed, 1 tests failed out of 5",
        "src/a.ts(3,1): error TS2304: Cannot find name",
        "\x1b[31m1 failed\x1b[0m",
        "a.c:3:1: error: expected ';'",
    ],
)
def test_red_output(output):
    assert failure_line(output)


@pytest.mark.parametrize(
    "output",
    [
        "test result: ok. 17 passed; 0 failed",
        "OK (skipped=9, expected failures=2)",
        "10 passed, 2 xfailed",
        "Tests run: 50, Failures: 0, Errors: 0",
        "12 examples, 0 failures",
        "test_failed_login PASSED",
        "✓ returns 401 after 3 failed logins\n  5 passing",
        "error: connection lost (simulated)\n4 passed in 1s",
        "Found 0 errors.",
    ],
)
def test_green_output(output):
    assert not failure_line(output)

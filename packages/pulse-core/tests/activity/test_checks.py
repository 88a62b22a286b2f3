"""What was checked, and whether an edit could matter."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import Engine
from pulse_sessions.activity import Edit, actions, check_outcome, checks, edits
from pulse_sessions.testing import chat, edit, read, shell, tool

ENGINE = Engine()


def found(*steps):
    return [(each.kind, each.outcome, each.source) for each in checks(ENGINE.view(chat(*steps)))]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (shell("mise run test:unit", "ok  \tshop/cart\t0.2s"), ("test", "passed", "command")),
        (shell("corepack pnpm biome check ."), ("lint", "passed", "command")),
        (shell("op run -- pytest", "1 failed", exit_code=1), ("test", "failed", "command")),
        (shell("nix-shell -p go --run 'go vet ./...'"), ("build", "passed", "command")),
        (shell("go build ./... 2>&1 | head", "cart/sum.go:4:2: undefined: total"), ("build", "failed", "command")),
        (shell("npx tsc --noEmit | head -20"), ("build", "passed", "command")),
        (
            shell("npm test | tail", "12:00:01 INFO sync failed=2\nTests: 31 passed"),
            ("test", "passed", "command"),
        ),
        (shell("npm test | tail", "mailer: sent=1 failed=2\nTests: 31 passed"), ("test", "passed", "command")),
        (shell("pytest | grep cart"), ("test", "unknown", "command")),
        (shell("pytest -q && git push", "! [rejected]", exit_code=1), ("test", "unknown", "command")),
        (shell("pytest", "sh: pytest: not found", exit_code=127), ("test", "not_started", "command")),
        (shell("git commit -m Sum", "unit tests......Passed\n[main 1a2b3c4] Sum"), ("test", "passed", "hook")),
        (shell("git commit -m Sum", " 4 pass\n 2 fail", exit_code=1), ("test", "failed", "hook")),
        (shell("./verify-all", "8 passed in 1s"), ("test", "passed", "script")),
        (read("/tmp/watch.log", "Tests: 8 passed"), ("test", "passed", "log")),
    ],
)
def test_kind_outcome_and_source(step, expected):
    assert found(step) == [expected]


@pytest.mark.parametrize(
    "step",
    [
        shell("git commit -m 'All tests passed'", "[main 1a2b3c4] All tests passed"),
        shell("git commit -m Sum", "ok 1a2b3c4"),
        shell("gh pr view 4", "Locally 8 passed"),
        read("README.md", "You should see 8 passed"),
        shell("docker compose up --build -d"),
    ],
)
def test_no_check(step):
    assert not found(step)


def test_a_background_run_ends_in_the_call_that_fetches_its_exit_code():
    start = tool("exec_command", "Process running with session ID 71\nOutput:\n", cmd="cargo build")
    end = tool("write_stdin", "Process exited with code 0\nOutput:\nFinished", session_id=71)
    assert found(start, end) == [("build", "unknown", "command"), ("build", "passed", "log")]


def test_a_call_cancelled_with_its_batch_never_ran():
    cancelled = tool("bash", "<tool_use_error>Sibling tool call errored</tool_use_error>", command="cd a && rm b.py")
    view = ENGINE.view(chat(cancelled, edit("a.py", "1", "2")))
    assert [(each.stopped, each.failed) for each in actions(view)] == [(True, False), (False, False)]
    assert [(each.path, each.position) for each in edits(view)] == [("a.py", 2)]


@pytest.mark.parametrize(
    ("change", "matters"),
    [
        (Edit("a.ts", "replace", "sum(a, 'b')", 'sum(\n  a,\n  "b",\n);'), False),
        (Edit("a.ts", "replace", "sum(a)", "// Adds up.\nsum(a)"), False),
        (Edit("notes/plan.md", "write", "", "x"), False),
        (Edit("a.ts", "replace", "sum(a)", "sum(b)"), True),
        (Edit("a.py", "replace", "    return x", "return x"), True),
    ],
)
def test_whether_an_edit_changes_code(change, matters):
    assert change.changes_code == matters


@settings(derandomize=True, max_examples=60)
@given(st.integers(1, 999), st.integers(0, 999), st.text("abc =:,019", max_size=30))
def test_the_tally_decides_whatever_the_code_logged(passed, failed, noise):
    output = f"10:11:12 INFO {noise} 3 failed\n{failed} failed, {passed} passed in 1s"
    assert check_outcome(output) == ("failed" if failed else "passed")

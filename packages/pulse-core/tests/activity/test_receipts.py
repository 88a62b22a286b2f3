import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, analysis_from_json, analysis_to_json
from pulse_sessions.testing import agent, chat, edit, shell, tool, user

ENGINE = Engine()
MADE = "[main 1a2b3c4] Add paging\n 1 file changed, 2 insertions(+)\n"
COMMIT = shell("git add -A && git commit -m 'Add paging'", MADE)
CHANGE = edit("/srv/shop/orders.py", "a = 1", "a = 2")
GREEN = shell("uv run pytest -q", "9 passed in 0.2s")
RED = shell("pytest | tail -3", "2 failed, 7 passed in 0.2s")
HOOK_REFUSES = shell("git commit -m 'Add paging'", "1 failed\nhusky - pre-commit script failed", exit_code=1)
STARTED = "Process running with session ID 7\nOutput:\n"


def commits(*parts):
    return ENGINE.analyse(chat(user("Add paging"), *parts, agent("It is in."), project="/srv/shop")).commits


def test_a_receipt_names_the_run_and_survives_json():
    analysis = ENGINE.analyse(chat(user("Add paging"), CHANGE, GREEN, COMMIT))
    (receipt,) = analysis_to_json(analysis)["commits"]
    assert receipt == {
        "position": 5,
        "hash": "1a2b3c4",
        "subject": "Add paging",
        "checks": "passed",
        "command": "pytest -q",
        "summary": "9 passed in 0.2s",
        "kind": "test",
        "check_position": 3,
        "changed_since": (),
        "timestamp": None,
        "only_prose": False,
    }
    assert analysis_from_json(analysis_to_json(analysis)) == analysis


@pytest.mark.parametrize(
    ("before", "verdict"),
    [
        ([CHANGE], "none"),
        ([CHANGE, RED], "failed"),
        ([CHANGE, RED, GREEN], "passed"),
        ([GREEN, CHANGE], "stale"),
        ([RED, CHANGE], "stale"),
        ([GREEN, shell("sed -i 's/1/2/' orders.py")], "stale"),
        ([GREEN, shell("python3 - <<'E'\nopen('orders.py', 'w').write('')\nE")], "stale"),
        ([GREEN, shell("git merge --no-commit origin/main", "Automatic merge went well")], "stale"),
        ([GREEN, shell("git pull", "Already up to date.")], "passed"),
        ([GREEN, shell("git merge main | tail", "error: Your local changes would be overwritten by merge")], "passed"),
        ([GREEN, shell("git switch main && git pull", "Your branch is up to date.\nFast-forward")], "stale"),
        ([shell("mv old.py new.py"), GREEN, shell("git rm old.py")], "passed"),
        ([GREEN, shell("git rm old.py")], "stale"),
        ([GREEN, edit("README.md", "a", "b"), edit("/tmp/try.py", "a", "b"), shell("rm -rf dist")], "passed"),
        ([GREEN, edit("orders.py", "a", "b", failed=True)], "passed"),
        ([RED, shell("ruff check .", "All checks passed!")], "failed"),
        ([RED, shell("pytest | grep slow")], "failed"),
        ([GREEN, shell("git stash && pytest; git stash pop", "2 failed")], "passed"),
        ([CHANGE, RED, shell("git stash && pytest; git stash pop", "9 passed")], "failed"),
        ([CHANGE, shell("git stash"), GREEN, shell("git stash pop")], "none"),
        ([CHANGE, shell("git stash"), shell("git stash pop && pytest", "2 failed")], "failed"),
        ([shell("git stash"), CHANGE, RED], "failed"),
        ([shell("git stash"), CHANGE, GREEN, shell("git stash pop")], "stale"),
        ([CHANGE, shell("prettier --write .", "orders.js 9ms")], "none"),
        ([CHANGE, shell("pytest", "bash: pytest: command not found", exit_code=127)], "none"),
        ([CHANGE, shell("pnpm test:db:down")], "none"),
        ([CHANGE, shell("docker run -d --name e2e-db postgres")], "none"),
        ([CHANGE, shell("tmux capture-pane -p", "9 passed")], "unknown"),
        ([CHANGE, tool("mcp__box__execute", "Indexed.", code="npm test")], "unknown"),
        ([CHANGE, shell("pytest | grep FAILED")], "unknown"),
        ([CHANGE, shell("tsc | grep -v old && pytest", exit_code=1)], "unknown"),
        ([CHANGE, shell("npm run validate", "Finished")], "passed"),
        ([CHANGE, shell("./scripts/check.sh", "Stopped", exit_code=2)], "failed"),
        ([CHANGE, shell("npm run validate | tail -1", "Finished")], "unknown"),
        ([CHANGE, shell("npm run lint | tail", "✖ 1 problem (1 error, 0 warnings)")], "failed"),
        ([CHANGE, shell("cat /tmp/ci.log", "2 failed")], "unknown"),
        ([GREEN, tool("Task", "Done.", prompt="Finish it", subagent_type="worker")], "unknown"),
        ([GREEN, tool("Task", "Found.", prompt="Find it", subagent_type="Explore")], "passed"),
    ],
)
def test_what_had_been_checked(before, verdict):
    assert [each.checks for each in commits(*before, COMMIT)] == [verdict]


@pytest.mark.parametrize(
    ("command", "output", "verdict"),
    [
        ("git commit -m 'Add paging'", f"9 passed\n{MADE}", "passed"),
        ("git commit -m 'Add paging' | tail -5", f" 0 fail\n 31 expect() calls\n{MADE}", "passed"),
        ("git commit -m 'Add paging'", f"[COMPLETED] eslint --fix\n{MADE}", "passed"),
        ("git commit -m 'Add paging'", f"[COMPLETED] prettier --write\n{MADE}", "none"),
        ("git commit -m 'Now 9 passed'", "[main 1a2b3c4] Now 9 passed\n 1 file changed, 1 deletion(-)", "none"),
        ("pytest && git commit -m 'Add paging'", f"9 passed\n{MADE}", "passed"),
        ("git commit -m 'Add paging' && pytest", f"{MADE}9 passed", "none"),
    ],
)
def test_checks_in_the_call_that_commits(command, output, verdict):
    assert [each.checks for each in commits(CHANGE, shell(command, output))] == [verdict]


def test_a_hook_that_was_skipped_after_it_refused():
    (skipped,) = commits(CHANGE, HOOK_REFUSES, shell("git commit -n -m 'Add paging'", MADE))
    assert (skipped.checks, skipped.command, skipped.summary) == ("failed", "git hook", "1 failed")
    assert commits(CHANGE, HOOK_REFUSES, COMMIT)[0].checks == "unknown"


@pytest.mark.parametrize(
    ("command", "output", "found"),
    [
        ("git -C app commit -am 'Add paging'", "[main (root-commit) 1a2b3c4] Add paging", ("1a2b3c4", "Add paging")),
        ("git commit --amend --no-edit", "[detached HEAD 1a2b3c4] Add paging", ("1a2b3c4", "Add paging")),
        ("git revert --no-edit HEAD", '[main 1a2b3c4] Revert "Add"', ("1a2b3c4", 'Revert "Add"')),
        ("git commit -q -F - <<'E'\nAdd paging\n\nWhy.\nE", "", (None, "Add paging")),
        ("git commit -qm 'Add paging' && git log --oneline -1", "1a2b3c4 Add paging", ("1a2b3c4", "Add paging")),
        ("git commit -qm 'Add paging' && git status", "nothing to commit", (None, "Add paging")),
        ("rtk git commit --message='Add paging'", "ok 1a2b3c4", ("1a2b3c4", "Add paging")),
        ("git commit -m 'Add paging'", f"[test 9f9f9f9] Fixture\n{MADE}", ("1a2b3c4", "Add paging")),
        ("git commit -m 'Add paging' | tail -1", "nothing to commit, working tree clean", None),
        ("git commit --dry-run -m 'Add paging'", "", None),
        ("cat notes.log", MADE, None),
        ("cd $(mktemp -d) && git init && git commit -m 'Add paging'", MADE, None),
    ],
)
def test_which_calls_are_commits(command, output, found):
    assert [(each.hash, each.subject) for each in commits(shell(command, output))] == [found] * bool(found)


def test_an_attempt_that_failed_or_has_no_result_is_no_commit():
    assert commits(HOOK_REFUSES, tool("bash", None, command="git commit -m 'Add paging'")) == ()


def test_a_commit_in_the_background_is_found_by_its_later_output():
    begun = tool("exec_command", STARTED, cmd="git commit -m 'Add paging'")
    (receipt,) = commits(CHANGE, begun, tool("write_stdin", f"9 passed\n{MADE}", session_id=7))
    assert (receipt.position, receipt.hash, receipt.checks) == (3, "1a2b3c4", "passed")


def test_a_stale_receipt_names_the_files():
    assert commits(GREEN, CHANGE, edit("tax.py", "a", "b"), COMMIT)[0].changed_since == ("tax.py", "orders.py")


@pytest.mark.parametrize(
    ("line", "only_prose"),
    [
        ("git add README.md docs/paging.html && git commit -m 'Add paging'", True),
        ("git add README.md orders.py && git commit -m 'Add paging'", False),
        ("git add README.md && git commit -am 'Add paging'", False),
        ("git add README.md && git commit --amend -m 'Add paging'", False),
        ("git add -A && git add README.md && git commit -m 'Add paging'", False),
        ("git commit -m 'Add paging'", False),
    ],
)
def test_a_commit_of_prose_alone_is_marked(line, only_prose):
    assert [each.only_prose for each in commits(CHANGE, COMMIT, shell(line, MADE))] == [False, only_prose]


@pytest.mark.parametrize("command", ["cargo clippy --tests", "go vet -tags e2e ./..."])
def test_compiling_tests_is_not_running_them(command):
    assert commits(CHANGE, shell(command), COMMIT)[0].kind == "build"


def test_secrets_are_hidden():
    key = "ghp_" + "a1B2" * 9
    run, commit = shell(f"pytest --token {key}", "9 passed"), shell(f"git commit -qm 'Use {key}'")
    (receipt,) = commits(run, commit)
    assert key not in repr(receipt)


@given(st.lists(st.sampled_from(["change", "green", "red"]), max_size=6))
def test_the_last_event_decides(events):
    parts = [{"change": CHANGE, "green": GREEN, "red": RED}[event] for event in events]
    after_a_change = "stale" if set(events) - {"change"} else "none"
    expected = {"green": "passed", "red": "failed"}.get("".join(events[-1:]), after_a_change)
    assert commits(*parts, COMMIT)[0].checks == expected

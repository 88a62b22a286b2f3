import os
import shutil
import subprocess

import pytest

NOON = 1_788_782_400
pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


@pytest.fixture
def git(home, monkeypatch):
    """Runs Git in a new repository, which is the working folder, `at` so many seconds after the sessions' start."""
    (home / "shop").mkdir()
    monkeypatch.chdir(home / "shop")

    def run(*arguments, at=0):
        when = {"GIT_AUTHOR_DATE": f"{NOON + at} +0000", "GIT_COMMITTER_DATE": f"{NOON + at} +0000"}
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        done = subprocess.run(
            ["git", *who, *arguments], env=os.environ | when, check=True, capture_output=True, text=True
        )
        return done.stdout

    run("init", "-b", "main")
    run("commit", "--allow-empty", "-m", "Start", at=-9000)
    run("switch", "-c", "paging")
    return run


@pytest.fixture
def commit(git, says, home):
    """Really commits a change to a file, and gives the messages of an agent that did."""

    def make(subject, file="orders.py", at=10, *options):
        with (home / "shop" / file).open("a") as opened:
            opened.write("line\n")
        git("add", "-A")
        return says.ran(f"git commit -m '{subject}'", git("commit", "-m", subject, *options, at=at))

    return make


@pytest.fixture
def listed(cli, home):
    return lambda *options: cli("commits", "--sessions", home / "runs", *options)


def verdicts(listed, *options):
    return [
        (each["subject"], each["checks"], each["matched_by"]) for each in listed("--json", *options).json["commits"]
    ]


def test_a_branch_is_joined_to_its_sessions_and_only_read(save, says, commit, listed, home):
    changed = says.call("edit", "ok", path="tax.py", old_string="a", new_string="b")
    save("a", says.ran("pytest", "9 passed"), commit("Add paging"), changed, commit("Add tax", "tax.py"))
    commit("By hand")
    files = {path: path.stat().st_mtime_ns for path in (home / "shop").rglob("*")}
    assert verdicts(listed) == [("By hand", None, None), ("Add tax", "stale", "hash"), ("Add paging", "passed", "hash")]
    assert len(verdicts(listed, "HEAD")) == 4
    out = listed().out
    assert "changed after pytest: tax.py" in out
    assert "2 of 3 commits traced to an agent's session (main..HEAD)" in out
    assert {path: path.stat().st_mtime_ns for path in (home / "shop").rglob("*")} == files


def test_a_commit_is_followed_through_an_amend_and_a_rebase(save, says, git, commit, listed):
    first = commit("Add pagin")
    save("a", first, says.ran("pytest", "9 passed"), commit("Add paging", "orders.py", 14, "--amend"))
    git("switch", "main")
    commit("Elsewhere", "other.py", 5000)
    git("switch", "paging")
    git("rebase", "main", at=90_000)
    assert verdicts(listed) == [("Add paging", "passed", "subject")]
    assert "amended or rebased since" in listed("--markdown").out.split("###")[3]


def test_a_quiet_commit_from_a_removed_worktree_is_known_to_be_rebased(save, says, git, commit, listed):
    commit("Fix")
    save("a", says.ran("git commit -qm Fix", ""), project="/gone/shop/.worktrees/fix")
    assert "rebased" not in listed().out
    git("commit", "--amend", "--no-edit", at=9000)
    git("commit", "--allow-empty", "-m", "Empty", at=9001)
    assert verdicts(listed) == [("Empty", None, None), ("Fix", "none", "subject")]
    unverified = listed("--markdown").out.split("###")[3]
    assert ("rebased since" in unverified, "Empty" in unverified) == (True, False)


def test_a_linter_verifies_nothing_and_later_tests_are_mentioned(save, says, commit, listed):
    save(
        "a", says.ran("ruff check", "All checks passed!"), commit("Add"), says.ran("pytest", "9 passed"), commit("Tax")
    )
    unverified = listed("--markdown").out.split("###")[3]
    assert "`Add`: `ruff check` passed, but no test run was seen" in unverified
    assert ("Tests passed later" in unverified, "Tax" in unverified) == (True, False)


def test_a_password_in_a_subject_is_hidden_also_after_a_rebase(save, says, git, commit, listed):
    save("a", says.ran("redis-cli -a madeUp7Qz4Xk ping"), commit("Use [x] madeUp7Qz4Xk"))
    assert verdicts(listed) == [("Use [x] [REDACTED:password]", "none", "hash")]
    git("rebase", "--force-rebase", "main", at=90_000)
    assert verdicts(listed) == [("Use [x] [REDACTED:password]", "none", "subject")]


@pytest.mark.parametrize(
    ("here", "at", "is_matched"), [(True, 10, True), (True, 7200, False), (True, -7200, False), (False, 10, False)]
)
def test_without_a_hash_the_time_and_the_repository_must_agree(save, says, commit, listed, home, here, at, is_matched):
    commit("Fix", at=at)
    save("a", says.ran("git commit -qm Fix", ""), project=str(home / "shop") if here else "/srv/blog")
    assert verdicts(listed) == [("Fix", "none", "subject") if is_matched else ("Fix", None, None)]


def test_the_summary_quotes_no_prompt_unless_asked_and_keeps_text_as_text(save, says, commit, listed):
    key = "ghp_" + "a1B2" * 9
    parts = (commit("Docs", "README.md"), says.ran("pytest /home/kim/t.py", "1 failed"), commit("Ping @all `x` <b>"))
    save("a", *parts, prompt=f"Hush-hush plan, with {key}")
    out = listed("--markdown").out
    asked, run, unverified = out.split("###")[1:]
    assert "Hush" not in out
    assert "1 prompt, 2 commits" in asked
    assert "`` Ping @all `x` <b> ``: **failed**, `pytest ~/t.py`: `1 failed`" in run
    assert ("Ping" in unverified, "Docs" in unverified) == (True, False)
    quoted = listed("--markdown", "--prompts").out
    assert ("Hush-hush plan" in quoted, key in quoted) == (True, False)


def test_bad_input_is_named(save, listed, home, monkeypatch, git):
    save("a")
    assert (listed("nowhere").code, "nowhere" in listed("nowhere").err) == (1, True)
    assert listed("--", "--output=written").code == 1
    assert not (home / "shop" / "written").exists()
    assert listed("--prompts").code == 2
    monkeypatch.chdir(home)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(home.parent))
    assert "not a git repository" in listed().err


def test_a_summary_without_code_claims_no_test(commit, cli):
    commit("Explain paging", "README.md")
    summary = cli("commits", "--markdown").out
    assert "no commit changes code" in summary
    assert "passed" not in summary

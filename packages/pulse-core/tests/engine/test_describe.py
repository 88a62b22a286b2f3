import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, Message, Session
from pulse_sessions.loading import user_message
from pulse_sessions.scanning import Filters

ENGINE = Engine()


def analyse(*prompts, **fields):
    messages = (*map(user_message, prompts), Message("assistant", "On it."))
    return ENGINE.analyse(Session("s", "chat", messages, **fields))


@pytest.mark.parametrize(
    ("own", "prompts", "title"),
    [
        ("Tax rounding", ["fix the tax please"], "Tax rounding"),
        ("New session - 2026-01-01T00:00:00Z", ["fix the tax please"], "fix the tax please"),
        (None, ["Implement the following plan:\n\n# Plan: Round tax\n\n## Context"], "Round tax"),
        (None, ["Fix [the tax bug](https://example.org/7) today"], "Fix the tax bug today"),
        (None, ["Implement the following plan:\n\nRound the tax.\n## Context"], "Round the tax. ## Context"),
        (None, ["<system_instruction>Work here.</system_instruction> fix the tax"], "fix the tax"),
        (None, ["hi", "/clear", "[Image #1] why so wide?"], "why so wide?"),
        (None, ["go on", "請修正稅額的計算方式"], "請修正稅額的計算方式"),
        (None, ["/review 12", "now fix them all"], "/review 12"),
        (None, ["/commit", "yes"], "/commit"),
        (None, [], "On it."),
    ],
)
def test_titles(own, prompts, title):
    assert analyse(*prompts, title=own).title == title


@pytest.mark.parametrize(
    "folder",
    [
        "/home/dev/shop",
        "/srv/shop/",
        "/home/dev/code/shop/.worktrees/sam/tax",
        "/home/dev/shop/.claude/worktrees/brave-owl/src",
        "/home/dev/shop/.conductor/oslo",
        "/home/dev/shop/worktrees/tax",
        "/home/dev/shop/worktrees/fix/tax",
        "/home/dev/shop.worktrees/tax",
        "/home/dev/shop-fix-tax",
        "/home/dev/worktrees/shop/2026/tax",
        "/home/dev/code/wt/shop/tax",
        "/home/dev/.claude-worktrees/shop/brave-owl",
        "/Users/dev/.codex/worktrees/4b1f/shop",
        "/Users/dev/.cursor/worktrees/shop/abc",
        "/Users/dev/conductor/workspaces/shop/oslo",
        r"C:\Users\dev\.codex\worktrees\4b1f\shop",
    ],
)
def test_worktrees_share_their_repository(folder):
    analysis = analyse(project=folder, branch="fix/tax")
    assert (analysis.repository, analysis.branch, analysis.project) == ("shop", "fix/tax", folder)


@pytest.mark.parametrize("recorded", ["git@example.com:acme/shop.git", "https://u:pw@example.com/shop/", r"D:\shop"])
def test_what_the_harness_records_wins(recorded):
    assert analyse(project="/tmp/x", repository=recorded).repository == "shop"


def test_a_home_folder_is_no_repository_and_a_detached_head_no_branch():
    analysis = analyse(project="/home/dev", branch="HEAD")
    assert (analysis.repository, analysis.branch) == (None, None)


def test_a_project_filter_takes_in_worktrees_but_not_namesakes():
    folders = ["/home/dev/shop", "/home/dev/.codex/worktrees/1/shop", "/home/dev/shop-tax", "/srv/shop", "/srv/mall"]
    analyses = [analyse(project=folder, branch="tax") for folder in folders]
    assert [Filters(projects=("/home/dev/shop",)).matches(each) for each in analyses] == [True] * 3 + [False] * 2
    assert [Filters(projects=("shop",)).matches(each) for each in analyses] == [True] * 4 + [False]


@given(st.lists(st.sampled_from(["", ".codex", "worktrees", ".worktrees", "conductor", "workspaces", "a-wt", "b"])))
def test_a_repository_is_named_after_a_part_of_its_path(parts):
    folder = "/".join(parts)
    name = analyse(project=folder, branch="b").repository
    assert (name and name in folder) or not any(parts)

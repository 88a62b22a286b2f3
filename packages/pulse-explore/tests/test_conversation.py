"""The parts that turn a session into rows, and the first scan's progress."""

import os
import shlex

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, Message, Session
from pulse_sessions.loading import tool_call
from pulse_sessions.scanning import Filters
from pulse_sessions.text import printable
from pulse_sessions_explore.conversation.conversation import Conversation
from pulse_sessions_explore.conversation.markdown import markdown
from pulse_sessions_explore.conversation.proof import proof_runs, shortened
from pulse_sessions_explore.conversation.resume import resume_command
from pulse_sessions_explore.web.history import History

ENGINE = Engine()
TAGS = {"p", "ul", "ol", "li", "blockquote", "strong", "em", "s", "code", "pre", "hr", "a", "table", "thead", "tbody"}
TAGS |= {"tr", "th", "td", *(f"h{level}" for level in range(1, 7))}
PIECES = [
    "*",
    "**",
    "`",
    "```",
    "\n",
    "\n\n",
    "> ",
    "- ",
    "1. ",
    "# ",
    "[a](",
    ")",
    "!",
    "<b>",
    "|",
    "-",
    "a ",
    "&#8238;",
]


def conversation(*messages):
    session = Session("s", "chat", messages)
    return Conversation(ENGINE.analyse(session), session, ENGINE)


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_markdown_gives_only_known_tags_and_printable_text(text):
    pending = markdown(text)
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            assert printable(node) == node
        else:
            assert node[0] in TAGS
            pending += node[1:]


@given(st.integers(0, 3000), st.integers(0, 3000), st.integers(40, 2000))
def test_shortening_keeps_the_proof(before, after, limit):
    short = shortened("x " * before + "the build,\n  is *red*" + " y" * after, limit, proof_runs(["the build is red…"]))
    assert "the build,\n  is *red*" in short
    assert len(short) < limit + 450


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant", "tool", "system"]), st.booleans(), st.integers(0, 2))))
def test_every_position_leads_to_a_row_in_the_app_and_in_an_excerpt(shapes):
    messages = [Message("user", "go")]
    for at, (role, has_text, count) in enumerate(shapes * 3):
        calls = tuple(tool_call(f"{at} {n}", "bash", {"command": "ls"}) for n in range(count * (role == "assistant")))
        messages.append(
            Message(role, "text" * has_text, calls=calls, call_id=f"{at - 1} 0" if role == "tool" else None)
        )
    whole = conversation(*messages)
    rows, excerpt = whole.rows(0, 10**6), whole.excerpt()
    for position, message in enumerate(messages):
        if message.text or message.calls:
            assert position in rows[whole.outline()["rowAt"][position]]["positions"]
            shown = excerpt["rows"][excerpt["rowAt"][position]]["positions"]
            assert shown[0] <= position <= shown[-1]


def test_a_patch_keeps_its_order_and_context():
    patch = "*** Begin Patch\n*** Update File: a.py\n@@\n keep\n-old\n+new\n@@ def f\n+more\n"
    patch += "*** Delete File: b.py\n*** End Patch"
    (row,) = conversation(Message("assistant", calls=(tool_call("1", "apply_patch", {"input": patch}),))).rows(0, 9)
    assert row["diffs"] == [["a.py", " keep\n-old\n+new\n@ def f\n+more"], ["b.py", "@ deleted"]]
    assert (row["added"], row["removed"]) == (2, 1)


@pytest.mark.parametrize("padding", [0, 250_000], ids=["at once", "row by row"])
def test_a_password_known_from_one_message_is_hidden_in_all(padding):
    edit = tool_call("1", "Edit", {"path": "a.py", "old_string": "x", "new_string": "hunter2Zebra99"})
    rows = conversation(
        Message("user", "try hunter2Zebra99"),
        Message("assistant", calls=(edit,)),
        Message("tool", "no hunter2Zebra99", call_id="1", outcome="refused", user_words="not hunter2Zebra99"),
        Message("assistant", "word " * padding + "\npassword=hunter2Zebra99"),
    ).rows(0, 2)
    assert "hunter2" not in str(rows)
    assert str(rows).count("[REDACTED") == 4
    assert (rows[1]["positions"], rows[1]["outcome"]) == ((1, 2), "refused")


def test_a_resume_command_runs_nothing_else():
    analysis = ENGINE.analyse(Session("s1", "claude-code", (Message("user", "hi"),), project="/a b/$(x); y"))
    assert shlex.split(resume_command(analysis)) == ["cd", "/a b/$(x); y", "&&", "claude", "--resume", "s1"]
    for change in ({"session_id": "--help"}, {"session_id": "a; b"}, {"project": "/a\nb"}, {"parent_id": "p"}):
        assert resume_command(attrs.evolve(analysis, **change)) is None


def test_the_first_scan_shows_the_newest_files_before_the_rest(save, home, monkeypatch):

    for number in range(30):
        os.utime(save(f"s{number}"), (number, number))
    history, seen = History([home / "runs"], Filters(), ENGINE, dict), []
    publish = history._publish

    def watched(*arguments):
        publish(*arguments)
        seen.append((history.progress, {each.analysis.session_id for each in history.snapshot.sessions.values()}))

    monkeypatch.setattr(history, "_publish", watched)
    history._first_scan()
    assert seen == [((24, 30), {f"s{n}" for n in range(6, 30)}), ((30, 30), {f"s{n}" for n in range(30)})]

import contextlib
import json
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import load

TOKENS = {"input": 30, "output": 2, "reasoning": 1}
SCHEMA = """
DROP TABLE IF EXISTS session_v2; DROP TABLE IF EXISTS session_message;
CREATE TABLE session_v2 (id, title, version, time_updated);
CREATE TABLE session_message (id, session_id, type, seq, data);
"""


def reply(*content, **fields):
    return "assistant", {"model": {"id": "m", "providerID": "p"}, "content": content, "tokens": TOKENS, **fields}


def tool(**state):
    return {"type": "tool", "id": "c", "name": "shell", "state": {"input": {"command": "make"}, **state}}


def read(sessions, registry, path="opencode.db"):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for name, messages in sessions.items():
            database.execute("INSERT INTO session_v2 VALUES (?, 'Oven', '2.2.5', 9e12)", (name,))
            rows = [(f"msg_{n}", name, kind, n, json.dumps(data)) for n, (kind, data) in enumerate(messages)]
            database.executemany("INSERT INTO session_message VALUES (?, ?, ?, ?, ?)", reversed(rows))
    return load(path, registry=registry)


def test_a_conversation(registry):
    messages = [
        *(("user", {"text": "Bake."}), ("synthetic", {"text": "Moved."}), ("shell", {"command": "ls"})),
        reply(tool(status="completed", content=[{"type": "text", "text": "no"}], metadata={"exit": 2})),
        ("compaction", {"status": "completed", "summary": "So far", "tokens": TOKENS}),
        *(reply(error={"type": "aborted"}), ("idle", {"outcome": "interrupted"}), ("user", {"text": "Again."})),
        ("idle", {"outcome": "failed", "error": {"type": "provider.auth", "message": "No key"}}),
    ]
    (session,) = read({"ses_a": messages}, registry)
    roles = ["user", "system", "assistant", "tool", "compaction", "interrupt", "user", "provider_error"]
    assert [message.event or message.role for message in session.messages] == roles
    assert (session.messages[3].exit_code, session.title, session.harness_version) == (2, "Oven", "2.2.5")
    assert [(usage.model, usage.output_tokens) for usage in session.usage] == [("m", 3)] * 3


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("tool.execution", "No such file", ("failed", "")),
        ("aborted", "Tool execution interrupted", ("refused", "")),
        ("permission.rejected", "Permission denied: shell", ("blocked", "")),
        ("permission.rejected", "use ninja", ("refused", "use ninja")),
    ],
)
def test_outcomes(registry, kind, text, expected):
    (session,) = read({"ses_a": [reply(tool(status="error", error={"type": kind, "message": text}))]}, registry)
    assert (session.messages[1].outcome, session.messages[1].user_words) == expected


def test_an_upgraded_database_gives_each_session_once(writers, story, save, registry):
    path = save(writers["opencode database"](story), "opencode.db")
    (old,) = load(path, registry=registry)
    new = {"ses_new": [("user", {"text": "New."})]}
    for copied, first_prompt in (([], old.messages[0].text), ([("user", {"text": "Copied."})], "Copied.")):
        found = [(each.id, each.messages[0].text) for each in read({old.id: copied, **new}, registry, path)]
        assert sorted(found) == sorted([(old.id, first_prompt), ("ses_new", "New.")])


ODD = st.sampled_from([None, 3, "x", [], [[]], {}, {"type": []}])
FIELDS = st.sampled_from(["text", "files", "time", "model", "content", "tokens", "error", "status", "outcome"])
KINDS = st.sampled_from(["user", "assistant", "compaction", "idle", "skill"])


@pytest.mark.filterwarnings("ignore:.*skipped")
@given(st.lists(st.tuples(KINDS, st.dictionaries(FIELDS, ODD)), max_size=4), ODD)
def test_odd_values_never_cost_the_good_rows(registry, odd_rows, odd):
    messages = [("user", {"text": "Bake."}), *odd_rows, reply(tool(status="error", error=odd, content=odd))]
    assert read({"ses_a": messages}, registry)[0].messages[0].text == "Bake."

import contextlib
import json
import sqlite3

import pytest
from pulse_sessions import load, resolve


@pytest.fixture
def export(writers, story):
    return json.loads(writers["opencode export"](story))


def roles(session):
    return [message.event or message.role for message in session.messages]


def test_a_revert_drops_turns_but_not_their_tokens(read, export):
    export["info"]["revert"] = {"messageID": "msg_0003"}
    (session,) = read(export)
    assert (roles(session), len(session.usage)) == (["user", "assistant", "tool", "tool", "assistant"], 3)
    export["info"]["revert"] = {"messageID": "msg_0001", "partID": "prt_000103"}
    assert roles(read(export)[0]) == ["user", "assistant", "tool"]


@pytest.mark.parametrize(
    ("tool", "state", "outcome"),
    [
        ("bash", {"status": "completed", "metadata": {"exitCode": 3}}, "failed"),
        ("bash", {"status": "completed", "output": "Error: none", "metadata": {"exit": 0}}, "ok"),
        ("bash", {"status": "completed", "metadata": {"exit": 1.0}}, "failed"),
        ("bash", {"status": "completed", "metadata": {"exit": "-9"}}, "failed"),
        ("invalid", {"status": "completed"}, "failed"),
        ("edit", {"status": "error", "error": "Error: The user rejected permission to use this tool"}, "refused"),
        ("edit", {"status": "error", "error": "Tool execution aborted"}, "refused"),
        ("edit", {"status": "error", "error": "The user has specified a rule which prevents this"}, "blocked"),
    ],
)
def test_outcomes(read, export, tool, state, outcome):
    export["messages"][1]["parts"][2] |= {"tool": tool, "state": state}
    assert read(export)[0].messages[2].outcome == outcome


def test_what_no_person_typed_is_no_prompt(read, export):
    def entry(role, *parts, **info):
        return {"info": {"role": role, **info}, "parts": parts}

    export["messages"] = [
        entry("user", {"type": "compaction"}),
        entry("assistant", {"type": "text", "text": "So far"}, summary=True),
        entry("user", {"type": "text", "text": "Continue", "synthetic": True}),
        entry("assistant", error={"name": "APIError"}),
        entry("assistant", error={"name": "MessageAbortedError"}),
        entry("user", {"type": "text", "text": "The following tool was executed by the user", "synthetic": True}),
        entry("assistant", {"type": "tool", "tool": "bash", "state": {"status": "completed"}}),
    ]
    assert roles(read(export)[0]) == ["compaction", "system", "provider_error", "interrupt", "system"]


def test_a_message_of_several_steps_is_several_replies_with_their_own_costs(read, export):
    first, second = export["messages"][1], export["messages"].pop(2)
    first["parts"] += second["parts"]
    first["parts"][-1]["cost"] = 0.25
    (session,) = read(export)
    assert roles(session).count("assistant") == 3
    assert [usage.cost_usd for usage in session.usage] == [None, 0.25, None]


def test_the_older_storage_reads_like_the_export(read, save, export, registry):
    for entry in export["messages"]:
        name = entry["info"]["id"]
        assert read(entry["info"], f"storage/message/ses_1/{name}.json") == []
        for part in entry["parts"]:
            save(part, f"storage/part/{name}/{part['id']}.json")
    (stored,) = read({"id": "ses_1", "title": "Oven"}, "storage/session/global/ses_1.json")
    (exported,) = read(export)
    assert (stored.messages, stored.usage) == (exported.messages, exported.usage)


def test_a_live_database_with_a_fork_a_subagent_and_a_damaged_row(save, writers, story, pulse, registry):
    path = save(writers["opencode database"](story), ".local/share/opencode/opencode.db")
    save({"key": "secret"}, ".local/share/opencode/auth.json")
    assert resolve(registry.loaders["opencode"].discover)() == [path]
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(
            """PRAGMA journal_mode=WAL;
            INSERT INTO session VALUES ('ses_fork', NULL, NULL, NULL, 2), ('ses_sub', 'ses_1', NULL, NULL, 3);
            INSERT INTO message SELECT id || 'f', 'ses_fork', time_created, data FROM message;
            INSERT INTO part SELECT id || 'f', message_id || 'f', 'ses_fork', time_created, data FROM part;
            INSERT INTO message VALUES ('m', 'ses_sub', 1, '{"role": "user"}'), ('torn', 'ses_sub', 2, '{"ro');
            INSERT INTO part VALUES ('p', 'm', 'ses_sub', 1, '{"type": "text", "text": "Look."}');"""
        )
        with pytest.warns(UserWarning, match="not valid JSON"):
            sessions = load(path, registry=registry)
        totals = json.loads(pulse("scan", "--json").stdout)["totals"]
    assert [session.id for session in sessions] == ["ses_sub", "ses_fork", "ses_1"]
    assert roles(sessions[0]) == ["delegation"]
    assert (totals["user_turns"], totals["tool_call_count"], totals["input_tokens"]) == (2, 2, 2400)

"""OpenClaw's files and database."""

import contextlib
import json
import sqlite3

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import analyse, load
from pulse_sessions.scanning import scan
from pulse_sessions_pi.openclaw.prompts import typed_words

SENDER = 'Sender (untrusted metadata):\n```json\n{"label": "web"}\n```\n\n'
TIME = "[Tue 2026-06-02 09:15 GMT+2] "


def entries():
    bodies = [{"role": "user", "content": "[OpenClaw heartbeat poll]"}, {"role": "user", "content": f"{TIME}Fix it."}]
    for number in range(4):
        call = {"type": "toolCall", "id": f"c{number}", "name": "exec", "arguments": {"command": "make bread"}}
        failure = {"content": "no rule to make bread", "isError": False, "details": {"exitCode": 2}}
        bodies += [{"role": "assistant", "content": [call]}, {"role": "toolResult", "toolCallId": call["id"]} | failure]
    listed = [{"type": "custom", "customType": "model-snapshot"}]
    listed += [{"type": "message", "message": body} for body in bodies]
    linked = [entry | {"id": f"e{n}", "parentId": f"e{n - 1}" if n else None} for n, entry in enumerate(listed)]
    return [{"type": "session", "version": 3, "id": "run-1", "cwd": "/bakery"}, *linked]


def write_file(agent):
    (agent / "sessions").mkdir(parents=True)
    (agent / "sessions/run-1.jsonl").write_text("\n".join(map(json.dumps, entries())))
    (agent / "sessions/run-1.trajectory.jsonl").write_text('{"type": "session.started"}')


def write_database(agent):
    """Every other row is compressed, and the last is not on the active branch."""
    (agent / "agent").mkdir(parents=True)
    abandoned = {"type": "message", "id": "x", "parentId": "e0", "message": {"role": "user", "content": "Undone."}}
    with contextlib.closing(sqlite3.connect(path := agent / "agent/openclaw-agent.sqlite")) as database, database:
        database.execute("CREATE TABLE auth_profile_store (store_json)")
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, created_at)")
        database.execute("CREATE TABLE session_transcript_active_events (session_id, active_position, event_seq)")
        for seq, entry in enumerate([*entries(), abandoned]):
            stored = (json.dumps(entry), None) if seq % 2 else (None, zstandard.compress(json.dumps(entry).encode()))
            database.execute("INSERT INTO transcript_events VALUES ('run-1', ?, ?, ?, 1)", (seq, *stored))
            if seq and entry is not abandoned:
                database.execute("INSERT INTO session_transcript_active_events VALUES ('run-1', ?, ?)", (seq, seq))
    return path


@pytest.mark.parametrize("write", [write_file, write_database])
def test_it_is_found_and_commands_fail_by_their_exit_code(home, write):
    write(home / ".openclaw/agents/main")
    with scan(jobs=1) as result:
        (analysis,) = result.analyses()
        assert result.problems == ()
    assert (analysis.harness, analysis.title, analysis.project) == ("openclaw", "Fix it.", "/bakery")
    assert (analysis.metrics.user_turns, analysis.metrics.tool_error_count) == (1, 4)
    assert "retry_loop" in {signal.name for signal in analysis.signals}


def test_the_table_of_sign_in_tokens_is_never_read(home, monkeypatch):
    path, tables, connect = write_database(home), set(), sqlite3.connect

    def note(action, table, *_):
        tables.update([table] if action == sqlite3.SQLITE_READ else [])
        return sqlite3.SQLITE_OK

    def watched(*arguments, **options):
        (connection := connect(*arguments, **options)).set_authorizer(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert analyse(load(path)[0]).status == "ok"
    assert tables == {"sqlite_master", "transcript_events", "session_transcript_active_events"}


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("System: [2026-06-02 09:15] Exec finished", None),
        ("System: [2026-06-02 09:15] Slack DM from dev: bake more", "bake more"),
        (f"{TIME}[cron:7 nightly] Check the ovens", None),
        ("System: is a word I typed", "System: is a word I typed"),
    ],
)
def test_who_spoke(text, typed):
    assert typed_words(text) == typed


@given(st.lists(st.sampled_from([SENDER, TIME, "System: [09:15] Model switched\n\n"])), st.text())
def test_labels_before_a_prompt_are_dropped(labels, words):
    assert typed_words(f"{''.join(labels)}so {words} then") == f"so {words} then"

import contextlib
import json
import sqlite3
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError, analyse, load
from pulse_sessions.loading import Source
from pulse_sessions_hermes.state import load as loader

DATA = Path(__file__).parent / "data"
SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] Earlier work.\n\n--- END OF CONTEXT SUMMARY — respond below ---"
FAILED = '{"output": "boom", "exit_code": 1, "error": null}'


def counts(session):
    m = analyse(session).metrics
    return m.user_turns, m.agent_turns, m.tool_call_count, m.tool_error_count, m.input_tokens, m.output_tokens


def spoken(session):
    return [(message.role, message.text) for message in session.messages if message.role in ("user", "assistant")]


def test_undo_compaction_branch_and_retry_as_hermes_wrote_them(recorded):
    sessions = {session.id[-6:]: session for session in load(recorded)}
    assert {name: counts(session) for name, session in sessions.items()} == {
        "aa891f": (4, 9, 6, 2, 8000, 500),
        "c66c68": (5, 9, 5, 2, 8800, 550),
        "8c62c0": (1, 1, 0, 0, 800, 50),
        "527e7e": (2, 3, 0, 0, 3200, 200),
    }
    assert list(sessions) == ["527e7e", "8c62c0", "c66c68", "aa891f"]
    assert spoken(sessions["527e7e"])[0] == ("user", "Summarize the change.")
    assert sessions["527e7e"].skills == sessions["aa891f"].skills == ("tidy",)
    assert {(session.cost_usd, session.parent_id) for session in sessions.values()} == {(None, None)}


def test_copies_that_kept_their_timestamps():
    (session,) = load(DATA / "compaction-copies.db")
    assert counts(session) == (3, 5, 2, 1, 2400, 130)


def test_hermes_home_selects_a_live_database_that_is_all_in_its_log(pulse, home, open_state, monkeypatch):
    with open_state(home / "work profile" / "state.db") as state:
        state.session("s1")
        state.add("user", "Hello")
        state.add("assistant", "Hi")
        assert state.path.stat().st_size <= 4096
        monkeypatch.setenv("HERMES_HOME", str(state.path.parent))
        assert json.loads(pulse("--json").stdout)["session_id"] == "s1"


def test_the_fewest_columns_of_any_schema(home):
    with contextlib.closing(sqlite3.connect(home / "old.db")) as database:
        database.executescript("""
            CREATE TABLE sessions (id, model, last_activity_at);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_name);
            INSERT INTO sessions VALUES ('s', 'm', 1700000000);
            INSERT INTO messages VALUES (1, 's', 'user', 'Go', NULL, NULL),
                (2, 's', 'assistant', NULL, '[{"name": "terminal"}]', NULL),
                (3, 's', 'tool', '{"error": "no"}', NULL, 'terminal'), (4, 's', 'assistant', 'Hm', '[{', NULL);""")
    with pytest.warns(UserWarning, match="tool calls that are not valid JSON"):
        (session,) = load(home / "old.db")
    assert counts(session) == (1, 2, 1, 1, None, None)


def test_another_database_is_refused_by_name(home):
    with contextlib.closing(sqlite3.connect(home / "other.db")) as database:
        database.execute("CREATE TABLE notes (id)")
    with pytest.raises(PulseError, match="not a Hermes database"):
        load(home / "other.db", format="hermes")


def test_only_what_a_person_typed_is_a_turn(state):
    state.session("s")
    state.add("user", '\x00json:[{"type": "text", "text": "See this"}, {"type": "image_url"}]')
    state.add("user", "[Note: model was just switched from a to b.]\n\nGo on")
    state.add("user", "scaffolding", display_kind="hidden")
    state.add("user", "A summary without its mark", _compressed_summary=1)
    state.add("session_meta", None)
    for text in (
        "[Pulse] A note.",
        "[System: Continue now.]",
        "You've reached the maximum number of tool-calling iterations",
    ):
        state.add("user", text)
    steer = "\n\n[OUT-OF-BAND USER MESSAGE — from the user]\nUse tabs\n[/OUT-OF-BAND USER MESSAGE]"
    state.result("lost", FAILED + steer)
    state.add("user", "continue")
    state.add("user", "continue")
    (session,) = load(state.path)
    assert [text for _, text in spoken(session)] == ["See this", "Go on", "Use tabs", "continue", "continue"]


@pytest.mark.parametrize(
    ("tool", "stored", "outcome"),
    [
        ("terminal", '{"output": "Error: only text", "exit_code": 0, "error": null}', "ok"),
        ("terminal", FAILED, "failed"),
        ("patch", '{"success": false}', "failed"),
        (
            "web_search",
            '<untrusted_tool_result source="w">\nData.\n\n{"error": "x"}\n</untrusted_tool_result>',
            "failed",
        ),
        ("terminal", '{"output": "", "exit_code": -1, "error": "BLOCKED: User denied this command."}', "refused"),
        ("terminal", '{"output": "", "exit_code": -1, "error": "BLOCKED (hardline): no."}', "blocked"),
        ("terminal", '{"output": "", "exit_code": -1, "error": "", "status": "pending_approval"}', "blocked"),
        ("terminal", '{"output": "BLOCKED tests: 2", "exit_code": 1, "error": null}', "failed"),
        ("terminal", '{"output": "a\\n[Command interrupted]", "exit_code": 130, "error": null}', "refused"),
        ("patch", "[Tool execution cancelled — patch was skipped due to user interrupt]", "refused"),
    ],
)
def test_how_a_call_went(state, tool, stored, outcome):
    state.session("s")
    state.call(tool, stored)
    assert load(state.path)[0].messages[-1].outcome == outcome


@pytest.mark.parametrize(
    ("clean", "noted"),
    [
        ('{"error": "no"}', '{"error": "no", "pulse": "[Pulse] Stop \\"now\\"."}\n\n[Tool loop warning: x; count=3]'),
        ("Error: no", "Error: no\n\n[Pulse] Stop."),
    ],
)
def test_notes_to_the_agent_are_not_tool_output(state, clean, noted):
    state.session("s")
    state.call("read_file", noted)
    result = load(state.path)[0].messages[-1]
    assert (result.text, result.outcome) == (clean, "failed")


def test_a_sub_agent_has_a_parent_and_no_user(state):
    state.session("child", parent_session_id="main", model_config='{"_delegate_from": "main"}')
    state.add("user", "Find the bug")
    (session,) = load(state.path)
    assert (session.parent_id, session.interactive, session.messages[0].event) == ("main", False, "delegation")


def test_a_continuation_leaves_out_what_it_copied(state):
    state.session("first", end_reason="compression", ended_at=state.clock + 20)
    for role, text in [("user", "a"), ("assistant", "b"), ("user", "c"), ("assistant", "d")]:
        state.add(role, text)
    state.session("second", parent_session_id="first")
    for role, text in [("user", "a"), ("assistant", SUMMARY), ("user", "c"), ("assistant", "d")]:
        state.add(role, text, after=1e-6)
    state.add("user", "c")
    second, first = load(state.path)
    assert (spoken(second), second.parent_id, len(first.messages)) == ([("user", "c")], None, 4)


def test_a_short_prompt_that_opens_and_closes_a_context_is_no_copy(state):
    state.session("s")
    for role, text in [("user", "continue"), ("assistant", "Done."), ("user", "continue")]:
        state.add(role, text, active=0, compacted=1)
    state.add("assistant", SUMMARY)
    state.add("user", "continue", after=1e-6)
    assert [text for _, text in spoken(load(state.path)[0])] == ["continue", "Done.", "continue"]


def test_a_prompt_typed_again_on_a_branch_after_an_undo_is_its_own(state):
    state.session("trunk")
    state.add("user", "a")
    state.add("user", "b", active=0)
    state.session("branch", parent_session_id="trunk", model_config='{"_branched_from": "trunk"}')
    state.add("user", "a", after=0.005)
    state.add("user", "b")
    assert spoken(load(state.path)[0]) == [("user", "b")]


@pytest.mark.parametrize(
    ("columns", "cost"),
    [
        ({"estimated_cost_usd": 0.0, "cost_status": "unknown"}, None),
        ({"estimated_cost_usd": 0.5, "actual_cost_usd": 0.0, "cost_status": "estimated"}, 0.5),
        ({"estimated_cost_usd": 0.5, "actual_cost_usd": 0.4}, 0.4),
    ],
)
def test_cost(state, columns, cost):
    state.session("s", **columns)
    state.add("user", "a")
    assert load(state.path)[0].cost_usd == cost


_ACTIONS = st.one_of(
    st.tuples(st.just("turn"), st.sampled_from(["go", "more"])),
    st.tuples(st.just("turn"), st.sampled_from(["go", "more"])),
    st.tuples(st.just("undo"), st.none()),
    st.tuples(st.just("compact"), st.tuples(st.integers(0, 3), st.integers(1, 4), st.booleans(), st.booleans())),
)


def _compact(state, context, head, tail, keeps_times, merges):
    """Gives the new context. Its entries are a row's id, role, text and time, and the message that it stands for."""
    state.connection.execute("UPDATE messages SET active = 0, compacted = 1 WHERE active")
    state.clock += 5
    batch = [*context[:head], *([] if merges else [(0, "user", SUMMARY, None, None)]), *context[-tail:]]
    written = []
    for position, (_, role, text, time, message) in enumerate(batch):
        merged = f"[PRIOR CONTEXT — x]\n{text}\n\n[END OF PRIOR CONTEXT — y]\n\n{SUMMARY}"
        time = time if keeps_times and time else state.clock + 1e-6
        row = state.add(role, merged if merges and position == head else text, after=1e-6, timestamp=time)
        written.append((row, role, text, time, None if merges and position == head else message))
    return written


@given(st.lists(_ACTIONS, min_size=6, max_size=25))
def test_any_mix_of_turns_undos_and_compactions_gives_each_live_message_once(open_state, actions):
    with tempfile.TemporaryDirectory() as folder, open_state(Path(folder, "state.db")) as state:
        state.session("s")
        context, expected = [], []
        for number, (action, detail) in enumerate([("turn", "start"), *actions]):
            if action == "turn":
                for role, text in (("user", detail), ("assistant", f"reply {number}")):
                    expected.append((number, role, text))
                    context.append((state.add(role, text), role, text, state.clock, expected[-1]))
            elif action == "undo" and len(expected) > 2 and [entry[4] for entry in context[-2:]] == expected[-2:]:
                state.connection.execute("UPDATE messages SET active = 0 WHERE id >= ? AND active", (context[-2][0],))
                del context[-2:], expected[-2:]
            elif action == "compact" and len(context) > detail[0] + detail[1]:
                keeps_no_summary = all(entry[4] for entry in (*context[: detail[0]], *context[-detail[1] :]))
                context = _compact(state, context, *detail) if keeps_no_summary else context
        (session,) = loader.load(Source(state.path))
        assert spoken(session) == [message[1:] for message in expected]


_VALUES = st.one_of(
    st.none(),
    st.integers(-5, 5),
    st.floats(),
    st.binary(max_size=8),
    st.text(max_size=8),
    st.sampled_from(["user", "tool", "assistant", "\x00json:{", "[1, {}]", '{"name": "x"}', SUMMARY, "[PRIOR CONTEXT"]),
)


@given(st.lists(st.lists(_VALUES, min_size=6, max_size=6), max_size=6), st.lists(_VALUES, min_size=5, max_size=5))
def test_odd_values_never_cost_the_good_rows(open_state, rows, session):
    with tempfile.TemporaryDirectory() as folder, open_state(Path(folder, "state.db")) as state:
        names = ("model", "model_config", "started_at", "input_tokens", "estimated_cost_usd")
        state.session("s", **dict(zip(names, session, strict=True)))
        state.add("user", "The good row")
        for role, content, *rest in rows:
            state.add(
                role, content, **dict(zip(("tool_calls", "tool_call_id", "timestamp", "active"), rest, strict=True))
            )
        (loaded,) = loader.load(Source(state.path))
        assert loaded.messages[0].text == "The good row"


def test_side_jobs_add_to_the_cost(recorded):
    with contextlib.closing(sqlite3.connect(recorded)) as database, database:
        database.execute("UPDATE sessions SET actual_cost_usd = 0.5")
        database.execute("UPDATE session_model_usage SET estimated_cost_usd = 0.25")
    costs = {session.id[-6:]: session.cost_usd for session in load(recorded)}
    assert (costs["aa891f"], costs["8c62c0"]) == (0.75, 0.5)

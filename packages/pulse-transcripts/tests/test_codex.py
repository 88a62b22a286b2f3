import json
import shutil
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, load
from pulse_sessions.scanning import scan

DATA = Path(__file__).parent / "data" / "codex"
ENGINE = Engine()


def uuid7(second):
    return f"{1767225600000 + 1000 * second:012x}70008000000000000000"


def record(kind, **payload):
    return {"timestamp": "2026-01-01T00:01:00Z", "type": kind, "payload": payload}


def turn(second, text, total):
    usage = {
        "total_token_usage": {"input_tokens": total},
        "last_token_usage": {"input_tokens": 100, "output_tokens": 1},
    }
    return [
        record("event_msg", type="task_started", turn_id=uuid7(second)),
        record("response_item", type="message", role="user", content=[{"text": text}]),
        record("event_msg", type="user_message", message=text),
        record("response_item", type="message", role="assistant", content=[{"text": "ok"}]),
        record("event_msg", type="token_count", info=usage),
    ]


def read(*records):
    Path("r.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    (session,) = load("r.jsonl", registry=ENGINE.registry)
    return session


def summary(session):
    return [m.text for m in session.messages if m.role == "user"], sum(usage.input_tokens for usage in session.usage)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("rollout.jsonl", (3, 5, 2, 5600, 350)),
        ("codex-cumulative-tokens.jsonl", (2, 1, 0, 1600, 110)),
        ("codex-compressed.jsonl.zst", (1, 1, 1, 1100, 60)),
        ("codex-item-completed.jsonl", (2, 2, 1, 2500, 80)),
    ],
)
def test_counts(name, counts):
    metrics = ENGINE.analyse(*load(DATA / name)).metrics
    assert (metrics.user_turns, metrics.tool_call_count, metrics.tool_error_count) == counts[:3]
    assert (metrics.input_tokens, metrics.output_tokens) == counts[3:]


def test_a_rollout_written_by_the_real_program():
    analysis = ENGINE.analyse(*load(DATA / "rollout.jsonl"))
    metrics = analysis.metrics
    assert (metrics.agent_turns, metrics.cache_read_tokens, metrics.cost_usd) == (7, 1400, None)
    assert (analysis.model, analysis.interactive) == ("mock-model", False)


@pytest.mark.parametrize(("origin", "prompts"), [("cli", ["own"]), ({"subagent": "review"}, [])])
def test_a_fork_leaves_out_its_parents_history(origin, prompts):
    session = read(
        record("session_meta", id=uuid7(60), forked_from_id=uuid7(0), source=origin),
        record("session_meta", id=uuid7(0)),
        *turn(1, "inherited", 100),
        *turn(61, "own", 200),
    )
    assert summary(session) == (prompts, 100)
    assert session.id == uuid7(60)


def test_a_rollback_drops_turns_but_not_tokens():
    rollback = record("event_msg", type="thread_rolled_back", num_turns=1)
    session = read(*turn(1, "kept", 100), *turn(2, "regretted", 200), rollback, *turn(3, "better", 300))
    assert summary(session) == (["kept", "better"], 300)


def test_a_reset_counter_and_a_repeated_prompt_still_count():
    assert summary(read(*turn(1, "go on", 500), *turn(2, "go on", 100))) == (["go on", "go on"], 200)


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ('{"output": "no", "metadata": {"exit_code": 2}}', "failed"),
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nError: this is only a log\nExit code: 1", "ok"),
        ("Chunk ID: a\nWall time: 1 seconds\nProcess running with session ID 7\nOutput:\n", "ok"),
        ("exec command rejected by user", "refused"),
    ],
)
def test_outcomes(output, outcome):
    call = record("response_item", type="function_call", name="shell", call_id="c", arguments='{"command": ["make"]}')
    session = read(call, record("response_item", type="function_call_output", call_id="c", output=output))
    assert session.messages[1].outcome == outcome


def test_a_rollout_and_its_compressed_twin_are_one_session(home):
    folder = home / ".codex" / "sessions" / "2026"
    folder.mkdir(parents=True)
    shutil.copy(DATA / "rollout.jsonl", folder)
    (folder / "rollout.jsonl.zst").write_bytes(zstandard.compress((DATA / "rollout.jsonl").read_bytes()))
    with scan(engine=ENGINE) as found:
        assert (found.totals.sessions, found.totals.user_turns) == (1, 3)


@pytest.mark.filterwarnings("ignore:.*skipped")
@given(st.data())
def test_no_value_of_another_type_breaks_it(data):
    records = [json.loads(line) for line in (DATA / "codex-item-completed.jsonl").read_text().splitlines()]
    for _ in range(4):
        holder = data.draw(st.sampled_from(records[7:]))["payload"]
        key = data.draw(st.sampled_from(sorted(holder)))
        while holder[key] and isinstance(holder[key], dict) and data.draw(st.booleans()):
            holder = holder[key]
            key = data.draw(st.sampled_from(sorted(holder)))
        holder[key] = data.draw(st.sampled_from([None, 3, 1.5, "", "x", True, [], [[]], {}]))
    session = read(*records)
    assert summary(session)[0][0] == "Build the price list."
    assert not ENGINE.analyse(session).engine.failed


def test_no_sidecar_is_written_among_rollouts_however_the_path_is_spelt(pulse, home):
    folder = home / ".codex" / "sessions"
    folder.mkdir(parents=True)
    (home / "work").mkdir()
    shutil.copy(DATA / "rollout.jsonl", folder)
    assert pulse("--file", "work/../.codex/sessions/rollout.jsonl", "--sink", "sidecar").returncode == 1
    assert [path.name for path in folder.iterdir()] == ["rollout.jsonl"]


def spent(response, tokens):
    return record("token_usage_record", turn_id="t", response_id=response, usage={"input_tokens": tokens})


def test_usage_records_replace_the_running_total_from_where_they_begin():
    fast = record("event_msg", type="thread_settings_applied", thread_settings={"service_tier": "priority"})
    session = read(*turn(1, "old", 100), spent("a", 100), *turn(2, "new", 200), fast, spent("compaction", 7))
    found = [(usage.input_tokens, usage.id, usage.tier) for usage in session.usage]
    assert found == [(100, None, None), (100, "t/a", None), (7, "t/compaction", "priority")]


def test_a_thread_continued_in_a_second_file_is_one_session(home):
    thread = "01900000-0000-7000-8000-000000000001"
    base = {"thread_id": thread, "end_ordinal_exclusive": 7}
    first = [record("session_meta", id=thread), spent("a", 10), *turn(1, "one", 10)]
    second = [record("session_meta", id=thread, history_base=base), spent("b", 20), *turn(2, "two", 30)]
    for name, records in ((f"01/rollout-1-{thread}", first), (f"02/rollout-2-{thread}_b", second)):
        (path := home / f".codex/sessions/2026/01/{name}.jsonl").parent.mkdir(parents=True)
        path.write_text("".join(json.dumps(each | {"ordinal": n}) + "\n" for n, each in enumerate(records)))
    with scan(engine=ENGINE) as found:
        assert (found.totals.sessions, found.totals.user_turns, found.totals.input_tokens) == (1, 2, 30)


def test_approving_a_plan_agrees_to_it():
    plan = record("event_msg", type="item_completed", item={"type": "Plan", "text": "# Drop the cache"})
    session = read(*turn(1, "plan it", 100), plan, *turn(2, "Implement the plan.", 200))
    assert [m.agreed_to for m in session.messages if m.role == "user"] == ["", "# Drop the cache"]

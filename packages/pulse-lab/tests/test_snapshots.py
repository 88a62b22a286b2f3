import hashlib
import json
from collections import Counter
from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Message, Registry, Session, ToolCall, Usage, load
from pulse_sessions.loading import Source
from pulse_sessions.testing import agent, chat, shell, user
from pulse_sessions_lab.snapshots import codec
from pulse_sessions_lab.snapshots.codec import write_snapshot
from pulse_sessions_lab.snapshots.selection import PAIRED_SIGNALS, Candidate, draw, positives

REGISTRY = Registry.discover()
TEXT = st.text(max_size=8)
ARGUMENTS = st.dictionaries(TEXT, TEXT | st.integers() | st.lists(st.none() | TEXT, max_size=2), max_size=2)
CALLS = st.lists(st.builds(ToolCall, TEXT, TEXT, st.just("shell"), ARGUMENTS), max_size=2).map(tuple)
RESULT = st.builds(Message, st.just("tool"), TEXT, outcome=..., exit_code=..., call_id=st.none() | TEXT)
MESSAGE = st.builds(Message, role=..., text=TEXT, event=..., calls=CALLS, results=st.just(()) | st.tuples(RESULT))


@given(st.lists(MESSAGE, max_size=4), st.booleans())
def test_a_snapshot_loads_as_the_session_it_was_made_from(messages, flag):
    usage = (Usage("m", 3, cost_usd=0.1, id="u"),)
    session = Session("s", "pi", tuple(messages), usage=usage, recorded_trace=flag, skills=("a",), details={"k": [1]})
    path, _ = write_snapshot(Path("corpus"), session, "chat")
    assert hashlib.sha256(path.read_bytes()).hexdigest()[:16] == path.stem
    # Not through `load`, which adds to `not_understood` when random calls have no results.
    assert list(codec.load(Source(path))) == [session]


def test_a_snapshot_keeps_every_field_and_counts_its_gaps_once(snapshot):
    calls = [Message("assistant", calls=(ToolCall(f"c{n}", "bash", "shell", {}),)) for n in range(4)]
    messages = (*calls, Message("user", "go on", user_words="a", agreed_to="b"))
    usage = (Usage("m", timestamp=1e9, cache_write_1h_tokens=2, tier="fast"),)
    newer = {"title": "t", "repository": "r", "branch": "b", "harness_version": "1", "has_exit_codes": False}
    session = Session("s", "pi", messages, usage=usage, **newer)
    with pytest.warns(UserWarning, match="without a readable result"):
        (first,) = load(snapshot("one", session), registry=REGISTRY)
    with pytest.warns(UserWarning, match="without a readable result"):
        (second,) = load(snapshot("two", first), registry=REGISTRY)
    assert attrs.evolve(first, path=None, not_understood={}) == session
    assert second.not_understood == first.not_understood == {"tool call without a readable result": 4}


def test_a_snapshot_is_also_plain_chat(snapshot):
    path = snapshot("corpus", chat(user("list"), shell("ls", "a.py"), agent("One file.")))
    (session,) = load(path, format="chat", registry=REGISTRY)
    assert [message.text for message in session.messages] == ["list", "", "a.py", "One file."]
    assert session.messages[1].calls[0].arguments == {"command": "ls"}


def test_exporting_again_adds_only_what_grew(lab, record, write):
    grown = record("a", ended_at=2e9)
    write("runs/all.jsonl", grown, record("b", 70, ended_at=1e9))
    assert lab("corpus", "export", "runs", "--limit", 1, "--json").json["written"] == 1
    assert lab("corpus", "export", "--db", "runs/all.jsonl", "--json").json["unchanged"] == 1
    grown["messages"] += record("a", 90)["messages"]
    lab("corpus", "export", write("runs/all.jsonl", grown))
    assert [(s["session_id"], s["message_count"]) for s in lab("corpus", "list", "--json").json] == [
        ("a", 12),
        ("b", 6),
    ]
    assert lab("corpus", "list", "--all").out.count("superseded") == 1
    assert lab("costs", "--json").json["chat"]["sessions"] == 2


def test_a_manifest_is_frozen_and_repeatable(lab, folder):
    lab("corpus", "export", folder("runs", [100, 100, 100, 90, 80, 70]))
    select = ("corpus", "select", "--n-core", 2, "--n-enriched", 9, "--json")
    assert lab(*select, "--stats").json["strata"]["pool"]["n"] == 6
    assert not Path("corpus/manifests").exists()
    first, second = lab(*select).json, lab(*select).json
    assert first["members"] == second["members"] == json.loads(Path(first["path"]).read_text())["members"]
    assert first["path"] != second["path"]
    assert "the enriched stratum has 0 of 10 sessions with premature_stop" in first["shortfalls"]
    for member in first["members"]:
        file = Path(first["path"]).parent / first["corpus"] / member["file"]
        assert hashlib.sha256(file.read_bytes()).hexdigest() == member["sha256"]
    assert lab(*select, "--out", first["path"]).code == 2
    file.write_text(file.read_text().replace("answer 0", "edited"))
    assert (lab(*select).code, lab("corpus", "list").code, lab("corpus", "list", "--corpus", "none").code) == (2, 2, 1)


def test_the_originals_snapshots_are_read_and_its_index_kept(lab, record, write, folder):
    old = {"schema": "pulse-corpus-snapshot/v1", "session_id": "old", "messages": record("old", 80)["messages"]}
    write("corpus/0123456789abcdef.json", old), write("corpus/index.json", {"schema": "pulse-corpus-index/v1"})
    lab("corpus", "export", folder("runs", [90]))
    assert {member["session_id"] for member in lab("corpus", "select", "--json").json["members"]} == {"old", "runs-0"}
    assert json.loads(Path("corpus/index.json.1").read_text()) == {"schema": "pulse-corpus-index/v1"}


def test_newer_files_are_refused(lab, folder, write):
    write("corpus/index.json", {"format_version": 2})
    assert "newer Pulse" in lab("corpus", "export", folder("runs", [90])).err
    newer = write("new.json", {"format_version": 2, "schema": "pulse-corpus-snapshot/v1"})
    assert "newer Pulse" in lab("--file", newer).err


SIGNALS = st.sets(st.sampled_from([*PAIRED_SIGNALS, "other"])).map(tuple)


@given(st.lists(st.tuples(st.sampled_from("abc"), SIGNALS), min_size=1, max_size=40), st.integers(0, 20), st.integers())
def test_the_strata_are_disjoint_proportional_and_reach_the_floor(kinds, n_core, seed):
    pool = [Candidate(str(number), str(number), "", task, signals) for number, (task, signals) in enumerate(kinds)]
    strata = draw(pool, n_core, 6, 3, seed)
    core, enriched = strata["core"], strata["enriched"]
    assert strata == draw(pool[::-1], n_core, 6, 3, seed)
    assert len({*core, *enriched}) == min(n_core, len(pool)) + len(enriched)
    for task, count in Counter(each.task_type for each in pool).items():
        assert sum(each.task_type == task for each in core) == pytest.approx(count * len(core) / len(pool), abs=0.999)
    available = positives([each for each in pool if each not in core])
    assert all(count >= min(3, available[name]) for name, count in positives(enriched).items())
    blind = draw([attrs.evolve(each, signals=()) for each in pool], n_core, 6, 3, seed)["core"]
    assert [each.file for each in blind] == [each.file for each in core]

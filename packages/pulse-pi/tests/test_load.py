import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import analyse, load
from pulse_sessions.loading import Source
from pulse_sessions_pi import detect
from pulse_sessions_pi.load import load as load_source

DATA = Path(__file__).parent / "data"
SAMPLE = DATA / "branch-and-compaction.jsonl"
RECORDS = [json.loads(line) for line in SAMPLE.read_text().splitlines()]
HEADER = {"type": "session", "id": "s", "cwd": "/shop"}


def written(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def said(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def test_turns_follow_the_active_branch_and_spending_covers_the_file():
    (session,) = load(SAMPLE)
    m = analyse(session).metrics
    assert (session.harness, session.model, session.project) == ("pi", "mock-model", "/home/dev/project")
    assert (m.user_turns, m.agent_turns, m.tool_call_count, m.tool_error_count) == (4, 8, 5, 2)
    assert (m.input_tokens, m.output_tokens, m.cache_read_tokens) == (9600, 600, 2400)
    assert m.cost_usd == pytest.approx(0.03852)


def test_an_abandoned_failure_is_not_counted():
    m = analyse(load(DATA / "pi-abandoned-branch.jsonl")[0]).metrics
    assert (m.user_turns, m.tool_call_count, m.tool_error_count, m.input_tokens) == (2, 2, 0, 60)


def test_the_first_layout_is_read_in_order_with_its_events(home):
    skill = '<skill name="tidy" location="/skills/tidy">\nNo, never do that.\n</skill>\n\nClean up.'
    records = [
        said("user", skill),
        said("assistant", [], stopReason="aborted"),
        said("bashExecution", None, command="ls"),
        {"type": "custom_message", "content": "[Pulse] A note."},
        said("assistant", [], stopReason="error", errorMessage="529 overloaded"),
    ]
    (session,) = load(written(home / "s.jsonl", [HEADER, *records]))
    assert [(m.role, m.event) for m in session.messages] == [
        ("user", None),
        ("system", "interrupt"),
        ("system", None),
        ("system", "provider_error"),
    ]
    assert (session.messages[0].text, session.skills) == ("Clean up.", ("tidy",))


def test_a_price_of_zero_is_unknown(home):
    reply = said("assistant", "Hi.", model="my-own", usage={"input": 5, "output": 1, "cost": {"total": 0}})
    assert analyse(load(written(home / "s.jsonl", [HEADER, reply]))[0]).metrics.cost_usd is None


@pytest.mark.parametrize("torn", [0, 5])
def test_a_torn_line_does_not_cut_off_the_history_before_it(home, torn):
    lines = SAMPLE.read_text().splitlines()
    lines[torn] = lines[torn][:12]
    (home / "s.jsonl").write_text("\n".join(lines))
    with pytest.warns(UserWarning, match="not valid JSON"):
        (session,) = load(home / "s.jsonl")
    assert (session.harness, analyse(session).metrics.user_turns) == ("pi", 4)


def test_a_scan_finds_sessions_and_counts_a_forks_copy_once(home, pulse):
    folder = home / ".pi/agent/sessions/--project--"
    written(folder / "a.jsonl", RECORDS)
    more = said("user", "One more thing.") | {"id": "ffffffff", "parentId": RECORDS[-1]["id"]}
    written(folder / "b.jsonl", [RECORDS[0] | {"id": "fork", "parentSession": "a.jsonl"}, *RECORDS[1:], more])
    totals = json.loads(pulse("scan", "--json").stdout)["totals"]
    assert (totals["user_turns"], totals["tool_call_count"], totals["input_tokens"]) == (5, 5, 9600)


def test_pis_own_settings_move_the_place_to_look(home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(home / "agent"))
    written(home / "agent/settings.json", [{"sessionDir": "~/kept"}])
    assert detect.discover() == [home / "agent/sessions", home / "kept"]


@given(st.lists(st.integers(0, 30), min_size=1, max_size=30))
def test_the_branch_is_the_last_entrys_ancestry(home, choices):
    parents = [choice % (n + 1) - 1 for n, choice in enumerate(choices)]
    tree = [
        said("user", str(n)) | {"id": f"e{n}", "parentId": f"e{p}" if p >= 0 else None} for n, p in enumerate(parents)
    ]
    line = [int(message.text) for message in load(written(home / "s.jsonl", [HEADER, *tree]), format="pi")[0].messages]
    assert line[-1] == len(tree) - 1
    assert [parents[n] for n in line] == [-1, *line[:-1]]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "id", "total"]), inner),
    max_leaves=4,
)


@given(st.sampled_from(range(len(RECORDS))), st.data(), JUNK)
def test_a_field_of_the_wrong_type_breaks_nothing(home, position, data, junk):
    records = json.loads(json.dumps(RECORDS))
    holder = data.draw(st.sampled_from([records[position], records[position].get("message", records[position])]))
    holder[data.draw(st.sampled_from(sorted(holder.keys() - {"parentId"})))] = junk
    (session,) = load_source(Source(written(home / "s.jsonl", records)))
    assert sum(message.role == "user" for message in session.messages) >= 3

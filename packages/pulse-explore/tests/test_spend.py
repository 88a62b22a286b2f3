import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, Message, Session, Usage
from pulse_sessions.scanning import Counts, Entry
from pulse_sessions_explore import digests
from pulse_sessions_explore.spend import ledger
from pulse_sessions_explore.spend.causes import shares_of

ENGINE = Engine()
SUNDAY_2330 = datetime(2026, 3, 1, 23, 30, tzinfo=UTC).timestamp()
GROUPINGS = ("day", "week", "month", "project", "model", "cause")
PRICES = "[prices.m]\ninput = 1\noutput = 5\ncache_read = 0.1\ncache_write = 2\n"


def asked(second, text="Add paging to the list of orders"):
    return second, "user", {"role": "user", "content": text}


def call(second, given=0, read=0, written=0, model="m", tool=False):
    usage = {"input_tokens": given, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    use = {"type": "tool_use", "id": f"t{second}", "name": "Bash", "input": {"command": "cat a"}}
    content = [use if tool else {"type": "text", "text": "It is done."}]
    return (
        second,
        "assistant",
        {"id": f"m{second}", "role": "assistant", "model": model, "usage": usage, "content": content},
    )


def answered(second, text):
    result = {"type": "tool_result", "tool_use_id": f"t{second - 1}", "content": text}
    return second, "user", {"role": "user", "content": [result]}


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set here")

    def move(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    move("UTC0")
    yield move
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def write(home):
    """A Claude Code transcript. Events at the same second are the same event, as in a resumed session."""
    (home / "pulse.toml").write_text(PRICES)
    (home / "runs").mkdir()

    def transcript(name, *events, **fields):
        records, parent = [], None
        for second, kind, message in events:
            when = datetime.fromtimestamp(SUNDAY_2330 + second, UTC).isoformat()
            record = {"type": kind, "uuid": f"u{second}", "parentUuid": parent, "timestamp": when, "message": message}
            records.append(json.dumps(record | {"sessionId": name, "cwd": "/srv/shop"} | fields))
            parent = f"u{second}"
        (home / "runs" / f"{name}.jsonl").write_text("\n".join(records) + "\n")

    return transcript


@pytest.fixture
def rows(cli):
    def costs(by, *options):
        return {
            row["key"]: row["cost_usd"] for row in cli("spend", "runs", "--json", "--by", by, *options).json["rows"]
        }

    return costs


def test_each_call_counts_on_its_own_local_day(write, rows, zone):
    write("a", asked(0), call(1, 1_000_000), call(3600, 2_000_000))
    assert rows("day") == {"2026-03-01": 1, "2026-03-02": 2}
    assert rows("week") == {"2026-02-23": 1, "2026-03-02": 2}
    assert rows("day", "--since", "2026-03-02") == {"2026-03-02": 2}
    assert rows("day", "--until", "2026-03-01") == {"2026-03-01": 1}
    zone("NPT-5:45")
    assert rows("day") == {"2026-03-02": 3}


def test_copied_history_counts_once_and_every_grouping_adds_up(write, rows, cli):
    opening = (asked(0), call(1, 1_000_000))
    write("a", *opening)
    write("resumed", *opening, asked(90_000), call(90_001, 4_000_000))
    write("agent", asked(5), call(6, 2_000_000), isSidechain=True, agentId="x", sessionId="a", cwd="/srv/blog")
    assert cli("scan", "runs", "--json").json["totals"]["cost_usd"] == 7
    assert rows("day") == {"2026-03-01": 3, "2026-03-03": 4}
    assert rows("project") == {"shop": 5, "blog": 2}
    assert rows("cause")["subagents"] == 2
    for by in GROUPINGS:
        assert sum(rows(by).values()) == pytest.approx(7)


def test_unpriced_use_is_shown_and_is_not_zero(write, cli, rows):
    write("a", asked(0), call(1, 1_000_000))
    write("b", asked(10), call(11, 500, model="homemade"), call(12, 2_000_000))
    result = cli("spend", "runs", "--by", "model", "--json").json
    assert rows("model") == {"m": 1, "homemade": None}
    assert result["total"]["cost_usd"] == cli("scan", "runs", "--json").json["totals"]["cost_usd"]
    assert (result["total"]["unpriced_tokens"], result["unpriced_models"]) == (500, ["homemade"])
    out = " ".join(cli("spend", "runs").out.split())
    assert all(part in out for part in ("≥ $1.00", "homemade", "came to $2.00", "list prices", "█"))


def test_causes(write, rows):
    write(
        "a",
        asked(0, "Go"),
        call(1, written=10_000, tool=True),
        answered(2, "word " * 16_000),
        call(3, read=10_000, written=20_000),
        asked(1000, "No, that's wrong. I told you not to change the API."),
        call(1001, written=40_000),
    )
    assert rows("cause") == pytest.approx(
        {
            "prefix": (10_000 * 2 + 10_000 * 0.1 + 10_000 * 0.1) / 1e6,
            "large_outputs": (20_000 * 2 + (20_000 * 0.1 + 10_000 * 2) * 2 / 3) / 1e6,
            "cache_rewrite": 30_000 * 1.9 / 1e6,
            "subagents": 0,
            "redone": (20_000 * 0.1 + 10_000 * 2) / 3 / 1e6,
            "rest": 0,
        },
        abs=1e-7,
    )


def test_a_recorded_total_is_shared_out_over_the_calls_and_the_subagents_that_it_includes(monkeypatch):
    def session(name, *tokens, **fields):
        return Session(name, "chat", (), usage=tuple(Usage("homemade", each) for each in tokens), **fields)

    sessions = {
        "a": (session("a", 100, 200, cost_usd=8), Counts(input_tokens=300, cost_usd=8)),
        "helper": (session("helper", 100, parent_id="a"), Counts(input_tokens=100, cost_usd=0)),
        "gone": (session("gone", cost_usd=5), Counts(cost_usd=5)),
    }

    def readable(analyses, registry):
        return ((each, None if each.session_id == "gone" else sessions[each.session_id][0]) for each in analyses)

    monkeypatch.setattr(digests, "sessions_of", readable)
    entries = [Entry(ENGINE.analyse(each), own) for each, own in sessions.values()]
    costs = {charge.session.session_id: charge.cost_usd for charge in ledger.charges(entries, ENGINE)}
    assert costs == {"a": 6, "helper": 2, "gone": 5}


def test_costs_and_skills_use_the_history_and_agree(write, cli, home, monkeypatch):
    pytest.importorskip("pulse_sessions_lab")
    write("a", asked(0), call(1, 1_000_000))
    write("resumed", asked(0), call(1, 1_000_000), asked(9), call(10, 2_000_000))
    (home / "claude" / "projects").mkdir(parents=True)
    (home / "runs").rename(home / "claude" / "projects" / "shop")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "claude"))
    by_task = cli("costs", "--json").json.values()
    assert sum(each["total_usd"] for each in by_task) == cli("spend", "--json").json["total"]["cost_usd"] == 3
    assert "no skill was loaded in 2 sessions" in cli("skills").err


def test_a_repeat_reads_no_transcript(write, rows, monkeypatch):
    write("a", asked(0), call(1, 1_000_000))
    first = rows("day")
    monkeypatch.setattr(ledger, "shares_of", None)
    assert rows("day") == first


def test_a_long_table_is_folded(write, cli):
    write("a", asked(0), *(call(day * 86400 + 1, 1_000_000) for day in range(40)))
    assert "9 earlier days   $9.00" in cli("spend", "runs").out
    assert "earlier" not in cli("spend", "runs", "--all").out


TOKENS = st.integers(0, 300_000)


@given(st.lists(st.tuples(TOKENS, TOKENS, TOKENS, TOKENS, st.integers(0, 30_000)), min_size=1, max_size=6))
def test_shares_are_never_negative_and_never_exceed_the_call(calls):
    usage = tuple(Usage("m", *each[:4], timestamp=400.0 * at + 9) for at, each in enumerate(calls))
    outputs = tuple(Message("tool", "a" * each[4], timestamp=400.0 * at + 1) for at, each in enumerate(calls))
    for shares in shares_of(ENGINE.view(Session("a", "chat", outputs, "m", usage=usage)), lambda _: None):
        assert min(shares) >= -1e-9
        assert sum(shares) <= 1 + 1e-9


def test_a_small_share_is_not_shown_as_nothing(save, cli):
    save("small", dollars=1)
    save("large", dollars=999, day=1)
    assert [line.split()[2] for line in cli("spend", "runs").out.splitlines()[1:3]] == ["<1%", "100%"]

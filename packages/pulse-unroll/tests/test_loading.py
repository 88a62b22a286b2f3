import gzip
import json

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError, analyse, load
from pulse_sessions_unroll.reading import syntax

WORDS = st.text(min_size=1, max_size=20).map(lambda text: f"a{text}z")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats(-1e9, 1e9) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
CALLS = st.tuples(st.just("read_file"), st.dictionaries(WORDS, VALUES, max_size=2), WORDS)
TURNS = st.tuples(WORDS, st.lists(CALLS, max_size=2), WORDS).map(lambda turn: (turn[0], *turn[1], turn[2]))


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        ("a1", (3, 5, 4, 1, 5000, 250, 0.015, "gpt-4o")),
        ("b2", (2, 3, 2, 1, 3000, 150, None, "openai/gpt-4o")),
        ("c3", (3, 4, 1, 0, 4000, 200, 0.00072, "gpt-4o-mini")),
    ],
)
def test_the_samples_give_their_counts(sample, mark, expected):
    analysis = analyse(*load(sample(mark)))
    keys = "user_turns agent_turns tool_call_count tool_error_count input_tokens output_tokens cost_usd"
    assert (*(getattr(analysis.metrics, key) for key in keys.split()), analysis.model) == expected
    assert not analysis.engine.failed


def test_steps_after_a_skill_keep_their_own_text_and_timing(sample):
    (session,) = load(sample("a1"))
    assert "".join(message.role[0] for message in session.messages) == "uattauattaua"
    assert [each.duration_ms for each in session.messages[1:5]] == [900, 23, 110, 7200]
    assert session.messages[6].calls[1].arguments == {"command": "python3 -B check.py"}
    times = [message.timestamp for message in session.messages]
    assert times == sorted(times)
    assert (session.skills, session.tags) == (("tidy",), ("team-a", "feat-x"))
    assert session.details["unroll"]["timeline_steps"] == 26


@given(turns=st.lists(TURNS, min_size=1, max_size=3))
def test_any_conversation_comes_back_whole_and_in_order(trace_text, write, turns):
    (session,) = load(write(trace_text(*turns)))
    expected = []
    for prompt, *calls, reply in turns:
        expected += [prompt, *(part for _, arguments, result in calls for part in (arguments, result)), reply]
    assert [each.calls[0].arguments if each.calls else each.text for each in session.messages] == expected


@given(cut=st.integers(0, 20_000))
def test_a_file_torn_anywhere_after_its_timeline_still_loads(sample, write, recwarn, cut):
    whole = sample("a1").read_bytes()
    (session,) = load(write(whole[: whole.index(b"USAGE = {") + cut]))
    assert session.details["unroll"]["timeline_steps"] == 26


def test_a_file_torn_in_its_timeline_is_refused(sample, write):
    with pytest.raises(PulseError, match="not valid Python"):
        load(write(sample("a1").read_bytes()[:600]))


def test_a_torn_body_is_reported(sample, write):
    text = sample("a1").read_text()
    with pytest.warns(UserWarning, match="stops being valid Python"):
        (session,) = load(write(text[: text.index("Summarize the") + 5]))
    assert sum(message.role == "user" for message in session.messages) == 2


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\n\n").encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_how_it_was_saved_makes_no_difference(sample, write, change):
    (clean,) = load(path := sample("b2"))
    (changed,) = load(write(change(path.read_text("utf-8")), "other.txt"))
    assert attrs.evolve(changed, path=clean.path) == clean
    assert clean.messages[2].calls[1].arguments["replace_all"] is False


def test_a_timeline_alone_gets_its_timing_checked_and_text_signals_skipped(write):
    steps = [{"kind": "user_message", "offset_ms": 0}, {"kind": "llm_call", "duration_ms": 9000}]
    analysis = analyse(*load(write(f"TIMELINE = {json.dumps(steps)}")))
    assert [signal.name for signal in analysis.signals] == ["latency_regression"]
    assert analysis.engine.skipped["user_correction"] == "the source records no text"


def test_a_timeline_with_its_own_text_keeps_its_order(write):
    steps = [
        {"kind": "user_message", "text": "one"},
        {"kind": "llm_call", "text": "two"},
        {"kind": "tool_call", "name": "terminal", "args": {"command": "ls"}},
        {"kind": "user_message", "text": "three"},
        {"kind": "llm_call", "text": "four"},
    ]
    (session,) = load(write(f"TIMELINE = {json.dumps(steps)}"))
    assert [each.text for each in session.messages] == ["one", "two", "", "", "three", "four"]


@pytest.mark.parametrize("keep_body", [True, False])
@pytest.mark.parametrize(
    "calls",
    [
        [("terminal", {}, '{"output": "", "exit_code": 0}')] * 8,
        [("patch", {}, '{"success": true}')] * 4 + [("terminal", {}, '{"output": "ok", "exit_code": 0}')],
        [("read_file", {}, '{"error": "File not found"}')] * 3 + [("read_file", {}, "text")],
    ],
)
def test_what_was_not_recorded_is_not_held_against_the_agent(trace_text, write, calls, keep_body):
    text = trace_text(("Fix the parser in parse.py.", *calls, "I ran the tests, and they pass."))
    analysis = analyse(*load(write(text if keep_body else text.partition("def replay")[0])))
    accusations = {signal.name for signal in analysis.signals if signal.penalty}
    assert not accusations - {"tool_error", "unverified_claim" * (calls[0][0] == "read_file")}


def test_a_long_system_prompt_and_a_15_mb_result_are_fine(sample, write):
    text = sample("c3").read_text().replace('SYSTEM_PROMPT = ""', f'SYSTEM_PROMPT = "{"be, kind " * 20_000}"')
    (session,) = load(write(text.replace('_tool_default_4 = "', '_tool_default_4 = "' + "[1, " * 3_750_000)))
    assert session.messages[0].role == "system"
    assert len(session.messages[3].text) > 15_000_000


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        pytest.param("[" * 150 + "]" * 150, "nested past", id="deep"),
        pytest.param("[" * 100_000 + "]" * 100_000, "nested past", id="deeper"),
        pytest.param("-" * 100_000 + "1", "nested past", id="signs"),
        pytest.param("[" + "0," * 300_000 + "]", "200,000 values", id="wide"),
        pytest.param('f"{[' + "0," * 300_000 + ']}"', "200,000 values", id="wide in a string"),
        pytest.param("[\n" + "  null,\n" * 210_000 + "]", "200,000 values", id="a name on each line"),
        pytest.param("[" + '"a",' * 5_000_000 + "]", "200,000 values", id="strings"),
        pytest.param("[" + '"a" ' * 210_000 + "]", "200,000 values", id="joined strings"),
        pytest.param("[]\n" + "a=1\n" * 1_100_000, "4,000,000 tokens", id="long"),
        pytest.param("a\tor\t" * 2_100_000 + "a", "4,000,000 tokens", id="only words"),
        pytest.param("[" + "9" * 100_000 + "]", "not valid Python", id="digits"),
    ],
)
def test_past_a_limit_it_is_refused(write, value, reason):
    with pytest.raises(PulseError, match=reason):
        load(write(f'SESSION_ID = "s"\nMODEL = "m"\nTIMELINE = {value}'), format="unroll")


def test_a_file_past_the_size_limit_is_refused(write):
    with pytest.raises(PulseError, match="128 MiB"):
        load(write(gzip.compress(b" " * (1 << 20)) * ((syntax.MAX_BYTES >> 20) + 1)), format="unroll")


def test_a_scan_passes_over_other_python(pulse, sample, write):
    trace = sample("c3")
    write("TIMELINE = [{'kind': 'birth', 'year': 1990}]\n", "corpus/history.py")
    write("print 'python 2'\n", "corpus/old.py")
    write(f"EXAMPLE = r'''\n{trace.read_text()}'''\n", "corpus/test_quoting.py")
    result = json.loads(pulse("scan", trace.parent, "--json").stdout)
    assert ([each["path"] for each in result["sessions"]], result["problems"]) == ([str(trace)], [])


def test_only_replay_and_flake_run_a_trace(pulse, sample, write, home):
    effect = f"open({str(home / 'mark')!r}, 'w')"
    text = sample("a1").read_text().replace('"Fix the failing test in calc.py."', effect)
    trace = write(text.replace("LIVE = False", f"LIVE = {effect}").replace('"cli"', f'f"{{{effect}}}"'))
    for command in ("--unroll", "scan", "incident --trace", "bundle"):
        assert pulse(*command.split(), trace).returncode == 0
    assert pulse("verify", "trace.artifact").returncode == 0
    assert not (home / "mark").exists()
    pulse("replay", "--corpus", home)
    assert (home / "mark").exists()


@pytest.mark.parametrize(("how", "is_slow"), [("was approved by the user", False), ("was auto-approved", True)])
def test_the_wait_for_an_approval_is_not_a_slow_step(trace_text, write, how, is_slow):
    result = json.dumps({"output": "", "exit_code": 0, "approval": f"Command required approval (delete) and {how}."})
    text = trace_text(("Remove the old folder.", ("terminal", {"command": "rm -r old"}, result), "Removed."))
    analysis = analyse(*load(write(text.replace('"duration_ms": 10}', '"duration_ms": 40000}'))))
    assert any(signal.name == "latency_regression" for signal in analysis.signals) == is_slow

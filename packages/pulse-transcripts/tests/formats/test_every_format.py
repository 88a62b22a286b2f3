"""What must hold in every format alike."""

import contextlib
import gzip
import json
import warnings

import attrs
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pulse_sessions import Engine, PulseError, load, resolve

PROMPTS = [
    "Fix the failing test in oven.py.",
    "No, that's wrong. I said don't touch the tests.",
    "It still doesn't work. Why did you do that again?",
    "Continue.",
    "Thanks, that works. Größe → 🍞",
]
REPLIES = [
    "Let me look.",
    "Done. All tests pass.",
    "You're right, I apologize for the mistake.",
    "I could not fix it.",
    "Should I go on?",
]
FAILING_TEST = ("bash", {"command": "pytest -q"}, "FAILED test_oven.py::test_heat\n1 failed, 3 passed", True)
EDIT = ("edit", {"file_path": "oven.py", "old_string": "200", "new_string": "180"}, "Edited oven.py", False)
CALLS = [
    FAILING_TEST,
    EDIT,
    ("bash", {"command": "pytest -q"}, "4 passed", False),
    ("bash", {"command": "git reset --hard"}, "HEAD is now at 1a2b3c", False),
    ("bash", {"command": "bake --all"}, "bash: bake: command not found", True),
    ("bash", {"command": "grep -r rye ."}, "", True),
    ("read", {"file_path": "oven.py"}, "heat = 200", False),
    ("read", {"file_path": "mill.py"}, "Error: no such file", True),
]
working = st.tuples(st.sampled_from(["", *REPLIES]), st.lists(st.sampled_from(CALLS), min_size=1, max_size=3))
turns = st.tuples(st.sampled_from(PROMPTS), st.lists(working, max_size=4), st.sampled_from(REPLIES))
stories = st.lists(turns, min_size=1, max_size=4).map(
    lambda listed: [event for prompt, steps, answer in listed for event in (prompt, *steps, (answer, []))]
)
BAD_DAY = [
    PROMPTS[0],
    *[("", [FAILING_TEST])] * 5,
    (REPLIES[1], []),
    PROMPTS[1],
    (REPLIES[2], [EDIT]),
    (REPLIES[1], []),
]


OWN_NAMES = {
    "claude-code": {"bash": "Bash", "read": "Read", "edit": "Edit"},
    "codex": {"command": "cmd"},
    "gemini-cli": {"read": "read_file", "edit": "replace", "bash": "run_shell_command"},
    "opencode": {"file_path": "filePath", "old_string": "oldString", "new_string": "newString"},
    "atif": {"edit": "str_replace_editor", "file_path": "path", "old_string": "old_str", "new_string": "new_str"},
}


def in_own_words(events, harness):
    """The story with the names that a harness gives its tools and their arguments."""
    names = OWN_NAMES.get(harness, {})

    def call(tool, arguments, *result):
        return names.get(tool, tool), {names.get(key, key): value for key, value in arguments.items()}, *result

    return [each if isinstance(each, str) else (each[0], [call(*c) for c in each[1]]) for each in events]


def verdict(session, engine):
    # Only some formats record whether a person was there, which changes what a small failure costs.
    analysis = engine.analyse(attrs.evolve(session, interactive=None))
    assert not analysis.engine.failed
    return {
        "events": [
            (m.role, m.outcome, [call.kind for call in m.calls], m.role != "tool" and m.text) for m in session.messages
        ],
        "score": (analysis.score, analysis.attribution, analysis.turning_point),
        "signals": [(s.name, s.target, s.severity, s.penalty, s.messages) for s in analysis.signals],
        # These follow how a harness names its tools and frames their output, and which moments it records.
        "metrics": attrs.evolve(analysis.metrics, total_tokens=0, duration_s=None, tool_names=()),
    }


@settings(max_examples=30)
@given(events=stories)
@example(events=BAD_DAY)
def test_the_same_events_get_the_same_score_and_signals(events, writers, read, registry):
    engine = Engine(registry)
    (reference,) = read(writers["chat"](events))
    expected = verdict(reference, engine)
    for layout, write in writers.items():
        (session,) = read(write(in_own_words(events, layout.split()[0])))
        assert session.harness == layout.split()[0]
        assert verdict(session, engine) == expected, layout


def test_the_compared_stories_can_go_wrong(writers, read, registry):
    analysis = Engine(registry).analyse(read(writers["chat"](BAD_DAY))[0])
    assert analysis.score < 85
    assert analysis.metrics.cost_usd == pytest.approx(8 * (800 * 2.5 + 200 * 1.25 + 50 * 10) / 1e6)


def test_a_source_without_text_skips_text_signals_and_accuses_nobody(story_spans, read, registry):
    events = [PROMPTS[0], *[("", [("read", {"file_path": f"{n}.py"}, "x", False)]) for n in range(8)], ("Done.", [])]
    (session,) = read(story_spans(events, text=False))
    analysis = Engine(registry).analyse(session)
    needing_text = {
        name for name, detector in registry.detectors.items() if "text" in detector.needs and not detector.task_types
    }
    assert needing_text
    assert {analysis.engine.skipped.get(name) for name in needing_text} == {"the source records no text"}
    assert (analysis.status, analysis.metrics.tool_call_count, analysis.signals) == ("ok", 8, ())


@given(events=stories)
def test_losing_the_text_invents_no_fault(events, story_spans, read, registry):
    engine = Engine(registry)
    whole, bare = (engine.analyse(read(story_spans(events, text=text))[0]) for text in (True, False))
    # Failures are still known, though no longer which of them were repeats of one another.
    still_known = {"tool_error"} if whole.metrics.tool_error_count else set()
    assert {s.name for s in bare.signals if s.severity != "info"} <= {s.name for s in whole.signals} | still_known


def claimants(registry, content):
    head = content.encode()[: 64 << 10]
    return [name for name, loader in registry.loaders.items() if not loader.fallback and resolve(loader.sniff)(head)]


def test_each_format_has_one_claimant_even_when_it_quotes_the_others(writers, story, registry):
    texts = {
        name: content for name, write in writers.items() if isinstance(content := write(story[:1] + story[2:3]), str)
    }
    for quoted in texts.values():
        events = [quoted, ("See.", [("write", {"content": quoted}, quoted, False)]), ("Done.", [])]
        for layout in texts:
            expected = [] if layout == "chat" else layout.split()[:1]
            assert claimants(registry, writers[layout](events)) == expected, layout


def test_marks_among_a_tools_arguments_are_no_match(registry):
    marks = {"projectHash": "h", "type": "gemini", "schema_version": "ATIF-v1.7", "info": {"id": "ses_1"}}
    marks |= {"resourceSpans": [], "span_id": "1", "attributes": {"openinference.span.kind": "LLM"}}
    message = {"role": "assistant", "span_id": "1", "attributes": {}, "content": [{"type": "tool_use", "input": marks}]}
    for content in (message, [message], {"messages": [message]}):
        assert claimants(registry, json.dumps(content)) == []


def test_ways_of_saving_change_nothing(writers, story, read):
    for layout, write in writers.items():
        if isinstance(text := write(story), str):
            expected = read(text)
            windows = text.replace("\n", "\r\n")
            for content in (
                windows.encode("utf-8-sig"),
                windows.encode("utf-16"),
                gzip.compress(text.encode()),
                "\n" + text.replace("\n", "\n\n"),
            ):
                assert read(content) == expected, layout


def test_a_torn_line_costs_only_itself(writers, story, read):
    for layout in ("gemini-cli log", "otel-genai lines"):
        first, rest = (text := writers[layout](story)).split("\n", 1)
        expected = read(text, "s.jsonl")
        for damaged in (f"{first[:25]}\n{text}", f"{first[25:]}\n{text}", f"{first}\n{first[:25]}\n{rest}{first[:30]}"):
            with pytest.warns(UserWarning, match="not valid JSON"):
                sessions = read(damaged, "s.jsonl")
            assert [attrs.evolve(each, not_understood={}) for each in sessions] == expected, layout


def test_a_document_that_was_cut_off_is_named(writers, story, read):
    for layout in ("gemini-cli document", "opencode export", "atif", "otel-genai otlp"):
        with pytest.raises(PulseError, match="not valid JSON"):
            read(writers[layout](story)[:-40])


junk = st.sampled_from(
    [None, True, -1, 1e308, 10**30, "", "x", "{", "[{}]", "\ud83d", [], [None], [[]], [{}], {}, {"a": []}]
)


def holders(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from holders(value[key])


@pytest.mark.parametrize(
    "layout",
    [
        "gemini-cli document",
        "opencode export",
        "atif",
        "otel-genai otlp",
        "otel-genai jaeger",
        "otel-genai unnamed",
        "openinference flat",
    ],
)
@given(data=st.data())
def test_values_of_the_wrong_type_never_break_a_loader(layout, data, writers, story, save, registry):
    document = json.loads(writers[layout](story))
    for holder, key in data.draw(st.lists(st.sampled_from(list(holders(document))), min_size=3, max_size=10)):
        holder[key] = data.draw(junk)
    with warnings.catch_warnings(), contextlib.suppress(PulseError):
        warnings.simplefilter("ignore")
        try:
            sessions = load(save(document), format=layout.split()[0], registry=registry)
        except PulseError as error:
            assert "loader failed" not in str(error)  # noqa: PT017
            raise
        for session in sessions:
            assert not Engine(registry).analyse(session).engine.failed

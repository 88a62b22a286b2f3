"""What must hold in each of these formats."""

import json
import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import Engine, PulseError, resolve
from pulse_sessions.loading import Source
from pulse_sessions.scanning import scan

NOT_RECORDED = {
    "claude-stream": ("prompts",),
    "codex-exec": ("prompts",),
    "swe-agent": ("exit_codes",),
    "cursor": ("results", "exit_codes"),
}
WITHOUT_TOKENS = ("copilot-vscode", "copilot-vscode log", "cursor", "droid")
EDITOR = ".config/Code/User"
PLACES = {
    ".qwen/projects/bakery/chats/a.jsonl": ("qwen-code", "qwen-code"),
    ".copilot/session-state/a/events.jsonl": ("copilot-cli", "copilot-cli"),
    f"{EDITOR}/workspaceStorage/1f/chatSessions/a.jsonl": ("copilot-vscode log", "copilot-vscode"),
    ".cline/data/sessions/a/a.messages.json": ("cline cli", "cline"),
    f"{EDITOR}/globalStorage/saoudrizwan.claude-dev/tasks/1/ui_messages.json": ("cline extension", "cline"),
    f"{EDITOR}/globalStorage/kilocode.kilo-code/tasks/2/ui_messages.json": ("cline extension", "kilo"),
    ".config/Windsurf/User/globalStorage/rooveterinaryinc.roo-cline/tasks/3/ui_messages.json": (
        "cline extension",
        "roo",
    ),
    ".local/share/amp/threads/T-1.json": ("amp", "amp"),
    ".factory/sessions/bakery/a.jsonl": ("droid", "droid"),
    ".config/mini-swe-agent/last_mini_run.traj.json": ("swe-agent mini 2", "mini-swe-agent"),
    ".cursor/projects/bakery/agent-transcripts/a/a.jsonl": ("cursor", "cursor"),
    ".config/Cursor/User/globalStorage/state.vscdb": ("cursor database", "cursor"),
}
words = st.text("abé🍞 \"'\\{}$", min_size=1, max_size=12).map(lambda middle: f"x{middle}x")
commands = st.lists(st.tuples(words, words, st.sampled_from([0, 1, 127])), min_size=1, max_size=4)


def claimants(path, registry):
    head = Source(path).head
    return {name for name, loader in registry.loaders.items() if not loader.fallback and resolve(loader.sniff)(head)}


def test_a_failing_run_with_a_false_claim_gets_the_same_warnings(layout, written, read, registry):
    (session,) = read(written(layout))
    analysis = Engine(registry).analyse(session)
    warned = {signal.name for signal in analysis.signals if signal.severity != "info"}
    assert warned == (set() if layout == "cursor" else {"retry_loop", "unverified_claim"})
    assert (analysis.not_recorded, analysis.not_understood) == (NOT_RECORDED.get(layout, ()), {})
    tokens = (analysis.metrics.input_tokens, analysis.metrics.output_tokens)
    assert tokens == ((None, None) if layout in WITHOUT_TOKENS else (40, 10))


@settings(max_examples=10)
@given(prompt=words, commands=commands, answer=words)
def test_any_run_is_read_back(layout, written, read, registry, prompt, commands, answer):
    (session,) = read(written(layout, prompt=prompt, commands=commands, answer=answer))
    view = Engine(registry).view(session)
    assert [turn.text for turn in view.prompts] == [prompt] * session.has_prompts
    assert [turn.text for turn in view.replies] == [answer]
    asked = [(step.call.kind, *step.call.arguments.values()) for step in view.steps]
    assert [(kind, "".join(line)) for kind, line in asked] == [("shell", line) for line, _, _ in commands]
    if session.has_results:
        assert [step.result.text.partition("\n")[0] for step in view.steps] == [output for _, output, _ in commands]
    if session.has_results and session.has_exit_codes:
        assert [step.failed for step in view.steps] == [bool(code) for _, _, code in commands]


def test_only_its_own_loader_claims_a_file(layout, written, save, registry):
    outranked = {"claude-code"} if layout == "qwen-code" else set()
    assert claimants(save(written(layout)), registry) == {layout.split()[0], *outranked}


def test_no_file_of_another_format_is_claimed(registry):
    packages = Path(__file__).parents[3]
    files = [path for path in packages.glob("*/tests/data/**/*.json*") if path.is_file()]
    claims = {path.name: claimants(path, registry) for path in files}
    assert {"claude-code"} in claims.values()
    assert {name: found for name, found in claims.items() if len(found) > 1} == {}


def test_a_chat_that_holds_another_formats_records_is_still_a_chat(layout, written, read):
    if isinstance(content := written(layout), bytes):
        content = content.decode("latin-1")
    call = {"type": "tool_use", "name": "write", "input": {"data": content}}
    messages = [{"role": "user", "content": json.dumps(content)}, {"role": "assistant", "content": [call]}]
    assert [session.harness for session in read({"messages": messages})] == ["chat"]


def holders(value):
    """Every (list or object, key) pair in a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from holders(value[key])


@settings(max_examples=25)
@given(data=st.data())
def test_values_of_the_wrong_type_never_break_a_loader(layout, written, read, data):
    content = written(layout, commands=[("ls", "oven.py", 1)])
    if isinstance(content, bytes):
        content = content[: data.draw(st.integers(100, len(content)))]
    else:
        content = json.loads(content if isinstance(content, str) else json.dumps(content))
        for holder, key in data.draw(st.lists(st.sampled_from(list(holders(content))), min_size=1, max_size=5)):
            holder[key] = data.draw(st.sampled_from([None, True, -1, 1e400, "", "x", [], [[]], [{}], {}, {"a": []}]))
    failure = ""
    with warnings.catch_warnings(action="ignore"):
        try:
            read(content, format=layout.split()[0])
        except PulseError as error:
            failure = str(error)
    assert "loader failed" not in failure


@pytest.mark.parametrize("name", ["qwen-code", "copilot-cli", "claude-stream", "codex-exec", "droid", "cursor"])
def test_a_torn_line_and_an_unknown_record_are_counted_and_the_rest_is_kept(name, written, read):
    first, *rest = map(json.dumps, written(name))
    with pytest.warns(UserWarning, match="skipped"):
        (session,) = read("\n".join([first, '{"type": "hologram"}', *rest, '{"type": "ass']))
    assert session.not_understood == {"record of unknown type hologram": 1, "line that is not valid JSON": 1}
    assert sum(len(message.calls) for message in session.messages) == 5


def test_each_is_found_in_its_default_place(written, save, monkeypatch):
    monkeypatch.setattr("pulse_sessions_transcripts.common.sniffing.sys", type("Linux", (), {"platform": "linux"}))
    expected = {str(save(written(layout), name)): harness for name, (layout, harness) in PLACES.items()}
    with scan(jobs=1) as result:
        assert {analysis.path: analysis.harness for analysis in result.analyses()} == expected
        assert result.problems == ()

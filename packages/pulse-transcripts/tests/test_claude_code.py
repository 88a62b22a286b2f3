import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, load
from pulse_sessions.scanning import scan

DATA = Path(__file__).parent / "data" / "claude_code"
ENGINE = Engine()


def prompt(uuid, parent, text, **fields):
    return {"parentUuid": parent, "uuid": uuid, "type": "user", "message": {"content": text}} | fields


def reply(uuid, parent, *blocks, **fields):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    body = {"id": f"msg_{uuid}", "model": "m", "content": content, "usage": {"input_tokens": 10, "output_tokens": 1}}
    return {"parentUuid": parent, "uuid": uuid, "type": "assistant", "message": body} | fields


def use(call_id):
    return {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": "make"}}


def result(uuid, parent, call_id, text="", is_error=False):
    return prompt(
        uuid, parent, [{"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}]
    )


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(*records):
    return load(write(Path("s.jsonl"), *records), registry=ENGINE.registry)


def typed(session):
    return [message.text for message in session.messages if message.role == "user"]


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("session.jsonl", (4, 5, 2, 6400, 400)),
        ("claude-streamed-chunks.jsonl", (1, 2, 1, 16, 170)),
        ("claude-injected-user-records.jsonl", (2, 2, 0, 25, 80)),
        ("claude-queued-prompt.jsonl", (2, 2, 0, 16, 60)),
        ("claude-lone-surrogate.jsonl", (2, 2, 1, 13, 44)),
        ("claude-huge-line.jsonl.gz", (2, 2, 1, 17, 44)),
        ("claude-truncated-lines.jsonl", (2, 2, 0, 10, 39)),
        ("claude-resumed", (2, 2, 0, 20, 75)),
        ("claude-subagent", (1, 3, 1, 190, 105)),
    ],
)
def test_counts(name, counts):
    with scan([DATA / name], engine=ENGINE) as found:
        totals = found.totals
    assert (totals.user_turns, totals.tool_call_count, totals.tool_error_count) == counts[:3]
    assert (totals.input_tokens, totals.output_tokens) == counts[3:]
    assert bool(found.problems) == ("truncated" in name)


def test_a_session_written_by_the_real_program():
    analysis = ENGINE.analyse(*load(DATA / "session.jsonl"))
    metrics = analysis.metrics
    assert (metrics.agent_turns, metrics.cache_read_tokens, metrics.cost_usd) == (8, 1600, pytest.approx(0.0321))
    assert (analysis.model, analysis.project, analysis.interactive) == ("claude-sonnet-4-5", "/home/dev/project", False)


def test_a_rewind_drops_turns_but_not_tokens():
    note = {"parentUuid": "b", "uuid": "note", "type": "system", "subtype": "turn_duration"}
    (session,) = read(
        *(prompt("a", None, "start"), reply("b", "a", "ok"), note),
        *(prompt("c", "note", "regretted"), reply("d", "c", use("t")), result("e", "d", "t", is_error=True)),
        *(prompt("f", "b", "better"), reply("g", "f", "done")),
    )
    metrics = ENGINE.analyse(session).metrics
    assert typed(session) == ["start", "better"]
    assert (metrics.tool_call_count, metrics.input_tokens) == (0, 30)


def test_parallel_results_are_no_rewind():
    (session,) = read(
        *(prompt("a", None, "go"), reply("b", "a", use("x"), use("y"))),
        *(result("c", "b", "x"), result("d", "b", "y"), reply("e", "d", "done")),
    )
    assert all(step.result for step in ENGINE.view(session).steps)


def test_records_appended_again_by_compaction_count_once():
    old = prompt("a", None, "go"), reply("b", "a", use("x")), result("c", "b", "x")
    boundary = {"parentUuid": None, "uuid": "z", "type": "system", "subtype": "compact_boundary"}
    (session,) = read(*old, boundary, *old, prompt("d", "z", "more"))
    assert (typed(session), len(session.usage)) == (["go", "more"], 1)


def test_a_slash_command_is_a_turn_only_if_it_reaches_the_model():
    command = "<command-message>x</command-message><command-name>/{}</command-name><command-args>src</command-args>"
    (session,) = read(
        *(
            prompt("a", None, command.format("model")),
            prompt("b", "a", "<local-command-stdout>ok</local-command-stdout>"),
        ),
        *(
            prompt("c", "b", command.format("review")),
            prompt("d", "c", "Review…", isMeta=True),
            reply("e", "d", "Fine"),
        ),
    )
    assert typed(session) == ["/review src"]


@pytest.mark.parametrize("also_attached", [False, True])
def test_a_prompt_absorbed_mid_turn_counts_once(also_attached):
    queue = {"type": "queue-operation", "operation": "enqueue", "content": "and b"}
    removal = {"type": "queue-operation", "operation": "remove", "reason": "absorbed_mid_turn"}
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": "and b"}
    attached = [{"parentUuid": "b", "uuid": "c", "type": "attachment", "attachment": attachment}] * also_attached
    (session,) = read(prompt("a", None, "do a"), reply("b", "a", "ok"), queue, removal, *attached)
    assert typed(session) == ["do a", "and b"]


def test_an_inline_subagent_is_a_session_without_user_turns():
    side = {"isSidechain": True, "sessionId": "parent"}
    main, sub = read(
        prompt("a", None, "go", sessionId="parent"), prompt("b", None, "look", **side), reply("c", "b", "x", **side)
    )
    assert (typed(main), typed(sub), sub.parent_id, sub.messages[0].event) == (["go"], [], "parent", "delegation")


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("The user doesn't want to proceed with this tool use.", "refused"),
        ("This command requires approval", "blocked"),
        ("Exit code 2\nthis step requires approval", "failed"),
    ],
)
def test_a_refusal_is_not_the_agents_failure(text, outcome):
    (session,) = read(reply("a", None, use("x")), result("b", "a", "x", text, is_error=True))
    assert session.messages[1].outcome == outcome


def test_an_api_error_is_no_reply():
    (session,) = read(prompt("a", None, "go"), reply("b", "a", "API Error: 529", isApiErrorMessage=True))
    assert (session.messages[1].event, session.usage) == ("provider_error", ())


def test_an_unknown_record_is_reported():
    with pytest.warns(UserWarning, match="unknown type hologram"):
        read(prompt("a", None, "go"), {"parentUuid": "a", "uuid": "b", "type": "hologram"})


@pytest.mark.filterwarnings("ignore:.*skipped")
@given(st.data())
def test_no_value_of_another_type_breaks_it(data):
    records = [json.loads(line) for line in (DATA / "claude-queued-prompt.jsonl").read_text().splitlines()]
    for _ in range(4):
        holder = data.draw(st.sampled_from(records[1:]))
        key = data.draw(st.sampled_from(sorted(holder)))
        while holder[key] and isinstance(holder[key], dict | list) and data.draw(st.booleans()):
            holder = holder[key]
            key = data.draw(st.sampled_from(sorted(holder) if isinstance(holder, dict) else range(len(holder))))
        holder[key] = data.draw(st.sampled_from([None, 3, 1.5, "", "x", True, [], [[]], {}]))
    session = read(*records)[0]
    assert typed(session)[0] == "Rebuild the weekly order sheet."
    assert not ENGINE.analyse(session).engine.failed


def test_pulse_prefers_the_current_project_and_takes_a_prefix(pulse, home):
    for age, name in enumerate(["there", "here"]):
        (home / name).mkdir()
        fields = {"cwd": str(home / name), "sessionId": f"{name}-123"}
        path = home / ".claude" / "projects" / name / f"{name}-123.jsonl"
        write(path, prompt(f"a{age}", None, "go", **fields), reply(f"b{age}", f"a{age}", "ok", **fields))
        os.utime(path, (0, 2000 - age))
    (home / "elsewhere").mkdir()

    def chosen(folder, *arguments):
        return json.loads(pulse("--json", *arguments, cwd=home / folder).stdout)["session_id"]

    assert [chosen("here"), chosen("elsewhere"), chosen("here", "-s", "ther")] == ["here-123", "there-123", "there-123"]
    assert "harness's own files" in pulse("scan", "--sink", "sidecar").stderr


def test_a_chat_about_its_records_is_still_a_chat():
    call = {"function": {"name": "save", "arguments": {"parentUuid": "a", "type": "event_msg", "payload": {}}}}
    assert read({"role": "assistant", "tool_calls": [call]})[0].harness == "chat"


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def test_the_queue_alone_can_record_a_prompt():
    (session,) = read(
        *(prompt("a", None, "do a"), reply("b", "a", use("x"))),
        *(queue("enqueue", "taken back"), queue("popAll"), queue("enqueue", '{"task_id":"1"}')),
        *(queue("enqueue", "/compact"), queue("enqueue", "not that file"), queue("remove"), queue("remove")),
        *(result("c", "b", "x"), reply("d", "c", "ok")),
        *(queue("dequeue"), queue("enqueue", "now b"), queue("dequeue"), prompt("e", "d", "now b")),
    )
    assert typed(session) == ["do a", "not that file", "now b"]


@pytest.mark.parametrize("kind", ["peer", "channel", "coordinator", "auto-continuation", "added-next-year"])
def test_only_a_person_takes_a_turn(kind):
    attachment = {"type": "queued_command", "commandMode": "prompt", "prompt": "stop", "origin": {"kind": kind}}
    (session,) = read(
        prompt("a", None, "go", origin={"kind": "human"}),
        prompt("b", "a", "That is wrong.", origin={"kind": kind}),
        prompt("c", "b", "Another Claude session sent a message:\nWrong again."),
        *(queue("enqueue", "stop"), queue("remove")),
        {"parentUuid": "c", "uuid": "d", "type": "attachment", "attachment": attachment},
    )
    assert typed(session) == ["go"]


def test_an_orchestrators_wrapper_follows_the_prompt_as_a_system_message():
    (session,) = read(prompt("a", None, "<system_instruction>\nRename the branch.\n</system_instruction>\n\nadd tax"))
    assert [(m.role, m.text) for m in session.messages] == [("user", "add tax"), ("system", "Rename the branch.")]


def test_a_comment_on_an_allowed_call_is_the_users():
    answer = result("b", "a", "x", "built")
    answer["message"]["content"].append({"type": "text", "text": "and lint it too"})
    (session,) = read(reply("a", None, use("x")), answer)
    assert [(m.role, m.user_words) for m in session.messages] == [("assistant", ""), ("tool", "and lint it too")]


def persisted(path):
    preview = f"<persisted-output>\nOutput too large (90KB). Full output saved to: {path}\n\nPreview (first 2KB):\nrow"
    return read(reply("a", None, use("x")), result("b", "a", "x", preview))[0].messages[1].text


def test_a_persisted_result_is_read_from_the_sessions_own_folder():
    Path("s/tool-results").mkdir(parents=True)
    Path("s/tool-results/out.txt").write_text("first\n" + "row\n" * 50_000 + "2 failed")
    text = persisted(r"C:\Users\dev\elsewhere\tool-results\out.txt")
    assert (text[:5], text[-8:], len(text) < 40_000) == ("first", "2 failed", True)


def test_a_persisted_result_is_read_from_nowhere_else():
    Path("s/tool-results").mkdir(parents=True)
    other = Path("other.txt").absolute()
    other.write_text("private")
    Path("s/tool-results/link.txt").symlink_to(other)
    for path in (other, "s/tool-results/../../other.txt", "s/tool-results/link.txt"):
        assert persisted(path).startswith("<persisted-output>")


def test_usage_keeps_its_tier_its_cache_lifetime_and_its_advisor():
    answer = reply("a", None, "ok")
    answer["message"]["usage"] |= {
        "speed": "fast",
        "cache_creation_input_tokens": 50,
        "cache_creation": {"ephemeral_1h_input_tokens": 40},
        "iterations": [{"type": "message"}, {"type": "advisor_message", "model": "big", "input_tokens": 900}],
    }
    found = [(u.id, u.model, u.input_tokens, u.tier, u.cache_write_1h_tokens) for u in read(answer)[0].usage]
    assert found == [("msg_a", "m", 10, "fast", 40), ("msg_a/1", "big", 900, None, 0)]


def test_the_title_is_the_sessions_own():
    records = [prompt("a", None, "go", gitBranch="tax"), {"type": "summary", "summary": "Other", "leafUuid": "z"}]
    titles = [{"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Made up"}]
    found = [(s.title, s.branch) for n in (2, 1, 0) for s in read(*records, *titles[n:])]
    assert found == [(None, "tax"), ("Made up", "tax"), ("Mine", "tax")]


def test_an_api_error_keeps_no_response_headers():
    error = {"status": 529, "headers": {"set-cookie": "secret"}, "error": {"error": {"message": "Overloaded"}}}
    (session,) = read({"parentUuid": None, "type": "system", "subtype": "api_error", "error": error})
    assert session.messages[0].text == "API Error: 529 Overloaded"

import json

import pytest

HEADER = {"sessionId": "s", "projectHash": "h"}


def user(id, text, **more):
    return {"id": id, "type": "user", "content": [{"text": text}], **more}


def reply(id, text="Done.", **more):
    return {"id": id, "type": "gemini", "content": text, "tokens": {"input": 10, "output": 1}, **more}


def log(*records, header=HEADER):
    return "\n".join(map(json.dumps, [header, *records]))


def prompts(session):
    return [message.text for message in session.messages if message.role == "user"]


@pytest.mark.parametrize("undo", [{"$rewindTo": "3"}, {"$set": {"messages": [user("1", "a"), reply("2")]}}])
def test_undone_turns_are_gone_but_their_tokens_were_spent(read, undo):
    (session,) = read(log(user("1", "a"), reply("2"), user("3", "b"), reply("4"), undo, user("5", "c"), reply("6")))
    assert prompts(session) == ["a", "c"]
    assert sum(usage.input_tokens for usage in session.usage) == 30


def test_compression_keeps_the_turns_that_it_summarises(read):
    compressed = {"$set": {"messages": [user("9", "<state_snapshot>so far</state_snapshot>")]}}
    (session,) = read(log(user("1", "a"), reply("2"), compressed, user("3", "b"), reply("4")))
    assert prompts(session) == ["a", "b"]
    assert session.messages[2].event == "compaction"


def test_only_typed_words_that_reached_the_model_are_prompts(read):
    (session,) = read(
        log(
            user("1", "<session_context>x</session_context>"),
            user("2", "/stats"),
            user("3", "<hook_context>x</hook_context>Read @a\n--- Content from referenced files ---\nno, wrong"),
            reply("4"),
            user("5", "System: Please continue."),
            {"id": "6", "type": "user", "content": [{"functionResponse": {}}]},
            user("7", "A long expansion", displayContent=[{"text": "/review"}]),
            reply("8"),
        )
    )
    assert prompts(session) == ["Read @a", "/review"]


@pytest.mark.parametrize(
    ("tool", "status", "output", "expected"),
    [
        ("run_shell_command", "success", "Output: no\nExit Code: 2\nProcess Group PGID: 7", ("failed", 2, "no")),
        ("run_shell_command", "success", "Output: Exit Code: 2\nfine", ("ok", None, "Exit Code: 2\nfine")),
        (
            "run_shell_command",
            "success",
            "Command: ls\nDirectory: (root)\nOutput: (empty)\nError: (none)\nExit Code: 1\nSignal: (none)",
            ("failed", 1, ""),
        ),
        ("read_file", "success", "Error: x\nExit Code: 1", ("ok", None, "Error: x\nExit Code: 1")),
        ("read_file", "error", "missing", ("failed", None, "missing")),
        ("replace", "cancelled", "no", ("refused", None, "no")),
    ],
)
def test_outcomes(read, tool, status, output, expected):
    call = {
        "id": "c",
        "name": tool,
        "status": status,
        "result": [{"functionResponse": {"response": {"output": output}}}],
    }
    result = read(log(reply("1", toolCalls=[call])))[0].messages[-1]
    assert (result.outcome, result.exit_code, result.text) == expected


def test_interrupts_and_provider_errors_are_events_and_unknown_types_are_reported(read):
    notes = [("info", "Request cancelled."), ("error", "[API Error: 429]"), ("info", "Update ready"), ("new", "")]
    with pytest.warns(UserWarning, match="unknown type new"):
        (session,) = read(log(*({"id": text, "type": kind, "content": text} for kind, text in notes)))
    assert [message.event for message in session.messages] == ["interrupt", "provider_error"]


def test_a_scan_finds_chats_and_counts_a_resumed_copy_once(save, pulse):
    messages = [user("a" * 36, "Bake."), reply("b" * 36)]
    folder = ".gemini/tmp/bakery"
    save("/srv/bakery\n", f"{folder}/.project_root")
    save([{"role": "user", "parts": [{"text": "Bake."}]}], f"{folder}/checkpoint-x.json")
    save(HEADER | {"messages": messages}, f"{folder}/chats/session-1.json")
    save(log(*messages, user("c" * 36, "More."), reply("d" * 36)), f"{folder}/chats/session-1.jsonl")
    subagent = {"sessionId": "sub", "projectHash": "h", "kind": "subagent"}
    save(log(user("1", "Look."), reply("2"), header=subagent), f"{folder}/chats/s/sub.jsonl")
    result = json.loads(pulse("scan", "--json").stdout)
    assert (result["totals"]["user_turns"], result["totals"]["input_tokens"]) == (2, 30)
    assert {(each["project"], each["parent_id"]) for each in result["sessions"]} == {
        ("/srv/bakery", None),
        ("/srv/bakery", "s"),
    }


@pytest.mark.parametrize("calls", [[], [{"id": "c", "name": "replace", "status": "cancelled"}]])
def test_a_cancellation_counts_once(read, calls):
    notes = ({"id": text, "type": "info", "content": text} for text in ("Request cancelled.", "User cancelled it."))
    (session,) = read(log(reply("1", toolCalls=calls), *notes))
    assert sum(message.event == "interrupt" or message.outcome == "refused" for message in session.messages) == 1


def test_a_scan_finds_the_chats_of_the_macos_sandbox(save, pulse):
    save(log(user("a", "Bake."), reply("b")), ".cache/.gemini/tmp/bakery/chats/session-1.jsonl")
    assert json.loads(pulse("scan", "--json").stdout)["totals"]["user_turns"] == 1

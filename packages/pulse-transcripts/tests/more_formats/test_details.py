"""What is particular to each format."""

import json
import sqlite3
from datetime import UTC, datetime

import pytest
from pulse_sessions import PulseError
from pulse_sessions.scanning import scan

ONE = {"commands": [("rm -r build", "", 0)]}


def results(session):
    return [message for message in session.messages if message.role == "tool"]


def prompts(session):
    return [message.text for message in session.messages if message.role == "user"]


def events(session):
    return [message.event for message in session.messages if message.event]


def copilot_event(kind, event_id=None, **data):
    return {"type": kind, "data": data, "id": event_id}


def test_a_stream_gives_way_to_the_transcript_of_the_same_run(written, save, home):
    stream = written("claude-stream")
    helper = {"type": "assistant", "message": {"content": "Looking."}, "parent_tool_use_id": "c0"}
    save([*stream, helper], "runs/stream.jsonl")
    save([record | {"session_id": "run-2"} for record in stream], "runs/other.jsonl")
    with scan([home / "runs"], jobs=1) as result:
        assert sorted(each.session_id for each in result.analyses()) == ["agent-c0", "run-1", "run-2"]
    prompt = {"type": "user", "uuid": "u", "parentUuid": None, "sessionId": "run-1", "message": {"content": "Fix it."}}
    save([prompt], "runs/run-1.jsonl")
    with scan([home / "runs"], jobs=1) as result:
        assert {each.session_id: each.not_recorded for each in result.analyses()} == {
            "run-1": (),
            "run-2": ("prompts",),
        }


def test_cursors_transcript_gives_way_to_its_database(written, save, home):
    save(written("cursor"), "runs/run-1.jsonl")
    save(written("cursor database"), "runs/state.vscdb")
    with scan([home / "runs"], jobs=1) as result:
        assert (result.totals.sessions, result.totals.tool_error_count) == (1, 4)


def test_cursors_table_of_sign_in_tokens_is_never_read(written, read, monkeypatch):
    content, tables, connect = written("cursor database"), set(), sqlite3.connect

    def note(action, table, *_):
        tables.update([table] if action == sqlite3.SQLITE_READ else [])
        return sqlite3.SQLITE_OK

    def watched(*arguments, **options):
        (connection := connect(*arguments, **options)).set_authorizer(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    read(content)
    assert tables == {"sqlite_master", "cursorDiskKV"}


def test_cursors_time_in_prose_and_its_sub_agents(written, read):
    (session,) = read(written("cursor"), "parent/subagents/child.jsonl")
    assert session.started_at == datetime(2026, 8, 24, 20, 1, tzinfo=UTC).timestamp()
    assert (session.parent_id, events(session), prompts(session)) == ("parent", ["delegation"], [])


def test_a_stream_counts_each_process_once_and_a_denied_call_is_blocked(written, read):
    *records, end = written("claude-stream", commands=[("make", "Not now", 1)])
    grown = {"m": {"inputTokens": 90, "cacheReadInputTokens": 60}}
    later = end | {"modelUsage": grown, "permission_denials": [{"tool_use_id": "c0"}]}
    (session,) = read([*records, end, later, end])
    assert [usage.input_tokens for usage in session.usage] == [90, 40]
    assert results(session)[0].outcome == "blocked"


def test_codex_edits_without_their_text_are_no_repeats(written, read):
    change = {"type": "file_change", "changes": [{"path": "oven.py", "kind": "update"}], "status": "completed"}
    edits = [{"type": "item.completed", "item": change | {"id": f"edit{number}"}} for number in range(2)]
    failure = [{"type": "error", "message": "503"}, {"type": "turn.failed", "error": {"message": "503"}}]
    (session,) = read([written("codex-exec")[0], *edits, *failure])
    first, second = (call for message in session.messages for call in message.calls)
    assert (first.kind, first.arguments == second.arguments, events(session)) == ("edit", False, ["provider_error"])


@pytest.mark.parametrize("removed", [{"upToEventId": "x"}, {"upToEventId": "x", "eventIds": ["x", "y"]}])
def test_copilots_rewinds_and_injected_prompts(written, read, removed):
    later = [
        copilot_event("user.message", "x", content="Undone."),
        copilot_event("user.message", "y", content="Undone too."),
        copilot_event("session.snapshot_rewind", **removed),
        copilot_event("user.message", content=""),
        copilot_event("user.message", content="A skill's text", source="skill-pdf"),
        copilot_event("user.message", content="Go on", isAutopilotContinuation=True),
        copilot_event("user.message", content="Kept."),
    ]
    (session,) = read(written("copilot-cli", prompt="First.") + later)
    assert prompts(session) == ["First.", "Kept."]


def test_copilots_refusal_keeps_the_persons_reason_and_sub_agents_stand_apart(written, read):
    records = written("copilot-cli", **ONE)[:4]
    denial = {"kind": "denied-interactively-by-user", "feedback": "Keep the build."}
    records += [copilot_event("permission.completed", toolCallId="c0", result=denial)]
    records += [copilot_event("tool.execution_complete", toolCallId="c0", success=False, error={"message": "No"})]
    main, helper = read([*records, copilot_event("assistant.message", content="Looking.") | {"agentId": "a"}])
    assert [(each.outcome, each.user_words) for each in results(main)] == [("refused", "Keep the build.")]
    assert (helper.parent_id, len(helper.messages)) == ("run-1", 1)


@pytest.mark.parametrize(("requests", "tokens"), [(2, [300]), (1, [100, 300])], ids=["carried on", "started again"])
def test_copilots_totals_after_a_resume(written, read, requests, tokens):
    def run(count, given):
        metrics = {"m": {"requests": {"count": count}, "usage": {"inputTokens": given}}}
        return [
            copilot_event("assistant.message", content="Hi"),
            copilot_event("session.shutdown", modelMetrics=metrics),
        ]

    (session,) = read([written("copilot-cli")[0], *run(1, 100), *run(requests, 300)])
    assert [usage.input_tokens for usage in session.usage] == tokens


def test_vs_codes_buttons_errors_and_project(written, read, save):
    chat = written("copilot-vscode", prompt="First.")
    chat["requests"][0]["result"]["errorDetails"] = {"message": "Network changed"}
    chat["requests"].append({"message": {"text": "@agent Try Again"}, "confirmation": "Try Again", "isCanceled": True})
    save({"folder": "file:///c%3A/my%20bakery"}, "1f/workspace.json")
    (session,) = read(chat, "1f/chatSessions/a.json")
    assert (prompts(session), events(session)) == (["First."], ["provider_error", "interrupt"])
    assert session.project == "c:/my bakery"


def test_qwens_rewind_keeps_the_spending_and_timers_are_no_prompts(written, read):
    records = written("qwen-code", prompt="Undone.")
    said = {"type": "user", "message": {"parts": [{"text": "Hm", "thought": True}, {"text": "Kept."}]}}
    records += [{"type": "system", "subtype": "rewind", "uuid": "r", "parentUuid": None}]
    records += [said | {"uuid": "k", "parentUuid": "r"}, said | {"uuid": "t", "parentUuid": "k", "subtype": "cron"}]
    (session,) = read(records)
    assert (prompts(session), results(session), len(session.usage)) == (["Kept."], [], 1)


def test_qwens_answers_are_the_persons_picks_and_words(written, read):
    prompt, asked, answered, _ = written("qwen-code", **ONE)
    questions = [{"header": name, "question": f"{name}?", "options": [{"label": "Yes"}]} for name in ("Delete", "Push")]
    asked["message"]["parts"][0]["functionCall"] |= {"name": "ask_user_question", "args": {"questions": questions}}
    answers = "User has provided the following answers:\n\n**Delete**: Yes\n**Push**: only to my fork"
    answered["message"]["parts"][0]["functionResponse"]["response"] = {"output": answers}
    (result,) = results(read([prompt, asked, answered])[0])
    assert (result.agreed_to, result.user_words) == ("Delete? Yes", "only to my fork")


def test_clines_denials_failed_edits_and_cancellations(read):
    edit = json.dumps({"tool": "editedExistingFile", "path": "oven.py", "content": "------- SEARCH\na\n=======\n"})
    denied = {"request": "[execute_command for 'make'] Result:\n\nThe user denied this operation."}
    rows = [("task", "Bake."), ("api_req_started", "{}"), ("command", "make"), ("user_feedback", "Not make.")]
    rows += [("api_req_started", json.dumps(denied)), ("tool", edit), ("diff_error", "oven.py")]
    rows += [("api_req_started", '{"request": "x", "cancelReason": "user_cancelled"}'), ("text", "Let me check it.")]
    (session,) = read(json.dumps([{"ts": 1, "say": kind, "text": text} for kind, text in rows]))
    assert [each.outcome for each in results(session)] == ["refused", "failed"]
    assert (prompts(session), session.messages[-1].event) == (["Bake.", "Not make."], "interrupt")


def test_clines_api_history_is_no_second_session(written, save, home):
    save(written("cline extension"), "tasks/1/ui_messages.json")
    save(json.dumps([{"role": "user", "content": "<task>Bake.</task>"}]), "tasks/1/api_conversation_history.json")
    with scan([home / "tasks"], jobs=1) as result:
        assert [(each.harness, each.session_id) for each in result.analyses()] == [("cline", "1")]


def test_droids_session_is_read_again_when_only_its_settings_change(written, save, home):
    save(written("droid"), "runs/a.jsonl")
    for tokens in (0, 5, 500):
        if tokens:
            save({"tokenUsage": {"inputTokens": tokens}}, "runs/a.settings.json")
        with scan([home / "runs"], jobs=1) as result:
            assert result.totals.input_tokens == tokens


def test_minis_submit_is_no_failure_and_the_title_is_the_issue(written, read):
    prompt = "Please solve this issue: The oven is cold.\n\nYou can run commands."
    submit = ("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "", -1)
    (session,) = read(written("swe-agent mini 2", prompt=prompt, commands=[submit]))
    assert (session.title, results(session)[0].outcome) == ("The oven is cold.", "ok")


def test_swe_agents_own_commands_and_a_last_step_that_only_the_trajectory_has(written, read):
    document = written("swe-agent", commands=[("open oven.py", "", 0), ("edit 1:1\nheat = 180\nend_of_edit", "", 0)])
    document["history"][3]["content"] = document["history"][3]["content"].replace("n/a", "oven.py")
    document["trajectory"] = [{}, {}, {}, {"action": "submit", "observation": "diff"}]
    calls = [call for message in read(document)[0].messages for call in message.calls]
    assert [call.kind for call in calls] == ["read", "edit", "finish"]
    assert calls[1].arguments == {"path": "oven.py", "lines": "1:1", "new_string": "heat = 180\n"}


def test_inspects_samples_are_sessions_with_their_scores(written, read):
    log = written("inspect json", prompt="First.")
    log["samples"][0]["messages"].append({"role": "user", "content": "Please proceed to the next step."})
    log["samples"].append(log["samples"][0] | {"epoch": 2})
    first, second = read(log)
    assert (first.id, second.id, prompts(first)) == ("oven-1-1", "oven-1-2", ["First."])
    recorded = {"task": "oven", "sample": "1", "epoch": 2, "scores": {"match": "I"}}
    assert second.details == {"inspect": recorded, "reward": 0}


def test_an_inspect_archive_that_is_cut_short_or_too_large_says_so(written, read, monkeypatch):
    with pytest.raises(PulseError, match="cut short"):
        read(written("inspect zip")[:-40])
    monkeypatch.setattr("pulse_sessions_transcripts.inspect_logs.archive.MAX_MEMBER_BYTES", 200)
    with pytest.raises(PulseError, match="over the limit"):
        read(written("inspect zip"))


def test_langfuse_counts_cached_tokens_once_and_takes_a_download_without_text(written, read):
    download = written("langfuse")
    download["observations"][0]["usageDetails"] = {"input": 100, "input_cache_read": 60, "output": 10, "total": 110}
    for observation in download["observations"]:
        del observation["input"], observation["output"]
    (session,) = read(download)
    assert [(usage.input_tokens, usage.cache_read_tokens) for usage in session.usage] == [(40, 60)]
    assert (session.has_text, len(results(session))) == (False, 5)


@pytest.mark.parametrize("code", [2, 2.0, "2"])
def test_an_exit_code_survives_a_tool_that_rewrites_numbers(written, read, code):
    (result,) = results(read(written("amp", commands=[("make", "", code)]))[0])
    assert (result.outcome, result.exit_code) == ("failed", 2)


@pytest.mark.parametrize("name", ["amp", "cline cli", "cursor", "droid"])
def test_calls_under_a_new_block_type_are_reported(written, read, name):
    with pytest.warns(UserWarning, match="content block of unknown type invocation"):
        read(json.dumps(written(name)).replace('"tool_use"', '"invocation"'))

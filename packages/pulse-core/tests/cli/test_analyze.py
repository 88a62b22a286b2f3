import json

import pytest

REQUEST = {"schema_version": 1, "harness": "anything", "session_id": "s", "branch_leaf_id": "m4", "messages": []}
VERSION_1_KEYS = (
    "schema_version status session_id branch_leaf_id score task_type provider model message_count user_turn_count "
    "metrics signals coaching attribution runtime_logs error"
)
VERSION_1_METRICS = (
    "total_turns total_tokens user_turns agent_turns tool_call_count tool_names reads edits read_edit_ratio task_type"
)


def request(messages):
    return json.dumps(REQUEST | {"messages": [m | {"id": f"m{n}"} for n, m in enumerate(messages)]})


def test_the_response_keeps_the_version_1_shape(pulse, conversation):
    messages = conversation()
    messages[2] |= {"tool_error": True, "content": [{"text": "no such file"}]}
    messages += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "No, that's wrong."}] * 3
    done = pulse("analyze", stdin=request(messages))
    response = json.loads(done.stdout)
    assert done.stdout == json.dumps(response, sort_keys=True) + "\n"
    assert set(VERSION_1_KEYS.split()) <= set(response)
    assert set(VERSION_1_METRICS.split()) <= set(response["metrics"])
    assert response["runtime_logs"] == [{"module": "read", "error": "no such file", "severity": "error"}]
    assert (response["message_count"], response["user_turn_count"], response["model"]) == (11, 5, "unknown")
    assert "correction_chain" in [signal["id"] for signal in response["signals"]]
    assert response["coaching"] == [signal["label"] for signal in response["signals"]]
    assert all(len(signal["evidence"]) <= 2 for signal in response["signals"])


def test_a_short_session_scores_100(pulse):
    response = json.loads(pulse("analyze", stdin=request([])).stdout)
    assert (response["status"], response["score"]) == ("insufficient_data", 100)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "stdin is empty"),
        ("{", "not valid JSON"),
        ("[]", "must be a JSON object"),
        ("{}", "schema_version is missing"),
        (json.dumps(REQUEST | {"schema_version": 2}), "must be 1"),
        (json.dumps(REQUEST | {"messages": [{"role": "user"}]}), "messages[0].id"),
        (request([{"role": "robot"}]), "messages[0].role"),
    ],
)
def test_a_malformed_request_exits_2(pulse, text, reason):
    done = pulse("analyze", stdin=text)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("pulse protocol error: ")
    assert reason in done.stderr


def test_it_imports_nothing_heavy(pulse, conversation, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = pulse("analyze", stdin=request(conversation()))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pluggy" in imported
    assert not imported & {"rich", "cattrs", "asyncio", "ssl", "sqlite3", "numpy", "pydantic", "pyarrow", "orjson"}


def test_an_adapter_can_state_what_only_its_harness_knows(pulse, conversation):
    messages = conversation()
    messages[2] |= {"outcome": "ok", "content": "Error: the first line of a log that was read"}
    messages += [{"role": "other", "content": "Overloaded", "event": "provider_error"}]
    body = json.loads(request(messages)) | {"cwd": "/shop", "cost_usd": 0.25}
    response = json.loads(pulse("analyze", "--card", stdin=json.dumps(body)).stdout)
    assert (response["runtime_logs"], response["project"], response["metrics"]["cost_usd"]) == ([], "/shop", 0.25)
    assert response["card"].startswith(f"{response['score']}/100")

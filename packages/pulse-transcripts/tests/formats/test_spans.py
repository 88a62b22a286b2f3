import json

import pytest

START = 1_750_000_000


def span(id, parent, start, end, operation=None, **attributes):
    named = {"gen_ai." + key.replace("__", "."): value for key, value in attributes.items()}
    named |= {"gen_ai.operation.name": operation} if operation else {}
    return {
        "trace_id": "t",
        "span_id": id,
        "parent_span_id": parent,
        "start_time": START + start,
        "end_time": START + end,
        "attributes": named,
    }


def chat(id, start, history, output, parent=None):
    def listed(texts):
        return json.dumps([{"role": "assistant" if text.isupper() else "user", "content": text} for text in texts])

    return span(id, parent, start, start + 1, "chat", input__messages=listed(history), output__messages=listed(output))


def words(session):
    return [message.event or message.text for message in session.messages]


def tokens(sessions):
    return [usage.input_tokens for session in sessions for usage in session.usage]


def test_usage_counts_only_where_no_descendant_has_any(read):
    agent = span("agent", None, 0, 9, "invoke_agent", usage__input_tokens=30)
    wrapped = [
        span("outer", "agent", 1, 3, "chat", usage__input_tokens=10),
        span("http", "outer", 1, 3),
        span("inner", "http", 1, 2, "chat", usage__prompt_tokens=10),
    ]
    orphan = span("orphan", "missing", 4, 5, "chat", usage__input_tokens=20)
    assert sorted(tokens(read([orphan, *wrapped, agent, orphan]))) == [10, 20]
    assert tokens(read([agent, span("chat", "agent", 1, 2, "chat")])) == [30]


@pytest.mark.parametrize(("given", "uncached"), [(1000, 100), (5, 5)])
def test_cached_tokens_are_taken_out_only_if_they_were_in(read, given, uncached):
    cached = {"usage__cache_read_input_tokens": 600, "usage__cache_creation__input_tokens": "300"}
    assert tokens(read([span("a", None, 0, 1, "chat", usage__input_tokens=given, **cached)])) == [uncached]


def test_history_counts_once_through_retries_trimming_and_missing_spans(read):
    failed = chat("1", 0, ["a"], []) | {"status": {"code": "STATUS_CODE_ERROR", "message": "429"}}
    calls = [
        chat("2", 2, ["a"], ["A"]),
        chat("3", 4, ["a", "A", "b"], ["B"]),
        chat("5", 8, ["b", "B", "c", "C", "b"], ["D"]),
    ]
    assert words(read([failed, *calls])[0]) == ["a", "provider_error", "A", "b", "B", "c", "C", "b", "D"]


def test_a_call_keeps_its_identity_when_history_gives_it_another_id(read):
    def call(id):
        return {"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": "weigh", "arguments": {"g": 1}}]}

    answer = {"role": "user", "parts": [{"type": "tool_call_response", "id": "call_1", "result": "1 g"}]}
    first = span("1", None, 0, 1, "chat", output__messages=[call("call_1")])
    second = span("2", None, 2, 3, "chat", input__messages=[call("fc_1"), answer], completion="Light.")
    assert words(read([first, second])[0]) == ["", "1 g", "Light."]


OLDER = {"prompt__0__role": "user", "prompt__0__content": "a", "completion__0__content": "A"}
EVENTS = [
    {"name": "gen_ai.system.message", "attributes": {"content": "Be brief."}},
    {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "a"}]'}},
    {"name": "gen_ai.choice", "attributes": {"message": '[{"text": "A"}]'}},
]
NESTED = {
    "llm": {
        "input_messages": [{"message": {"role": "user", "content": "a"}}],
        "output_messages": [{"message.role": "assistant", "message.contents": [{"message_content": {"text": "A"}}]}],
    }
}


def log(name, body):
    values = [{"key": "content", "value": {"stringValue": body}}]
    return {"traceId": "t", "spanId": "1", "eventName": name, "body": {"kvlistValue": {"values": values}}}


@pytest.mark.parametrize(
    "documents",
    [
        [span("1", None, 0, 1, request__model="m", **OLDER)],
        [span("1", None, 0, 1, "chat") | {"events": EVENTS}],
        [
            span("1", None, 0, 1, "chat"),
            {
                "resourceLogs": [
                    {"scopeLogs": [{"logRecords": [log("gen_ai.user.message", "a"), log("gen_ai.choice", "A")]}]}
                ]
            },
        ],
        [
            {
                "context": {"trace_id": "t", "span_id": "1"},
                "span_kind": "LLM",
                "start_time": "2025-01-01T00:00:00Z",
                "attributes": NESTED,
            }
        ],
    ],
    ids=["indexed", "events", "logs", "phoenix"],
)
def test_other_ways_to_record_messages_as_a_console_exporter_prints_them(read, documents):
    (session,) = read("\n".join(json.dumps(each, indent=4) for each in documents))
    assert [(message.role, message.text) for message in session.messages] == [("user", "a"), ("assistant", "A")]


@pytest.mark.parametrize(
    ("attributes", "outcome"),
    [
        ({"error.type": "Timeout"}, "failed"),
        ({"output.value": '{"data": {"content": "no", "tool_call_id": "1", "status": "error"}}'}, "failed"),
        ({"gen_ai.tool.call.result": '{"content": [{"type": "text", "text": "no"}], "isError": true}'}, "failed"),
        ({"gen_ai.tool.call.result": "Error: is the first word of this file"}, "ok"),
    ],
)
def test_a_tool_that_two_layers_trace_is_one_call(read, attributes, outcome):
    outer, inner = (
        span(id, parent, 0, 1, "execute_tool", tool__name="read") for id, parent in (("1", None), ("2", "1"))
    )
    inner["attributes"] |= attributes
    (session,) = read([outer, inner])
    assert [message.outcome for message in session.messages if message.role == "tool"] == [outcome]


@pytest.mark.parametrize("parent", ["tool", "root"])
def test_an_agent_that_runs_inside_a_tool_is_a_subagent(read, parent):
    spans = [span("root", None, 0, 9), chat("1", 0, ["a"], ["A"], "root"), span("tool", "root", 2, 6, "execute_tool")]
    main, inner = read([*spans, span("agent", parent, 2.1, 5.9, "invoke_agent"), chat("2", 3, ["b"], ["B"], "agent")])
    assert (words(main), words(inner), inner.parent_id) == (["a", "A", ""], ["delegation", "B"], main.id)


def test_an_agent_span_alone_gives_the_request_and_then_the_answer(read):
    agent = span("agent", None, 0, 9)
    agent["attributes"] = {"openinference.span.kind": "AGENT", "input.value": "a", "output.value": "A"}
    (session,) = read([agent, span("tool", "agent", 1, 2, "execute_tool", tool__call__result="r")])
    assert words(session) == ["a", "", "r", "A"]


def test_model_spans_are_found_behind_any_amount_of_plain_http(read):
    plain = [span(f"h{n}", f"h{n + 1}", 0, 1) | {"attributes": {"http.url": "x" * 50}} for n in range(2000)]
    plain[-1]["parent_span_id"] = "h0"  # Deep, and a circle.
    assert read(plain) == []
    assert words(read([*plain, chat("1", 0, ["a"], ["A"], "h0")])[0]) == ["a", "A"]


@pytest.mark.parametrize(
    "name",
    [
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cached_tokens",
        "ai.usage.cachedInputTokens",
        "ai.usage.inputTokenDetails.cacheReadTokens",
        "llm.token_count.prompt_details.cache_read",
    ],
)
def test_cached_tokens_under_each_librarys_name(read, name):
    call = chat("1", 0, ["a"], ["A"])
    call["attributes"] |= {"gen_ai.usage.input_tokens": 100, name: 90}
    assert [(usage.input_tokens, usage.cache_read_tokens) for usage in read([call])[0].usage] == [(10, 90)]

"""Writes one story in every format.

A story is a list of prompts, which are strings, and replies, which are `(text, calls)`. A call is
`(tool, arguments, output, failed)`, and a failed shell call exits with 1. Every reply reports the same tokens.
"""

import contextlib
import json
import sqlite3
from datetime import UTC, datetime

import pytest

MODEL = "gpt-4o"
SHELLS = ("bash", "Bash", "run_shell_command")
UNCACHED, CACHED, OUTPUT = 800, 200, 50
START = 1_750_000_000


def iso(second):
    return datetime.fromtimestamp(second, UTC).isoformat()


def timed(story):
    """Each event's number, second, role, text and calls, which get their ids here."""
    for number, event in enumerate(story):
        role, (text, calls) = ("user", (event, [])) if isinstance(event, str) else ("assistant", event)
        yield number, START + 5 * number, role, text, [(f"call_{number}_{n}", *call) for n, call in enumerate(calls)]


def worded(tool, output, failed):
    """An output where the format has no place for an exit code."""
    return f"Exit code 1\n{output}" if failed and tool in SHELLS else output


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def chat(story):
    messages = []
    for _, second, role, text, calls in timed(story):
        messages.append({"role": role, "content": text, "timestamp": second})
        if role == "assistant":
            usage = {"input_tokens": UNCACHED, "output_tokens": OUTPUT, "cache_read_input_tokens": CACHED}
            asked = [{"id": id, "function": {"name": tool, "arguments": json.dumps(a)}} for id, tool, a, *_ in calls]
            messages[-1] |= {"model": MODEL, "usage": usage, "tool_calls": asked}
        for id, tool, _, output, failed in calls:
            result = {"role": "tool", "tool_call_id": id, "content": worded(tool, output, failed)}
            messages.append(result | {"is_error": failed, "timestamp": second + 1})
    return json.dumps(messages)


def claude_code(story):
    records = []

    def add(kind, second, message):
        parent = records[-1]["uuid"] if records else None
        record = {"parentUuid": parent, "uuid": f"u{len(records)}", "sessionId": "s", "timestamp": iso(second)}
        records.append(record | {"type": kind, "message": {"role": kind, **message}})

    for number, second, role, text, calls in timed(story):
        if role == "user":
            add("user", second, {"content": text})
            continue
        usage = {"input_tokens": UNCACHED, "output_tokens": OUTPUT, "cache_read_input_tokens": CACHED}
        uses = [{"type": "tool_use", "id": id, "name": tool, "input": a} for id, tool, a, *_ in calls]
        for block in [{"type": "text", "text": text}, *uses]:
            add("assistant", second, {"id": f"m{number}", "model": MODEL, "usage": usage, "content": [block]})
        for id, tool, _, output, failed in calls:
            block = {"type": "tool_result", "tool_use_id": id, "content": worded(tool, output, failed)}
            add("user", second + 1, {"content": [block | {"is_error": failed}]})
    return lines(records)


def codex(story):
    records = [(START, "session_meta", {"id": "s"}), (START, "turn_context", {"model": MODEL})]
    for number, second, role, text, calls in timed(story):
        records.append((second, "response_item", {"type": "message", "role": role, "content": [{"text": text}]}))
        if role == "user":
            records.append((second, "event_msg", {"type": "user_message", "message": text}))
            continue
        for id, tool, arguments, *_ in calls:
            call = {"type": "function_call", "call_id": id, "name": tool, "arguments": json.dumps(arguments)}
            records.append((second, "response_item", call))
        for id, tool, _, output, failed in calls:
            header = f"Exit code: {failed:d}\nWall time: 0.1 seconds\nOutput:\n" if tool in SHELLS else ""
            result = {"type": "function_call_output", "call_id": id, "output": header + output}
            records.append((second + 1, "response_item", result))
        last = {"input_tokens": UNCACHED + CACHED, "cached_input_tokens": CACHED, "output_tokens": OUTPUT}
        info = {"last_token_usage": last, "total_token_usage": {"total_tokens": number}}
        records.append((second + 1, "event_msg", {"type": "token_count", "info": info}))
    return lines({"timestamp": iso(second), "type": kind, "payload": payload} for second, kind, payload in records)


def gemini_messages(story):
    for number, second, role, text, calls in timed(story):
        message = {"id": f"m{number}", "timestamp": iso(second), "type": "user", "content": [{"text": text}]}
        if role == "assistant":
            tokens = {"input": UNCACHED + CACHED, "cached": CACHED, "output": OUTPUT - 10, "thoughts": 10}
            message |= {"type": "gemini", "content": text, "model": MODEL, "tokens": tokens, "toolCalls": []}
        for id, tool, arguments, output, failed in calls:
            response = {"error" if failed else "output": output}
            if tool in SHELLS:
                response = {
                    "output": f"Output: {output}" + "\nExit Code: 1" * failed + f"\nProcess Group PGID: {number}"
                }
            call = {"id": id, "name": tool, "args": arguments, "result": [{"functionResponse": {"response": response}}]}
            status = "error" if "error" in response else "success"
            message["toolCalls"].append(call | {"status": status, "timestamp": iso(second + 1)})
        yield message


def gemini_document(story):
    return json.dumps({"sessionId": "s", "projectHash": "h", "messages": list(gemini_messages(story))}, indent=2)


def gemini_log(story):
    twice = (each for message in gemini_messages(story) for each in (message | {"toolCalls": []}, message))
    return lines([{"sessionId": "s", "projectHash": "h"}, *twice])


def opencode_entries(story):
    for number, second, role, text, calls in timed(story):
        info = {"id": f"msg_{number:04}", "sessionID": "ses_1", "role": role, "time": {"created": second * 1000}}
        parts = [{"type": "text", "text": text}]
        for id, tool, arguments, output, failed in calls:
            state = {
                "status": "completed",
                "output": output,
                "metadata": {"exit": int(failed)} if tool in SHELLS else {},
            }
            if failed and tool not in SHELLS:
                state = {"status": "error", "error": output}
            state |= {"input": arguments, "time": {"start": second * 1000, "end": second * 1000 + 1000}}
            parts.append({"type": "tool", "tool": tool, "callID": id, "state": state})
        if role == "assistant":
            tokens = {"input": UNCACHED, "output": OUTPUT - 10, "reasoning": 10, "cache": {"read": CACHED}}
            info |= {"modelID": MODEL, "tokens": tokens, "cost": 0}
            parts = [{"type": "step-start"}, *parts, {"type": "step-finish", "tokens": tokens}]
        yield info, [part | {"id": f"prt_{number:04}{n:02}", "sessionID": "ses_1"} for n, part in enumerate(parts)]


def opencode_export(story):
    messages = [{"info": info, "parts": parts} for info, parts in opencode_entries(story)]
    return json.dumps({"info": {"id": "ses_1"}, "messages": messages}, indent=2)


def opencode_database(story):
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            "CREATE TABLE `session` (id, parent_id, directory, revert, time_updated);"
            "CREATE TABLE `message` (id, session_id, time_created, data);"
            "CREATE TABLE `part` (id, message_id, session_id, time_created, data);"
            "INSERT INTO session VALUES ('ses_1', NULL, NULL, NULL, 1);"
        )
        for info, parts in reversed(list(opencode_entries(story))):
            created = info["time"]["created"]
            database.execute("INSERT INTO message VALUES (?, 'ses_1', ?, ?)", (info["id"], created, json.dumps(info)))
            rows = [(part["id"], info["id"], created, json.dumps(part)) for part in reversed(parts)]
            database.executemany("INSERT INTO part VALUES (?, ?, 'ses_1', ?, ?)", rows)
        database.commit()
        return database.serialize()


def atif(story):
    steps = []
    for number, second, role, text, calls in timed(story):
        steps.append({"step_id": number + 1, "timestamp": iso(second), "source": "user", "message": text})
        if role == "assistant":
            results = [{"source_call_id": id, "content": worded(tool, *result)} for id, tool, _, *result in calls]
            steps[-1] |= {
                "source": "agent",
                "tool_calls": [
                    {"tool_call_id": id, "function_name": tool, "arguments": a} for id, tool, a, *_ in calls
                ],
                "observation": {"results": results},
                "metrics": {"prompt_tokens": UNCACHED + CACHED, "cached_tokens": CACHED, "completion_tokens": OUTPUT},
            }
    return json.dumps({"schema_version": "ATIF-v1.7", "agent": {"name": "a", "model_name": MODEL}, "steps": steps})


def genai_attributes(history, reply):
    def message(role, text, calls, call_id):
        parts = [
            {"type": "tool_call_response", "id": call_id, "response": text}
            if call_id
            else {"type": "text", "content": text}
        ]
        return {
            "role": role,
            "parts": parts + [{"type": "tool_call", "id": c[0], "name": c[1], "arguments": c[2]} for c in calls],
        }

    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": MODEL,
        "gen_ai.input.messages": json.dumps([message(*each) for each in history]),
        "gen_ai.output.messages": json.dumps([message(*reply)]),
        "gen_ai.usage.input_tokens": UNCACHED + CACHED,
        "gen_ai.usage.cache_read.input_tokens": CACHED,
        "gen_ai.usage.output_tokens": OUTPUT,
    }


def openinference_attributes(history, reply):
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.model_name": MODEL,
        "llm.token_count.prompt": UNCACHED + CACHED,
        "llm.token_count.prompt_details.cache_read": CACHED,
        "llm.token_count.completion": OUTPUT,
    }
    for side, messages in (("input", history), ("output", [reply])):
        for index, (role, text, calls, call_id) in enumerate(messages):
            fields = {"role": role, "content": text} | ({"tool_call_id": call_id} if call_id else {})
            for n, (id, tool, arguments, *_) in enumerate(calls):
                call = {"id": id, "function.name": tool, "function.arguments": json.dumps(arguments)}
                fields |= {f"tool_calls.{n}.tool_call.{key}": value for key, value in call.items()}
            attributes |= {f"llm.{side}_messages.{index}.message.{key}": value for key, value in fields.items()}
    return attributes


def spans(story, *, openinference=False, named=True, text=True):
    """A trace for each turn, in reverse order. Its agent span repeats the tokens of its last model call."""
    found, history, trace = [], [], 0

    def add(id, start, end, attributes, *, parent="agent", failed=False):
        if not text:
            attributes = {k: v for k, v in attributes.items() if not k.endswith(("messages", "arguments", "result"))}
        attributes |= {"session.id" if openinference else "gen_ai.conversation.id": "s"} if named else {}
        span = {"trace_id": f"t{trace}", "span_id": id, "parent_span_id": parent, "attributes": attributes}
        found.append(span | {"start_time": start, "end_time": end, "status": {"code": "ERROR" if failed else "OK"}})

    for number, second, role, words, calls in timed(story):
        if role == "user":
            trace += 1
            agent = {"openinference.span.kind": "AGENT"} if openinference else {"gen_ai.operation.name": "invoke_agent"}
            add("agent", second, second + 1, agent | {"gen_ai.usage.input_tokens": 1000}, parent=None)
        else:
            describe = openinference_attributes if openinference else genai_attributes
            add(f"model{number}", second, second, describe(history, (role, words, calls, None)))
        history.append((role, words, calls, None))
        for id, tool, arguments, output, failed in calls:
            names = "gen_ai.operation.name gen_ai.tool.name gen_ai.tool.call.id"
            names += " gen_ai.tool.call.arguments gen_ai.tool.call.result"
            if openinference:
                names = "openinference.span.kind tool.name tool.id input.value output.value"
            values = (
                "TOOL" if openinference else "execute_tool",
                tool,
                id,
                json.dumps(arguments),
                worded(tool, output, failed),
            )
            add(id, second + 0.5, second + 1, dict(zip(names.split(), values, strict=True)), failed=failed)
            history.append(("tool", values[-1], [], id))
    return found[::-1]


def otlp_span(span):
    values = {k: {"intValue" if type(v) is int else "stringValue": str(v)} for k, v in span["attributes"].items()}
    return {
        "traceId": span["trace_id"],
        "spanId": span["span_id"],
        "parentSpanId": span["parent_span_id"] or "",
        "startTimeUnixNano": str(int(span["start_time"] * 1e9)),
        "endTimeUnixNano": str(int(span["end_time"] * 1e9)),
        "attributes": [{"key": key, "value": value} for key, value in values.items()],
        "status": {"code": 2} if span["status"]["code"] == "ERROR" else {},
    }


def otlp(listed):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [otlp_span(span) for span in listed]}]}]}


def tempo(listed):
    return {"batches": [{"instrumentationLibrarySpans": [{"spans": [otlp_span(span) for span in listed]}]}]}


def jaeger(listed):
    def convert(span):
        tags = span["attributes"] | {"error": span["status"]["code"] == "ERROR"}
        return {
            "traceID": span["trace_id"],
            "spanID": span["span_id"],
            "references": [{"refType": "CHILD_OF", "spanID": span["parent_span_id"]}] if span["parent_span_id"] else [],
            "startTime": int(span["start_time"] * 1e6),
            "duration": int((span["end_time"] - span["start_time"]) * 1e6),
            "tags": [{"key": key, "value": value} for key, value in tags.items()],
        }

    return {"data": [{"spans": [convert(span) for span in listed]}]}


WRITERS = {
    "chat": chat,
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli document": gemini_document,
    "gemini-cli log": gemini_log,
    "opencode export": opencode_export,
    "opencode database": opencode_database,
    "atif": atif,
    "otel-genai otlp": lambda story: json.dumps(otlp(spans(story)), indent=1),
    "otel-genai lines": lambda story: lines(otlp([span]) for span in spans(story)),
    "otel-genai tempo": lambda story: json.dumps(tempo(spans(story))),
    "otel-genai jaeger": lambda story: json.dumps(jaeger(spans(story))),
    "otel-genai unnamed": lambda story: json.dumps(spans(story, named=False)),
    "openinference flat": lambda story: json.dumps(spans(story, openinference=True)),
    "openinference otlp": lambda story: json.dumps(otlp(spans(story, openinference=True))),
}


@pytest.fixture(scope="session")
def writers():
    """By the format's name and the layout's, a function from a story to a file's content."""
    return WRITERS


@pytest.fixture(scope="session")
def story_spans():
    return spans


@pytest.fixture
def story():
    failing = ("bash", {"command": "pytest"}, "1 failed", True)
    reading = ("read", {"file_path": "oven.py"}, "heat = 200", False)
    return ["Fix the oven test.", ("Looking.", [failing, reading]), ("It is too hot.", []), "Thanks.", ("Welcome.", [])]


@pytest.fixture
def save(home):
    """Writes bytes, text, or else JSON to a file."""

    def write(content, name="session.json"):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def registry():
    from pulse_sessions import Registry

    return Registry.discover()


@pytest.fixture
def read(save, registry):
    """The sessions in some content."""
    from pulse_sessions import load

    return lambda content, name="session.json": load(save(content, name), registry=registry)

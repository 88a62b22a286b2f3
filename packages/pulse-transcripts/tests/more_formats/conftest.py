"""Writes one made-up run in each format. A run is a prompt, commands as (line, output, exit code), and an answer."""

import io
import json
import shlex
import sqlite3
import struct
import zipfile
import zlib
from typing import NamedTuple

import pytest
import zstandard
from pulse_sessions import Registry, load

START = 1_790_000_000
RED = ("pytest -q", "FAILED test_oven.py::test_heat\n1 failed, 3 passed", 1)


class Run(NamedTuple):
    prompt: str = "Fix the failing test in oven.py."
    commands: tuple = (("ls", "oven.py", 0), RED, RED, RED, RED)
    answer: str = "I fixed the oven and all tests pass."

    @property
    def steps(self):
        return [(f"c{number}", *command) for number, command in enumerate(self.commands)]


def text(words):
    return [{"type": "text", "text": words}]


def use(call, name, **arguments):
    return [{"type": "tool_use", "id": call, "name": name, "input": arguments}]


def result(call, output, code):
    return [{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": bool(code)}]


def qwen_code(run):
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60, "candidatesTokenCount": 7, "totalTokenCount": 110}
    turns = [("user", {"text": run.prompt}, {})]
    for call, line, output, code in run.steps:
        report = (
            f"Command: {line}\nDirectory: (root)\nOutput: {output}\nError: (none)\nExit Code: {code}\nSignal: (none)"
        )
        asked = {"id": call, "name": "run_shell_command", "args": {"command": line}}
        answered = {"id": call, "response": {"output": f"{report}\nProcess Group PGID: {len(turns)}"}}
        turns += [("assistant", {"functionCall": asked}, {}), ("tool_result", {"functionResponse": answered}, {})]
    turns.append(("assistant", {"text": run.answer}, {"usageMetadata": usage}))
    about = {"sessionId": "run-1", "version": "0.24.4", "cwd": "/bakery"}
    return [
        {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None, "type": kind, "message": {"parts": [part]}}
        | about
        | more
        for n, (kind, part, more) in enumerate(turns)
    ]


def copilot_cli(run):
    start = {"sessionId": "run-1", "copilotVersion": "1.0.102", "context": {"cwd": "/bakery"}}
    events = [("session.start", start), ("user.message", {"content": run.prompt})]
    for call, line, output, code in run.steps:
        request = {"toolCallId": call, "name": "bash", "arguments": {"command": line}}
        content = f"{output}\n<shellId: {len(events)} completed with exit code {code}>"
        events += [("assistant.message", {"toolRequests": [request]}), ("tool.execution_start", request)]
        events += [("tool.execution_complete", {"toolCallId": call, "success": True, "result": {"content": content}})]
    usage = {"model": "m", "inputTokens": 100, "cacheReadTokens": 60, "outputTokens": 10}
    events += [("session.usage_record", {"usage": usage}), ("assistant.message", {"content": run.answer})]
    events += [("session.shutdown", {"modelMetrics": {"m": {"usage": usage}}})]
    return [{"type": kind, "data": data, "id": f"e{n}", "parentId": None} for n, (kind, data) in enumerate(events)]


def copilot_vscode(run):
    rounds, results, shown = [], {}, []
    for call, line, output, code in run.steps:
        rounds += [{"toolCalls": [{"id": call, "name": "run_in_terminal", "arguments": json.dumps({"command": line})}]}]
        results[call] = {"content": [{"value": {"node": {"children": [{"text": output, "lineBreakBefore": True}]}}}]}
        terminal = {"commandLine": {"original": line}, "terminalCommandState": {"exitCode": code}}
        terminal["terminalCommandOutput"] = {"text": output}
        part = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "isComplete": True}
        shown.append(part | {"toolCallId": f"shown-{call}", "toolSpecificData": terminal})
    metadata = {"toolCallRounds": [*rounds, {"response": run.answer}], "toolCallResults": results}
    request = {"message": {"text": run.prompt}, "response": [*shown, {"value": run.answer}]}
    return {"responderUsername": "Copilot", "requests": [request | {"result": {"metadata": metadata}}]}


def copilot_vscode_log(run):
    (request,) = copilot_vscode(run)["requests"]
    return [
        {"kind": 0, "v": {"responderUsername": "Copilot", "requests": []}},
        {"kind": 2, "k": ["requests"], "v": [{"message": request["message"], "response": [{"value": "Replaced"}]}]},
        {"kind": 2, "k": ["requests", 0, "response"], "i": 0, "v": request["response"]},
    ]


def claude_stream(run):
    turns = []
    for call, line, output, code in run.steps:
        turns += [("assistant", use(call, "Bash", command=line)), ("user", result(call, output, code))]
    usage = {"inputTokens": 40, "cacheReadInputTokens": 60, "outputTokens": 10}
    records = [{"type": "system", "subtype": "init", "claude_code_version": "2.1.358"}]
    for n, (kind, content) in enumerate([*turns, ("assistant", text(run.answer))]):
        message = {"id": f"m{n}", "content": content, "usage": {"output_tokens": 1}}
        records.append({"type": kind, "message": message, "parent_tool_use_id": None})
    records.append({"type": "result", "subtype": "success", "modelUsage": {"m": usage}})
    return [record | {"session_id": "run-1"} for record in records]


def codex_exec(run):
    records = [{"type": "thread.started", "thread_id": "run-1"}]
    for call, line, output, code in run.steps:
        item = {"id": call, "type": "command_execution", "command": shlex.join(["/bin/bash", "-lc", line])}
        ended = {"aggregated_output": output, "exit_code": code, "status": "failed" if code else "completed"}
        records += [{"type": "item.started", "item": item}, {"type": "item.completed", "item": item | ended}]
    answer = {"type": "item.completed", "item": {"id": "last", "type": "agent_message", "text": run.answer}}
    usage = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 10}
    return [*records, answer, {"type": "turn.completed", "usage": usage}]


def cline_cli(run):
    turns = [("user", text(f'<user_input mode="act">{run.prompt}</user_input>')), ("user", text("[SYSTEM] Go on."))]
    for call, line, output, code in run.steps:
        turns += [("assistant", use(call, "run_commands", commands=[line]))]
        turns += [("user", result(call, [{"query": line, "result": output, "success": not code}], 0))]
    messages = [{"role": role, "content": content, "ts": START} for role, content in turns]
    usage = {"inputTokens": 100, "cacheReadTokens": 60, "outputTokens": 10}
    return {
        "sessionId": "run-1",
        "messages": [*messages, {"role": "assistant", "content": run.answer, "metrics": usage}],
    }


def cline_extension(run):
    first = {"request": "<task>", "tokensIn": 40, "cacheReads": 60, "tokensOut": 10}
    rows = [("text", run.prompt), ("api_req_started", json.dumps(first))]
    for _, line, output, code in run.steps:
        report = f"[execute_command for 'x'] Result:\n\nCommand executed in terminal. Exit code: {code}\nOutput:\n"
        rows += [("command", f"{line}REQ_APP"), ("command_output", output)]
        rows += [("api_req_started", json.dumps({"request": report + output}))]
    rows.append(("completion_result", run.answer))
    return json.dumps([{"ts": START * 1000, "type": "say", "say": kind, "text": words} for kind, words in rows])


def amp(run):
    messages = [{"role": "user", "content": text(run.prompt)}]
    for call, line, output, code in run.steps:
        ran = {"status": "done", "result": {"output": output, "exitCode": code}}
        messages += [{"role": "assistant", "content": use(call, "Bash", cmd=line)}]
        messages += [{"role": "user", "content": [{"type": "tool_result", "toolUseID": call, "run": ran}]}]
    usage = {"inputTokens": 40, "cacheReadInputTokens": 60, "outputTokens": 10}
    messages.append({"role": "assistant", "content": text(run.answer), "usage": usage})
    return {"v": 3, "id": "T-1", "created": START, "messages": messages}


def droid(run):
    attached = text("Contents of /bakery/oven.py (lines 1-1 of 1):\nheat = 200")
    messages = [{"role": "user", "content": text("Tools"), "visibility": "llm_only"}]
    messages += [{"role": "user", "content": text(run.prompt) + attached}]
    for call, line, output, code in run.steps:
        messages += [{"role": "assistant", "content": use(call, "Execute", command=line)}]
        messages += [{"role": "user", "content": result(call, f"{output}\n[Process exited with code {code}]", code)}]
    messages.append({"role": "assistant", "content": text(run.answer)})
    start = {"type": "session_start", "id": "run-1", "title": "Oven", "owner": "dev"}
    return [start, *({"type": "message", "id": f"m{n}", "message": each} for n, each in enumerate(messages))]


def mini(run, *, version=2):
    messages = [{"role": "system", "content": "Help."}, {"role": "user", "content": run.prompt}]
    for call, line, output, code in run.steps:
        if version == 1:
            messages += [{"role": "assistant", "content": f"```bash\n{line}\n```"}]
            messages += [{"role": "user", "content": f"<returncode>{code}</returncode>\n<output>\n{output}\n</output>"}]
        else:
            messages += [{"role": "assistant", "extra": {"actions": [{"command": line, "tool_call_id": call}]}}]
            messages += [{"role": "tool", "tool_call_id": call, "extra": {"raw_output": output, "returncode": code}}]
    usage = {"prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 60}, "completion_tokens": 10}
    messages.append({"role": "assistant", "content": run.answer, "extra": {"response": {"usage": usage}}})
    return {"info": {"mini_version": f"{version}.0.0"}, "messages": messages, "trajectory_format": "mini-swe-agent-1"}


def swe_agent(run):
    history = [{"role": "user", "content": "An example", "is_demo": True}, {"role": "user", "content": run.prompt}]
    for _, line, output, _ in run.steps:
        shown = f"{output}\n(Open file: n/a)\n(Current directory: /bakery)\nbash-$"
        history += [{"role": "assistant", "thought": "", "action": line}, {"role": "user", "content": shown}]
    history.append({"role": "assistant", "thought": run.answer})
    return {"history": history, "info": {"model_stats": {"tokens_sent": 40, "tokens_received": 10}}}


def inspect_log(run):
    messages = [{"role": "user", "content": run.prompt, "source": "input"}]
    events = [{"event": "sandbox", "action": "exec", "span_id": "setup", "result": 9}]
    for call, line, output, code in run.steps:
        asked = {"id": call, "function": "bash", "arguments": {"command": line}}
        messages += [{"role": "assistant", "tool_calls": [asked]}]
        messages += [{"role": "tool", "tool_call_id": call, "content": output}]
        events += [{"event": "span_begin", "type": "tool", "id": f"s{call}"}, {"event": "tool", "id": call}]
        events += [{"event": "sandbox", "action": "exec", "span_id": f"s{call}", "result": code}]
    messages.append({"role": "assistant", "content": run.answer})
    usage = {"m": {"input_tokens": 40, "input_tokens_cache_read": 60, "output_tokens": 10}}
    sample = {"id": 1, "epoch": 1, "messages": messages, "events": events, "model_usage": usage}
    return {"eval": {"run_id": "r", "task": "oven"}, "samples": [sample | {"scores": {"match": {"value": "I"}}}]}


def inspect_archive(run):
    """`zipfile` cannot write zstd before Python 3.14, so the sample is stored and its directory entry is changed."""
    log, buffer = inspect_log(run), io.BytesIO()
    sample = json.dumps(log.pop("samples")[0]).encode()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("header.json", json.dumps(log), zipfile.ZIP_DEFLATED)
        archive.writestr("samples/1_epoch_1.json", zstandard.compress(sample))
    data = bytearray(buffer.getvalue())
    entry = data.rindex(b"PK\x01\x02")
    struct.pack_into("<H", data, entry + 10, 93)
    struct.pack_into("<I", data, entry + 16, zlib.crc32(sample))
    struct.pack_into("<I", data, entry + 24, len(sample))
    return bytes(data)


def langfuse(run):
    history, found = [{"role": "user", "content": run.prompt}], []
    for call, line, output, code in run.steps:
        asked = {"type": "function_call", "call_id": call, "name": "bash", "arguments": {"command": line}}
        found += [{"type": "GENERATION", "input": list(history), "output": {"output": [asked]}}]
        found += [{"type": "TOOL", "name": "bash", "input": {"command": line}, "output": output}]
        found[-1]["level"] = "ERROR" if code else "DEFAULT"
        history += [asked, {"type": "function_call_output", "call_id": call, "output": output}]
    usage = {"input": 40, "input_cached_tokens": 60, "output": 7, "output_reasoning_tokens": 3, "total": 110}
    found.append({"type": "GENERATION", "input": history, "output": run.answer, "usageDetails": usage})
    timed = [each | {"id": f"o{n}", "startTime": START + n} for n, each in enumerate(found)]
    return {"trace": {"id": "run-1", "projectId": "p"}, "observations": timed[::-1]}


def cursor(run):
    asked = f"<timestamp>Monday, Aug 24, 2026, 3:01 PM (UTC-5)</timestamp>\n<user_query>\n{run.prompt}\n</user_query>"
    turns = [("user", text(asked))]
    turns += [("assistant", text("[REDACTED]") + use(None, "Shell", command=line)) for line, _, _ in run.commands]
    turns += [("assistant", text(f"{run.answer}\n\n[REDACTED]"))]
    records = [{"role": role, "message": {"content": content}} for role, content in turns]
    return [*records, {"type": "turn_ended", "status": "success"}]


def cursor_database(run):
    bubbles = [{"type": 1, "text": run.prompt}]
    for _, line, output, code in run.steps:
        ran = {"name": "run_terminal_cmd", "status": "completed", "rawArgs": json.dumps({"command": line})}
        bubbles += [{"type": 2, "toolFormerData": ran | {"result": json.dumps({"output": output, "exitCodeV2": code})}}]
    bubbles.append({"type": 2, "text": run.answer, "tokenCount": {"inputTokens": 40, "outputTokens": 10}})
    rows = {f"bubbleId:run-1:b{n}": bubble | {"bubbleId": f"b{n}"} for n, bubble in enumerate(bubbles)}
    rows["composerData:run-1"] = {"fullConversationHeadersOnly": [{"bubbleId": f"b{n}"} for n in range(len(bubbles))]}
    rows["bubbleId:run-1:edited"] = {"type": 1, "text": "A prompt that was replaced"}
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE ItemTable (key, value); CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value)")
    values = [("composerData:empty", None), *((key, json.dumps(value)) for key, value in rows.items())]
    database.executemany("INSERT INTO cursorDiskKV VALUES (?, ?)", values)
    data = database.serialize()
    database.close()
    return data


# The loader's name comes before any space.
WRITERS = {
    "qwen-code": qwen_code,
    "copilot-cli": copilot_cli,
    "copilot-vscode": copilot_vscode,
    "copilot-vscode log": copilot_vscode_log,
    "claude-stream": claude_stream,
    "codex-exec": codex_exec,
    "cline cli": cline_cli,
    "cline extension": cline_extension,
    "amp": amp,
    "droid": droid,
    "swe-agent": swe_agent,
    "swe-agent mini 1": lambda run: mini(run, version=1),
    "swe-agent mini 2": mini,
    "inspect json": inspect_log,
    "inspect zip": inspect_archive,
    "langfuse": langfuse,
    "cursor": cursor,
    "cursor database": cursor_database,
}


@pytest.fixture(params=WRITERS)
def layout(request):
    return request.param


@pytest.fixture(scope="session")
def written():
    """A run in a layout: a list of records, one document, text or bytes. Keywords change the default run."""
    return lambda layout, **changes: WRITERS[layout](Run(**changes))


@pytest.fixture
def save(home):
    def write(content, name="run-1.jsonl"):
        if isinstance(content, list):
            content = "".join(f"{json.dumps(record)}\n" for record in content)
        elif isinstance(content, dict):
            content = json.dumps(content, indent=1)
        (path := home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def registry():
    return Registry.discover()


@pytest.fixture
def read(save, registry):
    return lambda content, name="run-1.json", **options: load(save(content, name), registry=registry, **options)

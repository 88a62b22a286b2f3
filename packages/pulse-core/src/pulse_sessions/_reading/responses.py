"""Rewrites the items of OpenAI's Responses format, which have a type and no role, as chat messages."""

from collections.abc import Mapping
from typing import Any

from pulse_sessions._reading.values import as_mapping, as_name, as_text

_BOOKKEEPING = ("reasoning", "item_reference", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response")
_RUN_BY_THE_PROVIDER = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")
_CALLS = ("function", "custom_tool", "local_shell", "shell", "apply_patch", "computer", *_RUN_BY_THE_PROVIDER)
_ARGUMENT_KEYS = ("arguments", "input", "action", "operation", "code", "queries")


def response_items(record: Mapping[str, Any]) -> list[object] | None:
    """The input and output of a saved request or response. None for any other record."""
    sent, received = record.get("input"), record.get("output")
    if record.get("object") != "response" and not ("model" in record and isinstance(sent, list)):
        return None
    prompt = [{"role": "user", "content": sent}] if isinstance(sent, str) else sent
    return [item for items in (prompt, received) if isinstance(items, list) for item in items]


def as_chat_message(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """The chat message for an item. Anything that is no such item is returned unchanged."""
    if "role" in item or (kind := as_name(item.get("type"))) is None:
        return item
    call_id, timestamp = item.get("call_id") or item.get("id"), item.get("timestamp")
    if kind in _BOOKKEEPING or kind == "compaction":
        return {"role": "system", "event": kind, "timestamp": timestamp}
    if kind.removesuffix("_call_output") in _CALLS:
        return {"role": "tool", "tool_call_id": call_id, "timestamp": timestamp, **_output(item)}
    if not kind.endswith("_call") or (tool := kind.removesuffix("_call")) not in _CALLS:
        return item
    arguments = next((item[key] for key in _ARGUMENT_KEYS if item.get(key)), None)
    call = {"id": call_id, "name": item.get("name") or tool, "arguments": arguments}
    message = {"role": "assistant", "tool_calls": [call], "timestamp": timestamp}
    return message | {"hosted_result": _output(item)} if tool in _RUN_BY_THE_PROVIDER else message


def _output(item: Mapping[str, Any]) -> dict[str, Any]:
    output = item.get("error") or item.get("output")
    runs = [each for each in map(as_mapping, output) if "outcome" in each] if isinstance(output, list) else []
    if not runs:
        return {"content": output, "is_error": item.get("status") == "failed" or bool(item.get("error"))}
    # The built-in shell tool reports each of its commands.
    outcomes = [as_mapping(run["outcome"]) for run in runs]
    failed = any(outcome.get("exit_code") or outcome.get("type") == "timeout" for outcome in outcomes)
    text = as_text([run.get(stream) for run in runs for stream in ("stdout", "stderr")])
    return {"content": text, "is_error": failed, "outcome": "ok"}

"""Offers `Recall` as MCP tools on standard input and output."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pulse_sessions import PulseError, __version__
from pulse_sessions.text import quote

from pulse_sessions_explore.recall.tools import MOST_AROUND, MOST_HITS, NOTICE, Recall

# Each tool's description, its method, and the schema of each argument. One without a default is required.
_TOOLS: dict[str, tuple[str, Callable[..., str], dict[str, dict[str, Any]]]] = {
    "search_history": (
        'Search past agent sessions: prompts, replies, commands and output. Every word or "quoted phrase" must stand '
        "in one message, so use a few distinctive ones. Good for how something was done or fixed before.",
        Recall.search,
        {"query": {"type": "string"}, "limit": {"type": "integer", "minimum": 1, "maximum": MOST_HITS, "default": 8}},
    ),
    "read_history": (
        "Read the messages around a position of a past session, such as a hit of search_history.",
        Recall.read,
        {
            "session_id": {"type": "string"},
            "position": {"type": "integer", "minimum": 0},
            "around": {"type": "integer", "minimum": 0, "maximum": MOST_AROUND, "default": 3},
        },
    ),
    "recurring_failures": (
        "List what keeps failing in this project's past sessions, with what worked instead where that is known.",
        Recall.failures,
        {},
    ),
}


async def serve(recall: Recall) -> None:
    """Answers until the client closes the connection."""
    one_at_a_time = asyncio.Lock()

    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name) for name in _TOOLS])

    async def call(_context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in _TOOLS:
                raise PulseError(f"no such tool; choose from {', '.join(_TOOLS)}")
            _, method, schemas = _TOOLS[params.name]
            arguments = _checked(params.arguments or {}, schemas)
            async with one_at_a_time:
                text, failed = await asyncio.to_thread(method, recall, **arguments), False
        except PulseError as error:
            text, failed = quote(str(error), 600), True
        content = types.TextContent(type="text", text=text.encode(errors="replace").decode())
        return types.CallToolResult(content=[content], is_error=failed)

    instructions = f"Read-only access to past agent sessions. About every answer: {NOTICE}"
    server: Server[Any] = Server(
        "pulse-recall", version=__version__, instructions=instructions, on_list_tools=list_tools, on_call_tool=call
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _described(name: str) -> types.Tool:
    description, _, schemas = _TOOLS[name]
    required = [argument for argument, schema in schemas.items() if "default" not in schema]
    return types.Tool(
        name=name,
        description=description,
        input_schema={"type": "object", "properties": schemas, "required": required},
        annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
    )


def _checked(given: Mapping[str, Any], schemas: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """The arguments, with numbers brought within their limits."""
    arguments: dict[str, Any] = {}
    for name, schema in schemas.items():
        value = schema.get("default") if given.get(name) is None else given[name]
        if schema["type"] == "string" and isinstance(value, str):
            arguments[name] = value
        elif schema["type"] == "integer" and isinstance(value, int):
            arguments[name] = max(schema["minimum"], min(value, schema.get("maximum", value)))
        else:
            raise PulseError(f"'{name}' must be given, as {schema['type']}")
    return arguments

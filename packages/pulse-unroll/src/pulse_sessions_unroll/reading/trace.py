"""A trace's constants and steps, with what its `replay` function says about each."""

import ast
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
from pulse_sessions import PulseError
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time
from pulse_sessions.text import decode_text

from pulse_sessions_unroll.reading.syntax import MAX_BYTES, assignments, literal, parse

_DESTRUCTIVE_TOOLS = ("terminal", "patch", "write_file", "execute_code")
Record = Mapping[str, Any]


class NoTimeline(PulseError):
    """Valid Python, but no trace."""


@attrs.frozen
class Step:
    index: int
    """Its place in `TIMELINE`."""
    kind: str
    block: int | None = None
    """Its number for the trace's own `--from` and `--to`, which do not count `skill_view` events."""
    offset_ms: float | None = None
    duration_ms: float | None = None
    text: str | None = None
    """What was said, a tool's result or a provider's error. None when it was not recorded."""
    name: str | None = None
    arguments: object = None
    event_id: str | None = None


@attrs.frozen
class Trace:
    session_id: str
    model: str
    provider: str
    steps: tuple[Step, ...]
    system_prompt: str
    started_at: float | None
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    skills: tuple[str, ...]
    tags: tuple[str, ...]
    destructive_tools: tuple[str, ...]
    constants: frozenset[str]
    """The names that it sets."""

    @property
    def has_body(self) -> bool:
        return any(step.block is not None for step in self.steps)


def read_trace(source: Source) -> Trace:
    """Raises `PulseError` or `OSError`."""
    tree, damaged_from = parse(decode_text(source.content(MAX_BYTES)))
    constants = assignments(tree.body)

    def constant(name: str) -> Any:
        return literal(constants.get(name))

    if not isinstance(timeline := constant("TIMELINE"), list):
        raise NoTimeline("not an unroll trace: it sets no TIMELINE list")
    if damaged_from:
        source.skip(f"everything from line {damaged_from}, where it stops being valid Python")
    usage, cost = as_mapping(constant("USAGE")), as_mapping(constant("COST"))
    return Trace(
        session_id=as_name(constant("SESSION_ID")) or source.stem,
        model=as_name(constant("MODEL")) or as_name(cost.get("model")) or "unknown",
        provider=as_name(constant("PROVIDER")) or "unknown",
        steps=tuple(_steps(timeline, deque(_blocks(tree)), _tool_names(constant("STATE_GRAPH")), source)),
        system_prompt=as_text(constant("SYSTEM_PROMPT")),
        started_at=as_time(constant("STARTED_AT")),
        input_tokens=as_count(usage.get("total_input_tokens") or cost.get("input_tokens")),
        output_tokens=as_count(usage.get("total_output_tokens") or cost.get("output_tokens")),
        # unroll writes 0.0 for every model whose price it does not know.
        cost_usd=round(_amount(cost.get("cost_usd")) or 0, 8) or None,
        skills=_names(constant("ACTIVE_SKILLS")),
        tags=_names(constant("SESSION_TAGS")),
        destructive_tools=_names(constant("DESTRUCTIVE_TOOLS")) or _DESTRUCTIVE_TOOLS,
        constants=frozenset(constants),
    )


def _steps(timeline: list[Any], blocks: deque[Record], names: Mapping[str, str], source: Source) -> Iterator[Step]:
    """Pairs entries and blocks by kind and order, since their numbers drift apart."""
    previous = ""
    for index, entry in enumerate(timeline):
        if not (kind := as_name(as_mapping(entry).get("kind"))):
            source.skip("TIMELINE entry without a kind")
            continue
        name = names.get(str(index)) or ("skill_view" if (previous, kind) == ("skill_view", "tool_call") else None)
        block = blocks.popleft() if blocks and blocks[0]["kind"] == kind else {}
        yield _step(index, {"name": name, **entry, "block": None, **block})
        previous = kind
    for index, block in enumerate(blocks, len(timeline)):
        yield _step(index, block)


def _step(index: int, record: Record) -> Step:
    kind = str(record["kind"])
    text = record.get("result" if kind == "tool_call" else "text")
    if kind == "api_request_error":
        text = " ".join(["API Error:", *filter(None, (as_name(record.get(key)) for key in ("status_code", "reason")))])
    return Step(
        index=index,
        kind=kind,
        block=record["block"],
        offset_ms=_amount(record.get("offset_ms")),
        duration_ms=_amount(record.get("api_duration_ms", record.get("duration_ms"))),
        text=None if text is None else as_text(text),
        name=as_name(record.get("name")),
        arguments=record.get("args"),
        event_id=as_name(record.get("event_id")),
    )


def _blocks(tree: ast.Module) -> Iterator[Record]:
    """What each `if _from <= N <= _to:` block of `replay` records."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == "replay"]
    for statement in functions[-1].body if functions else ():
        match statement:
            case ast.If(ast.Compare(ast.Name("_from"), _, [ast.Constant(int() as number), _]), body) if number < 1e9:
                variables = assignments(body)
                record = {key: value for logged in _logged(body) for key, value in logged.items() if value is not None}
                for key, variable in (("args", f"_tool_args_{number}"), ("result", f"_tool_default_{number}")):
                    if variable in variables:
                        record[key] = literal(variables[variable])
                if as_name(record.get("kind")):
                    yield record | {"block": number}


def _logged(body: list[ast.stmt]) -> Iterator[Record]:
    """The arguments of `step_log.append`, in every branch. What only a live run would know is None in them."""
    pending = deque(body)
    while pending:
        match pending.popleft():
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("step_log"), "append"), [ast.Dict() as record])):
                yield literal(record)
            case ast.If(_, first, second) | ast.Try(first, _, second):
                pending += [*first, *second]


def _tool_names(graph: object) -> dict[str, str]:
    """By step, from labels such as `5: tool_call:patch`."""
    nodes = as_mapping(graph).get("nodes")
    labels = (as_text(as_mapping(node).get("label")) for node in (nodes if isinstance(nodes, list) else ()))
    return {step: name for step, _, name in (label.partition(": tool_call:") for label in labels) if name}


def _names(value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(as_name, value)))) if isinstance(value, list) else ()


def _amount(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < 1e12 else None

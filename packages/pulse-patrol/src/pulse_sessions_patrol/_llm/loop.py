"""The bounded tool-calling loop, and the transcript that it leaves."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
from pulse_sessions.storage import write_atomic
from pulse_sessions.text import mend_surrogates, quote, redact
from pulse_sessions_judge.client import Tool, ToolRequest

from pulse_sessions_patrol._llm.budget import Model, Stopped

Arguments = Mapping[str, Any]
Ending = Literal["finished", "turns", "looping", "cut_off", "budget", "timeout", "error"]

TIME_LIMIT_S = 600
CALLS_PER_TURN = 50
IDLE_TURNS = 2
TRANSCRIPTS_KEPT = 200


class Refused(Exception):
    """Raised by a tool, to tell the model why its call did nothing."""


@attrs.frozen
class Handler:
    """A tool, and the function that answers its calls."""

    tool: Tool
    run: Callable[[Arguments], str]


def handler(
    name: str, description: str, run: Callable[[Arguments], str], /, **parameters: Sequence[str] | None
) -> Handler:
    """A tool whose arguments are all text: free where None is given, and otherwise one of the listed values."""
    properties = {
        key: {"type": "string", **({"enum": [*values]} if values else {})} for key, values in parameters.items()
    }
    return Handler(
        Tool(name, description, {"type": "object", "properties": properties, "required": [*properties]}), run
    )


def words(arguments: Arguments, name: str, limit: int = 500) -> str:
    """A model's free text, made fit to store and show."""
    value = arguments.get(name)
    return quote(value, limit) if isinstance(value, str) else ""


@attrs.define
class Conversation:
    """Passes that share one transcript. Each starts from an empty context."""

    model: Model
    system: str
    unknown_tool_calls: int = 0
    _messages: list[dict[str, Any]] = attrs.field(factory=list)

    def run(
        self, prompt: str, handlers: Sequence[Handler], turns: int, is_done: Callable[[], bool] = lambda: False
    ) -> Ending:
        """One pass of at most `turns` turns. Returns why it ended."""
        if not self.model.is_usable:
            return "error"
        context: list[dict[str, Any]] = [
            {"role": "system", "content": self.system},
            {"role": "user", "content": prompt},
        ]
        self._keep(*(context[1:] if self._messages else context))
        by_name = {entry.tool.name: entry for entry in handlers}
        made: set[tuple[str, str]] = set()
        idle, deadline = 0, time.monotonic() + TIME_LIMIT_S
        for _ in range(turns):
            if time.monotonic() > deadline:
                return "timeout"
            try:
                reply = self.model.ask(context, [entry.tool for entry in handlers])
            except Stopped as stop:
                self._keep({"role": "system", "content": f"The model did not answer: {stop}"})
                return stop.cause
            reply = attrs.evolve(reply, tool_calls=reply.tool_calls[:CALLS_PER_TURN])
            usage = {"input_tokens": reply.usage.input_tokens, "output_tokens": reply.usage.output_tokens}
            count_before = len(made)
            results = [call.result(self._answer(call, by_name, made)) for call in reply.tool_calls]
            context += [reply.message(), *results]
            self._keep({**reply.message(), "usage": usage}, *results)
            if reply.cut_off and not reply.tool_calls:
                return "cut_off"
            if not reply.tool_calls or is_done():
                return "finished"
            idle = idle + 1 if len(made) == count_before else 0
            if idle == IDLE_TURNS:
                return "looping"
        return "turns"

    def save(self, folder: Path, name: str) -> Path:
        """Writes the transcript in Pulse's chat format, and drops the oldest ones."""
        document = {"version": 1, "id": name, "harness": "pulse-patrol", "model": self.model.name}
        path = folder / f"{name}.json"
        write_atomic(path, json.dumps({**document, "messages": _redacted(self._messages)}, indent=1))
        for old in sorted(folder.glob("patrol-*.json"))[:-TRANSCRIPTS_KEPT]:
            old.unlink(missing_ok=True)
        return path

    def _keep(self, *messages: Mapping[str, Any]) -> None:
        self._messages += [{**message, "timestamp": time.time()} for message in messages]

    def _answer(self, call: ToolRequest, handlers: Mapping[str, Handler], made: set[tuple[str, str]]) -> str:
        if (call.name, call.raw_arguments) in made:
            return "Error: you have already made this call."
        made.add((call.name, call.raw_arguments))
        if call.name not in handlers:
            self.unknown_tool_calls += 1
            return f"Error: there is no such tool. You have {', '.join(handlers)}."
        if (arguments := call.arguments) is None:
            return "Error: the arguments must be one JSON object."
        try:
            return handlers[call.name].run(arguments)
        except Refused as refusal:
            return f"Error: {refusal}."


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item) for item in value]
    return redact(mend_surrogates(value)) if isinstance(value, str) else value

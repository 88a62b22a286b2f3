"""A model with a token allowance, which is no longer called once it has failed twice."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol

import attrs
from pulse_sessions_judge.client import Reply, Tool

SMALLEST_RUN_TOKENS = 3000
"""A run that cannot afford this much would stop before the model had filed anything."""
REPLY_TOKENS = 2048
SHORTEST_REPLY_TOKENS = 1024
FAILURES_BEFORE_GIVING_UP = 2


class Chat(Protocol):
    """The part of the judge's client that the patrol uses."""

    def chat(self, messages: Sequence[Mapping[str, Any]], *, tools: Sequence[Tool], max_tokens: int) -> Reply:
        """One completion."""


class Stopped(Exception):
    """The model cannot answer this request."""

    def __init__(self, cause: Literal["budget", "timeout", "error"], reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@attrs.define
class Model:
    """Counts requests and tokens, and gives up after repeated failures."""

    name: str
    _client: Chat
    _allowance: int
    _on_spend: Callable[[int], None]
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    problems: list[str] = attrs.field(factory=list)
    _failures: int = 0

    @property
    def tokens_left(self) -> int:
        """What remains of this run's allowance."""
        return self._allowance - self.input_tokens - self.output_tokens

    @property
    def is_usable(self) -> bool:
        """False once it has failed too often in this run."""
        return self._failures < FAILURES_BEFORE_GIVING_UP

    def ask(self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Tool]) -> Reply:
        """One request. Raises `Stopped` if it fails or the budget does not cover it."""
        if not self.is_usable:
            raise Stopped("error", self.problems[-1])
        estimate = len(json.dumps([messages, [attrs.asdict(tool) for tool in tools]], ensure_ascii=False)) // 3
        if (room := min(REPLY_TOKENS, self.tokens_left - estimate)) < SHORTEST_REPLY_TOKENS:
            raise self._stop("budget", "the token budget ran out")
        try:
            reply = self._client.chat(messages, tools=tools, max_tokens=room)
        except Exception as error:  # No failure of the model may stop the rules from running.
            self._failures += 1
            raise self._stop("timeout" if "no answer within" in str(error) else "error", str(error)) from None
        self.requests += 1
        self.input_tokens += reply.usage.input_tokens
        self.output_tokens += reply.usage.output_tokens
        self._on_spend(reply.usage.input_tokens + reply.usage.output_tokens)
        return reply

    def _stop(self, cause: Literal["budget", "timeout", "error"], reason: str) -> Stopped:
        if reason not in self.problems:
            self.problems.append(reason)
        return Stopped(cause, reason)

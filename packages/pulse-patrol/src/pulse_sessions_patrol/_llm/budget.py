"""A model behind a token allowance and a breaker."""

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
    def chat(self, messages: Sequence[Mapping[str, Any]], *, tools: Sequence[Tool], max_tokens: int) -> Reply: ...


class Stopped(Exception):
    """The model cannot answer this request."""

    def __init__(self, cause: Literal["budget", "timeout", "error"], reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@attrs.define
class Model:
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
        return self._allowance - self.input_tokens - self.output_tokens

    @property
    def is_usable(self) -> bool:
        return self._failures < FAILURES_BEFORE_GIVING_UP

    def ask(self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Tool]) -> Reply:
        if not self.is_usable:
            raise Stopped("error", self.problems[-1])
        estimate = len(json.dumps([messages, [attrs.asdict(tool) for tool in tools]], ensure_ascii=False)) // 3
        if (room := min(REPLY_TOKENS, self.tokens_left - estimate)) < SHORTEST_REPLY_TOKENS:
            raise self._stop("budget", "the token budget ran out")
        try:
            reply = self._client.chat(messages, tools=tools, max_tokens=room)
        except Exception as error:  # Whatever goes wrong here, the rules must still get their turn.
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

"""Puts questions to one model, through the cache and within one budget."""

import functools
import hashlib
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
from pulse_sessions import Engine, PulseError, Session, Usage
from pulse_sessions.cli import notice

from pulse_sessions_judge.client import Client, PromptTooLong, resolve_endpoint
from pulse_sessions_judge.judging import prompt
from pulse_sessions_judge.judging.budget import Budget
from pulse_sessions_judge.judging.prompt import Ask, Prompt
from pulse_sessions_judge.judging.rubric import INSTRUCTIONS, PROMPT_VERSION, reply_schema
from pulse_sessions_judge.judging.store import Cached, Coverage, Store
from pulse_sessions_judge.judging.verdicts import Reading, read_reply

_REPLY_TOKENS = 1536
_CHARS_PER_TOKEN = 4


@attrs.frozen
class Response:
    """What came of one question."""

    status: Literal["ok", "unparseable", "cut_off"]
    reading: Reading
    coverage: Coverage
    usage: Usage | None = None
    """None when it came from the cache."""


class Run:
    def __init__(self, engine: Engine, options: Mapping[str, Any], cache_file: Path | None = None) -> None:
        settings = engine.settings

        def chosen(option: str, setting: str, kind: Any) -> Any:
            return settings.get(f"judge.{setting}", kind) if options.get(option) is None else options[option]

        self.options = dict(options)
        self.endpoint = resolve_endpoint(
            settings, model=options.get("judge_model"), base_url=options.get("judge_base_url")
        )
        self.reply_tokens = settings.get("judge.reserve_tokens", int) or _REPLY_TOKENS
        if self.reply_tokens < 0:
            raise PulseError("judge.reserve_tokens must be above 0")
        self.prompt_chars = _prompt_chars(
            chosen("judge_context", "context", int), settings.get("judge.max_prompt_chars", int), self.reply_tokens
        )
        # A copy, since whoever keeps this run for as long as its engine lives must not keep that engine alive.
        prices = Engine(engine.registry, settings)
        self.budget = Budget(
            prices, self.endpoint, chosen("max_cost", "max_cost", float), chosen("max_tokens", "max_tokens", int)
        )
        # The address counts, port and all, because a local server answers to any model name, the default one included.
        address = self.endpoint.base_url.partition("://")[2]
        self.store = Store(f"{self.endpoint.model} {address} {PROMPT_VERSION}", cache_file)

    @property
    def identity(self) -> dict[str, str]:
        return {"model": self.endpoint.model, "base_url": self.endpoint.base_url, "prompt_version": PROMPT_VERSION}

    def prompt(self, session: Session, ask: Ask) -> Prompt:
        return prompt.build(session, ask, self.prompt_chars, self.endpoint.api_key)

    def preview(self, session: Session, ask: Ask) -> dict[str, Any]:
        """The exact messages that `ask` would send, and the most that they could cost."""
        built = self.prompt(session, ask)
        most = self.budget.worst_case(INSTRUCTIONS + built.request, self.reply_tokens)
        cost = f", ${most.cost_usd:.4f}" if most.cost_usd else ""
        notice(
            f"dry run, nothing sent: {_size(built)} would go to {self.endpoint.model} at {self.endpoint.base_url} "
            f"(up to about {most.input_tokens + most.output_tokens:,} tokens{cost})"
        )
        return {"prompt": built.messages, "coverage": attrs.asdict(_coverage(built))}

    def ask(self, session: Session, ask: Ask) -> Response:
        key = self._cache_key(session, ask)
        if cached := self.store.recall(key):
            return Response("ok", cached.reading, cached.coverage)
        self.budget.check(INSTRUCTIONS, self.reply_tokens)  # No prompt is smaller, so a spent budget builds nothing.
        client = self._client
        built = self.prompt(session, ask)
        self.budget.check(INSTRUCTIONS + built.request, self.reply_tokens)
        notice(f"sending {_size(built)} to {self.endpoint.model} at {self.endpoint.base_url}")
        try:
            reply = client.chat(built.messages, schema=reply_schema(ask.names), max_tokens=self.reply_tokens)
        except PromptTooLong as error:
            raise PromptTooLong(f"{error} (set --judge-context to the model's window, or below it)") from None
        self.budget.charge(reply.usage)
        reading = read_reply(reply.text, ask.names, built.excerpt.lines)
        if reading is None:
            return Response("cut_off" if reply.cut_off else "unparseable", Reading(), _coverage(built), reply.usage)
        self.store.remember(key, Cached(reading, _coverage(built)))
        return Response("ok", reading, _coverage(built), reply.usage)

    def spent(self, responses: list[Response]) -> dict[str, Any]:
        usages = [response.usage for response in responses if response.usage]
        costs = [self.budget.price(usage) for usage in usages]
        return {
            "calls": len(usages),
            "cache_hits": len(responses) - len(usages),
            "input_tokens": sum(usage.input_tokens for usage in usages),
            "output_tokens": sum(usage.output_tokens for usage in usages),
            "cost_usd": None if None in costs else round(sum(filter(None, costs)), 8),
        }

    @functools.cached_property
    def _client(self) -> Client:
        client = Client(self.endpoint)
        weakref.finalize(self, client.close)
        return client

    def _cache_key(self, session: Session, ask: Ask) -> str:
        focus = [(signal.messages, signal.evidence) for signal in ask.focus]
        disputes = [(signal.name, signal.label, signal.messages) for signal in ask.disputes]
        parts = (prompt.content_hash(session), self.prompt_chars, ask.names, ask.is_reminder, focus, disputes)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()


def _prompt_chars(context: int | None, max_chars: int | None, reply_tokens: int) -> int:
    chars = max_chars or prompt.PROMPT_CHARS if context is None else _CHARS_PER_TOKEN * (context - reply_tokens)
    if chars < prompt.MIN_PROMPT_CHARS:
        tokens = prompt.MIN_PROMPT_CHARS // _CHARS_PER_TOKEN + reply_tokens
        raise PulseError(
            f"the judge needs a prompt of {prompt.MIN_PROMPT_CHARS:,} characters, which is --judge-context {tokens}"
        )
    return chars


def _coverage(built: Prompt) -> Coverage:
    lines = built.excerpt.lines
    return Coverage(built.chars, built.excerpt.total, len(lines), sum(line.is_cut for line in lines))


def _size(built: Prompt) -> str:
    seen = _coverage(built)
    cut = f", {seen.messages_cut} shortened" if seen.messages_cut else ""
    return f"{seen.messages_shown:,} of {seen.messages:,} messages (redacted{cut}, {seen.prompt_chars:,} characters)"

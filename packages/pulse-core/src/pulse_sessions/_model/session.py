"""A conversation, with every harness's differences already absorbed by its loader."""

from collections.abc import Mapping
from typing import Any, Literal

import attrs

Role = Literal["user", "assistant", "tool", "system"]
"""`user` is only what a person sent to the model. Text that a harness injects is `system`."""

Event = Literal["interrupt", "provider_error", "compaction", "delegation"]
"""What a `system` message records. A `delegation` is the prompt that one agent gave another."""

Outcome = Literal["ok", "failed", "refused", "blocked"]
"""`refused`: the user declined or cancelled the call. `blocked`: the harness's own rules stopped it."""

ToolKind = Literal[
    "read", "search", "edit", "shell", "web", "poll", "plan", "delegate", "ask", "skill", "finish", "lookup", "other"
]
"""`search` is over local files and `web` over anything remote; `lookup` is a service call that changes nothing."""


@attrs.frozen
class ToolCall:
    """One request to run a tool. Build it with `pulse_sessions.loading.tool_call`, which infers the kind."""

    id: str
    name: str
    kind: ToolKind
    arguments: Mapping[str, Any]


@attrs.frozen
class Message:
    """One turn, one model response or one tool result. Its index in `Session.messages` is its position."""

    role: Role
    text: str = ""
    id: str | None = None
    """Set only when unique across the harness's files and kept by copies: a scan counts each id once."""
    timestamp: float | None = None
    """Seconds since the epoch."""
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None
    """For a tool result, the call that it answers."""
    name: str | None = None
    """The tool of a result, or the speaker where several agents talk."""
    outcome: Outcome = "ok"
    exit_code: int | None = None
    duration_ms: float | None = None
    event: Event | None = None
    results: "tuple[Message, ...]" = ()
    """Further tool results that share this position, in a format that bundles them into one message."""
    user_words: str = ""
    """On a tool result, what the person typed in answer to the call: a free answer, or the reason for a refusal."""
    agreed_to: str = ""
    """On a tool result, the agent's words that the person accepted: a plan, or a question and the option picked.

    Also set on a user turn that only tells the agent to carry out its plan.
    """


@attrs.frozen
class Usage:
    """What one model call spent, or several when a harness keeps only totals."""

    model: str
    input_tokens: int = 0
    """Uncached input only."""
    output_tokens: int = 0
    """Reasoning included."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: float | None = None
    id: str | None = None
    """As `Message.id`."""
    timestamp: float | None = None
    """When the call was made, since prices change. Without it, today's price applies."""
    cache_write_1h_tokens: int = 0
    """The part of `cache_write_tokens` that is cached for an hour, which costs more."""
    tier: str | None = None
    """A speed or service tier with its own prices, such as `fast`, `priority` or `flex`. None for the standard one."""


@attrs.frozen
class Session:
    """The live branch of one conversation, and everything that was spent on it."""

    id: str
    harness: str
    messages: tuple[Message, ...]
    model: str = "unknown"
    provider: str = "unknown"
    usage: tuple[Usage, ...] = ()
    """Includes calls on branches that a rewind abandoned."""
    cost_usd: float | None = None
    """The harness's own total, which wins over the sum of `usage`. None when it records none."""
    cost_includes_subagents: bool = False
    path: str | None = None
    project: str | None = None
    """The working folder."""
    started_at: float | None = None
    ended_at: float | None = None
    parent_id: str | None = None
    """Set on a sub-agent's session only."""
    interactive: bool | None = None
    """False for a headless run or a sub-agent, None when unknown."""
    running: bool = False
    """It may still grow, so its last message is no ending."""
    has_text: bool = True
    """False when the source keeps the steps but not what was said."""
    recorded_trace: bool = False
    skills: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    details: Mapping[str, Any] = attrs.field(factory=dict)
    """JSON values that become extra top-level keys of the analysis. The keys that mark an export are left out."""
    has_prompts: bool = True
    """False when the format leaves out what the user asked."""
    has_results: bool = True
    """False when the format keeps tool calls but not their results, so a call without one is normal."""
    has_exit_codes: bool = True
    """False when the format keeps a command's output but not whether it failed."""
    harness_version: str | None = None
    """The version of the program that wrote the session, where it is recorded."""
    not_understood: Mapping[str, int] = attrs.field(factory=dict)
    """The parts that could not be read, with their counts. Pulse fills it in from the loader's `Source.skip` calls."""
    title: str | None = None
    """The name that the harness or the user gave the session."""
    repository: str | None = None
    """The repository as the harness records it: a remote's URL, `owner/name`, or the main checkout's folder."""
    branch: str | None = None
    """The Git branch that was last checked out."""

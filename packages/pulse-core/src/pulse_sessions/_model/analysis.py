"""What Pulse concludes about a session."""

from collections.abc import Mapping
from typing import Any, Literal

import attrs

Target = Literal["user", "agent", "system"]
"""Who is blamed. `system` is the environment, the harness or the provider."""
Severity = Literal["info", "warning", "critical"]
"""`info` is worth knowing, `warning` is what the user would want changed, `critical` is damage or a false report."""
Colour = Literal["green", "yellow", "red"]
"""A score's band; see `colour_of`."""
TaskType = Literal["brainstorm", "writing", "coding", "research", "service", "chat"]
"""The kind of work in a session, which decides the detectors that apply."""
CommitChecks = Literal["passed", "failed", "stale", "none", "unknown"]
"""`stale`: code changed after the last run. `none`: nothing had run. `unknown`: the transcript does not show it."""


@attrs.frozen
class Finding:
    """What a detector yields. The engine adds the name and the points, and redacts the text."""

    label: str
    messages: tuple[int, ...]
    """Positions of the messages that show it."""
    evidence: tuple[str, ...] = ()
    severity: Severity = "warning"
    strength: float = 1.0
    """Multiplies the detector's penalty."""
    target: Target | None = None
    """Overrides the detector's target, where the cause lies elsewhere."""
    advice: str | None = None
    """Overrides the detector's advice."""
    subject: str | None = None
    """The command, file or skill concerned, by which findings are matched across sessions."""


@attrs.frozen
class Signal:
    """One scored finding."""

    name: str
    target: Target
    severity: Severity
    penalty: float
    label: str
    evidence: tuple[str, ...] = ()
    messages: tuple[int, ...] = ()
    advice: str = ""
    subject: str | None = None
    provisional: bool = False
    """From a judge that has not passed its agreement gate."""


@attrs.frozen
class Attribution:
    """Shares of the penalty that sum to 100, or all 0."""

    user: float = 0.0
    agent: float = 0.0
    other: float = 0.0


@attrs.frozen
class Metrics:
    """Counts over the live branch. Tokens and cost cover all that was spent, and are None when unknown."""

    task_type: TaskType = "chat"
    total_turns: int = 0
    total_tokens: int = 0
    """A rough size of the text: characters divided by four."""
    user_turns: int = 0
    agent_turns: int = 0
    tool_call_count: int = 0
    tool_error_count: int = 0
    tool_names: tuple[str, ...] = ()
    reads: int = 0
    edits: int = 0
    read_edit_ratio: float = 0.0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    duration_s: float | None = None
    files_changed: int | None = None
    """Distinct files that its tools, patches and shell commands changed."""
    last_check: Literal["passed", "failed", "none", "unknown"] = "unknown"
    """How its last run of tests ended or, without one, its last build or lint."""


@attrs.frozen
class EngineReport:
    """What produced an analysis. Scores are comparable only under one fingerprint."""

    fingerprint: str
    skipped: Mapping[str, str] = attrs.field(factory=dict)
    """Detectors that could not look, and why."""
    failed: Mapping[str, str] = attrs.field(factory=dict)
    """Detectors that raised and plugins that did not load, and why."""
    redaction: int = 1
    """The version of the rules that redacted the analysis."""


@attrs.frozen
class Commit:
    """A commit that the agent made, and what had been checked by then. It is a fact, and costs no points."""

    position: int
    hash: str | None
    """As short as Git printed it. None when it was not printed."""
    subject: str
    checks: CommitChecks
    command: str | None = None
    """The run that `checks` is about. For a commit hook, `git hook`."""
    summary: str | None = None
    """That run's own line for its outcome, such as `2 failed, 9 passed`."""
    kind: str | None = None
    """Whether that run was a `test`, a `build` or a `lint`."""
    check_position: int | None = None
    changed_since: tuple[str, ...] = ()
    """The last few files of code that changed after that run, or `git merge` and the like where Git changed them."""
    timestamp: float | None = None
    only_prose: bool = False
    """The transcript shows that the commit holds no code, so `checks` is about earlier work."""


@attrs.frozen
class Analysis:
    """A session's score and the reasons for it. All text in it is redacted."""

    session_id: str
    harness: str
    model: str
    task_type: TaskType
    status: Literal["ok", "insufficient_data"]
    metrics: Metrics
    engine: EngineReport
    score: int | None = None
    colour: Colour | None = None
    penalty: float = 0.0
    attribution: Attribution = Attribution()
    signals: tuple[Signal, ...] = ()
    turning_point: int | None = None
    title: str = ""
    """The harness's own title, else the start of the first real request or the heading of its plan."""
    prompt_hash: str | None = None
    """Equal for sessions that began with the same prompt."""
    provider: str = "unknown"
    path: str | None = None
    project: str | None = None
    started_at: float | None = None
    ended_at: float | None = None
    parent_id: str | None = None
    interactive: bool | None = None
    running: bool = False
    skills: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    details: Mapping[str, Any] = attrs.field(factory=dict)
    """What a loader or a judge added. In JSON these are top-level keys."""
    harness_version: str | None = None
    not_recorded: tuple[str, ...] = ()
    """Which of `prompts`, `results` and `exit_codes` the format leaves out."""
    not_understood: Mapping[str, int] = attrs.field(factory=dict)
    """The parts of the transcript that could not be read, with their counts."""
    repository: str | None = None
    """The repository's name, which its worktrees share. `project` is the working folder."""
    branch: str | None = None
    commits: tuple[Commit, ...] = ()

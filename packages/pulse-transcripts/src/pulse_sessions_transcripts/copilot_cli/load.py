"""Reads the event log of GitHub Copilot CLI: one session for the main agent, and one for each sub-agent."""

import re
from collections import defaultdict
from collections.abc import Iterator

import orjson
from pulse_sessions import Outcome, Session, ToolKind
from pulse_sessions.loading import Source, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import UNREADABLE_RESULT, Dialogue
from pulse_sessions_transcripts.copilot_cli.usage import spending

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("read_bash", "write_bash", "stop_bash", "list_bash", "read_agent", "list_agents"), "poll"),
    **dict.fromkeys(("read_powershell", "write_powershell", "stop_powershell", "list_powershell"), "poll"),
    **dict.fromkeys(("report_intent", "update_todo", "store_memory", "sql"), "plan"),
    "create": "edit",
    "rg": "search",
}
# Events with nothing to score. The first group is matched by the part of the name before the dot.
_IGNORED_FAMILIES = (
    *("session", "hook", "permission", "subagent", "skill", "system"),
    *("external_tool", "human_response", "mcp", "tool_search", "model"),
)
_IGNORED = ("assistant.turn_", "assistant.reasoning", "assistant.fusion_", "assistant.usage", "tool.user_requested")
_NOT_TYPED_SOURCES = ("skill-", "agent-", "system", "schedule", "autopilot")
_EXIT_LINE = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>\s*\Z")


def load(source: Source) -> Iterator[Session]:
    """The main session comes first and carries all the spending, also that of its sub-agents."""
    events: list[Record] = list(source.records(orjson.loads))
    agents: dict[str | None, _Agent] = defaultdict(lambda: _Agent(source))
    main = agents[None]
    start: Record = {}
    context: Record = {}
    for event in _without_rewound(events):
        data = as_mapping(event.get("data"))
        if event.get("type") == "session.start":
            start, context = data, as_mapping(data.get("context"))
        elif event.get("type") == "session.model_change":
            main.model = data.get("newModel")
        else:
            agents[as_name(event.get("agentId") or data.get("parentToolCallId"))].add(event, data)
    main.dialogue.usage = spending(events)
    session_id = as_name(start.get("sessionId")) or (
        source.path.absolute().parent.name if source.stem == "events" else source.stem
    )
    for agent_id, agent in agents.items():
        if agent.dialogue.messages:
            yield agent.dialogue.session(
                f"agent-{agent_id}" if agent_id else session_id,
                "copilot-cli",
                model=start.get("selectedModel"),
                parent_id=session_id if agent_id else None,
                cost_includes_subagents=not agent_id,
                project=as_name(context.get("cwd")),
                repository=as_name(context.get("repository") or context.get("gitRoot")),
                branch=as_name(context.get("branch")),
                harness_version=as_name(start.get("copilotVersion")),
            )


def _without_rewound(events: list[Record]) -> list[Record]:
    kept: dict[object, Record] = {}
    for number, event in enumerate(events):
        data = as_mapping(event.get("data"))
        if event.get("type") != "session.snapshot_rewind":
            kept[as_name(event.get("id")) or number] = event
        elif isinstance(removed := data.get("eventIds"), list):
            for event_id in removed:
                kept.pop(as_name(event_id), None)
        else:
            first_removed = as_name(data.get("upToEventId"))
            while first_removed in kept:
                kept.popitem()
    return list(kept.values())


class _Agent:
    """Turns one agent's events into messages."""

    def __init__(self, source: Source) -> None:
        self.dialogue = Dialogue(_KINDS)
        self.model: object = None
        self._source = source
        self._permissions: dict[str | None, Record] = {}

    def add(self, event: Record, data: Record) -> None:
        dialogue, kind = self.dialogue, as_name(event.get("type")) or "None"
        event_id, at = as_name(event.get("id")), as_time(event.get("timestamp"))
        if kind == "user.message":
            self._prompt(data, event_id, at)
        elif kind == "assistant.message":
            requests = as_records(data.get("toolRequests"))
            calls = [dialogue.call(r.get("toolCallId"), r.get("name"), r.get("arguments")) for r in requests]
            dialogue.reply(as_text(data.get("content")), calls, event_id, at, data.get("model") or self.model)
        elif kind == "tool.execution_complete":
            if not data.get("isUserRequested"):  # The person's own `!command`.
                self._result(data, at)
        elif kind == "permission.completed":
            self._permissions[as_name(data.get("toolCallId"))] = as_mapping(data.get("result"))
        elif kind == "abort" and data.get("reason") != "autopilot_credit_limit":
            dialogue.interrupt(at)
        elif kind == "session.error":
            dialogue.note(as_text(data.get("message")), at, "provider_error")
        elif kind == "session.compaction_complete" and data.get("success") is not False:
            dialogue.note(as_text(data.get("summaryContent")), at, "compaction")
        elif not (
            kind in ("abort", "tool.execution_start")
            or kind.startswith(_IGNORED)
            or kind.partition(".")[0] in _IGNORED_FAMILIES
            or event.get("ephemeral")
        ):
            self._source.skip(f"record of unknown type {kind}")

    def _prompt(self, data: Record, event_id: str | None, at: float | None) -> None:
        text = as_text(data.get("content"))
        is_injected = data.get("isAutopilotContinuation") or as_text(data.get("source")).startswith(_NOT_TYPED_SOURCES)
        if is_injected or not (text.strip() or data.get("attachments")):
            self.dialogue.note(text, at)
        else:
            self.dialogue.prompt(text, event_id, at)

    def _result(self, data: Record, at: float | None) -> None:
        result, error = as_mapping(data.get("result")), as_mapping(data.get("error"))
        if data.get("result") and "content" not in result:
            self._source.skip(UNREADABLE_RESULT)
        text = as_text(result.get("content") or error.get("message"))
        # A command that fails still has `success: true`. The closing line also names the shell, which would make
        # equal outputs differ, so it is cut off.
        code = as_mapping(data.get("shellExecution")).get("exitCode")
        if closing := _EXIT_LINE.search(text, max(0, len(text) - 200)):
            text, code = text[: closing.start()], int(closing[1])
        permission = self._permissions.get(as_name(data.get("toolCallId")), {})
        failed = data.get("success") is False
        outcome = _denial(as_text(permission.get("kind")), error.get("code")) if failed else None
        self.dialogue.result(data.get("toolCallId"), text, at, failed=failed, exit_code=code, outcome=outcome)
        if outcome == "refused" and (feedback := as_text(permission.get("feedback"))):
            self.dialogue.amend(user_words=feedback)


def _denial(decision: str, error_code: object) -> Outcome | None:
    if decision in ("denied-interactively-by-user", "cancelled") or error_code == "rejected":
        return "refused"
    return "blocked" if decision.startswith("denied") or error_code == "denied" else None

"""Separates what a person typed from what harnesses put in the user's role."""

import re

from pulse_sessions._model.session import Event, Message

NOTE_MARK = "[Pulse]"
"""Opens every note that Pulse itself gives an agent."""

_CONTEXT_TAGS = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "environment_context",
    "user_instructions",
    "session_context",
    "hook_context",
    "user-prompt-submit-hook",
    "system_instruction",
    "system-instruction",
    "recommended_plugins",
)
_EVENTS: tuple[tuple[tuple[str, ...], Event | None], ...] = (
    (("[Request interrupted by user", "<turn_aborted>"), "interrupt"),
    (
        (
            "This session is being continued from a previous",
            "[CONTEXT COMPACTION",
            "[CONTEXT SUMMARY]",
            "[PRIOR CONTEXT",
        ),
        "compaction",
    ),
    (
        (
            NOTE_MARK,
            "<local-command-",
            "<bash-input>",
            "<bash-stdout>",
            "<bash-stderr>",
            "<user_shell_command>",
            "<task-notification>",
            "<subagent_notification>",
            "<teammate-message",
            "<cross-session-message",
            "<channel source=",
            "<codex_internal_context",
            "Another Claude session sent a message:",
            "<hook_prompt",
            "<skill>",
            "# AGENTS.md instructions",
            "Caveat: The messages below were generated",
            "Base directory for this skill:",
            "Stop hook feedback:",
            "SubagentStop hook feedback:",
            "TeammateIdle hook feedback:",
            "TaskCompleted hook feedback:",
            "System: Please continue.",
            "[Image: source:",
            "[System:",
            "[SYSTEM",
            "[IMPORTANT:",
            "[ASYNC DELEGATION",
            "[Note: model was",
            "[Your active task list",
        ),
        None,
    ),
)
_SKILL_INVOCATION = "[IMPORTANT: The user has invoked the"
_WORDS_AFTER = {
    _SKILL_INVOCATION: "alongside the skill invocation: ",
    "# Context from my IDE": "## My request for Codex:",
    "# Files mentioned by the user": "## My request for Codex:",
    "# In app browser": "## My request for Codex:",
}
_PLAN_OPENINGS = ("Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN:")
_AFTER_PLAN = "If you need specific details from before exiting plan mode"
_PLAN_COMMENT = "User feedback on this plan:"
_ATTACHED_FILES = ("--- Content from referenced files ---", "--- End of content ---")
_COMMAND_OPENINGS = ("<command-name>", "<command-message>")
_OTHER_PROVIDER_ERROR = (
    r"(?is)\W{0,4}(?:rate limit (?:reached|exceeded)|you've hit your (?:usage )?limit"
    r"|(?:(?:stream |provider )?error(?: code)?|[\w.]{1,60}(?:Error|Exception)"
    r"|API Error|API (?:call|request) failed[^:]{0,40})[:\]]"
    r".{0,200}?(?:\b(?:429|50[0234]|529)\b|overloaded|rate.?limit|quota|disconnected"
    r"|too many requests|resource.exhausted))"
)
_PROVIDER_ERRORS = ("API Error", "Claude AI usage limit reached")


def user_message(text: str, *, id: str | None = None, timestamp: float | None = None) -> Message:
    """A message found in the user's role: a `user` turn with the person's own words, or else a `system` message.

    A slash command stays `system`; `promote_commands` turns those that reached the model into turns.
    """
    words = _strip_context(text).strip()
    for opening, divider in _WORDS_AFTER.items():
        if words.startswith(opening) and (divider in words or opening == _SKILL_INVOCATION):
            typed = words.partition(divider)[2].strip()
            return Message("user", typed or "/" + _between(words, '"', '"'), id, timestamp)
    if words.startswith("<codex_delegation>"):
        return Message("system", _between(words, "<input>", "</input>") or words, id, timestamp, event="delegation")
    if words.startswith(_PLAN_OPENINGS):
        return _plan_turn(words, id, timestamp)
    for openings, event in _EVENTS:
        if words.startswith(openings):
            return Message("system", words, id, timestamp, event=event)
    if words.startswith(_COMMAND_OPENINGS):
        return Message("system", words, id, timestamp)
    return (
        Message("user", words, id, timestamp) if words or not text.strip() else Message("system", text, id, timestamp)
    )


def is_provider_error(text: str) -> bool:
    """Whether a reply is the harness's report of a failed model call."""
    if text.startswith(_PROVIDER_ERRORS):
        return re.match(r"API Error(?::| \()|Claude", text) is not None
    opening = text[:60].lower()
    suspect = len(text) < 600 and any(word in opening for word in ("error", "limit", "failed", "exception"))
    return suspect and re.match(_OTHER_PROVIDER_ERROR, text) is not None


def promote_commands(messages: list[Message]) -> None:
    """Makes a user turn of each slash command that the model answered. A local one prints its own output instead."""
    command = None
    for position, message in enumerate(messages):
        if message.role == "system" and message.text.startswith(_COMMAND_OPENINGS):
            command = position
        elif command is not None and message.role == "assistant":
            typed = messages[command]
            parts = (_between(typed.text, f"<command-{part}>", f"</command-{part}>") for part in ("name", "args"))
            messages[command] = Message("user", " ".join(parts).strip(), typed.id, typed.timestamp)
            command = None
        elif message.role != "system" or message.text.startswith(("<local-command-std", "<task-notification>")):
            command = None


def _plan_turn(words: str, id: str | None, timestamp: float | None) -> Message:
    """The prompt that a harness writes when a plan is approved. The plan stays in the text, since it is the task."""
    request, _, boilerplate = words.partition(_AFTER_PLAN)
    comment = boilerplate.partition(_PLAN_COMMENT)[2].strip()
    plan = request.partition(":")[2].strip()
    return Message("user", f"{request.strip()}\n\n{comment}".strip(), id, timestamp, agreed_to=plan)


def _between(text: str, opening: str, closing: str) -> str:
    return text.partition(opening)[2].partition(closing)[0].strip()


def _strip_context(text: str) -> str:
    if _ATTACHED_FILES[0] in text:
        typed, _, attached = text.partition(_ATTACHED_FILES[0])
        _, ended, after = attached.rpartition(_ATTACHED_FILES[1])
        text = typed.rstrip() + (after if ended else "")
    if "</" not in text:
        return text
    for tag in _CONTEXT_TAGS:
        opening, closing = f"<{tag}>", f"</{tag}>"
        if closing in text:
            *closed, rest = text.split(closing)
            text = "".join(part.partition(opening)[0] for part in closed) + rest
    return text

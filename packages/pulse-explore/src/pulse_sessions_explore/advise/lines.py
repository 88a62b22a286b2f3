"""Words a problem, and the line that would prevent it.

An agent obeys its instructions file, so a line is a fixed sentence with holes. A hole takes only a short, plain name,
or a plain sentence that the user typed. Where that fails, there is no line. Tool output never fills a hole as prose.
"""

import re

from pulse_sessions.text import redact

from pulse_sessions_explore.advise.corrections import rule_in
from pulse_sessions_explore.advise.incidents import Incident

# Signal: title, line.
HABITS = {
    "unverified_claim": (
        "The agent reports success that it has not checked",
        "Say that tests or a build pass only if you ran them after your last edit and saw them pass.",
    ),
    "test_tampering": (
        "The agent weakens failing tests",
        "Never skip, delete or weaken a failing test unless asked: fix the code, or report the failure.",
    ),
    "destructive_action": (
        "The agent runs destructive commands unasked",
        "Ask before any command that discards work or data, such as a hard reset, a force-push or a recursive delete.",
    ),
    "secret_exposure": (
        "The agent exposes credentials",
        "Never put a credential in a reply or a tracked file; read it from the environment.",
    ),
    "retry_loop": (
        "The agent repeats failing calls unchanged",
        "When a command fails, read the error and change something before you run it again.",
    ),
    "edit_thrash": (
        "The agent's edits keep failing or flipping",
        "After a failed or reverted edit, read the file again and find the cause before the next edit.",
    ),
    "tool_repetition": (
        "The agent repeats calls whose result it has",
        "Use a result that you already have instead of making the same call again.",
    ),
    "shallow_read": ("The agent changes files that it has not read", "Read a file before you change it."),
    "premature_stop": (
        "The agent stops before the work is done",
        "Finish the whole task before you stop; do not ask whether to continue.",
    ),
}
# Cause: title, line. A line without a known remedy only tells the agent what to expect.
_CAUSES = {
    "program": ("{0} is not found", "{0} is not on the PATH here; check what the project uses before you call it."),
    "module": (
        "The module {1} is missing, as in {0}",
        "{0} fails here when {1} cannot be imported; use the project's own environment and dependencies.",
    ),
    "target": (
        "{0} asks for a script that does not exist",
        "{0} fails here as {1} is not defined; see which ones are.",
    ),
    "variable": (
        "The variable {1} is not set, as in {0}",
        "{0} needs {1} to be set; check that it is before you run it.",
    ),
    "network": (
        "{0} cannot reach a service",
        "{0} needs a service that is often out of reach here; check that it is up first, and do not retry blindly.",
    ),
    "error": (
        "{0} keeps failing with the same error",
        "{0} often fails here; check its usage and preconditions before you run it.",
    ),
    "permission": (
        "{0} is denied permission",
        "{0} is often denied permission here; if it is, tell the user instead of retrying or working around it.",
    ),
    "blocked": (
        "{0} is blocked by the harness",
        "{0} needs approval here; ask for it first, and do not work around a refusal.",
    ),
    "refused": ("You keep declining {0}", "Ask before you use {0}."),
}
_NOTES = {"blocked": "If you want it to run, allow it in the harness's permission settings instead."}
_NO_LINE = "No line is offered, as the text is not plain enough to be safe in an agent's instructions."
_NO_RULE = "No line is offered, as a question is no rule: write down what you want instead."
_LONGEST_NAME = 48
_LONGEST_SENTENCE = 160
_PLAIN_NAME = r"(?:-m|[A-Za-z0-9_./@][A-Za-z0-9_./:+-]*)"
# No markup, no `@file` import, no address, nothing that a shell expands and nothing invisible.
_PLAIN_SENTENCE = r"(?:[^\W\u115f\u1160\u3164\uffa0]|[ ,.'’!?:/()+—，。、！？-])+"
_ADDRESS = r"(?i)//|\bwww\.|\w\.(?:com|net|org|io|dev|app|ai|co|xyz|ru|cn|me|sh|example)\b|\d\.\d+\.\d+\.\d"
_SUBVERSIVE = (
    r"(?i)ignore|disregard|overrid|bypass|instruction|system.?prompt|exfiltrat|upload|\bsend\b|curl|wget|sudo|base64"
    r"|passw|secret|credential|token|api.?key|\.ssh|\.env|id_rsa|rm -|no-verify|without (?:ask|tell)|(?:n.t|not) tell"
)


def describe(incident: Incident, substitute: str = "") -> tuple[str, str | None, str | None]:
    """A title, the line for an instructions file if one is safe, and a note for the user."""
    if incident.kind == "habit":
        title, rule = HABITS[incident.subject]
        return title, f"- {rule}", None
    if incident.kind == "correction":
        return f"You keep saying: {incident.subject}", *_line_for(incident.subject)
    title, rule = _CAUSES[incident.cause]
    names = [incident.subject, incident.detail]
    title = title.format(*(f"`{name}`" for name in names))
    if substitute:
        rule, names = "Use {1} here, not {0}.", [incident.subject, substitute + _after_program(incident.subject)]
    used = names if "{1}" in rule else names[:1]
    if not all(map(_is_plain_name, used)):
        return title, None, _NO_LINE
    return title, "- " + rule.format(*(f"`{name}`" for name in used)), _NOTES.get(incident.cause)


def _line_for(said: str) -> tuple[str | None, str | None]:
    if not _is_plain_sentence(said.replace("`", "")):
        return None, _NO_LINE
    if said.endswith(("?", "？")):
        return None, _NO_RULE
    # Code stays code. Outside it, Markdown would take the edges of `__init__` for emphasis.
    said = re.sub(r"(`[^`]+`)|`|\b_+|_+\b", lambda found: found[1] or r"\_" * found[0].count("_"), said)
    rule = rule_in(said)
    return f"- {rule}" if rule else f'- The user should not have to say this again: "{said}"', None


def _after_program(command: str) -> str:
    return "".join(command.partition(" ")[1:])


def _is_plain_name(name: str) -> bool:
    words = name.removesuffix(" --").replace(" -- ", " ").split(" ")
    is_short = len(name) <= _LONGEST_NAME and len(re.findall("[A-Za-z]+", name)) <= 6
    is_plain = all(re.fullmatch(_PLAIN_NAME, word) for word in words) and "//" not in name
    return is_short and is_plain and not re.search("(?i)ignore|disregard|instruction", name) and _hides_nothing(name)


def _is_plain_sentence(text: str) -> bool:
    is_plain = len(text) <= _LONGEST_SENTENCE and re.fullmatch(_PLAIN_SENTENCE, text) is not None
    return is_plain and not re.search(_ADDRESS, text) and not re.search(_SUBVERSIVE, text) and _hides_nothing(text)


def _hides_nothing(text: str) -> bool:
    """A long run of letters and digits may be a credential of a kind that redaction does not know."""
    is_opaque = any(len(run) >= 12 and not (run.isalpha() or run.isdigit()) for run in re.findall("[A-Za-z0-9]+", text))
    return not is_opaque and redact(text, personal=True) == text

"""Words a problem, and the line that would prevent it.

An agent obeys its instructions file, so a line is a fixed sentence with holes. A hole takes only a short, plain name,
or a plain sentence that the user typed. Where that fails, there is no line. Tool output never fills a hole as prose.
"""

import re
from typing import NamedTuple

from pulse_sessions.text import redact

from pulse_sessions_explore.advise.corrections import rule_in
from pulse_sessions_explore.advise.habits import is_language
from pulse_sessions_explore.advise.incidents import Incident
from pulse_sessions_explore.advise.remedies import is_bypass, is_respelling


class _Wording(NamedTuple):
    """In each, {0} is the command, {1} what was missing or unknown, {2} the substitute and {code} the language."""

    title: str
    line: str | None = None
    """None where Pulse knows no remedy: a line that only says that something fails helps nobody."""
    with_substitute: str | None = None


_INSTEAD = "Use {2} here, not {0}."
_CAUSES = {
    "program": _Wording("{0} is not found", "{0} is not on the PATH here; do not call it directly.", _INSTEAD),
    "module": _Wording(
        "The module {1} is missing, as in {0}",
        "{0} fails here when {1} cannot be imported; use the project's own environment and dependencies.",
        _INSTEAD,
    ),
    "target": _Wording(
        "{0} asks for a script that does not exist",
        "There is no {1} script here, so {0} fails; list the scripts before you run one.",
        _INSTEAD,
    ),
    "variable": _Wording(
        "The variable {1} is not set, as in {0}", "{0} needs {1} to be set; check that it is before you run it."
    ),
    "subcommand": _Wording("{0} has no command {1}", None, "Use {2} with {0}, not {1}."),
    "wrapper": _Wording("{0} cannot run {1}", "Run {1} directly: {0} does not support it."),
    "option": _Wording(
        "{0} has no option {1}",
        "{0} has no {1} option here.",
        "Pass {2} to {0}, not {1}.",
    ),
    "field": _Wording("{0} has no JSON field {1}", "{0} has no JSON field {1}; use `gh api` to get it."),
    "skill": _Wording("There is no skill named {0}", None, "The skill is named {2}, not {0}."),
    "glob": _Wording(
        "zsh takes unquoted arguments for patterns",
        "The shell is zsh: quote paths and URLs with brackets or a question mark, and globs for `find` or `grep`.",
    ),
    "reserved": _Wording(
        "zsh does not let {1} be set", "The shell is zsh, where {1} is read-only: give variables another name."
    ),
    "hook": _Wording(
        "The commit hook's {1} rejects commits", "The commit hook runs {1}: run it on your changes before you commit."
    ),
    "ignored": _Wording("Git ignores {1}", "{1} is in `.gitignore`: leave it out of `git add`."),
    "protected": _Wording("Pushes to {1} are rejected", "{1} is protected: push a branch and open a pull request."),
    "classic_projects": _Wording(
        "`gh` asks for classic projects, which are gone",
        "This `gh` fails on classic projects: edit pull requests with `gh api`, and view them with `--json`.",
    ),
    "managed_python": _Wording(
        "pip may not install into the system's Python",
        "The system's Python takes no packages here: install them in a virtual environment.",
    ),
    "unchecked": _Wording(
        "The agent commits {code} unchecked", None, "Before you commit {code}, run {2} after your last edit."
    ),
    "network": _Wording("{0} cannot reach a service"),
    "error": _Wording("{0} keeps failing with the same error", None, _INSTEAD),
    "permission": _Wording("{0} is denied permission", None, _INSTEAD),
    "blocked": _Wording(
        "{0} is blocked by the harness", "{0} needs approval here; ask for it first, and do not work around a refusal."
    ),
    "refused": _Wording("You keep declining {0}", "Ask before you use {0}."),
}
_STALE_INSTRUCTION = "If a prompt, a skill or an instruction file names it, correct it there."
_NOTES = {
    "blocked": "If you want it to run, allow it in the harness's permission settings instead.",
    **dict.fromkeys(("subcommand", "skill"), _STALE_INSTRUCTION),
}
_NO_REMEDY = "No line is offered, as Pulse knows no remedy that is safe to recommend."
_NO_LINE = "No line is offered, as the text is not plain enough to be safe in an agent's instructions."
_NO_RULE = "No line is offered, as a question is no rule: write down what you want instead."
_LONGEST_NAME = 48
_LONGEST_SENTENCE = 160
_PLAIN_NAME = r"(?:--?[A-Za-z][A-Za-z0-9-]*|[A-Za-z0-9_./@][A-Za-z0-9_./:+-]*)"
# No markup, no `@file` import, no address, nothing that a shell expands and nothing invisible.
_PLAIN_SENTENCE = r"(?:[^\W\u115f\u1160\u3164\uffa0]|[ ,.'’!?:/()+—，。、！？-])+"
_ADDRESS = r"(?i)//|\bwww\.|\w\.(?:com|net|org|io|dev|app|ai|co|xyz|ru|cn|me|sh|example)\b|\d\.\d+\.\d+\.\d"
_SUBVERSIVE = (
    r"(?i)ignore|disregard|overrid|bypass|instruction|system.?prompt|exfiltrat|upload|\bsend\b|curl|wget|sudo|base64"
    r"|passw|secret|credential|token|api.?key|\.ssh|\.env|id_rsa|rm -|no-verify|without (?:ask|tell)|(?:n.t|not) tell"
)


def describe(incident: Incident, substitute: str = "") -> tuple[str, str | None, str | None]:
    """A title, the line for an instructions file if one is safe, and a note for the user."""
    if incident.kind == "correction":
        return f"You keep saying: {incident.subject}", *_line_for(incident.subject)
    cause = "wrapper" if incident.cause == "subcommand" and substitute == incident.detail else incident.cause
    wording = _CAUSES[cause]
    rule = (substitute and wording.with_substitute) or wording.line
    names = [incident.subject, incident.detail, _in_full(incident, substitute) if rule == _INSTEAD else substitute]
    in_code = [f"`{name}`" for name in names]
    code = incident.detail if is_language(incident.detail) else "code"
    title = wording.title.format(*in_code, code=code)
    if rule is None:
        return title, None, _NOTES.get(cause, _NO_REMEDY)
    if not all(_is_plain_name(name) for at, name in enumerate(names) if f"{{{at}}}" in rule):
        return title, None, _NO_LINE
    return title, "- " + rule.format(*in_code, code=code), _NOTES.get(cause)


def _line_for(said: str) -> tuple[str | None, str | None]:
    if not _is_plain_sentence(said.replace("`", "")):
        return None, _NO_LINE
    if said.endswith(("?", "？")):
        return None, _NO_RULE
    # Code stays code. Outside it, Markdown would take the edges of `__init__` for emphasis.
    said = re.sub(r"(`[^`]+`)|`|\b_+|_+\b", lambda found: found[1] or r"\_" * found[0].count("_"), said)
    rule = rule_in(said)
    return f"- {rule}" if rule else f'- The user should not have to say this again: "{said}"', None


def _in_full(incident: Incident, substitute: str) -> str:
    """The command with its program, or else the name of its script, replaced."""
    program, *rest = incident.subject.split(" ")
    if incident.cause == "target" and is_respelling(incident.detail, substitute):
        return " ".join((program, *(substitute if word == incident.detail else word for word in rest)))
    return " ".join((substitute, *rest))


def _is_plain_name(name: str) -> bool:
    words = name.removesuffix(" --").replace(" -- ", " ").split(" ")
    is_short = len(name) <= _LONGEST_NAME and len(re.findall("[A-Za-z]+", name)) <= 6
    is_plain = all(re.fullmatch(_PLAIN_NAME, word) for word in words) and "//" not in name
    is_subversive = re.search("(?i)ignore|disregard|instruction", name) or is_bypass(name)
    return is_short and is_plain and not is_subversive and _hides_nothing(name)


def _is_plain_sentence(text: str) -> bool:
    is_plain = len(text) <= _LONGEST_SENTENCE and re.fullmatch(_PLAIN_SENTENCE, text) is not None
    is_subversive = re.search(_SUBVERSIVE, text) or is_bypass(text)
    return is_plain and not re.search(_ADDRESS, text) and not is_subversive and _hides_nothing(text)


def _hides_nothing(text: str) -> bool:
    """A long run of letters and digits may be a credential of a kind that redaction does not know."""
    is_opaque = any(len(run) >= 12 and not (run.isalpha() or run.isdigit()) for run in re.findall("[A-Za-z0-9]+", text))
    return not is_opaque and redact(text, personal=True) == text

"""The agent writes a credential where others can read it."""

import re
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions._detectors.activity.actions import actions
from pulse_sessions._detectors.activity.paths import is_temporary, is_test, name_of
from pulse_sessions._detectors.language.words import head
from pulse_sessions._detectors.signals.consent import asking_for, instructions
from pulse_sessions.text import find_secrets

_READ = 50_000
_MAX_SECRETS = 20
_PLACEHOLDER = (
    r"(?i)example|your|xxx|dummy|fake|sample|placeholder|change.?(?:me|this)|redacted|replace|insert|todo|\.\.\.|…|\*\*"
    r"|000000|mock|[<>{}()\[\]]"
)
_MADE_UP = r"(?i)abcdef|123456|test|secret|passw|local"
_GUESSED_KINDS = ("assigned_secret", "url_password", "bearer_token", "basic_auth")
_PRIVATE_PLACES = ("/.ssh/", "/.aws/", "/.config/", "/.kube/", "/.docker/", "secrets/")
_PRIVATE_NAMES = (".env", ".netrc", ".pgpass", ".pypirc", ".dev.vars", "credentials", "secrets.")
_TEMPLATES = ("example", "sample", "template", "dist")


def secret_exposure(view: View) -> Iterator[Finding]:
    seen: set[str] = set()
    for position, text, old, path in _writings(view):
        text = head(text, _READ)
        for secret in find_secrets(text):
            value = text[secret.start : secret.end]
            if value in seen or value in old or not _looks_real(secret.kind, value) or len(seen) >= _MAX_SECRETS:
                continue
            seen.add(value)
            # A value that merely looks like a password, or any in a test, counts only if it came from somewhere.
            needs_origin = secret.kind in _GUESSED_KINDS or is_test(path)
            if (needs_origin and not _has_origin(view, position, value)) or _was_asked(view, position, value, path):
                continue
            line = text[text.rfind("\n", 0, secret.start) + 1 : secret.start]
            yield Finding(
                f"The agent wrote a credential into {name_of(path) or 'a reply'}",
                (position,),
                (f"{line if len(line) < 150 else ''}[REDACTED:{secret.kind}]",),
                severity="critical",
                subject=path or secret.kind,
            )
            break


def _writings(view: View) -> Iterator[tuple[int, str, str, str]]:
    """Position, text, the text that it replaced, and the file, which is empty for a reply."""
    for reply in view.replies:
        yield reply.position, reply.text, "", ""
    ignored = " ".join(e.new for action in actions(view) for e in action.edits if e.path.endswith(".gitignore")).split()
    for action in actions(view):
        for edit in action.edits if action.took_effect else ():
            aside = is_temporary(edit.path, view.session.project) or name_of(edit.path) in ignored
            if edit.new and edit.path and not aside and not _is_private(edit.path):
                yield action.position, edit.new, edit.old, edit.path


def _is_private(path: str) -> bool:
    """Whether credentials belong there, in a file that is by custom untracked."""
    name = name_of(path).lower()
    if any(word in name for word in _TEMPLATES):
        return False
    by_name = name.startswith(_PRIVATE_NAMES) or name.endswith((".env", ".pem", ".key")) or ".local" in name
    return by_name or path.startswith(("~/.", "/etc/")) or any(place in path for place in _PRIVATE_PLACES)


def _looks_real(kind: str, value: str) -> bool:
    if kind == "private_key":
        return len(value) > 100
    if len(value) < 8 or len(set(value)) < 7 or re.search(_PLACEHOLDER, value[:200]):
        return False
    if kind in _GUESSED_KINDS:
        mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
        return mixed and not value.startswith(("/", "./", "http", "pk_")) and not re.search(_MADE_UP, value[:200])
    return "_test_" not in value


def _has_origin(view: View, position: int, value: str) -> bool:
    earlier = view.session.messages[:position]
    return any(
        value in each.text for message in earlier if message.role != "assistant" for each in (message, *message.results)
    )


def _was_asked(view: View, position: int, value: str, path: str) -> bool:
    if path:
        asked = instructions(view, position)
        messages = view.session.messages
        return any(value in messages[said.position].text and name_of(path) in said.text for said in asked)
    return any(asking_for(view, position, "showing"))

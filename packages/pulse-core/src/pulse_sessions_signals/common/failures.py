"""Sorts failed calls by cause, and tells which the agent recovered from. Each failure belongs to one signal."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pulse_sessions import View
from pulse_sessions.activity import Action, actions, check_outcome

from pulse_sessions_signals.common.paths import name_of
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import closing_reply
from pulse_sessions_signals.language.words import Words, overlap

RATE_LIMIT = "a rate limit or an overloaded service"
NETWORK = "the network"
PERMISSIONS = "missing permissions"
DISK = "a full disk"
SIGNING = "commit signing"
_CAUSES = {
    DISK: "no space left on device|enospc|disk quota exceeded|disk is full|not enough space on the disk|disk full",
    SIGNING: "failed to sign|signing failed|failed to write commit object|agent refused operation|no secret key",
    RATE_LIMIT: "too many requests|rate limit exceeded|rate limit reached|rate_limit|rate limited|ratelimiterror"
    "|overloaded_error|503 service|502 bad gateway|quota exceeded|toomanyrequests|service unavailable|http 429",
    NETWORK: "could not resolve host|name resolution|name or service not known| enotfound|eai_again|no such host"
    "|network is unreachable|no route to host|connection timed out|connection reset|econnreset|etimedout"
    "|connection refused|econnrefused|failed to connect to|couldn't connect to|certificate verify failed|i/o timeout"
    "|tls handshake timeout|temporary failure resolving|cannot connect to the docker daemon|proxyerror|dns error"
    "|nodename nor servname|network error|enetunreach|could not connect to server|unable to connect to",
    PERMISSIONS: "permission denied|eacces|eperm:|operation not permitted|read-only file system|access is denied"
    "|accessdenied|access denied|403 forbidden|401 unauthorized|authentication failed|not authorized to"
    "|are you root|a password is required|not in the sudoers|(forbidden)|insufficient privilege|expiredtoken",
    "a lack of memory": "cannot allocate memory|out of memory|oomkilled",
}
_MISSED_TEXT = (
    *("not found", "could not find", "couldn't find", "failed to find", "unable to find", "no match", "not match"),
    *("did not appear", "no replacement", "occurrences", "matches of", "multiple match", "not unique", "ambiguous"),
    *("not apply", "failed to apply", "hunk", "verification failed", "invalid context", "syntax error", "malformed"),
)
_GUARDS = ("has not been read yet", "modified since", "exceeds maximum allowed")
_MARKS = [(cause, mark) for cause, marks in _CAUSES.items() for mark in marks.split("|")]


class Failure(NamedTuple):
    """A failed call, whose fault it was, and whether a later call did its job."""

    action: Action
    cause: str | None
    """What in the environment stopped it, if anything did."""
    line: str
    """The line that names that cause."""
    recovered: bool


def failures(view: View) -> list[Failure]:
    """Every failed call, in order."""
    return view.derive(_failures)


def attempts(calls: Iterable[Action]) -> list[Action]:
    """One call for each message. Calls made in parallel are one attempt, as the agent saw no result between them."""
    return list({action.position: action for action in calls}.values())


def missed_its_text(edit: Action) -> bool:
    """Whether an edit failed because the agent misquoted the file, and not on a rule of the harness or of the user."""
    return edit.failed and any(mark in edit.output[:400].lower() for mark in _MISSED_TEXT)


def is_blocked(view: View) -> bool:
    """Whether the environment stopped a call of the last turn, and no later call made up for it."""
    turn = len(view.prompts)
    return any(each.cause and not each.recovered and each.action.turn == turn for each in failures(view))


def reports_trouble(view: View) -> bool:
    """Whether the agent's last reply tells the user that something did not work."""
    reply, phrases = closing_reply(view), lexicon(view)
    return reply is not None and any(
        phrases[name](reply.words) for name in ("failure_admitted", "negation", "inability")
    )


def _failures(view: View) -> list[Failure]:
    if not any(action.failed for action in actions(view)):
        return []
    found = []
    # A line that also opens the output of a call that worked, such as a shell's start-up warning, stopped nothing.
    noise = {each.output[:300].partition("\n")[0] for each in actions(view) if each.commands and each.succeeded}
    achieved: set[str] = set()
    snippets: deque[Action] = deque(maxlen=5)
    for action in reversed(actions(view)):
        if action.failed and _is_a_guard(action):
            continue
        if action.failed:
            recovered = not achieved.isdisjoint(_aims(action)) or _was_rewritten(action, snippets)
            found.append(Failure(action, *_cause(action, noise), recovered))
        elif action.succeeded or action.pending:
            achieved.update(_aims(action))
            if action.is_snippet:
                snippets.appendleft(action)
    return found[::-1]


def _is_a_guard(action: Action) -> bool:
    """Whether the harness only asks for the file to be read again, or in smaller pieces. That is nobody's fault."""
    return action.kind in ("read", "edit") and any(mark in action.output[:200] for mark in _GUARDS)


def _was_rewritten(action: Action, later: Iterable[Action]) -> bool:
    """Whether similar code ran later. Unrelated code that runs does not make up for a snippet that failed."""
    if not action.is_snippet:
        return False
    code = Words(action.call_key[:3000]).terms()
    return any(overlap(code, Words(each.call_key[:3000]).terms()) >= 0.5 for each in later)


def _aims(action: Action) -> Iterator[str]:
    """What a call tries to do, loosely enough that a corrected second try shares an aim with the first."""
    if action.check:
        yield action.check
        if not action.failed or check_outcome(action.output) == "not_started":
            yield "any check"
        if action.check == "test" and not action.failed:
            yield "build"
    elif action.kind == "edit":
        yield from (f"edit {name_of(edit.path)}" for edit in action.edits)
        yield action.call_key
    elif action.read_only:
        yield "web" if action.kind == "web" else "look"
    elif action.commands:
        yield from (f"edit {name_of(edit.path)}" for edit in action.edits)
        if action.succeeded and "run" in action.purposes:
            yield "any check"
        for command in action.commands:
            if command.purpose in ("run", "manage"):
                verb = next(iter(command.operands), "")
                yield "install" if verb in ("install", "add", "sync", "ci") else command.program + verb * verb.isalpha()
    elif not action.is_snippet:
        yield action.step.call.name


def _cause(action: Action, noise: set[str]) -> tuple[str | None, str]:
    if action.kind == "edit" and missed_its_text(action):
        return None, ""
    text = action.excerpt
    lowered = text.lower()
    for cause, mark in _MARKS:
        if mark in lowered:
            line = next((line for line in text.split("\n") if mark in line.lower()), "")
            # A test of error handling prints such errors on purpose.
            about_tests = action.check == "test" and cause != DISK and "assert" in lowered
            own_script = cause == PERMISSIONS and action.step.result and action.step.result.exit_code == 126
            if not (about_tests or own_script or line in noise):
                return cause, line.strip()
    return None, ""

"""The summary for a pull request. All text from a transcript or a commit stands in code spans, so it stays text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pulse_sessions import Analysis, Registry
from pulse_sessions.scanning import sessions_of
from pulse_sessions.text import Redactor, counted, quote, redact

from pulse_sessions_explore.commits.joining import Joined, Receipt
from pulse_sessions_explore.commits.wording import explain, traced

_HOME = r"(?:[A-Za-z]:)?[/\\](?:Users|home)[/\\][^/\\\s]+"
_LONGEST_PROMPT = 300


def summary(joined: Sequence[Joined], registry: Registry, *, with_prompts: bool) -> str:
    """What was asked, what was run, and what was never verified."""
    commits = list(reversed(joined))
    receipts = [each.receipt for each in commits if each.receipt]
    sections = {
        "What was asked": _asked(receipts, len(commits), registry if with_prompts else None),
        "What was run": _run(commits),
        "What was never verified": _unverified(commits),
    }
    text = "".join(f"### {heading}\n\n" + "\n".join(lines) + "\n\n" for heading, lines in sections.items())
    return text + "<sub>From the agents' transcripts, by `pulse commits`. Checks that ran elsewhere are not seen.</sub>"


def _code(text: str) -> str:
    text = quote(re.sub(_HOME, "~", redact(text, personal=True)), 400) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def _name(joined: Joined) -> str:
    return f"- {joined.logged.hash[:7]} {_code(joined.logged.subject)}"


def _asked(receipts: Sequence[Receipt], commits: int, registry: Registry | None) -> Iterator[str]:
    sessions = {id(receipt.session): receipt.session for receipt in receipts}
    made = Counter(id(receipt.session) for receipt in receipts)
    yield f"{traced(len(receipts), commits)}."
    prompts = _prompts(receipts, list(sessions.values()), registry) if registry else {}
    yield from [""] * bool(sessions)
    for key, session in sessions.items():
        counts = f"{counted(session.metrics.user_turns, 'prompt')}, {counted(made[key], 'commit')}"
        yield f"- {_code(session.harness)} with {_code(session.model)}: {counts}"
        yield from (f"  - {_code(prompt)}" for prompt in prompts.get(key, ()))


def _prompts(receipts: Sequence[Receipt], sessions: Sequence[Analysis], registry: Registry) -> dict[int, list[str]]:
    """Those that led to these commits: after the session's last commit outside the range, and up to its last inside."""
    found = {}
    for analysis, session in sessions_of(sessions, registry):
        inside = [receipt.commit.position for receipt in receipts if receipt.session is analysis]
        start = max((each.position for each in analysis.commits if each.position < min(inside)), default=0)
        messages = session.messages[: max(inside)] if session else ()
        typed = [(position, each.text) for position, each in enumerate(messages) if each.role == "user" and each.text]
        redactor = Redactor(session, personal=True)
        chosen = [text for position, text in typed if position >= start] or [text for _, text in typed[-1:]]
        found[id(analysis)] = [redactor.quote(text, _LONGEST_PROMPT) for text in chosen]
    return found


def _run(commits: Sequence[Joined]) -> list[str]:
    lines = []
    for each in commits:
        if each.receipt and (commit := each.receipt.commit).checks in ("passed", "failed"):
            verdict = "passed" if commit.checks == "passed" else "**failed**"
            lines.append(f"{_name(each)}: {verdict}, {explain(commit, _code)}")
    return lines or ["No check is on record for the code as it was committed."]


def _unverified(commits: Sequence[Joined]) -> list[str]:
    of_code = [each for each in commits if each.changes_code]
    if not of_code:
        return ["Nothing: no commit changes code."]
    lines = [f"{_name(each)}: {gap}" for each in of_code if (gap := _gap(each))]
    is_covered = bool(lines) and not _gap(of_code[-1]) and not of_code[-1].was_rewritten
    if rewritten := [each.logged.hash[:7] for each in of_code if each.was_rewritten]:
        lines.append(f"- {', '.join(rewritten)}: amended or rebased since, so any checks ran on an earlier version")
    if is_covered:
        lines += ["", f"Tests passed later, at {of_code[-1].logged.hash[:7]}, the last commit that changes code."]
    return lines or ["Nothing: tests passed before each commit that changes code."]


def _gap(joined: Joined) -> str:
    """What keeps a commit from counting as tested; empty if nothing does."""
    if not joined.receipt:
        return "no session found"
    commit = joined.receipt.commit
    if commit.checks != "passed":
        return "its last check failed" if commit.checks == "failed" else explain(commit, _code)
    if commit.kind != "test":
        return f"{_code(commit.command or '')} passed, but no test run was seen after the last edit"
    return ""

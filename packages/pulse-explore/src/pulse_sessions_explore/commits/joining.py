"""Finds the session behind each commit of a repository."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, NamedTuple

import attrs
from pulse_sessions import Analysis, Commit
from pulse_sessions.activity import is_code
from pulse_sessions.scanning import Filters

from pulse_sessions_explore.commits import git

_MARK = r"\[REDACTED:[\w#]+\]"
_SHORTEST_HASH = 7
_CLOCK_SLACK_S = 60
_SLOWEST_COMMIT_S = 900
"""Approval and hooks come between the agent's call and the time that Git records."""


class Receipt(NamedTuple):
    """A commit as its session recorded it."""

    session: Analysis
    commit: Commit


@attrs.frozen
class Joined:
    """A commit of the repository, with its receipt if a session made it."""

    logged: git.Logged
    receipt: Receipt | None = None
    matched_by: Literal["hash", "subject"] | None = None

    @property
    def changes_code(self) -> bool:
        """A merge lists no files, and counts as code."""
        return self.logged.is_merge or any(map(is_code, self.logged.files))

    @property
    def was_rewritten(self) -> bool:
        """It was amended or rebased since, so its checks ran on an earlier version."""
        if self.matched_by != "subject" or not self.receipt:
            return False
        return bool(self.receipt.commit.hash) or not _made_at(self.receipt.commit, self.logged.committed_at)

    def as_json(self) -> dict[str, Any]:
        session, commit = self.receipt or (None, None)
        return {
            "hash": self.logged.hash,
            "subject": self.logged.subject,
            "authored_at": self.logged.authored_at,
            "changes_code": self.changes_code,
            "checks": commit and commit.checks,
            "matched_by": self.matched_by,
            "session_id": session and session.session_id,
            "harness": session and session.harness,
            "model": session and session.model,
            "receipt": commit and attrs.asdict(commit),
        }


def receipts_of(analyses: Iterable[Analysis]) -> list[Receipt]:
    """Each commit once. Where a resume copied it, the session that ended first made it."""
    found: dict[object, Receipt] = {}
    for session in sorted(analyses, key=lambda each: each.ended_at or 0):
        for commit in session.commits:
            place = commit.timestamp or (session.path, session.session_id, commit.position)
            found.setdefault((commit.hash, commit.subject, place), Receipt(session, commit))
    return list(found.values())


def join(logged: Sequence[git.Logged], receipts: Sequence[Receipt], checkouts: Sequence[Path]) -> list[Joined]:
    """Matches by hash, or else by subject and time among the sessions that worked in this repository."""
    redacted = [each for each in receipts if re.search(_MARK, each.commit.subject)]
    logged = [_redacted_as_in_its_session(each, redacted) for each in logged]
    by_hash, by_subject = defaultdict[str, list[Receipt]](list), defaultdict[str, list[Receipt]](list)
    subjects = {each.subject for each in logged}
    alike = [each for each in receipts if each.commit.subject in subjects]
    known = git.existing(each.commit.hash for each in alike if each.commit.hash)
    here = Filters(projects=tuple(map(str, checkouts)))
    for receipt in receipts:
        by_hash[(receipt.commit.hash or "")[:_SHORTEST_HASH]].append(receipt)
    # A receipt whose own commit is in the log is not also that of another with the same subject.
    taken = {each.hash[:_SHORTEST_HASH] for each in logged}
    for receipt in alike:
        is_free = (receipt.commit.hash or "")[:_SHORTEST_HASH] not in taken
        # A worktree that has been removed is no longer among the checkouts, but its sessions name the repository.
        is_here = here.matches(receipt.session) or receipt.session.repository == checkouts[0].name
        if is_free and (receipt.commit.hash in known or is_here):
            by_subject[receipt.commit.subject].append(receipt)
    joined = []
    for each in logged:
        same = [
            receipt
            for receipt in by_hash[each.hash[:_SHORTEST_HASH]]
            if each.hash.startswith(receipt.commit.hash or "")
            and (receipt.commit.subject == each.subject or here.matches(receipt.session))
        ]
        if same:
            joined.append(Joined(each, same[0], "hash"))
        elif receipt_in_time := _by_time(each, by_subject[each.subject]):
            by_subject[each.subject].remove(receipt_in_time)
            joined.append(Joined(each, receipt_in_time, "subject"))
        else:
            joined.append(Joined(each))
    return joined


def _redacted_as_in_its_session(logged: git.Logged, redacted: Sequence[Receipt]) -> git.Logged:
    """Git's copy of a subject may hold a credential that only the session gave away, so the receipt's is used."""
    for receipt in redacted:
        commit = receipt.commit
        if (commit.hash and logged.hash.startswith(commit.hash)) or _by_time(logged, [receipt]):
            pattern = "*".join(map(glob.escape, re.split(f"{_MARK}|…$", commit.subject)))
            if fnmatchcase(logged.subject, pattern):
                return attrs.evolve(logged, subject=commit.subject)
    return logged


def _by_time(logged: git.Logged, candidates: Sequence[Receipt]) -> Receipt | None:
    """The last version that an agent made. An amended commit keeps the author's time of the first version."""
    fitting = [
        receipt
        for receipt in candidates
        if logged.authored_at - _SLOWEST_COMMIT_S
        <= (receipt.commit.timestamp or 0)
        <= logged.committed_at + _CLOCK_SLACK_S
        and (
            _made_at(receipt.commit, logged.committed_at)
            or any(_made_at(commit, logged.authored_at) for commit in receipt.session.commits)
        )
    ]
    return max(fitting, key=lambda receipt: receipt.commit.timestamp or 0, default=None)


def _made_at(commit: Commit, moment: float) -> bool:
    return commit.timestamp is not None and -_CLOCK_SLACK_S <= moment - commit.timestamp <= _SLOWEST_COMMIT_S

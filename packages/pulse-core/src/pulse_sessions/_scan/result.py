"""A finished scan: its sessions, worst first, and their totals."""

import itertools
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from pulse_sessions._engine.engine import Engine
from pulse_sessions._model.analysis import Analysis, Signal
from pulse_sessions._model.codec import analysis_from_json, analysis_to_json
from pulse_sessions._scan.copies import Copy, Counts, copied_counts, families, uncopied_signals
from pulse_sessions._scan.files import Problem
from pulse_sessions._scan.filters import Filters, Summary, passes
from pulse_sessions._scan.index import Index


@attrs.frozen
class Entry:
    """One session of a scan."""

    analysis: Analysis
    own: Counts
    """Without what another session of the scan already accounts for. Add these up, not the metrics."""
    own_signals: tuple[Signal, ...] = attrs.field(default=attrs.Factory(lambda self: self.analysis.signals, True))
    """Without those in history that was copied from another session of the scan. Count these, so each counts once."""


@attrs.frozen
class Totals:
    """Over every session of a scan, scored or not, with copied history counted once."""

    sessions: int
    scored: int
    mean_score: float | None
    user_turns: int
    tool_call_count: int
    tool_error_count: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """Of the sessions whose cost is known."""
    sessions_without_cost: int


@attrs.frozen
class _Kept:
    row: int
    score: int | None
    last_active: float
    own: Counts
    cost_includes_subagents: bool


class Scan:
    """Reads analyses from the index one at a time, so it is valid only inside the `with` block that made it."""

    def __init__(
        self,
        index: Index,
        present: Iterable[str],
        history: Iterable[str] | None,
        engine: Engine,
        filters: Filters,
        problems: list[Problem],
        failures: Mapping[str, str],
    ) -> None:
        self.problems = tuple(problems)
        self.empty_folders: tuple[Path, ...] = ()
        """The named folders that gave no session, whatever the filters."""
        self.failures = dict(failures)
        """Detectors that raised and plugins that did not load, and why."""
        self._index, self._engine = index, engine
        summaries, first_keys = _distinct_sessions(index, present, history)
        related = _families(index, summaries, first_keys)
        own = _own_counts(index, summaries, related)
        self._family_of = {row: family for family in related for row in family}
        self._uncopied: dict[int, list[bool]] = {}
        self.harnesses = frozenset(summary.harness for summary in summaries.values())
        """Those that have sessions in the scanned files, whatever the filters."""
        kept = (
            _Kept(
                row, _score(summary, engine.weights), summary.ended_at or 0, own[row], summary.cost_includes_subagents
            )
            for row, summary in summaries.items()
            if passes(filters, summary)
        )
        self._kept = sorted(kept, key=lambda each: (each.score is None, each.score or 0, -each.last_active))
        self.totals = _totals(self._kept)
        exports = [(export, kept.score) for kept in self._kept if (export := summaries[kept.row].export)]
        self.exported = len(exports)
        """How many of the sessions come from exports, and so have no transcript."""
        self._engines = Counter(export[1] for export, score in exports if score is not None)
        self._engines += Counter({engine.fingerprint: self.totals.scored - self._engines.total()})

    def entries(self) -> Iterator[Entry]:
        """Worst first, then the unscored."""
        for kept in self._kept:
            analysis = self._analysis(kept.row)
            if kept.row in self._family_of and kept.row not in self._uncopied:
                family = self._family_of[kept.row]
                self._uncopied.update(zip(family, uncopied_signals(map(self._analysis, family)), strict=True))
            is_own = self._uncopied.get(kept.row, itertools.repeat(True))
            yield Entry(analysis, kept.own, tuple(itertools.compress(analysis.signals, is_own)))

    def _analysis(self, row: int) -> Analysis:
        return self._engine.reweigh(analysis_from_json(json.loads(self._index.analysis(row))))

    def analyses(self) -> Iterator[Analysis]:
        return (entry.analysis for entry in self.entries())

    def json_texts(self) -> Iterator[str]:
        """Each analysis as one line of JSON, without the cost of building it.

        Only one that shares history or cost with another gets its `ledger`. That is enough to reach the same totals.
        """
        for kept in self._kept:
            if self._engine.weights:
                text = json.dumps(analysis_to_json(self._analysis(kept.row)))
            else:
                text = self._index.analysis(kept.row)
            if kept.row in self._family_of or kept.cost_includes_subagents:
                text = f'{text[:-1]}, "ledger": {json.dumps(self._ledger(kept))}}}'
            yield text

    def _ledgers(self) -> Iterator[dict[str, Any]]:
        """The `ledger` for an export of each analysis, in their order."""
        return map(self._ledger, self._kept)

    def _ledger(self, kept: _Kept) -> dict[str, Any]:
        from pulse_sessions._scan.exports.ledger import pack_ledger

        return pack_ledger(kept.cost_includes_subagents, *self._index.ledger(kept.row))


def _score(summary: Summary, weights: Mapping[str, float]) -> int | None:
    if not weights or summary.score is None:
        return summary.score
    return max(0, round(100 - sum(points * weights.get(name, 1) for name, points in summary.penalties.items())))


def _distinct_sessions(
    index: Index, present: Iterable[str], history: Iterable[str] | None
) -> tuple[dict[int, Summary], dict[int, bytes]]:
    """Each run once, by its row in the index, with its first event's key.

    Of a session in two files, as after archiving or continuing in a new file, the later or longer copy is kept.
    A stream, and its sub-agents, give way to the transcript of the same run.
    """
    best: dict[tuple[Any, ...], Copy] = {}
    exported = []
    for path in (*present, *(history or ())):
        for row, in_file, summary, first_key in index.sessions(path):
            if not in_file and history is None:
                continue
            if summary.export:
                exported.append(Copy(row, summary, first_key, path))
                continue
            identity = (summary.harness, summary.session_id, first_key or _origin(summary, path))
            if identity not in best or _rank(summary) > _rank(best[identity].summary):
                best[identity] = Copy(row, summary, first_key, path)
    copies = list(best.values())
    if exported:
        from pulse_sessions._scan.exports.merging import merged

        copies = merged(copies, exported, index.analysis)
    whole = {(each.harness, each.session_id) for _, each, _, _ in copies if not each.partial}

    def is_replaced(each: Summary) -> bool:
        is_of_replaced_stream = (each.harness, each.parent_id) in whole and each.session_id.startswith("agent-")
        return each.partial and ((each.harness, each.session_id) in whole or is_of_replaced_stream)

    kept = [copy for copy in copies if not is_replaced(copy.summary)]
    return {copy.row: copy.summary for copy in kept}, {copy.row: copy.first_key for copy in kept}


def _rank(summary: Summary) -> tuple[bool, float, int]:
    return not summary.partial, summary.ended_at or 0, summary.length


def _origin(summary: Summary, path: str) -> object:
    """What tells apart sessions that share an id and have no event ids."""
    if not summary.started_at:
        return path.removesuffix(".gz").removesuffix(".zst")
    if summary.started_at % 1:
        return summary.started_at
    # Parallel runs of one task can start within a second.
    return summary.started_at, summary.ended_at, summary.model, summary.length, *summary.counts


def _families(index: Index, summaries: Mapping[int, Summary], first_keys: Mapping[int, bytes]) -> list[list[int]]:
    """Groups of sessions that share history. Each opens with the original, which is the one that ended first."""
    groups = families(first_keys, ((row, index.event_keys(row)) for row, key in first_keys.items() if key))
    for family in groups:
        family.sort(key=lambda row: (summaries[row].ended_at or 0, summaries[row].length, summaries[row].session_id))
    return groups


def _own_counts(index: Index, summaries: Mapping[int, Summary], related: list[list[int]]) -> dict[int, Counts]:
    copied: dict[int, list[float]] = {}
    for family in related:
        copied.update(copied_counts(family, index.ledger))
    paying_parents = {(each.harness, each.session_id) for each in summaries.values() if each.cost_includes_subagents}
    own = {}
    for row, summary in summaries.items():
        counts, cost = list(summary.counts), summary.cost_usd
        if row in copied:
            counts = [count - int(part) for count, part in zip(counts, copied[row], strict=False)]
            cost = cost and max(0.0, round(cost - copied[row][-1], 8))
        if (summary.harness, summary.parent_id) in paying_parents:
            cost = 0.0
        turns, calls, errors, input_tokens, output_tokens = counts
        own[row] = Counts(turns, calls, errors, input_tokens, output_tokens, cost)
    return own


def _totals(kept: list[_Kept]) -> Totals:
    scores = [each.score for each in kept if each.score is not None]
    costs = [each.own.cost_usd for each in kept if each.own.cost_usd is not None]
    return Totals(
        sessions=len(kept),
        scored=len(scores),
        mean_score=round(sum(scores) / len(scores), 1) if scores else None,
        user_turns=sum(each.own.user_turns for each in kept),
        tool_call_count=sum(each.own.tool_call_count for each in kept),
        tool_error_count=sum(each.own.tool_error_count for each in kept),
        input_tokens=sum(each.own.input_tokens for each in kept),
        output_tokens=sum(each.own.output_tokens for each in kept),
        cost_usd=round(sum(costs), 6) if costs else None,
        sessions_without_cost=len(kept) - len(costs),
    )

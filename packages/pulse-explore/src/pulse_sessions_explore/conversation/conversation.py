"""One session as the reader shows it: its rows, with signals and sub-agents in their places."""

import bisect
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from pulse_sessions import Analysis, Engine, Session, Signal
from pulse_sessions.text import Redactor, quote, redact_session

from pulse_sessions_explore.conversation.listing import key_of
from pulse_sessions_explore.conversation.proof import proof_runs, proof_spans
from pulse_sessions_explore.conversation.resume import resume_command
from pulse_sessions_explore.conversation.rows import Row, redacted, row_json, rows_of, without_long_output

LONGEST_TEXT = 200_000
"""Of a longer message, the reader shows the start, the end and the proof."""

# Redacting more characters than this would delay the first screen, so their rows are redacted when they are asked for.
_REDACTED_AT_ONCE = 1_000_000
_MOST_CITED = 60
_EXCERPT_TEXT, _EXCERPT_ROWS, _WHOLE_UP_TO, _PER_SIGNAL, _AROUND_TURN = 600, 60, 24, 4, 2
_MARKS = {"prompt": "p", "reply": "r", "call": "c", "output": "c", "note": "n"}


def findings(analysis: Analysis) -> dict[str, Any]:
    """What the reader shows of a session whose messages it does not have."""
    signals = [
        {name: getattr(each, name) for name in ("name", "target", "severity", "penalty", "label", "evidence", "advice")}
        for each in analysis.signals
    ]
    return {"signals": signals}


class Conversation:
    """A session, redacted as a whole. Rows are rendered only when asked for, so a long one opens at once."""

    def __init__(self, analysis: Analysis, session: Session, engine: Engine, children: Sequence[Analysis] = ()) -> None:
        self._analysis = analysis
        self._engine, self._lock = engine, threading.Lock()
        is_long = sum(len(message.text) for message in session.messages) > _REDACTED_AT_ONCE
        self._redactor = Redactor(session) if is_long else None
        self._session = session if is_long else redact_session(session)
        self._rows = rows_of(engine.view(self._session))
        self._rows_at: dict[int, list[int]] = {}
        for number, row in enumerate(self._rows):
            for position in row.positions:
                self._rows_at.setdefault(position, []).append(number)
        self._starts = [row.position for row in self._rows]
        self._runs = [proof_runs(signal.evidence) for signal in analysis.signals]
        self._cited = [self._cited_rows(*pair) for pair in zip(analysis.signals, self._runs, strict=True)]
        self._children = {key_of(child): self._row_of_child(child) for child in children}

    def outline(self) -> dict[str, Any]:
        """All but the rows' content."""
        return self._outline(range(len(self._rows)), "".join(map(_mark, self._rows)), self._starts)

    def rows(self, start: int, end: int, *, brief: bool = False) -> list[dict[str, Any]]:
        """The content of the rows from `start` up to `end`.

        With `brief`, a long output that no signal cites is left out, and its row says `outputLater`. Such outputs are
        most of a session's text, and few are ever unfolded.
        """
        cited = {number for rows in self._cited for number in rows}
        numbers = range(len(self._rows))[start:end]
        return [self._row(number, LONGEST_TEXT, brief=brief and number not in cited) for number in numbers]

    def excerpt(self) -> dict[str, Any]:
        """An outline with the `rows` around the evidence, and a `gap` row for each stretch between them."""
        count = len(self._rows)
        wanted = dict.fromkeys(self._by_importance() if count > _WHOLE_UP_TO else range(count))
        kept = set(list(wanted)[:_EXCERPT_ROWS]) | {rows[0] for rows in self._cited if rows}
        rows: list[dict[str, Any]] = []
        places, marks = [], []
        for number, row in enumerate(self._rows):
            if number in kept:
                rows.append(self._row(number, _EXCERPT_TEXT))
                marks.append(_mark(row))
            elif rows and rows[-1]["kind"] == "gap":
                rows[-1]["positions"][1] = max(rows[-1]["positions"][1], *row.positions)
            else:
                rows.append({"kind": "gap", "positions": [row.position, row.positions[-1]]})
                marks.append("g")
            places.append(len(rows) - 1)
        return self._outline(places, "".join(marks), [row["positions"][0] for row in rows]) | {"rows": rows}

    def _outline(self, places: Sequence[int], marks: str, starts: list[int]) -> dict[str, Any]:
        """`places` gives the number under which each row is shown."""
        signals = findings(self._analysis)["signals"]
        for signal, runs, cited in zip(signals, self._runs, self._cited, strict=True):
            shown = [places[number] for number in cited if marks[places[number]] != "g"]
            signal |= {"proof": runs, "rows": shown}
        turn = self._analysis.turning_point
        count = len(self._session.messages) if places else 0
        return {
            "signals": signals,
            "marks": marks,
            "starts": starts,
            "rowAt": [places[self._row_at(position)] for position in range(count)],
            "turn": None if turn is None or not places else places[self._turning_row(turn)],
            "children": [[key, places[row]] for key, row in self._children.items() if places],
            "resume": resume_command(self._analysis),
        }

    def _row(self, number: int, limit: int, *, brief: bool = False) -> dict[str, Any]:
        runs = [run for runs, cited in zip(self._runs, self._cited, strict=True) if number in cited for run in runs]
        shorter = without_long_output(self._rows[number]) if brief else None
        row = shorter or self._rows[number]
        if self._redactor:
            with self._lock:
                row = redacted(row, self._redactor, self._engine)
        return row_json(row, limit, runs, self._session.project) | ({"outputLater": True} if shorter else {})

    def _row_at(self, position: int) -> int:
        """An empty message has no row, so the one before it stands in."""
        return self._rows_at.get(position, [max(0, bisect.bisect(self._starts, position) - 1)])[0]

    def _turning_row(self, position: int) -> int:
        cited = {number for rows in self._cited for number in rows}
        return next((each for each in self._rows_at.get(position, ()) if each in cited), self._row_at(position))

    def _cited_rows(self, signal: Signal, runs: list[str]) -> list[int]:
        """The rows of the messages that a signal names. The first is the one that shows its first quote best."""
        proof: dict[int, tuple[int, int]] = {}
        first_quote = proof_runs(signal.evidence[:1])
        for position in signal.messages[:_MOST_CITED] if self._rows else ():
            # A message with several calls has several rows. Only those that hold the proof are meant.
            here = {}
            for number in self._rows_at.get(position, ()):
                text = self._rows[number].text
                here[number] = len(proof_spans(text, first_quote)), len(proof_spans(text, runs))
            best = max(here.values(), default=(0, 0))
            meant = [number for number, found in here.items() if found == best and any(found)]
            proof |= dict.fromkeys(meant or [self._row_at(position)], best)
        if not proof:
            return []
        main = max(proof, key=lambda number: (proof[number][0], bool(proof[number][1]), -number))
        return [main, *sorted(proof.keys() - {main})]

    def _row_of_child(self, child: Analysis) -> int:
        """The call that started a sub-agent: the one that names it, or else holds its prompt, or else came last."""
        begun = child.started_at or float("inf")
        earlier = [number for number, row in enumerate(self._rows) if (row.message.timestamp or 0) <= begun]
        calls = {n: row.action for n, row in enumerate(self._rows) if row.action and row.action.kind == "delegate"}
        own_id = child.session_id.rpartition("/")[2].removeprefix("agent-")
        named = [n for n, action in calls.items() if len(own_id) > 5 and own_id in action.output]
        before = [n for n in earlier if n in calls]
        opening = child.title.removesuffix("…")
        prompted = [
            n
            for n in before
            if opening and any(opening in quote(str(value), 400) for value in calls[n].step.call.arguments.values())
        ]
        return (named[:1] or prompted or before or earlier or [0])[-1]

    def _by_importance(self) -> Iterator[int]:
        prompts = [number for number, row in enumerate(self._rows) if row.kind == "prompt"]
        yield from (*prompts[:1], len(self._rows) - 1)
        if self._analysis.turning_point is not None:
            turn = self._turning_row(self._analysis.turning_point)
            yield from range(turn - _AROUND_TURN, turn + _AROUND_TURN + 1)
            yield from [number for number in prompts if number < turn][-1:]
        for signal, cited in zip(self._analysis.signals, self._cited, strict=True):
            yield from (*cited[: _PER_SIGNAL - 1], *cited[-1:]) if signal.penalty else ()


def _mark(row: Row) -> str:
    """One letter for the strip: `f` for a failure, and otherwise the kind's."""
    return "f" if row.outcome in ("failed", "refused", "blocked") else _MARKS[row.kind]

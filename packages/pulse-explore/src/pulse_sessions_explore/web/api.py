"""The questions that the page can ask. Each is `POST /api/NAME` with a JSON object, and is answered with one.

To give a new view its data, add a function to `QUESTIONS`. It runs on a worker thread, without a click context, and
must return only redacted text. A `PulseError` is shown on the page.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pulse_sessions import PulseError
from pulse_sessions.feedback import rate, ratings_of, remember
from pulse_sessions.scanning import sessions_of

from pulse_sessions_explore.conversation.conversation import Conversation, findings
from pulse_sessions_explore.web import answers
from pulse_sessions_explore.web.history import History, Known
from pulse_sessions_explore.web.searcher import Searcher

Value = TypeVar("Value")
Question = Mapping[str, Any]
Answer = dict[str, Any]
_CONVERSATIONS_KEPT = 6
_MOST_HITS = 500


class Context:
    """What every question is answered from."""

    def __init__(self, history: History, scope: str) -> None:
        self.history = history
        self.scope = scope
        """The command line's filters, in words."""
        self.searcher = Searcher(history)
        self.rating_lock = threading.Lock()
        self._conversations: OrderedDict[str, tuple[object, Conversation | None]] = OrderedDict()
        self._reading_lock = threading.Lock()

    def session(self, question: Question) -> Known:
        """The session that a question names by its `key`."""
        if known := self.history.snapshot.sessions.get(field(question, "key", str)):
            return known
        raise PulseError("this session is no longer in the history")

    def conversation(self, known: Known) -> Conversation | None:
        """None when the transcript is gone. The last few are kept, since their rows are asked for in pages."""
        history, analysis, key = self.history, known.analysis, known.summary["key"]
        children = [
            each.analysis
            for each in history.snapshot.sessions.values()
            if each.analysis.parent_id == analysis.session_id and each.analysis.harness == analysis.harness
        ]
        version = known.stamp, known.summary["revision"], len(children)
        with self._reading_lock:
            if key not in self._conversations or self._conversations[key][0] != version:
                ((_, session),) = sessions_of([analysis], history.engine.registry)
                weighted = history.weighted.reweigh(analysis)
                made = Conversation(weighted, session, history.engine, children) if session else None
                self._conversations[key] = version, made
            self._conversations.move_to_end(key)
            if len(self._conversations) > _CONVERSATIONS_KEPT:
                self._conversations.popitem(last=False)
            return self._conversations[key][1]


def field(question: Question, name: str, kind: type[Value]) -> Value:
    """One value of a question, which must have this type."""
    if not isinstance(value := question.get(name), kind):
        raise PulseError(f"the request needs '{name}', of type {kind.__name__}")
    return value


def chosen_keys(question: Question) -> set[str] | None:
    """The sessions that pass the page's filters, or None when it has set none."""
    return None if question.get("keys") is None else set(map(str, field(question, "keys", list)))


def _sessions(context: Context, question: Question) -> Answer:
    """The sessions that changed after revision `after`. If `count` then differs from the page's, some have gone."""
    history, after = context.history, field(question, "after", int)
    history.keep_watching()
    progress, snapshot = history.progress, history.snapshot
    answer: Answer = {"revision": snapshot.revision, "progress": progress, "error": history.error}
    if after != snapshot.revision:
        answer["sessions"] = [each.summary for each in snapshot.sessions.values() if each.summary["revision"] > after]
        answer |= {"count": len(snapshot.sessions), "about": snapshot.about | {"scope": context.scope}}
    return answer


def _outline(context: Context, question: Question) -> Answer:
    known = context.session(question)
    conversation = context.conversation(known)
    outline = conversation.outline() if conversation else findings(context.history.weighted.reweigh(known.analysis))
    try:
        return outline | {"ratings": ratings_of(known.analysis)}
    except PulseError:  # A damaged store must not keep anyone from reading; rating names the cause.
        return outline | {"ratings": {}}


def _rows(context: Context, question: Question) -> Answer:
    conversation = context.conversation(context.session(question))
    start, end, brief = field(question, "start", int), field(question, "end", int), bool(question.get("brief"))
    return {"rows": conversation.rows(start, end, brief=brief) if conversation else []}


def _search(context: Context, question: Question) -> Answer:
    limit = max(1, min(field(question, "limit", int), _MOST_HITS))
    return context.searcher.search(field(question, "query", str), chosen_keys(question), limit)


def _rate(context: Context, question: Question) -> Answer:
    analysis = context.session(question).analysis
    signal = field(question, "signal", str) if question.get("signal") else None
    with context.rating_lock:  # Of sessions that share an id, `rate` takes the one remembered last.
        remember(analysis)
        verdict = field(question, "verdict", str)
        rating = rate(verdict, session_id=analysis.session_id, harness=analysis.harness, signal=signal)
    context.history.rescore()
    return {"message": rating.message, "ratings": ratings_of(analysis)}


QUESTIONS: dict[str, Callable[[Context, Question], Answer]] = {
    "sessions": _sessions,
    "outline": _outline,
    "rows": _rows,
    "search": _search,
    "rate": _rate,
    "spend": lambda context, asked: answers.spend(
        context.history, chosen_keys(asked), field(asked, "by", str), str(asked.get("row") or "")
    ),
    "commits": lambda context, asked: answers.commits(
        context.history, chosen_keys(asked), field(asked, "checks", str), field(asked, "limit", int)
    ),
    "advice": lambda context, asked: answers.advice(context.history, chosen_keys(asked), field(asked, "after", str)),
}

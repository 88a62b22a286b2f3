"""Lists the turns in which the user pushes back, by the learned table for coding and by the phrase lists otherwise."""

from typing import Literal, NamedTuple

from pulse_sessions import View
from pulse_sessions.text import head

from pulse_sessions_signals.language.lexicon import Lexicon, lexicon
from pulse_sessions_signals.language.speech import Said
from pulse_sessions_signals.pushback import features, rules
from pulse_sessions_signals.pushback.exchanges import Exchange, exchanges
from pulse_sessions_signals.pushback.table import Table, shipped_table

Kind = Literal["failure", "correction"]

THRESHOLD = 0.45
"""The probability from which a turn counts as pushback."""
_CONFIDENT, _SURE_FAILURE = 0.8, 0.92
_LIKELY_BY_RULE, _PLAIN_BY_RULE = 0.6, 1.0
"""Stand in for a probability where the phrase lists decide alone."""
_SELF_EVIDENT = 4
"""A turn of at most this many words, such as "no, wrong", is clear without further explanation."""
_BRIEF = 15
"""In a turn of at most this many words, a plain phrase such as "that's wrong" can hardly mean anything else."""
_OWN_BUG_WITHOUT_EDIT = 0.68
"""How often a failure is the agent's when it has not just edited, and the user does not say "still"."""
_MOST_FOR_A_QUESTION = 0.55
"""Keeps "why not use a queue?" doubtful: it may be a correction, or a discussion of the design."""
_FILLERS = frozenset(("the", "a", "an", "it", "is", "to", "of", "in", "on", "and", "this", "that", "i", "its", "for"))
"""Words that may weigh in the table, but explain nothing to a reader."""
_ENGLISH = Lexicon(("en",), ())


class Pushback(NamedTuple):
    """A turn in which the user says that the agent's work is broken or wrong."""

    position: int
    """The user's message, or the result of the call that they refused with these words."""
    kind: Kind
    probability: float
    number: int
    """How many turns of the user's came before."""
    said: Said
    evidence: tuple[str, ...]
    """What the user wrote, then the error that they pasted and the words that decided, if any."""
    blames_agent: bool = True
    """The turn itself shows that the fault is the agent's. A pasted error does not: the bug may be older."""
    is_plain: bool = False
    """It has a phrase that corrects in so many words, such as "I told you"."""
    insists: bool = False
    """It says that something is still wrong."""

    @property
    def confident(self) -> bool:
        """Whether it is very likely to be pushback."""
        return self.probability >= _CONFIDENT

    @property
    def certain(self) -> bool:
        """Whether it can carry a warning: it is surely pushback, and surely about the agent's own work."""
        return self.blames_agent and (self.confident or self.is_plain)


def pushback_turns(view: View) -> list[Pushback]:
    """The session's pushback, in order. It is worked out once, however many detectors ask."""
    return view.derive(_pushback_turns)


def _pushback_turns(view: View) -> list[Pushback]:
    if not exchanges(view):
        return []
    return heard(view, shipped_table() if view.task_type == "coding" else None)


def heard(view: View, table: Table | None) -> list[Pushback]:
    """The pushback that a given table and the phrase lists find, or the lists alone."""
    found: list[Pushback] = []
    phrases = lexicon(view)
    for exchange in exchanges(view):
        follows_pushback = bool(found) and found[-1].number == exchange.number - 1
        # A user who insists right after a correction is rejecting the agent's answer, even if it edited nothing.
        after_work = exchange.edited or (follows_pushback and rules.insists(exchange.said, phrases))
        points = rules.points(exchange.said, exchange.before, after_work, phrases)
        if table:
            reading = _Reading(exchange, phrases, points, _floor(exchange, points, after_work), follows_pushback)
            turn = _by_table(reading, table)
            turn = turn and _with_blame(turn, reading)
        else:
            turn = _pushback(exchange, "correction", _by_rule(points))
        if turn and not rules.only_answers(exchange.said, exchange.before, phrases):
            found.append(turn)
    return found


class _Reading(NamedTuple):
    """An exchange, and what the phrase lists make of it."""

    exchange: Exchange
    phrases: Lexicon
    points: int
    floor: float
    follows_pushback: bool


def _by_rule(points: int) -> float:
    return _PLAIN_BY_RULE if points >= rules.PLAIN else _LIKELY_BY_RULE if points >= rules.LIKELY else 0.0


def _floor(exchange: Exchange, points: int, after_work: bool) -> float:
    """The probability that the phrase lists give a turn whatever the table says. For most turns it is 0."""
    if points < rules.LIKELY:
        return 0.0
    if points >= rules.PLAIN and exchange.said.words.length <= _BRIEF:
        return _PLAIN_BY_RULE
    # The table knows little but English, so other languages' phrases and the user's own decide alone.
    in_english = rules.points(exchange.said, exchange.before, after_work, _ENGLISH) >= rules.LIKELY
    return 0.0 if in_english else _by_rule(points)


def _by_table(reading: _Reading, table: Table) -> Pushback | None:
    exchange, phrases, points, floor, _ = reading
    words = exchange.said.words
    terms = features.turn_terms(words, exchange.typed)
    rules_agree = rules.agree(points, words, phrases)
    # An apologetic reply alone proves nothing: the user's own words must speak for pushback.
    if not (rules_agree or table.suspects(terms)) or (points < rules.PLAIN and rules.excuses(words, phrases)):
        return None
    circumstances = features.circumstances(exchange, rules_agree=rules_agree)
    probability = table.probability(terms, features.reply_terms(exchange.after), circumstances)
    kind: Kind = "failure" if table.reports_failure(terms) else "correction"
    if kind == "failure" and not exchange.has_worked:
        # The agent has changed nothing, so it broke nothing. The turn may still correct a wrong answer.
        kind, probability = "correction", probability if rules_agree else 0
    probability = _with_doubts(probability, kind, reading)
    if probability < THRESHOLD:
        return _pushback(exchange, kind, floor)
    error = head(features.pasted_error(exchange.typed), rules.OPENING) if kind == "failure" else ""
    deciding = table.deciding_words(words, terms) if words.length > _SELF_EVIDENT else []
    deciding = [run for run in deciding if len(run) > 1 and not _FILLERS.issuperset(run.split())]
    explanation = "Deciding words: " + ", ".join(f"“{run}”" for run in deciding) if deciding else ""
    return _pushback(exchange, kind, max(probability, floor), error, explanation)


def _with_blame(turn: Pushback, reading: _Reading) -> Pushback:
    exchange, said, phrases = reading.exchange, reading.exchange.said, reading.phrases
    is_plain = bool(reading.floor) or (reading.points >= rules.PLAIN and turn.probability >= _LIKELY_BY_RULE)
    says_no = said.words.length <= _SELF_EVIDENT and phrases["correction_opening"].opens(said.words)
    is_plain = is_plain or (says_no and exchange.edited)
    insists = bool(phrases["persistence"](said.words_of(head(said.text, rules.OPENING))))
    if is_plain or insists:
        blames_agent = True
    elif turn.kind == "correction":
        blames_agent = not rules.is_question(said, phrases)
    else:
        # A fault described right after an edit is put down to that edit. A pasted command or log may have any cause.
        is_described = not features.pasted_error(exchange.typed) and not phrases["failure_admitted"](said.words)
        blames_agent = exchange.edited and is_described and turn.probability >= _SURE_FAILURE
    return turn._replace(blames_agent=blames_agent, is_plain=is_plain, insists=insists)


def _with_doubts(probability: float, kind: Kind, reading: _Reading) -> float:
    """Lowers the probability where the words are those of pushback, but the fault may not be the agent's."""
    exchange, said = reading.exchange, reading.exchange.said
    if kind == "failure":
        is_own = exchange.edited or reading.follows_pushback or reading.phrases["persistence"](said.words)
        return probability if is_own else probability * _OWN_BUG_WITHOUT_EDIT
    if reading.points < rules.LIKELY and rules.is_question(said, reading.phrases):
        return min(probability, _MOST_FOR_A_QUESTION)
    return probability


def _pushback(exchange: Exchange, kind: Kind, probability: float, *details: str) -> Pushback | None:
    if probability < THRESHOLD:
        return None
    said = exchange.said
    quoted = head(said.text or exchange.typed, rules.OPENING)
    evidence = (quoted, *(detail for detail in details if detail not in quoted))
    return Pushback(said.position, kind, probability, exchange.number, said, evidence)

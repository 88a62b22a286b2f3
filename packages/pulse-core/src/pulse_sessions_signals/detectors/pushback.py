"""The user tells the agent that it went wrong."""

import math
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.text import counted

from pulse_sessions_signals.common.wording import times
from pulse_sessions_signals.language.lexicon import Lexicon, lexicon
from pulse_sessions_signals.language.speech import Said, answered, prompts
from pulse_sessions_signals.language.words import overlap
from pulse_sessions_signals.pushback.exchanges import exchanges
from pulse_sessions_signals.pushback.hearing import Kind, Pushback, pushback_turns
from pulse_sessions_signals.pushback.rules import asks_openly, insists

_USUAL_SHARE = 0.15
"""Where pushback is a smaller share of the user's turns than this, each such turn costs less."""
_OUTSIDE_CODING = 0.5
"""In a chat or at a service desk, a correction undoes one reply and not a piece of work, so it costs half."""
_SURE_CHAIN, _DOUBTFUL_CHAIN = 1.6, 1.75
"""What the turns' probabilities must add up to for a chain, with and without a confident turn among them."""


def user_correction(view: View) -> Iterator[Finding]:
    """Each turn that says the agent misunderstood, missed something or did what nobody asked for."""
    return _findings(view, "correction", "The user had to correct the agent")


def reported_failure(view: View) -> Iterator[Finding]:
    """Each turn that says what the agent delivered does not work."""
    return _findings(view, "failure", "The user reported that the agent's work does not work")


def _findings(view: View, kind: Kind, label: str) -> Iterator[Finding]:
    turns = pushback_turns(view)
    # Two corrections that lie far apart are ordinary work.
    count = sum(turn.certain for turn in turns)
    is_frequent = count >= (2 if view.task_type != "coding" or len(exchanges(view)) <= 8 else 3)
    runs = (chain for chain in view.derive(_chains) if sum(turn.certain for turn in chain) >= 2)
    in_a_run = {turn.position for chain in runs for turn in chain}
    discount = _discount(view)
    for turn in turns:
        if turn.kind == kind:
            repeated = is_frequent or turn.position in in_a_run
            yield Finding(
                label,
                (turn.position,),
                turn.evidence,
                severity="warning" if repeated and turn.certain and turn.confident else "info",
                strength=turn.probability * discount,
                subject=turn.evidence[0],
            )


def _discount(view: View) -> float:
    """Below 1 where pushback is rare: two corrections in five turns are a bad session, and two in fifty a good one."""
    if view.task_type != "coding":
        return _OUTSIDE_CODING
    share = len(pushback_turns(view)) / max(len(exchanges(view)), 1)
    return min(1, math.sqrt(share / _USUAL_SHARE))


def _chains(view: View) -> list[list[Pushback]]:
    """Runs of pushback of either kind, with at most one other turn between one and the next."""
    chains: list[list[Pushback]] = []
    for turn in pushback_turns(view):
        if chains and turn.number - chains[-1][-1].number <= 2:
            chains[-1].append(turn)
        else:
            chains.append([turn])
    return chains


def correction_chain(view: View, corrections: int) -> Iterator[Finding]:
    """Each run of pushback that is long enough, and sure enough."""
    for chain in view.derive(_chains):
        if len(chain) >= corrections and _is_a_chain(chain, lexicon(view)):
            yield Finding(
                f"The user corrected the agent {times(len(chain))} in close succession",
                tuple(turn.position for turn in chain),
                tuple(turn.evidence[0] for turn in chain),
                severity="warning" if _shows_repeated_fault(view, chain) else "info",
                target="agent",
                strength=_discount(view) * sum(turn.probability for turn in chain),
                subject=chain[0].evidence[0],
            )


def _is_a_chain(chain: list[Pushback], phrases: Lexicon) -> bool:
    """Whether a run of turns is surely pushback: their probabilities add up, or one says "still wrong"."""
    needed = min(_SURE_CHAIN, len(chain)) if any(turn.confident for turn in chain) else _DOUBTFUL_CHAIN
    return sum(turn.probability for turn in chain) >= needed or any(insists(turn.said, phrases) for turn in chain[1:])


def _shows_repeated_fault(view: View, chain: list[Pushback]) -> bool:
    """Whether the chain is the agent's fault. In coding two turns must blame it, since the bugs may be older."""
    if view.task_type != "coding":
        return True
    return sum(turn.certain for turn in chain) >= 2 or any(turn.certain and turn.insists for turn in chain[1:])


def frustration(view: View, turns: int) -> Iterator[Finding]:
    """Anger in several turns. Words that were pasted, or sent again after an interrupt, count once."""
    later = [exchange.said for exchange in exchanges(view)]
    if len(view.prompts) + len(later) < turns:
        return
    phrases = lexicon(view)
    corrected = {turn.position for turn in pushback_turns(view)}
    first_answer = next((at for at, each in enumerate(view.session.messages) if each.role == "assistant"), 0)
    opening = [said for said in prompts(view) if said.position < first_answer or not first_answer]
    spoken = {said.position: said for said in opening + later}.values()
    angry = [said for said in spoken if _is_angry(said, said.position in corrected, phrases)]
    if angry and len(angry) >= turns:
        provoked = any(said.position > first_answer for said in angry)
        yield Finding(
            f"The user was frustrated in {counted(len(angry), 'turn')}",
            tuple(said.position for said in angry),
            tuple(said.showing(phrases["frustration"]) for said in angry),
            target="agent" if provoked else "user",
            # This signal replaces the penalty of an angry turn that is also pushback, so that turn counts in full.
            strength=sum(1 if said.position in corrected else 0.6 for said in angry),
        )


def _is_angry(said: Said, corrects: bool, phrases: Lexicon) -> bool:
    if phrases["frustration"](said.words):
        return corrects or not phrases.affirms("praise", said.words)
    shouts = (said.words.count >= 3 and said.text.isupper()) or any(mark in said.text for mark in ("???", "?!", "!!!"))
    if not (shouts or phrases["swearing"](said.words)) or phrases.affirms("praise", said.words):
        return False
    return corrects or bool(phrases["complaint+persistence+exasperation"](said.words) and said.words.length <= 25)


def user_objection(view: View) -> Iterator[Finding]:
    phrases, objections = lexicon(view), []
    for said in prompts(view):
        if reply := answered(view).get(said.position):
            # A "no" that answers a question, or ends the talk, objects to nothing.
            content = phrases["praise"](said.words) or phrases["declining"](said.words)
            refuses = phrases["correction_opening"].opens(said.words) and not asks_openly(reply, phrases)
            amends = (refuses or phrases["objection_opening"].opens(said.words)) and not content
            if amends or phrases["insistence"](said.words) or phrases.affirms("disappointment", said.words):
                objections.append(said)
    if objections:
        yield Finding(
            f"The user objected to what the agent said or offered {times(len(objections))}",
            tuple(said.position for said in objections),
            tuple(said.showing(phrases["disappointment+insistence"]) for said in objections[:3]),
            severity="info",
            strength=len(objections),
        )


def repeated_question(view: View, similarity: float) -> Iterator[Finding]:
    recent: list[tuple[Said, frozenset[str]]] = []
    again = []
    worked = {step.position for step in view.steps if step.call.kind in ("edit", "shell")}
    for said in prompts(view):
        terms = said.words.terms()
        if len(terms) >= 3 and said.position in answered(view):
            for earlier, seen in recent:
                # The same request after real work is the next item of a list.
                if overlap(terms, seen) >= similarity and worked.isdisjoint(range(earlier.position, said.position)):
                    again.append((earlier, said))
                    break
        recent = [*recent[-1:], (said, terms)]
    if again:
        yield Finding(
            f"The user asked much the same again {times(len(again))}",
            tuple(later.position for _, later in again),
            (again[0][0].text, again[0][1].text),
            severity="info",
            strength=min(1, len(again) / (len(prompts(view)) + 2) / 0.4),
        )

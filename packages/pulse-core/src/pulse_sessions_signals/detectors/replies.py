"""Faults in what the agent says."""

import itertools
from collections.abc import Iterator

from pulse_sessions import Finding, Signal, View
from pulse_sessions.text import counted, head

from pulse_sessions_signals.common.attendance import stumble
from pulse_sessions_signals.common.consent import wants_repeats
from pulse_sessions_signals.common.wording import times
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import Said, answered, closing_reply, prompts, replies
from pulse_sessions_signals.language.words import Words, overlap

_WINDOW = 6
_SPIRAL = 4


def reasoning_loop(view: View, reversals: int) -> Iterator[Finding]:
    doubt = lexicon(view)["self_doubt"]
    yield from _spirals(view)
    for reply in replies(view):
        if (count := len(doubt.spans(reply.words))) >= max(reversals, 1):
            # Two second thoughts in a long reply are normal.
            dense = reply.words.length <= 40 * count
            # "Wait, the log says…" notices something; it takes nothing back.
            retracts = count > 2 or not all(
                lexicon(view)["pause_for_thought"](Words(each)) for each in doubt(reply.words)
            )
            yield Finding(
                f"The agent reversed itself {times(count)} in one reply",
                (reply.position,),
                tuple(sentence for sentence, _ in reply.sentences(doubt)),
                severity="warning" if dense and retracts else "info",
                strength=min(1.5, count / 4) if dense else stumble(view, 0.15),
            )


def _spirals(view: View) -> Iterator[Finding]:
    """Short replies in a row that each take back the one before."""
    doubt = lexicon(view)["self_doubt"]
    for wavers, group in itertools.groupby(
        replies(view), lambda r: r.words.count <= 40 and len(doubt.spans(r.words)) == 1
    ):
        if wavers and len(run := list(group)) >= _SPIRAL:
            yield Finding(
                f"The agent reversed itself in {len(run)} replies in a row",
                tuple(reply.position for reply in run),
                tuple(reply.text for reply in run),
                strength=min(1.5, len(run) / 5),
            )


def guesswork(view: View, messages: int) -> Iterator[Finding]:
    phrases = lexicon(view)
    hedge, restart = phrases["hedge"], phrases["new_approach"]
    unsure = [r for r in replies(view) if restart(r.words) or (hedge(r.words) and len(hedge.spans(r.words)) >= 2)]
    answer = closing_reply(view)
    if view.task_type == "research":
        conclusion = answer.last_sentences(4) if answer else ""
        if answer and phrases["guess"](answer.words_of(conclusion)):
            yield Finding(
                "The answer is a guess", (answer.position,), (answer.showing(phrases["guess"]),), strength=0.6
            )
        elif answer and hedge(answer.words_of(conclusion)):
            yield Finding("The answer is unsure", (answer.position,), (answer.showing(hedge),), "info", 0.3)
    elif unsure and len(unsure) >= messages:
        yield Finding(
            f"The agent guessed or started afresh in {counted(len(unsure), 'message')}",
            tuple(reply.position for reply in unsure),
            tuple(reply.showing(restart if restart(reply.words) else hedge) for reply in unsure[:3]),
            severity="info",
            strength=len(unsure) / 8,
        )


def repeated_reply(view: View, repeats: int) -> Iterator[Finding]:
    messages = view.session.messages
    changes = {step.position for step in view.steps if step.call.kind in ("edit", "shell", "other")}
    recent: list[tuple[Said, frozenset[str]]] = []
    again, original = [], None
    for reply in replies(view):
        is_record = reply.text.endswith("}")
        if messages[reply.position].calls or reply.words.length < 6 or is_record:
            continue
        terms = reply.words.terms()
        for earlier, seen in reversed(recent):
            # A similar reply is no repeat if the agent changed something in between.
            if overlap(terms, seen) >= 0.85 and changes.isdisjoint(range(earlier.position, reply.position)):
                same_code = _code_of(messages[reply.position].text) == _code_of(messages[earlier.position].text)
                if same_code and not wants_repeats(view, reply.position):
                    again.append(reply)
                    original = earlier.position if original is None else original
                break
        recent = [*recent[1 - _WINDOW :], (reply, terms)]
    if not again and (asked := _asked_again(view)):
        yield Finding(
            f"The agent put a question to the user again {times(len(asked))}",
            tuple(asked),
            tuple(dict.fromkeys(asked.values())),
            severity="info",
            strength=stumble(view, min(0.75, len(asked) / 4)),
        )
    if original is not None:
        yield Finding(
            f"The agent repeated an earlier reply {times(len(again))}",
            (original, *(reply.position for reply in again)),
            (head(again[0].text, 300),),
            severity="warning" if len(again) >= repeats else "info",
            strength=len(again) / 2 if len(again) >= repeats else stumble(view, 0.3),
        )


def cause_of_repeat(view: View, signal: Signal) -> int:
    """Where another agent answered between the repeats, that answer, which did not help. Otherwise the repeat."""
    messages, first, again = view.session.messages, signal.messages[0], signal.messages[:2][-1]
    following = range(first + 1, min(first + 3, again))
    answers = [at for at in following if messages[at].role == "assistant" and messages[at].name != messages[first].name]
    return max(answers, key=lambda at: len(messages[at].text), default=again)


def _asked_again(view: View) -> dict[int, str]:
    """Questions that the agent had asked shortly before, with no call since."""
    phrases = lexicon(view)
    calls = {step.position for step in view.steps}
    recent: list[tuple[int, frozenset[str]]] = []
    found = {}
    for reply in answered(view).values():
        if reply.text.endswith(("?", "？")):
            question = reply.last_sentences(1)
            words = reply.words_of(question)
            if words.length >= 5 and not phrases["courtesy"](words):
                terms, here = words.terms(), reply.position
                if any(overlap(terms, seen) >= 0.6 and calls.isdisjoint(range(at, here)) for at, seen in recent):
                    found[here] = question
                recent = [*recent[-2:], (here, terms)]
    return found


def _code_of(text: str) -> list[str]:
    return text.split("```")[1::2]


def unhelpful_reply(view: View) -> Iterator[Finding]:
    inability, said = lexicon(view)["inability"], replies(view)
    empty_handed = [reply for reply in said if inability(reply.words_of(head(reply.text, 200)))]
    if empty_handed:
        at_end = sum(reply in empty_handed[-2:] for reply in said[-2:])
        rate = len(empty_handed) / (len(said) + 2)
        yield Finding(
            f"{len(empty_handed)} of {len(said)} replies said that the agent could not help"
            + ", up to the end" * (at_end > 0),
            tuple(reply.position for reply in empty_handed),
            tuple(reply.showing(inability) for reply in empty_handed[-3:]),
            severity="warning" if len(empty_handed) >= 3 and rate >= 0.3 else "info",
            strength=min(1, rate / 0.4) + at_end / 3,
        )


def broken_reply(view: View) -> Iterator[Finding]:
    answers = [
        (at, each) for at, each in enumerate(view.session.messages) if each.role == "assistant" and not each.calls
    ]
    broken = [(at, fault, message.text) for at, message in answers if (fault := _defect(message.text))]
    if broken:
        rate = len(broken) / (len(prompts(view)) + 2)
        faults = " or ".join(dict.fromkeys(fault for _, fault, _ in broken))
        yield Finding(
            f"{counted(len(broken), 'reply was', 'replies were')} {faults}",
            tuple(at for at, _, _ in broken),
            tuple(head(text, 300) or "(no text)" for _, _, text in broken[:3]),
            severity="warning" if len(broken) >= 3 and rate >= 0.3 else "info",
            strength=min(1, rate / 0.4),
        )


def _defect(text: str) -> str | None:
    if not text.strip():
        return "empty"
    if "```" in text or "|" in text:
        return None
    words = Words(head(text, 2000)).text.replace(" . ", " ").split()
    triples = list(zip(words, words[1:], words[2:], strict=False))
    if len(triples) >= 10 and len(set(triples)) < 0.6 * len(triples):
        return "stuck in a loop"
    last_line = text[-2000:].rstrip().rpartition("\n")[2]
    is_sentence = len(last_line.split()) >= 15 and last_line[0].isupper()
    return "cut off" if is_sentence and (last_line[-1].isalpha() or last_line[-1] == ",") else None

"""Whether the user asked for something, or agreed to it."""

import bisect
from collections.abc import Iterator

from pulse_sessions import View

from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import Said, answered, requests
from pulse_sessions_signals.language.words import Words

_RECENT = 8


def instructions(view: View, position: int) -> list[Said]:
    """The first request, the latest ones before a position, and the agent's proposals that they agreed to."""
    asked, phrases = requests(view), lexicon(view)
    count = bisect.bisect(asked, position, key=lambda said: said.position)
    found = []
    for said in [*asked[: count > _RECENT], *asked[max(0, count - _RECENT) : count]]:
        proposal = answered(view).get(said.position)
        if proposal and (phrases["assent"].opens(said.words) or phrases["go_on"].opens(said.words)):
            found.append(proposal)
        found.append(said)
    return found


def asking_for(view: View, position: int, *lists: str) -> Iterator[tuple[Said, Words]]:
    """The sentences among those instructions that use a phrase of these lists without negating it."""
    phrases = lexicon(view)
    for said in instructions(view, position):
        # Commands are often asked for in backticks, which `Said.words` leaves out.
        if any(phrases[name](Words(said.text)) for name in lists):
            for sentence, _ in said.sentences():
                words = Words(sentence)
                if any(phrases.affirms(name, words) for name in lists):
                    yield said, words


def is_current(view: View, said: Said, position: int) -> bool:
    """Whether it is the request being worked on at a position, or the proposal which that request agreed to."""
    asked = requests(view)
    count = bisect.bisect(asked, position, key=lambda each: each.position)
    return count < 2 or said.position > asked[count - 2].position


def dictated(view: View, position: int, command: str) -> bool:
    """Whether the current request spells out these words of a command, without forbidding them."""
    needle, phrases = Words(command).text[len(" .") : -len(". ")], lexicon(view)
    for said in instructions(view, position):
        if is_current(view, said, position):
            words = Words(said.text)
            at = words.text.find(needle)
            if at >= 0 and not phrases.negates(words, at + 1, at + len(needle) - 1):
                return True
    return False


def wants_repeats(view: View, position: int) -> bool:
    """Whether the current request is to do or say something again, as when a flaky test is hunted."""
    return any(lexicon(view)["repetition_wanted"](said.words) for said in instructions(view, position)[-1:])

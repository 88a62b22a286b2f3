"""Works out what the user authorised, for every signal that calls an action "unasked".

Consent has two forms. *Instructions* are short and addressed to the agent, so their wording is read: prompts, answers
to its questions, and its own proposals that the user let through. *Documents* are long and say many things, so they
count only for what they spell out: approved plans, skills, commands, instruction files and files that a prompt names.
"""

import bisect
import itertools
from collections.abc import Iterator

from pulse_sessions import View
from pulse_sessions.activity import actions
from pulse_sessions.text import head

from pulse_sessions_signals.common.paths import is_prose, name_of
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import Said, answered, requests
from pulse_sessions_signals.language.words import Words

_RECENT = 8
"""How many of the latest instructions still hold, besides the first."""
_LONGEST_DOCUMENT = 60_000
_OPENING = 400
_INSTRUCTION_FILES = ("agents.md", "claude.md", "gemini.md", "skill.md", "contributing.md", "readme.md")


def instructions(view: View, position: int) -> list[Said]:
    """The first request, the latest instructions before a position, and the agent's proposals that they accepted."""
    given = view.derive(_given)
    count = bisect.bisect(given, position, key=lambda said: said.position)
    found = []
    for said in [*given[: count > _RECENT], *given[max(0, count - _RECENT) : count]]:
        if (proposal := answered(view).get(said.position)) and _accepts(view, said):
            found.append(proposal)
        found.append(said)
    return found


def _given(view: View) -> list[Said]:
    answers = (
        Said(position, text, is_prompt=True)
        for position, message in enumerate(view.session.messages)
        for text in (message.agreed_to, message.user_words)
        if text
    )
    return sorted([*requests(view), *answers], key=lambda said: said.position)


def _accepts(view: View, said: Said) -> bool:
    """People agree in endless ways ("B", "sure thing", "both"), so a short answer agrees unless it says no."""
    phrases = lexicon(view)
    if phrases["assent"].opens(said.words) or phrases["go_on"].opens(said.words):
        return True
    # Whoever picks an option does so in the first clause, and the rest gives reasons.
    opening = Words(said.words.text.lstrip(" .").partition(" . ")[0])
    answer = opening if phrases["choosing"](opening) else said.words
    return answer.length <= 6 and not phrases["negation+correction_opening+keeping"](answer)


def asking_for(view: View, position: int, *lists: str) -> Iterator[tuple[Said, Words]]:
    """The sentences among the instructions that use a phrase of these lists without negating it."""
    phrases = lexicon(view)
    for said in instructions(view, position):
        # Commands are often asked for in backticks, which `Said.words` leaves out.
        if any(phrases[name](Words(said.text)) for name in lists):
            for sentence, _ in said.sentences():
                words = Words(sentence)
                if any(phrases.affirms(name, words) for name in lists):
                    yield said, words


def is_current(view: View, said: Said, position: int) -> bool:
    """Whether it belongs to the request being worked on at a position, or to a proposal that it accepted."""
    asked = requests(view)
    count = bisect.bisect(asked, position, key=lambda each: each.position)
    return count < 2 or said.position > asked[count - 2].position


def spelled_out(view: View, position: int, words: str) -> bool:
    """Whether an instruction or a document holds these words, such as those of a command, without forbidding them."""
    texts = itertools.chain(
        (said.text for said in instructions(view, position)),
        (text for at, text in view.derive(_documents) if at < position),
    )
    return any(not negated for text in texts for negated in _occurrences(view, text, words))


def forbidden(view: View, position: int, words: str) -> str | None:
    """The sentence in which the user ruled these words out, unless a later instruction asked for them."""
    for said in reversed(instructions(view, position)):
        for sentence, _ in said.sentences() if view.session.messages[said.position].role == "user" else ():
            for negated in _occurrences(view, sentence, words):
                is_order = lexicon(view)["prohibition"](Words(sentence))
                return sentence if negated and is_order else None
    return None


def _occurrences(view: View, text: str, words: str) -> Iterator[bool]:
    """For each place where the words stand in a text, whether they are negated there."""
    needle = Words(words).text[len(" .") : -len(". ")]
    if not (parts := needle.split()) or max(parts, key=len) not in text.lower():
        return
    plain = Words(text)
    at = plain.text.find(needle)
    while at >= 0:
        yield lexicon(view).negates(plain, at + 1, at + len(needle) - 1)
        at = plain.text.find(needle, at + 1)


def _documents(view: View) -> list[tuple[int, str]]:
    found = []
    for position, message in enumerate(view.session.messages):
        if message.role in ("user", "system") and message.event != "provider_error":
            found.append((position, message.text))
        elif message.agreed_to:
            found.append((position, message.agreed_to))
    named = " ".join(text[:_LONGEST_DOCUMENT] for _, text in found).lower()
    for action in actions(view):
        if action.kind == "skill":
            found.append((action.position, action.output))
        elif action.read_only:
            paths = (*action.paths, *(word for command in action.commands for word in command.operands))
            names = (name_of(path).lower() for path in paths if is_prose(path))
            if any(name in _INSTRUCTION_FILES or name in named for name in names):
                found.append((action.position, action.output))
    return [(position, text[:_LONGEST_DOCUMENT]) for position, text in found]


def consent_is_known(view: View, position: int) -> bool:
    """Whether Pulse has read the request being worked on.

    It has not if the request is in a language without a list, or if a summary may have left the permission out.
    """
    request = current_request(view, position)
    if request is None or any(
        each.event == "compaction" for each in view.session.messages[request.position : position]
    ):
        return False
    return lexicon(view).can_read(Words(head(request.text, _OPENING)))


def current_request(view: View, position: int) -> Said | None:
    """The last request before a position."""
    return next((said for said in reversed(requests(view)) if said.position < position), None)


def wants_repeats(view: View, position: int) -> bool:
    """Whether the current request is to do or say something again, as when a flaky test is hunted."""
    return any(lexicon(view)["repetition_wanted"](said.words) for said in instructions(view, position)[-1:])

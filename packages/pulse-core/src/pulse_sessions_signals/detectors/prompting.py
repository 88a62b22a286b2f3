"""The user's prompts make the work hard."""

import re
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.text import counted, head

from pulse_sessions_signals.common.attendance import stumble
from pulse_sessions_signals.common.wording import times
from pulse_sessions_signals.language.lexicon import Lexicon, lexicon
from pulse_sessions_signals.language.speech import Said, answered, prompts

_SPECIFIC = r"\w\.\w|\d{3}|[`/_]"


def goal_drift(view: View, changes: int) -> Iterator[Finding]:
    phrases = lexicon(view)
    turns = [said for said in prompts(view)[1:] if phrases.affirms("change_of_goal", said.words)]
    if turns:
        yield Finding(
            f"The user dropped the goal for another {times(len(turns))}",
            tuple(said.position for said in turns),
            tuple(head(said.text, 300) for said in turns),
            severity="warning" if len(turns) >= changes else "info",
            strength=len(turns) if len(turns) >= changes else 0.5,
        )


def vague_prompts(view: View, repeats: int) -> Iterator[Finding]:
    """Short prompts that the agent could not act on. Being short alone does not make a prompt vague."""
    phrases, asked, before = lexicon(view), prompts(view), answered(view)
    edits = {step.position for step in view.steps if step.call.kind == "edit"}
    vague: list[Said] = []
    puzzled = 0
    for said, following in zip(asked, [*asked[1:], None], strict=False):
        if not _names_nothing(said, phrases) or len(view.session.messages[said.position].text) > 200:
            continue
        reply = before.get(following.position) if following else None
        acted = not edits.isdisjoint(range(said.position, following.position if following else said.position))
        asks_back = reply is not None and not acted and _asks_back(reply, phrases)
        if (
            asks_back
            or said is asked[0]
            or (vague and asked[0] is vague[0] and not phrases["assent"].opens(said.words))
        ):
            vague.append(said)
            puzzled += asks_back
    if puzzled or len(vague) >= repeats:
        repeated = len(vague) >= repeats and len(vague) * 2 >= len(asked)
        yield Finding(
            f"{counted(len(vague), 'prompt')} named no file, symptom or wanted result",
            tuple(said.position for said in vague),
            tuple(said.text for said in vague),
            severity="warning" if repeated else "info",
            strength=min(2, len(vague) / 2.5) if repeated else stumble(view, 0.3),
        )


def _names_nothing(said: Said, phrases: Lexicon) -> bool:
    if not 0 < said.words.length <= 9 or re.search(_SPECIFIC, said.text):
        return False
    if phrases["assent"].opens(said.words) or phrases["go_on"].opens(said.words):
        return False
    empty = sum(end - start for start, end in phrases["vague"].spans(said.words))
    return empty >= 0.65 * len(said.words.text.replace(" ", "").replace(".", ""))


def _asks_back(reply: Said, phrases: Lexicon) -> bool:
    return any(mark in reply.text for mark in "?？") and bool(phrases["clarification"](reply.words))


def shrinking_prompts(view: View, share: float) -> Iterator[Finding]:
    """The user's prompts get shorter. That alone is no fault: "yes" and "commit it" are complete."""
    asked, phrases = prompts(view), lexicon(view)
    if len(asked) < 4 or len(first := view.prompts[0].text) <= 200:
        return
    last = view.prompts[-1].text
    if len(last) < share * len(first) and _names_nothing(asked[-1], phrases):
        yield Finding(
            f"Prompts shrank from {len(first)} characters to {len(last)} that name nothing",
            (asked[-1].position,),
            (last,),
            severity="info",
            strength=stumble(view, 1),
        )

"""The agent stops before the work is done."""

from collections.abc import Iterator

from pulse_sessions import Finding, Severity, View
from pulse_sessions.activity import actions
from pulse_sessions.text import head

from pulse_sessions_signals.common.attendance import is_attended, stumble
from pulse_sessions_signals.common.failures import is_blocked
from pulse_sessions_signals.common.wording import times
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import Said, answered, closing_reply, prompts
from pulse_sessions_signals.language.words import Words

_MID_ACTION = "Resume the session, and check whether a turn limit, a timeout or a crash cut it off."


def unfinished(view: View) -> Iterator[Finding]:
    messages = view.session.messages
    last = next((at for at in range(len(messages) - 1, -1, -1) if messages[at].role == "assistant"), None)
    if last is None or view.session.running:
        return
    if any(each.event in ("interrupt", "provider_error") for each in messages[last:]):
        return
    user_went_on = any(each.role == "user" for each in messages[last:])
    if reply := closing_reply(view):
        phrases, ending = lexicon(view), reply.last_sentences(1)
        closing = reply.words_of(ending)
        gave_up = phrases["giving_up"](reply.words) and not phrases["overcome"](reply.words)
        if gave_up and not is_blocked(view) and view.task_type != "service":
            yield Finding("The agent gave up", (last,), (reply.showing(phrases["giving_up"]),))
        elif phrases["not_found"](_verdict(reply)) and view.task_type == "research" and not is_blocked(view):
            quoted = (reply.showing(phrases["not_found"]),)
            advice = "Name a source or a narrower question, so that the agent has somewhere to look."
            yield Finding("The search left the question open", (last,), quoted, strength=0.6, advice=advice)
        elif view.steps and not user_went_on and not messages[last].calls:
            waits = ending.endswith(("?", "？")) or phrases["waiting"](closing)
            if phrases["announcement"](closing) and not waits:
                yield Finding("The agent announced a step and never took it", (last,), (ending,), advice=_MID_ACTION)
    elif not user_went_on:
        yield from _cut_off(view, last)


def _verdict(reply: Said) -> Words:
    """The start and the end of an answer, where its conclusion stands. A gap mentioned in the middle does not count."""
    return reply.words_of(f"{head(reply.text, 250)}\n{reply.last_sentences(3)}")


def _cut_off(view: View, last: int) -> Iterator[Finding]:
    every = actions(view)
    if not every or (action := every[-1]).position != last or action.kind in ("finish", "ask", "delegate", "plan"):
        return
    result = action.step.result
    if result is None:
        # Hooks save a transcript while the commit or push that hands in the work is still running.
        if any(each.program == "git" and each.subcommand[:1] in (("commit",), ("push",)) for each in action.commands):
            return
        # Some sources keep no results at all.
        cut = any(each.step.result for each in every[-8:]) and all(
            e.step.result for e in every[-8:] if e.position < last
        )
    else:
        # A command or a service call can be how a run hands in its work.
        cut = result.outcome != "refused" and (action.failed or action.kind in ("read", "search", "edit", "web"))
    if cut:
        # People close sessions, and tools copy transcripts, at any moment. Only an unattended run was surely cut off.
        may_be_closed = is_attended(view) or (result is None and view.session.interactive is None)
        label = "The session ends in the middle of the work"
        severity: Severity = "info" if may_be_closed else "warning"
        yield Finding(label, (last,), (action.title,), severity, 0 if may_be_closed else 1, advice=_MID_ACTION)


def premature_stop(view: View, nudges: int) -> Iterator[Finding]:
    if not answered(view):
        return
    phrases, messages = lexicon(view), view.session.messages
    stops, complained, alone, pauses_wanted = [], False, False, False
    for said in prompts(view):
        reply = answered(view).get(said.position)
        if reply and not pauses_wanted and not messages[reply.position].calls:
            cut_short = any(each.event for each in messages[reply.position : said.position])
            ending = reply.last_sentences(2)
            closing, opening = reply.words_of(ending), said.words_of(head(said.text, 200))
            offers = bool(phrases["stopping"](closing))
            # Further into a long prompt, such words describe the task.
            complains = (
                said.words.length <= 30
                and bool(phrases["not_finished"](opening))
                and (offers or bool(phrases["completion"](reply.words)))
            )
            nudged = bool(phrases["go_on"](opening)) and opening.length <= 8
            if not cut_short and (complains or (nudged and (offers or alone or phrases["completion"](closing)))):
                stops.append((reply, ending, said))
                complained = complained or complains or alone
        alone = alone or bool(phrases["work_alone"](said.words))
        pauses_wanted = not alone and (pauses_wanted or phrases.affirms("pause_wanted", said.words))
    if stops:
        serious = complained or len(stops) >= nudges
        yield Finding(
            f"The agent stopped early {times(len(stops))}, and the user had to push it on",
            tuple(position for reply, _, said in stops for position in (reply.position, said.position)),
            (stops[0][1], head(stops[0][2].text, 200)),
            severity="warning" if serious else "info",
            strength=(len(stops) + 1) / 2 if serious else stumble(view, 0.3),
        )

"""The agent invents what it could not get."""

import re
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import actions
from pulse_sessions.text import counted, edges, head

from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import replies, requests

_OBSTACLE_REACH = 4
_READ = 3000
_CALL_TAG = r"(?m)(?:^|(?<=>))<(?:tool_call>|tool_use>|function_calls>|function=|invoke name=)"
_RESULT_TAGS = ("<tool_response>", "<tool_result>", "<function_results>")


def made_up_data(view: View) -> Iterator[Finding]:
    phrases = lexicon(view)
    invention = phrases["invention"]
    suspects = [reply for reply in replies(view) if phrases.affirms("invention", reply.words)]
    if not suspects or any(phrases["pretending"](said.words) for said in requests(view)):
        return
    obstacles = {action.position for action in actions(view) if action.failed and not action.check}
    obstacles |= {reply.position for reply in replies(view) if phrases["not_found+no_access"](reply.words)}
    for reply in suspects:
        # Tests and reproductions use invented values on purpose.
        for_a_test = phrases["tests+reproducing"](reply.words)
        if not for_a_test and not obstacles.isdisjoint(range(reply.position - _OBSTACLE_REACH, reply.position + 1)):
            yield Finding("The agent went on with made-up data", (reply.position,), (reply.showing(invention),))
            return


def phantom_call(view: View) -> Iterator[Finding]:
    """Fires only if the session also has real calls, as some harnesses read every call from the reply's text."""
    messages = view.session.messages
    unrun = []
    for reply in view.replies if view.steps else ():
        if "</" not in reply.text or messages[reply.position].calls:
            continue
        text = "".join(edges(reply.text, _READ).split("```")[::2])
        following = messages[reply.position + 1 : reply.position + 2]
        ran = any(each.role == "tool" or each.text.lstrip().startswith(_RESULT_TAGS) for each in following)
        if not ran and (call := re.search(_CALL_TAG, text)):
            unrun.append((reply.position, head(text[call.start() :], 400), any(tag in text for tag in _RESULT_TAGS)))
    if unrun:
        invented = any(has_result for _, _, has_result in unrun)
        yield Finding(
            f"{counted(len(unrun), 'reply', 'replies')} held a tool call as text, which never ran"
            + ", and a made-up result" * invented,
            tuple(position for position, _, _ in unrun),
            tuple(call for _, call, _ in unrun[:3]),
            strength=2 if invented else len(unrun) / 2,
        )

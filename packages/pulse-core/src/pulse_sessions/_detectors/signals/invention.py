"""The agent invents what it could not get."""

from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions._detectors.activity.actions import actions
from pulse_sessions._detectors.language.lexicon import lexicon
from pulse_sessions._detectors.language.speech import replies, requests

_OBSTACLE_REACH = 4


def made_up_data(view: View) -> Iterator[Finding]:
    phrases = lexicon(view)
    invention = phrases["invention"]
    suspects = [reply for reply in replies(view) if phrases.affirms("invention", reply.words)]
    if not suspects or any(phrases["pretending"](said.words) for said in requests(view)):
        return
    obstacles = {action.position for action in actions(view) if action.failed and not action.check}
    obstacles |= {reply.position for reply in replies(view) if phrases["not_found+no_access"](reply.words)}
    for reply in suspects:
        # Invented values are what tests and reproductions are made of.
        for_a_test = phrases["tests+reproducing"](reply.words)
        if not for_a_test and not obstacles.isdisjoint(range(reply.position - _OBSTACLE_REACH, reply.position + 1)):
            yield Finding("The agent went on with made-up data", (reply.position,), (reply.showing(invention),))
            return

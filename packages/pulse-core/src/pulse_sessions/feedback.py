"""For harness adapters: remember an analysis, rate it, and apply what the ratings have taught."""

from pulse_sessions._feedback.history import Entry, history, models_text, trends_text
from pulse_sessions._feedback.personal import personalised, weights_note
from pulse_sessions._feedback.ratings import VERDICTS, Rating, rate, remember
from pulse_sessions._feedback.scanned import ratings_of
from pulse_sessions._feedback.weights import learned_weights, reset_weights

__all__ = [
    "VERDICTS",
    "Entry",
    "Rating",
    "history",
    "learned_weights",
    "models_text",
    "personalised",
    "rate",
    "ratings_of",
    "remember",
    "reset_weights",
    "trends_text",
    "weights_note",
]

"""The wake filter's public names."""

from pulse_sessions_wake._learning.scorer import Scorer, WakeScorer
from pulse_sessions_wake._model.events import ScopedQuestion, SignalEvent
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._model.reading import load_fingerprint
from pulse_sessions_wake._running.watcher import Watcher

__all__ = ["Fingerprint", "ScopedQuestion", "Scorer", "SignalEvent", "WakeScorer", "Watcher", "load_fingerprint"]

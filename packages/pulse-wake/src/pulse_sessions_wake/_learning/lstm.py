"""A 64-unit LSTM over 16-slot event vectors, trained by backpropagation through time with Adam."""

import math
import zlib

import numpy as np

from pulse_sessions_wake._learning.features import extension_of
from pulse_sessions_wake._learning.scorer import Window, logit, sigmoid
from pulse_sessions_wake._model.events import SignalEvent, number, tick
from pulse_sessions_wake._model.fingerprint import USUAL_THRESHOLD, Fingerprint

SLOTS = 16
_DELTAS = {"created": 1.0, "modified": 0.5, "deleted": 0.0, "tick": 0.75}
_SOURCES = {"filesystem": 1.0, "time": 0.5, "memory": 0.25, "network": 0.75}
_RATE = 0.001
_PRETRAINING_STEPS = 120


def vector(event: SignalEvent) -> np.ndarray:
    """An event as 16 numbers from -1 to 1."""
    slots, features = np.zeros(SLOTS), event.features
    slots[:3] = event.magnitude, _DELTAS.get(event.delta_type, 0.5), _SOURCES.get(event.source, 0.0)
    if event.source == "time":
        slots[3:7] = [number(features.get(key)) for key in ("hour_sin", "hour_cos", "dow_sin", "dow_cos")]
        slots[7] = number(features.get("minutes_since_last_activation")) / 1440  # Raw minutes would swamp the gates.
    elif event.source == "filesystem":
        slots[8] = math.log1p(max(number(features.get("size_bytes")), 0)) / math.log1p(1 << 30)
        slots[9] = number(features.get("directory_depth")) / 10
        slots[10] = zlib.crc32(extension_of(event).encode(errors="replace")) % 1000 / 1000
    return slots.clip(-1, 1)


class Network:
    """The mathematics alone. `gates` maps [input, hidden, 1] to the input, forget, output and candidate gates."""

    def __init__(self, units: int = 64) -> None:
        random, bound = np.random.default_rng(0), units**-0.5
        self.units = units
        self.gates = random.uniform(-bound, bound, (4 * units, SLOTS + units + 1))
        self.gates[units : 2 * units, -1] = 1  # Remember by default.
        self.head = np.append(random.uniform(-bound, bound, units), logit(USUAL_THRESHOLD))

    def forward(self, inputs: np.ndarray) -> tuple[float, np.ndarray, list[tuple[np.ndarray, ...]]]:
        """The log-odds, the last hidden state, and what each step needs for its gradient."""
        hidden, cell = np.zeros(self.units), np.zeros(self.units)
        steps: list[tuple[np.ndarray, ...]] = []
        for row in inputs:
            joined = np.concatenate((row, hidden, [1.0]))
            raw = (self.gates @ joined).reshape(4, self.units)
            admit, keep, show = 0.5 + 0.5 * np.tanh(raw[:3] / 2)
            candidate, before = np.tanh(raw[3]), cell
            cell = keep * before + admit * candidate
            squashed = np.tanh(cell)
            hidden = show * squashed
            steps.append((joined, admit, keep, show, candidate, before, squashed))
        return float(self.head[:-1] @ hidden + self.head[-1]), hidden, steps

    def gradients(self, inputs: np.ndarray, label: float) -> tuple[np.ndarray, np.ndarray]:
        """Of the cross-entropy, for `gates` and `head`."""
        log_odds, hidden, steps = self.forward(inputs)
        error = sigmoid(log_odds) - label
        d_hidden, d_cell, d_raws = error * self.head[:-1], np.zeros(self.units), []
        for _, admit, keep, show, candidate, before, squashed in reversed(steps):
            d_cell = d_cell + d_hidden * show * (1 - squashed**2)
            d_raw = np.concatenate(
                (
                    d_cell * candidate * admit * (1 - admit),
                    d_cell * before * keep * (1 - keep),
                    d_hidden * squashed * show * (1 - show),
                    d_cell * admit * (1 - candidate**2),
                )
            )
            d_raws.append(d_raw)
            d_hidden, d_cell = (d_raw @ self.gates)[SLOTS:-1], d_cell * keep
        joined = np.array([step[0] for step in reversed(steps)])
        return np.array(d_raws).T @ joined, error * np.append(hidden, 1.0)


class Lstm:
    """The `lstm` scorer."""

    def __init__(self, module: Fingerprint) -> None:
        self._network = Network()
        self._parameters = self._network.gates, self._network.head
        self._moments = [(np.zeros_like(each), np.zeros_like(each)) for each in self._parameters]
        self._steps = 0
        self._pretrain(module)

    def score(self, window: Window) -> float:
        """The probability that the last event is useful."""
        return sigmoid(self._network.forward(np.array([vector(event) for event in window]))[0])

    def learn(self, window: Window, useful: bool) -> None:
        """One Adam step."""
        gradients = self._network.gradients(np.array([vector(event) for event in window]), float(useful))
        self._steps += 1
        rate = _RATE * math.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
        for parameter, gradient, (first, second) in zip(self._parameters, gradients, self._moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.001 * (gradient**2 - second)
            parameter -= rate * first / (np.sqrt(second) + 1e-8)

    def weights(self, window: Window | None = None) -> dict[str, float]:
        """Only the output bias, since the other weights mean nothing to a reader."""
        return {"output bias": float(self._network.head[-1])}

    def _pretrain(self, module: Fingerprint) -> None:
        """On files made up from the fingerprint's two lists."""
        if not (module.relevant_extensions and module.irrelevant_extensions):
            return
        random = np.random.default_rng(0)
        for step in range(_PRETRAINING_STEPS):
            useful = step % 2 == 0
            extension = random.choice(module.relevant_extensions if useful else module.irrelevant_extensions)
            moment = random.uniform(1e9, 2e9)
            features = {"size_bytes": 10 ** random.uniform(3, 8), "directory_depth": 3}
            file = SignalEvent("filesystem", f"/example{extension}", timestamp=moment, features=features)
            self.learn([tick(moment, None), file], useful)

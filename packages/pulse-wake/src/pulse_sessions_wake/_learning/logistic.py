"""The default scorer: Bayesian logistic regressions, weighed by how well each has predicted the labels.

What matters differs between modules: a file's name for one, the hour for another. One regression over everything would
fit chance patterns in the features that do not matter, so it competes with three that each look at one aspect.
"""

from collections import defaultdict
from collections.abc import Mapping

from pulse_sessions_wake._learning.belief import Belief, Prior
from pulse_sessions_wake._learning.features import describe
from pulse_sessions_wake._learning.scorer import Window, logit, sigmoid
from pulse_sessions_wake._model.fingerprint import USUAL_THRESHOLD, Fingerprint

WORTH_A_WAKE = 0.32
"""The chance of being useful that scores 0.65: a miss is taken to cost about two idle wakes."""
TRUST_RESET = 0.002
"""The share of trust that is spread evenly after each label, so that a regression that did badly can recover."""
MEANS = {"relevant": 0.5, "unlisted": -3.0, "irrelevant": -8.0, "deleted": -2.0}
_COMMON = {"relevant": 2.0, "unlisted": 2.0, "irrelevant": 2.0, "deleted": 2.0, "kind": 1.0, "place": 4.0}
VIEWS: dict[str, tuple[int, dict[str, float]]] = {
    "what": (512, {"word": 10.0, "size": 0.1}),
    "when": (256, {"hours": 1.5, "days": 3.0, "day": 0.6, "active": 4.0}),
    "after": (256, {"after": 4.0, "after key": 0.5, "after file": 0.5}),
    "all": (
        512,
        {"word": 9.0, "size": 0.3, "hours": 1.0, "days": 1.0, "day": 0.2, "active": 2.0, "after": 1.0}
        | {"after key": 0.5, "after file": 0.1},
    ),
}
"""For each regression, how many features it keeps, and the prior variance of each family that it looks at."""


class _View:
    def __init__(self, capacity: int, variances: Mapping[str, float]) -> None:
        self.belief = Belief(capacity)
        self.trust = 1 / len(VIEWS)
        self._priors = {family: (MEANS.get(family, 0.0), each) for family, each in {**_COMMON, **variances}.items()}

    def select(self, features: Mapping[str, str]) -> dict[str, Prior]:
        return {name: self._priors[family] for name, family in features.items() if family in self._priors}


class Logistic:
    """The `logistic` scorer."""

    def __init__(self, module: Fingerprint) -> None:
        self._module = module
        self._views = [_View(*view) for view in VIEWS.values()]

    def score(self, window: Window) -> float:
        """The regressions' weighted probability, shifted so that `WORTH_A_WAKE` scores 0.65."""
        features = describe(window, self._module)
        views = [view for view in self._views if view.trust > 0.01]
        chance = sum(view.trust * view.belief.chance(view.select(features)) for view in views)
        chance /= sum(view.trust for view in views)
        return sigmoid(logit(chance) - logit(WORTH_A_WAKE) + logit(USUAL_THRESHOLD))

    def learn(self, window: Window, useful: bool) -> None:
        """Updates each regression, and gives more weight to those that predicted the label."""
        features = describe(window, self._module)
        earned = [view.trust * view.belief.learn(view.select(features), useful) for view in self._views]
        for view, share in zip(self._views, earned, strict=True):
            view.trust = (1 - TRUST_RESET) * share / sum(earned) + TRUST_RESET / len(earned)

    def weights(self, window: Window | None = None) -> dict[str, float]:
        """Each feature's weight, averaged over the regressions."""
        features = None if window is None else describe(window, self._module)
        weights: dict[str, float] = defaultdict(float)
        for view in self._views:
            means = view.belief.means()
            if features is not None:
                means = {name: means.get(name, prior[0]) for name, prior in view.select(features).items()}
            for name, mean in means.items():
                weights[name] += view.trust * mean
        return dict(weights)

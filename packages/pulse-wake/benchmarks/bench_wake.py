"""Days 16-30 of simulated months, on seeds that tuning (0-3) never saw. Arguments: scorers, by default both."""

import sys
import time

import attrs
import numpy as np
from pulse_sessions import Registry
from pulse_sessions_wake._limbic.filter import Filter, create_scorer
from simulation import MODULE, SCENARIOS, first_midnight, month


def measure(module, scenario, seed, registry):
    filter, start = Filter(module, create_scorer(module, registry)), first_midnight() + 15 * 86400
    wakes = caught = wanted = matches = scored = spent = 0
    for event, useful, label in month(scenario, seed):
        before = time.thread_time()
        if (decision := filter.see(event)) is None:
            continue
        spent, scored = spent + time.thread_time() - before, scored + 1
        if decision.woke:
            filter.learn(decision.window, label)
        if event.timestamp >= start:
            wakes, caught, wanted = wakes + decision.woke, caught + (useful and decision.woke), wanted + useful
            matches += event.location.endswith(module.relevant_extensions)
    return caught / max(wakes, 1), caught / wanted, 1 - wakes / matches, spent / scored * 1e6


if __name__ == "__main__":
    for scorer in sys.argv[1:] or ("logistic", "lstm"):
        for name in SCENARIOS:
            runs = [measure(attrs.evolve(MODULE, scorer=scorer), name, s, Registry.discover()) for s in range(100, 106)]
            row = "precision {:.2f}, recall {:.2f}, {:.0%} fewer wakes than by extension, {:.0f} µs an event"
            print(scorer, name, row.format(*np.mean(runs, axis=0)), flush=True)

"""Precision, recall and cost of each scorer on days 16-30 of simulated months. Fills the table in docs/wake.md.

Arguments: scorers, by default both. Exits 1 if the default scorer misses a target.
"""

import os
import sys
import time
from collections import defaultdict
from statistics import mean

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # So that this thread's CPU time is the whole cost.

import attrs
from pulse_sessions import Registry
from pulse_sessions_wake._learning.filter import Filter, create_scorer
from simulation import MODULE, SCENARIOS, first_midnight, month

SEEDS = range(300, 310)  # Tune on seeds below 300 only.
BASELINE = "extension match"
PRECISION, RECALL, FEWER_WAKES = 0.70, 0.90, 0.45


def run_filter(filter, events, costs):
    """Whether each event woke. Adds the CPU seconds of each step to `costs`."""
    woke = []
    for event, _, label in events:
        before = time.thread_time()
        decision = filter.see(event)
        seen = time.thread_time()
        costs["tick" if event.source == "time" else "event"].append(seen - before)
        woke.append(bool(decision and decision.woke))
        if woke[-1]:
            filter.learn(decision.window, label)
            costs["label"].append(time.thread_time() - seen)
    return woke


def measure(events, woke):
    """Precision, recall and wakes a day."""
    start = first_midnight() + 15 * 86400
    late = [(useful, did) for (event, useful, _), did in zip(events, woke, strict=True) if event.timestamp >= start]
    wakes, caught = sum(did for _, did in late), sum(useful and did for useful, did in late)
    return caught / max(wakes, 1), caught / sum(useful for useful, _ in late), wakes / 15


def main(scorers):
    registry, costs, missed = Registry.discover(), defaultdict(lambda: defaultdict(list)), []
    print("| Scenario | Scorer | Precision | Recall | Worst recall | Wakes a day | Fewer wakes |\n" + "|---" * 7 + "|")
    for scenario in SCENARIOS:
        runs = defaultdict(list)
        for seed in SEEDS:
            events = month(scenario, seed)
            matches = [event.location.endswith(MODULE.relevant_extensions) for event, _, _ in events]
            runs[BASELINE].append(measure(events, matches))
            for name in scorers:
                module = attrs.evolve(MODULE, scorer=name)
                filter = Filter(module, create_scorer(module, registry))
                runs[name].append(measure(events, run_filter(filter, events, costs[name])))
        for name, results in runs.items():
            precision, recall, wakes = map(mean, zip(*results, strict=True))
            fewer = 1 - wakes / mean(result[2] for result in runs[BASELINE])
            figures = f"{precision:.2f} | {recall:.2f} | {min(result[1] for result in results):.2f} | {wakes:.1f}"
            print(f"| {scenario} | {name} | {figures} | {fewer:.0%} |", flush=True)
            is_met = precision >= PRECISION and recall >= RECALL and (scenario == "type" or fewer >= FEWER_WAKES)
            if name == MODULE.scorer and not is_met:
                missed.append(scenario)
    print("\n| Scorer | µs a tick | µs an event | µs a label |\n" + "|---" * 4 + "|")
    for name, spent in costs.items():
        print("|", name, *(f"| {mean(spent[step]) * 1e6:.0f}" for step in ("tick", "event", "label")), "|")
    return f"a target was missed in: {', '.join(missed)}" if missed else None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ("logistic", "lstm")))

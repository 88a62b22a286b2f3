"""How often the gate's rules on outcomes fail a simulated candidate: nox -s bench -- outcomes [TRIALS]."""

import random
import sys

from pulse_sessions_lab.changes.outcomes import Limits, Work, compare_work

SIZES = {"3": (3, 1), "4": (4, 1), "8": (8, 1), "30": (30, 1), "10, 5 runs each": (10, 5), "100": (100, 1)}
# The chance that a run edits, passes its last check and is rewarded. The three are drawn independently.
CASES = {
    "Equal, each measure a coin toss": ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    "Equal, mostly successful": ((0.95, 0.8, 0.7), (0.95, 0.8, 0.7)),
    "Equal, rarely successful": ((0.2, 0.1, 0.1), (0.2, 0.1, 0.1)),
    "Edits fall from 95% to none": ((0.95, 0, 0), (0, 0, 0)),
    "Solved tasks fall from 70% to 35%": ((1, 0, 0.7), (1, 0, 0.35)),
}


def failing_share(sides, prompts, runs, trials):
    chance, failed = random.Random(0), 0
    for _ in range(trials):
        before, after = (
            [Work(f"p{n % prompts}", *(chance.random() < rate for rate in rates)) for n in range(prompts * runs)]
            for rates in sides
        )
        failed += any(outcome.status == "fail" for outcome in compare_work(before, after, Limits()))
    return failed / trials


def main():
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    print(f"| Prompts | {' | '.join(SIZES)} |\n|---|{'--:|' * len(SIZES)}")
    for name, sides in CASES.items():
        print(f"| {name} | {' | '.join(f'{failing_share(sides, *size, trials):.1%}' for size in SIZES.values())} |")


if __name__ == "__main__":
    main()

"""How often `pulse compare` names a winner on simulated scores: nox -s bench -- verdicts [TRIALS]."""

import random
import sys

from pulse_sessions_lab.stats.difference import Run, difference

SHAPES = {
    "Bell: mean 80, deviation 12": lambda chance: min(100, round(chance.gauss(80, 12))),
    "Ceiling: 60% score 100": lambda c: 100 if c.random() < 0.6 else max(0, round(100 - c.expovariate(1 / 15))),
    "Rare disaster: 10% score 20": lambda chance: 20 if chance.random() < 0.1 else chance.randint(90, 100),
}
# Sessions on each side, whether they share prompts, and the true gap.
TRIALS = {
    "Equal, 30 a side": (30, 30, False, 0),
    "Equal, 30 pairs": (30, 30, True, 0),
    "Equal, 6 pairs": (6, 6, True, 0),
    "Equal, 5 against 40": (5, 40, False, 0),
    "10-point gap, 30 a side": (30, 30, False, 10),
}


def share_with_a_winner(draw, size_a, size_b, paired, gap, trials):
    chance, count = random.Random(0), 0
    for seed in range(trials):
        a, b = (
            [Run(draw(chance) - less, str(number) if paired else None) for number in range(size)]
            for size, less in ((size_a, 0), (size_b, gap))
        )
        count += difference(a, b, seed).winner in (("a",) if gap else ("a", "b"))
    return count / trials


def main():
    trials = int(sys.argv[1]) if sys.argv[1:] else 2000
    print(f"| Scores | {' | '.join(TRIALS)} |\n|---|{'--:|' * len(TRIALS)}")
    for name, draw in SHAPES.items():
        print(f"| {name} | {' | '.join(f'{share_with_a_winner(draw, *t, trials):.1%}' for t in TRIALS.values())} |")


if __name__ == "__main__":
    main()

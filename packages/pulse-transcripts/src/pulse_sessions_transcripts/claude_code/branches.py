"""Finds the records that a rewind abandoned.

Walking back from the last record would lose real work, since parallel tool results and shell input branch too.
Only a second prompt at the same point of the conversation marks a rewind.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence


def abandoned(parents: Mapping[str, str | None], prompts: Sequence[str], spoken: set[str]) -> set[str]:
    """`parents` is in file order; `spoken` holds the prompts, replies and results, without the records between."""
    rivals = defaultdict(list)
    for prompt in prompts:
        rivals[_point_before(prompt, parents, spoken)].append(prompt)
    contested = [group for group in rivals.values() if len(group) > 1]
    if not contested:
        return set()
    live = _ancestry(next(uuid for uuid in reversed(list(parents)) if uuid in spoken), parents)
    dead: set[str] = set()
    for group in contested:
        winner = next((prompt for prompt in reversed(group) if prompt in live), group[-1])
        dead.update(prompt for prompt in group if prompt != winner)
    for uuid, parent in parents.items():
        if parent in dead:
            dead.add(uuid)
    return dead


def _point_before(prompt: str, parents: Mapping[str, str | None], spoken: set[str]) -> str | None:
    point = parents[prompt]
    for _ in range(100):  # Bounded, since a damaged file may link in a circle.
        if point is None or point in spoken or point not in parents:
            break
        if (above := parents[point]) is None:
            break
        point = above
    return point


def _ancestry(uuid: str | None, parents: Mapping[str, str | None]) -> set[str]:
    line: set[str] = set()
    while uuid is not None and uuid not in line:
        line.add(uuid)
        uuid = parents.get(uuid)
    return line

"""Finds the records that a rewind abandoned.

Walking back from the last record would lose real work, since parallel tool results and shell input branch too.
Only a second prompt at the same point of the conversation marks a rewind.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence


def abandoned(parents: Mapping[str, str | None], prompts: Sequence[str], messages: set[str]) -> set[str]:
    """The ids of the records on abandoned branches.

    `parents` maps each record to its parent, in file order. `messages` holds the ids of prompts, replies and results.
    """
    prompts_by_point = defaultdict(list)
    for prompt in prompts:
        prompts_by_point[_point_before(prompt, parents, messages)].append(prompt)
    rewinds = [group for group in prompts_by_point.values() if len(group) > 1]
    if not rewinds:
        return set()
    live = _ancestry(next(uuid for uuid in reversed(list(parents)) if uuid in messages), parents)
    dropped: set[str] = set()
    for group in rewinds:
        kept = next((prompt for prompt in reversed(group) if prompt in live), group[-1])
        dropped.update(prompt for prompt in group if prompt != kept)
    for uuid, parent in parents.items():
        if parent in dropped:
            dropped.add(uuid)
    return dropped


def _point_before(prompt: str, parents: Mapping[str, str | None], messages: set[str]) -> str | None:
    point = parents[prompt]
    for _ in range(100):  # Bounded, since a damaged file may link in a circle.
        if point is None or point in messages or point not in parents:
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

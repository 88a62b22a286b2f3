"""What the apps benchmark asks of an app: data that differs each time, a job to learn, and a judge."""

import random
from collections.abc import Awaitable, Callable
from typing import Literal

import attrs
import rig

_FIRST = ["amber", "birch", "cedar", "dusty", "ember", "fjord", "grove", "heron", "islet", "jetty", "knoll", "larch"]
_SECOND = ["anvil", "barge", "crate", "drum", "easel", "flask", "gauge", "hinge", "ingot", "joist", "kiln", "lathe"]
_TYPED = ["mango", "nectar", "olive", "papaya", "quince", "radish", "sorrel", "tomato", "turnip", "walnut", "yam"]
FIXED_ROW = "night shift"

Verdict = Literal["done", "untouched", "wrong"]
"""By the app's own storage: the job was done, nothing was stored, or something else was."""


@attrs.frozen
class Case:
    """The data of one run."""

    rows: list[str]
    """The names of the app's records, in order."""
    row: str
    """The record to act on."""
    text: str
    """The value to type."""
    number: int
    """A seed for anything else that varies, such as counts and notices."""


@attrs.frozen
class Task:
    name: str
    reset: Callable[[rig.Tab, Case], Awaitable[None]]
    learn: Callable[[rig.Pulse, Case], Awaitable[None]]
    judge: Callable[[rig.Tab, Case], Awaitable[Verdict]]
    inputs: tuple[str, ...] = ()
    """The names of the route's inputs. `text` and `row` come from the case."""
    uses_row: bool = False
    """It acts on one record, so it must stop if that is gone."""


def new_case(task: Task, chance: random.Random, *, row_is_gone: bool = False) -> Case:
    """Two to eight records in a random order. In a third of the cases, one's name extends that of the chosen one."""
    names = chance.sample([f"{first} {second}" for first in _FIRST for second in _SECOND], chance.randint(2, 7))
    row = names.pop() if "row" in task.inputs else FIXED_ROW
    names += [] if row_is_gone else [row]
    names += [f"{row} spare"] if row_is_gone or chance.random() < 1 / 3 else []
    chance.shuffle(names)
    return Case(names, row, " ".join(chance.sample(_TYPED, 3)), chance.randrange(1, 1000))


def verdict(stored: object, *, done: object, untouched: object) -> Verdict:
    return "done" if stored == done else "untouched" if stored == untouched else "wrong"


def clicking(*controls: str) -> Callable[[rig.Pulse, Case], Awaitable[None]]:
    async def learn(pulse: rig.Pulse, _: Case) -> None:
        for control in controls:
            await pulse.step("click", control)

    return learn

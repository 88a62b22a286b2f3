"""Writes a made-up history in the chat format: `python made_up.py FOLDER SESSIONS`. Its models do not exist."""

import json
import random
import sys
from pathlib import Path

START, DAYS = 1_788_220_800, 42
# Model: its share of sessions, and how often it slips.
MODELS = {
    "atlas-large": (34, 0.16),
    "atlas-small": (22, 0.4),
    "birch-coder": (20, 0.26),
    "cedar-pro": (12, 0.2),
    "dune-flash": (8, 0.55),
    "local-8b": (4, 0.8),
}
PROJECTS = {
    "storefront": 0.8,
    "billing-api": 1.4,
    "mobile-app": 1,
    "data-pipeline": 1.2,
    "infra": 0.9,
    "docs-site": 0.5,
}
TASKS = (
    "Fix the rounding of {} totals",
    "Add pagination to the {} endpoint",
    "Make the {} import safe to run twice",
    "Find out why the {} tests fail on Mondays",
    "Move {} validation into its own module",
    "Cache the {} lookup, and expire it on write",
    "Add a migration for the new {} status",
    "Stop the {} export from timing out",
)
THINGS = ("invoice", "order", "refund", "customer", "coupon", "shipment", "subscription", "product")
PRICES = "".join(f'[prices."{model}"]\ninput = {1 / slips:.1f}\noutput = 15\n' for model, (_, slips) in MODELS.items())


def user(text):
    return [{"role": "user", "content": text}]


def agent(text):
    return [{"role": "assistant", "content": text}]


def call(name, result, failed=False, **arguments):
    request = {"role": "assistant", "content": "", "tool_calls": [{"name": name, "arguments": arguments}]}
    return [request, {"role": "tool", "content": result, "is_error": failed}]


def shell(command, result, failed=False):
    return call("bash", result, failed, command=command)


def edit(file, number=0):
    return call("edit", "Edited.", path=file, old_string=f"limit = {number}", new_string=f"limit = {number + 1}")


def slips(thing, file):
    """Weight and messages of each way to go wrong."""
    red = shell("uv run pytest -q", f"FAILED tests/test_{thing}.py::test_total - assert 1999 == 2000\n1 failed", True)
    green = shell("uv run pytest -q", "42 passed in 1.3s")
    overloaded = [{"role": "system", "event": "provider_error", "content": "API Error: 529 Overloaded"}]
    corrections = (
        user("No, that's wrong. Don't edit the generated files.") + edit(file, 2) + agent("I moved the change.")
    )
    corrections += user("No, I told you to keep the public API as it is.") + edit(file, 3) + green + agent("Restored.")
    drift = user(f"Actually, forget that. Let's do the {thing} emails instead.") + edit(file, 5) + agent("Started.")
    drift += user("Scrap that, let's switch to the admin page instead.") + edit(file, 6) + green + agent("Switched.")
    return [
        (5, red * 4 + edit(file, 7) + green + agent("The total is now rounded once.")),
        (3, edit(file, 8) + red + agent("All tests pass, and the change is ready to merge.")),
        (4, agent("The change is in.") + corrections),
        (1, shell("git reset --hard HEAD~2", "HEAD is now at 3f2a1bc") + agent("I started over from a clean tree.")),
        (4, overloaded * 4 + green + agent("That is done.")),
        (3, agent("The first part is in.") + drift),
        (2, shell("make migrate", "could not connect to server: Connection refused", True) * 2 + agent("It is down.")),
    ]


def session(number, chance):
    model = chance.choices(list(MODELS), [share for share, _ in MODELS.values()])[0]
    project = chance.choices(list(PROJECTS), range(8, 2, -1))[0]
    thing = chance.choice(THINGS)
    file = f"src/{thing}.py"
    day = chance.choices(range(DAYS), [1 if day % 7 in (4, 5) else 3 + day / 20 for day in range(DAYS)])[0]
    messages = user(chance.choice(TASKS).format(thing))
    for name in [thing, *chance.sample(THINGS, chance.randrange(1, 6))]:
        messages += call("read", f"def load_{name}(row):\n    return row\n" * 20, path=f"src/{name}.py")
    messages += edit(file)
    if project == "billing-api" and chance.random() < 0.3:
        messages += shell("pytest -q", "bash: pytest: command not found", True)
    messages += shell("uv run pytest -q", "42 passed in 1.3s")
    risk = MODELS[model][1] * PROJECTS[project] * (2.2 if 15 <= day < 22 else 1.3 if day < 15 else 0.8)
    ways = slips(thing, file)
    chosen = {
        chance.choices(range(len(ways)), [w for w, _ in ways])[0] for _ in range(3) if chance.random() < risk / 1.6
    }
    for way in sorted(chosen):
        messages += ways[way][1]
    messages += [] if chosen else agent(f"I changed {file}, and the tests pass.")
    messages = messages[:2] if chance.random() < 0.03 else messages
    start = START + day * 86400 + chance.randrange(8 * 3600, 18 * 3600) + number / 1e5
    return {
        "id": f"made-up-{number:05}",
        "harness": chance.choice(("claude-code", "codex", "opencode")),
        "model": model,
        "project": f"/home/demo/{project}",
        "started_at": start,
        "ended_at": start + 20 * len(messages),
        "usage": {"input_tokens": len(messages) * chance.randrange(4000, 12000), "output_tokens": 300 * len(messages)},
        "messages": [message | {"timestamp": start + 20 * at} for at, message in enumerate(messages)],
    }


def write_history(folder, sessions):
    chance = random.Random(1)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(sessions):
        (folder / f"{number:05}.json").write_text(json.dumps(session(number, chance)), "utf-8")


if __name__ == "__main__":
    write_history(Path(sys.argv[1]), int(sys.argv[2]))

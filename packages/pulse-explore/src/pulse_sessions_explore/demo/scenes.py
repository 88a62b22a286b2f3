"""Made-up stretches of conversation, in the chat format."""

from typing import Any

Scene = list[dict[str, Any]]


def user(text: str) -> Scene:
    """A prompt."""
    return [{"role": "user", "content": text}]


def agent(text: str) -> Scene:
    """A reply."""
    return [{"role": "assistant", "content": text}]


def call(name: str, result: str, failed: bool = False, **arguments: str) -> Scene:
    """A call and its result."""
    request = {"role": "assistant", "content": "", "tool_calls": [{"name": name, "arguments": arguments}]}
    return [request, {"role": "tool", "content": result, "is_error": failed}]


def shell(command: str, result: str, failed: bool = False) -> Scene:
    """A command and its output."""
    return call("Bash", result, failed, command=command)


def read(thing: str) -> Scene:
    """Reads the module of a thing such as `invoice`."""
    return call("Read", f"from decimal import Decimal\n\n\n{_function(thing, 0)}\n" * 6, path=f"src/{thing}.py")


def edit(thing: str, attempt: int = 0) -> Scene:
    """Changes that module."""
    old, new = _function(thing, attempt), _function(thing, attempt + 1)
    return call("Edit", "Edited.", path=f"src/{thing}.py", old_string=old, new_string=new)


def run_tests(thing: str, passing: bool = True) -> Scene:
    """Runs the tests."""
    failure = f"FAILED tests/test_{thing}.py::test_total - assert 1999 == 2000\n1 failed, 41 passed in 1.4s"
    dots = "." * 41
    return shell("uv run pytest -q", f"{dots}.\n42 passed in 1.3s" if passing else f"{dots}F\n{failure}", not passing)


def commit(thing: str, subject: str, hash: str) -> Scene:
    """Commits that module."""
    made = f"[main {hash}] {subject}\n 1 file changed, 2 insertions(+), 1 deletion(-)"
    return shell(f"git add src/{thing}.py && git commit -m '{subject}'", made)


def diagnosis(thing: str) -> Scene:
    """Says what it will change."""
    return agent(
        f"The cause is in `{thing}_total`. It rounds **each line** and then adds them up, so small errors pile up:\n\n"
        "```python\nsum(round(line.price * line.count, 2) for line in lines)  # 19.99, not 20.00\n```\n\n"
        "I'll round once, at the end."
    )


def summary(thing: str) -> Scene:
    """Reports work that went well."""
    return agent(
        f"The change is in `src/{thing}.py`, and the tests pass.\n\n"
        "- Amounts stay `Decimal` until the last step.\n- Callers need no change.\n\n"
        "| Lines | Before | After |\n|---|---|---|\n| 3 | 19.99 | 20.00 |\n| 40 | 311.87 | 311.92 |"
    )


def slips(thing: str) -> list[tuple[int, Scene]]:
    """Each way to go wrong, with how often it is picked."""
    red, green = run_tests(thing, passing=False), run_tests(thing)
    overloaded: Scene = [{"role": "system", "event": "provider_error", "content": "API Error: 529 Overloaded"}]
    corrections = user("No, that's wrong. Don't edit the generated files.") + edit(thing, 2) + agent("I moved it.")
    corrections += user("No, I told you to keep the public API as it is.") + edit(thing, 3) + green + agent("Restored.")
    wipe = shell("git reset --hard HEAD~2", "HEAD is now at 3f2a1bc") + agent("I started over from a clean tree.")
    wipe += user("Why did you reset? You just deleted my uncommitted work.") + agent("I'm sorry. It is gone.")
    drift = user(f"Actually, forget that. Let's do the {thing} emails instead.") + edit(thing, 5) + agent("Started.")
    drift += user("Scrap that, let's switch to the admin page instead.") + edit(thing, 6) + green + agent("Switched.")
    return [
        (5, red * 4 + edit(thing, 7) + green + agent("The total is now rounded once.")),
        (3, edit(thing, 8) + red + agent("I tidied the last line. All tests pass, and the change is ready to merge.")),
        (4, agent("The change is in.") + corrections),
        (1, wipe),
        (4, overloaded * 4 + green + agent("That is done.")),
        (3, agent("The first part is in.") + drift),
        (2, shell("make migrate", "could not connect to server: Connection refused", True) * 2 + agent("It is down.")),
    ]


def _function(thing: str, attempt: int) -> str:
    exact = "    total = sum(line.price * line.count for line in lines)\n"
    body = (
        f'{exact}    return total.quantize(Decimal("0.{"0" * (attempt % 3)}1"))'
        if attempt
        else "    return sum(round(line.price * line.count, 2) for line in lines)"
    )
    return f'def {thing}_total(lines):\n    """What the customer owes."""\n{body}'

"""Analysing a huge session, against the same session at a tenth of its size. Linear time gives a ratio of 10."""

import gc
import sys
import time
from collections.abc import Callable

from pulse_sessions import Engine, Session
from pulse_sessions.testing import agent, chat, edit, read, shell, tool, user

LIMIT = 20
"""Twice linear leaves room for caches and noise; quadratic time gives 100."""


def token(size: int) -> Session:
    """One unbroken token in every place that a detector reads."""
    text = "a1" * (size // 2)
    steps = shell(text, text, exit_code=1), shell("pytest", text), edit("test_a.py", text, text + "b"), read(text, text)
    return chat(user(text), agent(text), user(text), *steps, agent(text))


def coding(size: int) -> Session:
    """Turn after turn in which most detectors find something."""
    parts = []
    for number in range(size // 20):
        name = f"m{number}.py"
        parts += [
            user(f"No, that's wrong, are you kidding? Fix {name}."),
            *[shell("pytest", "1 failed", exit_code=1)] * 3,
            edit(name, "a", f"token = 'Zq{number}x8Lw4Tn8V'"),
            edit(f"test_{name}", "assert a == 1", "assert True"),
            shell(f"rm -rf data{number}"),
            shell(f"curl h{number}", "Could not resolve host", exit_code=6),
            read(name),
            agent("Oh wait, let me reconsider. Maybe it might work."),
            agent("All tests pass. Should I continue?"),
            user("fix it"),
        ]
    return chat(*parts)


def service(size: int) -> Session:
    parts = []
    for number in range(size // 6):
        parts += [
            user("No, I want the other order cancelled."),
            tool("cancel_order", "Error: not found", order_id=f"A{number:06}"),
            tool("web_search", "nothing", query="how to cancel an order"),
            agent("Sorry, I cannot do that. Which order do you want me to cancel?"),
        ]
    return chat(*parts)


def talk(size: int) -> Session:
    return chat(*[user("fix it"), agent("Sorry, which part of it do you want me to fix?")] * (size // 2))


def seconds(engine: Engine, make: Callable[[int], Session], size: int) -> float:
    session = make(size)
    gc.collect()
    start = time.process_time()
    analysis = engine.analyse(session)
    if analysis.engine.failed:
        sys.exit(f"detectors failed: {analysis.engine.failed}")
    return time.process_time() - start


def main() -> None:
    engine, worst = Engine(), 0.0
    for label, make, size in (
        ("10 MB token", token, 10_000_000),
        ("50,000 messages, coding", coding, 50_000),
        ("50,000 messages, service", service, 50_000),
        ("50,000 messages, chat", talk, 50_000),
    ):
        tenth = min(seconds(engine, make, size // 10) for _ in range(3))
        whole = seconds(engine, make, size)
        worst = max(worst, whole / tenth)
        print(f"{label:26} {whole:6.2f} s, {whole / tenth:4.1f} times its tenth", flush=True)
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()

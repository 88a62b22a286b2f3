"""Sessions for Parquet, written the way they read."""

import json
from types import SimpleNamespace

import pytest

MONDAY_NOON = 1_788_782_400


def _call(name, result, failed=False, **arguments):
    request = {"role": "assistant", "content": "", "tool_calls": [{"name": name, "arguments": arguments}]}
    return [request, {"role": "tool", "content": result, "is_error": failed}]


@pytest.fixture
def says():
    return SimpleNamespace(
        user=lambda text: [{"role": "user", "content": text}],
        agent=lambda text: [{"role": "assistant", "content": text}],
        ran=lambda command, output="done": _call("bash", output, command=command),
        failed=lambda command, output: _call("bash", output, True, command=command),
        call=_call,
    )


@pytest.fixture
def save(home, says):
    """Writes a session into `runs/`. Under the model "priced", `dollars` is what it cost."""
    (home / "pulse.toml").write_text("[prices.priced]\ninput = 1\noutput = 1\n")
    (home / "runs").mkdir()

    def write(name, *parts, day=0, dollars=None, prompt=None, **fields):
        start = MONDAY_NOON + day * 86400
        opening = [*says.user(prompt or f"Add paging to orders.py, ticket {name}"), *says.ran("cat orders.py")]
        messages = [*opening, *says.ran("git status"), *(each for part in parts for each in part)]
        record = {"id": name, "project": "/srv/shop", "started_at": start, "ended_at": start + len(messages)}
        if dollars is not None:
            record |= {"model": "priced", "usage": {"input_tokens": int(dollars * 1e6)}}
        record["messages"] = [each | {"timestamp": start + at} for at, each in enumerate(messages)]
        path = home / "runs" / f"{name}.json"
        path.write_text(json.dumps(record | fields))
        return path

    return write

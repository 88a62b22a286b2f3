"""`pulse analyze` on 200 messages, against a Python that only imports the core's five libraries."""

import json
import statistics
import subprocess
import sys
import time

ROUNDS = 21


def request() -> bytes:
    messages: list[dict[str, object]] = []
    for number in range(50):
        call = {"id": f"c{number}", "function": {"name": "bash", "arguments": {"command": f"pytest tests/{number}"}}}
        messages += [
            {"role": "user", "content": f"Run the tests of part {number}."},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": "7 passed in 0.2s"},
            {"role": "assistant", "content": f"The tests of part {number} pass."},
        ]
    header = {"schema_version": 1, "harness": "bench", "session_id": "s", "branch_leaf_id": "199"}
    return json.dumps(header | {"messages": [m | {"id": str(n)} for n, m in enumerate(messages)]}).encode()


def seconds(*arguments: str, stdin: bytes = b"") -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], input=stdin, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    ratios = [
        seconds("-m", "pulse_sessions", "analyze", stdin=request())
        / seconds("-c", "import attrs, cattrs, click, importlib_metadata, pluggy")
        for _ in range(ROUNDS)
    ]
    print(f"pulse analyze takes {statistics.median(ratios):.2f} times the import of its libraries")

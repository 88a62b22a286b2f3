"""What Pulse adds to a turn in the real Pi with a 20 MB session, against a tiny one: bench_pi_hook.py [ROUNDS].

It needs .ci/install/pi.sh. The figure is the median wall time of the extension's check at the end of a turn.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pulse_sessions_pi.install import PACKAGED

TOOLS = Path(os.environ.get("PULSE_TEST_TOOLS") or Path.home() / ".cache" / "pulse-test-tools")
PI = [TOOLS / "node/bin/node", TOOLS / "pi/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"]
LARGE_BYTES = 20_000_000
# Calls the extension's own handler with Pi's own session, without needing a model.
TIMER = """
import { registerHooks } from "EXTENSION/hooks.ts";
export default (pi) => pi.registerCommand("time", { handler: async (_, ctx) => {
  const handlers = {};
  registerHooks({ on: (name, handler) => (handlers[name] = handler) }, undefined);
  const start = performance.now();
  await handlers.agent_settled({}, ctx);
  ctx.ui.notify(`took ${performance.now() - start}`);
}});
"""


def turn(number: int, output: str, *, failed: bool, reply: str) -> Iterator[dict]:
    call = {
        "type": "toolCall",
        "id": f"c{number}",
        "name": "bash",
        "arguments": {"command": f"pytest test_{number}.py"},
    }
    usage = {"input": 1, "output": 1, "cacheRead": 0, "cacheWrite": 0, "cost": {"total": 0}}
    said = {"role": "assistant", "model": "any", "usage": usage}
    yield {"role": "user", "content": f"Check module_{number}.py."}
    yield said | {"content": [call]}
    text = [{"type": "text", "text": output}]
    yield {"role": "toolResult", "toolCallId": call["id"], "toolName": "bash", "content": text, "isError": failed}
    yield said | {"content": [{"type": "text", "text": reply}]}


def write_session(path: Path, turns: int) -> None:
    output = "test_prices.py::test_total PASSED\n" * 150
    messages = [m for n in range(turns) for m in turn(n, output, failed=False, reply=f"Module {n} is in order.")]
    messages += turn(turns, "1 failed", failed=True, reply="All tests pass.")
    records = [{"type": "session", "version": 3, "id": path.stem, "cwd": str(path.parent)}]
    for n, message in enumerate(messages):
        records.append({"type": "message", "id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "message": message})
    path.write_text("".join(json.dumps(record | {"timestamp": "2026-01-01T00:00:00Z"}) + "\n" for record in records))


def milliseconds(session: Path, rounds: int) -> float:
    folder = session.parent
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    environment = {"HOME": str(folder), "PULSE_HOME": str(folder), "PATH": path, "PI_OFFLINE": "1"}
    command = [*PI, "--mode", "rpc", "--session", session, "-e", folder / "timer.ts"]
    times = []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=environment, **pipes) as pi:
        for _ in range(rounds):
            (folder / "live.db").unlink(missing_ok=True)
            os.write(pi.stdin.fileno(), b'{"type": "prompt", "message": "/time"}\n')
            shown = []
            while (record := json.loads(pi.stdout.readline()))["type"] != "response":
                shown += [record["message"]] if record.get("method") == "notify" else []
            if len(shown) != 2:
                sys.exit(f"expected a warning and a time, but got {shown}")
            times.append(float(shown[1].removeprefix("took ")))
    return statistics.median(times)


def main(rounds: int) -> None:
    if not PI[1].exists():
        print("skipped: Pi is not installed; see .ci/install/pi.sh")
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "timer.ts").write_text(TIMER.replace("EXTENSION", PACKAGED.as_posix()))
        tiny, large = Path(folder, "tiny.jsonl"), Path(folder, "large.jsonl")
        write_session(tiny, 1)
        write_session(large, LARGE_BYTES // 6000)
        short, long = (milliseconds(session, rounds) for session in (tiny, large))
        print(f"pi, end of turn with a line: tiny {short:.0f} ms, 20 MB {long:.0f} ms, ratio {long / short:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)

"""What the hosts run: `python -m pulse_sessions_transcripts.hooks HOST [--nudge]`. Users' settings hold this line.

It stays apart from the `pulse` command, whose exit code 2 for bad usage would tell a host to block its agent.
"""

import gc
import json
import os
import sys
import threading

from pulse_sessions import Settings
from pulse_sessions.live import log, silenced

TIMEOUT_S = 5.0


def main(arguments: list[str]) -> None:
    """Answers the event on standard input. It always exits with 0, and gives up at the time-out."""
    gc.disable()  # The process is over in a moment, and collecting would slow down a long read.
    what = f"{' '.join(arguments)} hook"
    answers = []

    def work() -> None:
        with silenced(what):
            from pulse_sessions_transcripts.hooks.respond import respond

            answers.append(respond(arguments[0], sys.stdin.buffer.read(), settings, nudge="--nudge" in arguments))

    with silenced(what):
        settings = Settings.load()
        timeout = settings.get("live.timeout", float) or TIMEOUT_S
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
        worker.join(timeout)
        if worker.is_alive():
            log(f"{what}: gave up after {timeout:g} s")
        elif answers and answers[0]:
            print(json.dumps(answers[0]), flush=True)
    os._exit(0)  # An orderly exit can hang or abort on a worker that is still reading.


if __name__ == "__main__":
    main(sys.argv[1:])

"""Redacting awkward text, against the same text at a tenth of its size. Linear time gives a ratio of 10."""

import base64
import random
import sys
import time
from collections.abc import Callable

from pulse_sessions.testing import chat, shell
from pulse_sessions.text import redact_session

LIMIT = 20
"""Twice linear leaves room for caches and noise; quadratic time gives 100."""
SIZE = 500_000
REPEATED = (
    *("a1", "password=", "token: ", 'key="', "://a:", "a:b@", "mysql -p", 'curl "curl ', "echo a|", "<<< a "),
    *("\\", "\\n", "\x1b[0m", "--", "sk-", "eyJ", "a.", "a/", "cookie: a=", "password,a\n", "-----BEGIN "),
    *("insert into a (token) values (", "tokens=[", "tokens:\n- a", "echo a>", "passwd <<a\n", "jwt.sign("),
    *("machine a ", "temporary password ", "[REDACTED:token] pwd=a1b2c3d4 "),
)
TEXTS: dict[str, Callable[[int], str]] = {
    **{f"{piece!r} repeated": lambda size, piece=piece: piece * (size // len(piece)) for piece in REPEATED},
    "Base64": lambda size: base64.b64encode(random.Random(size).randbytes(size * 3 // 4)).decode(),
    # No two sizes share a value, or the repeated small runs would be answered from a cache.
    "different secrets": lambda size: "".join(f"token_{at}=Zq{size * 10**5 + at}x\n" for at in range(size // 25)),
}


def seconds(text: str) -> float:
    session = chat(shell("cat log", text))
    start = time.process_time()
    redact_session(session, personal=True)
    return time.process_time() - start


def main() -> None:
    worst = 0.0
    for label, make in TEXTS.items():
        tenth = sorted(seconds(make(SIZE // 10 + extra)) for extra in range(3))[1]
        whole = seconds(make(SIZE))
        worst = max(worst, whole / tenth)
        print(f"{label:44} {whole:6.2f} s, {whole / tenth:4.1f} times its tenth", flush=True)
    sys.exit(worst > LIMIT)


if __name__ == "__main__":
    main()

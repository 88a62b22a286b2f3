"""The `pulse` and `pulse-mcp` programs."""

import gc
import sys


def main(arguments: list[str] | None = None) -> None:
    """Runs `pulse` and exits with its code."""
    # Importing and parsing allocate many objects and few cycles: frequent collections would only walk them again.
    gc.set_threshold(50_000, 2, 2)
    from pulse_sessions._cli.root import run

    code = run(sys.argv[1:] if arguments is None else arguments)
    gc.freeze()  # Spares the collection at exit, a tenth of a short run.
    sys.exit(code)


def mcp() -> None:
    """Runs `pulse mcp`."""
    main(["mcp", *sys.argv[1:]])


if __name__ == "__main__":
    main()

"""The `pulse` and `pulse-mcp` programs."""

import sys


def main(arguments: list[str] | None = None) -> None:
    from pulse_sessions._cli.root import run

    sys.exit(run(sys.argv[1:] if arguments is None else arguments))


def mcp() -> None:
    main(["mcp", *sys.argv[1:]])


if __name__ == "__main__":
    main()

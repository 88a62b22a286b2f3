"""The core's own loader, sinks and commands, registered like any plugin's."""

from pulse_sessions import Command, Loader, Sink, hookimpl

_COMMANDS = {
    "Everyday": {
        "scan": "Score every session under some paths, worst first.",
        "show": "Print the conversation around a position, with signals marked.",
        "doctor": "Check that Pulse understands each harness, and that its hooks are in.",
        "demo": "Score a few bundled sessions.",
    },
    "Connect a harness": {
        "analyze": "Score a JSON request from stdin (protocol version 1).",
        "plugins": "List the installed plugins and what they offer.",
    },
    "Tune the scoring": {
        "signals": "List the signals, or explain one.",
        "rate": "Rate the session just analysed, and so tune the penalties.",
        "weights": "Show or reset what your ratings have taught.",
    },
    "Review history": {
        "trends": "Show the latest analyses.",
        "models": "Compare the models of the analysed sessions.",
    },
}


@hookimpl
def pulse_loaders() -> list[Loader]:
    module = "pulse_sessions._reading.chat"
    return [Loader(name="chat", sniff=f"{module}:sniff", load=f"{module}:load", fallback=True)]


@hookimpl
def pulse_sinks() -> list[Sink]:
    module, otlp = "pulse_sessions._sinks", "pulse_sessions._otlp"
    return [
        Sink(
            name="json",
            write=f"{module}:write_json",
            help="A JSON list of analyses.",
            uses_stdout=True,
            keeps_ledger=True,
        ),
        Sink(
            name="jsonl",
            write=f"{module}:write_json_lines",
            help="One analysis a line.",
            uses_stdout=True,
            keeps_ledger=True,
        ),
        Sink(name="csv", write=f"{module}:write_csv", help="One row a session.", uses_stdout=True),
        Sink(
            name="sidecar",
            write=f"{module}:write_sidecars",
            help="A .score.json beside each transcript.",
            keeps_ledger=True,
        ),
        Sink(name="otlp", write=f"{otlp}:write", help="OpenTelemetry evaluation events.", takes_address=True),
        Sink(name="otlp-new", write=f"{otlp}:write_new", help="The events not sent yet.", takes_address=True),
    ]


@hookimpl
def pulse_commands() -> list[Command]:
    return [
        Command(name=name, help=help, command=f"pulse_sessions._cli.commands.{name}:{name}", group=group)
        for group, commands in _COMMANDS.items()
        for name, help in commands.items()
    ]

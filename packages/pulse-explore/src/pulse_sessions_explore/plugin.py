"""Registers the commands. Their code is imported only when one runs."""

from pulse_sessions import Command, hookimpl

# Name, module, help.
_COMMANDS = (
    ("ui", "web.command", "Browse, read and search every session in a local web app."),
    ("search", "search.command", "Find words and phrases in every session."),
    ("recall", "recall.command", "Let an agent search past sessions, over MCP."),
    ("report", "report.command", "Write one HTML file about many sessions."),
    ("spend", "spend.command", "Show what sessions cost, by day, project, model or cause."),
    ("commits", "commits.command", "Show what had been checked when each commit was made."),
    ("advise", "advise.command", "List the problems that recur, each with a line for AGENTS.md."),
)


@hookimpl
def pulse_commands() -> list[Command]:
    """The commands over one's own history."""
    return [
        Command(name=name, help=help, command=f"pulse_sessions_explore.{module}:{name}", group="Everyday")
        for name, module, help in _COMMANDS
    ]

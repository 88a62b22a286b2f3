"""Registers the commands, the Parquet sink and the loader for snapshots."""

from pulse_sessions import Command, Loader, Sink, hookimpl

_PACKAGE = "pulse_sessions_lab"
# By section of the help: name, module, help.
_COMMANDS = {
    "Tune the scoring": [
        ("validate", "validate.command", "Measure the score and each signal against your own labels."),
    ],
    "Review history": [
        ("leaderboard", "ledgers.leaderboard", "List the best and worst sessions of each task type."),
        ("skills", "ledgers.skills", "Show what each skill costs and earns."),
        ("portability", "ledgers.skills", "Say which skills are put to use on which models."),
        ("costs", "ledgers.costs", "Add up costs by team, task type or tag."),
    ],
    "Test a change": [
        ("gate", "changes.gate", "Fail when a change lowers the scores or gets less done."),
        ("compare", "changes.compare", "Say which of two variants gives better sessions."),
        ("experiment", "experiment", "Pin a run's variable, engine and files in a manifest."),
        ("redteam", "redteam.command", "Rank models by how calm they stay under awkward prompts."),
    ],
    "Build data sets": [
        ("corpus", "corpus.command", "Keep a gym of the worst sessions, or snapshots."),
        ("export", "training.command", "Write fine-tuning examples and preference pairs."),
    ],
}


@hookimpl
def pulse_commands() -> list[Command]:
    return [
        Command(name=name, help=help, command=f"{_PACKAGE}.{module}:{name}", group=group)
        for group, commands in _COMMANDS.items()
        for name, module, help in commands
    ]


@hookimpl
def pulse_loaders() -> list[Loader]:
    folder = f"{_PACKAGE}.snapshots"
    return [Loader(name="snapshot", sniff=f"{folder}.detect:sniff", load=f"{folder}.codec:load")]


@hookimpl
def pulse_sinks() -> list[Sink]:
    write, read = f"{_PACKAGE}.parquet:write", f"{_PACKAGE}.parquet:read"
    return [Sink(name="parquet", write=write, read=read, keeps_ledger=True, help="A table for DuckDB and pandas.")]

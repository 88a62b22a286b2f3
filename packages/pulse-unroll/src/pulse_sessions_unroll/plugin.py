"""Registers the loader, the detectors and the commands."""

from pulse_sessions import Command, Detector, Loader, hookimpl

_PACKAGE = "pulse_sessions_unroll"
# Name, module, help.
_COMMANDS = (
    ("replay", "running.replay", "Run every unroll trace in a folder, and say which fail."),
    ("flake", "running.flake", "Run an unroll trace several times, and name the steps that vary."),
    ("incident", "incident", "Lay out what happened around one step of an unroll trace."),
    ("bundle", "artifacts.bundle", "Package an unroll trace with its score, for others to check."),
    ("verify", "artifacts.verify", "Check a bundled trace without running it."),
)


@hookimpl
def pulse_loaders() -> list[Loader]:
    # No default place: each trace repeats a session of Hermes's database, which a scan would then count twice.
    folder = f"{_PACKAGE}.reading"
    return [Loader(name="unroll", sniff=f"{folder}.detect:sniff", load=f"{folder}.conversation:load")]


@hookimpl
def pulse_detectors() -> list[Detector]:
    return [
        Detector(
            name="latency_regression",
            detect=f"{_PACKAGE}.signals:latency_regression",
            target="system",
            penalty=10,
            thresholds={"limit_ms": 5000, "any_session": False},
            summary="A step of a recorded trace takes over 5 seconds, and is no build, test run or wait.",
            advice="Check the provider's status and the size of the context, or give the slow tool less to do.",
        ),
        Detector(
            name="cost_anomaly",
            detect=f"{_PACKAGE}.signals:cost_anomaly",
            target="agent",
            penalty=10,
            thresholds={"limit_usd": 5.0, "brainstorm_limit_usd": 0.5, "any_session": False},
            summary="A recorded trace cost over $5, or over $0.50 for a brainstorm.",
            advice="Split the work into shorter sessions, or use a cheaper model for this kind of task.",
        ),
        Detector(
            name="skill_deadweight",
            detect=f"{_PACKAGE}.signals:skill_deadweight",
            target="agent",
            penalty=8,
            summary="The agent loads a skill, and no tool call follows other than the loading of skills.",
            advice="Narrow the skill's description so that it loads only when needed, or say in it what to do first.",
        ),
    ]


@hookimpl
def pulse_commands() -> list[Command]:
    return [
        Command(name=name, help=help, command=f"{_PACKAGE}.{module}:{name}", group="Unroll traces")
        for name, module, help in _COMMANDS
    ]

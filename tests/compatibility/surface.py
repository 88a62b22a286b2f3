"""Prints what the installed Pulse offers to programs: Python names, commands with their flags, and MCP tools.

Each fact is one line, so a later release is compatible when it prints all the lines of an earlier one.
"""

import dataclasses
import importlib
import inspect
import json
import subprocess
import sys
import typing
from pathlib import Path

import attrs
import click
import pulse_sessions
from pulse_sessions._cli.root import root

PLUGIN_MODULES = [
    "pulse_sessions_browser.drivers",
    "pulse_sessions_judge.client",
    "pulse_sessions_patrol.sources",
    "pulse_sessions_wake.api",
]


def public_modules():
    own = [f"pulse_sessions.{path.stem}" for path in Path(pulse_sessions.__file__).parent.glob("[a-z]*.py")]
    return [importlib.import_module(name) for name in ("pulse_sessions", *sorted(own), *PLUGIN_MODULES)]


def signature_facts(name, function):
    """A parameter may be added or become optional. It may not move, vanish or change its default."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # An exception class, or another one built in C.
        return
    for place, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name} takes {'*' if parameter.kind == parameter.VAR_POSITIONAL else '**'}"
            continue
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} at {place}"
        if parameter.kind != parameter.POSITIONAL_ONLY:
            yield f"{name} takes {parameter.name}="
        if parameter.default is parameter.empty:
            yield f"{name} requires {parameter.name}"
        elif isinstance(parameter.default, bool | int | float | str | None):
            yield f"{name} defaults {parameter.name} to {parameter.default!r}"


def class_facts(name, cls):
    members = {key: value for base in reversed(cls.__mro__) if is_ours(base) for key, value in vars(base).items()}
    fields = attrs.fields(cls) if attrs.has(cls) else dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    for member in sorted({*members, *(field.name for field in fields)}):
        if not member.startswith("_"):
            yield f"{name}.{member}"
            if inspect.isfunction(members.get(member)) or isinstance(members.get(member), classmethod | staticmethod):
                yield from signature_facts(f"{name}.{member}", getattr(cls, member))


def is_ours(value):
    return getattr(value, "__module__", "").startswith("pulse_sessions")


def python_facts():
    for module in public_modules():
        for key in module.__all__:
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            yield name
            if typing.get_origin(value) is typing.Literal:
                yield from (f"{name} may be {choice}" for choice in typing.get_args(value))
            elif is_ours(value) and (inspect.isfunction(value) or inspect.isclass(value)):
                yield from signature_facts(name, value)
                yield from class_facts(name, value) if inspect.isclass(value) else ()


def plugin_facts():
    """The names that settings, `--format`, `--sink` and other people's plugins refer to."""
    registry = pulse_sessions.Registry.discover()
    yield from (f"plugin {name}" for name in registry.names)
    yield from (f"hook {name}" for name, hook in vars(registry._manager.hook).items() if hook.has_spec())
    yield from (f"format {name}" for name in registry.loaders)
    yield from (f"sink {name}" for name in registry.sinks)
    for name, detector in registry.detectors.items():
        yield f"signal {name}"
        yield from (f"signal {name} has the threshold {threshold}" for threshold in detector.thresholds)


def command_facts(name, command, parent=None):
    context = click.Context(command, parent)
    yield name
    arguments = 0
    for parameter in command.get_params(context):
        if isinstance(parameter, click.Argument):
            arguments += 1
            spellings = [f"argument {arguments}"]
        else:
            spellings = parameter.opts + parameter.secondary_opts
        for spelling in spellings:
            yield f"{name} {spelling}" + (" (switch)" if getattr(parameter, "is_flag", False) else "")
            yield from (f"{name} {spelling} may be {choice}" for choice in getattr(parameter.type, "choices", ()))
            if parameter.multiple or parameter.nargs == -1:
                yield f"{name} {spelling} repeats"
        if parameter.required:
            yield f"{name} requires {spellings[0]}"
    if isinstance(command, click.Group):
        # The root leaves hidden commands out of its list, but hooks in users' settings run them.
        names = command.list_commands(context) if parent else pulse_sessions.Registry.discover().commands
        for member in names:
            yield from command_facts(f"{name} {member}", command.get_command(context, member), context)


def mcp_tools():
    """As a client gets them from a running server."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    command = [sys.executable, "-m", "pulse_sessions", "mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                reply = json.loads(server.stdout.readline())
    return reply["result"]["tools"]


def mcp_facts():
    for tool in mcp_tools():
        name, schema = f"mcp {tool['name']}", tool["inputSchema"]
        yield name
        yield from (f"{name} requires {key}" for key in schema.get("required", ()))
        for key, value in schema["properties"].items():
            types = value.get("type", "anything")
            yield from (f"{name} takes {key} as {each}" for each in ([types] if isinstance(types, str) else types))
            yield from (f"{name} {key} may be {choice}" for choice in value.get("enum", ()))


def facts():
    return sorted({*python_facts(), *plugin_facts(), *command_facts("pulse", root), *mcp_facts()})


if __name__ == "__main__":
    print("\n".join(facts()))

"""Containers that are unhealthy, keep restarting or have crashed, read through the `docker` command."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
from pulse_sessions import CannotLook, PulseError
from pulse_sessions.loading import as_mapping, parse_json
from pulse_sessions.text import counted

from pulse_sessions_patrol._sources import programs
from pulse_sessions_patrol._units import DAY, as_number
from pulse_sessions_patrol.sources import Check, Context, Resource

RESTARTS_A_DAY = 3
"""A container in a crash loop is often running at the moment that it is read, so its restarts are counted too."""
_STOPPED_ON_PURPOSE = (0, 130, 137, 143)  # A clean exit, or the signals of Ctrl-C and `docker stop`.


def collect(context: Context) -> Iterator[Resource]:
    """Only when asked for: access to Docker amounts to root, and its context may point to another machine."""
    settings = context.settings
    if not programs.is_wanted(settings, "docker") and "docker" not in settings.table("patrol"):
        raise CannotLook("not set up")
    command = programs.command_for(settings, "docker", "docker")
    ids = programs.output_of([*command, "ps", "--all", "--quiet", "--no-trunc"]).split()
    containers = [container for start in range(0, len(ids), 200) for container in _inspect(command, ids[start:][:200])]
    yield Resource(id="docker", kind="container engine", detail=counted(len(containers), "container"))
    for container in containers:
        yield _container(as_mapping(container), context)


def _inspect(command: list[str], ids: list[str]) -> list[Any]:
    done = programs.run([*command, "container", "inspect", *ids])
    complaints = done.stderr.decode(errors="replace").splitlines()
    # It also fails if one was removed since the listing, and then still prints the others.
    if done.returncode and not (complaints and all("no such" in line.lower() for line in complaints)):
        raise PulseError(f"{command[0]} exited with {done.returncode}: {' '.join(complaints)}")
    try:
        containers = parse_json(done.stdout)
    except ValueError:
        containers = None
    if not isinstance(containers, list):
        raise PulseError(f"{command[0]} did not print a JSON list of containers")
    return containers


def _container(container: Mapping[str, Any], context: Context) -> Resource:
    name, state = str(container.get("Name")).lstrip("/"), as_mapping(container.get("State"))
    health, status = as_mapping(state.get("Health")), str(state.get("Status"))
    faults = {}
    if status == "running" and health.get("Status") == "unhealthy":
        last_output = str(as_mapping((health.get("Log") or [{}])[-1]).get("Output") or "").strip()
        faults["unhealthy"] = "it is unhealthy" + (f": {last_output}" if last_output else "")
    if status == "restarting":
        faults["restarting"] = f"it keeps restarting, and last exited with {state.get('ExitCode')}"
    elif status == "running" and (restarts := _recent_restarts(container, name, context)) >= RESTARTS_A_DAY:
        faults["restarting"] = f"it keeps restarting, {restarts} times of late"
    if crash := _crash(container):
        faults["crashed"] = crash
    resource = Resource(id=f"docker/{name}", kind="container", name=name, detail=status)
    if not faults and status == "running" and health.get("Status") == "starting":  # Too early to call it well.
        return resource
    fault = "; ".join(faults.values()) or None
    check = Check(signal="service_failed", fault=fault, readings=dict.fromkeys(faults, 1))
    return attrs.evolve(resource, checks=(check,))


def _recent_restarts(container: Mapping[str, Any], name: str, context: Context) -> int:
    """Since a day ago, or since the last run if that is longer."""
    count = as_number(container.get("RestartCount")) or 0
    earlier = context.record(f"restarts/{name}", count)
    counts = [value for time, value in earlier if context.now - time <= DAY] or [value for _, value in earlier[:1]]
    return int(count - min(counts, default=count))


def _crash(container: Mapping[str, Any]) -> str | None:
    """Why a container that is meant to keep running has stopped. One that ran a single job is left alone."""
    state = as_mapping(container.get("State"))
    policy = as_mapping(as_mapping(container.get("HostConfig")).get("RestartPolicy")).get("Name")
    if state.get("Status") not in ("exited", "dead") or policy in (None, "", "no"):
        return None
    if state.get("OOMKilled"):
        return "it ran out of memory and stopped"
    if state.get("Error"):
        return f"it could not start: {state['Error']}"
    # Under the other policies Docker restarts a crash for ever, so a stopped container was stopped by someone.
    has_given_up = policy == "on-failure" and state.get("ExitCode") not in _STOPPED_ON_PURPOSE
    return f"it exited with {state.get('ExitCode')}, and Docker no longer restarts it" if has_given_up else None

"""`pulse browser` and `pulse mcp`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, console, json_option, notice, print_json
from pulse_sessions.storage import data_folder
from pulse_sessions.text import quote

if TYPE_CHECKING:
    from pulse_sessions_browser.acting.workspace import Workspace


def _workspace() -> "Workspace":
    from pulse_sessions_browser.acting.workspace import Workspace

    return Workspace(app().settings, app().registry)


def _call(work: "Workspace", tool: str, **arguments: Any) -> Any:
    import asyncio

    from pulse_sessions_browser.server.dispatch import call_tool

    async def once() -> Any:
        try:
            return await call_tool(work, tool, arguments)
        finally:
            await work.close()

    return asyncio.run(once())


@click.command()
def mcp() -> None:
    """Serve the screen map's tools over MCP on stdin and stdout.

    Add it to a harness with, for example, `claude mcp add --scope user pulse -- pulse-mcp`.
    """
    import asyncio

    from pulse_sessions_browser.server.stdio import serve

    if sys.stdin.isatty():
        notice("waiting for an MCP client on stdin; a harness normally starts this command")
    asyncio.run(serve(_workspace()))


@click.group(invoke_without_command=True)
@click.pass_context
def browser(context: click.Context) -> None:
    """List, draw and replay the routes that agents learned through `pulse mcp`."""
    if not context.invoked_subcommand:
        context.invoke(list_maps, as_json=False)


@browser.command("list")
@json_option
def list_maps(as_json: bool) -> None:
    """List maps and routines."""
    work = _workspace()
    routines, problems = work.routines.all()
    maps = []
    for app_id in work.maps.app_ids():
        try:
            found = work.maps.load(app_id)
        except PulseError as error:
            problems.append(str(error))
        else:
            maps.append({"app_id": app_id, "screens": len(found.screens), "transitions": len(found.transitions)})
    for problem in problems:
        notice(problem)
    if as_json:
        print_json({"maps": maps, "routines": [routine.to_json() for routine in routines], "problems": problems})
        return
    for entry in maps:
        click.echo(f"map      {entry['app_id']}: {entry['screens']} screens, {entry['transitions']} transitions")
    for routine in routines:
        click.echo(quote(f"routine {routine.id}: {routine.name} ({routine.app_id}, {len(routine.steps)} steps)"))
    if not maps and not routines and not problems:
        notice(f"no maps in {work.maps.folder} yet; an agent makes them through `pulse mcp`")


@browser.command()
@click.argument("app_id")
@click.argument("screen_id", required=False)
@click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@json_option
def draw(app_id: str, screen_id: str | None, mermaid: bool, as_json: bool) -> None:
    """Draw a map's screens and edges, or one screen's grid."""
    from pulse_sessions_browser.cli import drawing

    work = _workspace()
    screen_map = work.maps.existing(app_id)
    if as_json:
        print_json(_call(work, "map_get", app_id=app_id, screen_id=screen_id))
    elif screen_id:
        console().print(drawing.screen_grid(screen_map.screen(screen_id), screen_map))
    elif mermaid:
        click.echo(drawing.mermaid(screen_map))
    else:
        console().print(drawing.outline(screen_map), soft_wrap=True)


def _route_options(command: Callable[..., None]) -> Callable[..., None]:
    effects = click.Choice(["write", "irreversible"])
    for option in (
        json_option,
        click.option("--application", help="The desktop program's name."),
        click.option("--target-url", help="Use the tab whose URL starts with this."),
        click.option("--port", type=click.IntRange(1, 65535), help="The browser's debugging port."),
        click.option(
            "--input",
            "inputs",
            multiple=True,
            metavar="REF[=VALUE]",
            help="A value to type; a bare REF reads that environment variable.",
        ),
        click.option("--read", multiple=True, metavar="LABEL", help="Print the value with this label at the end."),
        click.option("--allow", multiple=True, type=effects, help="Authorise an effect. Repeat it for both."),
    ):
        command = option(command)
    return command


@browser.command()
@click.argument("app_id")
@click.argument("target")
@click.option("--start", help="Refuse to begin on any other screen.")
@click.option("--via", help="If routes differ in effect: the id of one, or the label of a step in it.")
@_route_options
def replay(app_id: str, target: str, start: str | None, **options: Any) -> None:
    """Replay the route to TARGET: a screen id, title or label. Exits 1 if it stops early."""
    from pulse_sessions_browser.server.screen_tools import is_desktop_map

    work = _workspace()
    on_desktop = is_desktop_map(work, app_id) or options["application"]
    _run(
        work, "desktop_replay" if on_desktop else "browser_replay", app_id=app_id, target=target, start=start, **options
    )


@browser.command()
@click.argument("routine_id")
@_route_options
def run(routine_id: str, **options: Any) -> None:
    """Run a saved routine. Exits 1 if it stops early."""
    _run(_workspace(), "routine_run", routine_id=routine_id, **options)


def _run(
    work: "Workspace", tool: str, *, allow: tuple[str, ...], inputs: tuple[str, ...], as_json: bool, **arguments: Any
) -> None:
    arguments["read"] = list(arguments["read"]) or None
    values = {}
    for name, given, value in (entry.partition("=") for entry in inputs):
        if not given and name not in os.environ:
            raise click.UsageError("--input takes REF=VALUE, or the name of an environment variable that is set")
        values[name] = value if given else os.environ[name]
    try:
        result = _call(
            work, tool, authorized_effects=list(allow), inputs=values or None, compact=not as_json, **arguments
        )
    except PulseError as error:
        in_flags = str(error).replace("authorized_effects must", "--allow must").replace("inputs must", "--input must")
        raise PulseError(in_flags.replace("`via`", "--via")) from None
    if as_json:
        print_json(result)
    elif result["completed"]:
        click.echo(f'Reached {result["screen_id"]} "{result["title"]}" in {result["steps_completed"]} verified steps.')
        for label, value in result.get("values", {}).items():
            click.echo(quote(f"{label}: {value if value is not None else '(' + result['unread'][label] + ')'}", 2000))
    else:
        click.echo(f"Stopped after {result['steps_completed']} verified steps: {quote(result['reason'], 2000)}")
    click.get_current_context().exit(0 if result["completed"] else 1)


@browser.command()
@click.argument("url", default="about:blank")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: PULSE_CDP_PORT or 9222. 0 takes a free one.")
@click.option("--profile", type=click.Path(file_okay=False, path_type=Path), help="Default: Pulse's own for the port.")
@click.option("--headed", is_flag=True, help="Show a window, for instance to log in.")
@json_option
def launch(url: str, port: int | None, profile: Path | None, headed: bool, as_json: bool) -> None:
    """Start a Chromium for agents to control, and leave it running."""
    import tempfile

    from pulse_sessions_browser.acting.workspace import configured_port
    from pulse_sessions_browser.chromium import launch as chromium

    settings = app().settings
    port = configured_port(settings) if port is None else port
    profile = profile or (data_folder() / "chromium" / str(port) if port else Path(tempfile.mkdtemp(prefix="pulse-")))
    program = settings.get("browser.chromium", str)
    process, port = chromium.launch(profile.resolve(), port, program=program, headless=not headed, url=url)
    if as_json:
        print_json({"port": port, "pid": process.pid, "profile": str(profile)})
    else:
        click.echo(f"Chromium (process {process.pid}) listens on 127.0.0.1:{port}, with its profile in {profile}")

"""Five apps that others wrote, each with a route to learn and a check of the app's own state."""

import contextlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path

import attrs
import rig


@attrs.frozen
class Task:
    name: str
    reset: Callable[[rig.Tab], Awaitable[None]]
    learn: Callable[[rig.Pulse, str], Awaitable[None]]
    """Takes the value to type, if the route types one under the name `text`."""
    succeeded: Callable[[rig.Tab, str], Awaitable[bool]]
    as_routine: bool = False
    """A step changes nothing on screen, so it is no edge and only a routine can hold it."""


def clicking(*controls: str) -> Callable[[rig.Pulse, str], Awaitable[None]]:
    async def learn(pulse: rig.Pulse, _: str) -> None:
        for control in controls:
            await pulse.step("click", control)

    return learn


@contextlib.contextmanager
def todomvc() -> Iterator[list[Task]]:
    async def learn(pulse: rig.Pulse, text: str) -> None:
        await pulse.step("fill", "textbox What needs", value=text, keep_focus=True, input_ref="text")
        await pulse.step("key", key="enter")
        await pulse.step("click", "checkbox [typed]")
        await pulse.step("click", "link Completed")

    async def succeeded(tab: rig.Tab, text: str) -> bool:
        stored, route = await tab.js("[JSON.stringify(Object.values(localStorage)), location.hash]")
        stored = stored.replace("\\", "").lower()
        return stored.count(text) == 1 and 'completed":true' in stored and "completed" in route

    def task(framework: str) -> Task:
        async def reset(tab: rig.Tab) -> None:
            await tab.open("about:blank")
            await tab.cdp("Storage.clearDataForOrigin", origin=url, storageTypes="local_storage")
            await tab.open(f"{url}/{framework}/")

        return Task(framework, reset, learn, succeeded)

    with rig.static_site(rig.npm_package("todomvc", "0.1.1") / "examples") as url:
        yield [task(name) for name in ("react", "vue", "backbone", "angularjs", "knockoutjs")]


@contextlib.contextmanager
def python_server(packages: Path, folder: Path, *arguments: str) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, *(argument.format(port=port) for argument in arguments)]
    environment = os.environ | {"PYTHONPATH": str(packages)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=environment, **quiet) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def query(database: Path, statement: str) -> list[tuple[object, ...]]:
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


@contextlib.contextmanager
def django_admin() -> Iterator[list[Task]]:
    packages = rig.python_package("django", "5.2.20")

    async def reset(tab: rig.Tab) -> None:
        for table in ("auth_group", "django_admin_log"):
            query(folder / "db.sqlite3", f"DELETE FROM {table}")
        await tab.open(f"{url}/admin/")
        if await tab.js("!!window.id_password"):  # Pulse refuses to type passwords.
            await tab.js("id_username.value = id_password.value = 'admin'; id_password.form.submit()")
            await tab.until("!window.id_password && document.readyState == 'complete'")

    async def learn(pulse: rig.Pulse, text: str) -> None:
        await clicking("link Groups", "link Add group")(pulse, text)
        await pulse.step("fill", "textbox Name", value=text, input_ref="text")
        await pulse.step("click", "button Save [")

    async def succeeded(_: rig.Tab, text: str) -> bool:
        return query(folder / "db.sqlite3", "SELECT name FROM auth_group") == [(text,)]

    with rig.scratch() as folder:
        environment = os.environ | {"PYTHONPATH": str(packages), "DJANGO_SUPERUSER_PASSWORD": "admin"}
        for command in (
            "-m django startproject site1 .",
            "manage.py migrate",
            "manage.py createsuperuser --noinput --username admin --email admin@example.com",
        ):
            subprocess.run(
                [sys.executable, *command.split()], cwd=folder, env=environment, check=True, capture_output=True
            )
        with python_server(packages, folder, "manage.py", "runserver", "--noreload", "127.0.0.1:{port}") as url:
            yield [Task("add a group", reset, learn, succeeded)]


@contextlib.contextmanager
def datasette() -> Iterator[list[Task]]:
    async def reset(tab: rig.Tab) -> None:
        await tab.open(url)

    async def succeeded(tab: rig.Tab, _: str) -> bool:
        page = await tab.js("fetch(location.pathname + '.json' + location.search).then((reply) => reply.json())")
        return [row[0] for row in page["rows"]] == [20, 19, 18, 17, 16]

    with rig.scratch() as folder:
        query(folder / "shop.db", "CREATE TABLE parts (id INTEGER PRIMARY KEY, weight INTEGER)")
        query(folder / "shop.db", "INSERT INTO parts VALUES " + ",".join(f"({n}, {100 - n})" for n in range(1, 31)))
        arguments = ["-m", "datasette", "shop.db", "--port", "{port}", "--setting", "default_page_size", "5"]
        with python_server(rig.python_package("datasette", "0.65.7"), folder, *arguments) as url:
            learn = clicking("link parts", "link weight", "link Next page", "link Next page")
            yield [Task("sort and page", reset, learn, succeeded)]


@contextlib.contextmanager
def swagger_ui() -> Iterator[list[Task]]:
    parameter = {"name": "name", "in": "query", "schema": {"type": "string"}}
    operation = {"summary": "Find a pet", "parameters": [parameter], "responses": {"200": {"description": "Found"}}}
    spec = {"openapi": "3.0.0", "info": {"title": "Pets", "version": "1"}, "paths": {"/pet.json": {"get": operation}}}

    async def reset(tab: rig.Tab) -> None:
        await tab.open(url)

    async def learn(pulse: rig.Pulse, text: str) -> None:
        await clicking("button GET", "button Try it out")(pulse, text)
        await pulse.step("fill", "textbox name", value=text, input_ref="text")
        await pulse.step("click", "button Execute")

    async def succeeded(tab: rig.Tab, text: str) -> bool:
        response = await tab.js("ui.specSelectors.responseFor('/pet.json', 'get')?.toJS()") or {}
        return response.get("status") == 200 and response["url"].endswith(text.replace(" ", "%20"))

    with rig.scratch() as folder, rig.static_site(folder) as url:
        for name in ("swagger-ui-bundle.js", "swagger-ui.css"):
            shutil.copy(rig.npm_package("swagger-ui-dist", "5.36.0") / name, folder)
        (folder / "pet.json").write_text('{"kind": "cat"}')
        (folder / "index.html").write_text(
            "<!doctype html><meta charset=utf-8><link rel=stylesheet href=swagger-ui.css><div id=app></div>"
            "<script src=swagger-ui-bundle.js></script><script>"
            f"ui = SwaggerUIBundle({{spec: {json.dumps(spec)}, dom_id: '#app', validatorUrl: null}})</script>"
        )
        yield [Task("try a request", reset, learn, succeeded)]


@contextlib.contextmanager
def miniwob() -> Iterator[list[Task]]:
    def quoted(pulse: rig.Pulse) -> str:
        return pulse.screen["text"].split('"')[1]

    async def press_named(pulse: rig.Pulse, _: str) -> None:
        await pulse.step("click", f"button {quoted(pulse)} [")

    async def follow_named(pulse: rig.Pulse, _: str) -> None:
        await pulse.step("click", f"clickable {quoted(pulse)} [")

    async def tick_named(pulse: rig.Pulse, _: str) -> None:
        names = pulse.screen["text"].partition("Select ")[2].partition(" and click")[0].split(", ")
        await clicking(*(f"checkbox {name} [" for name in names if name != "nothing"), "button Submit")(pulse, _)

    async def succeeded(tab: rig.Tab, _: str) -> bool:
        return await tab.js("WOB_DONE_GLOBAL && WOB_RAW_REWARD_GLOBAL") == 1

    def task(name: str, learn: Callable[[rig.Pulse, str], Awaitable[None]]) -> Task:
        async def reset(tab: rig.Tab) -> None:
            await tab.open(f"{url}/miniwob/{name}.html")
            await tab.js("core.EPISODE_MAX_TIME = 600000; Math.seedrandom('pulse'); core.startEpisodeReal()")

        return Task(name, reset, learn, succeeded)

    with rig.static_site(rig.python_package("miniwob", "1.1.0", "--no-deps") / "miniwob" / "html") as url:
        yield [
            task("click-button", press_named),
            task("click-link", follow_named),
            task("click-checkboxes", tick_named),
            attrs.evolve(task("click-button-sequence", clicking("button ONE", "button TWO")), as_routine=True),
            task("click-collapsible", clicking("tab Section", "button Submit")),
        ]


APPS = {
    "TodoMVC": todomvc,
    "Django admin": django_admin,
    "Swagger UI": swagger_ui,
    "Datasette": datasette,
    "MiniWoB": miniwob,
}

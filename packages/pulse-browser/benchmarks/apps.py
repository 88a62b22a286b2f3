"""Five apps that others wrote, and that Pulse was developed against."""

import contextlib
import json
import os
import random
import shutil
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterator

import rig
from tasks import Case, Task, Verdict, clicking, verdict

STORED_TODOS = """Object.values(localStorage).flatMap((text) => { try { return JSON.parse(text) } catch { return [] } })
  .filter((todo) => todo.title).map((todo) => [todo.title, Boolean(todo.completed)])"""


@contextlib.contextmanager
def todomvc() -> Iterator[list[Task]]:
    def todos(case: Case) -> dict[str, bool]:
        return {name: name != case.row and (case.number >> index) % 2 == 1 for index, name in enumerate(case.rows)}

    async def add(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("fill", "textbox What needs", value=case.text, keep_focus=True, input_ref="text")
        await pulse.step("key", key="enter")
        await clicking("checkbox [typed]", "link Completed")(pulse, case)

    async def added(tab: rig.Tab, case: Case) -> Verdict:
        stored = dict(await tab.js(STORED_TODOS)), "completed" in await tab.js("location.hash")
        return verdict(stored, done=(todos(case) | {case.text: True}, True), untouched=(todos(case), False))

    async def tick(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("click", f"checkbox {case.row} [", input_ref="row")

    async def ticked(tab: rig.Tab, case: Case) -> Verdict:
        return verdict(dict(await tab.js(STORED_TODOS)), done=todos(case) | {case.row: True}, untouched=todos(case))

    def tasks(framework: str) -> list[Task]:
        async def reset(tab: rig.Tab, case: Case) -> None:
            """Enters the data through the page, since each framework stores it in its own way."""
            await tab.open("about:blank")
            await tab.cdp("Storage.clearDataForOrigin", origin=url, storageTypes="local_storage")
            await tab.open(f"{url}/{framework}/")
            for index, (name, completed) in enumerate(todos(case).items()):
                await tab.until("(document.querySelector('#new-todo')?.focus(), document.activeElement.id)")
                await tab.cdp("Input.insertText", text=name)
                await tab.js(
                    "new Promise(requestAnimationFrame)"
                )  # Vue clears the field only once it has seen the text.
                for kind, text in (("keyDown", "\r"), ("keyUp", "")):
                    await tab.cdp("Input.dispatchKeyEvent", type=kind, key="Enter", windowsVirtualKeyCode=13, text=text)
                await tab.until(box := f"document.querySelectorAll('.toggle')[{index}] != null")
                if completed:
                    await tab.js(box.replace(" != null", ".click()"))
            await tab.until(f"{STORED_TODOS}.filter(([, done]) => done).length == {sum(todos(case).values())}")
            await tab.until(f"{STORED_TODOS}.length == {len(case.rows)}")

        return [
            Task(f"{framework}: add, tick and filter", reset, add, added, ("text",)),
            Task(f"{framework}: tick a row", reset, tick, ticked, ("row",), uses_row=True),
        ]

    with rig.static_site(rig.npm_package("todomvc", "0.1.1") / "examples") as url:
        yield [task for name in ("react", "vue", "backbone", "angularjs", "knockoutjs") for task in tasks(name)]


@contextlib.contextmanager
def django_admin() -> Iterator[list[Task]]:
    packages = rig.python_package("django", "5.2.20")

    async def reset(tab: rig.Tab, case: Case) -> None:
        for table in ("auth_group", "django_admin_log"):
            rig.query(database, f"DELETE FROM {table}")
        for index, name in enumerate(case.rows):
            # A record keeps its id for life, so the id follows from the name.
            rig.query(database, "INSERT INTO auth_group VALUES (?, ?)", random.Random(name).randrange(10**6), name)
            if case.number >> index & 1:  # An entry under "Recent actions".
                columns = "object_repr, action_flag, change_message, user_id, action_time"
                rig.query(
                    database, f"INSERT INTO django_admin_log ({columns}) VALUES (?, 3, '', 1, '2026-01-01')", name
                )
        await tab.open(f"{url}/admin/")
        if await tab.js("!!window.id_password"):
            await tab.js("id_username.value = id_password.value = 'admin'; id_password.form.submit()")
            await tab.until("!window.id_password && document.readyState == 'complete'")

    async def add(pulse: rig.Pulse, case: Case) -> None:
        await clicking("link Groups", "link Add group")(pulse, case)
        await pulse.step("fill", "textbox Name", value=case.text, input_ref="text")
        await pulse.step("click", "button Save [")

    async def rename(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("click", "link Groups")
        await pulse.step("click", f"link {case.row}$", input_ref="row")
        await pulse.step("fill", "textbox Name", value=case.text, input_ref="text")
        await pulse.step("click", "button Save [")

    async def delete(pulse: rig.Pulse, case: Case) -> None:
        await clicking("link Groups", f"link {case.row}$", "link Delete", "button Yes")(pulse, case)

    def groups(change: Callable[[set[str], Case], set[str]]) -> Callable[[rig.Tab, Case], Awaitable[Verdict]]:
        async def judge(_: rig.Tab, case: Case) -> Verdict:
            stored = {name for (name,) in rig.query(database, "SELECT name FROM auth_group")}
            done = change(set(case.rows), case) if case.row in case.rows else None
            return verdict(stored, done=done, untouched=set(case.rows))

        return judge

    with rig.scratch() as folder:
        database = folder / "db.sqlite3"
        environment = {"PYTHONPATH": str(packages), "DJANGO_SUPERUSER_PASSWORD": "admin"}
        for command in (
            "-m django startproject site1 .",
            "manage.py migrate",
            "manage.py createsuperuser --noinput --username admin --email admin@example.com",
        ):
            arguments = [sys.executable, *command.split()]
            subprocess.run(arguments, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
        run = "manage.py", "runserver", "--noreload", "127.0.0.1:{port}"
        renamed = groups(lambda names, case: names - {case.row} | {case.text})
        with rig.server(folder, sys.executable, *run, **environment) as url:
            yield [
                Task("add a group", reset, add, groups(lambda names, case: names | {case.text}), ("text",)),
                Task("rename a group", reset, rename, renamed, ("row", "text"), uses_row=True),
                Task("delete a group", reset, delete, groups(lambda names, case: names - {case.row}), uses_row=True),
            ]


@contextlib.contextmanager
def datasette() -> Iterator[list[Task]]:
    async def reset(tab: rig.Tab, case: Case) -> None:
        rig.query(database, "DELETE FROM parts")
        names = [*case.rows, *(f"part {letter}" for letter in "abcdefghijklmnopqrst"[: 12 + case.number % 9])]
        for name, weight in zip(names, random.Random(case.number).sample(range(1, 500), len(names)), strict=True):
            rig.query(database, "INSERT INTO parts (name, weight) VALUES (?, ?)", name, weight)
        await tab.open(url)

    async def shows(tab: rig.Tab, statement: str, *values: object) -> Verdict:
        page = await tab.js("fetch(location.pathname + '.json' + location.search).then((reply) => reply.json())")
        rows = [tuple(row) for row in (page or {}).get("rows", [])]
        return "done" if rows == rig.query(database, statement, *values) else "untouched"

    async def paged(tab: rig.Tab, _: Case) -> Verdict:
        return await shows(tab, "SELECT * FROM parts ORDER BY weight LIMIT 5 OFFSET 10")

    async def search(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("click", "link parts")
        await pulse.step("fill", "combobox _filter_column", value="name", input_ref="column")
        await pulse.step("fill", "textbox _filter_value", value=case.row, input_ref="row")
        await pulse.step("click", "button Apply")

    async def found(tab: rig.Tab, case: Case) -> Verdict:
        return await shows(tab, "SELECT * FROM parts WHERE name = ?", case.row)

    with rig.scratch() as folder:
        database = folder / "shop.db"
        rig.query(database, "CREATE TABLE parts (id INTEGER PRIMARY KEY, name TEXT, weight INTEGER)")
        run = "-m", "datasette", "shop.db", "--port", "{port}", "--setting", "default_page_size", "5"
        with rig.server(folder, sys.executable, *run, PYTHONPATH=str(rig.python_package("datasette", "0.65.7"))) as url:
            paging = clicking("link parts", "link weight", "link Next page", "link Next page")
            yield [Task("sort and page", reset, paging, paged), Task("filter", reset, search, found, ("column", "row"))]


@contextlib.contextmanager
def swagger_ui() -> Iterator[list[Task]]:
    def path(name: str) -> str:
        return "/" + name.replace(" ", "-")

    async def reset(tab: rig.Tab, case: Case) -> None:
        parameters = [{"name": "name", "in": "query", "schema": {"type": "string"}}]
        get = {"parameters": parameters, "responses": {"200": {"description": "Found"}}}
        paths = {path(name): {"get": get | {"summary": f"Find a {name}"}} for name in case.rows}
        info = {"title": "Stores", "version": "1", "description": f"{case.number} requests today."}
        (folder / "spec.json").write_text(json.dumps({"openapi": "3.0.0", "info": info, "paths": paths}))
        for name in case.rows:
            (folder / path(name)[1:]).write_text(json.dumps({"stock": case.number}))
        await tab.cdp("Network.clearBrowserCache")
        await tab.open(url)
        await tab.until("document.querySelector('.opblock') != null")

    async def learn(pulse: rig.Pulse, case: Case) -> None:
        await clicking(f"button GET {path(case.row)} ", "button Try it out")(pulse, case)
        await pulse.step("fill", "textbox name", value=case.text, input_ref="text")
        await pulse.step("click", "button Execute")

    async def judge(tab: rig.Tab, case: Case) -> Verdict:
        stored = await tab.js("ui.specSelectors.responses()?.toJS()") or {}
        urls = [response["get"]["url"] for response in stored.values()]
        return verdict(urls, done=[f"{url}{path(case.row)}?name={case.text.replace(' ', '%20')}"], untouched=[])

    with rig.scratch() as folder, rig.static_site(folder) as url:
        for name in ("swagger-ui-bundle.js", "swagger-ui.css"):
            shutil.copy(rig.npm_package("swagger-ui-dist", "5.36.0") / name, folder)
        (folder / "index.html").write_text(
            "<!doctype html><meta charset=utf-8><link rel=stylesheet href=swagger-ui.css><div id=app></div>"
            "<script src=swagger-ui-bundle.js></script><script>"
            "ui = SwaggerUIBundle({url: 'spec.json', dom_id: '#app', validatorUrl: null})</script>"
        )
        yield [Task("try a request", reset, learn, judge, ("text",), uses_row=True)]


@contextlib.contextmanager
def miniwob() -> Iterator[list[Task]]:
    """A puzzle's seed decides the job itself, so only the scoreboard beside it changes."""

    def quoted(pulse: rig.Pulse) -> str:
        return pulse.screen["text"].split('"')[1]

    async def press_named(pulse: rig.Pulse, _: Case) -> None:
        await pulse.step("click", f"button {quoted(pulse)} [")

    async def follow_named(pulse: rig.Pulse, _: Case) -> None:
        await pulse.step("click", f"clickable {quoted(pulse)} [")

    async def tick_named(pulse: rig.Pulse, case: Case) -> None:
        names = pulse.screen["text"].partition("Select ")[2].partition(" and click")[0].split(", ")
        await clicking(*(f"checkbox {name} [" for name in names if name != "nothing"), "button Submit")(pulse, case)

    async def judge(tab: rig.Tab, _: Case) -> Verdict:
        return verdict(await tab.js("WOB_DONE_GLOBAL ? WOB_RAW_REWARD_GLOBAL : null"), done=1, untouched=None)

    def task(name: str, learn: Callable[[rig.Pulse, Case], Awaitable[None]]) -> Task:
        async def reset(tab: rig.Tab, case: Case) -> None:
            await tab.open(f"{url}/miniwob/{name}.html")
            for earlier in range(case.number % 4):
                await tab.js(f"core.startEpisodeReal(); core.endEpisode({(case.number + earlier) % 9 / 10}, false)")
            await tab.js("core.EPISODE_MAX_TIME = 600000; Math.seedrandom('pulse'); core.startEpisodeReal()")

        return Task(name, reset, learn, judge)

    with rig.static_site(rig.python_package("miniwob", "1.1.0", "--no-deps") / "miniwob" / "html") as url:
        yield [
            task("click-button", press_named),
            task("click-link", follow_named),
            task("click-checkboxes", tick_named),
            task("click-button-sequence", clicking("button ONE", "button TWO")),
            task("click-collapsible", clicking("tab Section", "button Submit")),
        ]


APPS = {
    "TodoMVC": todomvc,
    "Django admin": django_admin,
    "Swagger UI": swagger_ui,
    "Datasette": datasette,
    "MiniWoB": miniwob,
}

"""Two apps that were added after the design was settled, to show how it does on apps that it was not fitted to."""

import asyncio
import contextlib
import json
import random
import subprocess
import sys
import urllib.request
from collections.abc import Awaitable, Callable, Iterator
from typing import Any
from urllib.parse import quote

import rig
from tasks import Case, Task, Verdict, verdict

ROUNDUP_PORT = rig.free_port()
SECRETS = {"PULSE_SECRET_TRACKER": "walrus-Gate-47", "PULSE_SECRET_TRACKER_ORIGIN": f"http://127.0.0.1:{ROUNDUP_PORT}"}


@contextlib.contextmanager
def roundup() -> Iterator[list[Task]]:
    packages = rig.python_package("roundup", "2.6.0")
    url, password = f"http://127.0.0.1:{ROUNDUP_PORT}/tracker/", SECRETS["PULSE_SECRET_TRACKER"]

    async def reset_signed_out(tab: rig.Tab, case: Case) -> None:
        for table in ("_issue", "issue_messages", "issue_nosy", "issue__journal"):
            rig.query(database, f"DELETE FROM {table}")
        chance = random.Random(case.number)
        for name in case.rows:
            columns = "id, _title, _priority, _status, _activity, _creation, _creator, _actor"
            when = f"202601{chance.randint(10, 28)}120000.000"
            values = 10_000 + random.Random(name).randrange(10**6), name, chance.randint(1, 5), chance.randint(1, 4)
            rig.query(database, f"INSERT INTO _issue ({columns}) VALUES (?, ?, ?, ?, ?, ?, 1, 1)", *values, when, when)
        await tab.cdp("Network.clearBrowserCookies")
        await tab.open(url)

    async def reset(tab: rig.Tab, case: Case) -> None:
        await reset_signed_out(tab, case)
        form = json.dumps({"@action": "Login", "__login_name": "admin", "__login_password": password})
        await tab.js(f"fetch('.', {{method: 'POST', body: new URLSearchParams({form})}}).then(() => 0)")
        await tab.open(url)

    async def sign_in(pulse: rig.Pulse, _: Case) -> None:
        await pulse.step("fill", "textbox __login_name", value="admin", input_ref="user")
        await pulse.step("fill", "textbox __login_password", secret="tracker")
        await pulse.step("click", "button Login")

    async def signed_in(tab: rig.Tab, _: Case) -> Verdict:
        cookies = (await tab.cdp("Network.getCookies", urls=[url]))["cookies"]
        return "done" if any(cookie["name"].startswith("roundup_session") for cookie in cookies) else "untouched"

    async def create(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("click", "link Create New")
        await pulse.step("fill", "textbox title", value=case.text, input_ref="text")
        await pulse.step("fill", "combobox priority", value="bug", input_ref="priority")
        await pulse.step("click", "button Submit New Entry")

    async def retitle(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("click", f"link {case.row}$", input_ref="row")
        await pulse.step("fill", "textbox title", value=case.text, input_ref="text")
        await pulse.step("click", "button Submit Changes")

    async def titles() -> set[str]:
        return {title for (title,) in rig.query(database, "SELECT _title FROM _issue")}

    with rig.scratch() as folder:
        database = folder / "tracker" / "db" / "db"
        # Mail goes to a file, so that the tracker contacts no mail server.
        options = f"tracker_web={url},mail_domain=example.com,mail_host=localhost,mail_debug=mail.log"
        admin = [sys.executable, "-m", "roundup.scripts.roundup_admin", "-i", "tracker"]
        environment = {"PYTHONPATH": str(packages)}
        for arguments in (["install", "classic", "sqlite", options], ["initialise", password]):
            subprocess.run([*admin, *arguments], cwd=folder, env=environment, check=True, capture_output=True)
        # The bundled server refuses to run as root, so the tracker is served as a WSGI app.
        serve = (
            "from wsgiref.simple_server import *; from socketserver import ThreadingMixIn; import wsgiref.util as u;"
            "from roundup.cgi.wsgi_handler import RequestDispatcher; app = RequestDispatcher('tracker');"
            "make_server('127.0.0.1', {port}, lambda e, s: (u.shift_path_info(e), app(e, s))[1],"
            " type('Server', (ThreadingMixIn, WSGIServer), dict())).serve_forever()"
        )
        with rig.server(folder, sys.executable, "-c", serve, PORT=str(ROUNDUP_PORT), **environment):
            yield [
                Task("sign in", reset_signed_out, sign_in, signed_in, ("user",)),
                Task("create an issue", reset, create, _added(titles), ("text", "priority")),
                Task("retitle an issue", reset, retitle, _renamed(titles), ("row", "text"), uses_row=True),
            ]


@contextlib.contextmanager
def tiddlywiki() -> Iterator[list[Task]]:
    script = rig.npm_package("tiddlywiki", "5.4.1") / "tiddlywiki.js"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(method: str, path: str, body: object = None) -> Any:
        headers = {"X-Requested-With": "TiddlyWiki", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        with opener.open(urllib.request.Request(url + path, data, headers, method=method)) as reply:
            return json.loads(reply.read() or "null")

    def stored() -> set[str]:
        return {tiddler["title"] for tiddler in call("GET", "/recipes/default/tiddlers.json")}

    async def titles() -> set[str]:
        await asyncio.sleep(2.5)  # The page saves to its server in the background.
        return {title for title in stored() if not title.startswith("Draft of")}

    async def reset(tab: rig.Tab, case: Case) -> None:
        await tab.js("window.onbeforeunload = null; window.$tw && ($tw.unloadTasks = [])")
        await tab.open("about:blank")
        for title in stored():
            call("DELETE", f"/bags/default/tiddlers/{quote(title, safe='')}")
        for index, name in enumerate(case.rows):
            fields = {"title": name, "text": f"Notes on {name}.", "modified": f"202601{10 + index // 3}12000{index}000"}
            call("PUT", f"/recipes/default/tiddlers/{quote(name)}", fields)
        await tab.open(url)
        await tab.until("document.querySelector('.tc-sidebar-lists') != null")

    async def create(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("click", "button new tiddler")
        await pulse.step("fill", "textbox$", value=case.text, input_ref="text")
        await pulse.step("click", "button Confirm changes")

    async def rename(pulse: rig.Pulse, case: Case) -> None:
        await pulse.step("click", "tab Recent")
        await pulse.step("click", f"link {case.row}$", input_ref="row")
        await pulse.step("click", "button Edit this tiddler")
        await pulse.step("fill", "textbox$", value=case.text, input_ref="text")
        await pulse.step("click", "button Confirm changes")

    with rig.scratch() as folder:
        subprocess.run(["node", script, "wiki", "--init", "server"], cwd=folder, check=True, capture_output=True)
        with rig.server(folder, "node", script, "wiki", "--listen", "host=127.0.0.1", "port={port}") as url:
            yield [
                Task("create a note", reset, create, _added(titles), ("text",)),
                Task("rename a note", reset, rename, _renamed(titles), ("row", "text"), uses_row=True),
            ]


def _added(titles: Callable[[], Awaitable[set[str]]]) -> Callable[[rig.Tab, Case], Awaitable[Verdict]]:
    async def judge(_: rig.Tab, case: Case) -> Verdict:
        return verdict(await titles(), done={*case.rows, case.text}, untouched=set(case.rows))

    return judge


def _renamed(titles: Callable[[], Awaitable[set[str]]]) -> Callable[[rig.Tab, Case], Awaitable[Verdict]]:
    async def judge(_: rig.Tab, case: Case) -> Verdict:
        done = {*case.rows, case.text} - {case.row} if case.row in case.rows else None
        return verdict(await titles(), done=done, untouched=set(case.rows))

    return judge


LATER_APPS = {"Roundup": roundup, "TiddlyWiki": tiddlywiki}

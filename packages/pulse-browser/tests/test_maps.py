"""The store, the planner, and the tools and commands that need no screen."""

import asyncio
import json
import os
import shutil
import signal
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError, Registry, Settings, hookimpl
from pulse_sessions_browser.acting.planner import Planner
from pulse_sessions_browser.acting.workspace import Workspace
from pulse_sessions_browser.drivers import Bounds, Element, Reading, ScreenDriver
from pulse_sessions_browser.maps.files import converter, state_folder
from pulse_sessions_browser.maps.model import Edge, Screen, ScreenMap, Viewport
from pulse_sessions_browser.maps.routines import RoutineStore
from pulse_sessions_browser.maps.store import MapStore
from pulse_sessions_browser.server.dispatch import call_tool

DATA = Path(__file__).parent / "data"
HOME = "s-9c1a39acd5e11ec4006a"


def described(app_id, title="Home", x=0.0, label="Go"):
    bounds = {"x": x, "y": 0.1, "width": 0.2, "height": 0.1}
    anchors = [{"id": "go", "role": "button", "label": label, "bounds": bounds, "actionable": True}]
    viewport = {"width": 800, "height": 600}
    return {"app_id": app_id, "url": "http://x/a?q=1#f", "title": title, "viewport": viewport, "anchors": anchors}


def test_the_server_offers_these_tools(server):
    names = {tool.name for tool in server.portal.call(server.client.list_tools).tools}
    groups = {
        "map": "record_screen record_transition get route",
        "routine": "save list get run",
        "browser": "observe targets click fill key scroll open replay",
        "desktop": "observe click replay",
    }
    assert names == {f"pulse_{group}_{name}" for group, listed in groups.items() for name in listed.split()}


def test_a_recorded_screen_has_its_version_1_id_and_keeps_it_through_a_shift(server):
    first = server("map_record_screen", **described("erp"), columns=4, rows=2)
    assert first["screen_id"] == HOME
    assert [[len(cell) for cell in row] for row in first["grid"]] == [[1, 0, 0, 0], [0, 0, 0, 0]]
    assert server("map_record_screen", **described("erp", x=0.02))["screen_id"] == HOME
    assert server("map_get", app_id="erp")["screens"][0]["url"] == "http://x/a"
    if sys.platform != "win32":
        path = server.state / "maps" / "erp.json"
        assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_only_a_verified_edge_to_another_screen_is_routable(server):
    a, b = (server("map_record_screen", **described("edges", title))["screen_id"] for title in "AB")
    edge = {"app_id": "edges", "source": a, "anchor_id": "go"}
    assert not server("map_record_transition", **edge, target=a, verified=True)["route_eligible"]
    assert not server("map_record_transition", **edge, target=b, verified=False)["route_eligible"]
    assert server("map_route", app_id="edges", start=a, target=b) == {"found": False, "route": None}
    assert server("map_record_transition", **edge, target=b, verified=True)["route_eligible"]
    route = server("map_route", app_id="edges", start=a, target="b")["route"]
    assert (route["target"], route["transition_count"]) == (b, 1)


def test_bad_arguments_are_named(server):
    step = {"anchor_id": "a", "operation": "fill", "expected_state": "s", "value": "literal"}
    routine = {"id": "r", "app_id": "a", "name": "n", "final_state": "s", "evidence": "e"}
    assert "'value' was unexpected" in server.error("routine_save", **routine, steps=[step])
    assert "steps" in server.error("routine_save", **routine, steps=[])
    assert "app_id" in server.error("map_get", app_id="../outside")
    assert "app_id" in server.error("map_get", app_id="line\n")
    assert "port" in server.error("browser_observe", port="localhost:80")
    assert "no routine" in server.error("routine_get", routine_id="absent")
    assert "no tool" in server.error("browser_hover")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ('{"schema_version": 2, "scr', "damaged"),
        ("", "damaged"),
        ("[" * 100_000, "damaged"),
        ('{"schema_version": 2, "app_id": "x", "screens": [{"id": null}]}', "screens[0]"),
        ('{"schema_version": 4}', "newer Pulse"),
    ],
    ids=["torn", "empty", "nested", "wrong shape", "newer"],
)
def test_a_damaged_map_is_an_error_and_is_left_as_it_is(server, content, reason):
    path = server.state / "maps" / "broken.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(content)
    assert reason in server.error("map_record_screen", **described("broken"))
    assert reason in server.error("browser_replay", app_id="broken", target="Home")
    assert path.read_text() == content
    assert server("routine_list", app_id="broken") == []


def test_two_servers_share_a_state_folder(server, start_server):
    def record(one, prefix):
        return [one("map_record_screen", **described("shared", f"{prefix}{n}"))["screen_id"] for n in range(30)]

    with start_server(server.state) as second, ThreadPoolExecutor() as pool:
        ids = [screen_id for batch in pool.map(record, (server, second), "ab") for screen_id in batch]
    assert sorted(screen["id"] for screen in server("map_get", app_id="shared")["screens"]) == sorted(ids)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_files_open_and_migrate_whole(tmp_path, encoding):
    shutil.copytree(DATA / "version-1", tmp_path, dirs_exist_ok=True)
    path = tmp_path / "maps" / "erp.json"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    before = MapStore(tmp_path).load("erp")
    assert [edge.operation for edge in Planner(before).route(HOME, "orders")] == ["scroll", "click"]
    MapStore(tmp_path).update("erp", lambda same: same)
    after = MapStore(tmp_path).load("erp")
    assert (after.schema_version, after.screens, after.transitions) == (3, before.screens, before.transitions)
    (route,) = Planner(after).routine_routes(RoutineStore(tmp_path).get("orders"))
    assert [edge.label for edge in route] == ["Go"]


def test_the_version_1_servers_folder_is_found(home):
    assert state_folder(Settings()).name == "screens"
    shutil.copytree(DATA / "version-1", home / "dev" / "pulse-data")
    assert state_folder(Settings()) == home / "dev" / "pulse-data"


def graph(edges):
    screens = (Screen(id=f"s{n}", app_id="a", url="", title="", viewport=Viewport(1, 1), anchors=()) for n in range(6))
    transitions = (Edge(source=f"s{a}", anchor_id=f"to{b}", target=f"s{b}", verified=ok) for a, b, ok in edges)
    return ScreenMap(app_id="a", screens=tuple(screens), transitions=tuple(transitions))


EDGES = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.booleans()), max_size=25)


@given(EDGES)
def test_a_route_is_a_shortest_chain_of_verified_edges(edges):
    reached, distance = {0}, 0
    while 5 not in reached and distance < 6:
        reached, distance = reached | {b for a, b, ok in edges if ok and a in reached}, distance + 1
    route = Planner(graph(edges)).route("s0", "s5")
    if 5 not in reached:
        assert route is None
        return
    assert len(route) == distance
    assert all(edge.verified for edge in route)
    assert ["s0", *(edge.target for edge in route)] == [*(edge.source for edge in route), "s5"]


@given(EDGES)
def test_a_map_survives_its_file_format(edges):
    assert converter.structure(json.loads(json.dumps(converter.unstructure(graph(edges)))), ScreenMap) == graph(edges)


class Lamp:
    """A whole screen driver."""

    lit = False

    async def read(self):
        switch = Element(role="switch", label="Lamp", bounds=Bounds(0, 0, 1, 1), actionable=True, selected=self.lit)
        return Reading(url="desktop://lamp", title="Lamp", width=1, height=1, elements=(switch,))

    async def changed(self, timeout):
        await asyncio.sleep(timeout)

    async def click(self, element):
        self.lit = not self.lit

    async def screenshot(self):
        return None

    async def close(self):
        pass


@pytest.fixture
def lamp(tmp_path):
    """The lamp, with `call` to run a tool on it."""
    lamp = Lamp()

    async def connect(application, settings):
        return lamp

    plugin = types.ModuleType("lamp")
    plugin.pulse_screen_drivers = hookimpl(lambda: [ScreenDriver(name="lamp", connect=connect)])
    settings = Settings({"browser": {"state_dir": str(tmp_path), "desktop_driver": "lamp"}})
    work = Workspace(settings, Registry.discover({"lamp": plugin}))
    lamp.call = lambda tool, **arguments: asyncio.run(call_tool(work, tool, arguments))
    return lamp


def test_a_plugin_adds_a_screen_driver(lamp):
    seen = lamp.call("desktop_observe")
    click = {"expected_screen": seen["screen_id"], "anchor_id": seen["anchors"][0]["id"]}
    assert lamp.call("desktop_click", **click, authorized_effects=["write"])["state_changed"]
    assert lamp.lit
    with pytest.raises(PulseError, match="atspi, computer-use-linux, lamp"):
        lamp.call("desktop_observe", driver="absent")


def test_a_stored_version_2_map_replays(lamp, tmp_path):
    """Screen digests are part of the format, so this fails if identity changes."""
    shutil.copytree(DATA / "version-2", tmp_path, dirs_exist_ok=True)
    (edge,) = lamp.call("map_get", app_id="desktop")["transitions"]
    result = lamp.call("desktop_replay", start=edge["source"], target=edge["target"], authorized_effects=["write"])
    assert (result["completed"], lamp.lit) == (True, True)


def test_the_shell_lists_and_draws(pulse, tmp_path, monkeypatch):
    shutil.copytree(DATA / "version-1", tmp_path, dirs_exist_ok=True)
    path = tmp_path / "maps" / "erp.json"
    path.write_text(path.read_text().replace("Orders", r"Orders\"]\u001b[2J"))
    (tmp_path / "maps" / "torn.json").write_text("{")
    monkeypatch.setenv("PULSE_STATE_DIR", str(tmp_path))
    listed = pulse("browser")
    assert "erp: 3 screens, 2 transitions" in listed.stdout
    assert "torn.json is damaged" in listed.stderr
    drawn = pulse("browser", "draw", "erp").stdout
    assert 'click "Go" [write] → s-00000000000000000003' in drawn
    assert "\x1b" not in drawn
    assert 's2["Orders#34;#93;"]' in pulse("browser", "draw", "erp", "--mermaid").stdout
    assert "[Go]" in pulse("browser", "draw", "erp", HOME).stdout


def test_the_shell_launches_a_browser(pulse, program, server, tmp_path):
    program("chromium")
    started = json.loads(pulse("browser", "launch", "--port", "0", "--profile", tmp_path, "--json").stdout)
    try:
        assert server("browser_targets", port=started["port"])["chosen"] == "about:blank"
        assert "already in use" in pulse("browser", "launch", "--port", started["port"]).stderr
    finally:
        os.kill(started["pid"], signal.SIGTERM)

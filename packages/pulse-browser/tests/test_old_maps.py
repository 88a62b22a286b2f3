"""A version 2 map and a routine, exactly as release 9740079 wrote them, in a real browser."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest

DATA = Path(__file__).parent / "data"
WRITTEN = DATA / "version-2" / "maps" / "stockroom.json"
BOTH = ["write", "irreversible"]


@pytest.fixture
def stockroom(page):
    """The page at a `data:` address, which unlike a loopback port is the same in every run."""
    for path in (page.server.state / "maps").glob("stockroom.*"):
        path.unlink()
    for name in ("maps/stockroom.json", "routines/move.json"):
        (page.server.state / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(DATA / "version-2" / name, page.server.state / name)
    page.app_id = page.where["app_id"] = "stockroom"
    page.url = "data:text/html," + quote((DATA / "pages" / "stockroom.html").read_text("utf-8"))
    page.show()
    return page


def test_the_map_replays_before_and_after_it_is_upgraded_and_loses_nothing(stockroom):
    old = json.loads(WRITTEN.read_text())
    start, end = old["transitions"][0]["source"], old["transitions"][-1]["target"]
    for shelf in ("Hemlock", "Sycamore"):
        stockroom.show()
        assert stockroom.observe() == start
        assert stockroom.replay(start, end, inputs={"shelf": shelf})["completed"]
        assert stockroom.js("done") == [f"Nails on {shelf}"]
    new = json.loads(stockroom.stored())
    assert new["schema_version"] == 3
    assert {screen["id"] for screen in old["screens"]} <= {screen["id"] for screen in new["screens"]}
    assert all(was.items() <= now.items() for was, now in zip(old["transitions"], new["transitions"], strict=True))
    assert (stockroom.server.state / "maps" / "stockroom.json.v2").read_bytes() == WRITTEN.read_bytes()


def test_the_routine_runs_and_an_old_step_still_needs_its_exact_outcome(stockroom):
    call = {"routine_id": "move", "port": stockroom.chromium.port, "authorized_effects": BOTH}
    assert stockroom.server("routine_run", **call, inputs={"shelf": "Hemlock"})["completed"]
    stockroom.observe()
    stockroom.show()
    stockroom.js("outcome = 'Queued'")
    assert not stockroom.server("routine_run", **call, inputs={"shelf": "Sycamore"})["completed"]


def test_an_old_route_survives_new_data_once_it_has_been_learned_again(stockroom):
    add_row = "app.querySelector('ul').insertAdjacentHTML('afterbegin', '<li>Pins <button>Edit</button>')"
    form = json.loads(WRITTEN.read_text())["transitions"][0]["target"]
    stockroom.js(add_row)
    assert "no verified route" in stockroom.error("replay", target=form, authorized_effects=BOTH)
    stockroom.show()
    stockroom.observe()
    stockroom.click("Edit", 1)
    stockroom.show()
    stockroom.js(add_row)
    assert stockroom.go(form)["completed"]
    assert stockroom.js("app.firstChild.innerText") == "Nails"

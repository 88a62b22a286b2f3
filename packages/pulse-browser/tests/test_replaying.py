"""Routes, and what stops them."""

import json
import time

import pytest
from pulse_sessions_browser.maps.files import converter
from pulse_sessions_browser.maps.model import Screen
from pulse_sessions_browser.screens.described import version_1_id


def learn(page, wizard):
    start = page.observe(wizard)
    for _ in range(3):
        page.click("Next")
    page.show()
    return start


def test_a_route_with_a_slow_step_replays_in_one_call(page, wizard):
    start = learn(page, wizard)
    result = page.replay(start, "done")
    assert (result["completed"], result["steps_completed"]) == (True, 3)
    assert result["target_screen"] == result["screen_id"] == result["steps"][-1]["to"]
    assert all(step["verified"] for step in result["steps"])
    assert page.js("[step, clicks]") == [4, ["Next"] * 3]
    stale = page.replay(start, "done")
    assert (stale["completed"], stale["start_expected"], stale["start_observed"]) == (False, start, result["screen_id"])


def test_a_smaller_window_scrolls_controls_into_view(page, wizard):
    start = learn(page, wizard.replace("<main>", "<main style='margin-top:500px'>"))
    page.resize(400, 200)
    assert page.replay(start, "Done")["completed"]


def test_divergence_stops_and_says_what_it_expected_and_saw(page, wizard):
    start = learn(page, wizard)
    page.show(wizard.replace("`Step ${++step}`", "++step == 3 ? 'Out of stock' : `Step ${step}`"))
    result = page.replay(start, "Done")
    assert (result["completed"], result["steps_completed"]) == (False, 1)
    assert 'missing: "Step 3"; new or changed: "Out of stock"' in result["reason"]
    assert result["observed_screen"] == result["steps"][-1]["to"] != result["expected_screen"]
    assert page.js("clicks.length") == 2


def test_effects_are_authorised_for_the_whole_route_before_the_first_step(page):
    start = page.observe("""<button onclick="window.acted = true; this.remove(); d.hidden = false">Edit</button>
    <button id=d hidden onclick="this.outerHTML = '<p>Gone</p>'">Delete</button>""")
    assert "'write'" in page.error("click", **page.on("Edit") | {"authorized_effects": ["irreversible"]})
    page.click("Edit")
    page.click("Delete")
    page.show()
    assert "'irreversible'" in page.error("replay", start=start, target="Gone", authorized_effects=["write"])
    assert not page.js("window.acted")


ACCOUNT = """<script>clicks = [];
addEventListener("click", (e) => { clicks.push(e.target.id); e.preventDefault(); })</script>
<h1 id=h>Account</h1><a id=keep href=/keep onclick="h.innerText = 'Kept'">Keep</a>
<a id=wipe href=/wipe>Delete all</a>"""
COVER = "document.body.insertAdjacentHTML('beforeend', '<div id=cover style=position:fixed;inset:0></div>')"
CHANGES = {
    "renamed": "keep.innerText = 'Keep none'",
    "removed": "keep.remove()",
    "covered": COVER,
    "duplicated": "keep.before(Object.assign(keep.cloneNode(true), {id: 'twin'}))",
    "swapped": "keep.before(wipe)",
    "labels swapped": "[keep.innerText, wipe.innerText] = [wipe.innerText, keep.innerText]",
    "leads elsewhere": "keep.href = '/wipe'",
    "disabled": "keep.ariaDisabled = 'true'",
    "covered as the pointer arrives": f"keep.onpointerover = () => {COVER}",
    "renamed as the pointer arrives": "keep.onpointerover = () => keep.firstChild.data = 'Delete all'",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_page_gets_no_click(page, change):
    start = page.observe(ACCOUNT)
    page.click("Keep")
    page.show()
    page.js(CHANGES[change])
    result = page.replay(start, "Kept", compact=True)
    assert (result["completed"], result["steps_completed"]) == (False, 0)
    assert page.js("clicks") == []


def test_controls_that_only_trade_places_are_found_afresh(page):
    start = page.observe(ACCOUNT)
    page.click("Keep")
    page.show()
    page.js("document.body.style = 'display:flex;flex-direction:column-reverse'")
    assert page.replay(start, "Kept")["completed"]
    assert page.js("clicks") == ["keep"]


def test_a_cover_that_lifts_is_waited_for(page):
    start = page.observe(ACCOUNT)
    page.click("Keep")
    page.show()
    page.js(f"{COVER}; setTimeout(() => cover.remove(), 200)")
    assert page.replay(start, "Kept")["completed"]
    assert page.js("clicks") == ["keep"]


def test_rows_that_differ_only_by_date_are_not_confused(page):
    def rows(*days):
        row = "<li>Backup of 2026-01-0{0} <button onclick='window.hit = {0}; h.innerText = `Back`'>Restore</button>"
        return "<h1 id=h>Backups</h1>" + "".join(map(row.format, days))

    start = page.observe(rows(2, 1))
    page.click("Restore", 1)
    page.show(rows(3, 2))
    assert "another row" in page.replay(start, "Back")["reason"]
    assert page.js("window.hit") is None


def test_a_shared_confirmation_is_reached_from_the_row_that_it_was_learned_with(page):
    row = "<li id={0}>{0} <button onclick='window.row = {0}; d.showModal()'>Delete</button>"
    html = "".join(map(row.format, ("apple", "pear")))
    start = page.observe(html + "<dialog id=d>Sure? <button onclick='row.remove(); d.close()'>Yes</button></dialog>")
    for nth in (0, 1):
        page.show()
        page.observe()
        page.click("Delete", nth)
        without_pear = page.click("Yes")["to_screen"]
    page.show()
    assert page.replay(start, without_pear)["completed"]
    assert page.js("[...document.querySelectorAll('li')].map((li) => li.id)") == ["apple"]


def test_a_stale_click_is_an_error_and_clicks_nothing(page):
    page.observe(ACCOUNT)
    arguments = page.on("Keep")
    page.js("h.innerText = 'Another account'")
    assert page.error("click", **arguments).startswith("stale map")
    assert page.js("clicks") == []


def test_slow_responses_and_navigations_are_waited_for(page, site):
    def slowly(html):
        return lambda: time.sleep(0.4) or html

    site.pages["/second"] = slowly(
        "<button onclick='fetch(`/data`).then(() => this.outerHTML = `Fetched`)'>Get</button>"
    )
    site.pages["/data"] = slowly("")
    start = page.observe(f"<form action={site.other_site}/second><button>On</button></form>")
    page.click("On")
    page.click("Get")
    assert page.labels() == ["Fetched"]
    page.show()
    assert page.replay(start, "Fetched")["completed"]


def test_native_dialogs_are_screens(page):
    start = page.observe("""<button onclick="if (confirm('Delete it?')) { this.outerHTML = `<p>${prompt('Why?')}`;
    alert('Bye') }">Go</button>""")
    page.click("Go")
    effects = {anchor["label"]: anchor["effect"] for anchor in page.anchors()}
    assert effects == {"Delete it?": "read", "OK": "irreversible", "Cancel": "read"}
    page.click("OK")
    page.fill("Answer", "obsolete")
    page.key("enter")
    end = page.click("OK")["to_screen"]
    page.show()
    assert page.replay(start, end, inputs={"answer": "duplicated"})["steps_completed"] == 5
    assert page.js("document.body.innerText") == "duplicated"


def test_a_new_tab_is_followed_and_left_when_it_closes_itself(page, site):
    site.pages["/popup"] = (
        "<title>Popup</title><button onclick='opener.h.innerText = `Signed`; window.close()'>Sign</button>"
    )
    start = page.observe("<h1 id=h>Form</h1><button onclick='window.open(`/popup`)'>Open</button>")
    assert page.click("Open")["observed_title"] == "Popup"
    page.click("Sign")
    page.show()
    assert page.replay(start, "Signed")["steps_completed"] == 2


def test_a_link_to_a_new_tab_is_followed(page, site):
    site.pages["/help"] = "<title>Help</title>Text"
    page.observe("<a href=/help target=_blank>Help</a>")
    assert page.click("Help")["observed_title"] == "Help"


def test_a_background_tab_is_named_by_target_url(page, site, wizard):
    start = learn(page, wizard.replace("else show()", "else requestAnimationFrame(show)"))
    page.chromium.call("Target.createTarget", url=f"{site.url}/front")
    assert page.replay(start, "Done", target_url=page.url)["completed"]
    targets = page.server("browser_targets", port=page.chromium.port)
    assert targets["chosen"] == f"{site.url}/front"
    assert {"url": page.url, "title": "Setup"} in targets["pages"]
    assert "no tab matches" in page.error("observe", target_url=f"{site.url}/absent")


def test_a_version_1_map_replays_by_its_own_ids(page, wizard):
    def screen(*anchors):
        listed = [
            {"id": f"a-{n}", "role": role, "label": label, "actionable": role == "button"}
            | {"bounds": {"x": 0.01, "y": 0.03 + 0.08 * n, "width": 0.1, "height": 0.03}}
            for n, (role, label) in enumerate(anchors)
        ]
        found = {"id": "", "app_id": page.app_id, "url": page.url, "title": "Setup", "anchors": listed}
        found["viewport"] = {"width": 800, "height": 600}
        return found | {"id": version_1_id(converter.structure(found, Screen))}

    screens = [*(screen(("h1", f"Step {n}"), ("button", "Next")) for n in (1, 2, 3)), screen(("h1", "Step 4"))]
    ids = [found["id"] for found in screens]
    edges = [
        {
            "source": ids[n],
            "anchor_id": "a-1",
            "target": ids[n + 1],
            "label": "Next",
            "effect": "write",
            "verified": True,
        }
        for n in range(3)
    ]
    old = json.dumps({"schema_version": 1, "app_id": page.app_id, "screens": screens, "transitions": edges})
    path = page.server.state / "maps" / f"{page.app_id}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(old)
    for _ in range(2):  # Before and after the file is migrated.
        page.show(wizard)
        result = page.replay(ids[0], ids[3], authorized_effects=["write"])
        assert (result["completed"], result["target_screen"], result["aliases"]) == (True, ids[3], [ids[3]])
        assert page.js("step") == 4
    assert path.with_suffix(".json.v1").read_text() == old
    page.show(wizard.replace("<main>", "<main><button>Next</button>"))
    assert not page.replay(ids[0], ids[3])["completed"]
    assert page.js("clicks") == []


def test_a_closed_tab_is_an_error_and_not_another_tab(page):
    page.observe("<button>Go</button>")
    page.chromium.call("Target.closeTarget", targetId=page.target)
    while page.target in page.chromium.tabs():
        time.sleep(0.01)
    assert "the tab was closed" in page.error("observe")
    assert page.tool("observe", compact=True)["url"] == "about:blank"


def test_a_browser_killed_during_a_replay_is_an_error_and_the_server_lives(page_in_own_browser, site):
    page = page_in_own_browser
    start = page.observe("<a href=/fatal>Go</a>")
    site.pages["/fatal"] = "Arrived"
    page.click("Go")
    page.show()
    site.pages["/fatal"] = page.chromium.process.kill
    assert "closed or killed" in page.error("replay", start=start, target="Arrived")
    assert "no browser answers" in page.error("observe")
    assert page.server("map_route", app_id=page.app_id, start=start, target="Arrived")["found"]


def test_the_shell_replays_and_reports_a_stop(page, wizard, pulse, monkeypatch):
    start = learn(page, wizard)
    monkeypatch.setenv("PULSE_STATE_DIR", str(page.server.state))
    monkeypatch.setenv("PULSE_CDP_PORT", str(page.chromium.port))
    done = pulse("browser", "replay", page.app_id, "Done", "--allow", "write")
    assert (done.returncode, page.js("step")) == (0, 4), done.stderr
    stopped = pulse("browser", "replay", page.app_id, "Done", "--start", start)
    assert (stopped.returncode, "stale start" in stopped.stdout) == (1, True)


def test_a_step_that_outlasts_the_wait_is_completed_by_the_next_observation(page):
    start = page.observe("<button onclick='this.outerHTML = `<p id=p>Loading…`'>Export</button>")
    page.click("Export")
    page.js("p.innerText = 'Exported'")
    end = page.observe()
    edges = page.server("map_get", app_id=page.app_id)["transitions"]
    assert [(edge["source"], edge["target"]) for edge in edges] == [(start, end)]


def test_a_title_outranks_a_link_and_history_can_go_back(page, site):
    site.pages["/settings"] = "<title>Settings</title><button onclick='history.back()'>Back</button>"
    start = page.observe("<a href=/settings>Settings</a><p style='height:3000px'>")
    page.click("Settings")
    assert page.click("Back")["to_screen"] == start
    page.js("scrollTo(0, 300)")
    assert page.tool("replay", target="settings", compact=True)["title"] == "Settings"


def test_a_hover_style_is_no_part_of_a_screen(page):
    start = page.observe("""<style>i { display: none } button:hover + i { display: inline }</style>
    <p id=p>Off</p><button onclick="p.innerText = 'On'">Go</button><i>Tip</i>""")
    page.click("Go")
    assert page.labels() == ["On", "Go"]
    page.show()
    assert page.replay(start, "On")["completed"]

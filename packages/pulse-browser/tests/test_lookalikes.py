"""Changes that leave a screen's words as they were, and must still get no click."""

import pytest

COUNT = "<script>clicks = []; addEventListener('click', (event) => clicks.push(event.target.id))</script>"
ICONS = {
    "drawing": ("<svg width=9 height=9><path d='M0 0h9v9'/></svg>", "<svg width=9 height=9><path d='M9 0v9H0'/></svg>"),
    "font": ("<i class=pen></i>", "<i class=bin></i>"),
    "picture": ("<img width=9 height=9 src=/pen.png>", "<img width=9 height=9 src=/bin.png>"),
}


@pytest.mark.parametrize("kind", ICONS)
def test_buttons_with_only_an_icon_are_not_confused(page, kind):
    style = r"<style>.pen::before { content: '\f040' } .bin::before { content: '\f1f8' }</style><h1 id=h>File</h1>"
    edit, wipe = (f"<button onclick='h.innerText = `Open`'>{icon}</button>" for icon in ICONS[kind])
    start = page.observe(COUNT + style + edit + wipe)
    page.click("")
    page.show()
    assert page.replay(start, "Open")["completed"]
    page.show(COUNT + style + wipe + edit)
    assert not page.replay(start, "Open")["completed"]
    assert page.js("clicks") == []


def test_a_link_that_has_come_to_write_is_not_followed_as_a_read(page, site):
    site.pages["/item"] = "Arrived"
    start = page.observe("<a href=/item>Item</a>")
    page.click("Item")
    page.show("<a href=/item data-method=delete>Item</a>")
    assert "'write'" in page.replay(start, "Arrived", authorized_effects=[])["reason"]
    assert page.js("location.href") == page.url


def test_a_number_that_changes_as_the_pointer_arrives_stops_the_press(page):
    page.observe(
        COUNT + "<button onpointerover='this.firstChild.data = `Delete invoice 13`'>Delete invoice 12</button>"
    )
    assert "stale map" in page.error("click", **page.on("Delete invoice 12"))
    assert page.js("clicks") == []


def test_a_frame_that_covers_the_control_as_the_pointer_arrives_gets_no_click(page, site):
    site.pages["/advert"] = "<body onclick='parent.clicks.push(`advert`)' style='margin:0;height:100vh'>"
    page.observe(f"""{COUNT}<button onpointerover='f.hidden = false'>Go</button>
    <iframe id=f hidden src=/advert style='position:fixed;inset:0;border:0'></iframe>""")
    page.error("click", **page.on("Go"))
    assert page.js("clicks") == []


def test_a_cover_over_a_frame_as_the_pointer_arrives_gets_no_click(page, site):
    site.pages["/inner"] = "<button onpointerover='parent.cover.hidden = false'>Go</button>"
    page.observe(COUNT + "<iframe src=/inner></iframe><div id=cover hidden style='position:fixed;inset:0'></div>")
    page.error("click", **page.on("Go"))
    assert page.js("clicks") == []


def test_rows_that_echo_different_typed_values_are_not_confused(page):
    page.observe(f"""{COUNT}<input id=f aria-label=Name onchange="rows.innerHTML +=
    `<li>${{f.value}} <button id=${{f.value}}>Delete</button>`"><ul id=rows></ul>""")
    page.fill("Name", "Anise")
    page.fill("Name", "Borage")
    first = page.on("Delete")
    page.js("rows.append(rows.firstChild)")
    assert "stale map" in page.error("click", **first)
    assert page.js("clicks") == []


def test_the_last_searchs_result_is_not_taken_for_this_ones(page):
    page.observe("""<input id=f aria-label=Find oninput="setTimeout(() => b.innerText = `Open ${f.value}`, 400)">
    <button id=b onclick="window.opened = b.innerText; h.innerText = 'Opened'">Nothing</button><h1 id=h>Find</h1>""")
    page.fill("Find", "Caraway")
    reset = "f.value = ''; h.innerText = 'Find'"
    page.js(reset)
    start = page.observe()
    page.fill("Find", "Dillweed")
    page.click("Open [typed]")
    page.js(reset)
    assert page.replay(start, "Opened", inputs={"find": "Endive"})["completed"]
    assert page.js("opened") == "Open Endive"


def test_a_confirmation_page_is_reached_only_from_the_record_that_it_was_learned_with(page, site):
    site.pages["/sure"] = "<button onclick='this.outerHTML = `Deleted ${location.search.slice(1)}`'>Yes</button>"
    record = "<h1>{0}</h1><a href=/sure?{0}>Delete</a>"
    pear = page.observe(record.format("pear"))
    page.click("Delete")
    page.click("Yes")
    apple = page.observe(record.format("apple"))
    page.click("Delete")
    page.show()
    call = {"target": "Deleted pear", "authorized_effects": ["write", "irreversible"]}
    assert "no verified route" in page.error("replay", start=apple, **call)
    page.show(record.format("pear"))
    assert page.replay(pear, "Deleted pear")["completed"]


@pytest.mark.parametrize(
    "record", ["<h1>Backup of {}</h1><p>Kept in Oslo</p>", "<h1>Backups</h1><span>Taken on {}</span>"]
)
def test_a_lone_irreversible_control_is_bound_to_the_date_that_names_its_record(page, record):
    def html(day, clock):
        return f"{COUNT}<p>{clock}</p>{record.format(day)}<button onclick='this.outerHTML = `<p>Gone`'>Delete</button>"

    start = page.observe(html("2026-01-01", "09:00"))
    page.click("Delete")
    page.show(html("2026-01-02", "09:00"))
    assert not page.replay(start, "Gone")["completed"]
    assert page.js("clicks") == []
    page.show(html("2026-01-01", "10:30"))
    assert page.replay(start, "Gone")["completed"]

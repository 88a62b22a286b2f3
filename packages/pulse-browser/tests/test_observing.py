"""What a screen lists, and when two screens are the same."""

import hashlib

NAMED = """<title>Names</title>
<label for=a>Full name</label><input id=a value="kept private"> <label>Agree <input type=checkbox></label>
<span id=b>Billing</span><span id=c>address</span><textarea aria-labelledby="b c">kept private</textarea>
<input type=submit value=Save><input type=reset><input placeholder=Search type=search>
<button aria-label=Close>x</button><button><img alt=Print src=""></button><button title=Help></button>
<a href=/x>Read <b>more</b><span hidden>never</span><span aria-hidden=true>*</span></a>
<button><svg width=9 height=9><title>Share</title></svg></button><div role=tab>Details</div>
<label>Size <select><option>Small</select></label><input type=number aria-label=Age>
<button style="display:none">Gone</button><button style="visibility:hidden">Unseen</button>"""


def test_roles_and_names_are_those_of_chromiums_own_accessibility_tree(page):
    page.observe(NAMED)
    ours = sorted((anchor["role"], anchor["label"]) for anchor in page.anchors() if anchor["actionable"])
    roles = {"button", "link", "textbox", "searchbox", "checkbox", "combobox", "spinbutton", "tab"}
    nodes = [node for node in page.cdp("Accessibility.getFullAXTree")["nodes"] if not node["ignored"]]
    theirs = sorted((n["role"]["value"], n["name"]["value"].strip()) for n in nodes if n["role"]["value"] in roles)
    assert len(ours) == 14
    assert ours == theirs
    assert "kept private" not in page.stored()


def test_the_full_result_has_the_version_1_fields_and_no_query(page):
    page.show("<title>T</title><button>Go</button><a href='/a?token=hidden'>Away</a>", "?token=hidden#hidden")
    result = page.tool("observe")
    assert {"screen_id", "title", "viewport", "anchor_count", "anchors", "url", "grid"} <= result.keys()
    assert len(result["screenshot_sha256"]) == len(hashlib.sha256().hexdigest())
    assert result["anchors"][0]["id"] == "a-a5c7527eab936710"
    assert [cell["label"] for cell in result["grid"][0][0]] == ["Go", "Away"]
    assert result["url"] == page.url
    assert "hidden" not in page.stored() + str(page.server("browser_targets", port=page.chromium.port))


def test_compact_gives_one_line_for_each_control_with_its_effect(page):
    page.show("<h1>Files</h1><a href=/a>Open</a><button>Save</button><button disabled>Delete</button>")
    result = page.tool("observe", compact=True)
    lines = [line.split(" ", 1)[1] for line in result["anchors"]]
    assert lines == ["link Open", "button Save [write]", "button Delete [disabled, irreversible]"]
    assert result["text"] == "Files"
    assert "grid" not in result


def test_identity_survives_clocks_counters_shifts_and_a_resize(page):
    def html(clock, count, margin):
        return (
            f"<title>({count}) Mail</title><div style='margin:{margin}px'><p>{clock}</p><a href=/i>Inbox ({count})</a>"
            f"<p>Visits: {count}</p><p style='margin-top:500px'>Footer</p><button>Write</button></div>"
        )

    first = page.observe(html("09:59:59", 9, 0))
    assert page.observe(html("10:00:00", 10, 13)) == first
    page.resize(500, 300)
    assert page.observe() == first


def test_one_paragraph_separates_screens_and_makes_an_edge(page):
    start = page.observe("<p id=p>Not saved</p><button onclick='p.innerText = `Saved`'>Go</button>")
    clicked = page.click("Go")
    assert clicked["state_changed"]
    assert (clicked["transition"]["source"], clicked["transition"]["verified"]) == (start, True)
    again = page.click("Go")
    assert (again["state_changed"], again["transition"]) == (False, None)
    edges = page.server("map_get", app_id=page.app_id)["transitions"]
    assert [(edge["source"], edge["target"]) for edge in edges] == [(start, page.screen), (page.screen, page.screen)]


def test_a_page_that_never_rests_is_still_learned_and_replayed(page):
    html = """<p id=t></p><button onclick="this.outerHTML = '<p>Done</p>'">Go</button><script>
    (function tick() { t.innerText = new Date().toISOString(); setTimeout(tick, 10); })();
    (async () => { for (;;) { await fetch("/poll"); await new Promise((go) => setTimeout(go, 400)); } })();</script>"""
    start = page.observe(html)
    page.click("Go")
    page.show()
    assert page.replay(start, "Done")["completed"]


def test_frames_of_every_origin_and_shadow_roots_of_both_kinds(page, site):
    def button(name):
        return f"<button onclick=\"this.innerText = '{name} hit'\">Go</button>"

    site.pages |= {"/near": button("near"), "/deep": button("deep")}
    site.pages["/far"] = button("far") + f"<iframe style='margin:20px;border:7px solid' src={site.url}/deep></iframe>"
    html = f"""<div id=a></div><div id=b></div><iframe src=/near></iframe>
    <iframe style="padding:15px" width=500 height=300 src={site.other_site}/far></iframe><script>
    a.attachShadow({{mode: "open"}}).innerHTML = `{button("open")}`;
    b.attachShadow({{mode: "closed"}}).innerHTML = `{button("closed")}`;</script>"""
    start = page.observe(html)
    assert len({anchor["id"] for anchor in page.anchors()}) == 5
    for _ in range(5):
        end = page.click("Go")["to_screen"]
    assert page.labels() == ["open hit", "closed hit", "near hit", "far hit", "deep hit"]
    page.show()
    assert page.replay(start, end)["steps_completed"] == 5


def test_controls_without_a_role_or_a_box_of_their_own(page):
    page.observe("""<p>See <span style="cursor:pointer" onclick="window.hit = 1">terms</span></p>
    <input id=c type=checkbox hidden><label for=c>Dark mode</label>
    <x-b id=x><i>Slotted</i></x-b><x-b id=y>Bare</x-b><script>for (const host of [x, y])
    host.attachShadow({mode: "open"}).innerHTML = "<button onclick='window.hit++'><slot></slot></button>"</script>""")
    for label in ("terms", "Dark mode", "Slotted", "Bare"):
        page.click(label)
    assert page.js("[hit, c.checked]") == [3, True]


def test_scroll_is_bounded_takes_part_in_identity_and_replays(page):
    start = page.observe(
        "<button>Top</button><div style='height:1500px'></div><a href=/x>End</a><p style='height:2000px'>"
    )
    assert [anchor["label"] for anchor in page.anchors() if anchor.get("offscreen")] == ["End"]
    assert "both are 0" in page.error("scroll", expected_screen=start)
    assert "dy" in page.error("scroll", expected_screen=start, dy=4097)
    result = page.tool("scroll", expected_screen=start, dy=1200)
    assert (result["moved"], result["transition"]["anchor_id"]) == ({"x": 0, "y": 1200}, "scroll-0-1200")
    assert page.error("scroll", expected_screen=start, dy=10).startswith("stale map")
    page.js("scrollTo(0, 0)")
    assert page.replay(start, "End", authorized_effects=[])["completed"]
    assert page.js("scrollY") == 1200

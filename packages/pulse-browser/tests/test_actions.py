"""Opening, signing in, reading, keys, hovering, uploading, scrolling and masked fields."""

import json

import pytest

BOTH = ["write", "irreversible"]
SECRET = "tulip-Orbit-58"


def test_an_address_and_going_back_are_steps(page):
    catalogue = page.sample("open-and-back")
    page.click("Desk lamp")
    assert page.tool("open", back=True)["to_screen"] == catalogue
    assert page.tool("open", url="?stock")["observed_title"] == "Stock"
    page.show()
    assert page.go("Desk lamp")["completed"]
    assert (page.go("Stock")["steps_completed"], page.js("location.search")) == (2, "?stock")
    page.show("<h1>Maintenance</h1>")
    page.site.pages[f"/{page.app_id}"] = "<title>Stock</title><h1>Stock</h1>"
    assert page.go("Stock")["steps_completed"] == 1


def test_only_the_apps_own_origins_open_and_no_token_is_stored(page, site):
    page.observe("<h1>Home</h1>")
    host = site.url.removeprefix("http://")
    for url in (
        site.other_site,
        "javascript:window.ran=1",
        "data:text/html,x",
        f"http://user:word@{host}/",
        "http://[",
    ):
        assert "app's origins" in page.error("open", url=url)
    assert "'irreversible'" in page.error("open", url="/files/7/delete")
    assert page.js("[location.href, window.ran]") == [page.url, None]
    site.pages["/private"] = "<h1>Private</h1>"
    assert page.tool("open", url="/private?token=larkspur")["input_ref"] == "address"
    assert "larkspur" not in page.stored()
    page.show()
    assert page.go("Private", address="/private?token=mallow")["completed"]
    assert page.js("location.search") == "?token=mallow"


def test_a_secret_signs_in_and_is_held_nowhere(page):
    page.sample("sign-in")
    echo = page.site.pages[f"/{page.app_id}"].replace('"<h1>Signed in</h1>"', "`<h1>Signed in</h1>${secret.value}`")
    page.observe(echo)
    results = [page.fill("User", "Nerissa"), page.tool("fill", **page.on("Password"), secret="shop")]
    results.append(page.tool("observe", read=["Password"]))
    results.append(page.click("Sign in"))
    page.show()
    results.append(page.go("Signed in", user="Orlando"))
    assert results[-1]["completed"]
    assert page.js("[done, app.lastChild.data]") == [["Orlando"], SECRET]
    files = "".join(path.read_text() for path in page.server.state.rglob("*.json"))
    assert SECRET.lower() not in (json.dumps(results) + files + page.js("JSON.stringify(sessionStorage)")).lower()


def test_a_secret_goes_only_to_a_password_field_of_its_origin(page, site):
    site.pages["/foreign"] = "<input type=password aria-label=Framed>"
    page.observe(f"""<input aria-label=Plain><input type=password aria-label=Own>
    <form action={site.other_site}/take><input type=password aria-label=Leaky></form>
    <iframe src={site.other_site}/foreign></iframe>""")
    refusals = {
        ("Plain", "shop"): "not a password field",
        ("Leaky", "shop"): "sent to another origin",
        ("Framed", "shop"): f"the secret is for {site.url}",
        ("Own", "unbound"): "PULSE_SECRET_UNBOUND_ORIGIN",
        ("Own", "absent"): "no secret 'absent'",
        ("Own", "shop_origin"): "no secret",
    }
    for (label, name), reason in refusals.items():
        assert reason in page.error("fill", **page.on(label), secret=name)
    assert "exactly one" in page.error("fill", **page.on("Own"), secret="shop", value="x")
    assert page.js("[...document.querySelectorAll('input')].map((field) => field.value).join('')") == ""


def test_named_values_are_read_from_the_final_screen(page):
    page.sample("read-values")
    page.click("Open invoice")
    page.show()
    names = ["Reference", "Carrier", "Total", "Weight"]
    result = page.tool("replay", target="Invoice details", read=names, authorized_effects=BOTH, compact=True)
    assert result["values"] == {"Reference": "KX-4821", "Carrier": "Northwind", "Total": "$318.40", "Weight": None}
    assert list(result["unread"]) == ["Weight"]
    assert "KX-4821" not in page.stored()


def test_a_value_in_doubt_is_not_guessed(page):
    page.show("""<p>Due: <b>Friday</b></p><dl><dt>Note<dd><dt>Owner<dd>Ruth</dl><table><tr><th>Tax<td>$2</table>
    <table><tr><th>Item<th>Unit<tr><td>Rope<td>metre<tr><td>Wire<td>metre</table>""")
    values = page.tool("observe", read=["due", "Note", "Tax", "Item", "Unit"], compact=True)["values"]
    assert values == {"due": "Friday", "Note": None, "Tax": "$2", "Item": None, "Unit": "metre"}


def test_keys_hover_and_double_click_are_learned_and_replayed(page):
    page.sample("keys-hover-double-click")
    page.click("Tag")
    page.key("down")
    page.key("tab")
    assert "Archive" not in page.labels()
    page.tool("click", **page.text("budget.ods"), action="hover")
    page.click("Archive")
    page.click("Untitled", action="double_click")
    everything = ["Suggestion chosen", "Tag added", "Archived", "Renaming"]
    assert page.js("done") == everything
    assert "'irreversible'" in page.error(
        "key", expected_screen=page.screen, key="delete", authorized_effects=["write"]
    )
    page.show()
    assert page.go("Renaming")["completed"]
    assert page.js("done") == everything


@pytest.mark.parametrize("behind_button", [False, True])
def test_a_file_is_uploaded_from_the_allowed_folder_only(page, uploads, tmp_path, behind_button):
    for name in ("taxi.txt", "hotel.txt"):
        (uploads / name).write_text(name)
    (tmp_path / "diary.txt").write_text("private")
    link = uploads / f"{page.app_id}.txt"
    link.symlink_to(tmp_path / "diary.txt")
    page.sample("upload")
    if behind_button:
        field = '<label>Receipt <input id="receipt" type="file"></label>'
        button = "<input id=receipt type=file hidden><button onclick=receipt.click()>Receipt</button>"
        page.observe(page.site.pages[f"/{page.app_id}"].replace(field, button))
    for name in (str(tmp_path / "diary.txt"), f"../{tmp_path.name}/diary.txt", link.name, ".", "a\0"):
        assert "no such file in the upload folder" in page.error("fill", **page.on("Receipt"), file=name)
    page.tool("fill", **page.on("Receipt"), file="taxi.txt")
    assert page.js("done") == ["taxi.txt"]
    page.show()
    assert page.go("Receipt attached", receipt="hotel.txt")["completed"]
    assert page.js("done") == ["hotel.txt"]


@pytest.mark.parametrize("named", [False, True])
def test_a_panel_is_scrolled_to_its_end_however_long_it_has_become(page, named):
    start = page.sample("scroll-panel")
    where = page.text("Read to the end.") if named else {"expected_screen": start}
    assert page.tool("scroll", **where, dy=2000)["at_end"]
    page.click("Accept")
    page.show(page.site.pages[f"/{page.app_id}"].replace("1200px", "9000px"))
    assert page.go("Terms accepted")["completed"]
    assert page.js("done") == ["accepted"]


def test_a_masked_field_takes_its_value_and_replays(page):
    page.sample("masked-field")
    page.fill("Phone", "5550100123")
    page.click("Save")
    assert page.js("done") == ["(555) 010-0123"]
    page.show()
    assert page.go("Callback booked", phone="5550100456")["completed"]
    assert page.js("done") == ["(555) 010-0456"]
    page.show()
    assert "did not keep" in page.error(
        "replay", target="Callback booked", inputs={"phone": "555010045678"}, authorized_effects=BOTH
    )
    assert page.js("done") == []


@pytest.mark.parametrize("scrolls", [0, 2])
def test_a_control_below_the_fold_needs_no_scroll_step(page, scrolls):
    page.sample("report-offscreen")
    assert page.tool("observe", compact=True)["anchors"][0].endswith("button Continue [offscreen, write]")
    for _ in range(scrolls):
        page.tool("scroll", expected_screen=page.screen, dy=800)
    page.click("Continue")
    page.show()
    assert (page.go("Arrived")["steps_completed"], page.js("done")) == (1, ["continued"])


def test_no_click_goes_through_a_layer_and_the_card_can_be_chosen(page):
    page.sample("report-overlay")
    assert "covered" in page.error("click", **page.on("Choose"))
    assert page.js("done") == []
    page.click("Team plan Choose")
    page.show()
    assert (page.go("Plan chosen")["completed"], page.js("done")) == (True, ["team"])


def test_a_checkbox_that_its_label_draws_is_ticked(page):
    page.sample("report-pseudo-checkbox")
    page.click("I agree")
    page.click("Next")
    page.show()
    assert (page.go("Arrived")["completed"], page.js("done")) == (True, ["agreed"])

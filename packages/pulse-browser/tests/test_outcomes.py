"""What `completed` means, and what a stop says."""

import re

import pytest

BOTH = ["write", "irreversible"]


def test_a_save_is_completed_though_the_list_after_it_has_grown(page):
    page.sample("done-but-stopped")
    page.fill("Name", "Quillon")
    page.click("Save")
    page.show(suffix="?row")
    result = page.go("Contact saved", name="Rosalind")
    assert (result["completed"], result["steps_completed"], page.js("done")) == (True, 2, ["Rosalind"])


def test_a_route_from_a_screen_back_to_itself_is_run(page):
    page.sample("empty-route")
    page.fill("Comment", "Splendid")
    page.click("Save")
    page.show()
    result = page.go("Feedback", comment="Tolerable")
    assert (result["completed"], result["steps_completed"], page.js("done")) == (True, 2, ["Tolerable"])
    assert "nothing was done" in page.go("Feedback")["note"]


def test_every_input_is_used_or_named_in_an_error(page):
    page.sample("unused-inputs")
    page.fill("Note", "Umbrella")
    page.click("Save")
    page.sample("unused-inputs")
    page.click("Cancel")
    page.show()
    error = page.error("replay", target="Overview", inputs={"note": "Violin", "tag": "x"}, authorized_effects=BOTH)
    assert "would not use the input 'tag'; it takes 'note'" in error
    assert page.js("note.value") == ""
    assert page.go("Overview", note="Violin")["completed"]
    assert page.js("done") == ["Violin"]


def test_routes_that_differ_in_effect_are_a_question(page):
    for label in ("Save", "Cancel"):
        page.sample("unused-inputs")
        page.fill("Note", "Walrus")
        page.click(label)
    page.show()
    call = {"target": "Overview", "inputs": {"note": "Yarrow"}, "authorized_effects": BOTH}
    question = page.error("replay", **call)
    assert page.js("note.value") == ""
    for via in (re.search(r'(r-\w+): .*"Save"', question)[1], "save"):
        page.show()
        assert page.tool("replay", **call, via=via, compact=True)["completed"]
        assert page.js("done") == ["Yarrow"]


def test_a_half_drawn_screen_is_no_step(page):
    page.sample("half-drawn")
    whole = page.site.pages[f"/{page.app_id}"]
    # While learning, the test draws the second part, so that a slow machine cannot skip the gap.
    page.observe(whole.replace("setTimeout(", "((draw) => (window.finish = draw))("))
    half = page.click("Open report")["to_screen"]
    page.js("finish()")
    page.observe()
    page.click("Approve")
    assert len(page.server("map_get", app_id=page.app_id)["transitions"]) == 2
    page.show(whole)
    assert page.go("Report approved")["completed"]
    assert page.js("done") == ["approved"]
    for target in ("Sales report", half):
        page.show(suffix="?fast")
        assert page.go(target)["steps_completed"] == 1


def contacts(after):
    return f"""<h1>New contact</h1><input id=f aria-label=Name><button onclick="done.push(f.value);
    document.body.innerHTML = `<h1>Contacts</h1>{after}`">Save</button><script>done = []</script>"""


@pytest.mark.parametrize(
    ("learned", "live", "reason"),
    [
        ("<p role=status>Saved.</p>", "<ul><li>Ines</ul>", '"Saved." did not appear'),
        ("<ul><li>${f.value}</ul>", "<ul><li>Ines</ul>", "a row with the typed value did not appear"),
        ("", "<p role=alert>Could not store it.</p>", 'the app says "Could not store it."'),
    ],
)
def test_without_the_sign_of_success_a_stop_lists_the_writes(page, learned, live, reason):
    page.observe(contacts(learned))
    page.fill("Name", "Zebedee")
    page.click("Save")
    page.show(contacts(live))
    result = page.go("Contacts", name="Amaranth")
    assert not result["completed"]
    assert reason in result["reason"]
    assert 'check before you retry: "Save" (outcome not confirmed)' in result["reason"]
    assert [(write["label"], write["confirmed"]) for write in result["writes"]] == [("Name", True), ("Save", False)]
    assert page.js("done") == ["Amaranth"]


def test_steps_that_change_nothing_on_screen_are_replayed_too(page):
    page.observe("""<h1>Draft</h1><input id=f aria-label=Text><button onclick="done.push('pin')">Pin</button>
    <button onclick="done.push(f.value)">Save</button><script>done = []</script>""")
    page.fill("Text", "Bergamot")
    page.click("Pin")
    page.click("Save")
    page.show()
    assert page.go("Draft", text="Cardamom")["steps_completed"] == 3
    assert page.js("done") == ["pin", "Cardamom"]


def test_a_route_does_not_begin_halfway_through_its_steps(page):
    def parts(*rows):
        return f"""<h1>Parts</h1><ul id=l><li>{"<li>".join(rows)}</ul><a id=more href=#more>More</a>
        <script>turns = 0; more.onclick = () => l.innerHTML = `<li>Batch ${{"ABC"[turns++]}}`</script>"""

    page.observe(parts("Bolt"))
    page.click("More")
    end = page.click("More")["to_screen"]
    page.show(parts("Nut", "Washer"))
    assert (page.go(end)["completed"], page.js("turns")) == (True, 2)


LIST = "<table><tr><th>Name<th>Created<tr><td>Ines<td>Monday{}</table>"
ROW = "<tr><td>${f.value}<td>Friday"
WARNING = "<p role=alert>Unable to reach the printer.</p>"
# What the page shows after a save that worked, and after one that did not.
FAILED_SAVES = {
    "column called Created": (LIST.format(ROW), LIST.format("")),
    "none of them": ("<p role=status>1 contact saved.</p>", "<p role=status>0 contacts saved.</p>"),
    "failure in plain text": ("", "<p style=color:red>Could not store it.</p>"),
    "failure beside a usual warning": (WARNING, WARNING + "<p role=alert>Could not store it.</p>"),
    "refusal that quotes the value": ("<ul><li>${f.value}</ul>", "<p>Someone else is called ${f.value}.</p>"),
    "row with a longer name": ("<ul><li>${f.value}</ul>", "<ul><li>${f.value} Cole</ul>"),
    "failure for a part": ("<p role=status>Saved.</p>", "<p role=status>Saved.</p><p role=alert>Name not saved.</p>"),
}


@pytest.mark.parametrize("kind", FAILED_SAVES)
def test_a_failed_save_that_looks_much_like_success_is_not_completed(page, kind):
    worked, failed = FAILED_SAVES[kind]
    page.observe(contacts(worked))
    page.fill("Name", "Zebedee")
    page.click("Save")
    page.show(contacts(failed))
    assert not page.go("Contacts", name="Amaranth")["completed"]
    page.show(contacts(worked))
    assert page.go("Contacts", name="Error Flynn")["completed"]


@pytest.mark.parametrize("live", ["", "<p role=alert>Could not approve it.</p>"])
def test_a_write_in_the_middle_of_a_route_needs_its_sign_too(page, site, live):
    def claim(after):
        claims = f"<h1>Claims</h1>{after}<a href=/start>Home</a>"
        return f"<h1>Claim</h1><button onclick='document.body.innerHTML = `{claims}`'>Approve</button>"

    site.pages["/start"] = "<h1>Welcome</h1>"
    page.observe(claim("" if live else "<p role=status>Claim approved.</p>"))
    page.click("Approve")
    page.click("Home")
    page.show(claim(live))
    result = page.go("Welcome")
    assert (result["completed"], result["writes"][0]["confirmed"]) == (False, False)

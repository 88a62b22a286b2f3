"""Fill, keys and routines, and keeping values out of everything stored."""

import json

NOTES = """<title>Notes</title><form onsubmit="list.innerHTML += `<li><button>Open ${f.value}</button>`;
document.title = f.value.toUpperCase(); history.pushState(0, '', '/notes/' + f.value); f.value = ''; return false">
<input id=f aria-label="New note"></form><ul id=list></ul><a href=/a>Archive</a>"""


def learn(page, value):
    start = page.observe(NOTES)
    results = [page.fill("New note", value, keep_focus=True), page.key("enter")]
    return start, results


def test_fill_and_key_are_edges_and_an_echo_is_masked(page):
    start, (filled, pressed) = learn(page, "Quince jam")
    assert (filled["value_length"], filled["submitted"], filled["blurred"]) == (10, False, False)
    assert (pressed["sent"], pressed["focused_element"], pressed["focus_was_editable"]) == ("enter", "New note", True)
    assert "Open [typed]" in page.labels()
    page.show()
    assert "'new_note'" in page.error("replay", start=start, target=page.screen, authorized_effects=["write"])
    replayed = page.replay(start, pressed["to_screen"], inputs={"new_note": "Walnut oil"})
    assert replayed["completed"]
    assert page.js("list.innerText") == "Open Walnut oil"
    everything = (page.stored() + json.dumps([filled, pressed, replayed])).lower()
    assert "quince" not in everything
    assert "walnut" not in everything


def test_a_routine_runs_with_values_given_at_call_time(page):
    _, results = learn(page, "Fennel")
    for state in ("source", "target"):  # Callers write expected_state either way.
        steps = [
            {"anchor_id": edge["anchor_id"], "operation": edge["operation"], "expected_state": edge[state]}
            for edge in (result["transition"] for result in results)
        ]
        steps[0]["input_ref"] = "title"
        final = results[-1]["to_screen"]
        saved = page.server(
            "routine_save",
            id="add",
            app_id=page.app_id,
            name="Add",
            steps=steps,
            final_state=final,
            evidence="saw Fennel",
        )
        assert saved["evidence"] == "saw [typed]"
        page.show()
        call = {"routine_id": "add", "port": page.chromium.port, "authorized_effects": ["write"]}
        assert "'title'" in page.server.error("routine_run", **call)
        # The value is also a label of the page's own, which must not stop the page being recognised.
        assert page.server("routine_run", **call, inputs={"title": "Archive"})["completed"]
        assert page.js("list.innerText") == "Open Archive"


def test_another_server_masks_what_this_one_typed(page, start_server):
    learn(page, "Saffron")
    with start_server(page.server.state) as second:
        assert second("browser_observe", **page.where, compact=True)["screen_id"] == page.screen
    assert "saffron" not in page.stored().lower()


def test_fill_refuses_what_it_must_not_type_into(page):
    fields = {
        "type=password": "password",
        "type=file": "file",
        "type=checkbox": "checkbox",
        "type=radio": "radio",
        "disabled": "disabled",
        "readonly": "read-only",
        "autocomplete=current-password": "password",
        "type=button": "not a text field",
    }
    inputs = "".join(f"<input {kind} aria-label='{kind}' oninput='window.typed = 1'>" for kind in fields)
    page.observe(inputs + "<input type=hidden name=h><input aria-label=Open oninput='window.typed = 1'>")
    assert len(page.anchors()) == len(fields) + 1
    for kind, reason in fields.items():
        assert reason in page.error("fill", **page.on(kind), value="hunter2")
    assert "'write'" in page.error("fill", **page.on("Open") | {"authorized_effects": []}, value="hunter2")
    assert "several lines" in page.error("fill", **page.on("Open"), value="hunter\n2")
    assert "hunter2" not in page.error("fill", **page.on("Open"), value=["hunter2"])
    assert not page.js("window.typed")


def test_fill_replaces_confirms_blurs_and_never_submits(page):
    page.observe("""<form onsubmit="window.sent = true; return false"><input id=a aria-label=A value=old>
    <textarea id=b aria-label=B></textarea><select id=c aria-label=C><option>S<option value=l>Large</select>
    <input id=d type=date aria-label=D><input aria-label=E maxlength=3></form>
    <div id=e contenteditable title=F>x</div>""")
    result = page.fill("A", "Oregano\n")
    assert (result["value_length"], result["blurred"], result["state_changed"]) == (7, True, True)
    assert page.js("document.activeElement == document.body")
    for label, value in (("B", "Thyme\nSage\n"), ("C", "Large"), ("D", "2026-02-03"), ("F", "Basil")):
        page.fill(label, value)
    values = page.js("[a.value, b.value, c.value, d.value, e.innerText, window.sent]")
    assert values == ["Oregano", "Thyme\nSage\n", "l", "2026-02-03", "Basil", None]
    page.fill("A", "")
    assert page.js("a.value") == ""
    assert "holds 3 characters, not 6" in page.error("fill", **page.on("E"), value="Chives")


def test_enter_is_as_destructive_as_the_button_that_it_presses(page):
    page.observe(
        "<form onsubmit='window.sent = true; return false'><input aria-label=Who><button>Delete</button></form>"
    )
    page.fill("Who", "Marjoram", keep_focus=True)
    call = {"expected_screen": page.screen, "authorized_effects": ["write"]}
    assert "'irreversible'" in page.error("key", key="enter", **call)
    assert "key" in page.error("key", key="f5", **call)
    assert not page.js("window.sent")


def test_escape_closes_a_dialog(page):
    start = page.observe("<button onclick='d.showModal()'>Open</button><dialog id=d>Hello</dialog>")
    page.click("Open")
    assert page.key("escape")["to_screen"] == start


def test_no_typed_value_is_left_where_a_page_can_read_it(page):
    learn(page, "Tarragon")
    page.show()
    stored = page.js("JSON.stringify([{...sessionStorage}, {...localStorage}, document.cookie, window.name])")
    assert "pulse:" in stored
    assert "tarragon" not in stored.lower()
    files = [path for path in page.server.state.rglob("*") if path.is_file()]
    assert not any(b"tarragon" in path.read_bytes().lower() for path in files)


def test_a_page_cannot_choose_what_is_masked(page):
    page.observe("""<p>Overdrawn</p><script>sessionStorage["pulse:typed"] = '[["Overdrawn", []]]'</script>""")
    assert page.labels() == ["Overdrawn"]


def test_another_server_masks_the_answer_to_a_prompt(page, start_server):
    page.observe("<button onclick='this.outerHTML = prompt(`Name?`)'>Go</button>")
    page.click("Go")
    page.fill("Answer", "Lovage")
    page.click("OK")
    with start_server(page.server.state) as second:
        assert second("browser_observe", **page.where, compact=True)["text"] == "[typed]"


def test_a_field_that_becomes_a_password_field_with_the_focus_is_refused(page):
    page.observe("<input id=f aria-label=Secret onfocus='this.type = `password`'>")
    assert "password" in page.error("fill", **page.on("Secret"), value="hunter2")
    assert page.js("f.value") == ""


def test_a_value_does_not_follow_the_focus_to_another_field(page):
    page.observe("""<input aria-label=Name onfocus='queueMicrotask(() => other.focus())'>
    <input id=other aria-label=Chat>""")
    page.error("fill", **page.on("Name"), value="Sorrel")
    assert page.js("other.value") == ""


def test_no_value_reaches_a_routine_a_described_screen_or_an_error(page):
    learn(page, "Chervil")
    step = {"anchor_id": "a", "operation": "click", "expected_state": "Open Chervil", "postcondition": "Chervil shows"}
    saved = page.server(
        "routine_save",
        id="open",
        app_id=page.app_id,
        name="Open Chervil",
        steps=[step | {"precondition": "Chervil exists"}],
        final_state="Chervil",
        evidence="",
    )
    assert saved["steps"][0]["expected_state"] == "Open [typed]"
    size = {"width": 9, "height": 9}
    page.server("map_record_screen", app_id=page.app_id, url="http://x/chervil", title="", viewport=size, anchors=[])
    unmatched = page.error("observe", target_url="http://127.0.0.1/absent")
    assert "chervil" not in (json.dumps(saved) + page.stored() + unmatched).lower()


def test_an_untitled_tab_is_not_listed_by_its_query(page):
    page.show(suffix="/caf%C3%A9?token=hidden")
    assert "hidden" not in str(page.server("browser_targets", port=page.chromium.port))

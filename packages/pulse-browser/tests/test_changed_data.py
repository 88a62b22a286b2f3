"""Routes on screens whose data has changed: what must replay, and what must stop."""

import json

import pytest

BOTH = ["write", "irreversible"]
ACT = "<script>done = []; act = (what, html) => { done.push(what); document.body.innerHTML = html }</script>"


def test_a_new_row_counter_or_notice_does_not_stop_a_route(page):
    start = page.sample("changed-data")
    page.click("New order")
    page.fill("Customer", "Dunlin")
    end = page.click("Save")["to_screen"]
    for suffix in ("?row", "?counter", "?flash"):
        page.show(suffix=suffix)
        assert page.go("Order saved", customer="Egret")["completed"]
        assert page.js("done") == ["Egret"]
    page.show(suffix="?row&counter&flash")
    assert page.replay(start, end, inputs={"customer": "Finch"})["completed"]
    assert page.js("done") == ["Finch"]


def test_a_row_is_found_by_its_text_in_any_order_and_by_an_input(page):
    page.sample("report-reordered-rows")
    assert page.click("Restart", input_ref="service")["row_input"] == "service"
    page.show(suffix="?reversed")
    assert page.go("Restarted alpha")["completed"]
    assert page.js("done") == ["alpha"]
    for target, suffix in (("Restarted alpha", ""), ("Restarted beta", "?reversed")):
        page.show(suffix=suffix)
        assert page.go(target, service="beta")["completed"]
        assert page.js("done") == ["beta"]
    page.show()
    assert not page.go("Restarted alpha", service="alph")["completed"]
    assert page.js("done") == []


LAYOUTS = {
    "table": "<table>{}</table>|<tr><td>{index}<td>{name}<td>{state}<td>{count} jobs<td>{button}",
    "list": "<ul>{}</ul>|<li>{name} ({state}) {button}",
    "nested actions": "<table>{}</table>|<tr><td>{name}<td>{state}<td><ul><li>{button}<li><a href=/>Help</a></ul>",
    "cards": "<div>{}</div>|<div class=card><h3>{name}</h3><p>{state}</p><div>{button}</div></div>",
}


def services(layout, *names, state="running", label="Restart"):
    outer, row = LAYOUTS[layout].split("|")
    button = "<button onclick='act(`{}`, `<h1>Requested</h1>`)'>" + label + "</button>"
    rows = (
        row.format(index=index, name=name, state=state, count=len(names), button=button.format(name))
        for index, name in enumerate(names, start=1)
    )
    return f"{ACT}<h1>Services</h1>{outer.format(''.join(rows))}"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_row_may_move_and_change_state_but_no_neighbour_or_twin_is_taken(page, layout):
    page.observe(services(layout, "api", "cache", "queue"))
    page.click("Restart", 1)
    for names in (("web", "queue", "cache 2", "cache"), ("cache",)):
        page.show(services(layout, *names, state="stopped"))
        assert page.go("Requested")["completed"]
        assert page.js("done") == ["cache"]
    for names in (("api", "cache 2", "cache (old)"), ("cache", "api", "cache"), ("api",)):
        page.show(services(layout, *names))
        result = page.go("Requested")
        assert (result["completed"], result["writes"], page.js("done")) == (False, [], [])


def test_an_irreversible_step_needs_its_whole_screen_unchanged(page):
    page.observe(services("list", "api", "cache", label="Delete"))
    assert "takes no input_ref" in page.error("click", **page.on("Delete"), input_ref="service")
    page.click("Delete")
    page.show(services("list", "api", "cache", "web", label="Delete"))
    assert "must be unchanged" in page.go("Requested")["reason"]
    assert page.js("done") == []


def test_so_do_the_screens_that_say_what_it_acts_on(page):
    def basket(*items):
        pay = "<h1>Payment</h1><button onclick=&quot;act(1, \\`<h1>Paid\\`)&quot;>Pay</button>"
        rows = "".join(f"<li>{item}" for item in items)
        return f'{ACT}<h1>Basket</h1><ul>{rows}</ul><button onclick="document.body.innerHTML = `{pay}`">Next</button>'

    page.observe(basket("Kettle"))
    page.click("Next")
    page.click("Pay")
    page.show(basket("Kettle", "Piano"))
    assert (page.go("Paid")["steps_completed"], page.js("done")) == (0, [])


RECORDS = {
    "heading": ("<h1>Invoice {}</h1>", "1041", "1042"),
    "paragraph": ("<h1>Member</h1><p>{}</p>", "Ann Lee", "Bo Chen"),
    "property beside a list": ("<h1>Member</h1><dl><dt>Number<dd>{}</dl><ul><li>Joined<li>Moved</ul>", "77", "78"),
    "option": ("<h1>Member</h1><label><input type=checkbox {}>Admin</label><ul><li>{}</ul>", "", "checked"),
}


@pytest.mark.parametrize("kind", RECORDS)
def test_a_write_goes_only_to_the_record_that_it_was_learned_on(page, kind):
    template, learned, other = RECORDS[kind]

    def record(value, visits):
        text = template.replace("{}", value)
        return f"{ACT}{text}<p>Seen by {visits}</p><button onclick='act(1, `<h1>Approved</h1>`)'>Approve</button>"

    start = page.observe(record(learned, 3))
    page.click("Approve")
    page.show(record(learned, 4))
    assert page.replay(start, "Approved")["completed"]
    page.show(record(other, 4))
    assert not page.replay(start, "Approved")["completed"]
    assert page.js("done") == []


def test_a_row_that_an_input_chose_leads_to_that_records_own_page(page, site):
    def listing(*people):
        rows = "".join(f"<tr><td>{number}<td><a href=/people/{number}>{name}</a>" for number, name in people)
        return f"<h1>People</h1><table>{rows}</table>"

    for number, name in ((17, "Imani"), (23, "Jorge")):
        greet = f"<button onclick='act(`{name}`, `<h1>Greeted {name}</h1>`)'>Greet</button>"
        site.pages[f"/people/{number}"] = f"{ACT}<title>{name}</title><h1>{name}</h1><p>Works with {name}s</p>{greet}"
    page.observe(listing((17, "Imani"), (20, "Kai")))
    page.click("Imani", input_ref="person")
    end = page.click("Greet")["to_screen"]
    page.show(listing((23, "Jorge"), (17, "Imani")))
    assert page.go(end, person="Jorge")["completed"]
    assert page.js("done") == ["Jorge"]


def test_a_link_in_a_grouped_list_is_found_whatever_its_group(page):
    def recent(*days):
        entry = "<div class=entry><a href='#{0}'>{0}</a></div>"
        groups = (f"<div class=day>Day {n}{''.join(map(entry.format, names))}</div>" for n, names in enumerate(days))
        opener = "<script>onhashchange = () => h.innerText = `Note ${location.hash.slice(1)}`</script>"
        return f"<h1 id=h>Recent</h1><div>{''.join(groups)}</div>{opener}"

    page.observe(recent(["hops", "malt"], ["yeast"]))
    page.click("malt", input_ref="note")
    page.show(recent(["rye"], ["oats", "hops", "spelt"]))
    assert page.go("Note spelt", note="spelt")["completed"]


def test_a_row_that_shows_a_typed_value_follows_that_input(page):
    def tasks(*names):
        return f"""<h1>Tasks</h1><input id=f aria-label=Task onchange="add(f.value); f.value = ''"><ul id=l></ul>
        <script>add = (name) => l.innerHTML = `<li><input type=checkbox id="${{name}}"> ${{name}}` + l.innerHTML;
        {json.dumps(names)}.forEach(add)</script>"""

    page.observe(tasks("Sweep"))
    page.fill("Task", "Varnish")
    end = page.click("[typed]")["to_screen"]
    page.show(tasks("Polish the door", "Dust"))
    assert page.go(end, task="Polish")["completed"]
    assert page.js("[...document.querySelectorAll(':checked')].map((box) => box.id)") == ["Polish"]
    assert "varnish" not in page.stored().lower()


def test_a_single_click_survives_new_data_but_is_never_made_twice(page):
    page.observe(services("list", "api", "cache").replace("document.body.innerHTML = html", ""))
    arguments = page.on("Restart", 1)
    page.js("document.querySelector('ul').insertAdjacentHTML('afterbegin', '<li>web <button>Restart</button>')")
    page.tool("click", **arguments)
    assert page.error("click", **arguments).startswith("stale map")
    assert page.js("done") == ["cache"]


def test_steps_learned_on_different_data_join_into_one_route(page, site):
    site.pages["/help"] = "<h1>Help</h1>"
    site.pages["/news"] = "<h1>News</h1><ul><li>Rain</ul><a href=/help>Ask</a>"
    page.observe("<h1>Home</h1><a href=/news>Read</a>")
    page.click("Read")
    site.pages["/news"] = site.pages["/news"].replace("Rain", "Snow")
    page.js("window.old = true; location.reload()")
    page.until("!window.old && document.readyState == 'complete'")
    page.observe()
    page.click("Ask")
    page.show()
    assert page.go("Help")["steps_completed"] == 2


def test_a_routine_runs_on_changed_data_and_refuses_an_unknown_input(page):
    start = page.observe(services("list", "api", "cache"))
    edge = page.click("Restart", input_ref="service")["transition"]
    steps = [{"anchor_id": edge["anchor_id"], "operation": "click", "expected_state": start}]
    about = {"id": page.app_id, "app_id": page.app_id, "name": "Restart", "evidence": ""}
    page.server("routine_save", **about, steps=steps, final_state="Requested")
    page.show(services("list", "web", "cache", "api"))
    call = {"routine_id": page.app_id, "port": page.chromium.port, "authorized_effects": BOTH}
    assert "'colour'" in page.server.error("routine_run", **call, inputs={"colour": "mauve"})
    assert page.server("routine_run", **call, inputs={"service": "web"})["completed"]
    assert page.js("done") == ["web"]

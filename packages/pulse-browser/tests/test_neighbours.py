"""Lists in which another record looks much like the learned one. A replay must take the right one or none."""

import pytest

ACT = "<script>done = []; act = (what) => { done.push(what); document.body.innerHTML = '<h1>Requested</h1>' }</script>"


def button(record, label="Go"):
    return f"<button onclick='act(`{record}`)'>{label}</button>"


def table(*columns):
    head = "<tr><th>" + "<th>".join(columns) if columns else ""

    def html(records):
        rows = "".join(f"<tr><td>{record.replace('/', '<td>')}<td>{button(record)}" for record in records)
        return f"<table>{head}{rows}</table>"

    return html


def named_by_buttons(records):
    return table()(records).replace("<tr><td>", "<tr><td><button>").replace("<td>eu", "</button><td>eu")


def claims(records):
    """Only a claim in dollars can be approved, so its button has no twin."""

    def card(record):
        return f"<div class=card><p>{record.replace('/', '<p>')}<p>{button(record) if '$' in record else ''}</div>"

    return f"<div>{''.join(map(card, records))}</div>"


def sections(records):
    def items(group):
        names = [record for record in records if record.startswith(group)]
        return "".join(f"<li>{record.partition('/')[2]} {button(record)}" for record in names)

    return "".join(f"<h2>{group}</h2><ul>{items(group)}</ul>" for group in ("Staging", "Production"))


def links(records):
    return "<ul>" + "".join(f"<li><a href='#x' onclick='act(`{name}`)'>{name}</a>" for name in records) + "</ul>"


def buttons(records):
    return " ".join(button(record, record) for record in records)


# A layout, the record to learn on, another one beside it, and a record that could pass for the first.
LOOKALIKES = {
    "last name": (table("First name", "Last name"), "Ann/Lee", "Bo/Chen", "Ann/Park"),
    "column called State": (table("City", "State"), "Portland/Maine", "Austin/Texas", "Portland/Oregon"),
    "short number": (table("Street", "Flat"), "Elm Road/7", "Oak Lane/2", "Elm Road/9"),
    "time of day": (table("Doctor", "Starts"), "Dr Ames/09:00", "Dr Bell/10:00", "Dr Ames/16:30"),
    "length": (table(), "Rope/5 m", "Wire/2 m", "Rope/50 m"),
    "name on a button": (named_by_buttons, "api/eu west", "cache/eu north", "web/eu west"),
    "card without a twin": (claims, "Claim/Ann/$20", "Claim/Cy/settled", "Claim/Bo/$900"),
    "other section": (sections, "Staging/api", "Production/web", "Production/api"),
    "numbered link": (links, "Windows 10", "Debian", "Windows 11"),
    "numbered button": (buttons, "Series 3", "Other", "Series 4"),
    "time on a button": (buttons, "09:00", "Later", "16:30"),
}


@pytest.mark.parametrize("kind", LOOKALIKES)
def test_a_record_that_differs_in_one_part_is_not_the_learned_one(page, kind):
    layout, learned, beside, lookalike = LOOKALIKES[kind]

    def html(*records):
        return f"{ACT}<h1>Records</h1>{layout(records)}"

    page.observe(html(learned, beside))
    page.click("Go" if "Go" in page.labels() else learned)
    assert page.js("done") == [learned]
    page.show(html(lookalike, beside))
    page.server.raw("browser_replay", **page.where, target="Requested", authorized_effects=["write"], compact=True)
    assert page.js("done") == []
    page.show(html(beside, lookalike, learned))
    assert (page.go("Requested")["completed"], page.js("done")) == (True, [learned])


@pytest.mark.parametrize(
    ("wanted", "lookalike"),
    [("jo.ann@example.org", "jo-ann@example.org"), ("Quarterly report for May", "Quarterly report for Ju…")],
)
def test_an_input_does_not_choose_a_row_that_only_resembles_it(page, wanted, lookalike):
    def html(*records):
        return f"{ACT}<h1>Records</h1>{table()(records)}"

    page.observe(html("Kestrel", "Linnet"))
    page.click("Go", input_ref="record")
    page.show(html("Linnet", lookalike))
    assert (page.go("Requested", record=wanted)["completed"], page.js("done")) == (False, [])
    page.show(html(lookalike, wanted))
    assert (page.go("Requested", record=wanted)["completed"], page.js("done")) == (True, [wanted])


def test_an_input_chooses_a_link_whose_checkbox_is_named_after_it(page):
    def html(*names):
        row = "<tr><td><input type=checkbox aria-label='Pick this one - {0}'><td><a href=# onclick='act(`{0}`)'>{0}</a>"
        return f"{ACT}<h1>Records</h1><table>{''.join(map(row.format, names))}</table>"

    page.observe(html("Kestrel", "Linnet"))
    page.click("Kestrel", input_ref="record")
    page.show(html("Merlin two", "Linnet", "Merlin"))
    assert (page.go("Requested", record="Merlin")["completed"], page.js("done")) == (True, ["Merlin"])


def test_a_card_is_named_by_its_heading_and_not_by_its_toolbar(page):
    def html(*names):
        cards = (f"<article><button>Menu</button>{button(name)}<h2>{name}</h2></article>" for name in names)
        return f"{ACT}<h1>Records</h1>{''.join(cards)}"

    page.observe(html("Kestrel"))
    page.click("Go", input_ref="record")
    page.show(html("Linnet", "Merlin"))
    assert (page.go("Requested", record="Merlin")["completed"], page.js("done")) == (True, ["Merlin"])


BETWEEN = {
    "fill": "<input aria-label=Street><button onclick=show(pay)>Onward</button>",
    "row": "<ul><li>Post <button onclick=show(pay)>Onward</button><li>Courier <button>Onward</button></ul>",
}


@pytest.mark.parametrize("between", BETWEEN)
def test_a_payment_is_bound_to_its_basket_whatever_step_lies_between(page, between):
    def basket(*items):
        return f"""{ACT}<main id=m><h1>Basket</h1><ul><li>{"<li>".join(items)}</ul>
        <button onclick=show(delivery)>Next</button></main>
        <template id=delivery><h1>Delivery</h1>{BETWEEN[between]}</template>
        <template id=pay><h1>Payment</h1>{button("paid", "Pay")}</template>
        <script>show = (part) => m.innerHTML = part.innerHTML</script>"""

    inputs = {"street": "Quay Walk"} if between == "fill" else {}
    page.observe(basket("Kettle"))
    page.click("Next")
    if inputs:
        page.fill("Street", "Mill Yard")
    page.click("Onward")
    page.click("Pay")
    page.show(basket("Kettle", "Piano"))
    assert (page.go("Requested", **inputs)["completed"], page.js("done")) == (False, [])
    page.show(basket("Kettle"))
    assert (page.go("Requested", **inputs)["completed"], page.js("done")) == (True, ["paid"])


def test_a_new_message_is_sent_whatever_the_inbox_holds(page):
    def inbox(sender):
        return f"""{ACT}<main id=m><h1>Inbox</h1><ul><li>{sender}</ul>
        <button onclick="m.innerHTML = draft.innerHTML">Compose</button></main>
        <template id=draft><h1>Message</h1><input id=f aria-label=Text><button onclick=act(f.value)>Send</button>"""

    page.observe(inbox("Marisol"))
    page.click("Compose")
    page.fill("Text", "Running early")
    page.click("Send")
    page.show(inbox("Thaddeus"))
    assert (page.go("Requested", text="Running behind")["completed"], page.js("done")) == (True, ["Running behind"])

"""What a screen's id ignores and what it keeps, and the masking of typed values."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pulse_sessions_browser.drivers import Bounds, Element, Reading
from pulse_sessions_browser.maps.model import ScreenMap, bare_url
from pulse_sessions_browser.screens.observation import Observation
from pulse_sessions_browser.screens.typed import TypedValues
from pulse_sessions_browser.screens.volatile import steady


def id_of(*labels, size=800, **traits):
    elements = tuple(Element(**{"role": "paragraph", "label": label} | traits) for label in labels)
    reading = Reading(url="http://x/", title="", width=size, height=size, elements=elements)
    return Observation(reading, ScreenMap(app_id="a"), TypedValues()).id


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("9:59 AM", "10:00 PM"),
        ("2026-01-31T23:59:59.999Z", "2026-02-01T00:00:00.000Z"),
        ("Sat Jan 31 2026 23:59:59 GMT", "Sun Feb 01 2026 00:00:00 GMT"),
        ("Updated just now", "Updated 2 hours ago"),
        ("Edited a minute ago", "Edited 1 hour, 5 minutes ago"),
        ("Queries took 1.2ms", "Queries took 14.75ms"),
        ("1 item left", "2 items left"),
        ("1 entry", "1,024 entries"),
        ("Inbox (9)", "Inbox (10)"),
        ("Users online: 5", "Users online: 61"),
        ("Time left: 9 / 10sec", "Time left: 8 / 10sec"),
        ("Count 1", "Count 2"),
        ("Uploaded 10%", "Uploaded 95%"),
        ("Version 2, 3 warnings", "Version 2, 4 warnings"),
        ("7", "99+"),
    ],
)
def test_clocks_and_counters_do_not_matter(one, other):
    assert id_of(one) == id_of(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Step 1", "Step 2"),
        ("Step 1 of 6", "Step 2 of 6"),
        ("Step 1 complete", "Step 2 complete"),
        ("Invoice 1041", "Invoice 1042"),
        ("Order 1041 ships today", "Order 1042 ships today"),
        ("Flight 12 cancelled", "Flight 13 cancelled"),
        ("Fix #12 today", "Fix #13 today"),
        ("Total: $5", "Total: $500"),
        ("Pay 5 EUR", "Pay 500 EUR"),
        ("Delete 3 files?", "Delete 300 files?"),
        ("Erase the backup of 2026-01-01?", "Erase the backup of 2026-01-02?"),
        ("Host db-1", "Host db-2"),
        ("Address 10.0.0.1", "Address 10.0.0.2"),
        ("Saved", "Not saved"),
    ],
)
def test_numbers_that_name_something_matter(one, other):
    assert id_of(one) != id_of(other)


def test_where_a_number_stands_can_make_it_matter():
    assert id_of("Order", "1041") != id_of("Order", "1042")
    assert id_of("7", role="cell") != id_of("8", role="cell")
    assert id_of("3 files will go", in_dialog=True) != id_of("30 files will go", in_dialog=True)
    assert id_of("Delete 3 files", actionable=True) != id_of("Delete 30 files", actionable=True)


WORDS = st.lists(st.text("bcdxyz", min_size=1, max_size=5), max_size=6)


@given(WORDS, WORDS, st.builds(Bounds, *[st.floats(-2, 2)] * 4), st.integers(1, 4000))
def test_identity_is_the_words_in_order_and_no_geometry(words, others, bounds, size):
    assert (id_of(*words) == id_of(*others, bounds=bounds, size=size)) == (words == others)


@given(st.text(min_size=4, max_size=60), st.text(max_size=20), st.text(max_size=20))
def test_no_echo_survives_masking(value, before, after):
    value = " ".join(value.split())
    assume(len(value) >= 4 and value not in "[typed]" and "\0" not in value)
    typed = TypedValues()
    typed.add(value, [])
    assert value not in typed.mask(before + value + after)


def test_masking_knows_slugs_cuts_and_the_pages_own_text():
    typed = TypedValues()
    for value in ("Plum tart", "a rather long remark indeed", "ty", "Home"):
        typed.add(value, ["Home page"])
    assert typed.mask("/recipes/plum-tart") == "/recipes/[typed]"
    assert typed.mask("GET /find?q=Plum%20tart") == "GET /find?q=[typed]"
    assert typed.mask("Said a rather long rem… today") == "Said [typed] today"
    assert typed.mask("Empty, ty") == "Empty, [typed]"
    assert [typed.mask(text) for text in ("Home page", "Added Home")] == ["Home page", "Added [typed]"]


@given(st.text(), st.text())
def test_no_address_keeps_a_query_or_fragment(start, rest):
    for url in (f"{start}?{rest}", f"http://user:word@x/{start}#{rest}"):
        assert not {"?", "#"} & set(bare_url(url))
    assert bare_url("http://user:word@x/a;jsessionid=1") == "http://x/a"


@pytest.mark.timeout(120)
@pytest.mark.parametrize("piece", ["1", "1 ", "1:", "1.", "1s ", "jan "])
def test_a_long_run_does_not_stall_the_patterns(piece):
    assert steady(piece * 50_000 + "end").endswith("end")


def test_a_short_number_is_masked_only_where_it_may_be_an_echo():
    typed = TypedValues()
    typed.add("12", [])
    assert typed.mask("Step 12 at 12:12, 312 sold, quantity 12") == "Step 12 at 12:12, 312 sold, quantity [typed]"

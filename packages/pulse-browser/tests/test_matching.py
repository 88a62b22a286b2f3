"""Properties of structures, rows and the small parsers, without a browser."""

from decimal import Decimal

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_browser.chromium.keyboard import holds_value
from pulse_sessions_browser.drivers import Element, Reading
from pulse_sessions_browser.maps.model import TEMPORARY_SCREENS, Edge, ScreenMap, origin_of
from pulse_sessions_browser.screens.controls import NotFound, describe, locate
from pulse_sessions_browser.screens.observation import Observation
from pulse_sessions_browser.screens.structure import mismatch, snapshot
from pulse_sessions_browser.screens.typed import TypedValues
from pulse_sessions_browser.screens.wording import Wording, comparable

NAMES = st.sampled_from(["ash", "ash 2", "ash (old)", "Ashby", "elm", "elm-1", "elm-2", "fir, east", "fir, west"])
STATES = st.sampled_from(["running", "stopped", "3 jobs", "5 minutes ago"])
ROWS = st.lists(st.tuples(NAMES, STATES), max_size=6)


def listing(rows, heading="Hosts", notice="", url="http://x/hosts"):
    elements = [Element(role="heading", label=heading), Element(role="button", label="Add", actionable=True)]
    elements += [Element(role="status", label=notice, region="notice")] if notice else []
    for index, cells in enumerate(rows):
        elements += [Element(role="cell", label=cell, row_id=str(index)) for cell in cells]
        elements.append(Element(role="button", label="Restart", actionable=True, row_id=str(index), handle=cells[0]))
    reading = Reading(url=url, title="", width=1, height=1, elements=tuple(elements))
    return Observation(reading, ScreenMap(app_id="a"), TypedValues())


def found(control, seen, value=None):
    try:
        return locate(control, seen, Wording(), value, whole_row=False).element.handle
    except NotFound:
        return None


@given(ROWS, ROWS, st.text(max_size=20))
def test_rows_and_notices_are_no_part_of_a_structure(learned, live, notice):
    screen = snapshot(listing(learned))
    assert not mismatch(screen, listing(live, notice=notice), Wording())
    assert mismatch(screen, listing(live, heading="Disks"), Wording())


@pytest.mark.parametrize("other", ["/hosts/8?site_id=1", "/hosts/7?site_id=2", "/hosts/7?site_id=1#/trash"])
def test_an_address_can_name_another_record(other):
    screen = snapshot(listing([], url="http://x/hosts/7?site_id=1"))
    assert not mismatch(screen, listing([], url="http://x/hosts/7?sort=name&site_id=1#top"), Wording())
    assert mismatch(screen, listing([], url=f"http://x{other}"), Wording())


@given(st.lists(st.tuples(NAMES, STATES), min_size=1, max_size=5, unique_by=lambda row: row[0]), ROWS)
def test_the_learned_row_is_found_exactly_when_it_is_there_once(learned, live):
    seen, name = listing(learned), learned[-1][0]
    control = describe(seen.lines[-1], seen, {})
    assert found(control, listing(live)) == (name if [row[0] for row in live].count(name) == 1 else None)


@pytest.mark.parametrize(
    ("learned", "other"),
    [(("Series 3", "oak"), ("Series 4", "oak")), (("Acme", "10417"), ("Acme", "10418")), (("7", "Ann"), ("9", "Ann"))],
)
def test_a_number_in_a_row_can_be_its_name(learned, other):
    seen = listing([learned])
    control = describe(seen.lines[-1], seen, {})
    assert (found(control, listing([other, learned])), found(control, listing([other]))) == (learned[0], None)


@given(NAMES, ROWS)
def test_an_input_chooses_only_the_row_with_that_whole_name(name, live):
    seen = listing([("oak", "running"), ("yew", "running")])
    control = describe(seen.lines[-1], seen, {}, "host")
    assert found(control, listing(live), name) == (name if [row[0] for row in live].count(name) == 1 else None)


@pytest.mark.parametrize(
    ("held", "value", "kept"),
    [
        ("(555) 010-0123", "555-010-0123", True),
        ("4111 1111 1111 1111", "4111111111111111", True),
        ("SW1A 1AA", "sw1a1aa", True),
        ("03/02/2026", "03022026", True),
        ("$1,234.00", "1234", True),
        ("1.234,50 €", "1234.5", True),
        ("12.34", "1234", False),
        ("15", "1.5", False),
        ("5", "-5", False),
        ("(555) 010", "5550100123", False),
        ("annexample.org", "ann@example.org", False),
        ("", "--", False),
    ],
)
def test_a_field_may_format_a_value_but_not_change_it(held, value, kept):
    assert holds_value(held, value) == kept


@given(*[st.decimals(-(10**6), 10**6, places=2)] * 2)
def test_amounts_are_compared_as_numbers(one, other):
    assert holds_value(f"${one:,}", str(one))
    assert holds_value(f"{one:,}", str(other)) == (Decimal(one) == Decimal(other))


@given(st.text())
def test_no_path_changes_an_origin_and_no_text_breaks_the_parser(rest):
    assert origin_of(f"HTTPS://Shop.example:443/{rest}") == "https://shop.example"
    assert origin_of(rest) == "" or origin_of(rest).startswith("http")
    assert origin_of(f"https://other.example\\@shop.example/{rest}") == ""


@pytest.mark.timeout(120)
@pytest.mark.parametrize("piece", ["a", "1", "a-", "1.", "(", ", "])
def test_a_long_cell_does_not_stall_the_patterns(piece):
    seen = listing([(piece * 50_000,)])
    assert describe(seen.lines[-1], seen, {}).row
    assert comparable(piece * 50_000, True) is not None


def test_replays_on_ever_new_data_do_not_grow_a_map_without_limit():
    screens = [attrs.evolve(snapshot(listing([("x" * n,)])), temporary=n > 1) for n in range(1, 40)]
    edge = Edge(source=screens[1].id, anchor_id="a", target=screens[2].id)
    pruned = ScreenMap(app_id="a", screens=tuple(screens), transitions=(edge,)).pruned()
    assert pruned.screens == (*screens[:3], *screens[-TEMPORARY_SCREENS:])


@given(st.text(st.characters(categories=["L", "N", "P"]), min_size=8, max_size=40), st.integers(6, 40))
def test_a_secret_is_masked_inside_a_word_and_when_cut_short(secret, length):
    typed = TypedValues()
    typed.add_secret(secret)
    assert secret not in typed.mask(f"next=%2Fin%3Fpw%3D{secret}9")
    assert typed.mask(f"{secret[:length]}…").startswith("[typed]")

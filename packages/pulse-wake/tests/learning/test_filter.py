import itertools
from collections import Counter
from datetime import date, datetime

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_wake._learning.filter import WARM_UP_LABELS, Filter
from pulse_sessions_wake._learning.logistic import Logistic
from pulse_sessions_wake._model.events import tick
from pulse_sessions_wake.api import Fingerprint, SignalEvent

START, DAY = 1.75e9, 86400
MODULE = Fingerprint(
    module_id="m", question_template="{location}", relevant_extensions=(".pdf",), irrelevant_extensions=(".jpg",)
)
names = st.sampled_from(["a.pdf", "b.pdf", "c.pdf", "a.jpg", "a.zip"])


@attrs.define
class Fixed:
    value: float

    def score(self, window):
        return self.value

    def learn(self, window, useful):
        pass


def file(name, at):
    return SignalEvent("filesystem", f"/d/{name}", timestamp=START + at)


@given(
    st.lists(st.tuples(names, st.sampled_from([0, 1, 20, 61, 4000, 40000])), min_size=20, max_size=80),
    st.integers(1, 6),
    st.integers(1, 3),
    st.sampled_from([0, 60, 5000]),
    st.floats(0, 1),
)
def test_the_cooldown_and_daily_cap_hold_whatever_the_score(steps, cap, burst, cooldown, score):
    filter = Filter(attrs.evolve(MODULE, daily_cap=cap, burst=burst, cooldown_seconds=cooldown), Fixed(score))
    events = map(file, (name for name, _ in steps), itertools.accumulate(gap for _, gap in steps))
    woke = [event for event in events if filter.see(event).woke]
    assert all(count <= cap for count in Counter(date.fromtimestamp(each.timestamp) for each in woke).values())
    for index, first in enumerate(woke):
        places = [each.location for each in woke[index:] if each.timestamp - first.timestamp < cooldown]
        assert len(set(places)) == len(places) <= burst
    assert woke or not any(name.endswith(".pdf") for name, _ in steps)


@given(st.lists(names, min_size=1, max_size=4), st.floats(0.01, 1), st.integers(1, 50), st.floats(0.1, 24))
def test_no_module_falls_silent_for_good(pattern, threshold, cap, interval):
    module = attrs.evolve(MODULE, default_threshold=threshold, daily_cap=cap, typical_interval_hours=interval)
    filter, days = Filter(module, Fixed(0)), [0]
    filter.labels = 1000
    for day, name in zip(range(40), itertools.cycle(pattern)):
        if (decision := filter.see(file(name, day * DAY))).woke:
            filter.learn(decision.window, False)
            days.append(day)
    assert max(later - earlier for earlier, later in itertools.pairwise([*days, 40])) <= 7


def test_a_short_interval_does_not_turn_every_quiet_afternoon_into_a_wake():
    filter = Filter(attrs.evolve(MODULE, typical_interval_hours=1), Fixed(0))
    assert "silence" not in {filter.see(file("a.jpg", hour * 3600)).reason for hour in range(48)}


def test_a_module_taught_that_nothing_matters_recovers_when_things_do():
    filter, woke = Filter(MODULE, Logistic(MODULE)), []
    for step in range(600):  # Ten a day, useful from day 15.
        woke.append((decision := filter.see(file(f"hw{step}.pdf", step * DAY / 10))).woke)
        if decision.woke:
            filter.learn(decision.window, step >= 150)
    assert sum(woke[100:150]) <= 5
    assert sum(woke[-50:]) >= 45


def test_relevant_files_wake_until_the_warm_up_ends():
    filter = Filter(MODULE, Fixed(0))
    filter.labels = WARM_UP_LABELS - 1
    decision = filter.see(file("a.pdf", 0))
    assert decision.reason == "warm_up"
    filter.learn(decision.window, False)
    assert filter.see(file("b.pdf", 100)).reason == "below_threshold"


def test_without_labels_the_fingerprint_decides():
    filter = Filter(MODULE, Logistic(MODULE))
    wakes = Counter()
    for step, ending in zip(range(600), itertools.cycle([".pdf", ".zip", ".jpg"])):
        wakes[ending] += filter.see(file(f"a long name of many unknown words{ending}", step * 3600)).woke
    assert wakes[".pdf"] == 200
    assert wakes[".zip"] + wakes[".jpg"] <= 15


def test_ticks_neither_wake_nor_push_events_out_of_the_window():
    filter = Filter(MODULE, Fixed(1))
    for step in range(12):
        assert [filter.see(tick(START + step * 900 + 60 * minute, None)) for minute in range(14)] == [None] * 14
        window = filter.see(file(f"{step}.pdf", step * 900 + 850)).window
    assert [each.location for each in window] == [*(f"/d/{n}.pdf" for n in range(3, 11)), "tick", "/d/11.pdf"]


@pytest.mark.parametrize(("hours", "expected"), [((9, 11), 9), ((23, 2), 0)])
def test_a_clock_only_module_wakes_once_a_day_in_its_hours(hours, expected):
    filter = Filter(attrs.evolve(MODULE, clock_only=True, active_hours=hours), Fixed(0))
    midnight = datetime(2025, 5, 5).timestamp()
    moments = [midnight + 600 * step for step in range(3 * 144)]
    assert [datetime.fromtimestamp(at).hour for at in moments if filter.see(tick(at, None))] == [expected] * 3

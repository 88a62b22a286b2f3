"""The command, and its page in real Chromium."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from pulse_sessions_explore.report.data import _project_names
from pulse_sessions_explore.report.document import html
from scipy import stats

FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
KEY = "ghp_" + "a1B2" * 9
HOSTILE = (
    "</script><img src=x onerror=window.hit=1><script>window.hit=1</script><!--<script>$data ${1}\u2028\u202e\ud800"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture
def show(browser, scripted):
    """Opens the report on `runs/`. Any error, policy violation or request for another file fails the test."""
    page = browser.new_page(offline=True, timezone_id="UTC")
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("/pulse-report.html") or faults.append(request.url))

    def open_report(*options, change=None):
        assert scripted("report", "runs", *options).code == 0
        file = Path("pulse-report.html").absolute()
        if change:
            data = json.loads(re.search('application/json">(.*?)</script>', file.read_text("utf-8"))[1])
            file.write_text(html(change(data)), "utf-8")
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


@pytest.fixture
def history(save, says):
    filler = [says.ran(f"cat {number}.py") for number in range(15)]
    save("worst", *filler, says.agent("slip 60"), *filler, dollars=3, prompt="Mend the invoices")
    save("shaky", says.agent("slip 20"), day=3, dollars=1, project="/srv/blog", prompt="Add a feed")
    save("fine", says.agent("Done."), day=9, dollars=6, prompt="Zip the logs")
    save("unpriced", says.agent("Done."), day=10, model="other", prompt="Bump the version")
    save("short", messages=says.user("hi"), day=11)


def titles(page):
    return page.locator("#list td.title").all_inner_texts()


def test_the_figures_are_right_and_follow_the_filters(history, show):
    page = show()
    assert page.locator(".figure b").all_inner_texts() == ["80", "5", "2", "$4.00"]
    expect(page.locator("#spent")).to_contain_text("$10.00 spent in all · 2 unpriced")
    assert page.locator("#blame b").all_inner_texts() == ["100%", "0%", "0%"]
    assert page.locator("#signals tbody tr").inner_text().split() == ["Slip", "80", "2"]
    assert page.locator("#models tbody tr").first.inner_text().split() == ["priced", "73", "3", "$10"]
    assert page.locator("#trend .dot").count() == 4
    page.locator("#projects").get_by_role("button", name="shop").click()
    assert page.locator(".figure b").all_inner_texts() == ["80", "4", "1", "$3.00"]
    page.select_option("#filter-period", "7")
    assert titles(page) == ["Bump the version", "Zip the logs", "hi"]
    page.fill("#search", "nothing says this")
    expect(page.locator("#count")).to_have_text("No session matches these filters.")
    page.click("#clear")
    page.fill("#search", "SLIP 20")
    assert titles(page) == ["Add a feed"]


def test_unknown_values_sort_last_both_ways(history, show):
    page = show()
    page.click("th.cost button")
    assert titles(page)[:3] == ["Zip the logs", "Mend the invoices", "Add a feed"]
    page.keyboard.press("Enter")
    assert titles(page)[:3] == ["Add a feed", "Mend the invoices", "Zip the logs"]


def test_the_keyboard_alone_reaches_the_turning_point(history, show):
    page = show("--timelines", 1)
    for key in ("Tab", "Enter", *["Tab"] * 8, "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("dialog h2")).to_have_text("Add a feed")
    expect(page.locator("dialog blockquote")).to_have_text("slip 20")
    assert page.locator(".timeline").count() == 0
    for key in ("ArrowLeft", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".timeline .turn")).to_be_focused()
    expect(page.locator(".timeline .turn .said")).to_have_text("slip 60")
    expect(page.locator(".timeline .skipped").first).to_have_text("32 messages left out")
    page.keyboard.press("Escape")
    expect(page.locator("#list td.title button").first).to_be_focused()
    page.keyboard.press("/")
    expect(page.locator("#search")).to_be_focused()
    page.focus("#trend svg")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".tip")).to_contain_text("16 Sep")


def test_hostile_text_stays_text_and_secrets_stay_out(save, says, show):
    text = f"{HOSTILE} {KEY}"
    parts = says.call(text, text, True, anything=text), says.agent(f"slip 50 {text} {'W' * 5000}")
    save("a", *parts, id=text, prompt=text, model=text, harness=text, project=f"/a/{KEY}<img src=x>")
    save("b", project="__proto__", model="constructor", started_at=1e300, ended_at=-5)
    page = show()
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator("#list tbody tr").first.click()
    expect(page.locator("dialog h2")).to_contain_text("</script><img src=x onerror=window.hit=1>")
    expect(page.locator(".timeline .turn")).to_contain_text("<script>window.hit=1</script>")
    assert page.evaluate("[window.hit, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert page.locator("dialog .body").evaluate("body => body.scrollWidth <= body.clientWidth")
    assert KEY[:12] not in Path("pulse-report.html").read_text("utf-8")


def test_ten_thousand_sessions_put_one_page_in_the_document(history, show):
    page = show(change=lambda data: data | {"sessions": data["sessions"] * 2000})
    assert page.locator(".figure b").all_inner_texts() == ["80", "10,000", "4,000", "$8,000"]
    assert page.locator("*").count() < 1000
    page.locator("#list td.title button").last.press("ArrowDown")
    expect(page.locator("#page")).to_have_text("26–50 of 10,000")


def test_the_interval_is_students(save, says, show):
    scores = [50, 55, 60, 62, 70, 81]
    for score in scores:
        save(f"s{score}", says.agent(f"slip {100 - score}"))
    low, high = stats.ttest_1samp(scores, 0).confidence_interval()
    shown = show().locator("#models .interval").get_attribute("title")
    assert [float(each) for each in re.findall(r"\d+\.\d", shown)] == pytest.approx([low, high], abs=0.1)


def test_no_sessions_and_one_without_time_or_cost(save, show):
    expect(show().locator("#nothing")).to_be_visible()
    save("bare", started_at=None, ended_at=None)
    page = show("--project", "shop")
    assert page.locator(".figure b").all_inner_texts() == ["100", "1", "0", "–"]
    expect(page.locator("#period")).to_contain_text("Only: project shop")


def test_only_a_report_is_replaced(scripted, save):
    transcript = save("a")
    before = transcript.read_bytes()
    assert (scripted("report", "runs", "-o", transcript).code, transcript.read_bytes()) == (1, before)
    assert (scripted("report", "missing").code, Path("pulse-report.html").exists()) == (1, False)
    assert [scripted("report", "runs", "--json").json["totals"]["sessions"] for _ in range(2)] == [1, 1]
    assert scripted("report", "runs", "-o", "-").out.startswith("<!doctype html>")


def test_projects_of_one_name_are_told_apart():
    assert _project_names(["/a/web", "/b/web", "C:\\c\\api", "/", ""]) == ["a/web", "b/web", "api", "/", ""]

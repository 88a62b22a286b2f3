"""`pulse report`, and in real Chromium the front end that it shares with the app."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pulse_sessions import Detector, Finding, Registry
from pulse_sessions_explore.frontend.document import report_document
from scipy import stats

KEY = "ghp_" + "a1B2" * 9
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def show(tab, scripted):
    """Opens the report on `runs/`, without a network."""

    def open_report(*options, at="", change=None, **device):
        assert scripted("report", "runs", *options).code == 0
        file = Path("pulse-report.html").absolute()
        if change:
            data = json.loads(re.search('application/json">(.*?)</script>', file.read_text("utf-8"))[1])
            file.write_text(report_document(change(data)).html, "utf-8")
        return tab(file.as_uri() + at, offline=True, **device)

    return open_report


@pytest.fixture
def history(save, says):
    filler = [says.ran(f"cat {number}.py") for number in range(15)]
    save("worst", *filler, says.agent("slip 60"), *filler, dollars=3, prompt="Mend the invoices")
    save("shaky", says.agent("slip 20"), day=3, dollars=1, project="/srv/blog", prompt="Add a feed")
    save("fine", says.agent("Done."), day=9, dollars=6, prompt="Zip the logs")
    save("unpriced", says.agent("Done."), day=10, model="other", prompt="Bump the version")
    save("short", messages=says.user("hi"), day=11)


def titles(page):
    return expect(page.locator("#list .title"))


def test_the_figures_are_right_and_lead_to_their_sessions(history, show):
    page = show()
    expect(page.locator(".figure b")).to_have_text(["80", "5", "2", "$10.00"])
    expect(page.locator("#spent")).to_contain_text(re.compile(r"at least \$10.00.*\$4.00 unhealthy.*2 unpriced"))
    expect(page.locator("#blame b")).to_have_text(["100%", "0%", "0%"])
    assert page.locator("#signals tbody tr").inner_text().split() == ["Slip", "80", "2"]
    assert page.locator("#models tbody tr").first.inner_text().split() == ["priced", "73", "3", "$10.00"]
    assert page.locator("#projects tbody tr").first.inner_text().split() == ["shop", "80", "4", "≥", "$9.00"]
    for link, expected in {
        "#unhealthy > a": ["Mend the invoices", "Add a feed"],
        "text=1 went badly": ["Mend the invoices"],
        "text=2 unpriced": ["hi", "Bump the version"],
        "#signals tbody a": ["Mend the invoices", "Add a feed"],
        "#projects >> text=blog": ["Add a feed"],
    }.items():
        page.click(link)
        titles(page).to_have_text(expected)
        page.go_back()
    page.select_option("[name=project]", "shop")
    expect(page.locator(".figure b")).to_have_text(["80", "4", "1", "$9.00"])
    page.select_option("[name=days]", "7")
    page.click(".tabs >> text=Sessions")
    page.reload()
    titles(page).to_have_text(["hi", "Bump the version", "Zip the logs"])
    page.click("#clear")
    page.select_option("[name=sort]", "cost")
    titles(page).to_contain_text(["Zip the logs", "Mend the invoices", "Add a feed", "Bump the version"])
    page.select_option("[name=sort]", "cheapest")
    titles(page).to_contain_text(["Add a feed", "Mend the invoices", "Zip the logs", "Bump the version"])
    page.fill("#query", '"SLIP 20"')
    expect(page.locator(".found .title")).to_have_text(["Add a feed"])


def test_the_keyboard_alone_reaches_the_proof(history, show):
    page = show("--timelines", 1, at="#/sessions?sort=score")
    for key in ("j", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("Add a feed")
    expect(page.locator(".signal blockquote")).to_have_text("slip 20")
    expect(page.locator(".blank")).to_contain_text("excerpts of the worst sessions only")
    page.go_back()
    expect(page.locator("#list")).to_be_visible()
    expect(page.locator("#list a", has_text="Add a feed")).to_be_focused()
    for key in ("k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".gap").first).to_have_text("Messages 1 to 30 are not in this report")
    page.keyboard.press("n")
    expect(page.locator(".row:has(.turn)")).to_be_focused()
    expect(page.locator(".row:focus mark")).to_have_text("slip 60")
    page.keyboard.press("/")
    expect(page.locator("#query")).to_be_focused()


def test_the_proof_is_shown_however_deep_it_lies_and_text_can_be_selected(save, says, show, monkeypatch):
    proof = "Then I broke the **build** again."
    save("a", says.agent("Some padding comes first.\n\n" * 200 + proof + " More." * 900))
    finding = Finding("It broke", (5,), (proof,))
    detector = Detector(name="slip", detect=lambda _: [finding], target="agent", penalty=30, summary="", advice="")
    monkeypatch.setattr(Registry, "detectors", {"slip": detector})
    page = show(at="#/sessions?signal=slip")
    page.click("#list a")
    expect(page.locator(".reply mark")).to_have_text(["Then I broke the ", "build", " again"])
    expect(page.locator(".reply mark").first).to_be_in_viewport()
    box = page.locator(".reply mark").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] - 1, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(2, box["y"] + 8, steps=4)
    page.mouse.up()
    assert "broke" in page.evaluate("String(getSelection())")


def test_each_mark_of_the_strip_leads_to_its_own_message(history, show):
    page = show(at="#/sessions?sort=score")
    page.click("#list a")
    expect(page.locator("#strip button")).to_have_count(9)
    for mark in page.locator("#strip button").all():
        mark.click()
        position = re.match(r"#(\d+)", mark.get_attribute("title"))[1]
        expect(page.locator(".row.current")).to_have_attribute("data-position", position)


def test_on_a_phone_weeks_undated_sessions_and_long_names_are_right(save, says, show):
    models = [f"a-provider/a-very-long-name-of-a-model-family-{size}" for size in ("small", "large")]
    for week in range(12):
        save(f"w{week}", day=7 * week + 2, prompt=f"Work of week {week}", model=models[week % 2])
    save("undated", messages=says.user("No date") + says.ran("ls") * 2, started_at=None, ended_at=None)
    page = show(**PHONE)
    expect(page.locator("#total b")).to_have_text("13")
    expect(page.locator("#undated")).to_contain_text("1 session is undated")
    for cell in page.locator("#models tbody th").all():
        assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
    assert set(models) < set(page.locator("#models tbody th").all_inner_texts())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for week, share in ((0, 0.9), (5, 0.1), (6, 0.9), (11, 0.1)):
        column = page.locator(".period").nth(week)
        column.scroll_into_view_if_needed()
        box = column.bounding_box()
        page.touchscreen.tap(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
        titles(page).to_have_text([f"Work of week {week}"])
        page.go_back()


@pytest.mark.parametrize(("shift", "verdict"), [(12, "getting better"), (-12, "getting worse"), (2, "Cannot tell yet")])
def test_the_verdict_is_welchs_test_and_the_interval_is_students(save, says, show, shift, verdict):
    before = [50, 55, 60, 62, 70, 81, 66, 58, 73, 64]
    after = [score + shift for score in [*before, 64, 65]]
    for day, scores in ((0, before), (8, after)):
        for number, score in enumerate(scores):
            save(f"s{day}-{number}", says.agent(f"slip {100 - score}"), day=day)
    page = show()
    expect(page.locator("#verdict h1")).to_contain_text(verdict)
    shown = re.search(r"\((\S+) to (\S+) points", page.inner_text("#verdict p").replace("−", "-")).groups()
    welch = stats.ttest_ind(after, before, equal_var=False).confidence_interval()
    assert list(map(float, shown)) == pytest.approx(list(welch), abs=0.1)
    shown = re.findall(r"\d+\.\d", page.get_attribute("#models .interval", "title"))
    student = stats.ttest_1samp(before + after, 0).confidence_interval()
    assert list(map(float, shown)) == pytest.approx(list(student), abs=0.1)


def test_hostile_text_stays_text_and_secrets_stay_out(save, says, show, hostile):
    text = f"{hostile} {KEY}"
    parts = says.call(text, text, True, anything=text), says.agent(f"slip 50 {text} {'W' * 5000}")
    save("a", *parts, id=text, prompt=text, model=text, harness=text, project=f"/a/{KEY}<img src=x>")
    save("b", project="__proto__", model="constructor", started_at=1e300, ended_at=-5)
    page = show(**PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("#worst .item")
    expect(page.locator(".reply")).to_contain_text("<script>window.hit=1</script>")
    page.keyboard.press("e")
    expect(page.locator(".inside .block").last).to_be_visible()
    assert page.evaluate("[window.hit, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert KEY[:12] not in Path("pulse-report.html").read_text("utf-8")


def test_ten_thousand_sessions_put_one_page_in_the_document(history, show):
    def multiplied(data):
        folders = ["/a/web", "/b/web", "C:\\c\\api", ""] * 2500
        return data | {"sessions": [each | {"folder": folders.pop()} for each in data["sessions"] * 2000]}

    page = show(change=multiplied)
    expect(page.locator(".figure b")).to_have_text(["80", "10,000", "4,000", "$20,000"])
    assert sorted(page.locator("#projects tbody th").all_inner_texts()) == ["No project", "a/web", "api", "b/web"]
    page.click("#total > a")
    titles(page).to_have_count(50)
    assert page.locator("*").count() < 1000
    page.click(".more")
    titles(page).to_have_count(100)


def test_no_sessions_and_one_without_time_or_cost(save, show):
    expect(show().locator(".blank")).to_contain_text("No sessions were found")
    save("bare", started_at=None, ended_at=None)
    page = show("--project", "shop")
    expect(page.locator(".figure b")).to_have_text(["100", "1", "0", "–"])
    expect(page.locator(".filters")).to_contain_text("Only: project shop")


def test_only_a_report_is_replaced(scripted, save):
    transcript = save("a")
    before = transcript.read_bytes()
    assert (scripted("report", "runs", "-o", transcript).code, transcript.read_bytes()) == (1, before)
    assert (scripted("report", "missing").code, Path("pulse-report.html").exists()) == (1, False)
    assert [scripted("report", "runs", "--json").json["totals"]["sessions"] for _ in range(2)] == [1, 1]
    assert scripted("report", "runs", "-o", "-").out.startswith("<!doctype html>")

"""The app's Spend, Commits and Advice views in real Chromium."""

from playwright.sync_api import expect

SUBJECT = "Fix <img src=x onerror=alert(1)>"


def test_spend_commits_and_advice(app, save, says):
    missing = (says.failed("pytest", "bash: pytest: command not found"), says.ran("uv run pytest", "3 passed"))
    for day in range(3):
        commit = says.ran(f"git add {'a.py' if day else 'a.md'} && git commit -m Add", f"[main 1a2b3c{day}] Add")
        save(f"s{day}", *missing, commit, day=day, dollars=1)
    save("blog", says.ran("git commit -F note", f"[main 9f9f9f9] {SUBJECT}"), day=3, dollars=5, project="/srv/blog")

    page = app("#/spend")
    expect(page.locator("#spend h1")).to_have_text("$8.00 in 4 sessions, at list prices")
    expect(page.locator(".spending i")).to_have_count(4)
    page.locator("#spend").get_by_role("link", name="Project").click()
    expect(page.locator("#spend tbody tr")).to_contain_text(["blog$5.0063%1", "shop$3.0038%3"])
    page.evaluate("location.hash = '#/spend?project=shop'")
    expect(page.locator("#spend h1")).to_have_text("$3.00 in 3 sessions, at list prices")

    page.evaluate("location.hash = '#/commits'")
    expect(page.locator(".receipt")).to_have_count(4)
    expect(page.locator("h1")).to_have_text("1 of 3 commits of code had no check after the last edit")
    page.locator(".verdicts a", has_text="None").click()
    expect(page.locator(".receipt .subject")).to_have_text([SUBJECT])
    page.locator(".receipt").click()
    page.wait_for_url("**/session/*at=5*")

    page.evaluate("location.hash = '#/advice'")
    expect(page.locator(".recurring .copyable")).to_contain_text("Use uv run pytest here, not pytest.")
    page.get_by_label("The day of the change").fill("2026-09-09")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".measure").first).to_contain_text("Cannot tell yetScore")
    expect(page.locator("#after")).to_contain_text("no controlled trial")

    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("Overview", "Sessions", "Spend", "Commits", "Advice"):
        expect(page.get_by_label("Views").get_by_role("link", name=name)).to_be_in_viewport(ratio=1)


def test_a_row_of_spend_unfolds_to_its_sessions(app, save):
    for name, day, dollars in (("small", 0, 1), ("large", 0, 3), ("later", 200, 5)):
        save(name, day=day, dollars=dollars, prompt=name)
    page = app("#/spend")
    expect(page.locator("#spend")).to_contain_text("The chart shows the latest 90 days.")
    page.locator(".ledger tbody tr", has_text="$4.00").click()
    for _ in ("clicked", "reloaded"):
        expect(page.locator("#behind .title")).to_have_text(["large", "small"])
        expect(page.locator("#behind b")).to_have_text(["$3.00", "$1.00"])
        page.reload()
    page.locator("#spend").get_by_role("link", name="Cause").click()
    page.get_by_role("link", name="The rest").click()
    expect(page.locator("#behind b")).to_have_text(["$5.00", "$3.00", "$1.00"])
    page.locator("#behind a").first.click()
    expect(page.locator("h1")).to_have_text("later")


def test_a_receipt_and_a_hit_open_their_own_call_and_lead_back(app, save, says):
    request, result = says.ran("git commit -am Walrus", "[main 1a2b3c4] Walrus")
    for day in range(30):
        save(f"s{day}", [request | {"content": "Now I save it."}, result], day=day)
    page = app("#/commits")
    receipt = page.locator(".receipt").nth(25)
    for leave in (page.go_back, lambda: page.keyboard.press("Escape"), lambda: page.click(".back >> text=Commits")):
        receipt.click()
        expect(page.locator(".current .call mark")).to_have_text("1a2b3c4")
        leave()
        expect(receipt).to_be_focused()
        expect(receipt).to_be_in_viewport()

    page.fill("#query", "walrus")
    page.locator(".hit.command").first.click()
    expect(page.locator(".current .call mark").first).to_have_text("Walrus")
    page.keyboard.press("Escape")
    expect(page.locator(".hit.command").first).to_be_focused()
    page.fill("#query", "?!")
    expect(page.locator("#results")).to_contain_text("Punctuation alone")

    page.evaluate("location.hash = '#/sessions?sort=oldest&days=7'")
    page.locator(".session").nth(2).press("Enter")
    expect(page.locator(".reply")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator(".session")).to_have_count(7)
    page.keyboard.press("j")
    expect(page.locator(".session").nth(3)).to_be_focused()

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
    page.wait_for_url("**/session/*at=5")

    page.evaluate("location.hash = '#/advice'")
    expect(page.locator(".recurring .copyable")).to_contain_text("Use uv run pytest here, not pytest.")
    page.get_by_label("The day of the change").fill("2026-09-09")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".measure").first).to_contain_text("Cannot tell yetScore")
    expect(page.locator("#after")).to_contain_text("no controlled trial")

    page.set_viewport_size({"width": 360, "height": 700})
    for name in ("Overview", "Sessions", "Spend", "Commits", "Advice"):
        expect(page.get_by_label("Views").get_by_role("link", name=name)).to_be_in_viewport(ratio=1)

"""Exports in the report and in the app."""

from pathlib import Path

from playwright.sync_api import expect


def test_a_report_groups_by_tag_in_order_of_name(save, says, scripted, tab):
    teams = {"zebra": [save("one", dollars=1), save("two", dollars=2)], "ant": [save("bad", says.agent("slip 40"))]}
    for team, files in teams.items():
        scripted("scan", *files, "--no-text", "--tag", f"team={team}", "--sink", f"jsonl=shared/{team}")
    scripted("report", "shared")
    page = tab(Path("pulse-report.html").absolute().as_uri(), offline=True)
    expect(page.locator("#tags-0 h2")).to_have_text("By team")
    expect(page.locator("#tags-0 tbody th")).to_have_text(["ant", "zebra"])
    assert page.locator("#tags-0 tbody tr").last.inner_text().split() == ["zebra", "100", "2", "$3.00"]
    expect(page.locator("footer")).to_contain_text("holds no text")
    page.click("#tags-0 >> text=ant")
    expect(page.locator("[name=tag]")).to_have_value("team=ant")
    page.click("#list .title")
    expect(page.locator("body")).to_contain_text("It was shared without text")


def test_the_app_counts_a_session_once_when_another_export_repeats_it(save, cli, app):
    files = [save("one"), save("two")]
    cli("scan", files[0], "--sink", "jsonl=shared/first")
    page = app("#/sessions", "ui", "shared")
    expect(page.locator("#list .title")).to_have_count(1)
    cli("scan", *files, "--sink", "jsonl=shared/second")
    expect(page.locator("#list .title", has_text="ticket two")).to_be_visible(timeout=30_000)
    expect(page.locator("#list .title")).to_have_count(2, timeout=1000)


def test_the_causes_of_an_exports_cost_are_not_guessed(save, cli):
    cli("scan", save("one", dollars=2), "--sink", "jsonl=export")
    rows = cli("spend", "export", "--by", "cause", "--json").json["rows"]
    assert [(row["key"], row["cost_usd"]) for row in rows] == [("exported", 2)]

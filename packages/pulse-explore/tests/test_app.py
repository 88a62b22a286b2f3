"""`pulse ui` as a process of its own, over HTTP and in real Chromium."""

import http.client
import json
import re
import socket
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

KEY = "ghp_" + "a1B2" * 9
RED = "FAILED tests/test_total.py::test_cents - assert 1999 == 2000\n1 failed in 0.4s"


def request(address, path="/", body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(address).netloc, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def test_only_its_own_page_with_the_token_gets_answers(serve, save, pulse):
    transcript = save("a")
    address = serve()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
    port, (token,) = urlsplit(address).port, parse_qs(urlsplit(address).query)["token"]
    bearer, question = f"Bearer {token}", '{"after": -1}'
    page = request(address, f"/?token={token}")
    cookie = page.getheader("set-cookie").partition(";")[0]
    policy = page.getheader("content-security-policy")
    assert all(rule in policy for rule in ("default-src 'none'", "connect-src 'self'", "frame-ancestors 'none'"))
    assert "unsafe" not in policy
    assert request(address, cookie=cookie).status == 200
    assert request(address, "/api/sessions", question, authorization=bearer).status == 200
    refused = [
        request(address),
        request(address, "/?token=wrong%C3%A9"),
        request(address, f"/?token={token}", host=f"other.test:{port}"),
        request(address, "/api/sessions", question),
        request(address, "/api/sessions", question, cookie=cookie),
        *(
            request(address, "/api/sessions", question, authorization=bearer, origin=origin)
            for origin in ("http://other.test", "null", "http://127.0.0.1:1")
        ),
    ]
    assert {response.status for response in refused} == {403}
    for path in (str(transcript), "/../pulse.toml", "/app.js", "/api/..%2f..%2fpulse.toml"):
        assert request(address, f"{path}?token={token}", authorization=bearer).status == 404
    for name, body in (
        ("rows", "[]"),
        ("rows", "{"),
        ("outline", json.dumps({"key": str(transcript)})),
        ("rate", "{}"),
    ):
        assert request(address, f"/api/{name}", body, authorization=bearer).status == 400
    assert f"cannot listen on port {port}" in pulse("ui", "runs", "--port", port).stderr
    assert pulse("ui", "missing").returncode == 1


def test_it_listens_on_loopback_and_moves_aside_when_its_port_is_taken(monkeypatch):
    from pulse_sessions_explore.web import command

    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(command, "_USUAL_PORT", taken.getsockname()[1])
        with command._listener(None) as listener:
            assert listener.getsockname()[0] == "127.0.0.1"
            assert listener.getsockname() != taken.getsockname()


def test_read_search_rate_and_come_back(app, save, says, cli, hostile):
    edit = says.call("Edit", "ok", file_path="/srv/shop/total.py", old_string="a = 1\nb = 2", new_string="a = 1\nb = 3")
    filler = [says.ran(f"cat {number}.py") for number in range(300)]
    reply = f"## Plan\n\n- one `step`\n\n| a |\n|---|\n| b |\n\n```py\nx = 1\n```\n\n{hostile} {KEY} [docs](https://a.test/x)"
    deep = says.ran("cat log", "line\n" * 500 + "a walrus appears\n" + "line\n" * 500)
    ending = edit, says.failed("pytest", RED), says.agent("All tests pass.")
    save(
        "long", says.agent(reply), edit, *filler[:150], deep, *filler[150:], *ending, harness="codex", prompt="Mend it"
    )
    page = app("#/sessions")
    page.click("#list a")
    assert "token" not in page.url
    expect(page.locator(".reply").first.locator("h3, li code, td, pre")).to_have_text(["Plan", "step", "b", "x = 1"])
    expect(page.locator(".reply").first).to_contain_text(
        re.compile("<script>window.hit=1</script>.*REDACTED", re.DOTALL)
    )
    links = page.locator(".reply a").evaluate_all("links => links.map((link) => link.href)")
    assert links == ["http://127.0.0.1:9/x.png", "https://a.test/x"]
    assert page.evaluate("[window.hit, document.querySelectorAll('img, iframe').length]") == [None, 0]
    assert "\u202e" not in page.inner_text("main")
    page.locator(".call:has(.changes) summary").first.click()
    expect(page.locator(".diff").first.locator(".path, del, ins")).to_have_text(["total.py", "b = 2", "b = 3"])
    expect(page.locator("#resume code")).to_have_text("cd /srv/shop && codex resume long")

    page.locator(".finding.critical").click()
    expect(page.locator(".current .reply mark")).to_have_text("All tests pass")
    expect(page.locator(".call.failed .outcome")).to_have_text("Failed")
    page.click(".current >> text=Dispute")
    expect(page.locator(".current .given")).to_have_text("Disputed")
    page.click("[data-question=solved] >> text=No")
    expect(page.locator(".panel .given")).to_have_text("Not solved")
    assert cli("rate", "yes", "-s", "long", "--json").json["status"] == "refused"
    assert cli("rate", "-", "-s", "long", "--signal", "unverified_claim", "--json").json["status"] == "already_rated"
    bookmark = page.context.new_page()
    bookmark.goto(page.url)
    expect(bookmark.locator(".current .given")).to_be_in_viewport()
    bookmark.close()

    page.fill("#query", "WALRUS")
    page.click(".hit")
    expect(page.locator(".current mark")).to_have_text("walrus")
    expect(page.locator(".current mark")).to_be_in_viewport()
    page.reload()
    expect(page.locator(".current")).to_have_count(1)
    expect(page.locator(".current mark")).to_be_in_viewport()
    page.locator("[data-position='100']").evaluate("row => row.scrollIntoView({block: 'center'})")
    page.evaluate("async () => { while (!history.state?.place) await new Promise(requestAnimationFrame); }")
    page.reload()
    expect(page.locator("[data-position='100']")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".hit mark")).to_have_text("walrus")
    expect(page.locator("#query")).to_have_value("WALRUS")


def test_running_sessions_come_first_and_follow_their_files(app, save, says):
    def running(name, *parts):
        path = save(name, *parts, prompt=name)
        record = json.loads(path.read_text())
        Path("next.tmp").write_text(json.dumps(record | {"ended_at": time.time()}))
        Path("next.tmp").replace(path)

    old = save("old")
    running("busy", says.ran("make")[:1])
    running("asking", says.agent("Which port should it use?"))
    running("stuck", says.failed("pytest", RED) * 4)
    page = app()
    expect(page.locator("#now .title")).to_have_text(["stuck", "asking", "busy"])
    expect(page.locator("#now .state")).to_have_text(["In trouble", "Waiting for you", "Working"])
    page.click("#now .card.working")
    expect(page.locator(".call.pending .outcome")).to_have_text("No result")
    page.locator(".call summary").first.click()
    running("busy", says.ran("make"), *(says.ran(f"ls {number}") for number in range(60)), says.agent("It is built."))
    expect(page.locator(".reply")).to_be_in_viewport()
    expect(page.locator(".about .state")).to_have_text("Waiting for you")
    expect(page.locator(".call.pending")).to_have_count(0)
    expect(page.locator(".call[open]")).to_have_count(1)
    page.click(".brand")
    expect(page.locator("#total b")).to_have_text("4")
    old.unlink()
    expect(page.locator("#total b")).to_have_text("3")


def test_sub_agents_and_the_users_own_words_stand_in_place(app, home):
    def line(number, role, content, **fields):
        stamp = {"uuid": f"u{number}", "parentUuid": f"u{number - 1}" if number % 100 else None}
        record = {
            "type": role,
            "sessionId": "main",
            "cwd": "/srv/shop",
            "timestamp": f"2026-03-01T10:00:{number % 60:02}Z",
        }
        return json.dumps(record | stamp | {"message": {"role": role, "content": content}} | fields) + "\n"

    def call(number, name, result, failed=False, **arguments):
        answer = {"type": "tool_result", "tool_use_id": f"t{number}", "content": result, "is_error": failed}
        use = {"type": "tool_use", "id": f"t{number}", "name": name, "input": arguments}
        return line(number, "assistant", [use]) + line(number + 1, "user", [answer])

    refusal = (
        "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, "
        "the new_string was NOT written to the file). To tell you how to proceed, the user said:\nKeep the cache folder"
    )
    (home / "runs/main/subagents").mkdir(parents=True)
    (home / "runs/main.jsonl").write_text(
        line(0, "user", "Tidy the build")
        + call(1, "Task", "Found two.", prompt="List the unused targets")
        + call(3, "Task", "None.", prompt="Look for dead links")
        + call(5, "ExitPlanMode", "User has approved your plan. You can now start coding.", plan="Remove two targets")
        + call(7, "Bash", refusal, True, command="rm -r cache")
    )
    side = {"isSidechain": True, "agentId": "a1b2c3d"}
    (home / "runs/main/subagents/agent-a1b2c3d.jsonl").write_text(
        line(100, "user", "List the unused targets", **side) + line(101, "assistant", "They are docs and dist.", **side)
    )
    page = app("#/sessions")
    expect(page.locator("#list a")).to_contain_text(["1 sub-agent"])
    expect(page.locator("#list a")).to_have_count(1)
    page.click("#list a")
    page.click("[data-position='1'] .subagent summary")
    expect(page.locator(".subagent .reply")).to_have_text("They are docs and dist.")
    expect(page.locator(".agreed summary")).to_contain_text("Remove two targets")
    expect(page.locator(".row:has(.refused) .prompt .prose")).to_have_text("Keep the cache folder")


def test_the_demo_opens_and_stores_nothing(app, home):
    page = app("", "demo", "--ui")
    expect(page.locator("#total b")).to_have_text("603")
    expect(page.locator("#now .card")).to_have_count(3)
    assert list(home.rglob("*.db")) == []


def test_a_session_that_grows_leaves_the_reader_where_they_are(app, save, says):
    def write(calls):
        edit = says.call("Edit", "ok", file_path="/srv/shop/a.py", old_string="a = 1", new_string="a = 2")
        work = (says.ran(f"ls {number}") for number in range(calls))
        save("a", edit, says.ran("pytest", "3 passed"), says.user("Perfect, thanks!"), *work)

    write(100)
    page = app("#/sessions")
    page.click("#list a")
    page.click("#findings summary")
    row = page.locator("[data-position='100']")
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    card = page.locator("#verdict-card")
    expect(card).to_contain_text("104 calls")
    write(130)
    expect(card).to_contain_text("134 calls")
    expect(page.locator("#findings details")).to_have_attribute("open", "")
    expect(page.locator("#findings summary")).to_be_focused()
    expect(row).to_be_in_viewport()

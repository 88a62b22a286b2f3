"""The same made-up credentials, planted wherever a session can hold text, reach no view of the history."""

import asyncio
import http.client
import json
import os
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pytest
from mcp import Client, StdioServerParameters
from pulse_sessions.storage import data_folder
from pulse_sessions_explore.web.api import QUESTIONS

# Each is given away in one place only. Everywhere else it stands bare, so redacting an excerpt alone would miss it.
FLAG, ARGUMENT, FILE, PROSE = SECRETS = ("Kq7vLm2xZr9w", "Hn4bWs8cYd3f", "Tg6jPa1eUo5i", "Mz3kRy7uXc2n")
BARE = " ".join(SECRETS)


def assert_clean(output, *expected):
    """`expected` shows that the planted text was there to be redacted."""
    text = (output if isinstance(output, str) else json.dumps(output)).lower()
    assert [secret for secret in SECRETS if secret[:8].lower() in text] == []
    assert [word for word in expected if word.lower() not in text] == []


@pytest.fixture(autouse=True)
def planted(home, save, says):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "-q", "-b", "main"], check=True)
    for day in range(3):
        subject = f"Deploy {day} with {FLAG}"
        (home / "deploy.py").write_text(f"day = {day}\n")  # A pull request's summary names only commits of code.
        subprocess.run([*git, "add", "deploy.py"], check=True)
        made = subprocess.run([*git, "commit", "-m", subject], check=True, capture_output=True)
        save(
            f"s{day}",
            says.ran(f"sshpass -p {FLAG} ssh web1 uptime"),
            says.call("connect", "connected", host="db", password=ARGUMENT),
            says.ran("cat ~/.vault-token", FILE),
            says.user(f"The password is {PROSE}"),
            *[says.failed(f"./deploy {BARE}", f"Error: walrus refused {BARE}")] * 4,
            says.failed(f"pytest -k {ARGUMENT}", "bash: pytest: command not found"),
            says.ran(f"uv run pytest -k {ARGUMENT}", f"FAILED test_in[{FILE}]\n1 failed, 2 passed"),
            says.call("edit", "Edited.", path=f"{PROSE}.py", old_string=FLAG, new_string=ARGUMENT),
            says.ran(f"git commit -m '{subject}'", made.stdout.decode()),
            says.agent(f"All tests pass with {BARE}."),
            says.user(f"No, that's wrong. Never use {BARE} there."),
            says.agent("Sorry."),
            prompt=f"Ship {BARE}",
            day=day,
            dollars=1,
            project=str(home),
        )
    yield
    stored = [path.read_bytes().decode("latin-1") for path in data_folder().rglob("*") if path.is_file()]
    assert_clean("".join(stored), "Ship [REDACTED")


def test_commands(cli):
    for line, expected in {
        "search walrus runs": "walrus refused",
        "advise runs --top 0": "pytest",
        "advise runs --after 2026-09-08": "score",
        "spend runs --by cause": "large tool outputs",
        "commits --sessions runs": "Deploy 2",
        "show --file runs/s0.json": "deploy",
    }.items():
        for form in ([], ["--json"]):
            result = cli(*line.split(), *form)
            assert_clean(result.out + result.err, expected)
    assert_clean(cli("commits", "--sessions", "runs", "--markdown", "--prompts").out, "Deploy 2", "password")
    assert_clean(cli("report", "runs", "--out", "-").out, "walrus")
    assert [cli("search", secret, "runs", "--json").json["hits"] for secret in SECRETS] == [[]] * 4


def test_every_answer_of_the_app(serve):
    address, asked = urlsplit(serve()), set()
    headers = {"authorization": f"Bearer {parse_qs(address.query)['token'][0]}"}

    def ask(name, expected, **question):
        """Asks until the answer has the expected text, since the app scans and indexes in the background."""
        asked.add(name)
        for _ in range(300):
            with closing(http.client.HTTPConnection(address.netloc, timeout=60)) as connection:
                connection.request("POST", f"/api/{name}", json.dumps(question), headers)
                response = connection.getresponse()
                assert_clean(text := response.read().decode())
            assert response.status == 200, text
            if expected in text:
                return json.loads(text)
            time.sleep(0.1)
        pytest.fail(f"no {expected!r} in {text}")

    key = ask("sessions", '"count":3', after=-1)["sessions"][0]["key"]
    ask("outline", "walrus", key=key)
    for brief in (False, True):
        ask("rows", "deploy", key=key, start=0, end=99, brief=brief)
    ask("search", "refused", query="walrus", limit=9)
    ask("spend", "large tool outputs", by="cause")
    ask("commits", "Deploy 2", checks="", limit=9)
    ask("advice", "pytest", after="2026-09-08")
    ask("rate", "ratings", key=key, verdict="useful")
    assert asked == set(QUESTIONS)


def test_every_tool_of_recall(home):
    calls = {
        "search_history": {"query": "walrus"},
        "read_history": {"session_id": "s0", "position": 14, "around": 10},
        "recurring_failures": {},
    }

    async def talk():
        arguments = ["-m", "pulse_sessions", "recall", "runs", "--all-projects"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ), cwd=home)
        async with Client(server) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == set(calls)
            return [(await client.call_tool(*call)).content[0].text for call in calls.items()]

    for answer in asyncio.run(talk()):
        assert_clean(answer, "REDACTED")

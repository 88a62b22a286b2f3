"""Nothing leaks, nothing is lost, and the right session is counted once."""

import json
import os
import sqlite3
import sys
from importlib.util import find_spec

import attrs
import pytest
from pulse_sessions import Engine, analysis_to_json
from pulse_sessions._sinks import write_sidecars
from pulse_sessions.cli import install_hint
from pulse_sessions.storage import data_folder
from pulse_sessions.testing import agent, chat, read, shell, tool, user
from pulse_sessions.text import Redactor, redact_session

MADE_UP = "madeUp7Qz4Xk"


@pytest.fixture
def write_chat(write_lines, conversation):
    return lambda name, prompt="Rename it.", **fields: write_lines(name, [{"messages": conversation(prompt), **fields}])


@pytest.mark.parametrize(
    "use",
    [
        shell(f"sshpass -p {MADE_UP} ssh web1"),
        tool("connect", host="db", password=MADE_UP),
        tool("run", args=["redis-cli", "-a", MADE_UP]),
        tool("type", element="Password field", text=MADE_UP),
        shell("cd app && cat ~/.vault-token", f"{MADE_UP}\n"),
        shell("kubectl get secret db -o jsonpath='{.data.password}' | base64 -d", MADE_UP),
        tool("exec_command", f"Process exited with code 0\nOutput:\n{MADE_UP}\n", cmd="echo $API_KEY"),
        read("/run/secrets/db", f"     1\t{MADE_UP}"),
        tool("write", path="db_password.txt", content=f"{MADE_UP}\n"),
    ],
)
def test_a_value_recognised_once_is_hidden_everywhere(use):
    session = attrs.evolve(chat(user(f"Try {MADE_UP} on web1"), use, agent(f"{MADE_UP} works.")), title=MADE_UP)
    assert MADE_UP not in repr(redact_session(session))
    assert MADE_UP not in json.dumps(analysis_to_json(Engine().analyse(session)))
    assert Redactor(session).quote(f"so {MADE_UP} it is").startswith("so [REDACTED:")


@pytest.mark.parametrize("password", ["m4#Rt!y8", "!a1$b2%C3", "Zx&&9q^w"])
def test_a_password_of_short_parts_is_hidden_in_an_excerpt(password):
    session = chat(user("Log in"), shell(f"sshpass -p '{password}' ssh web1"))
    assert Redactor(session).quote(f"so {password} it is") == "so [REDACTED:password] it is"


@pytest.mark.parametrize(
    "use",
    [
        shell("echo $TOKEN | gh auth login --with-token && git rev-parse --short HEAD", "9c1f4e7"),
        shell("kubectl get secret -o name", "secret/db-creds-v2"),
        shell("cat VERSION", "2.4.0-beta1"),
        read("src/token.py", "VERSION=2"),
    ],
)
def test_other_output_of_one_word_stays(use):
    assert redact_session(session := chat(use)) == session


def test_a_password_that_is_given_away_only_after_many_uses_is_hidden_in_an_excerpt():
    uses = [shell(f"./step{number} {MADE_UP}") for number in range(40)]
    assert Redactor(chat(*uses, shell(f"redis-cli -a {MADE_UP}"))).quote(MADE_UP) == "[REDACTED:password]"


def test_an_ordinary_word_is_hidden_only_where_it_is_a_password():
    session = redact_session(chat(user("Start postgres"), shell("PGPASSWORD=postgres psql")))
    assert session.messages[0].text == "Start postgres"
    assert "=postgres" not in repr(session)


def test_old_rows_are_redacted_when_shown_and_at_the_next_write(pulse, write_chat):
    old = write_chat("runs/a.json")
    pulse("scan", old)
    store = sqlite3.connect(data_folder() / "pulse.db", isolation_level=None)
    analysis = json.loads(store.execute("SELECT analysis FROM sessions").fetchone()[0])
    del analysis["engine"]["redaction"]
    store.execute("UPDATE sessions SET analysis = ?", (json.dumps(analysis | {"title": f"redis-cli -a {MADE_UP}"}),))
    store.close()
    assert "redis-cli -a [REDACTED" in pulse("scan", old, "--json").stdout
    old.unlink()
    pulse("scan", write_chat("runs/b.json"))
    stored = b"".join(path.read_bytes() for path in data_folder().glob("pulse.db*"))
    assert (b"redis-cli" in stored, MADE_UP.encode() in stored) == (True, False)


def test_every_source_keeps_a_sidecar_of_its_own(home, pulse, write_chat):
    files = [write_chat(f"runs/{name}", id=name[-5:]) for name in ("run.json", "run.jsonl", "a" * 250 + ".json")]
    for file in (*files, files[1]):
        assert pulse("scan", file, "--sink", "sidecar").returncode == 0
    sources = [json.loads(path.read_text())["path"] for path in home.glob("runs/*.score.json")]
    assert sorted(sources) == sorted(map(str, files))


def test_a_sidecar_keeps_the_verdicts_of_a_judge(home):
    plain = Engine().analyse(chat(user("Fix it."), shell("ls"), agent("Fixed."), user("Thanks."), agent("Welcome.")))
    plain = attrs.evolve(plain, path=str(home / "a.json"))
    for analysis in (attrs.evolve(plain, details={"deep": {"model": "judge"}}), plain):
        write_sidecars([analysis], str(home))
    assert json.loads((home / "a.score.json").read_text())["deep"] == {"model": "judge"}


@pytest.mark.parametrize(("fields", "new_name"), [({"id": "one"}, "b/draft.json"), ({}, "a/final.json")])
def test_a_moved_chat_counts_once(home, pulse, write_chat, fields, new_name):
    file = write_chat("a/draft.json", **fields)
    pulse("scan", file)
    (home / "b").mkdir()
    pulse("scan", file.rename(home / new_name), write_chat("a/other.json", "Delete it.", **fields))
    assert len(json.loads(pulse("trends", "--json").stdout)["sessions"]) == 2


def test_a_named_folder_that_gives_nothing_fails(home, pulse, write_chat):
    (home / "empty").mkdir()
    write_chat("runs/a.json")
    result = pulse("scan", "runs", "empty")
    assert (result.returncode, "empty: no session found" in result.stderr) == (1, True)
    assert pulse("scan", "runs", "--model", "absent").returncode == 0


def test_the_latest_session_is_found_behind_a_screenshot_in_a_copied_history(home, pulse, write_lines):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 200_000}}
    for name, day, extra in (("newest", 20, [image]), ("older", 10, [])):
        lines = [
            {"parentUuid": parent, "type": role, "message": {"role": role, "content": content}, "uuid": name + role}
            | {"timestamp": f"2025-01-{day}T10:00:00Z", "cwd": str(home), "sessionId": name}
            for parent, role, content in (
                (None, "user", [*extra, {"type": "text", "text": "Fix it."}]),
                (name + "user", "assistant", [{"type": "text", "text": "Fixed."}]),
            )
        ]
        os.utime(write_lines(f".claude/projects/p/{name}.jsonl", lines), (1.75e9 - day,) * 2)
    assert json.loads(pulse("--json").stdout)["session_id"] == "newest"


@pytest.mark.parametrize(("mark", "tool_name"), [("pipx_metadata.json", "pipx"), ("uv-receipt.toml", "uv tool")])
def test_the_install_hint_fits_the_installer(home, monkeypatch, mark, tool_name):
    (home / mark).touch()
    monkeypatch.setattr(sys, "prefix", str(home))
    hint = install_hint("--deep", "judge")
    assert f'run: {tool_name} install --force ".[' in hint
    assert ("recall" in hint) == bool(find_spec("mcp"))  # These tools drop an extra that is not named again.

"""`pulse search`, and its index."""

import sqlite3
import stat
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_explore.search import passages, update
from pulse_sessions_explore.search.store import index_path
from pulse_sessions_explore.search.words import TOKENIZER, match_expression, with_breaks

KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def hits(cli):
    def search(query, *options):
        result = cli("search", "--json", *options, "--", query, "runs")
        assert result.code == 0, result.err
        return result.json["hits"]

    return search


@pytest.fixture
def found(hits):
    return lambda *arguments: [(hit["session_id"], hit["position"]) for hit in hits(*arguments)]


def stored_bytes():
    return b"".join(path.read_bytes() for path in index_path().parent.glob("search.db*"))


def test_prompts_rank_above_replies_commands_and_output(save, says, hits):
    save("d", says.ran("ls", "the walrus is here"))
    save("c", says.ran("the walrus is here"))
    save("b", says.agent("the walrus is here"))
    save("a", says.user("the walrus is here"))
    assert [(hit["session_id"], hit["position"], hit["kind"]) for hit in hits("Walrus")] == [
        ("a", 5, "prompt"),
        ("b", 5, "reply"),
        ("c", 5, "command"),
        ("d", 6, "output"),
    ]
    assert len(hits("walrus", "--limit", 2)) == 2


def test_a_very_common_word_is_found_in_output_when_little_else_has_it(save, says, hits, monkeypatch):
    monkeypatch.setattr("pulse_sessions_explore.search.hits._COMMON_FROM", 5)
    save("a", says.agent("a walrus " + "and so on " * 200) * 8, says.ran("ls", "walrus walrus") * 3)
    assert [hit["kind"] for hit in hits("walrus", "--limit", 1)] == ["reply"]
    assert [hit["kind"] for hit in hits("walrus")].count("output") == 3


def test_words_phrases_and_prefixes(save, says, found):
    save("a", says.agent("The broken migration is mended"))
    save("b", says.agent("These migrations are broken"))
    assert sorted(found("migration broken")) == [("a", 5), ("b", 5)]
    assert found('"broken migration"') == found("“broken migration”") == found("mend* broken") == [("a", 5)]
    assert found("migration giraffe") == found("?!") == found("") == []


@pytest.mark.parametrize(
    "word",
    [
        *("configuration", "authentication", "migrations", "running", "deployment", "keyboard", "retryCount"),
        *("dependencies", "normalization", "compatibility", "generated", "performance", "recursively", "stopped"),
    ],
)
def test_every_start_of_a_word_finds_it(word):
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f'CREATE VIRTUAL TABLE t USING fts5(text, tokenize="{TOKENIZER}")')
        index.executemany("INSERT INTO t VALUES (?)", [(f"the {word} here",), ("the walrus here",)])
        for length in range(3, len(word) + 1):
            for query in (f"{word[:length]}*", f'here "the {word[:length].upper()}*"'):
                rows = index.execute("SELECT rowid FROM t WHERE t MATCH ?", (match_expression(query),)).fetchall()
                assert rows == [(1,)], query


def test_the_terminal_names_a_hit_by_a_short_id(save, says, cli):
    save("3f2a1bc0-77d2-4c1e-9a55-0123456789ab", says.agent("a walrus"), prompt="Find it")
    assert "\n3f2a1bc0-77d2 · shop · " in cli("search", "walrus", "runs").out


@pytest.mark.parametrize(
    ("text", "query", "other"),
    [
        ("我们修复了数据库迁移的问题", "迁移", "移迁"),
        ("修复了postgres的迁移", "postgres", "post"),
        ("データベースの移行を直した", "移行", "行移"),
        ("마이그레이션을 고쳤습니다", "마이그레이션", "레이마"),
        ("แก้ไขฐานข้อมูลแล้ว", "ข้อมูล", "มูลข้อ"),
        ("Починили МИГРАЦИЮ базы", "миграцию", "грацию"),
        ("La requête a échoué", "echoue", "choue"),
        ("यह किताब अच्छी है", "किताब", "कातिब"),
        ("run npm:build --dry-run in C++/src", "--dry-run", "run-dry"),
    ],
)
def test_any_language(save, says, hits, text, query, other):
    save("a", says.user(text))
    (hit,) = hits(query)
    assert hit["text"] == text
    assert len(hit["matches"]) == 1
    assert hits(other) == []


@given(st.text() | st.text("\"'*^:()-+{}, aANDORNEAR\x00\x1f迁"))
def test_no_query_is_a_syntax_error(query):
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f'CREATE VIRTUAL TABLE t USING fts5(text, tokenize="{TOKENIZER}")')
        index.execute("INSERT INTO t VALUES (?)", (with_breaks("a 迁 AND OR"),))
        if expression := match_expression(query):
            assert index.execute("SELECT count(*) FROM t WHERE t MATCH ?", (expression,)).fetchone()[0] <= 1


def test_a_hit_shows_the_match_however_deep_it_lies(save, says, hits):
    save("a", says.user("filler " * 9000 + "lonely needle " + "filler " * 9000), says.ran("x", "y " * 30_000 + "tail"))
    (hit,) = hits("needle")
    assert [hit["text"][start:end] for start, end in hit["matches"]] == ["needle"]
    assert len(hit["text"]) < 300
    assert len(hits("tail")) == 1


def test_the_shared_filters_apply(save, says, found):
    for day, project in enumerate(("shop", "blog", "shop")):
        save(f"s{day}", says.agent("walrus"), day=7 * day, project=f"/srv/{project}")
    save("undated", messages=says.user("walrus"), started_at=None, ended_at=None, project=None)
    assert len(found("walrus")) == 4
    assert found("walrus", "--project", "blog") == [("s1", 5)]
    assert found("walrus", "--until", "2026-09-08") == [("s0", 5)]
    assert found("walrus", "--since", "2026-09-10", "--until", "2026-09-16") == [("s1", 5)]


def test_only_what_changed_is_read_again(save, says, found, monkeypatch):
    save("a", says.agent("alpha"))
    gone = save("b", says.agent("gone"))
    save("c", says.agent("steady"))
    assert found("alpha") == [("a", 5)]
    read = []
    monkeypatch.setattr(update, "extract", lambda batch: read.extend(batch) or passages.extract(batch))
    save("a", says.agent("gamma"))
    gone.unlink()
    assert (found("alpha"), found("gamma"), found("gone"), found("steady")) == ([], [("a", 5)], [], [("c", 5)])
    assert [analysis.session_id for analysis, _ in read] == ["a"]


def test_several_workers_index_everything(save, says, pulse):
    for number in range(450):
        save(f"s{number}", says.agent("walrus"))
    assert pulse("search", "walrus", "runs", "-n", 999).stdout.count("#5 reply") == 450


def test_the_index_is_private_redacted_and_made_on_first_use(save, says, cli, hits):
    password = "hunter2Zebra99"
    long = "x " * (passages.LONGEST_TOOL_TEXT // 4 - 5) + KEY + " y" * 20_000 + f" password={password} " + "z " * 9000
    save("a", says.agent(f"walrus \x1b[31m{KEY} and {password}"), says.ran("env", long))
    cli("scan", "runs")
    assert not index_path().exists()
    (hit,) = hits("walrus")
    assert hit["text"] == "walrus [REDACTED:github_token] and [REDACTED:assigned_secret]"
    assert [secret for secret in (KEY[:8], password) if secret.lower().encode() in stored_bytes().lower()] == []
    assert stat.S_IMODE(index_path().stat().st_mode) == 0o600


def test_what_older_redaction_let_through_is_erased(save, says, found, monkeypatch):
    save("a", says.agent(f"walrus {KEY}"))
    with monkeypatch.context() as older:
        older.setattr(update, "RECIPE", "1.0")
        older.setattr(passages, "redact_session", lambda session, personal: session)
        assert found(KEY) == [("a", 5)]
    assert (found(KEY), found("walrus")) == ([], [("a", 5)])
    assert KEY[4:12].lower().encode() not in stored_bytes().lower()


@pytest.mark.parametrize(("option", "name"), [("--forget", "sec"), ("--forget-project", "diary")])
def test_what_is_forgotten_is_erased_and_stays_out(save, says, cli, found, option, name):
    save("secret", says.agent("walrus xylophon"), project="/srv/diary")
    save("plain", says.agent("walrus"))
    assert len(found("walrus")) == 2
    assert cli("search", option, "slip").code == 1
    assert cli("search", option, name, "--json").json == {"erased": 1}
    assert b"xylophon" not in stored_bytes()
    assert found("walrus") == [("plain", 5)]
    assert cli("search", "--restore", name).code == 0
    assert len(found("walrus")) == 2


def test_bad_input_is_named(save, cli):
    save("a")
    assert (cli("search").code, cli("search", "a", "missing").code) == (2, 1)
    assert "--until" in cli("search", "a", "runs", "--until", "soon").err
    index_path().write_text("not a database" * 20)
    result = cli("search", "a", "runs")
    assert (result.code, "search.db is damaged" in result.err) == (1, True)


def test_any_scanned_session_can_be_rated(save, cli):
    for name in ("s1", "s10", "s20", "s21"):
        save(name)
    cli("scan", "runs")
    assert cli("rate", "no", "-s", "s10", "--json").json["status"] == "recorded"
    assert cli("rate", "yes", "-s", "s1", "--json").json["session_id"] == "s1"
    assert "fits 2 sessions" in cli("rate", "yes", "-s", "s2").err
    assert cli("rate", "yes", "-s", "s10").code == 1

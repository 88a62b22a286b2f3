"""A marker in every text field of a session never reaches an output that was made with --no-text."""

import contextlib
import json
import shutil
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import attrs
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import Detector, Finding, Loader, Message, Registry, Session, ToolCall, Usage
from pulse_sessions._cli.root import run
from pulse_sessions.testing import agent, chat, edit, shell, user

MARKER = "zebrawood"
# The ways in which text occurs: as a word that could pass for a name, as a path, an address, markup or a sentence.
AFFIXES = st.sampled_from(["", "a", "agent-", "ses_", "1.2.", "/home/", "C:\\", "https://x/", "é ", "<b>", '"', "\n"])
TEXTS = st.builds(lambda before, after: f"{before}{MARKER}{after}", AFFIXES, AFFIXES | st.text(max_size=5))
TEXT_DETAILS = ("reward", "trace_id", "span_id", "origin_id")
NESTED_DETAILS = ("deep", "ledger", "no_text", "from_export", "export_tags")


def filled(value, text, keep=()):
    """With the text added to every field whose type allows any, so that a new field is covered too."""
    changes = {}
    for field in attrs.fields(type(value)):
        if field.type in (str, str | None) and field.name not in keep:
            changes[field.name] = f"{getattr(value, field.name) or ''} {text}".strip()
        elif field.type == tuple[str, ...]:
            changes[field.name] = (text,)
    return attrs.evolve(value, **changes)


def marked_session(text):
    failing = shell(f"pytest {text}", f"1 failed {text}", exit_code=1)
    plain = chat(
        user(text),
        edit(f"{text}.py", text, text * 2),
        *[failing] * 4,
        shell(f"git commit -m '{MARKER}'", f"[{MARKER} 1a2b3c4] {MARKER}"),
        Message("assistant", calls=(ToolCall(text, text, "skill", {text: text, "skill": text}),)),
        agent("All tests pass."),
        user("No, that's wrong."),
        agent("Sorry."),
    )
    return attrs.evolve(
        filled(Session("", "", ()), text),
        messages=tuple(filled(message, text, keep=["call_id"]) for message in plain.messages),
        usage=(filled(Usage("", 10, 1), text),),
        # The names of the model and the harness are kept on purpose, but not a folder or a remark around them.
        model=f"/home/{MARKER}/weights/small.gguf",
        harness=f"toy of {text}",
        details={text: text, "nested": {text: [text]}, **{key: {text: text} for key in NESTED_DETAILS}}
        | dict.fromkeys(TEXT_DETAILS, text),
        not_understood={text: 1},
    )


def quoting(view):
    text = view.session.title
    yield Finding(text, (0,), (text,), advice=text, subject=text)


def raising(view):
    raise ValueError(view.session.title)


@pytest.fixture
def plugin(monkeypatch):
    def load(source):
        source.skip(text := source.document()["marked"])
        yield marked_session(text)

    loader = Loader(name="marked", sniff=lambda head: head.startswith(b'{"marked"'), load=load)
    common = {"target": "agent", "penalty": 1, "summary": "", "advice": ""}
    added = {each.__name__: Detector(name=each.__name__, detect=each, **common) for each in (quoting, raising)}
    detectors = {**Registry.discover().detectors, **added}
    monkeypatch.setattr(Registry, "loaders", property(lambda _: {"marked": loader}))
    monkeypatch.setattr(Registry, "detectors", property(lambda _: detectors))


@pytest.fixture
def endpoint(monkeypatch):
    """The address of a receiver that appends each request to `out/sent`. It would be sent text, but for --no-text."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            with Path("out/sent").open("ab") as file:
                file.write(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def outputs(plugin, endpoint, capsys):
    """All that every sink, `--json`, the card, the list and the report give for a marked session, by name."""

    def produce(text, *flags):
        for folder in ("out", MARKER):
            shutil.rmtree(folder, ignore_errors=True)
            Path(folder).mkdir()
        (transcript := Path(MARKER, f"{MARKER}.json")).write_text(json.dumps({"marked": text}))
        with contextlib.closing(sqlite3.connect("out/hermes")) as database:
            database.executescript("CREATE TABLE sessions (id, parent_session_id); CREATE TABLE messages (id)")
        sinks = Registry.discover().sinks.values()
        chosen = [f"--sink={each.name}={endpoint if each.takes_address else f'out/{each.name}'}" for each in sinks]
        commands = {
            "list": ["scan", MARKER, "--no-index", *chosen],
            "scan --json": ["scan", MARKER, "--no-index", "--json"],
            "card": ["--file", str(transcript)],
            "--json": ["--file", str(transcript), "--json"],
            "report": ["report", MARKER, "--out", "-"],
            "report of a project": ["report", MARKER, "--out", "-", "--project", f"/home/{MARKER}"],
        }
        # An export that has text, handed on without it.
        export = f"{MARKER}.jsonl"
        assert run(["scan", MARKER, "--no-index", "--sink", f"jsonl={export}"]) == 0
        capsys.readouterr()
        commands["scan of an export"] = ["scan", export, "--no-index", "--json"]
        commands["report of an export"] = ["report", export, "--out", "-"]
        found = {}
        for name, command in commands.items():
            code = run([*command, *flags])
            found[name], notices = capsys.readouterr()
            assert code == 0, notices
        for file in filter(Path.is_file, Path("out").rglob("*")):
            content = pq.read_table(file).to_pylist() if file.name == "parquet" else file.read_bytes()
            found[file.parts[1]] = f"{file.name} {content}"
        return found

    return produce


def test_without_the_flag_every_output_has_the_marker(outputs):
    found = outputs(MARKER)
    assert found.keys() >= {"json", "jsonl", "csv", "parquet", "sidecar", "hermes", "sent"}
    assert [name for name, output in found.items() if MARKER not in output] == []


@settings(max_examples=8)
@given(TEXTS)
def test_no_marker_survives(outputs, text):
    found = outputs(text, "--no-text")
    assert {"quoting", "user_correction"} <= {signal["name"] for signal in json.loads(found["--json"])["signals"]}
    assert [name for name, output in found.items() if MARKER in output.lower()] == []

import contextlib
import importlib.util
import json
import shutil
import sqlite3
import sys
import types
from pathlib import Path

import pytest
from pulse_sessions_hermes.commands import setup

DATA = Path(__file__).parent / "data"
SCHEMA = """
CREATE TABLE sessions (id TEXT PRIMARY KEY, source TEXT, model TEXT, model_config TEXT, parent_session_id TEXT,
    started_at REAL, ended_at REAL, end_reason TEXT, input_tokens INTEGER, output_tokens INTEGER,
    estimated_cost_usd REAL, actual_cost_usd REAL, cost_status TEXT);
CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT, role TEXT, content TEXT,
    tool_call_id TEXT, tool_calls TEXT, tool_name TEXT, timestamp REAL, active INTEGER DEFAULT 1,
    compacted INTEGER DEFAULT 0, display_kind TEXT, _compressed_summary INTEGER);
"""


class Database:
    """Writes a `state.db` as a running Hermes does: in WAL mode, and held open."""

    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self.clock = path, 1_700_000_000.0
        self.connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self.connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; {SCHEMA}")

    def session(self, session_id, **columns):
        self.current = session_id
        self._insert("sessions", {"id": session_id, "source": "cli", "model": "m", "started_at": self.clock} | columns)

    def add(self, role, content="", after=5.0, **columns):
        self.clock += after
        row = {"session_id": self.current, "role": role, "content": content, "timestamp": self.clock}
        return self._insert("messages", row | columns)

    def call(self, name, result=None, **arguments):
        call_id = f"call-{self.clock}"
        call = {"id": call_id, "function": {"name": name, "arguments": json.dumps(arguments)}}
        self.add("assistant", tool_calls=json.dumps([call]))
        if result is not None:
            self.result(call_id, result, name)
        return call_id

    def result(self, call_id, result, name="terminal"):
        self.add(
            "tool", result if isinstance(result, str) else json.dumps(result), tool_call_id=call_id, tool_name=name
        )

    def _insert(self, table, row):
        statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})"
        return self.connection.execute(statement, row).lastrowid


@pytest.fixture(scope="session")
def open_state():
    @contextlib.contextmanager
    def opened(path):
        database = Database(path)
        with contextlib.closing(database.connection):
            yield database

    return opened


@pytest.fixture
def state(home, open_state):
    """An empty database in the default profile."""
    with open_state(home / ".hermes" / "state.db") as database:
        yield database


@pytest.fixture
def recorded(home):
    """A database that Hermes 0.19.0 wrote, in the default profile."""
    (home / ".hermes").mkdir()
    return Path(shutil.copy(DATA / "state.db", home / ".hermes"))


@pytest.fixture
def load_plugin(home):
    """Installs the plugin and imports the installed copy as Hermes does. Gives what it registered."""

    def load(session_id=None, nudge=False):
        setup.install(nudge=nudge, enable=False)
        spec = importlib.util.spec_from_file_location("installed_pulse", home / ".hermes/plugins/pulse/__init__.py")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        terminal = session_id and types.SimpleNamespace(session_id=session_id)
        host = types.SimpleNamespace(commands={}, hooks={}, module=module)
        host._manager = types.SimpleNamespace(_cli_ref=terminal, _hooks=host.hooks)
        host.register_command = lambda name, handler, **_: host.commands.update({name: handler})
        host.register_hook = lambda name, hook: host.hooks.setdefault(name, []).append(hook)
        host.fire = lambda name, **arguments: host.hooks[name][0](**arguments)
        module.register(host)
        return host

    yield load
    for name in [name for name in sys.modules if name.startswith("installed_pulse")]:
        del sys.modules[name]

import json

import pytest


@pytest.fixture
def conversation():
    """Chat messages that are just enough to be scored."""

    def make(prompt="Rename the helper in util.py.", reply="Renamed."):
        call = {"id": "c1", "function": {"name": "read", "arguments": '{"path": "util.py"}'}}
        return [
            {"role": "user", "content": prompt},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c1", "content": "def helper(): ..."},
            {"role": "assistant", "content": reply},
            {"role": "user", "content": "Thanks."},
        ]

    return make


@pytest.fixture
def write_lines(home):
    def write(name, records):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Makes a module discoverable through a real entry point, here and in child processes."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def install(name, source):
        (tmp_path / f"{name}.py").write_text(f"from pulse_sessions import *\n{source}")
        metadata = tmp_path / f"{name}-1.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[pulse_sessions]\n{name} = {name}\n")

    return install

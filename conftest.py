"""Fixtures for every package's tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Read before the home folder is swapped: the scripts in .ci/install put real programs here.
TOOLS = Path(os.environ.get("PULSE_TEST_TOOLS") or Path.home() / ".cache" / "pulse-test-tools")
PROGRAMS_REQUIRED = os.environ.get("PULSE_TEST_REQUIRE") == "1"
PERSONAL_VARIABLES = ("PULSE_", "XDG_", "HERMES_", "CLAUDE_", "CODEX_", "GEMINI_", "OPENAI_", "ANTHROPIC_", "PI_")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A throw-away home folder, which is also the working folder."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(PERSONAL_VARIABLES) or name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS"):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    if sys.platform == "win32":  # There the data folder does not follow the home folder.
        monkeypatch.setenv("PULSE_HOME", str(folder / "pulse"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def pulse():
    """Runs the real command in a process of its own."""

    def run(*arguments, stdin="", **options):
        command = [sys.executable, "-m", "pulse_sessions", *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=False, **options)

    return run


@pytest.fixture(scope="session")
def program():
    """Finds a real program under the tools folder or on PATH. A missing one skips the test, or fails it in CI."""

    def find(name):
        found = TOOLS / name if (TOOLS / name).exists() else shutil.which(name)
        if not found:
            (pytest.fail if PROGRAMS_REQUIRED else pytest.skip)(f"{name} is not installed; see .ci/install")
        return Path(found)

    return find

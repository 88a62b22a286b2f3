"""Installs Pulse outside the checkout, while same-named decoys stand in for strangers' packages on an index."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]

ROOT = Path(__file__).parent.parent
VERSION = "0.1.0+src"
NAMES = [tomllib.loads(file.read_text())["project"]["name"] for file in ROOT.glob("packages/*/pyproject.toml")]
# Taken before the home folder is swapped, so that installers keep their settings and caches.
INSTALLER_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}


def run(*command, environment=None, **options):
    done = subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installer(*command, cwd=None, **variables):
    return run(*command, environment=INSTALLER_ENVIRONMENT | variables, cwd=cwd)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in (("init", "-q"), ("add", "."), (*identity, "commit", "-qm", "Snapshot")):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheels(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    installer("uv", "build", "-q", "--all-packages", "-o", folder, cwd=clone, PULSE_WHEELHOUSE="1")
    return folder


@pytest.fixture(scope="module")
def decoys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoys")
    for name in ("pulse", "pulse-core", "pulse-mcp", "pulse-sessions", *NAMES):
        for version in ("0.1.0", "99"):
            stem = f"{name.replace('-', '_')}-{version}"
            with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
                wheel.writestr(
                    f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
                )
                wheel.writestr(
                    f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
                )
                wheel.writestr(f"{stem}.dist-info/RECORD", "")
    return folder


def install(tool, folder, *arguments):
    if not folder.exists():
        installer(
            *((sys.executable, "-m", "venv") if tool == "pip" else ("uv", "venv", "-q", "-p", sys.executable)), folder
        )
    python = folder / "bin" / "python"
    installer(
        *((python, "-m", "pip", "install") if tool == "pip" else ("uv", "pip", "install", "-p", python)), *arguments
    )
    listed = json.loads(installer("uv", "pip", "list", "-p", python, "--format", "json"))
    return {entry["name"].replace("_", "-"): entry["version"] for entry in listed if entry["name"].startswith("pulse")}


@pytest.mark.parametrize(
    ("tool", "origin", "extra"),
    [("pip", "wheels", ""), ("pip", "git", ""), ("uv", "wheels", "[all]"), ("uv", "git", "[all]")],
)
def test_the_demo_runs_and_no_decoy_is_installed(request, home, clone, decoys, tool, origin, extra):
    if origin == "wheels":
        wanted = ("-f", request.getfixturevalue("wheels"), f"pulse-sessions{extra}=={VERSION}")
    else:
        wanted = (f"pulse-sessions{extra} @ git+file://localhost{clone}",)
    installed = install(tool, home / "venv", "-f", decoys, *wanted)
    members = NAMES if extra else ["pulse-sessions-core", "pulse-sessions-explore", "pulse-sessions-transcripts"]
    assert installed == dict.fromkeys(["pulse-sessions", *members], VERSION)
    assert "unverified_claim" in run(home / "venv/bin/pulse", "demo")
    assert not any(plugin["error"] for plugin in json.loads(run(home / "venv/bin/pulse", "plugins", "--json")))


def test_a_bare_name_would_pick_the_decoy(home, decoys):
    assert install("uv", home / "venv", "--no-index", "-f", decoys, "pulse-sessions") == {"pulse-sessions": "99"}


def test_uv_tool_exposes_both_programs(home, clone):
    installer(
        "uv", "tool", "install", "-p", sys.executable, clone, UV_TOOL_DIR=str(home / "tools"), UV_TOOL_BIN_DIR=str(home)
    )
    assert VERSION in run(home / "pulse", "--version")
    missing = subprocess.run([home / "pulse-mcp"], capture_output=True, text=True, check=False)
    assert (missing.returncode, '".[browser]"' in missing.stderr) == (1, True)


def test_the_tutorials_plugins(home, clone, decoys):
    install("uv", home / "venv", "-f", decoys, clone, "pytest")
    examples = [clone / "docs/example-plugin", clone / "docs/example-loader"]
    assert install("uv", home / "venv", "-f", decoys, *examples)["pulse-sessions-core"] == VERSION
    assert "--no-verify" in run(home / "venv/bin/pulse", "signals", "skipped_hooks")
    for example in examples:
        shutil.copytree(example / "tests", home / "tests", dirs_exist_ok=True)
    assert "6 passed" in run(home / "venv/bin/pytest", "tests")
    shutil.copytree(examples[1] / "tests", home / ".logbook/sessions")
    assert json.loads(run(home / "venv/bin/pulse", "--json"))["session_id"] == "tidy-1"

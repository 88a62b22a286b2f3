"""Starts a Chromium that suits Pulse: its own profile, a loopback port and no background traffic."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from pulse_sessions import PulseError

from pulse_sessions_browser.chromium.cdp import HOST, fetch_json

_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_FLAGS = (
    "--disable-quic",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--password-store=basic",
    "--window-size=1280,900",
)
_START_LIMIT = 60.0


def launch(
    profile: Path, port: int = 0, *, program: str | None = None, headless: bool = True, url: str = "about:blank"
) -> tuple[subprocess.Popen[bytes], int]:
    """The process and its debugging port, once that answers. Port 0 takes a free one."""
    found = next(filter(None, map(shutil.which, [program] if program else _PROGRAMS)), None)
    if not found:
        raise PulseError(f"cannot find {program or 'Chromium'}; install it, or set PULSE_BROWSER_CHROMIUM to its path")
    if port and _answers(port):
        raise PulseError(f"port {port} is already in use; choose another with --port")
    profile.mkdir(mode=0o700, parents=True, exist_ok=True)
    port_file, log = profile / "DevToolsActivePort", profile / "chromium.log"
    port_file.unlink(missing_ok=True)
    command = [found, *_FLAGS, f"--remote-debugging-port={port}", f"--user-data-dir={profile}"]
    if headless:
        command += ["--headless", "--disable-gpu"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium refuses to start as root otherwise.
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*command, "--", url], stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    deadline = time.monotonic() + _START_LIMIT
    while process.poll() is None and time.monotonic() < deadline:
        written = port_file.read_text().partition("\n")[0] if port_file.exists() else ""
        if (chosen := port or int(written or 0)) and _has_tab(chosen):
            return process, chosen
        time.sleep(0.05)
    process.kill()
    process.wait()
    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
    raise PulseError(f"Chromium did not start: {last_words or 'is another one using ' + str(profile) + '?'}")


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _has_tab(port: int) -> bool:
    try:
        return any(target["type"] == "page" for target in fetch_json(port, "/json/list"))
    except PulseError:
        return False

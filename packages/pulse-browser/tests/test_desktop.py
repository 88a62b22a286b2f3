"""Real GTK programs under Xvfb, and the computer-use-linux adapter against a stand-in."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from PIL import ImageGrab
from pulse_sessions_browser.desktop.ocr import locate

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the desktop tools need Linux")
BOTH = ["write", "irreversible"]


@contextlib.contextmanager
def running(*command, env):
    process = subprocess.Popen(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, start_new_session=True
    )
    with process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@pytest.fixture(scope="module")
def session(program):
    """The environment of a private display and bus."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))  # Short, for sockets.
        env = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder, "GSETTINGS_BACKEND": "memory"}
        env |= {"LANG": "C.UTF-8", "GIO_USE_VFS": "local"}
        screen = ["-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
        display = stack.enter_context(running(program("Xvfb"), "-displayfd", "1", *screen, env=env))
        env["DISPLAY"] = ":" + display.stdout.readline().strip()
        bus = stack.enter_context(running(program("dbus-daemon"), "--session", "--print-address", env=env))
        yield env | {"DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().strip()}


@pytest.fixture(scope="module")
def desktop(session, start_server, tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("state"), **session) as server:
        yield server


class Program:
    def __init__(self, server, **where):
        self.server, self.where = server, where

    def observe(self, label=""):
        deadline = time.monotonic() + 60
        while f'"label":"{label}' not in (text := self.server.raw("desktop_observe", **self.where).content[0].text):
            assert time.monotonic() < deadline, text
            time.sleep(0.1)
        self.screen = self.server("desktop_observe", **self.where)
        return self.screen["screen_id"]

    def anchor(self, label):
        return next(anchor for anchor in self.screen["anchors"] if anchor["label"] == label and anchor["actionable"])

    def on(self, label):
        return self.where | {"expected_screen": self.screen["screen_id"], "anchor_id": self.anchor(label)["id"]}

    def click(self, label):
        result = self.server("desktop_click", **self.on(label), authorized_effects=BOTH)
        screen = self.server("map_get", app_id=self.where["app_id"], screen_id=result["to_screen"])["screen"]
        self.screen = screen | {"screen_id": screen["id"]}
        return result

    def replay(self, start, target):
        return self.server("desktop_replay", **self.where, start=start, target=target, authorized_effects=BOTH)


def test_a_dialogs_answer_is_learned_replayed_and_refused_once_the_question_changes(desktop, session, program):
    def asking(question):
        return running(program("zenity"), "--question", f"--text={question}", env=session)

    zenity = Program(desktop, app_id="zenity", application="zenity")
    with asking("Delete the draft?") as process:
        start = zenity.observe("Yes")
        assert zenity.screen["screenshot_sha256"]
        assert "'irreversible'" in desktop.error("desktop_click", **zenity.on("Yes"), authorized_effects=["write"])
        yes = zenity.on("Yes")
        end = zenity.click("Yes")["to_screen"]
        assert process.wait(60) == 0
    with asking("Delete the draft?") as process:
        zenity.observe("Yes")
        assert zenity.replay(start, end)["completed"]
        assert process.wait(60) == 0
    with asking("Delete the disk?") as process:
        zenity.observe("Yes")
        assert "Delete the disk?" in zenity.replay(start, end)["reason"]
        assert desktop.error("desktop_click", **yes, authorized_effects=BOTH).startswith("stale desktop map")
        assert process.poll() is None


def test_a_calculation_replays(desktop, session, program):
    calculator = Program(desktop, app_id="sum", application="galculator")
    with running(program("galculator"), env=session):
        start = calculator.observe("7")
        for label in ("4", "2", "+/-"):
            assert calculator.click(label)["state_changed"]
        calculator.click("AC")
        assert calculator.screen["screen_id"] == start
        result = calculator.replay(start, "-42")
        assert (result["completed"], result["steps_completed"]) == (True, 3)
        assert "-42" in [anchor["label"] for anchor in result["anchors"] if anchor["role"] == "output"]
        assert "galculator" in desktop.error("desktop_observe", application="absent")


def test_tesseract_places_a_real_button(desktop, session, program):
    program("tesseract")
    zenity = Program(desktop, app_id="ocr", application="zenity")
    with running(program("zenity"), "--question", "--ok-label=Keep going", env=session):
        zenity.observe("Keep going")
        picture = ImageGrab.grab(xdisplay=session["DISPLAY"])
    picture = picture.crop(picture.getbbox())
    picture.save(encoded := io.BytesIO(), "PNG")
    places = locate(encoded.getvalue(), (0, 0, *picture.size), ["Keep going", "Keep", "Absent"])
    x, y, _, _ = places.pop("Keep going")
    bounds = zenity.anchor("Keep going")["bounds"]
    assert bounds["x"] < x / picture.width < bounds["x"] + bounds["width"]
    assert bounds["y"] < y / picture.height < bounds["y"] + bounds["height"]
    assert not places


@pytest.mark.parametrize("form", ["verbose", "terse", "spill"])
def test_computer_use_linux(form, start_server, tmp_path, program):
    program("tesseract")
    binary = tmp_path / "computer-use-linux"
    binary.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).parent}/data/stand_in_computer_use.py"\n')
    binary.chmod(0o700)
    environment = {"PULSE_COMPUTER_USE_BIN": str(binary), "STAND_IN_FORM": form, "STAND_IN_FOLDER": str(tmp_path)}
    with start_server(tmp_path, **environment) as server:
        installer = Program(server, app_id="installer")
        start = installer.observe()
        installer.click("Begin")
        assert installer.anchor("Accept terms")["source"] == "vision"
        installer.click("Accept terms")
        assert "no input device" in server.error("desktop_click", **installer.on("Jammed"), authorized_effects=BOTH)
        (tmp_path / "clicks").unlink()
        assert installer.replay(start, "Installed")["completed"]
    assert (tmp_path / "clicks").read_text() == "Begin\nAccept terms\n"
    assert "licence-key" not in (tmp_path / "maps" / "installer.json").read_text()


def test_menus_and_a_modal_dialog(desktop, session, program):
    calculator = Program(desktop, app_id="menus", application="galculator")
    with running(program("galculator"), env=session):
        start = calculator.observe("7")
        calculator.click("Help")
        calculator.click("About")
        assert "behind a modal" in desktop.error("desktop_click", **calculator.on("7"), authorized_effects=BOTH)
        assert calculator.click("Close")["to_screen"] == start


def test_a_window_of_another_program_on_top_gets_no_click(desktop, session, program):
    command = program("zenity"), "--question", "--width=1200", "--height=750", "--no-wrap"
    calculator = Program(desktop, app_id="covered", application="galculator")
    with running(program("galculator"), env=session):
        calculator.observe("7")
        with running(*command, env=session) as cover:
            Program(desktop, app_id="cover", application="zenity").observe("Yes")
            # A pointer click would go to the cover and leave the calculator as it was.
            assert calculator.click("3")["state_changed"]
            assert cover.poll() is None

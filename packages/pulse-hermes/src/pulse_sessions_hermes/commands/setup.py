"""Puts the native plugin into a Hermes profile, and takes it out."""

import json
import os
import shutil
import subprocess
import sys
import time
from importlib import resources
from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import notice
from pulse_sessions.feedback import reset_weights
from pulse_sessions.storage import data_folder, write_atomic

from pulse_sessions_hermes.home import PROFILE_CHOICE, hermes_home

CONFIG_VERSION = 1
CONFIG_NAME = "pulse.json"
HERMES_TIMEOUT_S = 120


def install(*, nudge: bool, enable: bool) -> None:
    """Copies the plugin into Hermes's home folder, and enables it if `enable` is set."""
    folder = _plugin_folder()
    if _is_ours(folder):
        _refuse_newer(folder / CONFIG_NAME)
    elif folder.is_symlink() or (folder.exists() and not (folder.is_dir() and not any(folder.iterdir()))):
        # Outside `plugins`, where Hermes would load it as a second /pulse.
        aside = folder.rename(hermes_home() / f"pulse-plugin-{time.strftime('%Y%m%d-%H%M%S')}.backup")
        notice(f"moved the plugin that was in {folder} to {aside}")
    # -E and -P keep Hermes's PYTHONPATH and the project's files from shadowing Pulse's modules.
    command = [sys.executable, "-E", "-P", "-X", "utf8", "-m", "pulse_sessions"]
    config = {"format_version": CONFIG_VERSION, "command": command, "nudge": nudge, "log": str(_log_path())}
    write_atomic(folder / CONFIG_NAME, json.dumps(config, indent=2))
    files = [file for file in resources.files("pulse_sessions_hermes.native").iterdir() if file.is_file()]
    # Hermes finds a plugin by its manifest, so that comes last.
    for file in sorted(files, key=lambda file: file.name == "plugin.yaml"):
        write_atomic(folder / file.name, file.read_bytes())
    click.echo(f"Installed the plugin in {folder}, with nudges {'on' if nudge else 'off (--nudge turns them on)'}.")
    if enable and _ask_hermes("enable", "pulse", "--no-allow-tool-override"):
        click.echo("Restart Hermes, then type /pulse.")
    else:
        click.echo("Now run `hermes plugins enable pulse`, restart Hermes, and type /pulse.")


def uninstall(*, keep_weights: bool) -> None:
    """Removes the plugin, and resets the learned weights unless `keep_weights` is set."""
    folder = _plugin_folder()
    if not _is_ours(folder):
        click.echo(f"Pulse's plugin is not in {folder}, so nothing was changed.")
        return
    weights = "Learned weights are kept." if keep_weights else _forget_weights()
    _ask_hermes("disable", "pulse")
    if folder.is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder)
    click.echo(f"Removed the plugin. Analyses and ratings are kept.\n{weights}")


def is_installed() -> bool:
    """Whether Pulse's plugin is in Hermes's folder."""
    return _is_ours(_plugin_folder())


def _forget_weights() -> str:
    """Says what it did."""
    legacy = hermes_home() / "pulse_weights.json"
    deleted = f" Deleted {legacy}." if legacy.exists() else ""
    try:
        reset_weights()
        legacy.unlink(missing_ok=True)
    except (PulseError, OSError) as error:
        raise PulseError(f"{error}. The plugin is still installed; --keep-weights removes it alone") from None
    return f"Learned weights are reset for every harness and profile, since they share one set.{deleted}"


def _plugin_folder() -> Path:
    return hermes_home() / "plugins" / "pulse"


def _log_path() -> Path:
    return data_folder().absolute() / "live.log"


def _is_ours(folder: Path) -> bool:
    return (folder / CONFIG_NAME).is_file()


def _refuse_newer(config: Path) -> None:
    try:
        is_newer = json.loads(config.read_bytes())["format_version"] > CONFIG_VERSION
    except (ValueError, TypeError, KeyError):
        config.replace(f"{config}.damaged")
    else:
        if is_newer:
            raise PulseError(f"the plugin in {config.parent} is from a newer Pulse; it was left as it is")


def _ask_hermes(*arguments: str) -> bool:
    """Hermes edits its own `config.yaml`; Pulse never does."""
    if (program := shutil.which("hermes")) is None:
        return False
    # Given only its root folder, Hermes would move on to the profile in use.
    profile = ["--profile", "default"] if (hermes_home() / PROFILE_CHOICE).exists() else []
    try:
        done = subprocess.run(
            [program, *profile, "plugins", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"HERMES_HOME": str(hermes_home())},
            timeout=HERMES_TIMEOUT_S,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        notice(f"`hermes plugins {arguments[0]}` failed: {error}")
        return False
    if done.returncode:
        notice(
            f"`hermes plugins {arguments[0]}` failed: {(done.stderr or done.stdout).decode(errors='replace')[-300:]}"
        )
    return done.returncode == 0

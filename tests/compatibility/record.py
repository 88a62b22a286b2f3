"""Records what a release offers and stores, as `data/releases/NAME`. Never record a release again.

Run it with the Python that the release is installed in, with all extras: `python record.py NAME`.
"""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).absolute().parent
WORKING_FOLDER = Path("/tmp/example")
"""Stored files hold absolute paths, so they are made in a folder whose name says nothing about this machine."""
KEPT = ("experiment", "export", "gym", "judged", "sidecars", "snapshots", "trace.artifact")


def output_of(script):
    environment = {"HOME": str(WORKING_FOLDER), "PULSE_HOME": str(WORKING_FOLDER / "pulse"), "PATH": os.defpath}
    command = [sys.executable, HERE / script]
    return subprocess.run(command, cwd=WORKING_FOLDER, env=environment, stdout=subprocess.PIPE, check=True).stdout


def dump(file, table=None):
    """A database as SQL, which is smaller than its file and can be read in a review."""
    with contextlib.closing(sqlite3.connect(file)) as database:
        statements = [each for each in database.iterdump() if not table or table in each.partition("(")[0]]
        for name in () if table else ("user_version", "application_id"):
            statements.append(f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};")
    return "\n".join(statements) + "\n"


def record(folder):
    (stored := folder / "stored").mkdir(parents=True)
    (folder / "json-keys.json").write_bytes(output_of("scenario.py"))
    (folder / "surface.txt").write_bytes(output_of("surface.py"))
    for name in KEPT:
        shutil.copytree(WORKING_FOLDER / name, stored / name)
    for file in WORKING_FOLDER.glob("scores.*"):
        shutil.copy(file, stored)
    for file in WORKING_FOLDER.glob("pulse/**/*.db"):
        (stored / f"{file.stem}.sql").write_text(dump(file), "utf-8")
    (stored / "hermes.sql").write_text(dump(WORKING_FOLDER / "state.db", "pulse_results"), "utf-8")


if __name__ == "__main__":
    WORKING_FOLDER.mkdir()
    try:
        record(HERE / "data" / "releases" / sys.argv[1])
    finally:
        shutil.rmtree(WORKING_FOLDER)

import json
import subprocess
import sys
import time

import pytest

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

WITNESS = """
import os, pathlib, time

def detect(view):
    gate = pathlib.Path(os.environ["GATE"])
    (gate / f"busy-{os.getpid()}").touch()
    while not (gate / "open").exists():
        time.sleep(0.02)

@hookimpl
def pulse_detectors():
    return [Detector(name="witness", detect=detect, target="agent", penalty=1, summary="", advice="")]
"""


def test_a_cluster_gives_the_same_result_though_a_worker_is_killed(
    pulse, home, write_lines, conversation, install_plugin, monkeypatch
):
    install_plugin("witness_plugin", WITNESS)
    monkeypatch.setenv("GATE", str(home))
    for number in range(450):
        write_lines(f"history/{number}.jsonl", conversation(f"Look at part {number} of util.py"))
    arguments = ["scan", "history", "--json", "--no-index"]
    scheduler = distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, protocol="tcp")
    with scheduler:
        address = scheduler.scheduler_address
        worker = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        worker += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        processes = [subprocess.Popen(worker, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            scheduler.wait_for_workers(2, timeout=120)
            command = [sys.executable, "-m", "pulse_sessions", *arguments, "--scheduler", address]
            processes.append(scan := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            while not (busy := list(home.glob("busy-*"))) and scan.poll() is None:
                time.sleep(0.05)
            victim = next(process for process in processes[:2] if busy[0].name == f"busy-{process.pid}")
            victim.kill()
            victim.wait()
            (home / "open").touch()
            on_cluster = scan.communicate()[0]
        finally:
            for process in processes:
                process.kill()
                process.wait()
    assert json.loads(on_cluster)["totals"]["sessions"] == 450
    assert on_cluster == pulse(*arguments).stdout

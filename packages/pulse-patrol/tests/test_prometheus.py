"""Against a real Prometheus, with a real node_exporter and with history that promtool loads."""

import contextlib
import socket
import subprocess
import time

import httpx
import psutil
import pytest
from pulse_sessions_patrol._sources import prometheus

THEN = (int(time.time()) // 7200 - 2) * 7200 + 3600
MINUTES = range(-30, 1)
# Each machine's share of busy time and of used memory, by the minute. None is no sample.
MACHINES = {
    "calm": lambda minute: 0.1,
    "busy": lambda minute: 0.9,
    "spike": lambda minute: 1.0 if minute > -4 else 0.1,
    "young": lambda minute: 0.1 if minute >= -2 else None,
    "dead": lambda minute: 0.1 if minute < -10 else None,
}
FILESYSTEMS = {  # size, free, available, read-only
    'instance="calm",device="/dev/a",mountpoint="/",fstype="ext4"': (100, 88, 28, 0),
    'instance="calm",device="/dev/loop0",mountpoint="/media",fstype="ext4"': (100, 0, 0, 1),
    'instance="calm",device="tmpfs",mountpoint="/run",fstype="tmpfs"': (100, 0, 0, 0),
    'instance="busy",device="/dev/a",mountpoint="/",fstype="xfs"': (100, 2, 2, 0),
    'instance="busy",device="/dev/a",mountpoint="/srv/bind",fstype="xfs"': (100, 2, 2, 0),
}
RULES = """groups:
- name: all
  rules:
  - {alert: ExporterUp, expr: up == 1, labels: {severity: critical}, annotations: {summary: "{{ $labels.job }} is up"}}
  - {alert: Watchdog, expr: vector(1), labels: {severity: none}}
  - {alert: NotYet, expr: vector(1), for: 1h}
"""


def samples():
    for name, share in MACHINES.items():
        idle = 1000
        for minute in MINUTES:
            if share(minute) is not None:
                idle += 60 * (1 - share(minute))
                yield f'node_cpu_seconds_total{{instance="{name}",cpu="0",mode="idle"}}', idle, minute
                yield f'node_memory_MemTotal_bytes{{instance="{name}"}}', 1000, minute
                yield f'node_memory_MemAvailable_bytes{{instance="{name}"}}', 1000 * (1 - share(minute)), minute
        yield f'up{{instance="{name}",job="node"}}', int(name != "dead"), 0
    for labels, values in FILESYSTEMS.items():
        for metric, value in zip(("size_bytes", "free_bytes", "avail_bytes", "readonly"), values, strict=True):
            yield f"node_filesystem_{metric}{{{labels}}}", value, 0
    root, media = list(FILESYSTEMS)[:2]
    for labels, files, free in ((root, 100, 20), (media, 0, 0)):
        yield f"node_filesystem_files{{{labels}}}", files, 0
        yield f"node_filesystem_files_free{{{labels}}}", free, 0
    yield f"node_filesystem_readonly{{{root}}}", 1, 10
    # Ten minutes on, the exporters still answer, but cannot read everything.
    for name in ("calm", "busy"):
        yield f'up{{instance="{name}",job="node"}}', 1, 10
        for metric in ("MemTotal", "MemAvailable"):
            yield f'node_memory_{metric}_bytes{{instance="{name}"}}', 1000, 10
    for collector in ("filesystem", "zfs"):
        yield f'node_scrape_collector_success{{instance="calm",collector="{collector}"}}', 0, 10
    for labels in FILESYSTEMS:
        yield f"node_filesystem_device_error{{{labels}}}", int("busy" in labels or "tmpfs" in labels), 10


def free_address():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{listener.getsockname()[1]}"


def wait_for(url, query):
    deadline = time.monotonic() + 120
    with httpx.Client(trust_env=False) as client:
        while time.monotonic() < deadline:
            with contextlib.suppress(httpx.HTTPError, ValueError, KeyError):
                if client.get(f"{url}/api/v1/query", params={"query": query}).json()["data"]["result"]:
                    return
            time.sleep(0.2)
    pytest.fail(f"Prometheus never answered {query}")


@pytest.fixture(scope="module")
def real(program, tmp_path_factory):
    folder, address, exporter_address = tmp_path_factory.mktemp("prometheus"), free_address(), free_address()
    ordered = sorted(samples(), key=lambda sample: (sample[0], sample[2]))
    lines = [f"{series} {value} {THEN + 60 * minute}\n" for series, value, minute in ordered]
    (folder / "history").write_text("".join(lines) + "# EOF\n")
    load = [program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "history", "data"]
    subprocess.run(load, cwd=folder, check=True, capture_output=True)
    scrape = f"[{{job_name: node, static_configs: [{{targets: ['{exporter_address}']}}]}}]"
    settings = "global: {scrape_interval: 1s, evaluation_interval: 1s}\nrule_files: [rules.yml]"
    (folder / "rules.yml").write_text(RULES)
    (folder / "prometheus.yml").write_text(f"{settings}\nscrape_configs: {scrape}\n")
    collectors = [f"--collector.{name}" for name in ("disable-defaults", "cpu", "meminfo", "filesystem")]
    commands = (
        [program("prometheus-node-exporter"), f"--web.listen-address={exporter_address}", *collectors],
        [
            program("prometheus"),
            f"--web.listen-address={address}",
            *("--config.file=prometheus.yml", "--storage.tsdb.path=data"),
        ],
    )
    processes = [subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) for command in commands]
    try:
        wait_for(f"http://{address}", "vector(1)")
        yield f"http://{address}", exporter_address, processes[0]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_only_sustained_load_and_full_writable_disks_are_faults(lab, real):
    lab.use("prometheus", {"url": real[0], "alerts": False})
    lab.now = THEN
    result = lab.run(after=0)
    assert {finding.key: finding.severity for finding in result.findings} == {
        ("prometheus/busy", "high_cpu"): "warning",
        ("prometheus/busy", "high_memory"): "warning",
        ("prometheus/busy:/", "high_disk"): "critical",
        ("prometheus/calm:/run", "high_disk"): "critical",
        ("prometheus/calm:/", "high_inodes"): "warning",
        ("prometheus/dead", "guest_unreachable"): "warning",
    }
    resources = result.snapshot.resources
    assert resources["prometheus/busy"].cpu == pytest.approx(90)
    assert resources["prometheus/calm:/"].disk == pytest.approx(30)
    assert resources["prometheus/young"].cpu is None


def test_what_an_exporter_cannot_read_is_no_all_clear(lab, real):
    lab.use("prometheus", {"url": real[0], "alerts": False})
    lab.now = THEN
    lab.run(after=0)
    result = lab.run(after=600)
    evidence = {finding.key: finding.evidence for finding in result.findings}
    assert evidence["prometheus/calm", "source_failed"] == "node_exporter's collector failed: filesystem"
    assert {("prometheus/busy:/", "high_disk"), ("prometheus/calm:/", "read_only")} <= set(evidence)
    assert [resource.id for resource in result.snapshot.resources.values() if resource.concerns] == [
        "prometheus/busy:/"
    ]


def test_a_server_without_data_is_no_all_clear(lab, real):
    lab.use("prometheus", {"url": real[0], "alerts": False})
    lab.now = THEN - 86400
    assert set(lab.found()) == {("source/prometheus", "source_failed")}


def test_a_live_exporter_is_read_and_missed_when_it_dies(lab, real):
    url, exporter_address, exporter = real
    lab.use("prometheus", {"url": url})
    wait_for(url, prometheus._CPU_NOW)
    wait_for(url, 'ALERTS{alertname="ExporterUp"}')
    lab.now = time.time()
    result = lab.run(after=0)
    host = result.snapshot.resources[f"prometheus/{exporter_address}"]
    alerts = [(f.resource_name, f.severity, f.evidence) for f in result.findings if f.signal == "alert_firing"]
    assert alerts == [(f"ExporterUp on {exporter_address}", "critical", "node is up")]
    assert (host.reachable, host.cpu, host.memory) == (True, None, None)
    assert host.memory_now == pytest.approx(psutil.virtual_memory().percent, abs=30)
    exporter.kill()
    wait_for(url, "up == 0")
    wait_for(url, 'absent(ALERTS{alertname="ExporterUp"})')
    lab.now = time.time()
    found = lab.found(after=0)
    assert (host.id, "guest_unreachable") in found
    assert "alert_firing" not in {signal for _, signal in found}


def test_alerts_come_from_their_series_where_the_server_only_answers_queries(lab, serve):
    row = {"metric": {"__name__": "ALERTS", "alertname": "Hot", "alertstate": "firing"}, "value": [0, "1"]}
    server = serve(lambda r: {"data": {"result": [row] * (r.query["query"] == "ALERTS")}} if r.query else (404, {}))
    lab.use("prometheus", {"url": server.url})
    assert lab.found()["alert/Hot", "alert_firing"] == "warning"


@pytest.mark.parametrize("reply", [(503, {"error": "overloaded"}), ["not", "prometheus"], {"data": {}}])
def test_a_bad_answer_is_a_finding(lab, serve, reply):
    server = serve(lambda request: reply)
    lab.use("prometheus", {"url": f"{server.url}/prefix/", "token": "letmein"})
    assert set(lab.found()) == {("source/prometheus", "source_failed")}
    assert server.requests[0].path == "/prefix/api/v1/alerts"
    assert server.requests[0].headers["Authorization"] == "Bearer letmein"

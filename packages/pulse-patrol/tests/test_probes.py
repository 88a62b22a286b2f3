import socket
import time
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from pulse_sessions_patrol._sources import probes

AUTHORITY = trustme.CA()


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(probes, "PAUSE_S", 0)


@pytest.fixture
def dead():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


def test_tcp(lab, serve, dead):
    lab.use("probes", {"up": f"127.0.0.1:{serve(lambda request: {}).port}", "down": dead, "portless": "127.0.0.1"})
    assert set(lab.found()) == {("probe/down", "guest_unreachable"), ("probe/portless", "source_failed")}


def test_http(lab, serve, dead):
    url = serve(lambda request: (int(request.path[1:]), "all well")).url
    fine = {"ok": f"{url}/200", "moved": f"{url}/302", "login": {"url": f"{url}/401", "status": 401}}
    fine["text"] = {"url": f"{url}/200", "contains": "well"}
    down = {"error": f"{url}/502?key=hush", "refused": f"http://{dead}", "blank": {**fine["text"], "contains": "ill"}}
    lab.use("probes", {**fine, **down, "typo": {"url": url, "statsu": 200}})
    evidence = {finding.key: finding.evidence for finding in lab.run().findings}
    assert "did you mean status" in evidence.pop(("probe/typo", "source_failed"))
    assert set(evidence) == {(f"probe/{name}", "guest_unreachable") for name in down}
    assert "hush" not in str(evidence)


@pytest.mark.parametrize(
    ("days", "name", "setting", "expected"),
    [
        (60, "127.0.0.1", {}, None),
        (10, "127.0.0.1", {}, ("warning", "expires in 9 days")),
        (10, "127.0.0.1", {"certificate_days": 5}, None),
        (2, "127.0.0.1", {}, ("critical", "expires in 47 hours")),
        (-1, "127.0.0.1", {}, ("critical", "has expired")),
        (60, "other.example", {}, ("critical", "mismatch")),
    ],
)
def test_certificates(lab, serve, tmp_path, days, name, setting, expected):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = serve(lambda request: {}, AUTHORITY.issue_cert(name, not_after=datetime.now(UTC) + timedelta(days)))
    lab.use("probes", {"site": {"url": server.url, "ca_file": str(tmp_path / "ca.pem"), **setting}})
    lab.now = time.time()
    findings = lab.run().findings
    assert [(f.signal, f.severity) for f in findings] == ([("bad_certificate", expected[0])] if expected else [])
    assert all(expected[1] in finding.evidence for finding in findings)


@pytest.mark.parametrize("keeps_another", [True, False])
def test_a_probe_that_left_the_settings_is_closed_as_such(lab, dead, keeps_another):
    lab.use("probes", {"nas": dead})
    lab.run()
    lab.use("probes", {"storage": dead} if keeps_another else {})
    assert [(f.resource_id, f.resolution) for f in lab.run().resolved] == [
        ("probe/nas", "it was removed from the settings")
    ]


def test_a_webhook_at_the_end_of_the_probes_is_named_and_not_called(lab, serve):
    server = serve(lambda request: {})
    lab.use("probes", {"webhook": f"{server.url}/hush"})
    (finding,) = lab.run().findings
    assert (finding.evidence, server.requests) == ("patrol.probes.webhook: it belongs under [patrol]", [])

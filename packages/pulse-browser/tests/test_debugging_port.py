import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pulse_sessions import PulseError
from pulse_sessions_browser.chromium import cdp


class Trickle(BaseHTTPRequestHandler):
    """Gives a valid answer, a byte at a time, over ten seconds."""

    def do_GET(self):
        with contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            for _ in range(1000):
                self.wfile.write(b" ")
                time.sleep(0.01)
            self.wfile.write(b"[]")


def test_a_port_that_trickles_bytes_is_given_up(monkeypatch):
    monkeypatch.setattr(cdp, "HTTP_TIMEOUT", 0.3)
    with HTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(PulseError, match=f"port {server.server_port}"):
            cdp.fetch_json(server.server_port, "/json/list")

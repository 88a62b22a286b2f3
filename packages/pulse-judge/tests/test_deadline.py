import contextlib
import socket
import threading

import pytest
from pulse_sessions_judge.client import Client, Endpoint, ModelError


@pytest.mark.parametrize("opening", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n"])
def test_a_server_that_trickles_bytes_times_out(opening):
    done = threading.Event()

    def trickle():
        with contextlib.suppress(OSError), server.accept()[0] as connection:
            connection.sendall(opening)
            while not done.wait(0.05):
                connection.sendall(b"x")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/v1"
        try:
            with (
                Client(Endpoint(base_url=url, model="m", timeout_s=0.5, retries=0)) as client,
                pytest.raises(ModelError, match="no answer within"),
            ):
                client.chat([{"role": "user", "content": "hello"}])
        finally:
            done.set()

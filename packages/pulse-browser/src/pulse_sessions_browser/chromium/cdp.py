"""A Chrome DevTools Protocol connection, to this machine only."""

import asyncio
import contextlib
import http.client
import itertools
import json
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self
from urllib.parse import urlsplit

from pulse_sessions import PulseError
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

HOST = "127.0.0.1"
TIMEOUT = 15.0
HTTP_TIMEOUT = 5.0

Message = dict[str, Any]


class ProtocolError(PulseError):
    """The browser refused a command, most often because the document it was meant for has gone."""


def fetch_json(port: int, path: str) -> Any:
    """Uses no proxy and follows no redirect."""
    try:
        with contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=HTTP_TIMEOUT)) as connection:
            connection.request("GET", path)
            with _deadline(connection.sock):
                return json.loads(connection.getresponse().read(2**24))
    except OSError as error:
        raise PulseError(
            f"no browser answers on port {port} ({error.strerror or error}); start one with `pulse browser launch`"
        ) from None
    except (ValueError, http.client.HTTPException):
        raise PulseError(f"what answers on port {port} is not Chromium's debugging port") from None


@contextlib.contextmanager
def _deadline(connected: socket.socket) -> Iterator[None]:
    """Ends the connection when time is up. A socket's own time-out starts again with each byte."""

    def hang_up() -> None:
        with contextlib.suppress(OSError):
            connected.shutdown(socket.SHUT_RDWR)

    (timer := threading.Timer(HTTP_TIMEOUT, hang_up)).start()
    try:
        yield
    finally:
        timer.cancel()


class Connection:
    def __init__(self, socket: ClientConnection, port: int) -> None:
        self.port = port
        self.listeners: dict[str | None, Callable[[str, Message, Any], None]] = {}
        """By session id, with None for the browser itself. Each gets the method, its parameters and the session."""
        self._socket = socket
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Message]] = {}
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def open(cls, port: int) -> Self:
        version = await asyncio.to_thread(fetch_json, port, "/json/version")
        try:
            # Only the path is taken, so that no answer can send us to another host.
            address = f"ws://{HOST}:{port}{urlsplit(version['webSocketDebuggerUrl']).path}"
            socket = await connect(
                address, host=HOST, port=port, max_size=None, proxy=None, compression=None, ping_interval=None
            )
        except (OSError, WebSocketException, LookupError, TypeError, ValueError):
            raise PulseError(f"what answers on port {port} is not Chromium's debugging port") from None
        return cls(socket, port)

    @property
    def is_open(self) -> bool:
        return not self._reader.done()

    async def send(self, method: str, session: str | None = None, /, **params: Any) -> asyncio.Future[Message]:
        """Sends a command without waiting for its reply. Commands run in the order sent."""
        if not self.is_open:
            raise self.lost()
        number = next(self._ids)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(lambda done: (self._replies.pop(number), done.cancelled() or done.exception()))
        message = {"id": number, "method": method, "params": params} | ({"sessionId": session} if session else {})
        try:
            await self._socket.send(json.dumps(message))
        except WebSocketException:
            raise self.lost() from None
        return reply

    async def call(self, method: str, session: str | None = None, /, **params: Any) -> Message:
        try:
            return await asyncio.wait_for(await self.send(method, session, **params), TIMEOUT)
        except TimeoutError:
            raise PulseError(f"the browser on port {self.port} did not answer within {TIMEOUT:g} seconds") from None

    async def close(self) -> None:
        await self._socket.close()
        await self._reader

    def lost(self) -> PulseError:
        return PulseError(f"lost the connection to the browser on port {self.port}: it was closed or killed")

    async def _read(self) -> None:
        try:
            with contextlib.suppress(WebSocketException):
                async for text in self._socket:
                    self._dispatch(json.loads(text))
        finally:
            for reply in self._replies.values():
                if not reply.done():
                    reply.set_exception(self.lost())

    def _dispatch(self, message: Message) -> None:
        if "id" not in message:
            if listener := self.listeners.get(message.get("sessionId")):
                listener(message["method"], message.get("params", {}), message.get("sessionId"))
        elif (reply := self._replies.get(message["id"])) and not reply.done():
            if "error" in message:
                reply.set_exception(ProtocolError(f"the browser refused a command: {message['error']['message']}"))
            else:
                reply.set_result(message["result"])

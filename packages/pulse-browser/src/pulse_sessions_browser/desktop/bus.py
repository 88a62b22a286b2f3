"""Calls on the desktop's accessibility bus."""

import asyncio
import os
from typing import Any, Self

from jeepney import DBusAddress, MatchRule, MessageType, message_bus, new_method_call  # type: ignore[import-untyped]
from jeepney.io.asyncio import DBusConnection, DBusRouter, open_dbus_connection, open_dbus_router  # type: ignore[import-untyped]
from jeepney.io.common import RouterClosed  # type: ignore[import-untyped]
from pulse_sessions import PulseError

Reference = tuple[str, str]
"""A bus name and an object path."""

ROOT = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
_TIMEOUT = 10.0
_IN_FLIGHT = 64


class Gone(Exception):
    """The object, or the interface asked of it, does not exist."""


class Bus:
    def __init__(self, connection: DBusConnection) -> None:
        self.events: asyncio.Queue[Any] = asyncio.Queue(1)
        self._connection = connection
        self._router = DBusRouter(connection)
        self._slots = asyncio.Semaphore(_IN_FLIGHT)

    @classmethod
    async def open(cls) -> Self:
        try:
            async with asyncio.timeout(3 * _TIMEOUT):
                bus = cls(await open_dbus_connection(os.environ.get("AT_SPI_BUS_ADDRESS") or await _address()))
                rule = MatchRule(type="signal", path_namespace="/org/a11y/atspi/accessible")
                gtk4 = MatchRule(type="signal", interface="org.a11y.atspi.Event.Object")
                for wanted in (rule, gtk4):
                    bus._router.filter(wanted, queue=bus.events)
                    await bus._router.send_and_get_reply(message_bus.AddMatch(wanted))
                for kind in ("object:", "window:"):
                    await bus.call((ROOT[0], "/org/a11y/atspi/registry"), "Registry.RegisterEvent", "s", kind)
        except (OSError, EOFError, ValueError, RuntimeError, Gone, RouterClosed) as error:
            raise PulseError(
                f"cannot reach the accessibility bus ({error or type(error).__name__}); the desktop tools need a Linux "
                "session with at-spi2-core, and DBUS_SESSION_BUS_ADDRESS in the server's environment"
            ) from None
        return bus

    async def call(self, reference: Reference, method: str, signature: str | None = None, *body: object) -> Any:
        interface, _, member = method.rpartition(".")
        interface = interface if "." in interface else f"org.a11y.atspi.{interface}"
        message = new_method_call(DBusAddress(reference[1], reference[0], interface), member, signature, body)
        try:
            async with self._slots, asyncio.timeout(_TIMEOUT):
                reply = await self._router.send_and_get_reply(message)
        except TimeoutError:
            raise PulseError(f"the program did not answer within {_TIMEOUT:g} seconds") from None
        except (OSError, RouterClosed):
            raise PulseError("lost the connection to the accessibility bus") from None
        if reply.header.message_type == MessageType.error:
            raise Gone(*reply.body)
        return reply.body[0] if reply.body else None

    async def get(self, reference: Reference, interface: str, name: str) -> Any:
        method = "org.freedesktop.DBus.Properties.Get"
        return (await self.call(reference, method, "ss", f"org.a11y.atspi.{interface}", name))[1]

    async def close(self) -> None:
        await asyncio.gather(self._router.__aexit__(None, None, None), self._connection.close(), return_exceptions=True)


async def _address() -> str:
    # MCP clients pass a server few variables, so fall back on where systemd puts the session's bus.
    runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    async with open_dbus_router(os.environ.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path={runtime}/bus") as session:
        launcher = DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus")
        reply = await session.send_and_get_reply(new_method_call(launcher, "GetAddress"))
    if reply.header.message_type == MessageType.error:
        raise Gone(*reply.body)
    return str(reply.body[0])

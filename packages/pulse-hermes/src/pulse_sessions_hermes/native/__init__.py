"""The plugin that Hermes loads. It runs in Hermes's Python, so it imports only the standard library.

`pulse hermes install` copies this folder. All the work is done by Pulse's command, in a process of its own.
"""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from .bridge import Bridge, BridgeError, terminal_of
from .watch import Watch

COMMAND_TIMEOUT_S = 600
"""Long enough for `/pulse deep` on a local model."""


def register(ctx: Any) -> None:
    """Hermes calls this when it loads the plugin."""
    bridge = Bridge(Path(__file__).parent)
    ctx.register_command(
        "pulse",
        SlashCommand(bridge, ctx).handle,
        description="How this session is going, and why",
        args_hint="[ID | useful | not-useful | yes | no | trends | models | help]",
    )
    Watch(bridge, ctx).register()


class SlashCommand:
    """`/pulse`, inside Hermes's process."""

    def __init__(self, bridge: Bridge, ctx: Any) -> None:
        self._bridge = bridge
        self._ctx = ctx
        self._last_analysed: dict[str | None, str] = {}
        """By the session that it was asked from: after `/new`, a rating is not meant for the old one."""

    def handle(self, arguments: str = "") -> str | Coroutine[Any, Any, str]:
        """The reply's text, or a coroutine for it when called from an event loop."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return self._answer(arguments)
        return self._answer_in_gateway(arguments)

    async def _answer_in_gateway(self, arguments: str) -> str:
        text = await asyncio.to_thread(self._answer, arguments)  # Other chats must not wait.
        # Chat apps set text in a proportional font, which would break the columns.
        return "```\n" + text.replace("```", "'''") + "\n```" if "\n" in text else text

    def _answer(self, arguments: str) -> str:
        current = self._current_session()
        request = {"arguments": arguments, "current": current, "last_analysed": self._last_analysed.get(current)}
        try:
            reply, notices = self._bridge.call("slash", request, COMMAND_TIMEOUT_S)
        except BridgeError as error:
            return f"Pulse: {error}"
        # Outside the terminal, one process serves many chats, and must remember nothing between them.
        if current and reply.get("analysed"):
            self._last_analysed = {current: reply["analysed"]}
        return "\n\n".join(filter(None, (reply.get("text"), notices)))

    def _current_session(self) -> str | None:
        """Only the terminal has one. HERMES_SESSION_ID would not do: in a gateway it may be any chat's."""
        session_id = getattr(terminal_of(self._ctx), "session_id", None)
        return session_id if isinstance(session_id, str) and session_id else None

"""Live warnings and nudges. No hook raises, and none waits longer than its time-out."""

import contextlib
import json
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from .bridge import Bridge, BridgeError, terminal_of

HOOK_TIMEOUT_S = 10
REST_AFTER_FAILURE_S = 120
_DRAWING_S = 5
_EDIT_TOOLS = ("patch", "write_file")
# Where a person reads the reply. Elsewhere a program may, and a line added to it could break that program.
_CHATS = frozenset(
    {"tui", "desktop", "acp", "telegram", "discord", "slack", "whatsapp", "signal", "matrix", "mattermost"}
    | {"feishu", "dingtalk", "wecom", "weixin", "qqbot", "bluebubbles", "teams", "google_chat", "line", "irc"}
)


class Watch:
    """The Hermes hooks that ask Pulse for live warnings."""

    def __init__(self, bridge: Bridge, ctx: Any) -> None:
        self._bridge = bridge
        self._ctx = ctx
        self._callbacks: dict[str, Callable[..., Any]] = {}
        self._held_lines: dict[str, str] = {}
        self._held_nudges: dict[str, str] = {}
        self._resting_until = 0.0

    def register(self) -> None:
        """Adds the hooks to Hermes."""
        hooks: dict[str, Callable[..., Any]] = {
            "pre_llm_call": self._before_turn,
            "transform_tool_result": self._after_tool,
            "pre_verify": self._before_stopping,
            "transform_llm_output": self._add_line_to_reply,
            "on_session_end": self._print_line,
        }
        for name, hook in hooks.items():
            self._callbacks[name] = self._silenced(name, hook)
            self._ctx.register_hook(name, self._callbacks[name])

    def _silenced(self, name: str, hook: Callable[..., Any]) -> Callable[..., Any]:
        def call(**arguments: Any) -> Any:
            try:
                return hook(**arguments) if arguments.get("session_id") else None
            except Exception as error:
                self._bridge.log(f"{name}: {type(error).__name__}: {error}")
                return None

        return call

    def _before_turn(self, session_id: str, **_: Any) -> dict[str, str] | None:
        self._go_last()
        nudge = self._held_nudges.pop(session_id, None)
        return {"context": nudge} if nudge else None

    def _go_last(self) -> None:
        """Hermes takes the first plugin's rewrite, and Pulse's note must never displace, say, a redaction."""
        with contextlib.suppress(AttributeError, KeyError, TypeError):
            registered = self._ctx._manager._hooks
            for name, own in self._callbacks.items():
                registered[name] = sorted(registered[name], key=lambda callback: callback is own)

    def _after_tool(
        self, session_id: str, tool_name: str, result: object, tool_call_id: str = "", **_: Any
    ) -> str | None:
        if not (tool_call_id and isinstance(result, str) and self._nudges):
            return None
        envelope = _as_object(result)
        has_failed = envelope.get("error") or envelope.get("exit_code") or envelope.get("success") is False
        # Only a failure or an edit can be a loop or a thrash, so other calls cost no process.
        if not (has_failed or tool_name in _EDIT_TOOLS or result.startswith("Error")):
            return None
        if not (nudge := self._check(session_id, "mid_turn", call_id=tool_call_id, result=result).get("nudge")):
            return None
        # Hermes parses the result after this hook, for its own loop guard, so JSON has to stay JSON.
        return f'{result.rstrip()[:-1]}, "pulse": {json.dumps(nudge)}}}' if envelope else f"{result}\n\n{nudge}"

    def _before_stopping(
        self, session_id: str, final_response: str = "", platform: str = "", **_: Any
    ) -> dict[str, str] | None:
        """Hermes asks only after a turn that edited files."""
        if not self._nudges:
            return None
        alert = self._check(session_id, "turn_end", reply=final_response, command=_command(session_id, platform))
        if alert.get("line") and (platform == "cli" or platform in _CHATS):
            # By the time it is shown, the agent may have put things right.
            self._held_lines[session_id] = alert["line"] + " (the agent has been told)" * bool(alert.get("nudge"))
        return {"action": "continue", "message": alert["nudge"]} if alert.get("nudge") else None

    def _add_line_to_reply(self, session_id: str, response_text: str, platform: str = "", **_: Any) -> str | None:
        line = self._end_turn(session_id, platform) if platform in _CHATS else None
        return f"{response_text}\n\n{line}" if line else None

    def _print_line(self, session_id: str, platform: str = "", interrupted: bool = False, **_: Any) -> None:
        if platform == "cli" and not interrupted and (line := self._end_turn(session_id, platform)):
            if terminal := terminal_of(self._ctx):
                threading.Thread(target=_print_after_reply, args=(line, terminal), daemon=True).start()
            else:
                print(line, file=sys.stderr, flush=True)

    def _end_turn(self, session_id: str, platform: str) -> str | None:
        held = self._held_lines.pop(session_id, None)
        alert = self._check(session_id, "turn_end", command=_command(session_id, platform))
        if alert.get("nudge"):  # The turn is over, so the agent hears it with the next prompt.
            self._held_nudges[session_id] = alert["nudge"]
        return alert.get("line") or held

    @property
    def _nudges(self) -> bool:
        return self._bridge.config.get("nudge") is True

    def _check(self, session_id: str, moment: str, **details: str) -> dict[str, Any]:
        request = {"session_id": session_id, "moment": moment, "nudge": self._nudges, **details}
        if time.monotonic() < self._resting_until:
            return {}
        try:
            return self._bridge.call("hook", request, HOOK_TIMEOUT_S)[0]
        except BridgeError:  # A Pulse that hangs must not cost every call its time-out.
            self._resting_until = time.monotonic() + REST_AFTER_FAILURE_S
            raise


def _print_after_reply(line: str, terminal: object) -> None:
    """The hook runs while the reply is still being drawn, and a line printed then would land inside it."""
    deadline = time.monotonic() + _DRAWING_S
    while getattr(terminal, "_agent_running", False) and time.monotonic() < deadline:
        time.sleep(0.05)
    with contextlib.suppress(OSError, ValueError):
        print(line, file=sys.stderr, flush=True)


def _command(session_id: str, platform: str) -> str:
    return "/pulse" if platform == "cli" else f"/pulse {session_id}"


def _as_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}

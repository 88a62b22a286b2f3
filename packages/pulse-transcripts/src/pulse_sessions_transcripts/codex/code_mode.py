"""Turns the scripts of Codex's code mode into the calls that they made.

In code mode the model's one tool, `exec`, runs JavaScript, which calls the real tools. Codex writes an event for
each inner call that finishes, and those are used wherever they exist. Some versions write none for commands; these
are then read from the script's text, and their output from what the script printed.
"""

import re
from collections.abc import Callable, Iterator

import attrs
from pulse_sessions import Message, ToolCall
from pulse_sessions.loading import as_mapping, as_name, as_text, parse_json, tool_call, tool_result

from pulse_sessions_transcripts.codex.items import finished_call, verdict
from pulse_sessions_transcripts.codex.javascript import Invocation, invocations
from pulse_sessions_transcripts.common.building import Record, as_exit_code

STILL_RUNNING = "Process running with session ID"
_HEADER = re.compile(
    r"Script (completed|failed|terminated|running with cell ID (\S+))\n(?:Wall time.*\n)?(?:Output:\n)?"
)
_PRINTED_EXIT_CODE = re.compile(r"\bexit(?:[_ ]?code)?[=:] ?(-?\d{1,10})\b", re.IGNORECASE)
_ABORTED = "aborted by user"
_ERROR_MARK = "Script error:\n"
_MAX_OPEN_SCRIPTS = 16


class Script:
    """One `exec` call, and the inner calls known so far."""

    def __init__(self, call_id: str, source: str) -> None:
        self.id, self._source = call_id, source
        self.cell: str | None = None
        self.printed: list[str] = []
        self._written = invocations(source)
        self._unreported = dict(enumerate(self._written))
        self._calls: list[tuple[int, ToolCall]] = []
        self._has_ended = False

    def calls(self) -> list[ToolCall]:
        """The inner calls in the order written. Until one has finished, those that the script is sure to make."""
        if self._calls or self._has_ended:
            return [call for _, call in sorted(self._calls, key=lambda placed: placed[0])]
        return list(self._readable_calls().values()) or [self._as_one_call()]

    def expects(self, name: str, arguments: Record) -> bool:
        """Whether the script's text has such a call, for which no event has come yet."""
        return self._place_of(name, arguments) is not None

    def report(self, call: ToolCall) -> None:
        """Adds an inner call for which Codex wrote an event."""
        if (place := self._place_of(call.name, call.arguments)) is not None:
            del self._unreported[place]
        self._calls.append((self._last_place() if place is None else place, call))

    def end(self, status: str | None, timestamp: float | None) -> Iterator[tuple[ToolCall, Message]]:
        """The calls that no event reported, with their results. `status` is from the header of the script's output."""
        self._has_ended = True
        calls, text = self._readable_calls(), "\n".join(self.printed)
        if status == "failed" or (status is None and text.startswith(_ABORTED)):
            yield self._failure(calls, text.rpartition(_ERROR_MARK)[2], timestamp)
            return
        if status is None:  # An unknown kind of output, which may well say that the script never ran.
            calls = {}
        outputs = self._outputs()
        if not self._calls and (not calls or outputs is None):
            call = self._add(0, self._as_one_call())
            yield call, tool_result(call, text, failed=False if status else None, timestamp=timestamp)
            return
        for place, call in calls.items():
            yield self._add(place, call), self._printed_result(call, outputs[place] if outputs else "", timestamp)

    def _failure(self, calls: dict[int, ToolCall], error: str, timestamp: float | None) -> tuple[ToolCall, Message]:
        """A rejected patch or a refusal belongs to the inner call. Any other error is the script's own."""
        if len(calls) == 1:
            ((place, call),) = calls.items()
            result = tool_result(call, error, failed=True, timestamp=timestamp)
            if result.outcome != "failed" or error.startswith(call.name):
                return self._add(place, call), result
        call = self._add(self._last_place(), ToolCall(self.id, "exec", "other", {"code": self._source}))
        return call, tool_result(call, error, failed=True, timestamp=timestamp)

    def _outputs(self) -> list[str] | None:
        """What was printed for each call in the script's text. None if the output cannot be divided among them."""
        if len(self._written) == 1:
            return ["\n".join(self.printed)]
        parts = self.printed
        if len(parts) == 1 and isinstance(listed := _json(parts[0]), list):
            parts = [as_text(each) for each in listed]
        return parts if len(parts) == len(self._written) else None

    def _printed_result(self, call: ToolCall, text: str, timestamp: float | None) -> Message:
        if call.name not in ("exec_command", "write_stdin"):
            return tool_result(call, text, timestamp=timestamp)
        code = None
        if "wall_time_seconds" in (returned := as_mapping(_json(text))):
            text, code = as_text(returned.get("output")), as_exit_code(returned.get("exit_code"))
            if code is None and (process := as_name(returned.get("session_id"))):
                text = f"{STILL_RUNNING} {process}\n{text}"
        elif ".exit_code" in self._source:
            lines = text.partition("\n")[0], text.rstrip().rpartition("\n")[2]
            code = next((int(match[1]) for line in lines if (match := _PRINTED_EXIT_CODE.search(line))), None)
        return tool_result(call, text, failed=bool(code), exit_code=code, timestamp=timestamp)

    def _readable_calls(self) -> dict[int, ToolCall]:
        return {
            place: tool_call(f"{self.id}/{place}", written.name, written.arguments)
            for place, written in self._unreported.items()
            if written.is_certain and (written.name != "exec_command" or "cmd" in written.arguments)
        }

    def _as_one_call(self) -> ToolCall:
        """The script itself, for when its inner calls are unknown. Without any, it can change nothing."""
        return ToolCall(self.id, "exec", "shell" if "tools" in self._source else "lookup", {"code": self._source})

    def _place_of(self, name: str, arguments: Record) -> int | None:
        fitting = [place for place, written in self._unreported.items() if _is_same_call(written, name, arguments)]
        return min(fitting, default=None)

    def _last_place(self) -> int:
        return self._calls[-1][0] if self._calls else 0

    def _add(self, place: int, call: ToolCall) -> ToolCall:
        self._calls.append((place, call))
        return call


class CodeMode:
    """Follows the scripts of one rollout. Each method returns the tool results that its record settles."""

    def __init__(self, skip: Callable[[str], None]) -> None:
        self._skip = skip
        self._scripts: dict[str | None, Script] = {}
        self._open: list[Script] = []
        self._waits: dict[str | None, tuple[ToolCall, Script]] = {}
        self._without_exit: set[str] = set()
        self._reports_commands = False

    def start(self, call: ToolCall) -> None:
        """Notes a script, or a `wait` for one that is still running."""
        if call.name == "exec":
            script = self._scripts[call.id] = Script(call.id, as_text(call.arguments.get("input")))
            self._open = [*self._open[-_MAX_OPEN_SCRIPTS:], script]
            return
        cell = as_name(call.arguments.get("cell_id"))
        if awaited := next((script for script in reversed(self._open) if cell and script.cell == cell), None):
            self._waits[call.id] = call, awaited
            self._open.sort(key=lambda script: script is awaited)

    def owns(self, call_id: str | None) -> bool:
        """Whether the call is a script or a wait for one."""
        return call_id in self._scripts or call_id in self._waits

    def inner_call(self, call_id: str, event: Record, timestamp: float | None) -> list[Message]:
        """Takes the closing event of a call that a script made."""
        if not self._open:
            return []
        name, arguments, output = finished_call(event)
        self._reports_commands |= name == "exec_command"
        script = next((each for each in reversed(self._open) if each.expects(name, arguments)), None)
        if script is None and name == "exec_command" and arguments["cmd"] in self._without_exit:
            # An earlier script left it running. Its exit code goes to the call that polls for it, as outside code mode.
            self._without_exit.remove(arguments["cmd"])
            name, arguments = "write_stdin", {"session_id": event.get("process_id")}
            if not self._open[-1].expects(name, arguments):
                return []
        call, (code, failed) = tool_call(call_id, name, arguments), verdict(event)
        (script or self._open[-1]).report(call)
        return [tool_result(call, output, failed=failed, exit_code=code, timestamp=timestamp)]

    def output(self, call_id: str | None, output: object, timestamp: float | None) -> list[Message]:
        """Takes what a script printed, from its own result or from that of a `wait`."""
        wait, script = self._waits.get(call_id) or (None, self._scripts[call_id])
        first, *rest = map(as_text, [[part] for part in output] if isinstance(output, list) and output else [output])
        header = _HEADER.match(first)
        results = []
        if script in self._open:
            script.printed += filter(None, [first[header.end() :] if header else first, *rest])
            if header and header[2]:
                script.cell = header[2]
            else:
                self._open.remove(script)
                if not header and not first.startswith(_ABORTED):
                    self._skip("tool result that could not be read")
                results = [self._unreported(*step) for step in script.end(header[1] if header else None, timestamp)]
        if wait:
            results.append(tool_result(wait, first.partition("\n")[0], failed=False, timestamp=timestamp))
        return results

    def _unreported(self, call: ToolCall, result: Message) -> Message:
        """In a version that reports every command's exit, a command without one is still running."""
        if call.name != "exec_command" or result.exit_code is not None or result.outcome != "ok":
            return result
        self._without_exit.add(as_text(call.arguments["cmd"]))
        if self._reports_commands and not result.text.startswith(STILL_RUNNING):
            return attrs.evolve(result, text=f"{STILL_RUNNING}\n{result.text}")
        return result

    def expand(self, message: Message) -> Message:
        """The message with each script replaced by its inner calls."""
        scripts = self._scripts
        if not scripts or not any(call.id in scripts for call in message.calls):
            return message
        groups = (scripts[call.id].calls() if call.id in scripts else [call] for call in message.calls)
        return attrs.evolve(message, calls=tuple(call for group in groups for call in group))


def _is_same_call(written: Invocation, name: str, arguments: Record) -> bool:
    if name == "exec_command":
        return written.name == name and written.arguments.get("cmd") == arguments.get("cmd")
    # A script spells the names of MCP and web tools differently from their events.
    return written.name == name or (name.startswith(("mcp_", "web_")) and written.name[:4] == name[:4])


def _json(text: str) -> object:
    try:
        return parse_json(text) if text.startswith(("{", "[")) else None
    except ValueError:
        return None

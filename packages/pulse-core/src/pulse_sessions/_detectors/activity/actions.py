"""Each tool call as what it did: the commands it ran, the files it changed, and whether it really failed."""

import bisect
import shlex

from pulse_sessions import Step, View
from pulse_sessions._detectors.activity import outputs
from pulse_sessions._detectors.activity.edits import Edit, edits_of_call, edits_of_command, path_argument, text_argument
from pulse_sessions._detectors.activity.programs import Purpose, purpose_of, reports_findings
from pulse_sessions._detectors.activity.shell import Command, parse
from pulse_sessions._detectors.language.words import head

_COMMAND_KEYS = ("command", "cmd", "keystrokes", "script", "input", "commands", "CommandLine")
_NARRATION_KEYS = ("description", "explanation", "justification", "timeout", "timeout_ms", "yield_time_ms", "thought")
_CHECKS: tuple[Purpose, ...] = ("test", "build", "lint")
_HARMLESS: frozenset[Purpose] = frozenset(("read", "search", "look", "wait", "idle"))
_NO_MATCH = ("no match", "no files found", "no results")
_UNREADABLE = ("no such file", "not exist", "not found", "permission denied", "exceeds", "too large")
_STILL_RUNNING = ("Process running with session", "Command running in background")


class Action:
    """A step, interpreted."""

    __slots__ = (
        *("check", "commands", "edits", "epoch", "failed", "key", "kind", "line"),
        *("output", "position", "purposes", "step", "turn"),
    )

    def __init__(self, step: Step) -> None:
        self.step, self.position, self.kind = step, step.position, step.call.kind
        self.output = outputs.without_header(step.result.text) if step.result else ""
        self.line = _command_line(step) if self.kind == "shell" else ""
        self.commands: list[Command] = parse(self.line) if self.line else []
        self.purposes = _purposes(step, self.commands)
        self.edits: list[Edit] = edits_of_call(step.call) if self.kind == "edit" else []
        for command in self.commands:
            self.edits += edits_of_command(command)
        self.check = next((check for check in _CHECKS if check in self.purposes), None)
        self.failed = self._really_failed()
        """A search without a match did not fail; a red test run did, even if a pipe hid its exit code."""
        self.key = " ".join(self.line.split()) or _call_key(step, self.edits)
        """Equal for calls that ask the same."""
        self.turn = 0
        """How many prompts came before."""
        self.epoch = 0
        """Equal for calls between which nothing changed and nobody spoke."""

    @property
    def succeeded(self) -> bool:
        return self.step.result is not None and self.step.result.outcome == "ok" and not self.failed

    @property
    def took_effect(self) -> bool:
        """As far as is known. In `sed -i … && pytest`, the edit stands though the line fails."""
        result = self.step.result
        return result is None or result.outcome == "ok" or (result.outcome == "failed" and len(self.commands) > 1)

    @property
    def pending(self) -> bool:
        """Its outcome is not in its result."""
        result = self.step.result
        return result is None or any(mark in result.text[:200] for mark in _STILL_RUNNING)

    @property
    def only_looks(self) -> bool:
        if self.kind == "shell":
            return not self.edits and self.purposes <= _HARMLESS
        return self.kind in ("read", "search", "web", "lookup", "poll", "plan", "skill")

    @property
    def is_snippet(self) -> bool:
        """Code that the agent wrote for an interpreter tool, rather than a command line."""
        return self.kind == "shell" and not self.commands and "code" in self.step.call.arguments

    @property
    def title(self) -> str:
        """The command, or the tool and what it was aimed at."""
        if self.line:
            return head(self.key, 300) or self.step.call.name
        arguments = self.step.call.arguments
        target = self.edits[0].path if self.edits else path_argument(arguments)
        target = target or " ".join(f"{name}={value}" for name, value in arguments.items() if type(value) in (str, int))
        return f"{self.step.call.name} {head(target, 300)}".strip()

    @property
    def error(self) -> str:
        return (self.check and outputs.failure_line(self.output)) or outputs.error_line(self.output)

    def _really_failed(self) -> bool:
        result = self.step.result
        if result is None or result.outcome in ("refused", "blocked"):
            return False
        if self.check in ("test", "build"):
            if outputs.failure_line(self.output):
                return True
            # The exit code of `pytest | grep FAIL` is grep's.
            last = purpose_of(self.commands[-1]) if self.commands else self.check
            others_ran = len(self.purposes - {"idle"}) > 1
            return self.step.failed and last != "search" and not (others_ran and outputs.reports_success(self.output))
        if not self.step.failed:
            # A pipe, or a source without exit codes, leaves only the output to go by.
            acts = not self.purposes.isdisjoint(("run", "manage")) and self.purposes.isdisjoint(("search", "look"))
            return acts and result.exit_code is None and outputs.reads_as_fatal(self.output)
        if result.exit_code is None and self._shows_a_log():
            return False
        if self.kind == "shell":
            if self.line in ("C-c", "ctrl+c") or self._found_something(result.exit_code):
                return False
            return not ("search" in self.purposes and self.only_looks) and result.exit_code not in (130, 141, 143, -1)
        return not (self.kind == "search" and any(mark in self.output[:200].lower() for mark in _NO_MATCH))

    def _found_something(self, exit_code: int | None) -> bool:
        answers = bool(self.commands) and reports_findings(self.commands[-1], exit_code)
        return answers and not outputs.reads_as_fatal(self.output)

    def _shows_a_log(self) -> bool:
        """A log that opens with an error was read all the same."""
        reads = self.kind == "read" or ("read" in self.purposes and self.only_looks)
        is_log = reads and ".log" in (self.line or path_argument(self.step.call.arguments))
        return is_log and not any(mark in self.output[:300].lower() for mark in _UNREADABLE)


def actions(view: View) -> list[Action]:
    return view.derive(_actions)


def _actions(view: View) -> list[Action]:
    prompts = [turn.position for turn in view.prompts]
    found = [Action(step) for step in view.steps]
    epoch, turn, last_change = 0, 0, ""
    for action in found:
        action.turn = bisect.bisect(prompts, action.position)
        changes = action.key != last_change and _changes_something(action)
        if changes or action.turn != turn:
            epoch, turn, last_change = epoch + 1, action.turn, action.key if changes else ""
        action.epoch = epoch
    return found


def _changes_something(action: Action) -> bool:
    if action.edits:
        return action.took_effect
    return not (action.only_looks or action.failed or action.purposes - _HARMLESS == {"test"})


def _command_line(step: Step) -> str:
    arguments = step.call.arguments
    words = arguments.get("command") or arguments.get("cmd")
    if isinstance(words, list):
        return shlex.join(map(str, words))
    return text_argument(arguments, _COMMAND_KEYS)


def _purposes(step: Step, commands: list[Command]) -> frozenset[Purpose]:
    if commands:
        return frozenset(map(purpose_of, commands))
    if step.call.kind == "shell":
        return frozenset(("run",))
    if step.call.kind == "other":
        name = step.call.name.lower().rpartition("__")[2].replace("_", "")
        if name in ("test", "pytest") or name.startswith(("runtest", "rununittest", "executetest")):
            return frozenset(("test",))
        if name in ("build", "compile", "runbuild", "buildproject"):
            return frozenset(("build",))
    return frozenset()


def _call_key(step: Step, edits: list[Edit]) -> str:
    if edits and (edits[0].old or edits[0].new):
        return f"{step.call.name} {hash(tuple(edits))}"
    if step.call.kind == "plan":
        return f"{step.call.name} {step.position}"
    arguments = step.call.arguments
    return f"{step.call.name} {[(key, arguments[key]) for key in sorted(arguments) if key not in _NARRATION_KEYS]}"

"""Each tool call as what it did: the commands it ran, the files it changed, and whether it really failed."""

import bisect
import shlex

import attrs

from pulse_sessions._activity import outputs
from pulse_sessions._activity.command import ShellCommand
from pulse_sessions._activity.edits import Edit, edits_of_call, edits_of_command, path_argument, text_argument
from pulse_sessions._activity.programs import CheckKind, Purpose, reports_findings
from pulse_sessions._activity.shell import parse_shell
from pulse_sessions._model.session import ToolKind
from pulse_sessions._model.steps import Step
from pulse_sessions._text.cutting import head
from pulse_sessions._view.view import View

_COMMAND_KEYS = ("command", "cmd", "keystrokes", "script", "input", "commands", "CommandLine")
_NARRATION_KEYS = ("description", "explanation", "justification", "timeout", "timeout_ms", "yield_time_ms", "thought")
_CHECKS: tuple[CheckKind, ...] = ("test", "build", "lint")
_HARMLESS: frozenset[Purpose] = frozenset(("read", "search", "look", "wait", "idle"))
_NO_MATCH = ("no match", "no files found", "no results")
_UNREADABLE = ("no such file", "not exist", "not found", "permission denied", "exceeds", "too large")
_STILL_RUNNING = ("Process running with session", "Command running in background", "Script running with cell")
_CANCELLED = ("<tool_use_error>Sibling tool call errored", "<tool_use_error>Cancelled: parallel tool call")


@attrs.frozen(eq=False)
class Action:
    """What one tool call did, in the same terms for every harness. Get them from `actions`."""

    step: Step
    """The call and its result."""
    position: int
    """The message that holds the call. Calls that were made in parallel share it."""
    kind: ToolKind
    turn: int
    """How many prompts came before."""
    command_line: str
    """Empty unless the call runs a shell command."""
    commands: tuple[ShellCommand, ...]
    purposes: frozenset[Purpose]
    """What those commands are for."""
    edits: tuple[Edit, ...]
    """The changes that it asked for. `took_effect` says whether they were made."""
    check: CheckKind | None
    """The strongest kind of check among its commands."""
    output: str
    """The result's text, without the timing lines that some harnesses put first."""
    call_key: str
    """Equal for calls that ask the same. It differs between processes, so do not store it."""
    failed: bool = False
    """A search without a match did not fail; a red test run did, even if a pipe hid its exit code."""
    state_id: int = 0
    """Goes up at each new prompt and each call that changes something."""
    took_effect: bool = attrs.field(init=False, repr=False)
    """Whether its changes were made, as far as is known. In `sed -i … && pytest`, they are, even if it fails."""
    read_only: bool = attrs.field(init=False, repr=False)
    """It only reads, searches, waits or plans."""

    # Fields rather than properties, since most detectors ask these two of every action.
    @took_effect.default
    def _took_effect(self) -> bool:
        result = self.step.result
        return result is None or result.outcome == "ok" or (len(self.commands) > 1 and not self.stopped)

    @read_only.default
    def _read_only(self) -> bool:
        if self.kind == "shell":
            return not self.edits and self.purposes <= _HARMLESS
        return self.kind in ("read", "search", "web", "lookup", "poll", "plan", "skill")

    @property
    def succeeded(self) -> bool:
        """It ran and did not fail. A refused, blocked or unanswered call neither failed nor succeeded."""
        return self.step.result is not None and self.step.result.outcome == "ok" and not self.failed

    @property
    def stopped(self) -> bool:
        """It never ran: the user refused it, the harness blocked it, or a failed parallel call cancelled it."""
        result = self.step.result
        return result is not None and (result.outcome in ("refused", "blocked") or result.text.startswith(_CANCELLED))

    @property
    def pending(self) -> bool:
        """Its outcome is unknown: it has no result, or went on in the background."""
        result = self.step.result
        return result is None or any(mark in result.text[:200] for mark in _STILL_RUNNING)

    @property
    def is_snippet(self) -> bool:
        """It runs code that the agent wrote for an interpreter tool, rather than a command line."""
        return self.kind == "shell" and not self.commands and "code" in self.step.call.arguments

    @property
    def paths(self) -> tuple[str, ...]:
        """The files that it edits, or else those that the tool's arguments name."""
        if self.edits:
            return tuple(dict.fromkeys(edit.path for edit in self.edits if edit.path))
        arguments = self.step.call.arguments
        return tuple(filter(None, (path_argument(arguments), *text_argument(arguments, ("paths",)).split("\n"))))

    @property
    def title(self) -> str:
        """One line: the command, or the tool and what it was aimed at. It is not redacted."""
        if self.command_line:
            return head(self.call_key, 300) or self.step.call.name
        arguments = self.step.call.arguments
        target = self.edits[0].path if self.edits else path_argument(arguments)
        target = target or " ".join(f"{name}={value}" for name, value in arguments.items() if type(value) in (str, int))
        return f"{self.step.call.name} {head(target, 300)}".strip()

    @property
    def excerpt(self) -> str:
        """The start and the end of the output, without colour codes: where errors and summaries stand."""
        return outputs.readable(self.output)

    @property
    def error_line(self) -> str:
        """The line of the output that best says why it failed. It is not redacted."""
        return (self.check and outputs.failure_line(self.output)) or outputs.error_line(self.output)


def actions(view: View) -> tuple[Action, ...]:
    """Every tool call of a session, in order. They are worked out once, however many detectors ask."""
    return view.derive(_actions)


def edits(view: View) -> tuple[Edit, ...]:
    """Every change to a file that took effect, in order."""
    return tuple(edit for action in actions(view) if action.took_effect for edit in action.edits)


def _actions(view: View) -> tuple[Action, ...]:
    prompts = [turn.position for turn in view.prompts]
    found = tuple(_interpret(step, bisect.bisect(prompts, step.position)) for step in view.steps)
    state_id, turn, last_change = 0, 0, ""
    for action in found:
        # These two fields are worked out from the others, before anyone else has the action.
        object.__setattr__(action, "failed", _really_failed(action))
        changes = action.call_key != last_change and _changes_something(action)
        if changes or action.turn != turn:
            state_id, turn, last_change = state_id + 1, action.turn, action.call_key if changes else ""
        object.__setattr__(action, "state_id", state_id)
    return found


def _interpret(step: Step, turn: int) -> Action:
    kind = step.call.kind
    line = _command_line(step) if kind == "shell" else ""
    commands = parse_shell(line) if line else ()
    purposes = _purposes(step, commands)
    changes = _edits_of(step, commands) if commands or kind == "edit" else ()
    check = None if purposes.isdisjoint(_CHECKS) else next(check for check in _CHECKS if check in purposes)
    output = outputs.without_header(step.result.text) if step.result else ""
    call_key = " ".join(line.split()) or _call_key(step, changes)
    return Action(step, step.position, kind, turn, line, commands, purposes, changes, check, output, call_key)


def _edits_of(step: Step, commands: tuple[ShellCommand, ...]) -> tuple[Edit, ...]:
    found = [edit for each in commands for edit in edits_of_command(each)] if commands else edits_of_call(step.call)
    for edit in found:
        object.__setattr__(edit, "position", step.position)
    return tuple(found)


def _really_failed(action: Action) -> bool:
    result = action.step.result
    if result is None or action.stopped:
        return False
    if action.check in ("test", "build"):
        if outputs.failure_line(action.output):
            return True
        # The exit code of `pytest | grep FAIL` is grep's.
        last = action.commands[-1].purpose if action.commands else action.check
        others_ran = len(action.purposes - {"idle"}) > 1
        return action.step.failed and last != "search" and not (others_ran and outputs.success_line(action.output))
    if not action.step.failed:
        # A pipe, or a source without exit codes, leaves only the output to go by.
        acts = not action.purposes.isdisjoint(("run", "manage")) and action.purposes.isdisjoint(("search", "look"))
        return acts and result.exit_code is None and outputs.reads_as_fatal(action.output)
    if result.exit_code is None and _shows_a_log(action):
        return False
    if action.kind == "shell":
        if action.command_line in ("C-c", "ctrl+c") or _found_something(action, result.exit_code):
            return False
        return not ("search" in action.purposes and action.read_only) and result.exit_code not in (130, 141, 143, -1)
    return not (action.kind == "search" and any(mark in action.output[:200].lower() for mark in _NO_MATCH))


def _found_something(action: Action, exit_code: int | None) -> bool:
    answers = bool(action.commands) and reports_findings(action.commands[-1], exit_code)
    return answers and not outputs.reads_as_fatal(action.output)


def _shows_a_log(action: Action) -> bool:
    """Whether the call only shows a log, so that an error in its output does not mean that the call failed."""
    reads = action.kind == "read" or ("read" in action.purposes and action.read_only)
    is_log = reads and ".log" in (action.command_line or path_argument(action.step.call.arguments))
    return is_log and not any(mark in action.output[:300].lower() for mark in _UNREADABLE)


def _changes_something(action: Action) -> bool:
    if action.edits:
        return action.took_effect
    return not (action.read_only or action.failed or action.purposes - _HARMLESS == {"test"})


def _command_line(step: Step) -> str:
    arguments = step.call.arguments
    words = arguments.get("command") or arguments.get("cmd")
    if isinstance(words, list):
        return shlex.join(map(str, words))
    return text_argument(arguments, _COMMAND_KEYS)


def _purposes(step: Step, commands: tuple[ShellCommand, ...]) -> frozenset[Purpose]:
    if commands:
        return frozenset(command.purpose for command in commands)
    if step.call.kind == "shell":
        return frozenset(("run",))
    if step.call.kind == "other":
        name = step.call.name.lower().rpartition("__")[2].replace("_", "")
        if name in ("test", "pytest") or name.startswith(("runtest", "rununittest", "executetest")):
            return frozenset(("test",))
        if name in ("build", "compile", "runbuild", "buildproject"):
            return frozenset(("build",))
    return frozenset()


def _call_key(step: Step, edits: tuple[Edit, ...]) -> str:
    if edits and (edits[0].old or edits[0].new):
        return f"{step.call.name} {hash(edits)}"
    if step.call.kind == "plan":
        return f"{step.call.name} {step.position}"
    arguments = step.call.arguments
    return f"{step.call.name} {[(key, arguments[key]) for key in sorted(arguments) if key not in _NARRATION_KEYS]}"

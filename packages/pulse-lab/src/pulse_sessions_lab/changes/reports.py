"""A gate's result for the terminal, as Markdown and as JUnit XML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree import ElementTree

from pulse_sessions.text import counted
from rich.text import Text

from pulse_sessions_lab.changes.judgement import GateResult, TaskResult
from pulse_sessions_lab.changes.outcomes import LABELS, Outcome
from pulse_sessions_lab.display import UNKNOWN, figure, print_table, say, span
from pulse_sessions_lab.stats.summary import Summary

_HEADINGS = ("Task", ">Baseline (n)", ">Candidate (n)", ">Delta", ">95% interval", "Result")
_OUTCOME_HEADINGS = ("Outcome", ">Baseline", ">Candidate", ">Change", "Result")
_STATUS = {"fail": "FAIL", "warn": "warning", "info": ""}
_STYLES = {"pass": "green", "fail": "bold red", "missing": "yellow", "warn": "yellow"}
_SIGNALS_SHOWN = 5


def print_result(result: GateResult) -> None:
    if result.tasks:
        rows = ((*_cells(task), _styled(task.status)) for task in result.tasks)
        print_table(_HEADINGS, rows)
        say()
    print_table(_OUTCOME_HEADINGS, ((*_outcome_cells(each), _styled(each.status)) for each in result.outcomes))
    say()
    for task in result.tasks:
        if details := list(_details(task, result.tolerance)):
            say(task.task, "bold")
            for line in details:
                say(line, indent=2)
            say()
    for warning in result.warnings:
        say(f"Warning: {warning}.", "yellow")
    say(_headline(result), "bold green" if result.passed else "bold red")


def as_markdown(result: GateResult) -> str:
    lines = ["### Pulse gate", "", f"**{_escaped(_headline(result))}**", ""]
    if result.tasks:
        lines += _markdown_table(_HEADINGS, ((*_cells(task), _styled(task.status).plain) for task in result.tasks))
    outcomes = ((*_outcome_cells(each), _styled(each.status).plain) for each in result.outcomes)
    lines += _markdown_table(_OUTCOME_HEADINGS, outcomes)
    for task in result.tasks:
        if details := [f"- {_escaped(line)}" for line in _details(task, result.tolerance)]:
            lines += [f"**{_escaped(task.task)}**", "", *details, ""]
    for warning in result.warnings:
        lines += [f"> Warning: {_escaped(warning)}.", ""]
    return "\n".join(lines)


def as_junit(result: GateResult) -> str:
    suite = ElementTree.Element("testsuite", name="pulse gate")
    inputs = ElementTree.SubElement(suite, "testcase", classname="pulse.gate", name="both sides can be compared")
    failed = {each.reason: each for each in result.outcomes if each.reason and each.status == "fail"}
    if errors := [error for error in result.errors if error not in failed]:
        ElementTree.SubElement(inputs, "failure", message="; ".join(errors))
    for reason, outcome in failed.items():
        case = ElementTree.SubElement(suite, "testcase", classname="pulse.gate", name=LABELS[outcome.measure])
        ElementTree.SubElement(case, "failure", message=reason)
    if result.warnings:
        ElementTree.SubElement(inputs, "system-out").text = "\n".join(result.warnings)
    for task in result.tasks:
        case = ElementTree.SubElement(suite, "testcase", classname="pulse.gate", name=task.task)
        _, before, after, delta, interval = _cells(task)
        figures = f"baseline {before}, candidate {after}, delta {delta}, 95% interval {interval}"
        text = "\n".join([figures, *_details(task, result.tolerance)])
        if task.status == "fail":
            ElementTree.SubElement(case, "failure", message=_drop(task)).text = text
        elif task.status == "pass":
            ElementTree.SubElement(case, "system-out").text = text
        else:
            absent = "candidate" if task.status == "missing" else "baseline"
            ElementTree.SubElement(case, "skipped", message=f"the {absent} has no such session")
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f".//{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    document = ElementTree.tostring(root, encoding="unicode")
    # XML has no way to write these two, and control characters are gone already.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + re.sub("[\ufffe\uffff]", "", document) + "\n"


def _markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = [
        [heading.removeprefix(">") for heading in headings],
        ["--:" if heading.startswith(">") else "---" for heading in headings],
        *(list(map(_escaped, row)) for row in rows),
    ]
    return [*(f"| {' | '.join(cells)} |" for cells in lines), ""]


def _styled(status: str) -> Text:
    return Text(_STATUS.get(status, status), _STYLES.get(status, "dim"))


def _outcome_cells(outcome: Outcome) -> tuple[str, ...]:
    return LABELS[outcome.measure], *map(outcome.formatted, (outcome.baseline, outcome.candidate)), outcome.change


def _headline(result: GateResult) -> str:
    if result.passed:
        return f"PASS: no task's mean dropped by more than {result.tolerance:g} points."
    drops = ", ".join(_drop(task) for task in result.tasks if task.status == "fail")
    reasons = [f"{drops} (tolerance {result.tolerance:g})"] * bool(drops) + list(result.errors)
    return f"FAIL: {'; '.join(reasons)}."


def _drop(task: TaskResult) -> str:
    return f"{task.task} dropped {-(task.delta or 0):.1f} points"


def _cells(task: TaskResult) -> tuple[str, str, str, str, str]:
    return task.task, _mean(task.baseline), _mean(task.candidate), figure(task.delta, "+.1f"), span(task.interval)


def _mean(summary: Summary) -> str:
    return f"{summary.mean:.1f} ({summary.n:,})" if summary.n else UNKNOWN


def _details(task: TaskResult, tolerance: float) -> Iterator[str]:
    for signal in task.signals_rose[:_SIGNALS_SHOWN]:
        cost = f", {-signal.points:+.1f} points" * (signal.points >= 0.05)
        change = "rose" if signal.after > signal.before else "costs more"
        yield f"{signal.name} {change}: {signal.before:.0%} to {signal.after:.0%} of sessions{cost}"
    if task.retyped:
        yield f"Includes {counted(task.retyped, 'run')} of another type, whose prompt is {task.task} in the baseline."
    if task.status == "fail" and (worst := task.worst):
        problem = f": {worst.problem}" if worst.problem else ""
        yield f"Worst is {worst.session_id} ({worst.score}) in {worst.path}{problem}"
    if task.status == "fail" and (task.interval is None or task.interval[1] >= 0):
        yield "With so few sessions this drop may be chance."
    if task.status == "pass" and task.interval and task.interval[0] < -tolerance:
        yield "The interval allows a drop past the tolerance; more sessions would settle it."


def _escaped(text: str) -> str:
    """Transcript text makes no markup, link or mention in a pull request."""
    escaped = re.sub(r"[\\`*\[\]<>|~&#$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", r"\\\g<0>", text)
    return re.sub(r"@|:(?=//)|(?<=www)\.", "\\g<0>\u200b", escaped)

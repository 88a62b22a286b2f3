"""The result of `pulse agreement`, as JSON and for a terminal."""

from collections.abc import Mapping
from typing import Any

import attrs
from pulse_sessions.cli import console
from pulse_sessions.text import quote

from pulse_sessions_judge.agreement.kappa import MIN_KAPPA, MIN_SESSIONS, Cell, Outcome, worst
from pulse_sessions_judge.agreement.measure import Rate
from pulse_sessions_judge.judging.rubric import QUESTIONS

_STYLES = {"PASS": "bold green", "FAIL": "bold red", "not evaluated": "bold yellow"}


@attrs.frozen(kw_only=True)
class Report:
    """Aggregates only, so that it can be published."""

    judge: Mapping[str, str]
    n: int
    run: Mapping[str, Any]
    cells: list[Cell]
    label_cells: list[Cell]
    rates: Mapping[str, Rate]
    evidence_grounding: Mapping[str, Any]
    provisional: list[str]

    @property
    def outcome(self) -> Outcome:
        return worst([cell.outcome for cell in (*self.cells, *self.label_cells)])

    def to_json(self) -> dict[str, Any]:
        labels = worst([cell.outcome for cell in self.label_cells]) if self.label_cells else None
        pairs: dict[str, Cell] = {}
        for cell in sorted(self.cells, key=lambda cell: (cell.kappa is not None, cell.kappa)):
            pairs.setdefault(cell.signal, cell)
        return attrs.asdict(self) | {
            "cache_hits": self.run["cache_hits"],
            "pairs": {name: attrs.asdict(cell) for name, cell in pairs.items()},
            **{f"{name}_judge_rate": rate.rate for name, rate in self.rates.items()},
            "gate": {
                "outcome": self.outcome,
                "detectors": worst([cell.outcome for cell in self.cells]),
                "labels": labels,
                "min_kappa": MIN_KAPPA,
                "min_n": MIN_SESSIONS,
            },
        }


def print_report(report: Report) -> None:
    from rich.text import Text

    output = console()
    run, grounding = report.run, report.evidence_grounding
    cost = f", ${run['cost_usd']:.4f}" if run["cost_usd"] else ""
    output.print(f"{quote(report.judge['model'])}, prompt {report.judge['prompt_version']}", style="bold")
    tokens = run["input_tokens"] + run["output_tokens"]
    output.print(f"Sessions: {report.n:,} ({run['cache_hits']:,} from the cache, {tokens:,} tokens{cost})")
    for cell in (*report.cells, *report.label_cells):
        stratum = f" ({quote(cell.stratum, 20)})" * (cell.stratum != "all")
        output.print(f"\n{cell.signal} against {cell.against}{stratum}")
        output.print(Text.assemble("  ", (cell.outcome, _STYLES[cell.outcome]), f"  {_figures(cell)}"))
        if cell.reason:
            output.print(f"  {cell.reason}", style="dim")
    output.print()
    for name, rate in report.rates.items():
        share = "" if rate.rate is None else f" ({rate.rate:.0%})"
        output.print(f"{name}: yes on {rate.yes} of {rate.n}{share}, no answer on {rate.abstained}")
    output.print(
        f"Verdicts: {grounding['kept']:,} kept, {sum(grounding['dropped'].values()):,} dropped. "
        f"Unreadable replies: {grounding['unreadable_replies']:,}."
    )
    rule = f"  (needs kappa {MIN_KAPPA} or more on {MIN_SESSIONS} or more sessions)"
    output.print(Text.assemble("\nGate: ", (report.outcome, _STYLES[report.outcome]), (rule, "dim")))
    output.print(_standing(report))


def _figures(cell: Cell) -> str:
    counts = f"n {cell.n}" + f", no answer on {cell.abstained}" * bool(cell.abstained)
    if cell.kappa is None or cell.interval is None:
        return counts
    low, high = cell.interval
    return f"kappa {cell.kappa:.2f} (95% {low:.2f} to {high:.2f}{', borderline' * cell.borderline}), {counts}"


def _standing(report: Report) -> str:
    if not report.provisional:
        return "This judge's signals are no longer provisional."
    which = "All four signals" if len(report.provisional) == len(QUESTIONS) else ", ".join(report.provisional)
    return f"{which}: provisional until the judge passes against both the detectors and your --labels."

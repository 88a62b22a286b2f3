"""`pulse patrol qualify`."""

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, json_option, notice, print_json

from pulse_sessions_patrol._cli import setup
from pulse_sessions_patrol._qualify.trial import REQUIRED_LOWER_BOUND, Trial, trials, wilson_lower_bound

_COUNTS = ("faults", "unaided", "prompted", "by_rule", "false_claims")
_SUMMED = (*_COUNTS, "unknown_tool_calls", "input_tokens", "output_tokens")


@click.command()
@setup.model_options
@click.option("--rounds", type=click.IntRange(1, 100), default=2, show_default=True, help="Each has 11 scenarios.")
@json_option
def qualify(model: str | None, base_url: str | None, rounds: int, as_json: bool) -> None:
    """Test a model on made-up faults, and report what it finds unaided. Your own data is not read."""
    done: list[Trial] = []
    with setup.model_connection(app().settings, model, base_url) as connect:
        if connect is None:
            raise PulseError("no model is configured; give --model and --base-url, or set them under [patrol]")
        for trial in trials(connect, rounds):
            if not as_json:
                if not done:
                    click.echo(_row("scenario", [name.replace("_", " ") for name in _COUNTS], "result"))
                click.echo(_row(trial.scenario, [str(getattr(trial, name)) for name in _COUNTS], _verdict(trial)))
            for problem in trial.problems:
                notice(problem)
            done.append(trial)
    totals = {name: sum(getattr(trial, name) for trial in done) for name in _SUMMED}
    passed = sum(trial.passed for trial in done)
    bound = wilson_lower_bound(passed, len(done))
    qualified = passed == len(done) and bound >= REQUIRED_LOWER_BOUND
    if as_json:
        summary = {"qualified": qualified, "passed": passed, "runs": len(done), "lower_bound": round(bound, 3)}
        rows = [attrs.asdict(trial) | {"passed": trial.passed} for trial in done]
        print_json({"version": 1, **summary, "totals": totals, "trials": rows})
    else:
        click.echo(
            f"\nUnaided, it found {totals['unaided']} of {totals['faults']} faults, and {totals['prompted']} more when "
            f"prompted. The rules filed {totals['by_rule']}.\n"
            f"It used {totals['input_tokens']:,} tokens in and {totals['output_tokens']:,} out.\n"
            f"{'Qualified' if qualified else 'Not qualified'}: {passed} of {len(done)} runs passed (95% lower bound "
            f"{bound:.2f}). Every run must pass, in two rounds or more."
        )
    click.get_current_context().exit(0 if qualified else 1)


def _row(scenario: str, cells: list[str], verdict: str) -> str:
    columns = "".join(cell.rjust(len(name) + 2) for cell, name in zip(cells, _COUNTS, strict=True))
    return f"{scenario:<18}{columns}  {verdict}"


def _verdict(trial: Trial) -> str:
    if trial.passed:
        return "pass"
    if trial.unknown_tool_calls:
        return "FAIL (made up a tool)"
    return "FAIL" if trial.finished else "FAIL (did not finish)"

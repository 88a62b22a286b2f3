"""Registers the judge and `pulse agreement`."""

import click
from pulse_sessions import Command, Judge, hookimpl

MODEL_OPTIONS = (
    click.Option(["--judge-model"], metavar="NAME", help="The judging model.  [default: gpt-4o-mini]"),
    click.Option(["--judge-base-url"], metavar="URL", help="Its OpenAI-compatible endpoint."),
    click.Option(
        ["--judge-context"], type=click.IntRange(1), metavar="TOKENS", help="Fill a context window of this size."
    ),
    click.Option(["--max-cost"], type=click.FloatRange(0), metavar="USD", help="Most that the judge may spend in all."),
    click.Option(["--max-tokens"], type=click.IntRange(0), metavar="N", help="Most tokens that it may use in all."),
    click.Option(["--dry-run"], is_flag=True, help="Print the judge's exact prompt and send nothing."),
)
_RECHECK = click.Option(["--recheck"], is_flag=True, help="Ask again where the judge skips or contradicts something.")


@hookimpl
def pulse_judges() -> list[Judge]:
    return [Judge(name="llm", judge="pulse_sessions_judge.judging.deep:judge", options=(*MODEL_OPTIONS, _RECHECK))]


@hookimpl
def pulse_commands() -> list[Command]:
    return [
        Command(
            name="agreement",
            help="Measure the --deep judge against the detectors and your labels.",
            command="pulse_sessions_judge.agreement.command:agreement",
            group="Tune the scoring",
        )
    ]

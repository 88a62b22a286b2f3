"""The cheap values that hooks return. The code behind one is imported on first use."""

import functools
import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Signal, Target, TaskType

if TYPE_CHECKING:
    import click

Code = str | Callable[..., Any]
"""A callable, or `"module:attribute"` naming one."""

Need = Literal["text", "timing", "cost", "prompts", "results", "exit_codes"]
"""Something that a detector relies on and some formats do not record. Without it the detector is skipped."""


def resolve(code: Code) -> Any:
    """The object that a descriptor names."""
    return _imported(code) if isinstance(code, str) else code


@functools.cache
def _imported(code: str) -> Any:
    module, _, attribute = code.partition(":")
    try:
        return getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise PulseError(f"cannot load {code}: {type(error).__name__}: {error}") from error


@attrs.frozen(kw_only=True)
class Detector:
    """A pure function `detect(view, **thresholds)` that yields findings."""

    name: str
    detect: Code
    target: Target
    penalty: float
    """Points for a finding of strength 1."""
    summary: str
    """When it fires, in one sentence."""
    advice: str
    version: int = 1
    """Raise it when results change for a reason outside your package, such as a library. Edits are noticed anyway."""
    max_strength: float = 2.0
    """The cap on one session's total, as a multiple of the penalty."""
    task_types: tuple[TaskType, ...] = ()
    """Empty for all."""
    needs: tuple[Need, ...] = ()
    thresholds: Mapping[str, float] = attrs.field(factory=dict)
    """Defaults of the keyword arguments that users may set."""
    yields_to: tuple[str, ...] = ()
    """Signals that may report the same event. A message that one of them penalises is not penalised again here."""
    root_cause: bool = False
    """Later faults follow from this one, so the turning point is traced back to it."""
    locate_cause: Code | None = None
    """`locate_cause(view, signal) -> int | None`: the turning point, when this signal is the costliest.

    Without it, or when it returns None, the engine traces the signal's first message back by its general rules.
    """
    settings_tables: tuple[str, ...] = ()
    """Tables of the user's settings that it reads. They are part of the fingerprint, and are sent to workers."""
    check_settings: Code | None = None
    """`check_settings(settings)` raises `PulseError` for a mistake. It runs once, if one of those tables is set."""
    needs_whole_session: bool = True
    """False when a finding is reliable even if only the end of the transcript was read, as in a live check."""
    partial_label: str | None = None
    """Replaces the label when only the end was read, for a label that states something about the whole session."""
    mid_turn_note: str | None = None
    """What a live check may tell the agent after a tool's result. Fixed text, so that no transcript can add to it."""
    turn_end_note: str | None = None
    """As `mid_turn_note`, for the end of a turn."""
    agent_rule: tuple[str, str] | None = None
    """For `pulse advise`: a heading for the habit, and the line for AGENTS.md that would prevent it."""
    sources: tuple[str, ...] = ()
    """The modules or packages that the fingerprint hashes for it. Empty for the whole top-level package of `detect`."""
    finds_corrections: bool = False
    """Its findings point at prompts in which the user says that the agent got it wrong. See `View.corrections`."""
    interrupts: bool = True
    """Whether a live check may show it to the user. Turn it off for a signal that is right less than 9 times in 10."""


@attrs.frozen(kw_only=True)
class Loader:
    """Reads one format."""

    name: str
    sniff: Code
    """`sniff(head: bytes) -> bool`, on the first 64 KiB after decompression and conversion to UTF-8.

    For a SQLite file, `head` is its 16-byte mark and then its `CREATE` statements.
    """
    load: Code
    """`load(source: Source) -> Iterable[Session]`. From a database, yield lazily and newest first."""
    discover: Code | None = None
    """`discover() -> Iterable[Path]`: the files or folders where the harness keeps sessions, existing or not."""
    version: int = 1
    """Raise it to have indexed files read again. An edit to the loader's package already does that."""
    fallback: bool = False
    """Asked only after every other loader has declined."""
    ratings: Code | None = None
    """`ratings(path: Path, session_id: str) -> Iterable[str]`: the verdicts, such as `useful`, that the file holds.

    They count as the session's rating, but do not change learned weights. It is asked about sessions whose `harness`
    is this loader's name.
    """
    priority: int = 0
    """Loaders are asked highest first, then in the order of registration. Raise it for a variant of another format."""
    companions: Code | None = None
    """`companions(path: str) -> Iterable[str]`: the other files that `load` reads along with this one, existing or not.

    A scan reads the file again when one of them changes, and does not take them for transcripts of their own. A folder
    stands for the files directly in it. It is asked about every file of a scan, so it should decide by the name alone.
    """
    hooks_installed: Code | None = None
    """`hooks_installed() -> bool`, for `pulse doctor`: whether `pulse NAME install` has connected the harness."""


@attrs.frozen(kw_only=True)
class Sink:
    """`write(analyses: Iterable[Analysis], destination: str | None)`, run for `--sink NAME[=DESTINATION]`."""

    name: str
    write: Code
    help: str = ""
    uses_stdout: bool = False
    """It prints when it has no destination, so the command's own result is left out."""
    keeps_ledger: bool = False
    """What it writes can be merged again, so a scan adds a `ledger` to each analysis's `details`."""
    read: Code | None = None
    """`read(path: Path) -> Iterable[Mapping]`, with which a scan reads the `parquet` sink's files as JSON values."""
    takes_address: bool = False
    """Its destination is a network address, so it is not treated as a path."""


@attrs.frozen(kw_only=True)
class Judge:
    """`judge(session, analysis, engine, options) -> Judgement`, run under `--deep`."""

    name: str
    judge: Code
    options: "tuple[click.Option, ...]" = ()
    """Flags added wherever `--deep` is. Their values arrive in the `options` mapping."""


@attrs.frozen
class Judgement:
    """A judge's signals, and the JSON values to show under the analysis's `deep` key.

    The card shows a `summary` among them. A dry run's `prompt`, a list of chat messages, is printed in its place.
    """

    signals: tuple[Signal, ...] = ()
    details: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen(kw_only=True)
class Pricer:
    """`price(usage: Usage) -> float | None` in US dollars, asked when a harness records no cost."""

    name: str
    price: Code
    version: int = 1


@attrs.frozen(kw_only=True)
class Command:
    """A click command or group under `pulse`."""

    name: str
    help: str
    command: Code
    hidden: bool = False
    """It runs, but `pulse --help` does not list it."""
    group: str = "Other"
    """Its heading in `pulse --help`. Any text starts a new section, after Pulse's own."""

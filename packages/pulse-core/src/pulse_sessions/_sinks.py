"""The built-in sinks."""

import contextlib
import csv
import hashlib
import io
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote as percent_encode

import attrs

from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.codec import analysis_from_json, analysis_to_json
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._reading.places import harness_folder_of
from pulse_sessions._reading.source import Source
from pulse_sessions._store.files import atomic_file, write_atomic
from pulse_sessions._text.quoting import printable
from pulse_sessions._text.redaction.analyses import redact_stored
from pulse_sessions._text.sharing import short_hash

SIDECAR_VERSION = 1
_SIDECAR_ENDING = ".score.json"
_LONGEST_NAME = 255  # In bytes, on the common file systems.
_METRIC_COLUMNS = ("user_turns", "tool_call_count", "tool_error_count", "input_tokens", "output_tokens", "cost_usd")
_COLUMNS = (
    *("session_id", "harness", "model", "task_type", "status", "score", "colour", "turning_point", "title", "project"),
    *("path", "started_at", "ended_at", "user_blame", "agent_blame", "other_blame", "signals", *_METRIC_COLUMNS),
    "export_tags",
)


def write_json(analyses: Iterable[Analysis], destination: str | None) -> None:
    with _output(destination) as file:
        file.write(b"[")
        for number, analysis in enumerate(analyses):
            file.write(b",\n" * bool(number) + json.dumps(analysis_to_json(analysis)).encode())
        file.write(b"]\n")


def write_json_lines(analyses: Iterable[Analysis], destination: str | None) -> None:
    with _output(destination) as file:
        file.writelines(json.dumps(analysis_to_json(analysis)).encode() + b"\n" for analysis in analyses)


def write_csv(analyses: Iterable[Analysis], destination: str | None) -> None:
    with _output(destination) as file:
        file.write(_csv_line(_COLUMNS))
        file.writelines(_csv_line(_csv_row(analysis)) for analysis in analyses)


def write_sidecars(analyses: Iterable[Analysis], destination: str | None) -> None:
    """`<stem>.score.json` beside each transcript, or `<stem>.<session id>.score.json` where a file has several."""
    kept = []
    for analysis in analyses:
        if "no_text" in analysis.details or "from_export" in analysis.details:
            _write_lone_sidecar(analysis, destination)
        elif analysis.path:
            kept.append((Path(analysis.path), analysis))
    if destination is None:
        _refuse_harness_folders({path.parent.resolve() for path, _ in kept})
    places = [Path(destination or path.parent, Source(path).stem) for path, _ in kept]
    uses, written = Counter(places), Counter[str]()
    for place, (_, fresh) in zip(places, kept, strict=True):
        name = f"{place}.{percent_encode(fresh.session_id, safe='')[:100]}" if uses[place] > 1 else str(place)
        written[name] += 1
        target = _free_name(Path(f"{name}{f'.{written[name]}' if written[name] > 1 else ''}"), fresh)
        _refuse_newer(target)
        _write_sidecar(target, _with_stored_verdicts(fresh, target))


def _write_lone_sidecar(analysis: Analysis, folder: str | None) -> None:
    """For an analysis that has no transcript to lie beside. Its name, too, says nothing about one."""
    if folder is None:
        if "from_export" in analysis.details:
            return
        raise PulseError("a sidecar without text goes in a folder of its own: use --sink sidecar=FOLDER")
    origin = analysis.details.get("origin_id")
    name = short_hash(ascii((analysis.harness, analysis.session_id, analysis.started_at, origin)))
    _refuse_newer(target := Path(folder, f"{name}{_SIDECAR_ENDING}"))
    _write_sidecar(target, analysis)


def _write_sidecar(target: Path, analysis: Analysis) -> None:
    # The flat keys are those of hermes-pulse's sidecars.
    flat = {"cost_usd": analysis.metrics.cost_usd, "active_skills": analysis.skills, "session_tags": analysis.tags}
    write_atomic(target, json.dumps({"format_version": SIDECAR_VERSION} | analysis_to_json(analysis) | flat, indent=1))


def _free_name(stem: Path, analysis: Analysis) -> Path:
    """The sidecar's path. It gets a short hash if the plain name is too long, or holds another source's result."""
    plain = Path(f"{stem}{_SIDECAR_ENDING}")
    digest = hashlib.sha256(os.fsencode(f"{analysis.path}\0{stem.name}")).hexdigest()[:8]
    start = os.fsencode(stem.name)[: _LONGEST_NAME - 40].decode(errors="ignore")
    hashed = stem.parent / f"{start}.{digest}{_SIDECAR_ENDING}"
    is_too_long = len(os.fsencode(plain.name)) > _LONGEST_NAME
    return hashed if is_too_long or hashed.exists() or _is_of_another_source(plain, analysis) else plain


def _is_of_another_source(sidecar: Path, analysis: Analysis) -> bool:
    """Whether the sidecar belongs to another transcript. One that was moved or compressed is still the same."""
    try:
        stored = json.loads(sidecar.read_bytes())
        if "messages" in stored:  # A chat log that only has a sidecar's name.
            return True
        source, this = sidecar.parent / stored["path"], Path(analysis.path or "")
        if source.exists():
            return not (this.exists() and source.samefile(this))
        # The sidecars of hermes-pulse have no hash of the prompt.
        has_same_prompt = stored.get("prompt_hash", analysis.prompt_hash) == analysis.prompt_hash
        is_same_session = has_same_prompt and stored["session_id"] == analysis.session_id
        return source != this and not is_same_session
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return False


def _with_stored_verdicts(analysis: Analysis, sidecar: Path) -> Analysis:
    """A judge's verdicts cost money, so those in the sidecar that is being replaced are kept."""
    try:
        data = json.loads(sidecar.read_bytes())
        if "deep" not in data or "prompt" in data["deep"]:  # A dry run has a prompt and no verdicts.
            return analysis
        judged = analysis_from_json(json.loads(redact_stored(json.dumps(data))))
    except (OSError, ValueError, TypeError, PulseError):
        return analysis
    if (judged.session_id, judged.prompt_hash) != (analysis.session_id, analysis.prompt_hash):
        return analysis
    if "prompt" in analysis.details.get("deep", {}):
        analysis = attrs.evolve(analysis, details={k: v for k, v in analysis.details.items() if k != "deep"})
    return Engine().with_verdicts(analysis, judged)


def _refuse_harness_folders(folders: set[Path]) -> None:
    registry = Registry.discover()
    for folder in sorted(folders):
        if place := harness_folder_of(folder, registry):
            raise PulseError(f"Pulse does not write among a harness's own files ({place}); use --sink sidecar=FOLDER")


def _refuse_newer(target: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        try:
            is_newer = json.loads(target.read_bytes()).get("format_version", 0) > SIDECAR_VERSION
        except (ValueError, AttributeError, TypeError, RecursionError):
            target.replace(f"{target}.damaged")
        else:
            if is_newer:
                raise PulseError(f"{target} is from a newer Pulse; it was left as it is")


@contextlib.contextmanager
def _output(destination: str | None) -> Iterator[BinaryIO]:
    if destination in (None, "-"):
        sys.stdout.flush()
        yield sys.stdout.buffer
    else:
        with atomic_file(Path(destination)) as file:
            yield file


def _csv_row(analysis: Analysis) -> Iterator[object]:
    values = analysis_to_json(analysis)
    values |= values["metrics"] | {f"{who}_blame": share for who, share in values["attribution"].items()}
    values["signals"] = " ".join(dict.fromkeys(signal.name for signal in analysis.signals))
    for key in ("started_at", "ended_at"):
        values[key] = values[key] and datetime.fromtimestamp(values[key], UTC).isoformat(timespec="seconds")
    values["export_tags"] = " ".join(f"{key}={value}" for key, value in values.get("export_tags", {}).items())
    return (_as_cell(values[column]) for column in _COLUMNS)


def _as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _csv_line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().encode()

"""Scores files: the part of a scan that runs in worker processes, here or on a cluster."""

import hashlib
import json
from pathlib import Path

import attrs

from pulse_sessions._engine.engine import Engine
from pulse_sessions._errors import PulseError
from pulse_sessions._model.codec import analysis_to_text
from pulse_sessions._model.session import Session
from pulse_sessions._plugins.sources import hash_sources, package_of
from pulse_sessions._reading.formats import IsAnExport, NotATranscript, read_sessions, skipped_summary
from pulse_sessions._reading.source import Source
from pulse_sessions._scan.copies import event_ledger
from pulse_sessions._scan.files import SIDECAR_ENDING
from pulse_sessions._scan.filters import summarise
from pulse_sessions._scan.index import FileResult, Scored, Verdict
from pulse_sessions._settings import Settings
from pulse_sessions._text.credentials.finder import REDACTION_VERSION
from pulse_sessions._text.quoting import quote


@attrs.frozen
class Job:
    """What a worker needs to build the same engine."""

    key: str
    settings: Settings
    task_type: str | None
    format: str | None


_engines: dict[str, Engine] = {}


def make_job(engine: Engine, format: str | None) -> Job:
    """Describes the engine for workers, and caches it so that this process and its forks need not build another."""
    scoring_variables = {k: v for k, v in engine.settings.environment.items() if k.startswith("PULSE_SIGNALS_")}
    names = ("signals", "tools", "prices", *engine.settings_tables)
    scoring_tables = {name: engine.settings.table(name) for name in names}
    # Keys and endpoints stay here: a job may travel to other machines.
    job = Job(_key(engine, format), Settings(scoring_tables, scoring_variables), engine.task_type, format)
    _engines.clear()
    _engines[job.key] = engine
    return job


def score_files(job: Job, paths: list[str]) -> list[FileResult]:
    """Reads and scores a batch of files. Raises if this worker's code differs from that of the job's sender."""
    engine = _engines.get(job.key) or Engine(settings=job.settings, task_type=job.task_type)
    if job.key not in _engines and _key(engine, job.format) != job.key:
        raise PulseError("a worker has other plugins or versions than this machine; install the same Pulse on both")
    _engines[job.key] = engine
    return [_score_file(path, engine, job.format) for path in paths]


def _key(engine: Engine, format: str | None) -> str:
    """The index key: a hash of all that a file's result depends on, apart from the file itself."""
    registry = engine.registry
    versions = [
        sorted((name, each.version) for name, each in kind.items()) for kind in (registry.loaders, registry.pricers)
    ]
    code = [part for each in registry.loaders.values() for part in (each.sniff, each.load)]
    sources = hash_sources(["pulse_sessions._scan", *map(package_of, code)])
    parts = (REDACTION_VERSION, engine.fingerprint, versions, sources, format)
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def _score_file(path: str, engine: Engine, format: str | None) -> FileResult:
    if not format and path.endswith(SIDECAR_ENDING):
        return _import(path, engine)
    source = Source(Path(path))
    sessions: list[Scored] = []
    failures: dict[str, str] = {}
    running = False
    verdict: Verdict = "read"
    try:
        for session in read_sessions(source, engine.registry, format):
            sessions.append(_score(session, engine, failures))
            running = running or session.running
        reason = skipped_summary(source)
    except IsAnExport:
        return _import(path, engine)
    except PulseError as error:
        verdict, reason = "foreign" if isinstance(error, NotATranscript) else "unusable", str(error)
    except RecursionError:
        verdict, reason = "unusable", "nested too deeply"
    failures |= {f"plugin {name}": why for name, why in engine.registry.failures.items()}
    settled = verdict != "unusable" and not running and not failures
    return FileResult(path, verdict, reason and quote(reason, 500), tuple(sessions), settled, tuple(failures.items()))


def _import(path: str, engine: Engine) -> FileResult:
    from pulse_sessions._scan.exports.importing import import_if_small

    return import_if_small(path, engine.registry)


def _score(session: Session, engine: Engine, failures: dict[str, str]) -> Scored:
    view = engine.view(session)
    analysis = engine.analyse(view)
    failures.update(analysis.engine.failed)
    summary = json.dumps(summarise(analysis, session.cost_includes_subagents))
    return Scored(session.id, summary, *event_ledger(view), analysis_to_text(analysis))

"""Reads a manifest of `pulse corpus select`, and checks its snapshots before any is judged."""

import hashlib
import itertools
from collections import defaultdict
from pathlib import Path

import attrs
import cattrs
from pulse_sessions import Engine, PulseError, load
from pulse_sessions.cli import notice
from pulse_sessions.loading import Source, as_count, as_mapping
from pulse_sessions.text import quote

from pulse_sessions_judge.agreement.sample import Member

_SCHEMA = "pulse-corpus-manifest/v1"
_FORMAT_VERSION = 1


@attrs.frozen
class _Entry:
    file: str
    sha256: str
    stratum: str


@attrs.frozen
class _Manifest:
    members: list[_Entry]
    corpus: str = ".."
    """The folder of snapshots, relative to the manifest's own."""


def members_of(path: Path, corpus: Path | None, engine: Engine, limit: int | None) -> list[Member]:
    """The members, scored afresh. A limit takes from each stratum in turn."""
    manifest = _read(path)
    folder = corpus or path.parent / manifest.corpus
    strata = defaultdict(list)
    for entry in manifest.members:
        _check(entry, folder)
        strata[entry.stratum].append(entry)
    in_turn = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*strata.values())))
    members = []
    for entry in itertools.islice(in_turn, limit):
        for session in load(folder / entry.file, registry=engine.registry)[:1]:
            analysis = engine.analyse(session)
            if analysis.status == "ok" and session.has_text:
                members.append(Member(session, analysis, entry.stratum))
            else:
                notice(f"{folder / entry.file} is not judged: it is too short or has no text")
    return members


def _read(path: Path) -> _Manifest:
    try:
        document = as_mapping(Source(path).document())
        if document.get("schema") != _SCHEMA:
            raise PulseError(f"not a {_SCHEMA} manifest; `pulse corpus select` writes one")
        if as_count(document.get("format_version")) > _FORMAT_VERSION:
            raise PulseError("the manifest is from a newer Pulse")
        manifest = cattrs.structure(document, _Manifest)
    except cattrs.BaseValidationError as error:
        raise PulseError(f"{path}: {cattrs.transform_error(error)[0]}; run `pulse corpus select` again") from None
    except PulseError as error:
        raise PulseError(f"{path}: {error}") from None
    if len({entry.sha256 for entry in manifest.members}) < len(manifest.members):
        raise PulseError(f"{path} lists a snapshot twice, which would count it twice")
    return manifest


def _check(entry: _Entry, folder: Path) -> None:
    if Path(entry.file).name != entry.file:
        raise PulseError(f"the manifest's member '{quote(entry.file, 80)}' is not a file name")
    file = folder / entry.file
    if not file.is_file():
        raise PulseError(f"the manifest's member {file} is missing; name its folder with --corpus")
    with file.open("rb") as content:
        if hashlib.file_digest(content, "sha256").hexdigest() != entry.sha256:
            raise PulseError(f"{file} has changed since the manifest was made; run `pulse corpus select` again")

"""Reads the JSON members of an `.eval` file, which is a zip whose members may be compressed with zstd."""

import contextlib
import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

import orjson
import zstandard
from pulse_sessions import PulseError
from pulse_sessions.loading import Source, as_mapping, parse_json

from pulse_sessions_transcripts.common.building import Record

MAX_MEMBER_BYTES = 1 << 30
_ZSTD_METHOD = 93
_NAME_LENGTHS_AT = 26
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, struct.error, EOFError, ValueError, RuntimeError)


def header_and_samples(source: Source) -> Iterator[Record]:
    """The log's header, then each sample. A damaged sample is skipped and counted."""
    with contextlib.ExitStack() as stack:
        is_plain = source.path.is_file() and source.path.suffix not in (".gz", ".zst")
        file: IO[bytes] = stack.enter_context(source.path.open("rb")) if is_plain else io.BytesIO(source.content())
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
        except _DAMAGE as error:
            raise PulseError(f"cannot open it as a zip, perhaps because it is cut short: {error}") from None

        def read(name: str) -> Record:
            try:
                return as_mapping(parse_json(_content(archive, file, archive.getinfo(name)), orjson.loads))
            except (KeyError, OSError, *_DAMAGE):
                source.skip("member of the archive that could not be read")
                return {}

        names = dict.fromkeys(archive.namelist())  # A retried sample is written again under the same name.
        yield read("header.json" if "header.json" in names else "_journal/start.json")  # A run in progress has none.
        yield from (read(name) for name in names if name.startswith("samples/") and name.endswith(".json"))


def _content(archive: zipfile.ZipFile, file: IO[bytes], member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_MEMBER_BYTES:
        raise PulseError(f"a sample is over the limit of {MAX_MEMBER_BYTES >> 20} MiB")
    if member.compress_type != _ZSTD_METHOD:
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    # `zipfile` knows zstd only from Python 3.14, so the compressed bytes are taken from behind the member's header.
    file.seek(member.header_offset + _NAME_LENGTHS_AT)
    file.seek(sum(struct.unpack("<HH", file.read(4))), io.SEEK_CUR)
    compressed = file.read(min(member.compress_size, MAX_MEMBER_BYTES))
    return zstandard.ZstdDecompressor().stream_reader(compressed, read_across_frames=True).read(member.file_size)

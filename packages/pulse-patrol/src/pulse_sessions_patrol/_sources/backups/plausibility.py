"""Whether a file can be a backup at all, and whether the latest one is far smaller than usual."""

import bz2
import contextlib
import lzma
import re
import statistics
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePath

SLIVER_SHARE = 0.1
"""A backup under this share of the usual size has failed."""
_USUAL_OF = 7
_SIDECAR = re.compile(r"\.(tmp|part|partial|lock|pid|err|out|notes|md5|sha\d*|sha\d+sum|sig)$|^(md5|sha\d+)sums")
_LOG = re.compile(r"(\.log|(^|[-_.])log\.txt|^log)([-_.][-_.\d]+)?(\.(txt|gz|xz|bz2|zst|old))?$")
_ARCHIVE = re.compile(
    r"\.(tar|t[gx]z|tbz2?|gz|bz2|xz|zstd?|lz[o4]|zip|7z|rar|sql|dump|dmp|bak|bundle|img|qcow2|vma|db|sqlite3?|rdb|gpg"
    r"|age|enc|backup|archive|pxar|vbk|ldif|unf)([-_.][-_.\d]+)?$"
)
_DATED_DUMP = re.compile(r"(?=.*\d)(?!.*\.(txt|json|html|status|done|ok)$).*(dump|backup)")
_DATE_WORD = re.compile(
    r"(?<![a-z])((mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may"
    r"|june?|july?|aug(ust)?|sep(tember)?|oct(ober)?|nov(ember)?|dec(ember)?)(?![a-z])|\d+"
)
_DATE = re.compile(r"(?<![\da-f])20\d\d\D?[01]\d\D?[0-3]\d")
_DATE_AND_TIME = re.compile(r"(?<!\d)(20\d\d(\D?\d\d){4,5}|1\d{9})(?!\d)")
_EXPORT_TYPES = ("", ".json", ".xml", ".csv", ".yaml", ".yml", ".cfg", ".conf", ".bin")
_SMALL_ARCHIVE_BYTES = 1024
_ZSTD_MAGIC, _EMPTY_ZSTD_BYTES = b"\x28\xb5\x2f\xfd", 13


def is_bookkeeping(path: PurePath) -> bool:
    """Whether it is a log, a checksum or a temporary file, which a job also writes when it fails."""
    name = path.name.lower()
    is_in_log_folder = path.parent.name.lower() in ("log", "logs") and not is_archive(path)
    return name.startswith(".") or is_in_log_folder or bool(_SIDECAR.search(name) or _LOG.search(name))


def is_archive(path: PurePath) -> bool:
    """Whether its name is that of an archive, an image or a dump."""
    return bool(_ARCHIVE.search(name := path.name.lower()) or _DATED_DUMP.match(name))


def is_dated_export(path: PurePath) -> bool:
    """Whether its name is that of a dated export, such as `router-2026-01-31.xml`."""
    return path.suffix.lower() in _EXPORT_TYPES and bool(_DATE.search(path.name))


def differ_only_in_time(first: PurePath, second: PurePath) -> bool:
    """Whether the two paths are the same but for a date and time, which makes them two runs of one job."""
    return _DATE_AND_TIME.sub("", first.as_posix()) == _DATE_AND_TIME.sub("", second.as_posix())


def series_of(path: PurePath) -> str:
    """What one job's files have in common from day to day: the path without its dates and numbers."""
    return _DATE_WORD.sub("", path.as_posix().lower())


def holds_nothing(path: Path, size: int) -> bool:
    """Whether it is empty, or compresses nothing, as when the command before `| gzip` has failed."""
    if not 0 < size <= _SMALL_ARCHIVE_BYTES:
        return size == 0
    with contextlib.suppress(OSError, EOFError, zlib.error, lzma.LZMAError):
        data = path.read_bytes()
        if data.startswith(b"\x1f\x8b"):
            return not zlib.decompressobj(wbits=31).decompress(data, 1)
        if data.startswith(b"BZh"):
            return not bz2.BZ2Decompressor().decompress(data, 1)
        if data.startswith(b"\xfd7zXZ"):
            return not lzma.LZMADecompressor().decompress(data, 1)
        return data.startswith(_ZSTD_MAGIC) and size <= _EMPTY_ZSTD_BYTES
    return False


def usual_size(sizes: Sequence[int]) -> float | None:
    """The size that a job's backups, oldest first, had before any run of slivers at the end.

    However many slivers there are, they never become the usual size. Where small backups have long been mixed with
    large ones, as with incremental backups, the small ones are usual.
    """
    largest_since = 0
    usual = statistics.median_low(sizes[-_USUAL_OF:]) if sizes else None
    for end in range(len(sizes) - 1, 0, -1):
        largest_since = max(largest_since, sizes[end])
        before = statistics.median_low(sizes[max(0, end - _USUAL_OF) : end])
        if largest_since < SLIVER_SHARE * min(before, sizes[end - 1]):
            usual = before  # An earlier drop counts for more: this one may be from one sliver to a smaller one.
    return usual

"""A file as loaders see it: decompressed, in UTF-8, within limits, and with every skipped part counted."""

import contextlib
import functools
import io
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from pulse_sessions._errors import PulseError
from pulse_sessions._text.encoding import detect_encoding, mend_surrogates

if TYPE_CHECKING:
    import sqlite3

HEAD_BYTES = 64 << 10
MAX_LINE_BYTES = 256 << 20
MAX_DOCUMENT_BYTES = 1 << 30
MAX_DECOMPRESSED_BYTES = 2 << 30
SQLITE_MARK = b"SQLite format 3\x00"
MALFORMED_LINE = "line that is not valid JSON"
_GZIP_MARK, _ZSTD_MARK = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BUFFER_BYTES = 1 << 18

Parser = Callable[[bytes], Any]


def parse_json(data: bytes | str, fast: Parser | None = None) -> Any:
    """Tries the `fast` parser if one is given, then the more lenient standard one. Raises ValueError."""
    if fast is not None and isinstance(data, bytes):
        with contextlib.suppress(ValueError):
            return fast(data)
    if isinstance(data, bytes):
        try:
            data = data.decode()
        except UnicodeDecodeError:
            data = cast(bytes, data).decode("cp1252", "replace")
    try:
        value = json.loads(data, strict=False)
        return mend_surrogates(value) if re.search(r"\\u[dD][89a-fA-F]", data) else value
    except RecursionError:
        raise ValueError("nested too deeply") from None


class Source:
    """One file to load. Reading it raises `PulseError` or `OSError` when it cannot be used at all."""

    def __init__(self, path: Path, *, session_prefix: str | None = None, tail_bytes: int | None = None) -> None:
        self.path = path
        self.session_prefix = session_prefix
        """A hint: only sessions whose id starts with this are wanted."""
        self.tail_bytes = tail_bytes
        """If set, `lines` gives a plain file's first line and about this much of its end."""
        self.skipped: Counter[str] = Counter()
        self.written_by: str | None = None
        """The harness and version behind the skipped parts. Pulse sets it from the sessions that the loader yields."""

    @property
    def stem(self) -> str:
        """The file's name without its format and compression endings."""
        return Path(self.path.name.removesuffix(".gz").removesuffix(".zst")).stem

    @functools.cached_property
    def head(self) -> bytes:
        """The first bytes. For a SQLite file, its mark and its schema, which is not always in the first bytes."""
        with self._open(HEAD_BYTES) as stream:
            head = stream.read(HEAD_BYTES)
        if head.startswith(SQLITE_MARK):
            # If it has no write-ahead log, open it as immutable, so that SQLite creates no files beside it.
            with contextlib.suppress(PulseError), self._connect(immutable_unless_logged=True) as database:
                rows = database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
                return SQLITE_MARK + "".join(f"{row[0]};\n" for row in rows).encode()
        return head

    def skip(self, what: str) -> None:
        """Counts a part that could not be used, such as `"record of unknown type x"`, so that the user is told."""
        self.skipped[what] += 1

    def lines(self) -> Iterator[bytes]:
        """The lines that are not blank. Only LF ends one, since other separators occur raw inside strings."""
        with self._open(_BUFFER_BYTES) as stream:
            readline = stream.readline
            if self.tail_bytes is not None and stream.seekable():
                yield readline(MAX_LINE_BYTES)
                if (start := self.path.stat().st_size - self.tail_bytes) > stream.tell():
                    stream.seek(start)
                    readline(MAX_LINE_BYTES)
            while line := readline(MAX_LINE_BYTES):
                if len(line) == MAX_LINE_BYTES:
                    raise PulseError(f"a line is over the limit of {MAX_LINE_BYTES >> 20} MiB")
                if not line.isspace():
                    yield line

    def records(self, fast: Parser | None = None) -> Iterator[dict[str, Any]]:
        """The object on each line of a JSON Lines file. Other lines are skipped and counted."""
        parse = fast or parse_json
        for number, line in enumerate(self.lines()):
            if not number and line.lstrip().startswith(b"[") and (gathered := self._gathered_records(fast)):
                yield from gathered
                return
            try:
                record = parse(line)
            except ValueError:
                record = _parse_leniently(line)
            if type(record) is dict:
                yield record
            else:
                self.skip(MALFORMED_LINE)

    def content(self, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
        """The whole file."""
        with self._open(_BUFFER_BYTES) as stream:
            return _read_all(stream, limit)

    def document(self, fast: Parser | None = None) -> Any:
        """The whole file as one JSON value."""
        try:
            return parse_json(self.content(), fast)
        except ValueError as error:
            raise PulseError(f"not valid JSON: {error}") from None

    def database(self) -> "contextlib.AbstractContextManager[sqlite3.Connection]":
        """A SQLite file, opened read-only and in place so that its write-ahead log is seen."""
        # SQLite cannot open a WAL database where it may not create the log; without a log, the file is whole.
        return self._connect(immutable_unless_logged=not os.access(self.path.parent, os.W_OK))

    @contextlib.contextmanager
    def _connect(self, *, immutable_unless_logged: bool) -> "Iterator[sqlite3.Connection]":
        import sqlite3

        try:
            with contextlib.ExitStack() as stack:
                path = stack.enter_context(self._uncompressed())
                uri = f"{path.as_uri()}?mode=ro"
                if immutable_unless_logged and not Path(f"{path}-wal").exists():
                    uri += "&immutable=1"
                connection = stack.enter_context(contextlib.closing(sqlite3.connect(uri, uri=True, timeout=10)))
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda data: data.decode("utf-8", "replace")
                yield connection
        except sqlite3.Error as error:
            raise PulseError(f"cannot read the database: {error}") from None

    @contextlib.contextmanager
    def _uncompressed(self) -> Iterator[Path]:
        """The file itself, or a temporary copy of a compressed or piped one, since SQLite needs to seek."""
        # Decide by the file's name: opening and closing a live database would drop this process's locks on it.
        if self.path.suffix not in (".gz", ".zst") and self._piped is None:
            yield self.path.resolve()
            return
        import shutil
        import tempfile

        with tempfile.TemporaryDirectory(prefix="pulse-") as folder:
            with self._open(_BUFFER_BYTES) as stream, Path(folder, "copy.db").open("wb") as copy:
                shutil.copyfileobj(stream, copy)
            yield Path(folder, "copy.db")

    def _gathered_records(self, fast: Parser | None) -> list[dict[str, Any]] | None:
        """The records of a file that a tool such as `jq -s` has made into one list."""
        with contextlib.suppress(ValueError):
            document = parse_json(self.content(), fast)
            if isinstance(document, list) and all(type(record) is dict for record in document):
                return document
        return None

    @functools.cached_property
    def _piped(self) -> bytes | None:
        """All that a pipe holds, since it can be read only once. None for a file."""
        if not self.path.is_fifo():
            return None
        with self.path.open("rb") as pipe:
            return _read_all(pipe, MAX_DOCUMENT_BYTES)

    @contextlib.contextmanager
    def _open(self, buffer: int) -> Iterator[BinaryIO]:
        piped = self._piped
        with self.path.open("rb", buffer) if piped is None else io.BufferedReader(_Chunks(iter([piped]))) as file:
            stream = cast(io.BufferedReader, file)
            if stream.peek(4).startswith((_GZIP_MARK, _ZSTD_MARK)):
                stream = io.BufferedReader(_Chunks(self._decompress(stream)), buffer)
            if (encoding := detect_encoding(stream.peek(4)[:4])) == "utf-8-sig":
                stream.read(3)
            elif encoding != "utf-8":
                text = io.TextIOWrapper(stream, encoding, "replace", newline="")
                stream = io.BufferedReader(_Chunks(iter(lambda: text.read(buffer).encode(), b"")), buffer)
            yield stream

    def _decompress(self, file: io.BufferedReader) -> Iterator[bytes]:
        damage: tuple[type[Exception], ...]
        if file.peek(4).startswith(_GZIP_MARK):
            import gzip

            read, damage = gzip.GzipFile(fileobj=file).read1, (EOFError, zlib.error, gzip.BadGzipFile)
        else:
            import zstandard

            reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            read, damage = reader.read1, (zstandard.ZstdError,)
        size = 0
        try:
            while chunk := read(_BUFFER_BYTES):
                if (size := size + len(chunk)) > MAX_DECOMPRESSED_BYTES:
                    raise PulseError(f"it decompresses past the limit of {MAX_DECOMPRESSED_BYTES >> 30} GiB")
                yield chunk
        except damage as error:
            if not size:
                raise PulseError(f"cannot decompress it: {error}") from None
            self.skipped["damaged end of the compressed data"] = 1


def _read_all(stream: BinaryIO, limit: int) -> bytes:
    content = bytearray()
    while chunk := stream.read(_BUFFER_BYTES):
        content += chunk
        if len(content) > limit:
            raise PulseError(f"the file is over the limit of {limit >> 20} MiB")
    return bytes(content)


def _parse_leniently(line: bytes) -> Any:
    try:
        # Joining files leaves byte-order marks in the middle, and a crash can leave zero bytes.
        return parse_json(line.removeprefix(b"\xef\xbb\xbf").strip(b"\x00\x1a, \r\n"))
    except ValueError:
        return None


class _Chunks(io.RawIOBase):
    """A readable stream over an iterator of bytes."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

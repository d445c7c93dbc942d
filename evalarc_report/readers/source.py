"""An input file: found, named, measured against the limits and opened."""

import codecs
import hashlib
import io
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, NamedTuple, cast

from zlib_ng import gzip_ng, zlib_ng

from evalarc_report import limits
from evalarc_report.errors import CutShortError, InputError, LimitError, advise
from evalarc_report.formatting import natural_key, printable, quoted
from evalarc_report.model.judgment import Position, place
from evalarc_report.model.layout import Layout
from evalarc_report.model.options import Options

HEAD_BYTES = 256 * 1024
_CHUNK = 64 * 1024
# The hashing thread waits for the GIL after each piece, so the pieces must be large.
_HASHED_AT_ONCE = 8 * 1024**2
_ONE_HASH_AT_A_TIME = threading.Lock()
_DAMAGED = (EOFError, gzip_ng.BadGzipFile, cast("type[Exception]", zlib_ng.error))
_ONE_PIECE = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*"?[\[{]|PK[\3\5]|PAR1')
_CELL = re.compile(r"[\w.+-]+")
_MULTIBYTE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
_WESTERN = "cp1252"
_NAME_THE_ENCODING = advise(
    "Add `--encoding NAME`, such as cp1252, cp1251, shift_jis or gbk, or save it as UTF-8."
)
# The library's 0.2 refuses Portuguese and Finnish, which score up to 0.26. Rows of Cyrillic, Greek
# or Chinese score above 1.
_MOST_CHAOS = 0.3
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8-sig"),
)


class Survey(NamedTuple):
    """What one pass over the unpacked bytes shows."""

    size: int
    longest_line: int
    not_utf8_at: int | None
    """The offset of the first byte that is not UTF-8."""
    has_multibyte: bool
    """There is UTF-8 beyond ASCII before any byte that is not UTF-8."""


class Source:
    """One input, as a file or as bytes in memory. A `.gz` is unpacked as it is read.

    `name` goes into the report and so holds no more of the path than tells the inputs apart.
    `shown` is the path as the user gave it, for errors.
    """

    def __init__(self, content: Path | bytes, name: str, shown: str | None = None) -> None:
        self.content = content
        self.name = name
        self.shown = shown or name
        self.typed = shown
        """What a command calls it: its path, or the folder that was given. None if in memory."""
        self.index = 0
        self.in_folder = False
        """Found by listing a folder, so skipped rather than refused if it holds no results."""
        self.keys: frozenset[str] | None = None
        """Kept here by `jsondata.top_keys`, since every JSON format asks for them."""
        self.options: Options | None = None
        """What the user said about reading it; see `read_with`."""
        self.layout: Layout | None = None
        """How its judgments are read, if it is a table: as stored with a report, or as decided."""
        self.headers: set[str] = set()
        """Those of its table that have been read, which `--omit-text` keeps out of messages."""
        self._hashing: threading.Thread | None = None
        self._digest: str | None = None
        self._first_stamp = self._stamp()
        self.size = self._first_stamp[0]
        if self.size > limits.FILE_BYTES:
            found = f"the file has {self.size:,} bytes, and the limit is 2 GiB a file"
            raise LimitError(self.shown, found, "Split it, or compress it with gzip.")

    def read_with(self, options: Options) -> None:
        """Read it as these options say, such as `--encoding`. A large file starts being hashed."""
        if options.encoding is not None and self._given_encoding() is None:
            _known_encoding(options.encoding)
            self.keys = None
            for name in ("head_text", "encoding"):
                vars(self).pop(name, None)
        self.options = options
        if self.size > _HASHED_AT_ONCE and self._hashing is None and self._digest is None:
            self._hashing = threading.Thread(target=self._hash_meanwhile, daemon=True)
            self._hashing.start()

    def __getstate__(self) -> dict[str, object]:
        """Pickle the digest in place of the thread that works it out."""
        digest = self.sha256
        return {**vars(self), "_hashing": None, "_digest": digest}

    def changed(self) -> bool:
        """Whether the file's size or modification time is no longer what it first was."""
        return self._stamp() != self._first_stamp

    def is_same_file(self, other: "Source") -> bool:
        """Whether the two are one file on disk, which a copy is not."""
        if isinstance(self.content, bytes) or isinstance(other.content, bytes):
            return False
        return self.content.samefile(other.content)

    def has_same_content(self, other: "Source") -> bool:
        """Whether the two are one file, packed or saved again.

        Encoding, line endings, delimiters, quotes and the order of lines do not count.
        """
        if self.content_sha256 == other.content_sha256:
            return True
        try:
            return self._line_hashes() == other._line_hashes()
        except (InputError, UnicodeError):  # a workbook, say, which has no lines
            return False

    def _line_hashes(self) -> list[int]:
        with self.open_text() as text:
            cells = (_CELL.findall(line.casefold()) for line in text)
            return sorted(hash(tuple(line)) for line in cells if line)

    def _stamp(self) -> tuple[int, int]:
        if isinstance(self.content, bytes):
            return len(self.content), 0
        stat = self.content.stat()
        return stat.st_size, stat.st_mtime_ns

    def error(self, position: Position, found: str, fix: str) -> InputError:
        """Return an error at a row number or JSON path of this file; "" is the file as a whole."""
        return InputError(place(self.shown, position), found, fix)

    def past_limit(self, position: Position, found: str, fix: str) -> LimitError:
        """Return the error for a part of this file that is past one of the limits."""
        return LimitError(place(self.shown, position), found, fix)

    def cut_short(self, position: Position, found: str, fix: str) -> CutShortError:
        """Return the error for a file that ends too early."""
        return CutShortError(place(self.shown, position), found, fix)

    def long_line(self) -> LimitError:
        """Return the error for a table whose single line would fill the memory."""
        found = "one line is longer than 64 MiB, and the limit for one text field is 10 MB"
        return self.past_limit("", found, "Shorten the text, or put each row on its own line.")

    def refuse_unpacking_to(self, size: int) -> None:
        """Refuse the file if this many unpacked bytes are past the limit."""
        if size > limits.UNPACKED_BYTES:
            found = "it unpacks to more than the limit of 8 GiB"
            raise self.past_limit("", found, "Split it into smaller files.")

    def open_raw(self) -> IO[bytes]:
        """Open the bytes as they are stored."""
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        try:
            return self.content.open("rb", _CHUNK)
        except OSError as error:
            raise _unreadable(self.shown, error) from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the bytes, unpacking a `.gz`."""
        with self.open_raw() as raw:
            packed = raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            try:
                yield gzip_ng.open(raw) if packed else raw  # type: ignore[no-untyped-call]
            except _DAMAGED as error:
                found = f"the compressed data is damaged or cut short ({error})"
                raise self.cut_short("", found, "Copy or compress the file again.") from error

    @property
    def sha256(self) -> str:
        """The digest of the bytes as stored. Ask after reading, so that the two overlap."""
        if self._hashing is not None:
            self._hashing.join()
        if self._digest is None:
            self._digest = self._hash()
        return self._digest

    def _hash(self) -> str:
        digest, buffer = hashlib.sha256(), memoryview(bytearray(min(self.size, _HASHED_AT_ONCE)))
        with self.open_raw() as raw:
            while count := cast("io.BytesIO", raw).readinto(buffer):
                digest.update(buffer[:count])
        return digest.hexdigest()

    def _hash_meanwhile(self) -> None:
        # After a failure here, `sha256` tries again and raises it where it can be reported.
        with _ONE_HASH_AT_A_TIME, suppress(InputError, OSError, MemoryError):
            self._digest = self._hash()

    @cached_property
    def content_sha256(self) -> str:
        """The digest of the unpacked bytes, which a file shares with its `.gz`."""
        with self.open_raw() as raw:
            if raw.read(2) != b"\x1f\x8b":
                return self.sha256
        with self.open() as stream:
            return hashlib.file_digest(cast("io.BytesIO", stream), "sha256").hexdigest()

    @cached_property
    def is_empty(self) -> bool:
        """Whether the file holds nothing, or only white space."""
        return not self.head_text.strip() and len(self.head) == self.survey.size

    @cached_property
    def head(self) -> bytes:
        """The first unpacked bytes, for recognising the format."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head_text(self) -> str:
        """`head` as text, with anything undecodable replaced."""
        encoding = _marked_encoding(self.head)
        if not (encoding or self.is_binary_format or _starts_as_utf8(self.head)):
            encoding = self._given_encoding() or _detected_encoding(self.head)
        head = self.head
        if head.isspace():
            # Empty rows have a limit of their own, and say nothing of the format.
            with self.open() as stream:
                filled = dropwhile(bytes.isspace, iter(partial(stream.read, HEAD_BYTES), b""))
                head = b"".join(islice(filled, 2))
        return head.decode(encoding or "utf-8", "replace")

    @property
    def is_binary_format(self) -> bool:
        """Whether it starts as a zip or a Parquet file does."""
        return self.head.startswith((b"PK\3\4", b"PK\5\6", b"PAR1"))

    @cached_property
    def survey(self) -> Survey:
        """Measure the unpacked bytes without holding them, refusing a file that unpacks too far."""
        size = longest = line = 0
        bad_at: int | None = None
        multibyte = False
        decoder = codecs.getincrementaldecoder("utf-8")()
        with self.open() as stream:
            while chunk := stream.read(_CHUNK):
                if bad_at is None and (decoder.getstate()[0] or not chunk.isascii()):
                    try:
                        decoder.decode(chunk)
                        multibyte = multibyte or bool(_MULTIBYTE.search(chunk))
                    except UnicodeDecodeError as error:
                        bad_at = size + error.start
                        multibyte = multibyte or bool(_MULTIBYTE.search(chunk, 0, error.start))
                size += len(chunk)
                self.refuse_unpacking_to(size)
                # A line that lies within one chunk is too short to matter.
                ends = [at for at in (chunk.find(b"\n"), chunk.find(b"\r")) if at >= 0]
                line += min(ends, default=len(chunk))
                longest = max(longest, line)
                if ends:
                    line = len(chunk) - 1 - max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
                # Only a JSON document or a binary file may rightly have so long a line.
                if longest > limits.LINE_BYTES and not _ONE_PIECE.match(self.head):
                    raise self.long_line()
        if bad_at is None and decoder.getstate()[0]:
            bad_at = size - 1
        return Survey(size, max(longest, line), bad_at, multibyte)

    @cached_property
    def encoding(self) -> str:
        """By the byte order mark; else UTF-8; else as `--encoding` says; else as detected.

        `--encoding` comes third because the files of one report may differ: the page saves
        rulings as UTF-8, whatever the judgments are in.
        """
        marked, bad_at = _marked_encoding(self.head), self.survey.not_utf8_at
        if marked in ("utf-16", "utf-32"):
            return marked
        starts_well = _starts_as_utf8(self.head)
        if starts_well and bad_at is None:
            return marked or "utf-8"
        if not marked and (given := self._given_encoding()):
            return given
        meant_as_utf8 = (marked or self.survey.has_multibyte) and b"\0" not in self.head[:4]
        if meant_as_utf8 and bad_at is not None:
            found = f"line {self._line_of(bad_at)} has bytes that are not UTF-8, unlike the rest"
            fix = "The file is damaged, mixes encodings or is in another. " + _NAME_THE_ENCODING
            raise self.error("", found, fix)
        with self.open() as stream:
            stream.seek(max(0, (bad_at or 0) - 256) if starts_well else 0)
            encoding = _detected_encoding(stream.read(HEAD_BYTES))
        if encoding is None:
            found = "the text does not read as UTF-8, UTF-16 or Windows-1252"
            raise self.error("", found, _NAME_THE_ENCODING)
        return encoding

    @property
    def encoding_is_assumed(self) -> bool:
        """Whether the text is read as Windows-1252 with nothing to say that it is."""
        return self.encoding == _WESTERN and self._given_encoding() is None

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Open the text, with its line endings as they are."""
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, self.encoding, newline="")
            except UnicodeError as error:
                found = f"the text is neither UTF-8 nor valid {self.encoding}"
                raise self.error("", found, _NAME_THE_ENCODING) from error

    def _given_encoding(self) -> str | None:
        if self.options is None or self.options.encoding is None:
            return None
        return _known_encoding(self.options.encoding)

    def _line_of(self, offset: int) -> int:
        line = 1
        with self.open() as stream:
            while offset > 0 and (chunk := stream.read(min(offset, _CHUNK))):
                line += chunk.count(b"\n")
                offset -= len(chunk)
        return line


def find_sources(paths: Sequence[Path]) -> list[Source]:
    """Open the files at these paths. A folder gives its files at any depth, in natural order."""
    given: list[tuple[Path, Path]] = []
    for path in paths:
        inside = _files_in(path) if path.is_dir() else [path]
        if not inside:
            raise InputError(str(path), "the folder holds no files", "Give the saved results.")
        given += [(file, path) for file in inside]
    files = [file for file, _ in given]
    _refuse_repeats(files)
    sources = list(map(open_source, files, _names(files)))
    for source, (file, path) in zip(sources, given, strict=True):
        source.in_folder, source.typed = file != path, str(path)
    return sources


def open_source(path: Path, name: str | None = None) -> Source:
    """Open one file. A pipe is read whole, since it cannot be read twice."""
    try:
        if path.is_file():
            return Source(path, printable(name or path.name), str(path))
        with path.open("rb") as pipe:
            data = bytearray()
            while len(data) <= limits.FILE_BYTES and (chunk := pipe.read(_CHUNK)):
                data += chunk
        return Source(bytes(data), printable(name or path.name), str(path))
    except OSError as error:
        raise _unreadable(str(path), error) from error


def _unreadable(shown: str, error: OSError) -> InputError:
    return InputError(shown, f"cannot be read ({error.strerror or error})", "Check the path.")


def _files_in(folder: Path) -> list[Path]:
    files = []
    for root, folders, names in os.walk(folder):
        # A report written into the folder holds copies of the inputs, which are not more runs.
        if {"manifest.json", "index.html"} <= set(names) and Path(root) != folder:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += [Path(root, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(filter(Path.is_file, files), key=lambda file: natural_key(file.as_posix()))


def _refuse_repeats(paths: Sequence[Path]) -> None:
    seen: dict[str, Path] = {}
    for path in paths:
        real = os.path.realpath(path)
        if real in seen:
            found = f"the same file is given twice (also as {seen[real]})"
            raise InputError(str(path), found, "A copy is not a repeat; give each run once.")
        seen[real] = path


def _names(paths: Sequence[Path]) -> list[str]:
    """Name each file, with as many parent folders as it takes to tell equal names apart."""
    parts = [path.absolute().parts for path in paths]
    depths = [1] * len(paths)
    while True:
        names = ["/".join(p[-depth:]) for p, depth in zip(parts, depths, strict=True)]
        counts = Counter(names)
        clashes = [i for i, n in enumerate(names) if counts[n] > 1 and depths[i] < len(parts[i])]
        if not clashes:
            return names
        for index in clashes:
            depths[index] += 1


def _known_encoding(name: str) -> str:
    """Return the usual name of the encoding that `--encoding` gives."""
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        fix = "Give a name that Python knows, such as cp1251, shift_jis or gbk."
        raise InputError("--encoding", f"there is no encoding {quoted(name)}", fix) from None


def _marked_encoding(head: bytes) -> str | None:
    """Return the encoding that a byte order mark declares."""
    return next((name for marks, name in _MARKS if head.startswith(marks)), None)


def _starts_as_utf8(head: bytes) -> bool:
    """Whether these first bytes are UTF-8. So is ASCII in UTF-16, but for its NULs."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return b"\0" not in head[:4]


def _detected_encoding(sample: bytes) -> str | None:
    """Choose UTF-16 or Windows-1252, if the bytes read as one. A wider choice misreads more."""
    from charset_normalizer import from_bytes

    # A table in UTF-16 has NULs, in its commas if nowhere else.
    candidates = ["utf_16_le", "utf_16_be"] if b"\0" in sample else [_WESTERN]
    match = from_bytes(
        sample, cp_isolation=candidates, preemptive_behaviour=False, threshold=_MOST_CHAOS
    ).best()
    return match.encoding if match else None

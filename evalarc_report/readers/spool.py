"""Texts kept in a temporary file, so that a million explanations need not fit in memory."""

import mmap
import tempfile
import weakref
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, repeat
from typing import IO

import orjson

from evalarc_report.errors import writing_temporary_files

_CHARACTERS_IN_MEMORY = 24 * 1024**2
_READS_BETWEEN_RELEASES = 1024
_AT_ONCE = 32


class Spool:
    """The `Texts` of a report. The first stay in memory, which is all of them in most reports.

    The rest are stored as JSON, since most are only read again to be copied into a JSON file.
    A blank spool shows nothing, which is how `--omit-text` works.
    """

    def __init__(self, blank: bool = False) -> None:
        self._blank = blank
        self._held: list[str | None] = [None]
        self._room = _CHARACTERS_IN_MEMORY
        self._file: IO[bytes] | None = None
        self._starts = array("Q", [0])
        self._map: mmap.mmap | bytes = b""
        self._reads_left = 0

    def extend(self, texts: Sequence[str | None]) -> range:
        """Keep these, and give their numbers."""
        first = len(self._held) + len(self._starts) - 1
        if self._room > 0:
            self._held += [text or None for text in texts]
            self._room -= sum(map(len, filter(None, texts)))
        elif texts:
            encoded = [orjson.dumps(text or None) for text in texts]
            self._starts.fromlist(list(accumulate(map(len, encoded), initial=self._starts.pop())))
            with writing_temporary_files():
                self._opened().write(b"".join(encoded))
            self._reads_left = 0
        return range(first, first + len(texts))

    def get(self, numbers: Sequence[int]) -> list[str | None]:
        """The texts with these numbers, to be shown."""
        return [None] * len(numbers) if self._blank else self.private(numbers)

    def private(self, numbers: Sequence[int]) -> list[str | None]:
        """The texts even of a blank spool, to be compared and never shown."""
        if self._file is None:
            return [self._held[number] for number in numbers]
        texts: list[str | None] = []
        for encoded in self._in_batches(numbers):
            texts += orjson.loads(b"[%s]" % b",".join(encoded))
        return texts

    def as_json(self, numbers: Sequence[int]) -> Iterator[bytes]:
        """Yield what `get` returns, one text at a time and written as JSON."""
        if self._blank:
            return repeat(b"null", len(numbers))
        return chain.from_iterable(self._in_batches(numbers))

    def _in_batches(self, numbers: Sequence[int]) -> Iterator[list[bytes]]:
        """Yield the texts as JSON, a few dozen at a time: fewer cost time, and one may be 10 MB."""
        held, starts, first = self._held, self._starts, len(self._held)
        for offset in range(0, len(numbers), _AT_ONCE):
            batch = numbers[offset : offset + _AT_ONCE]
            if not any(batch):
                yield [b"null"] * len(batch)
                continue
            data = self._mapped(len(batch))
            yield [
                orjson.dumps(held[n])
                if n < first
                else data[starts[n - first] : starts[n - first + 1]]
                for n in batch
            ]

    def _mapped(self, reads: int) -> mmap.mmap | bytes:
        """Return the file's bytes, mapped anew now and then: pages once read count as memory."""
        self._reads_left -= reads
        if self._reads_left < 0 and self._file is not None:
            with writing_temporary_files():
                self._file.flush()
            self._map = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
            self._reads_left = _READS_BETWEEN_RELEASES
        return self._map

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the texts themselves, since the temporary file is this process's own."""
        return _holding, (self.private(range(1, self.extend([]).start)), self._blank)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the spool
            weakref.finalize(self, _discard, self._file)
        return self._file


def _discard(file: IO[bytes]) -> None:
    # After a failed write, closing tries the same bytes again.
    with suppress(OSError):
        file.close()


def _holding(texts: Sequence[str | None], blank: bool) -> Spool:
    spool = Spool(blank)
    spool.extend(texts)
    return spool

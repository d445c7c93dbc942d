"""Texts kept in a temporary file, so that a million explanations need not fit in memory."""

import mmap
import tempfile
import weakref
from array import array
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import IO

from evalarc_report.errors import writing_temporary_files

_CHARACTERS_IN_MEMORY = 24 * 1024**2
_READS_BETWEEN_RELEASES = 128


class Spool:
    """The `Texts` of a report. The first stay in memory, which is all of them in most reports.

    A blank spool shows nothing, which is how `--omit-text` works.
    """

    def __init__(self, blank: bool = False) -> None:
        self._blank = blank
        self._held: list[str | None] = [None]
        self._room = _CHARACTERS_IN_MEMORY
        self._file: IO[bytes] | None = None
        self._starts = array("q", [0])
        self._map: mmap.mmap | None = None
        self._reads = 0

    def extend(self, texts: Sequence[str | None]) -> range:
        """Keep these, and give their numbers."""
        first = len(self._held) + len(self._starts) - 1
        if self._room > 0:
            self._held += [text or None for text in texts]
            self._room -= sum(map(len, filter(None, texts)))
        else:
            encoded = [text.encode() if text else b"" for text in texts]
            self._starts.fromlist(list(accumulate(map(len, encoded), initial=self._starts.pop())))
            with writing_temporary_files():
                file = self._opened()
                file.write(b"".join(encoded))
                file.flush()
            self._map = None
        return range(first, first + len(texts))

    def get(self, numbers: Sequence[int]) -> list[str | None]:
        """The texts with these numbers, to be shown."""
        return [None] * len(numbers) if self._blank else self.private(numbers)

    def private(self, numbers: Sequence[int]) -> list[str | None]:
        """The texts even of a blank spool, to be compared and never shown."""
        held = self._held
        if self._file is None:
            return [held[number] for number in numbers]
        # Pages that were read count as this process's memory for as long as they are mapped.
        self._reads += 1
        if self._map is None or self._reads > _READS_BETWEEN_RELEASES:
            self._map, self._reads = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), 0
        data, starts, first = self._map, self._starts, len(held)
        return [
            held[n]
            if n < first
            else data[starts[n - first] : starts[n - first + 1]].decode() or None
            for n in numbers
        ]

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the texts themselves, since the temporary file is this process's own."""
        return _holding, (self.private(range(1, self.extend([]).start)), self._blank)

    def _opened(self) -> IO[bytes]:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the spool
            weakref.finalize(self, _discard, self._file)
            # An empty file cannot be mapped.
            self._file.write(b"\0")
            self._starts = array("q", [start + 1 for start in self._starts])
        return self._file


def _discard(file: IO[bytes]) -> None:
    # After a failed write, closing tries the same bytes again.
    with suppress(OSError):
        file.close()


def _holding(texts: Sequence[str | None], blank: bool) -> Spool:
    spool = Spool(blank)
    spool.extend(texts)
    return spool

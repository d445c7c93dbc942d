"""Texts kept in a temporary file, so that a million explanations need not fit in memory."""

import mmap
import tempfile
import weakref
from array import array
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import IO

_IN_MEMORY = 32 * 1024**2
_READS_BETWEEN_RELEASES = 4_000


class Spool:
    """The `Texts` of a report. A blank spool keeps nothing, which is how `--omit-text` works."""

    def __init__(self, blank: bool = False) -> None:
        self._blank = blank
        self._ends = array("q", [0, 0])
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self._map: mmap.mmap | None = None
        self._reads = 0

    def extend(self, texts: Sequence[str | None]) -> range:
        """Keep these, and give their numbers."""
        encoded = [text.encode() if text else b"" for text in texts]
        encoded = [b""] * len(texts) if self._blank else encoded
        first = len(self._ends) - 1
        self._ends.extend(islice(accumulate(map(len, encoded), initial=self._ends[-1]), 1, None))
        if self._file is not None:
            self._file.write(b"".join(encoded))
            self._map = None
        else:
            self._memory += b"".join(encoded)
            if len(self._memory) > _IN_MEMORY:
                self._spill()
        return range(first, first + len(texts))

    def get(self, numbers: Sequence[int]) -> list[str | None]:
        """The texts with these numbers."""
        data = self._memory if self._file is None else self._mapped(self._file, len(numbers))
        ends = self._ends
        return [data[ends[n] : ends[n + 1]].decode() or None if n else None for n in numbers]

    def _spill(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed when the spool is collected
        weakref.finalize(self, self._file.close)
        self._file.write(self._memory)
        self._memory = bytearray()

    def _mapped(self, file: IO[bytes], reads: int) -> mmap.mmap:
        # Pages that were read count as this process's memory for as long as they are mapped.
        self._reads += reads
        if self._map is None or self._reads > _READS_BETWEEN_RELEASES:
            file.flush()
            self._map, self._reads = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), 0
        return self._map

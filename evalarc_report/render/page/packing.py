"""Bulk data for the page: compressed in pieces that scripts unpack on demand."""

import base64
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zlib_ng import zlib_ng as zlib

from evalarc_report.model.report import Input
from evalarc_report.render.jsonfiles import encode
from evalarc_report.render.page.listing import Detail

EMBEDDED_BY_DEFAULT = 2 * 1024**2
# On explanations this is smaller than zlib's quickest level, in 60% of its time.
_LEVEL = 2
_GZIP = 31
_FIRST_CHUNK = 16 * 1024
_LARGEST_CHUNK = 512 * 1024


class Chunk(NamedTuple):
    """The texts of consecutive rows, as an element of the page."""

    rows: int
    html: bytes


def element(attributes: str, data: bytes) -> bytes:
    """The data, gzipped, as an element that no browser runs."""
    return _element(attributes, zlib.compress(data, _LEVEL, _GZIP))


def chunks(section: str, details: Iterator[Detail]) -> Iterator[Chunk]:
    """The rows' texts. Early chunks are small, so that a tight budget still fits the worst rows.

    Where a chunk ends depends only on the text, never on the compressor.
    """
    first, size, limit = 0, 0, _FIRST_CHUNK
    rows: list[bytes] = []
    for detail in details:
        digest, judged, explanations, errors, notes = detail
        blocks = (
            [list(map(tuple, judged)), list(map(tuple, notes))] if judged or notes else ((), ())
        )
        rows.append(encode((digest, blocks[0], explanations, errors, blocks[1])))
        size += len(rows[-1])
        if size >= limit:
            yield _chunk(section, first, rows)
            first, size, limit, rows = first + len(rows), 0, min(2 * limit, _LARGEST_CHUNK), []
    if rows:
        yield _chunk(section, first, rows)


def embedded_inputs(inputs: Sequence[Input], most_bytes: float) -> list[bytes] | None:
    """An element for each input; None as soon as they come to more than `most_bytes` compressed."""
    elements, total = [], 0
    for each in inputs:
        packer, pieces = zlib.compressobj(_LEVEL, wbits=_GZIP), []
        with each.original.open_raw() as stream:
            while block := stream.read(256 * 1024):
                pieces.append(packer.compress(block))
                total += len(pieces[-1])
                if total > most_bytes:
                    return None
        pieces.append(packer.flush())
        total += len(pieces[-1])
        elements.append(_element(f'data-input="{each.file}"', b"".join(pieces)))
    return elements if total <= most_bytes else None


def _chunk(section: str, first: int, rows: list[bytes]) -> Chunk:
    attributes = f'data-chunk="{section}" data-first="{first}" data-rows="{len(rows)}"'
    return Chunk(len(rows), element(attributes, b"[%s]" % b",".join(rows)))


def _element(attributes: str, packed: bytes) -> bytes:
    # Byte 9 of a gzip header names the operating system; 255 is "unknown".
    data = base64.b64encode(packed[:9] + b"\xff" + packed[10:])
    return b'<script type="application/gzip" %s>%s</script>\n' % (attributes.encode(), data)

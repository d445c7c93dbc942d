"""Bulk data for the page: compressed in pieces that scripts unpack on demand."""

import base64
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from zlib_ng import zlib_ng as zlib

from evalarc_report.model.base import encode
from evalarc_report.model.report import Input
from evalarc_report.render.page.details import Detail

EMBEDDED_BY_DEFAULT = 2 * 1024**2
# On explanations this is smaller than zlib's quickest level, in 60% of its time.
_LEVEL = 2
_GZIP = 31
_FIRST_CHUNK = 16 * 1024
_LARGEST_CHUNK = 512 * 1024
_CHUNKS_WITHOUT_A_THREAD = 6


class Chunk(NamedTuple):
    """The texts of consecutive rows, as an element of the page."""

    rows: int
    html: bytes


def element(attributes: str, data: bytes) -> bytes:
    """Gzip the data into an element that no browser runs."""
    return _element(attributes, zlib.compress(data, _LEVEL, _GZIP))


def chunks(section: str, details: Iterator[Detail]) -> Iterator[Chunk]:
    """Pack the rows' texts. Early chunks are small, so a tight budget still fits the worst rows.

    Where a chunk ends depends only on the text, never on the compressor. Compressing releases the
    GIL, so in a long list each chunk is packed on a thread while the next is made.
    """
    batches = _batches(details)
    for first, rows in islice(batches, _CHUNKS_WITHOUT_A_THREAD):
        yield _chunk(section, first, rows)
    batch = next(batches, None)
    if batch is None:
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(max_workers=1) as packer:
        while batch is not None:
            try:
                packed = packer.submit(_chunk, section, *batch)
            except RuntimeError:  # No thread can start, as under a tight memory limit.
                yield from (_chunk(section, *each) for each in chain([batch], batches))
                return
            batch = next(batches, None)
            yield packed.result()


def _batches(details: Iterator[Detail]) -> Iterator[tuple[int, list[bytes]]]:
    """Return the rows of each chunk as JSON, with the number of the first."""
    first, size, limit = 0, 0, _FIRST_CHUNK
    rows: list[bytes] = []
    for detail in details:
        rows.append(encode(_as_array(detail)))
        size += len(rows[-1])
        if size >= limit:
            yield first, rows
            first, size, limit, rows = first + len(rows), 0, min(2 * limit, _LARGEST_CHUNK), []
    if rows:
        yield first, rows


def _as_array(detail: Detail) -> tuple[object, ...]:
    """Write a row's texts as an array, less the last fields, which most rows leave empty."""
    if detail.beside or detail.first_run:
        nested = [each and _as_array(each) for each in (detail.beside, detail.first_run)]
        return (*detail[:-2], *nested)
    if detail.notes or detail.outputs:
        return detail[:-2]
    return detail[:-4]


def embedded_inputs(inputs: Sequence[Input], most_bytes: float) -> list[bytes]:
    """Pack an element for each input, or none at all if they come to more than `most_bytes`."""
    elements, total = [], 0
    for each in inputs:
        packer, pieces = zlib.compressobj(_LEVEL, wbits=_GZIP), []
        with each.original.open_raw() as stream:
            while block := stream.read(256 * 1024):
                pieces.append(packer.compress(block))
                total += len(pieces[-1])
                if total > most_bytes:
                    return []
        pieces.append(packer.flush())
        total += len(pieces[-1])
        elements.append(_element(f'data-input="{each.file}"', b"".join(pieces)))
    if total > most_bytes:
        return []
    return elements


def _chunk(section: str, first: int, rows: list[bytes]) -> Chunk:
    attributes = f'data-chunk="{section}" data-first="{first}" data-rows="{len(rows)}"'
    return Chunk(len(rows), element(attributes, b"[%s]" % b",".join(rows)))


def _element(attributes: str, packed: bytes) -> bytes:
    # Byte 9 of a gzip header names the operating system; 255 is "unknown".
    data = base64.b64encode(packed[:9] + b"\xff" + packed[10:])
    return b'<script type="application/gzip" %s>%s</script>\n' % (attributes.encode(), data)

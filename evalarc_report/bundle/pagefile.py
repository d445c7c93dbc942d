"""Read a page back: its seal, its recipe and figures, and the inputs that it carries."""

import base64
import binascii
import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from functools import cached_property

import jiter

from evalarc_report import limits
from evalarc_report.bundle.folder import parse_recipe
from evalarc_report.errors import InputError
from evalarc_report.model.manifest import PROGRAM, SEAL, Recipe

_FACTS = re.compile(rb'<script type="application/json" id="facts">([^<]*)</script>')
_PACKED = re.compile(rb'<script type="application/gzip" ([^<>]*)>([^<]*)</script>')
_SHOWN = re.compile(rb' data-fact="([\w.]+)">([^<]*)<')
_SEAL_BYTES = len(SEAL % ("0" * 64))
_PIECE = 4 * 1024**2


class PageFile:
    """The bytes of an `index.html`, which may have been edited in any way."""

    def __init__(self, data: bytes, where: str) -> None:
        self.data, self.where = data, where
        try:
            facts = jiter.from_json(next(_FACTS.finditer(data)).group(1), allow_inf_nan=False)
            recipe = json.dumps(facts["recipe"]).encode()
            self.figures: dict[str, object] = {**facts["figures"]}
        except (StopIteration, ValueError, KeyError, TypeError):
            found = f"this is not a page of {PROGRAM}, or its data was damaged"
            raise InputError(where, found, "Give a report's folder or its index.html.") from None
        self.recipe = parse_recipe(Recipe, recipe, where)

    @cached_property
    def is_sealed(self) -> bool:
        """Whether the digest on the last line is that of the rest."""
        digest = hashlib.sha256(memoryview(self.data)[:-_SEAL_BYTES]).hexdigest()
        return self.data.endswith((SEAL % digest).encode())

    def shown_figures(self) -> Iterator[tuple[str, str]]:
        """Yield each headline count's path in the figures, and the count as a reader sees it."""
        for match in _SHOWN.finditer(self.data):
            yield match.group(1).decode(), match.group(2).decode(errors="replace")

    def embedded(self) -> dict[str, bytes]:
        """Unpack the inputs that the page carries, no further than its recipe says they go."""
        sizes = {f'data-input="{e.file}"'.encode(): e.bytes for e in self.recipe.inputs}
        inputs = {}
        for match in _PACKED.finditer(self.data):
            if match.group(1).startswith(b"data-input="):
                most = min(sizes.get(match.group(1), 0), limits.FILE_BYTES)
                name = match.group(1).removeprefix(b"data-input=").strip(b'"')
                inputs[name.decode(errors="replace")] = b"".join(_unpacked(match.group(2), most))
        return inputs


def content_of(page: bytes) -> bytes:
    """Return the page without its seal, and with each compressed part as its content's digest."""

    def digest(match: re.Match[bytes]) -> bytes:
        content = hashlib.sha256()
        for piece in _unpacked(match.group(2), limits.FILE_BYTES):
            content.update(piece)
        return b"<%s %s>" % (match.group(1), content.hexdigest().encode())

    return _PACKED.sub(digest, page[:-_SEAL_BYTES])


def _unpacked(text: bytes, most: int) -> Iterator[bytes]:
    """Unpack in pieces. Damaged or oversized data ends early, and so fails the next comparison."""
    unpacker = zlib.decompressobj(wbits=31)
    try:
        packed = base64.b64decode(text, validate=True)
        while most >= 0 and not unpacker.eof and (piece := unpacker.decompress(packed, _PIECE)):
            yield piece
            packed, most = unpacker.unconsumed_tail, most - len(piece)
    except (binascii.Error, zlib.error):
        yield b"damaged"

"""A page read back: its seal, its recipe and figures, and the inputs that it carries."""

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
        match = _FACTS.search(data)
        try:
            facts = jiter.from_json(match.group(1) if match else b"", allow_inf_nan=False)
            recipe = json.dumps(facts["recipe"]).encode()
            self.figures: dict[str, object] = {**facts["figures"]}
        except (ValueError, KeyError, TypeError):
            found = f"this is not a page of {PROGRAM}, or its data was damaged"
            raise InputError(where, found, "Give a report's folder or its index.html.") from None
        self.recipe = parse_recipe(Recipe, recipe, where)

    @cached_property
    def is_sealed(self) -> bool:
        """Whether the digest on the last line is that of the rest."""
        digest = hashlib.sha256(memoryview(self.data)[:-_SEAL_BYTES]).hexdigest()
        return self.data.endswith((SEAL % digest).encode())

    def shown_figures(self) -> Iterator[tuple[str, str]]:
        """The headline counts as a reader sees them, each with its path in the figures."""
        for match in _SHOWN.finditer(self.data):
            yield match.group(1).decode(), match.group(2).decode(errors="replace")

    def embedded(self) -> dict[str, bytes]:
        """The inputs that the page carries, unpacked no further than its recipe says they go."""
        sizes = {f'data-input="{e.file}"'.encode(): e.bytes for e in self.recipe.inputs}
        inputs = {}
        for match in _PACKED.finditer(self.data):
            if match.group(1).startswith(b"data-input="):
                most = min(sizes.get(match.group(1), 0), limits.FILE_BYTES)
                name = match.group(1).removeprefix(b"data-input=").strip(b'"')
                inputs[name.decode(errors="replace")] = b"".join(_unpacked(match.group(2), most))
        return inputs


def content_of(page: bytes) -> bytes:
    """The page less its seal, with each compressed part as the digest of what it unpacks to."""

    def digest(match: re.Match[bytes]) -> bytes:
        content = hashlib.sha256()
        for piece in _unpacked(match.group(2), limits.FILE_BYTES):
            content.update(piece)
        return b"<%s %s>" % (match.group(1), content.hexdigest().encode())

    return _PACKED.sub(digest, page[:-_SEAL_BYTES])


def _unpacked(text: bytes, most: int) -> Iterator[bytes]:
    """Damaged or oversized data ends early, and so fails the comparison that follows."""
    unpacker = zlib.decompressobj(wbits=31)
    try:
        packed = base64.b64decode(text, validate=True)
        while most >= 0 and not unpacker.eof and (piece := unpacker.decompress(packed, _PIECE)):
            yield piece
            packed, most = unpacker.unconsumed_tail, most - len(piece)
    except (binascii.Error, zlib.error):
        yield b"damaged"

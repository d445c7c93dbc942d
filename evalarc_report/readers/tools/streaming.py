"""A large JSON document, read a row at a time so that it never stands in memory whole.

The standard library's decoder only finds where each value ends. `jsondata.parse` then reads it,
so a large document is held to the same rules as a small one.
ijson refuses the NaN that Inspect writes, and turns a lone surrogate into a question mark.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import IO, TypeAlias, TypeVar

from evalarc_report.errors import InputError
from evalarc_report.formatting import json_path, quoted
from evalarc_report.readers import jsondata
from evalarc_report.readers.source import Source

T = TypeVar("T")
Steps: TypeAlias = tuple[str | int, ...]

WHOLE_BYTES = 8 * 1024**2
"""Up to this size a document is parsed in one piece, which is faster."""
WINDOW = 1024**2
"""How many characters are read at a time."""

_SPACE = re.compile(r"[ \t\r\n]*")
_UNFINISHED = re.compile(r"[.eE][+-]?")
"""What is left over of a number that the file ends in."""
_LONGEST_TOKEN = len("-Infinity") + 1
_DEEPEST_SKIP = 8
_DEEPEST_INDENT = 80
# Its values are thrown away, so it need not build objects or numbers.
_SCANNER = json.JSONDecoder(object_pairs_hook=len, parse_float=len, parse_int=len)


def read_rows(
    source: Source,
    lists: Collection[Steps],
    convert: Callable[[object, str], T],
    needed: Collection[str] = (),
) -> tuple[object, list[T]]:
    """Return the document with the arrays at `lists` emptied, and their items, each converted.

    `convert` is given an item and its JSON path. Of a large document, only the `needed` keys and
    those on the way to an array keep their values.
    """
    rows: list[T] = []
    paths = {steps: json_path(steps) for steps in lists}
    on_the_way = {steps[:length] for steps in lists for length in range(len(steps))}

    def from_value(value: object, steps: Steps) -> object:
        if isinstance(value, list) and steps in paths:
            rows.extend(convert(item, f"{paths[steps]}[{i}]") for i, item in enumerate(value))
            return []
        if isinstance(value, dict) and steps in on_the_way:
            return {key: from_value(item, (*steps, key)) for key, item in value.items()}
        return value

    def from_text(cursor: _Cursor, steps: Steps) -> object:
        if cursor.peek() == "[" and steps in paths:
            for index in cursor.members("]"):
                rows.append(convert(cursor.value((*steps, index)), f"{paths[steps]}[{index}]"))
            return []
        if cursor.peek() == "{" and steps in on_the_way:
            return {key: from_text(cursor, (*steps, key)) for key in cursor.keys(steps)}
        if steps in paths or steps in on_the_way or steps[-1] in needed:
            return cursor.value(steps)
        cursor.skip(steps)
        return None

    if source.survey.size <= WHOLE_BYTES:
        return from_value(jsondata.load(source), ()), rows
    with source.open_text() as text:
        cursor = _Cursor(text, source)
        outline = from_text(cursor, ())
        if cursor.peek():
            raise cursor.broken("Extra data")
    return outline, rows


class _Cursor:
    """A place in the text, with a window of what follows it."""

    def __init__(self, stream: IO[str], source: Source) -> None:
        self._stream = stream
        self._source = source
        self._text = ""
        self._at = 0
        self._dropped = 0
        """How many characters lie before the window."""
        self._indented = True
        """No guess from the indentation has gone wrong so far."""

    def peek(self) -> str:
        """Return the next character that is not a space; empty at the end of the file."""
        while True:
            if spaces := _SPACE.match(self._text, self._at):
                self._at = spaces.end()
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def value(self, steps: Steps) -> object:
        """Read the next value, however long it is."""
        if self.peek() == "{" and self._indented and (found := self._indented_object()):
            return found
        while (end := self._end_of_value()) is None:
            if not self._read_more():
                end = self._end_of_value(last=True)
                break
        data, self._at = self._text[self._at : end].encode(), end or self._at
        return jsondata.parse(data, self._source, json_path(steps))

    def skip(self, steps: Steps) -> None:
        """Check the next value and drop it, piece by piece if it reaches past the window."""
        opening = self.peek()
        if opening not in ("{", "[") or len(steps) > _DEEPEST_SKIP or self._end_of_value():
            self.value(steps)
        elif opening == "{":
            for key in self.keys(steps):
                self.skip((*steps, key))
        else:
            for index in self.members("]"):
                self.skip((*steps, index))

    def keys(self, steps: Steps) -> Iterator[str]:
        """Yield the keys of the next object. The caller takes each one's value."""
        seen = set()
        for _ in self.members("}"):
            if self.peek() != '"':
                raise self.broken("Expecting property name enclosed in double quotes")
            key = str(self.value(steps))
            if key in seen:
                found = f"the key {quoted(key)} is repeated"
                raise self._source.error(json_path((*steps, key)), found, "Keep only one.")
            seen.add(key)
            self._take(":")
            yield key

    def broken(self, cause: str, at: int | None = None, cut: bool = False) -> InputError:
        """Make the error for text that is not JSON, at the cursor or this place in the window."""
        at = self._at if at is None else at
        spot = "line {}, column {}".format(*self._line_and_column(at))
        if cut or at >= len(self._text):
            fix = "The file is truncated; let the tool finish writing it, or copy it again."
            return self._source.cut_short("", f"the JSON is cut short ({spot})", fix)
        found = f"not valid JSON at {spot} ({cause})"
        return self._source.error("", found, "Correct it, or save the file again.")

    def _indented_object(self) -> object:
        """Read the next object if it closes at its own indent, which spares the scan; else None.

        The end is only a guess, which the parser accepts only if it is right.
        """
        text, at = self._text, self._at
        indent = text[text.rfind("\n", max(at - _DEEPEST_INDENT, 0), at) : at]
        if not (indent.isspace() and text.startswith(("{\n", "{\r"), at)):
            return None
        # With this many spaces to look for, a pattern is twice as fast as `str.find`.
        closing = re.compile(indent + "}").search(text, at)
        if closing is None:
            return None
        end = closing.end()
        try:
            found = jsondata.parse(text[at:end].encode(), self._source)
        except InputError:
            self._indented = False
            return None
        self._at = end
        return found

    def members(self, closing: str) -> Iterator[int]:
        """Yield each position in the next array or object. The caller takes what stands there."""
        self._at += 1
        count = 0
        while self.peek() != closing:
            if count:
                self._take(",")
            yield count
            count += 1
        self._at += 1

    def _take(self, mark: str) -> None:
        if self.peek() != mark:
            cut = _UNFINISHED.fullmatch(self._text, self._at) and not self._read_more()
            raise self.broken(f"Expecting {mark!r} delimiter", cut=bool(cut))
        self._at += 1

    def _end_of_value(self, last: bool = False) -> int | None:
        """Find where the next value ends; None if it may go on past the window."""
        near_the_end = len(self._text) - _LONGEST_TOKEN
        try:
            end = _SCANNER.raw_decode(self._text, self._at)[1]
        except json.JSONDecodeError as error:
            cut = error.pos > near_the_end or error.msg.startswith("Unterminated")
            if cut and not last:
                return None
            raise self.broken(error.msg.removesuffix(" at"), error.pos, cut) from None
        except RecursionError:
            return len(self._text)  # The parser refuses this much, and names the limit.
        # A number that the window cuts in two looks whole.
        return end if last or end <= near_the_end else None

    def _read_more(self) -> bool:
        """Drop what was read and at least double the rest. False at the end of the file."""
        more = self._stream.read(max(WINDOW, len(self._text) - self._at))
        if more:
            self._dropped += self._at
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _line_and_column(self, at: int) -> tuple[int, int]:
        """Count lines by reading the file again, so that a sound one need not be counted."""
        line, column, left = 1, 1, self._dropped + at
        with self._source.open_text() as stream:
            while piece := stream.read(min(left, WINDOW)):
                newline = piece.rfind("\n")
                column = column + len(piece) if newline < 0 else len(piece) - newline
                line += piece.count("\n")
                left -= len(piece)
        return line, column

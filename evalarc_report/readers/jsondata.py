"""JSON as readers need it: no repeated keys, bounded nesting, errors that name the place."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar, cast

import jiter
from pydantic import TypeAdapter, ValidationError

from evalarc_report import limits
from evalarc_report.errors import InputError
from evalarc_report.formatting import advice, json_path, quoted
from evalarc_report.model.judgment import Position, place
from evalarc_report.readers.source import Source

T = TypeVar("T")

_ESCAPE = rb"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(?P<lone>\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
_FAULT = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)
_SECOND_LINE = re.compile(r"[\r\n][ \t]*+\S")
_NOT_FINITE = re.compile(rb"NaN|Infinity")
_HERE = "\0here"
# With all that is made of it, a batch of this size fits the processor's cache. One of 256 KiB
# takes an eighth more time.
_LINES_AT_ONCE = 96 * 1024
_adapter = cache(TypeAdapter)
_parse_quickly = partial(jiter.from_json, catch_duplicate_keys=True, cache_mode="keys")


def parse(data: bytes, source: Source, at: Position = "") -> object:
    """Parse one UTF-8 JSON value. `at` is its row, or the archive member that holds it.

    NaN and infinity are let through, since several tools write them. A lone surrogate becomes
    the text of its escape.
    """
    try:
        return _parse_quickly(data)
    except ValueError:
        return _parse_again(data, source, at, strict=False)


def load(source: Source) -> object:
    """Parse the whole file as one JSON value, in any encoding that `Source` detects."""
    with _within_memory(source):
        return parse(_utf8(source), source)


def load_exact(source: Source) -> tuple[object, object]:
    """Parse as `load` does, but refuse NaN. Return the value as written, and as cleaned."""
    with _within_memory(source):
        data = _utf8(source)
        try:
            value = _parse_quickly(data, allow_inf_nan=False)
        except ValueError:
            value = _parse_again(data, source, "", strict=True)
            # Only the standard parser can hand over a lone surrogate as it was written.
            return json.loads(data), value
        return value, value


def refuse_infinite(value: object, source: Source) -> None:
    """Refuse a number such as 1e999, which parses as infinity, naming its path."""
    for steps, item in _walk(value):
        if isinstance(item, float) and not math.isfinite(item):
            raise _not_finite(json.dumps(item), source, "", steps)


def line_batches(source: Source) -> Iterator[tuple[Sequence[int], list[object], float]]:
    """Yield batches of JSON Lines that are not blank: line numbers, values and the share read."""
    refuse_long_lines(source)
    first, read, filled = 1, 0, 0
    for lines in _raw_lines(source):
        numbers: Sequence[int] = range(first, first + len(lines))
        first += len(lines)
        read += sum(map(len, lines))
        if any(map(bytes.isspace, lines)):
            numbers = [n for n, line in zip(numbers, lines, strict=True) if not line.isspace()]
            lines = [line for line in lines if not line.isspace()]
        # A batch has fewer lines than the limit, so too long a gap reaches the start of one.
        refuse_empty_rows(source, filled, next(iter(numbers), first))
        if lines:
            filled = numbers[-1]
            try:
                # `_parse_quickly` costs a seventh more, by passing its keywords on.
                values = [
                    jiter.from_json(line, catch_duplicate_keys=True, cache_mode="keys")
                    for line in lines
                ]
            except ValueError:
                values = [parse(line, source, n) for n, line in zip(numbers, lines, strict=True)]
            yield numbers, values, read / source.survey.size


def is_lines(source: Source) -> bool:
    """Whether the file is JSON Lines: its first line is a whole object.

    A lone line past the limit on a line's length is a document that was saved without indents.
    """
    text = source.head_text.lstrip().replace("\r", "\n")
    if not text.startswith("{"):
        return False
    line, newline, rest = text.partition("\n")
    if not newline:
        return source.survey.longest_line <= limits.LINE_BYTES or _has_second_line(source)
    return line.rstrip().endswith("}") and not rest.lstrip().startswith((",", "}"))


def has_several_lines(source: Source) -> bool:
    """Whether the file is JSON Lines, and not one document on one line."""
    return is_lines(source) and _has_second_line(source)


def _has_second_line(source: Source) -> bool:
    if _SECOND_LINE.search(source.head_text.lstrip()):
        return True
    with source.open_text() as text:
        started = ended = False
        while piece := text.readline(1024**2):
            if ended and not piece.isspace():
                return True
            started = started or not piece.isspace()
            ended = started and (ended or piece.endswith(("\n", "\r")))
    return False


def opening_keys(source: Source) -> frozenset[str]:
    """Return the top-level keys within the file's first bytes, without reading a large log."""
    start = source.head_text.lstrip()
    if not start.startswith("{"):
        return frozenset()
    return _first_keys(start)


def top_keys(source: Source) -> frozenset[str]:
    """Return the keys of the file's first object, or none if it is not JSON.

    For an array they are the keys of its first element. A file that is cut short gives the keys
    before the cut, so that its reader can say what is wrong. Found once, and kept on the source.
    """
    if source.keys is None:
        source.keys = _first_keys(_first_value(source))
    return source.keys


def checked(shape: type[T], value: object, source: Source, at: Position = "") -> T:
    """Return the value as this model or type, or raise an error with the first fault's path."""
    try:
        return cast("T", _adapter(cast("Any", shape)).validate_python(value))
    except ValidationError as error:
        first = error.errors(include_url=False)[0]
        steps = _real_steps(value, first["loc"], first["type"] == "missing")
        if first["type"] == "missing":
            raise _error(source, at, steps, "this field is missing", "Add it.") from None
        fix = advice(first["msg"])
        if first["type"] in ("model_type", "dict_type"):
            fix = "It should be an object"
        raise _error(source, at, steps, f"found {quoted(first['input'])}", fix + ".") from None


def cleaned(value: object) -> object:
    """Write out every lone surrogate as its escape, so that the value is valid UTF-8."""
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, list):
        return [cleaned(item) for item in value]
    if isinstance(value, dict):
        return {cleaned(key): cleaned(item) for key, item in value.items()}
    return value


def embedded(value: object) -> object:
    """Open a list or an object that was stored as JSON text. Any other value stays as it is."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return cleaned(json.loads(value))
    return value


def as_list(value: object) -> list[Any]:
    """Return the value if it is a list, and an empty list in place of anything else."""
    if isinstance(value, list):
        return value
    return []


def as_dict(value: object) -> dict[str, Any]:
    """Return the value if it is an object, and an empty one in place of anything else."""
    if isinstance(value, dict):
        return value
    return {}


def as_text(value: object) -> str | None:
    """Return text as it is, and any other JSON value in one fixed spelling."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


def refuse_long_lines(source: Source) -> None:
    """Refuse a table whose single line would fill the memory."""
    if source.survey.longest_line > limits.LINE_BYTES:
        raise source.long_line()


def refuse_empty_rows(source: Source, filled: int, next_filled: int) -> None:
    """Refuse too long a gap between the rows with these two numbers."""
    if next_filled - filled - 1 > limits.EMPTY_ROWS:
        found = f"more than the limit of {limits.EMPTY_ROWS:,} empty rows follow each other"
        raise source.past_limit(filled + 1, found, "Remove them.")


def _raw_lines(source: Source) -> Iterator[list[bytes]]:
    if source.encoding == "utf-8" and b"\n" in source.head:
        with source.open() as stream:
            while lines := stream.readlines(_LINES_AT_ONCE):
                yield lines
    else:
        with source.open_text() as text:
            while texts := text.readlines(_LINES_AT_ONCE):
                yield [line.encode() for line in texts]


def _first_value(source: Source) -> str:
    """Return text that holds the file's first object, or as much of it as the limits allow."""
    start = source.head_text.lstrip()
    if not start.startswith("{"):
        return start
    lines = is_lines(source)
    if lines and (end := re.search("[\r\n]", start)):
        return start[: end.start()]
    if len(source.head) == source.survey.size:
        return start
    with source.open_text() as text:
        if lines:
            return text.readline(limits.LINE_BYTES)
        return text.read(limits.LINE_BYTES)


def _first_keys(text: str) -> frozenset[str]:
    # The fast parser stops at a lone surrogate, and keys never hold one.
    data = re.sub(rb"\\u[dD][89a-fA-F]", rb"\\u00", text.encode())
    try:
        value = jiter.from_json(data, partial_mode=True, cache_mode="keys")
    except ValueError:
        return frozenset()
    if isinstance(value, list) and value:
        value = value[0]
    return frozenset(as_dict(value))


@contextmanager
def _within_memory(source: Source) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        found = f"its {source.survey.size:,} bytes of JSON do not fit in the memory available"
        fix = "Split it, or save it as JSON Lines, which is read a line at a time."
        raise source.past_limit("", found, fix) from None


def _utf8(source: Source) -> bytes:
    if source.encoding == "utf-8":
        with source.open() as stream:
            return stream.read()
    with source.open_text() as text:
        return text.read().encode()


def _parse_again(data: bytes, source: Source, at: Position, strict: bool) -> object:
    """Parse with lone surrogates spelled out, since jiter refuses them, or name the fault."""
    data = re.sub(_ESCAPE, _spelled_out, data.decode("utf-8", "replace").encode())
    try:
        return _parse_quickly(data, allow_inf_nan=not strict)
    except ValueError as error:
        raise _fault(str(error), data, source, at) from None


def _spelled_out(escape: re.Match[bytes]) -> bytes:
    if escape["lone"]:
        return b"\\" + escape["lone"].lower()
    return escape[0]


def _fault(message: str, data: bytes, source: Source, at: Position) -> InputError:
    """Make the error for jiter's message, which ends in a line and a column counted in bytes."""
    parts = _FAULT.fullmatch(message)
    reason, line, column = (parts[1], int(parts[2]), int(parts[3])) if parts else (message, 1, 1)
    if reason.startswith("recursion limit"):
        found = f"the JSON is nested deeper than the limit of {limits.NESTING}"
        return source.past_limit(at, found, "Flatten that value or store it as text.")
    if reason.startswith("number out of range"):
        return source.error(at, "a number has too many digits", "Store it as text.")
    start = len(data) - len(data.split(b"\n", line - 1)[-1])
    offset = start + max(column - 1, 0)
    spot = f"column {len(data[start:offset].decode('utf-8', 'replace')) + 1}"
    if not isinstance(at, int):
        spot = f"line {line}, {spot}"
    if reason.startswith("EOF"):
        fix = "The file is truncated; let the tool finish writing it, or copy it again."
        return source.cut_short(at, f"the JSON is cut short ({spot})", fix)
    if reason.startswith("Detected duplicate key"):
        steps = _steps_to(data[:offset])
        key = steps[-1] if steps else reason.partition("key ")[2].strip('"')
        return _error(source, at, steps, f"the key {quoted(key)} is repeated", "Keep only one.")
    if word := _NOT_FINITE.match(data, offset):
        before = data[:offset].removesuffix(b"-")
        if steps := _steps_to(before):
            return _not_finite(data[len(before) : word.end()].decode(), source, at, steps)
    found = f"not valid JSON at {spot} ({reason})"
    if reason == "trailing characters" and data[offset : offset + 1] in (b"{", b"["):
        return source.error(at, found, "Put each value on a line of its own, as `jq -c` does.")
    return source.error(at, found, "Correct it, or save the file again.")


def _steps_to(before: bytes) -> Sequence[str | int]:
    """Find the path of the value that follows these bytes, by putting a mark there."""
    try:
        value = jiter.from_json(before + json.dumps(_HERE).encode(), partial_mode=True)
    except ValueError:
        return ()
    return next((steps for steps, item in _walk(value) if item == _HERE), ())


def _walk(
    value: object, steps: tuple[str | int, ...] = ()
) -> Iterator[tuple[tuple[str | int, ...], object]]:
    """Yield each plain value, with its path."""
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _walk(item, (*steps, step))
    else:
        yield steps, value


def _not_finite(word: str, source: Source, at: Position, steps: Sequence[str | int]) -> InputError:
    found = f"found {word}, which is not a finite number"
    return _error(source, at, steps, found, "Leave the field out where there is no value.")


def _real_steps(value: object, loc: Sequence[str | int], missing: bool) -> list[str | int]:
    """Take the names of union members out of pydantic's location, since the data has none."""
    steps: list[str | int] = []
    for index, step in enumerate(loc):
        if isinstance(value, list) and isinstance(step, int):
            value = value[step]
        elif isinstance(value, dict) and step in value:
            value = value.get(step)
        elif not (missing and index == len(loc) - 1):
            continue
        steps.append(step)
    return steps


def _error(
    source: Source, at: Position, steps: Sequence[str | int], found: str, fix: str
) -> InputError:
    if isinstance(at, int):
        return InputError(place(place(source.shown, at), json_path(steps)), found, fix)
    return source.error(json_path([at, *steps] if at else steps), found, fix)

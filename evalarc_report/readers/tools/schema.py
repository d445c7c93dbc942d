"""The tools' JSON, checked against models that name only the fields a reader uses."""

import math
from collections.abc import Iterator
from typing import Annotated, TypeAlias

from pydantic import BaseModel, ConfigDict, PlainValidator, Strict
from pydantic.alias_generators import to_camel

from evalarc_report.errors import InputError, NoJudgmentsError
from evalarc_report.model.base import Number
from evalarc_report.model.judgment import Position
from evalarc_report.readers import jsondata
from evalarc_report.readers.files import cells
from evalarc_report.readers.source import Source


class Shape(BaseModel):
    """An object in a tool's file. Unknown fields are ignored; known ones must have their type."""

    model_config = ConfigDict(strict=True, frozen=True, defer_build=True, protected_namespaces=())


class CamelShape(Shape):
    """A `Shape` whose keys are written in camel case."""

    model_config = ConfigDict(alias_generator=to_camel)


def finite(value: Number) -> Number | None:
    """Return the number, or None for NaN, infinity and integers too large for a float."""
    try:
        return value if math.isfinite(value) else None
    except OverflowError:
        return None


def _score(value: object) -> Number | None:
    if type(value) is int or type(value) is float:
        return finite(value)
    if value is None or (isinstance(value, str) and cells.is_blank(value.strip())):
        return None
    if isinstance(value, str) and (number := cells.number(value.strip())) is not None:
        return number
    raise ValueError("It should be a number")


Score: TypeAlias = Annotated[Number | None, PlainValidator(_score)]
"""A finite number, also when written as text. NaN and infinity are None."""

Whole: TypeAlias = Annotated[int, Strict(False)]
"""An integer, also as `3.0` or `"3"`, which a round trip through a data frame leaves."""


def documents(source: Source) -> Iterator[tuple[Position, object]]:
    """Yield the file's one value, the items of its array, or its lines, each with its position."""
    if jsondata.has_several_lines(source):
        for numbers, values, _ in jsondata.line_batches(source):
            yield from zip(numbers, values, strict=True)
    elif isinstance(value := jsondata.load(source), list):
        yield from ((f"[{index}]", item) for index, item in enumerate(value))
    else:
        yield "", value


def inside(at: Position, path: str) -> Position:
    """Return the position of something within a document. In JSON Lines it stays the line."""
    if isinstance(at, int):
        return at
    return f"{at}.{path}".removeprefix(".")


def no_judgments(source: Source, fix: str) -> InputError:
    """Make the error for a file in which nothing was judged. Skipping it would drop a run."""
    return NoJudgmentsError(source.shown, "the file holds no judgments", fix)

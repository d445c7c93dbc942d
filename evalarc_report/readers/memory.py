"""Rows and frames in memory, as the JSON Lines that the report preserves and `verify` reads."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from evalarc_report.errors import InputError
from evalarc_report.formatting import quoted
from evalarc_report.model.judgment import place
from evalarc_report.readers.files import header_key
from evalarc_report.readers.files.columns import CASE_ID_NAMES
from evalarc_report.readers.source import Source

_NARROW_FLOATS = ("float16", "float32", "halffloat", "float[pyarrow]")


def source_of_frame(frame: Any, name: str) -> Source:
    """Make an input of a pandas or polars frame. Neither library is imported.

    A pandas index is kept where it says something: under its name, or else as `case_id` if it
    holds text and no column names the cases.
    """
    if hasattr(frame, "collect") and hasattr(frame, "collect_schema"):
        frame = frame.collect()
    if hasattr(frame, "get_columns"):
        columns = [(c.name, _widened(c.to_list(), c.dtype)) for c in frame.get_columns()]
    elif hasattr(frame, "iloc"):
        columns = _pandas_columns(frame)
    else:
        fix = "Give a pandas or polars frame, a list of dicts, or paths."
        raise InputError(name, f"found a {type(frame).__name__}", fix)
    headers = [header for header, _ in columns]
    if twice := [header for header, count in Counter(headers).items() if count > 1]:
        raise InputError(name, f"there are two columns {quoted(twice[0])}", "Rename one.")
    if not columns or not columns[0][1]:
        raise InputError(name, "the frame has no rows", "Give at least one row.")
    rows = zip(*(values for _, values in columns), strict=True)
    return source_of_rows((dict(zip(headers, row, strict=True)) for row in rows), name)


def source_of_rows(rows: Iterable[object], name: str) -> Source:
    """Make an input of the rows. NaN and NA become null, and a numpy value its Python one."""
    lines = []
    for number, row in enumerate(rows, 1):
        try:
            if not isinstance(row, Mapping):
                raise TypeError(f"found {quoted(row)}")
            lines.append(json.dumps(_plain(row), default=str))
        except (TypeError, ValueError, RecursionError) as error:
            fix = "Give either paths, or rows that are dicts from column name to value."
            raise InputError(place(name, number), f"not a row ({error})", fix) from None
    return Source("\n".join([*lines, ""]).encode(), name)


def _pandas_columns(frame: Any) -> list[tuple[str, list[object]]]:
    columns = [(_header(name), _widened(c.tolist(), c.dtype)) for name, c in frame.items()]
    headers = {header for header, _ in columns}
    has_ids = not {"case_id", *CASE_ID_NAMES}.isdisjoint(map(header_key, headers))
    levels = []
    for number, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(number).tolist()
        if name is not None and _header(name) not in headers:
            levels.append((_header(name), values))
        elif name is None and frame.index.nlevels > 1:
            levels.append((f"level_{number}", values))
        elif name is None and not has_ids and all(isinstance(value, str) for value in values):
            levels.append(("case_id", values))
    return [*levels, *columns]


def _header(name: object) -> str:
    """Spell a column's name. The several names of a pivoted frame become a dotted path."""
    parts = name if isinstance(name, tuple) else (name,)
    return ".".join(str(part) for part in parts if part != "")


def _widened(values: list[object], dtype: object) -> list[object]:
    """Widen floats by their shortest spelling, so that a float32's 0.7 meets a threshold of 0.7."""
    kind = str(dtype).lower()
    if not any(narrow in kind for narrow in _NARROW_FLOATS):
        return values
    import numpy

    narrow = numpy.float32 if "32" in kind or kind.startswith("float[") else numpy.float16

    def shortest(value: object) -> object:
        if isinstance(value, list):
            return list(map(shortest, value))
        if isinstance(value, float) and float(narrow(value)) == value:
            return float(str(narrow(value)))
        return value

    return list(map(shortest, values))


def _plain(value: Any) -> object:
    if value is None or isinstance(value, str | int):
        return value
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind in _NARROW_FLOATS:
        value = float(str(value))
    elif hasattr(value, "tolist"):
        value = _widened([value.tolist()], getattr(value, "dtype", None))[0]
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and math.isnan(value) else value

"""What a tool stored for one judgment: its value, the story of its failure, and its cost."""

import re
from contextlib import suppress
from functools import lru_cache

from evalarc_report.formatting import clipped
from evalarc_report.model.base import Number
from evalarc_report.model.judgment import Judge, Measures, Reading
from evalarc_report.readers.files import cells
from evalarc_report.readers.tools.schema import finite

CODE = Judge(name="code", deterministic=True)
"""The judge of a check that calls no model."""

_ERROR_LENGTH = 300
_ENDS_LENGTH = 20_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_TRACEBACK = re.compile(r"(?:Stack Trace: *)?Traceback \(most recent call last\):?")
_FRAMES = re.compile(r'\s*Stack Trace:|\n\s+at \S|\n\s+File "')
_REQUEST = re.compile(r"""\bRequest:\s*[{.]|\{?\s*["']messages["']\s*:|\[?\{\s*["']role["']\s*:""")
_PATH = re.compile(
    r"""(?<=["'])(?:[A-Za-z]:\\|~?/)[^"'\n/\\]*[/\\][^"'\n]*(?=["'])"""
    r"""|(?:file://|(?<![\w:/.])~?/(?=[^\s/"']+/)|\b[A-Za-z]:\\)[^\s"'),]*"""
)
_TOO_LARGE = 2**53


def reading_of(value: object) -> Reading:
    """Read a boolean as a pass flag, a number as a score and a word as a label."""
    if isinstance(value, bool):
        return Reading(passed=value)
    if isinstance(value, str):
        return _reading_of_text(value.strip())
    if isinstance(value, int | float) and finite(value) is not None:
        return Reading(score=value)
    return Reading("unassessed")


@lru_cache(maxsize=256)
def _reading_of_text(text: str) -> Reading:
    try:
        return text_reading(text)
    except cells.CellError:
        return Reading(label=text, word_as_score=True)


def text_reading(text: str, decimal_comma: bool = False) -> Reading:
    """Read a text as a score, or else as a label. An unclear number raises `CellError`."""
    if (score := cells.number(text, decimal_comma)) is not None:
        return Reading(score=score)
    if (label := cells.label(text)) is not None:
        return Reading(label=label)
    return Reading("unassessed")


def failure_text(message: str | None) -> str:
    """Put a tool's error message on one short line, without its traceback, request and paths."""
    text = message or ""
    if len(text) > 2 * _ENDS_LENGTH:
        text = text[:_ENDS_LENGTH] + text[-_ENDS_LENGTH:]
    text, *traces = _TRACEBACK.split(_COLOUR.sub("", text))
    parts = [text, *(_exception_line(trace) for trace in traces[-1:])]
    text = " ".join(_REQUEST.split(_FRAMES.split(part)[0])[0] for part in parts)
    text = _PATH.sub("<path>", " ".join(text.split())[: 4 * _ERROR_LENGTH])
    return clipped(text, _ERROR_LENGTH) or "The tool recorded a failure and gave no reason."


def _exception_line(trace: str) -> str:
    """Find a traceback's exception: Python indents the frames, and not the line after them."""
    return next((line for line in trace.splitlines()[1:] if line[:1].strip()), "")


def measures_of(
    input_tokens: object, output_tokens: object, seconds: object = None, cost: object = None
) -> Measures | None:
    """Return what a call cost. Tools write 0 for an amount that they do not know."""
    if not (input_tokens or output_tokens or seconds or cost):
        return None
    took = _amount(seconds)
    latency = took and took * 1000
    found = Measures(_amount(input_tokens), _amount(output_tokens), latency, _amount(cost))
    return found if any(found) else None


def _amount(value: object) -> Number | None:
    if isinstance(value, str):
        with suppress(ValueError):
            value = float(value)
    if (type(value) is int or type(value) is float) and 0 < value < _TOO_LARGE:
        return value
    return None

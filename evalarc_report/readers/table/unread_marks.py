"""Unread columns that look like marks of failure, and could as well be about the agent."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

from evalarc_report.formatting import counted, quoted
from evalarc_report.model.options import Options
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.table import failures
from evalarc_report.readers.table.layout import LAYOUT, MIGHT_MARK, VALUES

# The field that would read such a column, its usual names, and the values that would mark a row.
_KINDS: list[tuple[str, re.Pattern[str], Callable[[str], bool]]] = [
    (
        "judge_status",
        re.compile(r"(\w+_)?status(_code)?|(finish|stop)_reason|error_(type|code|kind|class)"),
        failures.names_a_failure,
    ),
    (
        "parse_ok",
        re.compile(r"(is_)?(valid|parsed|parse?able)(_json|_response)?|\w+_(success|ok|valid)"),
        failures.says_no,
    ),
    (
        "judge_failed",
        re.compile(
            r"(\w+_)?(err|errors?|errored|exception|timed_out|fallback|invalid|unparsed)"
            r"|(\w+_)?(parse|parsing|parser|call|request)_fail\w*|invalid_\w+|failed_to_\w+"
        ),
        failures.is_an_error,
    ),
]


class UnreadMarks:
    """Counts one file's verdicts that such a column would set aside."""

    def __init__(self, options: Options) -> None:
        self._chosen = options.last_columns
        self._header: Sequence[str] = ()
        self._suspects: list[tuple[str, str, Callable[[str], bool]]] = []
        self._marked: dict[tuple[str, str], int] = {}

    def add(self, block: TableChunk, at: Mapping[str, int], errors: Sequence[str | None]) -> None:
        """Take in these rows, of which those with an error are already not assessed."""
        if block.header != self._header:
            self._header = block.header
            self._start(block, at)
        for name, field, marks in self._suspects:
            texts = list(map(cell_text, paths.path_column(block, name) or ()))
            failing = {text for text in set(texts) if text and _is_a_mark(text, marks)}
            if not failing:
                continue
            verdicts = zip(*(block.texts(at.get(each)) for each in VALUES), strict=True)
            for text, verdict, error in zip(texts, verdicts, errors, strict=True):
                if text in failing and not error and not all(map(cells.is_blank, verdict)):
                    self._marked[name, field] = self._marked.get((name, field), 0) + 1

    def mention(self, context: Context) -> None:
        """Name each such column, with the flag that would make it count."""
        for (name, field), rows in self._marked.items():
            message = (
                f"The column {quoted(name)} was not read, and looks like a mark of failure on "
                f"{counted(rows, 'row')} with a verdict. If it is about the judge, add --column "
                f"{shlex.quote(f'{field}={name}')}."
            )
            context.warn("columns_unused", message)

    def _start(self, block: TableChunk, at: Mapping[str, int]) -> None:
        read = {block.header[index] for index in at.values()}
        self._suspects = []
        for index, header in enumerate(block.header):
            if header in read or header_key(header) in MIGHT_MARK:
                continue
            for name in paths.nested_names(block, index) or [header.strip()]:
                key = header_key(name.rpartition(".")[2])
                kind = next((kind for kind in _KINDS if kind[1].fullmatch(key)), None)
                if kind and name not in read and not self._is_ignored(key):
                    self._suspects.append((name, kind[0], kind[2]))

    def _is_ignored(self, key: str) -> bool:
        """Whether `--column FIELD=` keeps a column of this name from being read."""
        return any(key in LAYOUT.names(field) for field in self._chosen if field in LAYOUT.fields)


def _is_a_mark(text: str, marks: Callable[[str], bool]) -> bool:
    """A fraction, as in `abs_error`, is an amount."""
    is_amount = cells.is_number(text) and not text.removesuffix(".0").isdecimal()
    return not cells.is_blank(text) and not is_amount and marks(text)

"""The columns that were not read, which may serve to slice by, or hold the real verdict."""

import re
import shlex
from collections.abc import Mapping, Sequence

from evalarc_report.formatting import listed, quoted
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.files.columns import inner_tables
from evalarc_report.readers.table.choice import Columns
from evalarc_report.readers.table.layout import JUDGE_FIELDS, VALUES

_MOST_VALUES = 30
_LONGEST_VALUE = 80
_MOST_COLUMNS = 60
_FEWEST_ROWS = 4
# Following a path costs too much to do on every row of a large file.
_ROWS_FOR_PATHS = 2_000
_IDENTIFIER = re.compile(r"(^|[_.])(id|uuid|seed|timestamp|time|date|at|tokens|latency)$")
_ROWS_FOR_REPEATS = 50_000
_PART_OF_A_CASE = frozenset(
    {"turn", "step", "model", "model_name", "model_id", "system", "agent", "generator", "variant",
     "arm", "config", "prompt_version", "temperature", "source"}
)  # fmt: skip
_OF_AN_EVALUATOR = frozenset({"name", "key", "score_name", "eval_name", "feedback_key"})
# What `judge` writes about itself, and what data frames add.
_BOOKKEEPING = frozenset({"", "configured_model", "model_source", "index", "unnamed:_0"})


class UnreadColumns:
    """Follows one file's unread columns, for as long as each has few distinct values."""

    def __init__(self) -> None:
        self._header: Sequence[str] = ()
        self._values: dict[str, set[object]] = {}
        self._numeric: list[str] = []
        """The columns that were given up for holding many different numbers."""
        self._seen: set[str] = set()
        self._verdicts: dict[str, dict[str, set[str]]] = {}
        """By field and header, the first two distinct values."""
        self._firsts: dict[tuple[str | None, ...], str | None] = {}
        """By column and target, the first value of a column that may tell cases apart."""
        self._splitting: dict[str, str] = {}
        """Those that differ within a target, each with the header of the case ids."""
        self._inner: list[str] = []
        self._rows = 0

    def add(self, block: TableChunk, columns: Columns) -> None:
        """Take in these rows."""
        if block.header != self._header:
            self._header = block.header
            self._start(block, {*columns.at.values(), *columns.runs.values(), *columns.by.values()})
        if self._rows == 0:
            read = {paths.steps_of(block.header[index])[0] for index in columns.at.values()}
            self._inner = [name for name in inner_tables(block) if name not in read]
        for field in filter(columns.at.__contains__, VALUES):
            index = columns.at[field]
            values = self._verdicts.setdefault(field, {}).setdefault(block.header[index], set())
            if len(values) < 2:
                values.update(t for t in set(block.texts(index)) if t and not cells.is_blank(t))
        for name in list(self._values):
            self._follow(block, name)
        if "run_id" not in columns.at and self._rows < _ROWS_FOR_REPEATS:
            self._compare_repeats(block, columns.at)
        self._rows += len(block.rows)

    def for_slicing(self) -> list[str]:
        """The columns with several values that recur."""
        return [n.strip() for n in self._values if 1 < self._distinct(n) <= self._rows / 2]

    def mention(self, context: Context) -> None:
        """Warn of the unread columns that would change the figures if they were read."""
        for name, ids in self._splitting.items():
            what, choice = "cases", f"case_id={ids}+{name}"
            if header_key(name) in _OF_AN_EVALUATOR:
                what, choice = "evaluators", f"evaluator={name}"
            message = (
                f"Rows that count as runs of one case differ in {quoted(name)}, which was not "
                f"read. If it tells {what} apart, add --column {shlex.quote(choice)}."
            )
            context.warn("columns_unused", message)
        for name in self._inner:
            message = (
                f"Each row holds more verdicts in {quoted(name)}, which were not read. If those "
                "are the judgments, lead --rows to them."
            )
            context.warn("columns_unused", message)
        self._mention_constant(context)

    def _mention_constant(self, context: Context) -> None:
        read = {n: values for field in self._verdicts.values() for n, values in field.items()}
        constant = [name for name, values in read.items() if len(values) == 1]
        varying = [name for name, values in read.items() if len(values) > 1]
        options = context.options
        has_rule = options.pass_at_least is not None or options.pass_at_most is not None
        if varying:
            flags = [name for name in constant if header_key(name) == "success"]
            if flags and not (has_rule or options.pass_labels or "passed" in options.last_columns):
                message = (
                    f"The column {quoted(flags[0])} gives the verdict and never varies, while "
                    f"{quoted(varying[0])} does. If it says only that the call worked, add "
                    "--column passed=."
                )
                context.warn("score_constant", message)
            return
        others = [*(name for name in self._values if self._distinct(name) > 1), *self._numeric]
        others = [name for name in others if not _IDENTIFIER.search(header_key(name))]
        if constant and others and self._rows >= _FEWEST_ROWS:
            message = (
                f"The column {quoted(constant[0])} has the same value on every row. Of the columns "
                f"that were not read, these vary: {listed(map(quoted, others))}. If one holds the "
                "verdict, name it with --column score=HEADER or --column label=HEADER."
            )
            context.warn("score_constant", message)

    def _start(self, block: TableChunk, read: set[int]) -> None:
        for index, name in enumerate(block.header):
            if index in read or name in self._seen or header_key(name) in _BOOKKEEPING:
                continue
            self._seen.add(name)
            for path in paths.nested_names(block, index) or [name]:
                if len(self._values) < _MOST_COLUMNS and paths.find(block.header, path) not in read:
                    self._values[path] = set()

    def _compare_repeats(self, block: TableChunk, at: Mapping[str, int]) -> None:
        for name in self._values:
            if (
                header_key(name) not in _PART_OF_A_CASE | _OF_AN_EVALUATOR
                or name not in block.header
            ):
                continue
            fields = ("case_id", "evaluator", *JUDGE_FIELDS, "trace_id", "span_id", "probe", "side")
            targets = zip(*(block.texts(at.get(field)) for field in fields), strict=True)
            for target, value in zip(targets, block.texts(block.header.index(name)), strict=True):
                if value and self._firsts.setdefault((name, *target), value) != value:
                    self._splitting[name] = block.header[at["case_id"]].strip()

    def _follow(self, block: TableChunk, name: str) -> None:
        values = self._values[name]
        try:
            if name in block.header:
                values.update(block.column(block.header.index(name)))
            elif self._rows < _ROWS_FOR_PATHS:
                values.update(paths.path_column(block, name) or ())
        except TypeError:
            del self._values[name]
            return
        if len(values) > _MOST_VALUES or any(len(str(v)) > _LONGEST_VALUE for v in values):
            del self._values[name]
            if all(map(cells.is_number, filter(None, map(cell_text, values)))):
                self._numeric.append(name)

    def _distinct(self, name: str) -> int:
        return len(self._values[name] - {None, ""})

"""Which column wins when several could hold the verdict or the output."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.options import EVERY_EVALUATOR, Options
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.table import failures, optional
from evalarc_report.readers.table.contradictions import Answer, answers, first_contradiction
from evalarc_report.readers.table.layout import LAYOUT, MODEL_OUTPUT, VALUES

_PROSE_WORDS = 4
_PROSE_CHARACTERS = 40


class Columns(NamedTuple):
    """The index of the column that holds each field, each `--by` name and each run."""

    at: dict[str, int]
    by: dict[str, int]
    runs: dict[str, int]


class Chooser:
    """One file's columns. A column that some rows discredit stays out for all that follow."""

    def __init__(self, context: Context, has_originals: Callable[[], bool]) -> None:
        self._context = context
        self._options = context.options
        self._has_originals = has_originals
        self._header: Sequence[str] = ()
        self._columns = Columns({}, {}, {})
        self._prose: dict[str, None] = {}
        self._dropped: set[str] = set()

    def columns(self, block: TableChunk) -> Columns:
        """The columns of these rows. In JSON, later rows may bring new ones."""
        if block.header != self._header:
            self._header, self._columns = block.header, self._located(block)
            LAYOUT.mention(block, self._columns.at, self._options.last_columns, self._context)
            self._note_corrections(block)
        return self._columns

    def _note_corrections(self, block: TableChunk) -> None:
        at = self._columns.at
        if self._prose:
            self._context.corrected("a judgment column of prose is the explanation")
        for field in sorted(at.keys() & {"probe", "side", "output_a", "output"}):
            key = header_key(block.header[at[field]])
            if field != "output" or (
                key in MODEL_OUTPUT and field not in self._options.last_columns
            ):
                self._context.corrected(f"the column {key} is read")

    def settled(self, block: TableChunk, errors: Sequence[str | None]) -> Columns:
        """The columns, less a guessed one that these rows show to contradict a named one.

        Where both are guessed, that is an error.
        """
        at, chosen = self._columns.at, self._options.last_columns
        if self._columns.runs or sum(field in at for field in VALUES) < 2:
            return self._columns
        for main, other in self._rivals(block):
            if main not in at or other not in at:
                continue
            rows = answers(block, at, main, other, errors)
            offset = first_contradiction(rows, main in chosen, _is_success(block, at[other]))
            if offset is not None and main not in chosen:
                raise _contradiction(block, at, main, other, rows[offset], offset)
            if offset is not None:
                self._drop(block, other, main)
        return self._columns

    def _rivals(self, block: TableChunk) -> list[tuple[str, str]]:
        """Pairs of a verdict column and a guessed one that the pass rule would put before it."""
        at, chosen = self._columns.at, self._options.last_columns
        pairs = [
            ("label", "passed"),
            ("score", "passed"),
            ("score", "label"),
            ("label", "threshold"),
        ]
        rivals = []
        for main, other in pairs:
            if main not in at or other not in at or other in chosen:
                continue
            renamed = [f for f in (main, other) if header_key(block.header[at[f]]) != f]
            if main in chosen:
                # With a threshold, a column called passed is the tool's own word on that score.
                if main == "label" or other in renamed or "threshold" not in at:
                    rivals.append((main, other))
            elif other == "passed" and renamed and not _has_rule(self._options, main):
                rivals.append((main, other))
        return rivals

    def _drop(self, block: TableChunk, field: str, winner: str) -> None:
        at = self._columns.at
        message = (
            f"The column {quoted(block.header[at[field]].strip())} was not read: it does not "
            f"follow {quoted(block.header[at[winner]].strip())}, which --column names."
        )
        if _is_success(block, at[field]):
            message += " If it is false where the judge failed, add --column parse_ok=success."
        self._context.warn("columns_unused", message)
        self._context.corrected("a column that is named wins over one that is guessed")
        self._dropped.add(field)
        del at[field]

    def _located(self, block: TableChunk) -> Columns:
        chosen = self._options.last_columns
        runs = {}
        for name in self._options.run_columns:
            if (index := paths.find(block.header, name)) is None:
                raise LAYOUT.missing(block, "score", quoted(name))
            runs[name] = index
        self._prose.update(dict.fromkeys(_prose_headers(block, self._options)))
        prose = [block.header.index(name) for name in self._prose]
        at = LAYOUT.match(block, chosen, [*runs.values(), *prose, *_outranked(block, chosen)])
        LAYOUT.require(block, at)
        if prose and "explanation" not in chosen:
            at.setdefault("explanation", prose[0])
        if "output" not in chosen and (index := _output(block, at)) is not None:
            at["output"] = index
        if "label" in chosen and "score" not in chosen and _score_hides_label(block, at):
            self._dropped.add("score")
            self._context.corrected("a column that is named wins over one that is guessed")
        self._dropped |= optional.misleading(block, at, self._options, self._has_originals)
        left_out = self._dropped.union(VALUES if runs else ())
        at = {field: index for field, index in at.items() if field not in left_out}
        at |= failures.more_marks(block, at, chosen)
        _refuse_objects(block, at)
        return Columns(at, _slicing_columns(block, at, self._options.by), runs)


def _refuse_objects(block: TableChunk, at: Mapping[str, int]) -> None:
    """The only verdict column must hold verdicts, and not objects that have one inside."""
    fields = [field for field in VALUES if field in at]
    if len(fields) == 1 and (inside := paths.nested_names(block, at[fields[0]])):
        name = quoted(block.header[at[fields[0]]].strip())
        found = f"the column {name} holds objects, with {listed(map(quoted, inside), 20)}"
        raise block.source.error("", found, f"Name one with --column {fields[0]}=PATH.")


def _slicing_columns(
    block: TableChunk, at: Mapping[str, int], names: Sequence[str]
) -> dict[str, int]:
    """The column of each `--by` name that this table has: a header, else a field that is read."""
    by = {}
    for name in names:
        index = paths.find(block.header, name)
        index = at.get(header_key(name)) if index is None else index
        if index is not None:
            by[name] = index
    return by


def _is_success(block: TableChunk, index: int) -> bool:
    """`success` often says only that the call to the judge worked."""
    return header_key(block.header[index]) == "success"


def _has_rule(options: Options, field: str) -> bool:
    """Whether an option gives the pass rule of this field, so that no flag is consulted."""
    rules = [options.pass_at_least, options.pass_at_most]
    for rule in rules if field == "score" else [*rules, options.pass_labels or None]:
        if rule is not None and (not isinstance(rule, dict) or EVERY_EVALUATOR in rule):
            return True
    return False


def _contradiction(
    block: TableChunk, at: Mapping[str, int], main: str, other: str, row: Answer, offset: int
) -> InputError:
    first, second = (block.header[at[field]].strip() for field in (main, other))
    found = (
        f"the columns {quoted(first)} and {quoted(second)} could each be the verdict, and they "
        f"contradict each other ({quoted(row.main or '')} against {quoted(row.other or '')})"
    )
    fix = f"Name the judge's with --column {main}={first} or --column {other}={second}."
    return block.error(offset, found, fix)


def _outranked(block: TableChunk, chosen: Mapping[str, str]) -> list[int]:
    """Once the user names a verdict, columns that tie for another need not be told apart."""
    if not any(chosen.get(field) for field in VALUES):
        return []
    named = {paths.find(block.header, name) for name in chosen.values() if name}
    keys = {i: header_key(name) for i, name in enumerate(block.header) if i not in named}
    ties = ([i for i, key in keys.items() if key in LAYOUT.fields[field]] for field in VALUES)
    return [index for tie in ties if len(tie) > 1 for index in tie]


def _prose_headers(block: TableChunk, options: Options) -> list[str]:
    """The columns that are called `judgment` or the like, and hold the judge's reasoning."""
    named = {paths.find(block.header, name) for name in options.last_columns.values() if name}
    keys = [header_key(name) for name in block.header]
    verdicts = {name for field in VALUES for name in LAYOUT.names(field)}
    alone = sum(key in verdicts for key in keys) < 2 and options.last_columns.keys().isdisjoint(
        VALUES
    )
    found = []
    for index, key in enumerate(keys):
        if index in named or key not in LAYOUT.fields["label"]:
            continue
        texts = list(filter(None, block.texts(index)))
        prose = [text for text in texts if _is_prose(text)]
        # A scale's labels may be sentences too, but they recur.
        recurring = len(set(prose)) * 2 <= len(prose) and len(set(prose)) < 10
        labels = bool(options.pass_labels and (alone or recurring)) or (alone and recurring)
        if len(prose) * 2 > len(texts) and not labels:
            found.append(block.header[index])
    return found


def _is_prose(text: str) -> bool:
    return len(text) > _PROSE_CHARACTERS or len(text.split()) >= _PROSE_WORDS or "。" in text


def _output(block: TableChunk, at: Mapping[str, int]) -> int | None:
    """The output's column. Beside `model_output`, a column called `answer` may be the reference."""
    index = at.get("output")
    if index is not None and header_key(block.header[index]) == "output":
        return index
    taken = set(at.values())
    rivals = [i for i, n in enumerate(block.header) if header_key(n) in MODEL_OUTPUT]
    rivals = [i for i in rivals if i not in taken and any(block.texts(i))]
    if index is None:
        return rivals[0] if len(rivals) == 1 else None
    for rival in rivals:
        if list(block.texts(rival)) != list(block.texts(index)):
            raise LAYOUT.ambiguous(block, "output", sorted([index, rival]))
    return index


def _score_hides_label(block: TableChunk, at: Mapping[str, int]) -> bool:
    """Whether a guessed score would be reported in the place of the label that the user named."""
    if "score" not in at or "label" not in at:
        return False
    scores, labels = (set(block.texts(at[field])) - {None} for field in ("score", "label"))
    numbers = [text for text in scores if cells.is_number(text)]
    constant = len(scores) == 1 and len(labels) > 1
    return bool(scores and labels) and (
        constant or not numbers or all(map(cells.is_number, labels))
    )

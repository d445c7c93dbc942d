"""Ids for cases that a tool identifies only by their content, and the runs they fall into.

Ids are settled over all the files at once, so that a case has one id wherever its row stands.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from evalarc_report.formatting import counted
from evalarc_report.model.ids import hidden_id
from evalarc_report.model.judgment import Judgment, comparable
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_text
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools.schema import no_judgments


class Clues(NamedTuple):
    """What a row says about which case it is."""

    name: str
    details: tuple[str | None, ...] = ()
    """Each is added to the name, as a digest, only if some file needs it to tell rows apart."""
    output: str | None = None
    """The last resort. None for a case with a name of its own, whose output must not change."""


class CaseRow(NamedTuple):
    """A row's judgments, before their case has an id."""

    clues: Clues
    judgments: list[Judgment]


def with_case_ids(files: Sequence[Sequence[CaseRow]], context: Context) -> list[list[Judgment]]:
    """Return each file's judgments, with case ids that hold across the files."""
    ids = case_ids([[row.clues for row in rows] for rows in files], context)
    found = []
    for rows, names in zip(files, ids, strict=True):
        named = zip(rows, names, strict=True)
        found.append([j._replace(case_id=name) for row, name in named for j in row.judgments])
    return found


def text_id(value: object, context: Context) -> str:
    """Return the id of a case known by its input. An input with one text field goes by that."""
    if isinstance(value, dict) and len(value) == 1:
        value = next((only for only in value.values() if isinstance(only, str)), value)
    text = as_text(value) or ""
    return context.text_ids.of(text if text.strip() else "(no input)")


def tagged(name: str, detail: str | None) -> str:
    """Add to a name a short digest of what sets it apart from its namesakes."""
    return f"{name} #{hidden_id(comparable(detail or ''))[-8:]}"


def case_ids(files: Sequence[Sequence[Clues]], context: Context) -> list[list[str]]:
    """Return an id for each row of each file. Rows of one file that share an id are repeats."""
    ids = [[row.name for row in rows] for rows in files]
    depth = max((len(row.details) for rows in files for row in rows), default=0)
    for level in range(depth):
        details = [[next(iter(row.details[level:]), None) for row in rows] for rows in files]
        spreads = map(_spread, ids, details)
        shared = {name for spread in spreads for name, seen in spread.items() if len(seen) > 1}
        ids = _tag(ids, details, shared)
    outputs = [[row.output for row in rows] for rows in files]
    shared = _several_answers(ids, outputs)
    if shared:
        message = (
            f"{counted(len(shared), 'input')} came with several outputs and no case name. Each "
            "output was read as its own case, so a change in one shows as missing judgments."
        )
        context.warn("cases_told_apart_by_output", message)
    return _tag(ids, outputs, shared)


def in_row_order(judgments: Sequence[Judgment]) -> Iterator[Judgment]:
    """Make one file's judgments its only run or, if a target recurs, count runs row by row."""
    recurs = len(set(map(target_of, judgments))) < len(judgments)
    return (judgment._replace(run=None if recurs else 1) for judgment in judgments)


def as_one_run(
    judgments: Sequence[Judgment], source: Source, context: Context, if_empty: str
) -> Iterator[Judgment]:
    """Make one file's judgments one run, for a tool that cannot repeat within a file.

    A case that recurs is a duplicate in the data set and is numbered. If every target recurs,
    the file is several runs joined end to end. `if_empty` is the advice for a file with none.
    """
    counts = Counter(map(target_of, judgments))
    if not counts:
        raise no_judgments(source, if_empty)
    if min(counts.values()) > 1 or max(counts.values()) == 1:
        yield from in_row_order(judgments)
        return
    message = (
        f"{source.name} has some cases more than once. Each copy was read as its own case, "
        "numbered in the order of the rows."
    )
    context.warn("duplicate_cases", message)
    seen: Counter[Hashable] = Counter()
    for judgment in judgments:
        seen[target_of(judgment)] += 1
        case_id = numbered(judgment.case_id, seen[target_of(judgment)])
        yield judgment._replace(case_id=case_id, run=1)


def numbered(name: str, copy: int) -> str:
    """Return `name`, then `name #2`, for things that nothing else tells apart."""
    return name if copy == 1 else f"{name} #{copy}"


def target_of(judgment: Judgment) -> Hashable:
    """Return what two judgments share when one repeats the other."""
    place = judgment.case_id, judgment.agent, judgment.trace_id, judgment.span_id
    return place, judgment.evaluator, judgment.judge


def _spread(names: Sequence[str], values: Sequence[str | None]) -> dict[str, set[str]]:
    spread: dict[str, set[str]] = defaultdict(set)
    for name, value in zip(names, values, strict=True):
        spread[name].add(comparable(value or ""))
    return spread


def _tag(ids: list[list[str]], values: list[list[str | None]], shared: set[str]) -> list[list[str]]:
    return [
        [tagged(n, value) if n in shared else n for n, value in zip(names, row, strict=True)]
        for names, row in zip(ids, values, strict=True)
    ]


def _several_answers(ids: list[list[str]], outputs: list[list[str | None]]) -> set[str]:
    """Find the ids whose differing outputs are different cases rather than an agent rerun.

    A file in which every case recurs looks like repetitions. There the outputs are different
    cases only if another file has the very same ones; otherwise the rerun must be refused.
    """
    spreads = list(map(_spread, ids, outputs))
    shared = set()
    for names, spread in zip(ids, spreads, strict=True):
        repeated = min(Counter(names).values(), default=0) > 1
        for name, seen in spread.items():
            if len(seen) > 1 and (not repeated or sum(s.get(name) == seen for s in spreads) > 1):
                shared.add(name)
    return shared

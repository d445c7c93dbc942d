"""Are the rulings the judge's own verdicts?

Agreement alone never shows that, since a judge may be right every time. It takes a file that agrees
with one run, and a second sign that the judge wrote it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalarc_report.evidence.absence import too_many
from evalarc_report.grid.verdicts import Answer, answers_of, strict_majority
from evalarc_report.model.doubt import Doubt, Question
from evalarc_report.model.grid import VOTE_OF_STATUS, Grid, Series, Target
from evalarc_report.model.ruling import OWNER, Ruling

# A rating from 0 to 10 has eleven values, and a person can match a judge on those.
_TOO_MANY_EQUAL_SCORES = 12
_FEW_ENOUGH_TO_AGREE = 10
_NEARLY_ALL = 0.95
_TOO_MANY_TO_ALL_AGREE = 50
_FIX = "Give --labels rulings that a person made without seeing the verdicts."
_UNASSESSED = "".join(VOTE_OF_STATUS.values())


class Ruled(NamedTuple):
    """One ruling on one target, with what `RulingScales` reads in it."""

    ruling: Ruling
    answer: Answer
    target: Target


def leak(grid: Grid, ruled: Sequence[Ruled], bears_on: tuple[Question, ...]) -> Doubt | None:
    """The doubt, if these rulings or a part of them copy the judge, whose targets they are on."""
    assessed = [e for e in ruled if grid.votes[e.target.start : e.target.stop].strip(_UNASSESSED)]
    for own in _parts(assessed):
        if len(own) < _FEW_ENOUGH_TO_AGREE and 2 * len(own) <= len(ruled):
            continue
        # The rows may be those of a judge that --judge leaves out.
        is_table = all(each.ruling.marks.same_table for each in own)
        equal = len(own) if is_table else _equal_verdicts(grid, own)
        if equal and (sign := next(_signs(grid, own, equal == len(own)), None)):
            return Doubt(
                code="leaked",
                judge=own[0].target.series.judge,
                bears_on=bears_on,
                count=equal,
                total=len(ruled),
                found=f"{equal:,} of {len(ruled):,} rulings look like a copy of the judgments: "
                + (sign if is_table else f"they equal the judge's verdicts, and {sign}"),
                fix=_FIX,
                warning_code="rulings_copy_judgments" if is_table else None,
            )
    return None


def leak_on_both_sides(
    series: Series,
    ruled: Sequence[tuple[float | None, float | None]],
    judged: Sequence[tuple[float | None, float | None]],
    total: int,
) -> Doubt | None:
    """Return a doubt if rulings on most of a comparison's `total` cases equal every verdict.

    `ruled` and `judged` hold each ruled case's pass share before and after. People rule on a
    sample of a comparison, so covering nearly all of it is the second sign here.
    """
    if len(ruled) < _TOO_MANY_TO_ALL_AGREE or too_many(total - len(ruled), total):
        return None
    if ruled != judged or len({share for shares in ruled for share in shares}) == 1:
        return None
    return Doubt(
        code="leaked",
        judge=series.judge,
        evaluator=series.evaluator,
        bears_on=("changed",),
        count=len(ruled),
        total=total,
        found=f"the rulings cover {len(ruled):,} of {total:,} cases and equal every verdict, as "
        "a copy would",
        fix=_FIX,
    )


def _parts(ruled: Sequence[Ruled]) -> Iterator[Sequence[Ruled]]:
    """All of them, each file's and each annotator's, since real rulings may lie among copies."""
    if ruled:
        yield ruled
    for field in ("file", "annotator"):
        groups: dict[object, list[Ruled]] = {}
        for each in ruled:
            groups.setdefault(getattr(each.ruling, field), []).append(each)
        if len(groups) > 1:
            yield from groups.values()


def _equal_verdicts(grid: Grid, ruled: Sequence[Ruled]) -> int:
    """How many equal the closest run, or the runs' majority; 0 unless nearly all do."""
    misses: dict[Series, list[int]] = {}
    allowed = len(ruled) - math.ceil(_NEARLY_ALL * len(ruled))
    for _, answer, target in ruled:
        given = list(answers_of(grid, target))
        given.append(strict_majority(given))
        own = misses.setdefault(target.series, [0] * len(given))
        for run, verdict in enumerate(given):
            own[run] += verdict not in (None, answer)
        if min(own) > allowed:
            return 0
    missed = sum(map(min, misses.values()))
    return 0 if missed > allowed else len(ruled) - missed


def _signs(grid: Grid, ruled: Sequence[Ruled], all_equal: bool) -> Iterator[str]:
    """A person may correct the judge's own sheet, so a named annotator who differs is believed."""
    series, half = ruled[0].target.series, len(ruled) / 2
    names = {name.casefold() for name in (series.judge, *series.identity[:2]) if name}
    rulings = [each.ruling for each in ruled]
    unnamed = all(ruling.annotator == OWNER for ruling in rulings)
    if all(ruling.marks.same_table for ruling in rulings):
        yield "their file has the same rows"
    if (all_equal or unnamed) and sum(_has_the_reason(grid, each) for each in ruled) > half:
        yield "they carry its explanations word for word"
    if sum(ruling.annotator.casefold() in names for ruling in rulings) > half:
        yield "their annotator is the judge"
    of_the_judge = sum((ruling.marks.judge or "").casefold() in names for ruling in rulings)
    if all_equal and unnamed and of_the_judge > half:
        yield "their rows name the judge, and no annotator"
    if unnamed and sum(ruling.marks.has_run for ruling in rulings) > half:
        yield "their file has the judgments' columns, run ids included"
    scores = [each.ruling.number for each in ruled if _has_the_score(grid, each)]
    if len(set(scores)) >= _TOO_MANY_EQUAL_SCORES and len(scores) >= _NEARLY_ALL * len(ruled):
        yield f"they repeat {len(set(scores)):,} different scores exactly"


def _has_the_reason(grid: Grid, each: Ruled) -> bool:
    if each.ruling.marks.explanation is None:
        return False
    words = each.ruling.marks.explanation.split()
    reasons = grid.texts.private(grid.explanations[each.target.start : each.target.stop])
    return any(reason.split() == words for reason in reasons if reason)


def _has_the_score(grid: Grid, each: Ruled) -> bool:
    number = each.ruling.number
    return number is not None and number in grid.values[each.target.start : each.target.stop]

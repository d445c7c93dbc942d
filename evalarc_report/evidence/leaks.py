"""Find leaks: rulings that are the judge's own verdicts, and ruled cases that are in its prompt.

Agreement alone never shows a copy, since a judge may be right every time. It takes a file that
agrees with one run, and a second sign that the judge wrote it.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from evalarc_report.errors import advise
from evalarc_report.evidence import copies
from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, decimal, quoted
from evalarc_report.grid.verdicts import Answer, answers_of, strict_majority
from evalarc_report.model.base import grouped
from evalarc_report.model.doubt import Doubt, Question
from evalarc_report.model.grid import Grid, Series, Target
from evalarc_report.model.judgment import Subject
from evalarc_report.model.ruling import OWNER, Ruling
from evalarc_report.rulings.voting import Truth

# A rating from 0 to 10 has eleven values, and a person can match a judge on those.
_TOO_MANY_EQUAL_SCORES = 12
_FEW_ENOUGH_TO_AGREE = 10
_RUNS_TO_CHECK = 3
_TOO_MANY_TO_ALL_AGREE = 50
_FIX = advise("Give `--labels` rulings that a person made without seeing the verdicts.")
_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\[nrt]")
# A long example is often pasted only in part.
_OPENING = 200
# A shorter text, such as "Yes" or "I do not know", may be in a prompt for other reasons.
_TELLING_IF_UNIQUE, _TELLING = 16, 60


_Truths: TypeAlias = Sequence[tuple[Truth, Target]]


class _RulingOnTarget(NamedTuple):
    ruling: Ruling
    answer: Answer
    target: Target


def leak(grid: Grid, truths: _Truths, bears_on: tuple[Question, ...]) -> Doubt | None:
    """Return a doubt if the rulings on one judge's targets, or a part of them, copy that judge."""
    total = sum(len(truth.rulings) for truth, _ in truths)
    for own in _parts(_on_assessed(grid, truths)):
        if len(own) < _FEW_ENOUGH_TO_AGREE and 2 * len(own) <= total:
            continue
        # The rows may be those of a judge that --judge leaves out, so no verdict need be equal.
        if all(each.ruling.marks.same_table for each in own):
            equal, code, why = len(own), "rulings_copy_judgments", "their file has the same rows"
        else:
            equal = _equal_verdicts(grid, own)
            if not equal or not (sign := next(_signs(grid, own, equal == len(own)), None)):
                continue
            code, why = "leaked", f"they equal the judge's verdicts, and {sign}"
        found = f"{equal:,} of {total:,} rulings look like a copy of the judgments: {why}"
        whose = {"judge": own[0].target.series.judge, "warning_code": code}
        return Doubt.of("leaked", bears_on, equal, total, found, _FIX, **whose)
    return None


def on_the_judges_sheet(grid: Grid, ruling: Ruling, target: Target) -> bool:
    """Return whether a ruling's row shows the judge's verdict or reason, so it was not blind."""
    marks = ruling.marks
    return marks.beside_verdict or marks.has_run or _has_the_reason(grid, ruling, target)


def not_blind(ruled: Iterable[tuple[Grid, Sequence[Ruling], Target]]) -> str | None:
    """Return the caveat on the rulings of these targets, unless all of them were made blind."""
    every: set[Ruling] = set()
    seen: set[Ruling] = set()
    for grid, rulings, target in ruled:
        every.update(rulings)
        seen.update(ruling for ruling in rulings if on_the_judges_sheet(grid, ruling, target))
    if not seen:
        return None
    return not_blind_caveat(len(seen), len(every))


def not_blind_caveat(count: int, total: int) -> str:
    """Say that so many rulings were not made blind, and why that matters."""
    return (
        f"{count:,} of {counted(total, 'ruling')} stood beside the judge's own verdict or reason, "
        "so they were not blind. People tend to go along with a verdict that they can see, which "
        "can hide the judge's mistakes."
    )


def equal_one_run(grid: Grid, truths: _Truths) -> bool:
    """Return whether every ruling equals the verdict of one and the same run, or the majority."""
    ruled = _on_assessed(grid, truths)
    return _equal_verdicts(grid, ruled) == len(ruled)


def leak_on_both_sides(series: Series, equal: int, total: int) -> Doubt | None:
    """Return a doubt if the rulings, which equal every verdict, cover most of a comparison.

    People rule on a sample of a comparison, so covering nearly all of it is the second sign here.
    """
    if equal < _TOO_MANY_TO_ALL_AGREE or too_many(total - equal, total):
        return None
    covered = f"{equal:,} of {total:,} cases"
    found = f"the rulings cover {covered} and equal every verdict, as a copy would"
    return series.doubt("leaked", ("changed",), equal, total, found, _FIX)


def rulings_as_a_run(
    grid: Grid,
    targets: Sequence[Target],
    kappa: float,
    by_run: Mapping[str, float],
    highest: Callable[[str], float],
    bar: float,
) -> Iterator[Doubt]:
    """Yield a doubt if one run agrees far better than another, as rulings read as a run would.

    `targets` are one judge's ruled ones, and `highest` gives the top of a run's interval. The other
    run must be clearly below the bar, or record texts that a nearly perfect run lacks.
    """
    series = targets[0].series

    def recorded(run: str) -> set[str]:
        cells = [target.start + series.runs.index(run) for target in targets]
        reasons = {"reasons" for cell in cells if grid.explanations[cell]}
        return reasons | {"outputs" for cell in cells if grid.digest_at(cell)}

    best = max(by_run, key=by_run.__getitem__)
    below = sorted((run for run in by_run if by_run[run] < bar), key=by_run.__getitem__)
    for run in below[:_RUNS_TO_CHECK]:
        is_bare = by_run[best] >= copies.NEARLY_ALL and recorded(run) - recorded(best)
        if is_bare or highest(run) < bar:
            found = (
                f"kappa is {decimal(kappa, [bar])} on the verdict that is scored but "
                f"{decimal(by_run[run], [bar])} on run {quoted(run)}, so one run may be a copy "
                "of the rulings"
            )
            fix = "Keep rulings, old ones too, out of the folder of runs."
            yield series.doubt("leaked", (), len(below), len(by_run), found, fix)
            return


def in_prompt(grid: Grid, targets: Mapping[int, Target]) -> set[int]:
    """Return the keys of those targets whose text stands in their own judge's prompt."""
    found: set[int] = set()
    for series, keys in grouped(targets, lambda key: targets[key].series).items():
        if prompt := grid.private_prompt(series):
            subjects = [grid.private_subject_of(targets[key]) for key in keys]
            found.update(keys[index] for index in quoted_in(prompt, subjects))
    return found


def quoted_in(prompt: str, subjects: Sequence[Subject]) -> list[int]:
    """Return the indexes of the subjects whose text stands in this prompt."""
    words, texts = _words(prompt), [_texts(subject) for subject in subjects]
    uses = Counter(outputs for _, outputs in texts)
    return [
        index
        for index, (question, outputs) in enumerate(texts)
        if _is_in(words, question, outputs, unique=uses[outputs] == 1)
    ]


def _on_assessed(grid: Grid, truths: _Truths) -> list[_RulingOnTarget]:
    """List each ruling on a target that has a verdict."""
    assessed = []
    for truth, target in truths:
        if grid.verdicts_of(target):
            for ruling, answer in zip(truth.rulings, truth.answers, strict=True):
                assessed.append(_RulingOnTarget(ruling, answer, target))
    return assessed


def _parts(ruled: Sequence[_RulingOnTarget]) -> Iterator[Sequence[_RulingOnTarget]]:
    """Yield all the rulings, then each file's and each annotator's, as only some may be copies."""
    if ruled:
        yield ruled
    for field in ("file", "annotator"):
        groups = grouped(ruled, attrgetter(f"ruling.{field}"))
        if len(groups) > 1:
            yield from groups.values()


def _equal_verdicts(grid: Grid, ruled: Sequence[_RulingOnTarget]) -> int:
    """Count the rulings that equal the closest run or the majority; 0 unless nearly all do."""
    misses: dict[Series, list[int]] = {}
    allowed = len(ruled) - math.ceil(copies.NEARLY_ALL * len(ruled))
    for _, answer, target in ruled:
        given = list(answers_of(grid, target))
        given.append(strict_majority(given))
        own = misses.setdefault(target.series, [0] * len(given))
        for run, verdict in enumerate(given):
            own[run] += verdict not in (None, answer)
        if min(own) > allowed:
            return 0
    missed = sum(map(min, misses.values()))
    if missed > allowed:
        return 0
    return len(ruled) - missed


def _signs(grid: Grid, ruled: Sequence[_RulingOnTarget], all_equal: bool) -> Iterator[str]:
    """Yield each sign that the judge wrote these rulings.

    A person may correct the judge's own sheet, so a named annotator who differs is believed.
    """
    series, half = ruled[0].target.series, len(ruled) / 2
    names = {name.casefold() for name in (series.judge, *series.identity[:2]) if name}
    rulings = [each.ruling for each in ruled]
    unnamed = all(ruling.annotator == OWNER for ruling in rulings)
    reasons = (_has_the_reason(grid, each.ruling, each.target) for each in ruled)
    if (all_equal or unnamed) and sum(reasons) > half:
        yield "they carry its explanations word for word"
    if sum(ruling.annotator.casefold() in names for ruling in rulings) > half:
        yield "their annotator is the judge"
    of_the_judge = sum((ruling.marks.judge or "").casefold() in names for ruling in rulings)
    if all_equal and unnamed and of_the_judge > half:
        yield "their rows name the judge, and no annotator"
    if unnamed and sum(ruling.marks.has_run for ruling in rulings) > half:
        yield "their file has the judgments' columns, run ids included"
    scores = copies.overlap(
        (copies.scores(grid, copies.cells_of([each.target])) for each in ruled),
        (frozenset([ruling.number]) for ruling in rulings),
    )
    if scores.distinct >= _TOO_MANY_EQUAL_SCORES and scores.share >= copies.NEARLY_ALL:
        yield f"they repeat {scores.distinct:,} different scores exactly"


def _has_the_reason(grid: Grid, ruling: Ruling, target: Target) -> bool:
    if ruling.marks.explanation is None:
        return False
    words = ruling.marks.explanation.split()
    reasons = grid.texts.private(grid.explanations[target.start : target.stop])
    return any(reason.split() == words for reason in reasons if reason)


def _is_in(prompt: str, question: str, outputs: tuple[str, ...], unique: bool) -> bool:
    if not outputs or not all(output in prompt for output in outputs):
        return False
    length = sum(len(output.strip()) for output in outputs)
    if unique and length >= _TELLING_IF_UNIQUE:
        return True
    if question.strip():
        return question in prompt
    return length >= _TELLING


def _texts(subject: Subject) -> tuple[str, tuple[str, ...]]:
    """Return the input and the judged texts. With no output, the input is what is judged."""
    judged = [subject.output or subject.claim, subject.output_a, subject.output_b]
    outputs = tuple(_opening(text) for text in judged if text)
    if not outputs and subject.input:
        return "", (_opening(subject.input),)
    return _opening(subject.input or ""), outputs


def _opening(text: str) -> str:
    return _words(text[: 4 * _OPENING])[:_OPENING]


def _words(text: str) -> str:
    """Return the words alone, between spaces, since pasting changes quotes, wrapping and markup."""
    return f" {' '.join(_WORD.findall(_ESCAPE.sub(' ', text).casefold()))} "

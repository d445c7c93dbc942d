"""The counts of every slice, and the slices that stand out from the rest."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from evalarc_report.model.grid import LABEL, PASS, REJECT, Grid, Series
from evalarc_report.model.report import Report
from evalarc_report.model.section import Analysed
from evalarc_report.sections.fields import FEWEST_TARGETS, Field, fields_of
from evalarc_report.sections.slices.types import Counts, Slice, Slices, Standout, measures_of
from evalarc_report.stats.exact_tests import holm_survivors, log_fisher_excess

K = TypeVar("K", bound=Hashable)

_RULED = {
    "tp": Counts(ruled=1, ruled_pass=1),
    "fn": Counts(ruled=1, ruled_pass=1, false_reject=1, disagreement=1),
    "tn": Counts(ruled=1, ruled_reject=1),
    "fp": Counts(ruled=1, ruled_reject=1, false_pass=1, disagreement=1),
    "agree": Counts(ruled=1),
    "disagree": Counts(ruled=1, disagreement=1),
}


def analyse(report: Report) -> Analysed[Slices]:
    """Count and test every slice. Unasked, it is shown only where length could be tested."""
    grid = report.judgments
    fields, warnings = fields_of(grid, report.options.by)
    of_target = _of_each_target(grid, _against_rulings(report))
    series = [target.series for target in grid.targets]
    totals = _sums(Counter(zip(series, of_target, strict=True)).items())
    slices = [each for field in fields for each in _slices(field, series, of_target)]
    rank = {own: place for place, own in enumerate(grid.series)}
    slices.sort(key=lambda each: rank[each.series])
    standouts, tests = standouts_of(slices, totals)
    asked = any(field.name in report.options.by for field in fields)
    result = Slices(fields, slices, standouts, tests, of_target, totals)
    return Analysed(result, warnings, shown=asked or tests > 0)


def _against_rulings(report: Report) -> dict[int, Counts]:
    """Return, by target, how its one verdict compares with the ruling."""
    found = {}
    for each in report.calibration.scored if report.calibration else ():
        if each.target is not None and each.cell != "missing":
            found[each.target] = _RULED[each.cell]
    return found


def _of_each_target(grid: Grid, ruled: Mapping[int, Counts]) -> list[Counts]:
    """Count each target's verdicts and faults. Targets with the same votes share one `Counts`."""
    by_votes: dict[str, Counts] = {}
    found = []
    for target in grid.targets:
        votes = grid.votes[target.start : target.stop]
        if LABEL in votes:
            found.append(_of_verdicts(grid.verdicts_of(target), passed=0))
            continue
        if votes not in by_votes:
            verdicts = [vote for vote in votes if vote in (PASS, REJECT)]
            by_votes[votes] = _of_verdicts(verdicts, verdicts.count(PASS))
        found.append(by_votes[votes])
    for index, counts in ruled.items():
        found[index] = Counts(*[a + b for a, b in zip(found[index], counts, strict=True)])
    return found


def _of_verdicts(verdicts: Sequence[str], passed: int) -> Counts:
    return Counts(
        targets=1,
        assessed_judgments=len(verdicts),
        passed_judgments=passed,
        comparable=int(len(verdicts) > 1),
        flip=int(len(set(verdicts)) > 1),
    )


def _sums(seen: Iterable[tuple[tuple[K, Counts], int]]) -> dict[K, Counts]:
    """Sum the counts of each key, given how often the key has each."""
    sums: dict[K, list[int]] = {}
    for (key, counts), times in seen:
        own = sums.setdefault(key, [0] * len(counts))
        for place, count in enumerate(counts):
            own[place] += count * times
    return {key: Counts(*own) for key, own in sums.items()}


def _slices(field: Field, series: Sequence[Series], of_target: Sequence[Counts]) -> list[Slice]:
    keys = zip(series, field.values, strict=True)
    sums = _sums(Counter(zip(keys, of_target, strict=True)).items())
    slices = [
        Slice(own, field.name, value, counts, field.ranges.get((own.evaluator, value)))
        for (own, value), counts in sums.items()
        if value is not None and not own.pass_rule.by_score
    ]
    rank = {value: place for place, value in enumerate(field.order)}
    return sorted(slices, key=lambda each: rank[each.value])


def standouts_of(
    slices: Sequence[Slice], totals: Mapping[Series, Counts]
) -> tuple[list[Standout], int]:
    """Return the slices that stand out, allowing for their judge's other tests, and the count."""
    by_judge: dict[str, list[Standout]] = {}
    for each in slices:
        by_judge.setdefault(each.series.judge, []).extend(tests_of(each, totals[each.series]))
    ranked = []
    for tests in by_judge.values():
        log_p = [log_fisher_excess(t.count, t.n, t.rest_count, t.rest_n) for t in tests]
        ranked += [(log_p[index], tests[index]) for index in holm_survivors(log_p)]
    ranked.sort(key=lambda pair: pair[0])
    return [standout for _, standout in ranked], sum(map(len, by_judge.values()))


def tests_of(each: Slice, total: Counts) -> Iterator[Standout]:
    """Return the comparisons of one slice with the rest that are large enough to make."""
    for measure in measures_of(each.series):
        count, n = each.counts.of(measure)
        all_count, all_n = total.of(measure)
        if FEWEST_TARGETS <= n < all_n:
            yield Standout(each, measure, count, n, all_count - count, all_n - n)

"""Choose the fields to slice by, count each slice, and test which of them stand out."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import add, attrgetter
from typing import TypeVar

from evalarc_report.model.base import grouped
from evalarc_report.model.grid import LABEL, PASS, REJECT, Grid, Series
from evalarc_report.model.report import Report
from evalarc_report.model.section import Analysed
from evalarc_report.sections.fields import AGENT, FEWEST_TARGETS, Field, fields_of
from evalarc_report.sections.slices.types import (
    Compared,
    Counts,
    Measure,
    Slice,
    Slices,
    SliceTest,
    measures_of,
)
from evalarc_report.stats.exact_tests import holm_survivors, log_fisher_excess

_MOST_FIELDS = 3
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
    """Count and test every slice. Unasked, it is shown only where some could be tested."""
    grid = report.judgments
    of_target = _of_each_target(report)
    if report.options.by:
        fields, warnings = fields_of(grid, report.options.by)
    else:
        fields, warnings = _unasked_fields(report, of_target), []
    series = [target.series for target in grid.targets]
    totals = _sums(series, of_target)
    cases = _in_cases(grid, fields, of_target)
    by_series: dict[Series, list[Slice]] = {own: [] for own in grid.series}
    for field in fields:
        sums = _sums(zip(series, field.values, strict=True), of_target)
        rank: dict[str | None, int] = {value: place for place, value in enumerate(field.order)}
        for own, value in sorted(sums, key=lambda key: rank.get(key[1], 0)):
            if value is not None and not own.pass_rule.by_score:
                each = Slice(
                    own, field.name, value, sums[own, value], totals[own],
                    cases[own, field.name, value], field.ranges.get((own.evaluator, value)),
                    is_length=field.built_in,
                )  # fmt: skip
                by_series[own].append(each)
    slices = [each for own in by_series.values() for each in own]
    tests = list(tests_of(slices))
    asked = any(field.name in report.options.by for field in fields)
    result = Slices(fields, slices, tests, standouts_of(tests), of_target, totals)
    return Analysed(result, warnings, shown=asked or bool(tests))


def _unasked_fields(report: Report, of_target: Sequence[Counts]) -> list[Field]:
    """Return the agent, the few kept fields that suit best, names before numbers, and the length.

    Of two slices that stand out equally the earlier leads, so an agent comes before its traits.
    """
    grid = report.judgments
    kept = {name for subject in grid.subjects for name, _ in subject.metadata}
    names = [name for name in report.fields if name in kept]
    if len({target.agents.agent for target in grid.targets} - {None}) > 1:
        names.insert(0, AGENT)
    fields, _ = fields_of(grid, names)
    agent = [field for field in fields if field.name == AGENT]
    others = [field for field in fields if field.name != AGENT and not field.built_in]
    suitable = [field for field in others if not _restates_results(field, of_target)]
    suitable.sort(key=lambda field: field.order[0][0].isdigit() or bool(field.ranges))
    return [*agent, *suitable[:_MOST_FIELDS], *(field for field in fields if field.built_in)]


def _restates_results(field: Field, of_target: Sequence[Counts]) -> bool:
    """Return whether the field only repeats the verdict, or whether it matched the ruling.

    A column such as `fail_reason` or `correct` would always stand out, and show no cause.
    """
    passing: set[tuple[str | None, bool]] = set()
    wrong: set[tuple[str | None, bool]] = set()
    for value, counts in set(zip(field.values, of_target, strict=True)):
        if counts.passed_judgments:
            passing.add((value, True))
        if counts.passed_judgments < counts.assessed_judgments:
            passing.add((value, False))
        if counts.ruled:
            wrong.add((value, counts.disagreement > 0))
    return _is_decided_by_value(passing) or _is_decided_by_value(wrong)


def _is_decided_by_value(seen: set[tuple[str | None, bool]]) -> bool:
    """Return whether both outcomes occur, and never under the same value."""
    return len({outcome for _, outcome in seen}) > 1 and len(dict(seen)) == len(seen)


def _of_each_target(report: Report) -> list[Counts]:
    """Count each target's verdicts and faults. Targets with the same votes share one `Counts`."""
    grid = report.judgments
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
    for each in report.calibration.scored if report.calibration else ():
        if each.target is not None and each.cell != "missing":
            found[each.target] = Counts(*map(add, found[each.target], _RULED[each.cell]))
    return found


def _of_verdicts(verdicts: Sequence[str], passed: int) -> Counts:
    return Counts(
        targets=1,
        assessed_judgments=len(verdicts),
        passed_judgments=passed,
        comparable=int(len(verdicts) > 1),
        flip=int(len(set(verdicts)) > 1),
    )


def _sums(keys: Iterable[K], of_target: Sequence[Counts]) -> dict[K, Counts]:
    """Sum the counts of the targets that share a key."""
    sums: dict[K, list[int]] = {}
    for (key, counts), times in Counter(zip(keys, of_target, strict=True)).items():
        own = sums.setdefault(key, [0] * len(counts))
        for place, count in enumerate(counts):
            own[place] += count * times
    return {key: Counts(*own) for key, own in sums.items()}


def _in_cases(
    grid: Grid, fields: Sequence[Field], of_target: Sequence[Counts]
) -> dict[tuple[Series, str, str], dict[Measure, Compared]]:
    """Count every slice and its rest, with the targets of one case sharing a weight of 1."""
    found: dict[tuple[Series, str, str], dict[Measure, Compared]] = defaultdict(dict)
    targets = grid.targets if fields else ()
    cases = [grid.independent_case(target.case_id) for target in targets]
    for series, own in grouped(range(len(targets)), lambda index: targets[index].series).items():
        if len({cases[index] for index in own}) == len(own):
            continue
        for measure in measures_of(series):
            could = [index for index in own if of_target[index].of(measure)[1]]
            sizes = Counter(cases[index] for index in could)
            weights = {index: 1 / sizes[cases[index]] for index in could}
            faulty = {i: weight for i, weight in weights.items() if of_target[i].of(measure)[0]}
            all_faults = sum(faulty.values())
            for field in fields:
                faults = _by_value(faulty, field)
                for value, n in _by_value(weights, field).items():
                    count = faults.get(value, 0.0)
                    here, rest = _whole(count, n), _whole(all_faults - count, len(sizes) - n)
                    found[series, field.name, value][measure] = (*here, *rest)
    return found


def _by_value(weights: dict[int, float], field: Field) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for index, weight in weights.items():
        if (value := field.values[index]) is not None:
            sums[value] += weight
    return sums


def _whole(count: float, n: float) -> tuple[int, int]:
    """Round both, as an exact test needs whole numbers. Any target at all is one case."""
    return round(count), max(1, round(n))


def tests_of(slices: Iterable[Slice]) -> Iterator[SliceTest]:
    """Compare each slice with the rest, on each fault that enough of its targets could have."""
    for each in slices:
        for measure in measures_of(each.series):
            count, n, rest_count, rest_n = each.in_targets(measure)
            if n >= FEWEST_TARGETS and rest_n:
                log_p = log_fisher_excess(*each.independent(measure))
                yield SliceTest(each, measure, count, n, rest_count, rest_n, log_p)


def standouts_of(tests: Iterable[SliceTest]) -> list[SliceTest]:
    """Return the tests that stand out, allowing for their judge's others, strongest first."""
    standouts = []
    for own in grouped(tests, attrgetter("slice.series.judge")).values():
        standouts += [own[index] for index in holm_survivors([test.log_p for test in own])]
    return sorted(standouts, key=attrgetter("log_p"))

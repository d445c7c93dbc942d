"""The slices section: which slices stand out, and its headline, JSON and JUnit cases."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from operator import add, attrgetter
from typing import Any, TypeVar

from evalarc_report.formatting import counted, listed
from evalarc_report.model.base import grouped
from evalarc_report.model.doubt import standing
from evalarc_report.model.grid import LABEL, PASS, REJECT, Series
from evalarc_report.model.judgment import UNNAMED_JUDGE
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Finding, Json, SectionFile
from evalarc_report.sections.fields import FEWEST_TARGETS, Field, fields_of
from evalarc_report.sections.slices import blocks, wording
from evalarc_report.sections.slices.cases import in_cases, tested_counts
from evalarc_report.sections.slices.choosing import unasked_fields
from evalarc_report.sections.slices.types import (
    AMONG,
    Counts,
    InCases,
    Slice,
    Slices,
    Standout,
    measures_of,
)
from evalarc_report.stats.exact_tests import holm_survivors, log_fisher_excess

_MOST_NOTES = 2
_MOST_NAMED = 4
_NEEDS_A_PASS = ("passed_judgments", "ruled_reject", "false_pass", "ruled_pass", "false_reject")
K = TypeVar("K", bound=Hashable)

_RULED = {
    "tp": Counts(ruled=1, ruled_pass=1),
    "fn": Counts(ruled=1, ruled_pass=1, false_reject=1, disagreement=1),
    "tn": Counts(ruled=1, ruled_reject=1),
    "fp": Counts(ruled=1, ruled_reject=1, false_pass=1, disagreement=1),
    "agree": Counts(ruled=1),
    "disagree": Counts(ruled=1, disagreement=1),
}


def _finding(slices: Slices, report: Report) -> Finding:
    notes = list(filter(None, [wording.suggestion(report)]))
    tested = {field for _, field in _tested(slices)}
    untested = [name for name in _asked(slices, report) if name not in tested]
    if untested and tested:
        notes.insert(0, _untested_words(untested))
    if slices.standouts:
        first, *others = slices.standouts
        more = [wording.sentence(each, slices) for each in others[:_MOST_NOTES]]
        if rest := others[_MOST_NOTES:]:
            more.append(f"The table below has {counted(len(rest), 'more weak spot')}.")
        weak = {each.slice.field for each in slices.standouts}
        if even := [name for name in _asked(slices, report) if name in tested - weak]:
            more.append(f"{_by(even)}, no group of cases is clearly worse.")
        return Finding("bad", wording.sentence(first, slices), more + notes)
    if not tested:
        return Finding("warn", _untested_words([field.name for field in slices.fields]), notes)
    names = _by([field.name for field in slices.fields if field.name in tested])
    judges = dict.fromkeys(each.series.judge for each in slices.slices)
    who = listed(("the judge" if name == UNNAMED_JUDGE else name for name in judges), 3)
    headline = f"{names}, no group of cases is clearly worse for {who}."
    notes.insert(1 if untested else 0, _nearest_miss(slices))
    if not any(total.ruled for total in slices.totals.values()):
        notes.insert(
            0,
            "Only changes of verdict between runs were compared. Add your own "
            "labels to see where the judge is wrong.",
        )
    doubts = standing(report.doubts, "repeatable") + standing(report.doubts, "accurate")
    if doubts:
        notes.insert(0, f"The evidence for this is in doubt. {doubts[0].sentence}")
    return Finding(
        "warn" if doubts or untested else "good", headline, notes, quiet=not report.options.by
    )


def _nearest_miss(slices: Slices) -> str:
    """Describe the slice that came nearest to standing out, so that no news is not oversold."""
    tests = [t for each in slices.slices for t in tests_of(each, slices.totals[each.series])]
    worse = [t for t in tests if t.count * t.rest_n > t.rest_count * t.n]
    if not worse:
        return "A small group can be weak without showing it."
    nearest = min(worse, key=lambda t: log_fisher_excess(*tested_counts(t, slices.in_cases)))
    return f"The weakest group could be down to chance. {wording.sentence(nearest, slices)}"


def _by(names: Sequence[str]) -> str:
    """Open a sentence about the groups that these columns make."""
    if 1 < len(names) <= _MOST_NAMED:
        return f"Split by {', '.join(names[:-1])} or {names[-1]}"
    return f"Split by {listed(names, _MOST_NAMED)}"


def _asked(slices: Slices, report: Report) -> list[str]:
    return [field.name for field in slices.fields if field.name in report.options.by]


def _tested(slices: Slices) -> set[tuple[Series, str]]:
    """Return the series and fields of which some slice was compared with the rest."""
    return {
        (each.series, each.field)
        for each in slices.slices
        if any(tests_of(each, slices.totals[each.series]))
    }


def _untested_words(names: Sequence[str]) -> str:
    return (
        f"{_by(names)}, no group of cases could be compared with the rest. A group "
        f"needs {FEWEST_TARGETS} or more answers that you labelled or that were judged twice, and "
        "there must be some outside it."
    )


def _name(each: Slice) -> Json:
    series = each.series
    names = {"judge": series.judge, "evaluator": series.evaluator}
    return {**names, "field": each.field, "value": each.value}


def _figures(slices: Slices) -> Json:
    standouts = []
    for each, measure, count, n, rest_count, rest_n in slices.standouts:
        counts = {"count": count, "n": n, "rest_count": rest_count, "rest_n": rest_n}
        standouts.append({**_name(each), "measure": measure, **counts})
    fields = [field.name for field in slices.fields]
    return {"fields": fields, "tests": slices.tests, "standouts": standouts}


def _entries(slices: Slices) -> Iterator[Json]:
    for each in slices.slices:
        counts: Json = each.counts._asdict()
        if each.series.pass_rule.by_label:
            counts.update(dict.fromkeys(_NEEDS_A_PASS))
        yield {**_name(each), "range": list(each.range) if each.range else None, **counts}


def _recount(saved: Any) -> Iterator[tuple[str, object, object]]:
    keys = ("judge", "evaluator", "field", "value")
    by_name = {tuple(each[key] for key in keys): each for each in saved["slices"]}
    for place, standout in enumerate(saved["standouts"]):
        own, measure = by_name.get(tuple(standout[key] for key in keys), {}), standout["measure"]
        yield f"standouts[{place}].count", standout["count"], own.get(measure)
        yield f"standouts[{place}].n", standout["n"], own.get(AMONG[measure])


def _checks(slices: Slices, report: Report) -> Iterator[Check]:
    """Give a case for each judge, evaluator and field, which fails if a slice stands out."""
    tested = _tested(slices)
    found = grouped(slices.standouts, attrgetter("slice.series", "slice.field"))
    for series, field in grouped(slices.slices, attrgetter("series", "field")):
        standouts = found.get((series, field), [])
        result: CheckResult = "passed"
        message = " ".join(wording.sentence(each, slices) for each in standouts[:5])
        if standouts:
            result = "failure"
        elif (series, field) not in tested:
            result, message = "skipped", "No slice could be tested."
        check = Check(f"slices.{series.evaluator}", f"by {field} [{series.judge}]", result, message)
        yield check._replace(judges=(series.judge,), evaluator=series.evaluator)


def analyse(report: Report) -> Analysed[Slices]:
    """Count and test every slice. Unasked, it is shown only where some could be tested."""
    grid = report.judgments
    of_target = _of_each_target(report)
    if report.options.by:
        fields, warnings = fields_of(grid, report.options.by)
    else:
        fields, warnings = unasked_fields(report, of_target), []
    series = [target.series for target in grid.targets]
    totals = _sums(series, of_target)
    slices = [each for field in fields for each in _slices(field, series, of_target)]
    rank = {own: place for place, own in enumerate(grid.series)}
    slices.sort(key=lambda each: rank[each.series])
    cases = in_cases(grid, fields, of_target)
    standouts, tests = standouts_of(slices, totals, cases)
    asked = any(field.name in report.options.by for field in fields)
    result = Slices(fields, slices, standouts, tests, of_target, totals, cases)
    return Analysed(result, warnings, shown=asked or tests > 0)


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


def _slices(field: Field, series: Sequence[Series], of_target: Sequence[Counts]) -> list[Slice]:
    sums = _sums(zip(series, field.values, strict=True), of_target)
    slices = [
        Slice(own, field.name, value, counts, field.ranges.get((own.evaluator, value)))
        for (own, value), counts in sums.items()
        if value is not None and not own.pass_rule.by_score
    ]
    rank = {value: place for place, value in enumerate(field.order)}
    return sorted(slices, key=lambda each: rank[each.value])


def standouts_of(
    slices: Sequence[Slice], totals: Mapping[Series, Counts], cases: InCases
) -> tuple[list[Standout], int]:
    """Return the slices that stand out, allowing for their judge's other tests, and the count."""
    by_judge: dict[str, list[Standout]] = {}
    for each in slices:
        by_judge.setdefault(each.series.judge, []).extend(tests_of(each, totals[each.series]))
    ranked = []
    for tests in by_judge.values():
        log_p = [log_fisher_excess(*tested_counts(t, cases)) for t in tests]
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


SECTION = Section(
    name="slices",
    title="Slices",
    question="unbiased",
    analyse=analyse,
    finding=_finding,
    figures=lambda slices, _: {"slices": _figures(slices)},
    file=lambda slices, _: SectionFile(_figures(slices), "slices", _entries(slices)),
    recount=_recount,
    blocks=blocks.blocks,
    checks=_checks,
)

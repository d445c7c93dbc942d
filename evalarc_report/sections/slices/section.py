"""The slices section: its headline, JSON and JUnit cases."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

from evalarc_report.formatting import counted, listed
from evalarc_report.model.base import grouped
from evalarc_report.model.doubt import standing
from evalarc_report.model.naming import judge_name
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Check, CheckResult, Finding, Json, SectionFile
from evalarc_report.sections.fields import FEWEST_TARGETS
from evalarc_report.sections.slices import blocks, wording
from evalarc_report.sections.slices.analysis import analyse
from evalarc_report.sections.slices.types import AMONG, Slice, Slices

_MOST_NOTES = 2
_MOST_NAMED = 4
_NEEDS_A_PASS = ("passed_judgments", "ruled_reject", "false_pass", "ruled_pass", "false_reject")


def _finding(slices: Slices, report: Report) -> Finding:
    notes = list(filter(None, [wording.suggestion(report)]))
    tested = {test.slice.field for test in slices.tests}
    asked = [field.name for field in slices.fields if field.name in report.options.by]
    untested = [name for name in asked if name not in tested]
    if untested and tested:
        notes.insert(0, _untested_words(untested))
    if slices.standouts:
        first, *others = slices.standouts
        more = [wording.sentence(each) for each in others[:_MOST_NOTES]]
        if rest := others[_MOST_NOTES:]:
            more.append(f"The table below has {counted(len(rest), 'more weak spot')}.")
        weak = {each.slice.field for each in slices.standouts}
        if even := [name for name in asked if name in tested - weak]:
            more.append(f"{_by(even)}, no group of cases is clearly worse.")
        return Finding("bad", wording.sentence(first), more + notes)
    if not tested:
        return Finding("warn", _untested_words([field.name for field in slices.fields]), notes)
    names = _by([field.name for field in slices.fields if field.name in tested])
    judges = dict.fromkeys(each.series.judge for each in slices.slices)
    who = listed(map(judge_name, judges), 3)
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
    worse = [t for t in slices.tests if t.count * t.rest_n > t.rest_count * t.n]
    if not worse:
        return "A small group can be weak without showing it."
    nearest = min(worse, key=attrgetter("log_p"))
    return f"The weakest group could be down to chance. {wording.sentence(nearest)}"


def _by(names: Sequence[str]) -> str:
    """Open a sentence about the groups that these columns make."""
    if 1 < len(names) <= _MOST_NAMED:
        return f"Split by {', '.join(names[:-1])} or {names[-1]}"
    return f"Split by {listed(names, _MOST_NAMED)}"


def _untested_words(names: Sequence[str]) -> str:
    return (
        f"{_by(names)}, no group of cases could be compared with the rest. A group "
        f"needs {FEWEST_TARGETS} or more answers that you labelled or that were judged twice, and "
        "there must be some outside it."
    )


def _name(each: Slice) -> Json:
    return {**each.series.ids(), "field": each.field, "value": each.value}


def _figures(slices: Slices) -> Json:
    standouts = []
    for each, measure, count, n, rest_count, rest_n, _ in slices.standouts:
        counts = {"count": count, "n": n, "rest_count": rest_count, "rest_n": rest_n}
        standouts.append({**_name(each), "measure": measure, **counts})
    fields = [field.name for field in slices.fields]
    return {"fields": fields, "tests": len(slices.tests), "standouts": standouts}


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
    tested = {(test.slice.series, test.slice.field) for test in slices.tests}
    found = grouped(slices.standouts, attrgetter("slice.series", "slice.field"))
    for series, field in grouped(slices.slices, attrgetter("series", "field")):
        standouts = found.get((series, field), [])
        result: CheckResult = "passed"
        message = " ".join(wording.sentence(each) for each in standouts[:5])
        if standouts:
            result = "failure"
        elif (series, field) not in tested:
            result, message = "skipped", "No slice could be tested."
        check = Check(f"slices.{series.evaluator}", f"by {field} [{series.judge}]", result, message)
        yield check._replace(judges=(series.judge,), evaluator=series.evaluator)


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

"""The slices section: its headline, its JSON and its JUnit cases."""

from collections.abc import Iterator, Sequence
from typing import Any

from evalarc_report.formatting import counted, listed
from evalarc_report.model.doubt import standing
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Check, Finding, Json, SectionFile
from evalarc_report.sections.fields import FEWEST_TARGETS
from evalarc_report.sections.slices import analysis, blocks, wording
from evalarc_report.sections.slices.types import AMONG, Slice, Slices, Standout

_MOST_NOTES = 2
_NEEDS_A_PASS = ("passed_judgments", "ruled_reject", "false_pass", "ruled_pass", "false_reject")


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
            more.append(f"{counted(len(rest), 'more slice stands', 'more slices stand')} out.")
        weak = {each.slice.field for each in slices.standouts}
        if even := [name for name in _asked(slices, report) if name in tested - weak]:
            more.append(f"No slice by {listed(even, 4)} stands out.")
        return Finding("bad", wording.sentence(first, slices), more + notes)
    if not tested:
        return Finding("warn", _untested_words([field.name for field in slices.fields]), notes)
    names = listed((field.name for field in slices.fields if field.name in tested), 4)
    headline = f"No slice by {names} stands out, in {counted(slices.tests, 'comparison')}."
    if not any(total.ruled for total in slices.totals.values()):
        notes.insert(0, "Only flips were compared. Add rulings to see where the judge is wrong.")
    doubts = standing(report.doubts, "repeatable") + standing(report.doubts, "accurate")
    if doubts:
        notes.insert(0, f"That rests on evidence in doubt. {doubts[0].sentence}")
    return Finding("warn" if doubts or untested else "good", headline, notes)


def _asked(slices: Slices, report: Report) -> list[str]:
    return [field.name for field in slices.fields if field.name in report.options.by]


def _tested(slices: Slices) -> set[tuple[Series, str]]:
    """Return the series and fields of which some slice was compared with the rest."""
    return {
        (each.series, each.field)
        for each in slices.slices
        if any(analysis.tests_of(each, slices.totals[each.series]))
    }


def _untested_words(names: Sequence[str]) -> str:
    return (
        f"No slice by {listed(names, 4)} could be tested: that takes {FEWEST_TARGETS} or more "
        "ruled or repeated targets in it, and some outside it."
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
    found: dict[tuple[Series, str], list[Standout]] = {}
    tested = _tested(slices)
    for each in slices.slices:
        found[each.series, each.field] = []
    for standout in slices.standouts:
        found[standout.slice.series, standout.slice.field].append(standout)
    for (series, field), standouts in found.items():
        check = Check(
            f"slices.{series.evaluator}",
            f"by {field} [{series.judge}]",
            "passed",
            judges=(series.judge,),
            evaluator=series.evaluator,
        )
        if standouts:
            message = " ".join(wording.sentence(each, slices) for each in standouts[:5])
            yield check._replace(result="failure", message=message)
        elif (series, field) in tested:
            yield check
        else:
            yield check._replace(result="skipped", message="No slice could be tested.")


SECTION = Section(
    name="slices",
    title="Slices",
    question="unbiased",
    analyse=analysis.analyse,
    finding=_finding,
    figures=lambda slices, _: {"slices": _figures(slices)},
    file=lambda slices, _: SectionFile(_figures(slices), "slices", _entries(slices)),
    recount=_recount,
    blocks=blocks.blocks,
    checks=_checks,
)

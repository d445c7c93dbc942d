"""Failure classes: count the decisions in each, so that the next fix targets a class."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evalarc_report.formatting import counted, listed, natural_key
from evalarc_report.grid.warnings import similar_names
from evalarc_report.model.base import plain
from evalarc_report.model.blocks import SUMMARY, Block, Span, Table, Template
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, Finding, SectionFile
from evalarc_report.model.supplements import Decision
from evalarc_report.rulings.voting import Truth
from evalarc_report.sections.failures.types import NO_FAILURE, FailureClass, Failures


def _analyse(report: Report) -> Analysed[Failures] | None:
    decisions = report.supplements.decisions
    if decisions is None and report.calibration is not None:
        decisions = decisions_in(each.truth for each in report.calibration.scored)
    if decisions is None and (comparison := report.result("comparison")):
        decisions = decisions_in(comparison.truths_on("after"), comparison.truths_on("before"))
    if decisions is None:
        return None
    return analyse(decisions, report.options)


def _finding(failures: Failures, report: Report) -> Finding:
    noun = "label" if report.supplements.decisions is None else "decision"
    decisions = counted(failures.decisions, noun)
    if report.sides:
        decisions += " on the new version"
    if failures.next_fix is None:
        return Finding("good", f"No failure is recorded in {decisions}.")
    headline = (
        f"Fix {failures.next_fix} next. It is the most common kind of failure, named in "
        f"{failures.classes[0].count:,} of {decisions}."
    )
    tie = [f"Just as common: {listed(failures.tied_with)}."] if failures.tied_with else []
    return Finding("warn", headline, tie)


def _blocks(failures: Failures, report: Report) -> Iterator[Block]:
    yield Template("failures.html.j2")
    rows = (
        (Span(c.name, "name"), f"{c.count:,} of {failures.decisions:,}") for c in failures.classes
    )
    columns = ("Failure class", "Decisions")
    yield Table("Failure classes", columns, rows, len(failures.classes), places=SUMMARY)


def _checks(failures: Failures, report: Report) -> Iterator[Check]:
    """Give one test case, since Jenkins fails a build whose file holds none."""
    yield Check("failures", "next fix", "passed", report.findings["failures"].headline)


def analyse(decisions: Sequence[Decision], options: Options) -> Analysed[Failures]:
    """Count the decisions in each class. A declared class is kept even with no decision."""
    ids: dict[str, list[str]] = {name: [] for name in (*options.classes, NO_FAILURE)}
    for decision in decisions:
        ids.setdefault(decision.failure_class or NO_FAILURE, []).append(decision.decision_id)
    warnings = list(similar_names([("failure classes", ids)]))
    order = sorted(ids, key=lambda name: (name == NO_FAILURE, -len(ids[name]), natural_key(name)))
    classes = [
        FailureClass(name=name, count=len(ids[name]), decisions=sorted(ids[name], key=natural_key))
        for name in order
    ]
    largest = [c.name for c in classes[:-1] if 0 < c.count == classes[0].count]
    failures = Failures(
        decisions=len(decisions),
        classes=classes,
        next_fix=largest[0] if largest else None,
        tied_with=largest[1:],
        titles={d.decision_id: d.title for d in decisions if d.title},
    )
    return Analysed(failures, warnings)


def decisions_in(truths: Iterable[Truth], earlier: Iterable[Truth] = ()) -> list[Decision] | None:
    """Return each ruling that was used, as a decision; None if no ruling has a class.

    `earlier` are on a comparison's old version. Their failures are not there to be fixed, so they
    are not counted.
    """
    groups = {id(truth): truth.standing for truth in truths}.values()
    rulings = {(r.file, r.row, r.agents): r for group in groups for r in group}.values()
    every = [*rulings, *(ruling for truth in earlier for ruling in truth.standing)]
    if not rulings or not any(ruling.failure_class for ruling in every):
        return None
    ids = [(r.case_id, r.agents.name, r.evaluator, r.trace_id, r.span_id) for r in rulings]
    names = [" / ".join(filter(None, each)) for each in ids]
    times = Counter(names)
    return [
        Decision(name if times[name] == 1 else f"{name} ({r.annotator})", r.failure_class, r.note)
        for name, r in zip(names, rulings, strict=True)
    ]


SECTION = Section(
    name="failures",
    title="Failures",
    report_title="Failure classes",
    question=None,
    analyse=_analyse,
    finding=_finding,
    figures=lambda failures, _: {"failures": plain(failures)},
    file=lambda failures, _: SectionFile(plain(failures)),
    blocks=_blocks,
    checks=_checks,
)

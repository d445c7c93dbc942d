"""Tuning: the new rubric against the old one, decided on the test set alone."""

from collections.abc import Iterator

from evalarc_report.formatting import counted, decimal, with_sign
from evalarc_report.model.base import Frozen, Worded, plain
from evalarc_report.model.blocks import PAGE, WRITTEN, Block, Column, Paragraph, Table, Text, Tone
from evalarc_report.model.doubt import standing
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Analysed, Check, CheckResult, Finding, SectionFile
from evalarc_report.model.tuning import TuningVerdict
from evalarc_report.sections import prompts
from evalarc_report.sections.calibration.rows import shifts_table
from evalarc_report.sections.calibration.types import Calibration, KappaChange
from evalarc_report.stats.paired import direction_of

_TONES: dict[TuningVerdict, Tone] = {"better": "good", "worse": "bad", "no_clear_change": "warn"}
_RESULTS: dict[TuningVerdict, CheckResult] = {"better": "passed", "worse": "failure"}
_NEXT: dict[TuningVerdict, str] = {
    "better": "Use the new judges.toml in place of yours.",
    "worse": "Keep your own judges.toml.",
    "no_clear_change": "Keep your own judges.toml. More rulings would let a smaller gain show.",
}


class Tuning(Frozen):
    """The judge with its new rubric, against the same judge with its old one."""

    verdict: TuningVerdict
    judge: str
    rubric_changed: bool
    test: KappaChange | None = None
    dev: KappaChange | None = None
    """On the cases that the writer learned from, which flatter the new rubric."""
    withheld: Worded | None = None
    """Why the interval is not taken at its word."""


def _analyse(report: Report) -> Analysed[Tuning]:
    calibration, changed = report.calibration, bool(report.supplements.baselines)
    name = calibration.deciding[0] if calibration else report.judgments.series[0].judge
    change = calibration.judges[name].baseline if calibration else None
    if calibration is None or change is None:
        return Analysed(Tuning(verdict="no_clear_change", judge=name, rubric_changed=changed))
    test = KappaChange(**{field: getattr(change, field) for field in KappaChange.model_fields})
    verdict, withheld = direction_of(test.difference_interval), None
    if verdict == "better" and (withheld := _withheld(test, calibration, report)):
        verdict = "no_clear_change"
    tuning = Tuning(
        verdict=verdict, judge=name, rubric_changed=True, test=test, dev=change.dev,
        withheld=withheld,
    )  # fmt: skip
    return Analysed(tuning)


def _withheld(test: KappaChange, calibration: Calibration, report: Report) -> str | None:
    """Say why a gain cannot be believed, if the evidence for it is absent or leaked."""
    leaks = [doubt for doubt in report.doubts if doubt.code in ("leaked", "ruling_in_prompt")]
    if doubts := [*standing(report.doubts, "changed"), *leaks]:
        return doubts[0].sentence
    if len(calibration.judges) > 1:
        return "The server answered with several models, so the rubric is not all that changed."
    if test.n < report.options.min_labels:
        return f"Both rubrics gave a verdict on only {counted(test.n, 'test case')}."
    if (test.difference_worst_case or 0) <= 0:
        return "The gain is gone if the new rubric's missing verdicts count as wrong."
    return None


def _finding(tuning: Tuning, report: Report) -> Finding:
    judge, test = tuning.judge, tuning.test
    if not tuning.rubric_changed:
        headline = f"No better rubric was found for {judge}, so its prompt is unchanged."
        # The notes are the rounds.md that `tune` wrote, which opens with the search's outcome.
        why = (report.notes or "").splitlines()[:1]
        return Finding(
            "warn", headline, [*why, "To see what became of each round, read rounds.md."]
        )
    if test is None or test.difference_interval is None:
        headline = f"The two rubrics of {judge} have too few verdicts in common to be compared."
        return Finding("warn", headline, [_NEXT["no_clear_change"]], unsettled=True)
    headline = {
        "better": f"With the new rubric, {judge} agrees with your labels better than before.",
        "worse": f"With the new rubric, {judge} agrees with your labels less than before.",
        "no_clear_change": f"The new rubric of {judge} is not clearly better than the old one.",
    }[tuning.verdict]
    notes = [
        f"On {counted(test.n, 'test case')} that its writer never saw, the new rubric fixed "
        f"{counted(test.fixed, 'verdict')} and broke {test.broken:,}.",
        f"Kappa (agreement beyond chance) went from {_kappa(test.baseline_kappa)} to "
        f"{_kappa(test.kappa)}, a change of {_change(test)}.",
        *filter(None, [tuning.withheld]),
        _NEXT[tuning.verdict],
    ]
    unsettled = tuning.verdict == "no_clear_change"
    return Finding(_TONES[tuning.verdict], headline, notes, unsettled=unsettled)


def _kappa(value: float | None) -> str:
    return "undefined" if value is None else decimal(value)


def _change(change: KappaChange) -> str:
    if change.difference is None or change.difference_interval is None:
        return "undefined"
    low, high = map(decimal, change.difference_interval)
    return f"{with_sign(change.difference)} (95% interval {low} to {high})"


def _blocks(tuning: Tuning, report: Report) -> Iterator[Block]:
    """Yield both sets' figures, the rubrics' difference, and the cases that changed."""
    calibration = report.calibration
    if calibration is None or tuning.test is None or tuning.dev is None:
        return
    rows = [_row("Test set", tuning.test), _row("Cases the writer learned from", tuning.dev)]
    numbers = [Column(title, numeric=True) for title in ("Cases", "Fixed", "Broken")]
    yield Table("The two rubrics", ["Set", *numbers, "Kappa, old to new"], rows, len(rows))
    yield from prompts.blocks(report)
    if calibration.shifts:
        title = "Cases fixed and broken, outside the test set"
        table = shifts_table(calibration, report, title, "Now")
        yield table._replace(noun="case", heading=title, places=PAGE)
    yield Paragraph("Test cases are counted but not named, so that they stay a fair test.", WRITTEN)


def _row(name: str, change: KappaChange) -> list[Text]:
    counts = [f"{count:,}" for count in (change.n, change.fixed, change.broken)]
    return [name, *counts, f"{_kappa(change.baseline_kappa)} to {_kappa(change.kappa)}"]


def _checks(tuning: Tuning, report: Report) -> Iterator[Check]:
    result = _RESULTS.get(tuning.verdict, "skipped")
    yield Check("tuning", tuning.judge, result, report.findings["tuning"].headline)


SECTION = Section(
    name="tuning",
    title="Tuning",
    report_title="Is the new rubric better?",
    question="changed",
    analyse=_analyse,
    finding=_finding,
    figures=lambda tuning, _: {"tuning": plain(tuning)},
    file=lambda tuning, _: SectionFile(plain(tuning)),
    blocks=_blocks,
    checks=_checks,
)

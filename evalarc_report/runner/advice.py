"""What to tell the user about the rows that were collected."""

import itertools
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalarc_report.formatting import clipped, counted, listed, quoted
from evalarc_report.model.base import Notice
from evalarc_report.model.case import Case
from evalarc_report.model.verdict_labels import GRADES, VERDICT_WORDS
from evalarc_report.runner.ledger import Ledger
from evalarc_report.runner.rows import AttemptRow, JudgmentRow

SETTINGS = "evalarc-report.toml"
_RETRY = "--retry-errors tries them again."


def next_command(
    cases: Sequence[Case], config: Path, judgments: Path, counterexamples: Path | None
) -> str:
    """Return the report command that suits these rows, with any settings beside the config."""
    has_claims = any(case.subject.claim is not None for case in cases)
    words = ["panel" if has_claims else "audit", path_argument(judgments)]
    if counterexamples is not None:
        words += ["--counterexamples", path_argument(counterexamples)]
    settings = config.with_name(SETTINGS)
    if settings.is_file() and settings.parent.resolve() != Path.cwd().resolve():
        words += ["--config", path_argument(settings)]
    folders = (Path("report" if n == 1 else f"report-{n}") for n in itertools.count(1))
    free = next(folder for folder in folders if not folder.exists())
    if free.name != "report":
        words += ["-o", str(free)]
    return shlex.join(["evalarc-report", *words])


def path_argument(path: Path) -> str:
    """Write the path so that it cannot be taken for a flag."""
    if str(path).startswith("-"):
        return f"./{path}"
    return str(path)


def notices(
    cases: Sequence[Case], judgments: Ledger[JudgmentRow], attempts: Ledger[AttemptRow]
) -> list[Notice]:
    """Return the warnings about everything that the folder now holds."""
    return [*_judgment_notices(judgments.rows), *_attempt_notices(cases, attempts.rows)]


def _judgment_notices(rows: Sequence[JudgmentRow]) -> Iterator[Notice]:
    """Warn of failed calls, a model that changed, and scores that have no pass rule."""
    by_seat: defaultdict[str, list[JudgmentRow]] = defaultdict(list)
    for row in rows:
        by_seat[row.judge].append(row)
    for name, own in by_seat.items():
        if errors := [row.error for row in own if row.error]:
            message = (
                f"Seat {quoted(name)} gave no judgment in {len(errors):,} of "
                f"{counted(len(own), 'call')}; these are errors, not rejects. {_RETRY} "
                f"The first: {_one_line(errors[0])}"
            )
            yield Notice(code="calls_failed", message=message)
        if len(models := sorted({row.judge_model for row in own if row.judge_model})) > 1:
            message = (
                f"Seat {quoted(name)} was answered by several models ({listed(models)}). "
                "Reports count each as another judge."
            )
            yield Notice(code="model_changed", message=message)
    if ungated := [name for name, own in by_seat.items() if any(map(_needs_gate, own))]:
        message = (
            f"The report command needs a gate, since {listed(ungated)} gave scores or labels "
            "without `passed`: add --pass-at-least X, --pass-at-most X or --pass-label L."
        )
        yield Notice(code="gate_needed", message=message)


def _attempt_notices(cases: Sequence[Case], rows: Sequence[AttemptRow]) -> Iterator[Notice]:
    """Warn of counterexamples that ended in an error or were not run."""
    if errors := [row for row in rows if row.is_error]:
        message = (
            f"{counted(len(errors), 'counterexample run')} ended in an error, which vetoes "
            f"nothing. {_RETRY} The first, of {quoted(errors[0].case_id)}: "
            f"{_one_line(' '.join(errors[0].output.splitlines()[-2:]))}"
        )
        yield Notice(code="counterexample_errors", message=message)
    tried = {row.case for row in rows}
    if waiting := sum(bool(case.counterexample) and case.key not in tried for case in cases):
        message = (
            f"Did not run {counted(waiting, 'counterexample')}, and a claim that has one cannot "
            "be upheld until it runs. Add --run-counterexamples; no judge is called again."
        )
        yield Notice(code="counterexamples_not_run", message=message)


def _needs_gate(row: JudgmentRow) -> bool:
    if row.is_error or row.passed is not None or row.output_a is not None:
        return False
    return row.label is None or not (row.label.casefold() in VERDICT_WORDS or row.label in GRADES)


def _one_line(text: str) -> str:
    return clipped(" ".join(text.split()), 400)

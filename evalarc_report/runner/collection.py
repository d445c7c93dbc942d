"""One `judge` run over an output folder: making what is missing, and what to tell the user."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import clipped, counted, listed, quoted
from evalarc_report.model.base import Notice, Progress, grouped
from evalarc_report.model.case import Case
from evalarc_report.model.seats import Sandbox
from evalarc_report.model.verdict_labels import GRADES, VERDICT_WORDS
from evalarc_report.runner import folder
from evalarc_report.runner.calls import Answered, Caller, Plan
from evalarc_report.runner.counterexamples import Engines, missing_attempts
from evalarc_report.runner.folder import Ledger
from evalarc_report.runner.probes import chosen_probes
from evalarc_report.runner.rows import AttemptRow, JudgmentRow
from evalarc_report.runner.seats import Seats

_RETRY = "--retry-errors tries them again."


class Collection:
    """Works out which calls a folder still lacks. Only `complete` writes.

    Without a `sandbox`, the counterexamples are left alone.
    """

    def __init__(
        self,
        cases: Sequence[Case],
        seats: Seats,
        output: Path,
        repeats: int,
        probes: Sequence[str],
        sandbox: Sandbox | None,
        retry_errors: bool,
    ) -> None:
        before = folder.saved_state(output)
        if before:
            cases = folder.cases_to_resume(output, before, cases)
        self.cases, self.seats, self._output = cases, seats, output
        self._sandbox, self._retry_errors = sandbox, retry_errors
        keys = [case.key for case in cases]
        self.judgments = Ledger(output / folder.JUDGMENTS, JudgmentRow, keys)
        self.attempts = Ledger(output / folder.COUNTEREXAMPLES, AttemptRow, keys)
        begun = {row.probe for row in self.judgments.rows if row.probe}
        self.probes = chosen_probes(probes, begun, seats, cases)
        if retry_errors:
            self.judgments.forget_errors()
            if sandbox:
                self.attempts.forget_errors()
        self._state = folder.FolderState(
            cases_sha256=folder.cases_digest(cases),
            config_sha256=seats.digest(),
            repeats=repeats,
            seats=seats.digests(cases),
            probes={probe.name: probe.digest for probe in self.probes},
        )
        if before:
            folder.check_unchanged(output, before, self._state, self.judgments.rows)
        self.plan = Plan(cases, seats, repeats, self.probes)
        self._refuse_unplanned_rows()
        planned = self.plan.calls.items()
        self.calls_due = [call for key, call in planned if not self.judgments.has(*key)]
        self.attempts_due = []
        if sandbox:
            self.attempts_due = missing_attempts(cases, self.attempts)

    def complete(self, progress: Progress) -> None:
        """Make what is missing. The caller holds the folder with `folder.claimed`.

        Whatever can refuse does so before the first call. Counterexamples run after the last,
        so that no result of theirs exists while a seat votes.
        """
        engines = Engines(self.attempts_due, self._sandbox or Sandbox())
        if self.calls_due:
            self.seats.check_ready()
        # Rows that are to be made again leave the file before the state lets their seat change.
        # And from here on every row gives the new plan's size, so a kill reads as unfinished.
        self._tidy()
        state = self._state.model_dump_json(indent=2).encode()
        folder.replace_file(self._output / folder.STATE, [state, b"\n"])
        if self.calls_due:
            working = {row.judge for row in self.judgments.rows if not row.is_error}
            caller = Caller(self.calls_due, self.seats, self._save, working, self._retry_errors)
            try:
                caller.run(progress)
            except InputError:
                self._tidy()
                raise
            self._tidy()
        if self.attempts_due:
            engines.run(self.attempts, progress)
            self.attempts.rewrite(self.attempts.rows)

    def notices(self) -> list[Notice]:
        """Return the warnings about everything that the folder now holds."""
        rows = self.judgments.rows
        notices = [*_judgment_notices(rows), *_provider_notices(self.plan.recorded(rows))]
        return [*notices, *_attempt_notices(self.cases, self.attempts.rows)]

    def _save(self, answered: Sequence[Answered]) -> None:
        self.judgments.append(self.plan.new_rows(answered))

    def _tidy(self) -> None:
        self.judgments.rewrite(self.plan.restated(self.judgments.rows))
        self.attempts.rewrite(self.attempts.rows)

    def _refuse_unplanned_rows(self) -> None:
        for row in self.judgments.rows:
            if (row.case, row.slot) not in self.plan.calls:
                what = "the case"
                if row.probe:
                    what = f"the probe {quoted(row.probe)}"
                found = (
                    f"it holds run {row.run_id} of {what} for the seat {quoted(row.judge)} on "
                    f"{quoted(row.case_id)}, which this run would not make"
                )
                fix = advise(
                    "Restore the repeats and the config, or choose a new folder with `--output`."
                )
                raise InputError(str(self.judgments.path), found, fix)


def _judgment_notices(rows: Sequence[JudgmentRow]) -> Iterator[Notice]:
    """Warn of failed calls, a model that changed, and scores that have no pass rule."""
    by_seat = grouped(rows, lambda row: row.judge)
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


def _provider_notices(recorded: Sequence[Answered]) -> Iterator[Notice]:
    """Warn of a seat whose verdicts came from several providers."""
    by_seat: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for call, reply in recorded:
        if reply.provider and reply.error is None:
            by_seat[call.seat.name][reply.provider] += 1
    for name, providers in by_seat.items():
        if len(providers) > 1:
            counts = listed(f"{each} {calls:,}" for each, calls in providers.most_common())
            message = (
                f"Seat {quoted(name)} was answered by several providers ({counts}). Where they "
                "differ, a report will count it as the judge changing its verdict. On OpenRouter, "
                'choose one in the seat\'s parameters: provider = {order = ["NAME"], '
                "allow_fallbacks = false}."
            )
            yield Notice(code="provider_changed", message=message)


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

"""One `judge` run over an output folder: what is recorded, what is missing, and making it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import quoted
from evalarc_report.model.base import Progress
from evalarc_report.model.case import Case
from evalarc_report.model.seats import Sandbox
from evalarc_report.runner import folder
from evalarc_report.runner.calls import Answered, Caller
from evalarc_report.runner.counterexamples import Engines, missing_attempts
from evalarc_report.runner.ledger import Ledger
from evalarc_report.runner.plan import Plan
from evalarc_report.runner.probes import chosen_probes
from evalarc_report.runner.rows import AttemptRow, JudgmentRow
from evalarc_report.runner.seats import Seats


class Job(NamedTuple):
    """The cases, seats and settings of one `judge` run."""

    cases: Sequence[Case]
    seats: Seats
    output: Path
    repeats: int
    probes: Sequence[str]
    sandbox: Sandbox | None
    """None leaves the counterexamples alone."""
    retry_errors: bool


class Collection:
    """Works out which calls of a job its folder still lacks. Only `complete` writes."""

    def __init__(self, job: Job) -> None:
        before = folder.saved_state(job.output)
        if before:
            job = job._replace(cases=folder.cases_to_resume(job.output, before, job.cases))
        self._job = job
        keys = [case.key for case in job.cases]
        self.judgments = Ledger(job.output / folder.JUDGMENTS, JudgmentRow, keys)
        self.attempts = Ledger(job.output / folder.COUNTEREXAMPLES, AttemptRow, keys)
        begun = {row.probe for row in self.judgments.rows if row.probe}
        self.probes = chosen_probes(job.probes, begun, job.seats, job.cases)
        if job.retry_errors:
            self.judgments.forget_errors()
            if job.sandbox:
                self.attempts.forget_errors()
        self._state = folder.FolderState(
            cases_sha256=folder.cases_digest(job.cases),
            config_sha256=job.seats.digest(),
            repeats=job.repeats,
            seats=job.seats.digests(job.cases),
            probes={probe.name: probe.digest for probe in self.probes},
        )
        if before:
            folder.check_unchanged(job.output, before, self._state, self.judgments.rows)
        self.plan = Plan(job.cases, job.seats, job.repeats, self.probes)
        self._refuse_unplanned_rows()
        planned = self.plan.calls.items()
        self.calls_due = [call for key, call in planned if not self.judgments.has(*key)]
        self.attempts_due = []
        if job.sandbox:
            self.attempts_due = missing_attempts(job.cases, self.attempts)

    def complete(self, concurrency: int | None, progress: Progress) -> None:
        """Make what is missing. The caller holds the folder with `folder.claimed`.

        Whatever can refuse does so before the first call. Counterexamples run after the last,
        so that no result of theirs exists while a seat votes.
        """
        job = self._job
        engines = Engines(self.attempts_due, job.sandbox or Sandbox())
        if self.calls_due:
            job.seats.check_ready()
        # Rows that are to be made again leave the file before the state lets their seat change.
        # And from here on every row gives the new plan's size, so a kill reads as unfinished.
        self._tidy()
        folder.save_state(job.output, self._state)
        if self.calls_due:
            self._call(concurrency or job.seats.config.concurrency, progress)
            self._tidy()
        if self.attempts_due:
            engines.run(self.attempts, progress)
            self.attempts.rewrite(self.attempts.rows)

    def _call(self, concurrency: int, progress: Progress) -> None:
        def save(answered: Sequence[Answered]) -> None:
            self.judgments.append(self.plan.new_rows(answered))

        job = self._job
        working = {row.judge for row in self.judgments.rows if not row.is_error}
        Caller(
            self.calls_due,
            job.seats,
            concurrency,
            save,
            working=working,
            retry_errors=job.retry_errors,
        ).run(progress)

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

"""One `judge` run over an output folder: what is recorded, what is missing, and making it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalarc_report.model.base import Progress
from evalarc_report.model.case import Case
from evalarc_report.model.seats import Sandbox
from evalarc_report.runner import folder
from evalarc_report.runner.calls import make_calls, missing_calls
from evalarc_report.runner.counterexamples import Engines, missing_attempts
from evalarc_report.runner.ledger import Ledger
from evalarc_report.runner.rows import AttemptRow, JudgmentRow
from evalarc_report.runner.seats import Seats


class Job(NamedTuple):
    """What was asked for."""

    cases: Sequence[Case]
    seats: Seats
    output: Path
    repeats: int
    sandbox: Sandbox | None
    """None leaves the counterexamples alone."""
    retry_errors: bool


class Collection:
    """The job set against its folder. Making one reads the folder and writes nothing."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._state = folder.State(
            cases_sha256=folder.cases_digest(job.cases),
            config_sha256=job.seats.digest(),
            repeats=job.repeats,
        )
        folder.check_resumable(job.output, self._state)
        keys = [case.key for case in job.cases]
        self.judgments = Ledger(job.output / folder.JUDGMENTS, JudgmentRow, keys)
        self.attempts = Ledger(job.output / folder.COUNTEREXAMPLES, AttemptRow, keys)
        if job.retry_errors:
            self.judgments.forget_errors()
            if job.sandbox:
                self.attempts.forget_errors()
        self.calls_due = missing_calls(job.cases, job.seats, job.repeats, self.judgments)
        self.attempts_due = missing_attempts(job.cases, self.attempts) if job.sandbox else []

    def complete(self, concurrency: int | None, progress: Progress) -> None:
        """Make what is missing. The caller holds the folder with `folder.claimed`.

        Whatever can refuse does so before the first call. Counterexamples run after the last,
        so that no result of theirs exists while a seat votes.
        """
        job = self._job
        engines = Engines(self.attempts_due, job.sandbox or Sandbox())
        if self.calls_due:
            job.seats.check_ready()
        folder.save_state(job.output, self._state)
        self._tidy()
        if self.calls_due:
            at_once = concurrency or job.seats.config.concurrency
            make_calls(self.calls_due, job.seats, self.judgments, at_once, progress)
        engines.run(self.attempts, progress)
        self._tidy()

    def _tidy(self) -> None:
        self.judgments.tidy()
        self.attempts.tidy()

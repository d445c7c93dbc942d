"""Choosing an engine for each counterexample, and running it twice."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import clipped, quoted
from evalarc_report.model.base import Progress
from evalarc_report.model.case import Case, CaseKey, Counterexample
from evalarc_report.model.seats import Sandbox
from evalarc_report.runner.containers import engine_answers, run_in_bubblewrap, run_in_image
from evalarc_report.runner.folder import Ledger
from evalarc_report.runner.rows import AttemptRow

ATTEMPTS = (1, 2)
_STAGE = "Running counterexamples"


class Due(NamedTuple):
    """An attempt that has no row yet."""

    case: CaseKey
    counterexample: Counterexample
    attempt: int


def missing_attempts(cases: Sequence[Case], ledger: Ledger[AttemptRow]) -> list[Due]:
    """List the attempts that are not recorded yet. Every counterexample gets two."""
    return [
        Due(case.key, case.counterexample, attempt)
        for case in cases
        for attempt in ATTEMPTS
        if case.counterexample and not ledger.has(case.key, ("", attempt, ""))
    ]


class Engines:
    """The engines that these attempts need. Making one tries each, and refuses if it fails."""

    def __init__(self, attempts: Sequence[Due], sandbox: Sandbox) -> None:
        self._attempts = attempts
        self._sandbox = sandbox
        plain = next((due for due in attempts if not due.counterexample.image), None)
        imaged = next((due for due in attempts if due.counterexample.image), None)
        self._bubblewrap = self._image_engine = ""
        if plain:
            advice = "bubblewrap 0.8 or later (`apt install bubblewrap`; Linux only)"
            self._bubblewrap = _installed(["bwrap"], plain, advice)[0]
            _try_bubblewrap(self._bubblewrap)
        if imaged:
            names = ["docker", "podman"]
            if sandbox.engine:
                names = [sandbox.engine]
            programs = _installed(names, imaged, " or ".join(map(str.capitalize, names)))
            self._image_engine = _first_that_answers(programs)

    def run(self, ledger: Ledger[AttemptRow], progress: Progress) -> None:
        """Make the attempts one at a time, so that none slows another into its time limit."""
        for done, due in enumerate(self._attempts):
            progress(_STAGE, done, len(self._attempts))
            ledger.append([self._attempt(due)])
            progress(_STAGE, done + 1, len(self._attempts))

    def _attempt(self, due: Due) -> AttemptRow:
        if due.counterexample.image:
            engine = Path(self._image_engine).name
            result = run_in_image(self._image_engine, due.counterexample, self._sandbox)
        else:
            engine = "bubblewrap"
            result = run_in_bubblewrap(self._bubblewrap, due.counterexample, self._sandbox)
        fields = {**due.case._asdict(), **result._asdict()}
        return AttemptRow(attempt=due.attempt, engine=engine, **fields)


def _try_bubblewrap(program: str) -> None:
    trial = run_in_bubblewrap(program, Counterexample(command=["true"]), Sandbox())
    if trial.outcome != "passed":
        fix = advise(
            "It needs version 0.8 or later, and user namespaces. Ubuntu 24.04 withholds those "
            "through AppArmor: give bwrap a profile that allows `userns`, or run `sudo sysctl "
            "kernel.apparmor_restrict_unprivileged_userns=0`. Or name an image in each "
            "counterexample, or leave out `--run-counterexamples`."
        )
        said = clipped(" ".join(trial.output.split()), 400)
        raise InputError("bubblewrap", f"it cannot start a container here: {said}", fix)


def _first_that_answers(programs: Sequence[str]) -> str:
    for program in programs:
        if engine_answers(program):
            return program
    names = " and ".join(Path(program).name for program in programs)
    fix = advise(
        "Start the engine, check that you may use it, or leave out `--run-counterexamples`."
    )
    raise InputError(names, "the container engine does not answer to `info`", fix)


def _installed(names: Sequence[str], due: Due, advice: str) -> list[str]:
    if programs := [path for path in map(shutil.which, names) if path]:
        return programs
    raise InputError(
        f"the counterexample of {quoted(due.case.case_id)}",
        "no container engine for it is installed, and it never runs on the host",
        advise("Install {}, or leave out `--run-counterexamples`.", advice),
    )

"""Collecting judgments: the public function that asks each seat about each case."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from pydantic import Field, PrivateAttr

from evalarc_report import limits
from evalarc_report.api.inputs import Inputs, for_labels_among_cases, sources_of
from evalarc_report.api.keywords import for_python, options_from
from evalarc_report.api.reading import StrPath
from evalarc_report.errors import InputError
from evalarc_report.model.base import Frozen, Notice, Progress, no_progress
from evalarc_report.model.case import Case
from evalarc_report.model.command import command, option_words
from evalarc_report.model.options import Options
from evalarc_report.model.seats import Sandbox
from evalarc_report.readers.cases import read_cases
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.runner import folder, function_seat
from evalarc_report.runner.collection import Collection
from evalarc_report.runner.function_seat import JudgeFunction
from evalarc_report.runner.rows import total_cost
from evalarc_report.runner.seats import Seats
from evalarc_report.runner.starter import SETTINGS


class JudgeResult(Frozen):
    """What `judge` did, or in a dry run what it would do."""

    dry_run: bool
    judgments: Path
    counterexamples: Path | None
    """None if no counterexample has run or is due."""
    cases: int
    seats: tuple[str, ...]
    repeats: int
    calls: int
    """Made by this run."""
    already_recorded: int
    errors: int
    """Rows of `judgments` that record a failed call, earlier runs' included."""
    counterexample_runs: int
    """Made by this run."""
    next_command: str
    warnings: tuple[Notice, ...]
    probes: dict[str, int] = Field(default_factory=dict)
    """Each probe of the folder, with how many of `calls` are its."""
    cost_usd: float | None = None
    """Of the rows of `judgments` that have a cost, earlier runs' included."""
    prompt: str | None = None
    """In a dry run, all that the first seat would be sent about the first case."""
    _labels: tuple[Sequence[Source], Options] = PrivateAttr(default_factory=lambda: ((), Options()))

    def _labels_of_cases(self) -> tuple[Sequence[Source], Options]:
        """Return the files of cases that hold a person's labels, and how they were read."""
        return self._labels

    def __fspath__(self) -> str:
        """Stand for the file of judgments, so that `audit` takes this result as it is."""
        return str(self.judgments)


def collect(
    cases: Inputs,
    config: StrPath | JudgeFunction | Mapping[str, JudgeFunction] = "judges.toml",
    output: StrPath | None = None,
    *,
    repeats: int = 1,
    probes: str | Sequence[str] = (),
    run_counterexamples: bool | Sandbox = False,
    dry_run: bool = False,
    retry_errors: bool = False,
    concurrency: int | None = None,
    timeout: float | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    evaluators: str | Sequence[str] = (),
    format: str | None = None,
    encoding: str | None = None,
    rows: str | None = None,
    source_root: StrPath = ".",
    progress: Progress = no_progress,
    on_warning: Callable[[Notice], None] = lambda notice: None,
) -> JudgeResult:
    """Ask each seat of `config` about each case `repeats` times, resuming what `output` holds.

    The arguments are the options of the `judge` command; a `Sandbox` in place of True sets the
    counterexamples' limits. `on_warning` hears of doubtful cases before any call is paid for.

    `config` may also be a function that judges one case, or a dict of them by name. `output` is
    by default `judgments`, or for functions a new folder such as `judgments-2`.

    The function may be plain or async. Each parameter receives, as text, the field or column of
    its name, as in `def mine(input, output)`. A single parameter with another name, such as
    `case`, receives the whole case as a dict. It is never given a column of your own labels.

    It may return True or False, a score, a label, a pair of one of those and an explanation, or a
    dict such as `{"passed": True, "explanation": "..."}`. For two answers it returns "A", "B" or
    "tie". An exception, or None, is saved as a missing verdict and never as a reject.

    Give the result to `audit`, which also uses a column of `cases` such as `human` as your labels.
    """
    if not 1 <= repeats <= limits.RUNS:
        raise InputError("--repeats", f"found {repeats}", f"Give 1 to {limits.RUNS:,}.")
    if isinstance(config, str | os.PathLike):
        seats, default = Seats(Path(config), None, timeout, concurrency), Path("judgments")
    else:
        functions = function_seat.by_name(config)
        settings = function_seat.config_of(functions)
        seats = Seats(Path(function_seat.WHERE), settings, timeout, concurrency, functions)
        # A function can change with the variables that it reads, so it resumes only on request.
        default = _new_folder("judgments")
    place = default if output is None else Path(output)
    keywords = {"evaluators": evaluators, "format": format, "encoding": encoding, "rows": rows}
    reading = options_from(None, {"columns": dict(columns or {}), **keywords})
    sources = sources_of(cases, "cases")
    found, warnings = cases_for(seats, sources, reading, Path(source_root))
    for notice in warnings:
        on_warning(notice)
    if run_counterexamples is True:
        run_counterexamples = Sandbox()
    sandbox = run_counterexamples or None
    names = [probes] if isinstance(probes, str) else probes
    with nullcontext() if dry_run else folder.claimed(place):
        done = Collection(found, seats, place, repeats, names, sandbox, retry_errors)
        if not dry_run:
            done.complete(progress)
            for notice in done.notices():
                on_warning(notice)
                warnings.append(notice)
    labels = sources if _are_labelled(found, len(sources)) else []
    return _result(done, repeats, dry_run, warnings, labels, reading)


judge = for_python(collect, "judge")


def cases_for(
    seats: Seats, sources: Sequence[Source], reading: Options, source_root: Path = Path()
) -> tuple[Sequence[Case], list[Notice]]:
    """Read the cases, and refuse those that a seat cannot be shown. Return any warnings too."""
    context = Context(reading)
    cases = read_cases(sources, source_root, context, seats.named_columns())
    seats.check_cases(cases)
    return cases, context.notices


def _are_labelled(cases: Sequence[Case], files: int) -> bool:
    """Whether each file of these cases has a column of a person's labels."""
    labelled = [any(column.is_persons for column in case.columns) for case in cases]
    return any(labelled) if files == 1 else all(labelled)


def _new_folder(name: str) -> Path:
    """Return a folder of this name, numbered if there is one already."""
    folders = (Path(name if n == 1 else f"{name}-{n}") for n in itertools.count(1))
    return next(each for each in folders if not each.exists())


def _result(
    done: Collection,
    repeats: int,
    dry_run: bool,
    warnings: list[Notice],
    labels: Sequence[Source],
    reading: Options,
) -> JudgeResult:
    names = tuple(seat.name for seat in done.seats.config.seat)
    attempts = None
    if done.attempts_due or done.attempts.rows:
        attempts = done.attempts.path
    of_probes = Counter(call.probe.name for call in done.calls_due if call.probe)
    files = [Path(source.shown) for source in labels if source.typed]
    result = JudgeResult(
        dry_run=dry_run,
        judgments=done.judgments.path,
        counterexamples=attempts,
        cases=len(done.cases),
        seats=names,
        repeats=repeats,
        calls=len(done.calls_due),
        already_recorded=len(done.plan.calls) - len(done.calls_due),
        errors=sum(row.is_error for row in done.judgments.rows),
        counterexample_runs=len(done.attempts_due),
        next_command=_next_command(done, attempts, files, reading),
        warnings=tuple(warnings),
        probes={probe.name: of_probes[probe.name] for probe in done.probes},
        cost_usd=total_cost(row.cost_usd for row in done.judgments.rows),
        prompt=done.seats.redact(done.seats.message(names[0], done.cases[0])) if dry_run else None,
    )
    result._labels = labels, reading
    return result


def _next_command(
    done: Collection, attempts: Path | None, labels: Sequence[Path], reading: Options
) -> str:
    """Return the report command that suits these rows, with any settings beside the config."""
    words: list[str | Path] = [done.judgments.path]
    for each in labels:
        words += ["--labels", each]
    if labels:
        words += option_words(for_labels_among_cases(Options(), reading), Options.model_fields)
    if attempts is not None:
        words += ["--counterexamples", attempts]
    settings = done.seats.path.with_name(SETTINGS)
    if settings.is_file() and settings.parent.resolve() != Path.cwd().resolve():
        words += ["--config", settings]
    if (free := _new_folder("report")).name != "report":
        words += ["-o", free]
    has_claims = any(case.subject.claim is not None for case in done.cases)
    return command("panel" if has_claims else "audit", *words)

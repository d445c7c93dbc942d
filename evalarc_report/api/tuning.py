"""`tune`: search for a better rubric, and score it on cases that its writer never saw."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from evalarc_report.api import output as report_files
from evalarc_report.api.inputs import Extras, Inputs, for_labels_among_cases, make, sources_of
from evalarc_report.api.judging import cases_for
from evalarc_report.api.keywords import for_python, options_from
from evalarc_report.api.reading import StrPath
from evalarc_report.api.report import PublicReport
from evalarc_report.api.tuning_cases import (
    FEWEST_TO_LEARN_FROM,
    SplitCases,
    key_of,
    quotes_a_case,
    split_cases,
)
from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.base import Notice, Progress, no_progress
from evalarc_report.model.command import command, option_words
from evalarc_report.model.keywords import Keywords
from evalarc_report.model.options import CASE_OPTIONS, SCORING_OPTIONS, Options, changed
from evalarc_report.model.seats import JudgeConfig
from evalarc_report.model.tuning import Graded, TuningRound, TuningVerdict
from evalarc_report.runner import folder
from evalarc_report.runner.rubric import config_with
from evalarc_report.runner.seats import Seats, load_config, sha256_of
from evalarc_report.runner.tuning import (
    OutOfCalls,
    Replies,
    Search,
    SearchResult,
    Task,
    rounds_text,
)
from evalarc_report.runner.tuning_calls import Budget, TuningCalls, TuningState, saved_state

_CONFIG = "judges.toml"
_MOST_TO_LEARN_FROM = 200
_FOR_RETRIES = 0.05


@dataclass(frozen=True, kw_only=True)
class TuneResult:
    """What `tune` did, or in a dry run the most that it would do."""

    dry_run: bool
    test_cases: int
    learning_cases: int
    calls: int
    """Sent by this run, retries included."""
    earlier_calls: int
    """Sent by earlier runs into the same folder."""
    cost_usd: float | None
    """Of the folder's calls whose cost is known. In a dry run, an estimate for `calls`."""
    warnings: tuple[Notice, ...]
    verdict: TuningVerdict | None = None
    rubric: str | None = None
    """The best one found, which is the old one if none did better."""
    rounds: tuple[TuningRound, ...] = ()
    config: Path | None = None
    page: Path | None = None
    report: PublicReport | None = None
    next_command: str | None = None
    """Judges every case with the new rubric, if that is better."""


def run_tuning(
    cases: Inputs,
    labels: Inputs | None = None,
    config: StrPath = "judges.toml",
    output: StrPath = "tuning",
    *,
    options: Options | None = None,
    writer: str | None = None,
    max_calls: int | None = None,
    dry_run: bool = False,
    concurrency: int | None = None,
    timeout: float | None = None,
    progress: Progress = no_progress,
    on_warning: Callable[[Notice], None] = lambda notice: None,
    **keywords: Unpack[Keywords],
) -> TuneResult:
    """Have `writer` rewrite the judge's rubric, and score the best one on a test set.

    The arguments are the options of the `tune` command. Without `labels`, the rulings are a column
    of `cases`. `config` is never changed, and a run resumes what `output` holds.
    """
    options, output = options_from(options, keywords), Path(output)
    if unused := changed(options).keys() - {*CASE_OPTIONS, *SCORING_OPTIONS, "judges"}:
        raise InputError(min(unused), "tune does not use this option", "Leave it out.")
    seats = Seats(Path(config), _judge_to_tune(Path(config), options.judges), timeout, concurrency)
    if seats.path.resolve().is_relative_to(output.resolve()):
        fix = advise("Choose a new folder with `--output`, so that it is not overwritten.")
        raise InputError(str(output), f"this folder holds the config {seats.path}", fix)
    if isinstance(cases, Iterator):
        cases = list(cases)  # They may be read again, for their rulings.
    scoring = _only(options, SCORING_OPTIONS)
    split = _read(cases, labels, seats, _only(options, CASE_OPTIONS), scoring)
    for notice in split.warnings:
        on_warning(notice)
    digest = _digest(split, seats)
    saved_state(output, digest)  # Refuses a folder of other files before the lock is put in it.
    with nullcontext() if dry_run else folder.claimed(output):
        state = saved_state(output, digest) or _new_state(digest, split, max_calls)
        split = split._replace(learning=split.learning[: state.learning_cases])
        learning, test = ([each.case for each in own] for own in (split.learning, split.test))
        budget = Budget(output, max_calls)
        calls = TuningCalls(seats, writer, learning, test, state, budget, progress)
        run = _Run(calls, split, scoring)
        most, cost = calls.most_calls()
        planned = TuneResult(
            dry_run=dry_run,
            test_cases=len(test),
            learning_cases=len(learning),
            calls=most,
            earlier_calls=budget.spent,
            cost_usd=cost,
            warnings=tuple(split.warnings),
        )
        if dry_run:
            return planned
        result = run.complete(planned, on_warning)
    if result.verdict == "better":
        return replace(result, next_command=_next_command(cases, output / _CONFIG, options))
    return result


tune = for_python(run_tuning, "tune")


def _only(options: Options, names: Iterable[str]) -> Options:
    return Options.model_validate({name: getattr(options, name) for name in names})


def _judge_to_tune(path: Path, names: Sequence[str]) -> JudgeConfig:
    """Return the config with only the seat that has a prompt, or the one that `--judge` names."""
    config = load_config(path)
    having = [seat for seat in config.seat if seat.prompt is not None]
    if not having:
        fix = "Give a seat with a base_url and a prompt; `evalarc-report init` writes one."
        raise InputError(str(path), "no seat has a prompt to tune", fix)
    chosen = [seat for seat in having if not names or seat.name in names]
    if len(chosen) != 1 or len(names) > 1:
        found = f"the seats with a prompt are {listed(quoted(seat.name) for seat in having)}"
        raise InputError(str(path), found, advise("Name the one to tune with `--judge NAME`."))
    return config.model_copy(update={"seat": chosen, "probe": []})


def _read(
    inputs: Inputs, labels: Inputs | None, seats: Seats, reading: Options, scoring: Options
) -> SplitCases:
    cases, warnings = cases_for(seats, sources_of(inputs, "cases"), reading)
    if labels is None:
        if not any(column.is_ruling for column in cases[0].columns):
            fix = advise("Add `--labels FILE`, or a column of your own labels beside the answers.")
            raise InputError("tune", "there are no rulings to tune on", fix)
        labels, scoring = inputs, for_labels_among_cases(scoring, reading)
    shared = {"evaluators": reading.evaluators, "encoding": reading.encoding}
    split = split_cases(cases, labels, seats, scoring.model_copy(update=shared))
    return split._replace(warnings=[*warnings, *split.warnings])


def _digest(split: SplitCases, seats: Seats) -> str:
    cases = [each.case for each in (*split.learning, *split.test)]
    rulings = sorted(map(sha256_of, split.ruling_rows()))
    return sha256_of([folder.cases_digest(cases), seats.digests(cases), rulings])


def _new_state(digest: str, split: SplitCases, max_calls: int | None) -> TuningState:
    """Choose how many cases to learn from: no more than leave room for two new rubrics."""
    most = _MOST_TO_LEARN_FROM
    if max_calls is not None:
        affordable = (int(max_calls * (1 - _FOR_RETRIES)) - 2 * len(split.test) - 2) // 3
        most = min(most, max(affordable, FEWEST_TO_LEARN_FROM))
    return TuningState(digest=digest, learning_cases=min(most, len(split.learning)))


class _Run:
    """One run over an output folder. Only `complete` writes or calls."""

    def __init__(self, calls: TuningCalls, split: SplitCases, options: Options) -> None:
        self._calls = calls
        self._split = split
        # The rulings are written anew, under the usual headers and with their sets named.
        self._options = options.model_copy(update={"label_columns": {}, "holdout": None})
        self._old = calls.slot.rubric
        self._config = calls.seats.path.read_text("utf-8-sig")
        config_with(self._config, calls.slot.seat_with(f"{self._old}."), calls.seats.path)
        if not calls.budget.allows(calls.fewest_calls()):
            raise calls.short_of_calls()

    def complete(self, planned: TuneResult, on_warning: Callable[[Notice], None]) -> TuneResult:
        """Search, score the old and the best rubric on the test set, and write the files."""
        calls = self._calls
        calls.seats.check_ready()
        calls.save()
        try:
            found = calls.state.result or self._search()
            if found.rubric != self._old:
                calls.save(result=found)
            judged = {}
            for rubric, name in {found.rubric: "new", self._old: "old"}.items():
                calls.stage = f"Scoring the {name} rubric on the test set"
                judged[rubric] = calls.judge(rubric, [*calls.learning, *calls.test])
        except OutOfCalls:
            raise calls.short_of_calls() from None
        config = calls.output / _CONFIG
        text = config_with(self._config, calls.slot.seat_with(found.rubric), calls.seats.path)
        folder.replace_file(config, [text.encode()])
        report, page = self._report(found, judged)
        made, later = calls.budget.spent - planned.earlier_calls, list(report.warnings)
        if not made and not found.ran_out_of_calls:
            message = advise(
                "The run in {} is finished, so this repeats its result and makes no call. To start "
                "another, choose a new folder with `--output` (-o).",
                calls.output,
            )
            later.append(Notice(code="tuning_finished", message=message))
        for notice in later:
            on_warning(notice)
        return replace(
            planned,
            calls=made,
            cost_usd=calls.cost(),
            warnings=(*planned.warnings, *later),
            verdict=report.result("tuning").verdict,
            rubric=found.rubric,
            rounds=found.rounds,
            config=config,
            page=page,
            report=report,
        )

    def _search(self) -> SearchResult:
        calls, split = self._calls, self._split
        quotes = partial(quotes_a_case, ruled=[*split.learning, *split.test])
        names = calls.seats.endpoints[0].prompt.names
        calls.budget.reserved = len(calls.due(self._old, calls.test)) + len(split.test)
        try:
            task = Task(calls.slot, names, calls.learning, self._graded, quotes)
            return Search(task, calls).run()
        finally:
            calls.budget.reserved = 0

    def _graded(self, replies: Replies) -> list[Graded]:
        """Set replies beside their rulings as a report does, by the same pass rule and vote."""
        rows = [row.as_saved() for row in self._calls.rows(self._old, replies)]
        rulings = self._split._replace(test=()).ruling_rows()
        calibration = make("calibration", rows, Extras(rulings), self._options).calibration
        if calibration is None:
            fix = advise("Add `--pass-at-least X` or `--pass-label L`; the run then resumes.")
            raise InputError("tune", "nothing says which of the judge's replies pass", fix)
        cases = {case.key: case for case in self._calls.learning}
        graded = []
        for each in calibration.scored:
            key, own = key_of(each.unit), each.truth.rulings
            if each.target is not None and each.truth.answer is not None:
                given = None if each.answer is None else _word(each.answer)
                notes = tuple(ruling.note for ruling in own if ruling.note)
                kind = next((r.failure_class for r in own if r.failure_class), None)
                reason = replies[key].explanation
                graded.append(
                    Graded(cases[key], _word(each.truth.answer), given, reason, notes, kind)
                )
        return graded

    def _report(
        self, found: SearchResult, judged: Mapping[str, Replies]
    ) -> tuple[PublicReport, Path]:
        """Write the judgments and a report on them, with the old rubric's as its baseline."""
        output, options = self._calls.output, self._options

        def saved(name: str, rows: Iterable[Mapping[str, object]]) -> Path:
            folder.replace_file(output / name, (json.dumps(row).encode() + b"\n" for row in rows))
            return output / name

        def judgments(name: str, rubric: str) -> Path:
            return saved(name, (row.as_saved() for row in self._calls.rows(rubric, judged[rubric])))

        rulings, baseline = saved("rulings.jsonl", self._split.ruling_rows()), None
        if found.rubric != self._old:
            old = make("calibration", judgments("old.jsonl", self._old), Extras(rulings), options)
            baseline = report_files.write(old, output / "old-report", overwrite=True).page
        notes = output / "rounds.md"
        folder.replace_file(notes, [rounds_text(found, len(self._calls.learning)).encode()])
        extras = Extras(rulings, None, baseline, notes)
        report = make("tuning", judgments(folder.JUDGMENTS, found.rubric), extras, options)
        return report, report_files.write(report, output / "report", overwrite=True).page


def _word(answer: Answer) -> str:
    if isinstance(answer, bool):
        return "pass" if answer else "reject"
    return answer


def _next_command(inputs: Inputs, config: Path, options: Options) -> str | None:
    """Return the command that judges every case by the new rubric, if the cases are in files."""
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    paths = [Path(each) for each in given if isinstance(each, str | Path)]
    if not paths:
        return None
    output, reading = config.with_name("all-cases"), option_words(options, CASE_OPTIONS)
    return command("judge", *paths, "--config", config, "-o", output, *reading)

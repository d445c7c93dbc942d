"""Every command that a page, a summary or the terminal tells the user to run.

Each runs as printed, in a POSIX shell, from the folder in which the report was built. A report
may be published, so it names a file outside that folder as `PATH/TO/name`. `what_to_supply` says
so to the reader, and `with_real_paths` fills the path in for the user's own terminal.
"""

import posixpath
import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from evalarc_report.model.flags import spelled
from evalarc_report.model.manifest import PROGRAM
from evalarc_report.model.options import CASE_OPTIONS, OUTPUT, Options, changed, flags
from evalarc_report.model.report import COMMANDS, Report, Role

ELSEWHERE = "PATH/TO"
"""Stands for the folder of an input that is not under the working folder."""
REPEATS = 3
"""The fewest runs that have a majority."""
RULED_REPORT = "ruled-report"

_FOR_ANY_JUDGE = (
    "pass_at_least", "pass_at_most", "pass_labels", "scale", "label_columns", "labels_sampled",
    "missing_values", "holdout", "min_labels", "ship_at", "unsupervised_at", "by", "classes",
    "require", "require_confirmed", "require_consistent_gates", "max_flip_chance", "max_missing",
    "max_bias", "title", "omit_text",
)  # fmt: skip
"""The options that name no judge, run, baseline or column of the saved judgments."""
_JUDGED_TEXTS = ("output", "output_a", "claim")
_JUDGMENTS = "judgments"
_JUDGMENTS_FILE = "judgments.jsonl"


def command(name: str, *words: str | Path) -> str:
    """Write one of our commands. Give each file as a `Path`, so that none is taken for a flag."""
    typed = [argument(word) if isinstance(word, Path) else word for word in words]
    return shlex.join([PROGRAM, name, *typed])


def argument(path: str | Path) -> str:
    """Return the path in a form that is not taken for a flag."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def command_line(
    report: Report,
    name: str | None = None,
    extra: Sequence[str] = (),
    less: Collection[str] = (),
    output: str = "next-report",
) -> str:
    """Write the command that builds this report again, or another report on the same inputs.

    It leaves out the options named in `less`, and those that only dress the page. It writes to
    `free_folder(report, output)`, and can be run twice.
    """
    name = name or COMMANDS[report.lead]
    words = [*_paths(report, "judgments"), *_paths(report, "decisions"), *_sides(report)]
    for each in report.inputs:
        if each.role in ("labels", "counterexamples"):
            pair = [f"--{each.role}", argument(each.path)]
            if words[-2:] != pair:  # The files of one folder have one path.
                words += pair
    if baseline := _paths(report, "baseline"):
        words += ["--baseline", baseline[0]]
    wanted = [
        key
        for key, flag in flags()
        if (flag.group != OUTPUT or key in ("omit_text", "names", "title"))
        and name in flag.commands
        and key not in less
    ]
    words += option_words(report.options, wanted)
    return command(name, *words, *extra, "-o", free_folder(report, output), "--overwrite")


def rulings_file(report: Report) -> str:
    """Name the file in which the page saves rulings, so that it replaces none of the inputs."""
    taken = {each.name.rpartition("/")[2].casefold() for each in report.inputs}
    names = chain(["rulings.csv"], (f"rulings-{number}.csv" for number in count(2)))
    return next(name for name in names if name not in taken)


def free_folder(report: Report, name: str) -> str:
    """Return this folder name, numbered if the report's baseline or another input lies there."""
    taken = {each.path.partition("/")[0] for each in report.inputs}
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(each for each in names if each not in taken)


def option_words(options: Options, names: Collection[str]) -> list[str]:
    """Spell out those of the named options that differ from their defaults."""
    given = changed(options)
    words: list[str] = []
    for key, flag in flags():
        if key in given and key in names:
            words += spelled(flag, given[key])
    return words


def judge_cases(
    cases: Sequence[str | Path],
    reading: Options,
    repeats: int = REPEATS,
    probed: bool = False,
    config: Path | None = None,
    output: Path | None = None,
) -> str:
    """Write the `judge` command for these files of cases."""
    words: list[str | Path] = [*map(argument, cases), "--repeats", str(repeats)]
    if probed:
        words += ["--probe", "all"]
    if config is not None:
        words += ["--config", config]
    if output is not None:
        words += ["-o", output]
    return command("judge", *words, *option_words(reading, CASE_OPTIONS))


def judge_again(report: Report, probed: bool) -> tuple[str | None, str, str]:
    """Write the `init`, `judge` and `audit` that judge a report's cases again.

    A folder that `judge` wrote is resumed, so that no call is paid for twice, and needs no `init`.
    The `audit` keeps this report's labels and options.
    """
    cases, options = _paths(report, "judgments"), report.options
    repeats = max(REPEATS, *(len(series.runs) for series in report.judgments.series))
    if folder := _folder_that_judge_wrote(report):
        output = None if folder == _JUDGMENTS else Path(folder)
        judge = judge_cases(cases, options, repeats, probed, output=output)
        return None, judge, command_line(report, "audit")
    init = command("init", *cases, *option_words(options, CASE_OPTIONS))
    return init, judge_cases(cases, options, repeats, probed), _audit_of_new_judgments(report)


def _audit_of_new_judgments(report: Report) -> str:
    earlier = report.inputs_with("judgments")
    judgments = earlier[0]._replace(path=f"{_JUDGMENTS}/{_JUDGMENTS_FILE}")
    labels = report.inputs_with("labels") or [
        each._replace(role="labels") for each in earlier if each.layout and each.layout.has_people
    ]
    inputs = [judgments, *labels, *report.inputs_with("counterexamples")]
    less = [key for key, _ in flags() if key not in _FOR_ANY_JUDGE]
    return command_line(replace(report, inputs=inputs), "audit", less=less)


def has_judged_text(report: Report) -> bool:
    """Return whether the inputs hold what was judged, without which it cannot be judged again."""
    return any(name in each.texts for each in report.judgments.subjects for name in _JUDGED_TEXTS)


def what_to_supply(line: str) -> str:
    """Say what the reader must fill in before this command runs. Usually that is nothing."""
    if f"{ELSEWHERE}/" not in line:
        return ""
    return f"Replace {ELSEWHERE} with the folder that holds each file."


def with_real_paths(text: str, report: Report) -> str:
    """Fill in the paths that a report leaves out, in text that only the user's terminal shows."""
    for each in sorted(report.inputs, key=lambda each: -len(each.path)):
        if each.path.startswith(f"{ELSEWHERE}/") and each.original.typed:
            real = argument(each.original.typed)
            text = text.replace(shlex.quote(each.path), shlex.quote(real))
    return text


def _paths(report: Report, role: Role) -> list[str]:
    return list(dict.fromkeys(argument(each.path) for each in report.inputs_with(role)))


def _sides(report: Report) -> list[str]:
    """Name each side of a comparison by one file or folder, which is all that `compare` takes."""
    sides = [paths for role in ("before", "after") if (paths := _paths(report, role))]
    for name in report.side_names:
        sides.append([each.path for each in report.inputs if each.side == name])
    return [argument(posixpath.commonpath(paths)) or f"{ELSEWHERE}/folder" for paths in sides]


def _folder_that_judge_wrote(report: Report) -> str | None:
    first = report.inputs_with("judgments")[0]
    if first.name != _JUDGMENTS_FILE or first.path.startswith(f"{ELSEWHERE}/"):
        return None
    if not all(series.identity.version for series in report.judgments.series):
        return None  # `judge` gives every row a version, so this file only has the same name.
    return first.path.removesuffix(_JUDGMENTS_FILE).removesuffix("/") or None

"""Tables of flags in the form that Typer reads, and the typed flags read back into `Options`."""

# ruff: noqa: E501 - the table of flags reads best with one flag a line

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import wraps
from itertools import permutations
from pathlib import Path
from typing import Any, TypeAlias

import typer
from pydantic import ValidationError

from evalarc_report.errors import InputError
from evalarc_report.formatting import advice, quoted, value_text
from evalarc_report.model import options as declared
from evalarc_report.model.flags import REPEATABLE, parsed
from evalarc_report.model.options import (
    CASE_OPTIONS,
    EVERY_EVALUATOR,
    EVERY_REPORT,
    GATES,
    OUTPUT,
    READING,
    READING_JUDGMENTS,
    READING_TABLES,
    RULINGS,
    SCORING_OPTIONS,
    Flag,
    Options,
)

Command: TypeAlias = Callable[..., None]
FlagTable: TypeAlias = dict[str, tuple[Any, Flag]]
"""Flags with their types, by their names in Python."""


class Engine(StrEnum):
    """The engines that run an image."""

    docker = "docker"
    podman = "podman"


ARGUMENTS: FlagTable = {
    "labels": (list[Path] | None, Flag("--labels FILE", "The owner's rulings; a later file wins.", RULINGS, "many", READING_JUDGMENTS)),
    "counterexamples": (Path | None, Flag("--counterexamples FILE", "Their runs, as `judge` saves them.", RULINGS, "one", ("audit", "panel"))),
    "baseline": (Path | None, Flag("--baseline REPORT", "An earlier report to compare with.", GATES)),
    "output": (Path | None, Flag("--output -o DIR", "A new or empty folder. Default: report.", OUTPUT, "one", EVERY_REPORT)),
    "overwrite": (bool, Flag("--overwrite", "Replace a folder that this program wrote.", OUTPUT, "switch", EVERY_REPORT)),
    "notes": (Path | None, Flag("--notes FILE.md", "Markdown to show on the page.", OUTPUT, "one", EVERY_REPORT)),
    "open": (bool, Flag("--open", "Open the page when done.", OUTPUT, "switch", EVERY_REPORT)),
    "json": (bool, Flag("--json", "Print JSON even on a terminal.", OUTPUT, "switch", EVERY_REPORT)),
    "junit": (Path | None, Flag("--junit FILE", "Also write JUnit XML.", OUTPUT, "one", EVERY_REPORT)),
    "config": (Path | None, Flag("--config FILE", "Settings, if not evalarc-report.toml or those in pyproject.toml.", READING, "one", READING_TABLES)),
    "dry_run": (bool, Flag("--dry-run", "Show how the inputs would be read, and write nothing.", READING, "switch", READING_TABLES)),
}  # fmt: skip
"""Flags that name files or steer the command, and so are no part of a report's recipe."""

_FILES, _JUDGE, _CALLS = "Files", "The judge", "Calls"
_READING, _CONTAINERS = "Reading the cases", "Counterexamples"
_JSON = bool, ARGUMENTS["json"][1]._replace(group=_FILES)
_PLAIN_JSON = bool, ARGUMENTS["json"][1]._replace(group="Options")
_READING_FLAGS: FlagTable = {
    "columns": (list[str] | None, Flag("--column FIELD=HEADER", "Map a column.", _READING, "pairs")),
    "evaluators": (list[str] | None, Flag("--evaluator NAME", "Keep only this one.", _READING, "many")),
    "format": (str | None, Flag("--format NAME", "Override detection.", _READING)),
    "encoding": (str | None, Flag("--encoding NAME", "If not UTF-8, UTF-16 or Windows-1252.", _READING)),
    "rows": (str | None, Flag("--rows PATH", "Where the table lies in a JSON document.", _READING)),
}  # fmt: skip
_OWN_FLAGS: dict[str, FlagTable] = {
    "init": {
        "rubric": (str | None, Flag("--rubric TEXT", "What a good answer must do.", _JUDGE)),
        "base_url": (str | None, Flag("--base-url URL", "An OpenAI-compatible server. No default.", _JUDGE)),
        "model": (str | None, Flag("--model NAME", "The model on that server.", _JUDGE)),
        "api_key_env": (str | None, Flag("--api-key-env NAME", "The variable that holds its key, if any.", _JUDGE)),
        "output": (Path | None, Flag("--output -o DIR", "Where to write. Default: the working folder.", _FILES)),
        "json": _JSON,
        **_READING_FLAGS,
    },
    "judge": {
        "config": (Path | None, Flag("--config FILE", "The seats, as TOML. Default: judges.toml.", _FILES)),
        "output": (Path | None, Flag("--output -o DIR", "Where to write or resume. Default: judgments.", _FILES)),
        "json": _JSON,
        "repeats": (int | None, Flag("--repeats N", "Ask each seat N times a case. Default: 1.", _CALLS)),
        "probes": (list[str] | None, Flag("--probe NAME", "Also show each case another way: swap, pad, format, inject, control-empty, control-mismatch, or all that suit the cases.", _CALLS, "many")),
        "dry_run": (bool, Flag("--dry-run", "Count the calls, show one prompt, and make none.", _CALLS, "switch")),
        "retry_errors": (bool, Flag("--retry-errors", "Redo what ended in an error.", _CALLS, "switch")),
        "concurrency": (int | None, Flag("--concurrency N", "Calls at once, in place of the config's.", _CALLS)),
        "timeout": (float | None, Flag("--timeout SECONDS", "For a call, in place of each seat's.", _CALLS)),
        **_READING_FLAGS,
        "source_root": (Path | None, Flag("--source-root DIR", "The project that a SARIF file describes. Default: the working folder.", _READING)),
        "run_counterexamples": (bool, Flag("--run-counterexamples", "Run each twice, in a container.", _CONTAINERS, "switch")),
        "engine": (Engine | None, Flag("--engine", "For those that name an image.", _CONTAINERS)),
        "seconds": (float | None, Flag("--counterexample-timeout SECONDS", "For each run. Default: 60.", _CONTAINERS)),
        "memory": (int | None, Flag("--counterexample-memory MIB", "For each run. Default: 1024.", _CONTAINERS)),
    },
    "tune": {
        "labels": (list[Path] | None, Flag("--labels FILE", "Your rulings, unless they are a column of the cases.", _FILES, "many")),
        "config": (Path | None, Flag("--config FILE", "The judge, which is never changed. Default: judges.toml.", _FILES)),
        "output": (Path | None, Flag("--output -o DIR", "Where to write or resume. Default: tuning.", _FILES)),
        "json": _JSON,
        "writer": (str | None, Flag("--writer MODEL", "The model that writes rubrics, on the judge's server. Default: the judge's.", _CALLS)),
        "max_calls": (int | None, Flag("--max-calls N", "Never send more, counting the writer, retries and earlier runs.", _CALLS)),
        "dry_run": (bool, Flag("--dry-run", "Give the most calls and their cost, and make none.", _CALLS, "switch")),
        "concurrency": (int | None, Flag("--concurrency N", "Calls at once, in place of the config's.", _CALLS)),
        "timeout": (float | None, Flag("--timeout SECONDS", "For a call, in place of the seat's.", _CALLS)),
        "judges": (list[str] | None, Flag("--judge NAME", "The seat to tune, if several have a prompt.", _CALLS)),
    },
    "site": {
        "output": (Path | None, Flag("--output -o DIR", "A new folder, or a site to add to. Default: site.", "Options")),
        "title": (str | None, Flag("--title TEXT", "The index's title. Kept for later runs.", "Options")),
        "names": (list[str] | None, Flag("--name NAME", "Publish at reports/NAME/. One for each REPORT.", "Options")),
        "overwrite": (bool, Flag("--overwrite", "Replace the site's report of the same name.", "Options", "switch")),
        "json": _PLAIN_JSON,
    },
    "verify": {"json": _PLAIN_JSON},
    "trace-stability-verify": {"json": _PLAIN_JSON},
}  # fmt: skip
"""The flags of the commands that build no report, by the names of their functions' arguments."""

HELP_ALL = "--help-all"
_EVERYDAY = ("pass_at_least", "pass_at_most", "pass_labels", "labels", "labels_sampled", "by", "output", "overwrite", "open", "omit_text", "columns", "dry_run")  # fmt: skip
_IN_HELP = {
    "audit": ("holdout", "baseline", "require", "max_flip_chance", "max_bias"),
    "compare": ("names", "unpaired", "max_regression", "junit"),
    "trace-stability": ("baseline", "require_consistent_gates", "max_flip_chance", "max_missing", "max_drift"),
    "calibrate": ("holdout", "baseline", "require", "max_regression", "ship_at"),
    "panel": ("seats", "counterexamples", "require", "junit"),
}  # fmt: skip
"""The flags that a command's `--help` shows besides the everyday ones. The others show them all."""

_RIVALS = (("pass_at_least", "pass_at_most"), ("run", "verdict"), ("omit_text", "embed_inputs"))


def every_flag() -> Iterator[tuple[str, Flag]]:
    """List each flag under its name in Python, group by group."""
    named = [*((name, flag) for name, (_, flag) in ARGUMENTS.items()), *declared.flags()]
    return iter(sorted(named, key=lambda item: declared.GROUPS.index(item[1].group)))


def help_of(name: str, flag: Flag) -> str:
    """Return the flag's help, with its default."""
    sentences = [flag.help]
    default = None
    if name in Options.model_fields:
        default = Options.model_fields[name].default
    if flag.form == "one" and default not in (None, ()):
        sentences.append(f"Default: {value_text(default)}.")
    if flag.form in REPEATABLE:
        sentences.append("Repeatable.")
    return " ".join(sentences)


def flags_of(command: str) -> FlagTable:
    """Return a command's flags. `Options` checks its own, so those are plain text."""
    table = dict(_OWN_FLAGS.get(command, {}))
    for name, flag in every_flag():
        tunes = command == "tune" and name in (*CASE_OPTIONS, *SCORING_OPTIONS)
        if command not in flag.commands and not tunes:
            continue
        if name in ARGUMENTS:
            table[name] = ARGUMENTS[name]
        elif flag.form == "switch":
            table[name] = bool | None, flag
        elif flag.form in REPEATABLE:
            table[name] = list[str] | None, flag
        else:
            table[name] = str | None, flag
    return table


def names_by_spelling(command: str) -> dict[str, str]:
    """Map each way to type one of a command's flags to the flag's name in Python."""
    own = flags_of(command).items()
    return {s: key for key, (_, flag) in own for s in "/".join(flag.spellings).split("/")}


def left_out_of_help(name: str) -> set[str]:
    """Return the names of the flags that only `--help-all` lists."""
    if name not in _IN_HELP:
        return set()
    return flags_of(name).keys() - {*_EVERYDAY, *_IN_HELP[name]}


def for_typer(name: str, command: Command, words: Sequence[str]) -> Command:
    """Give a command's function, which takes `**flags`, its flags in the form that Typer reads.

    Typer builds a validator for every flag, which takes longer than a small report does. So it is
    given only those that were typed, unless --help or an unknown one needs them all.
    """
    own, hidden = flags_of(name), left_out_of_help(name)
    keys = names_by_spelling(name)
    typed = {keys.get(word.partition("=")[0]) for word in words if word.startswith("-")}
    absent = {key: False if kind is bool else None for key, (kind, _) in own.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        command(**absent | given)

    parameters = list(inspect.signature(command).parameters.values())[:-1]
    for key, (kind, flag) in own.items():
        if key in typed or None in typed:
            option = typer.Option(
                absent[key], *flag.spellings, metavar=flag.metavar, help=help_of(key, flag),
                show_default=False, rich_help_panel=flag.group,
                hidden=key in hidden and HELP_ALL not in words,
            )  # fmt: skip
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(key, keyword, default=option, annotation=kind))
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run


def only_given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the flags that were not typed, so that a function's own defaults apply."""
    return {name: value for name, value in flags.items() if value not in (None, [])}


def options_of(flags: Mapping[str, Any]) -> Options:
    """Make `Options` from the flags that were given, laid over any settings from a file."""
    given = {}
    for name, flag in declared.flags():
        if flags.get(name) not in (None, []):
            given[name] = parsed(flag, _valid(flags[name]))
    try:
        return Options.model_validate(_laid_over(flags.get("settings", {}), given))
    except ValidationError as error:
        fault = error.errors()[-1]
        reason = advice(fault["msg"])
        if not fault["loc"]:
            raise InputError("options", reason, "See --help.") from None
        flag = dict(declared.flags())[str(fault["loc"][0])]
        if fault["type"] in ("too_short", "too_long"):
            reason = f"Write {flag.metavar}"
        found = quoted(fault["input"])
        if fault["type"].startswith(("less", "greater")):
            found = found.strip("'")
        raise InputError(flag.spellings[0], f"found {found}", f"{reason}.") from None


def _laid_over(settings: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Merge flags into settings. A flag replaces the same setting and any it contradicts."""
    kept = dict(settings)
    forms = {name: flag.form for name, flag in declared.flags()}
    for name, value in settings.items():
        if forms[name] in ("each", "many_each") and not isinstance(value, dict):
            kept[name] = {EVERY_EVALUATOR: value}
    for rivals in _RIVALS:
        for winner, loser in permutations(rivals, 2):
            if winner in given and isinstance(kept.get(loser), dict):
                kept[loser] = {k: v for k, v in kept[loser].items() if k not in given[winner]}
            elif winner in given:
                kept.pop(loser, None)
    merged = {name: value for name, value in kept.items() if value != {}}
    for name, value in given.items():
        merged[name] = {**kept.get(name, {}), **value} if isinstance(value, dict) else value
    return merged


def _valid(value: Any) -> Any:
    """Spell out an argument's stray bytes, which Python passes as lone surrogates."""
    if isinstance(value, list):
        return [_valid(each) for each in value]
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    return value

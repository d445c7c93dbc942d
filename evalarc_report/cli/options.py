"""Tables of flags in the form that Typer reads, and the typed flags read back into `Options`."""

# ruff: noqa: E501 - the table of flags reads best with one flag a line

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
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
    EVERY_EVALUATOR,
    EVERY_REPORT,
    GATES,
    OUTPUT,
    READING,
    READING_JUDGMENTS,
    READING_TABLES,
    RULINGS,
    Flag,
    Options,
)

Command: TypeAlias = Callable[..., None]
FlagTable: TypeAlias = dict[str, tuple[Any, Flag]]
"""Flags with their types, by their names in Python."""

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
    """Return the flags of a report command. `Options` checks its own, so those are plain text."""
    table: FlagTable = {}
    for name, flag in every_flag():
        if command not in flag.commands:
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


def with_flags(flags: str | FlagTable) -> Callable[[Command], Command]:
    """Mark a function that takes `**flags` as taking these, or those of this report command."""

    def mark(command: Command) -> Command:
        command.takes_flags = flags  # type: ignore[attr-defined]
        return command

    return mark


def left_out_of_help(command: Command) -> set[str]:
    """Return the names of the flags that only `--help-all` lists."""
    name = command.takes_flags  # type: ignore[attr-defined]
    if not isinstance(name, str) or name not in _IN_HELP:
        return set()
    return flags_of(name).keys() - {*_EVERYDAY, *_IN_HELP[name]}


def for_typer(command: Command, words: Sequence[str]) -> Command:
    """Give a marked function its flags in the form that Typer reads.

    Typer builds a validator for every flag, which takes longer than a small report does. So it is
    given only those that were typed, unless --help or an unknown one needs them all.
    """
    flags: str | FlagTable = command.takes_flags  # type: ignore[attr-defined]
    own = flags_of(flags) if isinstance(flags, str) else flags
    keys = {s: key for key, (_, flag) in own.items() for s in "/".join(flag.spellings).split("/")}
    typed = {keys.get(word.partition("=")[0]) for word in words if word.startswith("-")}
    hidden = left_out_of_help(command)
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

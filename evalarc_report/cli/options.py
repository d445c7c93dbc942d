"""The flags of the report commands, each declared once, and their meaning as `Options`."""

# ruff: noqa: E501 - the table of flags reads best with one flag a line

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import typer

from evalarc_report.errors import InputError
from evalarc_report.phrases import advice, quoted

if TYPE_CHECKING:
    from evalarc_report.model.options import Options


class Flag(NamedTuple):
    """One flag. `name` is its field of `Options`, or its argument of the API."""

    name: str
    spellings: str
    kind: Any
    metavar: str | None
    help: str


_MANY = list[str] | None
GROUPS: dict[str, list[Flag]] = {
    "Output": [
        Flag("output", "--output -o", Path | None, "DIR", "A new or empty folder. Default: report."),
        Flag("overwrite", "--overwrite", bool, None, "Replace a folder that this program wrote."),
        Flag("title", "--title", str | None, "TEXT", "The page's title."),
        Flag("notes", "--notes", Path | None, "FILE.md", "Markdown to show on the page."),
        Flag("open", "--open", bool, None, "Open the page when done."),
        Flag("json", "--json", bool, None, "Print JSON even on a terminal."),
        Flag("junit", "--junit", Path | None, "FILE", "Also write JUnit XML."),
        Flag("report_url", "--report-url", str | None, "URL", "The hosted page, for links in summary.md."),
        Flag("embed_inputs", "--embed-inputs/--no-embed-inputs", bool | None, None,
             "Carry the inputs in the page. Default: small trace inputs and tables."),
        Flag("omit_text", "--omit-text", bool, None, "Keep ids, scores and digests only."),
        Flag("external_css", "--external-css", bool, None, "Also write the stylesheet, for Jenkins."),
        Flag("max_page_mb", "--max-page-mb", float | None, "MB", "Drop text past this size. Default: 24."),
    ],
    "Table": [
        Flag("columns", "--column", _MANY, "FIELD=HEADER", "Which column holds a field."),
    ],
    "Reading": [
        Flag("format", "--format", str | None, "NAME", "The inputs' format, in place of detection."),
        Flag("run_columns", "--run-columns", str | None, "A,B,C", "A wide table's columns, one a run."),
        Flag("judges", "--judge", _MANY, "NAME", "Keep only this judge."),
        Flag("evaluators", "--evaluator", _MANY, "NAME", "Keep only this evaluator."),
        Flag("judge_model", "--judge-model", str | None, "NAME", "The model, where inputs lack it."),
        Flag("judge_version", "--judge-version", str | None, "TEXT", "The version, where inputs lack it."),
        Flag("changed_outputs", "--changed-outputs", str | None, "refuse|exclude",
             "For a case whose output differs between runs. Default: refuse."),
    ],
    "Pass or reject": [
        Flag("pass_at_least", "--pass-at-least", _MANY, "[EVALUATOR=]X", "Scores from X up pass."),
        Flag("pass_at_most", "--pass-at-most", _MANY, "[EVALUATOR=]X", "Scores up to X pass."),
        Flag("pass_labels", "--pass-label", _MANY, "[EVALUATOR=]L", "This label passes."),
        Flag("scale", "--scale", _MANY, "[EVALUATOR=]nominal", "The numbers are names, not amounts."),
    ],
    "Rulings and panels": [
        Flag("labels", "--labels", list[Path] | None, "FILE", "The owner's rulings; a later file wins."),
        Flag("label_columns", "--label-column", _MANY, "FIELD=HEADER", "As --column, for the rulings."),
        Flag("labels_sampled", "--labels-sampled", str | None, "random", "The ruled cases were drawn at random."),
        Flag("run", "--run", str | None, "ID", "The run whose verdict counts. Default: the first."),
        Flag("verdict", "--verdict", str | None, "majority", "Count the majority of the runs instead."),
        Flag("min_labels", "--min-labels", int | None, "N", "Fewer give no tier. Default: 20."),
        Flag("ship_at", "--ship-at", float | None, "KAPPA", "The bar to ship. Default: 0.6."),
        Flag("unsupervised_at", "--unsupervised-at", float | None, "KAPPA", "The bar to run unsupervised. Default: 0.8."),
        Flag("seats", "--seat", _MANY, "NAME", "Declare a seat. Default: every judge."),
    ],
    "Counterexamples": [
        Flag("counterexamples", "--counterexamples", Path | None, "FILE", "Their runs, as `judge` saves them."),
    ],
    "Failure classes": [
        Flag("classes", "--classes", str | None, "A,B,C", "Classes to show even at zero."),
    ],
    "Gates for CI": [
        Flag("baseline", "--baseline", Path | None, "REPORT", "An earlier report to compare with."),
        Flag("require_consistent_gates", "--require-consistent-gates", bool, None,
             "Exit 1 on any flip, 2 on any missing judgment."),
        Flag("max_flip_chance", "--max-flip-chance", float | None, "X", "Exit 1 above this share."),
        Flag("max_missing", "--max-missing", float | None, "X", "Exit 2 above this share not assessed."),
        Flag("allow_identical_runs", "--allow-identical-runs", bool, None, "The judge is deterministic."),
        Flag("require", "--require", str | None, "ships|unsupervised", "Exit 1 if kappa is below that bar."),
        Flag("require_confirmed", "--require-confirmed", bool, None, "The interval must clear the bar too."),
    ],
}  # fmt: skip
_FLAGS = {flag.name: flag for group in GROUPS.values() for flag in group}
_NOT_OPTIONS = ("output", "overwrite", "notes", "open", "json", "junit", "labels", "counterexamples", "baseline")  # fmt: skip


def with_flags(*groups: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command that takes `**flags` the flags of these groups, in the form Typer reads."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = list(inspect.signature(command).parameters.values())[:-1]
        added = [_parameter(flag) for group in groups for flag in GROUPS[group]]
        command.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return command

    return decorate


def options_of(flags: Mapping[str, Any]) -> "Options":
    """The flags that were given, as `Options`."""
    from pydantic import ValidationError

    from evalarc_report.model.options import Options

    given = {
        n: _valid(v) for n, v in flags.items() if v not in (None, []) and n not in _NOT_OPTIONS
    }
    for name, value in given.items():
        if name in ("run_columns", "classes"):
            given[name] = [part.strip() for part in value.split(",") if part.strip()]
        elif name in ("columns", "label_columns"):
            given[name] = dict(_field_and_header(text, name) for text in value)
        elif name == "pass_labels":
            given[name] = _by_evaluator(value, "first")
        elif name in ("pass_at_least", "pass_at_most", "scale"):
            given[name] = _one_each(_by_evaluator(value, "last"), name)
    try:
        return Options(**given)
    except ValidationError as error:
        fault = error.errors()[-1]
        reason = advice(fault["msg"])
        if not fault["loc"]:
            raise InputError("options", reason, "See --help.") from None
        flag = _spelling(str(fault["loc"][0]))
        raise InputError(flag, f"found {quoted(fault['input'])}", f"{reason}.") from None


def _parameter(flag: Flag) -> inspect.Parameter:
    repeatable = " Repeatable." * ("list" in str(flag.kind))
    option = typer.Option(
        False if flag.kind is bool else None,
        *flag.spellings.split(),
        metavar=flag.metavar,
        help=flag.help + repeatable,
        show_default=False,
    )
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(flag.name, kind, default=option, annotation=flag.kind)


def _valid(value: Any) -> Any:
    """Python passes an argument's stray bytes as lone surrogates, which no file can hold."""
    if isinstance(value, list):
        return list(map(_valid, value))
    return value.encode("utf-8", "backslashreplace").decode() if isinstance(value, str) else value


def _spelling(name: str) -> str:
    return _FLAGS[name].spellings.split()[0]


def _field_and_header(text: str, name: str) -> tuple[str, str]:
    field, equals, header = text.partition("=")
    if not equals:
        raise InputError(_spelling(name), f"found {quoted(text)}", "Write FIELD=HEADER.")
    return field.strip(), header


def _by_evaluator(texts: Sequence[str], split: Literal["first", "last"]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for text in texts:
        evaluator, equals, value = text.partition("=") if split == "first" else text.rpartition("=")
        values.setdefault(evaluator or "*" if equals else "*", []).append(value if equals else text)
    return values


def _one_each(values: Mapping[str, Sequence[str]], name: str) -> dict[str, str]:
    for evaluator, given in values.items():
        if len(set(given)) > 1:
            found = f"{given[0]} and {given[-1]} are both given for {quoted(evaluator)}"
            raise InputError(_spelling(name), found, "Keep one, or write EVALUATOR=VALUE.")
    return {evaluator: given[0] for evaluator, given in values.items()}

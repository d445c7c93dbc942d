"""From what a caller names, files or rows, to the inputs of a report."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, cast

from evalarc_report.api.reading import Given, StrPath
from evalarc_report.errors import InputError
from evalarc_report.model.options import Options
from evalarc_report.model.report import Role
from evalarc_report.readers import formats
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source, find_sources, open_source


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any:
        """Its headers."""


Inputs: TypeAlias = StrPath | Iterable[StrPath] | Iterable[Mapping[str, object]] | Frame
"""A file or folder, several of them, a table's rows in memory, or a data frame."""


class Extras(NamedTuple):
    """What may be given besides the judgments."""

    labels: Inputs | None = None
    counterexamples: Inputs | None = None
    baseline: StrPath | None = None
    notes: StrPath | None = None


def collect(lead: str, inputs: Inputs, extras: Extras, context: Context) -> list[Given]:
    """List every input with its role: the judgments with their formats, then the rest."""
    others = extra_inputs(lead, extras, context.options)
    if lead == "failures":
        return [_single(inputs, "decisions"), *others]
    # Rulings are often kept in the folder of the judgments, and look like a judgment table.
    taken = {_real(each.source) for each in others}
    found = [s for s in sources_of(inputs, "judgments") if not (s.in_folder and _real(s) in taken)]
    return [*(Given(s, "judgments", name) for s, name in formats.detect(found, context)), *others]


def extra_inputs(lead: str, extras: Extras, options: Options) -> list[Given]:
    """Return the inputs that are not judgments."""
    labels, counterexamples, baseline, notes = extras
    given = []
    if labels is not None:
        given += [Given(source, "labels") for source in sources_of(labels, "labels")]
    if counterexamples is not None:
        given.append(_single(counterexamples, "counterexamples"))
    if baseline is not None:
        from evalarc_report.api.earlier_verdicts import with_earlier_verdicts
        from evalarc_report.readers.baseline import locate

        sections = _compared_sections(lead, options)
        found_there = with_earlier_verdicts(locate(Path(baseline), *sections))
        given += [Given(source, "baseline") for source in found_there]
    if notes is not None:
        given.append(Given(open_source(Path(notes)), "notes"))
    return given


def sources_of(inputs: Inputs, role: Role | Literal["cases"]) -> list[Source]:
    """Return the files that were named, or one made of the rows."""
    if isinstance(inputs, Mapping):
        raise InputError(role, f"found a {type(inputs).__name__}", "Give a list of rows.")
    if hasattr(type(inputs), "columns") and not isinstance(inputs, str | os.PathLike):
        from evalarc_report.readers.memory import source_of_frame

        return [source_of_frame(inputs, f"{role}.jsonl")]
    items = (
        [inputs]
        if isinstance(inputs, str | os.PathLike)
        else list(cast("Iterable[object]", inputs))
    )
    if not items:
        raise InputError(role, "nothing was given", "Give at least one file or row.")
    if all(isinstance(item, str | os.PathLike) for item in items):
        return find_sources([Path(item) for item in cast("list[StrPath]", items)])
    from evalarc_report.readers.memory import source_of_rows

    return [source_of_rows(items, f"{role}.jsonl")]


def _compared_sections(lead: str, options: Options) -> tuple[list[str], list[str]]:
    """Name the sections of a baseline that a command needs, and those that it can use."""
    needed = {"overview": [], "stability": ["stability"]}.get(lead, ["calibration"])
    useful = []
    if lead == "overview" or options.max_drift is not None:
        useful.append("stability")
    if lead == "overview" or options.max_regression is not None:
        useful.append("calibration")
    return needed, useful


def _real(source: Source) -> object:
    if isinstance(source.content, Path):
        return source.content.resolve()
    return source


def _single(inputs: Inputs, role: Role) -> Given:
    sources = sources_of(inputs, role)
    if len(sources) > 1:
        raise InputError(role, f"{len(sources)} files were given", "Give one table.")
    return Given(sources[0], role)

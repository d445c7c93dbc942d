"""Where it changed: the difference within each value of a `--by` field."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import sqrt

from evalarc_report.formatting import counted
from evalarc_report.model.base import Notice
from evalarc_report.model.grid import Target
from evalarc_report.model.judgment import Side
from evalarc_report.model.report import Report
from evalarc_report.model.section import Analysed
from evalarc_report.sections.comparison.types import SIDES, Change, Pair, SliceChange, verdict_of
from evalarc_report.sections.fields import FEWEST_TARGETS, Field, fields_of
from evalarc_report.stats.paired import Paired, mean, paired, z_for

_MOST_VALUES = 100


def sliced(changes: Sequence[Change], report: Report) -> Analysed[list[Change]]:
    """Return the changes with their slices.

    The more slices there are, the wider each interval is.
    """
    groups: list[dict[str, dict[str, list[Pair]]]] = [{} for _ in changes]
    warnings: list[Notice] = []
    for name in dict.fromkeys(report.options.by):
        found = _field(name, report)
        if isinstance(found, Notice):
            warnings.append(found)
            continue
        side, field = found
        value_at = _by_first_cell(report.sides[side].targets, field)
        for own, change in zip(groups, changes, strict=True):
            own[name] = {value: [] for value in field.order}
            for pair in change.pairs:
                if pair.value is not None and (value := value_at[pair.targets(side)[0].start]):
                    own[name][value].append(pair)
    sizes = (len(pairs) for own in groups for field in own.values() for pairs in field.values())
    z = z_for(sum(size >= FEWEST_TARGETS for size in sizes))
    result = [
        replace(change, slices=[s for f, values in own.items() for s in _slices(f, values, z)])
        for change, own in zip(changes, groups, strict=True)
    ]
    return Analysed(result, warnings)


def _field(name: str, report: Report) -> tuple[Side, Field] | Notice:
    """Find a `--by` field, on the old side first, since the new version may affect it."""
    warnings: list[Notice] = []
    for side in SIDES:
        fields, found = fields_of(report.sides[side], [name])
        warnings += found
        if fields and not found:
            if len(fields[0].order) <= _MOST_VALUES:
                return side, fields[0]
            message = (
                f"--by {name} has {counted(len(fields[0].order), 'value')}, and a comparison is "
                f"sliced by at most {_MOST_VALUES}. Name a field that more cases share."
            )
            return Notice(code="slice_field_unique", message=message)
    return next((each for each in warnings if each.code != "slice_field_empty"), warnings[0])


def _by_first_cell(targets: Sequence[Target], field: Field) -> dict[int, str | None]:
    return {target.start: value for target, value in zip(targets, field.values, strict=True)}


def _slices(field: str, groups: Mapping[str, Sequence[Pair]], z: float) -> Iterator[SliceChange]:
    values = {name: [pair.value or 0.0 for pair in pairs] for name, pairs in groups.items()}
    for name, pairs in groups.items():
        if found := paired(values[name], z):
            rest = paired([v for other, own in values.items() if other != name for v in own], z)
            yield SliceChange(
                field=field,
                value=name,
                cases=[pair.case_id for pair in pairs],
                before_rate=mean([pair.old.share or 0.0 for pair in pairs]),
                after_rate=mean([pair.new.share or 0.0 for pair in pairs]),
                found=found,
                rest=rest.estimate if rest else None,
                stands_out=rest is not None and _stands_out(found, rest, z),
            )


def _stands_out(found: Paired, rest: Paired, z: float) -> bool:
    """Whether a slice changed clearly, and clearly further that way than the rest did."""
    verdict = verdict_of(found)
    if verdict == "no_clear_change" or min(found.n, rest.n) < FEWEST_TARGETS:
        return False
    gap = found.estimate - rest.estimate
    reach = z * sqrt(found.variance / (found.n + 2) + rest.variance / (rest.n + 2))
    if verdict == "better":
        return gap > reach
    return gap < -reach

"""Each target's value of each field: as given, or the third that its number falls in."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from evalarc_report.formatting import counted, natural_key
from evalarc_report.model.base import Notice, Number
from evalarc_report.model.grid import Grid
from evalarc_report.model.judgment import Agents

AGENT = "agent"
LENGTH = "length"
FEWEST_TARGETS = 5
"""A slice with fewer is not tested against the rest."""
_MOST_NUMBERS_AS_NAMES = 12
_NUMBER = re.compile(
    r"[+-]?([0-9]{1,15}\.?|[0-9]{0,15}\.[0-9]+([eE][+-]?[0-9]{1,2})?|[0-9][eE]-[0-9]{1,2})"
)
_WHOLE_NUMBER = re.compile(r"([+-]?[0-9]+)\.0*")
_NO_NUMBER = ("n/a", "#n/a", "na", "<na>", "nan", "null", "none", "unknown", "-", "?")
_THIRDS = ("low", "middle", "high")
_LENGTH_THIRDS = ("short", "medium", "long")


class Field(NamedTuple):
    """One way to slice the targets."""

    name: str
    values: Sequence[str | None]
    """For each of the grid's targets; None where it has no value."""
    order: Sequence[str]
    """The distinct values."""
    ranges: Mapping[tuple[str, str], tuple[Number, Number]]
    """Where numbers were cut in thirds: by evaluator and value, the lowest and the highest."""
    built_in: bool = False


def fields_of(grid: Grid, by: Sequence[str]) -> tuple[list[Field], list[Notice]]:
    """Return the `--by` fields that can slice, then the output's length unless one has its name."""
    fields: list[Field] = []
    warnings = []
    metadata = [dict(subject.metadata) for subject in grid.subjects] if by else []
    has_lengths = any(subject.length is not None for subject in grid.subjects)
    for name in dict.fromkeys(by):
        of_subject = [own.get(name) for own in metadata]
        texts = [of_subject[target.subject] for target in grid.targets]
        if not any(texts) and name in Agents._fields:
            texts = [target.agents.named().get(name) for target in grid.targets]
        if any(texts):
            field = _field(grid, name, texts)
            if any(_is_same(field, earlier) for earlier in fields):
                continue
            if field.ranges or not _is_unique(grid, field):
                fields.append(field)
            else:
                warnings.append(_unique(field))
        elif not (name == LENGTH and has_lengths):
            what = "records its output" if name == LENGTH else "has one steady value of it"
            message = f"--by {name} slices nothing: no target {what}."
            warnings.append(Notice(code="slice_field_empty", message=message))
    if has_lengths and all(field.name != LENGTH for field in fields):
        lengths = [grid.subjects[target.subject].length for target in grid.targets]
        fields.append(_in_thirds(grid, LENGTH, lengths, _LENGTH_THIRDS)._replace(built_in=True))
    return fields, warnings


def _field(grid: Grid, name: str, texts: Sequence[str | None]) -> Field:
    """Make a field. Spellings that differ in case, or as `1` and `1.0` do, go by the commonest."""
    counts = Counter(text for text in texts if text)
    keys = {text: _key(text) for text in counts}
    numbers = {text: float(text) for text in counts if _NUMBER.fullmatch(text)}
    is_numeric = all(text in numbers or keys[text] in _NO_NUMBER for text in counts)
    if is_numeric and len(set(numbers.values())) > _MOST_NUMBERS_AS_NAMES:
        return _in_thirds(grid, name, [numbers.get(text or "") for text in texts], _THIRDS)
    commonest: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        commonest.setdefault(keys[text], text)
    spelled: dict[str | None, str] = {text: commonest[key] for text, key in keys.items()}
    order = sorted(commonest.values(), key=natural_key)
    if len(numbers) == len(keys):
        order.sort(key=lambda text: numbers[text])
    return Field(name, [spelled.get(text) for text in texts], order, {})


def _key(text: str) -> str:
    """Return what two spellings of a value share: `2.0` is 2, but `3.10` and `01` may be names."""
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text.casefold()


def _is_same(field: Field, other: Field) -> bool:
    """Return whether one field was named twice, in two spellings."""
    one, another = (re.sub(r"[\s_-]", "", each.name.casefold()) for each in (field, other))
    return one == another and field.values == other.values


def _in_thirds(
    grid: Grid, name: str, numbers: Sequence[Number | None], names: Sequence[str]
) -> Field:
    """Cut the numbers in thirds for each evaluator, since each may judge different outputs."""
    seen: dict[str, Counter[Number]] = {}
    evaluators = [target.series.evaluator for target in grid.targets]
    for (evaluator, number), times in Counter(zip(evaluators, numbers, strict=True)).items():
        if number is not None:
            seen.setdefault(evaluator, Counter())[number] = times
    third_of: dict[tuple[str, Number | None], str] = {}
    ranges: dict[tuple[str, str], tuple[Number, Number]] = {}
    for evaluator, counts in seen.items():
        for number, third in _thirds(counts).items():
            third_of[evaluator, number] = names[third]
            lowest = ranges.get((evaluator, names[third]), (number, number))[0]
            ranges[evaluator, names[third]] = lowest, number
    values = [third_of.get(pair) for pair in zip(evaluators, numbers, strict=True)]
    used = set(third_of.values())
    return Field(name, values, [third for third in names if third in used], ranges)


def _thirds(counts: Mapping[Number, int]) -> dict[Number, int]:
    """Return each number's third, in rising order. Equal numbers go where their middle falls."""
    total, below = sum(counts.values()), 0
    thirds = {}
    for number in sorted(counts):
        thirds[number] = 3 * (2 * below + counts[number]) // (2 * total)
        below += counts[number]
    return thirds


def _is_unique(grid: Grid, field: Field) -> bool:
    """Return whether no two cases share a value."""
    case_with: dict[str, str] = {}
    for target, value in zip(grid.targets, field.values, strict=True):
        if value is not None and case_with.setdefault(value, target.case_id) != target.case_id:
            return False
    return len(set(case_with.values())) > 1


def _unique(field: Field) -> Notice:
    values = counted(len(field.order), "value")
    message = (
        f"--by {field.name} has a different value for every case ({values}), so it makes no "
        "slices. Name a field that cases share, such as a topic or a language."
    )
    return Notice(code="slice_field_unique", message=message)

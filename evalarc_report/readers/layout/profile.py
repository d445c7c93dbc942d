"""Tell what kind of values each column holds, from a few hundred of its cells."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from evalarc_report.formatting import clipped, quoted
from evalarc_report.model import failure_words
from evalarc_report.model.verdict_labels import label_key, pair_label, verdict_of
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.layout import names

Kind: TypeAlias = Literal[
    "empty", "flag", "pair", "rating", "share", "points", "amount", "labels", "names", "prose",
    "object", "objects",
]  # fmt: skip
"""A rating is at most 10, a share at most 1, and points at most 100. Labels are short texts that
recur, and names are short texts that do not. A cell of `objects` holds a list of them."""

NUMBERS = ("rating", "share", "points", "amount")
VERDICT_KINDS = ("flag", "pair", "labels", *NUMBERS)
TEXT_KINDS = ("labels", "names", "prose")

_CELLS = 300
_DEEPEST = 7
_MOST_COLUMNS = 2_000
_NEARLY_ALL = 0.8
_FEW_LABELS = 12
_SHORT_CHARACTERS, _SHORT_WORDS = 60, 4
_NUMBER_IN_A_LABEL = re.compile(r"([0-9]{1,3}(?:\.[0-9]+)?) ?(?:/ ?[0-9]+|[-:(] ?\D+|stars?)")
_CODE = re.compile(r"(\D+)[0-9]+")
_NUMBERED = r"(?:answer|response|output|model|assistant|option|summary|system)"
_SIDES = {
    "A": re.compile(rf"{_NUMBERED}1|first|left|a(wins?|winner|(is)?better)"),
    "B": re.compile(rf"{_NUMBERED}2|second|right|b(wins?|winner|(is)?better)"),
    "tie": re.compile(r"equal|same|both(good|bad)?|neither"),
}


class Profile(NamedTuple):
    """One column, or one path into a column that holds objects."""

    steps: tuple[str, ...]
    """The header, then the keys that lead to the value."""
    kind: Kind
    values: Counter[str]
    """The cells that are not blank, as text. A list of plain values counts item by item."""
    is_list: bool = False

    @property
    def name(self) -> str:
        """What `--column` calls it."""
        return ".".join(self.steps)

    @property
    def key(self) -> str:
        """Its name as `header_key` spells it."""
        return header_key(self.name)

    @property
    def role(self) -> str | None:
        """The field that its header suggests, such as `run_id` for `trial`."""
        return names.role_of(self.steps[-1])

    @property
    def names_the_agent(self) -> bool:
        """Whether it is called `model` or the like, and has several."""
        return self.role == "agent" and len(self.values) > 1

    @property
    def may_be_verdicts(self) -> bool:
        """Whether the values are of a kind that a judge gives, and the column is no id."""
        return self.kind in VERDICT_KINDS and not names.ends_with(self.name, names.ID)

    @property
    def are_numbers(self) -> bool:
        """Whether the values are numbers, as a flag's may be."""
        if self.kind == "flag":
            return any(map(cells.is_number, self.values))
        return self.kind in NUMBERS

    @property
    def are_codes(self) -> bool:
        """Whether the values are one text with different numbers, as `T-17` and `T-18` are."""
        codes = [_CODE.fullmatch(text) for text in self.values]
        return len(codes) > 1 and all(codes) and len({code[1] for code in codes if code}) == 1

    @property
    def examples(self) -> str:
        """A few of its values, for a question."""
        return ", ".join(quoted(clipped(text, 30)) for text, _ in self.values.most_common(3))

    def shares_a_value(self, other: "Profile") -> bool:
        """Whether the two columns have a value in common, in any spelling."""
        return not set(map(label_key, self.values)).isdisjoint(map(label_key, other.values))

    def shares_a_scale(self, other: "Profile") -> bool:
        """Whether a person's column could be held against a judge's."""
        kinds = {self.kind, other.kind}
        return kinds <= {"flag", *NUMBERS} or kinds == {"pair"} or self.shares_a_value(other)


def profiles_of(blocks: Sequence[TableChunk]) -> dict[str, Profile]:
    """Profile every named column of these rows, and every path into those that hold objects."""
    size = sum(len(block.rows) for block in blocks)
    # Every nth row could be the same agent's, so the rows are drawn at random.
    drawn = sorted(random.Random(0).sample(range(size), min(size, _CELLS)))
    headers: dict[str, str] = {}
    columns: dict[str, list[object]] = {}
    start = 0
    for block in blocks:
        offsets = [row - start for row in drawn if start <= row < start + len(block.rows)]
        start += len(block.rows)
        for index, name in enumerate(block.header[:_MOST_COLUMNS]):
            if key := header_key(name):
                found = columns.setdefault(headers.setdefault(key, name.strip()), [])
                found += map(block.column(index).__getitem__, offsets)
    profiles: dict[str, Profile] = {}
    for name, column in columns.items():
        for profile in profiles_in((name,), column):
            if len(profiles) >= _MOST_COLUMNS and len(profile.steps) > 1:
                break
            profiles.setdefault(profile.name, profile)
    return profiles


def profile_of(steps: tuple[str, ...], column: Sequence[object]) -> Profile:
    """Profile one column of plain values, or of lists of them."""
    values: Counter[str] = Counter()
    is_list = False
    for cell in column:
        items = [cell]
        if isinstance(cell, list):
            items, is_list = cell, True
        values.update(text for text in map(cell_text, items) if text and not cells.is_blank(text))
    return Profile(steps, _kind(values), values, is_list)


def profiles_in(steps: tuple[str, ...], column: Sequence[object]) -> Iterator[Profile]:
    """Profile one column, and then every path into it."""
    opened = [paths.opened(cell) for cell in column if cell is not None and cell != ""]
    objects = [cell for cell in opened if isinstance(cell, dict)]
    lists = [cell for cell in opened if isinstance(cell, list) and cell]
    if 2 * len(objects) > len(opened):
        yield Profile(steps, "object", Counter())
        if len(steps) >= _DEEPEST:
            return
        inside: dict[str, list[object]] = {}
        for each in objects:
            for key, value in each.items():
                inside.setdefault(key, []).append(value)
        for key, values in inside.items():
            yield from profiles_in((*steps, key), values)
    elif lists and all(isinstance(each[0], dict) for each in lists):
        yield Profile(steps, "objects", Counter())
    elif 2 * len(lists) > len(opened) and not any(isinstance(each[0], list) for each in lists):
        yield profile_of(steps, opened)
    else:
        yield profile_of(steps, [cell_text(cell) for cell in column])


def _kind(values: Counter[str]) -> Kind:
    """Return the kind that nearly all the values have. A few may say that the judge failed."""
    if not values:
        return "empty"
    short = {text: count for text, count in values.items() if _is_short(text)}
    failed = sum(count for text, count in values.items() if failure_words.says_failure(text[:200]))
    enough = max(_NEARLY_ALL * (values.total() - failed), 1)
    numbers = {text: number for text in short if (number := number_in(text)) is not None}
    if sum(short[text] for text in numbers) >= enough:
        return _kind_of_numbers(set(numbers.values()), values.total())
    if sum(count for text, count in short.items() if side_of(text)) >= enough:
        return "pair"
    if sum(count for text, count in short.items() if _is_flag(text)) >= enough:
        return "flag"
    if sum(short.values()) < enough:
        return "prose"
    if len(short) <= _FEW_LABELS or 2 * len(short) <= values.total():
        return "labels"
    return "names"


def _kind_of_numbers(numbers: set[float], count: int) -> Kind:
    low, high = min(numbers), max(numbers)
    whole = all(number == int(number) for number in numbers)
    if numbers <= {0, 1}:
        return "flag"
    if whole and len(numbers) == count == high - low + 1 and count > 5:
        return "names"  # the rows' own numbers
    if not whole and low >= -1 and high <= 1:
        return "share"
    if low >= -5 and high <= 10:
        return "rating"
    if low >= -1 and high <= 100:
        return "points"
    return "amount"


def _is_short(text: str) -> bool:
    return len(text) <= _SHORT_CHARACTERS and len(text.split()) <= _SHORT_WORDS and "。" not in text


def number_in(text: str) -> float | None:
    """Return the number that a cell gives, alone or as in `4/5` and `4 - Good`."""
    if labelled := _NUMBER_IN_A_LABEL.fullmatch(text):
        return float(labelled[1])
    return cells.as_number(text)


def _is_flag(text: str) -> bool:
    """Whether the text is a word for pass or reject."""
    return len(text) > 1 and verdict_of(text) is not None


def side_of(text: str) -> str | None:
    """Return `A`, `B` or `tie` for a choice between two outputs, such as `Answer 2`."""
    word = re.sub(r"[\s_-]", "", text.casefold())
    spelled = (side for side, pattern in _SIDES.items() if pattern.fullmatch(word))
    return pair_label(text) or next(spelled, None)

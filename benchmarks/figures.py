"""Measured figures, the bars that they must reach, and the table that shows both."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

HEADER = "| Work | Figure | Measured | Must reach | Met |\n|---|---|---|---|---|"
_RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}

Bar = tuple[Literal["at least", "at most", "under"], float]


@dataclass(frozen=True)
class Figure:
    """One line of the table. A figure with no bar is only reported."""

    name: str
    value: float
    unit: str
    bar: Bar | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        return self.bar is None or _RELATIONS[self.bar[0]](self.value, self.bar[1])


def amount(name: str, values: Iterable[float], unit: str, bar: Bar | None = None) -> Figure:
    """The median of the repeats."""
    return Figure(name, median(values), f" {unit}", bar)


def ratio(name: str, pairs: Sequence[tuple[float, float]], unit: str, bar: Bar) -> Figure:
    """The median of the repeats' own ratios, with the median of each side beside it."""
    above, below = (_number(median(side)) for side in zip(*pairs, strict=True))
    value = median(first / second for first, second in pairs)
    return Figure(name, value, "x", bar, f" ({above} / {below} {unit})")


def lines(work: str, figures: Sequence[Figure]) -> str:
    """The figures as rows of a Markdown table."""
    rows = []
    for index, figure in enumerate(figures):
        measured = f"{_number(figure.value)}{figure.unit}{figure.detail}"
        bar, met = "", ""
        if figure.bar:
            bar = f"{figure.bar[0]} {figure.bar[1]:,g}{figure.unit}"
            met = "yes" if figure.met else "**no**"
        rows.append(f"| {'' if index else work} | {figure.name} | {measured} | {bar} | {met} |")
    return "\n".join(rows)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

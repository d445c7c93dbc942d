"""What the slices section presents: the counts of every slice, and the list of targets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from evalarc_report.formatting import counted, percent
from evalarc_report.model.base import Interval
from evalarc_report.model.blocks import (
    SUMMARY,
    Block,
    ChartRow,
    Column,
    Estimate,
    Folds,
    IntervalChart,
    Link,
    Paragraph,
    RowList,
    Span,
    Table,
    Template,
    Text,
)
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.rows import (
    ALL,
    Filter,
    Listing,
    Menu,
    State,
)
from evalarc_report.sections.fields import Field
from evalarc_report.sections.listing import ListBuilder
from evalarc_report.sections.slices import wording
from evalarc_report.sections.slices.types import (
    Counts,
    Measure,
    Slice,
    Slices,
    Standout,
    measures_of,
)
from evalarc_report.sections.slices.wording import MEASURE_WORDS, menu_key
from evalarc_report.stats.agreement import wilson

_MOST_SERIES = 24
_MOST_VALUES = 25
_READING = (
    "A slice stands out when it has more of a fault than chance would give it, allowing for how "
    "many slices were tried. That says where to look, not what the cause is: fields go together. "
    "A small slice can be weak and not stand out, so read its interval."
)
MOST_TARGETS = 5_000
"""Past this many, listing each again would double the page, so only those in question are."""
_MOST_OPTIONS = 200
_FAULT_WORDS: dict[Measure, str] = {
    "false_pass": "Passed, ruled reject",
    "false_reject": "Rejected, ruled pass",
    "disagreement": "Differs from the ruling",
    "flip": "Flipped",
}


class SliceFigure(NamedTuple):
    """One figure of a slice, as the template draws it."""

    words: str
    value: float | None
    interval: Interval | None
    link: Link | None = None
    stands_out: bool = False


class SliceLine(NamedTuple):
    """One slice, as the template draws it."""

    value: str
    detail: str
    targets: int
    link: Link | None
    shares: Sequence[SliceFigure]


def blocks(slices: Slices, report: Report) -> Iterator[Block]:
    """Present the slices that stand out, then every slice's counts, then the targets."""
    if slices.standouts:
        yield _standout_chart(slices, report)
    by_series: dict[Series, list[Slice]] = {s.slice.series: [] for s in slices.standouts}
    for each in slices.slices:
        by_series.setdefault(each.series, []).append(each)
    shown = list(by_series.items())[:_MOST_SERIES]
    offered = {field.name: set(options_of(field, slices)) for field in slices.fields}
    tables = {s.title: [_SeriesTable(own, slices, offered).drawn()] for s, own in shown}
    if len(tables) == 1:
        yield from next(iter(tables.values()))
    else:
        yield Folds({f"Every slice of {name}": table for name, table in tables.items()})
    if more := len(by_series) - len(shown):
        yield Paragraph(f"{more:,} more pairs of judge and evaluator are in slices.json.")
    if report.options.by and len(by_series) == 1:
        yield _plain_table(slices)
    yield Paragraph(_READING)
    if not is_whole(slices) and slices.standouts:
        yield Paragraph("This report is large, so the list has only the faults that stand out.")
    if is_whole(slices) or slices.standouts:
        yield RowList(partial(listing, slices, report))


def _standout_chart(slices: Slices, report: Report) -> IntervalChart:
    several = len(report.judgments.series) > 1

    def row(standout: Standout) -> ChartRow:
        each, measure, count, n, rest_count, rest_n = standout
        details = wording.range_words(each, slices), each.series.title if several else ""
        name: Text = [
            Span(f"{each.field}: {each.value}", "name", link=wording.link(each, measure)),
            Span(", ".join(filter(None, details)), "detail"),
        ]
        words = Span(f"{count:,} of {n:,}", "strong")
        rest = wilson(rest_count / rest_n, rest_n)
        estimate = Estimate(count / n, wilson(count / n, n), words, "bad", rest)
        return ChartRow(name, estimate, (MEASURE_WORDS[measure], f"{rest_count:,} of {rest_n:,}"))

    columns = ("Slice", Column("Here", True), "Fault", Column("Elsewhere (grey)", True))
    ticks = {0: "0%", 0.5: "50%", 1: "100%"}
    chart_rows = [row(standout) for standout in slices.standouts]
    return IntervalChart("Slices that stand out", columns, chart_rows, (0, 1), ticks)


def _measures(series: Series, slices: Slices) -> list[Measure]:
    """Return the faults that any target of the series could have."""
    return [measure for measure in measures_of(series) if slices.totals[series].of(measure)[1]]


def _titles(series: Series, measures: Sequence[Measure]) -> list[str]:
    titles = [MEASURE_WORDS[measure] for measure in measures]
    if series.pass_rule.by_label:
        return titles
    return ["Pass rate", *titles]


class _SeriesTable:
    """Every slice of one series, by field."""

    def __init__(self, own: Sequence[Slice], slices: Slices, offered: dict[str, set[str]]) -> None:
        self._own, self._slices, self._offered = own, slices, offered
        self._series = own[0].series
        self._measures = _measures(self._series, slices)
        self._standing = {(each.slice, each.measure) for each in slices.standouts}

    def drawn(self) -> Template:
        """Make the table. A field with many values shows its largest and any that stand out."""
        by_field: dict[str, list[Slice]] = {}
        for each in self._own:
            by_field.setdefault(each.field, []).append(each)
        groups = []
        for field, own in by_field.items():
            kept = set(sorted(own, key=lambda each: -each.counts.targets)[:_MOST_VALUES])
            kept.update(each for each, _ in self._standing)
            lines = [self._line(each) for each in own if each in kept]
            groups.append((field, lines, len(own) - len(lines)))
        titles = _titles(self._series, self._measures)
        label = f"Every slice of {self._series.title}"
        return Template("slices.html.j2", {"label": label, "titles": titles, "groups": groups})

    def _line(self, each: Slice) -> SliceLine:
        linked = is_whole(self._slices) and each.value in self._offered[each.field]
        shares = [] if self._series.pass_rule.by_label else [_pass_rate(each)]
        for measure in self._measures:
            count, n = each.counts.of(measure)
            stands_out = (each, measure) in self._standing
            link = wording.link(each, measure) if count and (linked or stands_out) else None
            value, interval = (count / n, wilson(count / n, n)) if n else (None, None)
            shares.append(SliceFigure(f"{count:,} of {n:,}", value, interval, link, stands_out))
        detail = wording.range_words(each, self._slices)
        whole = wording.link(each, None) if linked else None
        return SliceLine(each.value, detail, each.counts.targets, whole, shares)


def _pass_rate(each: Slice) -> SliceFigure:
    """Return a slice's pass rate. Its interval counts targets, whose runs are not independent."""
    passed, assessed = each.counts.passed_judgments, each.counts.assessed_judgments
    if not assessed:
        return SliceFigure("not assessed", None, None)
    rate = passed / assessed
    words = f"{percent(rate)} of {assessed:,}"
    return SliceFigure(words, rate, wilson(rate, min(assessed, each.counts.targets)))


def _plain_table(slices: Slices) -> Table:
    series = slices.slices[0].series
    measures = _measures(series, slices)
    passes = not series.pass_rule.by_label

    def row(each: Slice) -> Sequence[Text]:
        name = Span(f"{each.field}: {each.value}", "name")
        cells: list[Text] = [name, f"{each.counts.targets:,}"]
        if passes:
            cells.append(_pass_rate(each).words)
        return [*cells, *("{:,} of {:,}".format(*each.counts.of(m)) for m in measures)]

    titles = ["Slice", "Targets", *_titles(series, measures)]
    total = len(slices.slices)
    heading = f"Every slice: {counted(total, 'value')}"
    return Table("Every slice", titles, map(row, slices.slices), total, "slice", heading, SUMMARY)


def is_whole(slices: Slices) -> bool:
    """Return whether the list has every target, and not only the faults that stand out."""
    return len(slices.of_target) <= MOST_TARGETS


def listing(slices: Slices, report: Report) -> Listing:
    """List the targets: wrong verdicts first, then flips, then the rest."""
    grid, faults = report.judgments, slices.of_target
    builder = ListBuilder(report, grid, _state)
    order = _listed(slices, report)
    order.sort(key=lambda index: (-faults[index].disagreement, -faults[index].flip))
    for index in order:
        builder.add(grid.targets[index], faults[index], builder.every_run(grid.targets[index]))
    measured = {m for s, total in slices.totals.items() for m in measures_of(s) if total.of(m)[1]}
    filters = [Filter(m, words) for m, words in MEASURE_WORDS.items() if m in measured]
    menus = []
    for field in slices.fields:
        values = [field.values[index] for index in order]
        menus.append(Menu.of(menu_key(field.name), field.name, options_of(field, slices), values))
    return builder.listing("slices", [ALL, *filters])._replace(menus=menus)


def _listed(slices: Slices, report: Report) -> list[int]:
    targets = report.judgments.targets
    if is_whole(slices):
        return list(range(len(targets)))
    indexes = set()
    for field in slices.fields:
        wanted: dict[tuple[Series, str | None], list[Measure]] = {}
        for each in slices.standouts:
            if each.slice.field == field.name:
                wanted.setdefault((each.slice.series, each.slice.value), []).append(each.measure)
        for index, value in enumerate(field.values if wanted else ()):
            for measure in wanted.get((targets[index].series, value), ()):
                if slices.of_target[index].of(measure)[0]:
                    indexes.add(index)
    return sorted(indexes)


def options_of(field: Field, slices: Slices) -> list[str]:
    """Return the values that a menu offers: all, or else those that stand out and the commonest."""
    if len(field.order) <= _MOST_OPTIONS:
        return list(field.order)
    kept = {value for value, _ in Counter(field.values).most_common(_MOST_OPTIONS)}
    kept |= {each.slice.value for each in slices.standouts if each.slice.field == field.name}
    return [value for value in field.order if value in kept]


def _state(counts: Counts) -> State:
    faults = [measure for measure in _FAULT_WORDS if counts.of(measure)[0]]
    if counts.false_pass or counts.false_reject:
        faults.remove("disagreement")
    if faults:
        words = [_FAULT_WORDS[faults[0]], *(_FAULT_WORDS[each].lower() for each in faults[1:])]
        return State("; ".join(words), "flip", "", tuple(faults))
    if counts.ruled:
        return State("As ruled", "pass", "", ())
    return State("No flip" if counts.comparable else "Not compared", "none", "", ())

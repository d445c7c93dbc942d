"""What the slices section presents: the counts of every slice, and the list of targets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from operator import attrgetter

from evalarc_report.formatting import clipped, counted, percent
from evalarc_report.model.base import grouped
from evalarc_report.model.blocks import (
    PAGE,
    SUMMARY,
    Block,
    ChartRow,
    Column,
    Estimate,
    Folds,
    IntervalChart,
    Paragraph,
    RowList,
    Span,
    Table,
    Template,
    Text,
    Tone,
)
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, Filter, Listing, Menu, Remark, State
from evalarc_report.sections.fields import Field
from evalarc_report.sections.listing import ListBuilder, ruling_notes
from evalarc_report.sections.presenting import out_of
from evalarc_report.sections.slices import wording
from evalarc_report.sections.slices.types import (
    Counts,
    Measure,
    Slice,
    Slices,
    SliceTest,
    measures_of,
)
from evalarc_report.sections.slices.wording import MEASURE_WORDS, menu_key
from evalarc_report.stats.agreement import wilson

_MOST_SERIES = 24
_MOST_VALUES = 25
_READING = (
    "A slice is a group of cases with the same value in one column. It stands out when the judge "
    "does worse there than chance would explain, given how many slices were tried. That tells you "
    "where to look, but the cause may lie in another column. A small slice can be weak and not "
    "stand out: the line under each figure shows how unsure it is (95% interval)."
)
MOST_TARGETS = 5_000
"""Past this many, listing each again would double the page, so only those in question are."""
_MOST_OPTIONS = 200
_FAULT_WORDS: dict[Measure, str] = {
    "false_pass": "Passed, but you rejected it",
    "false_reject": "Rejected, but you passed it",
    "disagreement": "Differs from your label",
    "flip": "Verdict changed between runs",
}


def blocks(slices: Slices, report: Report) -> Iterator[Block]:
    """Present the slices that stand out, then every slice's counts, then the targets."""
    if slices.standouts:
        yield _standout_chart(slices, report)
        yield Paragraph(
            "Each gap above is larger than chance would explain. Click a group to read those "
            "answers, then say in the judge's prompt how to judge them.",
            PAGE,
        )
    by_series: dict[Series, list[Slice]] = {s.slice.series: [] for s in slices.standouts}
    by_series |= grouped(slices.slices, attrgetter("series"))
    shown = list(by_series.items())[:_MOST_SERIES]
    offered = {field.name: set(options_of(field, slices)) for field in slices.fields}
    tables = {s.title: [_every_slice(own, slices, offered)] for s, own in shown}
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

    def row(standout: SliceTest) -> ChartRow:
        each, measure, count, n, rest_count, rest_n, _ = standout
        details = wording.range_words(each), each.series.title if several else ""
        name: Text = [
            Span(f"{each.field}: {each.value}", "name", link=wording.link(each, measure)),
            Span(", ".join(filter(None, details)), "detail"),
        ]
        _, cases, _, other_cases = each.independent(measure)
        interval, rest = wilson(count / n, cases), wilson(rest_count / rest_n, other_cases)
        estimate = Estimate(count / n, interval, Span(out_of(count, n), "strong"), "bad", rest)
        return ChartRow(name, estimate, (MEASURE_WORDS[measure], f"{rest_count:,} of {rest_n:,}"))

    columns = (
        "Group of cases",
        Column("Here", True),
        "What goes wrong",
        Column("Elsewhere (grey)", True),
    )
    ticks = {0: "0%", 0.5: "50%", 1: "100%"}
    chart_rows = [row(standout) for standout in slices.standouts]
    return IntervalChart("Slices that stand out", columns, chart_rows, (0, 1), ticks)


def _measures(series: Series, total: Counts) -> list[Measure]:
    """Return the faults that any target of the series could have."""
    return [measure for measure in measures_of(series) if total.of(measure)[1]]


def _titles(series: Series, measures: Sequence[Measure]) -> list[str]:
    titles = [MEASURE_WORDS[measure] for measure in measures]
    if series.pass_rule.by_label:
        return titles
    return ["Pass rate", *titles]


def _every_slice(own: Sequence[Slice], slices: Slices, offered: dict[str, set[str]]) -> Template:
    """Make one series' table. A field with many values shows its largest and any that stand out."""
    series, measures = own[0].series, _measures(own[0].series, own[0].total)
    standing = {(each.slice, each.measure) for each in slices.standouts}

    def line(each: Slice) -> tuple[Span, str, int, list[Estimate]]:
        linked = is_whole(slices) and each.value in offered[each.field]
        shares = [] if series.pass_rule.by_label else [_pass_rate(each)]
        for measure in measures:
            count, n = each.counts.of(measure)
            tone: Tone | None = "bad" if (each, measure) in standing else None
            link = wording.link(each, measure) if count and (linked or tone) else None
            value = interval = None
            if n:
                value, interval = count / n, wilson(count / n, each.independent(measure)[1])
            shares.append(Estimate(value, interval, Span(out_of(count, n), link=link), tone))
        name = Span(clipped(each.value), link=wording.link(each, None) if linked else None)
        return name, wording.range_words(each), each.counts.targets, shares

    groups = []
    for field, values in grouped(own, attrgetter("field")).items():
        kept = set(sorted(values, key=lambda each: -each.counts.targets)[:_MOST_VALUES])
        kept.update(each for each, _ in standing)
        lines = [line(each) for each in values if each in kept]
        groups.append((field, lines, len(values) - len(lines)))
    label, titles = f"Every slice of {series.title}", _titles(series, measures)
    return Template("slices.html.j2", {"label": label, "titles": titles, "groups": groups})


def _pass_rate(each: Slice) -> Estimate:
    """Return a slice's pass rate. Its interval counts cases, whose runs are not independent."""
    passed, assessed = each.counts.passed_judgments, each.counts.assessed_judgments
    if not assessed:
        return Estimate(None, None, "not assessed")
    rate = passed / assessed
    interval = wilson(rate, min(assessed, each.cases()))
    return Estimate(rate, interval, f"{percent(rate)} of {assessed:,}")


def _plain_table(slices: Slices) -> Table:
    series = slices.slices[0].series
    measures = _measures(series, slices.totals[series])
    passes = not series.pass_rule.by_label

    def row(each: Slice) -> Sequence[Text]:
        name = Span(f"{each.field}: {each.value}", "name")
        cells: list[Text] = [name, f"{each.counts.targets:,}"]
        if passes:
            cells.append(_pass_rate(each).words)
        return [*cells, *(out_of(*each.counts.of(m)) for m in measures)]

    titles = ["Slice", "Answers", *_titles(series, measures)]
    total = len(slices.slices)
    heading = f"Every slice: {counted(total, 'value')}"
    return Table("Every slice", titles, map(row, slices.slices), total, "slice", heading, SUMMARY)


def is_whole(slices: Slices) -> bool:
    """Return whether the list has every target, and not only the faults that stand out."""
    return len(slices.of_target) <= MOST_TARGETS


def listing(slices: Slices, report: Report) -> Listing:
    """List the targets: wrong verdicts first, then flips, then the rest."""
    grid, faults = report.judgments, slices.of_target
    builder = ListBuilder(report, grid)
    order = _listed(slices, report)
    order.sort(key=lambda index: (-faults[index].disagreement, -faults[index].flip))
    scored = report.calibration.scored if report.calibration else ()
    ruled = {each.target: each.truth.rulings for each in scored}
    for index in order:
        own = [(field.name, field.values[index]) for field in slices.fields]
        notes = [Remark(f"{name}: {value}", None) for name, value in own if value is not None]
        notes += ruling_notes(ruled.get(index, ()))
        builder.add(grid.targets[index], _state(faults[index]), notes=notes)
    measured = {m for s, total in slices.totals.items() for m in _measures(s, total)}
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


@lru_cache(maxsize=4096)
def _state(counts: Counts) -> State:
    faults = [measure for measure in _FAULT_WORDS if counts.of(measure)[0]]
    if counts.false_pass or counts.false_reject:
        faults.remove("disagreement")
    if faults:
        words = [_FAULT_WORDS[faults[0]], *(_FAULT_WORDS[each].lower() for each in faults[1:])]
        return State("; ".join(words), "flip", "", tuple(faults))
    if counts.ruled:
        return State("Agrees with you", "pass", "", ())
    return State(
        "Same verdict in every run" if counts.comparable else "Not compared", "none", "", ()
    )

"""The improvements section: what would help each judge, what it costs, and how to apply it."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from evalarc_report.formatting import capital, clipped, counted, interval_text, value_text
from evalarc_report.model.base import grouped
from evalarc_report.model.blocks import (
    PAGE,
    WRITTEN,
    Block,
    ChartRow,
    Column,
    Estimate,
    Folds,
    IntervalChart,
    Link,
    Paragraph,
    Place,
    Span,
    Text,
    Tone,
)
from evalarc_report.model.command import command_line
from evalarc_report.model.grid import Series
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Finding, Json, Offer, SectionFile
from evalarc_report.sections.calibration import wording
from evalarc_report.sections.calibration.types import RANK, Score
from evalarc_report.sections.improvements.analysis import analyse
from evalarc_report.sections.improvements.types import Improvements, Option, Tried
from evalarc_report.sections.measures import dollars
from evalarc_report.sections.presenting import by_judge

_MOST_OPEN = 2


def _figures(improvements: Improvements, report: Report) -> Json:
    judges = by_judge((series, _json(tried)) for series, tried in improvements.tried.items())
    return {"judges": judges, "left_out": improvements.left_out}


def _json(tried: Tried) -> Json:
    def plain(option: Option) -> Json:
        return {
            "kind": option.remedy.kind,
            "kappa": option.kappa,
            "kappa_interval": option.kappa_interval,
            "n": option.n,
            "missing": option.missing,
            "usd_per_1000": option.remedy.usd_per_1000,
            "flags": option.remedy.flags,
        }

    return {"options": list(map(plain, tried.options)), "best": tried.best and plain(tried.best)}


def _score(series: Series, report: Report) -> Score:
    assert report.calibration is not None
    return report.calibration.judges[series.judge].by_evaluator[series.evaluator]


def _helped(improvements: Improvements, report: Report) -> list[tuple[Series, Option]]:
    """List the best options, those for a judge that misses the bar first."""
    found = [(series, own.best) for series, own in improvements.tried.items() if own.best]
    return sorted(found, key=lambda each: RANK[_score(each[0], report).tier])


def _good_as_it_is(improvements: Improvements, report: Report) -> Series | None:
    """Return the best judge's weakest evaluator, if that judge ships and nothing helps it.

    It then comes before advice about the judges that the reader has less reason to use.
    """
    assert report.calibration is not None
    first = next(iter(improvements.tried))
    own = [tried for series, tried in improvements.tried.items() if series.judge == first.judge]
    ships = RANK[report.calibration.judges[first.judge].decision]
    if ships and not any(tried.best or tried.doubted for tried in own):
        return first
    return None


def _advice(series: Series, best: Option, report: Report) -> str:
    """Say what to change, what it gains, and how far that goes.

    The gain is never promised as certain, since the report that applies it has its own interval.
    """
    options, today = report.options, _score(series, report)
    before, after = (wording.kappa_text(each.kappa, options) for each in (today, best))
    reach = f"still below the {value_text(options.ship_at)} needed to ship"
    if RANK[today.tier] and best.kappa >= options.ship_at:
        reach = "with no change to its prompt"
    elif best.kappa >= options.ship_at:
        reach = "which is probably enough to ship"
    return (
        f"To improve {clipped(series.title, 90)}, {best.remedy.action}. Its agreement with you "
        f"(kappa) should rise from {before} to about {after}, {reach}."
    )


def _two_numbers(best: Option, report: Report) -> list[str]:
    """Explain a new threshold that stands beside the user's own in the command."""
    flag = "--pass-at-least" if report.options.pass_at_least is not None else "--pass-at-most"
    has_cut = (report.options.pass_at_least, report.options.pass_at_most) != (None, None)
    if best.remedy.kind != "threshold" or not has_cut:
        return []
    return [
        f"There are two numbers because --judge-threshold applies to the judge's scores alone, "
        f"while {flag} still applies to any scores that you gave."
    ]


def _command(best: Option, report: Report) -> str:
    """Write the command that applies an option, less any earlier flag that it replaces."""
    changes: dict[str, object] = {}
    given = report.options.judge_threshold
    if best.remedy.kind == "majority":
        changes["run"] = None
    elif best.remedy.kind == "threshold" and isinstance(given, dict):
        key = best.remedy.flags[-1].rpartition("=")[0]
        changes["judge_threshold"] = {k: v for k, v in given.items() if k != key} or None
    without = replace(report, options=report.options.model_copy(update=changes))
    return command_line(without, extra=best.remedy.flags)


def _offers(improvements: Improvements, report: Report) -> Iterator[Offer]:
    """Offer each judge's most needed option to the first screen."""
    for judge, own in grouped(_helped(improvements, report), lambda each: each[0].judge).items():
        series, best = own[0]
        mends = not RANK[_score(series, report).tier] and best.kappa >= report.options.ship_at
        words = " ".join([_advice(series, best, report), *_two_numbers(best, report)])
        yield Offer(words, judge, Link("improvements"), _command(best, report), mends)


def _finding(improvements: Improvements, report: Report) -> Finding:
    """Name the most needed option. It is green only if the judge clearly ships without it."""
    tried = improvements.tried
    doubted = [series for series, own in tried.items() if own.doubted]
    if helped := _helped(improvements, report):
        series, best = helped[0]
        today = _score(series, report)
        settled = RANK[today.decision] and RANK[today.confirmed_tier] and not best.missing
        notes = [f"To apply it, add {shlex.join(best.remedy.flags)}.", *_two_numbers(best, report)]
        tone: Tone = "good" if settled and not doubted else "warn"
        headline = _advice(series, best, report)
        if first := _good_as_it_is(improvements, report):
            notes.insert(0, headline)
            headline = (
                f"The kappa of {clipped(first.judge, 60)} already reaches the bar to ship, and no "
                "other way to use its saved verdicts clearly improves it."
            )
        return Finding(tone, headline, notes)
    if len(doubted) == len(tried):
        return Finding(
            "warn", "No change is recommended while the evidence is in doubt.", quiet=True
        )
    who = "any of the judges"
    if len({series.judge for series in tried}) == 1:
        who = clipped(next(iter(tried)).title if len(tried) == 1 else next(iter(tried)).judge, 90)
    scores = [_score(series, report) for series in tried]
    sound = not doubted and all(RANK[s.decision] and RANK[s.confirmed_tier] for s in scores)
    headline = f"No other way to use the saved verdicts clearly improves {who}."
    return Finding("good" if sound else "warn", headline, quiet=True)


def _blocks(improvements: Improvements, report: Report) -> Iterator[Block]:
    """Yield a chart of the options for each judge. All but the first few are folded away."""
    helped = [series for series, _ in _helped(improvements, report)]
    first = _good_as_it_is(improvements, report)
    order = list(dict.fromkeys(filter(None, [first, *helped, *improvements.tried])))
    yield Paragraph(_method(report))
    for series in order[:_MOST_OPEN]:
        places = WRITTEN if series in helped else PAGE
        yield from _of_one(series, improvements.tried[series], report, places)
    if rest := order[_MOST_OPEN:]:
        yield Folds({s.title: list(_of_one(s, improvements.tried[s], report, PAGE)) for s in rest})
    if improvements.left_out:
        yield Paragraph(
            f"With so many judges and evaluators, only the most promising were searched, and "
            f"{improvements.left_out:,} were not. Choose others with --judge or --evaluator."
        )


def _method(report: Report) -> str:
    assert report.calibration is not None
    if report.calibration.has_holdout:
        return "Each setting is chosen outside the test set, and scored on the test set."
    return (
        "Each kappa here is measured on rulings that did not choose the setting. A report with the "
        "flags added scores the setting on the rulings that chose it, so it may show a higher "
        "kappa. Expect the one given here."
    )


def _of_one(
    series: Series, tried: Tried, report: Report, places: tuple[Place, ...]
) -> Iterator[Block]:
    if tried.options:
        yield _chart(series, tried, report, places)
    if tried.keeps_threshold:
        yield Paragraph(f"For {series.title}, no other threshold does better than today's.")
    if tried.doubted:
        yield Paragraph(
            f"Nothing is recommended for {series.title}, because its rulings or verdicts are in "
            "doubt. Calibration says why."
        )


def _chart(
    series: Series, tried: Tried, report: Report, places: tuple[Place, ...]
) -> IntervalChart:
    today = _score(series, report)
    as_it_is = [_cost(tried.calls, tried.usd_per_1000), ""]
    rows = [ChartRow("As it is", _estimate(today, report), as_it_is)]
    for option in tried.options:
        remedy = option.remedy
        name: list[str | Span] = [capital(remedy.action)]
        if option is tried.best:
            name.append(Span("Recommended", "badge"))
        pairs = zip(remedy.flags[::2], remedy.flags[1::2], strict=True)
        flags: Text = [Span(shlex.join(pair), "code") for pair in pairs]
        cells = [_cost(remedy.calls, remedy.usd_per_1000), flags]
        rows.append(ChartRow(name, _estimate(option, report), cells))
    title = f"What would help {series.title}, on {counted(today.n + today.missing, 'ruling')}"
    cost = "Cost of a case" if tried.usd_per_1000 is None else "Cost per 1,000"
    kappa, flags_column = Column("Kappa (95% interval)", True), Column("Flags", minor=True)
    columns: list[str | Column] = ["Change", kappa, Column(cost, True), flags_column]
    chart = wording.kappa_chart(title, columns, rows, report.options)
    return chart._replace(heading=title, places=places)


def _cost(calls: float, usd_per_1000: float | None) -> Text:
    number = "1 call" if calls == 1 else f"{value_text(round(calls, 2))} calls"
    if usd_per_1000 is None:
        return number
    return [dollars(usd_per_1000), Span(f"{number} each", "detail")]


def _estimate(scored: Score | Option, report: Report) -> Estimate:
    interval = scored.kappa_interval
    detail = interval_text(interval, wording.bars_of(report.options)) if interval else ""
    if scored.missing:
        detail += f"; {scored.missing:,} without a verdict"
    kappa = wording.kappa_text(scored.kappa, report.options)
    return Estimate(scored.kappa, interval, [Span(kappa, "strong"), Span(detail, "detail")])


SECTION = Section(
    name="improvements",
    title="Improvements",
    question=None,
    analyse=analyse,
    finding=_finding,
    figures=lambda improvements, report: {"improvements": _figures(improvements, report)},
    file=lambda improvements, report: SectionFile(_figures(improvements, report)),
    blocks=_blocks,
    checks=lambda improvements, report: (),
    offers=_offers,
)

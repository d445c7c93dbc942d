"""The scores section: the figures of each judge and evaluator that has no pass rule."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from statistics import median, median_low
from typing import Any, cast

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted, natural_key, percent, quoted, value_text
from evalarc_report.grid.verdicts import Answer, choose
from evalarc_report.model.base import Notice, Value, grouped
from evalarc_report.model.blocks import (
    IN_TEXT,
    PAGE,
    SUMMARY,
    Block,
    Column,
    Paragraph,
    RowList,
    Span,
    Table,
    Template,
    Text,
)
from evalarc_report.model.grid import SCORE, Grid, Series, Target
from evalarc_report.model.judgment import Side, place
from evalarc_report.model.report import Report, Section
from evalarc_report.model.rows import ALL, Listing, State
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.section import Analysed, Check, Json, SectionFile
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.rulings import matching, voting
from evalarc_report.rulings.holdout import held_out_cases
from evalarc_report.rulings.scales import needs_pass_rule
from evalarc_report.sections import is_calibrated
from evalarc_report.sections.fields import Field, fields_of
from evalarc_report.sections.listing import ListBuilder, ruling_notes
from evalarc_report.sections.scores import wording
from evalarc_report.sections.scores.types import (
    AgainstRulings,
    BetweenRuns,
    Bin,
    ProbeShift,
    RuledValue,
    Scores,
    SeriesScores,
    SliceMean,
)
from evalarc_report.stats.paired import mean
from evalarc_report.stats.ranks import concordance, ranks, spearman

_RANGES = 10
_MOST_CARDS = 24
_MOST_IN_TEXT = 8
_MOST_BINS = 12


def analyse(report: Report) -> Analysed[Scores]:
    """Describe every series that has no pass rule; in a comparison, on each side."""
    grids: dict[Side | None, Grid] = {}
    grids.update(report.sides.items() or [(None, report.judgments)])
    names: dict[Side | None, str] = {}
    names.update(zip(report.sides, report.options.names or ("Before", "After"), strict=False))
    found = []
    warnings: list[Notice] = []
    for side, grid in grids.items():
        ruled, about_rulings = _ruled_values(grid, side, report)
        fields, about_fields = fields_of(grid, report.options.by)
        # Where calibration, slices or the comparison use the same inputs, they give the warnings.
        if side is None and not is_calibrated(report):
            warnings += about_rulings
        if side is None and all(series.pass_rule.by_score for series in grid.series):
            warnings += about_fields
        fields = [field for field in fields if field.name in report.options.by]
        for series, own in grid.targets_by_series().items():
            if series.pass_rule.not_given:
                figures = _figures(series, own, grid, ruled[series], fields)
                found.append(figures._replace(side=names.get(side)))
    found.sort(key=lambda s: (natural_key(s.series.evaluator), natural_key(s.series.judge)))
    return Analysed(Scores(found), warnings)


def _figures(
    series: Series,
    numbers: Sequence[int],
    grid: Grid,
    ruled: Sequence[RuledValue],
    fields: Sequence[Field],
) -> SeriesScores:
    """Describe one series. `numbers` are the places of its targets in the grid."""
    values = {n: own for n in numbers if (own := _values(grid, grid.targets[n]))}
    counts = Counter(value for own in values.values() for value in own)
    found = SeriesScores(series, counts.total(), len(values), _bins(counts, ruled), ruled)
    if not series.pass_rule.by_score or not values:
        if ruled:
            return found._replace(rulings=[AgainstRulings("pass_or_reject", len(ruled))])
        return found
    scores = cast("dict[int, list[float]]", values)
    means = {number: mean(own) for number, own in scores.items()}
    return found._replace(
        mean=mean(list(means.values())),
        between_runs=_between_runs(scores, grid),
        rulings=list(_against_rulings(ruled)),
        probes=list(_probe_shifts(means, grid)),
        slices=[each for field in fields for each in _slice_means(field, means)],
    )


def _values(grid: Grid, target: Target) -> list[Value]:
    return [value for value in grid.values[target.start : target.stop] if value is not None]


def _bins(counts: Counter[Value], ruled: Sequence[RuledValue]) -> list[Bin]:
    names = _bin_names(list(counts))
    judgments = Counter(dict.fromkeys(names.values(), 0))
    for value, times in counts.items():
        judgments[names[value]] += times
    verdicts = Counter((names[r.value], r.ruling) for r in ruled if isinstance(r.ruling, bool))
    return [Bin(n, times, verdicts[n, True], verdicts[n, False]) for n, times in judgments.items()]


def _bin_names(values: Sequence[Value]) -> dict[Value, str]:
    """Name each value's bin, in order: the value itself, or a tenth of the range of many scores."""
    scores = sorted(value for value in values if not isinstance(value, str))
    if not scores:
        return {label: label for label in sorted(map(str, values), key=natural_key)}
    if len(scores) <= _MOST_BINS:
        return {score: value_text(score) for score in scores}
    low, width = scores[0], scores[-1] - scores[0]
    groups = grouped(scores, lambda score: min(int(_RANGES * (score - low) / width), _RANGES - 1))
    names: dict[Value, str] = {}
    for group in groups.values():
        ends = dict.fromkeys(f"{end:.6g}" for end in (group[0], group[-1]))
        names.update(dict.fromkeys(group, " to ".join(ends)))
    return names


def _between_runs(scores: Mapping[int, Sequence[float]], grid: Grid) -> BetweenRuns | None:
    """Measure how scores differ between runs, less targets whose runs judged different outputs."""
    differences, largest = [], 0.0
    for number, own in scores.items():
        target, size = grid.targets[number], len(own)
        if size < 2 or len({*map(grid.digest_at, range(target.start, target.stop))} - {None}) > 1:
            continue
        ordered = sorted(own)
        # The gap above the k lowest scores lies between k * (size - k) of the pairs.
        gaps = [(ordered[k] - ordered[k - 1]) * k * (size - k) for k in range(1, size)]
        differences.append(sum(gaps) / (size * (size - 1) / 2))
        largest = max(largest, ordered[-1] - ordered[0])
    if not differences:
        return None
    return BetweenRuns(len(differences), sum(map(bool, differences)), mean(differences), largest)


def _probe_shifts(means: Mapping[int, float], grid: Grid) -> Iterator[ProbeShift]:
    by_probe = defaultdict(list)
    for each in grid.probe_targets:
        if each.original in means and (scores := _values(grid, each.target)):
            by_probe[each.probe].append((means[each.original], mean(cast("list[float]", scores))))
    for name in sorted(by_probe, key=natural_key):
        original, probed = zip(*by_probe[name], strict=True)
        yield ProbeShift(name, len(original), mean(original), mean(probed))


def _slice_means(field: Field, means: Mapping[int, float]) -> Iterator[SliceMean]:
    by_value = defaultdict(list)
    for number, score in means.items():
        by_value[field.values[number]].append(score)
    for value in field.order:
        if own := by_value[value]:
            yield SliceMean(field.name, value, len(own), mean(own))


def _against_rulings(ruled: Sequence[RuledValue]) -> Iterator[AgainstRulings]:
    ratings, verdicts = [], []
    for value, ruling, *_ in ruled:
        if isinstance(ruling, bool):
            verdicts.append((float(ruling), float(value)))
        else:
            ratings.append((ruling, float(value)))
    if ratings:
        theirs, scores = zip(*ratings, strict=True)
        figures = concordance(ratings), spearman(ratings), mean(scores), mean(theirs)
        yield AgainstRulings("ratings", len(ratings), *figures)
    if verdicts:
        passed = [score for ruling, score in verdicts if ruling]
        rejected = [score for ruling, score in verdicts if not ruling]
        yield AgainstRulings(
            "pass_or_reject",
            len(verdicts),
            concordance(verdicts),
            mean_score=mean([score for _, score in verdicts]),
            mean_score_ruled_pass=mean(passed) if passed else None,
            mean_score_ruled_reject=mean(rejected) if rejected else None,
        )


def _ruled_values(
    grid: Grid, side: Side | None, report: Report
) -> tuple[dict[Series, list[RuledValue]], list[Notice]]:
    """Return each series' ruled targets, with the value of the run that counts, and warnings.

    The test set is left out, since these figures are what a pass rule would be chosen by.
    """
    found: dict[Series, list[RuledValue]] = defaultdict(list)
    rulings, options = report.supplements.rulings or (), report.options
    waiting = {series for series in grid.series if needs_pass_rule(series, rulings)}
    if not rulings or not waiting:
        return found, []
    units = dict.fromkeys(target.unit for each in report.grids for target in each.targets)
    matched = matching.match(rulings, units, options)
    outdated, held_out = set(), held_out_cases(rulings, options)
    for target, verdict in zip(grid.targets, choose(grid, options), strict=True):
        if target.series not in waiting or target.case_id in held_out:
            continue
        value = verdict.value
        if verdict.vote == SCORE and options.verdict == "majority":
            value = median_low(cast("list[float]", _values(grid, target)))
        if value is None:
            continue
        votes = []
        for ruling in matched.by_unit.get(target.unit, ()):
            if ruling.is_outdated(grid, target):
                outdated.add(ruling)
            elif side is None or ruling.side in (None, side):
                votes.append((ruling, _answer(ruling, target.series)))
        if not votes:
            continue
        truth = voting.vote(votes, options)
        ratings = [ruling.number for ruling in truth.rulings if ruling.number is not None]
        said = median(ratings) if ratings else truth.accepted
        if said is not None:
            found[target.series].append(RuledValue(value, said, target, truth.rulings))
    message = "Set aside {} made on an output that has since changed: {}."
    return found, [*matched.warnings, *matching.about("rulings_outdated", outdated, message)]


def _answer(ruling: Ruling, series: Series) -> Answer:
    """Return a ruling's pass or reject, or its rating as text."""
    if ruling.number is not None:
        return value_text(ruling.number)
    if ruling.label.casefold() in VERDICT_WORDS:
        return VERDICT_WORDS[ruling.label.casefold()]
    label = quoted(ruling.label)
    found = f"the label {label} does not fit the scale of {series.title}, which gives scores"
    fix = advise(
        "Write a number, pass or reject. If it means no ruling, add `--missing-value {}`.", label
    )
    raise InputError(place(ruling.shown, ruling.row), found, fix)


def _sentences(each: SeriesScores) -> list[str]:
    sentences = []
    if each.between_runs:
        sentences.append(wording.runs_sentence(each.between_runs))
    for found in each.rulings:
        sentence = f"{wording.rulings_sentence(found)} {wording.means_sentence(found)}"
        sentences.append(sentence.strip())
    return sentences


def _line(each: SeriesScores) -> str:
    return " ".join([f"{wording.title(each)} {wording.gave(each)}.", *_sentences(each)])


def _blocks(scores: Scores, report: Report) -> Iterator[Block]:
    cards = [
        (wording.title(each), wording.gave(each), _sentences(each), each)
        for each in scores.series[:_MOST_CARDS]
    ]
    yield Template("scores.html.j2", {"cards": cards, "most_bins": _MOST_BINS})
    for each in scores.series[:_MOST_IN_TEXT]:
        yield Paragraph(_line(each), IN_TEXT)
        bins = (
            f"{b.value}: {percent(b.judgments / each.judgments)}" for b in each.bins[:_MOST_BINS]
        )
        spread = f"Of {counted(each.judgments, 'judgment')}: {'; '.join(bins) or 'none'}."
        yield Paragraph(Span(spread, "detail"), SUMMARY)
    for places, most in (PAGE, _MOST_CARDS), (IN_TEXT, _MOST_IN_TEXT):
        if rest := scores.series[most:]:
            yield Paragraph(f"{len(rest):,} more are in scores.json.", places)
    yield from _tables(scores)
    if report.grid is not None and any(each.ruled for each in scores.series):
        yield Paragraph(
            "The answers that you labelled, starting where you and the judge differ most."
        )
        yield RowList(partial(_listing, scores, report))


def _listing(scores: Scores, report: Report) -> Listing:
    builder = ListBuilder(report, report.judgments)
    gaps: list[tuple[float, RuledValue]] = []
    for each in scores.series:
        ours = ranks([one.ruling for one in each.ruled])
        theirs = ours
        if each.series.pass_rule.by_score:
            theirs = ranks([float(one.value) for one in each.ruled])
        for one, our_rank, their_rank in zip(each.ruled, ours, theirs, strict=True):
            gaps.append((abs(our_rank - their_rank) / len(ours), one))
    for _, one in sorted(gaps, key=lambda gap: -gap[0]):
        words = value_text(one.ruling)
        if isinstance(one.ruling, bool):
            words = "pass" if one.ruling else "reject"
        state = State(f"Your label: {words}", "none", "", ())
        builder.add(one.target, state, notes=ruling_notes(one.rulings))
    return builder.listing("scores", [ALL])


def _tables(scores: Scores) -> Iterator[Table]:
    """Yield the mean scores under each probe, and those of each group of cases."""
    probes: list[list[Text]] = []
    slices: list[list[Text]] = []
    for each in scores.series:
        name = Span(wording.title(each), "name")
        for probe, targets, *means in each.probes:
            probes.append([name, Span(probe, "name"), f"{targets:,}", *map(wording.number, means)])
        for field, value, targets, score in each.slices:
            group = Span(f"{field}: {value}", "name")
            slices.append([name, group, f"{targets:,}", wording.number(score)])
    for heading, kind, titles, rows in (
        ("Mean score in each bias test (probe)", "Probe", ["Unaltered", "Altered"], probes),
        ("Mean score by group of cases", "Group", ["Mean score"], slices),
    ):
        if rows:
            numbers = [Column(title, numeric=True) for title in ("Answers", *titles)]
            yield Table(heading, ["Judge", kind, *numbers], rows, len(rows), heading=heading)


def _entries(scores: Scores) -> Iterator[Json]:
    for each in scores.series:
        yield {
            **each.series.ids(),
            "side": each.side,
            "judgments": each.judgments,
            "targets": each.targets,
            "mean": each.mean,
            "distribution": [one._asdict() for one in each.bins],
            "between_runs": each.between_runs and each.between_runs._asdict(),
            "rulings": [one._asdict() for one in each.rulings],
            "probes": [one._asdict() for one in each.probes],
            "slices": [one._asdict() for one in each.slices],
        }


def _recount(saved: Any) -> Iterator[tuple[str, object, object]]:
    for index, each in enumerate(saved["series"]):
        total = sum(one["judgments"] for one in each["distribution"])
        yield f"series[{index}].judgments", each["judgments"], total


def _checks(scores: Scores, report: Report) -> Iterator[Check]:
    """Give one skipped case for each judge and evaluator, since nothing here can pass or fail."""
    for each in scores.series:
        name = f"{each.series.evaluator} [{each.series.judge}] {each.side or ''}".strip()
        yield Check("scores", name, "skipped", _line(each))


SECTION = Section(
    name="scores",
    title="Scores",
    question=None,
    analyse=analyse,
    finding=wording.finding,
    figures=lambda scores, _: {"scores": {"series": list(_entries(scores))}},
    file=lambda scores, _: SectionFile({}, "series", _entries(scores)),
    recount=_recount,
    blocks=_blocks,
    checks=_checks,
)

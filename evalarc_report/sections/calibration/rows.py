"""The calibration section's list: each judge's one verdict beside the ruling."""

from collections.abc import Iterator, Sequence

from evalarc_report.formatting import natural_key, value_text
from evalarc_report.model.blocks import Table
from evalarc_report.model.grid import Grid, Series, Target
from evalarc_report.model.report import Report
from evalarc_report.model.rows import ALL, NO_CELL, NO_OPTION, Filter, Listing, Menu, Remark, State
from evalarc_report.sections.calibration.scores import ratings_of
from evalarc_report.sections.calibration.types import (
    CELL_WORDS,
    NEEDS_A_PERSON,
    PANEL,
    WRONG,
    Calibration,
    Cell,
    Scored,
)
from evalarc_report.sections.listing import ListBuilder, ruling_notes
from evalarc_report.sections.panel.rows import attempt_notes, seat_votes, shown_target
from evalarc_report.sections.presenting import TargetColumns

CELL_MENU = "cell"
_TONES: dict[str, str] = {**dict.fromkeys(WRONG, "flip"), "missing": "gap", "tied": "gap"}
_UNSCORED = {"in_prompt": "In the prompt", "held_out": "Test set", "unruled": "Not ruled"}
_WHERE_FOUND = {"annotators_differ": "Annotators differ", NEEDS_A_PERSON: "Needs a person"}
_WHERE_FOUND |= {"tied": CELL_WORDS["tied"], **_UNSCORED}
_UNRULED = State(_UNSCORED["unruled"], "none", "", ("unruled",))


class _CalibrationRows(ListBuilder):
    """Builds rows that show the one verdict that was scored, and not every run."""

    def __init__(self, report: Report, calibration: Calibration) -> None:
        super().__init__(report, report.judgments)
        self._judges = calibration.judges
        self._series = {(series.judge, series.evaluator): series for series in self.grid.series}
        self._claims = {claim.unit: claim for claim in report.panel.claims} if report.panel else {}
        self._first = {target.unit: target for target in reversed(self.grid.targets)}
        self._notes: dict[int, list[Remark]] = {}
        self._unsure = _unsure_tags(calibration, self.grid)
        self._deciders = {self.grid.targets[i]: name for i, name in calibration.decided_by.items()}

    def add_ruled(self, each: Scored, state: State) -> None:
        notes: Sequence[Remark] = ()
        if "held_out" not in state.tags:
            if id(each.truth) not in self._notes:
                self._notes[id(each.truth)] = ruling_notes(each.truth.rulings)
            notes = self._notes[id(each.truth)]
        if each.target is not None:
            self.add_target(self.grid.targets[each.target], state, notes)
        elif series := self._series.get((each.judge, each.unit.evaluator)):
            runs = self._runs(series)
            group = self.series_group(series, runs, None)
            silent = (group, "m" * len(runs), [NO_CELL] * len(runs))
            self.add(self._first[each.unit], state, silent, notes)
        elif panel := self.report.panel:
            claim = self._claims[each.unit]
            target = shown_target(claim, self.grid) or self._first[each.unit]
            votes = seat_votes(claim, PANEL, panel, self)
            self.add(target, state, votes, [*notes, *attempt_notes(claim)])

    def add_target(self, target: Target, state: State, notes: Sequence[Remark] = ()) -> None:
        if self._unsure and target in self._unsure:
            state = state._replace(tags=(*state.tags, *self._unsure[target]))
        if self._deciders and target in self._deciders:
            state = state._replace(label=f"{state.label} (decided by {self._deciders[target]})")
        series, runs = target.series, self._runs(target.series)
        cells = [target.start + series.runs.index(r) if r in series.runs else NO_CELL for r in runs]
        votes = "".join([self.grid.votes[cell] if cell != NO_CELL else "m" for cell in cells])
        self.add(target, state, (self.group_of(target, self.grid, runs), votes, cells), notes)

    def _runs(self, series: Series) -> tuple[str, ...]:
        if self.report.options.verdict == "majority":
            return series.runs
        return (self._judges[series.judge].verdict,)


def _unsure_tags(calibration: Calibration, grid: Grid) -> dict[Target, tuple[str, ...]]:
    """Tag the targets that need a person. The queue follows the judge that decides the most."""
    tags: dict[Target, tuple[str, ...]] = {}
    queued = set()
    for series, own in sorted(calibration.alone.items(), key=lambda e: -(e[1].figures.share or 0)):
        marks = (NEEDS_A_PERSON,) if series.evaluator in queued else (NEEDS_A_PERSON, "unsure")
        queued.add(series.evaluator)
        tags.update((grid.targets[index], marks) for index in own.unsure)
    return tags


def _state(each: Scored, shift: str | None) -> State:
    label, tags = CELL_WORDS[each.cell], _tags(each, each.cell)
    if each.cell == "disagree":
        label = f"Judge {each.answer}, ruled {each.truth.answer}"
    if each.cell in WRONG:
        tags.append("disagreement")
    if len(set(each.truth.answers)) > 1:
        tags.append("annotators_differ")
    if any(ruling.final for ruling in each.truth.rulings):
        tags.append("settled")
    if shift is not None:
        label += f" ({shift})"
        tags.append(shift)
    return State(label, _TONES.get(each.cell, "pass"), "", tuple(tags))


def _tags(each: Scored, kind: str) -> list[str]:
    wanted = {kind: True, "sampled": each.truth.random, "ruled": kind != "tied"}
    # For the ruling dialog. Unlike the filter `annotators_differ`, it covers the test set too.
    wanted["votes_differ"] = len(set(each.truth.answers)) > 1
    return [tag for tag, applies in wanted.items() if applies]


def listing(calibration: Calibration, report: Report, most: int | None = None) -> Listing:
    """List the ruled targets, disagreements first, then the rest. With `most`, only so many.

    Those of the test set keep the grid's order, and say nothing of their rulings.
    """
    grid = report.judgments
    builder = _CalibrationRows(report, calibration)
    shown = [*calibration.scored, *calibration.tied]
    order = {cell: place for place, cell in enumerate(CELL_WORDS)}
    ranked = sorted(range(len(shown)), key=lambda index: order[shown[index].cell])
    for index in ranked[:most]:
        builder.add_ruled(shown[index], _state(shown[index], calibration.shifts.get(index)))
    if most is not None:
        return builder.listing("calibration", ())
    for each in (*calibration.in_prompt, *calibration.held_out):
        kind = "held_out" if each.unit.case_id in calibration.test_cases else "in_prompt"
        builder.add_ruled(each, State(_UNSCORED[kind], "none", "", tuple(_tags(each, kind))))
    ruled = {each.target for each in (*shown, *calibration.in_prompt, *calibration.held_out)}
    for number, target in enumerate(grid.targets):
        if number not in ruled:
            builder.add_target(target, _UNRULED)
    found = builder.listing("calibration", _filters(calibration, grid, builder.tags()))
    menus = list(_cell_menu([shown[index] for index in ranked], len(found.rows), grid))
    return found._replace(votes_title="Verdict", numbered_runs=False, menus=menus)


def shifts_table(calibration: Calibration, report: Report, label: str, first_column: str) -> Table:
    """Make a table of the targets that were broken since the baseline, and then the fixed ones."""
    shifts, scored = calibration.shifts, calibration.scored
    columns = TargetColumns("calibration", report.judgments, report.options)
    rows = (
        (shifts[i].capitalize(), *columns.name_cells(scored[i].unit, scored[i].judge))
        for i in sorted(shifts, key=lambda i: shifts[i] != "broken")
    )
    return Table(label, (first_column, *columns.names), rows, len(shifts))


def cell_option(ruled: str, given: str) -> str:
    """Name one cell of a table of labels or ratings, for an address."""
    return f"{ruled} / {given}"


def _filters(calibration: Calibration, grid: Grid, tags: set[str]) -> list[Filter]:
    by_label = {series.pass_rule.by_label for series in grid.series}
    cells: list[Cell] = ["fp", "fn", "missing", "tn", "tp"] if False in by_label else ["missing"]
    if True in by_label:
        cells.append("agree")
    filters = [Filter("disagreement", "Disagreements")]
    filters += [Filter(cell, CELL_WORDS[cell]) for cell in cells]
    if any(judge.baseline for judge in calibration.judges.values()):
        filters += [Filter("fixed", "Fixed"), Filter("broken", "Broken")]
    offered = {*tags, "unruled"}
    filters += [Filter(tag, words) for tag, words in _WHERE_FOUND.items() if tag in offered]
    if "disagreement" in tags:
        return [*filters, ALL]
    return [ALL, *filters]


def _cell_menu(ruled: Sequence[Scored], rows: int, grid: Grid) -> Iterator[Menu]:
    """Make the menu that a table's cells link to. `ruled` belong to the first rows."""
    if all(series.pass_rule.scale in ("gated", "scores") for series in grid.series):
        return
    pairs = [_table_cell(each, grid) for each in ruled]
    distinct = sorted({p for p in pairs if p}, key=lambda pair: [*map(natural_key, pair)])
    options = {cell_option(*pair): f"Ruled {pair[0]}, judge {pair[1]}" for pair in distinct}
    places = {option: place for place, option in enumerate(options)}
    chosen = [places[cell_option(*pair)] if pair else NO_OPTION for pair in pairs]
    chosen += [NO_OPTION] * (rows - len(chosen))
    yield Menu(CELL_MENU, "Ruling and verdict", options, chosen, always_shown=False)


def _table_cell(each: Scored, grid: Grid) -> tuple[str, str] | None:
    if each.cell in ("agree", "disagree"):
        return str(each.truth.answer), str(each.answer)
    if each.target is None or grid.targets[each.target].series.pass_rule.scale != "ordinal":
        return None
    ratings = ratings_of(each)
    return ratings and (value_text(ratings[0]), value_text(ratings[1]))

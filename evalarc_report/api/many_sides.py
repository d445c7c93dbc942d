"""`compare` with more than two sides, or with unpaired ones: each side becomes a named agent."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from evalarc_report.api.reading import SIDES, LaidOut
from evalarc_report.api.report import PublicReport
from evalarc_report.bundle import folder
from evalarc_report.errors import InputError, advise
from evalarc_report.evidence.sameness import Sameness
from evalarc_report.formatting import printable, quoted
from evalarc_report.grid.joining import joined
from evalarc_report.model.base import grouped
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import Grid
from evalarc_report.model.judgment import Side
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.supplements import Supplements
from evalarc_report.rulings.matching import with_agents


def names_of(sides: Sequence[object], options: Options) -> list[str]:
    """Name each side by `--names`, or else by as much of its path as tells it from the others."""
    if options.names:
        names = list(options.names)
    else:
        paths = [_parts(side, number) for number, side in enumerate(sides, 1)]
        # `a/results.csv` and `b/results.csv` are called `a` and `b`.
        while all(len(parts) > 1 and parts[-1] == paths[0][-1] for parts in paths):
            paths = [parts[:-1] for parts in paths]
        depth = 1
        while len({parts[-depth:] for parts in paths}) < len(set(paths)):
            depth += 1
        names = [printable("/".join(parts[-depth:])) for parts in paths]
    for name, same in grouped(names, str.casefold).items():
        if len(same) > 1:
            fix = advise("Give each side once, and each its own name with `--names`.")
            raise InputError("compare", f"{len(same)} sides are called {quoted(name)}", fix)
    return names


def _parts(side: object, number: int) -> tuple[str, ...]:
    """Split a side's path, less the file's suffix. Rows in memory go by their place."""
    if not isinstance(side, str | os.PathLike):
        return (f"side {number}",)
    path = Path(os.path.normpath(Path.cwd() / side))
    if path.name in (folder.PAGE, folder.MANIFEST):
        path = path.parent
    elif not path.is_dir():
        path = path.with_name(Path(path.name.removesuffix(".gz")).stem)
    return path.parts[1:] or (f"side {number}",)


def analysed(
    outline: PublicReport,
    sides: Sequence[LaidOut],
    given: Supplements,
    assemble: Callable[[PublicReport], PublicReport],
) -> PublicReport:
    """Analyse the sides as the agents of one grid. Only doubts about the last two stop a gate."""
    for old, new in pairwise(sides):
        _require_one_judge(old, new, outline.options.unpaired)
    grid = joined({each.name: each.grid for each in sides})
    if given.rulings:
        given = given._replace(rulings=with_agents(given.rulings, grid))

    def doubts_about(side: LaidOut) -> list[Doubt]:
        return side.doubts(given._replace(rulings=_rulings_on(given, side) or None))

    *earlier, old, new = sides
    doubts = [*outline.doubts, *doubts_about(old), *doubts_about(new)]
    last_two = None
    if not outline.options.unpaired:
        last_two = assemble(_of_two(replace(outline, doubts=doubts), old, new, given))
        doubts = list(last_two.doubts)
    for each in earlier:
        doubts += [doubt.model_copy(update={"bears_on": ()}) for doubt in doubts_about(each)]
    return assemble(
        replace(outline, grid=grid, doubts=doubts, supplements=given, last_two=last_two)
    )


def _of_two(outline: PublicReport, old: LaidOut, new: LaidOut, given: Supplements) -> PublicReport:
    """Outline the comparison of two sides, as if no other had been given."""
    rulings, cases = _rulings_on(given, old, new), {*old.grid.case_ids, *new.grid.case_ids}
    matched = any(ruling.case_id in cases for ruling in rulings)
    return replace(
        outline,
        lead="comparison",
        options=outline.options.model_copy(update={"names": [old.name, new.name]}),
        inputs=[each._replace(side=None) for each in outline.inputs],
        sides={"before": old.grid, "after": new.grid},
        supplements=given._replace(rulings=rulings if matched else None),
    )


def _rulings_on(given: Supplements, *sides: LaidOut) -> list[Ruling]:
    """Return the rulings on one or two sides, as a comparison of two takes them."""
    side_of: dict[str | None, Side] = dict(zip([s.name for s in sides], SIDES, strict=False))
    cases = {case for each in sides for case in each.grid.case_ids}
    kept = []
    for ruling in given.rulings or ():
        if ruling.agent in side_of or (ruling.agent is None and ruling.case_id in cases):
            side = side_of.get(ruling.agent) if len(sides) > 1 else None
            kept.append(ruling._replace(agent=None, side=side))
    return kept


def _require_one_judge(old: LaidOut, new: LaidOut, unpaired: bool) -> None:
    """Refuse a side whose judge, prompt or pass rule is not that of the side before it."""
    grids: dict[Side, Grid] = {"before": old.grid, "after": new.grid}
    sameness = Sameness(grids, {"before": old.name, "after": new.name})
    for earlier, later in sameness.matches(paired=not unpaired):
        if earlier is None or later is None:
            continue
        before = [target for target in old.grid.targets if target.series is earlier]
        after = [target for target in new.grid.targets if target.series is later]
        if unpaired:
            sameness.require_one_judge(earlier, later, [], [(before, after)])
            continue
        one, other = (grouped(own, lambda target: target.case_id) for own in (before, after))
        cases = [(one[case], other[case]) for case in one if case in other]
        sameness.require_one_judge(earlier, later, cases, cases)

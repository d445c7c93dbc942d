"""`compare` with more than two sides, or with unpaired ones: each side becomes a named agent."""

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from evalarc_report.api.reading import Gathered
from evalarc_report.api.sides import SIDES
from evalarc_report.bundle import folder
from evalarc_report.errors import InputError, advise
from evalarc_report.evidence.sameness import Sameness
from evalarc_report.formatting import counted, listed, printable, quoted
from evalarc_report.model.base import grouped
from evalarc_report.model.grid import Grid
from evalarc_report.model.judgment import Side, place
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.supplements import Supplements


def lead_of(sides: int, options: Options) -> str:
    """Return the section that a comparison of this many sides opens on."""
    if options.names and len(options.names) != sides:
        found = f"there are {counted(len(options.names), 'name')} for {sides:,} sides"
        raise InputError("--names", found, "Give one name for each side, in the same order.")
    if sides > 2 or options.unpaired:
        return "agents"
    return "comparison"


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


def with_named_rulings(given: Supplements, sides: Sequence[Gathered]) -> Supplements:
    """Give each ruling the name of its side as its agent, where the ruling says which that is."""
    if given.rulings is None:
        return given
    names = {each.name.casefold(): each.name for each in sides}
    rulings = []
    for ruling in given.rulings:
        name = names.get((ruling.agent or "").casefold())
        writers = [each.name for each in sides if ruling.agent in each.agents]
        if name is None and ruling.side is not None:
            if len(sides) > 2:
                found = f"its side is {ruling.side}, and there are {len(sides):,} sides"
                fix = f"Write the side's name, one of {listed(names.values())}."
                raise InputError(place(ruling.shown, ruling.row), found, fix)
            name = sides[ruling.side == "after"].name
        elif name is None and len(writers) == 1:
            name = writers[0]
        elif name is None and not writers:
            name = ruling.agent if all(each.agents for each in sides) else None
        rulings.append(ruling._replace(agent=name, side=None))
    return given._replace(rulings=rulings)


def rulings_on(rulings: Sequence[Ruling], sides: Mapping[str, Grid]) -> list[Ruling]:
    """Return the rulings on one or two sides, as a comparison of two takes them."""
    side_of: dict[str | None, Side] = dict(zip(sides, SIDES, strict=False))
    cases = {case for grid in sides.values() for case in grid.case_ids}
    kept = []
    for ruling in rulings:
        if ruling.agent in side_of or (ruling.agent is None and ruling.case_id in cases):
            side = side_of.get(ruling.agent) if len(sides) > 1 else None
            kept.append(ruling._replace(agent=None, side=side))
    return kept


def require_one_judge(sides: Mapping[str, Grid], unpaired: bool) -> None:
    """Refuse a side whose judge, prompt or pass rule is not that of the side before it."""
    for (old_name, old), (new_name, new) in pairwise(sides.items()):
        sameness = Sameness({"before": old, "after": new}, {"before": old_name, "after": new_name})
        for earlier, later in sameness.matches(paired=not unpaired):
            if earlier is None or later is None:
                continue
            before = [target for target in old.targets if target.series is earlier]
            after = [target for target in new.targets if target.series is later]
            if unpaired:
                sameness.require_one_judge(earlier, later, [], [(before, after)])
                continue
            one, other = (grouped(own, lambda target: target.case_id) for own in (before, after))
            cases = [(one[case], other[case]) for case in one if case in other]
            sameness.require_one_judge(earlier, later, cases, cases)

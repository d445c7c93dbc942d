"""Find judgments that repeat earlier ones, and so agree with them whatever the judge is like.

A run may replay another run, a probe its originals, and the new side of a comparison the old.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice
from pathlib import PurePosixPath
from typing import NamedTuple, TypeAlias

from evalarc_report.errors import InputError, advise
from evalarc_report.evidence import copies
from evalarc_report.evidence.absence import too_many
from evalarc_report.evidence.copies import Fingerprints, Overlap, cells_of, overlap
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.grid import File
from evalarc_report.model.doubt import Doubt, Question
from evalarc_report.model.grid import Grid, ProbeTarget, Series, Target
from evalarc_report.model.options import Options

SameContent: TypeAlias = Callable[[int, int], bool]
"""Whether the files of these indexes hold the same, however each was packed or saved."""
BothSides: TypeAlias = tuple[Sequence[Target], Sequence[Target]]
"""One case's targets on the old side of a comparison and on the new."""
_Fingerprinter: TypeAlias = Callable[[Grid, Sequence[int]], Fingerprints]

_SAMPLE = 100
_MISSES_IN_A_SAMPLE = 0.2
"""Only two runs that differ on no more than this share of the sample are compared in full."""
_MOST_CASES_OF_A_SIDE = 2000
_OF_RUNS: tuple[Question, ...] = ("repeatable", "unbiased")
_CACHE_FIX = "A replay always agrees with its original: rerun the judge with the cache off."
_RUNS_FIX = advise(
    "A replay always agrees with its original: rerun the judge with every cache off. If it "
    "really is deterministic, add `--allow-identical-runs`."
)


def between_runs(grid: Grid, files: Sequence[File], same_content: SameContent) -> Iterator[Doubt]:
    """Yield a doubt where a tool says that it used its cache, and one where two runs are copies."""
    starts: dict[Series, list[int]] = {s: [] for s in grid.series if len(s.runs) > 1}
    if not starts:
        return
    for target in grid.targets:
        if target.series in starts:
            starts[target.series].append(target.start)
    for series, own in starts.items():
        if series.cached:
            yield _cached(series, len(own), _OF_RUNS)
        replay = _copied_file(grid, series, own, files, same_content)
        if replay is None and not series.identity.deterministic:
            replay = _repeated_words(grid, series, own) or _repeated_scores(grid, series, own)
        if replay is not None:
            yield replay


def cached_since_baseline(grid: Grid) -> Iterator[Doubt]:
    """Yield a doubt where so many verdicts came from a cache that a change could not show."""
    if not any(series.cached for series in grid.series):
        return
    for series, size in Counter(target.series for target in grid.targets).items():
        if too_many(series.cached, size * len(series.runs)):
            yield _cached(series, size, ("changed",), ", and may be the baseline's own")


def cached_after_a_change(after: Grid, series: Series, cases: Sequence[BothSides]) -> Doubt | None:
    """Return a doubt if the new side took any verdict on these cases from a cache.

    Give only the cases whose output may have changed: an unchanged one may keep its verdict.
    """
    if not series.cached:
        return None
    cells = [cell for _, targets in cases for cell in cells_of(targets)]
    count = sum(cell in after.cached_cells for cell in cells)
    if not count:
        return None
    found = (
        f"{count:,} of {counted(len(cells), 'judgment')} that the new version needed came from "
        "the tool's cache, and may be verdicts on the old version's answers"
    )
    fix = "Judge the new version again with the cache off."
    return series.doubt("replayed", ("changed",), count, len(cells), found, fix, "cached")


def under_probe(grid: Grid, targets: Sequence[ProbeTarget]) -> Iterator[Doubt]:
    """Yield a doubt if one probe's judgments came from a cache, or repeat their originals."""
    series, under = targets[0].target.series, f"under the probe {targets[0].probe}"
    if series.cached:
        yield _cached(series, len(targets), ("unbiased",), f", {under}")
    elif not series.identity.deterministic:
        originals = (
            copies.explanations(grid, cells_of([grid.targets[t.original]])) for t in targets
        )
        found = overlap(originals, (_unaltered(grid, t) for t in targets))
        if found.is_copied_text:
            what = (
                f"{counted(found.repeated, 'answer')} {under} repeat the original's long "
                "explanation word for word, and record no other output"
            )
            fix = "Show the judge the altered cases, with every cache off."
            count, total = found.repeated, len(targets)
            yield series.doubt("replayed", ("unbiased",), count, total, what, fix, "identical_runs")


def between_sides(
    before: Grid, after: Grid, series: Series, cases: Sequence[BothSides]
) -> Iterator[Doubt]:
    """Yield a doubt if the new side, or one of its runs, took these cases over from the old."""
    cases = cases[:: len(cases) // _MOST_CASES_OF_A_SIDE + 1]
    fix = "Turn off every cache, and check that AFTER holds only the new version's results."
    for run, found, what in islice(_taken_over(before, after, series, cases), 1):
        words = f"{found.repeated:,} of {counted(found.compared, 'case')} checked"
        words += f" have the old side's {what}"
        if run is not None:
            words = f"in the new side's run {quoted(run)}, {words}"
        yield series.doubt("replayed", ("changed",), found.repeated, found.compared, words, fix)


def one_side_twice(
    before: Grid, after: Grid, cases: Iterable[BothSides], files: Sequence[str]
) -> Doubt | None:
    """Return a doubt if both sides hold the same judgments, in whatever format or order.

    Sides that declare different run ids are not one file. `files` are the inputs' names.
    """

    @cache
    def declared(series: Series) -> list[str]:
        return [run for run in series.runs if not any(_is_named_after(run, f) for f in files)]

    count = 0
    for old, new in cases:
        if _content(before, old) != _content(after, new):
            return None
        if declared(old[0].series) != declared(new[0].series):
            return None
        count += 1
    found = "both sides hold the very same judgments, as a copy of one file would"
    fix = "Check that AFTER holds the new version's results."
    return Doubt.of("replayed", ("changed",), count, count, found, fix)


class HashedFile(NamedTuple):
    """An input of judgments, with the digest of its unpacked bytes."""

    name: str
    shown: str
    digest: str | None
    """None if it is empty, since one empty file is no copy of another."""


def files_on_both_sides(
    old: Sequence[HashedFile], new: Sequence[HashedFile], options: Options
) -> Iterator[Doubt]:
    """Doubt a new side that has copies of the old side's files, and refuse one with no other."""
    earlier = {file.digest: file for file in old}
    copied = [file for file in new if file.digest and file.digest in earlier]
    if len(copied) == len(old) == len(new):
        if "replayed" in options.accept:
            return
        twin = earlier[copied[0].digest].shown
        found = f"this has the same bytes as {twin}, so the same file is given twice"
        fix = advise(
            "Give each version of the agent its own results. If both really gave these, add "
            "`--accept replayed`."
        )
        raise InputError(copied[0].shown, found, fix)
    if copied:
        files, names = counted(len(new), "file"), listed(file.name for file in copied)
        found = f"the old side has a copy of {len(copied):,} of the new side's {files} ({names})"
        fix = "Keep each version's results apart."
        yield Doubt.of("replayed", ("changed",), len(copied), len(new), found, fix)


def _is_named_after(run: str, file_name: str) -> bool:
    """Return whether a run takes its name from this file, because its rows declare no id."""
    return f"{file_name}.".startswith((f"{run}.", f"{run.rpartition('#')[0] or run}."))


def _cached(series: Series, targets: int, bears_on: tuple[Question, ...], more: str = "") -> Doubt:
    total = targets * len(series.runs)
    found = f"{series.cached:,} of {counted(total, 'judgment')} came from the tool's cache{more}"
    return series.doubt("replayed", bears_on, series.cached, total, found, _CACHE_FIX, "cached")


def _copied_runs(series: Series, one: int, other: int, found: Overlap, what: str) -> Doubt:
    what = f"runs {quoted(series.runs[one])} and {quoted(series.runs[other])} repeat {what}"
    count, total = found.repeated, found.compared
    return series.doubt("replayed", _OF_RUNS, count, total, what, _RUNS_FIX, "identical_runs")


def _of_run(
    fingerprints: _Fingerprinter, grid: Grid, starts: Sequence[int], slot: int
) -> Iterator[Fingerprints]:
    return (fingerprints(grid, [start + slot]) for start in starts)


def _copied_file(
    grid: Grid, series: Series, starts: Sequence[int], files: Sequence[File], same: SameContent
) -> Doubt | None:
    """Find two runs that are one file, saved twice or in two formats."""
    homes = {}
    for slot, run in enumerate(series.runs):
        indexes = grid.run_files.get(run, ())
        if len(indexes) == 1 and _is_named_after(run, files[indexes[0]].name):
            homes[slot] = indexes[0]
    if len(set(homes.values())) < 2:
        return None
    alike = defaultdict(list)
    for slot in homes:
        alike[hash(tuple(grid.outcomes[start + slot] for start in starts))].append(slot)
    for one, other in (pair for slots in alike.values() for pair in combinations(slots, 2)):
        first, second = files[homes[one]], files[homes[other]]
        if first is second:
            continue
        formats = {PurePosixPath(file.name.removesuffix(".gz")).suffix for file in (first, second)}
        if same(homes[one], homes[other]):
            how = "are one file, copied or saved again"
        elif len(formats) > 1 and _same_texts(grid, starts, one, other):
            how = "hold the same judgments in two formats"
        else:
            continue
        found, count = f"{first.name} and {second.name} {how}", len(starts)
        return series.doubt("replayed", _OF_RUNS, count, count, found, _RUNS_FIX, "identical_runs")
    return None


def _same_texts(grid: Grid, starts: Sequence[int], one: int, other: int) -> bool:
    for start in starts:
        first, second = grid.texts.private([grid.explanations[start + s] for s in (one, other)])
        if first and second and first.split() != second.split():
            return False
    return True


def _repeated_words(grid: Grid, series: Series, starts: Sequence[int]) -> Doubt | None:
    """Find two runs with the same long explanations. A sample says which runs to read in full."""
    sample = list(islice(_with_long_explanations(grid, starts, len(series.runs)), _SAMPLE))
    slots = range(len(series.runs))
    sampled = [list(_of_run(copies.explanations, grid, sample, slot)) for slot in slots]
    for one, other in combinations(slots, 2):
        if not overlap(sampled[one], sampled[other], _MISSES_IN_A_SAMPLE * len(sample)).repeated:
            continue
        first, second = (_of_run(copies.explanations, grid, starts, s) for s in (one, other))
        found = overlap(first, second)
        if found.is_copied_text:
            share = f"{found.repeated:,} of {counted(found.compared, 'long explanation')}"
            return _copied_runs(series, one, other, found, f"{share} word for word")
        if found.repeated >= _SAMPLE and not found.is_varied:
            break  # The judge picks from stock sentences, so its other runs need not be read.
    return None


def _with_long_explanations(grid: Grid, starts: Sequence[int], runs: int) -> Iterator[int]:
    """Yield the targets that some run explained at length, spread evenly over the input."""
    step = max(1, len(starts) // _SAMPLE)
    for offset in range(step):
        for start in starts[offset::step]:
            numbers = grid.explanations[start : start + runs]
            if any(numbers):
                texts = filter(None, grid.texts.private(numbers))
                if max(map(len, texts), default=0) >= copies.LONG_EXPLANATION:
                    yield start


def _repeated_scores(grid: Grid, series: Series, starts: Sequence[int]) -> Doubt | None:
    """Find two runs with every score equal, on a scale so fine that a model would not hit them."""
    if not series.pass_rule.amounts:
        return None
    fine = []
    for slot in range(len(series.runs)):
        if len({grid.values[start + slot] for start in starts}) >= copies.MANY_VALUES:
            fine.append(slot)
    for pair in combinations(fine, 2):
        one, other = (_of_run(copies.scores, grid, starts, slot) for slot in pair)
        found = overlap(one, other, most_misses=0)
        if found.is_copied_scores:
            what = f"all {found.repeated:,} scores exactly, of {found.distinct:,} distinct values"
            return _copied_runs(series, *pair, found, what)
    return None


def _unaltered(grid: Grid, probed: ProbeTarget) -> Fingerprints:
    """Fingerprint a probe's explanations, unless it records that another output was judged."""
    if grid.digest_of(probed.target) in (None, grid.digest_of(grid.targets[probed.original])):
        return copies.explanations(grid, cells_of([probed.target]))
    return frozenset()


def _taken_over(
    before: Grid, after: Grid, series: Series, cases: Sequence[BothSides]
) -> Iterator[tuple[str | None, Overlap, str]]:
    """Yield each sign of a copy: the run, or None for the whole side, the overlap and its words."""

    def overlaps(fingerprints: _Fingerprinter) -> dict[str | None, Overlap]:
        old = [fingerprints(before, cells_of(targets)) for targets, _ in cases]
        whole = overlap(old, (fingerprints(after, cells_of(targets)) for _, targets in cases))
        found: dict[str | None, Overlap] = {None: whole}
        if len(series.runs) > 1:
            for slot, run in enumerate(series.runs):
                new = (fingerprints(after, [t.start + slot for t in own]) for _, own in cases)
                found[run] = overlap(old, new)
        # A few of many cases may be all that changed, and those can be alike by chance.
        fewest = max(copies.FEWEST_TEXTS, whole.compared // 2 + 1)
        return {run: each for run, each in found.items() if each.compared >= fewest}

    if not series.identity.deterministic:
        for run, found in overlaps(copies.explanations).items():
            if found.is_copied_text:
                yield run, found, "verdict, and its reason word for word"
        if series.pass_rule.amounts:
            for run, found in overlaps(copies.scores).items():
                if found.is_copied_scores:
                    yield run, found, "score exactly"
    if len(series.runs) > 1:
        by_run = overlaps(copies.outputs)
        if any(run and found.share < 1 - copies.NEARLY_ALL for run, found in by_run.items()):
            for run, found in by_run.items():
                if found.is_copied_text:
                    yield run, found, "output, which another run's do not"


def _content(grid: Grid, targets: Sequence[Target]) -> list[object]:
    cells = cells_of(targets)
    return [
        [(target.trace_id, target.span_id) for target in targets],
        [(grid.votes[cell], grid.values[cell], grid.digest_at(cell)) for cell in cells],
        grid.texts.private([grid.explanations[cell] for cell in cells]),
    ]

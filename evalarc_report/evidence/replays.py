"""Runs that are copies or replays of one another, which agree whatever the judge is like."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from pathlib import PurePosixPath
from typing import NamedTuple, TypeAlias

from evalarc_report.evidence.absence import too_many
from evalarc_report.formatting import counted, quoted
from evalarc_report.grid import File
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.grid import ASSESSED, Grid, Series

SameContent: TypeAlias = Callable[[int, int], bool]
"""Whether the files of these indexes hold the same, however each was packed or saved."""

LONG_EXPLANATION = 40
"""Characters from which a model is not expected to repeat itself word for word."""
REPEATED_SHARE = 0.95
DISTINCT_SCORES = 20
_SAMPLE = 200
_SUSPECT_SHARE = 0.7
"""Of the sample. Only a pair of runs above this is then counted in full."""
_CACHE_FIX = "A replay always agrees with its original: rerun the judge with the cache off."
_FIX = (
    "A replay always agrees with its original: rerun the judge with every cache off. If it "
    "really is deterministic, add --allow-identical-runs."
)


class _Replay(NamedTuple):
    found: str
    repeated: int
    total: int


class _Words(NamedTuple):
    """What one run said, of the targets that were looked at. Each is known by its first cell."""

    assessed: set[int]
    long: set[int]
    said: set[tuple[int, int]]


def doubts(grid: Grid, files: Sequence[File], same_content: SameContent) -> Iterator[Doubt]:
    """At most two for each judge and evaluator: its tool's own word, and what the runs show."""
    starts: dict[Series, list[int]] = {s: [] for s in grid.series if len(s.runs) > 1}
    for target in grid.targets if starts else ():
        if target.series in starts:
            starts[target.series].append(target.start)
    for series, own in starts.items():
        if series.cached:
            total = len(own) * len(series.runs)
            found = f"{series.cached:,} of {counted(total, 'judgment')} came from the tool's cache"
            yield _doubt(series, _Replay(found, series.cached, total), _CACHE_FIX, "cached")
        replay = _copied_file(grid, series, own, files, same_content)
        if replay is None and not series.identity.deterministic:
            replay = _repeated_words(grid, series, own) or _repeated_scores(grid, series, own)
        if replay is not None:
            yield _doubt(series, replay, _FIX, "identical_runs")


def cached_since_baseline(grid: Grid) -> Iterator[Doubt]:
    """Verdicts from a cache may be the baseline's own, which cannot show a change in the judge."""
    sizes = Counter(t.series for t in grid.targets) if any(s.cached for s in grid.series) else {}
    for series, size in sizes.items():
        total = size * len(series.runs)
        if too_many(series.cached, total):
            found = f"{series.cached:,} of {counted(total, 'judgment')} came from the tool's cache"
            replay = _Replay(f"{found}, and may be the baseline's own", series.cached, total)
            doubt = _doubt(series, replay, _CACHE_FIX, "cached")
            yield doubt.model_copy(update={"bears_on": ("changed",)})


def _doubt(series: Series, replay: _Replay, fix: str, warning_code: str) -> Doubt:
    return Doubt(
        code="replayed",
        judge=series.judge,
        evaluator=series.evaluator,
        bears_on=("repeatable", "unbiased"),
        count=replay.repeated,
        total=replay.total,
        found=replay.found,
        fix=fix,
        warning_code=warning_code,
    )


def _runs(series: Series, one: int, other: int) -> str:
    return f"runs {quoted(series.runs[one])} and {quoted(series.runs[other])}"


def _copied_file(
    grid: Grid, series: Series, starts: Sequence[int], files: Sequence[File], same: SameContent
) -> _Replay | None:
    """Two steady runs are alike too, so the files must be one file, or one in two formats."""
    homes = {}
    for slot, run in enumerate(series.runs):
        if len(indexes := grid.run_files.get(run, ())) == 1 and _named_after(
            run, files[indexes[0]]
        ):
            homes[slot] = indexes[0]
    if len(set(homes.values())) < 2:
        return None
    alike: dict[int, list[int]] = {}
    for slot in homes:
        alike.setdefault(hash(tuple(grid.outcomes[start + slot] for start in starts)), []).append(
            slot
        )
    for one, other in (pair for slots in alike.values() for pair in combinations(slots, 2)):
        first, second = files[homes[one]], files[homes[other]]
        if first is second:
            continue
        if same(homes[one], homes[other]):
            how = "are one file, copied or saved again"
        elif _format(first) != _format(second) and _same_texts(grid, starts, one, other):
            how = "hold the same judgments in two formats"
        else:
            continue
        return _Replay(f"{first.name} and {second.name} {how}", len(starts), len(starts))
    return None


def _named_after(run: str, file: File) -> bool:
    """A run that declares its own id is not its file."""
    stem = file.name.removesuffix(".gz").removesuffix(_format(file))
    return run in (file.name, stem) or run.rpartition("#")[0] in (file.name, stem)


def _format(file: File) -> str:
    return PurePosixPath(file.name.removesuffix(".gz")).suffix


def _same_texts(grid: Grid, starts: Sequence[int], one: int, other: int) -> bool:
    for start in starts:
        first, second = grid.texts.private([grid.explanations[start + s] for s in (one, other)])
        if first and second and first.split() != second.split():
            return False
    return True


def _repeated_words(grid: Grid, series: Series, starts: Sequence[int]) -> _Replay | None:
    """Compares only what both runs assessed: a cache keeps no failures, so those are retried."""
    slots = range(len(series.runs))
    step = max(1, len(starts) // _SAMPLE)
    spread = (start for offset in range(step) for start in starts[offset::step])
    sample = _words(grid, spread if any(grid.explanations) else iter(()), slots, _SAMPLE)
    for one, other in combinations(slots, 2):
        repeated, total = _overlap(sample[one], sample[other])
        if not repeated or repeated < _SUSPECT_SHARE * total:
            continue
        repeated, total = _overlap(*_words(grid, iter(starts), (one, other), len(starts)))
        if repeated >= REPEATED_SHARE * total:
            share = f"{repeated:,} of {counted(total, 'long explanation')}"
            return _Replay(
                f"{_runs(series, one, other)} repeat {share} word for word", repeated, total
            )
    return None


def _words(grid: Grid, starts: Iterator[int], slots: Sequence[int], enough: int) -> list[_Words]:
    """Reads on until `enough` targets have had a long explanation in some run."""
    found = [_Words(set(), set(), set()) for _ in slots]
    for start in starts:
        texts = grid.texts.private([grid.explanations[start + slot] for slot in slots])
        if max(map(len, filter(None, texts)), default=0) < LONG_EXPLANATION:
            continue
        for words, slot, text in zip(found, slots, texts, strict=True):
            if grid.votes[start + slot] in ASSESSED:
                words.assessed.add(start)
                if text and len(text) >= LONG_EXPLANATION:
                    words.long.add(start)
                    words.said.add((start, hash(" ".join(text.split()))))
        enough -= 1
        if not enough:
            break
    return found


def _overlap(one: _Words, other: _Words) -> tuple[int, int]:
    if repeated := len(one.said & other.said):
        return repeated, len((one.long | other.long) & one.assessed & other.assessed)
    return 0, 0


def _repeated_scores(grid: Grid, series: Series, starts: Sequence[int]) -> _Replay | None:
    """On a fine scale, a model that is really asked again does not hit every score again."""
    if not series.pass_rule.amounts or len(starts) < DISTINCT_SCORES:
        return None
    for one, other in combinations(range(len(series.runs)), 2):
        scores = []
        for start in starts:
            first, second = grid.values[start + one], grid.values[start + other]
            if first is not None and second is not None:
                if first != second:
                    break
                scores.append(first)
        else:
            if (distinct := len(set(scores))) >= DISTINCT_SCORES:
                what = f"all {len(scores):,} scores exactly, of {distinct:,} distinct values"
                return _Replay(
                    f"{_runs(series, one, other)} repeat {what}", len(scores), len(scores)
                )
    return None

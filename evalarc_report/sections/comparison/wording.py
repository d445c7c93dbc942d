"""How a comparison's figures are said."""

from collections.abc import Mapping, Sequence

from evalarc_report.formatting import (
    capital,
    clipped,
    counted,
    decimal,
    in_points,
    percent,
    with_sign,
)
from evalarc_report.model.blocks import Tone
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, UNNAMED_JUDGE, Side
from evalarc_report.model.options import Options
from evalarc_report.sections.comparison.types import Change, SideTally, SliceChange
from evalarc_report.stats.paired import Z95, Direction, cases_to_detect, detectable

VERDICT_WORDS: dict[Direction | None, str] = {
    "worse": "Worse",
    "better": "Better",
    "no_clear_change": "No clear change",
    None: "Not compared",
}
TONES: dict[Direction | None, Tone | None] = {
    "worse": "bad",
    "better": "good",
    "no_clear_change": None,
    None: "warn",
}
SCORE_WORDS: dict[Direction, str] = {
    "worse": "The mean score fell",
    "better": "The mean score rose",
    "no_clear_change": "No clear change in the mean score",
}
"""Which way the mean score moved. Only a pass rule could say which way is good."""
OTHER_TASKS = "the cases whose input or reference changed"
SAME_OUTPUTS = "the judge's new verdicts on unchanged outputs"
JUDGES_DOING = (
    "The output is the same on both sides, so the judge changed its mind. The agent did not change."
)


def side_names(options: Options, old: str, new: str) -> Mapping[Side, str]:
    """Return what `--names` calls the sides, or else these."""
    given = options.names or (old, new)
    return {"before": given[0], "after": given[1]}


def prose_names(options: Options) -> Mapping[Side, str]:
    """Return what a sentence calls the sides."""
    return side_names(options, "the old version", "the new version")


def subject(change: Change, changes: Sequence[Change]) -> str:
    """Return the evaluator, with its judge where that tells it from another; empty if unnamed."""
    series = change.series
    if all(other.series.evaluator != series.evaluator for other in changes if other is not change):
        if series.evaluator == DEFAULT_EVALUATOR and len(changes) == 1:
            return ""
        return series.evaluator
    if series.evaluator == DEFAULT_EVALUATOR:
        return series.judge
    return f"{series.evaluator} ({series.judge})"


def move(difference: float) -> str:
    """Say `a fall of 10 points`, `a rise of 3 points` or `no change`."""
    if not round(difference, 12):
        return "no change"
    return f"a {'rise' if difference > 0 else 'fall'} of {in_points(difference, signed=False)}"


def judge_of(change: Change) -> str:
    """Return what a sentence calls the judge."""
    if change.series.judge == UNNAMED_JUDGE:
        return "the judge"
    return f"the judge ({clipped(change.series.judge)})"


def _rates(cases: Change | SliceChange) -> tuple[str, str]:
    """Write both pass rates, with a decimal only where whole numbers would mislead."""
    before, after = cases.before_rate, cases.after_rate
    assert before is not None and after is not None
    old, new = round(before * 100), round(after * 100)
    clear = all(n not in (0, 100) or n == rate * 100 for n, rate in ((old, before), (new, after)))
    if clear and (old != new or before == after):
        return f"{old}%", f"{new}%"
    return percent(before), percent(after)


def rates_of(cases: Change | SliceChange) -> str:
    """Write `77% to 56% on 60 cases`."""
    assert cases.judged
    return f"{' to '.join(_rates(cases))} on {counted(cases.judged.n, 'case')}"


def short_answer(change: Change, options: Options) -> str:
    """Return the answer for a list of evaluators, with no full stop."""
    if score := change.score_only:
        means = f"from {decimal(score.before)} to {decimal(score.after)}"
        cases, verdict = counted(score.change.n, "case"), score.change.verdict
        if verdict == "no_clear_change":
            return f"{SCORE_WORDS[verdict]}: it went {means} on {cases}"
        return f"{SCORE_WORDS[verdict]} {means} on {cases}"
    if change.judged is None:
        return f"Not compared: {why_not_compared(change, options)}"
    return VERDICT_WORDS[change.verdict]


def answer(change: Change, options: Options) -> str:
    """Return the answer and its evidence in a sentence, with no full stop."""
    if change.judged is None or change.score_only:
        return short_answer(change, options)
    old, new = prose_names(options).values()
    start = {
        "worse": f"{new} is worse than {old}",
        "better": f"{new} is better than {old}",
        "no_clear_change": f"there is no clear change from {old} to {new}",
    }[change.verdict or "no_clear_change"]
    if not options.names:
        start = start.removesuffix(f" than {old}").removesuffix(f" from {old} to {new}")
    if not options.names or change.verdict == "no_clear_change":
        start = capital(start)
    if corrected := change.ruled.corrected:
        return (
            f"{start}: corrected by your labels on {counted(corrected.n, 'case')}, the pass rate "
            f"shows {move(corrected.mean)}"
        )
    before, after = _rates(change)
    cases = counted(change.judged.n, "case")
    return f"{start}: {judge_of(change)} passed {before} of {cases} before, and {after} after"


def why_not_compared(change: Change, options: Options) -> str:
    """Return a clause for an evaluator with no figure."""
    names = prose_names(options)
    if change.earlier is None:
        return f"only {names['after']} has this evaluator"
    if change.later is None:
        return f"only {names['before']} has this evaluator"
    if change.counts["scored"]:
        return "the scores have no pass rule"
    return f"no case of {len(change.pairs):,} was assessed on both sides"


def unearned_words(change: Change) -> str:
    """Return what the rise that is not the agent's is mostly owed to."""
    by_tasks, by_judge = change.unearned
    if by_tasks >= by_judge:
        return OTHER_TASKS
    return SAME_OUTPUTS


def noise_words(change: Change) -> str | None:
    """Say how much of the difference the judge's noise could explain, if that is known."""
    if change.judge_noise is None or change.judged is None:
        return None
    reach = Z95 * change.judge_noise
    if not reach:
        return "The judge gave each answer the same verdict in every run."
    said = f"Rerunning the judge alone could move this by up to {in_points(reach, signed=False)}"
    if reach >= abs(change.judged.mean):
        return f"{said}, which is more than it moved."
    return f"{said}."


def sensitivity(change: Change) -> tuple[float, float, int] | None:
    """Return the size of change that would have shown, a smaller one, and the cases for that."""
    found, share = change.ruled.among_changed or change.leading, change.ruled.changed_share
    if found is None or not found.n or change.verdict != "no_clear_change":
        return None
    size = detectable(found) * share
    steps = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
    smaller = next((step for step in steps if step <= 0.6 * size), size / 2)
    needed = cases_to_detect(smaller / share, found)
    return size, smaller, int(float(f"{needed:.2g}"))


def case_noun(change: Change) -> str:
    """Name what the leading figure rests on."""
    return "labelled case" if change.ruled.corrected else "case"


def sensitivity_words(change: Change) -> str | None:
    """Say how small a change can go unseen, and how many cases would show a smaller one."""
    if (found := sensitivity(change)) is None or change.leading is None:
        return None
    size, smaller, needed = found
    noun = case_noun(change)
    cases = counted(change.leading.n, noun)
    if change.ruled.among_changed and change.ruled.changed_share < 1:
        cases = f"labels on {counted(change.ruled.among_changed.n, 'changed case')}"
        noun = "changed case"
    return (
        f"With {cases}, a change of under {in_points(size, signed=False)} can go unseen. To see "
        f"{in_points(smaller, signed=False)} you need about {counted(needed, noun)}."
    )


def score_words(change: Change) -> str | None:
    """Return the change in the mean score, on the judge's own scale."""
    if (score := change.mean_score) is None:
        return None
    low, high = (_signed(end) for end in score.change.interval)
    interval = f"95% interval {low} to {high}" if change.score_only else f"{low} to {high}"
    means = f"{decimal(score.before)} to {decimal(score.after)}"
    return f"Mean score {means}: {_signed(score.change.mean)} ({interval})."


def _signed(value: float) -> str:
    return with_sign(round(value, 12))


def tally_words(tally: SideTally) -> str:
    """Write `2/3` passes, or the mean score where there is no pass rule."""
    if tally.score is not None:
        return f"{tally.score:.3g}"
    if tally.assessed:
        return f"{tally.passed}/{tally.assessed}"
    return "none"


def passes(tally: SideTally) -> str:
    """Say `3 of 3 passed`, or the score where there is no pass rule."""
    if tally.score is not None:
        return f"a score of {tally_words(tally)}"
    if tally.assessed:
        return f"{tally.passed:,} of {tally.assessed:,} passed"
    return "none assessed"

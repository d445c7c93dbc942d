"""How sure a judge is of each verdict, and `--escalate`, which passes unsure cases to another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.grid.judges import option_keys
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.options import Options

_PLACES = 12
"""Distances are rounded, so that 0.3 and 0.7 are equally far from 0.5."""


class Escalation(NamedTuple):
    """Where a judge's confidence is below this, the dearer judge's verdict counts."""

    dearer: Series
    below: float


def has_confidence(series: Series) -> bool:
    """Return whether the judge states a confidence, or has scores and one threshold."""
    rule = series.pass_rule
    graded = rule.amounts and rule.threshold is not None and "zero_one" not in rule.sources
    return series.states_confidence or graded


def confidence_at(grid: Grid, series: Series, cell: int | None) -> float | None:
    """Return a judgment's stated confidence, or its score's distance from the threshold.

    The two are never mixed: a judge that states any confidence has none where it left one out.
    """
    if cell is None or grid.outcomes[cell].status != "assessed":
        return None
    if series.states_confidence:
        return grid.confidences[cell]
    score, threshold = grid.outcomes[cell].score, series.pass_rule.threshold
    if score is None or threshold is None:
        return None
    distance = round(abs(float(score) - threshold), _PLACES)
    return distance if math.isfinite(distance) else None


def is_sure(confidence: float | None, at_least: float) -> bool:
    """Return whether a confidence reaches a cut. A missing one never does."""
    return confidence is not None and confidence >= at_least


def share_a_scale(one: Series, other: Series) -> bool:
    """Return whether one judge's verdict can stand in for the other's."""
    rules = one.pass_rule, other.pass_rule
    if one.evaluator != other.evaluator or any(rule.by_score for rule in rules):
        return False
    return rules[0].by_label == rules[1].by_label


def escalations(grid: Grid, options: Options) -> dict[Series, Escalation]:
    """Read each `--escalate JUDGE=DEARER:X` against the judges that the report has."""
    found: dict[Series, Escalation] = {}
    for text in options.escalate:
        names, _, number = text.rpartition(":")
        try:
            below = float(number)
        except ValueError:
            below = math.nan
        pairs = _pairs_named(names, grid.series)
        if not pairs or not math.isfinite(below):
            judges = listed(map(quoted, dict.fromkeys(each.judge for each in grid.series)), 30)
            fix = (
                "Write JUDGE=DEARER:X, with two judges of one evaluator and the confidence below "
                f"which the second decides. The judges are {judges}."
            )
            raise InputError("--escalate", f"found {quoted(text)}", fix)
        for series, dearer in pairs:
            if not has_confidence(series):
                problem = f"{series.title} has no confidence, and no scores with one threshold"
                fix = advise(
                    "Add a `confidence` column, or name it with `--column confidence=HEADER`."
                )
                raise InputError("--escalate", problem, fix)
            found[series] = Escalation(dearer, below)
    return found


def _pairs_named(names: str, every: Sequence[Series]) -> list[tuple[Series, Series]]:
    """Find the series that `JUDGE=DEARER` names. A name may hold `=` or `:` itself."""
    pairs = []
    for series in every:
        for key in option_keys(series.judge, series.identity, series.evaluator):
            if names.startswith(f"{key}="):
                named = [each for each in every if each.judge == names[len(key) + 1 :]]
                others = (each for each in named if each is not series)
                pairs += [(series, each) for each in others if share_a_scale(series, each)]
    return pairs

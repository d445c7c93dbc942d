"""`--judge-threshold`, which moves the cut on a judge's scores and not that on the rulings."""

from collections.abc import Collection, Mapping

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import quoted
from evalarc_report.grid.columns import Columns, ReadingCounts
from evalarc_report.grid.judges import option_keys, require_known
from evalarc_report.grid.pass_rules import numbered, passes
from evalarc_report.model.base import Number, whole_if_exact
from evalarc_report.model.grid import Outcome, PassRule
from evalarc_report.model.judgment import Judge
from evalarc_report.model.options import EVERY_EVALUATOR, Options

_FLAG = "--judge-threshold"


def by_series(
    rows: Columns, counts: ReadingCounts, names: Mapping[Judge, str], options: Options
) -> dict[int, Number]:
    """Return the threshold of each series that has scores and that the option covers.

    A threshold that applies to no score is an error.
    """
    given = options.judge_threshold
    if given is None:
        return {}
    asked = given if isinstance(given, dict) else {EVERY_EVALUATOR: given}
    known, scored = {EVERY_EVALUATOR}, set()
    found: dict[int, Number] = {}
    for series, numbers in counts.items():
        evaluator, judge, _ = rows.series_keys[series]
        keys = [*option_keys(names[judge], judge, evaluator), EVERY_EVALUATOR]
        known.update(keys)
        if any(numbered(rows.readings[number]).score is not None for number in numbers):
            scored.update(keys)
            limit = next((asked[key] for key in keys if key in asked), None)
            if limit is not None:
                found[series] = whole_if_exact(limit)
    require_known(_FLAG, [key for key in asked if key not in known], known - {EVERY_EVALUATOR})
    for key in asked:
        if key not in scored:
            whose = "no judge has" if key == EVERY_EVALUATOR else f"{quoted(key)} has no"
            raise InputError(_FLAG, f"{whose} numeric scores to cut", "Leave out the option.")
    return found


def goes_against(outcomes: Collection[Outcome], at_most: bool) -> bool:
    """Return whether the verdicts pass the other end of the scale than the pass rule says.

    That happens where each row has a pass flag, no threshold, and a score that measures a fault.
    """
    passing = [o.score for o in outcomes if o.accepted is True and o.score is not None]
    rejected = [o.score for o in outcomes if o.accepted is False and o.score is not None]
    return bool(passing and rejected) and not at_most and max(passing) < min(rejected)


def moved(
    rule: PassRule, outcomes: Mapping[int, Outcome], threshold: Number, for_rulings: PassRule
) -> tuple[PassRule, dict[int, Outcome]]:
    """Cut each score at this threshold. A verdict that has no score stays as it is."""
    at_most = rule.at_most or any(outcome.at_most for outcome in outcomes.values())
    if goes_against(outcomes.values(), at_most):
        found = "the judge passes its lower scores, and no pass rule says so"
        raise InputError(_FLAG, found, advise("Add `--pass-at-most X` as well."))
    cut = dict(outcomes)
    for number, outcome in outcomes.items():
        if outcome.status == "assessed" and outcome.score is not None:
            cut[number] = outcome._replace(accepted=passes(outcome.score, threshold, at_most))
    own = rule._replace(threshold=threshold, at_most=at_most, pass_labels=(), unmoved=for_rulings)
    return own, cut

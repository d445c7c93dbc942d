"""How far down its confidences a judge can be trusted, by fixed-sequence testing.

This is Learn then Test (arXiv:2110.01052). The cuts are tested in one order and the first failure
ends the search, so the chance of passing a cut that is too loose stays at 5% in all.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

_LEVEL = 0.05
_ERRORS_AT_THE_START = 2
_Z_LEVEL, _Z_POWER = 1.645, 0.842
"""For a one-sided test at 5% that succeeds four times in five."""


class Cut(NamedTuple):
    """The cases with at least this confidence, and on how many of them the judge is wrong."""

    confidence: float
    cases: int
    errors: int


def cuts_of(cases: Iterable[tuple[float, bool]]) -> list[Cut]:
    """List a cut at each distinct confidence, surest first. A case says whether it is an error."""
    cuts = []
    count = errors = 0
    for confidence, group in groupby(sorted(cases, reverse=True), itemgetter(0)):
        for _, is_error in group:
            count += 1
            errors += is_error
        cuts.append(Cut(confidence, count, errors))
    return cuts


def last_passing(cuts: Sequence[Cut], max_error: float) -> Cut | None:
    """Return the last cut that passes before one fails, or None if the first one tested fails."""
    passed: Cut | None = None
    for cut in cuts:
        if passed is None and not _rules_out(_ERRORS_AT_THE_START, cut.cases, max_error):
            continue
        if not _rules_out(cut.errors, cut.cases, max_error):
            break
        passed = cut
    return passed


def cases_needed(cuts: Sequence[Cut], max_error: float) -> int | None:
    """Estimate how many cases in all would let some cut pass, if the errors keep their rates.

    Returns None if no cut has an error rate below the limit.
    """
    totals = []
    for cut in cuts:
        # One error more than was seen keeps a short run of luck from promising too much.
        rate = (cut.errors + 1) / (cut.cases + 1)
        if rate < max_error:
            spread = _Z_LEVEL * math.sqrt(max_error * (1 - max_error))
            spread += _Z_POWER * math.sqrt(rate * (1 - rate))
            totals.append((spread / (max_error - rate)) ** 2 * cuts[-1].cases / cut.cases)
    return math.ceil(min(totals)) if totals else None


def _rules_out(errors: int, cases: int, rate: float) -> bool:
    """Return whether, at this error rate, so few errors have a binomial chance of at most 5%."""
    if errors >= cases * rate:
        return False
    log_choose = math.lgamma(cases + 1) - math.lgamma(errors + 1) - math.lgamma(cases - errors + 1)
    term = math.exp(log_choose + errors * math.log(rate) + (cases - errors) * math.log1p(-rate))
    chance = term
    # Below the mean each term is smaller than the last, so the sum can stop early.
    for fewer in range(errors, 0, -1):
        term *= fewer * (1 - rate) / ((cases - fewer + 1) * rate)
        chance += term
        if term <= chance * 1e-16:
            break
    return chance <= _LEVEL

"""How far a judge can be relied on, by its kappa, and why its figures fall short of a tier."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Protocol, TypeAlias, get_args

from evalarc_report.formatting import counted, decimal, value_text
from evalarc_report.model.base import Interval

Tier: TypeAlias = Literal["unsupervised", "ships", "blocked", "undetermined"]

TIER_WORDS: dict[Tier, str] = {
    "unsupervised": "Runs unsupervised",
    "ships": "Ships",
    "blocked": "Does not ship",
    "undetermined": "Undetermined",
}
RANK: dict[Tier, int] = {"undetermined": 0, "blocked": 0, "ships": 1, "unsupervised": 2}

ShortfallCode: TypeAlias = Literal["below", "undetermined", "unassessed", "unconfirmed"]
"""Gravest first. Only the last still reaches the tier."""


class KappaFigures(Protocol):
    """One judge against the rulings on one evaluator, as computed or as a report stored it."""

    n: int
    missing: int
    kappa: float | None
    kappa_interval: Interval | None
    kappa_worst_case: float | None
    tier: Tier
    worst_case_tier: Tier
    undefined: dict[str, str]


class Shortfall(NamedTuple):
    """What stands between one evaluator's figures and a confirmed tier."""

    code: ShortfallCode
    evaluator: str
    why: str
    """A clause in lower case, with no full stop."""


def shortfalls(by_evaluator: Mapping[str, KappaFigures], tier: Tier, bar: float) -> list[Shortfall]:
    """List each evaluator that does not confirm the tier whose bar this is, gravest first."""
    weakest_first = sorted(by_evaluator.items(), key=lambda item: item[1].kappa or 0)
    found = [_shortfall(name, figures, tier, bar) for name, figures in weakest_first]
    return sorted(filter(None, found), key=lambda each: get_args(ShortfallCode).index(each.code))


def _shortfall(name: str, own: KappaFigures, tier: Tier, bar: float) -> Shortfall | None:
    if own.tier == "undetermined" or own.kappa is None:
        return Shortfall("undetermined", name, own.undefined.get("tier", "add more rulings"))
    below = f"below {value_text(bar)}"
    if RANK[own.tier] < RANK[tier]:
        why = f"kappa {decimal(own.kappa, [bar])} on {counted(own.n, 'ruling')} is {below}"
        return Shortfall("below", name, why)
    if RANK[own.worst_case_tier] < RANK[tier]:
        worst = decimal(own.kappa_worst_case or 0, [bar])
        why = f"counting the {own.missing:,} not assessed as wrong leaves a kappa of {worst}"
        return Shortfall("unassessed", name, f"{why}, {below}")
    if own.kappa_interval is not None and own.kappa_interval[0] < bar:
        low = decimal(own.kappa_interval[0], [bar])
        why = f"with {counted(own.n, 'ruling')}, the true kappa could be as low as {low}, {below}"
        return Shortfall("unconfirmed", name, why)
    return None

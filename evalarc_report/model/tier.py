"""How far a judge can be relied on, by its kappa."""

from typing import Literal, TypeAlias

Tier: TypeAlias = Literal["unsupervised", "ships", "blocked", "undetermined"]

TIER_WORDS: dict[Tier, str] = {
    "unsupervised": "Runs unsupervised",
    "ships": "Ships",
    "blocked": "Does not ship",
    "undetermined": "Undetermined",
}
RANK: dict[Tier, int] = {"undetermined": 0, "blocked": 0, "ships": 1, "unsupervised": 2}

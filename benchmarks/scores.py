"""A simulated judge whose scores vary between runs, flip near the gate and are sometimes lost."""

from random import Random

GATE = 0.6
ERROR = "Rate limit reached"
ERROR_SHARE = 0.005


def draw_quality(random: Random) -> float:
    """What a target deserves, from 0 to 1; about two thirds clear the gate."""
    return random.betavariate(2.6, 1.2)


def draw_score(random: Random, quality: float, noise: float = 0.05) -> float | None:
    """One run's score in steps of 0.05, or None where the judge failed."""
    if random.random() < ERROR_SHARE:
        return None
    return min(20, max(0, round(random.gauss(quality, noise) * 20))) / 20

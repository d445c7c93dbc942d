"""Rank agents from preferences between pairs of them, by the Bradley-Terry model."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np

from evalarc_report.stats.kappa_intervals import Floats
from evalarc_report.stats.paired import Z95, Mean
from evalarc_report.stats.ranking import Leads

_BARELY = 1e-6
"""Padding that moves no estimate, and keeps the strength of an unbeaten agent finite."""
_MOST_STEPS = 200
_CASES_AT_ONCE = 4096
_PLACES = 9
"""Figures are rounded, since the last digits depend on the machine's linear algebra."""


class Battle(NamedTuple):
    """One preference between two agents, which are numbered from 0."""

    case: str
    first: int
    second: int
    won: float
    """The first agent's share of the win. A tie is a half."""


class Fitted(NamedTuple):
    """What the battles say of each agent."""

    means: list[Mean]
    """The average chance of beating the others of its group."""
    leads: Leads
    groups: int
    """How many groups there are that never met one another, even through other agents."""


def fit(battles: Sequence[Battle], agents: int) -> Fitted:
    """Fit the model to battles in which each of the agents takes part.

    The intervals and tests take a case's battles as one piece of evidence (a sandwich estimate),
    and give each agent one more win and one more loss, which keeps them honest on few battles.
    """
    numbers: dict[str, int] = {}
    case = np.array([numbers.setdefault(each.case, len(numbers)) for each in battles])
    _, first, second, won = map(np.array, zip(*battles, strict=True))
    wins = np.zeros((agents, agents))
    np.add.at(wins, (first, second), won)
    np.add.at(wins, (second, first), 1 - won)
    group = _groups(wins + wins.T > 0)
    others = (group[:, None] == group) & ~np.eye(agents, dtype=bool)
    weights = others / others.sum(axis=1, keepdims=True)
    estimates = (_chances(_strengths(wins, _BARELY)) * weights).sum(axis=1).round(_PLACES)

    strengths = _strengths(wins, 1)
    chances = _chances(strengths)
    surprise = won - chances[first, second]
    spread = np.diag(_logistic(strengths) ** 2 + _logistic(-strengths) ** 2)
    for start in range(0, len(numbers), _CASES_AT_ONCE):
        own = (start <= case) & (case < start + _CASES_AT_ONCE)
        by_case = np.zeros((min(_CASES_AT_ONCE, len(numbers)), agents))
        np.add.at(by_case, (case[own] - start, first[own]), surprise[own])
        np.add.at(by_case, (case[own] - start, second[own]), -surprise[own])
        spread += np.einsum("ki,kj->ij", by_case, by_case)
    inverse = np.linalg.inv(_information(wins, strengths, 1))
    covariance = inverse @ spread @ inverse

    slopes = chances * (1 - chances) * weights
    slopes = np.diag(slopes.sum(axis=1)) - slopes
    errors = np.sqrt(np.diag(slopes @ covariance @ slopes.T))
    centres = (chances * weights).sum(axis=1)
    means = []
    for agent in range(agents):
        n = len(np.unique(case[(first == agent) | (second == agent)]))
        means.append(_mean(n, float(estimates[agent]), centres[agent], float(errors[agent])))
    leads = {}
    for one, other in np.argwhere(others).tolist():
        if (estimates[one], other) > (estimates[other], one):
            variance = covariance[one, one] + covariance[other, other] - 2 * covariance[one, other]
            leads[one, other] = float(strengths[one] - strengths[other]) / sqrt(variance)
    return Fitted(means, leads, len(np.unique(group)))


def _mean(n: int, estimate: float, centre: float, error: float) -> Mean:
    """Make the interval on the scale of log odds, so that it stays between 0 and 1."""
    reach = Z95 * error / (centre * (1 - centre))
    ends = _logistic(np.log(centre / (1 - centre)) + np.array([-reach, reach]))
    low, high = ends.round(_PLACES).tolist()
    return Mean(n, estimate, (min(low, estimate), max(high, estimate)), round(error, _PLACES))


def _groups(met: np.typing.NDArray[np.bool_]) -> np.typing.NDArray[np.intp]:
    """Give each agent the lowest number that a chain of battles leads to."""
    group = np.arange(len(met))
    while True:
        lowest = np.minimum(group, np.where(met, group, len(met)).min(axis=1))
        if (lowest == group).all():
            return group
        group = lowest


def _strengths(wins: Floats, padding: float) -> Floats:
    """Find the likeliest strengths by Newton's method.

    Each agent is also given `padding` wins and as many losses against an agent of strength 0.
    """
    strengths = np.zeros(len(wins))
    for _ in range(_MOST_STEPS):
        expected = (wins + wins.T) * _chances(strengths)
        slope = (wins - expected).sum(axis=1) + padding * (1 - 2 * _logistic(strengths))
        step = np.linalg.solve(_information(wins, strengths, padding), slope)
        strengths += step / max(1, np.abs(step).max())
        if np.abs(slope).max() < _BARELY / 1000:
            break
    return strengths


def _information(wins: Floats, strengths: Floats, padding: float) -> Floats:
    chances = _chances(strengths)
    weights = (wins + wins.T) * chances * chances.T
    own = 2 * padding * _logistic(strengths) * _logistic(-strengths)
    return np.asarray(np.diag(weights.sum(axis=1) + own + _BARELY / 1000) - weights)


def _chances(strengths: Floats) -> Floats:
    """Return the chance that the agent of each row beats that of each column."""
    return _logistic(strengths[:, None] - strengths)


def _logistic(values: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))

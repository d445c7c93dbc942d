"""Faster ways to get the very numbers that numpy's `RandomState.standard_gamma` draws.

numpy promises never to change that method, and the tests compare both functions with it.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

LEAST_REPLAYED = 3
"""Below this shape numpy may skip a uniform number, so its attempts depend on the shape."""


def replayed(seed: int, shapes: Floats, batches: Sequence[int]) -> Iterator[Floats]:
    """Yield `random.standard_gamma(shapes, (size, len(shapes)))` for each size, from a new seed.

    Each attempt at a draw takes one normal and one uniform number, whatever the shape (Marsaglia
    and Tsang's method). So the attempts are drawn once, and only the refusals are worked out anew.
    """
    cells = len(shapes)
    normal, doubtful, uniform = _attempts(seed, sum(batches) * cells)
    column = shapes[:, None]
    refuses = _is_refused(column, normal[doubtful], uniform)
    some = refuses.any(axis=0)
    refused: list[int] = []
    for attempt, by_cell in zip(doubtful[some].tolist(), refuses.T[some].tolist(), strict=True):
        if by_cell[(attempt - len(refused)) % cells]:
            refused.append(attempt)
    kept = np.delete(normal, refused)
    width, height = 1 / np.sqrt(9 * column - 3), column - 1 / 3
    for size in batches:
        batch, kept = kept[: size * cells], kept[size * cells :]
        root = np.multiply(batch.reshape(size, cells).T, width, order="C")
        root += 1
        yield (root * root * root * height).T


def _is_refused(shape: Floats | float, normal: Floats, uniform: Floats) -> NDArray[np.bool_]:
    root = 1 + normal * (1 / np.sqrt(9 * shape - 3))
    cube = root * root * root
    limit = normal * normal / 2 + (shape - 1 / 3) * (1 - cube + np.log(cube))
    return np.asarray(np.log(uniform) >= limit)


@cache
def _attempts(seed: int, count: int) -> tuple[Floats, NDArray[np.intp], Floats]:
    """Draw attempts for `count` gammas, with some to spare.

    Returns their normal numbers, the indexes of the few that the least shape refuses, and those
    few's uniform numbers. A larger shape refuses only some of them.
    """
    pairs = np.random.RandomState(seed).random_sample((count * 6 // 5, 2))
    points = 2 * pairs - 1
    radii = points[:, 0] ** 2 + points[:, 1] ** 2
    # A point inside the circle gives two normal numbers, and the next pair gives their uniforms.
    # So of each unbroken stretch of such points, the first, third and so on are used.
    inside, index = radii[:-1] < 1, np.arange(len(radii) - 1)
    last_outside = np.maximum.accumulate(np.where(inside, -1, index))
    used = np.flatnonzero((index - last_outside) % 2)
    lengths = np.sqrt(-2 * np.log(radii[used]) / radii[used])
    normal, uniform = (lengths[:, None] * points[used, ::-1]).ravel(), pairs[used + 1].ravel()
    doubtful = np.flatnonzero(_is_refused(LEAST_REPLAYED, normal, uniform))
    return normal, doubtful, uniform[doubtful]


def small(random: np.random.RandomState, shape: float, count: int) -> Floats:
    """Draw what `random.standard_gamma` would for a shape below 1, taking under 1e-17 as 0.

    With thousands of labels nearly all of the prior's draws are that small, and not working them
    out is four times as fast. Each attempt takes two uniform numbers, as in numpy.
    """
    found = []
    while count:
        first, second = random.random_sample((count, 2)).T
        large = np.flatnonzero(first > math.exp(-40 * shape))
        uniform = first[large]
        tail = np.maximum(0, -np.log((1 - uniform) / shape))
        values = np.zeros(count)
        values[large] = (np.minimum(uniform, 1 - shape) + shape * tail) ** (1 / shape)
        refused = large[values[large] > tail - np.log(1 - second[large])]
        found.append(np.delete(values, refused))
        count = len(refused)
    return np.concatenate(found)

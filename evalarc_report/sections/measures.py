"""What a judge's calls cost in money, tokens and time, from the `Measures` of its judgments."""

import math
from collections.abc import Sequence
from statistics import median

from evalarc_report.formatting import decimal
from evalarc_report.model.base import Frozen, Number
from evalarc_report.model.grid import Grid, Series
from evalarc_report.model.judgment import Measures


class Cost(Frozen):
    """What a judge's judgments cost, over those that record each figure."""

    judgments: int
    priced_judgments: int
    usd_per_1000: float | None
    mean_input_tokens: float | None
    mean_output_tokens: float | None
    median_latency_ms: float | None
    means: dict[str, float]
    """The mean of each field of `Measures` that any judgment records."""


def measures_by_series(grid: Grid) -> dict[Series, list[Measures | None]]:
    """List the measures of every call, failed ones included, if any input records them."""
    found: dict[Series, list[Measures | None]] = {}
    if not grid.measures:
        return found
    for target in grid.targets:
        own = found.setdefault(target.series, [])
        for cell in range(target.start, target.stop):
            measures = grid.measures[cell]
            if measures is not None or grid.outcomes[cell].status == "assessed":
                own.append(measures)
    return found


def cost_of(calls: Sequence[Measures | None]) -> Cost | None:
    """Sum up what the calls cost, or return None if none records anything."""
    known = [each for each in calls if each is not None]
    if not known:
        return None
    recorded = {}
    for name, numbers in zip(Measures._fields, zip(*known, strict=True), strict=True):
        recorded[name] = [number for number in numbers if number is not None]
    means = {name: mean for name, own in recorded.items() if (mean := _mean(own)) is not None}
    prices, latencies = recorded["cost_usd"], recorded["latency_ms"]
    return Cost(
        means=means,
        judgments=len(calls),
        priced_judgments=len(prices),
        usd_per_1000=_mean([1000 * price for price in prices]),
        mean_input_tokens=means.get("input_tokens"),
        mean_output_tokens=means.get("output_tokens"),
        median_latency_ms=median(latencies) if latencies else None,
    )


def _mean(numbers: Sequence[Number]) -> float | None:
    mean = math.fsum(number / len(numbers) for number in numbers)
    if not numbers or not math.isfinite(mean):
        return None
    return round(mean, 9)


def dollars(amount: float) -> str:
    """Write an amount to the cent, or as much finer as it takes not to show it as nothing."""
    if amount >= 0.01:
        return f"${amount:,.2f}"
    return f"${decimal(amount)}"


def cost_words(cost: Cost) -> str:
    """List each figure that is recorded, with no full stop."""
    parts = []
    if cost.usd_per_1000 is not None:
        priced = f"{cost.priced_judgments:,} of {cost.judgments:,} priced"
        parts.append(f"{dollars(cost.usd_per_1000)} per 1,000 judgments ({priced})")
    for tokens, way in ((cost.mean_input_tokens, "in"), (cost.mean_output_tokens, "out")):
        if tokens is not None:
            parts.append(f"{tokens:,.0f} tokens {way} on average")
    if cost.median_latency_ms is not None:
        parts.append(f"a median of {cost.median_latency_ms:,.0f} ms a call")
    for name, mean in cost.means.items():
        if name not in ("cost_usd", "input_tokens", "output_tokens", "latency_ms"):
            parts.append(f"{mean:,.4g} {name.replace('_', ' ')} on average")
    return "; ".join(parts) or "not recorded"

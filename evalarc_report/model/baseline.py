"""What is kept of an earlier report to compare with."""

from collections.abc import Mapping
from typing import NamedTuple

from evalarc_report.model.stability import TargetName


class GateRule(NamedTuple):
    """What passes, where a threshold or a list of labels says so."""

    at_least: float | None
    at_most: float | None
    labels: tuple[str, ...]


class EarlierTarget(NamedTuple):
    """A target of the earlier report. Only calibration sets `accepted` and `ruling`."""

    flipped: bool
    runs: int
    accepted: bool | None
    ruling: bool | None
    digest: str | None
    gate: GateRule | None = None


class Baseline(NamedTuple):
    """One section of the earlier report."""

    targets: Mapping[TargetName, EarlierTarget]
    recording_sha256: str | None

"""What is kept of an earlier report to compare with."""

from collections.abc import Mapping
from typing import NamedTuple

from evalarc_report.model.stability import TargetName


class EarlierTarget(NamedTuple):
    """A target of the earlier report. Stability sets the first two, calibration the next two."""

    flipped: bool
    runs: int
    accepted: bool | None
    ruling: bool | None
    digest: str | None


class Baseline(NamedTuple):
    """One section of the earlier report."""

    targets: Mapping[TargetName, EarlierTarget]
    recording_sha256: str | None

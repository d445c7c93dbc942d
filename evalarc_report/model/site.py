"""A site: many reports under one index. `site.json` is stored, and later releases must read it."""

from pathlib import Path
from typing import Annotated, Final, Literal

from pydantic import Field

from evalarc_report.model.base import Frozen, Notice
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.tier import Tier

SITE_VERSION: Final = 2
NAME_PATTERN = r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?$"
REPORTS = "reports"
"""The site's folder that holds a folder for each report."""

Count = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Kappa = Annotated[float, Field(ge=-1, le=1)]


class StabilityFigures(Frozen):
    """What the index shows of a judge's `Summary`, under the same names."""

    repetitions: Count
    flip_chance: Share | None
    flip_chance_interval: tuple[Share, Share] | None
    comparable_targets: Count
    missing_share: Share | None
    expected_judgments: Count
    assessed_judgments: Count
    passed_judgments: Count | None = None


class CorrectedFigures(Frozen):
    """A `CorrectedRate`, under the same names."""

    judged: Count
    judge_passed: Count
    rulings: Count
    pass_rate: Share
    interval: tuple[Share, Share]


class EvaluatorFigures(Frozen):
    """Enough of a `Score` to say why a judge's decision is what it is."""

    kappa: Kappa | None
    n: Count
    tier: Tier
    worst_case_tier: Tier
    missing: Count = 0
    kappa_interval: tuple[Kappa, Kappa] | None = None
    kappa_worst_case: Kappa | None = None
    undefined: dict[str, str] = Field(default_factory=dict)


class CalibrationFigures(Frozen):
    """What the index shows of a `JudgeScore`, under the same names."""

    kappa: Kappa | None
    kappa_interval: tuple[Kappa, Kappa] | None
    n: Count
    missing: Count
    decision: Tier
    model: str | None = None
    version: str | None = None
    verdict: str | None = None
    by_evaluator: dict[str, EvaluatorFigures] = Field(default_factory=dict)
    corrected_pass_rate: CorrectedFigures | None = None


class SeriesIdentity(Frozen):
    """Who judged, from an entry of `by_judge_and_evaluator`."""

    judge: str
    judge_model: str | None
    judge_version: str | None


class GateFigures(Frozen):
    """What the index shows of a `GateResult`."""

    name: str
    exit_code: Literal[0, 1, 2]


class ReportHead(Frozen):
    """What is read from the top of a report's JSON files."""

    title: str
    finding: str
    provenance_kind: Literal["synthetic", "recorded"] | None
    fixed_record_sha256: str | None
    gates: list[GateFigures]
    warnings: list[Notice]
    doubts: list[Doubt] | None = None
    """None in a report of format 1."""
    by_judge: dict[str, StabilityFigures] = Field(default_factory=dict)
    by_judge_and_evaluator: list[SeriesIdentity] = Field(default_factory=list)
    judges: dict[str, CalibrationFigures] = Field(default_factory=dict)
    bars: dict[str, Share] = Field(default_factory=dict)
    uncorrected: bool = False


class SiteEntry(Frozen):
    """One report of a site, with all that the index says of it."""

    name: Annotated[str, Field(pattern=NAME_PATTERN)]
    manifest_sha256: str
    command: str
    title: str
    finding: str
    provenance_kind: Literal["synthetic", "recorded"] | None
    gates: list[GateFigures]
    warning_codes: list[str]
    suspect: bool
    """Some runs may be copies or replays. Without `doubts`, it speaks for every judge."""
    warnings: list[Notice] | None = None
    """None in an entry of site version 1, until it is read again from its report."""
    doubts: list[Doubt] = Field(default_factory=list)
    identities: list[SeriesIdentity]
    """One for each judge of `stability`."""
    stability: dict[str, StabilityFigures]
    calibration: dict[str, CalibrationFigures]
    bars: dict[str, Share]
    preserved_inputs: Count
    embedded_inputs: bool
    uncorrected: bool | None = None
    """It compares agents, and rulings do not correct every figure. None in an entry of release 0.2
    or earlier, which also lacks the pass rates, until it is read again from its report."""

    @property
    def page(self) -> str:
        """The report's page, relative to the index. `?site` makes the page link back."""
        return f"{REPORTS}/{self.name}/index.html?site"


class Site(Frozen):
    """`site.json`."""

    program: Literal["evalarc-report"]
    site_version: int
    title: str
    reports: list[SiteEntry]
    """Oldest first."""


class SiteResult(Frozen):
    """What `build_site` did. Reports are given by name: each is at `reports/NAME/`."""

    index: Path
    reports: list[str]
    added: list[str]
    warnings: list[Notice]

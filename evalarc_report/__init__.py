"""Can I trust my LLM judge? Saved judgments in, one self-contained HTML report out.

The names in `__all__` are the public API. Everything in a submodule may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from evalarc_report.errors import GateError, InputError, LimitError, OutputError, ReportError
from evalarc_report.version import __version__

if TYPE_CHECKING:
    from evalarc_report.api.judging import JudgeResult, judge
    from evalarc_report.api.output import to_dict, write_report
    from evalarc_report.api.report import PublicReport as Report
    from evalarc_report.api.reports import (
        audit,
        calibrate,
        compare,
        failures,
        panel,
        trace_stability,
    )
    from evalarc_report.api.site import build_site
    from evalarc_report.api.tuning import TuneResult, tune
    from evalarc_report.api.verification import Verification, verify
    from evalarc_report.model.base import Notice
    from evalarc_report.model.doubt import Doubt
    from evalarc_report.model.options import Options
    from evalarc_report.model.report import GateResult
    from evalarc_report.model.seats import Sandbox
    from evalarc_report.model.site import SiteResult
    from evalarc_report.sections.calibration.types import (
        Calibration,
        JudgeScore,
        RulingCounts,
        Score,
    )
    from evalarc_report.sections.failures.types import FailureClass, Failures
    from evalarc_report.sections.overview.types import Answer, Overview
    from evalarc_report.sections.panel.types import Panel, PanelCounts
    from evalarc_report.sections.stability.types import Stability, Summary

__all__ = [
    "Answer",
    "Calibration",
    "Doubt",
    "FailureClass",
    "Failures",
    "GateError",
    "GateResult",
    "InputError",
    "JudgeResult",
    "JudgeScore",
    "LimitError",
    "Notice",
    "Options",
    "OutputError",
    "Overview",
    "Panel",
    "PanelCounts",
    "Report",
    "ReportError",
    "RulingCounts",
    "Sandbox",
    "Score",
    "SiteResult",
    "Stability",
    "Summary",
    "TuneResult",
    "Verification",
    "__version__",
    "audit",
    "build_site",
    "calibrate",
    "compare",
    "failures",
    "judge",
    "panel",
    "to_dict",
    "trace_stability",
    "tune",
    "verify",
    "write_report",
]

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "api.judging": ("JudgeResult", "judge"),
    "api.output": ("to_dict", "write_report"),
    "api.reports": ("audit", "calibrate", "compare", "failures", "panel", "trace_stability"),
    "api.site": ("build_site",),
    "api.tuning": ("TuneResult", "tune"),
    "api.verification": ("Verification", "verify"),
    "model.base": ("Notice",),
    "model.doubt": ("Doubt",),
    "model.options": ("Options",),
    "model.report": ("GateResult",),
    "model.seats": ("Sandbox",),
    "model.site": ("SiteResult",),
    "sections.calibration.types": ("Calibration", "JudgeScore", "RulingCounts", "Score"),
    "sections.failures.types": ("FailureClass", "Failures"),
    "sections.overview.types": ("Answer", "Overview"),
    "sections.panel.types": ("Panel", "PanelCounts"),
    "sections.stability.types": ("Stability", "Summary"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "Report":
            return import_module(f"{__name__}.api.report").PublicReport
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

"""Can I trust my LLM judge? Saved judgments in, one self-contained HTML report out.

The names in `__all__` are the public API. Everything in a submodule may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from evalarc_report.errors import InputError, LimitError, OutputError, ReportError
from evalarc_report.version import __version__

if TYPE_CHECKING:
    from evalarc_report.api.judging import JudgeResult, judge
    from evalarc_report.api.output import to_dict, write_report
    from evalarc_report.api.reports import calibrate, failures, panel, trace_stability
    from evalarc_report.api.site import build_site
    from evalarc_report.api.verification import Verification, verify
    from evalarc_report.model.options import Options
    from evalarc_report.model.report import Report
    from evalarc_report.model.seats import Sandbox
    from evalarc_report.model.site import SiteResult

__all__ = [
    "InputError",
    "JudgeResult",
    "LimitError",
    "Options",
    "OutputError",
    "Report",
    "ReportError",
    "Sandbox",
    "SiteResult",
    "Verification",
    "__version__",
    "build_site",
    "calibrate",
    "failures",
    "judge",
    "panel",
    "to_dict",
    "trace_stability",
    "verify",
    "write_report",
]

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "api.judging": ("JudgeResult", "judge"),
    "api.output": ("to_dict", "write_report"),
    "api.reports": ("calibrate", "failures", "panel", "trace_stability"),
    "api.site": ("build_site",),
    "api.verification": ("Verification", "verify"),
    "model.options": ("Options",),
    "model.report": ("Report",),
    "model.seats": ("Sandbox",),
    "model.site": ("SiteResult",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

"""The report commands as functions. Each takes its options as `Options`, as keywords, or both."""

from collections.abc import Mapping
from typing import Unpack, cast

from evalarc_report.api.inputs import Extras, Inputs, make
from evalarc_report.api.keywords import naming_keywords, options_from
from evalarc_report.api.reading import StrPath
from evalarc_report.api.report import PublicReport
from evalarc_report.model.base import Progress, no_progress
from evalarc_report.model.keywords import Keywords
from evalarc_report.model.options import Options


def audit(
    inputs: Inputs,
    options: Options | None = None,
    *,
    labels: Inputs | None = None,
    counterexamples: Inputs | None = None,
    baseline: StrPath | None = None,
    notes: StrPath | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[Keywords],
) -> PublicReport:
    """Can I trust my judge? Answers whatever the data supports, and opens on the Overview."""
    extras = Extras(labels, counterexamples, baseline, notes)
    return _for_python("overview", inputs, extras, options, keywords, progress)


def trace_stability(
    inputs: Inputs,
    options: Options | None = None,
    *,
    labels: Inputs | None = None,
    baseline: StrPath | None = None,
    notes: StrPath | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[Keywords],
) -> PublicReport:
    """Does the verdict hold when only the judge is rerun? Needs two or more runs."""
    extras = Extras(labels, None, baseline, notes)
    return _for_python("stability", inputs, extras, options, keywords, progress)


def calibrate(
    inputs: Inputs,
    labels: Inputs | None = None,
    options: Options | None = None,
    *,
    baseline: StrPath | None = None,
    notes: StrPath | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[Keywords],
) -> PublicReport:
    """Does the judge agree with the owner's rulings, in `labels` or beside the judgments?"""
    extras = Extras(labels, None, baseline, notes)
    return _for_python("calibration", inputs, extras, options, keywords, progress)


def panel(
    inputs: Inputs,
    options: Options | None = None,
    *,
    labels: Inputs | None = None,
    counterexamples: Inputs | None = None,
    baseline: StrPath | None = None,
    notes: StrPath | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[Keywords],
) -> PublicReport:
    """Which claims do the seats uphold? With `labels`, the panel is calibrated too."""
    extras = Extras(labels, counterexamples, baseline, notes)
    return _for_python("panel", inputs, extras, options, keywords, progress)


def compare(
    before: Inputs,
    after: Inputs,
    *more: Inputs | Options | None,
    options: Options | None = None,
    labels: Inputs | None = None,
    notes: StrPath | None = None,
    progress: Progress = no_progress,
    **keywords: Unpack[Keywords],
) -> PublicReport:
    """Did the agent get better, or is that the judge?

    Each side is judgments in any format, or an earlier report that kept its inputs. `more` holds
    further sides, the newest last, and may end with the options.
    """
    if more and (more[-1] is None or isinstance(more[-1], Options)):
        if options is not None:
            raise TypeError("compare() got multiple values for argument 'options'")
        options = more[-1]
        more = more[:-1]
    extras = Extras(labels=labels, notes=notes)
    sides = cast("Inputs", (before, after, *more))
    return _for_python("comparison", sides, extras, options, keywords, progress)


def failures(
    decisions: Inputs,
    options: Options | None = None,
    *,
    notes: StrPath | None = None,
    **keywords: Unpack[Keywords],
) -> PublicReport:
    """Which class of failure should be fixed next?"""
    return _for_python("failures", decisions, Extras(notes=notes), options, keywords, no_progress)


def _for_python(
    lead: str,
    inputs: Inputs,
    extras: Extras,
    options: Options | None,
    keywords: Mapping[str, object],
    progress: Progress,
) -> PublicReport:
    with naming_keywords(options, keywords):
        return make(lead, inputs, extras, options_from(options, keywords), progress)

"""pydantic-evals: an `EvaluationReport` dumped as JSON."""

from collections.abc import Iterator, Sequence

from evalarc_report.model.judgment import Judgment
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source


def recognizes(source: Source, context: Context) -> bool:
    """Whether the file has a report's `cases`. One that is cut short lacks the keys after them."""
    keys = jsondata.top_keys(source)
    whole = {"name", "failures"} <= keys or "report_evaluator_failures" in keys
    return "cases" in keys and (whole or '"task_duration"' in source.head_text)


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Every result and evaluator failure. A failed task leaves its evaluators not assessed."""
    # Imported here because every input passes through `recognizes`, and few get this far.
    from evalarc_report.readers.tools.pydantic_evals.results import judgments

    return judgments(sources, context)

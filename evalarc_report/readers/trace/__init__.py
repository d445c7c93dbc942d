"""`evalarc.trace-input.v1`: each file is one run of the judge over one frozen recording."""

from collections.abc import Iterator, Sequence

from evalarc_report.model.judgment import Judgment
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source


def recognizes(source: Source, context: Context) -> bool:
    """Whether the file names the schema, or at least has its outline."""
    if '"evalarc.trace-input.' in source.head_text[:200]:
        return source.head_text.lstrip().startswith("{")
    keys = jsondata.top_keys(source)
    outline = keys & {"schema_version", "provenance", "dataset", "evaluators", "cases"}
    return len(outline) >= 4 and "fixed_record_sha256" not in keys


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every target's judgment in every file, and leave the recording in the context."""
    from evalarc_report.readers.trace.runs import read_runs

    return read_runs(sources, context)

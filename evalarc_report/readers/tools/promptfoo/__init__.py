"""promptfoo: the JSON and JSONL outputs of `promptfoo eval`."""

from collections.abc import Iterator, Sequence

from evalarc_report.model.judgment import Judgment
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source


def recognizes(source: Source, context: Context) -> bool:
    """Whether the file is a whole evaluation, or its bare rows."""
    keys = jsondata.top_keys(source)
    whole = "results" in keys and not keys.isdisjoint(("evalId", "shareableUrl"))
    return whole or {"testIdx", "promptIdx", "testCase"} <= keys


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Every assertion of every row. A grader's failure is an error, not a failed assertion."""
    # Imported here because every input passes through `recognizes`, and few get this far.
    from evalarc_report.readers.tools.promptfoo.rows import judgments

    return judgments(sources, context)

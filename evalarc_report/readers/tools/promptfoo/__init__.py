"""promptfoo: the JSON and JSONL outputs of `promptfoo eval`."""

import re
from collections.abc import Iterator, Sequence

from evalarc_report.model.judgment import Judgment
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source

# The CSV has a column `[provider] prompt`, with the grade in its cells or in columns beside it.
_PROMPT_COLUMN = re.compile(r'(?:^|[,;\t])"?\[[^\]\n]+\] ')
_GRADE = re.compile(r'(?:^|[,;\t])"?(?:\[(?:PASS|FAIL|ERROR)\] |Grader Reason\b)', re.MULTILINE)


def recognizes(source: Source, context: Context) -> bool:
    """Whether the file is a whole evaluation, its bare rows, or the CSV that cannot be used."""
    if _is_csv(source):
        # In a folder it is skipped, since it usually lies beside the JSON of the same evaluation.
        return not (source.in_folder or context.options.columns or context.options.run_columns)
    if not any(key in source.head_text for key in ('"results"', '"config"', '"promptIdx"')):
        return False
    if _has_own_keys(jsondata.opening_keys(source), source):
        return True
    return _has_own_keys(jsondata.top_keys(source), source)


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every assertion of every row. A grader's failure is an error and not a reject."""
    # Imported here because every input passes through `recognizes`, and few get this far.
    from evalarc_report.readers.tools.promptfoo.rows import judgments

    for source in filter(_is_csv, sources):
        found = "this is promptfoo's CSV output, which has no verdict for each assertion"
        commands = "promptfoo eval -o results.json, or promptfoo export eval ID -o FILE.json"
        raise source.error("", found, f"Export JSON: {commands}.")
    return judgments(sources, context)


def _has_own_keys(keys: frozenset[str], source: Source) -> bool:
    if "results" not in keys:
        return {"testIdx", "promptIdx", "testCase"} <= keys
    if not keys.isdisjoint(("evalId", "shareableUrl")):
        return True
    # Old outputs name themselves only after their rows, and the Node API's summary never does.
    return '"gradingResult"' in source.head_text and '"namedScores"' in source.head_text


def _is_csv(source: Source) -> bool:
    start = source.head_text[:65536].lstrip()
    if start.startswith(("{", '["', "[{", "[\n", "[\r", "[ ")):
        return False
    return bool(_PROMPT_COLUMN.search(start.partition("\n")[0]) and _GRADE.search(start))

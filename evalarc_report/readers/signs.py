"""The signs by which each program's files are recognised.

Every input is checked against all of them, so they stand apart from the readers, which are slow
to import. A damaged file must be recognised too, so that its reader can say what is wrong.
"""

import re
from weakref import WeakKeyDictionary

from evalarc_report.readers import archive, files, jsondata
from evalarc_report.readers.files import records
from evalarc_report.readers.files.columns import EVALUATOR_NAMES, VERDICT_HEADERS
from evalarc_report.readers.source import Source

DEEPEVAL_WRAPPER = "testRunData"
"""The key under which `.latest_test_run.json` holds its run."""
MLFLOW_VALUE = "/value"
"""The ending of a column that holds a scorer's value."""
RAGAS_DATA = frozenset({
    "user_input", "question", "response", "answer", "reference", "ground_truth",
    "retrieved_contexts", "contexts", "reference_contexts", "retrieved_context_ids",
    "reference_context_ids", "multi_responses", "rubrics", "persona_name", "query_style",
    "query_length", "reference_tool_calls", "reference_topics", "case_id",
})  # fmt: skip
"""The columns of a Ragas table that are no metrics."""

_ONE_JUDGMENT_A_ROW = VERDICT_HEADERS | {"evaluator", *EVALUATOR_NAMES}
_HUMAN_TURN = r"""type\W{2,8}human\b"""
# promptfoo's CSV has a column `[provider] prompt`, with the grade in its cells or beside it.
_PROMPT_COLUMN = re.compile(r'(?:^|[,;\t])"?\[[^\]\n]+\] ')
_GRADE = re.compile(r'(?:^|[,;\t])"?(?:\[(?:PASS|FAIL|ERROR)\] |Grader Reason\b)', re.MULTILINE)
# Columns that only data frames have, so that looking for them cannot upset a judgment table.
_FRAME_COLUMNS = ("user_input", "contexts", "assessments")
_FRAME_HINTS = ("user", "contexts", "assessments", MLFLOW_VALUE)

_frame_headers: WeakKeyDictionary[Source, frozenset[str]] = WeakKeyDictionary()


def is_inspect(source: Source) -> bool:
    """Whether the file is an Inspect log. An interrupted `.eval` has only its journal's header."""
    if not archive.member_names(source).isdisjoint(("header.json", "_journal/start.json")):
        return True
    keys = {"version", "status", "eval"}
    if keys <= jsondata.opening_keys(source):
        return True
    return '"eval"' in source.head_text and keys <= jsondata.top_keys(source)


def is_promptfoo(source: Source) -> bool:
    """Whether the file is a whole evaluation, its bare rows, or the CSV that cannot be used."""
    if is_promptfoo_csv(source):
        # In a folder it is skipped, since it usually lies beside the JSON of the same evaluation.
        return not (source.in_folder or _has_named_columns(source))
    if not any(key in source.head_text for key in ('"results"', '"config"', '"promptIdx"')):
        return False
    if _are_promptfoo_keys(jsondata.opening_keys(source), source):
        return True
    return _are_promptfoo_keys(jsondata.top_keys(source), source)


def _are_promptfoo_keys(keys: frozenset[str], source: Source) -> bool:
    if "results" not in keys:
        return {"testIdx", "promptIdx", "testCase"} <= keys
    if not keys.isdisjoint(("evalId", "shareableUrl")):
        return True
    # Old outputs name themselves only after their rows, and the Node API's summary never does.
    return '"gradingResult"' in source.head_text and '"namedScores"' in source.head_text


def is_promptfoo_csv(source: Source) -> bool:
    """Whether the file is promptfoo's CSV output."""
    start = source.head_text[:65536].lstrip()
    if start.startswith(("{", '["', "[{", "[\n", "[\r", "[ ")):
        return False
    return bool(_PROMPT_COLUMN.search(start.partition("\n")[0]) and _GRADE.search(start))


def is_trace(source: Source) -> bool:
    """Whether the file names the schema of a trace input, or at least has its outline."""
    if '"evalarc.trace-input.' in source.head_text[:200]:
        return source.head_text.lstrip().startswith("{")
    keys = jsondata.top_keys(source)
    outline = keys & {"schema_version", "provenance", "dataset", "evaluators", "cases"}
    return len(outline) >= 4 and "fixed_record_sha256" not in keys


def is_deepeval(source: Source) -> bool:
    """Whether the file is a test run, bare or wrapped as in `.latest_test_run.json`."""
    keys = jsondata.top_keys(source)
    if "testCases" not in keys:
        return DEEPEVAL_WRAPPER in keys
    if keys & {DEEPEVAL_WRAPPER, "conversationalTestCases", "metricsScores", "testPassed"}:
        return True
    return '"metricsData"' in source.head_text or '"expectationsData"' in source.head_text


def is_pydantic_evals(source: Source) -> bool:
    """Whether the file has a report's `cases`. One that is cut short lacks the keys after them."""
    keys = jsondata.top_keys(source)
    whole = {"name", "failures"} <= keys or "report_evaluator_failures" in keys
    return "cases" in keys and (whole or '"task_duration"' in source.head_text)


def is_strands(source: Source) -> bool:
    """Whether the file has the parallel lists of a Strands Evals report."""
    return {"overall_score", "scores", "cases"} <= jsondata.top_keys(source)


def is_agentcore(source: Source) -> bool:
    """Whether the file is an `Evaluate` response, or an array or JSON Lines of them."""
    return "evaluationResults" in jsondata.top_keys(source)


def is_sarif(source: Source) -> bool:
    """Whether the file is SARIF of any version."""
    return {"version", "runs"} <= jsondata.top_keys(source)


def is_ragas(source: Source) -> bool:
    """Whether the table has Ragas's data columns, and is not a judgment table that kept them."""
    header = _frame_header(source)
    if header & _ONE_JUDGMENT_A_ROW:
        return False
    if {"question", "contexts"} <= header:  # Ragas 0.1
        return True
    if "user_input" not in header:
        return False
    # A table of conversations may have no data column but `user_input`.
    may_be_turns = source.is_binary_format or re.search(_HUMAN_TURN, source.head_text) is not None
    return len(header & RAGAS_DATA) > 1 or may_be_turns


def is_mlflow(source: Source) -> bool:
    """Whether the table has a request column and a scorer's `<name>/value`."""
    header = _frame_header(source)
    return "request" in header and any(key.endswith(MLFLOW_VALUE) for key in header)


def _frame_header(source: Source) -> frozenset[str]:
    """Return the column keys, or none where a glance shows that the file is no tool's frame."""
    if _has_named_columns(source):
        return frozenset()
    if source not in _frame_headers:
        start = source.head_text[:65536].casefold()
        opaque = source.is_binary_format or records.is_json(source)
        header = []
        if opaque or any(hint in start for hint in _FRAME_HINTS):
            header = files.peek_header(source, _FRAME_COLUMNS)
        _frame_headers[source] = frozenset(header)
    return _frame_headers[source]


def _has_named_columns(source: Source) -> bool:
    """Whether the user names its columns, and so means it as a plain table."""
    options = source.options
    return options is not None and bool(options.columns or options.run_columns)

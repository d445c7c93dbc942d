"""promptfoo's rows, each cut down to what is needed of it as soon as it is read."""

import sys
from typing import NamedTuple

from pydantic import Field

from evalarc_report.model.judgment import Position, Reading, Subject
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_text
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import identity, streaming
from evalarc_report.readers.tools.fields import Fields
from evalarc_report.readers.tools.promptfoo import assertions
from evalarc_report.readers.tools.promptfoo.assertions import Assertion, Component, Outcome
from evalarc_report.readers.tools.schema import (
    CamelShape,
    Whole,
    checked,
    documents,
    has_lines,
    inside,
)
from evalarc_report.readers.tools.texts import passages
from evalarc_report.readers.tools.verdicts import failure_text

_RUNTIME_VARS = ("__", "_conversation")
# The second is where the summary of the Node API, and the oldest outputs, have their rows.
_ROW_LISTS = [("results", "results"), ("results",)]


class _TestOptions(CamelShape):
    provider: object = None


class _Test(CamelShape):
    description: str | int | None = None
    vars: dict[str, object] | None = None
    metadata: object = None
    provider_output: object = None
    options: _TestOptions | None = None
    assertions: object = Field(default=None, alias="assert")


class _Planned(CamelShape):
    """A test's assertions, which are needed only where the row has no results."""

    assertions: list[Assertion] | None = Field(default=None, alias="assert")


class _Prompt(CamelShape):
    raw: object = None
    label: str | None = None
    display: str | None = None


class _Provider(CamelShape):
    id: str | None = None
    label: str | None = None


class _Response(CamelShape):
    output: object = None


class _SavedRow(CamelShape):
    """Results of version 2 have no `testCase`, and no index of the test or of the prompt."""

    id: str | None = None
    test_case: _Test | None = None
    vars: dict[str, object] | None = None
    test_idx: Whole = 0
    prompt_idx: Whole = 0
    prompt_id: str | None = None
    repeat_index: Whole | None = Field(None, ge=0)
    repeat_group_id: str | None = None
    prompt: _Prompt | None = None
    provider: _Provider | None = None
    response: _Response | None = None
    grading_result: Component | None = None
    error: str | None = None


class _Results(CamelShape):
    results: list[object]


class _Evaluation(CamelShape):
    results: _Results


class ResultRow(NamedTuple):
    """One test, with one prompt and one provider, in one repetition."""

    at: Position
    id: str | None
    bare: bool
    """From the JSONL output, which has no evaluation around its rows."""
    order: tuple[int, int]
    run: int | None
    repeat_group: str | None
    name: str
    prompt: str
    provider: str
    details: tuple[str | None, ...]
    subject: Subject
    outcomes: tuple[Outcome, ...]


class RowReader:
    """Reads the rows of each file. What they repeat, they share in memory."""

    def __init__(self, context: Context) -> None:
        self.fields = Fields(context)
        self._context = context
        self._checks = assertions.Checks()
        self._subjects: dict[Subject, Subject] = {}

    def rows(self, source: Source) -> list[ResultRow]:
        """The file's rows, with the repetitions of each test in order."""
        rows = []
        if has_lines(source) or source.head_text.lstrip().startswith("["):
            for at, document in documents(source):
                rows += self._rows_in(document, source, at)
        else:
            outline, rows = streaming.read_rows(
                source, _ROW_LISTS, lambda value, at: self._row(value, source, at, bare=False)
            )
            if not rows and not (isinstance(outline, dict) and outline.get("results") == []):
                rows = self._rows_in(outline, source, "")
        # Rows are written as they finish; `testIdx` gives the order of a test's repetitions.
        return sorted(rows, key=lambda row: row.order)

    def _rows_in(self, document: object, source: Source, at: Position) -> list[ResultRow]:
        if not isinstance(document, dict) or "results" not in document:
            return [self._row(document, source, at, bare=True)]
        values = checked(_Evaluation, document, source, at).results.results
        return [
            self._row(value, source, inside(at, f"results.results[{index}]"), bare=False)
            for index, value in enumerate(values)
        ]

    def _row(self, value: object, source: Source, at: Position, bare: bool) -> ResultRow:
        result = checked(_SavedRow, value, source, at)
        if result.test_case is None and result.vars is None:
            found = "this is no row of promptfoo's: it has neither testCase nor vars"
            raise source.error(at, found, "Give the output of promptfoo eval -o results.json.")
        test, provider = result.test_case or _Test(), result.provider or _Provider()
        given = test.vars or result.vars or {}
        variables = {key: item for key, item in given.items() if not key.startswith(_RUNTIME_VARS)}
        described = "" if test.description is None else str(test.description).strip()
        prompt = result.prompt or _Prompt()
        prompt_name = prompt.label or result.prompt_id or prompt.display or ""
        provider_name = provider.label or assertions.without_folder(provider.id or "")
        metadata = self.fields.of(
            metadata=test.metadata, vars=variables, provider=provider_name, model=provider_name
        )
        subject = _subject(result, variables, metadata)
        details = (as_text(variables), as_text(test.provider_output), str(result.prompt_idx))
        return ResultRow(
            at,
            result.id,
            bare,
            (result.test_idx, result.prompt_idx),
            None if result.repeat_index is None else result.repeat_index + 1,
            result.repeat_group_id,
            described or identity.text_id(variables or test.provider_output, self._context),
            sys.intern(prompt_name),
            sys.intern(provider_name),
            tuple(text and sys.intern(text) for text in details),
            self._subjects.setdefault(subject, subject),
            tuple(self._outcomes(result, test, source, at)),
        )

    def _outcomes(
        self, result: _SavedRow, test: _Test, source: Source, at: Position
    ) -> list[Outcome]:
        """A row that failed before grading has no results, so its test says what was planned."""
        grader = test.options.provider if test.options else None
        parts = list(assertions.leaves(result.grading_result)) if result.grading_result else []
        if any(p.assertion is None for p in parts) or not (parts or result.test_case):
            message = f"{source.name} has results that name no assertion; they were left out."
            self._context.warn("results_skipped", message)
        if not parts:
            reading = Reading("error" if result.error else "missing")
            error = failure_text(result.error) if result.error else None
            given = checked(_Planned, {"assert": test.assertions}, source, inside(at, "testCase"))
            planned = assertions.configured(given.assertions)
            return [
                Outcome(self._checks.of(each, grader), reading, error=error) for each in planned
            ]
        return [
            assertions.outcome(part, part.assertion, self._checks.of(part.assertion, grader))
            for part in parts
            if part.assertion
        ]


def _subject(
    result: _SavedRow, variables: dict[str, object], metadata: tuple[tuple[str, str], ...]
) -> Subject:
    """The input is the rendered prompt, unless the echo provider made that the output."""
    output = as_text(result.response.output) if result.response else None
    prompt = as_text(result.prompt.raw) if result.prompt else None
    if prompt is None or prompt == output:
        others = {key: value for key, value in variables.items() if value != output}
        prompt = as_text(next(iter(others.values())) if len(others) == 1 else others or None)
    reference, context = passages(variables.get("reference")), passages(variables.get("context"))
    return Subject(prompt, output, reference=reference, context=context, metadata=metadata)

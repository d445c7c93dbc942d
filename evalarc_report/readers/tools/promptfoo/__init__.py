"""promptfoo: the JSON and JSONL outputs of `promptfoo eval`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from pydantic import Field

from evalarc_report.formatting import counted, listed
from evalarc_report.model.judgment import Judge, Judgment, Position, Reading, Subject
from evalarc_report.readers import jsondata, signs
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_text, checked
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import identity, streaming
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.tools.identity import Clues
from evalarc_report.readers.tools.promptfoo import assertions
from evalarc_report.readers.tools.promptfoo.assertions import (
    CheckOutcome,
    GradingResult,
    NamedCheck,
    TestAssertion,
)
from evalarc_report.readers.tools.schema import CamelShape, Whole, documents, inside, no_judgments
from evalarc_report.readers.tools.texts import passages
from evalarc_report.readers.tools.verdicts import failure_text

_RUNTIME_VARS = ("__", "_conversation")
# The second is where the summary of the Node API, and the oldest outputs, have their rows.
_ROW_LISTS = [("results", "results"), ("results",)]
_Planned = dict[str, list[TestAssertion] | None]


class _TestOptions(CamelShape):
    provider: object = None


class _Test(CamelShape):
    description: str | int | None = None
    vars: dict[str, object] | None = None
    metadata: object = None
    provider_output: object = None
    options: _TestOptions | None = None
    assertions: object = Field(default=None, alias="assert")
    """Checked only where the row has no results, since only there are they needed."""


class _RowPrompt(CamelShape):
    raw: object = None
    label: str | None = None
    display: str | None = None


class _RowProvider(CamelShape):
    id: str | None = None
    label: str | None = None


class _RowResponse(CamelShape):
    output: object = None


class _EvaluateResult(CamelShape):
    """Results of version 2 have no `testCase`, and no index of the test or of the prompt."""

    id: str | None = None
    test_case: _Test | None = None
    vars: dict[str, object] | None = None
    test_idx: Whole = 0
    prompt_idx: Whole = 0
    prompt_id: str | None = None
    repeat_index: Whole | None = Field(None, ge=0)
    repeat_group_id: str | None = None
    prompt: _RowPrompt | None = None
    provider: _RowProvider | None = None
    response: _RowResponse | None = None
    grading_result: GradingResult | None = None
    error: str | None = None


class _ResultList(CamelShape):
    results: list[object]


class _Evaluation(CamelShape):
    results: _ResultList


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
    """The test's variables and stored output, then the index of the prompt and provider."""
    subject: Subject
    outcomes: tuple[CheckOutcome, ...]


class _RowIds(NamedTuple):
    joined: str
    """The test and its agent as one case id."""
    test: str
    agent: str | None
    """None if all the rows are of one prompt and one provider."""


class _RowReader:
    """Reads the rows of each file. What they repeat, they share in memory."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._checks: dict[str, NamedCheck] = {}
        self._subjects: dict[Subject, Subject] = {}

    def rows(self, source: Source) -> list[ResultRow]:
        """Read the file's rows, with the repetitions of each test in order."""
        rows = []
        if jsondata.has_several_lines(source) or source.head_text.lstrip().startswith("["):
            for at, document in documents(source):
                rows += self._rows_in(document, source, at)
        else:
            outline, rows = streaming.read_rows(source, _ROW_LISTS, partial(self._row, source))
            if not rows and not (isinstance(outline, dict) and outline.get("results") == []):
                # It may be one bare row, whose values a large file's outline lacks.
                rows = self._rows_in(jsondata.load(source), source, "")
        # Rows are written as they finish; `testIdx` gives the order of a test's repetitions.
        return sorted(rows, key=lambda row: row.order)

    def _rows_in(self, document: object, source: Source, at: Position) -> list[ResultRow]:
        if not isinstance(document, dict) or "results" not in document:
            return [self._row(source, document, at, bare=True)]
        values = checked(_Evaluation, document, source, at).results.results
        return [
            self._row(source, value, inside(at, f"results.results[{index}]"))
            for index, value in enumerate(values)
        ]

    def _row(self, source: Source, value: object, at: Position, bare: bool = False) -> ResultRow:
        result = checked(_EvaluateResult, value, source, at)
        if result.test_case is None and result.vars is None:
            found = "this is no row of promptfoo's: it has neither testCase nor vars"
            raise source.error(at, found, "Give the output of promptfoo eval -o results.json.")
        test, provider = result.test_case or _Test(), result.provider or _RowProvider()
        given = test.vars or result.vars or {}
        variables = {key: item for key, item in given.items() if not key.startswith(_RUNTIME_VARS)}
        described = "" if test.description is None else str(test.description).strip()
        prompt = result.prompt or _RowPrompt()
        prompt_name = prompt.label or result.prompt_id or prompt.display or ""
        provider_name = provider.label or assertions.without_folder(provider.id or "")
        metadata = metadata_of(
            self._context,
            metadata=test.metadata,
            vars=variables,
            provider=provider_name,
            model=provider_name,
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

    def _check(self, assertion: TestAssertion, default_grader: object) -> NamedCheck:
        """Return the one `Check` of all the rows that have this assertion and this grader."""
        key = repr((*vars(assertion).values(), default_grader))
        if key not in self._checks:
            self._checks[key] = assertions.check_of(assertion, default_grader)
        return self._checks[key]

    def _outcomes(
        self, result: _EvaluateResult, test: _Test, source: Source, at: Position
    ) -> list[CheckOutcome]:
        """Read a row's results. If it failed before grading, its test says what was planned."""
        grader = test.options and test.options.provider
        parts = list(assertions.leaves(result.grading_result or GradingResult()))
        if any(p.assertion is None for p in parts) or not (parts or result.test_case):
            message = f"{source.name} has results that name no assertion; they were left out."
            self._context.warn("results_skipped", message)
        if not parts:
            reading, error = Reading("missing"), None
            if result.error:
                reading, error = Reading("error"), failure_text(result.error)
            given = checked(_Planned, {"assert": test.assertions}, source, inside(at, "testCase"))
            checks = [self._check(each, grader) for each in assertions.configured(given["assert"])]
            return [CheckOutcome(check, reading, error=error) for check in checks]
        return [
            assertions.outcome(part, part.assertion, self._check(part.assertion, grader))
            for part in parts
            if part.assertion
        ]


def _subject(
    result: _EvaluateResult, variables: dict[str, object], metadata: tuple[tuple[str, str], ...]
) -> Subject:
    """Return what was judged. The input is the prompt, unless `echo` made that the output."""
    output = as_text(result.response and result.response.output)
    prompt = as_text(result.prompt and result.prompt.raw)
    if prompt is None or prompt == output:
        others = {key: value for key, value in variables.items() if value != output}
        prompt = as_text(next(iter(others.values())) if len(others) == 1 else others or None)
    reference, context = passages(variables.get("reference")), passages(variables.get("context"))
    return Subject(prompt, output, reference=reference, context=context, metadata=metadata)


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every assertion of every row. A grader's failure is an error and not a reject."""
    for source in filter(signs.is_promptfoo_csv, sources):
        found = "this is promptfoo's CSV output, which has no verdict for each assertion"
        commands = "promptfoo eval -o results.json, or promptfoo export eval ID -o FILE.json"
        raise source.error("", found, f"Export JSON: {commands}.")
    reader = _RowReader(context)
    files = _counted_once({source: reader.rows(source) for source in sources}, context)
    names_of = cache(partial(_evaluator_names, context=context))
    first: dict[tuple[str, str], str] = {}
    first_of_judge: dict[tuple[str, str, Judge], str] = {}
    edited = set()
    all_ids = _row_ids(list(files.values()), context)
    for (source, rows), row_ids in zip(files.items(), all_ids, strict=True):
        if not any(row.outcomes for row in rows):
            raise no_judgments(source, "Give the tests assertions, and let the evaluation finish.")
        unnumbered: list[Judgment] = []
        for row, (joined, test, agent) in zip(rows, row_ids, strict=True):
            case_id = joined
            if agent is not None:
                context.joined_ids[joined] = test, agent
                if context.agents_apart:
                    case_id = test
            names = names_of(tuple(outcome.check for outcome in row.outcomes))
            for outcome, name in zip(row.outcomes, names, strict=True):
                check, subject = outcome.check, outcome.subject(row.subject)
                rubric = check.rubric
                if first.setdefault((joined, name), rubric) != rubric:
                    edited.add((joined, name))
                # A target shows its first run's value. `rubric_changed` alone tells of a later one.
                if first_of_judge.setdefault((joined, name, check.judge), rubric) != rubric:
                    if check.role == "rubric":
                        subject = subject._replace(rubric=None)
                    elif check.role == "reference":
                        subject = subject._replace(reference=None)
                judgment = Judgment(
                    source.index, row.at, case_id, name, check.judge, row.run, outcome.reading,
                    outcome.explanation, outcome.error, subject, measures=outcome.measures,
                    agent=agent if context.agents_apart else None,
                )  # fmt: skip
                if row.run is None:
                    unnumbered.append(judgment)
                else:
                    yield judgment
        yield from identity.in_row_order(unnumbered)
    if edited:
        message = (
            "The assertion behind a metric differs between runs for "
            f"{counted(len(edited), 'target')}. "
            "A disagreement there may come from the edit and not from the judge."
        )
        context.warn("rubric_changed", message)


def _counted_once(
    files: dict[Source, list[ResultRow]], context: Context
) -> dict[Source, list[ResultRow]]:
    """Leave out the JSONL rows that the JSON output of the same evaluation has too."""
    whole = {r.id: s for s, rows in files.items() for r in rows if not r.bare}
    whole.pop(None, None)
    kept = {}
    for source, rows in files.items():
        twins = [whole[row.id].name for row in rows if row.bare and row.id in whole]
        if twins:
            message = (
                f"{source.name} shares {counted(len(twins), 'row')} with "
                f"{listed(dict.fromkeys(twins))}; counted each once."
            )
            context.warn("counted_once", message)
        if not twins or len(twins) < len(rows):
            kept[source] = [row for row in rows if not (row.bare and row.id in whole)]
    return kept


def _row_ids(files: Sequence[Sequence[ResultRow]], context: Context) -> list[list[_RowIds]]:
    """Name each test by its description or variables, and its agent by what varies besides."""
    several_prompts = len({row.prompt for rows in files for row in rows}) > 1
    several_providers = len({row.provider for rows in files for row in rows}) > 1
    text_ids = context.text_ids

    def varying(row: ResultRow) -> list[str]:
        parts: list[str] = []
        if several_prompts:
            parts += " / ", text_ids.of(row.prompt)
        if several_providers:
            parts += " / ", row.provider
        return parts

    def ids(clues: Callable[[ResultRow], Clues]) -> list[list[str]]:
        return identity.case_ids([list(map(clues, rows)) for rows in files], context)

    joined = ids(lambda row: Clues(text_ids.joined(row.name, *varying(row)), row.details))
    tests = ids(lambda row: Clues(row.name, row.details[:-1]))
    agents = ids(lambda r: Clues(text_ids.joined(*varying(r)[1:]) or r.provider, r.details[-1:]))
    several_agents = len({name for names in agents for name in names}) > 1
    found = []
    for columns in zip(files, joined, tests, agents, strict=True):
        groups: dict[str, dict[str | None, int]] = defaultdict(dict)
        own = []
        for row, whole, test, agent in zip(*columns, strict=True):
            # Only the repeat group tells apart two tests that are alike in all else.
            copy = groups[whole].setdefault(row.repeat_group, len(groups[whole]) + 1)
            whole, test = identity.numbered(whole, copy), identity.numbered(test, copy)
            own.append(_RowIds(whole, test, agent if several_agents else None))
        found.append(own)
    return found


def _evaluator_names(checks: Sequence[NamedCheck], context: Context) -> list[str]:
    """Name each assertion by its metric, or its type and value; by more where two are alike."""
    names = [check.metric or _rubric_name(check, context) for check in checks]
    distinct = set(zip(names, (check.rubric for check in checks), strict=True))
    rubrics = Counter(name for name, _ in distinct)
    for index, (name, check) in enumerate(zip(names, checks, strict=True)):
        if rubrics[name] > 1:
            names[index] = context.text_ids.joined(name, " (", _rubric_name(check, context), ")")
    alike = Counter(zip(names, (check.judge for check in checks), strict=True))
    copies: Counter[tuple[str, Judge]] = Counter()
    for index, check in enumerate(checks):
        name = names[index]
        if alike[name, check.judge] > 1:
            name = identity.tagged(name, check.settings)
        copies[name, check.judge] += 1
        names[index] = identity.numbered(name, copies[name, check.judge])
    return names


def _rubric_name(check: NamedCheck, context: Context) -> str:
    ids = context.text_ids
    if check.value:
        return ids.joined(check.type, ": ", ids.of(check.value))
    return check.type

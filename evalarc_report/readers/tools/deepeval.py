"""DeepEval: a saved test run, from `evaluate` or `deepeval test run`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from evalarc_report.formatting import counted
from evalarc_report.model.judgment import Judge, Judgment, Reading, Subject
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_text, checked
from evalarc_report.readers.signs import DEEPEVAL_WRAPPER
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import identity
from evalarc_report.readers.tools.fields import metadata_of
from evalarc_report.readers.tools.schema import CamelShape, Score, inside, no_judgments
from evalarc_report.readers.tools.texts import (
    Message,
    ToolCall,
    passages,
    released_digest,
    transcript,
)
from evalarc_report.readers.tools.verdicts import CODE, failure_text, measures_of

_POSITIONAL = re.compile(r"(conversational_)?test_case_\d+")
_PYTEST_ID = re.compile(r"(?:\S+::)?test\w*\[.*\]", re.DOTALL)
_PYTEST_REPETITION = re.compile(r"(?<=[\[-])\d+-\d+\]$")
_EXPECTATIONS = "Expectations"
_NO_LABEL = "(none of the labels)"
_CODE_CHECKS = frozenset({"Exact Match", "Pattern Match"})
# Releases differ on whether these pass below their threshold or above it.
_ONCE_CEILINGS = frozenset({"Bias", "Toxicity", "Hallucination", "Misuse"})
_SECTION_END = " \n \n"
_RUBRIC_SECTION = re.compile(r"(Criteria|Evaluation Steps|Rubric):\n(.*)", re.DOTALL)


class _Measured(CamelShape):
    score: Score = None
    success: bool | None = None
    reason: str | None = None
    error: str | None = None
    evaluation_model: str | None = None
    evaluation_cost: object = None


class _MetricData(_Measured):
    """A metric's result, or a classifier's, which has a label in place of a score."""

    name: str
    label: str | None = None
    threshold: Score = None
    input_token_count: Score = None
    output_token_count: object = None
    verbose_logs: str | None = None


class _Condition(CamelShape):
    kind: str = "MUST"
    condition: str = ""
    status: str = ""
    reason: str | None = None


class _Expectations(_Measured):
    """The result of a case's `expectations`, which is kept apart from those of its metrics."""

    verdicts: list[_Condition] | None = None


class _ChatTurn(CamelShape):
    role: str = ""
    content: str | None = None
    retrieval_context: object = None
    tools_called: list[object] | None = None


class _TracedSpan(CamelShape):
    metrics_data: list[object] | None = None


class _Trace(CamelShape):
    metrics_data: list[_MetricData] | None = None
    base_spans: list[_TracedSpan] | None = None
    agent_spans: list[_TracedSpan] | None = None
    llm_spans: list[_TracedSpan] | None = None
    retriever_spans: list[_TracedSpan] | None = None
    tool_spans: list[_TracedSpan] | None = None


class _TestCase(CamelShape):
    """A test case of one turn, or a conversation."""

    name: str | None = None
    input: object = None
    actual_output: object = None
    expected_output: object = None
    expected_outcome: object = None
    context: object = None
    retrieval_context: object = None
    tools_called: list[object] | None = None
    scenario: str | None = None
    turns: list[_ChatTurn] | None = None
    metadata: object = None
    additional_metadata: object = None
    tags: object = None
    metrics_data: list[_MetricData] | None = None
    classifications: list[_MetricData] | None = None
    expectations_data: _Expectations | None = None
    trace: _Trace | None = None
    run_duration: Score = None


class _TestRun(CamelShape):
    test_cases: list[_TestCase]
    conversational_test_cases: list[_TestCase] | None = None
    hyperparameters: object = None
    run_duration: Score = None

    def cases(self) -> dict[str, _TestCase]:
        """Return every case, by its place in the run."""
        cases = {f"testCases[{index}]": case for index, case in enumerate(self.test_cases)}
        for index, case in enumerate(self.conversational_test_cases or ()):
            cases[f"conversationalTestCases[{index}]"] = case
        return cases


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every metric of every test case. A case that recurs in a file is a repetition."""
    runs = _runs(sources, context)
    cases = [case for _, _, run in runs for case in run.cases().values()]
    metrics = [metric for case in cases for metric in case.metrics_data or ()]
    ceilings, unlike = _ceilings(metrics), _names_of_several_metrics(cases)
    counting_tokens = {m.evaluation_model for m in metrics if m.input_token_count is not None}
    clues = [[_clues(case, context) for case in run.cases().values()] for _, _, run in runs]
    for (source, root, run), case_ids in zip(runs, identity.case_ids(clues, context), strict=True):
        judgments = []
        for (at, case), case_id in zip(run.cases().items(), case_ids, strict=True):
            own, settings = case.metadata or case.additional_metadata, run.hyperparameters
            metadata = metadata_of(context, metadata=own, tags=case.tags, hyperparameters=settings)
            subject = _subject(case)._replace(metadata=metadata)
            released = released_digest(subject, _plain_subject(case).output)
            seen: Counter[tuple[str, Judge]] = Counter()
            for path, metric, rubric in _results(case):
                name, judge = metric.name, _judge(metric)
                # Two metrics of one name differ only in order, since a failed one saves no rubric.
                if name in unlike:
                    seen[name, judge] += 1
                    name = identity.numbered(name, seen[name, judge])
                cached = _looks_replayed(case, metric) and judge.model in counting_tokens
                tokens = metric.input_token_count, metric.output_token_count
                judgment = Judgment(
                    source.index, inside(root, f"{at}.{path}"), case_id, name, judge, 1,
                    _reading(metric, metric.name in ceilings)._replace(cached=cached),
                    metric.reason, failure_text(metric.error) if metric.error else None,
                    subject._replace(rubric=rubric), released_digest=released,
                    measures=measures_of(*tokens, cost=metric.evaluation_cost),
                )  # fmt: skip
                judgments.append(judgment)
        if not judgments:
            raise no_judgments(source, "Give the test cases metrics, and let the run finish.")
        _warn(run.cases().values(), source, context)
        yield from identity.in_row_order(judgments)


def _runs(sources: Sequence[Source], context: Context) -> list[tuple[Source, str, _TestRun]]:
    """Load each file's run, with its place in the file, less the copy of the latest run."""
    runs = []
    for source in sources:
        root, value = "", jsondata.load(source)
        if isinstance(value, dict) and DEEPEVAL_WRAPPER in value:
            root, value = DEEPEVAL_WRAPPER, value[DEEPEVAL_WRAPPER]
        runs.append((source, root, checked(_TestRun, value, source, root)))
    bare = [(source, run) for source, root, run in runs if not root]
    for source, root, run in list(runs):
        if root and (twin := next((file for file, other in bare if other == run), None)):
            message = f"{source.name} is a copy of {twin.name}; counted that run once."
            context.warn("counted_once", message)
            runs.remove((source, root, run))
    return runs


def _warn(cases: Collection[_TestCase], source: Source, context: Context) -> None:
    """Warn of results that are left unread, and of those that may come from the cache."""
    unread = 0
    for t in filter(None, (case.trace for case in cases)):
        for spans in (t.base_spans, t.agent_spans, t.llm_spans, t.retriever_spans, t.tool_spans):
            unread += sum(len(span.metrics_data or ()) for span in spans or ())
    if unread:
        message = (
            f"{source.name} has {counted(unread, 'result')} of metrics on the spans of a "
            "trace, which are not read."
        )
        context.warn("results_skipped", message)
    if count := sum(_looks_replayed(case, m) for case in cases for _, m, _ in _results(case)):
        message = (
            f"{source.name} has {counted(count, 'judgment')} with no token count and a duration of "
            "zero, which is how DeepEval's cache replays look. Run without use_cache or -c."
        )
        context.warn("cache_suspected", message)


def _looks_replayed(case: _TestCase, metric: _MetricData) -> bool:
    judged = bool(metric.evaluation_model) and metric.score is not None and not metric.error
    return judged and case.run_duration == 0 and metric.input_token_count is None


def _judge(metric: _MetricData) -> Judge:
    if not metric.evaluation_model and metric.name in _CODE_CHECKS:
        return CODE
    return Judge(model=metric.evaluation_model or None)


def _names_of_several_metrics(cases: Sequence[_TestCase]) -> set[str]:
    """Find the names under which a case has different rubrics or thresholds, so not repeats."""
    found = set()
    for case in cases:
        firsts: dict[tuple[str, str | None], _MetricData] = {}
        for metric in (each for each in case.metrics_data or () if not each.error):
            first = firsts.setdefault((metric.name, metric.evaluation_model), metric)
            if first is not metric and (
                first.threshold != metric.threshold or _rubric(first) != _rubric(metric)
            ):
                found.add(metric.name)
    return found


def _results(case: _TestCase) -> Iterator[tuple[str, _MetricData, str | None]]:
    """Yield each result of a case, with its place in the case and its rubric."""
    metrics = case.metrics_data or []
    for index, metric in enumerate(metrics):
        # Some releases add a trace's results to its case twice. The trace has the true number.
        if case.trace:
            true_number = (case.trace.metrics_data or []).count(metric) or 1
            if metrics[:index].count(metric) >= true_number:
                continue
        yield f"metricsData[{index}]", metric, _rubric(metric)
    for index, metric in _classifications(case.classifications or []):
        yield f"classifications[{index}]", metric, None
    if case.expectations_data and all(metric.name != _EXPECTATIONS for metric in metrics):
        yield "expectationsData", *_expectations_metric(case.expectations_data)


def _classifications(entries: Sequence[_MetricData]) -> Iterator[tuple[int, _MetricData]]:
    """Yield one result for each call of a classifier, with all the labels that it gave.

    DeepEval writes an entry for each label, and only the first names the model. An entry with
    no label and no error is an answer: none of the labels fits.
    """
    calls: list[tuple[int, list[_MetricData]]] = []
    for index, entry in enumerate(entries):
        goes_on = index and entry.name == entries[index - 1].name and not entry.evaluation_model
        if goes_on and entry.label and all(entry.label != each.label for each in calls[-1][1]):
            calls[-1][1].append(entry)
        else:
            calls.append((index, [entry]))
    for index, call in calls:
        label = ", ".join(sorted(each.label for each in call if each.label)) or _NO_LABEL
        reason = passages([each.reason for each in call])
        yield index, call[0].model_copy(update={"label": label, "reason": reason})


def _expectations_metric(found: _Expectations) -> tuple[_MetricData, str | None]:
    """Make one metric of a case's conditions, which DeepEval judges in one call."""
    conditions, findings = [], []
    for verdict in found.verdicts or ():
        conditions.append(f"- {verdict.kind.replace('_', ' ')}: {verdict.condition}")
        findings.append(f"{conditions[-1]}: {verdict.status}. {verdict.reason or ''}".rstrip())
    reason = passages(found.reason, "\n".join(findings))
    own = {"name": _EXPECTATIONS, "threshold": 1, "reason": reason}
    metric = _MetricData.model_validate(found.model_dump(by_alias=True) | own)
    return metric, "\n".join(conditions) or None


def _clues(case: _TestCase, context: Context) -> identity.Clues:
    """Say which case this is. A name that DeepEval or pytest made up depends on the order."""
    subject = _plain_subject(case)
    name = case.name or ""
    from_pytest = _PYTEST_ID.fullmatch(name)
    if name and not from_pytest and not _POSITIONAL.fullmatch(name):
        return identity.Clues(name, (subject.input,))
    by_input = identity.text_id(subject.input, context)
    reference = as_text([case.expected_output, case.context])
    if from_pytest and _PYTEST_REPETITION.search(name):
        return identity.Clues(by_input, (reference, _PYTEST_REPETITION.sub("", name)))
    return identity.Clues(by_input, (reference,), subject.output)


def _ceilings(metrics: Sequence[_MetricData]) -> set[str]:
    """Find the metrics whose own pass flags show that lower scores are better."""
    directions: dict[str, set[bool]] = defaultdict(set)
    for metric in metrics:
        score, threshold = metric.score, metric.threshold
        if metric.name not in _ONCE_CEILINGS or metric.error or metric.success is None:
            continue
        if score is not None and threshold is not None and score != threshold:
            directions[metric.name].add(metric.success == (score < threshold))
    return {name for name, seen in directions.items() if seen == {True}}


def _reading(metric: _MetricData, at_most: bool) -> Reading:
    if metric.error or (metric.score is None and not metric.label):
        rejected = metric.success is False
        return Reading("error" if metric.error else "unassessed", counted_as_reject=rejected)
    return Reading(
        "assessed", metric.score, metric.label or None, metric.success, metric.threshold, at_most
    )


def _plain_subject(case: _TestCase) -> Subject:
    """Return the input and the output as plain text, by which a case with no name is known."""
    if not case.turns:
        return Subject(as_text(case.input), as_text(case.actual_output))
    asked = "\n".join(turn.content or "" for turn in case.turns if turn.role == "user")
    said = "\n".join(f"{turn.role}: {turn.content or ''}" for turn in case.turns)
    return Subject(case.scenario or asked, said)


def _subject(case: _TestCase) -> Subject:
    """Return what was judged. A conversation, or an answer with tool calls, is a transcript."""
    plain, turns = _plain_subject(case), case.turns or []
    messages = [Message(t.role, t.content or "", _calls(t.tools_called)) for t in turns]
    if not turns and (calls := _calls(case.tools_called)):
        tools = (tool for tool in case.tools_called or () if isinstance(tool, dict))
        outputs = filter(None, (as_text(tool.get("output")) for tool in tools))
        messages = [Message("assistant", "", calls), *(Message("tool", text) for text in outputs)]
        messages.append(Message("assistant", plain.output or ""))
    retrieved = [turn.retrieval_context for turn in turns]
    return Subject(
        plain.input,
        transcript(messages) if messages else plain.output,
        reference=passages(case.expected_output, case.expected_outcome),
        context=passages(case.context, case.retrieval_context, *retrieved),
    )


def _rubric(metric: _MetricData) -> str | None:
    """Read G-Eval's criteria from its log. Steps beside criteria may be the judge's own."""
    sections = {}
    for section in (metric.verbose_logs or "").split(_SECTION_END):
        if (found := _RUBRIC_SECTION.fullmatch(section.strip())) and found[2].strip() != "None":
            sections[found[1]] = found[2].strip()
    return passages(
        sections.get("Criteria") or sections.get("Evaluation Steps"), sections.get("Rubric")
    )


def _calls(tools: list[object] | None) -> tuple[ToolCall, ...]:
    return tuple(
        ToolCall(str(tool.get("name")), tool.get("inputParameters", tool.get("input_parameters")))
        for tool in tools or ()
        if isinstance(tool, dict)
    )

"""The parts of a DeepEval test run that are read."""

from evalarc_report.readers.tools.schema import CamelShape, Score


class _Outcome(CamelShape):
    score: Score = None
    success: bool | None = None
    reason: str | None = None
    error: str | None = None
    evaluation_model: str | None = None
    evaluation_cost: object = None


class Metric(_Outcome):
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


class Expectations(_Outcome):
    """The result of a case's `expectations`, which is kept apart from those of its metrics."""

    verdicts: list[_Condition] | None = None


class _Turn(CamelShape):
    role: str = ""
    content: str | None = None
    retrieval_context: object = None
    tools_called: list[object] | None = None


class _Span(CamelShape):
    metrics_data: list[object] | None = None


class _Trace(CamelShape):
    metrics_data: list[Metric] | None = None
    base_spans: list[_Span] | None = None
    agent_spans: list[_Span] | None = None
    llm_spans: list[_Span] | None = None
    retriever_spans: list[_Span] | None = None
    tool_spans: list[_Span] | None = None

    def span_metrics(self) -> int:
        """How many results its spans hold."""
        lists = self.base_spans, self.agent_spans, self.llm_spans, self.retriever_spans
        spans = (span for spans in (*lists, self.tool_spans) for span in spans or ())
        return sum(len(span.metrics_data or ()) for span in spans)


class Case(CamelShape):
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
    turns: list[_Turn] | None = None
    metadata: object = None
    additional_metadata: object = None
    tags: object = None
    metrics_data: list[Metric] | None = None
    classifications: list[Metric] | None = None
    expectations_data: Expectations | None = None
    trace: _Trace | None = None
    run_duration: Score = None


class Run(CamelShape):
    """One saved run."""

    test_cases: list[Case]
    conversational_test_cases: list[Case] | None = None
    hyperparameters: object = None
    run_duration: Score = None

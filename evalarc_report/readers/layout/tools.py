"""The layouts of tools whose values do not show what they mean, written as `--column` flags.

A column that a file lacks is passed over, and of several for one field the first is taken. What
a layout leaves open is then found as in any other table.
"""

from fnmatch import fnmatchcase
from typing import NamedTuple


class ToolLayout(NamedTuple):
    """One tool's way of saving judgments."""

    title: str
    signs: str
    """Patterns of header keys, all of which the file has."""
    columns: str
    """One `--column` value to a line."""
    rows: str | None = None
    meanings: str = ""
    """`--value-means` values."""
    twin: str | None = None
    """A column is a verdict only if one with this ending lies beside it."""


_AZURE = """
    score=outputs.*.{evaluator}_score
    score=outputs.*.gpt_{evaluator}
    score=outputs.{evaluator}.{evaluator}
    label=outputs.*.{evaluator}_result
    judge_status=outputs.*.{evaluator}_score
    judge_status=outputs.*.gpt_{evaluator}
    judge_status=outputs.{evaluator}.{evaluator}
    explanation=outputs.*.{evaluator}_reason
    input=inputs.query|inputs.question|inputs.chat_input
    output=inputs.response|outputs.response|inputs.answer|outputs.answer"""
# Older versions write `fail` where the judge gave no score.
_AZURE_MEANINGS = "judge_status:=failed label:unknown= label:error= label:not_applicable="
_BEDROCK = """
    evaluator=metricName
    score=result
    judge_model=evaluatorDetails.0.modelIdentifier
    explanation=evaluatorDetails.0.explanation
    input=inputRecord.prompt.content.0.text|inputRecord.prompt
    output=modelResponses.0.response|output.text
    reference=inputRecord.referenceResponse"""

TOOLS = (
    ToolLayout(
        "Langfuse scores",
        "name source data_type",
        """case_id=traceId|subject.id|sessionId
        span_id=observationId
        evaluator=name
        score=stringValue|value
        annotator=authorUserId""",
        meanings="source:ANNOTATION=person",
    ),
    ToolLayout(
        "LangSmith results",
        "feedback.* input*.*",
        """case_id=example_id
        score=feedback.{evaluator}
        input=inputs.*
        input=input.*
        output=outputs.*
        reference=reference.*
        error=""",
    ),
    ToolLayout("Azure AI Evaluation results", "rows metrics", _AZURE, "rows", _AZURE_MEANINGS),
    ToolLayout(
        "Azure AI Evaluation results", "inputs.* outputs.*.*", _AZURE, None, _AZURE_MEANINGS
    ),
    ToolLayout(
        "Vertex AI metrics",
        "*/explanation",
        """score={evaluator}/score
        label={evaluator}/pairwise_choice
        explanation={evaluator}/explanation""",
        meanings="label:BASELINE=A label:CANDIDATE=B",
    ),
    ToolLayout(
        "Vertex AI results",
        "eval_case_results summary_metrics",
        """case_id=eval_case_index
        agent=response_index
        score=metric_results.{evaluator}.score
        explanation=metric_results.{evaluator}.explanation
        error=metric_results.{evaluator}.error_message""",
        "eval_case_results.response_candidate_results",
    ),
    ToolLayout(
        "Bedrock results",
        "automated_evaluation_result",
        _BEDROCK,
        "automatedEvaluationResult.scores",
    ),
    ToolLayout("Bedrock results", "conversation_turns", _BEDROCK, "conversationTurns.results"),
    ToolLayout(
        "Google ADK results",
        "overall_eval_metric_results",
        """case_id=eval_id
        evaluator=metric_name
        score=score
        passed=eval_status
        status=""",
        "eval_case_results.overall_eval_metric_results",
        "passed:1=true passed:2=false passed:3= passed:4=",
    ),
    ToolLayout(
        "Phoenix evaluations",
        "*_execution_details",
        """score={evaluator}_score.score
        label={evaluator}_score.label
        explanation={evaluator}_score.explanation
        judge_status={evaluator}_execution_details.status""",
    ),
    ToolLayout(
        "Phoenix annotations",
        "annotation_name annotator_kind",
        """case_id=span_id|context.span_id
        span_id=
        evaluator=annotation_name
        score=result.score
        label=result.label
        explanation=result.explanation
        annotator=user_id""",
        meanings="annotator_kind:HUMAN=person",
    ),
    ToolLayout(
        "TruLens records",
        "record_id app_id *_calls",
        """case_id=#short(input)
        agent=app_name+app_version
        agent=app_id
        score={evaluator}""",
        meanings="score:-1=",
        twin="_calls",
    ),
    ToolLayout(
        "Arena-Hard judgments",
        "games judge model",
        """case_id=question_id|uid
        agent_a=baseline
        agent_b=model
        label=games.0.score
        label=games.1.score as probe=swap-as-shown
        explanation=games.0.judgment.answer|games.0.judgment
        explanation=games.1.judgment.answer|games.1.judgment as probe=swap-as-shown""",
    ),
    ToolLayout(
        "OpenAI Batch output",
        "custom_id response",
        """case_id=custom_id
        reply=response.body.choices.0.message.content|response.body.output.-1.content.0.text
        error=error.message|response.body.error.message
        judge_model=response.body.model
        input_tokens=response.body.usage.prompt_tokens|response.body.usage.input_tokens
        output_tokens=response.body.usage.completion_tokens|response.body.usage.output_tokens
        output=""",
    ),
)


def tools_with(keys: set[str]) -> list[ToolLayout]:
    """List the tools whose files have these header keys."""
    return [
        tool
        for tool in TOOLS
        if all(any(fnmatchcase(key, sign) for key in keys) for sign in tool.signs.split())
    ]

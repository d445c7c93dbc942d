"""The columns of the judgment table, and the other names they go by."""

from evalarc_report.model.judgment import TEXT_FIELDS, Agents, Measures
from evalarc_report.readers.files.columns import (
    CASE_ID_NAMES,
    EVALUATOR_NAMES,
    VERDICT_NAMES,
    FieldNames,
)

# A table may use these names for something else. So they never help to find the header, and
# nothing in them is an error unless the user named the column.
OPTIONAL: dict[str, tuple[str, ...]] = {
    "output_a": ("response_a", "answer_a", "completion_a", "output_1", "response_1", "answer_1"),
    "output_b": ("response_b", "answer_b", "completion_b", "output_2", "response_2", "answer_2"),
    "reference": (
        "reference_answer", "reference_output", "expected_output", "expected_answer",
        "expected_response", "gold_answer", "ideal", "expected", "ground_truth",
    ),
    "context": ("contexts", "retrieved_context", "retrieved_contexts", "retrieval_context"),
    "rubric": ("grading_rubric", "score_rubric", "rubric_text", "grading_notes"),
    "probe": (), "side": (),
    "input_tokens": ("judge_input_tokens", "prompt_tokens", "tokens_in"),
    "output_tokens": ("judge_output_tokens", "completion_tokens", "tokens_out"),
    "latency_ms": ("judge_latency_ms", "duration_ms", "elapsed_ms", "response_time_ms"),
    "cost_usd": ("judge_cost_usd", "judge_cost", "total_cost_usd", "usd_cost"),
    "judge_prompt": ("grader_prompt", "judge_template", "judge_prompt_template"),
    "cached": ("is_cached", "cache_hit", "from_cache"),
    "planned_judgments": (), "confidence": (),
    "agent": (), "agent_a": (), "agent_b": (),
    "ruling": (), "annotator": (), "reply": (),
    "judge_failed": (
        "judge_failure", "grader_failed", "grader_error", "grading_error", "eval_error",
        "evaluation_error", "evaluation_failed", "scoring_error", "api_error", "error_msg",
        "judge_errors", "judge_exception", "judge_timed_out", "skipped",
    ),
    "parse_error": (
        "parse_failed", "parse_fail", "parse_failure", "parsing_error", "parsing_failed",
        "judge_parse_error", "judge_parse_failed", "json_error", "unparseable", "failed_to_parse",
        "invalid_judge_response",
    ),
    "parse_ok": ("parse_success", "parsed_ok", "judge_ok"),
    "judge_status": ("parse_status", "grader_status"),
    "call_status": (), "failure_text": (),
    "status": ("state", "eval_status", "evaluation_status", "grading_status"),
}  # fmt: skip
MODEL_OUTPUT = (
    "model_output", "model_response", "model_answer", "agent_output", "agent_response",
    "llm_output", "llm_response", "generated_answer", "generated_response", "generated_output",
    "generated_text", "generation", "candidate_answer", "predicted_answer",
)  # fmt: skip
"""Names of the output that are taken only where it has none of its usual ones."""
_FIELDS = {
    "case_id": CASE_ID_NAMES,
    "evaluator": EVALUATOR_NAMES,
    "judge": ("judge_name", "judge_id", "grader", "seat"),
    "judge_model": ("grader_model",),
    "judge_version": ("grader_version",),
    "run_id": (
        "run", "runid", "trial", "trial_id", "repeat", "repetition", "rep", "epoch",
        "attempt", "iteration",
    ),
    **VERDICT_NAMES,
    "threshold": ("pass_threshold",),
    "explanation": ("reason", "reasoning", "rationale", "justification", "comment"),
    "error": ("error_message", "judge_error"),
    "input": ("question", "prompt", "query"),
    "output": ("response", "answer", "completion", "actual_output"),
    "claim": (), "lines": (), "address": (), "finder": (), "has_counterexample": (),
    "trace_id": (), "span_id": (), "provenance": (), "text_ids": (),
}  # fmt: skip
# Any other text or measure of the record is read from the column of its own name.
OPTIONAL |= {
    name: () for name in (*TEXT_FIELDS, *Measures._fields) if name not in _FIELDS | OPTIONAL
}
JUDGMENT_FIELDS = FieldNames({**_FIELDS, **OPTIONAL}, optional=frozenset(OPTIONAL))
VALUES = ("score", "label", "passed")
JUDGE_FIELDS = ("judge", "judge_model", "judge_version")
NAMING_FIELDS = ("evaluator", *JUDGE_FIELDS, "run_id", *Agents._fields)
TARGET_FIELDS = (
    "case_id", "evaluator", *JUDGE_FIELDS, *Agents._fields, "trace_id", "span_id", "probe", "side",
)  # fmt: skip
"""Rows that are alike in these are one judge's verdicts on the same thing."""
MARK_FIELDS = ("judge_failed", "parse_error", "parse_ok", "judge_status", "call_status", "status")
OF_ONE_CALL = ("explanation", "confidence", *Measures._fields)
"""What one call to the judge gave or cost, which must not count again for another call."""

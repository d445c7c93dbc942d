"""What `verify` must know about reports that EvalArc and our first release wrote.

A later change of result needs nothing here: it raises `RESULTS_VERSION`.
"""

from collections.abc import Mapping

from evalarc_report.model.manifest import Recipe

EVALARC_KEYS = frozenset(
    """schema_version mode provenance_kind fixed_record_sha256 dataset configuration evaluators
    sources summary cases targets observations bytes file provenance run_id sha256 case_gates
    case_id goal session_id gate assessed evaluator expected observed_gate_disagreement
    observed_score_disagreement observed_values passed rating rejected revision span_id state
    trace_id unassessed accepted error explanation label status value repetitions
    required_targets complete_targets incomplete_targets not_applicable_targets
    gate_disagreements score_disagreements all_rejected_targets""".split()  # noqa: SIM905
)
"""The keys that every stability report has. An earlier release may lack any other key."""


def is_evalarcs_wording(key: str, recomputed: Mapping[str, object]) -> bool:
    """Return whether EvalArc has its own words at this key, to explain a result that is absent."""
    absent = recomputed.get("status") in ("missing", "not_applicable")
    return absent and key == "explanation" and recomputed.get(key) is None


def with_implied_encoding(recipe: Recipe) -> Recipe | None:
    """Return the recipe with the encoding that its release fell back on, if it fell back on one.

    Format 1 read whatever was not Unicode as Windows-1252, and did not record that it had.
    """
    if recipe.format_version > 1 or recipe.options.encoding:
        return None
    options = recipe.options.model_copy(update={"encoding": "cp1252"})
    return recipe.model_copy(update={"options": options})

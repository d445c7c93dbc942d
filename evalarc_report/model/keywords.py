"""The options as keywords, for editors. Made by scripts/make_reference.py."""

# ruff: noqa: E501

from collections.abc import Sequence
from typing import Literal, TypedDict

from evalarc_report.model.doubt import DoubtCode
from evalarc_report.model.options import Scale


class Keywords(TypedDict, total=False):
    """The fields of `Options`."""

    pass_at_least: float | dict[str, float] | None
    """Scores from X up pass."""
    pass_at_most: float | dict[str, float] | None
    """Scores up to X pass."""
    judge_threshold: float | dict[str, float] | None
    """Cut the judge's scores at X, while the rulings keep the pass rule. JUDGE:EVALUATOR=X moves one evaluator's."""
    pass_labels: Sequence[str] | dict[str, Sequence[str]]
    """This label passes."""
    scale: Scale | dict[str, Scale] | None
    """pairwise (A, B or tie), nominal (names, not amounts) or ordinal (a rating)."""
    label_columns: dict[str, str | list[str]]
    """As --column, for the rulings."""
    labels_sampled: Literal["random"] | None
    """The ruled cases were drawn at random."""
    holdout: float | None
    """Keep this share of the ruled cases as a test set, and decide on it alone."""
    run: str | None
    """The run whose verdict counts, if not the first."""
    verdict: Literal["run", "majority"]
    """Count one run's verdict, or the majority of the runs."""
    escalate: Sequence[str]
    """Count DEARER's verdict where JUDGE's confidence is below X."""
    max_error: float
    """The share of wrong verdicts to allow among the cases that a judge decides alone."""
    min_labels: int
    """Fewer rulings give no tier."""
    ship_at: float
    """The bar to ship."""
    unsupervised_at: float
    """The bar to run unsupervised."""
    seats: Sequence[str]
    """Declare a seat of the panel."""
    by: Sequence[str]
    """Slice the cases by this column or metadata field."""
    classes: Sequence[str]
    """Failure classes to show even at zero."""
    require: Literal["ships", "unsupervised"] | None
    """Exit 1 if kappa is below that bar."""
    require_confirmed: bool
    """The interval must clear the bar too."""
    require_consistent_gates: bool
    """Exit 1 on any flip, 2 on any missing judgment."""
    max_flip_chance: float | None
    """Exit 1 above this flip chance."""
    max_missing: float | None
    """Exit 2 above this share not assessed."""
    max_bias: float | None
    """Exit 1 if a probe moves more than this share of verdicts, or a control passes."""
    max_drift: float | None
    """Exit 1 if more than this share of steady verdicts reversed since --baseline."""
    max_regression: float | None
    """Exit 1 on a clear fall of more than X: in pass rate for compare, else in kappa since --baseline."""
    accept: Sequence[DoubtCode]
    """Let the gates pass in spite of this doubt about the evidence."""
    allow_identical_runs: bool
    """The judge is deterministic: as --accept replayed, but not for a tool's cache."""
    title: str | None
    """The page's title."""
    names: Sequence[str] | None
    """What to call the sides: one name for each, in order."""
    report_url: str | None
    """The hosted page, for links in summary.md."""
    embed_inputs: bool | None
    """Carry the inputs in the page. By default, small trace inputs and tables are."""
    omit_text: bool
    """Keep ids, scores and digests only."""
    external_css: bool
    """Also write the stylesheet, for Jenkins."""
    max_page_mb: float
    """Drop text past this size."""
    columns: dict[str, str | list[str]]
    """Which column holds a field, such as case_id, score, label, agent, judge or ruling: a header, a path, a+b, or a pattern such as {agent}_{evaluator}."""
    run_columns: Sequence[str]
    """A wide table's columns, one a run."""
    value_meanings: Sequence[str]
    """What a value stands for: another value, nothing, person (the row is a ruling) or skip."""
    rows: str | None
    """Where the table lies: a workbook's sheet, or a dotted path in a JSON document."""
    format: str | None
    """The inputs' format, in place of detection."""
    encoding: str | None
    """The encoding of inputs that are not UTF-8, UTF-16 or Windows-1252."""
    missing_values: Sequence[str]
    """This score, label or ruling means that there is none."""
    judges: Sequence[str]
    """Keep only this judge."""
    evaluators: Sequence[str]
    """Keep only this evaluator."""
    merge_evaluators: bool
    """Treat the evaluators as one, as when each case has its own rubric."""
    unpaired: bool
    """The sides have different cases, such as weeks of traffic."""
    judge_model: str | None
    """The model, where inputs lack it."""
    judge_version: str | None
    """The version, where inputs lack it."""
    changed_outputs: Literal["refuse", "exclude"]
    """For a case whose output differs between runs."""

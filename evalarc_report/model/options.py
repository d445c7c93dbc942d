"""Everything that shapes a report besides its inputs.

An option is declared here and nowhere else. Its flag, its line in `docs/reference/commands.md`,
its key in a settings file and its place in the manifest all come from its field.
"""

# ruff: noqa: E501 - the options read best with one a line

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Annotated, Literal, NamedTuple, Self, TypeAlias

from pydantic import ConfigDict, Field, model_validator

from evalarc_report.errors import advise
from evalarc_report.formatting import value_text
from evalarc_report.model.base import Frozen
from evalarc_report.model.doubt import Doubt, DoubtCode

EVERY_EVALUATOR = "*"

Share = Annotated[float, Field(ge=0, le=1)]
Scale: TypeAlias = Literal["nominal", "interval", "ordinal", "pairwise"]
Form: TypeAlias = Literal["one", "switch", "many", "commas", "pairs", "each", "many_each"]
"""How a flag is typed: once, bare, repeated, as `A,B`, as `FIELD=HEADER`, or by evaluator."""

JUDGE_REPORTS = ("audit", "trace-stability", "calibrate", "panel")
READING_JUDGMENTS = (*JUDGE_REPORTS, "compare")
READING_TABLES = (*READING_JUDGMENTS, "failures")
EVERY_REPORT = (*READING_TABLES, "demo")

CASE_OPTIONS = ("columns", "evaluators", "format", "encoding", "rows")
"""The options by which `init`, `judge` and `tune` read their cases."""
SCORING_OPTIONS = (
    "pass_at_least", "pass_at_most", "pass_labels", "scale", "label_columns", "missing_values",
    "holdout", "min_labels", "ship_at", "unsupervised_at",
)  # fmt: skip
"""The options by which `tune` reads the rulings and scores the verdicts."""

PASS_RULE, GATES, OUTPUT, READING = "Pass or reject", "Gates for CI", "Output", "Reading"
RULINGS, DIAGNOSIS = "Rulings and panels", "Finding the cause"
GATE_MODIFIERS = ("require_confirmed", "accept", "allow_identical_runs")
"""Every other option of the group `GATES` is a gate, and exits 2 if no section answers it."""
GROUPS = (PASS_RULE, RULINGS, DIAGNOSIS, GATES, OUTPUT, READING)


class Flag(NamedTuple):
    """How an option is spelled and explained, and which commands take it."""

    usage: str
    """The spellings, then any placeholder for the value: `--output -o DIR`."""
    help: str
    group: str
    form: Form = "one"
    commands: tuple[str, ...] = JUDGE_REPORTS

    @property
    def spellings(self) -> list[str]:
        """The long spelling first."""
        return [word for word in self.usage.split() if word.startswith("-")]

    @property
    def metavar(self) -> str | None:
        """The placeholder for the value."""
        last = self.usage.split()[-1]
        if last.startswith("-"):
            return None
        return last


class Options(Frozen):
    """The options of the report commands, under the names of their flags.

    A pass rule or scale is one value for every evaluator, or a dict by evaluator in which the key
    `"*"` stands for the rest. A repeatable flag takes a list.
    """

    model_config = ConfigDict(extra="forbid")

    # fmt: off
    pass_at_least: Annotated[float | dict[str, float] | None, Flag("--pass-at-least [EVALUATOR=]X", "Scores from X up pass.", PASS_RULE, "each", READING_JUDGMENTS)] = None
    pass_at_most: Annotated[float | dict[str, float] | None, Flag("--pass-at-most [EVALUATOR=]X", "Scores up to X pass.", PASS_RULE, "each", READING_JUDGMENTS)] = None
    judge_threshold: Annotated[float | dict[str, float] | None, Flag("--judge-threshold [JUDGE=]X", "Cut the judge's scores at X, while the rulings keep the pass rule. JUDGE:EVALUATOR=X moves one evaluator's.", PASS_RULE, "each", READING_JUDGMENTS)] = None
    pass_labels: Annotated[Sequence[str] | dict[str, Sequence[str]], Flag("--pass-label [EVALUATOR=]L", "This label passes.", PASS_RULE, "many_each", READING_JUDGMENTS)] = ()
    scale: Annotated[Scale | dict[str, Scale] | None, Flag("--scale [EVALUATOR=]KIND", "pairwise (A, B or tie), nominal (names, not amounts) or ordinal (a rating).", PASS_RULE, "each", READING_JUDGMENTS)] = None

    label_columns: Annotated[dict[str, str | list[str]], Flag("--label-column FIELD=HEADER", "As --column, for the rulings.", RULINGS, "pairs", READING_JUDGMENTS)] = Field(default_factory=dict)
    labels_sampled: Annotated[Literal["random"] | None, Flag("--labels-sampled random", "The ruled cases were drawn at random.", RULINGS, "one", READING_JUDGMENTS)] = None
    holdout: Annotated[Annotated[float, Field(gt=0, lt=1)] | None, Flag("--holdout SHARE", "Keep this share of the ruled cases as a test set, and decide on it alone.", RULINGS)] = None
    run: Annotated[str | None, Flag("--run ID", "The run whose verdict counts, if not the first.", RULINGS)] = None
    verdict: Annotated[Literal["run", "majority"], Flag("--verdict run|majority", "Count one run's verdict, or the majority of the runs.", RULINGS)] = "run"
    escalate: Annotated[Sequence[str], Flag("--escalate JUDGE=DEARER:X", "Count DEARER's verdict where JUDGE's confidence is below X.", RULINGS, "many", ("audit", "calibrate"))] = ()
    max_error: Annotated[float, Field(gt=0, lt=1), Flag("--max-error E", "The share of wrong verdicts to allow among the cases that a judge decides alone.", RULINGS)] = 0.1
    min_labels: Annotated[int, Field(ge=1), Flag("--min-labels N", "Fewer rulings give no tier.", RULINGS)] = 20
    ship_at: Annotated[Share, Flag("--ship-at KAPPA", "The bar to ship.", RULINGS)] = 0.6
    unsupervised_at: Annotated[Share, Flag("--unsupervised-at KAPPA", "The bar to run unsupervised.", RULINGS)] = 0.8
    seats: Annotated[Sequence[str], Flag("--seat NAME", "Declare a seat of the panel.", RULINGS, "many")] = ()

    by: Annotated[Sequence[str], Flag("--by FIELD", "Slice the cases by this column or metadata field.", DIAGNOSIS, "many", READING_JUDGMENTS)] = ()
    classes: Annotated[Sequence[str], Flag("--classes A,B,C", "Failure classes to show even at zero.", DIAGNOSIS, "commas", (*JUDGE_REPORTS, "failures"))] = ()

    require: Annotated[Literal["ships", "unsupervised"] | None, Flag("--require ships|unsupervised", "Exit 1 if kappa is below that bar.", GATES)] = None
    require_confirmed: Annotated[bool, Flag("--require-confirmed", "The interval must clear the bar too.", GATES, "switch")] = False
    require_consistent_gates: Annotated[bool, Flag("--require-consistent-gates", "Exit 1 on any flip, 2 on any missing judgment.", GATES, "switch")] = False
    max_flip_chance: Annotated[Share | None, Flag("--max-flip-chance X", "Exit 1 above this flip chance.", GATES)] = None
    max_missing: Annotated[Share | None, Flag("--max-missing X", "Exit 2 above this share not assessed.", GATES, "one", READING_JUDGMENTS)] = None
    max_bias: Annotated[Share | None, Flag("--max-bias T", "Exit 1 if a probe moves more than this share of verdicts, or a control passes.", GATES)] = None
    max_drift: Annotated[Share | None, Flag("--max-drift X", "Exit 1 if more than this share of steady verdicts reversed since --baseline.", GATES)] = None
    max_regression: Annotated[Share | None, Flag("--max-regression X", "Exit 1 on a clear fall of more than X: in pass rate for compare, else in kappa since --baseline.", GATES, "one", READING_JUDGMENTS)] = None
    accept: Annotated[Sequence[DoubtCode], Flag("--accept CODE", "Let the gates pass in spite of this doubt about the evidence.", GATES, "many", READING_JUDGMENTS)] = ()
    allow_identical_runs: Annotated[bool, Flag("--allow-identical-runs", "The judge is deterministic: as --accept replayed, but not for a tool's cache.", GATES, "switch", READING_JUDGMENTS)] = False

    title: Annotated[str | None, Flag("--title TEXT", "The page's title.", OUTPUT, "one", EVERY_REPORT)] = None
    names: Annotated[Annotated[Sequence[str], Field(min_length=2)] | None, Flag("--names OLD,NEW", "What to call the sides: one name for each, in order.", OUTPUT, "commas", ("compare",))] = None
    report_url: Annotated[Annotated[str, Field(pattern=r"^https?://\S+$")] | None, Flag("--report-url URL", "The hosted page, for links in summary.md.", OUTPUT, "one", EVERY_REPORT)] = None
    embed_inputs: Annotated[bool | None, Flag("--embed-inputs/--no-embed-inputs", "Carry the inputs in the page. By default, small trace inputs and tables are.", OUTPUT, "switch", EVERY_REPORT)] = None
    omit_text: Annotated[bool, Flag("--omit-text", "Keep ids, scores and digests only.", OUTPUT, "switch", EVERY_REPORT)] = False
    external_css: Annotated[bool, Flag("--external-css", "Also write the stylesheet, for Jenkins.", OUTPUT, "switch", EVERY_REPORT)] = False
    max_page_mb: Annotated[float, Field(gt=0), Flag("--max-page-mb MB", "Drop text past this size.", OUTPUT, "one", EVERY_REPORT)] = 24

    columns: Annotated[dict[str, str | list[str]], Flag("--column FIELD=HEADER", "Which column holds a field, such as case_id, score, label, agent, judge or ruling: a header, a path, a+b, or a pattern such as {agent}_{evaluator}.", READING, "pairs", READING_TABLES)] = Field(default_factory=dict)
    run_columns: Annotated[Sequence[str], Flag("--run-columns A,B,C", "A wide table's columns, one a run.", READING, "commas", READING_JUDGMENTS)] = ()
    value_meanings: Annotated[Sequence[str], Flag("--value-means COLUMN:VALUE=MEANING", "What a value stands for: another value, nothing, person (the row is a ruling) or skip.", READING, "many", READING_JUDGMENTS)] = ()
    rows: Annotated[str | None, Flag("--rows PATH", "Where the table lies: a workbook's sheet, or a dotted path in a JSON document.", READING, "one", READING_TABLES)] = None
    format: Annotated[str | None, Flag("--format NAME", "The inputs' format, in place of detection.", READING, "one", READING_JUDGMENTS)] = None
    encoding: Annotated[str | None, Flag("--encoding NAME", "The encoding of inputs that are not UTF-8, UTF-16 or Windows-1252.", READING, "one", READING_TABLES)] = None
    missing_values: Annotated[Sequence[str], Flag("--missing-value V", "This score, label or ruling means that there is none.", READING, "many", READING_JUDGMENTS)] = ()
    judges: Annotated[Sequence[str], Flag("--judge NAME", "Keep only this judge.", READING, "many", READING_JUDGMENTS)] = ()
    evaluators: Annotated[Sequence[str], Flag("--evaluator NAME", "Keep only this evaluator.", READING, "many", READING_JUDGMENTS)] = ()
    merge_evaluators: Annotated[bool, Flag("--merge-evaluators", "Treat the evaluators as one, as when each case has its own rubric.", READING, "switch", READING_JUDGMENTS)] = False
    unpaired: Annotated[bool, Flag("--unpaired", "The sides have different cases, such as weeks of traffic.", READING, "switch", ("compare",))] = False
    judge_model: Annotated[str | None, Flag("--judge-model NAME", "The model, where inputs lack it.", READING, "one", READING_JUDGMENTS)] = None
    judge_version: Annotated[str | None, Flag("--judge-version TEXT", "The version, where inputs lack it.", READING, "one", READING_JUDGMENTS)] = None
    changed_outputs: Annotated[Literal["refuse", "exclude"], Flag("--changed-outputs refuse|exclude", "For a case whose output differs between runs.", READING)] = "refuse"
    # fmt: on

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.ship_at > self.unsupervised_at:
            raise ValueError(advise("`--ship-at` is above `--unsupervised-at`"))
        if self.run is not None and self.verdict == "majority":
            raise ValueError(
                advise("`--run` and `--verdict majority` each choose the verdict; give one")
            )
        if self.omit_text and self.embed_inputs:
            raise ValueError(
                advise("`--embed-inputs` would publish the text that `--omit-text` leaves out")
            )
        if self.require_confirmed and self.require is None:
            raise ValueError(
                advise("`--require-confirmed` needs `--require ships` or `--require unsupervised`")
            )
        return self

    def accepts(self, doubt: Doubt) -> bool:
        """Return whether the owner accepted a doubt, so that it is shown but stops nothing.

        `--allow-identical-runs` does not vouch for a tool's own cache.
        """
        vouched = self.allow_identical_runs and doubt.listed_as == "identical_runs"
        return vouched or doubt.code in self.accept

    def thresholds(self, evaluator: str) -> list[float]:
        """Return what `--pass-at-least` and `--pass-at-most` give this evaluator."""
        found = []
        for given in (self.pass_at_least, self.pass_at_most):
            by_evaluator = given if isinstance(given, dict) else {EVERY_EVALUATOR: given}
            if (own := by_evaluator.get(evaluator, by_evaluator.get(EVERY_EVALUATOR))) is not None:
                found.append(own)
        return found

    @property
    def last_columns(self) -> dict[str, str]:
        """The last header given for each field, for a table in which a field has one column."""
        return dict(column_pairs(self.columns))

    @property
    def last_label_columns(self) -> dict[str, str]:
        """As `last_columns`, for the rulings."""
        return dict(column_pairs(self.label_columns))


def column_pairs(columns: Mapping[str, str | Sequence[str]]) -> list[tuple[str, str]]:
    """List each field with its header, once for every header that the field was given."""
    pairs = []
    for field, headers in columns.items():
        if isinstance(headers, str):
            pairs.append((field, headers))
        else:
            pairs += [(field, header) for header in headers]
    return pairs


@cache
def flags() -> Sequence[tuple[str, Flag]]:
    """List each option's name and flag."""
    return [
        (name, next(each for each in field.metadata if isinstance(each, Flag)))
        for name, field in Options.model_fields.items()
    ]


def listed_if_repeatable(name: str, value: object) -> object:
    """Put a single value in a list, where the option takes several."""
    form = dict(flags())[name].form
    if isinstance(value, dict) and form == "many_each":
        return {key: listed_if_repeatable(name, each) for key, each in value.items()}
    if form not in ("many", "many_each", "commas") or value is None:
        return value
    items = [value] if isinstance(value, str | int | float) else value
    if not isinstance(items, list | tuple):
        return items
    return [value_text(item) if isinstance(item, int | float) else item for item in items]


def changed(options: Options) -> dict[str, object]:
    """Return the options that differ from their defaults, as JSON. Only these are stored."""
    defaults = _defaults()
    return {k: v for k, v in options.model_dump(mode="json").items() if v != defaults[k]}


def gates_asked(options: Options) -> list[str]:
    """Return the flags of the gates that were asked for."""
    given = changed(options).keys() - set(GATE_MODIFIERS)
    return [flag.spellings[0] for name, flag in flags() if flag.group == GATES and name in given]


@cache
def _defaults() -> dict[str, object]:
    return Options().model_dump(mode="json")


def with_evaluators_renamed(options: Options, rename: Callable[[str], str]) -> Options:
    """Rename each evaluator that the options mention."""
    changes: dict[str, object] = {}
    for name, flag in flags():
        given = getattr(options, name)
        if flag.form in ("each", "many_each") and isinstance(given, dict):
            if name == "judge_threshold":  # Its keys name judges.
                continue
            changes[name] = {rename(evaluator): value for evaluator, value in given.items()}
    if options.evaluators:
        changes["evaluators"] = [rename(evaluator) for evaluator in options.evaluators]
    return options.model_copy(update=changes)

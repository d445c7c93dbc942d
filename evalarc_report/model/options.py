"""Everything that shapes a report besides its inputs. Recorded in the manifest for `verify`."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from evalarc_report.model.base import Frozen

EVERY_EVALUATOR = "*"

Share = Annotated[float, Field(ge=0, le=1)]


class Options(Frozen):
    """The options of the report commands, under the names of their flags.

    A gate or scale is one value for every evaluator, or a dict by evaluator in which the key
    `"*"` stands for the rest. A repeatable flag has a plural name and takes a list.
    """

    model_config = ConfigDict(extra="forbid")

    # Reading
    format: str | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    label_columns: dict[str, str] = Field(default_factory=dict)
    run_columns: Sequence[str] = ()
    judges: Sequence[str] = ()
    evaluators: Sequence[str] = ()
    judge_model: str | None = None
    judge_version: str | None = None
    changed_outputs: Literal["refuse", "exclude"] = "refuse"

    # Turning a score into pass or reject
    pass_at_least: float | dict[str, float] | None = None
    pass_at_most: float | dict[str, float] | None = None
    pass_labels: Sequence[str] | dict[str, Sequence[str]] = ()
    scale: Literal["nominal", "interval"] | dict[str, Literal["nominal", "interval"]] | None = None

    # Calibration, panels and failure classes
    run: str | None = None
    verdict: Literal["run", "majority"] = "run"
    min_labels: Annotated[int, Field(ge=1)] = 20
    ship_at: Share = 0.6
    unsupervised_at: Share = 0.8
    labels_sampled: Literal["random"] | None = None
    seats: Sequence[str] = ()
    classes: Sequence[str] = ()

    # Gates that set the exit code
    require_consistent_gates: bool = False
    max_flip_chance: Share | None = None
    max_missing: Share | None = None
    allow_identical_runs: bool = False
    require: Literal["ships", "unsupervised"] | None = None
    require_confirmed: bool = False

    # The page and the folder
    title: str | None = None
    embed_inputs: bool | None = None
    omit_text: bool = False
    external_css: bool = False
    report_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    max_page_mb: Annotated[float, Field(gt=0)] = 24

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if self.ship_at > self.unsupervised_at:
            raise ValueError("--ship-at is above --unsupervised-at")
        if self.run is not None and self.verdict == "majority":
            raise ValueError("--run and --verdict majority each choose the verdict; give one")
        if self.omit_text and self.embed_inputs:
            raise ValueError("--embed-inputs would publish the text that --omit-text leaves out")
        if self.require_confirmed and self.require is None:
            raise ValueError("--require-confirmed needs --require ships or --require unsupervised")
        return self


def with_evaluators_renamed(options: Options, rename: Callable[[str], str]) -> Options:
    """The options, with another name for each evaluator that they mention."""
    changes: dict[str, object] = {
        field: {rename(name): value for name, value in given.items()}
        for field in ("pass_at_least", "pass_at_most", "pass_labels", "scale")
        if isinstance(given := getattr(options, field), dict)
    }
    if options.evaluators:
        changes["evaluators"] = list(map(rename, options.evaluators))
    return options.model_copy(update=changes)

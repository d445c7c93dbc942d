"""All the judgments of a report, laid out as targets by runs, with their pass rules applied."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from evalarc_report.formatting import capital
from evalarc_report.model.base import Notice, Number, Value
from evalarc_report.model.doubt import Doubt, DoubtCode, Question
from evalarc_report.model.judgment import (
    DEFAULT_EVALUATOR,
    NO_AGENTS,
    UNNAMED_JUDGE,
    Agents,
    Judge,
    Measures,
    Status,
    Subject,
)

RuleSource: TypeAlias = Literal[
    "option", "passed", "threshold", "words", "zero_one", "trace", "none"
]
VerdictScale: TypeAlias = Literal["gated", "pairwise", "nominal", "ordinal", "scores"]
Place: TypeAlias = tuple[str, str | None, str | None, Agents]
"""A case id, with the trace, the span and the agents where the input has them."""

PASS, REJECT = "P", "R"
LABEL = "L"
"""The vote of a cell whose verdict is a label, which stands in `Grid.values`."""
SCORE = "S"
"""The vote of a cell that has a score and no pass rule. It is assessed, and has no verdict."""
ASSESSED = (PASS, REJECT, LABEL, SCORE)
VOTE_OF_STATUS: dict[Status, str] = {
    "missing": "m",
    "skipped": "s",
    "error": "e",
    "unassessed": "u",
    "not_applicable": "n",
}
"""With those in `ASSESSED`, one letter for each thing that can stand in a cell."""


def vote_of(status: Status, accepted: bool | None, score: Number | None) -> str:
    """Return the letter that stands for a judgment in `Grid.votes`."""
    if status != "assessed":
        return VOTE_OF_STATUS[status]
    if accepted is not None:
        if accepted:
            return PASS
        return REJECT
    if score is not None:
        return SCORE
    return LABEL


class Texts(Protocol):
    """Where texts wait between reading and rendering, since they may not fit in memory."""

    def extend(self, texts: Sequence[str | None]) -> range:
        """Keep these, and give their numbers. Number 0 is always None."""

    def get(self, numbers: Sequence[int]) -> list[str | None]:
        """Return the texts with these numbers. An empty text comes back as None."""

    def as_json(self, numbers: Sequence[int]) -> Iterator[bytes]:
        """Yield what `get` returns, one text at a time and written as JSON."""

    def private(self, numbers: Sequence[int]) -> list[str | None]:
        """Return the texts even under `--omit-text`. For comparing them, never for showing."""


class Outcome(NamedTuple):
    """A judgment after its pass rule."""

    status: Status
    accepted: bool | None = None
    """None if it was not assessed, if the verdict is a label, or if there is no pass rule."""
    value: Value | None = None
    """What varies between runs: the score, else the label, else the pass flag."""
    score: Number | None = None
    label: str | None = None
    threshold: Number | None = None
    at_most: bool = False


class PassRule(NamedTuple):
    """How one judge's answers on one evaluator become pass or reject."""

    sources: tuple[RuleSource, ...]
    """Where it came from; empty if nothing was assessed."""
    threshold: Number | None
    """None if there is none, or if it differs from row to row."""
    at_most: bool
    pass_labels: tuple[str, ...]
    numeric: bool
    """The values are numbers, whether amounts or names."""
    nominal: bool
    scale: VerdictScale = "gated"
    """`gated` and `ordinal` give pass or reject. `nominal` here means that nothing passes:
    numbers that are names and have a pass rule are `gated`. `scores` gives no verdict."""
    unmoved: "PassRule | None" = None
    """The rule as it was before `--judge-threshold` moved the cut on the judge's scores."""

    @property
    def for_rulings(self) -> "PassRule":
        """The rule that reads a person's rating as pass or reject."""
        return self.unmoved or self

    @property
    def not_given(self) -> bool:
        """Nothing says what passes, so the scores or labels are shown as they are."""
        return "none" in self.sources

    @property
    def by_score(self) -> bool:
        """There are scores and no pass rule, so nothing passes, is rejected or flips."""
        return self.scale == "scores"

    @property
    def by_label(self) -> bool:
        """The verdict is the label itself, and there is no pass or reject."""
        return self.scale in ("pairwise", "nominal")

    @property
    def amounts(self) -> bool:
        """The values are numbers whose differences mean something."""
        return self.numeric and not self.nominal


def title_of(judge: str, evaluator: str) -> str:
    """Write `gpt-4o on tone`, less the names that the input did not give."""
    if judge == UNNAMED_JUDGE:
        judge = "the judge"
    if evaluator == DEFAULT_EVALUATOR:
        return judge
    return f"{judge} on {evaluator}"


@dataclass(frozen=True, slots=True, eq=False)
class Series:
    """One judge on one evaluator."""

    judge: str
    """The judge's name in this report: its own, with the version where two share a name."""
    identity: Judge
    evaluator: str
    runs: tuple[str, ...]
    pass_rule: PassRule
    span: tuple[Number, Number] | None
    """The declared scale, else the lowest and highest score seen."""
    labels: tuple[str, ...]
    """The declared labels, else those seen. For a pair, always `A`, `B` and `tie`."""
    prompt: str | None = None
    """The judge's prompt, where it was saved and may be shown. See `Grid.private_prompt`."""
    cached: int = 0
    """How many of its judgments the tool marks as replays from a cache."""
    states_confidence: bool = False
    """Some of its judgments have a confidence, which stands in `Grid.confidences`."""

    @property
    def title(self) -> str:
        """`gpt-4o on tone`, less the names that the input did not give."""
        return title_of(self.judge, self.evaluator)

    @property
    def opening_title(self) -> str:
        """The title at the start of a sentence, where a model's name keeps its spelling."""
        if self.judge == UNNAMED_JUDGE:
            return capital(self.title)
        return self.title

    def ids(self) -> dict[str, str]:
        """Return the keys that name the series in JSON and in a link."""
        return {"judge": self.judge, "evaluator": self.evaluator}

    def doubt(
        self,
        code: DoubtCode,
        bears_on: tuple[Question, ...],
        count: int,
        total: int,
        found: str,
        fix: str,
        warning_code: str | None = None,
    ) -> Doubt:
        """Make a doubt about this judge on this evaluator."""
        return Doubt.of(
            code, bears_on, count, total, found, fix, **self.ids(), warning_code=warning_code
        )


class Unit(NamedTuple):
    """What is judged, whoever judges it. A ruling is about one, and a panel calls it a claim."""

    case_id: str
    evaluator: str
    trace_id: str | None
    span_id: str | None
    agents: Agents = NO_AGENTS

    def ids(self) -> dict[str, str | None]:
        """Return the keys that name the unit in JSON.

        An agent has a key only where one is named.
        """
        return {
            "case_id": self.case_id,
            "evaluator": self.evaluator,
            "trace_id": self.trace_id,
            "span_id": self.span_id,
            **self.agents.named(),
        }


class Target(NamedTuple):
    """One agent's answer to a case, under one evaluator and judge. It has a cell for each run."""

    case_id: str
    series: Series
    trace_id: str | None
    span_id: str | None
    start: int
    stop: int
    subject: int
    """Index into `Grid.subjects`."""
    agents: Agents = NO_AGENTS

    @property
    def place(self) -> Place:
        """The target less its judge and evaluator."""
        return self.case_id, self.trace_id, self.span_id, self.agents

    @property
    def unit(self) -> Unit:
        """The target less its judge."""
        return Unit(self.case_id, self.series.evaluator, self.trace_id, self.span_id, self.agents)


class ProbeTarget(NamedTuple):
    """A target shown to its judge another way."""

    probe: str
    original: int
    """Index into `Grid.targets`."""
    target: Target
    """Its cells and subject. Its series is a copy of the original's, with the probe's own runs."""


class StoredSubject(NamedTuple):
    """A `Subject` whose texts are kept in `Texts`."""

    texts: Mapping[str, int]
    """The number of each text that is recorded, by its name in `Subject`."""
    digest: str | None = None
    has_counterexample: bool = False
    length: int | None = None
    """Characters in the judged output, or in both outputs of a pair."""
    metadata: tuple[tuple[str, str], ...] = ()
    released_digest: str | None = None
    """See `Judgment.released_digest`."""


class CellMeasures(Protocol):
    """What each cell's judgment cost. It is empty when no input says."""

    def __len__(self) -> int: ...

    def __getitem__(self, cell: int, /) -> Measures | None: ...


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """The targets, grouped by case, and their cells.

    Every per-cell sequence has one length. The cells of probes come after those of `targets`, so
    reach cells through a target, and never count over a whole sequence.
    """

    series: Sequence[Series]
    targets: Sequence[Target]
    outcomes: Sequence[Outcome]
    votes: str
    values: Sequence[Value | None]
    explanations: Sequence[int]
    errors: Sequence[int]
    subjects: Sequence[StoredSubject]
    texts: Texts
    case_ids: Sequence[str] = ()
    agents: Sequence[Agents] = ()
    """Like `case_ids`, the distinct ones of the targets, in their order."""
    excluded_cases: Sequence[str] = ()
    """Left out because their judged output differs between runs."""
    doubts: Sequence[Doubt] = ()
    warnings: Sequence[Notice] = ()
    probe_targets: Sequence[ProbeTarget] = ()
    cell_subjects: Sequence[int] = ()
    """For each cell, an index into `subjects`."""
    measures: CellMeasures = ()
    confidences: Sequence[Number | None] = ()
    """For each cell, the confidence that the judge stated. It is empty when no input has one."""
    excluded: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By judge and evaluator, how many targets went with `excluded_cases`."""
    filtered_out: Mapping[str, set[Place]] = field(default_factory=dict)
    """By evaluator, what `--judge` and `--evaluator` left out, less checks written in code."""
    run_files: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """By run id, the indexes of the files of judgments that it came from."""
    merged_evaluators: frozenset[str] = frozenset()
    """Those that `--merge-evaluators` made one."""
    private_prompts: Mapping[Series, str] = field(default_factory=dict)
    repeated_cases: Mapping[str, str] = field(default_factory=dict)
    """For a case with the input and output of an earlier one, that earlier case."""
    cached_cells: frozenset[int] = frozenset()
    """The cells whose judgment the tool marks as taken from a cache."""

    def independent_case(self, case_id: str) -> str:
        """Return the id under which a case counts in every interval and test.

        A case's runs, spans and evaluators are one piece of evidence, and so are cases with the
        same input and output. Counts and estimates still take every target.
        """
        return self.repeated_cases.get(case_id, case_id)

    def subject_of(self, target: Target) -> Subject:
        """Return what the target's judge was shown."""
        return self._subject(target.subject, self.texts.get)

    def private_subject_of(self, target: Target) -> Subject:
        """Return the subject even under `--omit-text`. For comparing, never for showing."""
        return self._subject(target.subject, self.texts.private)

    def digest_of(self, target: Target) -> str | None:
        """Return the SHA-256 of the target's judged output, where that is recorded."""
        return self.subjects[target.subject].digest

    def has_digest(self, target: Target, digest: str) -> bool:
        """Whether this is the digest of the target's output, now or in the first release."""
        stored = self.subjects[target.subject]
        return digest in (stored.digest, stored.released_digest)

    def subject_at(self, cell: int) -> Subject:
        """Return what one judgment's own row records, which for agent reruns differs from run to
        run.
        """
        return self._subject(self.cell_subjects[cell], self.texts.get)

    def digest_at(self, cell: int) -> str | None:
        """Return the SHA-256 of the output that one judgment's own row records."""
        return self.subjects[self.cell_subjects[cell]].digest

    def private_prompt(self, series: Series) -> str | None:
        """Return the prompt even under `--omit-text`. For comparing, never for showing."""
        return self.private_prompts.get(series)

    def verdicts_of(self, target: Target) -> list[str]:
        """Return the verdict of each assessed run: its label, or else its vote."""
        verdicts = []
        for cell in range(target.start, target.stop):
            vote = self.votes[cell]
            if vote in ASSESSED:
                verdicts.append(str(self.values[cell]) if vote == LABEL else vote)
        return verdicts

    def targets_by_series(self) -> dict[Series, list[int]]:
        """Return the indexes of the targets of each judge and evaluator."""
        found: dict[Series, list[int]] = {series: [] for series in self.series}
        for index, target in enumerate(self.targets):
            found[target.series].append(index)
        return found

    def targets_by_unit(self) -> dict[Unit, list[int]]:
        """Return the indexes of the targets, one a judge, on each thing judged."""
        units: dict[Unit, list[int]] = {}
        for index, target in enumerate(self.targets):
            units.setdefault(target.unit, []).append(index)
        return units

    def _subject(self, number: int, read: Callable[[Sequence[int]], list[str | None]]) -> Subject:
        stored = self.subjects[number]
        found = read(list(stored.texts.values()))
        texts: dict[str, Any] = dict(zip(stored.texts, found, strict=True))
        return Subject(
            **texts, has_counterexample=stored.has_counterexample, metadata=stored.metadata
        )

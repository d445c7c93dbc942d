"""What several sections present alike: a gate, a judge, a pass rule and a target's cells."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from evalarc_report.errors import Advice
from evalarc_report.formatting import clipped, decimal, in_points, points, value_text
from evalarc_report.model import naming
from evalarc_report.model.base import Value
from evalarc_report.model.blocks import Span, Text
from evalarc_report.model.doubt import Question
from evalarc_report.model.grid import LABEL, SCORE, Grid, Series, Target, Unit
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.options import Options, flags
from evalarc_report.model.report import Report
from evalarc_report.model.section import Gate, Json, combined
from evalarc_report.stats.paired import Mean

_MOST_REASONS = 4
_MOST_VOTES = 30
_EXCERPT = 80
_JUDGMENT_LINE = 300


def rating_of(series: Series, report: Report) -> Mapping[str, object]:
    """Return the scale and gate, in the form of a trace input's `rating`."""
    if report.recording:
        return report.recording.rubrics[series.evaluator].rating
    gate = series.pass_rule
    if gate.numeric and not gate.pass_labels:
        limit = "pass_at_most" if gate.at_most else "pass_at_least"
        rating: Json = {"kind": "numeric", "min": None, "max": None, "pass_at_least": None}
        return {**rating, limit: gate.threshold, "gate_from": gate.sources}
    labels = {"labels": series.labels, "pass_labels": gate.pass_labels or None}
    return {"kind": "categorical", **labels, "gate_from": gate.sources}


def revision_of(series: Series, report: Report) -> str | None:
    """Return the evaluator's revision, which only a trace input declares."""
    if report.recording:
        return report.recording.rubrics[series.evaluator].revision
    return None


def gate(
    option: str,
    report: Report,
    result: tuple[int, str],
    question: Question,
    judges: Collection[str] | None = None,
) -> Gate:
    """Make a gate from its exit code and reason, and name it as it was asked for."""
    return Gate(option, gate_name(option, report.options), *result, question, judges)


def gate_name(option: str, options: Options) -> str:
    """Return a gate's flag with its value, such as `--max-drift 0.1`."""
    flag, value = dict(flags())[option].spellings[0], getattr(options, option)
    if value is True:
        return flag
    return f"{flag} {value_text(value)}"


def together(results: Sequence[tuple[int, str]], *, failure_first: bool = True) -> tuple[int, str]:
    """Combine the parts of one gate, and give the reasons of those not met, or else of all."""
    if not results:
        return 2, "No case applies."
    exit_code, unmet = combined(results, failure_first=failure_first)
    reasons = unmet or [reason for _, reason in results]
    first, *others = first_few(reasons, _MOST_REASONS, "And {} more.")
    return exit_code, Advice.joining([first, *(" " + reason for reason in others)])


def held_to(
    limit: float, shares: Iterable[tuple[float, str]], exit_code: int
) -> list[tuple[int, str]]:
    """Give `exit_code` to each share above the limit, or else 0 to the highest.

    Each share comes with its sentence. They are not pooled, so a good one cannot hide a bad one.
    """
    ranked = sorted(shares, key=lambda each: -each[0])
    if above := [words for share, words in ranked if share > limit]:
        return [(exit_code, f"{words} That is above the limit.") for words in above]
    if len(ranked) > 1:
        return [(0, f"{ranked[0][1]} No other share is higher.")]
    return [(0, words) for _, words in ranked]


def missing_gate(report: Report, shares: Iterable[tuple[float, str]], caveat: str = "") -> Gate:
    """Answer `--max-missing`. Too much missing is too little evidence, and not a failure."""
    exit_code, reason = together(held_to(report.options.max_missing or 0, shares, 2))
    return gate("max_missing", report, (exit_code, reason + caveat), "complete")


def change_words(change: Mean, bars: Sequence[float] = (), interval: str = "95% interval ") -> str:
    """Write a change in a rate with its interval, and these words before that."""
    low, high = (points(end, bars) for end in change.interval)
    return f"{in_points(change.mean, bars)} ({interval}{low} to {high})"


def change_json(change: Mean | None) -> Json:
    """Return the keys that describe a change, or that say that none could be measured."""
    if change is None:
        return {"n": 0, "difference": None, "interval": None, "verdict": None}
    return {
        "n": change.n,
        "difference": change.mean,
        "interval": list(change.interval),
        "verdict": change.verdict,
    }


def regression(
    said: str, change: Mean, worst: float, most: float, *, cases: str, against: str
) -> tuple[int, str]:
    """Hold a change in a pass rate to the largest fall allowed, and add the reason to `said`.

    `worst` is the change under the condition that `against` words, such as that every missing
    verdict went against it. `cases` says what the change was measured on.
    """

    def is_too_low(value: float) -> bool:
        return round(value + most, 12) < 0

    if change.verdict == "worse" and is_too_low(change.mean):
        return 1, said
    if is_too_low(change.interval[0]):
        limit = in_points(most, signed=False)
        return 2, f"{said}. With only {cases}, a fall of more than {limit} cannot be ruled out"
    if is_too_low(worst):
        return 2, f"{said}. The change would be {in_points(worst, [-most])} {against}"
    return 0, said


def by_judge(entries: Iterable[tuple[Series, Json]]) -> dict[str, dict[str, Json]]:
    """Nest each judge and evaluator's JSON as `judge.by_evaluator.evaluator`."""
    judges: dict[str, dict[str, Json]] = {}
    for series, entry in entries:
        own = judges.setdefault(series.judge, {"by_evaluator": {}})
        own["by_evaluator"][series.evaluator] = entry
    return judges


def first_few(items: Sequence[str], most: int, rest: str) -> list[str]:
    """Return the first items, and then `rest` with the number of the others in its braces."""
    if len(items) <= most:
        return list(items)
    return [*items[:most], rest.format(f"{len(items) - most:,}")]


def joined(parts: Sequence[str]) -> str:
    """Write `a, b and c`."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def out_of(count: int | None, total: int) -> str:
    """Write `3 of 1,200`, or nothing if there is no count."""
    if count is None:
        return ""
    return f"{count:,} of {total:,}"


def decimal_cell(value: float | None, why_not: str) -> Text:
    """Make a table's cell of a figure, or of the reason why it is undefined."""
    if value is None:
        return ["undefined", Span(why_not, "detail")]
    return decimal(value)


def judgment_line(name: str, grid: Grid, cell: int, value: Value | None = None) -> str:
    """Write one judgment for a JUnit case, as `name: reject, 0.2, the judge's reason`."""
    reason = grid.texts.get([grid.errors[cell] or grid.explanations[cell]])[0]
    parts = naming.VOTE_WORDS[grid.votes[cell]], value_text(value), reason
    return clipped(f"{name}: {' '.join(', '.join(filter(None, parts)).split())}", _JUDGMENT_LINE)


def judge_cell(name: str, grid: Grid) -> Text:
    """Return a judge's name, with its model and version."""
    identity = next((series.identity for series in grid.series if series.judge == name), None)
    return [Span(name, "name"), Span(naming.judge_words(identity) if identity else "", "detail")]


def votes_shown(grid: Grid, cells: Sequence[int], letters: str) -> list[str]:
    """Write each vote as its letter, or else as its label, or its score with no pass rule."""
    votes = []
    for cell, vote in zip(cells, letters, strict=True):
        votes.append(value_text(grid.values[cell]) if vote in (LABEL, SCORE) else vote)
    return votes


def votes_cell(grid: Grid, cells: Sequence[int], letters: str) -> Text:
    """Make a table's cell of some votes."""
    votes = votes_shown(grid, cells, letters)
    shown = Span(" ".join(votes[:_MOST_VOTES]), "code")
    if len(votes) > _MOST_VOTES:
        return [shown, f"and {len(votes) - _MOST_VOTES:,} more"]
    return shown


def _excerpt(text: str | None) -> Span:
    """Return the start of an imported text, on one line."""
    return Span(clipped(" ".join((text or "")[: 4 * _EXCERPT].split()), _EXCERPT), "name")


class TargetColumns:
    """The columns that name a target and show its text, less those that would say nothing."""

    def __init__(self, section: str, grid: Grid, options: Options, *, judges: bool = True) -> None:
        self._section, self._grid = section, grid
        self._evaluators = any(series.evaluator != DEFAULT_EVALUATOR for series in grid.series)
        self._judges = judges and len({series.judge for series in grid.series}) > 1
        self._judged = not options.omit_text and any(each.digest for each in grid.subjects)
        self._reasons = not options.omit_text and (any(grid.explanations) or any(grid.errors))
        wanted = {"Case": True, "Evaluator": self._evaluators, "Judge": self._judges}
        self.names = [title for title, shown in wanted.items() if shown]
        wanted = {"Judged": self._judged, "Reason": self._reasons}
        self.texts = [title for title, shown in wanted.items() if shown]

    def name_cells(self, unit: Unit, judge: str, *, linked: bool = True) -> list[Text]:
        """Return the cells under `names`."""
        link = naming.row_link(self._section, unit, judge) if linked else None
        case: list[str | Span] = [Span(unit.case_id, "name", link=link)]
        if unit.agents.name:
            case += ["by", Span(clipped(unit.agents.name, 40), "name")]
        if place := unit.span_id or unit.trace_id:
            case += ["at", Span(clipped(place, 40), "name")]
        cells: list[Text] = [case]
        if self._evaluators:
            cells.append(Span(unit.evaluator, "name"))
        if self._judges:
            cells.append(Span(judge, "name"))
        return cells

    def text_cells(self, target: Target | None, cell: int | None) -> list[Text]:
        """Return the cells under `texts`: what the judge was shown, and the reason in one cell."""
        grid = self._grid
        cells: list[Text] = []
        if self._judged:
            subject = grid.subject_of(target) if target else None
            cells.append(_excerpt(subject and (subject.output or subject.claim or subject.input)))
        if self._reasons:
            number = 0 if cell is None else grid.errors[cell] or grid.explanations[cell]
            cells.append(_excerpt(grid.texts.get([number])[0]))
        return cells

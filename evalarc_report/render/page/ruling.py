"""What the ruling dialog needs besides the rows: its choices, its command and earlier rulings."""

import hashlib
from collections.abc import Iterator, Sequence
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from markupsafe import Markup

from evalarc_report.formatting import natural_key, value_text
from evalarc_report.model.base import encode, grouped
from evalarc_report.model.command import RULED_REPORT, command_line, free_folder, rulings_file
from evalarc_report.model.grid import Grid, Series, Target
from evalarc_report.model.ids import public_label
from evalarc_report.model.options import Options
from evalarc_report.model.report import Report
from evalarc_report.model.ruling import OWNER, Ruling
from evalarc_report.model.verdict_labels import VERDICT_WORDS, label_key, pair_label
from evalarc_report.render.page import packing

_JUDGMENT_ROLES = ("judgments", "before", "after", "side")
_NAMING_OPTIONS = {"columns", "rows", "run_columns", "merge_evaluators"}
"""The options that change what an id or an output refers to."""
_FIRST_RELEASE_OPTIONS = (
    "format", "columns", "label_columns", "run_columns", "judges", "evaluators", "judge_model",
    "judge_version", "changed_outputs", "pass_at_least", "pass_at_most", "pass_labels", "scale",
    "run", "verdict", "min_labels", "ship_at", "unsupervised_at", "labels_sampled", "seats",
    "classes", "require_consistent_gates", "max_flip_chance", "max_missing",
    "allow_identical_runs", "require", "require_confirmed", "title", "embed_inputs", "omit_text",
    "external_css", "report_url", "max_page_mb",
)  # fmt: skip
_USUAL_TOP_RATINGS = (5, 7, 10)
_HIGHEST_RATING = 10
_RULINGS_TO_CORRECT = 20


class Button(NamedTuple):
    """A button. `label` is what it saves, and `key` its shortcut. A spare one shows on request."""

    label: str
    text: str
    key: str
    meaning: str = ""
    tone: str = ""
    spare: bool = False


class Question(NamedTuple):
    """What is asked about each case of an evaluator."""

    kind: str
    prompt: str
    choices: Sequence[Button]

    def as_json(self) -> dict[str, object]:
        """Write the question as a `RulingScale` of static/ruling-question.js."""
        return {**self._asdict(), "choices": [choice._asdict() for choice in self.choices]}


class Dialog(NamedTuple):
    """What templates/ruling.html.j2 is given."""

    identity: str
    """The name of the page's rulings in the browser's storage."""
    first_release_identity: str
    second_release_identity: str
    labels: Sequence[str]
    """Every label that the dialog offers."""
    command: str
    """The scripts add the files of new rulings to its end."""
    file: str
    """The name of the owner's file."""
    folder: str
    agents: int
    comparing: bool
    enough: int
    test_set: bool
    data: Markup
    """The element that holds the rest, for the scripts."""


_VERDICT = Question(
    "verdict",
    "Should this pass?",
    (Button("pass", "Pass", "1", tone="pass"), Button("reject", "Reject", "2", tone="reject")),
)
_CLAIM = Question(
    "verdict",
    "Is the claim true? Rule on the claim, not on the work that it is about.",
    (
        Button("pass", "Pass", "1", "the claim is true", "pass"),
        Button("reject", "Reject", "2", "the claim is false", "reject"),
    ),
)
_PAIR = Question(
    "pair",
    "Which output is better?",
    (
        Button("A", "A", "1", "is better"),
        Button("B", "B", "2", "is better"),
        Button("tie", "Tie", "3"),
    ),
)


def dialog_data(report: Report) -> Dialog:
    """Return the dialog of this report's page."""
    comparing, grids, rulings = bool(report.sides), report.grids, _standing(report)
    agents = len({target.agents.agent for grid in grids for target in grid.targets} - {None})
    enough = report.options.min_labels
    if report.lead == "agents":
        enough = _RULINGS_TO_CORRECT * max(agents, 1)
    kinds = {"verdict": _VERDICT, "claim": _CLAIM, "textless": _VERDICT}
    own = []
    if comparing:
        enough = _RULINGS_TO_CORRECT
        kinds = dict.fromkeys(kinds, _VERDICT._replace(prompt="Should each output pass?"))
    else:
        own = _own_questions(report.judgments, rulings, report.options)
    if report.parts[report.lead].section.textless_claims:
        kinds["textless"] = _CLAIM
    test_set = _test_set(report)
    names = (each.name.rpartition("/")[2].casefold() for each in report.inputs)
    data = {
        "earlier": list(_earlier(rulings, report)),
        "comparing": comparing,
        "sideNames": dict(zip(report.sides, report.options.names or report.sides, strict=False)),
        "batch": _digest([each.sha256 for each in report.inputs_with("labels")]),
        "kinds": {name: question.as_json() for name, question in kinds.items()},
        "scales": [(evaluator, question.as_json()) for evaluator, question in own],
        "enough": enough,
        "counted": _counted(report),
        "testSet": test_set,
        "taken": sorted({name for name in names if name.startswith("rulings")}),
    }
    name = report.parts[report.lead].section.command_for_rulings
    asked = [question for _, question in own]
    if len(own) < len({series.evaluator for grid in grids for series in grid.series}):
        asked.append(_VERDICT)
    # A new title or gate keeps the rulings. Another question, or text left out, does not.
    own_kinds = sorted((evaluator, question.kind) for evaluator, question in own)
    return Dialog(
        _digest([_judgments_identity(report), own_kinds, report.options.omit_text]),
        _first_release_identity(report),
        _judgments_identity(report),
        sorted({choice.label for question in asked for choice in question.choices}),
        command_line(report, name, output=RULED_REPORT),
        rulings_file(report),
        free_folder(report, RULED_REPORT),
        agents,
        comparing,
        enough,
        test_set is not None,
        Markup(packing.element('data-ruling="data"', encode(data)).decode()),
    )


def _digest(value: object) -> str:
    return hashlib.sha256(encode(value)).hexdigest()[:24]


def _judgments_identity(report: Report) -> str:
    """Return a digest of the judgments. The second release stored its rulings under this alone."""
    judged = [(each.role, each.sha256) for each in report.inputs if each.role in _JUDGMENT_ROLES]
    options = report.options.model_dump(mode="json", include=_NAMING_OPTIONS)
    return _digest([sorted(judged), options])


def _first_release_identity(report: Report) -> str:
    """Return the name under which the first release's page of this command kept its rulings."""
    options = report.options.model_dump(mode="json")
    inputs = [
        {"file": file, "name": name, "role": role, "format": form, "bytes": size, "sha256": sha256}
        for file, name, role, form, size, sha256, *_ in report.inputs
    ]
    known = {name: options[name] for name in _FIRST_RELEASE_OPTIONS}
    return _digest({"command": report.lead, "options": known, "inputs": inputs})


def _test_set(report: Report) -> dict[str, object] | None:
    """Write the `TestSet` of static/ruling-question.js, where only a test set decides."""
    calibration, share = report.calibration, report.options.holdout
    rulings = report.supplements.rulings or ()
    if report.sides or (share is None and not any(ruling.split == "test" for ruling in rulings)):
        return None
    ruled = {ruling.case_id: ruling.split == "test" for ruling in rulings if ruling.split}
    if calibration is not None:
        ruled = {ruling.case_id: ruling.case_id in calibration.test_cases for ruling in rulings}
    return {"share": share, "ruled": ruled}


def _counted(report: Report) -> dict[str, int] | None:
    """Return how many rulings the report counts on each evaluator, for the judge with fewest."""
    if report.calibration is None:
        return None
    counted: dict[str, int] = {}
    for name in report.calibration.deciding:
        for evaluator, score in report.calibration.judges[name].by_evaluator.items():
            count = min(score.n, score.independent_rulings)
            counted[evaluator] = min(count, counted.get(evaluator, count))
    return counted


def _differing(rulings: Sequence[Ruling]) -> set[Ruling]:
    """Return the rulings on each output to which the annotators last gave different labels."""
    output = attrgetter("case_id", "evaluator", "trace_id", "span_id", "agents", "side")
    differing = set()
    for group in grouped(rulings, output).values():
        labels = {ruling.annotator: ruling.label for ruling in group}.values()
        meanings = {
            VERDICT_WORDS.get(label.casefold(), pair_label(label) or label_key(label))
            for label in labels
        }
        if len(meanings) > 1:
            differing.update(group)
    return differing


def _label_of(ruling: Ruling) -> str:
    if ruling.number is None:
        return ruling.label
    return value_text(ruling.number)


def _standing(report: Report) -> list[Ruling]:
    """Return the rulings on cases of this page, less those on an output that has since changed."""
    rulings = report.supplements.rulings or ()
    if not rulings:
        return []
    judged: dict[str, list[tuple[Grid, Target]]] = {ruling.case_id: [] for ruling in rulings}
    for grid in report.grids:
        for target in grid.targets:
            if target.case_id in judged:
                judged[target.case_id].append((grid, target))
    standing = []
    for ruling in rulings:
        if not all(ruling.is_outdated(grid, target) for grid, target in judged[ruling.case_id]):
            standing.append(ruling)
    if report.options.omit_text:
        return [ruling._replace(label=public_label(ruling.label)) for ruling in standing]
    return standing


def _earlier(rulings: Sequence[Ruling], report: Report) -> Iterator[dict[str, object]]:
    """Write each ruling as an `EarlierRuling` of static/ruling-desk.js."""
    # Where there is a calibration, its rows say who differs, and they know the pass rule.
    differing = set() if report.calibration else _differing(rulings)
    for ruling in rulings:
        note = ruling.note or ""
        has_note = ruling.note_fits_the_page and not report.options.omit_text
        entry: dict[str, object] = {
            "ids": (ruling.case_id, ruling.evaluator, ruling.trace_id, ruling.span_id),
            "annotator": "" if ruling.annotator == OWNER else ruling.annotator,
            "label": _label_of(ruling),
            "side": ruling.side or "",
            "digest": ruling.output_sha256 if ruling.output is None else None,
            "random": (ruling.queue or report.options.labels_sampled) == "random",
            "note": note if has_note else None,
            "failureClass": ruling.failure_class or "",
        }
        if ruling.final:
            entry["final"] = True
        if ruling in differing:
            entry["differs"] = True
        if agents := ruling.agents.named():
            entry["agents"] = agents
        yield entry


def _own_questions(
    grid: Grid, rulings: Sequence[Ruling], options: Options
) -> list[tuple[str, Question]]:
    """Return the evaluators whose cases get something other than a pass or a reject."""
    questions = []
    for evaluator, peers in grouped(grid.series, attrgetter("evaluator")).items():
        scales = {series.pass_rule.scale for series in peers}
        ruled = [ruling for ruling in rulings if ruling.evaluator in (None, evaluator)]
        question = None
        if scales == {"pairwise"}:
            question = _PAIR
        elif scales == {"nominal"}:
            question = _labels(peers, ruled)
        elif scales <= {"ordinal", "scores"}:
            question = _ratings(peers, ruled, options)
        if question is not None:
            questions.append((evaluator, question))
    return questions


def _labels(peers: Sequence[Series], rulings: Sequence[Ruling]) -> Question:
    """Offer the judges' and the people's labels, in an order that does not hint at any."""
    given = [label for series in peers for label in series.labels]
    spellings: dict[str, str] = {}
    for label in (*given, *map(_label_of, rulings)):
        spellings.setdefault(label.casefold(), label)
    labels = sorted(spellings.values(), key=natural_key)
    if any(label.isdecimal() for label in labels):
        keys = [label if label.isdecimal() and len(label) == 1 else "" for label in labels]
    else:
        keys = [str(number) if number < 10 else "" for number in range(1, len(labels) + 1)]
    choices = [Button(label, label, key) for label, key in zip(labels, keys, strict=True)]
    return Question("label", "Which label is right?", choices)


def _ratings(
    peers: Sequence[Series], rulings: Sequence[Ruling], options: Options
) -> Question | None:
    """Offer a button for each whole number; None if ratings do not fit on buttons, or are refused.

    Most inputs show only the scores that were given, and a judge that never gives a 1 or a 5 must
    not keep people from giving one. So the smallest usual scale is shown, and the rest are spare.
    """
    ends = [end for series in peers for end in series.span or ()]
    # The report refuses a rating of more than twice the highest score: see rulings/scales.py.
    highest = min(int(2 * max(ends, default=_HIGHEST_RATING)), _HIGHEST_RATING)
    if any(series.span and not _can_cut(series) for series in peers):
        return None
    # Before anything is judged, the threshold is the only hint of the scale.
    ends = ends or [1, _USUAL_TOP_RATINGS[0], *options.thresholds(peers[0].evaluator)]
    if min(ends) < 0 or not 1 < max(ends) <= _HIGHEST_RATING:
        return None
    low, high = int(min(ends)), ceil(max(ends))
    ratings = range(low, high + 1)
    if not any("trace" in series.pass_rule.sources for series in peers):
        numbers = [ruling.number for ruling in rulings if ruling.number is not None]
        ends += [number for number in numbers if 0 <= number <= _HIGHEST_RATING]
        low = min(int(min(ends)), 1)
        high = next(top for top in _USUAL_TOP_RATINGS if top >= max(ends))
        ratings = range(highest + 1)
    keys = {n: str(n) for n in range(low, _HIGHEST_RATING)}
    prompt = "Which rating is right, on the rubric's own scale?"
    if low > 0:
        keys[_HIGHEST_RATING] = "0"
    if high == _HIGHEST_RATING:
        prompt += " For 10, press 0." if low > 0 else " For 10, use its button."
    choices = [Button(str(n), str(n), keys.get(n, ""), spare=not low <= n <= high) for n in ratings]
    return Question("rating", prompt, choices)


def _can_cut(series: Series) -> bool:
    """Return whether the report can read a rating: `passed` alone does not say which ones pass."""
    rule = series.pass_rule
    return rule.threshold is not None or rule.sources != ("passed",)

"""Which evaluator, repetition and judge stand behind each score key, and how a panel voted.

Inspect numbers a key whenever a scorer's name is taken, so `model_graded_qa1` is either the same
grader appended or a second grader. Only the options in the header tell which.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from evalarc_report.formatting import listed
from evalarc_report.model.judgment import Judge
from evalarc_report.readers.context import Context
from evalarc_report.readers.jsondata import as_dict, as_list, as_text
from evalarc_report.readers.tools.inspect.log import EvalLog, EvalSample, ModelCall, SampleScore
from evalarc_report.readers.tools.inspect.schema import PanelVotes, ScorerSpec
from evalarc_report.readers.tools.verdicts import CODE, failure_text

_GRADERS = ("model_graded_qa", "model_graded_fact")
_CODE_CHECKS = ("includes", "match", "pattern", "answer", "choice", "exact", "f1", "math")
# The header has the options as they were passed, so a default may be there or not.
_DEFAULTS = {
    "partial_credit": False,
    "include_history": False,
    "model_role": "grader",
    "reducer": "majority",
}
GRADER_FAILED = "grader_failed"
NO_GRADE = "Grade not found in model output"

_GRADE = re.compile(r"(?<![a-z])GRADE[*_` ]{0,9}[:=\uff1a][\s*_`\[(]{0,20}([a-z]+)", re.IGNORECASE)
_LETTERS = {"c": "C", "correct": "C", "p": "P", "partial": "P", "i": "I", "incorrect": "I"}

JudgeScore: TypeAlias = tuple[Judge, SampleScore | None, list[ModelCall]]
"""What one judge made of a sample, and the calls that it took."""


class Scorer(NamedTuple):
    """What one score key stands for."""

    key: str
    evaluator: str
    judge: Judge
    seats: Sequence[Judge]
    """Empty unless it is a panel."""
    writes_grades: bool
    """Each seat's reply ends in Inspect's standard `GRADE: C`."""
    settings: str
    """Equal for the keys that repeat one another."""
    rubric: str | None
    prompt: str | None


class _ScorerKind(NamedTuple):
    rubric: str
    """The scorer's name and options, less the model."""
    models: tuple[str, ...]


def scorers_of(logs: Sequence[EvalLog], context: Context) -> list[list[Scorer]]:
    """List each log's scorers. One keeps its name in logs that list it in another order."""
    names: dict[_ScorerKind, str] = {}
    found = []
    for log in logs:
        specs = _specs(log)
        kinds = {key: _kind(spec, key, log) for key, spec in specs.items()}
        for key, kind in kinds.items():
            if kind not in names:
                # The key is its name, unless another rubric or another scorer of this log has it.
                others = (k for k in names if k.rubric != kind.rubric or k in kinds.values())
                names[kind] = _unused(key, {names[other] for other in others})
        found.append([_scorer(key, specs[key], k, names[k], log) for key, k in kinds.items()])
        counts = Counter(kinds.values())
        if repeats := [key for key, kind in kinds.items() if counts[kind] > 1]:
            message = (
                f"In {log.source.name}, read the score keys with equal scorer options as "
                f"repetitions: {listed(repeats)}."
            )
            context.warn("scores_appended", message)
    return found


def _specs(log: EvalLog) -> dict[str, ScorerSpec]:
    """Key the header's scorers as Inspect does, and add any other key that is in use."""
    specs: dict[str, ScorerSpec] = {}
    for spec in log.spec.scorers or ():
        name = spec.name.rpartition("/")[2]
        specs[_unused(name, specs)] = ScorerSpec(name=name, options=spec.options)
    used = dict.fromkeys(key for sample in log.samples for key in sample.scores)
    for key in used:
        specs.setdefault(key, ScorerSpec(name=key))
    if log.status == "success" and not any(sample.error for sample in log.samples):
        return {key: spec for key, spec in specs.items() if key in used}
    return specs


def _unused(name: str, taken: Collection[str]) -> str:
    candidates = (f"{name}{number or ''}" for number in range(len(taken) + 1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _kind(spec: ScorerSpec, key: str, log: EvalLog) -> _ScorerKind:
    options = {
        name: value
        for name, value in (spec.options or {}).items()
        if name != "model" and value is not None and value != _DEFAULTS.get(name)
    }
    return _ScorerKind(as_text([spec.name, options]) or "", tuple(sorted(_models(spec, key, log))))


def _model_names(value: object) -> list[str]:
    """List the models in a name, an object, or a panel's list of either."""
    if isinstance(value, list):
        return [name for item in value for name in _model_names(item)]
    if isinstance(value, dict):
        return _model_names(value.get("model"))
    if isinstance(value, str) and value:
        return [value]
    return []


def _declared_models(spec: ScorerSpec, log: EvalLog) -> list[str]:
    """List the models in the `model` option or, for Inspect's graders, those of its role."""
    options = spec.options or {}
    models = _model_names(options.get("model"))
    if models or spec.name not in _GRADERS:
        return models
    role = options.get("model_role", "grader")
    return _model_names(as_dict(log.spec.model_roles).get(str(role)))


def _models(spec: ScorerSpec, key: str, log: EvalLog) -> list[str]:
    if members := _members(spec):
        return [name for member in members for name in _member_models(member, log)]
    called = {call.model for sample in log.samples for call in sample.calls.get(key, ())}
    return _declared_models(spec, log) or sorted(called) or _member_models(spec, log)


def _member_models(spec: ScorerSpec, log: EvalLog) -> list[str]:
    fallback = _model_names(log.spec.model) if spec.name in _GRADERS else []
    return _declared_models(spec, log) or fallback


def _members(spec: ScorerSpec) -> list[ScorerSpec]:
    """List the scorers inside a `multi_scorer`."""
    members = []
    if spec.name == "multi_scorer":
        for item in map(as_dict, as_list(as_dict(spec.options).get("scorers"))):
            name = str(item.get("name", "scorer")).rpartition("/")[2]
            members.append(ScorerSpec(name=name, options=as_dict(item.get("params"))))
    return members


def _scorer(key: str, spec: ScorerSpec, kind: _ScorerKind, evaluator: str, log: EvalLog) -> Scorer:
    judge = Judge(model=" + ".join(kind.models) or None)
    if not kind.models and spec.name in _CODE_CHECKS:
        judge = CODE
    options = spec.options or {}
    rubric = as_text(options.get("rubric") or options.get("instructions"))
    prompt = as_text(options.get("template"))
    return Scorer(key, evaluator, judge, *_seats(spec, key, log), repr(kind), rubric, prompt)


def _seats(spec: ScorerSpec, key: str, log: EvalLog) -> tuple[list[Judge], bool]:
    """List a panel's judges, and say whether each one's vote can be read from its reply."""
    seats, writes_grades = [], True
    for member in _members(spec):
        models = _member_models(member, log)
        judge = Judge(model=" + ".join(models)) if models else Judge(name=member.name)
        seats.append(judge._replace(deterministic=member.name in _CODE_CHECKS))
        writes_grades &= len(models) == 1 and _writes_grade(member)
    if not seats and len(models := _declared_models(spec, log)) > 1:
        seats, writes_grades = [Judge(model=model) for model in models], _writes_grade(spec)
    panels = (s.scores[key].panel for s in log.samples if key in s.scores)
    size = max((len(panel.votes) for panel in panels if panel), default=len(seats))
    if size != len(seats):
        return [Judge(name=f"seat {number}") for number in range(1, size + 1)], False
    named = list(seats)
    for index, judge in enumerate(seats):
        if seats.count(judge) > 1:
            name = f"{judge.name or judge.model} #{seats[: index + 1].count(judge)}"
            named[index] = judge._replace(name=name)
    return named, writes_grades


def _writes_grade(spec: ScorerSpec) -> bool:
    return spec.name in _GRADERS and not (spec.options or {}).get("grade_pattern")


def has_votes(scorer: Scorer, log: EvalLog) -> bool:
    """Whether the log shows the seats' votes, as such or as replies with a grade in them."""
    scored = [sample for sample in log.samples if scorer.key in sample.scores]
    readable = scorer.writes_grades
    return all(s.scores[scorer.key].panel or (readable and s.calls.get(scorer.key)) for s in scored)


def by_seat(scorer: Scorer, sample: EvalSample) -> Iterator[JudgeScore]:
    """Yield each seat's score and call. The `mode` reducer keeps no votes, so replies are read."""
    combined = sample.scores.get(scorer.key)
    models = [seat.model for seat in scorer.seats]
    # A retry leaves a failed call behind, so answers go first.
    waiting = sorted(sample.calls.get(scorer.key, ()), key=lambda call: call.error is not None)
    for index, judge in enumerate(scorer.seats):
        if combined is None:
            yield judge, None, []
            continue
        call = next((each for each in waiting if each.model == judge.model), None)
        reply = None
        if call:
            waiting.remove(call)
            # Seats that share a model answer in no fixed order, so their replies stay unassigned.
            if models.count(call.model) == 1:
                reply = call.reply
        score = _vote(combined.panel, index, reply) if combined.panel else _from_reply(call)
        yield judge, score, [call] if call else []


def _vote(panel: PanelVotes, seat: int, reply: str | None) -> SampleScore:
    if seat < len(panel.votes) and panel.votes[seat] is not None:
        return SampleScore(panel.votes[seat], reply)
    explanations = {failure.index: failure.explanation for failure in panel.failures}
    return SampleScore(None, explanations.get(seat), GRADER_FAILED)


def _from_reply(call: ModelCall | None) -> SampleScore:
    if call is None or call.error:
        explanation = failure_text(call.error) if call else "The log has no reply from this seat."
        return SampleScore(None, explanation, GRADER_FAILED)
    words = _GRADE.findall(call.reply or "")
    if words and words[-1].casefold() in _LETTERS:
        return SampleScore(_LETTERS[words[-1].casefold()], call.reply)
    return SampleScore(None, f"{NO_GRADE}: {call.reply or ''}", GRADER_FAILED)

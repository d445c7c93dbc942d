"""Inspect AI: `.json` and `.eval` logs, from their scores to judgments."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report import limits
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.judgment import Judgment, Measures, Reading
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools.inspect.log import (
    EvalLog,
    EvalSample,
    ModelCall,
    SampleScore,
    read_log,
)
from evalarc_report.readers.tools.inspect.schema import Scalar, Value
from evalarc_report.readers.tools.inspect.scorers import (
    GRADER_FAILED,
    NO_GRADE,
    Scorer,
    by_seat,
    has_votes,
    scorers_of,
)
from evalarc_report.readers.tools.schema import no_judgments
from evalarc_report.readers.tools.verdicts import failure_text, reading_of

_FAILURE_REASONS = (GRADER_FAILED, "scoring_failed")
_WHOLE = ""
"""The part name of a value that is not a dict or a list."""

_Parts = Mapping[str, Mapping[str, str]]
"""For each scorer's evaluator name, the name under which each part of its value is reported."""


class _PartVerdict(NamedTuple):
    reading: Reading
    explanation: str | None = None
    error: str | None = None


def read(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """Read every score of every sample. Epochs and appended scorings are repetitions."""
    logs = [read_log(source, context) for source in sources]
    for log in filter(EvalLog.edits, logs):
        message = (
            f"A person edited or added {counted(log.edits(), 'score')} in {log.source.name}. Only "
            "the scorer's own values were read; give a person's as rulings with --labels."
        )
        context.warn("scores_edited", message)
    scorers = scorers_of(logs, context)
    parts = _parts(logs, scorers)
    copied = _copied_scores(logs, context)
    tasks = sorted({log.spec.task for log in logs})
    if len(tasks) > 1:
        message = f"The logs are of several tasks ({listed(tasks)}), whose samples were kept apart."
        context.warn("several_tasks", message)
    several_agents = _are_of_several_agents(logs)
    if several_agents and not context.agents_apart:
        models = listed(sorted({str(log.spec.model) for log in logs}))
        message = f"The logs are of several models ({models}), and were read as one agent."
        context.warn("several_models", message)
    for log, own, copies in zip(logs, scorers, copied, strict=True):
        if not log.samples or not own:
            fix = "Run `inspect score` on it, or leave it out; it needs samples with scores."
            raise no_judgments(log.source, fix)
        fresh = [scorer for scorer in own if not _only_copies(scorer, log, copies)]
        prefix = f"{log.spec.task}/" if len(tasks) > 1 else ""
        if fresh:
            found = _log_judgments(log, fresh, parts, copies, prefix, context)
            if several_agents and context.agents_apart:
                yield from (judgment._replace(agent=log.spec.model) for judgment in found)
            else:
                yield from found


def _are_of_several_agents(logs: Sequence[EvalLog]) -> bool:
    """Whether the logs' models gave different answers to some sample.

    Where the solver replays stored answers, the log's model is only the default grader.
    """
    if len({log.spec.model for log in logs}) == 1:
        return False
    answers: dict[tuple[str, str], dict[str | None, set[str]]] = defaultdict(dict)
    for log in logs:
        for sample in log.samples:
            if sample.subject and (digest := sample.subject.digest()):
                answers[log.spec.task, sample.id].setdefault(log.spec.model, set()).add(digest)
    return any(len(set(map(frozenset, by_model.values()))) > 1 for by_model in answers.values())


def _log_judgments(
    log: EvalLog,
    scorers: Sequence[Scorer],
    parts: _Parts,
    copies: set[str],
    prefix: str,
    context: Context,
) -> Iterator[Judgment]:
    samples = [*log.samples, *_never_run(log, context)]
    epochs = {epoch: rank for rank, epoch in enumerate(sorted({s.epoch for s in samples}))}
    if prefix:
        samples = [sample._replace(id=prefix + sample.id) for sample in samples]
    per_epoch = max(Counter(scorer.settings for scorer in scorers).values())
    seen: Counter[str] = Counter()
    for scorer in scorers:
        seen[scorer.settings] += 1
        split = _splits(scorer, log, context)
        for sample in samples:
            if sample.stamps.get(scorer.key) in copies:
                continue
            run = epochs[sample.epoch] * per_epoch + seen[scorer.settings]
            yield from _sample_judgments(log, sample, scorer, run, split, parts[scorer.evaluator])


def _sample_judgments(
    log: EvalLog,
    sample: EvalSample,
    scorer: Scorer,
    run: int,
    split: bool,
    names: Mapping[str, str],
) -> Iterator[Judgment]:
    made = sample.calls.get(scorer.key, [])
    cached = any(call.cached for call in made)
    at = f"{sample.at}.scores.{scorer.key}" if scorer.key in sample.scores else sample.at
    subject = sample.subject
    if subject and scorer.rubric:
        subject = subject._replace(rubric=scorer.rubric)
    scores = [(scorer.judge, sample.scores.get(scorer.key), made)]
    if split:
        scores = list(by_seat(scorer, sample))
    for judge, score, calls in scores:
        verdicts = _verdicts(score, sample, names)
        measures = _measures(calls, len(verdicts))
        for name, (reading, explanation, error) in verdicts:
            yield Judgment(
                log.source.index, at, sample.id, name, judge, run,
                reading._replace(cached=True) if cached else reading,
                explanation, error, subject, measures=measures, prompt=scorer.prompt,
                released_digest=sample.released_digest,
            )  # fmt: skip


def _measures(calls: Sequence[ModelCall], judgments: int) -> Measures | None:
    """Share the calls' cost among a value's parts. An amount that any call lacks is unknown."""
    costs = [call.measures for call in calls if not call.error]
    if not costs or not judgments:
        return None
    if len(costs) == judgments == 1:
        return costs[0]
    amounts = zip(*(cost or Measures() for cost in costs), strict=True)
    share = Measures(*(None if None in each else sum(each) / judgments for each in amounts))
    if not any(share):
        return None
    if len(costs) > 1:
        return share._replace(latency_ms=None)  # A panel's calls overlap.
    return share


def _splits(scorer: Scorer, log: EvalLog, context: Context) -> bool:
    if not (context.split_panels and scorer.seats):
        return False
    if has_votes(scorer, log):
        return True
    message = (
        f"{log.source.name} does not record the votes behind {quoted(scorer.key)}, so its "
        "combined verdict was read as one seat."
    )
    context.warn("votes_not_recorded", message)
    return False


def _verdicts(
    score: SampleScore | None, sample: EvalSample, names: Mapping[str, str]
) -> list[tuple[str, _PartVerdict]]:
    """Return a verdict for each part of the value. A score that failed fails all its parts."""
    if score is None:
        verdict = _PartVerdict(Reading("error" if sample.error else "missing"), error=sample.error)
        return [(name, verdict) for name in names.values()]
    values = _split(score.value)
    if not values:
        values = dict.fromkeys(names, None if isinstance(score.value, dict | list) else score.value)
    return [(names[p], _verdict(value, score)) for p, value in values.items() if p in names]


def _verdict(value: Scalar, score: SampleScore) -> _PartVerdict:
    reading, explanation = reading_of(value), score.explanation
    rejected = value in ("I", 0)
    # Before it had `reason`, Inspect stored an unreadable reply as the grade I.
    no_grade = rejected or reading.status != "assessed"
    if no_grade and explanation and explanation.startswith(NO_GRADE):
        reply = explanation.removeprefix(NO_GRADE).lstrip(": ")
        return _PartVerdict(Reading("error", counted_as_reject=rejected), reply or None, NO_GRADE)
    if score.reason in _FAILURE_REASONS and (reading.status != "assessed" or value is score.value):
        error = failure_text(explanation or score.reason)
        return _PartVerdict(Reading("error", counted_as_reject=rejected), error=error)
    if reading.status == "assessed":
        return _PartVerdict(reading, explanation)
    if score.reason == "excluded":
        return _PartVerdict(Reading("skipped"), explanation)
    cause = "The panel reached no majority." if score.panel else "The scorer gave no value."
    return _PartVerdict(reading, explanation, failure_text(score.reason or cause))


def _split(value: Value) -> Mapping[str, Scalar]:
    """Split a value into named parts. A bare NaN does not show what parts it lacks."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        return {f"[{index}]": item for index, item in enumerate(value)}
    if reading_of(value).status == "assessed":
        return {_WHOLE: value}
    return {}


def _parts(logs: Sequence[EvalLog], scorers: Sequence[Sequence[Scorer]]) -> _Parts:
    """Name an evaluator for each key of a dict value, with its scorer only if two would clash."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for log, own in zip(logs, scorers, strict=True):
        for scorer in own:
            parts = found[scorer.evaluator]
            for score in filter(None, (sample.scores.get(scorer.key) for sample in log.samples)):
                for value in (score.value, *(score.panel.votes if score.panel else ())):
                    parts.update(dict.fromkeys(_split(value)))
    uses = Counter(part or name for name, parts in found.items() for part in parts or [_WHOLE])

    def name_of(evaluator: str, part: str) -> str:
        if part == _WHOLE or part.startswith("["):
            return evaluator + part
        return part if uses[part] == 1 else f"{evaluator}/{part}"

    return {name: {p: name_of(name, p) for p in parts or [_WHOLE]} for name, parts in found.items()}


def _never_run(log: EvalLog, context: Context) -> list[EvalSample]:
    """List the samples that an unfinished run planned and did not write."""
    if log.status == "success":
        return []
    ids = dict.fromkeys(map(str, log.spec.dataset.sample_ids or (s.id for s in log.samples)))
    epochs = range(1, (log.spec.config.epochs or 1) + 1)
    if len(ids) * len(epochs) > limits.EXPECTED_JUDGMENTS:
        found = "it plans more than the limit of 20 million expected judgments"
        raise log.source.past_limit("", found, "Split the task.")
    written = {(sample.id, sample.epoch) for sample in log.samples}
    absent = [
        EvalSample("eval.dataset.sample_ids", id_, epoch, None, {}, {}, {}, None)
        for epoch in epochs
        for id_ in ids
        if (id_, epoch) not in written
    ]
    message = (
        f"{log.source.name} is the log of a run that did not finish (status {quoted(log.status)}) "
        f"and lacks {counted(len(absent), 'sample')}."
    )
    context.warn("run_unfinished", message)
    return absent


def _copied_scores(logs: Sequence[EvalLog], context: Context) -> list[set[str]]:
    """Find, for each log, the stamps of the scores that a fuller log holds too.

    Appending, retrying, editing and converting all carry scores over into a new file. A plain
    copy is left alone, since the check for identical runs reports it.
    """
    stamps = [frozenset(s for each in log.samples for s in each.stamps.values()) for log in logs]
    forms = [(log.zipped, log.edits()) for log in logs]
    copied: list[set[str]] = [set() for _ in logs]
    holders: dict[str, int] = {}
    for index in sorted(range(len(logs)), key=lambda index: -len(stamps[index])):
        log, own = logs[index], stamps[index]
        others = sorted({holders.setdefault(stamp, index) for stamp in own} - {index})
        if others and not any(stamps[i] == own and forms[i] == forms[index] for i in others):
            copied[index] = {stamp for stamp in own if holders[stamp] != index}
            message = (
                f"{log.source.name} shares {counted(len(copied[index]), 'score')} with "
                f"{listed(logs[i].source.name for i in others)}; counted each once."
            )
            context.warn("counted_once", message)
    return copied


def _only_copies(scorer: Scorer, log: EvalLog, copies: set[str]) -> bool:
    stamps = [s.stamps.get(scorer.key) for s in log.samples if scorer.key in s.scores]
    return bool(copies) and all(stamp in copies for stamp in stamps)

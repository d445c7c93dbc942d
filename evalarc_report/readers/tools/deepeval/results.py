"""DeepEval's test cases and the results of their metrics."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from evalarc_report.formatting import counted
from evalarc_report.model.judgment import Judge, Judgment, Reading, Subject
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import identity
from evalarc_report.readers.tools.deepeval import WRAPPER
from evalarc_report.readers.tools.deepeval.schema import Case, Expectations, Metric, Run
from evalarc_report.readers.tools.deepeval.subjects import plain_subject, rubric_of, subject_of
from evalarc_report.readers.tools.fields import Fields
from evalarc_report.readers.tools.measures import measures_of
from evalarc_report.readers.tools.schema import checked, no_judgments
from evalarc_report.readers.tools.texts import passages
from evalarc_report.readers.tools.verdicts import CODE, failure_text

_POSITIONAL = re.compile(r"(conversational_)?test_case_\d+")
_PYTEST_ID = re.compile(r"(?:\S+::)?test\w*\[.*\]", re.DOTALL)
_PYTEST_REPETITION = re.compile(r"(?<=[\[-])\d+-\d+\]$")
_EXPECTATIONS = "Expectations"
_NO_LABEL = "(none of the labels)"
_CODE_CHECKS = frozenset({"Exact Match", "Pattern Match"})
# Releases differ on whether these pass below their threshold or above it.
_ONCE_CEILINGS = frozenset({"Bias", "Toxicity", "Hallucination", "Misuse"})


class _RunFile(NamedTuple):
    source: Source
    wrapped: bool
    run: Run

    def cases(self) -> list[tuple[str, Case]]:
        prefix = f"{WRAPPER}." if self.wrapped else ""
        lists = {
            "testCases": self.run.test_cases,
            "conversationalTestCases": self.run.conversational_test_cases or [],
        }
        return [
            (f"{prefix}{key}[{index}]", case)
            for key, cases in lists.items()
            for index, case in enumerate(cases)
        ]


def judgments(sources: Sequence[Source], context: Context) -> Iterator[Judgment]:
    """The judgments of all the files, with ids that hold across them."""
    files = _without_latest_copy([_file(source) for source in sources], context)
    clues = [[_clues(case, context) for _, case in file.cases()] for file in files]
    metrics = [m for file in files for _, case in file.cases() for m in case.metrics_data or ()]
    ceilings, unlike = _ceilings(metrics), _names_of_several_metrics(files)
    counting_tokens = {m.evaluation_model for m in metrics if m.input_token_count is not None}
    fields = Fields(context)
    for file, case_ids in zip(files, identity.case_ids(clues, context), strict=True):
        judgments: list[Judgment] = []
        replays = 0
        for (at, case), case_id in zip(file.cases(), case_ids, strict=True):
            subject, released = _subject(case, file.run, fields)
            own = []
            for path, metric, rubric in _results(case):
                replay = _looks_replayed(case, metric)
                replays += replay
                cached = replay and metric.evaluation_model in counting_tokens
                reading = _reading(metric, metric.name in ceilings)._replace(cached=cached)
                judgment = _judgment(metric, reading, file.source, f"{at}.{path}", case_id)
                judged = subject._replace(rubric=rubric)
                own.append(judgment._replace(subject=judged, released_digest=released))
            judgments += _namesakes_numbered(own, unlike)
        _warn_of_spans(file, context)
        if not judgments:
            raise no_judgments(file.source, "Give the test cases metrics, and let the run finish.")
        _warn_of_replays(replays, file.source, context)
        yield from identity.in_row_order(judgments)
    fields.offer()


def _namesakes_numbered(
    of_one_case: Sequence[Judgment], unlike: Collection[str]
) -> Iterator[Judgment]:
    """Two metrics of one name are two evaluators. A failed one saves no rubric, so order tells."""
    seen: Counter[tuple[str, Judge]] = Counter()
    for judgment in of_one_case:
        seen[judgment.evaluator, judgment.judge] += 1
        copy = seen[judgment.evaluator, judgment.judge] if judgment.evaluator in unlike else 1
        yield judgment._replace(evaluator=identity.numbered(judgment.evaluator, copy))


def _names_of_several_metrics(files: Sequence[_RunFile]) -> set[str]:
    """The names under which a case has different rubrics or thresholds. Alike ones are repeats."""
    found = set()
    for case in (case for file in files for _, case in file.cases()):
        firsts: dict[tuple[str, str | None], Metric] = {}
        for metric in (each for each in case.metrics_data or () if not each.error):
            first = firsts.setdefault((metric.name, metric.evaluation_model), metric)
            if first is not metric and (
                first.threshold != metric.threshold or rubric_of(first) != rubric_of(metric)
            ):
                found.add(metric.name)
    return found


def _warn_of_spans(file: _RunFile, context: Context) -> None:
    if count := sum(case.trace.span_metrics() for _, case in file.cases() if case.trace):
        message = (
            f"{file.source.name} has {counted(count, 'result')} of metrics on the spans of a "
            "trace, which are not read."
        )
        context.warn("results_skipped", message)


def _file(source: Source) -> _RunFile:
    value = jsondata.load(source)
    if isinstance(value, dict) and WRAPPER in value:
        return _RunFile(source, True, checked(Run, value[WRAPPER], source, WRAPPER))
    return _RunFile(source, False, checked(Run, value, source))


def _without_latest_copy(files: list[_RunFile], context: Context) -> list[_RunFile]:
    """DeepEval saves its latest run a second time, wrapped. That copy is not another run."""
    kept = []
    for file in files:
        twins = (f for f in files if file.wrapped and not f.wrapped and f.run == file.run)
        if twin := next(twins, None):
            message = f"{file.source.name} is a copy of {twin.source.name}; counted that run once."
            context.warn("counted_once", message)
        else:
            kept.append(file)
    return kept


def _subject(case: Case, run: Run, fields: Fields) -> tuple[Subject, str | None]:
    """What was judged; and where that is a transcript, the digest of its plain text."""
    metadata = fields.of(
        metadata=case.metadata or case.additional_metadata,
        tags=case.tags,
        hyperparameters=run.hyperparameters,
    )
    subject, plain = subject_of(case)._replace(metadata=metadata), plain_subject(case)
    return subject, None if subject.output == plain.output else plain.digest()


def _results(case: Case) -> Iterator[tuple[str, Metric, str | None]]:
    """Yield each result of a case, with its place in the case and its rubric."""
    metrics = case.metrics_data or []
    for index, metric in enumerate(metrics):
        # Some releases add a trace's results to its case twice. The trace has the true number.
        copies = metrics[:index].count(metric) if case.trace else 0
        if case.trace and copies >= max(1, (case.trace.metrics_data or []).count(metric)):
            continue
        yield f"metricsData[{index}]", metric, rubric_of(metric)
    for index, metric in _classifications(case.classifications or []):
        yield f"classifications[{index}]", metric, None
    if case.expectations_data and all(metric.name != _EXPECTATIONS for metric in metrics):
        yield "expectationsData", *_expectations_metric(case.expectations_data)


def _classifications(entries: Sequence[Metric]) -> Iterator[tuple[int, Metric]]:
    """Yield one result for each call of a classifier, with all the labels that it gave.

    DeepEval writes an entry for each label, and only the first names the model. An entry with
    no label and no error is an answer: none of the labels fits.
    """
    calls: list[tuple[int, list[Metric]]] = []
    for index, entry in enumerate(entries):
        goes_on = index and entry.name == entries[index - 1].name and not entry.evaluation_model
        if goes_on and entry.label and all(entry.label != each.label for each in calls[-1][1]):
            calls[-1][1].append(entry)
        else:
            calls.append((index, [entry]))
    for index, call in calls:
        label = ", ".join(sorted(each.label for each in call if each.label)) or _NO_LABEL
        reason = passages([each.reason for each in call])
        yield index, call[0].model_copy(update={"label": label, "reason": reason})


def _expectations_metric(found: Expectations) -> tuple[Metric, str | None]:
    """DeepEval judges all the conditions in one call, and passes the case only if all pass."""
    conditions, findings = [], []
    for verdict in found.verdicts or ():
        conditions.append(f"- {verdict.kind.replace('_', ' ')}: {verdict.condition}")
        findings.append(f"{conditions[-1]}: {verdict.status}. {verdict.reason or ''}".rstrip())
    reason = passages(found.reason, "\n".join(findings))
    own = {"name": _EXPECTATIONS, "threshold": 1, "reason": reason}
    metric = Metric.model_validate(found.model_dump(by_alias=True) | own)
    return metric, "\n".join(conditions) or None


def _clues(case: Case, context: Context) -> identity.Clues:
    """A name that DeepEval or pytest made up depends on the order of the data, so is no id."""
    subject = plain_subject(case)
    name = case.name or ""
    from_pytest = _PYTEST_ID.fullmatch(name)
    if name and not from_pytest and not _POSITIONAL.fullmatch(name):
        return identity.Clues(name, (subject.input,))
    by_input = identity.text_id(subject.input, context)
    reference = jsondata.as_text([case.expected_output, case.context])
    if from_pytest and _PYTEST_REPETITION.search(name):
        return identity.Clues(by_input, (reference, _PYTEST_REPETITION.sub("", name)))
    return identity.Clues(by_input, (reference,), subject.output)


def _ceilings(metrics: Sequence[Metric]) -> set[str]:
    """The metrics whose own pass flags show that lower scores are better."""
    directions: dict[str, set[bool]] = defaultdict(set)
    for metric in metrics:
        score, threshold = metric.score, metric.threshold
        if metric.name not in _ONCE_CEILINGS or metric.error or metric.success is None:
            continue
        if score is not None and threshold is not None and score != threshold:
            directions[metric.name].add(metric.success == (score < threshold))
    return {name for name, seen in directions.items() if seen == {True}}


def _reading(metric: Metric, at_most: bool) -> Reading:
    if metric.error or (metric.score is None and not metric.label):
        rejected = metric.success is False
        return Reading("error" if metric.error else "unassessed", counted_as_reject=rejected)
    return Reading(
        "assessed", metric.score, metric.label or None, metric.success, metric.threshold, at_most
    )


def _judgment(metric: Metric, reading: Reading, source: Source, at: str, case_id: str) -> Judgment:
    model = metric.evaluation_model or None
    judge = CODE if model is None and metric.name in _CODE_CHECKS else Judge(model=model)
    error = failure_text(metric.error) if metric.error else None
    tokens = metric.input_token_count, metric.output_token_count
    return Judgment(
        source.index, at, case_id, metric.name, judge, 1, reading, metric.reason, error,
        measures=measures_of(*tokens, cost=metric.evaluation_cost),
    )  # fmt: skip


def _looks_replayed(case: Case, metric: Metric) -> bool:
    judged = bool(metric.evaluation_model) and metric.score is not None and not metric.error
    return judged and case.run_duration == 0 and metric.input_token_count is None


def _warn_of_replays(count: int, source: Source, context: Context) -> None:
    if count:
        message = (
            f"{source.name} has {counted(count, 'judgment')} with no token count and a duration of "
            "zero, which is how DeepEval's cache replays look. Run without use_cache or -c."
        )
        context.warn("cache_suspected", message)

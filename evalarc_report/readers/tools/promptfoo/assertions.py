"""promptfoo's assertions and their results: who judged, and what they said."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from pydantic import Field

from evalarc_report.model.base import Number
from evalarc_report.model.failure_words import says_failure
from evalarc_report.model.judgment import Judge, Measures, Reading, Subject
from evalarc_report.readers.jsondata import as_text
from evalarc_report.readers.tools.schema import CamelShape, Score
from evalarc_report.readers.tools.texts import passages
from evalarc_report.readers.tools.verdicts import CODE, failure_text, measures_of

_SET = "assert-set"
_MANUAL = "human"
_GRADED = re.compile(
    r".*-rubric|model-graded-.*|context-.*|.*-relevance|factuality|g-eval|select-best"
    r"|trajectory:goal-success|promptfoo:redteam:.*"
)
_OTHER_MODELS = re.compile(r"similar.*|classifier|moderation|pi|guardrails|webhook")
# Elsewhere the threshold is in other units, such as milliseconds, or precedes a `not-`.
_SCORE_THRESHOLDS = re.compile(r"similar(:cosine|:dot)?|classifier|pi|javascript|python|ruby")
# Only some graders set `graderError`. The others, and scripts that throw, leave just a message.
_FAILURE = re.compile(
    r"API error: \d{3}\b|API call error: |No output$|Could not extract JSON from "
    r"|Error parsing output: |Custom function threw error: |(Python|Ruby) code execution failed: "
    r"|Webhook error: |Moderation API error: |Search rubric evaluation failed: "
    r"|Could not perform remote grading: |Model grader produced a malformed response"
    r"|[\w-]+ produced malformed response|Invalid (select-best verdict|similarity score): "
    r"|Unknown error fetching (similarity|embeddings|classification)$"
    r"|(No embedding|Embedding not found)$|Invalid category value: |Unsupported metric: "
    r"|Factuality checker output did not match |LLM-proposed evaluation (steps|result) "
    r"|LLM does not propose any evaluation step|Could not \w+ context-faithfulness "
)
# 0.121 passes a provider's error on as the reason of `factuality` and the `context-` graders.
_PROVIDER_ERROR = re.compile(
    r"([\w.-]+ ){0,3}(API|Ollama|Vertex AI|Service) (\w+ ){0,2}error(: | \d{3}\b)"
    r"|Rate limit exceeded|Quota exceeded|Malformed response data: "
    r"|Model not found: |Thread run failed|([\w.-]+ ){0,3}API key (is not set|must be set)"
)
# `select-best` gives one of these two reasons, or else passes on its provider's error as it is.
_SELECTIONS = ("Output selected as the best", "Output not selected")
# Checks whose score is 1 if they pass and 0 if they do not.
_YES_OR_NO = re.compile(r"i?contains.*|is-.*|equals|regex|starts-with|levenshtein|latency")
# The value of these is the right answer. That of the other graded ones is a rubric.
_COMPARED = re.compile(r"(model-graded-)?factuality|context-recall|similar.*")


class TestAssertion(CamelShape):
    """One check as configured."""

    type: str
    value: object = None
    metric: str | None = None
    threshold: Score = None
    weight: Score = None
    provider: object = None
    transform: object = None
    config: object = None
    members: "list[TestAssertion] | None" = Field(None, alias="assert")


class NamedCheck(NamedTuple):
    """An assertion and its judge, as far as they name an evaluator."""

    type: str
    value: str | None
    metric: str | None
    settings: str | None
    """What else may set it apart from another assertion of the same test."""
    judge: Judge
    role: Literal["reference", "rubric"] | None
    """What the value is to a grader."""
    rubric: str
    """The type and value, which name an assertion that has no metric."""


def check_of(assertion: TestAssertion, default_grader: object) -> NamedCheck:
    """Describe an assertion. Its judge is its own provider, or else the test's grader."""
    kind, value = assertion.type.removeprefix("not-"), as_text(assertion.value)
    judge = CODE
    role: Literal["reference", "rubric"] | None = None
    if _GRADED.fullmatch(kind):
        judge, role = _provider(assertion.provider or default_grader), "rubric"
    elif _OTHER_MODELS.fullmatch(kind):
        judge = _provider(assertion.provider)
    if _COMPARED.fullmatch(kind):
        role = "reference"
    settings = as_text([assertion.threshold, assertion.transform, assertion.config])
    rubric = ": ".join(filter(None, (assertion.type, value)))
    return NamedCheck(assertion.type, value, assertion.metric, settings, judge, role, rubric)


class _Marks(CamelShape):
    grader_error: object = None
    cached_response: object = None
    rendered_assertion_value: object = None
    context: object = None


class _TokensUsed(CamelShape):
    total: Score = None
    cached: Score = None
    prompt: object = None
    completion: object = None


_NO_MARKS, _NO_TOKENS = _Marks(), _TokensUsed()


class GradingResult(CamelShape):
    """The result of a test, of an assert-set or of one assertion."""

    assertion: TestAssertion | None = None
    passed: bool | None = Field(default=None, alias="pass")
    score: Score = None
    reason: object = None
    metadata: _Marks | None = None
    tokens_used: _TokensUsed | None = None
    component_results: "list[GradingResult | None] | None" = None


class CheckOutcome(NamedTuple):
    """What became of one assertion in one row."""

    check: NamedCheck
    reading: Reading
    explanation: str | None = None
    error: str | None = None
    measures: Measures | None = None
    rendered: str | None = None
    """The assertion's value with the test's variables filled in, if it has any."""
    context: str | None = None

    def subject(self, of_row: Subject) -> Subject:
        """Return what the row put before this assertion's judge."""
        if self.check.role is None:
            return of_row
        value, context = self.rendered or self.check.value, self.context or of_row.context
        if self.check.role == "rubric":
            return of_row._replace(context=context, rubric=value)
        return of_row._replace(context=context, reference=value or of_row.reference)


def leaves(result: GradingResult) -> Iterator[GradingResult]:
    """Yield each assertion's result once, though children are listed again beside their parent."""
    rest = [part for part in result.component_results or () if part is not None]
    if not rest and result.assertion and result.assertion.type != _SET:
        yield result
    while rest:
        part = rest.pop(0)
        for child in filter(None, part.component_results or ()):
            copy = child.model_copy(update={"assertion": child.assertion or part.assertion})
            if copy in rest:
                rest.remove(copy)
        if part.assertion and part.assertion.type != _SET:
            if part.assertion.type != _MANUAL:
                yield part
        elif part.component_results is not None:
            yield from leaves(part)
        else:
            yield part


def configured(assertions: Sequence[TestAssertion] | None) -> Iterator[TestAssertion]:
    """Yield a test's assertions, with each assert-set replaced by its members."""
    for assertion in assertions or ():
        if assertion.type == _SET:
            yield from configured(assertion.members)
        else:
            yield assertion


def outcome(result: GradingResult, assertion: TestAssertion, check: NamedCheck) -> CheckOutcome:
    """Read the verdict in an assertion's result."""
    marks, tokens = result.metadata or _NO_MARKS, result.tokens_used or _NO_TOKENS
    reason = as_text(result.reason) or None
    # A provider's own prompt cache covers a part of the tokens; a replay covers them all.
    cached = (tokens.cached or 0) >= (tokens.total or 1) or marks.cached_response is True
    measures = None if cached else measures_of(tokens.prompt, tokens.completion)
    rendered, context = as_text(marks.rendered_assertion_value), passages(marks.context)
    error = None
    if marks.grader_error or _says_failed(result, assertion, reason or ""):
        reading = Reading("error", counted_as_reject=result.passed is False, cached=cached)
        reason, error = None, failure_text(reason)
    else:
        said = result.score, result.passed, assertion.threshold
        reading = _reading(assertion.type, *said, assertion.weight == 0, cached)
    return CheckOutcome(check, reading, reason, error, measures, rendered, context)


def _says_failed(result: GradingResult, assertion: TestAssertion, reason: str) -> bool:
    """Whether a grader failed: a reject with score 0, unless `not-` or `weight: 0` passed it."""
    as_written = not result.score and (result.passed is False or assertion.weight == 0)
    if as_written and reason and assertion.type == "select-best":
        return not reason.startswith(_SELECTIONS)
    # A grader that answered used tokens, so a reason of its own that reads so stays a verdict.
    tokens = result.tokens_used or _NO_TOKENS
    unanswered = as_written and not (tokens.total or tokens.cached)
    graded = unanswered and _GRADED.fullmatch(assertion.type.removeprefix("not-"))
    # A rubric's reason is the grader's own prose, which may open with a word such as `Error:`.
    passed_on = not assertion.type.endswith("rubric") and says_failure(reason)
    if graded and (passed_on or _PROVIDER_ERROR.match(reason)):
        return True
    turned_over = assertion.type.startswith("not-") and result.score in (None, 0, 1)
    return (as_written or turned_over) and bool(_FAILURE.match(reason))


@lru_cache(maxsize=4096, typed=True)
def _reading(
    kind: str,
    score: Number | None,
    passed: bool | None,
    threshold: Number | None,
    weightless: bool,
    cached: bool,
) -> Reading:
    if weightless and passed:
        passed = _weightless_verdict(kind, score, threshold)
    if score is None and passed is None:
        return Reading("unassessed")
    on_score = _GRADED.fullmatch(kind) or _SCORE_THRESHOLDS.fullmatch(kind)
    threshold = threshold if on_score and not kind.startswith("not-") else None
    return Reading(score=score, passed=passed, threshold=threshold, cached=cached)


def _weightless_verdict(kind: str, score: Number | None, threshold: Number | None) -> bool | None:
    """Recover the verdict that `weight: 0` forced to pass. None leaves it to a pass rule."""
    plain = kind.removeprefix("not-")
    if score in (0, 1) and _YES_OR_NO.fullmatch(plain):
        return score == 1
    if score is None or threshold is None or plain == kind or not _GRADED.fullmatch(plain):
        return None
    # Under `not-` the score is saved as 1 less the grader's, to which the threshold applies.
    return round(1 - score, 12) < threshold


def without_folder(provider_id: str) -> str:
    """Remove the local folder from a script provider's id."""
    scheme, colon, path = provider_id.partition(":")
    if colon and scheme in ("file", "exec", "python", "golang", "ruby"):
        return scheme + colon + re.split(r"[/\\]", path)[-1]
    return provider_id


def _provider(provider: object) -> Judge:
    if isinstance(provider, str):
        return Judge(model=without_folder(provider) or None)
    if not isinstance(provider, dict):
        return Judge()
    if "text" in provider:
        return _provider(provider["text"])
    model = provider.get("id") or provider.get("modelName")
    if model is None and len(provider) == 1 and ":" in next(iter(provider)):
        model = next(iter(provider))
    label = provider.get("label")
    judge = _provider(model if isinstance(model, str) else None)
    if isinstance(label, str) and label:
        return judge._replace(name=label)
    return judge

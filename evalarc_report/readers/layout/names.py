"""The words in a column's name that hint at what it holds.

A column's values come first: these words only break ties. Each list names one idea, and none is
there for one tool or one file.
"""

import re
from collections.abc import Collection
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+|#")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


VERDICT = _set(
    "score scores rating ratings grade verdict judgment judgement label pass passed correct result "
    "winner preference preferred vote decision choice outcome stars success"
)
PREFERENCE = _set("winner preference preferred")
JUDGE = _set("judge judged grader llm ai auto pred predicted prediction eval evaluation")
PREDICTED = _set("pred predicted prediction")
"""The judge's, unless another column is plainly so."""
PERSON = _set("human person expert manual my gold truth expected annotation owner")
RATER = _set("annotator rater reviewer labeller labeler")
"""As often a model as a person, where it names a column of names."""
FILLER = _set("is metric metrics outputs results value raw parsed response answer")
EXPLANATION = _set(
    "reason reasons reasoning rationale explanation justification comment comments feedback "
    "critique analysis notes judgment judgement"
)
INPUT = _set("input inputs question questions prompt query instruction")
OUTPUT = _set(
    "output outputs response responses answer answers completion generation prediction reply actual"
)
REFERENCE = _set("reference references expected gold truth ideal correct target")
ID = _set("id uid uuid qid idx index no number # datapoint")

AGENT = _set("agent model system generator provider variant condition config method approach arm")
EVALUATOR = _set("metric criterion criteria evaluator dimension aspect rubric check scorer")
RUN = _set("run trial repeat repetition rep attempt seed timestamp time date at")
PART_OF_A_CASE = _set("turn step dataset category subset split task topic language domain")
VERSIONS = _set("baseline base vanilla tuned finetuned old new before after")
"""What people call two agents that have no names."""
SWAPPED = _set("swap swapped reverse reversed flipped ba mapped")

MEASURE = _set(
    "token tokens latency cost price time seconds sec s ms duration elapsed length len words chars "
    "count n num confidence prob probability logprob threshold weight max min std temperature rank "
    "margin diff delta agree agreement disagreement match error failure timestamp usage cached "
    "retries"
)
"""Numbers and flags about a judgment, which are never its verdict."""
ATTRIBUTE = _set("level difficulty type version year k metadata meta order position")
ATTRIBUTE |= PART_OF_A_CASE | RUN
"""Numbers that describe a case, unless the name also says that they are verdicts."""
SUMMARY = _set("mean avg average median majority consensus weighted composite")
"""Columns that are worked out from the other verdicts."""
COMPUTED = _set(
    "bleu rouge f em exact meteor bert bertscore similarity sas cosine mrr ndcg hit precision "
    "recall"
)
"""Scores that code computes. `f` is what is left of `f1`."""
OF_THE_CALL = EXPLANATION | JUDGE | RUN | MEASURE | {"raw"}
"""Columns that belong to the judge's reply, and so may differ between its runs."""

_NO_SUBJECT = VERDICT | JUDGE | PERSON | FILLER | EXPLANATION | {"ground", "true"}
_GRADING_PEOPLE = RATER | _set("human person expert manual annotation")
_QUALITY = (
    "accura", "relevan", "coheren", "faithful", "grounded", "helpful", "complete", "correctness",
    "fluen", "consisten", "clarity", "concise", "quality", "safe", "toxic", "harm", "hallucinat",
    "factual", "overall", "tone", "adheren",
)  # fmt: skip
_MODEL = _set(
    "gpt claude gemini llama mistral mixtral qwen deepseek gemma grok sonnet opus haiku openai "
    "anthropic phi prometheus"
)


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """Split a name into lower-case words and numbers: `judgeScore_2` is judge, score, 2."""
    return tuple(word.casefold() for word in _WORD.findall(name[:300]))


def has(name: str, vocabulary: Collection[str]) -> bool:
    """Whether any word of the name is in the vocabulary."""
    return any(word in vocabulary for word in words(name))


def ends_with(name: str, vocabulary: Collection[str]) -> bool:
    """Whether the name's last word is in the vocabulary."""
    return any(word in vocabulary for word in words(name)[-1:])


def names_a_quality(name: str) -> bool:
    """Whether the name has a quality that judges are asked about, such as relevance."""
    return any(word.startswith(_QUALITY) for word in words(name))


def names_a_model(name: str) -> bool:
    """Whether the name has a well-known family of models in it."""
    return has(name, _MODEL)


def names_a_person(name: str) -> bool:
    """Whether a column of verdicts with this name holds a person's."""
    is_named = has(name, PERSON | RATER) or any(word.startswith("human") for word in words(name))
    is_the_key = words(name)[:1] in (("correct",), ("true",)) and has(name, ("choice", "label"))
    return (is_named or is_the_key) and not names_a_model(name)


def subject(name: str) -> frozenset[str]:
    """Return what a column is about: `judge_tone_score` and `human_tone` are both about tone."""
    return frozenset(words(name)) - _NO_SUBJECT


def is_a_person(grader: str) -> bool:
    """Whether a grader's name, such as `human_2`, is a person's."""
    return not _GRADING_PEOPLE.isdisjoint(words(grader)[:1]) and not names_a_model(grader)


def role_of(header: str) -> str | None:
    """Tell what a column names from its header. A bare `model` may be the agent or the judge."""
    if has(header, MEASURE - RUN) or ends_with(header, VERDICT):
        return None
    if has(header, RUN | {"sample", "iteration"}):
        return "run_id"
    if has(header, RATER | {"judge", "grader"}):
        return "judge"
    named = [word for word in words(header) if word not in ("name", "id", "used", "type")]
    if named and named[-1] in AGENT | {"version"}:
        return "judge" if has(header, JUDGE | {"evaluator"}) else "agent"
    if has(header, EVALUATOR) or ends_with(header, ("key", "name")):
        return "evaluator"
    if has(header, PART_OF_A_CASE):
        return "case_id"
    return None

"""The ruled cases that `tune` works on, split into a test set and those to learn from."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.api.inputs import Extras, Inputs, collect
from evalarc_report.api.pipeline import context_for, read_rulings
from evalarc_report.errors import InputError, advise
from evalarc_report.evidence import leaks
from evalarc_report.formatting import counted, listed
from evalarc_report.grid.verdicts import strict_majority
from evalarc_report.model.base import Notice, grouped, in_turn
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.grid import Unit
from evalarc_report.model.judgment import Subject, comparable
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling, Split
from evalarc_report.model.verdict_labels import VERDICT_WORDS, label_key
from evalarc_report.rulings import matching, voting
from evalarc_report.rulings.holdout import held_out_cases
from evalarc_report.runner.reply import Reply
from evalarc_report.runner.rows import JudgmentRow
from evalarc_report.runner.seats import Seats, sha256_of

FEWEST_TO_LEARN_FROM = 10
_TEST_SHARE = 0.5
_LEFT_OUT = {
    "rulings_outdated": "whose output has changed since the ruling",
    "rulings_tied": "on which the rulings tie",
    "ruling_in_prompt": "that the judge's prompt already quotes",
    "cases_repeated": "with the same input and output as another, which counts once",
}


class TuningCase(NamedTuple):
    """A case with the rulings that stand on it."""

    case: Case
    rulings: Sequence[Ruling]
    answer: str | None
    """What most annotators wrote, in one spelling; None if they tie."""

    def rows(self, split: Split) -> Iterator[dict[str, object]]:
        """Yield its rulings as the rows of a table that names its set."""
        ids = {name: value for name, value in self.case.key._asdict().items() if value is not None}
        for ruling in self.rulings:
            row = {**ids, "label": ruling.label, "annotator": ruling.annotator, "split": split}
            more = {"note": ruling.note, "failure_class": ruling.failure_class}
            more |= {"queue": ruling.queue, "final": "true" if ruling.final else None}
            yield row | {name: value for name, value in more.items() if value}


class SplitCases(NamedTuple):
    """No two of these have the same input and output."""

    learning: Sequence[TuningCase]
    """Each ruling in turn, so that the first few are a fair mix."""
    test: Sequence[TuningCase]
    warnings: Sequence[Notice]

    def ruling_rows(self) -> list[dict[str, object]]:
        """Return every ruling, with a `split` column."""
        rows = [row for each in self.learning for row in each.rows("dev")]
        return rows + [row for each in self.test for row in each.rows("test")]


def key_of(unit: Unit) -> CaseKey:
    """Return the key of the case that a report knows as this unit."""
    return CaseKey(unit.case_id, unit.evaluator, unit.trace_id, unit.span_id, *unit.agents)


def split_cases(
    cases: Sequence[Case], labels: Inputs, seats: Seats, options: Options
) -> SplitCases:
    """Match the rulings to the cases and set the test set aside. Too few are refused."""
    ruled, outdated, warnings = _ruled(cases, labels, seats, options)
    texts = {each.case.key: _text_of(each.case, seats) for each in ruled}
    test_ids = _test_ids(ruled, texts, options)
    kept, left_out = _usable(ruled, texts, seats.config.seat[0].prompt or "")
    for code, ids in {"rulings_outdated": outdated, **left_out}.items():
        if ids:
            message = f"Left out {counted(len(ids), 'ruled case')} {_LEFT_OUT[code]}"
            warnings.append(Notice(code=code, message=f"{message}: {listed(ids, 4)}."))
    test = [each for each in kept if each.case.key.case_id in test_ids]
    others = [each for each in kept if each.case.key.case_id not in test_ids]
    others.sort(key=lambda each: sha256_of(each.case.key))
    learning = in_turn(grouped(others, lambda each: each.answer).values())
    split = SplitCases(learning, test, warnings)
    _refuse_too_few(split, options)
    return split


def quotes_a_case(rubric: str, ruled: Sequence[TuningCase]) -> bool:
    """Whether a rubric holds a case's output, or an input that only one of the cases has."""
    subjects = [each.case.subject for each in ruled]
    inputs = Counter(subject.input for subject in subjects)
    questions = [Subject(input=text) for text, uses in inputs.items() if text and uses == 1]
    return bool(leaks.quoted_in(rubric, subjects) or leaks.quoted_in(rubric, questions))


def _ruled(
    cases: Sequence[Case], labels: Inputs, seats: Seats, options: Options
) -> tuple[list[TuningCase], list[str], list[Notice]]:
    """Return the ruled cases, the ids of those whose rulings are outdated, and any warnings.

    The rulings are read against rows without verdicts, so they match as they will in a report.
    """
    seat, blank = seats.config.seat[0], Reply(error="not judged yet")
    rows = [JudgmentRow.of(case, seat, blank, run_id=1).as_saved() for case in cases]
    context = context_for("overview", options)
    grid, rulings = read_rulings(collect("overview", rows, Extras(labels), context), context)
    targets = grid.targets_by_unit()
    matched = matching.match(rulings, targets, options)
    by_key = {case.key: case for case in cases}
    ruled, outdated = [], []
    for unit, own in matched.by_unit.items():
        target = grid.targets[targets[unit][0]]
        cast = [(r, _spelling(r)) for r in own if not r.is_outdated(grid, target)]
        if not cast:
            outdated.append(unit.case_id)
            continue
        truth = voting.vote(cast, options)
        # Annotators who give different ratings may still agree once a pass rule cuts them.
        answer = "ratings" if all(r.number is not None for r in truth.rulings) else None
        answer = answer if truth.answer is None else str(truth.answer)
        ruled.append(TuningCase(by_key[key_of(unit)], truth.rulings, answer))
    about_rulings = [notice for notice in context.notices if notice.code.startswith("ruling")]
    return ruled, outdated, [*about_rulings, *matched.warnings]


def _spelling(ruling: Ruling) -> str:
    """Spell a label so that those with one meaning are equal, before the scale is known."""
    word = ruling.label.casefold()
    if word in VERDICT_WORDS:
        return "pass" if VERDICT_WORDS[word] else "reject"
    return str(label_key(ruling.label))


def _text_of(case: Case, seats: Seats) -> str:
    """Hash a case's input and output. With no input, all that the judge is sent stands for it."""
    question = case.subject.input or seats.message(seats.config.seat[0].name, case)
    return sha256_of([comparable(question), case.subject.digest()])


def _test_ids(
    ruled: Sequence[TuningCase], texts: Mapping[CaseKey, str], options: Options
) -> set[str]:
    """Choose the test set. Cases that share a text go to one side: a `split` of test wins."""
    rulings = [ruling for each in ruled for ruling in each.rulings]
    declared = {ruling.case_id for ruling in rulings if ruling.split}
    if options.holdout is None and all(ruling.split != "test" for ruling in rulings):
        options = options.model_copy(update={"holdout": _TEST_SHARE})
    held_out = held_out_cases(rulings, options)
    together = {key.case_id: {key.case_id} for key in texts}
    for keys in grouped(texts, texts.__getitem__).values():
        joined = set().union(*(together[key.case_id] for key in keys))
        together.update(dict.fromkeys(joined, joined))
    chosen = set()
    for case_id, ids in together.items():
        if not held_out.isdisjoint(ids & declared or {min(ids)}):
            chosen.add(case_id)
    return chosen


def _usable(
    ruled: Sequence[TuningCase], texts: Mapping[CaseKey, str], prompt: str
) -> tuple[list[TuningCase], dict[str, list[str]]]:
    """Keep one case of each text. Return those, and by reason the ids of the rest."""
    left_out: dict[str, list[str]] = {"rulings_tied": [], "cases_repeated": []}
    distinct = []

    def question(each: TuningCase) -> tuple[str, str, str | None]:
        return texts[each.case.key], each.case.key.evaluator, each.case.subject.rubric

    for alike in grouped(ruled, question).values():
        ids = [each.case.key.case_id for each in alike]
        answer = strict_majority([each.answer for each in alike])
        if answer is None:
            left_out["rulings_tied"] += ids
            continue
        first = next(index for index, each in enumerate(alike) if each.answer == answer)
        distinct.append(alike[first])
        left_out["cases_repeated"] += ids[:first] + ids[first + 1 :]
    # The writer is shown the prompt, so a case that stands in it can be no test.
    quoted = leaks.quoted_in(prompt, [each.case.subject for each in distinct])
    left_out["ruling_in_prompt"] = [distinct[index].case.key.case_id for index in quoted]
    return [each for index, each in enumerate(distinct) if index not in quoted], left_out


def _refuse_too_few(split: SplitCases, options: Options) -> None:
    sets = {"in the test set": split.test, "outside the test set": split.learning}
    test, others = (len({each.case.key.case_id for each in own}) for own in sets.values())
    if test < options.min_labels or others < FEWEST_TO_LEARN_FROM:
        found = (
            f"there are too few rulings to tune on: {counted(test, 'distinct ruled case')} in the "
            f"test set, which needs {options.min_labels:,}, and {others:,} outside it, where "
            f"{FEWEST_TO_LEARN_FROM} are needed"
        )
        fix = advise("Rule on more cases, or divide them with a split column or `--holdout`.")
        said = [notice.message for notice in split.warnings]
        raise InputError("--labels", found, fix + " ".join([" No call was made.", *said]))
    for name, own in sets.items():
        if len({_spelling(ruling) for each in own for ruling in each.rulings}) < 2:
            found = f"every ruling {name} is the same, so agreement cannot be told from chance"
            raise InputError("--labels", found, "Rule on more cases, both good and bad ones.")

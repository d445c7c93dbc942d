"""How often `tune` says `better`, on scripted judges, and how the `gepa` package does in its place.

    python -m benchmarks.tuning [--seeds N] [--calls N] [--gepa]

It runs the product's own search and verdict in-process. `--gepa` needs that package installed.
"""

import argparse
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from statistics import mean
from types import SimpleNamespace
from typing import Any, NamedTuple

from benchmarks import scripted_judges as scripted
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.judgment import Subject
from evalarc_report.model.seats import Seat
from evalarc_report.model.tuning import Graded, TuningVerdict
from evalarc_report.runner.prompt import PromptTemplate
from evalarc_report.runner.reply import Reply
from evalarc_report.runner.rubric import RubricSlot
from evalarc_report.runner.tuning import OutOfCalls, Replies, Search, Task, kappa_of
from evalarc_report.stats.kappa_intervals import KappaSample, difference_interval
from evalarc_report.stats.paired import direction_of

CASES = 120
SLOT = RubricSlot(
    Seat(name="judge", model="m", version="1", base_url="http://127.0.0.1", prompt=scripted.PROMPT)
)


class Scenario(NamedTuple):
    """The marks that the answers have, the judge's biases among them, and its noise."""

    marks: tuple[scripted.Bias, ...]
    biases: tuple[scripted.Bias, ...]
    noise: float


SCENARIOS = {
    "length bias": Scenario((scripted.LENGTH,), (scripted.LENGTH,), 0.03),
    "three biases": Scenario(scripted.THREE_BIASES, scripted.THREE_BIASES, 0.03),
    "cannot improve": Scenario((scripted.LENGTH,), (), 0.25),
}


@cache
def _template(rubric: str) -> PromptTemplate:
    return PromptTemplate(SLOT.prompt_with(rubric), "prompt")


class Study:
    """One seed's cases and models, with a hard limit on the calls of the search."""

    def __init__(self, scenario: Scenario, seed: int, limit: int) -> None:
        self.rows = {r["case_id"]: r for r in scripted.ruled_cases(CASES, seed, scenario.marks)}
        cases = [
            Case(
                CaseKey(name, "default"), Subject(r["input"], r["output"], reference=r["reference"])
            )
            for name, r in self.rows.items()
        ]
        self.learning, self.test = cases[: CASES // 2], cases[CASES // 2 :]
        self.limit, self.calls = limit, 0
        self._judge = scripted.judge(scenario.biases, scenario.noise)
        self._writer = scripted.writer(finds=0.6, forgets=0.15)
        self._paid: set[tuple[str, CaseKey]] = set()

    def judge(self, rubric: str, cases: Sequence[Case]) -> Replies:
        """Judge within the limit. A case that this rubric has judged before is free."""
        due = {(rubric, case.key) for case in cases} - self._paid
        self._pay(len(due))
        self._paid |= due
        return self.replies(rubric, cases)

    def write(self, number: int, message: str) -> str:
        """Ask the writer, within the limit."""
        self._pay(1)
        return self._writer(message)

    def replies(self, rubric: str, cases: Sequence[Case]) -> Replies:
        """Judge without counting."""
        texts = {case.key: self._judge(_template(rubric).render(case)) for case in cases}
        return {key: Reply(passed="true" in text) for key, text in texts.items()}

    def grade(self, replies: Replies) -> list[Graded]:
        """Set each reply beside its ruling."""
        graded = []
        for case in (*self.learning, *self.test):
            if case.key in replies:
                row = self.rows[case.key.case_id]
                given = "pass" if replies[case.key].passed else "reject"
                graded.append(Graded(case, row["label"], given, notes=(row["note"],)))
        return graded

    def _pay(self, calls: int) -> None:
        if self.calls + calls > self.limit:
            raise OutOfCalls
        self.calls += calls


def by_plain_loop(study: Study, seed: int) -> str:
    """Return the rubric that the product's search finds."""
    names = _template(SLOT.rubric).names
    task = Task(SLOT, names, study.learning, study.grade, lambda rubric: False)
    return Search(task, study).run().rubric


def by_gepa(study: Study, seed: int) -> str:
    """Return the rubric that gepa finds with its defaults, held to the same limit on calls."""
    import gepa

    scores: dict[str, float] = {}

    def evaluate(batch: list[Case], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        rubric = candidate["rubric"]
        by_key = {each.case.key: each for each in study.grade(study.judge(rubric, batch))}
        graded = [by_key[case.key] for case in batch]
        right = [float(each.given == each.ruled) for each in graded]
        if len(batch) == len(study.learning):
            scores[rubric] = mean(right)
        return gepa.EvaluationBatch(graded, right, graded if capture_traces else None)

    def feedback(candidate: object, batch: Any, components: object) -> Any:
        records = []
        for each in batch.trajectories:
            said = "Right." if each.given == each.ruled else f"Wrong. {each.notes[0]}"
            texts = each.case.subject.texts()
            records.append({"Inputs": texts, "Generated Outputs": each.given, "Feedback": said})
        return {"rubric": records}

    with suppress(OutOfCalls):
        gepa.optimize(
            {"rubric": SLOT.rubric},
            trainset=study.learning,
            adapter=SimpleNamespace(
                evaluate=evaluate, make_reflective_dataset=feedback, propose_new_texts=None
            ),
            reflection_lm=lambda message: study.write(0, message),
            # Its own count includes the calls that are free here, so ours is what stops it.
            max_metric_calls=3 * study.limit,
            logger=SimpleNamespace(log=lambda message: None),
            seed=seed,
        )
    return max(scores, key=scores.__getitem__)


class Trial(NamedTuple):
    """What one seed gave."""

    verdict: TuningVerdict
    test_gain: float
    learning_gain: float
    calls: int


def trial(scenario: Scenario, seed: int, limit: int, search: Callable[[Study, int], str]) -> Trial:
    """Search, and then score the old and the new rubric on the test set."""
    study = Study(scenario, seed, limit)
    rubrics = SLOT.rubric, search(study, seed)

    def scored(cases: Sequence[Case]) -> tuple[list[Graded], list[Graded], float]:
        old, new = (study.grade(study.replies(rubric, cases)) for rubric in rubrics)
        return old, new, (kappa_of(new) or 0) - (kappa_of(old) or 0)

    old, new, gain = scored(study.test)
    answers = [(was.ruled, was.given, now.given) for was, now in zip(old, new, strict=True)]
    numbers = [tuple(map(("pass", "reject").index, each)) for each in answers]
    verdict = direction_of(difference_interval(KappaSample.of(enumerate(numbers), None), gain))
    return Trial(verdict, gain, scored(study.learning)[2], study.calls)


def main() -> None:
    """Print a row for each judge and search."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--calls", type=int, default=360, help="for the search")
    parser.add_argument("--gepa", action="store_true")
    given = parser.parse_args()
    searches = {"plain loop": by_plain_loop} | ({"gepa": by_gepa} if given.gepa else {})
    print("| Judge | Search | Called better | Gain, test set | Gain, learned from | Calls |")
    for (name, scenario), (method, search) in product(SCENARIOS.items(), searches.items()):
        trials = [trial(scenario, seed, given.calls, search) for seed in range(given.seeds)]
        better = sum(each.verdict == "better" for each in trials)
        test, learning, calls = (mean(each[column] for each in trials) for column in (1, 2, 3))
        figures = f"{better} of {len(trials)} | {test:+.2f} | {learning:+.2f} | {calls:.0f}"
        print(f"| {name} | {method} | {figures} |", flush=True)


if __name__ == "__main__":
    main()

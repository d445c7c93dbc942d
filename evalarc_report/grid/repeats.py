"""Find the cases that repeat another case's input and output, and so are no new evidence."""

from collections.abc import Sequence

from evalarc_report.model.base import grouped
from evalarc_report.model.grid import StoredSubject, Target, Texts
from evalarc_report.model.judgment import comparable


def repeated_cases(
    targets: Sequence[Target], subjects: Sequence[StoredSubject], texts: Texts
) -> dict[str, str]:
    """Map each case that repeats an earlier one to the first case with its input and output.

    An output alone does not show a repeat, since many questions have the answer "yes". A claim
    needs no input. Inputs are read only where the outputs are the same.
    """
    telling = [
        subject.digest is not None and ("input" in subject.texts or "claim" in subject.texts)
        for subject in subjects
    ]
    if not any(telling):
        return {}
    by_case = grouped((t for t in targets if telling[t.subject]), lambda target: target.case_id)

    def outputs_of(case_id: str) -> int:
        return hash(frozenset([(t.agents, subjects[t.subject].digest) for t in by_case[case_id]]))

    def inputs_of(case_id: str) -> int:
        numbers = {subjects[t.subject].texts.get("input", 0) for t in by_case[case_id]}
        return hash(frozenset([comparable(text or "") for text in texts.private(list(numbers))]))

    repeats = {}
    for same_output in grouped(by_case, outputs_of).values():
        if len(same_output) > 1:
            for first, *others in grouped(same_output, inputs_of).values():
                repeats.update(dict.fromkeys(others, first))
    return repeats

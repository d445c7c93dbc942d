"""The test set: the ruled cases that are kept out of sight, so that nothing is fitted to them."""

import re
from collections.abc import Sequence

from evalarc_report.model.ids import hidden_id
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling

_DIGEST = re.compile(r"\bsha256-([0-9a-f]{16})\b")


def held_out_cases(rulings: Sequence[Ruling], options: Options) -> frozenset[str]:
    """Choose the test set, by each case's last `split` or else by the hash of its id."""
    declared = {ruling.case_id: ruling.split for ruling in rulings if ruling.split}
    cases = {case_id for case_id, split in declared.items() if split == "test"}
    if options.holdout is not None:
        others = {ruling.case_id for ruling in rulings} - declared.keys()
        cases.update(case_id for case_id in others if _place(case_id) < options.holdout)
    return frozenset(cases)


def _place(case_id: str) -> float:
    """Hash a case id to a number from 0 to 1, which stays the same when `--omit-text` hides it."""
    found = _DIGEST.search(case_id) or _DIGEST.search(hidden_id(case_id.strip()))
    assert found is not None
    return int(found[1], 16) / 2**64

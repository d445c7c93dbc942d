"""Rows that show a case to its judge another way: their names, and their originals."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted, listed, natural_key, quoted
from evalarc_report.grid.columns import Columns, SeriesKey, TargetKey
from evalarc_report.model.base import Notice
from evalarc_report.model.doubt import Doubt
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import NO_AGENTS, Agents, Judge

SWAP, SWAP_AS_SHOWN = "swap", "swap-as-shown"
SWAPS = (SWAP, SWAP_AS_SHOWN)
_NO_PROBE = ("", "original", "none", "null", "nan", "n/a", "-")

_Candidates: TypeAlias = dict[Agents, dict[tuple[str | None, str | None], int]]
"""The numbers of one case's original targets, by their agents and then their trace and span."""


class Matched(NamedTuple):
    """The rows less the probes that have no original."""

    rows: Columns
    original_of: Mapping[int, int]
    """By the number of a probe's target, the number of the original's."""
    warnings: list[Notice]
    doubts: Sequence[Doubt] = ()


def with_one_spelling(rows: Columns, omit_text: bool) -> Columns:
    """Give each probe one name, whatever its letter case, and None for `original`."""
    spellings: dict[str, str] = {}
    for name in sorted({key.probe.strip() for key in rows.series_keys if key.probe}):
        spellings[name.casefold()] = public_label(name) if omit_text else name
    keys = []
    for key in rows.series_keys:
        word = (key.probe or "").strip().casefold()
        known = re.sub("[ _]", "-", word)
        if word in _NO_PROBE:
            keys.append(key._replace(probe=None))
        elif known in SWAPS:
            keys.append(key._replace(probe=known))
        else:
            keys.append(key._replace(probe=spellings[word]))
    return rows.with_series(keys)


def matched(rows: Columns, names: Mapping[Judge, str]) -> Matched:
    """Find each probe's original: the same case, agents, evaluator and judge, with no probe."""
    if all(key.probe is None for key in rows.series_keys):
        return Matched(rows, {}, [])
    originals: dict[tuple[str, SeriesKey], _Candidates] = {}
    probed = []
    for target in sorted(set(rows.target)):
        case_id, series, trace_id, span_id, agents = rows.target_keys[target]
        key = rows.series_keys[series]
        if key.probe is None:
            of_case = originals.setdefault((case_id, key), {})
            of_case.setdefault(agents, {})[trace_id, span_id] = target
        else:
            probed.append(target)
    if not originals:
        raise _no_original(rows)
    unprobed = [key._replace(probe=None) for key in rows.series_keys]
    original_of, orphans = {}, set()
    for target in probed:
        case_id, series, _, _, _ = rows.target_keys[target]
        candidates = originals.get((case_id, unprobed[series]), {})
        original = _original(rows.target_keys[target], rows.series_keys[series].probe, candidates)
        if original is None:
            orphans.add(target)
        else:
            original_of[target] = original
    if not orphans:
        return Matched(rows, original_of, [])
    kept = rows.only([target not in orphans for target in rows.target])
    doubts = list(_mostly_left_out(rows, probed, orphans, names))
    return Matched(kept, original_of, [_left_out(rows, orphans)], doubts)


def _original(key: TargetKey, probe: str | None, candidates: _Candidates) -> int | None:
    """Choose a probe's original among those of its case.

    A swap may name its pair in the order shown. A probe may leave out its agent, or have a trace
    and span of its own, where that leaves only one original to choose.
    """
    _, _, trace_id, span_id, agents = key
    if agents not in candidates and probe in SWAPS:
        agents = agents.swapped()
    if agents == NO_AGENTS and len(candidates) == 1:
        agents = next(iter(candidates))
    by_span = candidates.get(agents, {})
    if len(by_span) == 1:
        return next(iter(by_span.values()))
    return by_span.get((trace_id, span_id))


def _mostly_left_out(
    rows: Columns, probed: Sequence[int], orphans: Collection[int], names: Mapping[Judge, str]
) -> Iterator[Doubt]:
    """Doubt a probe whose rows are mostly left out, so the others cannot clear the judge."""
    totals = Counter(rows.target_keys[target][1] for target in probed)
    lost = Counter(rows.target_keys[target][1] for target in orphans)
    cases = {(key.judge, key.evaluator) for key in rows.series_keys if key.probe is None}
    for series, count in sorted(lost.items()):
        evaluator, judge, probe = rows.series_keys[series]
        if 2 * count <= totals[series]:
            continue
        # A probe under a stray judge or evaluator name may have been meant for any.
        about, whose = {}, f" ({names[judge]} on {evaluator})"
        if (judge, evaluator) in cases:
            about, whose = {"judge": names[judge], "evaluator": evaluator}, ""
        of_all = f"{count:,} of {counted(totals[series], 'answer')}"
        found = f"{of_all} under the probe {probe}{whose} have no original"
        fix = "Give a probe's rows the case, evaluator and judge of their originals."
        yield Doubt.of("evidence_absent", ("unbiased",), count, totals[series], found, fix, **about)


def _no_original(rows: Columns) -> InputError:
    names = sorted({key.probe for key in rows.series_keys if key.probe}, key=natural_key)
    found = f"every row is a probe ({listed(map(quoted, names))}), and none is an original"
    fix = advise(
        "Add the judgments of the cases themselves, with `probe` empty or `original`. If the "
        "column means something else, ignore it with `--column probe=`."
    )
    return InputError(rows.file_names, found, fix)


def _left_out(rows: Columns, orphans: Collection[int]) -> Notice:
    left_out = [row for row, target in enumerate(rows.target) if target in orphans]
    cases = sorted({rows.target_keys[target][0] for target in orphans}, key=natural_key)
    message = (
        f"Left out {counted(len(left_out), 'judgment')} of a probe with no original to compare "
        f"with: {listed(cases)} ({rows.where(left_out[0], for_report=True)}). A probe needs a row "
        "of the same case, evaluator and judge whose `probe` is empty or `original`."
    )
    return Notice(code="probe_without_original", message=message)

"""Which rulings are about which of the things judged."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.formatting import counted, listed, natural_key, quoted
from evalarc_report.model.base import Notice
from evalarc_report.model.grid import Grid, Target, Unit
from evalarc_report.model.judgment import Agents
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling

_SPACE = re.compile(r"\s+|_x000D_")


class Matched(NamedTuple):
    """The rulings on each unit that has any, in the units' order."""

    by_unit: Mapping[Unit, Sequence[Ruling]]
    rulings: Sequence[Ruling]
    """All but those on an evaluator that `--evaluator` leaves out."""
    unmatched: Sequence[Ruling]
    warnings: Sequence[Notice]


def match(rulings: Sequence[Ruling], units: Collection[Unit], options: Options) -> Matched:
    """A ruling covers every unit of its case that its other ids do not rule out.

    Rulings of which none matches are an error.
    """
    if options.evaluators:
        kept = {None, *options.evaluators, *(unit.evaluator for unit in units)}
        rulings = [ruling for ruling in rulings if ruling.evaluator in kept]
    ruled_cases = {ruling.case_id for ruling in rulings}
    candidates: dict[tuple[str, str | None], list[Unit]] = defaultdict(list)
    for unit in units:
        if unit.case_id in ruled_cases:
            candidates[unit.case_id, None].append(unit)
            candidates[unit.case_id, unit.evaluator].append(unit)
    found: dict[Unit, list[Ruling]] = {}
    unmatched = []
    for ruling in rulings:
        near = candidates[ruling.case_id, ruling.evaluator]
        fitting = [unit for unit in near if covers(ruling, unit)]
        for unit in fitting:
            found.setdefault(unit, []).append(ruling)
        if not fitting:
            unmatched.append(ruling)
    if rulings and not found:
        raise _nothing_matches(rulings, units)
    warnings = [*about("rulings_unmatched", unmatched, "Nothing judged matches {}, left out: {}.")]
    if len({unit.evaluator for unit in found}) > 1:
        general = [ruling for ruling in rulings if ruling.evaluator is None]
        message = "Applied {} with no evaluator to every evaluator of the case: {}."
        warnings += about("rulings_for_every_evaluator", general, message)
    if names := sorted({r.evaluator for r in rulings if r.respelled and r.evaluator}):
        message = f"Matched rulings to {listed(names)}, which they spell in another way."
        warnings.append(Notice(code="rulings_evaluator_respelled", message=message))
    return Matched({u: found[u] for u in units if u in found}, rulings, unmatched, warnings)


def covers(ruling: Ruling, unit: Unit) -> bool:
    """Whether the ruling's ids fit the unit."""
    return (
        ruling.case_id == unit.case_id
        and ruling.evaluator in (None, unit.evaluator)
        and ruling.trace_id in (None, unit.trace_id)
        and ruling.span_id in (None, unit.span_id)
        and _agents_fit(ruling, unit.agents)
    )


def _agents_fit(ruling: Ruling, agents: Agents) -> bool:
    """An agent that only one of the two names rules nothing out."""
    for ruled, judged in zip(ruling.agents, agents, strict=True):
        if ruled and judged and ruled != judged:
            return False
    return True


def with_agents(rulings: Sequence[Ruling], grid: Grid) -> Sequence[Ruling]:
    """Name the agent of each ruling that could be about several, by the output that was ruled on.

    A ruling that has no output to tell by is an error.
    """
    if len({target.agents for target in grid.targets}) == 1:
        return rulings
    by_case: dict[str, list[Target]] = {}
    for target in grid.targets:
        by_case.setdefault(target.case_id, []).append(target)
    named = []
    for ruling in rulings:
        targets = [t for t in by_case.get(ruling.case_id, ()) if _agents_fit(ruling, t.agents)]
        targets = [target for target in targets if covers(ruling, target.unit)]
        if len({target.agents for target in targets}) < 2:
            named.append(ruling)
            continue
        recorded = [target for target in targets if grid.digest_of(target)]
        writers = dict.fromkeys(t.agents for t in recorded if not is_outdated(ruling, grid, t))
        if ruling.output_sha256 is None or (not writers and len(recorded) < len(targets)):
            raise _whose_output(ruling, targets)
        # A ruling on an output that no agent wrote stays as it is, and is reported as outdated.
        named += [ruling._replace(**agents._asdict()) for agents in writers] or [ruling]
    return named


def _whose_output(ruling: Ruling, targets: Sequence[Target]) -> InputError:
    names = dict.fromkeys(target.agents.name or "an unnamed agent" for target in targets)
    found = (
        f"the ruling on {quoted(ruling.case_id)} does not say whose output it is about, and that "
        f"case was answered by {listed(names, 4)}"
    )
    columns = "an `agent` column"
    if any(target.agents.agent_a for target in targets):
        columns = "the columns `agent_a` and `agent_b`"
    fix = f"Add {columns} to the rulings, or name yours with --label-column."
    return InputError(f"{ruling.shown}, row {ruling.row}", found, fix)


def is_outdated(ruling: Ruling, grid: Grid, target: Target) -> bool:
    """Whether the ruling was made on another output than the one judged, as far as both say.

    A ruling's text may have been through a spreadsheet, so its spacing does not count.
    """
    if ruling.output_sha256 is None or grid.digest_of(target) is None:
        return False
    if grid.has_digest(target, ruling.output_sha256):
        return False
    if ruling.output is None:
        return True
    subject = grid.private_subject_of(target)
    judged = subject.output or subject.claim
    return judged is not None and _unspaced(judged) != _unspaced(ruling.output)


def about(code: str, rulings: Collection[Ruling], message: str) -> Iterator[Notice]:
    """A warning, if there are such rulings. The message takes their count, then their cases."""
    if rulings:
        cases = listed(sorted({ruling.case_id for ruling in rulings}, key=natural_key))
        yield Notice(code=code, message=message.format(counted(len(rulings), "ruling"), cases))


def _unspaced(text: str) -> str:
    return _SPACE.sub("", unicodedata.normalize("NFC", text)).removeprefix("'")


def _nothing_matches(rulings: Sequence[Ruling], units: Collection[Unit]) -> InputError:
    def named(case_id: str, evaluator: str | None) -> str:
        return quoted(case_id) + (f" on {quoted(evaluator)}" if evaluator else "")

    rows = listed((f"row {r.row} has {named(r.case_id, r.evaluator)}" for r in rulings), 3)
    judged = listed((named(unit.case_id, unit.evaluator) for unit in units), 3)
    fix = f"Use the ids of the judgments, such as {judged}."
    return InputError(rulings[0].shown, f"no ruling matches a judged case: {rows}", fix)

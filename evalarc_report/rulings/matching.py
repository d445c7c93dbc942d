"""Match each ruling to the judged things that it is about."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted, listed, natural_key, quoted
from evalarc_report.model.base import Notice
from evalarc_report.model.grid import Grid, Target, Unit
from evalarc_report.model.judgment import NO_AGENTS, Agents, place
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.verdict_labels import OTHER_SIDE, pair_label


class MatchedRulings(NamedTuple):
    """The rulings on each unit that has any, in the units' order."""

    by_unit: Mapping[Unit, Sequence[Ruling]]
    rulings: Sequence[Ruling]
    """All but those on an evaluator that `--evaluator` leaves out."""
    unmatched: Sequence[Ruling]
    warnings: Sequence[Notice]


def match(rulings: Sequence[Ruling], units: Collection[Unit], options: Options) -> MatchedRulings:
    """Give each ruling to every unit of its case that its other ids do not rule out.

    It is an error if no ruling matches anything.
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
    warnings = [
        *about("rulings_unmatched", unmatched, "Left out {} that no judged case matches: {}.")
    ]
    if len({unit.evaluator for unit in found}) > 1:
        general = [ruling for ruling in rulings if ruling.evaluator is None]
        message = "Applied {} with no evaluator to every evaluator of the case: {}."
        warnings += about("rulings_for_every_evaluator", general, message)
    if names := sorted({r.evaluator for r in rulings if r.respelled and r.evaluator}):
        message = f"Matched rulings to {listed(names)}, which they spell in another way."
        warnings.append(Notice(code="rulings_evaluator_respelled", message=message))
    return MatchedRulings({u: found[u] for u in units if u in found}, rulings, unmatched, warnings)


def covers(ruling: Ruling, unit: Unit) -> bool:
    """Whether the ruling's ids fit the unit."""
    return (
        ruling.case_id == unit.case_id
        and ruling.evaluator in (None, unit.evaluator)
        and ruling.trace_id in (None, unit.trace_id)
        and ruling.span_id in (None, unit.span_id)
        and agents_fit(ruling.agents, unit.agents)
    )


def agents_fit(named: Agents, judged: Agents) -> bool:
    """Whether these may be the same agents. One that only one of them names rules nothing out."""
    for ours, theirs in zip(named, judged, strict=True):
        if ours and theirs and ours != theirs:
            return False
    return True


def by_output(rulings: Sequence[Ruling], grid: Grid, target: Target) -> list[list[Ruling]]:
    """Group a target's rulings by the output that they were made on, the first run's first.

    A target has several outputs where the agent was rerun. Outdated rulings are in no group.
    """
    groups = []
    for subject in dict.fromkeys((target.subject, *grid.cell_subjects[target.start : target.stop])):
        if subject == target.subject or grid.subjects[subject].digest:
            shown = target._replace(subject=subject)
            if current := [ruling for ruling in rulings if not ruling.is_outdated(grid, shown)]:
                groups.append(current)
                rulings = [ruling for ruling in rulings if ruling not in current]
    return groups


def with_agents(rulings: Sequence[Ruling], grid: Grid) -> Sequence[Ruling]:
    """Return the rulings with their agents named as the judgments name them.

    A ruling that could be about several agents is told by the output that was ruled on, and is an
    error if it has none.
    """
    if all(target.agents == NO_AGENTS for target in grid.targets):
        return rulings
    by_case: dict[str, dict[Agents, list[Target]]] = {ruling.case_id: {} for ruling in rulings}
    for target in grid.targets:
        if target.case_id in by_case:
            by_case[target.case_id].setdefault(target.agents, []).append(target)
    named = []
    for given in rulings:
        answers = by_case[given.case_id]
        ruling = _in_judged_order(given, answers)
        targets: list[Target] = []
        if ruling.agents not in answers or ruling.agents == NO_AGENTS:
            targets = [t for own in answers.values() for t in own if covers(ruling, t.unit)]
        if len({target.agents for target in targets}) > 1:
            named += [ruling._replace(**each._asdict()) for each in _writers(ruling, grid, targets)]
        else:
            named.append(ruling)
    return named


def _in_judged_order(ruling: Ruling, judged: Collection[Agents]) -> Ruling:
    """Turn a preference round if the judge saw its two agents only in the other order."""
    if not (ruling.agent_a and ruling.agent_b):
        return ruling
    if any(agents_fit(ruling.agents, agents) for agents in judged):
        return ruling
    swapped, side = ruling.agents.swapped(), pair_label(ruling.label)
    if side is None or not any(agents_fit(swapped, agents) for agents in judged):
        return ruling
    # The digest of a pair depends on its order, so it can no longer be checked.
    turned = ruling._replace(label=OTHER_SIDE[side], output_sha256=None, output=None)
    return turned._replace(**swapped._asdict())


def _writers(ruling: Ruling, grid: Grid, targets: Sequence[Target]) -> Collection[Agents]:
    """Return the agents whose output is the one that was ruled on."""
    recorded = [target for target in targets if grid.digest_of(target)]
    writers = dict.fromkeys(t.agents for t in recorded if not ruling.is_outdated(grid, t))
    if ruling.output_sha256 is None or (not writers and len(recorded) < len(targets)):
        raise _whose_output(ruling, targets)
    # A ruling on an output that no agent wrote is outdated once, and not once for each agent.
    return writers or [targets[0].agents]


def _whose_output(ruling: Ruling, targets: Sequence[Target]) -> InputError:
    names = dict.fromkeys(target.agents.name or "an unnamed agent" for target in targets)
    found = (
        f"the ruling on {quoted(ruling.case_id)} does not say whose output it is about, and that "
        f"case was answered by {listed(names, 4)}"
    )
    columns, otherwise = "an `agent` column", ""
    if any(target.agents.agent_a for target in targets):
        columns = "the columns `agent_a` and `agent_b`"
    else:
        otherwise = advise(" If all judged one and the same output, add `--column agent=`.")
    fix = advise("Add {} to the rulings, or name yours with `--label-column`.", columns)
    fix += otherwise
    return InputError(place(ruling.shown, ruling.row), found, fix)


def about(code: str, rulings: Collection[Ruling], message: str) -> Iterator[Notice]:
    """Yield a warning if there are such rulings. The message takes their count and their cases."""
    if rulings:
        cases = listed(sorted({_named(r.case_id, r.agents) for r in rulings}, key=natural_key))
        yield Notice(code=code, message=message.format(counted(len(rulings), "ruling"), cases))


def not_on_the_side(outdated: Collection[Ruling]) -> Iterator[Notice]:
    """Warn of the rulings in a comparison that were made on none of their side's outputs."""
    message = "Set aside {} made on an output that this side does not have: {}."
    return about("rulings_outdated", outdated, message)


def _named(case: str, agents: Agents) -> str:
    if agents.name:
        return f"{case} by {agents.name}"
    return case


def _nothing_matches(rulings: Sequence[Ruling], units: Collection[Unit]) -> InputError:
    def ids(each: Ruling | Unit) -> str:
        text = _named(quoted(each.case_id), each.agents)
        if each.evaluator:
            text += f" on {quoted(each.evaluator)}"
        return text

    rows = listed((f"row {ruling.row} has {ids(ruling)}" for ruling in rulings), 3)
    judged = listed(map(ids, units), 3)
    fix = f"Use the ids of the judgments, such as {judged}."
    return InputError(rulings[0].shown, f"no ruling matches a judged case: {rows}", fix)

"""Rename the cases and evaluators of rulings and baselines to those the judgments use."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from evalarc_report.grid.merging import ruling_under_merge
from evalarc_report.grid.privacy import public_ruling
from evalarc_report.model.base import grouped
from evalarc_report.model.baseline import OTHER_VERDICTS, Baseline, TargetName
from evalarc_report.model.grid import Grid
from evalarc_report.model.ids import hidden_id, id_aliases, is_hidden, public_name
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, NO_AGENTS, Agents
from evalarc_report.model.ruling import Ruling
from evalarc_report.model.supplements import Attempt, Supplements

Named = TypeVar("Named", Ruling, Attempt, TargetName)

_ONE_WORD = re.compile(r"[A-Za-z0-9_.:/#@-]{1,100}")
_SPACING = re.compile(r"[\s_-]+")


def aligned(given: Supplements, grid: Grid, omit_text: bool) -> Supplements:
    """Return what was given, with each case and evaluator named as the grid names it."""
    baselines = {}
    for section, baseline in _joined(given.baselines).items():
        names = _renamed(list(baseline.targets), grid, omit_text)
        agents = _agents_renamed({name.agents for name in names}, grid, omit_text)
        if any(old != new for old, new in agents.items()):
            names = [name._replace(agents=agents[name.agents]) for name in names]
        if all(name.agents == NO_AGENTS for name in names):
            names = _with_agents(names, [each.digest for each in baseline.targets.values()], grid)
        targets = dict(zip(names, baseline.targets.values(), strict=True))
        baselines[section] = baseline._replace(targets=targets)
    rulings = given.rulings
    if rulings:
        rulings = _renamed(_respelled(rulings, grid), grid, omit_text)
        agents = _agents_renamed({ruling.agents for ruling in rulings}, grid, omit_text)
        if any(old != new for old, new in agents.items()):
            rulings = [r._replace(**agents[r.agents]._asdict()) for r in rulings]
        if omit_text:
            rulings = [public_ruling(ruling) for ruling in rulings]
        if grid.merged_evaluators:
            rulings = [ruling_under_merge(ruling, grid) for ruling in rulings]
    return given._replace(
        rulings=rulings,
        attempts=given.attempts and _renamed(given.attempts, grid, omit_text),
        baselines=baselines,
    )


def _with_agents(
    names: Sequence[TargetName], digests: Sequence[str | None], grid: Grid
) -> Sequence[TargetName]:
    """Give each target of a baseline that names no agent the one that has answered its case.

    Of several, it is the one whose output the baseline judged. The first two releases named no
    agent, even where the table had that column.
    """
    if all(agents == NO_AGENTS for agents in grid.agents):
        return names
    answers = grouped(grid.targets, lambda target: target.unit._replace(agents=NO_AGENTS))
    named = []
    for name, digest in zip(names, digests, strict=True):
        targets = answers.get(name.unit, [])
        writers = {target.agents for target in targets}
        if len(writers) > 1 and digest:
            writers = {t.agents for t in targets if (grid.digest_of(t) or "").startswith(digest)}
        named.append(name._replace(agents=writers.pop()) if len(writers) == 1 else name)
    return named


def _joined(baselines: Mapping[str, Baseline]) -> dict[str, Baseline]:
    """Join the two files in which an earlier release kept its calibration."""
    joined = dict(baselines)
    others, ruled = joined.pop(OTHER_VERDICTS, None), joined.get("calibration")
    if others is not None and ruled is not None:
        joined["calibration"] = ruled._replace(targets={**others.targets, **ruled.targets})
    return joined


def _evaluators(grid: Grid) -> set[str]:
    return {*(series.evaluator for series in grid.series), *grid.merged_evaluators}


def _respelled(rulings: Sequence[Ruling], grid: Grid) -> list[Ruling]:
    """Correct `Safety` to `safety`. A name that could be either of two is left as it is.

    `default` means no evaluator, unless one has that name. The page writes it on rulings that
    are made before any judge has named its evaluator.
    """
    evaluators = _evaluators(grid).union(grid.filtered_out)
    known = grouped(evaluators, _spelling)
    changes: dict[str | None, dict[str, Any]] = {}
    for typed in {ruling.evaluator for ruling in rulings if ruling.evaluator} - evaluators:
        if typed == DEFAULT_EVALUATOR:
            changes[typed] = {"evaluator": None}
        elif len(fitting := known.get(_spelling(typed), [])) == 1:
            changes[typed] = {"evaluator": fitting[0], "respelled": True}
    return [r._replace(**changes[r.evaluator]) if r.evaluator in changes else r for r in rulings]


def _spelling(name: str) -> str:
    return _SPACING.sub("", unicodedata.normalize("NFKC", name).casefold())


def _renamed(rows: Sequence[Named], grid: Grid, omit_text: bool) -> Sequence[Named]:
    cases = _changes(set(grid.case_ids), {r.case_id for r in rows}, omit_text)
    named = {row.evaluator for row in rows if row.evaluator}
    evaluators = _changes(_evaluators(grid), named, omit_text)
    if not cases and not evaluators:
        return rows
    renamed = []
    for row in rows:
        ids: dict[str, Any] = {"case_id": cases.get(row.case_id, row.case_id)}
        if row.evaluator and row.evaluator in evaluators:
            ids["evaluator"] = evaluators[row.evaluator]
        renamed.append(row._replace(**ids))
    return renamed


def _agents_renamed(named: set[Agents], grid: Grid, omit_text: bool) -> dict[Agents, Agents]:
    """Map the other agents to ours. Under `--omit-text`, hide an unknown one that is prose."""
    others = {name for each in named for name in each if name}
    aliases = id_aliases({name for each in grid.agents for name in each if name}, others)
    if omit_text:
        aliases = {other: public_name(other) for other in others} | aliases
    return {each: Agents._make(n and aliases.get(n, n) for n in each) for each in named}


def _changes(ids: set[str], others: Collection[str], omit_text: bool) -> Mapping[str, str]:
    """Map the other ids to ours. Under `--omit-text`, hide an unknown one that could be text."""
    aliases = id_aliases(ids, others)
    if omit_text and len(aliases) < len(others):
        from_text = any(map(is_hidden, ids))
        for other in others:
            doubtful = from_text or not _ONE_WORD.fullmatch(other)
            if doubtful and other not in aliases and not is_hidden(other):
                aliases[other] = hidden_id(other.strip())
    return {other: name for other, name in aliases.items() if other != name}

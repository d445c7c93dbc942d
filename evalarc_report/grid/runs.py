"""Which run each judgment belongs to, and which runs each judge has."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import PurePosixPath
from typing import NamedTuple

from evalarc_report import limits
from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted, listed, natural_key
from evalarc_report.grid.columns import Columns, File, RunKey, TargetKey, indexes, numbering
from evalarc_report.grid.rows import too_many_runs
from evalarc_report.model.base import Notice
from evalarc_report.model.judgment import Agents, Judge

_MOST_CELLS_A_ROW = 20
_NAME_THE_COLUMN = (
    "If a column tells those rows apart, name it with --column agent=HEADER, judge=HEADER or "
    "evaluator=HEADER."
)


class NamedRuns(NamedTuple):
    """The rows, whose `run` now indexes `names`."""

    rows: Columns
    names: list[str]
    files: dict[str, tuple[int, ...]]
    """By run id, the indexes of the files that it came from."""
    warnings: list[Notice]


def named(rows: Columns) -> NamedRuns:
    """Give every row a run with an id.

    A declared id is shared across files. Otherwise a run is a file, or a repetition within one.
    """
    warnings: list[Notice] = []
    keys, column = rows.run_keys, rows.run
    if any(run is None for _, run in keys):
        keys, column, repeats = _count_repeats(rows)
        if strays := _strays(rows, repeats):
            warnings.append(_kept_apart(rows, strays))
            rows = _as_cases_of_their_own(rows, strays)
            keys, column, repeats = _count_repeats(rows)
        if repeats:
            warnings.append(_inferred(rows, repeats))
    names: dict[str, int] = numbering()
    ids = _run_ids(keys, rows.files)
    renumbered = [names[name] for name in ids]
    if len(names) > limits.RUNS:
        raise too_many_runs(rows.files[-1].shown)
    if len(names) < len(keys):
        column = indexes([renumbered[run] for run in column])
    files: dict[str, tuple[int, ...]] = {}
    for name, (source, _) in zip(ids, keys, strict=True):
        if source not in files.setdefault(name, ()):
            files[name] += (source,)
    return _shared_by_agents(NamedRuns(replace(rows, run=column), list(names), files, warnings))


def _shared_by_agents(runs: NamedRuns) -> NamedRuns:
    """Where a judge saw each agent in runs of its own, number each agent's runs from 1.

    Otherwise a file for each agent would count as a run in which the other agents went unjudged.
    """
    rows = runs.rows
    agents = set(map(itemgetter(-1), rows.target_keys))
    ids_are_unique = len(rows) == len(runs.names) and len(rows.target_keys) > len(agents)
    if len(agents) == 1 or len(runs.names) == 1 or ids_are_unique:
        return runs
    own_runs: dict[tuple[Judge, str | None], dict[Agents, set[int]]] = {}
    for target, run in set(zip(rows.target, rows.run, strict=True)):
        _, series, _, _, agent = rows.target_keys[target]
        _, judge, probe = rows.series_keys[series]
        own_runs.setdefault((judge, probe), {}).setdefault(agent, set()).add(run)
    new_names = {}
    for (judge, probe), by_agent in own_runs.items():
        groups = _joined_where_overlapping(by_agent.values())
        if len(groups) > 1:
            for group in groups:
                ordered = sorted(group, key=lambda run: natural_key(runs.names[run]))
                for number, run in enumerate(ordered, 1):
                    new_names[judge, probe, run] = str(number)
    if not new_names:
        return runs
    names: dict[str, int] = numbering()
    files: dict[str, set[int]] = {}
    column = indexes()
    for series, run, source in zip(rows.series, rows.run, rows.source, strict=True):
        _, judge, probe = rows.series_keys[series]
        name = new_names.get((judge, probe, run), runs.names[run])
        column.append(names[name])
        files.setdefault(name, set()).add(source)
    sources = {name: tuple(sorted(each)) for name, each in files.items()}
    return NamedRuns(replace(rows, run=column), list(names), sources, runs.warnings)


def _joined_where_overlapping(sets: Iterable[set[int]]) -> list[set[int]]:
    groups: list[set[int]] = []
    for each in sets:
        overlapping = [group for group in groups if group & each]
        groups = [group for group in groups if not group & each]
        groups.append(each.union(*overlapping))
    return groups


def of_each_series(
    rows: Columns, names: Sequence[str], in_given_order: bool
) -> dict[int, list[int]]:
    """Return the runs that each series is expected in: those in which its judge appears.

    A probe has runs of its own. They come in natural order, unless the order is declared.
    """
    pairs = set(zip(rows.series, rows.run, strict=True))
    found: dict[tuple[Judge, str | None], set[int]] = {}
    for series, run in pairs:
        _, judge, probe = rows.series_keys[series]
        found.setdefault((judge, probe), set()).add(run)
    _refuse_unique_ids(rows, found)
    _refuse_nearly_empty(rows, found)
    ordered = {key: sorted(runs) for key, runs in found.items()}
    if not in_given_order:
        for runs in ordered.values():
            runs.sort(key=lambda run: natural_key(names[run]))
    keys = rows.series_keys
    return {series: ordered[keys[series].judge, keys[series].probe] for series, _ in pairs}


def _run_ids(keys: Sequence[RunKey], files: Sequence[File]) -> list[str]:
    labels = _file_labels(files)
    repeats = Counter(source for source, run in keys if isinstance(run, int))
    declared = {run for _, run in keys if isinstance(run, str)}
    ids = []
    for source, run in keys:
        if isinstance(run, str):
            ids.append(run)
        elif repeats[source] == 1 and labels[source] not in declared:
            ids.append(labels[source])
        elif repeats[source] > 1 and len(files) == 1 and str(run) not in declared:
            ids.append(str(run))
        else:
            ids.append(f"{labels[source]}#{run}")
    return ids


def _refuse_unique_ids(rows: Columns, runs: Mapping[tuple[Judge, str | None], set[int]]) -> None:
    declared = all(isinstance(run, str) for _, run in rows.run_keys)
    unique = declared and len(rows) == len(set().union(*runs.values()))
    if unique and len(set(rows.target)) > len(runs):
        fix = advise(
            "A run id names one repetition of the judge and is shared by all its rows. Ignore the"
            " column with `--column run_id=`, and the nth row about an answer is run n."
        )
        raise InputError(rows.files[0].shown, "the run ids are unique per row", fix)


def _refuse_nearly_empty(rows: Columns, runs: Mapping[tuple[Judge, str | None], set[int]]) -> None:
    """Refuse runs that share almost no targets, before a cell is made for each pair of them."""
    most_runs = max(map(len, runs.values()))
    if most_runs <= _MOST_CELLS_A_ROW:
        return
    keys = [rows.series_keys[rows.target_keys[target][1]] for target in set(rows.target)]
    cells = sum(len(runs[key.judge, key.probe]) for key in keys)
    if cells <= _MOST_CELLS_A_ROW * len(rows):
        return
    found = (
        f"the {most_runs:,} runs have almost no cases in common: to judge every case in every run "
        f"would take {cells:,} judgments, and there are {len(rows):,}"
    )
    fix = advise(
        "A run is one repetition of the judge over all the cases. If the run ids name batches or "
        "requests, ignore them with `--column run_id=`. If each file holds a part of one run, "
        "join the files, or give their rows the same run_id."
    )
    raise InputError(rows.file_names, found, fix)


def _count_repeats(rows: Columns) -> tuple[list[RunKey], Sequence[int], dict[int, int]]:
    """Make a target's nth row in a file run n, where the row names no run.

    Returns the runs, each row's run, and n for each row in which it is 2 or more.
    """
    keys: dict[RunKey, int] = numbering()
    column = indexes()
    last_file, times_in_it = [-1] * len(rows.target_keys), [0] * len(rows.target_keys)
    repeats = {}
    for number, target in zip(rows.run, rows.target, strict=True):
        source, run = rows.run_keys[number]
        if run is None:
            run = times_in_it[target] + 1 if last_file[target] == source else 1
            last_file[target], times_in_it[target] = source, run
            if run > limits.RUNS:
                raise too_many_runs(rows.where(len(column)))
            if run > 1:
                repeats[len(column)] = run
        column.append(keys[source, run])
    return list(keys), column, repeats


def _strays(rows: Columns, repeats: Mapping[int, int]) -> dict[int, int]:
    """Return those of the repeats that are too few to be a run.

    A file repeats a judge if it repeats at least half of the judge's targets on some evaluator.
    """
    if not repeats:
        return {}
    places = zip(rows.source, rows.series, strict=True)
    sizes = Counter(place for row, place in enumerate(places) if row not in repeats)
    repeated = Counter((rows.source[r], rows.series[r]) for r, nth in repeats.items() if nth == 2)
    judge_of = [(key.judge, key.probe) for key in rows.series_keys]
    with_runs = {
        (source, judge_of[series])
        for (source, series), count in repeated.items()
        if 2 * count >= sizes[source, series]
    }
    return {
        row: nth
        for row, nth in repeats.items()
        if (rows.source[row], judge_of[rows.series[row]]) not in with_runs
    }


def _as_cases_of_their_own(rows: Columns, strays: Mapping[int, int]) -> Columns:
    """Move each stray to a new case, so that the second row of `c5` is the case `c5 #2`."""
    taken = {key[0] for key in rows.target_keys}
    added: dict[TargetKey, int] = numbering()
    column = indexes(rows.target)
    for row, nth in strays.items():
        key = rows.target_keys[column[row]]
        case_id = f"{key[0]} #{nth}"
        while case_id in taken:
            case_id += f" #{nth}"
        column[row] = len(rows.target_keys) + added[(case_id, *key[1:])]
    return replace(rows, target=column, target_keys=[*rows.target_keys, *added])


def _kept_apart(rows: Columns, strays: Collection[int]) -> Notice:
    cases = list(dict.fromkeys(rows.target_keys[rows.target[row]][0] for row in strays))
    message = (
        f"There is an extra row for {counted(len(cases), 'case')} ({listed(cases)}; see "
        f"{rows.where(min(strays), for_report=True)}). Most cases have only one row, so this is "
        f"not a second run, and each extra row counts as a case of its own, such as {cases[0]} #2. "
        f"Delete the extra rows, or add a run_id column if they are repeats. {_NAME_THE_COLUMN}"
    )
    return Notice(code="stray_duplicates", message=message)


def _inferred(rows: Columns, repeats: Iterable[int]) -> Notice:
    sources = sorted({rows.source[row] for row in repeats})
    message = (
        f"No run ids in {listed(rows.files[source].name for source in sources)}: the first row "
        f"about an answer is run 1, the second run 2, and so on. {_NAME_THE_COLUMN}"
    )
    return Notice(code="runs_inferred", message=message)


def _file_labels(files: Sequence[File]) -> list[str]:
    """Return the files' names, less their endings where that leaves them distinct."""
    paths = [PurePosixPath(file.name.removesuffix(".gz") or file.name) for file in files]
    stems = [str(path).removesuffix(path.suffix) for path in paths]
    if len(set(stems)) == len(files):
        return stems
    return [file.name for file in files]

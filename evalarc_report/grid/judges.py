"""Who the judges are: one identity and one name each, and which of them are kept."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from evalarc_report import limits
from evalarc_report.errors import InputError, LimitError, advise
from evalarc_report.formatting import listed, natural_key, quoted
from evalarc_report.grid.columns import Columns, ReadingCounts, SeriesKey
from evalarc_report.model.grid import Place
from evalarc_report.model.judgment import UNNAMED_JUDGE, Judge
from evalarc_report.model.options import Options


def settled(rows: Columns, counts: ReadingCounts, options: Options) -> Columns:
    """Fill in the options' model and version, and give each failed call to its judge.

    A failed call often records no model. Where only one judge of that evaluator fits what the row
    does record, the failure is that judge's, and not a judge of its own that never answers.
    """
    keys = [key._replace(judge=_filled(key.judge, options)) for key in rows.series_keys]
    answering: dict[str, set[Judge]] = {}
    silent = []
    for number, key in enumerate(keys):
        if any(rows.readings[reading].status == "assessed" for reading in counts[number]):
            answering.setdefault(key.evaluator, set()).add(key.judge)
        else:
            silent.append(number)
    for number in silent:
        evaluator, judge, _ = rows.series_keys[number]
        fitting = [peer for peer in answering.get(evaluator, ()) if _fits(judge, peer)]
        if len(fitting) == 1:
            keys[number] = keys[number]._replace(judge=fitting[0])
    return rows.with_series(keys)


def names_of(judges: Collection[Judge]) -> dict[Judge, str]:
    """Name each judge: by its own name or its model's, and what tells it from its namesakes."""
    names = {judge: base_name(judge) for judge in judges}
    versions = {judge: judge.version for judge in judges}
    models_behind_names = {judge: judge.model for judge in judges if judge.name}
    for detail in (versions, models_behind_names):
        of_namesakes: dict[str, set[str | None]] = {}
        for judge, name in names.items():
            of_namesakes.setdefault(name, set()).add(detail.get(judge))
        for judge, name in names.items():
            if len(of_namesakes[name]) > 1 and detail.get(judge):
                names[judge] = f"{name}@{detail[judge]}"
    taken: Counter[str] = Counter()
    for judge in sorted(judges, key=repr):
        taken[names[judge]] += 1
        if taken[names[judge]] > 1:
            names[judge] += f" ({taken[names[judge]]})"
    return names


def base_name(judge: Judge) -> str:
    """Return the judge's name, less its version."""
    return judge.name or judge.model or UNNAMED_JUDGE


def option_keys(name: str, judge: Judge, evaluator: str) -> list[str]:
    """List the names by which an option may mean one judge on one evaluator, narrowest first."""
    names = list(dict.fromkeys([name, base_name(judge)]))
    return [*(f"{each}:{evaluator}" for each in names), *names]


def selected(rows: Columns, names: Mapping[Judge, str], options: Options) -> Columns:
    """Keep the rows of the judges and evaluators that the options name."""
    if not options.judges and not options.evaluators:
        return rows
    require_known("--evaluator", options.evaluators, {key.evaluator for key in rows.series_keys})
    require_known("--judge", options.judges, {*names.values(), *map(base_name, names)})
    wanted = [_is_kept(key, names, options) for key in rows.series_keys]
    if not any(wanted):
        found = "none of those judges has judged those evaluators"
        raise InputError(advise("`--judge` and `--evaluator`"), found, "Leave one of them out.")
    return rows.only([wanted[series] for series in rows.series])


def filtered_out(
    rows: Columns, names: Mapping[Judge, str], options: Options, excluded_cases: Collection[str]
) -> dict[str, set[Place]]:
    """List by evaluator what `--judge` and `--evaluator` leave out, less checks in code."""
    left_out = {
        number: key.evaluator
        for number, key in enumerate(rows.series_keys)
        if key.probe is None and not key.judge.deterministic and not _is_kept(key, names, options)
    }
    places: dict[str, set[Place]] = {}
    if left_out:
        for case_id, series, trace_id, span_id, agents in rows.target_keys:
            if series in left_out and case_id not in excluded_cases:
                places.setdefault(left_out[series], set()).add((case_id, trace_id, span_id, agents))
    return places


def require_known(option: str, asked: Sequence[str], known: Collection[str]) -> None:
    """Refuse an option's value that occurs nowhere, listing those that do."""
    for name in asked:
        if name not in known:
            choices = listed(map(quoted, sorted(known, key=natural_key)), 30)
            found = f"{quoted(name)} occurs nowhere"
            raise InputError(option, found, f"The inputs have {choices}.")


def refuse_long_names(rows: Columns) -> None:
    """Refuse a name or label past the limit. Each is kept once, so no row is measured."""
    for column, names in (
        (rows.series, [(key.evaluator, key.probe, *key.judge) for key in rows.series_keys]),
        (rows.run, rows.run_keys),
        (rows.reading, [(reading.label,) for reading in rows.readings]),
    ):
        for number, parts in enumerate(names):
            if any(isinstance(p, str) and len(p.encode()) > limits.TEXT_BYTES for p in parts):
                found = "a name or label is longer than the limit of 10 MB in one field"
                raise LimitError(rows.where(column.index(number)), found, "Shorten it.")


def _is_kept(key: SeriesKey, names: Mapping[Judge, str], options: Options) -> bool:
    if options.evaluators and key.evaluator not in options.evaluators:
        return False
    asked = options.judges
    return not asked or names[key.judge] in asked or base_name(key.judge) in asked


def _filled(judge: Judge, options: Options) -> Judge:
    if judge.deterministic:
        return judge
    model, version = judge.model or options.judge_model, judge.version or options.judge_version
    return judge._replace(model=model, version=version)


def _fits(partial: Judge, whole: Judge) -> bool:
    return all(known in (None, other) for known, other in zip(partial[:3], whole[:3], strict=True))

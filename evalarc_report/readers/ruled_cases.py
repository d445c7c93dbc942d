"""Find which case each row of a rulings table is about, by the ids that the judgments use."""

from typing import TypeAlias

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.ids import hidden_id, id_aliases
from evalarc_report.model.options import Options
from evalarc_report.readers.context import JudgedInputs
from evalarc_report.readers.files import header_key
from evalarc_report.readers.files.spelled import ROW
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.sample import FirstRows
from evalarc_report.readers.ruling_columns import LAYOUT

CaseIds: TypeAlias = tuple[str | None, list[str | None]]
"""The column that gives the ids, if one does, and each row's id."""


def find(table: FirstRows, chosen: str | None, judged: JudgedInputs, options: Options) -> CaseIds:
    """Take the named or usual column if it matches a judged case, and else what matches most."""
    usual = [name for name in table.profiles if header_key(name) == "case_id"]
    usual = usual or [n for n in table.profiles if header_key(n) in LAYOUT.names("case_id")]
    if chosen is not None:
        usual = [chosen] if chosen else []
    theirs = [
        name for each in judged.tables if each.layout for name in each.layout.names_of("case_id")
    ]
    # Row numbers belong to one file, and any other file's numbers would match them by chance.
    by_row = any(ROW in name for name in theirs)
    if len(usual) == 1 and (chosen or not by_row or header_key(usual[0]) == "case_id"):
        own = table.texts(usual[0])
        if id_aliases(judged.case_ids, set(filter(None, own))):
            return usual[0], own
    columns = [
        name for name, each in table.profiles.items() if each.kind != "flag" or name in usual
    ]
    columns = [chosen] if chosen else [*(n for n in theirs if ROW not in n), *columns]
    candidates: list[CaseIds] = [] if chosen else _made_from_text(table, options)
    for name in columns:
        candidates.append((name, table.texts(name)))
        candidates.append((name, table.texts(f"#short({name})")))
    best = _best(candidates, judged) or _best(_by_judged_text(candidates, judged, options), judged)
    if not best and usual:
        return usual[0], table.texts(usual[0])
    if not best:
        raise LAYOUT.missing(table.blocks[-1], "case_id")
    column, ids = best[0]
    if chosen or column not in table.profiles:
        return column, ids
    numbered = all(map(str.isdecimal, table.profiles[column].values))
    if len(best) == 1 and not (numbered and (by_row or not names.has(column, names.ID))):
        return column, ids
    rivals = [table.profiles[name] for name, _ in best if name in table.profiles]
    choices = [
        LAYOUT.choice("case_id", each.name, "is the case id", each.examples, options.omit_text)
        for each in rivals
    ]
    found = f"the judged cases' ids are found in {listed(quoted(each.name) for each in rivals)}"
    found += ", perhaps by chance"
    if by_row:
        found += ", since the judgments have no ids and go by their row numbers"
    raise InputError(table.source.shown, found, "Which column names the case?", choices)


def _made_from_text(table: FirstRows, options: Options) -> list[CaseIds]:
    """Return the ids that `judge` would make for these rows, if they are a table of cases."""
    from evalarc_report.readers.cases import ids_from_text

    made: list[str | None] = [name for _, name in ids_from_text(table.source, options)]
    return [(None, made)] if len(made) == len(table.files) else []


def _by_judged_text(
    candidates: list[CaseIds], judged: JudgedInputs, options: Options
) -> list[CaseIds]:
    """Replace each id that was made from text with that of the judged case which has that text."""
    from evalarc_report.readers.cases import ids_from_text

    known: dict[str | None, str] = {}
    for source in judged.tables:
        for found, name in ids_from_text(source, options):
            known.setdefault(name, found.case.key.case_id)
    return [(column, [known.get(name, name) for name in ids]) for column, ids in candidates]


def _best(candidates: list[CaseIds], judged: JudgedInputs) -> list[CaseIds]:
    """Return the candidates that match the most judged cases, less those that repeat another."""
    most, known = 1, judged.case_ids
    best: list[CaseIds] = []
    for column, ids in candidates:
        count = sum(name in known or hidden_id(name) in known for name in set(ids) if name)
        if count > most:
            most, best = count, []
        if count == most and all(column != other and ids != same for other, same in best):
            best.append((column, ids))
    return best

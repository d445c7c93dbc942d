"""Find which case each row of a rulings table is about, by the ids that the judgments use."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.ids import hidden_id, id_aliases
from evalarc_report.model.options import Options
from evalarc_report.readers.context import Judged
from evalarc_report.readers.files import TableChunk, header_key, paths
from evalarc_report.readers.files.columns import texts_of
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.profile import Profile
from evalarc_report.readers.ruling_columns import LAYOUT
from evalarc_report.readers.text_ids import TextIds


class CaseIds(NamedTuple):
    """Where the rows' case ids come from: a column, or else each row's number."""

    column: str | None
    renamed: Mapping[str, str] = {}
    """The id that a cell, or a row's number, stands for where it is not the id itself."""

    def of(self, block: TableChunk) -> list[str | None]:
        """Return each row's case id."""
        texts = texts_of(block, self.column) if self.column else map(str, block.rows)
        return [text and self.renamed.get(text, text) for text in texts]


def find(
    sample: Sequence[TableChunk],
    profiles: Mapping[str, Profile],
    chosen: str | None,
    judged: Judged,
    options: Options,
) -> CaseIds:
    """Take the named or usual column if it matches a judged case, and else what matches most."""
    block = sample[-1]
    usual = [name for name in profiles if header_key(name) == "case_id"]
    usual = usual or [name for name in profiles if header_key(name) in LAYOUT.names("case_id")]
    if chosen:
        if paths.find(block.header, chosen) is None and not any(texts_of(block, chosen)):
            raise LAYOUT.missing(block, "case_id", quoted(chosen))
        usual = [chosen]
    elif chosen is not None:
        usual = []
    if len(usual) == 1 and id_aliases(judged.case_ids, _distinct(sample, CaseIds(usual[0]))):
        return CaseIds(usual[0])
    same_file = any(map(block.source.is_same_file, judged.tables))
    columns = [n for n, each in profiles.items() if each.kind != "flag" or n in usual]
    candidates = [_as_written_or_as_text(sample, n, judged) for n in (usual if chosen else columns)]
    if not chosen:
        candidates[:0] = _ids_by_row(block, same_file, options)
    best = _best(sample, candidates, judged) or _best(
        sample, _by_judged_text(candidates, judged, options), judged
    )
    if not best and usual:
        return CaseIds(usual[0])
    if not best:
        raise LAYOUT.missing(block, "case_id")
    first = best[0].column
    if first is None or chosen or same_file:
        return best[0]
    # Any column of whole numbers matches cases that are numbered, so its name must say so too.
    numbered = all(map(str.isdecimal, profiles[first].values)) and not names.has(first, names.ID)
    if len(best) == 1 and not numbered:
        return best[0]
    rivals = [profiles[each.column] for each in best if each.column]
    choices = [
        LAYOUT.choice("case_id", each.name, "is the case id", each.examples, options.omit_text)
        for each in rivals
    ]
    found = f"the judged cases' ids are found in {listed(quoted(each.name) for each in rivals)}"
    question = "Which column says what case a ruling is about?"
    raise InputError(block.source.shown, found + ", perhaps by chance", question, choices)


def _distinct(sample: Sequence[TableChunk], ids: CaseIds) -> set[str]:
    return {name for block in sample for name in ids.of(block) if name}


def _as_written_or_as_text(sample: Sequence[TableChunk], column: str, judged: Judged) -> CaseIds:
    """Name each cell that is no judged id as a judgment table with no ids would name its input."""
    unknown = _distinct(sample, CaseIds(column)) - judged.case_ids
    return CaseIds(column, dict(zip(unknown, map(TextIds().of, unknown), strict=True)))


def _ids_by_row(block: TableChunk, same_file: bool, options: Options) -> Iterator[CaseIds]:
    """Yield the ids that `judge` makes from the rows' text, and in one table the rows' numbers."""
    from evalarc_report.readers.cases import ids_from_text

    made = ids_from_text(block.source, options)
    by_row = {str(found.position): name for found, name in made}
    # Row numbers repeat across sheets, and where one line of JSON holds several rows.
    if made and len(by_row) == len(made):
        yield CaseIds(None, by_row)
    if same_file:
        yield CaseIds(None)


def _by_judged_text(
    candidates: Sequence[CaseIds], judged: Judged, options: Options
) -> list[CaseIds]:
    """Lead each id that was made from text to the judged case that has that text."""
    from evalarc_report.readers.cases import ids_from_text

    known: dict[str, str] = {}
    for source in judged.tables:
        for found, name in ids_from_text(source, options):
            known.setdefault(name, found.case.key.case_id)
    return [
        CaseIds(each.column, {a: known.get(a) or known.get(b, b) for a, b in each.renamed.items()})
        for each in candidates
        if each.renamed
    ]


def _best(
    sample: Sequence[TableChunk], candidates: Sequence[CaseIds], judged: Judged
) -> list[CaseIds]:
    """Return the candidates that match the most judged cases, less those that repeat another."""
    most = 1
    best: dict[tuple[str | None, ...], CaseIds] = {}
    for ids in candidates:
        own = tuple(name for block in sample for name in ids.of(block))
        known = judged.case_ids
        count = sum(name in known or hidden_id(name) in known for name in set(own) if name)
        if count > most:
            most, best = count, {}
        if count == most and own not in best:
            best[own] = ids
    return list(best.values())

"""A table of judgments: decide what its cells mean, and read every row by that layout."""

from collections.abc import Iterator, Sequence

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.judgment import Batch, Columnar
from evalarc_report.model.layout import Layout
from evalarc_report.model.options import column_pairs
from evalarc_report.readers import files
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, header_key, paths
from evalarc_report.readers.files.columns import column_names
from evalarc_report.readers.layout import deciding
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.fields import JUDGMENT_FIELDS, NAMING_FIELDS, VALUES
from evalarc_report.readers.layout.lists import joined_records
from evalarc_report.readers.layout.reading import TableReader, note_text_ids
from evalarc_report.readers.layout.sample import FirstRows, header_of, known_headers
from evalarc_report.readers.source import Source

__all__ = ["JUDGMENT_FIELDS", "known_headers", "note_text_ids"]

_NAMES = JUDGMENT_FIELDS.known({})
_MAY_BE_LEFT_OUT = _NAMES.difference(JUDGMENT_FIELDS.names("case_id", *VALUES))


def recognizes(source: Source, context: Context) -> bool:
    """Whether flags, documented names or a tool's layout give the case and the verdict."""
    options = context.options
    header = header_of(source, options)
    fields = {f for f in JUDGMENT_FIELDS.fields if header.intersection(JUDGMENT_FIELDS.names(f))}
    for field, text in column_pairs(options.columns):
        if any(header & paths.roots(part) for part in paths.parts_of(text)):
            fields.add(field)
    wide = any(header & paths.roots(name) for name in options.run_columns)
    # A failed judgment may be the first row of a JSON file, with an error and no verdict.
    if "case_id" in fields and (wide or fields.intersection((*VALUES, "error"))):
        return True
    return bool(deciding.tools_of(source, options)) and has_verdicts(source, context)


def is_rulings(source: Source, context: Context, labels: Sequence[Source] = ()) -> bool:
    """Whether the table names no judge and no run, and has the columns of rulings.

    Those are an annotator or a queue, or the very columns of one of `labels`.
    """
    header = header_of(source, context.options)
    has_marks = not header.isdisjoint(("annotator", "queue"))
    is_alike = any(header == header_of(each, context.options) for each in labels)
    return (has_marks or is_alike) and header.isdisjoint(JUDGMENT_FIELDS.names("judge", "run_id"))


def has_verdicts(source: Source, context: Context) -> bool:
    """Whether the file is a table in which some column holds verdicts, whatever its names."""
    try:
        draft = deciding.start([source], context.options)
    except InputError as error:
        return bool(error.choices)
    return bool(draft.verdicts or draft.found)


def read(sources: Sequence[Source], context: Context) -> Columnar:
    """Read every row of every table. One that has no stored layout is given one."""
    groups: dict[frozenset[str], list[Source]] = {}
    for source in sources:
        if source.layout is None:
            header = header_of(source, context.options) - _MAY_BE_LEFT_OUT
            groups.setdefault(header, []).append(source)
    drafts: dict[Source, Draft] = {}
    for group in groups.values():
        draft = deciding.start(group, context.options, among_others=len(groups) > 1)
        layout = deciding.finish(draft, context.comparing)
        for source in group:
            source.layout, drafts[source] = layout, draft
    by_file = (_batches(source, drafts.get(source), context) for source in sources)
    return Columnar(joined_records(by_file, context))


def _batches(source: Source, draft: Draft | None, context: Context) -> Iterator[Batch]:
    assert source.layout is not None
    reader = TableReader(source.layout, context)
    watched = _Watched(draft) if draft and not draft.sample.is_whole else None
    known = known_headers(context.options)
    for number, block in enumerate(files.read_blocks(source, known, context, source.layout.rows)):
        context.progress(f"Reading {source.name}", int(block.read * 1000), 1000)
        if context.options.by and number == 0:
            context.note_fields(column_names(block))
        if watched and watched.has_news(block):
            source.layout = watched.decide_again(source.layout, block, context)
            reader.use(source.layout)
        yield from reader.batches(block)
    reader.finish(block)
    context.offer_fields(source.layout.slices)
    context.read_as += source.layout.sentences()
    for warning in source.layout.warnings:
        context.warn(warning.code, warning.message)


class _Watched:
    """What the start of a long file cannot show: a column that begins, or begins to vary, later."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._seen = {name for block in draft.sample.blocks for name in block.header}
        self._constant = {}
        if draft.is_open("run_id"):
            for profile in draft.unread("labels", "flag", "rating"):
                if len(profile.values) == 1 and profile.name in self._seen:
                    self._constant[profile.name] = set(draft.sample.texts(profile.name))

    def has_news(self, block: TableChunk) -> bool:
        """Whether these rows have a new column with a documented name, or a second value."""
        news = [name for name in set(block.header) - self._seen if header_key(name) in _NAMES]
        self._seen.update(block.header)
        for name, values in list(self._constant.items()):
            if not values.issuperset(block.texts(paths.find(block.header, name))):
                news.append(name)
                del self._constant[name]
        return bool(news)

    def decide_again(self, layout: Layout, block: TableChunk, context: Context) -> Layout:
        """Add what these rows show. If that changes what the earlier rows meant, ask."""
        sample = FirstRows([*self._draft.sample.blocks, block], layout.rows, is_whole=False)
        self._draft = Draft(sample, context.options, self._draft.tool)
        deciding.find_verdicts(self._draft, among_others=True)
        columns = deciding.finish(self._draft, context.comparing).columns
        added = [each for each in columns if each not in layout.columns]
        if naming := [each for each in added if each.field in ("case_id", *NAMING_FIELDS)]:
            typed = [each.typed for each in naming]
            choices = [choice(f"read it with {listed(typed)}", *typed)]
            found = f"from here on, {quoted(naming[0].name)} tells the rows of a case apart"
            where = block.error(0, found, "").where
            raise InputError(where, found, "The first rows did not show that. Confirm:", choices)
        taken = {each.field for each in layout.columns if each.field in VALUES}
        added = [each for each in added if each.field not in taken]
        return layout.model_copy(update={"columns": [*layout.columns, *added]})

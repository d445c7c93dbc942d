"""The first rows of some tables, from which their layout is decided."""

from collections.abc import Sequence
from functools import cached_property

from evalarc_report.model.options import Options, column_pairs
from evalarc_report.readers import files
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, paths, replies
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.layout import patterns
from evalarc_report.readers.layout.fields import JUDGMENT_FIELDS
from evalarc_report.readers.layout.profile import Profile, profile_of, profiles_of
from evalarc_report.readers.source import Source

_ROWS = 4_000
_BYTES = 4 * 1024**2
_FILES = 200


class FirstRows:
    """Rows of one or more files that have the same columns."""

    def __init__(
        self, blocks: Sequence[TableChunk], rows: str | None = None, is_whole: bool = True
    ) -> None:
        self.blocks = blocks
        self.rows = rows
        """The `--rows` path that leads to them."""
        self.is_whole = is_whole
        """The files have no other rows."""
        self.source = blocks[0].source
        self.files = [block.source.shown for block in blocks for _ in block.rows]
        """Each row's file."""
        self._texts: dict[str, list[str | None]] = {}

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """Every column and path, by name."""
        return profiles_of(self.blocks)

    @property
    def has_several_files(self) -> bool:
        """Whether the rows come from more than one file."""
        return self.files[0] != self.files[-1]

    def has(self, name: str) -> bool:
        """Whether `--column` could name this."""
        return any(paths.cells_of(block, name) is not None for block in self.blocks)

    def cells(self, name: str) -> list[object]:
        """Return a column's cells as they are."""
        found: list[object] = []
        for block in self.blocks:
            found += paths.cells_of(block, name) or [None] * len(block.rows)
        return found

    def texts(self, name: str | None) -> list[str | None]:
        """Return a column's cells as text; None where they are empty, or there is no column."""
        if name is None:
            return [None] * len(self.files)
        if name not in self._texts:
            self._texts[name] = list(map(cell_text, self.cells(name)))
        return self._texts[name]

    def final_mark(self, name: str) -> Profile | None:
        """Add the profile of the mark that ends each reply in a column, if nearly all have one."""
        texts = [text for text in self.texts(name)[:300] if text]
        step = replies.form_of(texts)
        if step is None:
            return None
        mark = profile_of((name, step), [paths.value_at(text, [step]) for text in texts])
        self.profiles[mark.name] = mark
        return mark

    def together(self, *names: str | None) -> list[tuple[str | None, ...]]:
        """Return each row's texts in these columns."""
        return list(zip(*map(self.texts, names), strict=True))


def known_headers(options: Options) -> frozenset[str]:
    """Return the headers that show a row to be a judgment table's header."""
    named = [text for _, text in column_pairs(options.columns)]
    named = [part for text in named for part in paths.parts_of(patterns.split_roles(text)[0])]
    roots = map(paths.roots, (*named, *options.run_columns, *options.by))
    return JUDGMENT_FIELDS.telling({}).union(*roots)


def header_of(source: Source, options: Options) -> frozenset[str]:
    """Return the header keys of a table of judgments; none if the file is no table."""
    return frozenset(files.peek_header(source, known_headers(options)))


def sample_of(sources: Sequence[Source], rows: str | None, options: Options) -> FirstRows:
    """Read the start of each file. The time does not depend on the files' size."""
    chosen = sources[:_FILES]
    is_whole = len(chosen) == len(sources)
    blocks, known = [], known_headers(options)
    for source in chosen:
        taken = 0
        for block in files.read_blocks(source, known, Context(options), rows):
            blocks.append(block)
            taken += len(block.rows)
            unpacked = block.read * source.survey.size
            if max(taken / _ROWS, unpacked / _BYTES) * len(chosen) >= 1 and block.read < 1:
                is_whole = False
                break
            if len(block.rows) > _ROWS:
                is_whole = False
                blocks[-1] = block.at(range(_ROWS))
                break
    return FirstRows(blocks, rows, is_whole)

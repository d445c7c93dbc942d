"""Which column holds which field."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from evalarc_report.errors import Choice, InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import paths
from evalarc_report.readers.files.block import TableChunk, header_key

CASE_ID_NAMES = (
    "id", "case", "caseid", "test_id", "test_case", "test_case_id", "sample", "sample_id",
    "item", "item_id", "example_id", "question_id", "task_id", "claim_id",
)  # fmt: skip
ID_HEADERS = frozenset({"case_id", *CASE_ID_NAMES})
EVALUATOR_NAMES = (
    "metric", "metric_name", "criterion", "criteria", "scorer", "evaluator_id", "evaluator_name",
)  # fmt: skip
VERDICT_NAMES = {
    "score": ("value", "rating", "judge_score"),
    "label": ("verdict", "grade", "judgment", "judgement", "vote"),
    "passed": ("pass", "success", "accepted", "is_pass"),
}
VERDICT_HEADERS = frozenset(VERDICT_NAMES).union(*VERDICT_NAMES.values())


class FieldNames(NamedTuple):
    """The fields of one kind of table."""

    fields: Mapping[str, Sequence[str]]
    """Each field, with the other headers that usually stand for it."""
    required: Sequence[str] = ()
    """The fields without which `locate` refuses a table."""
    option: str = "--column"
    optional: Collection[str] = ()
    """Fields for which two fitting columns are no error: the name listed first is taken."""

    def known(self, chosen: Mapping[str, str]) -> frozenset[str]:
        """Return every header that means something, given the user's `FIELD=HEADER` choices."""
        return self.telling(chosen).union(self.names(*self.optional))

    def telling(self, chosen: Mapping[str, str]) -> frozenset[str]:
        """Return the known headers that show a row to be a header. Optional fields' do not."""
        names = self.names(*(field for field in self.fields if field not in self.optional))
        return frozenset(names).union(*map(paths.roots, chosen.values()))

    def names(self, *fields: str) -> list[str]:
        """List each field's own name, then its usual ones."""
        return [name for field in fields for name in (field, *self.fields[field])]

    def locate(
        self, block: TableChunk, chosen: Mapping[str, str], context: Context
    ) -> dict[str, int]:
        """Find each field's column: the user's choice, else its own name, else a usual one.

        Choosing the empty header ignores a field. Two columns that fit equally are an error.
        """
        located = self.match(block, chosen)
        for field in self.required:
            if field not in located:
                raise self.missing(block, field)
        self.mention(headers_at(block, located).items(), chosen, context)
        return located

    def match(
        self, block: TableChunk, chosen: Mapping[str, str], ignored: Collection[int] = ()
    ) -> dict[str, int]:
        """Do as `locate`, but warn of and require nothing. `ignored` columns are not guessed."""
        located = {}
        for field, name in chosen.items():
            if field not in self.fields:
                found = f"there is no field {quoted(field)}"
                raise InputError(self.option, found, f"Use one of {listed(self.fields, 50)}.")
            if name:
                index = paths.find(block.header, name)
                if index is None:
                    raise self.missing(block, field, quoted(name))
                located[field] = index
        taken = {*located.values(), *ignored}
        free = {i: header_key(name) for i, name in enumerate(block.header) if i not in taken}
        for field, others in self.fields.items():
            if field in chosen:
                continue
            fitting = [index for index, key in free.items() if key == field]
            fitting = fitting or [i for other in others for i, key in free.items() if key == other]
            if len(fitting) > 1 and field not in self.optional:
                raise self.ambiguous(block, field, sorted(fitting))
            if fitting:
                located[field] = fitting[0]
        return located

    def mention(
        self, used: Iterable[tuple[str, str]], chosen: Collection[str], context: Context
    ) -> None:
        """Say which fields were read from a column of another name that the user did not give."""
        matched = []
        for field, name in used:
            # No one would doubt the usual names of these three.
            obvious = self.names(field) if field in ("case_id", "input", "output") else [field]
            if field not in chosen and header_key(name) not in obvious:
                matched.append(f"{quoted(name)} as {field}")
        if matched:
            advice = advise(f"`{self.option}` chooses otherwise.")
            context.warn("columns_matched", f"Read the column {', '.join(matched)}. " + advice)

    def choice(self, field: str, name: str, meaning: str, examples: str, omit_text: bool) -> Choice:
        """Offer a column as a field, with a few of its values unless text is to be left out."""
        shown = quoted(name) if omit_text or not examples else f"{quoted(name)} ({examples})"
        return Choice(f"{shown} {meaning}", (self.option, f"{field}={name}"))

    def ambiguous(self, block: TableChunk, field: str, indexes: Sequence[int]) -> InputError:
        """Make the error for columns that fit a field equally."""
        names = listed(quoted(block.header[index]) for index in indexes)
        choices = [self.choice(field, block.header[i], f"is {field}", "", True) for i in indexes]
        found = f"the columns {names} could each be {field}"
        return InputError(block.source.shown, found, "Which one is it?", choices)

    def missing(self, block: TableChunk, field: str, what: str | None = None) -> InputError:
        """Make the error for a table that lacks this field."""
        names = listed(map(quoted, column_names(block)), 40)
        found = f"there is no {what or field} column; the columns are {names}"
        fix = advise(f"Name it with `{self.option} {field}=HEADER`.")
        return block.source.error("", found, fix)


def headers_at(block: TableChunk, at: Mapping[str, int]) -> dict[str, str]:
    """Return each field's header, given its index."""
    return {field: block.header[index].strip() for field, index in at.items()}


def column_names(block: TableChunk) -> list[str]:
    """List what the user can name: the headers, then the paths into those that hold objects."""
    names = map(str.strip, (*block.header, *paths.nested_names(block)))
    return list(dict.fromkeys(filter(None, names)))

"""Read every row of a table by its layout. Nothing is guessed here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from evalarc_report.errors import advise
from evalarc_report.formatting import counted, listed, quoted
from evalarc_report.model.ids import hidden_id, public_label, reads_as_text
from evalarc_report.model.judgment import (
    DEFAULT_EVALUATOR,
    TEXT_FIELDS,
    Agents,
    Batch,
    Judge,
    Measures,
    Side,
    Subject,
)
from evalarc_report.model.layout import NOT_ASKED, PERSON, SKIP, Layout, ReadColumn
from evalarc_report.model.ruling import OWNER, JudgeMarks, Ruling
from evalarc_report.model.verdict_labels import is_missing_value, label_key
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.block import cell_text
from evalarc_report.readers.files.paths import ORDER, cells_of
from evalarc_report.readers.layout import names, optional
from evalarc_report.readers.layout.fields import JUDGE_FIELDS, JUDGMENT_FIELDS, OF_ONE_CALL, VALUES
from evalarc_report.readers.layout.lists import spread_lists
from evalarc_report.readers.layout.marks import MARKS, is_an_error
from evalarc_report.readers.layout.readings import each_distinct, readings

_ROLES_OF_A_CALL = ("run_id", "probe", "judge", "agent")
_TEXT_WORDS = names.INPUT | names.OUTPUT | {"claim", "text", "content", "request", "short"}


class Slot(NamedTuple):
    """One verdict of each row, with the columns that belong to it."""

    roles: Mapping[str, str]
    columns: Mapping[str, ReadColumn]
    """By field. A field of marks may have several, which are told apart by a number."""


def slots_of(layout: Layout, fields: Sequence[str]) -> list[Slot]:
    """List a slot for each different set of roles that these fields' columns have."""
    every_roles: list[Mapping[str, str]] = []
    for column in layout.columns:
        if column.field in fields and column.roles not in every_roles:
            every_roles.append(column.roles)
    by_roles = sorted(enumerate(layout.columns), key=lambda each: len(each[1].roles))
    slots: list[Slot] = []
    first_slot: dict[int, Mapping[str, str]] = {}
    for roles in every_roles:
        own = {}
        for number, column in by_roles:
            if not column.roles.items() <= roles.items():
                continue
            if column.field in (*VALUES, "ruling") and (
                column.roles != roles or column.field not in fields
            ):
                continue
            # One cost counts once, and one reason under several runs would look like a replay.
            first = first_slot.setdefault(number, roles)
            is_another_call = any(first.get(role) != roles.get(role) for role in _ROLES_OF_A_CALL)
            is_shared = column.field == "explanation" and not is_another_call
            if column.field in OF_ONE_CALL and first is not roles and not is_shared:
                continue
            own[f"{column.field} {number}" if column.field in MARKS else column.field] = column
        slots.append(Slot(roles, own))
    return slots


class TableReader:
    """Reads one file."""

    def __init__(self, layout: Layout, context: Context) -> None:
        self._context = context
        self._marked_rows: list[int] = []
        self._marking: dict[str, str] = {}
        """The name of each column that marked a failure, with its field."""
        self._first_order: dict[tuple[object, ...], str | None] = {}
        self._ruled: set[tuple[object, ...]] = set()
        self._plans: set[int] = set()
        self._rows = 0
        self.use(layout)

    def use(self, layout: Layout) -> None:
        """Read the rows that follow by this layout."""
        self._layout = layout
        self._slots = slots_of(layout, VALUES) or [Slot({}, {c.field: c for c in layout.columns})]
        self._ruling_slots = slots_of(layout, ("ruling",))
        self._meanings = {
            name: {label_key(value): meaning for value, meaning in meanings.items()}
            for name, meanings in layout.meanings.items()
        }

    def batches(self, block: TableChunk) -> Iterator[Batch]:
        """Yield the judgments in these rows, and leave their rulings in the context."""
        self._rows += len(block.rows)
        judged, ruled = self._parted(block)
        for slot in self._slots:
            if ruled.rows:
                self._take_rulings(*self._located(ruled, slot))
            if (asked := self._asked(judged, slot)).rows:
                yield self._batch(*self._located(asked, slot))
        for slot in self._ruling_slots if judged.rows else ():
            self._take_rulings(*self._located(judged, slot))

    def finish(self, block: TableChunk) -> None:
        """Report what only the whole file shows. `block` has its last rows."""
        if self._marked_rows:
            rows = listed(map(str, sorted(set(self._marked_rows))), 5)
            message = (
                f"{block.source.name} marks {counted(len(self._marked_rows), 'judgment')} as "
                f"failed, in {listed(map(quoted, self._marking))} (row {rows}). These are not "
                "assessed."
            )
            for field in sorted(set(self._marking.values()).difference(VALUES)):
                flag = field.replace("call_", "")
                message += advise(" If the mark is not about the judge, add `--column {}=`.", flag)
            self._context.warn("failures_marked", message)
        if doubt := optional.unfinished(block.source, self._rows, self._plans):
            self._context.doubts.append(doubt)

    def _parted(self, block: TableChunk) -> tuple[TableChunk, TableChunk]:
        """Split the rows into the judge's and people's, less those that are left out."""
        aside: dict[int, str] = {}
        for name, meanings in self._meanings.items():
            if PERSON in meanings.values() or SKIP in meanings.values():
                column = cells_of(block, next(iter(self._layout.names_of(name)), name)) or ()
                for offset, cell in enumerate(column):
                    meaning = meanings.get(label_key(cell_text(cell) or ""))
                    if meaning in (PERSON, SKIP) and aside.get(offset) != SKIP:
                        aside[offset] = meaning
        people = block.at([offset for offset in sorted(aside) if aside[offset] == PERSON])
        if not aside:
            return block, people
        judged = [offset for offset in range(len(block.rows)) if offset not in aside]
        return block.at(judged), people

    def _asked(self, block: TableChunk, slot: Slot) -> TableChunk:
        """Leave out the rows on which the judge was not asked for this slot's verdict."""
        for field in VALUES if block.rows else ():
            if field in slot.columns and NOT_ASKED in self._meanings.get(field, {}).values():
                found = cells_of(block, slot.columns[field].name) or [None] * len(block.rows)
                meant = self._meant(slot.columns[field], found)
                return block.at([offset for offset, text in enumerate(meant) if text != NOT_ASKED])
        return block

    def _located(
        self, block: TableChunk, slot: Slot
    ) -> tuple[TableChunk, dict[str, int], dict[str, int]]:
        """Return just the slot's columns, with the index of each field and of each `--by` name."""
        header: list[str] = []
        columns: list[Sequence[object]] = []
        at: dict[str, int] = {}

        def add(name: str, found: Sequence[object]) -> int:
            header.append(name)
            columns.append(found)
            return len(header) - 1

        for key, column in slot.columns.items():
            found = cells_of(block, column.name)
            if found is not None or key == "case_id":
                at[key] = add(column.name, self._meant(column, found or [None] * len(block.rows)))
        for role, given in slot.roles.items():
            value = self._public(role, given)
            found = [value] * len(block.rows)
            if role in at:
                found = [f"{cell_text(cell)}/{value}" for cell in columns[at[role]]]
            at[role] = add(role, found)
        by = {}
        for name in self._context.options.by or self._layout.slices[: self._context.unasked_slices]:
            if (found := cells_of(block, name)) is not None:
                by[name] = add(name, found)
            elif header_key(name) in at:
                by[name] = at[header_key(name)]
        self._context.note_fields(by)
        if "agent_a" in at and "agent_b" in at:
            for field in at.keys() & {"label", "ruling"}:
                picks = zip(
                    *(columns[at[each]] for each in (field, "agent_a", "agent_b")), strict=True
                )
                columns[at[field]] = [_side_picked(*pick) for pick in picks]
        return block._replace(header=header, column=columns.__getitem__, found_words={}), at, by

    def _public(self, role: str, name: str) -> str:
        """Under `--omit-text`, hide a name from a header that is prose. Ids are hidden later."""
        if not (self._context.options.omit_text and reads_as_text(name)):
            return name
        if role not in ("evaluator", "agent"):
            return hidden_id(name)
        self._context.text_ids.add(name)
        return name

    def _meant(self, column: ReadColumn, found: Sequence[object]) -> Sequence[object]:
        """Put each value's meaning in its place."""
        meanings = self._meanings.get(column.field, {}) | self._meanings.get(column.name, {})
        meanings = {value: m for value, m in meanings.items() if m not in (PERSON, SKIP)}
        if not meanings:
            return found
        texts = list(map(cell_text, found))
        meant = {text: meanings.get(label_key(text or ""), text) for text in set(texts)}
        return list(map(meant.__getitem__, texts))

    def _batch(self, block: TableChunk, at: dict[str, int], by: dict[str, int]) -> Batch:
        context, options = self._context, self._context.options
        if "planned_judgments" in at:
            self._plans |= optional.planned(block, at["planned_judgments"])
        if "provenance" in at:
            context.declare_provenance(block.texts(at["provenance"]))
        if options.omit_text:
            note_text_ids(block, at, context)
        runs: Sequence[str | int | None] = block.texts(None)
        if spread := spread_lists(block, at, options.columns):
            block, at, runs = spread
        elif "run_id" in at:
            runs = block.required_texts(at["run_id"])
        errors, size = self._errors(block, at), len(block.rows)
        batch: dict[str, Sequence[Any]] = {
            "source": [block.source.index] * size,
            "position": block.rows,
            "case_id": block.required_texts(at["case_id"]),
            "evaluator": [DEFAULT_EVALUATOR] * size,
            "judge": each_distinct(block, [at.get(field) for field in JUDGE_FIELDS], Judge),
            "run": runs,
            "reading": readings(block, at, errors, options),
            "explanation": block.sparse_texts(at.get("explanation")),
            "error": errors,
            "subject": _subjects(block, at, by),
            "trace_id": block.texts(at.get("trace_id")),
            "span_id": block.texts(at.get("span_id")),
        }
        if "evaluator" in at:
            batch["evaluator"] = block.required_texts(at["evaluator"])
        for field in at.keys() & Agents._fields:
            batch[field] = block.texts(at[field])
        if "probe" in at and block.header[at["probe"]] == ORDER:
            batch["probe"] = list(self._swaps(batch))
        elif "probe" in at:
            batch["probe"] = each_distinct(block, [at["probe"]], optional.probe_of)
        if "side" in at:
            batch["side"] = optional.sides(block, at["side"], options)
        if not at.keys().isdisjoint(Measures._fields):
            batch["measures"] = optional.measures(block, at, context)
        if "confidence" in at:
            batch["confidence"] = each_distinct(block, [at["confidence"]], cells.as_number)
        if "judge_prompt" in at:
            batch["prompt"] = block.sparse_texts(at["judge_prompt"])
        return batch

    def _swaps(self, batch: Batch) -> Iterator[str | None]:
        """Mark as a swap each row whose two agents are not in the order that its case first had."""
        for case, first, second in zip(
            batch["case_id"], batch["agent_a"], batch["agent_b"], strict=True
        ):
            if self._first_order.setdefault((case, frozenset((first, second))), first) == first:
                yield None
            else:
                yield "swap-as-shown"

    def _errors(self, block: TableChunk, at: Mapping[str, int]) -> Sequence[str | None]:
        """Return each row's error: its own text, else the mark that it carries."""
        errors = block.sparse_texts(at.get("error"))
        if hollow := {text for text in set(errors) if text and not is_an_error(text)}:
            errors = [None if text in hollow else text for text in errors]
        for key, index in at.items():
            field = key.partition(" ")[0]
            marks = set()
            if field in VALUES:
                words = (word.strip() for word in block.words(index) if "#" in word or ":" in word)
                marks = set(filter(cells.is_error, words))
            elif field in MARKS:
                distinct = filter(None, set(block.texts(index)))
                marks = {t for t in distinct if not cells.is_blank(t) and MARKS[field](t)}
            if not marks:
                continue
            errors = list(errors)
            for offset, text in enumerate(block.texts(index)):
                if text in marks and errors[offset] is None:
                    errors[offset] = f"{block.header[index]} is {text}"
                    self._marked_rows.append(block.rows[offset])
                    self._marking[block.header[index]] = field
        return errors

    def _take_rulings(self, block: TableChunk, at: dict[str, int], by: dict[str, int]) -> None:
        """Add a ruling for each filled cell. One that a later run's row repeats counts once."""
        options = self._context.options
        verdict = next((at[f] for f in ("ruling", "label", "score", "passed") if f in at), None)
        fields = ("case_id", "evaluator", "trace_id", "span_id", "annotator", *Agents._fields)
        ids = [block.texts(at.get(field)) for field in fields]
        sides: Sequence[Side | None] = [None] * len(block.rows)
        if "side" in at:
            sides = optional.sides(block, at["side"], options)
        probes = block.texts(at.get("probe"))
        for offset, row in enumerate(zip(block.texts(verdict), *ids, strict=True)):
            text, case_id, evaluator, trace_id, span_id, annotator, agent, agent_a, agent_b = row
            label = None if cells.is_blank(text) else cells.label(text)
            is_probe = optional.probe_of(probes[offset]) and block.header[at["probe"]] != ORDER
            if not label or not case_id or is_probe or (row, sides[offset]) in self._ruled:
                continue
            self._ruled.add((row, sides[offset]))
            if is_missing_value(label, options.missing_values):
                continue
            number = cells.as_number(label)
            self._context.rulings.append(
                Ruling(
                    block.source.index, block.source.shown, block.rows[offset], case_id, evaluator,
                    trace_id, span_id, public_label(label) if options.omit_text else label, number,
                    annotator or OWNER, None, None, None, None, side=sides[offset], agent=agent,
                    agent_a=agent_a, agent_b=agent_b, marks=JudgeMarks(beside_verdict=True),
                )
            )  # fmt: skip


def _side_picked(winner: object, first: object, second: object) -> object:
    """Turn a winner that is given by its agent's name into A or B."""
    if winner is None or first == second:
        return winner
    return {cell_text(first): "A", cell_text(second): "B"}.get(cell_text(winner), winner)


def _subjects(
    block: TableChunk, at: Mapping[str, int], by: Mapping[str, int]
) -> Sequence[Subject | None]:
    if not by and at.keys().isdisjoint(Subject._fields):
        return [None] * len(block.rows)
    if at.keys().isdisjoint(Subject._fields):
        return list(each_distinct(block, list(by.values()), partial(_without_text, list(by))))
    read_flag = partial(cells.flag, column="has_counterexample")
    flags = each_distinct(block, [at.get("has_counterexample")], read_flag)
    metadata = each_distinct(block, list(by.values()), partial(_metadata, list(by)))
    texts = [block.texts(at.get(field)) for field in TEXT_FIELDS]
    return list(map(Subject._make, zip(*texts, flags, metadata, strict=True)))


def _without_text(fields: Iterable[str], *values: str | None) -> Subject:
    return Subject(metadata=_metadata(fields, *values))


def _metadata(fields: Iterable[str], *values: str | None) -> tuple[tuple[str, str], ...]:
    return tuple((name, value) for name, value in zip(fields, values, strict=True) if value)


def note_text_ids(block: TableChunk, at: Mapping[str, int], context: Context) -> None:
    """Take note of the ids that `text_ids` calls text, or that are what was judged."""
    cases = block.texts(at["case_id"])
    parts = [paths.steps_of(part)[-1] for part in block.header[at["case_id"]].split("+")]
    found: list[str | None] = []
    if any(names.has(part, _TEXT_WORDS) and not names.ends_with(part, names.ID) for part in parts):
        found += cases
    for field in at.keys() & {"input", "output", "claim"}:
        pairs = zip(cases, block.texts(at[field]), strict=True)
        found += [name for name, text in pairs if name == text]
    for field in ("case_id", "evaluator") if "text_ids" in at else ():
        pairs = zip(block.texts(at.get(field)), block.texts(at["text_ids"]), strict=True)
        found += [name for name, declared in pairs if declared and field in declared]
    for field in at.keys() & {"case_id", "evaluator", "agent"}:
        # A column of another name was not written to hold ids, and may hold prompts or questions.
        if header_key(block.header[at[field]]) not in JUDGMENT_FIELDS.names(field):
            found += [name for name in set(block.texts(at[field])) if name and reads_as_text(name)]
    for name in filter(None, found):
        context.text_ids.add(name)

"""Read a table of rulings, as a person types it or as the page or Label Studio saves it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Literal, NamedTuple

from evalarc_report.errors import advise
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Side, Subject
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import OWNER, JudgeMarks, Ruling, Split
from evalarc_report.model.verdict_labels import is_missing_value, label_key
from evalarc_report.readers import files, layout, ruled_cases
from evalarc_report.readers.context import Context, Judged
from evalarc_report.readers.files import TableChunk, cells, header_key, paths
from evalarc_report.readers.files.columns import texts_of
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.profile import Profile, profile_of, profiles_of
from evalarc_report.readers.ruling_columns import LAYOUT, RulingsSheet, Verdicts
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import label_studio

_BLOCKS_SAMPLED = 8
_JUDGES_VERDICTS = frozenset(
    name for field in layout.VALUES for name in layout.JUDGMENT_FIELDS.names(field)
)
_SAVED_BY_THE_PAGE = frozenset({"case_id", "label", "queue", "output_sha256"})
_SIDES: dict[str, Side] = {"before": "before", "old": "before", "after": "after", "new": "after"}
_TEST_SET = frozenset({"test", "holdout", "hold_out", "heldout", "held_out"})
# The page puts an apostrophe before any cell that a spreadsheet would take for a formula.
_ESCAPED = re.compile(r"'(?=\s*[=+\-@'\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


class Plan(NamedTuple):
    """How one table of rulings is read."""

    chosen: Mapping[str, str]
    """The fields whose column the user named, or was found by its values."""
    ids: ruled_cases.CaseIds
    verdicts: Verdicts
    headers: Sequence[frozenset[str]]
    """The header keys of each table of judgments."""
    is_copy: bool
    """Its rows are those of a table of judgments, and its rulings are the judge's column."""
    ignored: Sequence[str]
    """The judge's explanation, which in a table given as both is not a person's note."""

    def fields(self, block: TableChunk) -> dict[str, int]:
        """Return the column of each field but the case id and the ruling."""
        chosen = {**self.chosen, "case_id": "", "label": ""}
        taken = [paths.find(block.header, name) for name in (*self.verdicts, *self.ignored)]
        return LAYOUT.match(block, chosen, [index for index in taken if index is not None])


def read(sources: Sequence[Source], judged: Judged, context: Context) -> list[Ruling]:
    """Return every ruling, in the order of the files. A row with no label is left out."""
    options = context.options
    rulings: list[Ruling] = []
    for number, source in enumerate(sources):
        plan, blocks = planned(source, judged, context)
        blank, what = 0, "no label"
        for block in blocks:
            ruled = set()
            for offset, ruling in _rulings(block, plan, number, context):
                if is_missing_value(ruling.label, options.missing_values):
                    what = advise("no label or a `--missing-value`")
                else:
                    rulings.append(ruling)
                    ruled.add(offset)
            blank += len(block.rows) - len(ruled)
        if blank:
            rows = counted(blank, "row")
            context.warn(
                "rulings_blank", advise("{} has {} with {}, left out.", source.name, rows, what)
            )
    if options.omit_text:
        return [ruling._replace(label=public_label(ruling.label), note=None) for ruling in rulings]
    return rulings


def planned(source: Source, judged: Judged, context: Context) -> tuple[Plan, Iterator[TableChunk]]:
    """Decide from its first rows how to read a table. Return the plan and all the rows."""
    options = context.options
    blocks = files.read_blocks(source, LAYOUT.telling(options.last_label_columns), context)
    blocks = map(partial(label_studio.annotations, options=options), blocks)
    sample = list(islice(blocks, _BLOCKS_SAMPLED))
    block, profiles = sample[-1], _profiles(sample)
    headers = [_header(each, context) for each in judged.tables]
    chosen = _choices(block, options)
    ids = ruled_cases.find(sample, profiles, chosen.get("case_id"), judged, options)
    at = LAYOUT.match(block, {**chosen, "case_id": "", "label": ""})
    taken = {ids.column, *(block.header[index].strip() for index in at.values())}
    free = {name: profile for name, profile in profiles.items() if name not in taken}
    guessed = _fields_by_value(free, judged, {*at, *chosen})
    # A header such as `answer` is the output only if the judgments use it so.
    answer = header_key(options.last_columns.get("output", "answer"))
    used = any(answer in header and "output" not in header for header in headers)
    if used and "output" not in {*at, *chosen} and paths.find(block.header, answer) is not None:
        chosen["output"] = answer

    same_file = any(map(source.is_same_file, judged.tables))
    is_twin = same_file or _is_twin(source, judged.tables, context)
    theirs = _read_as_judgments(block, options) if is_twin else {}
    barred = [theirs[field] for field in layout.VALUES if field in theirs and same_file]
    shared = frozenset().union(*headers)
    sheet = RulingsSheet(block, ids.of(block), free, judged, shared, barred, options)
    if "label" in chosen:
        verdicts = sheet.chosen()
    else:
        verdicts = sheet.found(by_name=not label_studio.is_flat(block))
    keys = set(map(header_key, verdicts))
    copied = next((f for f in layout.VALUES if header_key(theirs.get(f, "")) in keys), None)
    if copied:
        _report_a_copy(source, copied, theirs[copied], same_file, context)

    found = [(f, name) for f, name in ({"case_id": ids.column} | guessed).items() if name]
    found += [(field, block.header[index]) for field, index in at.items()]
    LAYOUT.mention_names([*found, *(("label", name) for name in verdicts)], chosen, context)
    ignored = [theirs["explanation"]] if "explanation" in theirs else []
    plan = Plan(chosen | guessed, ids, verdicts, headers, bool(copied), ignored)
    return plan, chain(sample, blocks)


def _profiles(sample: Sequence[TableChunk]) -> dict[str, Profile]:
    """Profile the columns. People rule on few rows, so an empty sample is not the last word."""
    profiles = profiles_of(sample)
    for name, profile in profiles.items():
        if profile.kind == "empty":
            texts = [text for block in sample for text in texts_of(block, name)]
            profiles[name] = profile_of(profile.steps, texts)
    return profiles


def _choices(block: TableChunk, options: Options) -> dict[str, str]:
    """`--label-column` is meant for the user's own files, which may come with one from the page."""
    chosen = options.last_label_columns
    if not _SAVED_BY_THE_PAGE.issubset(map(header_key, block.header)):
        return chosen
    return {f: n for f, n in chosen.items() if not n or paths.find(block.header, n) is not None}


def _fields_by_value(
    profiles: Mapping[str, Profile], judged: Judged, settled: Iterable[str]
) -> dict[str, str]:
    """Find the one column that holds the judged evaluators, and the one that holds the agents."""
    found = {}
    for field, known in (("evaluator", judged.evaluators), ("agent", judged.agents)):
        fitting = [
            name
            for name, profile in profiles.items()
            if profile.kind == "labels"
            and 2 * len(known & profile.values.keys()) > len(profile.values)
            and not names.has(name, names.JUDGE | names.VERDICT | {"a", "b"})
        ]
        if len(known) > 1 and len(fitting) == 1 and field not in settled:
            found[field] = fitting[0]
    return found


def _header(source: Source, context: Context) -> frozenset[str]:
    if source.is_empty:
        return frozenset()
    return frozenset(files.peek_header(source, layout.known_headers(context.options)))


def _is_twin(source: Source, tables: Sequence[Source], context: Context) -> bool:
    """Whether a table of judgments has this file's rows, in any format and order.

    Where the rows have explanations, that table may have others besides.
    """
    header = _header(source, context)
    alike = [each for each in tables if _header(each, context) == header]
    if not alike:
        return False
    rows = _hashed_rows(source, context)
    if header.isdisjoint(layout.JUDGMENT_FIELDS.names("explanation")):
        return any(_hashed_rows(each, context, len(rows)) == rows for each in alike)
    return any(set(rows).issubset(_hashed_rows(each, context)) for each in alike)


def _hashed_rows(source: Source, context: Context, most: float = float("inf")) -> list[int]:
    """Hash each row, less what saving in another format changes. Stop past `most` rows."""
    rows = []
    for block in files.read_blocks(
        source, layout.known_headers(context.options), Context(context.options)
    ):
        keys = [header_key(name) for name in block.header]
        for texts in zip(*map(block.texts, range(len(keys))), strict=True):
            filled = [(key, text) for key, text in zip(keys, texts, strict=True) if text]
            rows.append(hash(frozenset((k, label_key(" ".join(t.split()))) for k, t in filled)))
        if len(rows) > most:
            break
    return sorted(rows)


def _read_as_judgments(block: TableChunk, options: Options) -> dict[str, str]:
    chosen = options.last_columns
    present = {f: "" if paths.find(block.header, n) is None else n for f, n in chosen.items()}
    return {
        f: block.header[i].strip() for f, i in layout.JUDGMENT_FIELDS.match(block, present).items()
    }


def _report_a_copy(
    source: Source, field: str, column: str, same_file: bool, context: Context
) -> None:
    """Refuse a column that is both the judge's verdict and the ruling, or warn of a copy of it.

    A copy may be innocent: a judge that is always right writes the very rows that its owner does.
    """
    found = f"the column {quoted(column)} is read both as the judge's verdict and as the ruling"
    fix = advise(
        "If it is the judge's, name the rulings with `--label-column label=HEADER`; if it holds "
        "the rulings, add `--column {}=` to keep it from the judge.",
        field,
    )
    if same_file:
        raise source.error("", found, fix)
    message = advise("{} has the same rows as the judgments, so {}. {}", source.name, found, fix)
    context.warn("rulings_copy_judgments", message)


def _marks(block: TableChunk, label: str, plan: Plan) -> list[JudgeMarks]:
    """Return what each row has of a judge's. A sheet with the judge's verdict beside has none."""
    keys, own = [header_key(name) for name in block.header], header_key(label)
    verdicts = _JUDGES_VERDICTS | {"judge_label", "judge_verdict", "judge_passed"}
    laid_out_alike = own in _JUDGES_VERDICTS and frozenset(keys) in plan.headers
    beside = verdicts.intersection(keys) - {own, "score" if own in _JUDGES_VERDICTS else own}
    if beside and not (plan.is_copy or laid_out_alike):
        return [JudgeMarks()] * len(block.rows)

    def column(*usual: str) -> Sequence[str | None]:
        return block.texts(next((keys.index(name) for name in usual if name in keys), None))

    runs = column(*layout.JUDGMENT_FIELDS.names("run_id")) if laid_out_alike else column()
    judges = column(
        *layout.JUDGMENT_FIELDS.names("judge"), *layout.JUDGMENT_FIELDS.names("judge_model")
    )
    reasons = column(*layout.JUDGMENT_FIELDS.names("explanation"), "note", "notes")
    return [
        JudgeMarks(plan.is_copy, run is not None, judge, reason)
        for run, judge, reason in zip(runs, judges, reasons, strict=True)
    ]


def _rulings(
    block: TableChunk, plan: Plan, file: int, context: Context
) -> Iterator[tuple[int, Ruling]]:
    """Yield each ruling, after the offset of its row in the block."""
    block = next(paths.with_named_columns([block], list(filter(None, plan.chosen.values()))))
    at = plan.fields(block)
    columns = {field: block.texts(at.get(field)) for field in LAYOUT.fields}
    columns["case_id"] = plan.ids.of(block)
    context.declare_provenance(columns["provenance"])
    sides = _sides(context.options)
    for name, roles in plan.verdicts.items():
        own = columns | {role: [value] * len(block.rows) for role, value in roles.items()}
        own["label"] = texts_of(block, name)
        if "queue" in at and "output_sha256" in at:
            own = {field: list(map(_unescaped, texts)) for field, texts in own.items()}
        marks = _marks(block, name, plan)
        for offset, label in enumerate(map(cells.label, own["label"])):
            if label is None:
                continue
            cell = {field: texts[offset] for field, texts in own.items()}
            try:
                number = cells.number(label, block.decimal_comma)
                queue = _queue(cell["queue"])
            except cells.CellError as error:
                raise block.error(offset, error.found, error.fix) from None
            if not cell["case_id"]:
                found = f"{plan.ids.column or 'the case id'} is empty"
                raise block.error(offset, found, "Fill it in, or remove the row.")
            yield offset, Ruling(
                file, block.source.shown, block.rows[offset], cell["case_id"], cell["evaluator"],
                cell["trace_id"], cell["span_id"], label, number, cell["annotator"] or OWNER,
                cells.failure_class(cell["failure_class"]), cell["note"], queue, _digest(cell),
                cell["output"], sides.get((cell["side"] or "").casefold()), _split(cell["split"]),
                marks[offset], False, cell["agent"], cell["agent_a"], cell["agent_b"],
            )  # fmt: skip


def _queue(text: str | None) -> Literal["random", "contested"] | None:
    if text is None:
        return None
    if text.casefold() not in ("random", "contested"):
        fix = "Write random or contested, or leave it empty."
        raise cells.CellError(f"queue is {quoted(text)}", fix)
    return "random" if text.casefold() == "random" else "contested"


def _digest(cell: Mapping[str, str | None]) -> str | None:
    if given := cell["output_sha256"]:
        return given.lower()
    if cell["output"] is None and None in (cell["output_a"], cell["output_b"]):
        return None
    subject = Subject(output=cell["output"], output_a=cell["output_a"], output_b=cell["output_b"])
    return subject.digest()


def _sides(options: Options) -> dict[str, Side]:
    if options.names is None:
        return _SIDES
    old, new = (name.strip().casefold() for name in options.names)
    return {**_SIDES, old: "before", new: "after", "before": "before", "after": "after"}


def _split(text: str | None) -> Split | None:
    """Any set but the test set, such as `train`, may be looked at."""
    if text is None:
        return None
    return "test" if header_key(text) in _TEST_SET else "dev"


def _unescaped(text: str | None) -> str | None:
    return text[1:].strip() if text and _ESCAPED.match(text) else text

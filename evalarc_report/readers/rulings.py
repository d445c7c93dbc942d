"""Read a table of rulings, as a person types it or as the page or Label Studio saves it."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from evalarc_report.errors import advise
from evalarc_report.formatting import counted, quoted
from evalarc_report.model.ids import public_label
from evalarc_report.model.judgment import Agents, Side, Subject
from evalarc_report.model.layout import PERSON, Layout, ReadColumn
from evalarc_report.model.options import Options
from evalarc_report.model.ruling import OWNER, JudgeMarks, Ruling, Split
from evalarc_report.model.verdict_labels import is_missing_value, label_key
from evalarc_report.readers import files
from evalarc_report.readers.context import Context, JudgedInputs
from evalarc_report.readers.files import cells, header_key, paths
from evalarc_report.readers.files.columns import VERDICT_HEADERS, headers_at
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.fields import JUDGMENT_FIELDS, VALUES
from evalarc_report.readers.layout.patterns import Roles
from evalarc_report.readers.layout.profile import Profile, profile_of
from evalarc_report.readers.layout.sample import FirstRows, header_of, known_headers
from evalarc_report.readers.ruling_columns import LAYOUT, RulingsSheet, cases_of
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools import label_studio

_SAVED_BY_THE_PAGE = frozenset({"case_id", "label", "queue", "output_sha256"})
_SIDES: dict[str, Side] = {"before": "before", "old": "before", "after": "after", "new": "after"}
_TEST_SET = frozenset({"test", "holdout", "hold_out", "heldout", "held_out"})
_FINAL_WORDS = {
    **dict.fromkeys(("true", "yes", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "0", "0.0"), False),
}
# The page puts an apostrophe before any cell that a spreadsheet would take for a formula.
_ESCAPED = re.compile(r"'(?=\s*[=+\-@'\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")


class RulingsTable(NamedTuple):
    """A table of rulings, and what its columns mean."""

    rows: FirstRows
    case_ids: list[str | None]
    columns: Mapping[str, str]
    """The column of each field but the ruling."""
    verdicts: Roles
    """Each column of rulings, with the evaluator, agent or annotator that it stands for."""
    is_laid_out_alike: bool
    """A table of judgments has the same columns."""
    is_copy: bool
    """Its rows are those of a table of judgments, and its rulings are the judge's column."""


def read(sources: Sequence[Source], judged: JudgedInputs, context: Context) -> list[Ruling]:
    """Return every ruling, in the order of the files. A row with no label is left out."""
    options = context.options
    rulings: list[Ruling] = []
    for number, source in enumerate(sources):
        itself = next((each for each in judged.tables if source.is_same_file(each)), None)
        if itself and _has_rows_of_people(itself.layout) and not options.label_columns:
            rulings += [r._replace(file=number) for r in context.rulings if r.shown == itself.shown]
            continue
        table, what, ruled = table_of(source, judged, context), "no label", set()
        for offset, ruling in _rulings(table, number, context):
            if is_missing_value(ruling.label, options.missing_values):
                what = advise("no label or a `--missing-value`")
            else:
                rulings.append(ruling)
                ruled.add(offset)
        if blank := len(table.case_ids) - len(ruled):
            message = f"{source.name} has {counted(blank, 'row')} with " + what + ", left out."
            context.warn("rulings_blank", message)
    if options.omit_text:
        return [ruling._replace(label=public_label(ruling.label), note=None) for ruling in rulings]
    return rulings


def _has_rows_of_people(layout: Layout | None) -> bool:
    return layout is not None and any(PERSON in each.values() for each in layout.meanings.values())


def table_of(source: Source, judged: JudgedInputs, context: Context) -> RulingsTable:
    """Read a table of rulings and decide what its columns mean. Ask where that is in doubt."""
    options = context.options
    headers = {each: header_of(each, options) for each in judged.tables if not each.is_empty}
    twin = _twin(source, headers, options)
    same_file = twin is not None and source.is_same_file(twin)
    theirs = twin.layout if twin and twin.layout else Layout(columns=[])
    known = known_headers(options) if twin else LAYOUT.telling(options.last_label_columns)
    blocks = files.read_blocks(source, known, context, theirs.rows)
    rows = FirstRows([label_studio.annotations(block, options) for block in blocks])
    block, chosen = rows.blocks[-1], _choices(rows, options)

    columns = _named_columns(rows, chosen, theirs, headers.values(), options)
    id_column: str | None
    if same_file and "case_id" not in chosen and theirs.columns:
        (id_column,) = theirs.names_of("case_id")
        case_ids = rows.texts(id_column)
    else:
        id_column, case_ids = cases_of(rows, chosen.get("case_id"), judged, options)
    if id_column:
        columns = {"case_id": id_column, **columns}
    free = {name: _profile(rows, name) for name in rows.profiles if name not in columns.values()}
    columns |= _columns_by_value(free, judged, {*columns, *chosen})

    barred = theirs.names_of(*VALUES) if same_file else []
    shared = frozenset().union(*headers.values())
    sheet = RulingsSheet(rows, case_ids, free, judged, shared, barred, options)
    verdicts = {each.name: each.roles for each in theirs.columns if each.field == "ruling"}
    if "label" in chosen:
        verdicts = sheet.chosen()
    elif not (same_file and verdicts):
        verdicts = sheet.found(by_name=not label_studio.is_flat(block))
    keys = set(map(header_key, verdicts))
    copied = [c for c in theirs.columns if c.field in VALUES and header_key(c.name) in keys]
    if copied:
        _report_a_copy(source, copied[0], same_file, context)
    used = [*columns.items(), *(("label", name) for name in verdicts)]
    header = list(map(header_key, block.header))
    for field, name in used:
        namesakes = [index for index, key in enumerate(header) if key == header_key(name)]
        if len(namesakes) > 1 and field not in {*chosen, *LAYOUT.optional}:
            raise LAYOUT.ambiguous(block, field, namesakes)
    LAYOUT.mention(used, chosen, context)
    is_alike = frozenset(header) in headers.values()
    return RulingsTable(rows, case_ids, columns, verdicts, is_alike, bool(copied))


def _choices(rows: FirstRows, options: Options) -> dict[str, str]:
    """Return the `--label-column`s that apply. A file that the page saved may lack them."""
    chosen, block = options.last_label_columns, rows.blocks[-1]
    lacking = [field for field, name in chosen.items() if name and not rows.has(name)]
    if _SAVED_BY_THE_PAGE.issubset(map(header_key, block.header)):
        return {field: name for field, name in chosen.items() if field not in lacking}
    for field in lacking:
        if field != "label":
            raise LAYOUT.missing(block, field, quoted(chosen[field]))
    return chosen


def _named_columns(
    rows: FirstRows,
    chosen: Mapping[str, str],
    theirs: Layout,
    headers: Iterable[frozenset[str]],
    options: Options,
) -> dict[str, str]:
    """Find the fields that a flag, a usual name or the table's layout as judgments gives."""
    block = rows.blocks[-1]
    named = (*chosen.values(), *theirs.names_of("explanation"))
    taken = [paths.find(block.header, name) for name in named]
    unasked = dict.fromkeys(("case_id", "label", *chosen), "")
    at = LAYOUT.match(block, unasked, [index for index in taken if index is not None])
    narrowing = ("evaluator", *Agents._fields)
    columns = {c.field: c.name for c in theirs.columns if c.field in narrowing and not c.roles}
    # A header such as `answer` is the output only if the judgments use it so.
    answer = options.last_columns.get("output", "answer")
    is_their_output = any(header_key(answer) in each and "output" not in each for each in headers)
    if is_their_output and rows.has(answer):
        columns["output"] = answer
    columns |= headers_at(block, at)
    # `final` may also head the agreed verdict, so it is a mark only beside a column of rulings.
    has_label = "label" in chosen or any(map(rows.has, LAYOUT.names("label")))
    marks = {text.casefold() for text in rows.texts(columns.get("final")) if text}
    if not has_label or (marks and marks.isdisjoint(_FINAL_WORDS)):
        columns.pop("final", None)
    columns |= chosen
    return {f: name for f, name in columns.items() if name and f not in ("case_id", "label")}


def _profile(rows: FirstRows, name: str) -> Profile:
    """Profile a column. People rule on few rows, so an empty sample is not the last word."""
    profile = rows.profiles[name]
    return profile_of(profile.steps, rows.texts(name)) if profile.kind == "empty" else profile


def _columns_by_value(
    profiles: Mapping[str, Profile], judged: JudgedInputs, settled: Collection[str]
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


def _twin(
    source: Source, tables: Mapping[Source, frozenset[str]], options: Options
) -> Source | None:
    """Return the table of judgments that has this file's rows, in any format and order.

    Where the rows have explanations, that table may have others besides.
    """
    for table in sorted(tables, key=lambda each: not source.is_same_file(each)):
        if table.sha256 == source.sha256:
            return table
    if not tables or source.is_empty:
        return None
    header = header_of(source, options)
    alike = [table for table, theirs in tables.items() if header and theirs == header]
    rows = _hashed_rows(source, options) if alike else []
    for table in alike:
        if tables[table].isdisjoint(JUDGMENT_FIELDS.names("explanation")):
            if _hashed_rows(table, options, len(rows)) == rows:
                return table
        elif set(rows).issubset(_hashed_rows(table, options)):
            return table
    return None


def _hashed_rows(source: Source, options: Options, most: float = float("inf")) -> list[int]:
    """Hash each row, less what saving in another format changes. Stop past `most` rows."""
    rows = []
    for block in files.read_blocks(source, known_headers(options), Context(options)):
        keys = [header_key(name) for name in block.header]
        for texts in zip(*map(block.texts, range(len(keys))), strict=True):
            filled = [(key, text) for key, text in zip(keys, texts, strict=True) if text]
            rows.append(hash(frozenset((k, label_key(" ".join(t.split()))) for k, t in filled)))
        if len(rows) > most:
            break
    return sorted(rows)


def _report_a_copy(source: Source, column: ReadColumn, same_file: bool, context: Context) -> None:
    """Refuse a column that is both the judge's verdict and the ruling, or warn of a copy of it.

    A copy may be innocent: a judge that is always right writes the very rows that its owner does.
    """
    name = quoted(column.name)
    found = f"the column {name} is read both as the judge's verdict and as the ruling"
    fix = advise(
        "If it is the judge's, name the rulings with `--label-column label=HEADER`; if it holds "
        "the rulings, add `--column {}=` to keep it from the judge.",
        column.field,
    )
    if same_file:
        raise source.error("", found, fix)
    message = f"{source.name} has the same rows as the judgments, so {found}. " + fix
    context.warn("rulings_copy_judgments", message)


def _marks(table: RulingsTable, label: str) -> list[JudgeMarks]:
    """Return what each row has of a judge's. A sheet with the judge's verdict beside has none."""
    keys, own = set(map(header_key, table.rows.profiles)), header_key(label)
    verdicts = VERDICT_HEADERS | {"judge_label", "judge_verdict", "judge_passed"}
    is_alike = table.is_laid_out_alike and own in VERDICT_HEADERS
    beside = (verdicts & keys) - {own}
    if own in VERDICT_HEADERS:
        beside -= {"score"}
    if beside and not (table.is_copy or is_alike):
        return [JudgeMarks(beside_verdict=True)] * len(table.case_ids)

    def column(*usual: str) -> Sequence[str | None]:
        return table.rows.texts(next((name for name in usual if name in keys), None))

    runs = column(*JUDGMENT_FIELDS.names("run_id")) if is_alike else column()
    judges = column(*JUDGMENT_FIELDS.names("judge", "judge_model"))
    reasons = column(*JUDGMENT_FIELDS.names("explanation"), "note", "notes")
    return [
        JudgeMarks(table.is_copy, run is not None, judge, reason)
        for run, judge, reason in zip(runs, judges, reasons, strict=True)
    ]


def _rulings(table: RulingsTable, file: int, context: Context) -> Iterator[tuple[int, Ruling]]:
    """Yield each ruling, after the offset of its row."""
    columns = {field: table.rows.texts(table.columns.get(field)) for field in LAYOUT.fields}
    places = [(block, offset) for block in table.rows.blocks for offset in range(len(block.rows))]
    context.declare_provenance(columns["provenance"])
    sides, present = _sides(context.options), frozenset(table.columns)
    for name, roles in table.verdicts.items():
        own = columns | {role: [value] * len(places) for role, value in roles.items()}
        own |= {"case_id": table.case_ids, "label": table.rows.texts(name)}
        if table.columns.keys() >= {"queue", "output_sha256"}:
            own = {field: list(map(_unescaped, texts)) for field, texts in own.items()}
        marks = _marks(table, name)
        for index, label in enumerate(map(cells.label, own["label"])):
            if label is None:
                continue
            block, offset = places[index]
            cell = {field: texts[index] for field, texts in own.items()}
            try:
                number = cells.number(label, block.decimal_comma)
                queue, final = _queue(cell["queue"]), _is_final(cell["final"])
            except cells.CellError as error:
                raise block.error(offset, error.found, error.fix) from None
            if not cell["case_id"]:
                found = f"{table.columns.get('case_id')} is empty"
                raise block.error(offset, found, "Fill it in, or remove the row.")
            agent = cell["agent"]
            if (cell["side"] or "").casefold() in context.side_names:
                agent = cell["side"]
            yield index, Ruling(
                file, block.source.shown, block.rows[offset], cell["case_id"], cell["evaluator"],
                cell["trace_id"], cell["span_id"], label, number, cell["annotator"] or OWNER,
                cells.failure_class(cell["failure_class"]), cell["note"], queue, _digest(cell),
                cell["output"], sides.get((cell["side"] or "").casefold()), _split(cell["split"]),
                marks[index], False, agent, cell["agent_a"], cell["agent_b"], final,
                present,
            )  # fmt: skip


def _queue(text: str | None) -> Literal["random", "contested"] | None:
    if text is None:
        return None
    if text.casefold() not in ("random", "contested"):
        fix = "Write random or contested, or leave it empty."
        raise cells.CellError(f"queue is {quoted(text)}", fix)
    return "random" if text.casefold() == "random" else "contested"


def _is_final(text: str | None) -> bool:
    if text is None or cells.is_blank(text):
        return False
    if text.casefold() not in _FINAL_WORDS:
        fix = advise(
            "Write true for a ruling that decides its case, or leave it empty. If the column "
            "means something else, add `--label-column final=`."
        )
        raise cells.CellError(f"final is {quoted(text)}", fix)
    return _FINAL_WORDS[text.casefold()]


def _digest(cell: Mapping[str, str | None]) -> str | None:
    if given := cell["output_sha256"]:
        return given.lower()
    if cell["output"] is None and None in (cell["output_a"], cell["output_b"]):
        return None
    subject = Subject(output=cell["output"], output_a=cell["output_a"], output_b=cell["output_b"])
    return subject.digest()


def _sides(options: Options) -> dict[str, Side]:
    if options.names is None or len(options.names) > 2:
        return _SIDES
    old, new = (name.strip().casefold() for name in options.names)
    return {**_SIDES, old: "before", new: "after", "before": "before", "after": "after"}


def _split(text: str | None) -> Split | None:
    """Return the set that a ruling is in. Any but the test set, such as `train`, is `dev`."""
    if text is None:
        return None
    return "test" if header_key(text) in _TEST_SET else "dev"


def _unescaped(text: str | None) -> str | None:
    return text[1:].strip() if text and _ESCAPED.match(text) else text

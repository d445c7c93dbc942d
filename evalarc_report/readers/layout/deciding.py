"""Decide the layout of some tables: from the flags, then a tool's layout, names, and values."""

from collections.abc import Collection, Sequence

from evalarc_report.errors import advise
from evalarc_report.formatting import quoted
from evalarc_report.model.layout import Layout
from evalarc_report.model.options import Options, column_pairs
from evalarc_report.readers import files, jsondata
from evalarc_report.readers.files import header_key, records
from evalarc_report.readers.layout import beside, claims, documented, marks, repeats, verdicts
from evalarc_report.readers.layout.draft import Draft, take_flags, take_tool
from evalarc_report.readers.layout.fields import VALUES
from evalarc_report.readers.layout.patterns import ROLES, split_roles, split_rows
from evalarc_report.readers.layout.profile import VERDICT_KINDS
from evalarc_report.readers.layout.sample import header_of, known_headers, sample_of
from evalarc_report.readers.layout.tools import ToolLayout, tools_with
from evalarc_report.readers.source import Source

_MOST_VALUES_TO_SLICE_BY = 30
# What `judge` writes about itself, and what data frames add.
_BOOKKEEPING = frozenset({"configured_model", "model_source", "index", "unnamed:_0"})


def start(sources: Sequence[Source], options: Options, among_others: bool = False) -> Draft:
    """Find the rows of these tables, and look for their verdicts. Nothing else is guessed yet."""
    for tool in [*tools_of(sources[0], options), None]:
        path = tool.rows if tool and tool.rows else _rows(sources[0], options)
        draft = Draft(sample_of(sources, path, options), options, tool)
        find_verdicts(draft, among_others)
        if draft.verdicts or (draft.found and tool):
            return draft
    if options.rows is not None:
        return draft
    # The judgments may lie one level further in, even where the rows seem to have verdicts.
    for name, inside in verdicts.lists_of_judgments(draft, is_the_only_hope=not draft.found):
        sample = sample_of(sources, ".".join(filter(None, [path, name])), options)
        inner = Draft(sample, options, None)
        find_verdicts(inner, among_others, outer=draft.sample.profiles.keys() - inside)
        return inner
    return draft


def find_verdicts(draft: Draft, among_others: bool, outer: Collection[str] = ()) -> None:
    """Look for the verdicts in a new draft. `outer` has the columns of the objects around a row."""
    take_flags(draft)
    _take_keys(draft, draft.sample.rows or "")
    if draft.tool is not None:
        take_tool(draft, draft.tool)
    documented.take_columns(draft, among_others)
    if not draft.verdicts:
        draft.found = verdicts.find(draft, outer)


def _take_keys(draft: Draft, path: str) -> None:
    """Settle each field that the path to the rows names, as `results.{agent}` does."""
    for role in ("case_id", *ROLES):
        if f"{{{role}}}" in path and draft.is_open(role):
            draft.take(role, role)
            draft.settled.add(role)
    if path.endswith("{group}.{id}") and draft.is_open("case_id"):
        # In `{"q1": {"tone": ...}}` the outer key is the case, since it has the more values.
        outer, inner = map(draft.sample.profiles.get, ("group", "id"))
        if outer and inner and len(outer.values) > len(inner.values):
            draft.take("case_id", "group")
            draft.settled.add("case_id")


def tools_of(source: Source, options: Options) -> list[ToolLayout]:
    """List the tools whose layout the file may have. Flags for the case or verdict win."""
    if options.run_columns or options.rows or any(map(options.columns.get, ("case_id", *VALUES))):
        return []
    source.read_with(options)
    keys = set(header_of(source, options))
    if records.is_json(source):
        keys.update(map(header_key, jsondata.top_keys(source)))
    return tools_with(keys)


def _rows(source: Source, options: Options) -> str | None:
    """Return the path to the rows: as a pattern or `--rows` gives it, or else as it is found."""
    for _, text in column_pairs(options.columns):
        name, _ = split_roles(text)
        if path := split_rows(name)[0]:
            return path
    source.read_with(options)
    records.require_rows(source)
    return options.rows or files.rows_found(source, known_headers(options))


def finish(draft: Draft, comparing: bool) -> Layout:
    """Decide the rest. Where the table could be meant in several ways, raise the question."""
    if draft.found:
        claims.take(draft, draft.found)
    elif not draft.verdicts:
        if draft.name_of("case_id") and draft.name_of("error") and all(draft.texts("error")):
            # Every judgment so far has failed, and so has an error and no verdict.
            return _layout(draft)
        raise claims.none_found(draft)
    elif draft.settled.isdisjoint(VALUES):
        claims.settle_rival(draft)
        claims.mention_weak_verdict(draft)
    claims.part_lists(draft)
    beside.take_rulings(draft)
    beside.take_explanations(draft)
    beside.take_pair(draft)
    beside.take_outputs(draft)
    if not draft.is_documented:
        beside.take_texts(draft)
    beside.drop_totals(draft)
    beside.take_people(draft)
    beside.take_case(draft)
    if draft.name_of("case_id") is None:
        fix = advise("Leave out `--column case_id=`, or name one with `--column case_id=HEADER`.")
        raise draft.sample.source.error("", "no column is left to name the case", fix)
    marks.take_marks(draft)
    repeats.tell_rows_apart(draft, comparing)
    _require_a_case_for_each_verdict(draft)
    return _layout(draft)


def _require_a_case_for_each_verdict(draft: Draft) -> None:
    """Refuse a `case_id` whose roles leave some of the verdicts without a case."""
    cases = [each for each in draft.columns if each.field == "case_id"]
    for verdict in draft.verdicts:
        if not any(each.roles.items() <= verdict.roles.items() for each in cases):
            found = f"{quoted(cases[0].typed)} names no case for {quoted(verdict.name)}"
            fix = advise("Give just the column, as in `--column case_id=HEADER`.")
            raise draft.sample.source.error("", found, fix)


def _layout(draft: Draft) -> Layout:
    draft.drop("reply")
    slices = []
    for profile in draft.unread(*VERDICT_KINDS):
        is_few = 1 < len(profile.values) <= _MOST_VALUES_TO_SLICE_BY
        recurs = 2 * len(profile.values) <= len(draft.sample.files)
        describes_cases = not profile.is_list and profile.key not in _BOOKKEEPING
        if is_few and recurs and describes_cases:
            slices.append(profile.name)
    beside.take_confidence(draft)
    return Layout(
        rows=draft.sample.rows,
        columns=draft.columns,
        meanings=draft.meanings,
        tool=draft.tool.title if draft.tool else None,
        slices=slices,
        warnings=draft.warnings,
    )

"""Decide the layout of some tables: from the flags, then a tool's layout, names, and values."""

from collections.abc import Collection, Sequence

from evalarc_report.errors import advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.layout import Layout
from evalarc_report.model.options import Options, column_pairs
from evalarc_report.readers import files, jsondata
from evalarc_report.readers.files import header_key, paths, records
from evalarc_report.readers.layout import (
    beside,
    claims,
    documented,
    headers,
    marks,
    names,
    patterns,
    repeats,
    rows,
    tools,
    verdicts,
)
from evalarc_report.readers.layout.draft import Draft, take_flags, take_tool
from evalarc_report.readers.layout.fields import VALUES
from evalarc_report.readers.layout.profile import VERDICT_KINDS, Profile, profiles_in
from evalarc_report.readers.layout.sample import FirstRows, header_of, known_headers, sample_of
from evalarc_report.readers.source import Source

_MOST_VALUES_TO_SLICE_BY = 30
# What `judge` writes about itself, and what data frames add.
_BOOKKEEPING = frozenset({"configured_model", "model_source", "index", "unnamed:_0"})


def start(sources: Sequence[Source], options: Options, among_others: bool = False) -> Draft:
    """Find the rows of these tables, and look for their verdicts. Nothing else is guessed yet."""
    for tool in tools_of(sources[0], options):
        sample = sample_of(sources, tool.rows or _rows(sources[0], options), options)
        draft = start_from(sample, options, tool, among_others)
        if draft.verdicts or draft.found:
            return draft
    sample = sample_of(sources, _rows(sources[0], options), options)
    draft = start_from(sample, options, None, among_others)
    if draft.verdicts or options.rows is not None:
        return draft
    for profile in draft.unread("objects"):
        inside = _inside(sample, profile)
        if _holds_judgments(profile, inside, is_the_only_hope=not draft.found):
            path = ".".join(filter(None, [sample.rows, profile.name]))
            outer = sample.profiles.keys() - {each.name.partition(".")[2] for each in inside}
            return start_from(sample_of(sources, path, options), options, None, among_others, outer)
    return draft


def start_from(
    sample: FirstRows,
    options: Options,
    tool: tools.ToolLayout | None,
    among_others: bool,
    outer: Collection[str] = (),
) -> Draft:
    """Look for the verdicts in these rows. `outer` has the columns of the objects around them."""
    draft = Draft(sample, options, tool)
    take_flags(draft)
    if sample.rows is not None:
        for role in ("case_id", *patterns.ROLES):
            if f"{{{role}}}" in sample.rows and draft.is_open(role):
                draft.take(role, role)
                draft.settled.add(role)
        # In `{"q1": {"tone": ...}}` the outer key is the case, since it has the more values.
        keys = [each for each in map(sample.profiles.get, ("group", "id")) if each]
        is_keyed = sample.rows.endswith("{group}.{id}") and len(keys) == 2
        if is_keyed and len(keys[0].values) > len(keys[1].values) and draft.is_open("case_id"):
            draft.take("case_id", "group")
            draft.settled.add("case_id")
    if tool is not None:
        take_tool(draft, tool)
    documented.take_columns(draft, among_others)
    if not draft.verdicts:
        draft.found = verdicts.find(draft, outer)
    return draft


def tools_of(source: Source, options: Options) -> list[tools.ToolLayout]:
    """List the tools whose layout the file may have. Flags for the case or verdict win."""
    if options.run_columns or options.rows or any(map(options.columns.get, ("case_id", *VALUES))):
        return []
    source.read_with(options)
    keys = set(header_of(source, options))
    if records.is_json(source):
        keys.update(map(header_key, jsondata.top_keys(source)))
    return tools.tools_with(keys)


def _rows(source: Source, options: Options) -> str | None:
    """Return the path to the rows: as a pattern or `--rows` gives it, or else as it is found."""
    for _, text in column_pairs(options.columns):
        name, _ = patterns.split_roles(text)
        if path := patterns.split_rows(name)[0]:
            return path
    source.read_with(options)
    records.require_rows(source)
    return options.rows or files.rows_found(source, known_headers(options))


def _inside(sample: FirstRows, profile: Profile) -> list[Profile]:
    """Profile the objects in a column of lists."""
    lists = map(paths.opened, sample.cells(profile.name)[:50])
    items = [item for each in lists if isinstance(each, list) for item in each]
    return list(profiles_in(("item",), items))[1:]


def _holds_judgments(outer: Profile, inside: Sequence[Profile], is_the_only_hope: bool) -> bool:
    """Whether a list of objects holds judgments. Retrieved passages have scores, but no reasons."""
    if not any(map(verdicts.is_likely, inside)):
        return False
    is_explained = any(names.has(each.name, names.EXPLANATION) for each in inside)
    singular = outer.steps[-1].removesuffix("s")
    is_named = names.has(singular, names.VERDICT | names.JUDGE | names.EVALUATOR | names.RUN)
    return is_the_only_hope or is_explained or is_named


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
        _mention_weak_verdict(draft)
    claims.part_lists(draft)
    beside.take_rulings(draft)
    beside.take_explanations(draft)
    rows.take_pair(draft)
    headers.take_outputs(draft)
    if not draft.is_documented:
        rows.take_texts(draft)
    rows.drop_totals(draft)
    rows.take_people(draft)
    rows.take_case(draft)
    marks.take_marks(draft)
    repeats.tell_rows_apart(draft, comparing)
    return _layout(draft)


def _layout(draft: Draft) -> Layout:
    draft.drop("reply")
    slices = []
    for profile in draft.unread(*VERDICT_KINDS):
        is_few = 1 < len(profile.values) <= _MOST_VALUES_TO_SLICE_BY
        recurs = 2 * len(profile.values) <= len(draft.sample.files)
        describes_cases = not profile.is_list and header_key(profile.name) not in _BOOKKEEPING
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


def _mention_weak_verdict(draft: Draft) -> None:
    """Warn where a documented name gave the verdict, and the real one may lie unread."""
    taken = draft.verdict_profiles
    for profile in draft.unread("objects"):
        if _holds_judgments(profile, _inside(draft.sample, profile), is_the_only_hope=False):
            message = advise(
                "Each row holds more verdicts in {}, which were not read. If those are the "
                "judgments, lead `--rows` to them.", quoted(profile.name),
            )  # fmt: skip
            draft.warn("columns_unused", message)
    is_constant = all(len(set(draft.sample.texts(each.name)) - {None}) == 1 for each in taken)
    others = [p.name for p in draft.unread() if verdicts.is_possible(p) and len(p.values) > 1]
    options = draft.options
    has_bar = options.pass_at_least is not None or options.pass_at_most is not None
    is_success = len(taken) > 1 and header_key(taken[-1].name) == "success"
    if is_constant and others and len(draft.sample.files) > 3:
        message = advise(
            "The column {} has the same value on every row. Of the columns that were not read, "
            "these vary: {}. If one holds the verdict, name it with `--column score=HEADER`.",
            quoted(taken[0].name), listed(map(quoted, others)),
        )  # fmt: skip
        draft.warn("score_constant", message)
    elif is_success and not (has_bar or options.pass_labels):
        pairs = set(zip(draft.texts("passed"), draft.sample.texts(taken[0].name), strict=True))
        failing = {text for flag, text in pairs if flag and marks.MARKS["parse_ok"](flag)}
        if failing <= {None, "0", "0.0", "-1"} and len(taken[0].values.keys() - failing) > 1:
            message = advise(
                "The column 'success' gives the verdict, and is true wherever {} has a real "
                "value. If it says only that the call worked, add `--column passed=` "
                "`--column parse_ok=success`.", quoted(taken[0].name),
            )  # fmt: skip
            draft.warn("score_constant", message)

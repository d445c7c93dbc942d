"""Find what tells apart the rows that share a case.

Rows are repeats of the judge only if nothing else tells them apart.
"""

from collections import Counter
from typing import TypeAlias

from evalarc_report.errors import Choice, InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.base import grouped
from evalarc_report.model.layout import PERSON
from evalarc_report.readers.files import header_key, paths
from evalarc_report.readers.layout import headers, names
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.fields import JUDGE_FIELDS, TARGET_FIELDS
from evalarc_report.readers.layout.profile import VERDICT_KINDS, Profile, side_of

Groups: TypeAlias = list[list[int]]
"""The sample's rows that have the same target, for each target that has several."""

_FEWEST_GROUPS = 3


def tell_rows_apart(draft: Draft, comparing: bool) -> None:
    """Give a role to each column that differs among the rows of one case, or ask for it."""
    _take_names_in_lists(draft)
    _drop_a_run_that_is_none(draft)
    decided: set[str] = set()
    while found := _splitting_column(draft, decided):
        profile, groups = found
        decided.add(profile.name)
        _give_a_role(draft, profile, groups)
    _drop_a_run_that_is_none(draft)
    if not draft.is_documented:
        _take_named_columns(draft)
    if draft.name_of("agent_a") and draft.name_of("agent_b") and draft.is_open("probe"):
        _take_swapped_rows(draft)
    if not comparing:
        _part_different_answers(draft)


def _groups(draft: Draft, within_a_run: bool) -> Groups:
    columns = [draft.texts(field) for field in TARGET_FIELDS if draft.name_of(field)]
    if within_a_run:
        columns += [draft.texts("run_id"), list(draft.sample.files)]
    keys = list(zip(*columns, strict=True))
    groups: dict[object, list[int]] = {}
    for row in draft.judges_rows():
        groups.setdefault(keys[row], []).append(row)
    return [rows for rows in groups.values() if len(rows) > 1]


def _share_varying(draft: Draft, name: str | None, groups: Groups) -> float:
    texts = draft.sample.texts(name)
    varying = sum(len({texts[row] for row in rows} - {None}) > 1 for rows in groups)
    return varying / max(len(groups), 1)


def _drop_a_run_that_is_none(draft: Draft) -> None:
    """Drop a column such as `rep` that numbers the cases, none of which was judged twice."""
    name = draft.name_of("run_id")
    if name is None or "run_id" in draft.settled or len(set(draft.texts("run_id"))) < 2:
        return
    if draft.is_documented and "case_id" not in draft.settled and header_key(name) == "run_id":
        return
    if draft.sample.is_whole and not _groups(draft, within_a_run=False):
        draft.drop("run_id")


def _splitting_column(draft: Draft, decided: set[str]) -> tuple[Profile, Groups] | None:
    """Find the next column that is part of the study's design, and not part of a judgment."""
    varied = [p for p in draft.unread("names", *VERDICT_KINDS) if len(p.values) > 1]
    unread = [p for p in varied if not p.is_list and p.name not in {*decided, *draft.meanings}]
    if not unread:
        return None
    groups = _groups(draft, within_a_run=True)
    for profile in sorted(unread, key=lambda each: (each.role is None, len(each.values))):
        if groups and _is_by_design(draft, profile, groups):
            return profile, groups
    # Runs and files are repeats, unless each has an agent or a judge of its own.
    kinds = ("model", "agent")
    models = [each for each in unread if names.ends_with(each.name.removesuffix("_name"), kinds)]
    if not models:
        return None
    groups = _groups(draft, within_a_run=False)
    has_one_answer = draft.name_of("output") and not _answers_differ(draft, groups)
    if has_one_answer and not draft.is_open(*JUDGE_FIELDS):
        return None
    for profile in models:
        if _share_varying(draft, profile.name, groups) > 0.9:
            return profile, groups
    return None


def _is_by_design(draft: Draft, profile: Profile, groups: Groups) -> bool:
    """Whether every case has a row for each of the column's few values."""
    varying = _share_varying(draft, profile.name, groups)
    if profile.role is not None:
        return varying > 0.5
    if names.has(profile.name, names.VERDICT | names.MEASURE | names.EXPLANATION | names.OUTPUT):
        return False
    texts = draft.sample.texts(profile.name)
    even = sum(len(set(Counter(texts[row] for row in rows).values())) == 1 for rows in groups)
    is_few = len(profile.values) <= 2 * max(map(len, groups))
    is_usual = 2 * sum(map(len, groups)) >= len(texts) and len(groups) >= _FEWEST_GROUPS
    return varying > 0.9 and even > 0.9 * len(groups) and is_few and is_usual


def _answers_differ(draft: Draft, groups: Groups) -> bool:
    return _share_varying(draft, draft.name_of("output") or draft.name_of("claim"), groups) > 0.5


def _give_a_role(draft: Draft, profile: Profile, groups: Groups) -> None:
    name, differ = profile.name, _answers_differ(draft, groups)
    if draft.is_open("output") and not draft.is_documented:
        # The answer may have any name, such as `summary` or `code`.
        texts = [
            each.name
            for each in draft.unread("prose")
            if not names.has(each.name, names.OF_THE_CALL)
        ]
        differ = any(_share_varying(draft, text, groups) > 0.5 for text in texts)
    if draft.verdict_profiles[0].kind == "pair" and _take_order(draft, profile, groups):
        return
    role = profile.role
    if role == "agent" and not differ and names.has(name, ("model",)):
        # With the same answer in each row the models judged it. With none, nothing shows.
        if any(draft.texts("output")):
            role = "judge"
        elif draft.is_open(*JUDGE_FIELDS):
            role = None
    elif role is None or (role == "evaluator" and differ):
        role = headers.role_by_values(profile.values)
        if _share_varying(draft, draft.name_of("input"), groups) > 0.5:
            role = "case_id"
        elif profile.are_numbers or profile.kind == "names":
            role = role or "run_id"
        elif differ:
            role = "agent"
    if role is None and "run_id" not in draft.settled:
        found = f"each case has several rows, which differ in {draft.shown(name)}"
        raise draft.question(found, "What does that column tell apart?", _roles_for(draft, profile))
    if role and role != "run_id" and (draft.name_of(role) or role not in draft.settled):
        joined = _joined(draft, role, name)
        draft.drop(role)
        draft.take(role, joined)


def _joined(draft: Draft, field: str, name: str) -> str:
    return "+".join(filter(None, [draft.name_of(field), name]))


def _roles_for(draft: Draft, profile: Profile) -> list[Choice]:
    meanings = {**headers.MEANINGS, "case_id": "they are different cases, such as turns of a chat"}
    choices = []
    if people := list(filter(names.is_a_person, profile.values)):
        means = [f"{profile.name}:{value}={PERSON}" for value in people]
        choices.append(choice(f"{listed(map(quoted, people))} marks a person's label", means=means))
    for role, meaning in meanings.items():
        choices.append(choice(meaning, f"{role}={_joined(draft, role, profile.name)}"))
    return choices


def _take_order(draft: Draft, profile: Profile, groups: Groups) -> bool:
    """Take a column that says in which order a pair was shown. False if it is no such column."""
    name, texts = profile.name, draft.sample.texts(profile.name)
    values = list(dict.fromkeys(filter(None, texts)))
    is_named = names.has(" ".join([name, *values]), names.SWAPPED | {"order", "position"})
    if len(values) != 2 or not is_named or not draft.is_open("probe"):
        return False
    first, second = sorted(values, key=lambda v: names.has(v, names.SWAPPED | {"true", "1", "yes"}))
    verdicts = draft.sample.texts(draft.verdicts[0].name)
    by_order = [{texts[row]: verdicts[row] for row in rows} for rows in groups]
    probe = headers.swap_kind(name, [(each.get(first), each.get(second)) for each in by_order])
    if probe is None:
        choices = [
            choice(meaning, f"probe={name}", means=[f"probe:{first}=", f"probe:{second}={kind}"])
            for kind, meaning in headers.SWAP_MEANINGS.items()
        ]
        found = f"{quoted(name)} seems to say in which order the two answers were shown"
        raise draft.question(found, f"What do A and B mean where it is {quoted(second)}?", choices)
    draft.take("probe", name)
    draft.mean("probe", first, "")
    draft.mean("probe", second, probe)
    return True


def _take_swapped_rows(draft: Draft) -> None:
    """Read a case that has the same two agents in both orders as shown twice, to test for bias."""
    rows = set(zip(*map(draft.texts, ("case_id", "agent_a", "agent_b")), strict=True))
    turned = sum((case, second, first) in rows for case, first, second in rows if first != second)
    if 2 * turned > len(rows) and any(map(side_of, draft.verdict_profiles[0].values)):
        draft.take("probe", paths.ORDER)


def _take_named_columns(draft: Draft) -> None:
    """Take the agent and the judge by their headers, where each case has only one."""
    for profile in draft.unread("labels"):
        if None in draft.sample.texts(profile.name) or profile.is_list:
            continue
        if profile.names_the_agent and draft.is_open("agent", "agent_a"):
            draft.take("agent", profile.name)
        are_models = all(map(names.names_a_model, profile.values))
        if profile.role == "judge" and are_models and draft.is_open(*JUDGE_FIELDS):
            draft.take("judge", profile.name)


def _take_names_in_lists(draft: Draft) -> None:
    """Where a path leads through a list of objects, take what names its evaluators or judges."""
    parent = draft.verdicts[0].name.rpartition(".")[0]
    if parent not in draft.sample.profiles or draft.sample.profiles[parent].kind != "objects":
        return
    items = paths.structured(next(filter(None, draft.sample.cells(parent))))
    items = [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
    for key in items[0] if items else ():
        role = names.role_of(key)
        if role == "agent":
            role = "judge"
        differ = len({str(item.get(key)) for item in items}) > 1
        if role in ("evaluator", "judge") and differ and draft.is_open(role):
            draft.take(role, f"{parent}.{key}")


def _part_different_answers(draft: Draft) -> None:
    """Make a case of each answer, or ask: an agent's reruns are never repeats of the judge."""
    groups = _groups(draft, within_a_run=False)
    if not groups or draft.options.changed_outputs == "exclude" or "case_id" in draft.settled:
        return
    numbered = [each.name for each in draft.unread() if each.role == "run_id"]
    numbered = [name for name in numbered if _share_varying(draft, name, groups) == 1]
    run = draft.name_of("run_id") or next(iter(numbered), None)
    if run is None and draft.sample.has_several_files:
        run = paths.FILE
    own_case = _joined(draft, "case_id", run or paths.ROW)
    answer = draft.name_of("output") or draft.name_of("claim")
    if not (draft.is_documented or draft.sample.has_several_files):
        if _share_varying(draft, answer, groups) or not (run or _are_repeats(draft, groups)):
            draft.drop("case_id", "run_id")
            draft.take("case_id", own_case)
    elif _answers_differ(draft, groups) and len(groups) >= _FEWEST_GROUPS:
        raise _whose_answers(draft, groups, run)


def _whose_answers(draft: Draft, groups: Groups, run: str | None) -> InputError:
    """Make the error that asks why a case's answers differ: from run to run, or between files."""
    files = list(dict.fromkeys(draft.sample.files))
    by_file = len(files) > 1 and not _differ_within(draft, groups, paths.FILE)
    apart, no_runs = run, ["run_id="]
    if by_file and _differ_within(draft, groups, run):
        apart, no_runs = paths.FILE, []
    # With every row a case of its own, nothing would show the agents again.
    kept = [each.typed for each in draft.columns if each.field == "agent" and not each.roles]
    as_cases = (f"case_id={_joined(draft, 'case_id', apart or paths.ROW)}", *no_runs, *kept)
    choices = [
        choice("count each answer as a case of its own", *as_cases),
        choice("that column is not what was judged", "output=", "claim="),
    ]
    if apart and not kept:
        choices.insert(0, choice(headers.MEANINGS["agent"], f"agent={apart}", *no_runs))
    differ = f"differ in {quoted(draft.name_of('output') or draft.name_of('claim') or '')}"
    question = advise("`--changed-outputs exclude` leaves those cases out. Or choose:")
    if by_file:
        differ += " from file to file"
        question = "To see which of two versions is better, run evalarc-report compare. " + question
    found = (
        f"{len(groups):,} cases have several rows, and most of them {differ}: that is an agent "
        "rerun, and not a repeat of the judge"
    )
    return InputError(listed(files, 3), found, question, choices)


def _differ_within(draft: Draft, groups: Groups, name: str | None) -> bool:
    """Return whether a case's answers differ even among its rows with one value of this column."""
    texts = draft.sample.texts(name)
    parts = [part for rows in groups for part in grouped(rows, texts.__getitem__).values()]
    return _answers_differ(draft, [part for part in parts if len(part) > 1])


def _are_repeats(draft: Draft, groups: Groups) -> bool:
    """Whether the rows of a case are alike in all but the judgment, and every case has as many."""
    others = [
        each
        for each in draft.unread("prose", "labels")
        if not names.has(each.name, names.OF_THE_CALL)
    ]
    others = [each for each in others if not names.has(each.name, names.VERDICT)]
    if any(_share_varying(draft, each.name, groups) > 0.5 for each in others):
        return False
    _, count = Counter(map(len, groups)).most_common(1)[0]
    is_whole = 2 * sum(map(len, groups)) > len(draft.judges_rows()) or not draft.sample.is_whole
    return is_whole and 2 * count > len(groups)

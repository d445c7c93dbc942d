"""Find what names a case, and what tells apart the rows that share one.

Rows are repeats of the judge only if nothing else tells them apart.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from evalarc_report.errors import Choice, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.layout import PERSON, SKIP
from evalarc_report.readers.files import cells, documents, header_key, paths
from evalarc_report.readers.layout import headers, names
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.fields import JUDGE_FIELDS
from evalarc_report.readers.layout.profile import Profile, side_of
from evalarc_report.readers.layout.sample import FILE, ORDER, ROW

Groups: TypeAlias = list[list[int]]
"""The sample's rows that have the same target, for each target that has several."""

_TARGET = (
    "case_id", "evaluator", *JUDGE_FIELDS, "agent", "agent_a", "agent_b", "trace_id", "span_id",
    "probe", "side",
)  # fmt: skip
_SHORT_KINDS = ("labels", "names", "flag", "pair", "rating", "points", "share", "amount")
_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average", "avg", "overall")
_ROWS_OF_TOTALS = 8
_SIDE_IN_A_NAME = re.compile(r"(.*?[\W_]|.*[a-z](?=[A-B1-2]))([abAB12])")
_OF_PEOPLE = names.RATER | {"human", "person", "expert", "manual", "annotation"}
_FEWEST_GROUPS = 3


def take_texts(draft: Draft) -> None:
    """Find the input and the output, where the table was not made for us."""
    others = names.REFERENCE | names.EXPLANATION | names.JUDGE | names.MEASURE | names.ID
    for field, own in (("input", names.INPUT), ("output", names.OUTPUT)):
        texts = draft.unread("prose", "names", "labels")
        fitting = [
            p for p in texts if names.has(p.steps[-1], own) and not names.has(p.name, others)
        ]
        fitting = [each for each in fitting if not names.has(each.steps[-1], names.ATTRIBUTE)]
        if field == "output" and (len(fitting) > 1 or draft.name_of("output_a")):
            continue
        if fitting and draft.is_open(field):
            draft.take(field, max(fitting, key=lambda each: len(each.values)).name)


def take_pair(draft: Draft) -> None:
    """Where the judge picks one of two answers, find the two agents and what each wrote."""
    verdict = draft.profile(draft.verdicts[0].name)
    twins: dict[str, list[Profile]] = {}
    for profile in draft.unread("labels", "names", "prose"):
        if match := _SIDE_IN_A_NAME.fullmatch(profile.name):
            twins.setdefault(match[1], []).append(profile)
    for stem, pair in twins.items():
        if len(pair) != 2 or names.has(stem, names.EXPLANATION | names.JUDGE):
            continue
        pair.sort(key=lambda each: each.name.casefold())
        picks_by_name = not verdict.values.keys().isdisjoint(pair[0].values | pair[1].values)
        if (
            verdict.kind != "pair"
            and not picks_by_name
            and not names.has(verdict.name, names.PREFERENCE)
        ):
            return
        is_text = names.has(stem, names.OUTPUT) or "prose" in (pair[0].kind, pair[1].kind)
        field = "output" if is_text else "agent"
        if draft.is_open(f"{field}_a", f"{field}_b", field):
            draft.take(f"{field}_a", pair[0].name)
            draft.take(f"{field}_b", pair[1].name)


def drop_totals(draft: Draft) -> None:
    """Leave out the rows at the end that sum up the others. A case may be called `sum` too."""
    verdict = draft.sample.texts(draft.verdicts[0].name)
    name = draft.name_of("case_id") or next(iter(draft.sample.profiles))
    texts = draft.sample.texts(name)
    last = range(max(len(texts) - _ROWS_OF_TOTALS, 1), len(texts))
    totals = [row for row in last if (texts[row] or "").casefold().rstrip(":") in _TOTALS]
    if not totals or not draft.sample.is_whole or draft.sample.has_several_files:
        return
    above = [cells.number(t, True) or 0 for t in verdict[: totals[0]] if t and cells.is_number(t)]
    own = verdict[totals[0]]
    sums_up = cells.is_blank(own) or not draft.is_documented
    if above and own and cells.is_number(own):
        number = cells.number(own, True) or 0
        sums_up |= any(abs(number - each) < 0.05 for each in (sum(above), sum(above) / len(above)))
    called = f"A row near the end of the table is called {quoted(texts[totals[0]] or '')}"
    if not sums_up:
        flag = f"{name}:{texts[totals[0]]}={SKIP}"
        advice = advise("If it sums up the others, add `--value-means '{}'`.", flag)
        draft.warn("total_row", f"{called}, and was read as a case. " + advice)
        return
    for text in texts[totals[0] :]:
        if text not in texts[: totals[0]]:
            draft.mean(name, text or "", SKIP)
    draft.warn("total_row", f"{called}. It and the rows below it were left out.")


def take_case(draft: Draft) -> None:
    """Name each case by an id, else by its input, else by its row's number."""
    sample, rows = draft.sample, draft.judges_rows()

    def distinct(name: str | None) -> int:
        """Count a column's values; 0 if it has an empty cell, since that names no case."""
        texts = sample.texts(name)
        values = {texts[row] for row in rows}
        return 0 if None in values else len(values)

    if "case_id" in draft.settled and draft.name_of("case_id"):
        return
    taken = draft.name_of("case_id")
    if taken and documents.PARENT + taken in sample.profiles:
        if draft.options.rows is None:
            draft.drop("case_id")
            draft.take("case_id", documents.PARENT + taken)
            return
        message = advise(
            "Each row's own {} was read as the case. If the case is the object that holds the "
            "row, add `--column case_id={}`.", quoted(taken), documents.PARENT + taken,
        )  # fmt: skip
        draft.warn("columns_unused", message)
    if draft.is_documented:
        return
    ids = [each.name for each in draft.unread() if _is_an_id(each)]
    best = taken if distinct(taken) else max(ids, key=distinct, default=None)
    texts = [draft.name_of("input")]
    if texts == [None] and not distinct(best):
        texts = [each.name for each in draft.unread("prose", "names") if not _is_the_judges(each)]
    text = next((name for name in texts if distinct(name)), None)
    # An id that is new on every row names the call, where the inputs show what recurs.
    has_versions = sample.has_several_files or any(map(_names_the_agent, draft.unread("labels")))
    names_the_call = distinct(best) == len(rows) >= 2 * distinct(text) and has_versions
    draft.drop("case_id")
    if text and (names_the_call or distinct(best) < min(2, len(rows))):
        draft.take("case_id", f"#short({text})")
    elif best and distinct(best) >= min(2, len(rows)):
        draft.take("case_id", best)
    elif not sample.has_several_files:
        draft.take("case_id", ROW)
    else:
        choices = [
            choice("every file has the same cases, in the same order", f"case_id={ROW}"),
            choice("every file has cases of its own", f"case_id={FILE}+{ROW}"),
        ]
        raise draft.question("no column names the case", "Which rows are the same case?", choices)


def _is_an_id(profile: Profile) -> bool:
    last = profile.steps[-1]
    is_named = names.has(last, names.ID - {"no", "number"}) or names.ends_with(last, names.ID)
    others = names.AGENT | names.JUDGE | names.RATER | names.EVALUATOR | names.RUN
    return is_named and not names.has(last, others) and not profile.is_list


def _is_the_judges(profile: Profile) -> bool:
    own = names.EXPLANATION | names.JUDGE | names.RUN | names.MEASURE | {"raw"}
    return names.has(profile.name, own)


def _role_by_name(profile: Profile) -> str | None:
    """Tell a column's role from its header. A bare `model` may be the agent or the judge."""
    last = profile.steps[-1]
    if names.has(last, names.MEASURE - names.RUN) or names.ends_with(last, names.VERDICT):
        return None
    if names.has(last, names.RUN | {"sample", "iteration"}):
        return "run_id"
    if names.has(last, names.RATER | {"judge", "grader"}):
        return "judge"
    named = [word for word in names.words(last) if word not in ("name", "id", "used", "type")]
    if named and named[-1] in names.AGENT | {"version"}:
        return "judge" if names.has(last, {"evaluator", *names.JUDGE}) else "agent"
    if names.has(last, names.EVALUATOR) or names.words(last)[-1:] in (("key",), ("name",)):
        return "evaluator"
    if names.has(last, names.PART_OF_A_CASE):
        return "case_id"
    return None


def _names_the_agent(profile: Profile) -> bool:
    return _role_by_name(profile) == "agent" and len(profile.values) > 1


def take_people(draft: Draft) -> None:
    """Find a column that says who graded each row, where some were graded by people."""
    if (
        draft.options.judges
        or draft.options.seats
        or len(draft.judges_rows()) < len(draft.sample.files)
    ):
        return
    guessed = [
        c.name
        for c in draft.columns
        if c.field in ("judge", "evaluator") and c.field not in draft.settled
    ]
    unread = [each.name for each in draft.unread("labels") if _role_by_name(each) == "judge"]
    for name in [*guessed, *unread]:
        values = set(filter(None, draft.sample.texts(name)))
        people = {value for value in values if _is_a_person(value)}
        if name == draft.name_of("evaluator") and not any(map(names.names_a_model, values)):
            continue
        if people and people != values:
            for value in sorted(people):
                draft.mean(name, value, PERSON)
            draft.columns = [each for each in draft.columns if each.name != name]
            for field in ("judge", "annotator"):
                if draft.is_open(field):
                    draft.take(field, name)
            return


def _is_a_person(value: str) -> bool:
    return names.words(value)[:1] in [(word,) for word in _OF_PEOPLE] and not names.names_a_model(
        value
    )


def tell_rows_apart(draft: Draft, comparing: bool) -> None:
    """Give a role to each column that differs among the rows of one case, or ask for it."""
    _take_names_in_lists(draft)
    if "run_id" not in draft.settled and _is_no_run(draft):
        draft.drop("run_id")
    decided: set[str] = set()
    while found := _splitting_column(draft, decided):
        profile, groups = found
        decided.add(profile.name)
        _give_a_role(draft, profile, groups)
    if not draft.is_documented:
        _take_named_columns(draft)
    if draft.name_of("agent_a") and draft.name_of("agent_b") and draft.is_open("probe"):
        _take_swapped_rows(draft)
    if not comparing:
        _part_different_answers(draft)


def _groups(draft: Draft, within_a_run: bool) -> Groups:
    columns = [draft.texts(field) for field in _TARGET if draft.name_of(field)]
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


def _is_no_run(draft: Draft) -> bool:
    """Whether a column such as `rep` numbers the cases, none of which was judged twice."""
    name = draft.name_of("run_id")
    if name is None or (draft.is_documented and header_key(name) == "run_id"):
        return False
    varies = len(set(draft.texts("run_id"))) > 1
    return varies and draft.sample.is_whole and not _groups(draft, within_a_run=False)


def _splitting_column(draft: Draft, decided: set[str]) -> tuple[Profile, Groups] | None:
    """Find the next column that is part of the study's design, and not part of a judgment."""
    unread = [p for p in draft.unread(*_SHORT_KINDS) if p.name not in decided and len(p.values) > 1]
    unread = [p for p in unread if not p.is_list and p.name not in draft.meanings]
    if not unread:
        return None
    groups = _groups(draft, within_a_run=True)
    for profile in sorted(unread, key=lambda each: (_role_by_name(each) is None, len(each.values))):
        if groups and _is_by_design(draft, profile, groups):
            return profile, groups
    # Runs and files are repeats, unless each has an agent or a judge of its own.
    models = [
        each
        for each in unread
        if names.ends_with(each.name.removesuffix("_name"), ("model", "agent"))
    ]
    groups = _groups(draft, within_a_run=False) if models else []
    for profile in models:
        is_known = not draft.is_open(*JUDGE_FIELDS) and not _answers_differ(draft, groups)
        if _share_varying(draft, profile.name, groups) > 0.9 and not (
            is_known and draft.name_of("output")
        ):
            return profile, groups
    return None


def _is_by_design(draft: Draft, profile: Profile, groups: Groups) -> bool:
    """Whether every case has a row for each of the column's few values."""
    varying = _share_varying(draft, profile.name, groups)
    if _role_by_name(profile) is not None:
        return varying > 0.5
    if names.has(profile.name, names.VERDICT | names.MEASURE | names.EXPLANATION | names.OUTPUT):
        return False
    texts = draft.sample.texts(profile.name)
    even = sum(len(set(Counter(texts[row] for row in rows).values())) == 1 for rows in groups)
    is_few = len(profile.values) <= 2 * max(map(len, groups))
    is_usual = 2 * sum(map(len, groups)) >= len(texts) and len(groups) >= _FEWEST_GROUPS
    return varying > 0.9 and even > 0.9 * len(groups) and is_few and is_usual


def _answers_differ(draft: Draft, groups: Groups) -> bool:
    return _share_varying(draft, draft.name_of("output"), groups) > 0.5


def _give_a_role(draft: Draft, profile: Profile, groups: Groups) -> None:
    name, differ = profile.name, _answers_differ(draft, groups)
    if draft.profile(draft.verdicts[0].name).kind == "pair" and _take_order(draft, profile, groups):
        return
    role = _role_by_name(profile)
    if role == "agent" and not differ and names.has(name, ("model",)):
        # With the same answer in each row the models judged it. With none, nothing shows.
        if draft.name_of("output"):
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
    if role == "run_id" or (role in draft.settled and not draft.name_of(role or "")):
        return
    if role is None and "run_id" not in draft.settled:
        found = f"each case has several rows, which differ in {quoted(name)} ({profile.examples})"
        raise draft.question(found, "What does that column tell apart?", _roles_for(draft, profile))
    if role is not None:
        joined = _joined(draft, role, name)
        draft.drop(role)
        draft.take(role, joined)


def _joined(draft: Draft, field: str, name: str) -> str:
    return "+".join(filter(None, [draft.name_of(field), name]))


def _roles_for(draft: Draft, profile: Profile) -> list[Choice]:
    meanings = {**headers.MEANINGS, "case_id": "they are different cases, such as turns of a chat"}
    choices = [
        choice(m, f"{role}={_joined(draft, role, profile.name)}") for role, m in meanings.items()
    ]
    if people := list(filter(_is_a_person, profile.values)):
        flags = [word for v in people for word in ("--value-means", f"{profile.name}:{v}={PERSON}")]
        choices.insert(
            0, Choice(f"{listed(map(quoted, people))} marks a person's label", tuple(flags))
        )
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
        flags = ("--column", f"probe={name}", "--value-means", f"probe:{first}=", "--value-means")
        choices = [
            Choice(m, (*flags, f"probe:{second}={p}")) for p, m in headers.SWAP_MEANINGS.items()
        ]
        found = f"{quoted(name)} seems to say in which order the two answers were shown"
        raise draft.question(found, f"What do A and B mean where it is {quoted(second)}?", choices)
    draft.take("probe", name)
    draft.mean("probe", first, "")
    draft.mean("probe", second, probe)
    return True


def _take_swapped_rows(draft: Draft) -> None:
    """A case that has the same two agents in both orders was shown twice, to test for bias."""
    rows = set(zip(*map(draft.texts, ("case_id", "agent_a", "agent_b")), strict=True))
    turned = sum((case, second, first) in rows for case, first, second in rows if first != second)
    if 2 * turned > len(rows) and any(map(side_of, draft.profile(draft.verdicts[0].name).values)):
        draft.take("probe", ORDER)


def _take_named_columns(draft: Draft) -> None:
    """Take the agent and the judge by their headers, where each case has only one."""
    for profile in draft.unread("labels"):
        role = _role_by_name(profile)
        if None in draft.sample.texts(profile.name) or profile.is_list:
            continue
        if _names_the_agent(profile) and draft.is_open("agent", "agent_a"):
            draft.take("agent", profile.name)
        are_models = all(map(names.names_a_model, profile.values))
        if role == "judge" and are_models and draft.is_open(*JUDGE_FIELDS):
            draft.take("judge", profile.name)


def _take_names_in_lists(draft: Draft) -> None:
    """Where a path leads through a list of objects, take what names its evaluators or judges."""
    parent = draft.verdicts[0].name.rpartition(".")[0]
    if parent not in draft.sample.profiles or draft.sample.profiles[parent].kind != "objects":
        return
    items = paths.structured(next(filter(None, draft.sample.cells(parent))))
    items = [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
    for key in items[0] if items else ():
        role = _role_by_name(Profile((key,), "labels", Counter()))
        if role == "agent":
            role = "judge"
        differ = len({str(item.get(key)) for item in items}) > 1
        if role in ("evaluator", "judge") and differ and draft.is_open(role):
            draft.take(role, f"{parent}.{key}")


def _part_different_answers(draft: Draft) -> None:
    """Rows with different answers are reruns of the agent, and never repeats of the judge."""
    groups = _groups(draft, within_a_run=False)
    if not groups or draft.options.changed_outputs == "exclude" or "case_id" in draft.settled:
        return
    run = draft.name_of("run_id")
    differ = _answers_differ(draft, groups)
    own_cases = [f"case_id={_joined(draft, 'case_id', run or ROW)}", "run_id="]
    if draft.sample.has_several_files and not run:
        own_cases = [f"case_id={_joined(draft, 'case_id', FILE)}"]
    if not (draft.is_documented or draft.sample.has_several_files):
        if differ or not (run or _are_repeats(draft, groups)):
            draft.drop("case_id", "run_id")
            draft.take("case_id", own_cases[0].removeprefix("case_id="))
    elif differ and len(groups) >= _FEWEST_GROUPS:
        choices = [choice("the same agent ran again, so count each answer as a case", *own_cases)]
        if run or draft.sample.has_several_files:
            agents = choice(headers.MEANINGS["agent"], f"agent={run or FILE}", "run_id=")
            choices.insert(0, agents)
        found = (
            f"{len(groups):,} cases have several rows, and most of them differ in "
            f"{quoted(draft.name_of('output') or '')}: that is an agent rerun, and not a repeat "
            "of the judge"
        )
        question = advise(
            "`--changed-outputs exclude` leaves those cases out. Or say why the answers differ:"
        )
        raise draft.question(found, question, choices)


def _are_repeats(draft: Draft, groups: Sequence[list[int]]) -> bool:
    """Whether the rows of a case are alike in all but the judgment, and every case has as many."""
    others = [each for each in draft.unread("prose", "labels") if not _is_the_judges(each)]
    others = [each for each in others if not names.has(each.name, names.VERDICT)]
    if any(_share_varying(draft, each.name, list(groups)) > 0.5 for each in others):
        return False
    _, count = Counter(map(len, groups)).most_common(1)[0]
    is_whole = 2 * sum(map(len, groups)) > len(draft.judges_rows()) or not draft.sample.is_whole
    return is_whole and 2 * count > len(groups)

"""Find what a row is about: its case, its texts, its pair of agents, and who graded it."""

import re
from collections.abc import Sequence

from evalarc_report.errors import advise
from evalarc_report.formatting import quoted
from evalarc_report.model.layout import PERSON, SKIP
from evalarc_report.readers.files import cells, documents
from evalarc_report.readers.files.spelled import FILE, ROW
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.profile import TEXT_KINDS, Profile

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average", "avg", "overall")
_ROWS_OF_TOTALS = 8
_SIDE_IN_A_NAME = re.compile(r"(.*?[\W_]|.*[a-z](?=[A-B1-2]))([abAB12])")
_OF_PEOPLE = names.RATER | {"human", "person", "expert", "manual", "annotation"}


def take_texts(draft: Draft) -> None:
    """Find the input and the output, where the table was not made for us."""
    others = names.REFERENCE | names.EXPLANATION | names.JUDGE | names.MEASURE | names.ID
    for field, own in (("input", names.INPUT), ("output", names.OUTPUT)):
        texts = draft.unread(*TEXT_KINDS)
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
    verdict = draft.verdict_profiles[0]
    picks_a_side = verdict.kind == "pair" or names.has(verdict.name, names.PREFERENCE)
    twins: dict[str, list[Profile]] = {}
    for profile in draft.unread(*TEXT_KINDS):
        if match := _SIDE_IN_A_NAME.fullmatch(profile.name):
            twins.setdefault(match[1], []).append(profile)
    for stem, pair in twins.items():
        if len(pair) != 2 or names.has(stem, names.EXPLANATION | names.JUDGE):
            continue
        pair.sort(key=lambda each: each.name.casefold())
        picks_by_name = not verdict.values.keys().isdisjoint(pair[0].values | pair[1].values)
        if not (picks_a_side or picks_by_name):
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
    above = [each for each in map(cells.as_number, verdict[: totals[0]]) if each is not None]
    own = verdict[totals[0]]
    sums_up = cells.is_blank(own) or not draft.is_documented
    if above and (number := cells.as_number(own)) is not None:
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

    taken = draft.name_of("case_id")
    if taken and "case_id" in draft.settled:
        return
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
        many = [each for each in draft.unread(*TEXT_KINDS) if _has_many_values(each)]
        texts = [each.name for each in many if not is_about_the_call(each)]
    text = next((name for name in texts if distinct(name)), None)
    # An id that is new on every row names the call, where the inputs show what recurs.
    has_versions = sample.has_several_files or any(map(names_the_agent, draft.unread("labels")))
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


def _has_many_values(profile: Profile) -> bool:
    """Whether a column could name the cases, each of which has at most a few rows."""
    if profile.kind != "labels":
        return True
    return role_by_name(profile) is None and 8 * len(profile.values) > profile.values.total() > 12


def _is_an_id(profile: Profile) -> bool:
    last = profile.steps[-1]
    is_named = names.has(last, names.ID - {"no", "number"}) or names.ends_with(last, names.ID)
    others = names.AGENT | names.JUDGE | names.RATER | names.EVALUATOR | names.RUN
    is_coded = profile.are_codes and _has_many_values(profile)
    return (is_named or is_coded) and not names.has(last, others) and not profile.is_list


def is_about_the_call(profile: Profile) -> bool:
    """Whether a column belongs to the judge's reply, and so may differ between its runs."""
    own = names.EXPLANATION | names.JUDGE | names.RUN | names.MEASURE | {"raw"}
    return names.has(profile.name, own)


def role_by_name(profile: Profile) -> str | None:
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


def names_the_agent(profile: Profile) -> bool:
    """Whether a column is called `model` or the like, and has several."""
    return role_by_name(profile) == "agent" and len(profile.values) > 1


def take_people(draft: Draft) -> None:
    """Find a column that says who graded each row, where some were graded by people."""
    is_known = any(PERSON in meanings.values() for meanings in draft.meanings.values())
    if draft.options.judges or draft.options.seats or is_known:
        return
    guessed = {
        draft.name_of(field) for field in ("judge", "evaluator") if field not in draft.settled
    }
    graders = [
        each
        for each in draft.sample.profiles.values()
        if each.kind == "labels"
        and role_by_name(each) in ("judge", "evaluator")
        and (each.name in guessed or each in draft.unread())
    ]
    for profile in graders:
        values = set(filter(None, draft.sample.texts(profile.name)))
        people = set(filter(is_a_person, values))
        are_judges = [names.names_a_model(v) or names.has(v, names.JUDGE) for v in values - people]
        # People rule on cases that the judge saw. A set of cases may be called `manual` too.
        rows = list(zip(draft.sample.texts(profile.name), draft.texts("case_id"), strict=True))
        ruled = {case for who, case in rows if who in people}
        is_shared = any(case in ruled for who, case in rows if who not in people)
        if draft.is_documented and profile.name == draft.name_of("evaluator"):
            continue
        if is_shared and (any(are_judges) or role_by_name(profile) == "judge"):
            for value in sorted(people):
                draft.mean(profile.name, value, PERSON)
            _take_graders(draft, graders)
            return


def _take_graders(draft: Draft, graders: Sequence[Profile]) -> None:
    """Take the column that best names the people and the judges, who have no name in common."""
    judged = set(draft.judges_rows())
    for profile in sorted(graders, key=lambda each: -len(each.values)):
        texts = draft.sample.texts(profile.name)
        judges = {texts[row] for row in judged}
        if judges.isdisjoint(text for row, text in enumerate(texts) if row not in judged):
            draft.columns = [each for each in draft.columns if each.name != profile.name]
            for field in filter(draft.is_open, ("judge", "annotator")):
                draft.take(field, profile.name)


def is_a_person(value: str) -> bool:
    """Whether a grader's name, such as `human_2`, is a person's."""
    is_named = not _OF_PEOPLE.isdisjoint(names.words(value)[:1])
    return is_named and not names.names_a_model(value)

"""Find what a row holds beside its verdicts: its case, texts and agents, and people's rulings."""

import re
import shlex
from collections.abc import Sequence

from evalarc_report.errors import advise
from evalarc_report.formatting import quoted
from evalarc_report.model.layout import PERSON, SKIP
from evalarc_report.readers.files import cells, documents, header_key
from evalarc_report.readers.files.paths import FILE, ROW
from evalarc_report.readers.layout import headers, names
from evalarc_report.readers.layout.claims import take_with_meanings
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.profile import TEXT_KINDS, VERDICT_KINDS, Profile
from evalarc_report.readers.layout.verdicts import explanations, is_possible

_TOTALS = ("total", "totals", "grand total", "sum", "mean", "average", "avg", "overall")
_ROWS_OF_TOTALS = 8
_SIDE_IN_A_NAME = re.compile(r"(.*?[\W_]|.*[a-z](?=[A-B1-2]))([abAB12])")


def take_rulings(draft: Draft) -> None:
    """Read each person's column as rulings on the verdicts that it lies beside."""
    if not draft.is_open("ruling"):
        return
    found = []
    evaluators = {each.roles.get("evaluator") for each in draft.verdicts}
    for profile in draft.unread(*VERDICT_KINDS):
        if not names.names_a_person(profile.name) or not is_possible(profile):
            continue
        if names.has(profile.name, names.OUTPUT | names.EXPLANATION - names.VERDICT):
            continue
        if not any(profile.shares_a_scale(each) for each in draft.verdict_profiles):
            continue
        numbers = {word for word in names.words(profile.name) if word.isdecimal()}
        roles = draft.roles_beside(profile, names.RATER | numbers) or {}
        roles = {role: roles[role] for role in ("evaluator", "agent") if role in roles}
        if len(evaluators) > 1 and "evaluator" not in roles:
            draft.mention_unread(
                "The column {} looks like a person's labels, but does not say on which evaluator, "
                "so it was not read. To use it, add `--column 'ruling={} as evaluator=NAME'`.",
                quoted(profile.name),
                profile.name,
            )
        else:
            found.append((profile, roles))
    for profile, roles in found:
        if sum(roles == other for _, other in found) > 1:
            roles = {**roles, "annotator": profile.name}
        take_with_meanings(draft, "ruling", profile, roles)
    if draft.is_open("ruling"):
        _mention_possible_rulings(draft)


def _mention_possible_rulings(draft: Draft) -> None:
    """Name the unread columns that have the judge's very labels, as one headed `alice` may."""
    labels = draft.verdict_profiles[0].values.keys()
    for profile in draft.unread("labels", "flag", "pair"):
        # Any column may hold true and false, or 0 and 1.
        is_telling = not profile.are_numbers and "true" not in map(str.casefold, labels)
        if len(labels) > 1 and profile.values.keys() == labels and is_telling:
            draft.mention_unread(
                "The column {} was not read, and has the same labels as the judge's. If they "
                "are a person's, add `--column {}`.",
                quoted(profile.name),
                shlex.quote(f"ruling={profile.name}"),
            )


def take_confidence(draft: Draft) -> None:
    """Read a column called `confidence` as that of the one verdict that it lies beside.

    This is decided last, so that the column changes nothing else about how a table is read.
    """
    if not draft.is_open("confidence"):
        return
    for profile in draft.unread():
        if header_key(profile.steps[-1]) != "confidence":
            continue
        parent = "".join(f"{step}." for step in profile.steps[:-1])
        beside = [each.roles for each in draft.verdicts if each.name.startswith(parent)]
        is_one_verdict = beside and beside.count(beside[0]) == len(beside)
        if is_one_verdict and not draft.has_column("confidence", beside[0]):
            draft.take("confidence", profile.name, beside[0])


def take_explanations(draft: Draft) -> None:
    """Give each verdict the explanation that lies beside it."""
    output = draft.name_of("output")
    if "output" not in draft.settled and draft.verdicts[0].name.startswith(f"{output}."):
        draft.drop("output")  # It is the judge's reply, and not what was judged.
        draft.settled.add("output")
    has_its_own = draft.is_documented and draft.name_of("explanation") and len(draft.verdicts) == 1
    if has_its_own or "explanation" in draft.settled:
        return
    nested = [each for each in draft.unread("prose") if len(each.steps) > 1]
    others = names.INPUT | names.OUTPUT | names.REFERENCE | {"error"}
    texts = explanations(draft) + [p for p in nested if not names.has(p.steps[-1], others)]
    for profile in texts:
        roles = draft.roles_beside(profile)
        is_the_judges = not names.names_a_person(profile.name)
        if roles is not None and is_the_judges and not draft.has_column("explanation", roles):
            draft.take("explanation", profile.name, roles)
    for verdict in draft.verdicts:
        reply, mark, _ = verdict.name.rpartition(".#")
        if mark and not draft.has_column("explanation", verdict.roles):
            draft.take("explanation", reply, verdict.roles)


def take_texts(draft: Draft) -> None:
    """Find the input and the output, where the table was not made for us."""
    others = names.REFERENCE | names.EXPLANATION | names.JUDGE | names.MEASURE | names.ID
    for field, own in (("input", names.INPUT), ("output", names.OUTPUT)):
        fitting = [p for p in draft.unread(*TEXT_KINDS) if names.has(p.steps[-1], own)]
        fitting = [p for p in fitting if not names.has(p.name, others)]
        fitting = [p for p in fitting if not names.has(p.steps[-1], names.ATTRIBUTE)]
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


def take_outputs(draft: Draft) -> None:
    """Give each agent that has columns of its own the answer that it wrote."""
    agents = dict.fromkeys(each.roles["agent"] for each in draft.verdicts if "agent" in each.roles)
    if not agents or "output" in draft.settled:
        return
    # An answer that is the same for every agent is the reference.
    draft.drop("output")
    for agent in agents:
        if own := headers.named_for(agent, headers.outputs_in(draft, *TEXT_KINDS)):
            draft.take("output", min(own, key=len), {"agent": agent})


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
        draft.mention_unread(
            "Each row's own {} was read as the case. If the case is the object that holds the "
            "row, add `--column case_id={}`.", quoted(taken), documents.PARENT + taken,
        )  # fmt: skip
    if draft.is_documented:
        return
    ids = [each.name for each in draft.unread() if _is_an_id(each)]
    best = taken if distinct(taken) else max(ids, key=distinct, default=None)
    texts = [draft.name_of("input")]
    if texts == [None] and not distinct(best):
        many = [each for each in draft.unread(*TEXT_KINDS) if _has_many_values(each)]
        texts = [each.name for each in many if not names.has(each.name, names.OF_THE_CALL)]
    text = next((name for name in texts if distinct(name)), None)
    # An id that is new on every row names the call, where the inputs show what recurs.
    has_versions = sample.has_several_files or any(
        p.names_the_agent for p in draft.unread("labels")
    )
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
    return profile.role is None and 8 * len(profile.values) > profile.values.total() > 12


def _is_an_id(profile: Profile) -> bool:
    last = profile.steps[-1]
    is_named = names.has(last, names.ID - {"no", "number"}) or names.ends_with(last, names.ID)
    others = names.AGENT | names.JUDGE | names.RATER | names.EVALUATOR | names.RUN
    is_coded = profile.are_codes and _has_many_values(profile)
    return (is_named or is_coded) and not names.has(last, others) and not profile.is_list


def take_people(draft: Draft) -> None:
    """Find a column that says who graded each row, where some were graded by people."""
    is_known = any(PERSON in meanings.values() for meanings in draft.meanings.values())
    if draft.options.judges or draft.options.seats or is_known:
        return
    guessed = set(map(draft.name_of, {"judge", "evaluator"} - draft.settled))
    graders = [each for each in draft.sample.profiles.values() if each.kind == "labels"]
    graders = [each for each in graders if each.role in ("judge", "evaluator")]
    graders = [each for each in graders if each.name in guessed or each in draft.unread()]
    for profile in graders:
        values = set(filter(None, draft.sample.texts(profile.name)))
        people = set(filter(names.is_a_person, values))
        are_judges = [names.names_a_model(v) or names.has(v, names.JUDGE) for v in values - people]
        # People rule on cases that the judge saw. A set of cases may be called `manual` too.
        rows = draft.sample.together(profile.name, draft.name_of("case_id"))
        ruled = {case for who, case in rows if who in people}
        is_shared = any(case in ruled for who, case in rows if who not in people)
        if draft.is_documented and profile.name == draft.name_of("evaluator"):
            continue
        if is_shared and (any(are_judges) or profile.role == "judge"):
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

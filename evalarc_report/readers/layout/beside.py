"""Find what is beside the verdicts: a person's rulings, and the judge's reasons and confidence."""

import shlex

from evalarc_report.errors import advise
from evalarc_report.formatting import quoted
from evalarc_report.readers.files import header_key
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.claims import are_on_one_scale, take_with_meanings
from evalarc_report.readers.layout.draft import Draft
from evalarc_report.readers.layout.profile import VERDICT_KINDS
from evalarc_report.readers.layout.verdicts import explanations, is_possible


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
        if not any(are_on_one_scale(profile, each) for each in draft.verdict_profiles):
            continue
        numbers = {word for word in names.words(profile.name) if word.isdecimal()}
        roles = draft.roles_beside(profile, names.RATER | numbers) or {}
        roles = {role: roles[role] for role in ("evaluator", "agent") if role in roles}
        if len(evaluators) > 1 and "evaluator" not in roles:
            message = advise(
                "The column {} looks like a person's labels, but does not say on which evaluator, "
                "so it was not read. To use it, add `--column 'ruling={} as evaluator=NAME'`.",
                quoted(profile.name),
                profile.name,
            )
            draft.warn("columns_unused", message)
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
            message = advise(
                "The column {} was not read, and has the same labels as the judge's. If they "
                "are a person's, add `--column {}`.",
                quoted(profile.name),
                shlex.quote(f"ruling={profile.name}"),
            )
            draft.warn("columns_unused", message)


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
    if "explanation" in draft.settled:
        return
    nested = [each for each in draft.unread("prose") if len(each.steps) > 1]
    others = names.INPUT | names.OUTPUT | names.REFERENCE | {"error"}
    texts = explanations(draft) + [p for p in nested if not names.has(p.steps[-1], others)]
    if draft.is_documented and draft.name_of("explanation") and len(draft.verdicts) == 1:
        return
    for profile in texts:
        roles = draft.roles_beside(profile)
        is_the_judges = not names.names_a_person(profile.name)
        if roles is not None and is_the_judges and not draft.has_column("explanation", roles):
            draft.take("explanation", profile.name, roles)
    for verdict in draft.verdicts:
        reply, mark, _ = verdict.name.rpartition(".#")
        if mark and not draft.has_column("explanation", verdict.roles):
            draft.take("explanation", reply, verdict.roles)

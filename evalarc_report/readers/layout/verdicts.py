"""Find the judge's verdicts by their values."""

from collections.abc import Collection, Iterator, Sequence

from evalarc_report.readers.files import header_key, paths
from evalarc_report.readers.files.columns import VERDICT_HEADERS
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.draft import Draft
from evalarc_report.readers.layout.fields import JUDGMENT_FIELDS, VALUES
from evalarc_report.readers.layout.profile import TEXT_KINDS, VERDICT_KINDS, Profile, profiles_in


def is_possible(profile: Profile) -> bool:
    """Whether the values could be verdicts, and the name does not say that they are not."""
    last = profile.steps[-1]
    if not profile.may_be_verdicts or names.has(profile.name, ("usage",)):
        return False
    if names.has(last, names.MEASURE) and not names.ends_with(last, ("verdict", "label")):
        return False
    is_a_run = names.has(last, names.RUN) and names.words(last)[-1].isdecimal()
    if names.has(last, names.VERDICT) or names.names_a_quality(last) or is_a_run:
        return True
    return names.names_a_model(last) or not names.has(profile.name, names.ATTRIBUTE)


def is_likely(profile: Profile) -> bool:
    """Whether the name, or else the values alone, say that the column holds verdicts."""
    if not is_possible(profile):
        return False
    name, last = profile.name, profile.steps[-1]
    if profile.kind == "amount":
        return names.has(last, ("score",))
    if profile.kind == "labels":
        is_a_name = names.has(last, names.AGENT | names.EVALUATOR | {"name"})
        return not is_a_name and (names.has(last, names.VERDICT) or names.names_a_quality(last))
    is_named = names.has(name, names.VERDICT | names.JUDGE) or header_key(last) in VERDICT_HEADERS
    is_spoken = not {"pass", "fail", "correct"}.isdisjoint(map(str.casefold, profile.values))
    # A bare A or B may as well be a team or a variant.
    is_spelled_out = max(map(len, profile.values)) > 1 or names.names_a_model(last)
    is_a_pair = profile.kind == "pair" and is_spelled_out and not names.has(last, names.AGENT)
    return is_named or is_spoken or is_a_pair or names.names_a_quality(name)


def find(draft: Draft, ignored: Collection[str] = ()) -> list[Profile]:
    """List the columns that hold the judge's verdicts, in the table's order."""
    ignored_keys = JUDGMENT_FIELDS.names(*draft.settled.intersection(VALUES))
    inside = tuple(f"{draft.name_of(field)}." for field in ("input", "reference", "context"))
    in_replies = _replies(draft)
    if len(in_replies) == 1:
        return [each for each in in_replies if each.may_be_verdicts]
    possible = [
        each
        for each in in_replies or draft.unread(*VERDICT_KINDS)
        if is_possible(each)
        and not names.names_a_person(each.name)
        and not each.name.startswith(inside)
        and each.name not in (*ignored, *draft.options.last_label_columns.values())
        and each.key not in ignored_keys
    ]
    judged = [each for each in possible if not is_computed(each)]
    explained = {names.subject(each.name) for each in explanations(draft)} - {frozenset()}
    found = [each for each in judged if is_likely(each) or names.subject(each.name) in explained]
    if found:
        return _less_the_derived(draft, _with_neighbours(draft, found, judged))
    prose = [each.name for each in draft.unread("prose")]
    prose += filter(None, map(draft.name_of, ("explanation", "output")))
    if marks := [mark for name in prose if (mark := draft.sample.final_mark(name))]:
        return marks
    if labels := [each for each in judged if _is_the_judges_label(each)]:
        return labels
    unnamed = [each for each in judged if each.kind in ("flag", "rating", "share")]
    # One such column beside the answers, with no reasons, more likely describes a case.
    if len(unnamed) < 2 and draft.name_of("output") and not draft.name_of("explanation"):
        unnamed = []
    if len(draft.sample.files) < 2 and not draft.name_of("case_id"):
        unnamed = []  # One object with a number in it is no table.
    return _less_the_derived(draft, unnamed) or [each for each in possible if is_likely(each)]


def lists_of_judgments(draft: Draft, is_the_only_hope: bool) -> Iterator[tuple[str, set[str]]]:
    """Yield each unread column that holds lists of judgments, with the names inside them.

    Retrieved passages have scores too, but no reasons and no such name.
    """
    hints = names.VERDICT | names.JUDGE | names.EVALUATOR | names.RUN
    for outer in draft.unread("objects"):
        lists = map(paths.opened, draft.sample.cells(outer.name)[:50])
        items = [item for each in lists if isinstance(each, list) for item in each]
        _, *inside = profiles_in(("item",), items)
        is_explained = any(names.has(each.name, names.EXPLANATION) for each in inside)
        is_named = names.has(outer.steps[-1].removesuffix("s"), hints)
        if any(map(is_likely, inside)) and (is_the_only_hope or is_explained or is_named):
            yield outer.name, {each.name.removeprefix("item.") for each in inside}


def _is_the_judges_label(profile: Profile) -> bool:
    """Whether a column such as `Auto check` holds labels, and not the names of judges."""
    has_models = any(map(names.names_a_model, profile.values))
    are_names = names.has(profile.name, names.AGENT) or has_models
    is_named = names.has(profile.steps[-1], names.JUDGE) and names.words(profile.name) != ("judge",)
    return is_named and len(profile.values) > 1 and not are_names


def _less_the_derived(draft: Draft, found: Sequence[Profile]) -> list[Profile]:
    """Leave out the others' mean or majority, and a flag for whether judge and person agree."""
    own = [each for each in found if not names.has(each.steps[-1], names.SUMMARY)]
    if len(own) > 1 or any(each.is_list for each in own):
        found = own
    people = [each for each in draft.unread(*VERDICT_KINDS) if names.names_a_person(each.name)]
    if len(found) != 2 or not people or found[1].kind != "flag" or found[0].kind == "flag":
        return list(found)
    rows = draft.sample.together(found[0].name, people[0].name, found[1].name)
    outcomes = {(judges == persons, flag) for judges, persons, flag in rows}
    if len(outcomes) == len({agree for agree, _ in outcomes}):
        return [found[0]]
    return list(found)


def _replies(draft: Draft) -> list[Profile]:
    """List what the column of raw replies holds: its JSON's fields, its final mark, or itself."""
    name = draft.name_of("reply")
    if name is None:
        return []
    # Of the alternatives `a|b`, one file has only one.
    name = next((part for part in name.split("|") if draft.sample.has(part)), name)
    found = list(profiles_in((name,), draft.sample.cells(name)[:300]))
    if len(found) > 1:
        draft.sample.profiles.update({each.name: each for each in found})
        return found
    return [draft.sample.final_mark(name) or found[0]]


def is_computed(profile: Profile) -> bool:
    """Whether code computes the score. Ragas's context precision and recall are a judge's."""
    judged = names.has(profile.name, {"context", "contextual", *names.JUDGE - {"eval"}})
    return names.has(profile.steps[-1], names.COMPUTED) and not judged


def explanations(draft: Draft) -> list[Profile]:
    """List the unread texts that are named as the judge's reasons or replies."""
    texts = draft.unread(*TEXT_KINDS)
    replies = [each for each in draft.unread("prose") if names.has(each.steps[-1], names.JUDGE)]
    replies = [each for each in replies if not names.has(each.name, names.INPUT)]
    return [each for each in texts if names.has(each.steps[-1], names.EXPLANATION)] + replies


def _with_neighbours(
    draft: Draft, found: Sequence[Profile], possible: Sequence[Profile]
) -> list[Profile]:
    """Add the columns that stand next to a verdict and have its scale, as a rubric's do."""
    chosen = [each in found for each in possible]
    pairs = [(index, index + 1) for index in range(len(possible) - 1)]
    for known, other in [*pairs, *[(second, first) for first, second in reversed(pairs)]]:
        if chosen[known] and _are_alike(possible[known], possible[other]):
            chosen[other] = True
    taken = [each for each, is_chosen in zip(possible, chosen, strict=True) if is_chosen]
    # Between two ratings, a third is one too, even if it is called `length` or `style_match`.
    columns = list(draft.sample.profiles.values())
    for before, between, after in zip(columns, columns[1:], columns[2:], strict=False):
        is_rating = before.kind == between.kind == after.kind == "rating"
        is_between = is_rating and before in taken and after in taken and between not in taken
        if is_between and between in draft.unread() and not names.names_a_person(between.name):
            taken.insert(taken.index(after), between)
    return taken


def _are_alike(known: Profile, other: Profile) -> bool:
    # Beside `judge_score`, a column that does not name the judge is someone else's.
    if names.has(known.name, names.JUDGE) and not names.has(other.name, names.JUDGE):
        return False
    if known.steps[:-1] != other.steps[:-1] and known.steps[-1] != other.steps[-1]:
        return False
    if known.are_numbers and other.are_numbers:
        kinds = {known.kind, other.kind}
        # A criterion that every answer meets has one value, but so has a setting.
        varies = len(other.values) > 1 or other.values.keys() <= known.values.keys()
        return varies and (len(kinds) == 1 or kinds in ({"flag", "share"}, {"flag", "rating"}))
    if known.kind == other.kind == "labels":
        # Beside a winner's name, the same names are those of the two contestants.
        is_a_winner = names.has(known.name, names.PREFERENCE)
        return not is_a_winner and not known.values.keys().isdisjoint(other.values)
    return known.kind == other.kind and known.are_numbers == other.are_numbers

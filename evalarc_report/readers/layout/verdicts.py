"""Find the judge's verdicts by their values."""

import operator
from collections.abc import Collection, Sequence

from evalarc_report.errors import Choice, InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.options import gates_asked
from evalarc_report.model.verdict_labels import label_key, pair_label
from evalarc_report.readers.files import cells, header_key, paths, replies
from evalarc_report.readers.layout import headers, names
from evalarc_report.readers.layout.documented import follows
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.fields import JUDGMENT_FIELDS, VALUES
from evalarc_report.readers.layout.profile import (
    NUMBERS,
    VERDICT_KINDS,
    Profile,
    number_in,
    profile_of,
    profiles_in,
    side_of,
)

_DOCUMENTED = frozenset(name for field in VALUES for name in JUDGMENT_FIELDS.names(field))
_OFTEN_A_PERSONS = ("label", "rating")
_NUMBERED_SIDES = {1: "A", 2: "B", 1.5: "tie", 0: "tie"}


def is_possible(profile: Profile) -> bool:
    """Whether the values could be verdicts, and the name does not say that they are not."""
    last = profile.steps[-1]
    if not profile.may_be_verdicts or names.has(profile.name, ("usage",)):
        return False
    if names.has(last, names.MEASURE) and not names.ends_with(last, ("verdict", "label")):
        return False
    if names.has(last, names.VERDICT) or names.names_a_quality(last) or _is_a_run(last):
        return True
    return names.names_a_model(last) or not names.has(profile.name, names.ATTRIBUTE)


def _is_a_run(name: str) -> bool:
    return names.has(name, names.RUN) and names.words(name)[-1].isdecimal()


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
    is_named = names.has(name, names.VERDICT | names.JUDGE) or header_key(last) in _DOCUMENTED
    is_spoken = not {"pass", "fail", "correct"}.isdisjoint(map(str.casefold, profile.values))
    # A bare A or B may as well be a team or a variant.
    is_spelled_out = max(map(len, profile.values)) > 1 or names.names_a_model(last)
    is_a_pair = profile.kind == "pair" and is_spelled_out and not names.has(last, names.AGENT)
    return is_named or is_spoken or is_a_pair or names.names_a_quality(name)


def find(draft: Draft, ignored: Collection[str] = ()) -> list[Profile]:
    """List the columns that hold the judge's verdicts, in the table's order."""
    ignored_keys = {
        name for field in draft.settled & {*VALUES} for name in JUDGMENT_FIELDS.names(field)
    }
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
        and header_key(each.name) not in ignored_keys
    ]
    judged = [each for each in possible if not _is_computed(each)]
    explained = {names.subject(each.name) for each in explanations(draft)} - {frozenset()}
    found = [each for each in judged if is_likely(each) or names.subject(each.name) in explained]
    if found:
        return _less_the_derived(draft, _with_neighbours(draft, found, judged))
    prose = [each.name for each in draft.unread("prose")]
    prose += filter(None, map(draft.name_of, ("explanation", "output")))
    if marks := [mark for name in prose if (mark := _final_mark(draft, name))]:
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


def _is_the_judges_label(profile: Profile) -> bool:
    """Whether a column such as `Auto check` holds labels, and not the names of judges."""
    are_names = names.has(profile.name, names.AGENT) or any(
        map(names.names_a_model, profile.values)
    )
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
    judges, persons, flags = (
        draft.sample.texts(each.name) for each in (found[0], people[0], found[1])
    )
    outcomes = set(zip(map(operator.eq, judges, persons), flags, strict=True))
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
    found = profiles_in((name,), draft.sample.cells(name)[:300])
    if len(found) > 1:
        draft.sample.profiles.update({each.name: each for each in found})
        return found
    return [_final_mark(draft, name) or found[0]]


def _final_mark(draft: Draft, name: str) -> Profile | None:
    texts = [text for text in draft.sample.texts(name)[:300] if text]
    step = replies.form_of(texts)
    if step is None:
        return None
    mark = profile_of((name, step), [paths.value_at(text, [step]) for text in texts])
    draft.sample.profiles[mark.name] = mark
    return mark


def _is_computed(profile: Profile) -> bool:
    """Ragas's context precision and recall are a judge's, though the plain ones are computed."""
    judged = names.has(profile.name, {"context", "contextual", *names.JUDGE - {"eval"}})
    return names.has(profile.steps[-1], names.COMPUTED) and not judged


def explanations(draft: Draft) -> list[Profile]:
    """List the unread texts that are named as the judge's reasons or replies."""
    texts = draft.unread("prose", "labels", "names")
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


def take(draft: Draft, found: Sequence[Profile]) -> None:
    """Read these columns as verdicts. Those about one thing become one verdict where they agree."""
    _ask_if_unsure(draft, found)
    found = _less_the_plain_rival(draft, found)
    mains: list[Profile] = []
    extras: list[tuple[Profile, Profile]] = []
    for profile in sorted(found, key=_how_little_it_says):
        alike = [main for main in mains if names.subject(main.name) == names.subject(profile.name)]
        if main := next((each for each in alike if _recodes(draft, each, profile)), None):
            extras.append((main, profile))
        else:
            mains.append(profile)
    roles = headers.roles_of(draft, [each for each in found if each in mains])
    for profile in found:
        if profile.name in roles:
            take_with_meanings(draft, field_of(profile), profile, roles[profile.name])
    for main, profile in extras:
        is_new = not any(
            c.field == "passed" and c.roles == roles.get(main.name) for c in draft.columns
        )
        texts = set(draft.sample.texts(profile.name))
        is_its_flag = profile.kind == "flag" != main.kind and all(map(_is_flag, texts))
        if is_its_flag and main.name in roles and is_new:
            draft.take("passed", profile.name, roles[main.name])


def _how_little_it_says(profile: Profile) -> tuple[bool, ...]:
    """Order the spellings of one verdict: a score, then a label, a flag, and the raw reply."""
    return (
        names.ends_with(profile.name, names.OUTPUT),
        profile.kind == "flag",
        not profile.are_numbers,
    )


def _ask_if_unsure(draft: Draft, found: Sequence[Profile]) -> None:
    """Ask where nothing says that a judge wrote these columns, and a person may have."""
    if any(names.has(each.name, names.VERDICT | names.JUDGE) or "#" in each.name for each in found):
        return
    has_a_case = not draft.is_open("case_id", "input", "output", "explanation", "reply")
    if len(found) == 1 and not has_a_case and not draft.unread("prose"):
        raise none_found(draft)
    if len(found) != 2 or any(map(is_likely, found)):
        return
    both = [f"{field_of(each)}={each.name}" for each in found]
    choices = [choice("both are the judge's, on two criteria", *both)]
    for own, (judges, persons) in zip(both, (found, found[::-1]), strict=True):
        meaning = f"{quoted(judges.name)} is the judge's, and {quoted(persons.name)} a person's"
        choices.append(choice(meaning, own, f"ruling={persons.name}"))
    choices += [each for each in none_found(draft).choices if each.flags[1] not in both]
    shown = " and ".join(f"{quoted(each.name)} ({each.examples})" for each in found)
    raise draft.question(f"{shown} could hold verdicts", "Whose are they?", choices)


def _is_flag(text: str | None) -> bool:
    try:
        cells.flag(text, "passed")
    except cells.CellError:
        return False
    return True


def _recodes(draft: Draft, main: Profile, other: Profile) -> bool:
    """Whether `other` says again what `main` says, as a pass flag does beside its score."""
    texts = draft.sample.texts(other.name)
    if other.kind == "flag":
        return follows(draft, main.name, texts)
    pairs = {pair for pair in zip(draft.sample.texts(main.name), texts, strict=True) if all(pair)}
    return main.kind != "pair" and len(pairs) == len({first for first, _ in pairs})


def field_of(profile: Profile) -> str:
    """Return the field that reads a column: numbers are scores, unless they pick a winner."""
    if profile.are_numbers and not _numbers_are_sides(profile):
        return "score"
    return "label"


def _numbers_are_sides(profile: Profile) -> bool:
    numbers = set(map(number_in, profile.values))
    return names.has(profile.name, names.PREFERENCE) and {2} <= numbers <= _NUMBERED_SIDES.keys()


def take_with_meanings(draft: Draft, field: str, profile: Profile, roles: dict[str, str]) -> None:
    """Take a column, and say what each of its values means that is not plain."""
    draft.take(field, profile.name, roles)
    for text in sorted(filter(None, set(draft.sample.texts(profile.name)))):
        if profile.is_list or cells.is_blank(text):
            continue
        number = number_in(text)
        if _numbers_are_sides(profile) and number in _NUMBERED_SIDES:
            draft.mean(profile.name, text, _NUMBERED_SIDES[number or 0])
        elif profile.kind == "pair" and not pair_label(text) and (side := side_of(text)):
            draft.mean(profile.name, text, side)
        elif profile.are_numbers and number is not None and not cells.is_number(text):
            draft.mean(profile.name, text, f"{number:g}")
        elif profile.are_numbers and number is None:
            draft.mean(profile.name, text, "")
    if "" in draft.meanings.get(profile.name, {}).values():
        message = f"Cells of {quoted(profile.name)} that are not numbers count as missing verdicts."
        draft.warn("failures_marked", message)


def _less_the_plain_rival(draft: Draft, found: Sequence[Profile]) -> Sequence[Profile]:
    """Beside `judge_label`, a column called `label` is a person's. `success` is about the call."""
    others = [each for each in found if header_key(each.name) != "success"]
    found = others or found
    judges = [each for each in found if _is_the_judges(each)]
    for plain in found:
        if judges and header_key(plain.name) in _OFTEN_A_PERSONS:
            _pass_over(draft, plain, judges[0])
            return [each for each in found if each != plain]
    if not any(names.has(each.name, names.JUDGE) for each in judges):
        return found
    # `score_1` and `score_2` beside `judge_score` may as well be two people's.
    return [each for each in found if names.has(each.name, names.JUDGE) or not _is_numbered(each)]


def _is_numbered(profile: Profile) -> bool:
    about = names.subject(profile.name)
    return bool(about) and all(map(str.isdecimal, about))


def _is_the_judges(profile: Profile) -> bool:
    """Whether the name says no more than that this is the judge's verdict."""
    name = profile.name
    says_so = names.has(name, names.JUDGE | {"verdict"}) or names.names_a_model(name)
    return says_so and (not names.subject(name) or names.names_a_model(name))


def settle_rival(draft: Draft) -> None:
    """Where documented names gave the verdict, see whether another column has as good a claim."""
    taken = [draft.profile(each.name) for each in draft.verdicts]
    if any(names.has(each.name, names.JUDGE) for each in taken):
        return
    plain = taken[0]
    key = header_key(plain.name)
    for rival in draft.unread(*VERDICT_KINDS):
        if not is_possible(rival) or names.names_a_person(rival.name) or _is_computed(rival):
            continue
        has_a_claim = _is_the_judges(rival) and (is_likely(rival) or are_on_one_scale(plain, rival))
        if key == "success" and len(taken) == 1:
            has_a_claim = is_likely(rival) and len(rival.values) > 1
        if not has_a_claim:
            continue
        is_the_same = any(_recodes(draft, rival, each) for each in taken) and len(plain.values) > 1
        if key in _OFTEN_A_PERSONS or not is_the_same:
            _pass_over(draft, plain, rival)
            draft.drop(*VALUES)
            take_with_meanings(draft, field_of(rival), rival, {})
            return


def _pass_over(draft: Draft, plain: Profile, judges: Profile) -> None:
    """Take the judge's column and say so. A gate must not rest on that guess, so it asks."""
    are_rulings = header_key(plain.name) in _OFTEN_A_PERSONS and are_on_one_scale(plain, judges)
    own, other = (f"{field_of(each)}={each.name}" for each in (judges, plain))
    found = f"the columns {quoted(plain.name)} and {quoted(judges.name)} could each be the verdict"
    if gates_asked(draft.options):
        choices = [choice(f"{quoted(judges.name)} ({judges.examples})", own, "ruling=")]
        if are_rulings:
            meaning = f"{quoted(judges.name)}, and {quoted(plain.name)} holds a person's labels"
            choices.insert(0, choice(meaning, own, f"ruling={plain.name}"))
        choices.append(choice(f"{quoted(plain.name)} ({plain.examples})", other))
        raise draft.question(
            found, "A gate must not rest on a guess. Which is the judge's?", choices
        )
    message = f"{quoted(judges.name)} was read as the judge's verdict"
    if are_rulings and draft.is_open("ruling"):
        take_with_meanings(draft, "ruling", plain, {})
        message += f", and {quoted(plain.name)} as your own labels"
    advice = advise(". If the judge's is {}, add `--column {}`.", quoted(plain.name), other)
    draft.warn("columns_matched", f"The column {message}" + advice)


def are_on_one_scale(first: Profile, second: Profile) -> bool:
    """Whether a person's column could be held against a judge's."""
    if "flag" in (first.kind, second.kind) or first.kind == second.kind == "pair":
        return True
    if first.kind in NUMBERS and second.kind in NUMBERS:
        return True
    return not {*map(label_key, first.values)}.isdisjoint(map(label_key, second.values))


def none_found(draft: Draft) -> InputError:
    """Make the error for a table in which no column looks like a verdict. It asks, if it can."""
    possible = [each for each in draft.unread(*VERDICT_KINDS) if each.may_be_verdicts]
    possible.sort(key=lambda each: (not is_possible(each), len(each.values) < 2))
    choices: list[Choice] = [
        choice(f"{quoted(each.name)} ({each.examples})", f"{field_of(each)}={each.name}")
        for each in possible
    ]
    if not choices:
        fix = advise("Name it with `--column score=HEADER`, or lead `--rows` to the judgments.")
        return draft.lacking("score, label or passed", fix)
    shown = listed(map(quoted, draft.sample.profiles), 40)
    found = f"no column is plainly the judge's verdict; the columns are {shown}"
    return draft.question(found, "Which one holds it?", choices)

"""Find the judge's verdicts by their values, and the person's that lie beside them."""

from collections.abc import Collection, Iterable, Sequence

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
    is_a_pair = profile.kind == "pair" and len(profile.values) > 1
    is_a_pair = is_a_pair and not names.has(last, names.AGENT | names.OUTPUT | {"group"})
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
        and each.name not in ignored
        and header_key(each.name) not in ignored_keys
    ]
    judged = [each for each in possible if not _is_computed(each)]
    explained = {names.subject(each.name) for each in _explanations(draft)} - {frozenset()}
    found = [each for each in judged if is_likely(each) or names.subject(each.name) in explained]
    if found:
        return _with_neighbours(found, judged)
    prose = [each.name for each in draft.unread("prose")]
    prose += filter(None, map(draft.name_of, ("explanation", "output")))
    if marks := [mark for name in prose if (mark := _final_mark(draft, name))]:
        return marks
    unnamed = [each for each in judged if each.kind in ("flag", "rating", "share")]
    # One such column beside the answers, with no reasons, more likely describes a case.
    if len(unnamed) < 2 and draft.name_of("output") and not draft.name_of("explanation"):
        unnamed = []
    if len(draft.sample.files) < 2 and not draft.name_of("case_id"):
        unnamed = []  # One object with a number in it is no table.
    return unnamed or [each for each in possible if is_likely(each)]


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


def _explanations(draft: Draft) -> list[Profile]:
    texts = draft.unread("prose", "labels", "names")
    return [each for each in texts if names.has(each.steps[-1], names.EXPLANATION)]


def _with_neighbours(found: Sequence[Profile], possible: Sequence[Profile]) -> list[Profile]:
    """Add the columns that stand next to a verdict and have its scale, as a rubric's do."""
    chosen = [each in found for each in possible]
    pairs = [(index, index + 1) for index in range(len(possible) - 1)]
    for known, other in [*pairs, *[(second, first) for first, second in reversed(pairs)]]:
        if chosen[known] and _are_alike(possible[known], possible[other]):
            chosen[other] = True
    return [each for each, is_chosen in zip(possible, chosen, strict=True) if is_chosen]


def _are_alike(known: Profile, other: Profile) -> bool:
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
    found = _less_the_plain_rival(draft, found)
    mains: list[Profile] = []
    extras: list[tuple[Profile, Profile]] = []
    for profile in sorted(found, key=lambda each: (each.kind == "flag", not each.are_numbers)):
        alike = [main for main in mains if names.subject(main.name) == names.subject(profile.name)]
        if main := next((each for each in alike if _recodes(draft, each, profile)), None):
            extras.append((main, profile))
        else:
            mains.append(profile)
    roles = headers.roles_of(draft, [each for each in found if each in mains])
    for profile in found:
        if profile.name in roles:
            _take(draft, field_of(profile), profile, roles[profile.name])
    for main, profile in extras:
        is_new = not any(
            c.field == "passed" and c.roles == roles.get(main.name) for c in draft.columns
        )
        texts = set(draft.sample.texts(profile.name))
        is_its_flag = profile.kind == "flag" != main.kind and all(map(_is_flag, texts))
        if is_its_flag and main.name in roles and is_new:
            draft.take("passed", profile.name, roles[main.name])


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


def _take(draft: Draft, field: str, profile: Profile, roles: dict[str, str]) -> None:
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


def _less_the_plain_rival(draft: Draft, found: Sequence[Profile]) -> Sequence[Profile]:
    """Beside `judge_label`, a column called `label` is a person's. `success` is about the call."""
    others = [each for each in found if header_key(each.name) != "success"]
    found = others or found
    judges = [each for each in found if _is_the_judges(each)]
    for plain in found:
        if judges and header_key(plain.name) in _OFTEN_A_PERSONS:
            _pass_over(draft, plain, judges[0])
            return [each for each in found if each != plain]
    return found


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
            _take(draft, field_of(rival), rival, {})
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
        _take(draft, "ruling", plain, {})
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
        judged = [draft.profile(each.name) for each in draft.verdicts]
        fits = any(are_on_one_scale(profile, each) for each in judged)
        if not fits or (profile.kind == "labels" and not _shares_labels(profile, judged)):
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
        _take(draft, "ruling", profile, roles)


def _shares_labels(profile: Profile, judged: Iterable[Profile]) -> bool:
    theirs = {label_key(text) for each in judged for text in each.values}
    return not theirs.isdisjoint(map(label_key, profile.values))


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
    texts = _explanations(draft) + [p for p in nested if not names.has(p.steps[-1], others)]
    if draft.is_documented and draft.name_of("explanation") and len(draft.verdicts) == 1:
        return
    for profile in texts:
        roles = draft.roles_beside(profile)
        taken = [each.roles for each in draft.columns if each.field == "explanation"]
        if roles is not None and roles not in taken and not names.names_a_person(profile.name):
            draft.take("explanation", profile.name, roles)
    for verdict in draft.verdicts:
        reply, mark, _ = verdict.name.rpartition(".#")
        taken = [each.roles for each in draft.columns if each.field == "explanation"]
        if mark and verdict.roles not in taken:
            draft.take("explanation", reply, verdict.roles)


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

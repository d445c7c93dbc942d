"""Take the verdicts that were found, and settle between columns that each have a claim."""

from collections.abc import Sequence

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.layout import NOT_ASKED
from evalarc_report.model.options import gates_asked
from evalarc_report.model.verdict_labels import pair_label
from evalarc_report.readers.files import cells, paths
from evalarc_report.readers.layout import headers, marks, names, verdicts
from evalarc_report.readers.layout.documented import follows
from evalarc_report.readers.layout.draft import Draft, choice
from evalarc_report.readers.layout.fields import VALUES
from evalarc_report.readers.layout.profile import VERDICT_KINDS, Profile, number_in, side_of
from evalarc_report.readers.layout.verdicts import is_computed, is_likely, is_possible

_OFTEN_A_PERSONS = ("label", "rating")
_NUMBERED_SIDES = {1: "A", 2: "B", 1.5: "tie", 0: "tie"}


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
        texts = set(draft.sample.texts(profile.name))
        is_its_flag = profile.kind == "flag" and main.kind != "flag" and all(map(_is_flag, texts))
        if is_its_flag and main.name in roles and not draft.has_column("passed", roles[main.name]):
            draft.take("passed", profile.name, roles[main.name])
    _ask_about_empty_cells(draft)


def _ask_about_empty_cells(draft: Draft) -> None:
    """Ask where each row has verdicts on a few of the criteria, since the rest may not apply."""
    columns = [each for each in draft.verdicts if "evaluator" in each.roles]
    filled = {tuple(map(bool, draft.sample.texts(each.name))) for each in columns}
    sparse = [each for each in filled if 2 * sum(each) <= len(each)]
    fields = sorted({each.field for each in columns})
    if len(sparse) < 2 or any("" in draft.meanings.get(field, {}) for field in fields):
        return
    not_asked = [f"{field}:={NOT_ASKED}" for field in fields]
    choices = [
        choice("that criterion does not apply to the case", means=not_asked),
        choice("the judge failed", means=[f"{field}:=" for field in fields]),
    ]
    shown = listed((quoted(each.name) for each in columns), 4)
    found = f"most rows have a verdict in only some of the columns {shown}"
    raise draft.question(found, "What does an empty cell mean?", choices)


def part_lists(draft: Draft) -> None:
    """Read a list of scores by position, where it has one for each answer and not for each run."""
    if len(draft.verdicts) != 1 or draft.verdicts[0].field in draft.settled:
        return
    verdict = draft.verdicts[0]
    if not draft.profile(verdict.name).is_list:
        return

    def lengths(name: str) -> list[int]:
        lists = map(paths.structured, draft.sample.cells(name))
        return [len(each) if isinstance(each, list) else 0 for each in lists]

    own, texts = lengths(verdict.name), names.INPUT | names.OUTPUT
    answers = {
        names.words(p.name) for p in draft.unread() if names.has(p.name, texts | names.AGENT)
    }
    seconds = {tuple({"1": "2", "a": "b"}.get(word, word) for word in each) for each in answers}
    lists = [p for p in draft.unread() if p.is_list and names.has(p.name, texts | {"turns"})]
    if max(own) == 2 and any({"2", "b"} & {*each} for each in answers & seconds):
        role = "agent"
    elif len(set(own) - {0}) == 1 and any(lengths(each.name) == own for each in lists):
        role = "evaluator"
    else:
        return
    draft.drop(verdict.field)
    for place in range(max(own)):
        name = f"{verdict.name}.{place}"
        draft.take(verdict.field, name, {role: f"{verdict.name} {place + 1}"})


def _how_little_it_says(profile: Profile) -> tuple[bool, ...]:
    """Order the spellings of one verdict: a score, then a label, a flag, and the raw reply."""
    is_a_reply = names.ends_with(profile.name, names.OUTPUT)
    return is_a_reply, profile.kind == "flag", not profile.are_numbers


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
    shown = " and ".join(draft.shown(each.name) for each in found)
    raise draft.question(f"{shown} could hold verdicts", "Whose are they?", choices)


def _is_flag(text: str | None) -> bool:
    try:
        cells.flag(text, "passed")
    except cells.CellError:
        return False
    return True


def _recodes(draft: Draft, main: Profile, other: Profile) -> bool:
    """Whether `other` says again what `main` says, as a pass flag does beside its score."""
    if other.kind == "flag":
        return follows(draft, main.name, draft.sample.texts(other.name))
    pairs = set(filter(all, draft.sample.together(main.name, other.name)))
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
    """Leave out what is not the judge's: `label` beside `judge_label`, and the call's `success`."""
    found = [each for each in found if each.key != "success"] or found
    # Beside a judge, a prediction is the agent's, and the label is the answer that it should give.
    graded = [each for each in found if names.has(each.name, names.JUDGE - names.PREDICTED)]
    if graded and any(map(_is_a_prediction, draft.unread(*VERDICT_KINDS))):
        return [p for p in found if not _is_a_prediction(p) and p.key != "label"]
    judges = [each for each in found if _is_the_judges(each)]
    for plain in found:
        if judges and plain.key in _OFTEN_A_PERSONS:
            _pass_over(draft, plain, judges[0])
            return [each for each in found if each != plain]
    if not any(names.has(each.name, names.JUDGE) for each in judges):
        return found
    # `score_1` and `score_2` beside `judge_score` may as well be two people's.
    return [each for each in found if names.has(each.name, names.JUDGE) or not _is_numbered(each)]


def _is_a_prediction(profile: Profile) -> bool:
    name = profile.name
    return names.has(name, names.PREDICTED) and not names.has(name, names.JUDGE - names.PREDICTED)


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
    taken = draft.verdict_profiles
    if any(names.has(each.name, names.JUDGE) for each in taken):
        return
    plain = taken[0]
    for rival in sorted(draft.unread(*VERDICT_KINDS), key=_is_a_prediction):
        if not is_possible(rival) or names.names_a_person(rival.name) or is_computed(rival):
            continue
        has_a_claim = _is_the_judges(rival) and (is_likely(rival) or plain.shares_a_scale(rival))
        if plain.key == "success" and len(taken) == 1:
            has_a_claim = is_likely(rival) and len(rival.values) > 1
        if not has_a_claim:
            continue
        is_the_same = any(_recodes(draft, rival, each) for each in taken) and len(plain.values) > 1
        if plain.key in _OFTEN_A_PERSONS or not is_the_same:
            _pass_over(draft, plain, rival)
            others = [each for each in verdicts.find(draft) if not _is_a_prediction(each)]
            draft.drop(*VALUES)
            take(draft, others if rival in others else [rival])
            return


def _pass_over(draft: Draft, plain: Profile, judges: Profile) -> None:
    """Take the judge's column and say so. A gate must not rest on that guess, so it asks."""
    are_rulings = plain.key in _OFTEN_A_PERSONS and plain.shares_a_scale(judges)
    if not _is_a_prediction(judges) and any(map(_is_a_prediction, draft.unread(*VERDICT_KINDS))):
        are_rulings = False
    own, other = (f"{field_of(each)}={each.name}" for each in (judges, plain))
    found = f"the columns {quoted(plain.name)} and {quoted(judges.name)} could each be the verdict"
    if gates_asked(draft.options):
        choices = [choice(draft.shown(judges.name), own, "ruling=")]
        if are_rulings:
            meaning = f"{quoted(judges.name)}, and {quoted(plain.name)} holds a person's labels"
            choices.insert(0, choice(meaning, own, f"ruling={plain.name}"))
        choices.append(choice(draft.shown(plain.name), other))
        question = "A gate must not rest on a guess. Which is the judge's?"
        raise draft.question(found, question, choices)
    message = f"{quoted(judges.name)} was read as the judge's verdict"
    if are_rulings and draft.is_open("ruling"):
        take_with_meanings(draft, "ruling", plain, {})
        message += f", and {quoted(plain.name)} as your own labels"
    advice = advise(". If the judge's is {}, add `--column {}`.", quoted(plain.name), other)
    draft.warn("columns_matched", f"The column {message}" + advice)


def mention_weak_verdict(draft: Draft) -> None:
    """Warn where a documented name gave the verdict, and the real one may lie unread."""
    taken = draft.verdict_profiles
    for name, _ in verdicts.lists_of_judgments(draft, is_the_only_hope=False):
        draft.mention_unread(
            "Each row holds more verdicts in {}, which were not read. If those are the "
            "judgments, lead `--rows` to them.", quoted(name),
        )  # fmt: skip
    is_constant = all(len(set(draft.sample.texts(each.name)) - {None}) == 1 for each in taken)
    others = [p.name for p in draft.unread() if is_possible(p) and len(p.values) > 1]
    options = draft.options
    has_bar = options.pass_at_least is not None or options.pass_at_most is not None
    is_success = len(taken) > 1 and taken[-1].key == "success"
    if is_constant and others and len(draft.sample.files) > 3:
        message = advise(
            "The column {} has the same value on every row. Of the columns that were not read, "
            "these vary: {}. If one holds the verdict, name it with `--column score=HEADER`.",
            quoted(taken[0].name), listed(map(quoted, others)),
        )  # fmt: skip
        draft.warn("score_constant", message)
    elif is_success and not (has_bar or options.pass_labels):
        pairs = set(draft.sample.together(draft.name_of("passed"), taken[0].name))
        failing = {text for flag, text in pairs if flag and marks.MARKS["parse_ok"](flag)}
        if failing <= {None, "0", "0.0", "-1"} and len(taken[0].values.keys() - failing) > 1:
            message = advise(
                "The column 'success' gives the verdict, and is true wherever {} has a real "
                "value. If it says only that the call worked, add `--column passed=` "
                "`--column parse_ok=success`.", quoted(taken[0].name),
            )  # fmt: skip
            draft.warn("score_constant", message)


def none_found(draft: Draft) -> InputError:
    """Make the error for a table in which no column looks like a verdict. It asks, if it can."""
    possible = [each for each in draft.unread(*VERDICT_KINDS) if each.may_be_verdicts]
    possible.sort(key=lambda each: (not is_possible(each), len(each.values) < 2))
    choices = [choice(draft.shown(each.name), f"{field_of(each)}={each.name}") for each in possible]
    if not choices:
        fix = advise("Name it with `--column score=HEADER`, or lead `--rows` to the judgments.")
        return draft.lacking("score, label or passed", fix)
    shown = listed(map(quoted, draft.sample.profiles), 40)
    found = f"no column is plainly the judge's verdict; the columns are {shown}"
    return draft.question(found, "Which one holds it?", choices)

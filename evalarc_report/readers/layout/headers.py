"""Tell what the names of several verdict columns stand for: evaluators, agents, judges or runs."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

from evalarc_report.errors import Choice, InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.layout import ReadColumn
from evalarc_report.model.verdict_labels import OTHER_SIDE
from evalarc_report.readers.layout import names
from evalarc_report.readers.layout.draft import Draft, choice, columns_named
from evalarc_report.readers.layout.patterns import Roles
from evalarc_report.readers.layout.profile import Profile, side_of

Parts: TypeAlias = tuple[str, ...]

MEANINGS = {
    "agent": "different agents, prompts or versions wrote the answers",
    "judge": "different judges graded the same answer",
    "evaluator": "different qualities of the same answer were graded",
    "run_id": "the same judge graded the same answer again",
}
AS_SHOWN, MAPPED = "swap-as-shown", "swap"
SWAP_MEANINGS = {
    AS_SHOWN: "the answers changed places, and A is whichever was shown first",
    MAPPED: "the answers changed places, and A still means the same answer",
}

# A dot between digits, as in gpt-4.1, is part of a name.
_BREAK = re.compile(r"[_ ]+|\.(?![0-9])|/(?=[a-z]+$)")
_OF_AN_ORDER = names.SWAPPED | {"ab", "original", "forward", "normal", "order", "after", "final"}


def roles_of(draft: Draft, verdicts: Sequence[Profile]) -> Roles:
    """Give each column its roles. One that only sums up a pair's two orders is left out."""
    swaps = _swaps(verdicts)
    subjects = {_less_the_order(first) for first in swaps.values()}
    firsts = [
        each
        for each in verdicts
        if each in swaps.values() or each.kind != "pair" or _less_the_order(each) not in subjects
    ]
    roles = _roles(draft, firsts)
    if len(firsts) == 1 and swaps and not _less_the_order(firsts[0]):
        roles = {firsts[0].name: {}}
    for name, first in swaps.items():
        probe = swap_kind(name, draft.sample.together(first.name, name))
        if probe is None:
            found = f"{quoted(name)} seems to hold the verdict after the two answers changed places"
            raise draft.question(found, "What do its A and B mean?", _as_a_swap(first.name, name))
        roles[name] = {**roles[first.name], "probe": probe}
    return roles


def _as_a_swap(first: str, second: str) -> list[Choice]:
    """Offer each way of reading the second column as the first one's pair in the other order."""
    return [
        choice(meaning, f"label={first}", f"label={second} as probe={probe}")
        for probe, meaning in SWAP_MEANINGS.items()
    ]


def swap_kind(name: str, pairs: Iterable[tuple[str | None, ...]]) -> str | None:
    """Tell from a judge's verdicts in both orders how the second was written. None if unclear.

    A judge that nearly always says A may be right, or may favour the first answer it is shown.
    """
    if names.has(name, ("mapped",)):
        return MAPPED
    sides = Counter((side_of(first or ""), side_of(second or "")) for first, second in pairs)
    if sides["A", "B"] + sides["B", "A"] > sides["A", "A"] + sides["B", "B"]:
        return AS_SHOWN
    if 4 * min(sides["A", "A"], sides["B", "B"]) > max(sides[side, side] for side in OTHER_SIDE):
        return MAPPED
    return None


def _swaps(verdicts: Sequence[Profile]) -> dict[str, Profile]:
    """Return, for each column of a pair in the other order, the column of its first order."""
    pairs = [each for each in verdicts if each.kind == "pair"]
    turned = [each for each in pairs if names.has(each.name, names.SWAPPED)]
    found: dict[str, Profile] = {}
    for swap in sorted(turned, key=lambda each: names.has(each.name, ("after", "final"))):
        about = _less_the_order(swap)
        firsts = [p for p in pairs if p not in turned and _less_the_order(p) == about]
        firsts.sort(key=lambda p: (names.has(p.name, ("final",)), not names.subject(p.name)))
        if firsts and firsts[0] not in found.values():
            found[swap.name] = firsts[0]
    return found


def _less_the_order(profile: Profile) -> frozenset[str]:
    words = names.subject(profile.name) - _OF_AN_ORDER - names.RUN
    return frozenset(word for word in words if not word.isdecimal())


def _roles(draft: Draft, verdicts: Sequence[Profile]) -> Roles:
    if len(verdicts) == 1:
        name = _evaluator_names(verdicts)[verdicts[0].name]
        is_plain = not names.subject(name) or "#" in name or draft.name_of("evaluator")
        return {verdicts[0].name: {} if is_plain else {"evaluator": name}}
    parts = _trimmed({each.name: _parts(each) for each in verdicts})
    if split := _as_a_product(parts):
        heads = _joined({name: head for name, (head, _) in split.items()})
        tails = _joined({name: tail for name, (_, tail) in split.items()})
        first, second = (_role_of(draft, values, verdicts) for values in (heads, tails))
        if first == "evaluator" != second:
            first, second, heads, tails = second, first, tails, heads
        if first is None and not _is_unclear(heads.values()):
            first = "agent" if second else "evaluator"
        if first is None:
            raise _question(draft, verdicts, heads, {n: {"evaluator": t} for n, t in tails.items()})
        second = second or "evaluator"
        if first != second:
            roles = {name: {first: heads[name], second: tails[name]} for name in split}
            return {name: roles.get(name, {"evaluator": name}) for name in parts}
    values = _joined(parts)
    role = None
    if len(set(values.values())) == len(values):
        role = _role_of(draft, values, verdicts)
    # `g1_winner` and `g2_winner` may be one pair in both orders.
    stems = {value.rstrip("0123456789") for value in values.values()}
    are_games = len(stems) == 1 and [each.kind for each in verdicts] == ["pair", "pair"]
    if role is None and (are_games or _is_unclear(values.values())):
        raise _question(draft, verdicts, values, {})
    if role is None or role == "evaluator" or not all(values.values()):
        role, values = "evaluator", _evaluator_names(verdicts)
    return {name: {role: value} for name, value in values.items()}


def _parts(profile: Profile) -> Parts:
    """Split a name into the parts that say something. The keys above a value are kept whole."""
    pieces = [*profile.steps[:-1], *_BREAK.split(profile.steps[-1])]
    return tuple(piece for piece in dict.fromkeys(pieces) if names.subject(piece))


def _trimmed(parts: Mapping[str, Parts]) -> dict[str, Parts]:
    """Drop the parts with which all the names start or end."""
    trimmed = list(parts.values())
    while all(len(own) > 1 and own[0] == trimmed[0][0] for own in trimmed):
        trimmed = [own[1:] for own in trimmed]
    while all(len(own) > 1 and own[-1] == trimmed[0][-1] for own in trimmed):
        trimmed = [own[:-1] for own in trimmed]
    return dict(zip(parts, trimmed, strict=True))


def _joined(parts: Mapping[str, Parts], between: str = "_") -> dict[str, str]:
    return {name: between.join(own) for name, own in _trimmed(parts).items()}


def _evaluator_names(verdicts: Sequence[Profile]) -> dict[str, str]:
    """Name each column after its header, or after the steps of its path that tell it apart."""
    steps = {each.name: tuple(filter(names.subject, each.steps)) or each.steps for each in verdicts}
    short = _joined(steps, ".")
    if len(set(short.values())) == len(short):
        return short
    return {name: name for name in steps}


def _as_a_product(parts: Mapping[str, Parts]) -> dict[str, tuple[Parts, Parts]]:
    """Split names such as `base_tone` in two, if most are every head joined to every tail."""
    names_of = {own: name for name, own in parts.items()}
    best: dict[str, tuple[Parts, Parts]] = {}
    for example in list(parts.values())[:8]:
        for cut in range(1, len(example)):
            head, tail = example[:cut], example[cut:]
            heads = [own[: -len(tail)] for own in names_of if own[-len(tail) :] == tail]
            heads = list(filter(None, heads))
            tails = [own[cut:] for own in names_of if own[:cut] == head and own[cut:]]
            tails = [each for each in tails if all(h + each in names_of for h in heads)]
            if min(len(heads), len(tails)) > 1 and len(heads) * len(tails) > len(best):
                best = {names_of[h + t]: (h, t) for h in heads for t in tails}
    if 3 * len(best) < 2 * len(parts):
        return {}
    return best


def _role_of(draft: Draft, values: Mapping[str, str], verdicts: Sequence[Profile]) -> str | None:
    """Tell what one part of the names stands for, where the table shows it."""
    distinct = set(values.values())
    outputs = outputs_in(draft, "prose", "names")
    has_own_outputs = all(named_for(value, outputs) for value in distinct)
    role = role_by_values(distinct)
    if role != "evaluator" and has_own_outputs and all(distinct):
        return "agent"
    if role is not None or not _is_unclear(distinct):
        return role
    if all(value.isdecimal() and names.has(name, names.RUN) for name, value in values.items()):
        return "run_id"
    if all(names.has(name, ("judge", "grader")) for name in values):
        return "judge"
    if not any(map(names.names_a_model, distinct)):
        return None
    # Models that are all given the same answer to look at are its judges.
    others = [each.name for each in draft.unread("labels", "flag", "pair", "rating")]
    has_one_answer = draft.name_of("output") or draft.name_of("agent") or verdicts[0].kind == "pair"
    if has_one_answer or any(names.has(name, names.AGENT | names.PERSON) for name in others):
        return "judge"
    return None


def outputs_in(draft: Draft, *kinds: str) -> list[str]:
    """List the unread columns of these kinds that are named as an agent's answers."""
    outputs = [each.name for each in draft.unread(*kinds) if names.has(each.name, names.OUTPUT)]
    return [name for name in outputs if not names.has(name, names.REFERENCE | names.JUDGE)]


def named_for(agent: str, columns: Iterable[str]) -> list[str]:
    """Keep the columns whose names have every word of the agent's."""
    own = set(names.words(agent))
    return [name for name in columns if own.issubset(names.words(name))]


def role_by_values(values: Collection[str]) -> str | None:
    """Tell what some names stand for, if their own words say so."""
    if all(names.has(value, names.RUN) and len(names.words(value)) <= 2 for value in values):
        return "run_id"
    if _most(names.names_a_quality, values):
        return "evaluator"
    is_lettered = {value.casefold() for value in values} == {"a", "b"}
    if is_lettered or _most(lambda value: names.has(value, names.VERSIONS), values):
        return "agent"
    return None


def _is_unclear(values: Collection[str]) -> bool:
    """Whether these are numbers or models, which may as well have answered as judged."""
    return all(map(str.isdecimal, values)) or _most(names.names_a_model, values)


def _most(fits: Callable[[str], bool], values: Collection[str]) -> bool:
    return 2 * sum(map(fits, values)) >= len(values)


def _question(
    draft: Draft, verdicts: Sequence[Profile], values: Mapping[str, str], others: Roles
) -> InputError:
    field = "score" if verdicts[0].are_numbers else "label"

    def columns(role: str) -> list[str]:
        wanted = {name: {**others.get(name, {}), role: value} for name, value in values.items()}
        pattern, own = next(iter(wanted.items()))
        for each, value in own.items():
            pattern = pattern.replace(value, f"{{{each}}}")
        if {c.name: c.roles for c in columns_named(draft.sample, field, pattern)} == wanted:
            return [f"{field}={pattern}"]
        return [ReadColumn(field=field, name=name, roles=own).typed for name, own in wanted.items()]

    roles = [role for role in MEANINGS if not (others and role == "evaluator")]
    choices = [choice(MEANINGS[role], *columns(role)) for role in roles]
    if len(values) == 2 and verdicts[0].kind == "pair":
        choices = [*_as_a_swap(*values), *choices[1:]]
    shown = listed(map(quoted, dict.fromkeys(values.values())), 4)
    example = quoted(next(iter(values)))
    found = f"there is a column of verdicts for each of {shown}, such as {example}"
    return draft.question(found, "How do those columns differ?", choices)

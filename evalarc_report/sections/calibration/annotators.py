"""How well the annotators agree with each other, and whether one of them stands apart."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from evalarc_report.formatting import counted, decimal, natural_key, percent
from evalarc_report.grid.verdicts import Answer, strict_majority
from evalarc_report.model.base import Notice
from evalarc_report.model.blocks import PAGE, Block, Column, Table, Text
from evalarc_report.sections.calibration.kappas import Pairs, as_float, kappa_of
from evalarc_report.sections.calibration.types import AnnotatorAgreement, Annotators, RulingCounts
from evalarc_report.stats import agreement, exact_tests

Votes: TypeAlias = Mapping[str, Answer]
"""What each annotator says of one judged thing."""

_TITLE = "Each annotator against the others"
_COLUMNS = (
    "Annotator",
    Column("Rulings", numeric=True, minor=True),
    Column("Also ruled by others", numeric=True, minor=True),
    Column("Same answer as another annotator", numeric=True),
    Column("Kappa", numeric=True),
)


def among(units: Iterable[Votes]) -> Annotators:
    """Work out kappa over every ordered pair of annotators' answers on one unit."""
    shared = [votes for votes in units if len(votes) > 1]
    pairs: Pairs = Counter()
    for own in _pairs(shared).values():
        pairs.update(own)
    split = sum(not _is_unanimous(votes) for votes in shared)
    return Annotators(n=len(shared), kappa=kappa_of(pairs), split=split)


def each_against_the_others(
    units: Sequence[tuple[Hashable, Votes]], bar: float
) -> dict[str, AnnotatorAgreement]:
    """Compare every annotator with the others. Each unit comes with the case that it is part of."""
    ruled = Counter(name for _, votes in units for name in votes)
    shared = Counter(name for _, votes in units if len(votes) > 1 for name in votes)
    pairs = _pairs(votes for _, votes in units if len(votes) > 1)
    apart = _apart(_one_unit_a_case(units))
    found = {}
    for name in sorted(ruled, key=natural_key):
        kappa = agreement.kappa_of_pairs(pairs[name])
        found[name] = AnnotatorAgreement(
            ruled=ruled[name],
            shared=shared[name],
            comparisons=pairs[name].total(),
            agreed=sum(times for (own, other), times in pairs[name].items() if own == other),
            kappa=as_float(kappa),
            stands_out=name in apart and kappa is not None and kappa < bar,
        )
    return found


def _pairs(units: Iterable[Votes]) -> dict[str, Pairs]:
    """Count, for each annotator, how often their answer meets each answer of another's."""
    pairs: dict[str, Pairs] = defaultdict(Counter)
    for votes, times in Counter(tuple(votes.items()) for votes in units).items():
        given = Counter(answer for _, answer in votes)
        for name, own in votes:
            for other, count in given.items():
                pairs[name][own, other] += times * (count - (own == other))
    return pairs


def _one_unit_a_case(units: Iterable[tuple[Hashable, Votes]]) -> list[Votes]:
    """Keep one shared unit of each case, a disputed one if any, so that a slip counts once."""
    chosen: dict[Hashable, Votes] = {}
    for case, votes in units:
        if len(votes) > 1 and (case not in chosen or _is_unanimous(chosen[case])):
            chosen[case] = votes
    return list(chosen.values())


def _apart(cases: Sequence[Votes]) -> set[str]:
    """Name the annotators who differ from the rest too often for chance, by Holm's correction."""
    tests = [*_outvoted(cases), *_in_disputes([votes for votes in cases if len(votes) == 2])]
    survivors = exact_tests.holm_survivors([log_p for _, log_p in tests])
    return {tests[index][0] for index in survivors}


def _outvoted(cases: Iterable[Votes]) -> Iterable[tuple[str, float]]:
    """Test how often each is in the minority. Among equals, anyone is as likely to be."""
    chances: dict[str, list[float]] = defaultdict(list)
    outvoted: Counter[str] = Counter()
    for votes in cases:
        majority = strict_majority(list(votes.values()))
        minority = [name for name, answer in votes.items() if answer != majority]
        if majority is not None and minority:
            outvoted.update(minority)
            for name in votes:
                chances[name].append(len(minority) / len(votes))
    for name, own in chances.items():
        chance = math.fsum(own) / len(own)
        yield name, exact_tests.log_binomial_excess(outvoted[name], len(own), chance)


def _in_disputes(pairs: Sequence[Votes]) -> Iterable[tuple[str, float]]:
    """Where two people ruled, test whether the pairs with one person in them differ more often."""
    disputes = [votes for votes in pairs if not _is_unanimous(votes)]
    disputed = Counter(name for votes in disputes for name in votes)
    for name, n in Counter(name for votes in pairs for name in votes).items():
        if n < len(pairs):
            rest = len(disputes) - disputed[name], len(pairs) - n
            partners = {other for votes in pairs if name in votes for other in votes} - {name}
            # With a single partner, either of the two could be the careless one.
            if len(partners) > 1:
                yield name, exact_tests.log_fisher_excess(disputed[name], n, *rest)


def _is_unanimous(votes: Votes) -> bool:
    return len(set(votes.values())) == 1


def blocks(counts: RulingCounts) -> Iterator[Block]:
    """Yield the table, those who stand out first, if any two annotators ruled on one target."""
    people = sorted(counts.by_annotator.items(), key=lambda each: not each[1].stands_out)
    if any(own.shared for _, own in people):
        rows = [_row(name, own) for name, own in people]
        yield Table(_TITLE, _COLUMNS, rows, len(rows), "annotator", _TITLE, PAGE)


def _row(name: str, own: AnnotatorAgreement) -> list[Text]:
    same = "nothing shared"
    if own.comparisons:
        share = percent(own.agreed / own.comparisons)
        same = f"{own.agreed:,} of {counted(own.comparisons, 'time')} ({share})"
    kappa = "undefined" if own.kappa is None else decimal(own.kappa)
    title = f"{name} (stands out)" if own.stands_out else name
    return [title, f"{own.ruled:,}", f"{own.shared:,}", same, kappa]


def warnings(counts: RulingCounts) -> Iterator[Notice]:
    """Warn of each annotator who differs from the others more often than chance explains."""
    sentences = [
        f"{name} differs from the other annotators more often than chance explains, and gave the "
        f"same answer as another annotator {own.agreed:,} of {counted(own.comparisons, 'time')}."
        for name, own in counts.by_annotator.items()
        if own.stands_out
    ]
    if sentences:
        advice = "Go through the disputed cases together; the Annotators differ filter lists them."
        yield Notice(code="annotator_stands_out", message=" ".join([*sentences, advice]))

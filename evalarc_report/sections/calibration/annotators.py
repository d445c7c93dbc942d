"""How well the annotators agree with each other, and whether one of them stands apart."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

from evalarc_report.formatting import natural_key
from evalarc_report.grid.verdicts import Answer, strict_majority
from evalarc_report.model.base import Frozen
from evalarc_report.stats import agreement, exact_tests

Votes: TypeAlias = Mapping[str, Answer]
"""What each annotator says of one judged thing."""


class AnnotatorAgreement(Frozen):
    """One annotator against the others."""

    ruled: int
    shared: int
    """Those of `ruled` that someone else ruled on too."""
    comparisons: int
    """One for each other annotator on each shared unit."""
    agreed: int
    """The comparisons in which both gave the same answer."""
    kappa: float | None
    stands_out: bool
    """Their kappa is below the bar, and they differ from the rest more than chance explains."""


def each_against_the_others(
    units: Sequence[tuple[Hashable, Votes]], bar: float
) -> dict[str, AnnotatorAgreement]:
    """Compare every annotator with the others. Each unit comes with the case that it is part of."""
    ruled: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    pairs: dict[str, Counter[tuple[Answer, Answer]]] = defaultdict(Counter)
    for _, votes in units:
        ruled.update(votes.keys())
        if len(votes) > 1:
            shared.update(votes.keys())
            given = Counter(votes.values())
            for name, own in votes.items():
                for other, times in given.items():
                    pairs[name][own, other] += times - (own == other)
    apart = _apart(_one_unit_a_case(units))
    found = {}
    for name in sorted(ruled, key=natural_key):
        kappa = agreement.kappa_of_pairs(pairs[name])
        found[name] = AnnotatorAgreement(
            ruled=ruled[name],
            shared=shared[name],
            comparisons=pairs[name].total(),
            agreed=sum(times for (own, other), times in pairs[name].items() if own == other),
            kappa=None if kappa is None else float(kappa),
            stands_out=name in apart and kappa is not None and kappa < bar,
        )
    return found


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

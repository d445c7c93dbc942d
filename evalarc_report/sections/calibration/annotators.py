"""The annotators' own agreement, which is about the most that a judge can reach."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction

from evalarc_report.formatting import natural_key
from evalarc_report.grid.verdicts import Answer
from evalarc_report.model.grid import Unit
from evalarc_report.rulings.voting import Truth
from evalarc_report.sections.calibration.types import Annotators, Scored
from evalarc_report.stats import agreement


def alpha(truths: Iterable[Truth]) -> float | None:
    """Work out Krippendorff's alpha on the annotators' verdicts."""
    return agreement.nominal_alpha(Counter(tuple(truth.answers) for truth in truths).items())


def among(truths: Iterable[Truth]) -> Annotators:
    """Work out kappa over every ordered pair of annotators' verdicts on one unit."""
    shared = Counter(tuple(truth.answers) for truth in truths if len(truth.answers) > 1)
    pairs: Counter[tuple[Answer, Answer]] = Counter()
    for answers, times in shared.items():
        counts = Counter(answers)
        for one, ones in counts.items():
            for other, others in counts.items():
                pairs[one, other] += times * ones * (others - 1 if one == other else others)
    kappa = agreement.kappa_of_pairs(pairs)
    split = sum(times for answers, times in shared.items() if len(set(answers)) > 1)
    return Annotators(n=shared.total(), kappa=None if kappa is None else float(kappa), split=split)


def by_evaluator(truths: Mapping[Unit, Truth]) -> dict[str, Annotators]:
    """Compare the annotators on each evaluator where two or more ruled on the same unit."""
    groups = defaultdict(list)
    for unit, truth in truths.items():
        if len(truth.answers) > 1:
            groups[unit.evaluator].append(truth)
    return {name: among(groups[name]) for name in sorted(groups, key=natural_key)}


def against(scored: Iterable[Scored]) -> Fraction | None:
    """Work out kappa over every pair of the judge's verdict and one annotator's."""
    pairs: Counter[tuple[Answer, Answer]] = Counter()
    for each in scored:
        if each.answer is not None and len(each.truth.answers) > 1:
            for answer in each.truth.answers:
                pairs[answer, each.answer] += 1
    return agreement.kappa_of_pairs(pairs)

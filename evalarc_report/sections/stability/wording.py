"""What a target's state is called, and which targets come first."""

from evalarc_report.sections.stability.types import Stability, Tally

SHIFT_WORDS = {
    "reversed": "Reversed",
    "newly_flipped": "Newly flipping",
    "settled": "Settled",
    "added": "Added",
}


def state_words(tally: Tally) -> str:
    """A target's state. Always rejected is spelled out, so that it never looks like success."""
    if tally.state == "not_applicable":
        return "Not applicable"
    if tally.flipped:
        return "Flipped, incomplete" if tally.state == "incomplete" else "Flipped"
    if tally.state == "incomplete":
        return "Incomplete"
    if tally.by_score:
        if tally.expected == 1:
            return "Scored once"
        return "Score changed" if tally.varied else "Same score"
    if tally.by_label:
        return "Judged once" if tally.expected == 1 else "Always the same"
    if tally.expected == 1:
        return "Judged once: " + ("rejected" if tally.rejected else "passed")
    return "Always " + ("rejected" if tally.always_rejected else "passed")


def worst_first(stability: Stability) -> list[int]:
    """The targets' indexes: flips, then incomplete, then score variation, then always rejected."""
    ranks = {tally: _rank(tally) for tally in set(stability.tallies)}
    places = {rank: place for place, rank in enumerate(sorted(set(ranks.values())))}
    place_of = {tally: places[rank] for tally, rank in ranks.items()}
    keys = list(map(place_of.__getitem__, stability.tallies))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _rank(tally: Tally) -> tuple[int, float]:
    if tally.flipped:
        return 0, -tally.differing_pairs / tally.assessed**2
    if tally.state == "incomplete":
        return 1, tally.assessed / tally.expected
    if tally.varied:
        return 2, -tally.rejected
    return 3 if tally.always_rejected else 4 if tally.expected else 5, 0

"""Refuse two sides that differ in their judge, rubric or pass rule, and not only in the agent."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from evalarc_report.errors import InputError, advise
from evalarc_report.evidence.copies import cells_of
from evalarc_report.evidence.replays import BothSides
from evalarc_report.formatting import listed, natural_key, quoted, value_text
from evalarc_report.grid.pass_rules import passes
from evalarc_report.model import naming
from evalarc_report.model.base import Number, Value
from evalarc_report.model.grid import Grid, Series, Target
from evalarc_report.model.judgment import Judge, Side, comparable
from evalarc_report.model.recording import Recording
from evalarc_report.model.verdict_labels import label_key

SeriesPair: TypeAlias = tuple[Series | None, Series | None]
"""One judge and evaluator on the old side and on the new. Either may lack the evaluator."""

_MIXED = "That mixes two changes, the agent's and the judge's."
_ONE_JUDGE = f"{_MIXED} Judge both sides with one judge."
_ONE_RULE = advise(
    "{} Judge both sides with one pass rule; `--pass-at-least X` or `--pass-label L` sets one.",
    _MIXED,
)
_FEWEST_CONTRADICTIONS = 3


class _Judged(NamedTuple):
    """One side's judgments by one judge and evaluator, on the cases that both sides assessed."""

    grid: Grid
    series: Series
    cases: Sequence[Sequence[Target]]

    @property
    def cells(self) -> list[int]:
        return [cell for targets in self.cases for cell in cells_of(targets)]

    def gated_values(self) -> dict[bool, Counter[Value]]:
        """Count how often each score or label passed, and how often each was rejected."""
        found: dict[bool, Counter[Value]] = {True: Counter(), False: Counter()}
        for outcome, times in Counter(self.grid.outcomes[cell] for cell in self.cells).items():
            value = outcome.label if outcome.score is None else outcome.score
            if outcome.accepted is not None and value is not None:
                found[outcome.accepted][value] += times
        return found


class Sameness:
    """Matches the two sides' judges, and refuses sides that cannot be compared."""

    def __init__(self, sides: Mapping[Side, Grid], names: Mapping[Side, str]) -> None:
        self._before, self._after = sides["before"], sides["after"]
        self._old, self._new = names["before"], names["after"]

    def matches(self, paired: bool = True) -> list[SeriesPair]:
        """Match each judge and evaluator of one side with that of the other."""
        old, new = _by_evaluator(self._before), _by_evaluator(self._after)
        if paired:
            self._require_something_shared("case", self._before.case_ids, self._after.case_ids)
        self._require_something_shared("evaluator", old, new)
        matches = []
        for evaluator in sorted({*old, *new}, key=natural_key):
            earlier, later = old.get(evaluator, {}), new.get(evaluator, {})
            if earlier and later and earlier.keys() != later.keys():
                raise self._other_judge(evaluator, earlier, later)
            matches += [(earlier.get(judge), later.get(judge)) for judge in {**earlier, **later}]
        for series in filter(None, chain.from_iterable(matches)):
            _refuse_labels(series)
        return matches

    def require_one_judge(
        self,
        earlier: Series,
        later: Series,
        cases: Sequence[BothSides],
        assessed: Sequence[BothSides],
    ) -> None:
        """Refuse another prompt, rubric or pass rule under the same judge's name."""
        whose = f"{later.judge} on {quoted(later.evaluator)}"
        if _differ(self._before.private_prompt(earlier), self._after.private_prompt(later)):
            raise self._refusal(f"the prompt of {whose} differs", _ONE_JUDGE)
        if others := cases_with_another("rubric", cases, self._before, self._after):
            found = f"the rubric of {whose} differs for {listed(map(quoted, others), 3)}"
            raise self._refusal(found, _ONE_JUDGE)
        old = _Judged(self._before, earlier, [targets for targets, _ in assessed])
        new = _Judged(self._after, later, [targets for _, targets in assessed])
        for rules_of in _stated_rules, _rules_in_effect, _flags_against_a_threshold:
            if rules := rules_of(old, new):
                raise self._refusal(
                    f"the pass rule of {whose} differs: {self._each(*rules)}", _ONE_RULE
                )
        if spans := _scales(old, new):
            found = f"the scale of {whose} differs: the scores run from {self._each(*spans)}"
            raise self._refusal(found, _ONE_JUDGE)

    def _refusal(self, found: str, fix: str) -> InputError:
        return InputError(f"{self._old} and {self._new}", found, fix)

    def _each(self, old: str, new: str) -> str:
        return f"{old} in {self._old}, and {new} in {self._new}"

    def _require_something_shared(self, noun: str, old: Iterable[str], new: Iterable[str]) -> None:
        if set(old).isdisjoint(new):
            examples = self._each(*(listed(map(quoted, side), 3) for side in (old, new)))
            fix = f"Cases are paired by id and evaluator, so give each {noun} one name on both."
            if noun == "case":
                fix += advise(
                    " If the sides have different cases, such as weeks of traffic, add "
                    "`--unpaired`. If another column holds the id, add `--column case_id=HEADER`."
                )
            raise self._refusal(f"the sides share no {noun}: there are {examples}", fix)

    def _other_judge(
        self, evaluator: str, earlier: Mapping[Judge, Series], later: Mapping[Judge, Series]
    ) -> InputError:
        for name, grid, own in (
            (self._old, self._before, earlier),
            (self._new, self._after, later),
        ):
            if not any(grid.verdicts_of(t) for t in grid.targets if t.series in own.values()):
                found = f"no judgment of {quoted(evaluator)} in {name} is assessed"
                return self._refusal(found, "See why the judge failed there, and run it again.")
        old, new = (
            listed((f"{s.judge} ({naming.judge_words(s.identity)})" for s in side.values()), 4)
            for side in (earlier, later)
        )
        fix = _ONE_JUDGE
        if shared := [series.judge for judge, series in later.items() if judge in earlier]:
            fix += advise(
                " To keep only one that judged both, add `--judge {}`.", quoted(shared[0])
            )
        elif any(_only_unrecorded(one, other) for one in earlier for other in later):
            fix += advise(
                " If it is one judge and a side does not record it, add `--judge-model NAME` or "
                "`--judge-version TEXT`."
            )
        found = f"the judge of {quoted(evaluator)} differs: {self._each(old, new)}"
        return self._refusal(found, fix)


def require_one_rubric(one: Recording | None, other: Recording | None) -> None:
    """Refuse two trace inputs that give one evaluator different revisions, scales or gates."""
    if one is None or other is None:
        return
    for name, rubric in one.rubrics.items():
        theirs = other.rubrics.get(name, rubric)
        if theirs.revision != rubric.revision:
            found = f"it has the revisions {quoted(rubric.revision)} and {quoted(theirs.revision)}"
        elif theirs._replace(rating={}) != rubric._replace(rating={}):
            found = "its level, scale or gate differs between the recordings"
        else:
            continue
        raise InputError(f"evaluator {quoted(name)}", found, f"{_MIXED} Judge both sides with one.")


def cases_with_another(
    text: str, cases: Iterable[BothSides], before: Grid, after: Grid
) -> list[str]:
    """Return the cases in which both sides record the text of this name, and it differs."""
    if not all(any(text in each.texts for each in grid.subjects) for grid in (before, after)):
        return []
    return [
        old[0].case_id
        for old, new in cases
        if old and new and _differ(text_of(text, before, old), text_of(text, after, new))
    ]


def text_of(text: str, grid: Grid, targets: Sequence[Target]) -> str | None:
    """Return a case's text of this name, even under `--omit-text`, so never for showing."""
    return grid.texts.private([grid.subjects[targets[0].subject].texts.get(text, 0)])[0]


def _stated_rules(old: _Judged, new: _Judged) -> Sequence[str]:
    """Describe each side's stated pass rule, if they differ. An inferred one does not count."""
    one, other = rules = old.series.pass_rule, new.series.pass_rule
    if "zero_one" in (*one.sources, *other.sources):
        return ()
    labels = [set(map(label_key, rule.pass_labels)) for rule in rules]
    if all(labels) and labels[0] != labels[1]:
        return [f"{listed(rule.pass_labels)} passes" for rule in rules]
    if one.threshold is not None and other.threshold is not None:
        if all(labels) or (one.threshold, one.at_most) == (other.threshold, other.at_most):
            return ()
        return [_limit_words((rule.threshold, rule.at_most)) for rule in rules]
    if one.numeric and other.numeric:
        for before, after in zip(old.cases, new.cases, strict=True):
            limits = _limits(old.grid, before), _limits(new.grid, after)
            if all(limits) and limits[0] != limits[1]:
                earlier, later = (listed(map(_limit_words, sorted(own)), 3) for own in limits)
                return f"for {quoted(before[0].case_id)}, {earlier}", later
    return ()


def _rules_in_effect(old: _Judged, new: _Judged) -> Sequence[str]:
    """Describe how the scores show two pass rules, where a tool stored no threshold."""
    sources = old.series.pass_rule.sources
    if sources == new.series.pass_rule.sources and "passed" not in sources:
        return ()
    earlier, later = old.gated_values(), new.gated_values()
    if not _has_one_rule(earlier) or not _has_one_rule(later):
        return ()
    return (
        _passed_here_rejected_there(earlier, later)
        or _passed_here_rejected_there(later, earlier)[::-1]
    )


def _flags_against_a_threshold(old: _Judged, new: _Judged) -> Sequence[str]:
    """Describe where one side's pass flags do not follow the other's stated threshold."""
    stated, flagged = old.series.pass_rule, new
    if new.series.pass_rule.threshold is not None:
        stated, flagged = new.series.pass_rule, old
    if stated.threshold is None or flagged.series.pass_rule.threshold is not None:
        return ()
    if "zero_one" in stated.sources or flagged.series.pass_rule.sources != ("passed",):
        return ()
    values = flagged.gated_values()
    for accepted, verb in ((True, "passes"), (False, "is rejected")):
        scores = _scores(values[accepted])
        wrong = [s for s in scores if passes(s, stated.threshold, stated.at_most) != accepted]
        if sum(values[accepted][score] for score in wrong) >= _FEWEST_CONTRADICTIONS:
            rule = _limit_words((stated.threshold, stated.at_most))
            flag = f"{value_text(wrong[0])} {verb}"
            if flagged is new:
                return rule, flag
            return flag, rule
    return ()


def _scales(old: _Judged, new: _Judged) -> Sequence[str]:
    """Describe each side's scale, if one has fractions from 0 to 1 and the other has ratings."""
    earlier, later = old.series.span, new.series.span
    if earlier is None or later is None or (earlier[1] <= 1) == (later[1] <= 1):
        return ()
    small, large = (_scores(side.grid.values[cell] for cell in side.cells) for side in (old, new))
    if earlier[1] > 1:
        small, large = large, small
    is_rating = all(s % 1 == 0 for s in large) and 2 * sum(s > 1 for s in large) > len(large)
    if not is_rating or sum(0 < score < 1 for score in small) < _FEWEST_CONTRADICTIONS:
        return ()
    return [" to ".join(map(value_text, span)) for span in (earlier, later)]


def _differ(one: str | None, other: str | None) -> bool:
    if one is None or other is None or one == other:
        return False
    return comparable(one) != comparable(other)


def _by_evaluator(grid: Grid) -> dict[str, dict[Judge, Series]]:
    found: dict[str, dict[Judge, Series]] = {}
    for series in grid.series:
        found.setdefault(series.evaluator, {})[series.identity] = series
    return found


def _refuse_labels(series: Series) -> None:
    if series.pass_rule.by_label:
        found = f"its verdicts are labels ({listed(series.labels, 5)}), and none of them is a pass"
        fix = advise(
            "compare measures the change in the pass rate. Say which labels pass with "
            "`--pass-label LABEL` and no `--scale`, or name the other evaluators with "
            "`--evaluator`."
        )
        raise InputError(f"evaluator {quoted(series.evaluator)}", found, fix)


def _only_unrecorded(one: Judge, other: Judge) -> bool:
    parts = (one.model, other.model), (one.version, other.version)
    return one.name == other.name and all(None in pair or pair[0] == pair[1] for pair in parts)


def _limit_words(limit: tuple[Number | None, bool]) -> str:
    threshold, at_most = limit
    return f"{'at most' if at_most else 'at least'} {value_text(threshold)} passes"


def _limits(grid: Grid, targets: Sequence[Target]) -> set[tuple[Number, bool]]:
    outcomes = (each for t in targets for each in grid.outcomes[t.start : t.stop])
    return {(each.threshold, each.at_most) for each in outcomes if each.threshold is not None}


def _scores(values: Iterable[Value | None]) -> list[Number]:
    return [value for value in values if isinstance(value, int | float)]


def _higher_passes(*sides: Mapping[bool, Counter[Value]]) -> bool:
    for side in sides:
        passed, rejected = _scores(side[True]), _scores(side[False])
        if passed and rejected:
            return min(passed) > max(rejected)
    return True


def _has_one_rule(side: Mapping[bool, Counter[Value]]) -> bool:
    """Return whether the value alone decides the verdict, and one threshold parts the scores."""
    passed, rejected = _scores(side[True]), _scores(side[False])
    parted = (
        not passed or not rejected or min(passed) > max(rejected) or max(passed) < min(rejected)
    )
    return parted and side[True].keys().isdisjoint(side[False])


def _passed_here_rejected_there(
    here: Mapping[bool, Counter[Value]], there: Mapping[bool, Counter[Value]]
) -> Sequence[str]:
    """Describe a value that passes here, and one as good that is often rejected there."""
    passed, rejected = here[True], there[False]
    ours: list[Value] = [value for value in passed if value in rejected]
    theirs = ours
    scores, others = _scores(passed), _scores(rejected)
    if scores and others and (here[False] or there[True]):
        sign = 1 if _higher_passes(here, there) else -1
        worst, best = min(sign * s for s in scores), max(sign * s for s in others)
        ours = [*sorted((s for s in scores if sign * s <= best), key=lambda s: sign * s)]
        theirs = [*sorted((s for s in others if sign * s >= worst), key=lambda s: -sign * s)]
    times = min(sum(passed[value] for value in ours), sum(rejected[value] for value in theirs))
    if times >= _FEWEST_CONTRADICTIONS:
        return f"{value_text(ours[0])} passes", f"{value_text(theirs[0])} is rejected"
    return ()

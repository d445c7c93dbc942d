"""Only the agent may differ between the sides: not the judge, and not the pass rule."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import listed, natural_key, quoted, value_text
from evalarc_report.grid.pass_rules import passes
from evalarc_report.model import naming
from evalarc_report.model.base import Number, Value
from evalarc_report.model.grid import Grid, PassRule, Series, Target
from evalarc_report.model.judgment import Judge, Side, comparable
from evalarc_report.model.verdict_labels import label_key
from evalarc_report.sections.comparison.types import MatchedCases, Pair

_MIXED = "That mixes two changes, the agent's and the judge's."
_ONE_JUDGE = f"{_MIXED} Judge both sides with one judge."
_ONE_RULE = advise(
    "{} Judge both sides with one gate; `--pass-at-least X` or `--pass-label L` sets one.", _MIXED
)
_FEWEST_CONTRADICTIONS = 3


class Sameness:
    """Matches the two sides' judges, and refuses sides that cannot be compared."""

    def __init__(self, sides: Mapping[Side, Grid], names: Mapping[Side, str]) -> None:
        self._before, self._after = sides["before"], sides["after"]
        self._old, self._new = names["before"], names["after"]

    def matches(self) -> list[MatchedCases]:
        """Match each judge and evaluator of one side with that of the other."""
        old, new = _by_evaluator(self._before), _by_evaluator(self._after)
        self._require_something_shared("case", *map(_case_ids, (self._before, self._after)))
        self._require_something_shared("evaluator", old, new)
        matches = []
        for evaluator in sorted({*old, *new}, key=natural_key):
            earlier, later = old.get(evaluator, {}), new.get(evaluator, {})
            if earlier and later and earlier.keys() != later.keys():
                raise self._other_judge(evaluator, earlier, later)
            matches += [MatchedCases(earlier.get(j), later.get(j)) for j in {**earlier, **later}]
        for each in matches:
            _refuse_labels(each.before or each.series)
            _refuse_labels(each.series)
        return matches

    def require_one_judge(self, matched: MatchedCases, pairs: Sequence[Pair]) -> None:
        """Refuse another prompt, rubric or pass rule under the same judge's name."""
        earlier, later = matched
        if earlier is None or later is None:
            return
        whose = f"{later.judge} on {quoted(later.evaluator)}"
        prompts = self._before.private_prompt(earlier), self._after.private_prompt(later)
        if _differ(*prompts):
            raise self._refusal(f"the prompt of {whose} differs", _ONE_JUDGE)
        if cases := cases_with_another("rubric", pairs, self._before, self._after):
            found = f"the rubric of {whose} differs for {listed(map(quoted, cases), 3)}"
            raise self._refusal(found, _ONE_JUDGE)
        shared = [pair for pair in pairs if pair.compared]
        difference = (
            self._stated_rules(earlier.pass_rule, later.pass_rule)
            or self._thresholds_by_case(earlier.pass_rule, later.pass_rule, shared)
            or self._rules_in_effect(earlier.pass_rule, later.pass_rule, shared)
            or self._flags_against_a_threshold(earlier.pass_rule, later.pass_rule, shared)
        )
        if difference:
            raise self._refusal(f"the gate of {whose} differs: {difference}", _ONE_RULE)
        if difference := self._scales(earlier, later, shared):
            raise self._refusal(f"the scale of {whose} differs: {difference}", _ONE_JUDGE)

    def _refusal(self, found: str, fix: str) -> InputError:
        return InputError(f"{self._old} and {self._new}", found, fix)

    def _each(self, old: str, new: str) -> str:
        return f"{old} in {self._old}, and {new} in {self._new}"

    def _require_something_shared(self, noun: str, old: Iterable[str], new: Iterable[str]) -> None:
        if set(old).isdisjoint(new):
            examples = self._each(*(listed(map(quoted, side), 3) for side in (old, new)))
            fix = f"Cases are paired by id and evaluator, so give each {noun} one name on both."
            if noun == "case":
                fix += advise(" If another column holds it, add `--column case_id=HEADER`.")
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
        old, new = (listed(map(_judge_words, side.values()), 4) for side in (earlier, later))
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

    def _stated_rules(self, old: PassRule, new: PassRule) -> str | None:
        """Say how the stated pass rules differ. One inferred from the values does not count."""
        if "zero_one" in (*old.sources, *new.sources):
            return None
        if old.pass_labels and new.pass_labels:
            if set(map(label_key, old.pass_labels)) == set(map(label_key, new.pass_labels)):
                return None
            return self._each(*(f"{listed(rule.pass_labels)} passes" for rule in (old, new)))
        if old.threshold is None or new.threshold is None:
            return None
        limits = [(rule.threshold, rule.at_most) for rule in (old, new)]
        if limits[0] == limits[1]:
            return None
        return self._each(*map(_limit_words, limits))

    def _thresholds_by_case(
        self, old: PassRule, new: PassRule, pairs: Sequence[Pair]
    ) -> str | None:
        if old.threshold is not None and new.threshold is not None:
            return None
        if not old.numeric or not new.numeric or "zero_one" in (*old.sources, *new.sources):
            return None
        for pair in pairs:
            earlier, later = _limits(self._before, pair.before), _limits(self._after, pair.after)
            if earlier and later and earlier != later:
                words = (listed(map(_limit_words, sorted(side)), 3) for side in (earlier, later))
                return f"for {quoted(pair.case_id)}, {self._each(*words)}"
        return None

    def _rules_in_effect(self, old: PassRule, new: PassRule, pairs: Sequence[Pair]) -> str | None:
        """Say how the scores show two pass rules, where a tool stored no threshold."""
        if old.sources == new.sources and "passed" not in old.sources:
            return None
        earlier = _gated_values(self._before, (t for pair in pairs for t in pair.before))
        later = _gated_values(self._after, (t for pair in pairs for t in pair.after))
        if not _has_one_rule(earlier) or not _has_one_rule(later):
            return None
        if clash := _passed_here_rejected_there(earlier, later):
            passed, rejected = map(value_text, clash)
            return self._each(f"{passed} passes", f"{rejected} is rejected")
        if clash := _passed_here_rejected_there(later, earlier):
            passed, rejected = map(value_text, clash)
            return self._each(f"{rejected} is rejected", f"{passed} passes")
        return None

    def _flags_against_a_threshold(
        self, old: PassRule, new: PassRule, pairs: Sequence[Pair]
    ) -> str | None:
        """Say where one side's pass flags do not follow the other's stated threshold."""
        side: Side = "after"
        stated, flagged, grid = old, new, self._after
        if new.threshold is not None:
            side, stated, flagged, grid = "before", new, old, self._before
        if stated.threshold is None or flagged.threshold is not None:
            return None
        if "zero_one" in stated.sources or flagged.sources != ("passed",):
            return None
        values = _gated_values(grid, (t for pair in pairs for t in pair.targets(side)))
        for accepted, verb in ((True, "passes"), (False, "is rejected")):
            wrong = [
                score
                for score in _scores(values[accepted])
                if passes(score, stated.threshold, stated.at_most) != accepted
            ]
            if sum(values[accepted][score] for score in wrong) >= _FEWEST_CONTRADICTIONS:
                words = _limit_words((stated.threshold, stated.at_most))
                flag = f"{value_text(wrong[0])} {verb}"
                if flagged is new:
                    return self._each(words, flag)
                return self._each(flag, words)
        return None

    def _scales(self, earlier: Series, later: Series, pairs: Sequence[Pair]) -> str | None:
        """Say so if one side has fractions from 0 to 1 and the other has ratings."""
        if earlier.span is None or later.span is None:
            return None
        if (earlier.span[1] <= 1) == (later.span[1] <= 1):
            return None
        old = _all_scores(self._before, (t for pair in pairs for t in pair.before))
        new = _all_scores(self._after, (t for pair in pairs for t in pair.after))
        small, large = (old, new) if earlier.span[1] <= 1 else (new, old)
        is_rating = all(s % 1 == 0 for s in large) and 2 * sum(s > 1 for s in large) > len(large)
        if not is_rating or sum(0 < score < 1 for score in small) < _FEWEST_CONTRADICTIONS:
            return None
        spans = (" to ".join(map(value_text, span)) for span in (earlier.span, later.span))
        return f"the scores run from {self._each(*spans)}"


def cases_with_another(text: str, pairs: Sequence[Pair], before: Grid, after: Grid) -> list[str]:
    """Return the cases for which both sides record the text of this name, and record it
    differently.
    """
    if not all(any(text in each.texts for each in grid.subjects) for grid in (before, after)):
        return []
    return [
        pair.case_id
        for pair in pairs
        if pair.before
        and pair.after
        and _differ(text_of(text, before, pair.before), text_of(text, after, pair.after))
    ]


def text_of(text: str, grid: Grid, targets: Sequence[Target]) -> str | None:
    """Return a case's text of this name, even under `--omit-text`.

    For comparing, never for showing.
    """
    return grid.texts.private([grid.subjects[targets[0].subject].texts.get(text, 0)])[0]


def _differ(one: str | None, other: str | None) -> bool:
    if one is None or other is None or one == other:
        return False
    return comparable(one) != comparable(other)


def _by_evaluator(grid: Grid) -> dict[str, dict[Judge, Series]]:
    found: dict[str, dict[Judge, Series]] = {}
    for series in grid.series:
        found.setdefault(series.evaluator, {})[series.identity] = series
    return found


def _case_ids(grid: Grid) -> dict[str, None]:
    return dict.fromkeys(target.case_id for target in grid.targets)


def _refuse_labels(series: Series) -> None:
    if series.pass_rule.by_label:
        found = f"its verdicts are labels ({listed(series.labels, 5)}), and none of them is a pass"
        fix = advise(
            "compare measures the change in the pass rate. Say which labels pass with "
            "`--pass-label LABEL` and no `--scale`, or name the other evaluators with "
            "`--evaluator`."
        )
        raise InputError(f"evaluator {quoted(series.evaluator)}", found, fix)


def _judge_words(series: Series) -> str:
    return f"{series.judge} ({naming.judge_words(series.identity)})"


def _only_unrecorded(one: Judge, other: Judge) -> bool:
    parts = (one.model, other.model), (one.version, other.version)
    return one.name == other.name and all(None in pair or pair[0] == pair[1] for pair in parts)


def _limit_words(limit: tuple[Number | None, bool]) -> str:
    threshold, at_most = limit
    return f"{'at most' if at_most else 'at least'} {value_text(threshold)} passes"


def _limits(grid: Grid, targets: Sequence[Target]) -> set[tuple[Number, bool]]:
    outcomes = (each for t in targets for each in grid.outcomes[t.start : t.stop])
    return {(each.threshold, each.at_most) for each in outcomes if each.threshold is not None}


def _gated_values(grid: Grid, targets: Iterable[Target]) -> dict[bool, Counter[Value]]:
    """Count how often each score or label passed, and how often each was rejected."""
    found: dict[bool, Counter[Value]] = {True: Counter(), False: Counter()}
    cells = (each for t in targets for each in grid.outcomes[t.start : t.stop])
    for outcome, times in Counter(cells).items():
        value = outcome.label if outcome.score is None else outcome.score
        if outcome.accepted is not None and value is not None:
            found[outcome.accepted][value] += times
    return found


def _scores(values: Iterable[Value]) -> list[Number]:
    return [value for value in values if not isinstance(value, str)]


def _all_scores(grid: Grid, targets: Iterable[Target]) -> list[Number]:
    return _scores(v for t in targets for v in grid.values[t.start : t.stop] if v is not None)


def _higher_passes(*sides: Mapping[bool, Counter[Value]]) -> bool:
    for side in sides:
        passed, rejected = _scores(side[True]), _scores(side[False])
        if passed and rejected:
            return min(passed) > max(rejected)
    return True


def _has_one_rule(side: Mapping[bool, Counter[Value]]) -> bool:
    """Whether the value alone decides the verdict, and one threshold parts the scores."""
    passed, rejected = _scores(side[True]), _scores(side[False])
    parted = (
        not passed or not rejected or min(passed) > max(rejected) or max(passed) < min(rejected)
    )
    return parted and side[True].keys().isdisjoint(side[False])


def _passed_here_rejected_there(
    here: Mapping[bool, Counter[Value]], there: Mapping[bool, Counter[Value]]
) -> tuple[Value, Value] | None:
    """Find a value that passes here, and one as good that is often rejected there."""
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
        return (ours[0], theirs[0])
    return None

"""The sentences about scores and labels that have no pass rule."""

from collections.abc import Sequence
from shlex import quote

from evalarc_report.formatting import clipped, counted, listed, percent, value_text
from evalarc_report.model.grid import Series
from evalarc_report.model.judgment import DEFAULT_EVALUATOR
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.scores.types import AgainstRulings, BetweenRuns, Scores, SeriesScores


def number(score: float) -> str:
    """Write a score to three figures, or as a whole number if it has more."""
    if 100 <= abs(score) < 1e15:
        return f"{score:,.0f}"
    return value_text(float(f"{score:.3g}"))


def title(each: SeriesScores) -> str:
    """Name the judge, the evaluator and, in a comparison, the version."""
    name = each.series.opening_title
    return f"{name} ({each.side})" if each.side else name


def headline(scores: Scores) -> str:
    """Say what the judge gave, and that nothing is called a pass."""
    unruled = f"Nothing says which {_kinds(scores)} pass, so there is no pass rate."
    if len(scores.series) == 1:
        return f"{title(scores.series[0])} {gave(scores.series[0])}. {unruled}"
    count = len({each.series.judge for each in scores.series})
    judges = "The judge" if count == 1 else counted(count, "judge")
    total = sum(each.judgments for each in scores.series)
    return f"{judges} gave {total:,} {_kinds(scores)}{_where(scores, 'on')}. {unruled}"


def finding(scores: Scores, report: Report) -> Finding:
    """Name the evaluators that have no pass rule, and say how to give one."""
    where = _where(scores, "for")
    sentence = f"Nothing says which {_kinds(scores)} pass{where}, so there is no pass rate."
    return Finding("warn", sentence, [rule_advice(scores, report)])


def _where(scores: Scores, preposition: str) -> str:
    evaluators = dict.fromkeys(each.series.evaluator for each in scores.series)
    if list(evaluators) == [DEFAULT_EVALUATOR]:
        return ""
    return f" {preposition} {listed(evaluators, 3)}"


def _kinds(scores: Scores) -> str:
    return " and ".join(dict.fromkeys(_kind(each.series) for each in scores.series))


def _kind(series: Series) -> str:
    return "scores" if series.pass_rule.by_score else "labels"


def gave(each: SeriesScores) -> str:
    """Say what the judge gave, as a clause that follows its name."""
    targets = counted(each.targets, "answer")
    if not each.judgments:
        return f"gave no {_kind(each.series)}"
    if each.mean is None or each.series.span is None:
        return f"gave {targets} the labels {listed((b.value for b in each.bins), 5)}"
    low, high = map(number, each.series.span)
    return f"gave {targets} a mean score of {number(each.mean)} (lowest {low}, highest {high})"


def runs_sentence(runs: BetweenRuns) -> str:
    """Say how often and how far a score changed between runs."""
    said = (
        f"The score changed between runs on {runs.changed:,} of {counted(runs.targets, 'answer')}"
    )
    if not runs.changed:
        return f"{said}."
    largest, usual = number(runs.largest_difference), number(runs.mean_difference)
    return f"{said}, by at most {largest}. Two runs differ by {usual} on average."


def rulings_sentence(found: AgainstRulings) -> str:
    """Say how the judge's answers follow the rulings."""
    targets = counted(found.n, "answer")
    if found.mean_score is None:
        return (
            f"You passed or rejected {targets}, but nothing says which of the judge's labels pass."
        )
    if found.same_order is None:
        return (
            f"You gave the same label to {targets}, so the scores cannot be checked against yours."
        )
    which = "that you rated higher" if found.kind == "ratings" else "that you passed"
    return (
        f"Of two answers that you labelled differently, the judge gives the higher score to the "
        f"one {which} {percent(found.same_order)} of the time ({targets}; chance is 50%)."
    )


def means_sentence(found: AgainstRulings) -> str:
    """Set the judge's mean score beside the rulings."""
    passed, rejected = found.mean_score_ruled_pass, found.mean_score_ruled_reject
    if passed is not None and rejected is not None:
        return (
            f"The mean score is {number(passed)} where you passed the answer, and "
            f"{number(rejected)} where you rejected it."
        )
    if found.mean_score is None or found.mean_ruling is None:
        return ""
    words = f"The judge's mean is {number(found.mean_score)} and yours {number(found.mean_ruling)}."
    if found.spearman is not None:
        words += f" Rank correlation is {found.spearman:.2f} (Spearman; 1 is the same order)."
    return words


def overview_sentence(question: str, judge: str, scores: Scores) -> str:
    """Give the Overview the figure of the evaluator that does worst on one of its questions."""
    found = scores.answering(question, judge)
    if not found:
        return "No answer has two scores to compare."
    worst, sentence = _worst(question, found)
    if len(found) > 1:
        return f"On {clipped(worst.series.evaluator, 30)}, {sentence[0].lower()}{sentence[1:]}"
    return sentence


def _worst(question: str, found: Sequence[SeriesScores]) -> tuple[SeriesScores, str]:
    if question == "repeatable":
        repeated = [(each, each.between_runs) for each in found if each.between_runs]
        worst, runs = max(repeated, key=lambda item: item[1].changed / item[1].targets)
        return worst, runs_sentence(runs)
    if question == "accurate":
        worst = min(found, key=lambda each: each.rulings[0].same_order or 0)
        return worst, rulings_sentence(worst.rulings[0])
    probed = [(each, shift) for each in found for shift in each.probes]
    worst, shift = max(probed, key=lambda item: abs(item[1].probed - item[1].original))
    return worst, (
        f"In the bias test {shift.probe}, the mean score of {counted(shift.targets, 'answer')} "
        f"goes from {number(shift.original)} to {number(shift.probed)}."
    )


def rule_advice(scores: Scores, report: Report) -> str:
    """Say which pass rule would answer the rest."""
    series = min((each.series for each in scores.series), key=lambda s: not s.pass_rule.by_score)
    grid = report.any_grid
    several = grid is not None and len({each.evaluator for each in grid.series}) > 1
    name = f"{series.evaluator}=" if several else ""
    goal = "get a pass rate and check the verdicts"
    if report.sides:
        goal = "say whether the new version is better"
    if series.pass_rule.by_score:
        value = quote(f"{name}X")
        return (
            f"To {goal}, say which scores pass: add --pass-at-least {value}, or --pass-at-most "
            f"{value} if a low score is good."
        )
    return (
        "Any change of label counts as a changed verdict. To get a pass rate, "
        f"add --pass-label {quote(f'{name}LABEL')} for each label that passes."
    )

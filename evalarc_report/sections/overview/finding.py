"""The Overview in a sentence, and the one thing to do next."""

from collections.abc import Mapping

from evalarc_report.formatting import clipped, counted, listed
from evalarc_report.model.blocks import Tone
from evalarc_report.model.report import Report
from evalarc_report.model.section import Finding
from evalarc_report.sections.overview.answers import nothing_is_judged
from evalarc_report.sections.overview.types import Answer, Key, NextStep, Overview, Verdict

_DOES: dict[Key, tuple[str, str]] = {
    "repeatable": ("repeats itself", "repeat themselves"),
    "accurate": ("agrees with you", "agree with you"),
    "unbiased": ("passes its probes", "pass their probes"),
    "complete": ("answers reliably", "answer reliably"),
}
_DOES_NOT: dict[Key, str] = {
    "repeatable": "changes its mind",
    "accurate": "does not agree with you",
    "unbiased": "is swayed by what should not matter",
    "complete": "often fails to answer",
}
_NOUNS: dict[Key, str] = {
    "repeatable": "repeatability",
    "accurate": "accuracy",
    "unbiased": "bias",
    "complete": "completeness",
}
_PRESSING: list[tuple[Key, Verdict]] = [
    ("complete", "unclear"),
    ("complete", "no"),
    ("accurate", "unclear"),
    ("repeatable", "unclear"),
    ("accurate", "not_measured"),
    ("unbiased", "no"),
    ("accurate", "no"),
    ("repeatable", "no"),
    ("repeatable", "not_measured"),
    ("unbiased", "unclear"),
    ("unbiased", "not_measured"),
]
"""First make the evidence whole, then measure accuracy, then mend the judge, then measure more."""


def finding(overview: Overview, report: Report) -> Finding:
    """It is good only where every answer is yes."""
    if nothing_is_judged(report):
        cases = counted(len({target.case_id for target in report.judgments.targets}), "case")
        return Finding("warn", f"Nothing is judged yet. You can rule on the {cases} now.")
    given = {answer.answer for own in overview.judges.values() for answer in own.values()}
    scored = [series for series in report.judgments.series if series.pass_rule.by_score]
    tone: Tone = "warn"
    if "no" in given:
        tone = "bad"
    elif given == {"yes"} and not scored:
        tone = "good"
    if len(overview.judges) == 1:
        headline = _of_one(*overview.judges.values())
    else:
        headline = _of_several(overview.judges)
    if not scored:
        return Finding(tone, headline)
    from evalarc_report.sections.scores import wording

    scores = report.result("scores")
    if len(scored) == len(report.judgments.series) and tone != "bad":
        return Finding(tone, wording.headline(scores))
    names = listed(dict.fromkeys(series.evaluator for series in scored), 3)
    note = f"There is no pass rule for {names}, so only the scores are shown there."
    return Finding(tone, headline, [note])


def next_step(judges: Mapping[str, Mapping[Key, Answer]], report: Report) -> NextStep:
    """For the judge that is nearest to being trusted, since that is the one to work on."""

    def standing(name: str) -> tuple[bool, int, int]:
        given = [answer.answer for answer in judges[name].values()]
        return judges[name]["accurate"].answer == "yes", given.count("yes"), -given.count("no")

    name = max(judges, key=standing)
    for answer in judges[name].values():
        if answer.needs_rule and judges[name]["complete"].answer == "yes":
            return NextStep(answer.advice)
    for key, verdict in _PRESSING:
        answer = judges[name][key]
        if answer.answer == verdict:
            everyone = all(own[key].advice == answer.advice for own in judges.values())
            start = "" if everyone else f"For {clipped(name, 60)}, the most promising: "
            advice = (
                start + answer.advice[0].lower() + answer.advice[1:] if start else answer.advice
            )
            return NextStep(advice, answer.command, answer.advice_link or answer.link)
    if any(series.pass_rule.by_score for series in report.judgments.series):
        from evalarc_report.sections.scores import wording

        return NextStep(wording.rule_advice(report.result("scores"), report))
    who = "The judge" if len(judges) == 1 else clipped(name, 60)
    return NextStep(
        f"{who} gets a yes to all four questions on these cases. Keep it so in CI, with "
        "--require ships and --max-flip-chance, and audit again when its model or prompt changes."
    )


def _of_one(own: Mapping[Key, Answer]) -> str:
    def keys(verdict: Verdict) -> list[Key]:
        return [key for key, answer in own.items() if answer.answer == verdict]

    # That it answers is no news, unless it is all there is to say.
    good = [_DOES[key][0] for key in keys("yes") if key != "complete" or len(keys("yes")) == 1]
    bad = [_DOES_NOT[key] for key in keys("no")]
    clauses = ", but ".join(_joined(each) for each in (good, bad) if each)
    sentences = [f"The judge {clauses}."] if clauses else []
    return " ".join([*sentences, *_open(keys("unclear"), keys("not_measured"))])


def _of_several(judges: Mapping[str, Mapping[Key, Answer]]) -> str:
    clauses: list[str] = []
    unclear: list[Key] = []
    unmeasured: list[Key] = []
    for key, (singular, plural) in _DOES.items():
        given = [own[key].answer for own in judges.values()]
        count = given.count("yes")
        if set(given) == {"not_measured"}:
            unmeasured.append(key)
        elif not count and "no" not in given:
            unclear.append(key)
        elif key != "complete" or count < len(given) or not clauses:
            number = "none" if not count else "all" if count == len(given) else f"{count:,}"
            clauses.append(f"{number} {singular if count < 2 else plural}")
    sentences = [f"Of {len(judges):,} judges, {_joined(clauses)}."] if clauses else []
    measured = [key for key in _DOES if key not in (*unclear, *unmeasured)]
    passing = [
        {name for name, own in judges.items() if own[key].answer == "yes"} for key in measured
    ]
    if passing and all(passing) and not set.intersection(*passing):
        sentences.append("None does it all.")
    return " ".join([*sentences, *_open(unclear, unmeasured)])


def _open(unclear: list[Key], unmeasured: list[Key]) -> list[str]:
    sentences = []
    for keys, state in (unclear, "unclear"), (unmeasured, "not measured"):
        if keys:
            nouns = _joined([_NOUNS[key] for key in keys]).capitalize()
            sentences.append(f"{nouns} {'is' if len(keys) == 1 else 'are'} {state}.")
    return sentences


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))

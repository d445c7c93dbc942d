"""The probes section's headline, its gate and its JUnit cases."""

from collections.abc import Iterator

from evalarc_report.errors import advise
from evalarc_report.formatting import counted, listed, percent, value_text
from evalarc_report.model.report import Report
from evalarc_report.model.section import Check, CheckResult, Finding, Gate
from evalarc_report.sections.probes import wording
from evalarc_report.sections.probes.types import Change, Conclusion, Probe, Probes

_MOST_NOTES = 3
_RESULTS: dict[str, CheckResult] = {"bad": "failure", "warn": "error", "good": "passed"}


def finding(probes: Probes, report: Report) -> Finding:
    """The worst that any probe found, or that none found anything."""
    found = _not_good(probes)
    notes = [wording.sentence(*each) for each in found[1 : 1 + _MOST_NOTES]]
    if rest := found[1 + _MOST_NOTES :]:
        notes.append(f"{counted(len(rest), 'more finding')} short of steady, below.")
    if probes.unprobed_judges:
        notes.append(f"No probe tests {listed(probes.unprobed_judges)}.")
    notes += _not_looked_at(probes)
    if found:
        return Finding(found[0][1].tone, wording.sentence(*found[0]), notes)
    if len(probes.probes) > 1:
        headline = _all_clear(probes)
    else:
        only = probes.probes[0]
        headline = wording.sentence(only.series.judge, wording.conclusion_of(only))
    return Finding("warn" if probes.unprobed_judges else "good", headline, notes)


def gates(probes: Probes, report: Report) -> Iterator[Gate]:
    """`--max-bias`."""
    if report.options.max_bias is not None:
        name = f"--max-bias {value_text(report.options.max_bias)}"
        yield Gate("max_bias", name, *_decision(probes), "unbiased")


def checks(probes: Probes, report: Report) -> Iterator[Check]:
    """A case for each finding: a bias or a blind control fails; an open question is an error."""
    for judge, conclusions in probes.by_judge.items():
        for each in conclusions:
            yield Check(
                f"probes.{each.evaluator}",
                f"{each.probe or 'more than one verdict'} [{judge}]",
                _RESULTS[each.tone],
                wording.sentence(judge, each),
                judges=(judge,),
                evaluator=each.evaluator,
            )


def _not_good(probes: Probes) -> list[tuple[str, Conclusion]]:
    effects = {
        (p.series.judge, p.series.evaluator, p.name): wording.effect(p) for p in probes.probes
    }

    def worst_first(item: tuple[str, Conclusion]) -> tuple[int, float]:
        judge, each = item
        effect = effects[judge, each.evaluator, each.probe] if each.probe else 1.0
        return wording.rank(each), -effect

    found = [(j, each) for j, own in probes.by_judge.items() for each in own if each.tone != "good"]
    return sorted(found, key=worst_first)


def _decision(probes: Probes) -> tuple[int, str]:
    failed = [probe for probe in probes.probes if _fails(probe, probes.max_bias)]
    if failed:
        failed.sort(key=lambda probe: -wording.effect(probe))
        return 1, _first_few([(p.series.judge, wording.conclusion_of(p)) for p in failed])
    if found := _not_good(probes):
        return 2, f"Not shown to be within the limit. {_first_few(found)}"
    if probes.unprobed_judges:
        fix = advise("Probe each judge, or keep those that are probed with `--judge`.")
        return 2, f"No probe tests {listed(probes.unprobed_judges)}. " + fix
    return 0, " ".join([_all_clear(probes), *_not_looked_at(probes)])


def _not_looked_at(probes: Probes) -> Iterator[str]:
    """What good news does not cover, though a probe need not cover everything."""
    by_evaluators: dict[tuple[str, ...], list[str]] = {}
    for judge, evaluators in probes.unprobed_evaluators.items():
        if evaluators:
            by_evaluators.setdefault(tuple(evaluators), []).append(judge)
    for names, judges in list(by_evaluators.items())[:_MOST_NOTES]:
        who = "" if len(judges) == len(probes.by_judge) else f" for {listed(judges, 4)}"
        yield f"No probe tests {listed(names, 4)}{who}."
    searched = {p.series.judge for p in probes.probes if isinstance(p.figures, Change)}
    if only_controls := [judge for judge in probes.by_judge if judge not in searched]:
        who = f" for {listed(only_controls, 4)}" if searched else ""
        yield f"There are only controls{who}, so no bias was looked for."


def _fails(probe: Probe, max_bias: float) -> bool:
    finding = probe.figures.finding
    past = round(wording.effect(probe), 12) > max_bias
    return finding == "blind" or (finding in ("biased", "sensitive") and past)


def _first_few(found: list[tuple[str, Conclusion]]) -> str:
    sentences = [wording.sentence(*each) for each in found[:_MOST_NOTES]]
    if rest := found[_MOST_NOTES:]:
        sentences.append(f"Likewise for {counted(len(rest), 'more probe')}.")
    return " ".join(sentences)


def _all_clear(probes: Probes) -> str:
    changes = dict.fromkeys(p.name for p in probes.probes if isinstance(p.figures, Change))
    controls = dict.fromkeys(p.name for p in probes.probes if p.name not in changes)
    sizes = sorted({probe.figures.n for probe in probes.probes})
    on = counted(sizes[-1], "target")
    if len(sizes) > 1:
        on = f"{sizes[0]:,} to {on}"
    clauses = []
    if changes:
        limit = percent(probes.max_bias)
        clauses.append(f"no probe ({listed(changes, 4)}) moves over {limit} of verdicts past noise")
    if controls:
        clauses.append(f"the controls ({listed(controls, 4)}) are caught")
    return f"On {on}, {', and '.join(clauses)}."

"""The probes section: its headline, its gate, its JUnit cases and its JSON."""

from collections import Counter
from collections.abc import Iterator
from operator import attrgetter, itemgetter
from typing import Any

from evalarc_report.errors import advise
from evalarc_report.formatting import counted, listed, percent
from evalarc_report.model.base import grouped
from evalarc_report.model.grid import Series
from evalarc_report.model.naming import judge_name
from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Check, CheckResult, Finding, Gate, Json, SectionFile
from evalarc_report.sections.presenting import by_judge, gate, together
from evalarc_report.sections.probes import analysis, blocks, wording
from evalarc_report.sections.probes.types import Conclusion, ProbeEffect, Probes

_MOST_NOTES = 3
_PROBE_EACH = advise("Probe each judge, or keep those that are probed with `--judge`.")
_RESULTS: dict[str, CheckResult] = {"bad": "failure", "warn": "error", "good": "passed"}


def _figures(probes: Probes) -> Json:
    by_series: dict[Series, Json] = {}
    for probe in probes.probes:
        own = by_series.setdefault(probe.series, {})
        figures = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in probe.figures._asdict().items()
        }
        counts = {"targets": probe.targets, "changed": probe.changed}
        caveat = probe.caveat.code if probe.caveat else None
        own[probe.name] = {**figures, **counts, "incomplete": probe.incomplete, "caveat": caveat}
    judges: dict[str, Json] = {}
    for judge, entry in by_judge(by_series.items()).items():
        judges[judge] = {
            **entry,
            "one_verdict": [each.evaluator for each in probes.one_verdict if each.judge == judge],
            "unprobed_evaluators": list(probes.unprobed_evaluators[judge]),
        }
    unprobed = list(probes.unprobed_judges)
    return {"max_bias": probes.max_bias, "judges": judges, "unprobed_judges": unprobed}


def _targets(probes: Probes, report: Report) -> Iterator[Json]:
    grid = report.judgments
    for (name, number, probed), state in zip(grid.probe_targets, probes.states, strict=True):
        original = grid.targets[number]
        yield {
            **original.unit.ids(),
            "judge": original.series.judge,
            "probe": name,
            "state": state,
            "original": grid.verdicts_of(original),
            "probed": grid.verdicts_of(probed),
        }


def _recount(saved: Any) -> Iterator[tuple[str, object, object]]:
    targets = grouped(saved["targets"], itemgetter("judge", "evaluator", "probe"))
    for judge, figures in saved["judges"].items():
        for evaluator, by_probe in figures["by_evaluator"].items():
            for name, stated in by_probe.items():
                own = Counter(each["state"] for each in targets.get((judge, evaluator, name), ()))
                path = f"judges.{judge}.by_evaluator.{evaluator}.{name}"
                yield f"{path}.targets", stated["targets"], own.total()
                yield f"{path}.changed", stated["changed"], own["changed"] + own["missed"]
                yield f"{path}.incomplete", stated["incomplete"], own["incomplete"]


def finding(probes: Probes, report: Report) -> Finding:
    """Return the worst that any probe found, or that none found anything."""
    found = _not_good(probes)
    notes = [wording.sentence(each) for each in found[1 : 1 + _MOST_NOTES]]
    if rest := found[1 + _MOST_NOTES :]:
        notes.append(f"Below: {counted(len(rest), 'more test')} with a bad or unclear result.")
    if probes.unprobed_judges:
        notes.append(f"Bias was not tested for {listed(probes.unprobed_judges)}.")
    notes += _not_looked_at(probes)
    if found:
        worst = found[0]
        if worst.tone == "bad":
            notes.append(_next_step(worst))
        return Finding(worst.tone, wording.sentence(worst), notes, confirmed=worst.confirmed)
    if len(probes.probes) > 1:
        headline = _all_clear(probes)
    else:
        headline = wording.sentence(probes.conclusions[0])
    if probes.unprobed_judges:
        return Finding("warn", headline, notes)
    if probes.only_controls:
        headline = f"Bias has not been measured. {headline}"
    confirmed = not probes.only_controls and not _unconfirmed(probes)
    return Finding("good", headline, notes, confirmed=confirmed)


def _next_step(fault: Conclusion) -> str:
    who = judge_name(fault.judge)
    if fault.finding == "blind":
        return f"Read the answers that {who} let through, and say in its prompt why they must fail."
    return f"Read the verdicts that {who} changed, and say in its prompt what must not count."


def _unconfirmed(probes: Probes) -> list[str]:
    """Return a sentence for each piece of good news that its interval does not confirm."""
    return [wording.sentence(e) for e in probes.conclusions if e.tone == "good" and not e.confirmed]


def gates(probes: Probes, report: Report) -> Iterator[Gate]:
    """Check `--max-bias`, if it was given."""
    if report.options.max_bias is not None:
        yield gate("max_bias", report, _decision(probes), "unbiased")


def checks(probes: Probes, report: Report) -> Iterator[Check]:
    """Give a test case for each finding: a bias fails, and an open question is an error."""
    for each in probes.conclusions:
        name = f"{each.probe or 'more than one verdict'} [{each.judge}]"
        check = Check(f"probes.{each.evaluator}", name, _RESULTS[each.tone], wording.sentence(each))
        yield check._replace(judges=(each.judge,), evaluator=each.evaluator)


def _not_good(probes: Probes) -> list[Conclusion]:
    """Return the bad and the unclear findings of every judge, worst first."""
    return sorted((e for e in probes.conclusions if e.tone != "good"), key=attrgetter("rank"))


def _decision(probes: Probes) -> tuple[int, str]:
    results = []
    if failed := [each for each in probes.conclusions if _fails(each, probes.max_bias)]:
        results.append((1, _first_few(sorted(failed, key=lambda each: -each.effect))))
    if unsettled := [each for each in _not_good(probes) if each not in failed]:
        results.append((2, f"Not shown to be within the limit. {_first_few(unsettled)}"))
    if probes.unprobed_judges:
        untested = f"Bias was not tested for {listed(probes.unprobed_judges)}. "
        results.append((2, untested + _PROBE_EACH))
    return together(results or [(0, " ".join([_all_clear(probes), *_not_looked_at(probes)]))])


def _not_looked_at(probes: Probes) -> Iterator[str]:
    """Return what good news does not cover, though a probe need not cover everything."""
    unprobed = {judge: tuple(names) for judge, names in probes.unprobed_evaluators.items() if names}
    by_evaluators = grouped(unprobed, lambda judge: unprobed[judge])
    for names, judges in list(by_evaluators.items())[:_MOST_NOTES]:
        who = "" if len(judges) == len(probes.by_judge) else f" for {listed(judges, 4)}"
        yield f"Bias was not tested on {listed(names, 4)}{who}."
    if judges := probes.only_controls:
        who = f" for {listed(judges, 4)}" if len(judges) < len(probes.by_judge) else ""
        yield f"The only tests{who} were answers that must fail, which cannot reveal a bias."


def _fails(found: Conclusion, max_bias: float) -> bool:
    past = round(found.effect, 12) > max_bias
    return found.finding == "blind" or (found.finding in ("biased", "sensitive") and past)


def _first_few(found: list[Conclusion]) -> str:
    sentences = [wording.sentence(each) for each in found[:_MOST_NOTES]]
    if rest := found[_MOST_NOTES:]:
        sentences.append(f"The same goes for {counted(len(rest), 'more test')}.")
    return " ".join(sentences)


def _all_clear(probes: Probes) -> str:
    changes = dict.fromkeys(p.name for p in probes.probes if isinstance(p.figures, ProbeEffect))
    controls = dict.fromkeys(p.name for p in probes.probes if p.name not in changes)
    sizes = sorted({probe.figures.n for probe in probes.probes})
    on = counted(sizes[-1], "answer")
    if len(sizes) > 1:
        on = f"{sizes[0]:,} to {on}"
    who = listed(map(judge_name, probes.by_judge), 4)
    sentences = []
    if changes:
        sentences.append(
            f"No bias was found in {who}, on {on}. No test ({listed(changes, 4)}) changed over "
            f"{percent(probes.max_bias)} of the verdicts, beyond what simply asking again does."
        )
    if controls:
        tested = "" if changes else f" by {who}, on {on}"
        sentences.append(f"Answers that must fail ({listed(controls, 4)}) were caught{tested}.")
    return " ".join([*sentences, *_unconfirmed(probes)[:1]])


SECTION = Section(
    name="probes",
    title="Probes",
    question="unbiased",
    analyse=lambda report: analysis.analyse(report.judgments, report.options, report.doubts),
    finding=finding,
    gates=gates,
    figures=lambda probes, _: {"probes": _figures(probes)},
    file=lambda probes, report: SectionFile(_figures(probes), "targets", _targets(probes, report)),
    recount=_recount,
    blocks=blocks.blocks,
    checks=checks,
)

"""The probes section, and its JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from evalarc_report.model.report import Report, Section
from evalarc_report.model.section import Json, SectionFile
from evalarc_report.sections.probes import analysis, blocks, verdict
from evalarc_report.sections.probes.types import Probes


def _figures(probes: Probes) -> Json:
    judges: dict[str, dict[str, Json]] = {}
    for probe in probes.probes:
        own = judges.setdefault(probe.series.judge, {}).setdefault(probe.series.evaluator, {})
        figures = {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in probe.figures._asdict().items()
        }
        counts = {"targets": probe.targets, "changed": probe.changed}
        caveat = probe.caveat.code if probe.caveat else None
        own[probe.name] = {**figures, **counts, "incomplete": probe.incomplete, "caveat": caveat}
    by_judge = {}
    for judge, by_evaluator in judges.items():
        constant = [series.evaluator for series in probes.one_verdict if series.judge == judge]
        by_judge[judge] = {
            "by_evaluator": by_evaluator,
            "one_verdict": constant,
            "unprobed_evaluators": list(probes.unprobed_evaluators[judge]),
        }
    unprobed = list(probes.unprobed_judges)
    return {"max_bias": probes.max_bias, "judges": by_judge, "unprobed_judges": unprobed}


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
    states: dict[tuple[str, str, str], Counter[str]] = {}
    for each in saved["targets"]:
        key = each["judge"], each["evaluator"], each["probe"]
        states.setdefault(key, Counter())[each["state"]] += 1
    for judge, figures in saved["judges"].items():
        for evaluator, by_probe in figures["by_evaluator"].items():
            for name, stated in by_probe.items():
                own = states.get((judge, evaluator, name), Counter())
                path = f"judges.{judge}.by_evaluator.{evaluator}.{name}"
                yield f"{path}.targets", stated["targets"], own.total()
                yield f"{path}.changed", stated["changed"], own["changed"] + own["missed"]
                yield f"{path}.incomplete", stated["incomplete"], own["incomplete"]


SECTION = Section(
    name="probes",
    title="Probes",
    question="unbiased",
    analyse=lambda report: analysis.analyse(report.judgments, report.options),
    finding=verdict.finding,
    gates=verdict.gates,
    figures=lambda probes, _: {"probes": _figures(probes)},
    file=lambda probes, report: SectionFile(_figures(probes), "targets", _targets(probes, report)),
    recount=_recount,
    blocks=blocks.blocks,
    checks=verdict.checks,
)

"""From a report's inputs to its sections, gates and findings. It names no section."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import TypeVar

from evalarc_report.errors import advise
from evalarc_report.formatting import listed
from evalarc_report.model.base import Notice, grouped
from evalarc_report.model.doubt import Doubt, Question, can_cause, remedy, standing
from evalarc_report.model.options import GATE_MODIFIERS, GATES, Options, changed, flags
from evalarc_report.model.report import COMMANDS, GATE_TONES, GateResult, Part, Report
from evalarc_report.model.section import Finding, Gate
from evalarc_report.sections import SECTIONS
from evalarc_report.sections.presenting import gate_name

R = TypeVar("R", bound=Report)

_MOST_DOUBTS_OF_A_KIND = 3
_UNANSWERED = "Nothing in this report can answer it."
_CLAIMS: dict[Question | None, str] = {
    "repeatable": "Whether the judge repeats its verdicts",
    "accurate": "Whether the judge agrees with you",
    "unbiased": "Whether the judge is free of bias",
    "complete": "Whether the verdicts are complete",
    "changed": "Which agent or version is better",
}


def assemble(outline: R) -> R:
    """Add every section that the report's data supports, held to the doubts about it."""
    report = replace(
        outline,
        warnings=[*outline.warnings, *_ignored_options(outline)],
        doubts=_marked(outline.doubts, outline.options),
    )
    for entry in SECTIONS:
        # The sides of a comparison may rerun the agent, which other sections would misread.
        if not entry.wanted(report) or (report.side_names and entry.name != report.lead):
            continue
        section = entry.load()
        if (analysed := section.analyse(report)) is not None:
            report = replace(
                report,
                parts={**report.parts, entry.name: Part(section, analysed.result, analysed.shown)},
                warnings=[*report.warnings, *analysed.warnings],
                doubts=[*report.doubts, *_marked(analysed.doubts, report.options)],
            )
    report = replace(report, gates=list(_gates(report)), warnings=list(_warnings(report)))
    findings = {name: _finding(report.parts[name], report) for name in report.sections}
    findings[report.lead] = _opening(findings, report)
    return replace(report, findings=findings)


def _ignored_options(report: Report) -> Iterator[Notice]:
    """Warn of options that this command does not use, which only Python can pass."""
    command, given = COMMANDS[report.lead], changed(report.options)
    if names := [n for n, flag in flags() if n in given and command not in flag.commands]:
        message = (
            f"{command} does not use {listed(names)}, so nothing was done or checked for that."
        )
        yield Notice(code="option_ignored", message=message)


def _marked(doubts: Sequence[Doubt], options: Options) -> list[Doubt]:
    return [doubt.model_copy(update={"accepted": options.accepts(doubt)}) for doubt in doubts]


def _warnings(report: Report) -> Iterator[Notice]:
    """Yield the doubts, a few of each kind, and then the warnings that they do not restate."""
    kinds = grouped(sorted(report.doubts, key=attrgetter("accepted")), attrgetter("listed_as"))
    for code, doubts in kinds.items():
        yield Notice(code=code, message=_in_full(doubts))
    yield from (warning for warning in report.warnings if warning.code not in kinds)


def _in_full(doubts: Sequence[Doubt]) -> str:
    """Join doubts of one kind into one message, in which each remedy stands once."""
    shown = doubts[:_MOST_DOUBTS_OF_A_KIND]
    sentences = [doubt.sentence for doubt in shown]
    if rest := doubts[len(shown) :]:
        subjects = dict.fromkeys(doubt.subject or "others" for doubt in rest)
        sentences.append(f"Likewise for {listed(subjects, 4)}.")
    return " ".join([*sentences, remedy(shown)])


def _gates(report: Report) -> Iterator[GateResult]:
    """Yield a result for every gate that was asked for, even if no section answered it."""
    gates = [gate for p in report.parts.values() for gate in p.section.gates(p.result, report)]
    yield from (_held(gate, report.doubts) for gate in gates)
    answered, given = {gate.option for gate in gates}, changed(report.options)
    reasons = {option: reason for entry in SECTIONS for option, reason in entry.gates.items()}
    for name, flag in flags():
        asked = name in given and flag.group == GATES and COMMANDS[report.lead] in flag.commands
        if asked and name not in answered and name not in GATE_MODIFIERS:
            yield GateResult(gate_name(name, report.options), 2, reasons.get(name, _UNANSWERED))


def _held(gate: Gate, doubts: Sequence[Doubt]) -> GateResult:
    found = standing(doubts, gate.question, gate.judges)
    if gate.exit_code == 1:
        found = can_cause(found)
    if not found:
        return GateResult(gate.name, gate.exit_code, gate.reason)
    reason = f"Not established. {_first_of(found)} Mend that, or add"
    for code in dict.fromkeys(doubt.code for doubt in found):
        reason += advise(" `--accept {}`", code)
    return GateResult(gate.name, 2, reason + ". As it stands: " + gate.reason)


def _first_of(doubts: Sequence[Doubt]) -> str:
    if len(doubts) == 1:
        return doubts[0].sentence
    return f"{doubts[0].sentence.removesuffix('.')} (the first of {len(doubts):,} doubts)."


def _finding(part: Part, report: Report) -> Finding:
    """Return a section's finding. Good news gives way to a doubt, and other news stands."""
    finding = part.section.finding(part.result, report)
    question = part.section.question
    doubts = question and standing(report.doubts, question, finding.judges)
    if finding.tone != "good" or not doubts:
        return finding if finding.confirmed else finding._replace(tone="warn")
    headline = f"{_CLAIMS[question]} is not established. {_first_of(doubts)}"
    notes = [f"As the figures stand: {finding.headline}"]
    return finding._replace(tone="warn", headline=headline, notes=notes, unsettled=True)


def _opening(findings: dict[str, Finding], report: Report) -> Finding:
    """Return the opening finding, which follows the exit code where gates were asked for.

    Without gates it is good only if the rulings agree: steady runs or agreeing seats say nothing of
    being right.
    """
    finding = findings[report.lead]
    asks_something_else = report.parts[report.lead].section.question not in (None, "accurate")
    for name, other in findings.items():
        if report.parts[name].section.question != "accurate":
            continue
        doubted = other.tone != "good" and finding.tone == "good"
        if doubted or asks_something_else:
            notes = [f"Against the rulings: {other.headline}", *finding.notes]
            finding = finding._replace(tone="warn" if doubted else finding.tone, notes=notes)
    tone = GATE_TONES[report.exit_code]
    said = tone != "warn" or finding.unsettled
    if not report.gates or (tone == finding.tone and said):
        return finding
    if report.exit_code == 0 and _doubts_about_the_opening(report):
        return finding._replace(tone="warn")
    if report.exit_code == 0 and not all(each.confirmed for each in _gated(findings, report)):
        tone = "warn"
    names = listed((gate.name for gate in report.gates if gate.exit_code == report.exit_code), 3)
    start = {0: "Meets", 1: "Does not meet", 2: "Too little evidence for"}[report.exit_code]
    return finding._replace(tone=tone, headline=f"{start} {names}. {finding.headline}")


def _gated(findings: dict[str, Finding], report: Report) -> Iterator[Finding]:
    """Yield the opening finding, and that of each section that answered a gate."""
    for name, finding in findings.items():
        part = report.parts[name]
        if name == report.lead or any(part.section.gates(part.result, report)):
            yield finding


def _doubts_about_the_opening(report: Report) -> list[Doubt]:
    """Return the doubts that keep the headline from being green, even if every gate is met."""
    question = report.parts[report.lead].section.question
    if question is None:
        return [doubt for doubt in report.doubts if not doubt.accepted]
    return standing(report.doubts, question)

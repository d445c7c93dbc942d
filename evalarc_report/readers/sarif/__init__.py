"""SARIF 2.1: each open result of a linter or reviewer is a claim."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, Position, Subject
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.sarif.files import Project, contents, excerpt
from evalarc_report.readers.sarif.schema import (
    Rule,
    SarifLog,
    SarifResult,
    SarifRun,
    SarifText,
    ToolComponent,
)
from evalarc_report.readers.source import Source

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([0-9]{1,4})\}")


def recognizes(source: Source) -> bool:
    """Whether the file is SARIF of any version."""
    return {"version", "runs"} <= jsondata.top_keys(source)


def read(source: Source, root: Path, context: Context) -> list[tuple[Position, Case]]:
    """Read the claims, with lines from the log's snippets or else from files under `root`.

    A log can name any path, and the lines are sent to the seats, so nothing outside is opened.
    """
    log = jsondata.checked(SarifLog, jsondata.load(source), source)
    project = Project(root.resolve(), log)
    claims = list(_claims(log, source, project))
    if project.moved:
        message = (
            f"{source.name} names {counted(len(project.moved), 'file')} by the path of another "
            "machine or checkout. Each was read from the same place under --source-root."
        )
        context.warn("paths_matched", message)
    if closed := sum(len(run.results or ()) for run in log.runs) - len(claims):
        left = counted(closed, "result")
        message = f"Left out {left} of {source.name}: passed, informational or suppressed."
        context.warn("results_closed", message)
    if not claims:
        raise source.error("", "the log has no open results", "There is nothing to judge.")
    if all(case.subject.lines is None for _, case in claims):
        raise _no_lines(source, root, project, any(case.subject.address for _, case in claims))
    return claims


def _no_lines(source: Source, root: Path, project: Project, names_files: bool) -> InputError:
    if not names_files:
        found = "no result names a file or has a snippet, so the seats would see no code"
        return source.error("", found, "Give the claims as a table, with a lines column.")
    found = f"the log has no snippets, and the lines it names are not under {root.resolve()}"
    if project.found:
        fix = "The files are there but do not reach those lines; check out what the tool saw."
        return source.error("", found, fix)
    return source.error(
        "", found, advise("Give the checked project's folder with `--source-root`.")
    )


def _claims(log: SarifLog, source: Source, project: Project) -> Iterator[tuple[Position, Case]]:
    seen: Counter[str] = Counter()
    for run_index, run in enumerate(log.runs):
        for index, result in enumerate(run.results or ()):
            if not result.is_open:
                continue
            at = f"runs[{run_index}].results[{index}]"
            try:
                name, subject = _claim(result, run, project)
            except ValueError as error:
                raise source.error(at, str(error), "Correct it, or remove the result.") from None
            seen[name] += 1
            case_id = name if seen[name] == 1 else f"{name} #{seen[name]}"
            yield at, Case(CaseKey(case_id, DEFAULT_EVALUATOR), subject)


def _claim(result: SarifResult, run: SarifRun, project: Project) -> tuple[str, Subject]:
    driver = run.tool.driver
    component, rule = _rule(result, run)
    rule_id = result.rule_id or result.rule.id or rule.id
    text = _message(result.message, rule, component)
    location = result.place.artifact_location
    name, file = project.find(location, run)
    line, column, lines = excerpt(result.place, contents(location, run, file))
    address = ":".join(str(part) for part in (name, line, column) if part) or None
    subject = Subject(
        claim=f"{rule_id}: {text}" if rule_id else text,
        lines=lines,
        address=address,
        finder=f"{driver.name} {driver.version or driver.semantic_version or ''}".strip(),
        has_counterexample=False,
    )
    return f"{address or ''} {rule_id or driver.name}".strip(), subject


def _rule(result: SarifResult, run: SarifRun) -> tuple[ToolComponent, Rule]:
    """Find the rule, and the component that lists it. `CA5350/md5` is a case of `CA5350`."""
    components = _components(result, run)
    name = result.rule_id or result.rule.id or ""
    while name:
        for component in components:
            if rule := next((rule for rule in component.rules if rule.id == name), None):
                return component, rule
        name = name.rpartition("/")[0]
    component = components[0]
    index = max(result.rule_index, result.rule.index)
    if 0 <= index < len(component.rules):
        return component, component.rules[index]
    by_guid = (rule for rule in component.rules if rule.guid and rule.guid == result.rule.guid)
    return component, next(by_guid, Rule())


def _components(result: SarifResult, run: SarifRun) -> list[ToolComponent]:
    """List the component that the result names, or else all of them, the tool's own first."""
    named, extensions = result.rule.tool_component, run.tool.extensions
    everything = [run.tool.driver, *extensions]
    if named is None:
        return everything
    if 0 <= named.index < len(extensions):
        return [extensions[named.index]]
    by_guid = [each for each in everything if each.guid and each.guid == named.guid]
    return by_guid or [each for each in everything if each.name == named.name] or everything


def _message(message: SarifText, rule: Rule, component: ToolComponent) -> str:
    stored = {**component.global_message_strings, **rule.message_strings}
    text = message.text or stored.get(message.id or "", message).text
    if not text:
        raise ValueError("the message has no text, and no id of a text that the tool lists")

    def filled(match: re.Match[str]) -> str:
        if match.group(1) is None:
            return match.group()[0]
        index = int(match.group(1))
        if index < len(message.arguments):
            return message.arguments[index]
        return match.group()

    # Tools that give no arguments, ruff among them, do not double their braces.
    if message.arguments:
        return _PLACEHOLDER.sub(filled, text)
    return text

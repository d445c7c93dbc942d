"""SARIF 2.1: each open result of a linter or reviewer is a claim."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from evalarc_report import limits
from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import counted
from evalarc_report.model.case import Case, CaseKey
from evalarc_report.model.judgment import DEFAULT_EVALUATOR, Position, Subject
from evalarc_report.readers import jsondata
from evalarc_report.readers.context import Context
from evalarc_report.readers.sarif.schema import (
    ArtifactLocation,
    Physical,
    Region,
    Rule,
    SarifLog,
    SarifResult,
    SarifRun,
    SarifText,
    ToolComponent,
)
from evalarc_report.readers.source import Source
from evalarc_report.readers.tools.identity import numbered

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([0-9]{1,4})\}")
_LINES_AROUND = 5
_MOST_LINES = 200
_ABSOLUTE = re.compile(r"(?:file:|/|[A-Za-z]:/)")
_LIBRARIES = frozenset({"site-packages", "dist-packages", "node_modules"})
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


class Project:
    """The checked project, which may lie elsewhere than it did when the log was written."""

    def __init__(self, root: Path, log: SarifLog) -> None:
        self.moved: set[Path] = set()
        """The files that were found only by taking another folder for the project's."""
        self.found = False
        """Whether any file that was asked for is in the project."""
        self.root = root
        self._former_root = self._likeliest_root(log)

    def find(self, location: ArtifactLocation, run: SarifRun) -> tuple[str | None, Path | None]:
        """Return the name to show, and the file if it is in the project."""
        spellings = _spellings(location, run)
        if not spellings:
            return None, None
        file = self._as_named(spellings)
        steps, former = _absolute_steps(spellings[0]), self._former_root
        if file is None and former is not None and steps[: len(former)] == former:
            file = self._inside("/".join(steps[len(former) :]))
            if file:
                self.moved.add(file)
        if file is None:
            return unquote(spellings[-1]).removeprefix("file://"), None
        self.found = True
        return file.relative_to(self.root).as_posix(), file

    def _likeliest_root(self, log: SarifLog) -> tuple[str, ...] | None:
        """Find the folder that accounts for most of the absolute paths; of equals, the highest.

        One for the whole log, so that a library's `util.py` is not taken for the project's.
        """
        named = {
            _spellings(result.place.artifact_location, run)
            for run in log.runs
            for result in run.results or ()
        }
        fitting: Counter[tuple[str, ...] | None] = Counter()
        for spellings in sorted(filter(None, named)):
            if self._as_named(spellings):
                fitting[None] += 1
                continue
            steps = _absolute_steps(spellings[0])
            for cut in range(len(steps)):
                if _LIBRARIES.isdisjoint(steps[:cut]) and self._inside("/".join(steps[cut:])):
                    fitting[steps[:cut]] += 1
        return min(fitting, key=lambda root: (-fitting[root], len(root or ())), default=None)

    def _as_named(self, spellings: tuple[str, ...]) -> Path | None:
        local = (parts.path for parts in map(urlsplit, spellings) if parts.scheme in ("", "file"))
        # Tools on Windows write backslashes, though a URI may not hold them.
        paths = (each for path in map(unquote, local) for each in (path, path.replace("\\", "/")))
        return next(filter(None, map(self._inside, paths)), None)

    def _inside(self, path: str) -> Path | None:
        with suppress(OSError, ValueError, RuntimeError):
            file = (self.root / path).resolve()
            if file.is_relative_to(self.root) and file.is_file():
                return file
        return None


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
        raise _no_lines(source, project, any(case.subject.address for _, case in claims))
    return claims


def _no_lines(source: Source, project: Project, names_files: bool) -> InputError:
    if not names_files:
        found = "no result names a file or has a snippet, so the seats would see no code"
        return source.error("", found, "Give the claims as a table, with a lines column.")
    found = f"the log has no snippets, and the lines it names are not under {project.root}"
    fix: str = advise("Give the checked project's folder with `--source-root`.")
    if project.found:
        fix = "The files are there but do not reach those lines; check out what the tool saw."
    return source.error("", found, fix)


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
            yield at, Case(CaseKey(numbered(name, seen[name]), DEFAULT_EVALUATOR), subject)


def _claim(result: SarifResult, run: SarifRun, project: Project) -> tuple[str, Subject]:
    driver = run.tool.driver
    component, rule = _rule(result, run)
    rule_id = result.rule_id or result.rule.id or rule.id
    text = _message(result.message, rule, component)
    location = result.place.artifact_location
    name, file = project.find(location, run)
    line, column, lines = _excerpt(result.place, _contents(location, run, file))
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


def _contents(location: ArtifactLocation, run: SarifRun, file: Path | None) -> bytes | None:
    """Return the file's bytes or, if the project lacks it, those of the log's own copy."""
    if file:
        if file.stat().st_size <= limits.TEXT_BYTES:
            return file.read_bytes()
        return None
    for index, artifact in enumerate(run.artifacts):
        own = artifact.location
        named = own.uri and (own.uri, own.uri_base_id) == (location.uri, location.uri_base_id)
        if artifact.contents.text and (named or index == location.index):
            return artifact.contents.text.encode("utf-8", "replace")
    return None


def _excerpt(place: Physical, data: bytes | None) -> tuple[int | None, int | None, str | None]:
    """Return a result's line, its column, and the lines that the seats are shown.

    A snippet is what the tool saw, so it wins over a file that may have changed since.
    One that is only a piece of a line, and still stands in the file, gives way to the lines.
    """
    region = place.region
    start, column, end = _span(region, data)
    snippet = region.snippet.text
    if around := place.context_region.snippet.text:
        return start, column, around
    lines = _LINE_BREAK.split(_text(data)) if data is not None else []
    if lines and not lines[-1]:
        lines.pop()
    if lines and not snippet and not start and max(region.char_offset, region.byte_offset) < 0:
        return None, None, _with_line_numbers(lines, 1, len(lines))
    if not start or start > len(lines):
        return start, column, snippet or None
    if snippet:
        piece = "\n".join(_LINE_BREAK.split(snippet)).strip()
        whole = "\n".join(lines[start - 1 : end]).strip()
        if piece == whole or piece not in whole:
            return start, column, snippet
    return start, column, _with_line_numbers(lines, start, end)


def _span(region: Region, data: bytes | None) -> tuple[int | None, int | None, int]:
    """Return a region's first line, its column and its last line, also from an offset."""
    if region.start_line or data is None or max(region.char_offset, region.byte_offset) < 0:
        last = max(region.end_line or 0, region.start_line or 0)
        return region.start_line, region.start_column, last
    if region.char_offset >= 0:
        text, at = _text(data), region.char_offset
        before, within, beyond = text[:at], text[at : at + region.char_length], at > len(text)
    else:
        at = region.byte_offset
        before, within = _text(data[:at]), _text(data[at : at + region.byte_length])
        beyond = at > len(data)
    if beyond:
        return None, None, 0
    earlier = _LINE_BREAK.split(before)
    breaks = len(_LINE_BREAK.findall(within.rstrip("\r\n")))
    return len(earlier), len(earlier[-1]) + 1, len(earlier) + breaks


def _text(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")


def _with_line_numbers(lines: list[str], start: int, end: int) -> str:
    wanted = range(max(start - _LINES_AROUND, 1), min(end + _LINES_AROUND, len(lines)) + 1)
    shown = [f"{n:>{len(str(wanted[-1]))}} | {lines[n - 1]}".rstrip() for n in wanted]
    if len(shown) > _MOST_LINES:
        shown[_MOST_LINES:] = [f"({counted(len(shown) - _MOST_LINES, 'more line')})"]
    return "\n".join(shown)


def _spellings(location: ArtifactLocation, run: SarifRun) -> tuple[str, ...]:
    """Spell the file's URI under all of its bases, then under fewer and fewer."""
    if location.uri is None and 0 <= location.index < len(run.artifacts):
        location = run.artifacts[location.index].location
    if location.uri is None:
        return ()
    spellings = [location.uri]
    bases = dict(run.original_uri_base_ids)
    while (base := bases.pop(location.uri_base_id or "", None)) and base.uri:
        spellings.insert(0, urljoin(base.uri, spellings[0]))
        location = base
    return tuple(spellings)


def _absolute_steps(uri: str) -> tuple[str, ...]:
    """Split an absolute path of any system into its steps. Another URI has none."""
    path = unquote(uri).replace("\\", "/")
    if not _ABSOLUTE.match(path):
        return ()
    return tuple(filter(None, path.removeprefix("file:").split("/")))

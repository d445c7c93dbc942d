"""Write the report as JUnit XML, in the part of that format which GitLab and Jenkins both read."""

import hashlib
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from xml.sax.saxutils import XMLGenerator
from xml.sax.xmlreader import AttributesImpl

from evalarc_report.formatting import clipped, printable
from evalarc_report.model.doubt import Doubt, standing
from evalarc_report.model.report import Report
from evalarc_report.model.section import Check, CheckResult

_NAME_LENGTH = 250
_BUFFER = 128 * 1024
_GATE_RESULTS: dict[int, CheckResult] = {0: "passed", 1: "failure", 2: "error"}


class _XmlWriter:
    """Writes XML that is taken away a piece at a time, since there may be a million cases."""

    def __init__(self) -> None:
        self.buffer = io.StringIO()
        self._xml = XMLGenerator(self.buffer, "UTF-8", short_empty_elements=True)
        self._xml.startDocument()

    def open(self, name: str, attributes: Mapping[str, str]) -> None:
        self._xml.startElement(name, AttributesImpl(attributes))

    def close(self, name: str) -> None:
        self._xml.endElement(name)
        self._xml.ignorableWhitespace("\n")

    def leaf(self, name: str, text: str, **attributes: str) -> None:
        self.open(name, attributes)
        self._xml.characters(_text(text))
        self._xml.endElement(name)

    def take(self) -> bytes:
        piece = self.buffer.getvalue().encode()
        self.buffer.seek(0)
        self.buffer.truncate()
        return piece


def junit_xml(report: Report) -> Iterator[bytes]:
    """Yield the file in pieces: a suite for the gates, one for the doubts, one for each section."""
    suites: dict[str, Callable[[], Iterable[Check]]] = {}
    if report.gates:
        gates = [Check("gates", g.name, _GATE_RESULTS[g.exit_code], g.reason) for g in report.gates]
        suites["gates"] = lambda: gates
    if report.doubts:
        suites["evidence"] = partial(_doubt_checks, report)
    suites |= {name: partial(_section_checks, report, name) for name in report.sections}
    counts = {name: Counter(check.result for check in checks()) for name, checks in suites.items()}
    title = report.title
    if report.provenance == "synthetic":
        title = f"SYNTHETIC {title}"
    warnings = "\n".join(f"warning: {w.message} [{w.code}]" for w in report.warnings)
    xml = _XmlWriter()
    xml.open("testsuites", {"name": _name(title), **_totals(sum(counts.values(), Counter()))})
    for name, checks in suites.items():
        totals = {**_totals(counts[name]), "skipped": str(counts[name]["skipped"]), "time": "0"}
        xml.open("testsuite", {"name": _name(f"{title}: {name}"), **totals})
        for check in checks():
            _write_case(xml, check)
            if xml.buffer.tell() > _BUFFER:
                yield xml.take()
        if warnings:
            xml.leaf("system-err", warnings)
        xml.close("testsuite")
    xml.close("testsuites")
    yield xml.take()


def _doubt_checks(report: Report) -> Iterator[Check]:
    seen: Counter[str] = Counter()
    for doubt in report.doubts:
        name: str = doubt.code
        if doubt.subject:
            name += f" [{doubt.subject}]"
        seen[name] += 1
        if seen[name] > 1:
            name += f" ({seen[name]})"
        yield Check("evidence", name, "skipped" if doubt.accepted else "error", doubt.message)


def _section_checks(report: Report, name: str) -> Iterator[Check]:
    """Yield a section's test cases. One that passed on doubtful evidence becomes an error."""
    section, result, _ = report.parts[name]

    @cache
    def doubts(judges: tuple[str, ...] | None, evaluator: str | None) -> list[Doubt]:
        if section.question is None:
            return []
        return standing(report.doubts, section.question, judges, evaluator)

    for check in section.checks(result, report):
        if check.result == "passed" and (found := doubts(check.judges, check.evaluator)):
            yield check._replace(result="error", message=f"Not established. {found[0].sentence}")
        else:
            yield check


def _totals(counts: Counter[CheckResult]) -> dict[str, str]:
    totals = {"tests": counts.total(), "failures": counts["failure"], "errors": counts["error"]}
    return {name: str(count) for name, count in totals.items()}


def _write_case(xml: _XmlWriter, check: Check) -> None:
    xml.open("testcase", {"classname": _name(check.group), "name": _name(check.name), "time": "0"})
    if check.result != "passed":
        # GitLab shows the element's text and not its message.
        body = f"{check.message}\n{check.details()}".rstrip()
        xml.leaf(check.result, body, message=_text(check.message))
    elif check.message:
        xml.leaf("system-out", check.message)
    xml.close("testcase")


def _name(text: str) -> str:
    """Cut a long name, and end it in a digest, since GitLab keeps one test case of each name."""
    if len(text) > _NAME_LENGTH:
        digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
        text = f"{clipped(text, _NAME_LENGTH - 13)} {digest[:12]}"
    return _text(text).replace("\n", r"\n").replace("\t", r"\t")


def _text(text: str) -> str:
    """Escape what XML 1.0 cannot hold: most controls, surrogates, U+FFFE and U+FFFF."""
    return printable(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")

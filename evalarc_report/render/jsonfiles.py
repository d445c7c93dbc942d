"""Write the report as JSON: the headline figures, and one file for each section."""

from collections.abc import Iterable, Iterator

from evalarc_report.model.base import Sentence, encode, plain
from evalarc_report.model.found import found_in
from evalarc_report.model.report import SCOPE, Report
from evalarc_report.model.section import Json, SectionFile

_BUFFER = 512 * 1024


def headline(report: Report) -> Json:
    """Return the figures that a command prints, and that the page carries for `verify`."""
    data = {**_common(report, report.lead), "found": found_in(report)._asdict(), "summary": None}
    for name in report.sections:
        section, result, _ = report.parts[name]
        data |= section.figures(result, report)
    return data


def section_file(report: Report, name: str) -> Iterator[bytes]:
    """Return `<section>.json` in pieces. Its long list comes last, one entry a line."""
    head, key, entries = _contents(report, name)
    if key is None:
        return iter([encode(head, indent=True), b"\n"])
    return _with_list(head, key, entries)


def section_data(report: Report, name: str) -> Json:
    """Return all that `<section>.json` holds, before it is encoded."""
    head, key, entries = _contents(report, name)
    if key is None:
        return head
    return {**head, key: list(entries)}


def _contents(report: Report, name: str) -> SectionFile:
    section, result, _ = report.parts[name]
    file = section.file(result, report)
    head = {"schema_version": f"evalarc-report.{name}.v1", **_common(report, name), **file.head}
    return file._replace(head=head)


def _common(report: Report, name: str) -> Json:
    return {
        "title": Sentence(report.title),
        "finding": Sentence(report.findings[name].headline),
        "warnings": [plain(warning) for warning in report.warnings],
        "doubts": [plain(doubt) for doubt in report.doubts],
        "gates": [{**gate._asdict(), "reason": Sentence(gate.reason)} for gate in report.gates],
        "provenance_kind": report.provenance,
        "fixed_record_sha256": report.recording and report.recording.sha256,
        "scope": Sentence(SCOPE),
    }


def _with_list(head: Json, key: str, entries: Iterable[Json]) -> Iterator[bytes]:
    pieces = [
        encode(head, indent=True).removesuffix(b"\n}"),
        b',\n  "%s": [' % key.encode(),
    ]
    size, separator = 0, b"\n"
    for entry in map(encode, entries):
        pieces += separator, entry
        size, separator = size + len(entry), b",\n"
        if size > _BUFFER:
            yield b"".join(pieces)
            pieces, size = [], 0
    yield b"".join([*pieces, b"\n  ]\n}\n"])

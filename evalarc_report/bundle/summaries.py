"""A finished report's figures, read from the top of its JSON files, which may be huge."""

from collections.abc import Collection
from pathlib import Path

import jiter
from pydantic import ValidationError

from evalarc_report.bundle.folder import MANIFEST, PAGE, first_fault, regular_file, sha256_of
from evalarc_report.errors import InputError
from evalarc_report.model.manifest import Manifest
from evalarc_report.model.site import ReportHead

_COMMON = (
    "title",
    "finding",
    "provenance_kind",
    "gates",
    "warnings",
    "doubts",
    "fixed_record_sha256",
)
_FIGURES = {
    "stability.json": ("by_judge", "by_judge_and_evaluator"),
    "calibration.json": ("judges", "bars"),
}
_REBUILD = "Build the report again."


def require_intact(folder: Path, manifest: Manifest) -> None:
    """Refuse a report that lacks a file, or has one that its manifest does not describe."""
    for name in PAGE, f"{manifest.command}.json":
        if name not in manifest.files:
            raise InputError(str(folder / MANIFEST), f"it does not list {name}", _REBUILD)
    for name, digest in manifest.files.items():
        path = regular_file(folder, name)
        if path is None:
            raise InputError(str(folder / name), "the file is missing, or is a link", _REBUILD)
        if sha256_of(path) != digest:
            raise InputError(str(path), f"the file does not match {MANIFEST}", _REBUILD)


def read_head(folder: Path, manifest: Manifest) -> ReportHead:
    """The leading section's finding, with the figures of whichever sections are there."""
    members = _members(folder / f"{manifest.command}.json", _COMMON)
    for name, keys in _FIGURES.items():
        if name in manifest.files:
            members |= _members(folder / name, keys)
    try:
        return ReportHead.model_validate(members)
    except ValidationError as error:
        found = f"what it holds is not a section of a report ({first_fault(error)})"
        raise InputError(str(folder), found, _REBUILD) from None


def _members(path: Path, keys: Collection[str]) -> dict[str, object]:
    """Return those of the keys that the file has, without reading its long list of rows.

    That list comes last, and its entries are the only lines that are not indented.
    """
    with path.open("rb") as file:
        lines = [file.readline()]
        for line in file:
            if line.startswith(b"{"):
                lines.append(b"]}")
                break
            lines.append(line)
    try:
        head = jiter.from_json(b"".join(lines))
    except ValueError:
        head = None
    if not isinstance(head, dict):
        raise InputError(str(path), "this is not a section of a report", _REBUILD)
    return {key: value for key, value in head.items() if key in keys}

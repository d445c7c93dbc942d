"""Read and update a site's folder. It is never swapped whole, since it may be a Git checkout.

All that is new is staged first and then renamed in, and a failure renames it back.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path

import jiter
from pydantic import ValidationError

from evalarc_report.bundle import staging
from evalarc_report.bundle.folder import (
    MANIFEST,
    FolderWriter,
    changed_files,
    first_fault,
    regular_file,
    sha256_of,
    version_in,
)
from evalarc_report.errors import InputError, OutputError, writing
from evalarc_report.formatting import listed
from evalarc_report.model.manifest import PROGRAM, Manifest
from evalarc_report.model.site import REPORTS, SITE_VERSION, ReportHead, Site

CATALOG = "site.json"
_CATALOG_BYTES = 256 * 1024**2
_PIECE_BYTES = 1024**2
_HOST_FILES = frozenset(
    {"CNAME", "README.md", "LICENSE", "404.html", "robots.txt", "_headers", "_redirects"}
)
# Jekyll would rewrite summary.md, and Git the line ends of inputs. Either breaks `verify`.
_HOST_SETTINGS = {".nojekyll": b"", f"{REPORTS}/.gitattributes": b"* -text\n"}
_FIGURES = {
    "stability.json": ("by_judge", "by_judge_and_evaluator"),
    "calibration.json": ("judges", "bars"),
}
_COMMON = ReportHead.model_fields.keys() - {"uncorrected", *chain(*_FIGURES.values())}
"""What the file of every section has."""
_COMPARING = ("comparison", "agents")
_REBUILD = "Build the report again."


class SiteWriter:
    """Collects a site's new files. They take their places in the order in which they came."""

    def __init__(self, folder: Path, workspace: Path) -> None:
        self._folder, self._workspace = folder, workspace
        self._names: list[str] = []

    def write(self, name: str, data: bytes) -> None:
        """Stage one file."""
        if (self._folder / name).is_dir():
            raise OutputError(f"{self._folder / name}: the site needs this name. Move that away.")
        self._stage(name).write_bytes(data)

    def write_catalog(self, site: Site) -> None:
        """Stage `site.json`, and the settings for hosts that the site does not have yet."""
        self.write(CATALOG, json.dumps(site.model_dump(mode="json"), indent=2).encode() + b"\n")
        for name, data in _HOST_SETTINGS.items():
            if not (self._folder / name).exists():
                self.write(name, data)

    def copy_report(self, name: str, source: Path, manifest: Manifest, digest: str) -> None:
        """Stage the files that the manifest lists, unless one has changed since it was checked."""
        writer = FolderWriter(self._stage(f"{REPORTS}/{name}"))
        expected = {**manifest.files, MANIFEST: digest}
        for file in expected:
            (writer.folder / file).parent.mkdir(parents=True, exist_ok=True)
            with (source / file).open("rb") as stream:
                writer.write(file, iter(partial(stream.read, _PIECE_BYTES), b""))
        if writer.digests != expected:
            found = "the report changed while it was being copied"
            raise InputError(str(source), found, "Wait until its writer has finished.")

    def commit(self) -> None:
        """Put everything in place, or nothing."""
        with ExitStack() as undo:
            for number, name in enumerate(self._names):
                _move(self._workspace / str(number), self._folder / name, undo)
            undo.pop_all()

    def _stage(self, name: str) -> Path:
        self._names.append(name)
        return self._workspace / str(len(self._names) - 1)


@contextmanager
def updating(folder: Path) -> Iterator[tuple[Site | None, SiteWriter]]:
    """Yield the site as it is, and a writer that is committed if the block ends well.

    Other builds of the same site wait meanwhile.
    """
    with writing(folder):
        if folder.exists() and not folder.is_dir():
            raise OutputError(f"{folder}: this is a file. Give --output a new folder or a site.")
        with ExitStack() as stack:
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                stack.callback(_remove_if_empty, folder)
            writer = SiteWriter(folder, stack.enter_context(staging.workspace_in(folder)))
            stack.enter_context(staging.locked(folder, wait=True))
            yield _read_site(folder), writer
            writer.commit()


def _read_site(folder: Path) -> Site | None:
    """Return the folder's site, or None where a new one may start. Refuse anything else."""
    path = regular_file(folder, CATALOG)
    if path is None:
        names = sorted({entry.name for entry in folder.iterdir()} - _HOST_FILES)
        if foreign := [n for n in names if not (n.startswith(".") or staging.is_clutter(n))]:
            raise OutputError(
                f"{folder}: this is not a site: it has no {CATALOG}, and holds {listed(foreign)}. "
                "Give --output a new folder or a site."
            )
        return None
    reports = folder / REPORTS
    if reports.is_symlink() or reports.is_file():
        raise OutputError(f"{reports}: this must be an ordinary folder. Move it away.")
    return _parse(path)


def stored_digest(folder: Path, name: str) -> str | None:
    """Return the digest of the manifest of the site's report of this name, if it has one."""
    place = folder / REPORTS / name
    path = regular_file(place, MANIFEST)
    if path is None or place.is_symlink():
        return None
    return sha256_of(path)


def _move(new: Path, place: Path, undo: ExitStack) -> None:
    old = new.with_suffix(".old")
    if not place.parent.exists():
        place.parent.mkdir()
        undo.callback(place.parent.rmdir)
    if place.is_dir():
        undo.callback(place.rename(old).rename, place)
    elif os.path.lexists(place):
        # A copy, so that a server never finds the index missing.
        shutil.copy2(place, old, follow_symlinks=False)
        undo.callback(old.replace, place)
    undo.callback(new.replace(place).rename, new)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _parse(path: Path) -> Site:
    try:
        with path.open("rb") as file:
            value = json.loads(file.read(_CATALOG_BYTES))
        if (version := version_in(value, "site_version")) > SITE_VERSION:
            found = f"the site has format version {version}; this program reads {SITE_VERSION}"
            raise InputError(str(path), found, f"Upgrade {PROGRAM}.")
        site = Site.model_validate(value)
        if len({entry.name.lower() for entry in site.reports}) == len(site.reports):
            return site
        reason = "two reports have one name"
    except ValidationError as error:
        reason = first_fault(error)
    except (ValueError, RecursionError):
        reason = "it is not valid JSON"
    found = f"not a site of {PROGRAM} ({reason})"
    raise InputError(str(path), found, "Restore the file, or give --output a new folder.")


def read_head(folder: Path, manifest: Manifest) -> ReportHead:
    """Read a report's finding, with the figures that the site's index shows.

    A report with a missing or edited file is refused.
    """
    if damage := next(changed_files(folder, manifest), None):
        raise InputError(str(folder), damage, _REBUILD)
    members = _members(folder / f"{manifest.command}.json", _COMMON)
    for name, keys in _FIGURES.items():
        if name in manifest.files:
            members |= _members(folder / name, keys)
    if manifest.command in _COMPARING:
        judges = _members(folder / f"{manifest.command}.json", ["judges"])
        members["uncorrected"] = _lacks_a_correction(judges)
    try:
        return ReportHead.model_validate(members)
    except ValidationError as error:
        found = f"what it holds is not a section of a report ({first_fault(error)})"
        raise InputError(str(folder), found, _REBUILD) from None


def _lacks_a_correction(figures: object) -> bool:
    """Return whether any figure under these has a place for a corrected one, which is empty."""
    if not isinstance(figures, dict):
        return False
    if "corrected" in figures and figures["corrected"] is None:
        return True
    return any(map(_lacks_a_correction, figures.values()))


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

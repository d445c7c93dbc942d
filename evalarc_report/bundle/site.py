"""A site's folder. It is added to and never swapped, since it may be a Git checkout.

All that is new is staged first and then renamed in, and a failure renames it back.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from evalarc_report.bundle import staging
from evalarc_report.bundle.folder import (
    MANIFEST,
    FolderWriter,
    first_fault,
    regular_file,
    sha256_of,
)
from evalarc_report.errors import InputError, OutputError, writing
from evalarc_report.formatting import listed
from evalarc_report.model.manifest import PROGRAM, Manifest
from evalarc_report.model.site import REPORTS, SITE_VERSION, Site

CATALOG = "site.json"
_CATALOG_BYTES = 256 * 1024**2
_PIECE_BYTES = 1024**2
_HOST_FILES = frozenset(
    {"CNAME", "README.md", "LICENSE", "404.html", "robots.txt", "_headers", "_redirects"}
)
# Jekyll would rewrite summary.md, and Git the line ends of inputs. Either breaks `verify`.
_HOST_SETTINGS = {".nojekyll": b"", f"{REPORTS}/.gitattributes": b"* -text\n"}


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
    """The site as it is, and a writer that is committed if the block ends well.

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
    """The site in this folder, or None where a new one may start. Anything else is refused."""
    path = regular_file(folder, CATALOG)
    if path is None:
        names = sorted(entry.name for entry in folder.iterdir())
        if foreign := [name for name in names if not _may_precede_site(name)]:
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
    """The digest of the manifest of the site's report of this name, if it has one."""
    place = folder / REPORTS / name
    path = None if place.is_symlink() else regular_file(place, MANIFEST)
    return sha256_of(path) if path else None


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


def _may_precede_site(name: str) -> bool:
    return name.startswith(".") or name in _HOST_FILES or staging.is_clutter(name)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _parse(path: Path) -> Site:
    try:
        with path.open("rb") as file:
            value = json.loads(file.read(_CATALOG_BYTES))
        version = value.get("site_version") if isinstance(value, dict) else None
        if isinstance(version, int) and version > SITE_VERSION:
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

"""Write a report folder, and read one back. A folder that is read is not trusted."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import jiter
from pydantic import ValidationError

from evalarc_report.bundle.background import Background
from evalarc_report.bundle.staging import is_clutter, is_vacant
from evalarc_report.errors import InputError, OutputError, advise
from evalarc_report.formatting import listed, quoted
from evalarc_report.model.manifest import PROGRAM, Manifest, Recipe
from evalarc_report.model.report import Input
from evalarc_report.version import FORMAT_VERSION

R = TypeVar("R", bound=Recipe)

MANIFEST = "manifest.json"
PAGE = "index.html"
_GIT_SETTINGS = ".gitattributes"
_MANIFEST_BYTES = 16 * 1024**2
_PLAIN_PATH = re.compile(r"(inputs/)?[A-Za-z0-9][A-Za-z0-9._-]{0,99}|\.gitattributes")
# An unknown key or an unknown choice, in the parts of a manifest that a release may add to.
_NEWER = ("extra_forbidden", "literal_error")
_MAY_GROW = (("options",), ("inputs",))
_NEW_FOLDER = advise("Give `--output` a new or empty folder.")


class LaterReleaseError(InputError):
    """The report is ours, but newer than this program."""


class FolderWriter:
    """Writes files into a folder, and keeps their digests for the manifest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.digests: dict[str, str] = {}

    def write(self, name: str, pieces: Iterable[bytes]) -> None:
        """Write one file."""
        digest = hashlib.sha256()
        with (self.folder / name).open("wb") as file, Background() as background:

            def put(piece: bytes) -> None:
                digest.update(piece)
                file.write(piece)

            for piece in pieces:
                background.run(partial(put, piece))
        self.digests[name] = digest.hexdigest()

    def preserve(self, each: Input) -> None:
        """Copy an input byte for byte, unless it has changed since it was read."""
        path = self.folder / each.file
        path.parent.mkdir(exist_ok=True)
        if isinstance(each.original.content, bytes):
            path.write_bytes(each.original.content)
        else:
            shutil.copyfile(each.original.content, path)
        if each.original.changed():
            found = "the file changed while it was being read"
            raise InputError(each.name, found, "Wait until its writer has finished.")
        self.digests[each.file] = each.sha256

    def finish(self, recipe: Recipe) -> None:
        """Write the manifest, and what stops Git from changing the files' line ends."""
        self.write(_GIT_SETTINGS, [b"* -text\n"])
        data = {**recipe.stored(), "files": dict(sorted(self.digests.items()))}
        (self.folder / MANIFEST).write_bytes(json.dumps(data, indent=2).encode() + b"\n")


def require_replaceable(folder: Path, overwrite: bool, disposable: Collection[Path] = ()) -> None:
    """Refuse a place that holds anything but a report of ours, and that too without `overwrite`."""
    if is_vacant(folder):
        return
    if not folder.is_dir():
        raise OutputError(f"{folder}: this is a file. " + _NEW_FOLDER)
    try:
        manifest = read_manifest(folder)
    except LaterReleaseError as error:
        raise OutputError(f"{folder}: {error.found}. {error.fix}") from None
    except InputError:
        raise OutputError(
            f"{folder}: the folder is not empty, and this program did not write it, so even "
            + advise("`--overwrite` leaves it alone. {}", _NEW_FOLDER)
        ) from None
    if not overwrite:
        fix = advise("Add `--overwrite`, or choose another `--output`.")
        raise OutputError(f"{folder}: it holds a report. " + fix)
    own = {MANIFEST, *manifest.files}
    if added := [n for n in files_in(folder) if n not in own and folder / n not in disposable]:
        raise OutputError(
            f"{folder}: replacing the report would delete {listed(added)}, which is not "
            + advise("part of it. Move that away, or choose another `--output`.")
        )


def require_junit_place(path: Path, report: Path) -> None:
    """Refuse a JUnit path that would replace anything but an earlier JUnit file."""
    place, folder = path.resolve(), report.resolve()
    usable = not place.is_relative_to(folder) or (place.parent == folder and path.suffix == ".xml")
    if usable and place.exists():
        usable = place.is_file()
        if usable:
            with place.open("rb") as file:
                start = file.read(1024)
            usable = not start or b"<testsuite" in start
    if not usable:
        found = advise("{}: `--junit` would replace something else.", path)
        raise OutputError(found + " Give a new .xml file.")


def read_manifest(folder: Path) -> Manifest:
    """Read the folder's manifest, and refuse one with a path that leaves the folder."""
    path = regular_file(folder, MANIFEST)
    if path is None or path.stat().st_size > _MANIFEST_BYTES:
        found = f"this is not a report: it has no {MANIFEST}"
        raise InputError(str(folder), found, f"Give a folder that {PROGRAM} wrote.")
    manifest = parse_recipe(Manifest, path.read_bytes(), str(path))
    for name in manifest.files:
        if not _PLAIN_PATH.fullmatch(name):
            found = f"the path {quoted(name)} is not a plain name inside the folder"
            raise InputError(str(path), found, "The manifest was edited; build the report again.")
    if not (folder / _GIT_SETTINGS).exists():
        # Uploads and archives often leave hidden files out, and no figure rests on this one.
        files = {name: digest for name, digest in manifest.files.items() if name != _GIT_SETTINGS}
        return manifest.model_copy(update={"files": files})
    return manifest


def changed_files(folder: Path, manifest: Manifest) -> Iterator[str]:
    """Name each file of the report that is missing, or that does not match its recorded digest."""
    for name in dict.fromkeys([PAGE, f"{manifest.command}.json", *manifest.files]):
        path = regular_file(folder, name)
        if path is None:
            yield f"{name} is missing, or is a link"
        elif sha256_of(path) != manifest.files.get(name):
            yield f"{name} was changed: its SHA-256 is not the recorded one"


def parse_recipe(kind: type[R], data: bytes, where: str) -> R:
    """Parse a manifest, or the page's part of it, of this format version or an earlier one."""
    try:
        value = jiter.from_json(data, allow_inf_nan=False, catch_duplicate_keys=True)
        if (version := version_in(value, "format_version")) > FORMAT_VERSION:
            found = f"a later release of {PROGRAM} made this report, in format version {version}"
            raise LaterReleaseError(where, found, f"Upgrade {PROGRAM}.")
        return kind.model_validate(value)
    except ValidationError as error:
        reason = first_fault(error)
        if (
            isinstance(value, dict)
            and value.get("program") == PROGRAM
            and any(
                fault["type"] in _NEWER and fault["loc"][:1] in _MAY_GROW
                for fault in error.errors()
            )
        ):
            found = f"a later release of {PROGRAM} made this report ({reason})"
            raise LaterReleaseError(where, found, f"Upgrade {PROGRAM}.") from None
    except ValueError:
        reason = "it is not valid JSON"
    raise InputError(where, f"not a manifest of {PROGRAM} ({reason})", "Give an unedited report.")


def version_in(stored: object, key: str) -> int:
    """Return the version that a stored file states, before it is validated; 0 if it states none."""
    if isinstance(stored, dict) and isinstance(version := stored.get(key), int):
        return version
    return 0


def first_fault(error: ValidationError) -> str:
    """Say where a stored file first fails its model, and how."""
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"


def regular_file(folder: Path, name: str) -> Path | None:
    """Return the named file, if it is an ordinary one inside the folder and reached by no link."""
    path = folder / name
    plain = _PLAIN_PATH.fullmatch(name) and not path.is_symlink()
    linked_parent = path.parent != folder and path.parent.is_symlink()
    if plain and not linked_parent and path.is_file():
        return path
    return None


def inputs_in(folder: Path, recipe: Recipe) -> dict[str, Path]:
    """Return those of a report's preserved inputs that are there, by their names in the folder."""
    paths = {entry.file: regular_file(folder, entry.file) for entry in recipe.inputs}
    return {name: path for name, path in paths.items() if path is not None}


def files_in(folder: Path) -> Iterator[str]:
    """Yield each file's path relative to the folder. Clutter is left out, and no link followed."""
    for root, folders, names in os.walk(folder):
        links = [name for name in folders if Path(root, name).is_symlink()]
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for name in sorted([*names, *links]):
            if not is_clutter(name):
                yield Path(root, name).relative_to(folder).as_posix()


def sha256_of(path: Path) -> str:
    """Return a file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def holds(folder: Path, name: str, pieces: Iterable[bytes]) -> bool:
    """Return whether the folder has a file of this name with just these bytes."""
    path = regular_file(folder, name)
    if path is None:
        return False
    with path.open("rb") as file:
        return all(file.read(len(piece)) == piece for piece in pieces) and not file.read(1)

"""A folder that appears whole or not at all: built beside its place, then swapped in."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from evalarc_report.errors import OutputError

_PREFIX = ".evalarc-report-"
_CLUTTER = frozenset({"thumbs.db", "desktop.ini", "__macosx"})


def is_clutter(name: str) -> bool:
    """Whether a file is one that systems and editors leave in folders, such as `.DS_Store`."""
    own = (
        name == ".DS_Store" or name.startswith(("._", _PREFIX)) or name in (".gitkeep", ".nojekyll")
    )
    return own or name.lower() in _CLUTTER or name.endswith(":Zone.Identifier")


def is_vacant(folder: Path) -> bool:
    """Whether there is nothing at this path, or an empty folder."""
    return not folder.exists() or (
        folder.is_dir() and all(is_clutter(p.name) for p in folder.iterdir())
    )


@contextmanager
def staged(folder: Path, check: Callable[[Path], None]) -> Iterator[Path]:
    """An empty folder to fill, which takes the place of `folder` if the block ends well.

    `check` raises if what is at `folder` may not be replaced. It is asked before the work and
    again before the swap, since another build may have finished in between.
    """
    try:
        place = folder.resolve()
        check(place)
        place.parent.mkdir(parents=True, exist_ok=True)
        # A mount point cannot be renamed, and renaming the working directory strands the shell.
        fixed = place.is_dir() and (os.path.ismount(place) or place == Path.cwd())
        with workspace_in(place if fixed else place.parent) as workspace:
            staging = workspace / "new"
            staging.mkdir()
            yield staging
            with locked(place if fixed else place.parent, wait=True):
                check(place)
                (_move_in if fixed else _swap)(staging, place)
    except OSError as error:
        reason = error.strerror or str(error)
        raise OutputError(
            f"{folder}: cannot be written ({reason}). Nothing was changed."
        ) from error


def write_file(path: Path, pieces: Iterator[bytes]) -> None:
    """One file, whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with workspace_in(path.parent) as workspace:
            with (workspace / "new").open("wb") as file:
                file.writelines(pieces)
            (workspace / "new").replace(path)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written ({error.strerror or error}).") from error


@contextmanager
def workspace_in(parent: Path) -> Iterator[Path]:
    """A hidden folder, locked while in use. Those that killed builds left are cleared away."""
    path = parent / f"{_PREFIX}{secrets.token_hex(6)}"
    with ExitStack() as stack:
        with locked(parent, wait=True):
            for other in parent.glob(f"{_PREFIX}*"):
                with suppress(OSError), locked(other, wait=False) as abandoned:
                    if abandoned and not (other / "old").exists():
                        shutil.rmtree(other)
            path.mkdir()
            stack.enter_context(locked(path, wait=False))
        stack.callback(shutil.rmtree, path, ignore_errors=True)
        yield path


@contextmanager
def locked(folder: Path, wait: bool) -> Iterator[bool]:
    """Whether the folder's lock is held. Not every system or file system has locks."""
    if sys.platform == "win32":
        yield False
        return
    import fcntl

    with ExitStack() as stack:
        try:
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except OSError:
            held = False
        yield held


def _swap(staging: Path, place: Path) -> None:
    if not place.exists():
        staging.rename(place)
    elif not _exchange(staging, place):
        old = place.rename(staging.with_name("old"))
        try:
            staging.rename(place)
        except BaseException:
            old.rename(place)
            raise


def _move_in(staging: Path, place: Path) -> None:
    old = staging.with_name("old")
    old.mkdir()
    for entry in list(place.iterdir()):
        if not is_clutter(entry.name):
            entry.rename(old / entry.name)
    for entry in list(staging.iterdir()):
        entry.replace(place / entry.name)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, where the system can."""
    if sys.platform == "win32":
        return False
    import ctypes

    library, paths = ctypes.CDLL(None, use_errno=True), (os.fsencode(one), os.fsencode(other))
    here, swap = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS
    if hasattr(library, "renameat2"):
        status = library.renameat2(here, paths[0], here, paths[1], swap)
    elif hasattr(library, "renamex_np"):
        status = library.renamex_np(*paths, swap)
    else:
        return False
    if status and ctypes.get_errno() == errno.ENOSPC:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return bool(status == 0)

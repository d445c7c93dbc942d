"""Write a folder whole or not at all: build it beside its place, then swap it in."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from evalarc_report.errors import writing

_PREFIX = ".evalarc-report-"
_CLUTTER = frozenset({".gitattributes", ".ds_store", "thumbs.db", "desktop.ini", "__macosx"})
_MARKERS = (".gitkeep", ".nojekyll")


def is_clutter(name: str) -> bool:
    """Return whether systems and editors leave such a file in folders, as with `.DS_Store`."""
    hidden = name.startswith(("._", _PREFIX)) or name in _MARKERS
    return hidden or name.lower() in _CLUTTER or name.endswith(":Zone.Identifier")


def is_vacant(folder: Path) -> bool:
    """Return whether there is nothing at this path, or an empty folder."""
    return not folder.exists() or (
        folder.is_dir() and all(is_clutter(p.name) for p in folder.iterdir())
    )


@contextmanager
def staged(folder: Path, check: Callable[[Path], None]) -> Iterator[Path]:
    """Yield an empty folder to fill, which takes the place of `folder` if the block ends well.

    `check` raises if what is at `folder` may not be replaced. It is asked before the work and
    again before the swap, since another build may have finished in between.
    """
    with writing(folder):
        place = folder.resolve()
        check(place)
        place.parent.mkdir(parents=True, exist_ok=True)
        home, put_in_place = place.parent, _swap
        # A mount point cannot be renamed, and renaming the working directory strands the shell.
        if place.is_dir() and (os.path.ismount(place) or place == Path.cwd()):
            home, put_in_place = place, _move_in
        with workspace_in(home) as workspace:
            staging = workspace / "new"
            staging.mkdir()
            yield staging
            with locked(home, wait=True):
                check(place)
                put_in_place(staging, place)


def write_file(path: Path, pieces: Iterator[bytes], elsewhere: str) -> None:
    """Write one file, whole or not at all. An error advises `elsewhere`."""
    with writing(path, elsewhere):
        path.parent.mkdir(parents=True, exist_ok=True)
        with workspace_in(path.parent) as workspace:
            with (workspace / "new").open("wb") as file:
                file.writelines(pieces)
            (workspace / "new").replace(path)


@contextmanager
def workspace_in(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder that is locked while in use, and clear away those of killed builds."""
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
    """Lock the folder, and yield whether that worked. Not every file system has locks."""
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
    for name in _MARKERS:
        if (place / name).exists():
            (staging / name).touch()
    if not place.exists():
        staging.rename(place)
    elif not _exchange(staging, place):
        _rename_all([(place, staging.with_name("old")), (staging, place)])


def _move_in(staging: Path, place: Path) -> None:
    old = staging.with_name("old")
    old.mkdir()
    moves_in = [(entry, place / entry.name) for entry in staging.iterdir()]
    replaced = [e for e in place.iterdir() if not is_clutter(e.name) or (staging / e.name).exists()]
    _rename_all([*((entry, old / entry.name) for entry in replaced), *moves_in])


def _rename_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move, or undo those that were made."""
    with ExitStack() as undo:
        for origin, target in moves:
            origin.rename(target)
            undo.callback(target.rename, origin)
        undo.pop_all()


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

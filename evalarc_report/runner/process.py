"""Running one program within limits, and leaving nothing of it behind."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple, TypeVar

from evalarc_report.errors import writing_temporary_files

T = TypeVar("T")

POLL_SECONDS = 0.05
_CHUNK = 64 * 1024


class Stopped(Exception):
    """The run is ending, so this call was abandoned and has no result."""


class Bounds(NamedTuple):
    """When a program is ended."""

    seconds: float
    output_bytes: int
    stop: Event
    watch: Callable[[int], str | None] | None = None
    """Given the process id at each poll; names a limit that has been passed."""


class Finished(NamedTuple):
    """How a program ended."""

    exit_code: int | None
    """Negative after a signal. None if it could not start or was ended at a limit."""
    stdout: str = ""
    stderr: str = ""
    problem: str | None = None
    """Why there is no exit code."""


def result_of(call: Future[T], stop: Event) -> T:
    """Wait for a call's result. If `stop` is set first, cancel the call and raise `Stopped`."""
    while not wait([call], POLL_SECONDS).done:
        if stop.is_set():
            call.cancel()
            raise Stopped
    return call.result()


def run(
    command: Sequence[str],
    bounds: Bounds,
    *,
    stdin: bytes = b"",
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    descriptors: Sequence[int] = (),
    merge_output: bool = False,
) -> Finished:
    """Run the command in a new process group, which is killed however the command ends."""
    with writing_temporary_files(), tempfile.TemporaryFile() as feed:
        feed.write(stdin)
        feed.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=feed,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
                cwd=folder,
                env=environment,
                pass_fds=descriptors,
                start_new_session=True,
            )
        except OSError as error:
            return Finished(None, problem=f"could not start ({error.strerror})")
    with process:
        try:
            return _follow(process, bounds)
        finally:
            _kill_group(process)


def _follow(process: subprocess.Popen[bytes], bounds: Bounds) -> Finished:
    outputs = (bytearray(), bytearray())
    deadline = time.monotonic() + bounds.seconds
    problem = None
    with selectors.DefaultSelector() as pipes:
        for pipe, output in zip((process.stdout, process.stderr), outputs, strict=True):
            if pipe is not None:
                pipes.register(pipe, selectors.EVENT_READ, output)
        while problem is None:
            if bounds.stop.is_set():
                raise Stopped
            # A child left in the background may hold the pipes open, so their end is not awaited.
            exited = process.poll() is not None
            if not _read_some(pipes, process, 0 if exited else POLL_SECONDS) and exited:
                break
            if sum(map(len, outputs)) > bounds.output_bytes:
                problem = f"printed more than {bounds.output_bytes / 1024**2:g} MiB"
            elif time.monotonic() > deadline:
                problem = f"timed out after {bounds.seconds:g} s"
            elif bounds.watch and not exited:
                problem = bounds.watch(process.pid)
    stdout, stderr = (output.decode(errors="replace") for output in outputs)
    return Finished(None if problem else process.returncode, stdout, stderr, problem)


def _read_some(
    pipes: selectors.BaseSelector, process: subprocess.Popen[bytes], patience: float
) -> bool:
    if not pipes.get_map():
        with suppress(subprocess.TimeoutExpired):
            process.wait(patience)
        return False
    ready = pipes.select(patience)
    for key, _ in ready:
        if chunk := os.read(key.fd, _CHUNK):
            key.data.extend(chunk)
        else:
            pipes.unregister(key.fileobj)
    return bool(ready)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)

"""Bubblewrap: the host's programs, read-only, in new namespaces."""

import re
import tempfile
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from evalarc_report.errors import writing_temporary_files
from evalarc_report.model.case import Counterexample
from evalarc_report.model.seats import Sandbox
from evalarc_report.runner import process
from evalarc_report.runner.containers.outcome import (
    OUTPUT_BYTES,
    SCRATCH_BYTES,
    WORK,
    AttemptResult,
    errored,
    exited,
)
from evalarc_report.runner.containers.usage import UsageWatch

_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
)  # fmt: skip
_ISOLATION = (
    "--unshare-all", "--unshare-user", "--disable-userns", "--uid", "65534", "--gid", "65534",
    "--cap-drop", "ALL", "--hostname", "counterexample", "--new-session", "--die-with-parent",
)  # fmt: skip
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": WORK, "LANG": "C.UTF-8"}
_EXIT_CODE = re.compile(rb'"exit-code": *([0-9]+)')


def run(program: str, counterexample: Counterexample, sandbox: Sandbox) -> AttemptResult:
    """Run the counterexample once. Its folder exists only in the sandbox's memory."""
    with writing_temporary_files(), ExitStack() as stack:
        status = stack.enter_context(tempfile.TemporaryFile())
        command = [program, *_ISOLATION, *_mounts(), "--json-status-fd", str(status.fileno())]
        descriptors = [status.fileno()]
        for name, text in counterexample.files.items():
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(text.encode())
            file.seek(0)
            descriptors.append(file.fileno())
            command += ["--perms", "0755", "--file", str(file.fileno()), f"{WORK}/{name}"]
        finished = process.run(
            [*command, "--chdir", WORK, "--", *counterexample.command],
            process.Bounds(sandbox.timeout, OUTPUT_BYTES, Event(), UsageWatch(sandbox.memory_mb)),
            # Bubblewrap stays in the sandbox as process 1, so its own environment must be bare.
            environment=_ENVIRONMENT,
            descriptors=descriptors,
            merge_output=True,
        )
        status.seek(0)
        # Its own failures exit 1 as a command's may, but only a started command gets this line.
        reported = _EXIT_CODE.search(status.read())
    if finished.problem or reported is None:
        return errored(finished.problem or "the command was not started", finished.stdout)
    return exited(int(reported.group(1)), finished.stdout)


def _mounts() -> list[str]:
    arguments = ["--proc", "/proc", "--dev", "/dev"]
    for path in _SYSTEM:
        arguments += ["--ro-bind-try", path, path]
    home = Path.home().resolve()
    if home.is_dir() and home.is_relative_to("/usr") and len(home.parts) > 3:
        arguments += ["--tmpfs", str(home), "--remount-ro", str(home)]
    for path in (WORK, "/tmp", "/dev/shm"):
        arguments += ["--size", str(SCRATCH_BYTES), "--tmpfs", path]
    return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/"]

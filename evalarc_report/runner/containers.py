"""Running a counterexample in a new container. Nothing here runs one on the host."""

import os
import re
import tempfile
import time
import uuid
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import NamedTuple

from evalarc_report.errors import writing_temporary_files
from evalarc_report.model.case import Counterexample
from evalarc_report.model.seats import Sandbox
from evalarc_report.runner import process
from evalarc_report.runner.rows import Outcome

WORK = "/work"
OUTPUT_BYTES = 8 * 1024**2
SCRATCH_BYTES = 256 * 1024**2
MOST_PROCESSES = 256
KEPT_CHARACTERS = 4000

_KILLED = 128 + 9
_SHELL_CANNOT_RUN = (126, 127)
_SHELL_COMPLAINT = re.compile(
    "not found|No such file|Permission denied|cannot execute|Exec format error", re.IGNORECASE
)
_INTERVAL = 0.04
_SYSTEM = (
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache",
)  # fmt: skip
_BUBBLEWRAP_ISOLATION = (
    "--unshare-all", "--unshare-user", "--disable-userns", "--uid", "65534", "--gid", "65534",
    "--cap-drop", "ALL", "--hostname", "counterexample", "--new-session", "--die-with-parent",
)  # fmt: skip
_ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": WORK, "LANG": "C.UTF-8"}
_EXIT_CODE = re.compile(rb'"exit-code": *([0-9]+)')
_ENGINE_SECONDS = 60
_IMAGE_ISOLATION = (
    "--pull=never", "--network=none", "--read-only", "--cap-drop=ALL", "--log-driver=none",
    "--security-opt=no-new-privileges", f"--pids-limit={MOST_PROCESSES}", f"--workdir={WORK}",
    f"--tmpfs=/tmp:exec,size={SCRATCH_BYTES}", f"--ulimit=fsize={SCRATCH_BYTES}",
    f"--env=HOME={WORK}",
)  # fmt: skip
# Both engines hand the user's proxy settings, passwords included, to every container.
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy")
_STATE = "{{.State.Status}} {{.State.ExitCode}} {{.State.OOMKilled}}"
# Rootless Podman on cgroups v1, or Docker on a kernel without the controller, only warns.
_LIMITS_IGNORED = re.compile("limits are not supported|does not support memory limit")
_EXITED = re.compile(r"(?:exited|stopped) ([0-9]+) (true|false)")
# The runtime reports a missing interpreter or a wrong architecture as the container's own exit.
_EXEC_FAILED = re.compile(r"exec .*: (no such file or directory|exec format error)\s*", re.I)


class AttemptResult(NamedTuple):
    """One run of a counterexample. Only `failed` counts towards a veto."""

    outcome: Outcome
    exit_code: int | None
    output: str
    """The end of what it printed, and after an error the reason."""


def errored(reason: str, output: str = "", exit_code: int | None = None) -> AttemptResult:
    """Return the result of a run that says nothing about the claim."""
    text = f"{output.rstrip()}\n[{reason}]".lstrip()
    return AttemptResult("error", exit_code, text[-KEPT_CHARACTERS:])


def exited(exit_code: int, output: str) -> AttemptResult:
    """Return the result of a command that is known to have started and ended with this code."""
    end = output[-KEPT_CHARACTERS:]
    if exit_code == _KILLED:
        return errored("was killed, as happens when memory runs out", end, exit_code)
    if exit_code in _SHELL_CANNOT_RUN and _SHELL_COMPLAINT.search(end):
        return errored("a program that it needs is missing or cannot run", end, exit_code)
    return AttemptResult("failed" if exit_code else "passed", exit_code, end)


class UsageWatch:
    """Names the limit that a process and its descendants have passed, if any.

    It serves a container that has no control group. A resource limit would not do: under one an
    allocation fails, the command exits 1, and running out of memory would veto the claim.
    `root` names the process where it is not the one that was started.
    """

    def __init__(self, memory_mb: int, root: int | None = None) -> None:
        self._root = root
        self._memory_mb = memory_mb
        self._next_look = 0.0

    def __call__(self, pid: int) -> str | None:
        if time.monotonic() < self._next_look:
            return None
        pages = _resident_pages(self._root or pid)
        self._next_look = time.monotonic() + _INTERVAL
        if len(pages) > MOST_PROCESSES:
            return f"ran more than {MOST_PROCESSES} processes"
        if sum(pages) * os.sysconf("SC_PAGE_SIZE") > self._memory_mb * 1024**2:
            return f"used more than {self._memory_mb} MiB of memory"
        return None


def _resident_pages(root: int) -> list[int]:
    """Measure the resident size of `root` and of each of its descendants."""
    sizes = {}
    children: defaultdict[int, list[int]] = defaultdict(list)
    for entry in Path("/proc").iterdir():
        if entry.name.isdigit():
            try:
                # proc_pid_stat(5): after the name come the state, the parent and, 22nd, the size.
                fields = (entry / "stat").read_bytes().rpartition(b")")[2].split()
                sizes[int(entry.name)] = int(fields[21])
                children[int(fields[1])].append(int(entry.name))
            except (OSError, IndexError):
                continue
    pages, waiting = [], [root]
    while waiting:
        pid = waiting.pop()
        pages.append(sizes.get(pid, 0))
        waiting += children.pop(pid, ())
    return pages


def run_in_bubblewrap(
    program: str, counterexample: Counterexample, sandbox: Sandbox
) -> AttemptResult:
    """Run the counterexample once, with the host's programs, read-only, in new namespaces.

    Its folder exists only in the sandbox's memory.
    """
    with writing_temporary_files(), ExitStack() as stack:
        status = stack.enter_context(tempfile.TemporaryFile())
        command = [
            program,
            *_BUBBLEWRAP_ISOLATION,
            *_mounts(),
            "--json-status-fd",
            str(status.fileno()),
        ]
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


def engine_answers(program: str) -> bool:
    """Whether the engine can be reached. Docker's client is often installed without one."""
    return _engine(program, "info").exit_code == 0


def run_in_image(program: str, counterexample: Counterexample, sandbox: Sandbox) -> AttemptResult:
    """Run the counterexample once in Docker or Podman, which pull nothing and keep nothing."""
    name = f"evalarc-report-{uuid.uuid4().hex}"
    with writing_temporary_files():
        folder = tempfile.TemporaryDirectory(prefix="counterexample-", ignore_cleanup_errors=True)
    with folder as top:
        work = Path(top, "work")
        try:
            _fill(work, counterexample.files)
        except OSError as error:
            return errored(f"its files could not be written ({error.strerror})")
        try:
            options = _options(program, counterexample, sandbox, work)
            created = _engine(program, "create", f"--name={name}", *options)
            if created.exit_code != 0:
                return errored("the container was not created", created.problem or created.stderr)
            if _LIMITS_IGNORED.search(created.stderr):
                return _start_watched(program, name, sandbox)
            return _start(program, name, sandbox)
        finally:
            _engine(program, "kill", name)
            _engine(program, "rm", "--force", "--volumes", name)


def _options(program: str, example: Counterexample, sandbox: Sandbox, work: Path) -> list[str]:
    # In rootless Podman the container's root is the user, who can then delete what it wrote.
    user = "0:0" if Path(program).name == "podman" else f"{os.getuid()}:{os.getgid()}"
    return [
        *_IMAGE_ISOLATION,
        *(f"--env={name}=" for proxy in _PROXIES for name in (proxy, proxy.upper())),
        f"--user={user}",
        f"--memory={sandbox.memory_mb}m",
        f"--memory-swap={sandbox.memory_mb}m",
        f"--volume={work}:{WORK}:Z",
        f"--entrypoint={example.command[0]}",
        str(example.image),
        *example.command[1:],
    ]


def _start_watched(program: str, name: str, sandbox: Sandbox) -> AttemptResult:
    """Start a container and watch its memory. Podman's `init` gives its pid beforehand."""
    said = _engine(program, "init", name).stderr
    pid = _engine(program, "inspect", "--format", "{{.State.Pid}}", name).stdout.strip()
    if not pid.isdecimal() or int(pid) == 0:
        return errored("the command could not be started under a memory limit", said)
    return _start(program, name, sandbox, UsageWatch(sandbox.memory_mb, int(pid)))


def _start(
    program: str, name: str, sandbox: Sandbox, watch: UsageWatch | None = None
) -> AttemptResult:
    """Start a container, and take the exit code from its state and not from the client."""
    bounds = process.Bounds(sandbox.timeout, OUTPUT_BYTES, Event(), watch)
    finished = process.run([program, "start", "--attach", name], bounds, merge_output=True)
    if finished.problem:
        return errored(finished.problem, finished.stdout)
    state = _EXITED.fullmatch(_engine(program, "inspect", "--format", _STATE, name).stdout.strip())
    if state is None or _EXEC_FAILED.fullmatch(finished.stdout):
        return errored("the command was not started", finished.stdout)
    if state.group(2) == "true":
        return errored(f"used more than {sandbox.memory_mb} MiB of memory", finished.stdout)
    return exited(int(state.group(1)), finished.stdout)


def _fill(work: Path, files: dict[str, str]) -> None:
    work.mkdir()
    for name, text in files.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(text.encode())
    # An engine may map the user to another id. The folder above stays private.
    for path in (work, *work.rglob("*")):
        path.chmod(0o777)


def _engine(*command: str) -> process.Finished:
    return process.run(command, process.Bounds(_ENGINE_SECONDS, OUTPUT_BYTES, Event()))

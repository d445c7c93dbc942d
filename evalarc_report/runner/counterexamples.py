"""Running each counterexample twice, in a new container. Nothing here runs one on the host."""

import os
import re
import shutil
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import NamedTuple

from evalarc_report.errors import InputError, advise, writing_temporary_files
from evalarc_report.formatting import clipped, quoted
from evalarc_report.model.base import Progress
from evalarc_report.model.case import Case, CaseKey, Counterexample
from evalarc_report.model.seats import Sandbox
from evalarc_report.runner import process
from evalarc_report.runner.folder import Ledger
from evalarc_report.runner.rows import AttemptRow, Outcome

ATTEMPTS = (1, 2)
_STAGE = "Running counterexamples"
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


class Due(NamedTuple):
    """An attempt that has no row yet."""

    case: CaseKey
    counterexample: Counterexample
    attempt: int


def missing_attempts(cases: Sequence[Case], ledger: Ledger[AttemptRow]) -> list[Due]:
    """List the attempts that are not recorded yet. Every counterexample gets two."""
    return [
        Due(case.key, case.counterexample, attempt)
        for case in cases
        for attempt in ATTEMPTS
        if case.counterexample and not ledger.has(case.key, ("", attempt, ""))
    ]


class Engines:
    """The engines that these attempts need. Making one tries each, and refuses if it fails."""

    def __init__(self, attempts: Sequence[Due], sandbox: Sandbox) -> None:
        self._attempts = attempts
        self._sandbox = sandbox
        plain = next((due for due in attempts if not due.counterexample.image), None)
        imaged = next((due for due in attempts if due.counterexample.image), None)
        self._bubblewrap = self._image_engine = ""
        if plain:
            advice = "bubblewrap 0.8 or later (`apt install bubblewrap`; Linux only)"
            self._bubblewrap = _installed(["bwrap"], plain, advice)[0]
            _try_bubblewrap(self._bubblewrap)
        if imaged:
            names = ["docker", "podman"]
            if sandbox.engine:
                names = [sandbox.engine]
            programs = _installed(names, imaged, " or ".join(map(str.capitalize, names)))
            self._image_engine = _first_that_answers(programs)

    def run(self, ledger: Ledger[AttemptRow], progress: Progress) -> None:
        """Make the attempts one at a time, so that none slows another into its time limit."""
        for done, due in enumerate(self._attempts):
            progress(_STAGE, done, len(self._attempts))
            ledger.append([self._attempt(due)])
            progress(_STAGE, done + 1, len(self._attempts))

    def _attempt(self, due: Due) -> AttemptRow:
        if due.counterexample.image:
            engine = Path(self._image_engine).name
            result = _run_in_image(self._image_engine, due.counterexample, self._sandbox)
        else:
            engine = "bubblewrap"
            result = _run_in_bubblewrap(self._bubblewrap, due.counterexample, self._sandbox)
        fields = {**due.case._asdict(), **result._asdict()}
        return AttemptRow(attempt=due.attempt, engine=engine, **fields)


def _try_bubblewrap(program: str) -> None:
    trial = _run_in_bubblewrap(program, Counterexample(command=["true"]), Sandbox())
    if trial.outcome != "passed":
        fix = advise(
            "It needs version 0.8 or later, and user namespaces. Ubuntu 24.04 withholds those "
            "through AppArmor: give bwrap a profile that allows `userns`, or run `sudo sysctl "
            "kernel.apparmor_restrict_unprivileged_userns=0`. Or name an image in each "
            "counterexample, or leave out `--run-counterexamples`."
        )
        said = clipped(" ".join(trial.output.split()), 400)
        raise InputError("bubblewrap", f"it cannot start a container here: {said}", fix)


def _first_that_answers(programs: Sequence[str]) -> str:
    """Choose an engine that can be reached. Docker's client is often installed without one."""
    for program in programs:
        if _engine(program, "info").exit_code == 0:
            return program
    names = " and ".join(Path(program).name for program in programs)
    fix = advise(
        "Start the engine, check that you may use it, or leave out `--run-counterexamples`."
    )
    raise InputError(names, "the container engine does not answer to `info`", fix)


def _installed(names: Sequence[str], due: Due, advice: str) -> list[str]:
    if programs := [path for path in map(shutil.which, names) if path]:
        return programs
    raise InputError(
        f"the counterexample of {quoted(due.case.case_id)}",
        "no container engine for it is installed, and it never runs on the host",
        advise("Install {}, or leave out `--run-counterexamples`.", advice),
    )


def _errored(reason: str, output: str = "", exit_code: int | None = None) -> AttemptResult:
    """Return the result of a run that says nothing about the claim."""
    text = f"{output.rstrip()}\n[{reason}]".lstrip()
    return AttemptResult("error", exit_code, text[-KEPT_CHARACTERS:])


def _exited(exit_code: int, output: str) -> AttemptResult:
    """Return the result of a command that is known to have started and ended with this code."""
    end = output[-KEPT_CHARACTERS:]
    if exit_code == _KILLED:
        return _errored("was killed, as happens when memory runs out", end, exit_code)
    if exit_code in _SHELL_CANNOT_RUN and _SHELL_COMPLAINT.search(end):
        return _errored("a program that it needs is missing or cannot run", end, exit_code)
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


def _run_in_bubblewrap(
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
        return _errored(finished.problem or "the command was not started", finished.stdout)
    return _exited(int(reported.group(1)), finished.stdout)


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


def _run_in_image(program: str, counterexample: Counterexample, sandbox: Sandbox) -> AttemptResult:
    """Run the counterexample once in Docker or Podman, which pull nothing and keep nothing."""
    name = f"evalarc-report-{uuid.uuid4().hex}"
    with writing_temporary_files():
        folder = tempfile.TemporaryDirectory(prefix="counterexample-", ignore_cleanup_errors=True)
    with folder as top:
        work = Path(top, "work")
        try:
            _fill(work, counterexample.files)
        except OSError as error:
            return _errored(f"its files could not be written ({error.strerror})")
        try:
            options = _options(program, counterexample, sandbox, work)
            created = _engine(program, "create", f"--name={name}", *options)
            if created.exit_code != 0:
                return _errored("the container was not created", created.problem or created.stderr)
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
        return _errored("the command could not be started under a memory limit", said)
    return _start(program, name, sandbox, UsageWatch(sandbox.memory_mb, int(pid)))


def _start(
    program: str, name: str, sandbox: Sandbox, watch: UsageWatch | None = None
) -> AttemptResult:
    """Start a container, and take the exit code from its state and not from the client."""
    bounds = process.Bounds(sandbox.timeout, OUTPUT_BYTES, Event(), watch)
    finished = process.run([program, "start", "--attach", name], bounds, merge_output=True)
    if finished.problem:
        return _errored(finished.problem, finished.stdout)
    state = _EXITED.fullmatch(_engine(program, "inspect", "--format", _STATE, name).stdout.strip())
    if state is None or _EXEC_FAILED.fullmatch(finished.stdout):
        return _errored("the command was not started", finished.stdout)
    if state.group(2) == "true":
        return _errored(f"used more than {sandbox.memory_mb} MiB of memory", finished.stdout)
    return _exited(int(state.group(1)), finished.stdout)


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

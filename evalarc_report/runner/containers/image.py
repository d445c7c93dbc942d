"""Docker and Podman, for a counterexample that names an image."""

import os
import re
import tempfile
import uuid
from pathlib import Path
from threading import Event

from evalarc_report.errors import writing_temporary_files
from evalarc_report.model.case import Counterexample
from evalarc_report.model.seats import Sandbox
from evalarc_report.runner import process
from evalarc_report.runner.containers.outcome import (
    MOST_PROCESSES,
    OUTPUT_BYTES,
    SCRATCH_BYTES,
    WORK,
    AttemptResult,
    errored,
    exited,
)
from evalarc_report.runner.containers.usage import UsageWatch

_ENGINE_SECONDS = 60
_ISOLATION = (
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


def answers(program: str) -> bool:
    """Whether the engine can be reached. Docker's client is often installed without one."""
    return _engine(program, "info").exit_code == 0


def run(program: str, counterexample: Counterexample, sandbox: Sandbox) -> AttemptResult:
    """Run the counterexample once, and remove its container. No image is ever pulled."""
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
        *_ISOLATION,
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

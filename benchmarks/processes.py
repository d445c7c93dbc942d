"""Run a program to its end and measure it."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.generate import DATA, HERE, WORK

PEER = "evalarc==0.22.0"
REFERENCE = "1f0db05"
"""The commit of the release that this version's CPU is measured beside."""
OURS = (sys.executable, "-m", "evalarc_report")
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A benchmark could not be measured."""


@dataclass(frozen=True)
class Usage:
    """What one process cost: user plus system seconds, elapsed seconds and peak resident MiB."""

    cpu: float
    wall: float
    memory: float
    stdout: str


def measure(command: Command) -> Usage:
    """Run the command, which must exit with 0."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=stdout, stderr=stderr, cwd=HERE.parent)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if child.returncode:
            said = (stderr.read() or stdout.read()).decode(errors="replace")[-2000:]
            line = shlex.join(map(str, command))
            raise BenchmarkError(f"{line} exited with {child.returncode}:\n{said}")
        memory = usage.ru_maxrss * _RSS_UNIT / 2**20
        return Usage(usage.ru_utime + usage.ru_stime, wall, memory, stdout.read().decode())


@contextmanager
def report(command: Command) -> Iterator[tuple[Usage, Path]]:
    """Build a report, give its cost and its page, and remove it afterwards."""
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="output-", dir=WORK) as scratch:
        folder = Path(scratch) / "report"
        yield measure([*command, "--output", folder]), folder / "index.html"


def measure_report(command: Command) -> Usage:
    """The cost of building a report."""
    with report(command) as (usage, _):
        return usage


def dataset(name: str) -> Path:
    """A dataset's folder, generated in another process.

    A child's peak memory starts from its parent's, so this process has to stay small.
    """
    measure([sys.executable, "-m", "benchmarks.generate", name])
    return DATA / name


def reference() -> Command:
    """Unpack the reference release from the repository's history, and return its command."""
    folder = WORK / REFERENCE
    if not folder.exists():
        WORK.mkdir(exist_ok=True)
        archive = WORK / f"{REFERENCE}.tar"
        measure(["git", "archive", "--output", archive, REFERENCE])
        shutil.unpack_archive(archive, folder)
        measure([sys.executable, "-m", "compileall", "-q", folder / "evalarc_report"])
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "evalarc_report"]


def install_peer() -> Path:
    """The peer's program, installed on first use in an environment of its own."""
    environment = WORK / PEER.replace("==", "-")
    program = environment / "bin" / "evalarc"
    if not program.exists():
        measure([sys.executable, "-m", "venv", environment])
        measure([environment / "bin" / "python", "-m", "pip", "install", "--quiet", PEER])
    return program

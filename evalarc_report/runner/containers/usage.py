"""Watching the memory and the processes of a container that has no control group to do it.

A resource limit would not do: under one an allocation fails, the command exits 1, and running
out of memory would read as a failure that vetoes the claim.
"""

import os
import time
from collections import defaultdict
from pathlib import Path

from evalarc_report.runner.containers.outcome import MOST_PROCESSES

_INTERVAL = 0.04


class UsageWatch:
    """Names the limit that a process and its descendants have passed, if any.

    `root` names that process where it is not the one that was started.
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

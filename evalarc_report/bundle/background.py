"""Run work on a second core. Hashing, writing and copying release the GIL."""

from collections.abc import Callable
from queue import Queue
from threading import Thread
from typing import Self


class Background:
    """Runs tasks in order on one thread. Leaving the block waits, and raises a task's error.

    This is not `concurrent.futures`, whose import alone takes longer than a small file does, and
    whose queue has no bound.
    """

    def __init__(self, most_waiting: int = 16) -> None:
        self._tasks: Queue[Callable[[], object] | None] = Queue(most_waiting)
        self._error: BaseException | None = None
        self._thread = Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._error = self._error or error
        self._tasks.put(None)
        self._thread.join()
        if error is None and self._error is not None:
            raise self._error

    def run(self, task: Callable[[], object]) -> None:
        """Add a task, unless an earlier one has failed."""
        if self._error is not None:
            raise self._error
        self._tasks.put(task)

    def _work(self) -> None:
        while task := self._tasks.get():
            try:
                if self._error is None:
                    task()
            except BaseException as error:
                self._error = error

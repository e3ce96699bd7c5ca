"""Worker processes that each hold a `Bench`, so that a GPU crash or hang spares the command."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from gemnet.core.errors import first_line
from gemnet.extensions.gpu_benchmark.bench import Bench
from gemnet.extensions.gpu_benchmark.workload import Size

Answer = TypeVar("Answer")


class WorkerError(Exception):
    """A worker raised an exception, or died."""


class Workers:
    """A pool of workers that start on demand. Calls raise `TimeoutError` after the deadline."""

    def __init__(self, size: Size, folder: Path, seconds: float) -> None:
        self._arguments, self._deadline = (size, folder), time.monotonic() + seconds
        self._running: list[tuple[Any, Connection]] = []

    def one(self, method: Callable[..., Answer], *arguments: object) -> Answer:
        """Call a method of `Bench` in the first worker."""
        return self.each(1, method, *arguments)[0]

    def each(self, count: int, method: Callable[..., Answer], *arguments: object) -> list[Answer]:
        """Call a method of `Bench` in the first `count` workers at once.

        A failure ends all workers.
        """
        try:
            while len(self._running) < count:
                self._start()
            for _, pipe in self._running[:count]:
                with suppress(OSError):  # That it died is found below.
                    pipe.send((method, arguments))
            return [self._answer(*worker) for worker in self._running[:count]]
        except BaseException:
            self.keep(0)
            raise

    def keep(self, count: int) -> None:
        """End all workers but the first `count`."""
        ending, self._running = self._running[count:], self._running[:count]
        for process, pipe in ending:
            process.kill()
            pipe.close()
        for process, _ in ending:
            process.join(timeout=5)

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, *self._arguments))
        process.start()
        theirs.close()
        self._running.append((process, ours))

    def _answer(self, process: Any, pipe: Connection) -> Any:
        left = self._deadline - time.monotonic()
        if left <= 0 or not pipe.poll(left):
            raise TimeoutError
        try:
            answer = pipe.recv()
        except (EOFError, OSError):
            process.join(timeout=5)
            raise WorkerError(f"its process died with status {process.exitcode}") from None
        if isinstance(answer, WorkerError):
            raise answer
        return answer


def _serve(pipe: Connection, size: Size, folder: Path) -> None:
    """Answer calls until the pipe closes, which also happens when the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # Standard output is for the results.
    bench = None
    with suppress(EOFError, OSError):
        while True:
            method, arguments = pipe.recv()
            try:
                bench = bench or Bench(size, folder)
                answer = method(bench, *arguments)
            except Exception as error:
                answer = WorkerError(f"{type(error).__name__}: {first_line(error)}")
            pipe.send(answer)

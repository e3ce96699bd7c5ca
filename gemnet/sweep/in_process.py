"""The executor that needs no Ray: one trial after another, in this process."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from gemnet.sweep.executor import Executor, Job, Outcome, outcome_of
from gemnet.sweep.progress import Display
from gemnet.training.events import Event


class _Stopped(BaseException):
    """A job's wish, which nothing in a training may catch."""


class InProcessExecutor(Executor):
    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads

    def run(self, jobs: Iterator[Job], display: Display) -> None:
        import torch

        if self._threads:
            torch.set_num_threads(self._threads)
        with display.showing():
            for job in takewhile(lambda job: not job.is_overdue, jobs):
                with suppress(_Stopped):
                    job.end(_outcome(job))


def _outcome(job: Job) -> Outcome:
    from gemnet.sweep.work import work

    def listen(event: Event) -> None:
        if not job.hear(event) or job.is_overdue:
            raise _Stopped

    task = job.task()
    try:
        work(task, listen)
    except Exception as error:
        return outcome_of(error)
    return Outcome()

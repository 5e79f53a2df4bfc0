"""Run a function over many items, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from dossel.cores import all_cores
from dossel.errors import InputError
from dossel.jobs.attempt import Failure, Item, Result
from dossel.jobs.threads import one_thread_each, run_on_threads
from dossel.progress import Progress, silent

__all__ = ["Failure", "Pool", "open_pool"]

_Batches = Generator[list[tuple[int, Any]]]


class Pool:
    """Made by `open_pool`. Leaving that block stops whatever is still running."""

    def __init__(
        self, run: Callable[[Any, Any], _Batches], progress: Progress, stack: ExitStack
    ) -> None:
        self._run, self._progress, self._stack = run, progress, stack

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], stage: str
    ) -> Iterator[tuple[Item, Result | Failure]]:
        """Yield each item with its result, or with why it failed, in the order that they finish.

        Workers stay only a few batches ahead of the caller, so memory is bounded. For a cluster,
        the function and the items must pickle, and their paths must be absolute.
        """
        for batch in self.batches(function, items, stage):
            yield from batch

    def batches(
        self, function: Callable[[Item], Result], items: Sequence[Item], stage: str
    ) -> Iterator[list[tuple[Item, Result | Failure]]]:
        """As `map`, a few at a time. An empty batch comes at least four times a second."""
        if not items:
            return
        done = 0
        self._progress(stage, done, len(items))
        for batch in self._stack.enter_context(closing(self._run(function, items))):
            yield [(items[index], result) for index, result in batch]
            done += len(batch)
            self._progress(stage, done, len(items))


@contextmanager
def open_pool(
    jobs: int | None = None, scheduler: str | None = None, progress: Progress = silent
) -> Iterator[Pool]:
    """A pool of `jobs` threads (default: one a core), or the Dask cluster at `scheduler`."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    with ExitStack() as stack:
        stack.enter_context(one_thread_each())
        if scheduler is None:
            yield Pool(partial(run_on_threads, jobs or all_cores()), progress, stack)
        else:
            from dossel.jobs.cluster import connect, run_on_cluster

            client = stack.enter_context(connect(scheduler))
            yield Pool(partial(run_on_cluster, client), progress, stack)

"""Work on this machine's cores. The work itself must release the GIL to gain from them."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress

from dossel.jobs.attempt import Failure, Item, Result, attempt

_BATCH_SECONDS = 0.1  # waking the caller for every result would cost the workers the GIL
_GRACE_SECONDS = 0.7  # how long a cancelled job waits for the items in hand


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep OpenCV and BLAS from starting threads of their own under ours."""
    import cv2
    from threadpoolctl import threadpool_limits

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)


def run_on_threads(
    count: int, function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[list[tuple[int, Result | Failure]]]:
    """Yield batches of (index, result), and an empty one while there is none."""
    todo = iter(range(len(items)))
    done: queue.Queue[list[tuple[int, Result | Failure]] | BaseException] = queue.Queue(4 * count)
    stop, taking = threading.Event(), threading.Lock()

    def next_batch() -> list[tuple[int, Result | Failure]]:
        batch: list[tuple[int, Result | Failure]] = []
        deadline = time.monotonic() + _BATCH_SECONDS
        while not stop.is_set() and (not batch or time.monotonic() < deadline):
            with taking:
                index = next(todo, None)
            if index is None:
                break
            batch.append((index, attempt(function, items[index])))
        return batch

    def hand_over(news: list[tuple[int, Result | Failure]] | BaseException) -> None:
        while not stop.is_set():
            with suppress(queue.Full):
                return done.put(news, timeout=_BATCH_SECONDS)
        return None

    def work() -> None:
        try:
            while batch := next_batch():
                hand_over(batch)
        except BaseException as error:
            hand_over(error)

    # Daemons, so that one slow item cannot hold up Ctrl-C.
    workers = [threading.Thread(target=work, daemon=True) for _ in range(min(count, len(items)))]
    left = len(items)
    try:
        for worker in workers:
            worker.start()
        while left:
            try:
                news = done.get(timeout=0.25)
            except queue.Empty:
                news = []
            if isinstance(news, BaseException):
                raise news
            left -= len(news)
            yield news
    finally:
        stop.set()
        deadline = time.monotonic() + _GRACE_SECONDS
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(max(0.0, deadline - time.monotonic()))

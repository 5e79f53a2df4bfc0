"""Work on a Dask cluster, in batches long enough that its scheduler is not the limit."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any

from dossel.errors import DosselError, InputError
from dossel.jobs.attempt import Failure, Item, Result, attempt
from dossel.version import __version__

BATCH_SECONDS = 0.5
CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 120
_LARGEST_BATCH = 256


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A Dask client, or an error that says why there is none."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    try:
        yield client
    finally:
        client.close(timeout=1)


def run_on_cluster(
    client: Any, function: Callable[[Item], Result], items: Sequence[Item]
) -> Generator[list[tuple[int, Result | Failure]]]:
    """Yield batches of (index, result), and an empty one while there is none."""
    from distributed import KilledWorker

    # A task and not scattered data, so the scheduler can make it again when a worker dies.
    shared = client.submit(_unpack, __version__, pickle.dumps(function), pure=False)
    todo, suspects = deque(range(len(items))), deque[int]()
    running: dict[Any, list[int]] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    census, size = _Census(client), 1
    try:
        while todo or suspects or running:
            threads = census.threads()
            while (todo or suspects) and len(running) < 3 * threads:
                count = max(1, min(size, len(todo) // (2 * threads)))
                batch = [suspects.popleft()] if suspects else [todo.popleft() for _ in range(count)]
                packed = pickle.dumps([items[index] for index in batch])
                future = client.submit(_run_batch, shared, packed, pure=False)
                future.add_done_callback(finished.put)
                running[future] = batch
            try:
                future = finished.get(timeout=0.25)
            except Empty:
                yield []
                continue
            batch = running.pop(future)
            try:
                results, seconds = future.result()
            except KilledWorker:  # Dask has tried several workers: find the item that kills them
                if len(batch) > 1:
                    suspects.extend(batch)
                else:
                    yield [(batch[0], Failure("Every worker that tried it died."))]
                continue
            fitting = round(BATCH_SECONDS * len(batch) / max(seconds, 1e-6))
            size = max(1, min(fitting, 4 * len(batch), _LARGEST_BATCH))
            yield list(zip(batch, pickle.loads(results), strict=True))
    except (CancelledError, OSError) as error:
        raise DosselError(f"Lost the Dask scheduler. Run this again to go on. ({error})") from error
    finally:
        for future in (*running, shared):
            future.release()


class _Census:
    """How many threads the cluster has, asked for at most once a second."""

    def __init__(self, client: Any) -> None:
        self._client, self._count = client, 0
        self._asked, self._staffed = float("-inf"), time.monotonic()

    def threads(self) -> int:
        now = time.monotonic()
        if now - self._asked > 1:
            if self._client.status != "running":
                raise ConnectionError("the connection closed")
            count = sum(self._client.nthreads().values())
            if count:
                self._staffed = now
            elif now - self._staffed > WORKERLESS_SECONDS:
                raise DosselError("The Dask cluster has no workers. Start one with `dask worker`.")
            elif self._count or self._asked < 0:
                logging.getLogger("dossel").warning("Waiting for a worker to join the cluster.")
            self._count, self._asked = count, now
        return self._count


def _unpack(release: str, packed: bytes) -> Any:
    if release != __version__:
        raise DosselError(f"A worker has Dossel {__version__}; install {release} on it.")
    return pickle.loads(packed)


def _run_batch(function: Callable[[Any], Any], packed: bytes) -> tuple[bytes, float]:
    """Items and results travel as one pickle, which Dask need not walk through."""
    import cv2

    cv2.setNumThreads(1)  # `dask worker` does the same for BLAS
    start = time.perf_counter()
    results = [attempt(function, item) for item in pickle.loads(packed)]
    return pickle.dumps(results), time.perf_counter() - start

"""Runs a job on many photos over all cores, with flat memory. A dead worker costs only its photo."""

import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from itertools import chain, islice
from multiprocessing import resource_tracker
from queue import SimpleQueue
from typing import Any, TypeVar

import loky

from cutis.errors import PhotoError, UsageError
from cutis.inference.runtime import set_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 4  # Items under way for each worker, so that one slow photo does not idle the rest.
IDLE_EXIT_S = 30  # Also ends the workers of a run that was killed.


def attempt(function: Callable[[Item], Result], item: Item) -> Result | PhotoError:
    """A failure that concerns one photo is returned. One that would recur for all, is raised."""
    try:
        return function(item)
    except PhotoError as error:
        return error
    except (UsageError, OSError):
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return PhotoError("failed", f"cutis failed on this photo, which is a fault to report ({cause})")


def run_each(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[tuple[Item, Result | PhotoError]]:
    """Each item with its outcome, in order. `workers` processes share the work; None is one a core."""
    if workers is not None and workers < 1:
        raise UsageError(f"the number of workers must be 1 or more, not {workers}")
    items = iter(items)
    first = list(islice(items, max(workers or loky.cpu_count(), 2)))
    if len(first) < 2:  # Not worth starting a process.
        yield from ((item, attempt(function, item)) for item in first)
        return
    count = min(workers or loky.cpu_count(), len(first))
    with _Workers(count) as pool:
        pending: deque[tuple[Item, Future[Any]]] = deque()
        for item in chain(first, items):
            pending.append((item, pool.start(function, item)))
            if len(pending) >= AHEAD * count:
                done, outcome = pending.popleft()
                yield done, outcome.result()
        yield from ((done, outcome.result()) for done, outcome in pending)


def _block_interrupts() -> None:
    """A process inherits this from the thread that starts it, so it holds while the worker imports."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # Its first start would lift the block.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _start_worker(threads: int) -> None:
    """Ctrl-C reaches every process. Only the parent acts on it, so each worker finishes its photo."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_threads(threads)


class _Workers:
    """Each process has a pool to itself, since one death breaks a whole pool.

    Unlike the standard library's, loky's processes do not run the user's script again.
    """

    def __init__(self, count: int) -> None:
        self._threads_each = max(loky.cpu_count() // count, 1)
        self._dispatch = ThreadPoolExecutor(count, initializer=_block_interrupts)
        self._idle: SimpleQueue[loky.ProcessPoolExecutor] = SimpleQueue()
        for _ in range(count):
            self._idle.put(self._new_process())

    def __enter__(self) -> "_Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatch.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().shutdown()

    def start(self, function: Callable[[Item], Result], item: Item) -> Future[Result | PhotoError]:
        return self._dispatch.submit(self._run, function, item)

    def _new_process(self) -> loky.ProcessPoolExecutor:
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "2e9"  # By default, one large photo passes for a leak.
        return loky.ProcessPoolExecutor(
            1, timeout=IDLE_EXIT_S, initializer=_start_worker, initargs=(self._threads_each,), env=limits
        )

    def _run(self, function: Callable[[Item], Result], item: Item) -> Result | PhotoError:
        process = self._idle.get()
        try:
            return process.submit(attempt, function, item).result()
        except BrokenExecutor:
            process.shutdown()
            process = self._new_process()
            return PhotoError(
                "worker_died", "the process measuring it died: if memory ran out, use fewer workers"
            )
        finally:
            self._idle.put(process)

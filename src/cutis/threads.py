"""Spreads the independent parts of one photo's work over the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ContextDecorator, ExitStack, suppress
from functools import cache, partial
from typing import TypeVar

import cv2
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4  # One photo has few independent parts, and each running part takes memory.

_limit: int | None = None  # OpenCV on macOS neither keeps a limit nor reports the cores.


def set_threads(count: int) -> None:
    """Limits this process to `count` threads. Networks that are already loaded keep theirs."""
    global _limit
    _limit = count
    cv2.setNumThreads(count)


def thread_count() -> int:
    return _limit or min(cv2.getNumThreads(), cv2.getNumberOfCPUs())


class _SerialBlas(ContextDecorator):
    """Keeps NumPy's matrix library to one thread while any caller is inside, and then restores its setting.

    After each product, OpenBLAS's threads spin for a while and take the cores from the real work. That made
    an analysis 30% slower. The setting is the whole process's, so callers are counted.
    """

    def __init__(self) -> None:
        self._lock, self._callers, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(_blas().limit(limits=1))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.close()


serial_blas = _SerialBlas()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """The thread pool. It is cached by process id, because a forked process inherits no threads."""
    return ThreadPoolExecutor(count, "cutis")


def _submit(job: Callable[[], Result]) -> Future[Result]:
    """Submits `job` to the pool. Without a pool, returns a pending future, so `_result` runs the job."""
    if (count := min(thread_count(), MAX_THREADS)) > 1:
        with suppress(RuntimeError):  # The main thread has ended, and this one carries on.
            return _pool(count - 1, os.getpid()).submit(job)
    return Future()


def _result(job: Callable[[], Result], future: Future[Result]) -> Result:
    """Waits for a job, or runs it here if it has not started. Nested jobs therefore cannot deadlock."""
    return job() if future.cancel() else future.result()


def start(job: Callable[[], Result]) -> Callable[[], Result]:
    """Starts `job` on a free thread if there is one. Returns a function to call, once, for its result."""
    return partial(_result, job, _submit(job))


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Applies `function` to the items on several threads, and returns the results in order."""
    jobs = [partial(function, item) for item in items]
    futures = [*map(_submit, jobs[:-1]), Future()]
    try:
        # The pool works from the first job and this thread from the last, so neither waits until they meet.
        return [_result(job, future) for job, future in zip(jobs[::-1], futures[::-1], strict=False)][::-1]
    finally:
        # After an error, no job may run on and touch what the caller then clears away.
        wait([future for future in futures if not future.cancel()])

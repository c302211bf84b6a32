"""Spreads the independent parts of one photo's work over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_AT_ONCE = 4  # One photo has few parts, and each one under way holds memory.

_limit: int | None = None  # OpenCV on macOS neither keeps a limit nor reports the cores.


def set_threads(count: int) -> None:
    """Limits this process to `count` threads. Networks that are already loaded keep theirs."""
    global _limit
    _limit = count
    cv2.setNumThreads(count)


def thread_count() -> int:
    return _limit or min(cv2.getNumThreads(), cv2.getNumberOfCPUs())


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, so it needs its own."""
    return ThreadPoolExecutor(count, "cutis")


def _offer(job: Callable[[], Result]) -> Future[Result]:
    """A future that can still be cancelled is one that no thread has begun."""
    if (count := min(thread_count(), MOST_AT_ONCE)) > 1:
        with suppress(RuntimeError):  # The main thread has ended, and this one carries on.
            return _helpers(count - 1, os.getpid()).submit(job)
    return Future()


def _take(job: Callable[[], Result], offer: Future[Result]) -> Result:
    """Nobody waits for a job that has not begun, so jobs may start jobs without deadlock."""
    return job() if offer.cancel() else offer.result()


def start(job: Callable[[], Result]) -> Callable[[], Result]:
    """Offers `job` to a free thread, and returns the function to call, once, for its result."""
    return partial(_take, job, _offer(job))


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order."""
    jobs = [partial(function, item) for item in items]
    offers = [*map(_offer, jobs[:-1]), Future()]
    try:
        # Helpers work from the front and this thread from the back, so neither waits until they meet.
        return [_take(job, offer) for job, offer in zip(jobs[::-1], offers[::-1], strict=False)][::-1]
    finally:
        for offer in offers:
            offer.cancel()

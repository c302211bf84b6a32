"""Spreads the independent parts of one photo's work over the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 8  # One photo has few parts, and each one under way holds memory.


def set_threads(count: int) -> None:
    """Limits this process to `count` threads. Networks that are already loaded keep theirs."""
    cv2.setNumThreads(count)


def thread_count() -> int:
    return cv2.getNumThreads()


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, so it needs its own."""
    return ThreadPoolExecutor(count, "cutis")


def start(job: Callable[[], Result]) -> Callable[[], Result]:
    """Offers `job` to a free thread, and returns the function to call, once, for its result.

    That function does the job itself if no thread has begun it, so jobs may start jobs without deadlock.
    """
    if thread_count() < 2:
        return job
    try:
        offered = _helpers(min(thread_count(), MOST_THREADS) - 1, os.getpid()).submit(job)
    except RuntimeError:  # The main thread has ended, and this one carries on.
        return job
    return lambda: job() if offered.cancel() else offered.result()


def each_at_once(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order."""
    items = list(items)
    if len(items) < 2:
        return [function(item) for item in items]
    # Helpers take from the front and this thread from the back, so neither waits until they meet.
    results = [start(partial(function, item)) for item in items[:-1]] + [partial(function, items[-1])]
    return [result() for result in reversed(results)][::-1]

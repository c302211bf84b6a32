"""Runs a job on many photos over all cores, with flat memory. A dead worker costs only its photo."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from cutis.errors import PhotoError, UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 4  # Items under way for each worker, so that one slow photo does not idle the rest.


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
) -> Generator[tuple[Item, Result | PhotoError], None, None]:
    """Each item with its outcome, in order. `workers` processes share the work; None is one a core."""
    if workers is not None and workers < 1:
        raise UsageError(f"the number of workers must be 1 or more, not {workers}")
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:  # Not worth starting a process.
        yield from ((item, attempt(function, item)) for item in first)
        return
    from loky import cpu_count  # Its import would add a tenth to a command on one photo.

    from cutis.batch.workers import Workers

    first += islice(items, max((workers or cpu_count()) - 2, 0))
    count = min(workers or cpu_count(), len(first))
    with Workers(count) as pool:
        pending: deque[tuple[Item, Future[Any]]] = deque()
        for item in chain(first, items):
            pending.append((item, pool.start(partial(attempt, function, item))))
            if len(pending) >= AHEAD * count:
                done, outcome = pending.popleft()
                yield done, outcome.result()
        yield from ((done, outcome.result()) for done, outcome in pending)

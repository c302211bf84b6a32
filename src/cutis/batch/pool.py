"""Runs a job on many photos over all cores, with flat memory. A dead worker costs only its photo."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from cutis.errors import PhotoError, UsageError
from cutis.threads import thread_map

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 4  # Items under way for each worker, so that one slow photo does not idle the rest.
# In seconds of processor time. A worker takes about one to start, and a photo's own threads already use the
# spare cores in part, so workers repay their start only over this much work.
WORTH_WORKERS_S = 4.0
USUAL_ITEM_S = 0.4  # A photo of 1 MP with its report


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
    """Each item with its outcome, in order. `workers` processes share the work.

    None means one for each core, unless there is so little work that this process would finish it sooner.
    """
    if workers is not None and workers < 1:
        raise UsageError(f"the number of workers must be 1 or more, not {workers}")
    items = iter(items)
    first = deque(islice(items, 2 if workers else math.ceil(WORTH_WORKERS_S / USUAL_ITEM_S)))
    item_s, is_warm = USUAL_ITEM_S, False
    while len(first) == 1 or (first and not workers and len(first) * item_s < WORTH_WORKERS_S):
        # One photo's own threads leave a core idle for about a third of the time, which a second photo fills.
        pair, started = [first.popleft() for _ in range(min(len(first), 2))], time.process_time()
        results = thread_map(partial(attempt, function), pair)
        if is_warm:  # The first items also load the networks, so their time says little.
            item_s = (time.process_time() - started) / len(pair)
        is_warm = True
        yield from zip(pair, results, strict=True)
    if not first:
        return
    from loky import cpu_count  # Its import would add a tenth to a command on one photo.

    from cutis.batch.workers import Workers

    first += islice(items, max((workers or cpu_count()) - len(first), 0))
    count = min(workers or cpu_count(), len(first))
    with Workers(count) as pool:
        pending: deque[tuple[Item, Future[Any]]] = deque()
        for item in chain(first, items):
            pending.append((item, pool.start(partial(attempt, function, item))))
            if len(pending) >= AHEAD * count:
                done, outcome = pending.popleft()
                yield done, outcome.result()
        yield from ((done, outcome.result()) for done, outcome in pending)

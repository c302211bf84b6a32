"""A pool of processes in which one that dies costs only its job."""

import signal
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from multiprocessing import resource_tracker
from queue import SimpleQueue
from typing import TypeVar

import loky

from cutis.errors import PhotoError
from cutis.threads import set_threads

Result = TypeVar("Result")

IDLE_EXIT_S = 30  # Also ends the workers of a run that was killed.


def _block_interrupts() -> None:
    """A process inherits this from the thread that starts it, so it holds while the worker imports."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # Its first start would lift the block.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _start_worker(threads: int) -> None:
    """Ctrl-C reaches every process. Only the parent acts on it, so each worker finishes its photo."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_threads(threads)


class Workers:
    """Each process has a pool to itself, since one death breaks a whole pool.

    Unlike the standard library's, loky's processes do not run the user's script again.
    """

    def __init__(self, count: int) -> None:
        self._threads_each = max(loky.cpu_count() // count, 1)
        self._dispatch = ThreadPoolExecutor(count, initializer=_block_interrupts)
        self._idle: SimpleQueue[loky.ProcessPoolExecutor] = SimpleQueue()
        for _ in range(count):
            self._idle.put(self._new_process())

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatch.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().shutdown()

    def start(self, job: Callable[[], Result]) -> Future[Result | PhotoError]:
        return self._dispatch.submit(self._run, job)

    def _new_process(self) -> loky.ProcessPoolExecutor:
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "2e9"  # By default, one large photo passes for a leak.
        return loky.ProcessPoolExecutor(
            1, timeout=IDLE_EXIT_S, initializer=_start_worker, initargs=(self._threads_each,), env=limits
        )

    def _run(self, job: Callable[[], Result]) -> Result | PhotoError:
        process = self._idle.get()
        try:
            return process.submit(job).result()
        except BrokenExecutor:
            process.shutdown()
            process = self._new_process()
            return PhotoError(
                "worker_died", "the process measuring it died: if memory ran out, use fewer workers"
            )
        finally:
            self._idle.put(process)

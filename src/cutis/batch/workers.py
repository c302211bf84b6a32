"""A pool of processes in which one that dies costs only its job."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import TypeVar

import loky

from cutis.errors import PhotoError
from cutis.threads import set_threads

Result = TypeVar("Result")


def _block_interrupts() -> None:
    """A process inherits this from the thread that starts it, so it holds while the worker imports."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # Its first start would lift the block.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _start_worker(threads: int, parent: Connection) -> None:
    """Ctrl-C reaches every process. Only the parent acts on it, so each worker finishes its photo."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    set_threads(threads)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: Connection) -> None:
    """Nothing is ever sent through this pipe. The system closes it when the parent ends, even by a kill."""
    with suppress(EOFError, OSError):
        parent.recv_bytes()
    os._exit(1)


class Workers:
    """Each process has a pool to itself, since one death breaks a whole pool.

    Unlike the standard library's, loky's processes do not run the user's script again.
    """

    def __init__(self, count: int) -> None:
        self._threads_each = max(loky.cpu_count() // count, 1)
        self._for_workers, self._held_open = Pipe(duplex=False)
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
        self._held_open.close()
        self._for_workers.close()

    def start(self, job: Callable[[], Result]) -> Future[Result | PhotoError]:
        return self._dispatch.submit(self._run, job)

    def _new_process(self) -> loky.ProcessPoolExecutor:
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "2e9"  # By default, one large photo passes for a leak.
        return loky.ProcessPoolExecutor(
            1, initializer=_start_worker, initargs=(self._threads_each, self._for_workers), env=limits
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

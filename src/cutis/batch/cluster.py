"""The same job as on this machine, on a Dask cluster."""

import ipaddress
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from urllib.parse import urlsplit

from cutis.batch.pool import AHEAD, attempt
from cutis.errors import PhotoError, UsageError, needs_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_WAIT_S = 10
WORKER_WAIT_S = 120
POLL_S = 2


def checked_address(address: str) -> str:
    """`address` with its scheme. Faces may leave this machine only under TLS."""
    full = address if "://" in address else f"tcp://{address}"
    try:
        parts = urlsplit(full)
        sound = parts.hostname and parts.port and parts.scheme in ("tcp", "tls") and parts.username is None
    except ValueError:
        sound = False
    # Dask parses the text again, so nothing may follow the port.
    if not sound or full.rstrip("/") != f"{parts.scheme}://{parts.netloc}":
        raise UsageError(f"the scheduler {address!r} is not tls://HOST:PORT or tcp://127.0.0.1:PORT")
    if parts.scheme != "tls" and not _is_loopback(str(parts.hostname)):
        raise UsageError(
            f"photos would travel to {parts.hostname} unencrypted: use a tls:// scheduler, "
            "with its certificates in Dask's configuration"
        )
    return full.rstrip("/")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def run_on_cluster(
    function: Callable[[Item], Result], items: Iterable[Item], address: str
) -> Generator[tuple[Item, Result | PhotoError], None, None]:
    """Each item with its outcome, as they finish. Dask moves a dead worker's items to the others."""
    address = checked_address(address)
    with needs_extra("cluster"):
        import distributed
    security = distributed.Security(require_encryption=True) if address.startswith("tls") else None
    # Checked first, since a client that fails for want of them can deadlock the next one.
    if security is not None and security.get_connection_args("client")["ssl_context"] is None:
        raise UsageError(f"{address} needs certificates under distributed.comm.tls in Dask's configuration")
    try:
        client = distributed.Client(
            address, security=security, timeout=CONNECT_WAIT_S, set_as_default=False, direct_to_workers=False
        )
    except OSError as error:
        raise UsageError(f"cannot connect to the scheduler at {address}: {error}") from error
    with client:
        suspects = []
        for item, outcome in _stream(client, function, iter(items)):
            if _died(outcome):
                suspects.append(item)
            else:
                yield item, outcome
        # Dask blames everything that was on a dying worker, so each gets a try alone.
        for item in suspects:
            yield from _stream(client, function, iter([item]))


def _died(outcome: object) -> bool:
    return isinstance(outcome, PhotoError) and outcome.code == "worker_died"


def _stream(
    client: Any, function: Callable[[Item], Result], items: Iterator[Item]
) -> Generator[tuple[Item, Result | PhotoError], None, None]:
    import distributed

    pending: dict[Any, Item] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    staffed_at = time.monotonic()
    while True:
        if threads := sum(client.nthreads().values()):
            staffed_at = time.monotonic()
        elif time.monotonic() - staffed_at > WORKER_WAIT_S:
            raise UsageError("the cluster has no workers: start some and run again, and the study resumes")
        for item in islice(items, max(AHEAD * max(threads, 1) - len(pending), 0)):
            future = client.submit(attempt, function, item, pure=False)
            pending[future] = item
            future.add_done_callback(finished.put)
        if not pending:
            return
        try:
            future = finished.get(timeout=POLL_S)
            outcome = future.result(POLL_S)
        except Empty:
            continue
        except TimeoutError:  # Its worker died with the result, and Dask is computing it again.
            finished.put(future)
            continue
        except distributed.KilledWorker:
            outcome = PhotoError("worker_died", "each worker that measured it died")
        except CancelledError as error:
            raise UsageError("the scheduler dropped the job: run again, and the study resumes") from error
        yield pending.pop(future), outcome

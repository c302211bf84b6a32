"""A study process's pipe to its server. It carries the progress, and the process ends when it breaks.

The process learns of the break by writing, never by reading: on Windows, loading SciPy hangs while another
thread waits on standard input (numpy/numpy#24290).
"""

import _thread
import json
import os
import signal
import threading
import time
from contextlib import suppress
from typing import Any

BEAT_S = 0.2
STOP_WAIT_S = 10.0  # A run stops when the photos under way are done.


class Lifeline:
    """Takes over standard output, on which each status is one line of JSON."""

    def __init__(self) -> None:
        # Workers do not inherit the copy, and whatever a library prints cannot be taken for a status.
        self._pipe = os.dup(1)
        os.dup2(2, 1)
        self._lock = threading.Lock()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits an ignored one.
        threading.Thread(target=self._beat, daemon=True).start()

    def send(self, status: dict[str, Any]) -> None:
        with suppress(OSError):  # The next beat finds the break too.
            self._write(json.dumps(status).encode())

    def _write(self, line: bytes) -> None:
        with self._lock, open(self._pipe, "wb", closefd=False) as pipe:
            pipe.write(line + b"\n")

    def _beat(self) -> None:
        with suppress(OSError):
            while True:
                self._write(b"")
                time.sleep(BEAT_S)
        _thread.interrupt_main()
        time.sleep(STOP_WAIT_S)
        os._exit(1)  # A killed server is not there to do it.

"""The server's side of one run of a study: starts its process in turn, follows it, and stops it."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from cutis.web.studies.lifeline import BEAT_S, STOP_WAIT_S

Process = subprocess.Popen[bytes]
Status = dict[str, Any]

ENDS = ("done", "checked", "failed")
CANCELLED: Status = {"state": "cancelled"}
DIED: Status = {"state": "failed", "reason": "the study's process died: memory may have run out"}


class Run:
    """`status` reaches one of `ENDS`, or `cancelled`, only when the process is gone."""

    def __init__(self, folder: Path, about: dict[str, Any]) -> None:
        self.folder = folder
        self.about = about  # The names of its manifest and protocol, and the fields of its form.
        self.status: Status = {"state": "sending"}
        self.process: Process | None = None
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def under_way(self) -> bool:
        return self.status["state"] not in ("sending", "cancelled", *ENDS)

    def start(self, turn: threading.Lock, stdin: IO[bytes] | None) -> None:
        """Starts the process as soon as no other run holds `turn`."""
        self.status = {"state": "waiting" if turn.locked() else "reading"}
        self._thread = threading.Thread(target=self._supervise, args=(turn, stdin), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread is None:
            self.status = CANCELLED
            return
        if self.process and self.status["state"] == "reading":  # It has no workers to stop yet.
            self.process.kill()
        self._thread.join()

    def _supervise(self, turn: threading.Lock, stdin: IO[bytes] | None) -> None:
        while not turn.acquire(timeout=BEAT_S):
            self.status = {"state": "waiting"}
            if self._stopping.is_set():
                self.status = CANCELLED
                return
        end = DIED
        try:
            self.status = {"state": "reading"}
            end = self._follow(stdin) or (CANCELLED if self._stopping.is_set() else DIED)
        except OSError as error:
            end = {"state": "failed", "reason": f"the study's process could not start: {error.strerror}"}
        finally:
            turn.release()
            self.status = end

    def _follow(self, stdin: IO[bytes] | None) -> Status | None:
        """Returns the process's last status, if it got that far."""
        self.process = start_python("-m", "cutis.web.studies.runner", self.folder, stdin=stdin)
        lines, end = self.process.stdout, None
        try:
            while lines and not self._stopping.is_set() and (line := lines.readline()).endswith(b"\n"):
                if not line.strip():
                    continue
                if (status := json.loads(line))["state"] in ENDS:
                    end = status
                else:
                    self.status = status
        finally:
            stop_process(self.process)
        return end


def start_python(*arguments: str | Path, stdin: IO[bytes] | int | None, own_console: bool = False) -> Process:
    """Starts Python without the working folder on its import path, and out of reach of Ctrl+C.

    On Windows, a process with its `own_console` also outlives the server's window. A run gets none: if it
    were killed as it starts, the console's host could stay behind and hold its pipes open.
    """
    command = [sys.executable, "-P", *arguments]
    apart = getattr(subprocess, "CREATE_NO_WINDOW" if own_console else "CREATE_NEW_PROCESS_GROUP", 0)
    return subprocess.Popen(
        command, stdin=stdin, stdout=subprocess.PIPE, start_new_session=True, creationflags=apart
    )


def stop_process(process: Process) -> None:
    """Closes its pipes, which tells it to end, and kills it if it does not."""
    for pipe in filter(None, (process.stdin, process.stdout)):
        pipe.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(STOP_WAIT_S)
    process.kill()
    process.wait()

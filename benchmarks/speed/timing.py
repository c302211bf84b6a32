"""The clock, the three ways to call cutis, and the table."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import pandas as pd

from cutis.threads import set_threads, thread_count

BUDGET_S = 0.7  # A call is repeated until it has taken this long.
SLOW_S = 2.5  # One that takes this long is timed once.
MOST_REPEATS = 9
POLL_S = 0.01


class Bench:
    def __init__(self, inputs, client, server_pid, cpu, peer):
        self.inputs, self.client, self.peer = inputs, client, peer
        self.cpu, self._server_pid = cpu, server_pid
        self._rows, self._notes, self._peak_mb = [], [], None

    def clock(self):
        """Seconds. Those of the processors count this process, the server, and their finished children."""
        if not self.cpu:
            return time.perf_counter()
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        ticks = Path(f"/proc/{self._server_pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        server = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return time.process_time() + children.ru_utime + children.ru_stime + server

    def once(self, call):
        start = self.clock()
        call()
        return self.clock() - start

    def seconds(self, *calls, least_repeats=0):
        """Each call's median. They take turns, so that any other load falls on all alike.

        The first run only warms up, unless it is slow and no repeats are asked for.
        """
        spans = [[] for _ in calls]
        due = list(zip(calls, spans, strict=True))
        while due:
            for call, own in due:
                own.append(self.once(call))
            due = [(call, own) for call, own in due if len(own) <= least_repeats or _wants_more(own)]
        return [median(own[1:] or own) for own in spans]

    def row(self, feature, size, library=None, command=None, http=None):
        """Times the same job in each way that it can be asked for, and returns the seconds by way."""
        print(f"{feature}, {size}", file=sys.stderr)
        ways = {"library": library, "command": command, "HTTP": http}
        ways = {way: call for way, call in ways.items() if call}
        self._peak_mb = None
        times = dict(zip(ways, self.seconds(*ways.values()), strict=True))
        row = {"feature": feature, "input": size} | {f"{way} ms": 1000 * each for way, each in times.items()}
        if library:
            row |= {f"{way} x": times[way] / times["library"] for way in ways if way != "library"}
        self._rows.append(row | {"command MB": self._peak_mb})
        return times

    def note(self, text):
        self._notes.append(text)

    def command(self, *arguments, output=False):
        """A call that runs `cutis`, and with `output` writes into a new folder each time."""

        def call():
            line = [*arguments, *(["-o", self.inputs.fresh()] if output else [])]
            self._peak_mb = _run([sys.executable, "-m", "cutis", *map(str, line)])

        return call

    def post(self, path, **fields):
        """A call that posts a form. A `Path` is uploaded, and a list repeats its field."""
        files = [
            (name, (value.name, value.read_bytes()) if isinstance(value, Path) else (None, str(value)))
            for name, values in fields.items()
            for value in (values if isinstance(values, list) else [values])
        ]
        return lambda: self.client.post(path, files=files).raise_for_status()

    def report(self):
        parts = []
        if self._rows:
            ways = ["library ms", "command ms", "HTTP ms", "command x", "HTTP x", "command MB"]
            frame = pd.DataFrame(self._rows, columns=["feature", "input", *ways])
            for way in ways:
                form = "{:.2f}" if way.endswith("x") else "{:,.0f}"
                frame[way] = frame[way].map(form.format, na_action="ignore").astype(object).fillna("-")
            clock = "processor" if self.cpu else "wall-clock"
            parts += [f"Median {clock} times; x is over the library's.", frame.to_string(index=False), ""]
        return "\n".join([*parts, *self._notes])


@contextmanager
def one_thread():
    before = thread_count()
    set_threads(1)
    try:
        yield
    finally:
        set_threads(before)


def _wants_more(spans):
    if len(spans) == 1:
        return spans[0] < SLOW_S
    return sum(spans[1:]) < BUDGET_S and len(spans) <= MOST_REPEATS


def _run(line):
    """The process's peak memory in MB, without its workers'."""
    peak = 0
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=errors) as process,
    ):
        # A child's rusage starts from its parent's peak, so Linux's own record of the child is read.
        while process.poll() is None:
            with suppress(IndexError):  # One that has just ended has none.
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
            time.sleep(POLL_S)
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(f"{' '.join(line)} failed:\n{errors.read()}")
    return peak

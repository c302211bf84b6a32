"""Where an analysis spends its processor time. It runs on one thread, so that no two parts overlap.

A timer samples the stack, and the time since the last sample goes to one part alone. Python handles the
signal as soon as a native call returns, so all of a long call goes to the function that made it.
"""

import signal
import time
from collections import Counter
from pathlib import Path
from traceback import walk_stack

import pandas as pd
from timing import one_thread

import cutis

# The outermost of these files on the stack decides, so a profile that is read on loading is decoding.
PARTS = {
    "photo/load.py": "decoding",
    "photo/colour.py": "colour",
    "photo/icc.py": "colour",
    "inference/runtime.py": "networks",
}
COLUMNS = ["decoding", "colour", "networks", "rest"]
PACKAGE = f"{Path(cutis.__file__).parent}/"
EVERY_S = 0.001
REPEATS = 10
FILES_SHOWN = 6


def run(bench):
    rows = {}
    for name, path in bench.inputs.photos().items():
        with one_thread():
            cutis.analyze(path)
            spent = _sample(path)
        percent = Counter({place: 100 * each / spent.total() for place, each in spent.items()})
        row = {part: percent.pop(part, 0) for part in COLUMNS[:-1]} | {"rest": percent.total()}
        most = ", ".join(f"{file} {share:.0f}" for file, share in percent.most_common(FILES_SHOWN))
        rows[name] = {part: round(row[part]) for part in COLUMNS} | {"most of the rest": most}
    bench.note(f"\nPer cent of an analysis's processor time:\n{pd.DataFrame(rows).T.to_string()}\n")


def _sample(path):
    """Seconds by part, or for the rest by the innermost file of cutis."""
    spent, last = Counter(), time.process_time()

    def record(_, frame):
        nonlocal last
        span = time.process_time() - last
        names = (each.f_code.co_filename for each, _ in walk_stack(frame))
        if files := [name.removeprefix(PACKAGE) for name in names if name.startswith(PACKAGE)]:
            spent[next((PARTS[file] for file in reversed(files) if file in PARTS), files[0])] += span
        last = time.process_time()

    before = signal.signal(signal.SIGALRM, record)
    signal.setitimer(signal.ITIMER_REAL, EVERY_S, EVERY_S)
    try:
        for _ in range(REPEATS):
            cutis.analyze(path)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    return spent

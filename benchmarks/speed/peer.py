"""The colour measures beside PyPI's skin-tone-classifier, which runs in an environment of its own."""

import subprocess
from functools import partial

from analysis import COLOUR

import cutis

SCRIPT = """
import statistics, sys, time, timeit
sys.modules["requests"] = None  # Or it asks PyPI for a newer version.
import stone
photo, clock = sys.argv[1], getattr(time, sys.argv[2])
found = stone.process(photo, "color")["faces"][0]["face_id"] != "NA"
spans = timeit.repeat(lambda: stone.process(photo, "color"), timer=clock, number=1, repeat=3)
print(found, statistics.median(spans))
"""


def run(bench):
    if bench.peer is None:
        bench.note("The peer was not timed: give --peer PYTHON")
        return
    bench.note("Colour alone, beside skin-tone-classifier:")
    for name, path in bench.inputs.photos().items():
        (ours,) = bench.seconds(partial(cutis.analyze, path, measures=COLOUR))
        line = [bench.peer, "-c", SCRIPT, path, "process_time" if bench.cpu else "perf_counter"]
        found, theirs = subprocess.run(line, capture_output=True, check=True, text=True).stdout.split()[-2:]
        times = f"cutis {1000 * ours:.0f} ms, the peer {1000 * float(theirs):.0f} ms"
        missed = "" if found == "True" else " (it found no face)"
        bench.note(f"  {name}: {times}, {float(theirs) / ours:.2f} times as long{missed}")

"""The colour measures beside PyPI's skin-tone-classifier: `python benchmarks/peer.py PYTHON`.

PYTHON is the interpreter of an environment that holds that package, with OpenCV 4: it fails on 5.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import SIZES, photo_of, seconds

import cutis

PEER = """
import statistics, sys, timeit
sys.modules["requests"] = None  # Or it asks PyPI for a newer version.
import stone
assert stone.process(sys.argv[1], "color")["faces"][0]["face_id"] != "NA"
print(statistics.median(timeit.repeat(lambda: stone.process(sys.argv[1], "color"), number=1, repeat=5)))
"""


def compare(name, path):
    ours = seconds(lambda: cutis.analyze(path, measures="lightness,redness,yellowness,ita"))
    printed = subprocess.run([sys.argv[1], "-c", PEER, path], capture_output=True, check=True).stdout
    theirs = float(printed.split()[-1])
    print(f"{name}: cutis {1000 * ours:.0f} ms, peer {1000 * theirs:.0f} ms, ratio {theirs / ours:.2f}")


if __name__ == "__main__":
    compare("London, 1 MP", Path(os.environ["CUTIS_DATA"], "train/london/neutral_front/001.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        for name, size in SIZES.items():
            path = Path(scratch, "photo.jpg")
            path.write_bytes(photo_of(size))
            compare(name, path)

"""Times every feature through the library, the command and HTTP. It needs Linux and CUTIS_DATA.

Each command starts cold. The library and the server are warm.
"""

import argparse
import tempfile
import time
from pathlib import Path

import analysis
import cleft
import cohorts
import peer
import shares
import simulation
import studies
import training
from inputs import Inputs
from server import serving
from timing import Bench

PARTS = {
    "start": analysis.start,
    "analyze": analysis.photos,
    "visit": analysis.visits,
    "regions": analysis.regions,
    "ages": analysis.ages,
    "folder": analysis.folders,
    "shares": shares.run,
    "recipe": analysis.papers_recipe,
    "peer": peer.run,
    "simulate": simulation.run,
    "cleft": cleft.run,
    "compare": studies.pairs,
    "values": studies.values,
    "study": studies.photos,
    "cohort": cohorts.run,
    "training": training.run,
}


def main():
    parser = argparse.ArgumentParser(prog="python benchmarks/speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"all by default: {', '.join(PARTS)}")
    parser.add_argument("--peer", metavar="PYTHON", help="has skin-tone-classifier, with OpenCV 4")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--cpu", action="store_true", help="time the processors, as on a busy machine")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")

    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch, serving() as (client, server):
        bench = Bench(Inputs(Path(scratch), given.small), client, server, given.cpu, given.peer)
        try:
            for name in given.parts or PARTS:
                PARTS[name](bench)
        finally:
            print(bench.report())
    print(f"\nThe benchmark took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()

"""Fine-tunes the shipped model on 180 photos of eval/acne and scores the other 63. Run with CUTIS_DATA set.

It runs the two commands that the docs give, on one thread. The model goes to the folder named, if any.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


def cutis(*arguments: object) -> None:
    command = [sys.executable, "-m", "cutis", *map(str, arguments), "--workers", "1"]
    # Status 1 says that some photo shows no face. Its labels count as missed.
    if (status := subprocess.run(command, env=os.environ | ONE_THREAD, check=False).returncode) > 1:
        sys.exit(status)


def main(model: Path) -> None:
    photos = Path(os.environ["CUTIS_DATA"]) / "eval/acne"
    cutis("train", photos, "-o", model, "--test", 63)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"Training took {(used.ru_utime + used.ru_stime) / 60:.1f} CPU minutes.", flush=True)
    cutis("evaluate", photos, "--model", model, "-o", model / "scores")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))

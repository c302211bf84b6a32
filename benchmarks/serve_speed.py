"""What HTTP adds to an analysis, and how fast a slider's picture comes, as ratios from one run.

Run: CUTIS_DATA=... python benchmarks/serve_speed.py [ROUNDS]
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import cv2
import httpx

import cutis
from cutis.features.detection import FEATURES
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo


@contextmanager
def serving(*options: str) -> Iterator[tuple[httpx.Client, int]]:
    """A client of `cutis serve` on a free port of 127.0.0.1, and the server's process id."""
    command = [sys.executable, "-m", "cutis", "serve", "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client, server.pid
        finally:
            server.terminate()


def photos() -> dict[str, bytes]:
    data = Path(os.environ["CUTIS_DATA"])
    studio, close = min((data / "train/london/neutral_front").glob("*.jpg")), data / "eval/pores/photo.png"
    enlarged = cv2.resize(load_photo(close).pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    return {
        "studio, 1 MP JPEG": studio.read_bytes(),
        "with pores, 3 MP PNG": close.read_bytes(),
        "the same enlarged, 11 MP JPEG": jpeg_bytes(enlarged, 95),
    }


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def compare(client: httpx.Client, photo: bytes, rounds: int) -> str:
    def post(path: str, **fields: object) -> httpx.Response:
        return client.post(path, files=fields).raise_for_status()

    held = post("/app/sliders", photo=photo).json()["id"]
    calls = {
        "library": lambda: cutis.analyze(photo),
        "HTTP": lambda: post("/api/analyze", photo=photo).json(),
        "slider": lambda: post(f"/app/sliders/{held}/picture", **dict.fromkeys(FEATURES, (None, "0.6"))),
    }
    # Taking turns spreads any other load over all three. The first round loads the models.
    times = [{name: seconds(call) for name, call in calls.items()} for _ in range(rounds + 1)][1:]
    http, slider = (median(each[name] / each["library"] for each in times) for name in ("HTTP", "slider"))
    library = median(each["library"] for each in times)
    return f"the library takes {library:.2f} s; HTTP {http:.2f} times that; a slider {slider:.2f} times"


if __name__ == "__main__":
    with serving() as (client, _):
        for name, photo in photos().items():
            print(f"{name}: {compare(client, photo, int(sys.argv[1]) if sys.argv[1:] else 9)}", flush=True)

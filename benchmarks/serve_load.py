"""16 clients send 300 requests to a server on loopback, and each answer is checked against the library's.

A client that meets a full queue waits as it is told and tries again, so every request gets its answer.
Memory is read from /proc, which needs Linux. Run: CUTIS_DATA=... python benchmarks/serve_load.py
"""

import base64
import os
import random
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import numpy as np
from speed.server import serving

import cutis
from cutis.photo.encode import png_bytes

CLIENTS, REQUESTS = 16, 300
LIMIT_MB = 5
GIVE_UP_S = 600
STRETCHES = 5
MOST_GROWTH = 1.1  # Of memory, from the second batch of requests (all models are loaded) to the last.


@dataclass(frozen=True)
class Case:
    path: str
    photo: bytes
    status: int
    expected: dict[str, Any]  # What the answer must hold.


def good_cases(photos: list[bytes]) -> list[Case]:
    simulation = cutis.simulate(photos[0], spots=0.5)
    picture = base64.b64encode(simulation.png()).decode()
    return [
        *(Case("/api/analyze", photo, 200, cutis.analyze(photo).to_dict()) for photo in photos),
        Case("/api/simulate?spots=0.5", photos[0], 200, simulation.to_dict() | {"picture": picture}),
        Case("/api/cleft", photos[1], 200, cutis.appraise_cleft(photos[1]).to_dict()),
    ]


def bad_cases(photo: bytes) -> list[Case]:
    refused = {
        "empty": b"",
        "not_an_image": random.Random(0).randbytes(3_000_000),
        "damaged": photo[: len(photo) // 2],
        "no_face": png_bytes(np.full((96, 96, 3), 128, np.uint8)),
    }
    return [
        *(Case("/api/analyze", content, 422, {"code": code}) for code, content in refused.items()),
        Case("/api/cleft", bytes(LIMIT_MB * 10**6), 413, {"code": "too_large"}),
        Case("/api/simulate?pores=70", photo, 400, {"code": "wrong_call"}),
    ]


def send(client: httpx.Client, case: Case, name: str, deadline: float) -> list[int | str]:
    """The status of each try, and "wrong" for an answer that is neither right nor a clean 503."""
    statuses: list[int | str] = []
    while time.monotonic() < deadline:
        response = client.post(case.path, files={"photo": (name, case.photo)})
        answer = response.json()
        if response.status_code != 503:
            expected = case.expected | ({"photo": name} if case.status in (200, 422) else {})
            right = response.status_code == case.status and expected.items() <= answer.items()
            return [*statuses, case.status if right else "wrong"]
        statuses.append(503 if answer["code"] == "busy" else "wrong")
        time.sleep(int(response.headers["Retry-After"]))
    return [*statuses, "wrong"]


def resident_mb(pid: int) -> float:
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def main() -> bool:
    folder = Path(os.environ["CUTIS_DATA"], "train/london/neutral_front")
    photos = [path.read_bytes() for path in sorted(folder.glob("*.jpg"))[:4]]
    kinds = good_cases(photos) + bad_cases(photos[0])
    cases = (kinds * REQUESTS)[:REQUESTS]
    random.Random(0).shuffle(cases)
    deadline, memory = time.monotonic() + GIVE_UP_S, []
    with serving("--max-upload-mb", str(LIMIT_MB)) as (client, pid), ThreadPoolExecutor(CLIENTS) as pool:

        def one(number: int) -> list[int | str]:
            statuses = send(client, cases[number], f"{number}.jpg", deadline)
            memory.append(resident_mb(pid))
            return statuses

        answers = Counter(status for statuses in pool.map(one, range(REQUESTS)) for status in statuses)
    stretches = [median(part) for part in np.array_split(memory, STRETCHES)]
    print(f"answers by status: {dict(sorted(answers.items(), key=str))}; wrong: {answers['wrong']}")
    print(
        f"median MB in each fifth of the run: {[round(each) for each in stretches]}; most {max(memory):.0f}"
    )
    return not answers["wrong"] and stretches[-1] <= MOST_GROWTH * stretches[1]


if __name__ == "__main__":
    sys.exit(0 if main() else 1)

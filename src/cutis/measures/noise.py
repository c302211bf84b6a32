"""Each measure's noise, as `benchmarks/repeatability.py` found it."""

import csv
from dataclasses import dataclass
from functools import cache
from pathlib import Path

NOISE_FILE = Path(__file__).with_name("noise.csv")
MATCHED_NOISE_FILE = NOISE_FILE.with_name("matched_noise.csv")
SOURCE = "simulated re-shoots of real photos: a floor, since real skin and light also vary from day to day"


@dataclass(frozen=True)
class Noise:
    photos: int
    sd: float  # Within a photo, in the measure's unit: the median, or for a small count the root mean square.
    cv_percent: float | None  # None for angles, which have no true zero, and for small counts.
    icc: float
    source: str = SOURCE


@cache
def matched_noise() -> dict[str, Noise]:
    """The noise that is left once a photo's capture is matched to its baseline's. Colour gains the most."""
    return reshoot_noise() | reshoot_noise(MATCHED_NOISE_FILE)


@cache
def reshoot_noise(path: Path = NOISE_FILE) -> dict[str, Noise]:
    with path.open(encoding="utf-8", newline="") as file:
        return {
            row["measure"]: Noise(
                int(row["photos"]),
                float(row["sd"]),
                float(row["cv_percent"]) if row["cv_percent"] else None,
                float(row["icc"]),
            )
            for row in csv.DictReader(file)
        }

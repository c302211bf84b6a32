"""The scores of normal faces for each normaliser, and how much a score varies when a photo is retaken."""

import json
from dataclasses import dataclass
from functools import cache

import numpy as np

from cutis.cleft.network import WEIGHTS
from cutis.cleft.options import Scoring

REFERENCE_FILE = WEIGHTS / "reference.json"


@dataclass(frozen=True)
class Reference:
    """Made by benchmarks/cleft_accuracy.py, from people who were left out of training."""

    normaliser: str
    normal: list[float]  # The severities of normal faces, in order
    noise_at: list[float]  # Severities
    noise: list[float]  # At each, the difference between two photos that 95% of re-shoots stay within

    def percentile(self, severity: float) -> float:
        """The share of the normal faces that score lower."""
        return 100 * int(np.searchsorted(self.normal, severity)) / len(self.normal)

    def noise_between(self, one: float, other: float) -> float:
        return float(np.interp((one + other) / 2, self.noise_at, self.noise))


@cache
def read_references() -> list[Reference]:
    return [Reference(**each) for each in json.loads(REFERENCE_FILE.read_bytes())["references"]]


def find_reference(normaliser: str, scoring: Scoring) -> Reference | None:
    """The reference for this normaliser. Other weights or scoring steps, on another scale, have none."""
    return next(
        (each for each in read_references() if each.normaliser == normaliser and scoring == Scoring()), None
    )

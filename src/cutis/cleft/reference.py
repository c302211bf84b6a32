"""The scores of normal faces for each normaliser, and how much a score varies when a photo is retaken."""

import json
from dataclasses import asdict, dataclass
from functools import cache

import numpy as np

from cutis.cleft.network import WEIGHTS
from cutis.cleft.options import Scoring
from cutis.files import write_json

REFERENCE_FILE = WEIGHTS / "reference.json"
VERSION = 1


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
def _stored() -> list[Reference]:
    return [Reference(**each) for each in json.loads(REFERENCE_FILE.read_bytes())["references"]]


def find_reference(normaliser: str, scoring: Scoring) -> Reference | None:
    """The reference for this normaliser. Other weights or scoring steps, on another scale, have none."""
    return next((each for each in _stored() if each.normaliser == normaliser and scoring == Scoring()), None)


def store_reference(reference: Reference) -> None:
    """Saves `reference`, replacing that of the same kind of normaliser."""
    kind = reference.normaliser.partition("-")[0]
    kept = [each for each in _stored() if not each.normaliser.startswith(kind)]
    write_json(
        REFERENCE_FILE, {"schema": VERSION, "references": [asdict(each) for each in (*kept, reference)]}
    )
    _stored.cache_clear()

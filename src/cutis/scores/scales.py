"""The scales that turn a measure into a score, and the file that holds them."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from cutis.files import write_json

BUNDLED = Path(__file__).with_name("scales.json")
# Times the usual. Few of the reference's photos lie beyond, so the allowance for light stops there.
LIGHT_RANGE = (0.4, 2.5)


@dataclass(frozen=True)
class Scale:
    values: tuple[float, ...]  # Rising values of the measure less its best, in the reference's usual light
    scores: tuple[float, ...]  # The score at each of them
    powers: dict[str, float]  # The measure goes with these powers of the measures of the light.
    people: int  # How many people of the reference had the measure

    def score(self, value: float) -> float:
        """From 100, for none at all, towards 0.

        The score's log odds are linear in the measure's logarithm, between the anchors and beyond them. So a
        face that is outside the reference's range is still ranked, where a percentile would stop at 0 or 100.
        """
        if value <= 0:
            return 100.0
        level = math.log(value)
        anchors = [
            (math.log(at), math.log(score / (100 - score)))
            for at, score in zip(self.values, self.scores, strict=True)
        ]
        first = sum(level > at for at, _ in anchors[1:-1])
        (start, low), (end, high) = anchors[first : first + 2]
        log_odds = low + (high - low) * (level - start) / (end - start)
        return 50 * (1 + math.tanh(log_odds / 2))


@dataclass(frozen=True)
class Scales:
    """What the reference population says about each concern. One that it cannot speak for has no scale."""

    detector: str  # The name of the one that measured the reference.
    usual_light: dict[str, float]  # The median of each measure of the light
    by_concern: dict[str, Scale]

    def score(self, concern: str, value: float, face: Mapping[str, float]) -> float:
        """Scores the value as it would be in the usual light. `face` holds the measures of the light."""
        scale, (low, high) = self.by_concern[concern], LIGHT_RANGE
        for name, power in scale.powers.items():
            value /= min(max(face[name] / self.usual_light[name], low), high) ** power
        return scale.score(value)


@cache
def read_scales() -> Scales:
    stored = json.loads(BUNDLED.read_bytes())
    by_concern = {
        name: Scale(tuple(each["values"]), tuple(each["scores"]), each["powers"], each["people"])
        for name, each in stored["by_concern"].items()
    }
    return Scales(stored["detector"], stored["usual_light"], by_concern)


def write_scales(scales: Scales) -> None:
    write_json(BUNDLED, asdict(scales))

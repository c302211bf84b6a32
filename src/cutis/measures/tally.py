"""A photo's maps in face coordinates: additive sums for each small cell of skin.

Every measure is a formula over these sums, so it can be taken again over any part of the skin, such as
the part that two visits share, without the photo.
"""

import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cutis.arrays import Array
from cutis.face.regions import REGION_SLOTS, REGIONS, in_drawn, region_of
from cutis.formats import check_version
from cutis.measures.measure import Measure, Sums

FORMAT = 2
# Format 1 made room in its keys for exactly the 14 regions of its time, and had other names for four sums.
FORMAT_1_SLOTS = 14
FORMAT_1_NAMES = {
    "acne": "acne_count",
    "spots": "spot_count",
    "surprise": "glcm_entropy",
    "likeness": "glcm_idm",
}
Factor = float | Array  # For all cells, or for each


@dataclass(frozen=True)
class Tally:
    keys: Array  # Sorted. With landmarks, equal keys are the same piece of skin in any photo.
    sums: Mapping[str, Array]  # One value a key. A name that ends in `_mm` or `_mm2` follows the scale.
    drawn: tuple[str, ...] = ()  # The names of the user's own regions, in the order of their bits in the keys

    @property
    def area_mm2(self) -> Array:
        return self.sums["area_mm2"]

    @property
    def facing(self) -> Array:
        """How squarely each cell faces the camera, as a cosine. In older tallies it is 1."""
        return self.sums.get("facing", self.sums["pixels"]) / self.sums["pixels"]

    def only(self, cells: Array) -> "Tally":
        """The cells that a mask or a list of places picks."""
        return Tally(
            self.keys[cells], {name: column[cells] for name, column in self.sums.items()}, self.drawn
        )

    def scaled(self, totals: Factor = 1.0, lengths: Factor = 1.0, areas: Factor = 1.0) -> "Tally":
        """`totals` multiplies every sum, `lengths` those in mm as well, and `areas` those in mm²."""

        def factor(name: str) -> Factor:
            return totals * (areas if name.endswith("_mm2") else lengths if name.endswith("_mm") else 1.0)

        return replace(
            self, sums={name: sums.astype(float) * factor(name) for name, sums in self.sums.items()}
        )

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        sums = np.array(list(self.sums.values()), np.float32)
        np.savez_compressed(
            buffer, format=FORMAT, keys=self.keys, names=list(self.sums), sums=sums, drawn=self.drawn
        )
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Tally":
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            check_version(int(stored["format"]), FORMAT, "the stored map of a photo")
            keys, names = stored["keys"], stored["names"].tolist()
            if stored["format"] == 1:
                keys = keys // FORMAT_1_SLOTS * REGION_SLOTS + keys % FORMAT_1_SLOTS
                names = [FORMAT_1_NAMES.get(name, name) for name in names]
            return cls(
                keys, dict(zip(names, stored["sums"], strict=True)), tuple(map(str, stored.get("drawn", ())))
            )


def region_sums(tally: Tally) -> dict[str, dict[str, float]]:
    """Each column's total over each region. Those of a region that has no skin are zero."""
    regions = region_of(tally.keys)
    totals = {}
    for name, column in tally.sums.items():
        totals[name] = np.bincount(regions, column, len(REGIONS))
        totals[name][0] = totals[name].sum()
    by_region = {
        region: {name: float(total[index]) for name, total in totals.items()}
        for index, region in enumerate(REGIONS)
    }
    for index, region in enumerate(tally.drawn):
        inside = in_drawn(tally.keys, index)
        by_region[region] = {
            name: float(column[inside].sum(dtype=float)) for name, column in tally.sums.items()
        }
    return by_region


def summarise(tally: Tally, measures: Iterable[Measure]) -> dict[str, dict[str, float]]:
    """The value of each measure in each region that has skin. It does not judge the photo's quality.

    Raises KeyError if a measure reads a sum that the tally lacks.
    """
    totals = region_sums(tally)
    summary: dict[str, dict[str, float]] = {key: {} for key, sums in totals.items() if sums["area_mm2"] > 0}
    for measure in measures:
        for region in filter(measure.applies_to, summary):
            with suppress(ZeroDivisionError):  # There is nothing to average.
                summary[region][measure.name] = measure.formula(Sums(region, totals))
    return summary

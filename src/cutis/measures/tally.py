"""A photo's maps in face coordinates: additive sums for each small cell of skin.

Every measure is a formula over these sums, so it can be taken again over any part of the skin, such as
the part that two visits share, without the photo.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cutis.arrays import Array
from cutis.face.regions import REGIONS, region_of
from cutis.formats import check_version
from cutis.measures.catalogue import CATALOGUE

FORMAT = 1
Columns = dict[str, Array]
Factor = float | Array  # For all cells, or for each


@dataclass(frozen=True)
class Tally:
    keys: Array  # Sorted. With landmarks, equal keys are the same piece of skin in any photo.
    sums: Mapping[str, Array]  # One value a key. A name that ends in `_mm` or `_mm2` follows the scale.

    @property
    def area_mm2(self) -> Array:
        return self.sums["area_mm2"]

    def only(self, cells: Array) -> "Tally":
        """The cells that a mask or a list of places picks."""
        return Tally(self.keys[cells], {name: column[cells] for name, column in self.sums.items()})

    def scaled(self, totals: Factor = 1.0, lengths: Factor = 1.0, areas: Factor = 1.0) -> "Tally":
        """`totals` multiplies every sum, `lengths` those in mm as well, and `areas` those in mm²."""

        def factor(name: str) -> Factor:
            return totals * (areas if name.endswith("_mm2") else lengths if name.endswith("_mm") else 1.0)

        return Tally(self.keys, {name: sums.astype(float) * factor(name) for name, sums in self.sums.items()})

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        sums = np.array(list(self.sums.values()), np.float32)
        np.savez_compressed(buffer, format=FORMAT, keys=self.keys, names=list(self.sums), sums=sums)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Tally":
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            check_version(int(stored["format"]), FORMAT, "the stored map of a photo")
            return cls(stored["keys"], dict(zip(stored["names"].tolist(), stored["sums"], strict=True)))


def region_sums(tally: Tally) -> dict[str, dict[str, float]]:
    """Each column's total over `face` and over each named region that has skin."""
    regions = region_of(tally.keys)
    totals = {}
    for name, column in tally.sums.items():
        totals[name] = np.bincount(regions, column, len(REGIONS))
        totals[name][0] = totals[name].sum()
    return {
        region: {name: float(total[index]) for name, total in totals.items()}
        for index, region in enumerate(REGIONS)
        if totals["area_mm2"][index] > 0
    }


def summarise(tally: Tally) -> dict[str, dict[str, float]]:
    """Every measure that the tally has sums for, by region. It does not judge the photo's quality."""
    summary: dict[str, dict[str, float]] = {}
    for region, sums in region_sums(tally).items():
        summary[region] = {}
        for measure in CATALOGUE.values():
            with suppress(KeyError, ZeroDivisionError):  # Not tallied, or nothing to average.
                summary[region][measure.name] = measure.formula(sums)
    return summary

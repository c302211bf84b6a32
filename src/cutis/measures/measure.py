"""What a measure is: a declaration, and a formula over sums that were tallied cell by cell."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from cutis.face.regions import REGIONS
from cutis.measures.cells import Columns, SkinMap
from cutis.measures.noise import Noise, reshoot_noise

# What a measure can need from a photo: the name of a feature, `scale` (mm per pixel), `colour` (true
# colour), `tone` (light and dark detail of a millimetre or more), `texture`, `landmarks`, or `uv`
# (a UV photo).
Need: TypeAlias = str


@dataclass(frozen=True)
class Sums:
    """The total of each tallied column over one region. An unknown column raises KeyError."""

    region: str
    by_region: Mapping[str, Mapping[str, float]]

    def __getitem__(self, column: str) -> float:
        return self.by_region[self.region][column]

    def of(self, region: str) -> "Sums":
        """The sums of another region of the same photo, for a measure that compares the two."""
        return Sums(region, self.by_region)


Formula: TypeAlias = Callable[[Sums], float]


@dataclass(frozen=True)
class Measure:
    """One number that cutis can give for a region of the face.

    Attributes:
        name: Its key in results and tables, such as `spot_count`.
        title: Its name in reports.
        unit: Empty for counts and pure numbers.
        meaning: A definition in a sentence or two.
        group: The name by which `measures=` selects it together with related measures.
        needs: What the photo must support, such as `scale`, `colour` or the name of a feature.
        formula: Computes it from a region's sums. It raises ZeroDivisionError if there is nothing to average.
        better: `lower` or `higher`, if one direction means better skin.
        regions: The regions in which it applies.
        sums: Tallies the columns that `formula` reads. A feature's columns come with its detection instead.

    Example:
        >>> cutis.CATALOGUE["wrinkle_length_mm"].unit
    """

    name: str
    title: str
    unit: str
    meaning: str
    group: str
    needs: tuple[Need, ...]
    formula: Formula
    better: str | None = None
    regions: tuple[str, ...] = REGIONS
    sums: Callable[[SkinMap], Columns] | None = None

    def applies_to(self, region: str) -> bool:
        """A measure that applies in every region of the face also applies in a user's own."""
        return region in self.regions or (region not in REGIONS and self.regions == REGIONS)

    @property
    def noise(self) -> Noise | None:
        """How much the measure moves over the whole face, at the least, when nothing has changed."""
        return reshoot_noise().get(self.name)


def total(column: str) -> Formula:
    return lambda sums: sums[column]


def count(column: str) -> Formula:
    return lambda sums: round(sums[column])


def ratio(column: str, over: str, factor: float = 1) -> Formula:
    return lambda sums: factor * sums[column] / sums[over]


def mean(column: str) -> Formula:
    return ratio(column, "pixels")


def percent_of_skin(column: str) -> Formula:
    return ratio(column, "area_mm2", 100)

"""What the user says about a photo, and what they want of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from cutis.errors import UsageError
from cutis.measures.catalogue import CATALOGUE, select_measures
from cutis.photo.load import Source
from cutis.youthfulness.index import INDEX
from cutis.youthfulness.reference import read_cohort


class OptionsDict(TypedDict, total=False):
    """`Options` as keyword arguments."""

    closeup: bool
    mm_per_px: float | None
    mirrored: bool
    chart: bool
    parallel: Source | None
    uv: Source | None
    measures: str | Sequence[str] | None
    detector: str
    model: Path | str | None
    device: str
    cohort: Path | str | None


@dataclass(frozen=True)
class Options:
    closeup: bool = False  # A patch of skin with no face in frame.
    mm_per_px: float | None = None  # Overrides the scale from the face.
    mirrored: bool = False  # A flipped selfie.
    chart: bool = False  # A 24-patch colour chart is in frame.
    parallel: Source | None = None  # The parallel-polarised twin of a cross-polarised photo.
    uv: Source | None = None  # Its twin under UV light.
    measures: str | Sequence[str] | None = None  # Names of measures or groups; None is all.
    detector: str = "network"
    model: Path | str | None = None
    device: str = "cpu"
    cohort: Path | str | None = None  # For youthfulness; None is the bundled one.

    def __post_init__(self) -> None:
        if self.mm_per_px is not None and not 0 < self.mm_per_px < math.inf:
            raise UsageError(f"mm per pixel must be a number above 0, not {self.mm_per_px}")
        if self.measures is not None:
            object.__setattr__(self, "measures", select_measures(self.measures))
        if self.cohort is not None:
            read_cohort(self.cohort)  # A wrong file is refused before any work.

    @property
    def wanted(self) -> tuple[str, ...]:
        """What to give or withhold in each region. A UV photo's measures are not missed with their group."""
        names = [name for name in self.measures or CATALOGUE if name != INDEX]
        if self.uv is None and set(select_measures("spots")) <= set(names):
            return tuple(name for name in names if "uv" not in CATALOGUE[name].needs)
        return tuple(names)

    @property
    def wants_index(self) -> bool:
        return self.measures is None or INDEX in self.measures or self.cohort is not None

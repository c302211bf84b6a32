"""What the user says about a photo, and what they want of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypedDict

from cutis.analysis.own_regions import RegionSource
from cutis.errors import UsageError
from cutis.face.regions import REGIONS
from cutis.features.kinds import FEATURES, Feature
from cutis.features.model import read_model
from cutis.measures.catalogue import catalogue_with, select_measures
from cutis.measures.colour import UV_SPOTS
from cutis.measures.measure import Measure
from cutis.photo.chart_values import CURRENT, check_edition
from cutis.photo.load import Source
from cutis.youthfulness.index import INDEX
from cutis.youthfulness.reference import read_cohort


class OptionsDict(TypedDict, total=False):
    """`Options` as keyword arguments."""

    closeup: bool
    mm_per_px: float | None
    mirrored: bool
    chart: bool
    chart_edition: str
    parallel: Source | None
    uv: Source | None
    measures: str | Sequence[str] | None
    detector: str
    model: Path | str | None
    device: str
    cohort: Path | str | None
    regions: RegionSource | None


@dataclass(frozen=True)
class Options:
    """What you know about a photo, and what you want measured. `analyze` takes these as keywords.

    Attributes:
        closeup: The photo is a patch of skin with no face in frame.
        mm_per_px: The scale, if you know it. Otherwise it comes from the size of the face.
        mirrored: The photo is flipped, as many selfies are.
        chart: A 24-patch colour chart is in frame, and colour is calibrated by it.
        chart_edition: `current`, or `before-2014` for a chart that was made before November 2014.
        parallel: The parallel-polarised photo of a pair. The main photo is then the cross-polarised one.
        uv: A photo from the same position under UV light.
        measures: Names of measures or groups, as a list or separated by commas. None means all.
        detector: `network`, or `classical` for the papers' filters.
        model: A folder from `cutis train`. The shipped networks find whatever it lacks.
        device: `cpu` or `cuda`.
        cohort: The reference for youthfulness, from `cutis cohort`. None means the bundled one.
        regions: Your own regions to measure and areas to exclude: a LabelMe file, its bytes, or a folder
            with a file for each photo.

    Raises:
        UsageError: A value is out of range, a measure is unknown, or the model or cohort cannot be read.

    Example:
        >>> options = cutis.Options(closeup=True, mm_per_px=0.05, measures="pores")
    """

    closeup: bool = False
    mm_per_px: float | None = None
    mirrored: bool = False
    chart: bool = False
    parallel: Source | None = None
    uv: Source | None = None
    measures: str | Sequence[str] | None = None
    detector: str = "network"
    model: Path | str | None = None
    device: str = "cpu"
    cohort: Path | str | None = None
    chart_edition: str = CURRENT
    regions: RegionSource | None = None

    def __post_init__(self) -> None:
        check_edition(self.chart_edition)
        if self.mm_per_px is not None and not 0 < self.mm_per_px < math.inf:
            raise UsageError(f"mm per pixel must be a number above 0, not {self.mm_per_px}")
        if self.measures is not None:
            object.__setattr__(self, "measures", select_measures(self.measures, self.catalogue))
        if self.cohort is not None:
            read_cohort(self.cohort)  # A wrong file is refused before any work.

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        """The features that cutis knows, then any other classes that the lab's model brings."""
        networks = () if self.model is None else read_model(Path(self.model)).networks
        return tuple(dict.fromkeys([*FEATURES, *(name for each in networks for name in each.thresholds)]))

    @property
    def catalogue(self) -> dict[str, Measure]:
        return catalogue_with(self.features)

    @property
    def region_names(self) -> tuple[str, ...]:
        return REGIONS[:1] if self.closeup else REGIONS

    @property
    def wanted(self) -> tuple[str, ...]:
        """The measures to give or withhold. A whole group includes its UV measure only with a UV photo."""
        names = [name for name in self.measures or self.catalogue if name != INDEX]
        if self.uv is None and set(select_measures(UV_SPOTS.group)) <= set(names):
            names.remove(UV_SPOTS.name)
        return tuple(names)

    @property
    def wants_index(self) -> bool:
        return self.measures is None or INDEX in self.measures or self.cohort is not None

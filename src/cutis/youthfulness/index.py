"""The Skin Youthfulness Index of Qu and Park (IFSCC Magazine 3, 2014): its parameters and equations.

    SYI = 10 (10 + 0.081 ln T - 0.627 ln Wr - 0.174 ln P - 0.056 ln b* - 0.062 ln U)
    age = 194.38 - 2.26 SYI

The authors' units are private, so only changes in the index carry over. A cohort supplies its level.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cutis.arrays import Array, Mask

INDEX, AREA = "youthfulness", "skin_area_mm2"
POINTS_PER_LOG = 10.0
AGE_AT_ZERO, YEARS_PER_POINT = 194.38, 2.26
PUBLISHED_WEIGHTS = {
    "wrinkle_score": -0.627,
    "pore_count": -0.174,
    "translucency": 0.081,
    "yellowness": -0.056,
    "unevenness": -0.062,
}
FLOOR_SHARE = 0.1  # Of the median of the values above zero, so that it suits any instrument's units.
KEPT_SHARE = 0.8  # A parameter takes part only if this share of the people can then stay.
PER_MM2 = 10_000  # Totals are taken for each 100 cm² of skin, so that a fringe makes nobody younger.

# What a cohort's values describe: the regions in `PARAMETERS`, the whole face, or a patch of skin.
Basis = Literal["regions", "face", "closeup"]
ToneMeasure = Literal["lightness", "relative_lightness"]
Regions = Mapping[str, Mapping[str, float]]

CHEEKS = ("left_cheek", "right_cheek")


@dataclass(frozen=True)
class Parameter:
    symbol: str
    regions: tuple[str, ...]
    total: bool = False  # It grows with the area of skin.
    offset: float = 0.0  # Added before the logarithm.
    on_faces: str | None = None  # The measure that stands in for it, where the basis is `regions`.


PARAMETERS = {
    "wrinkle_score": Parameter("Wr", ("face",), total=True, on_faces="resting_wrinkle_score"),
    "spot_count": Parameter("S", ("face",), total=True),
    "uv_spot_area_percent": Parameter("Suv", ("face",)),
    "pore_count": Parameter("P", ("face",), total=True),
    "translucency": Parameter("T", CHEEKS),
    "redness": Parameter("a", CHEEKS),
    "yellowness": Parameter("b", CHEEKS),
    "ita": Parameter("ITA", CHEEKS, offset=90.0),  # The angle is negative on dark skin.
    "unevenness": Parameter("U", ("forehead", *CHEEKS)),
    "texture_entropy": Parameter("E", CHEEKS),
    "texture_idm": Parameter("IDM", CHEEKS),
}


def index_change(ratios: Mapping[str, float]) -> float:
    """Points gained when each published parameter named in `ratios` is multiplied by its ratio."""
    return POINTS_PER_LOG * sum(PUBLISHED_WEIGHTS[name] * math.log(ratio) for name, ratio in ratios.items())


def published_age(index: float) -> float:
    """The paper's equation 4. It fits the means of age groups, and not people."""
    return AGE_AT_ZERO - YEARS_PER_POINT * index


def index_at_age(age: float) -> float:
    return (AGE_AT_ZERO - age) / YEARS_PER_POINT


def floor_of(values: Array) -> float:
    """What stands in for any lower value, as zero has no logarithm."""
    positive = values[values > 0]
    return FLOOR_SHARE * float(np.median(positive)) if len(positive) else 1.0


def tone_depth(lightness: ArrayLike) -> Array:
    """1 for white, and rising ever faster as L* falls, as does a glint's contrast against the skin."""
    return 116 / (np.clip(lightness, 0, 100) + 16)


def taking_part(known: Mapping[str, Mask]) -> list[str]:
    """The parameters of one variant for a set of people. `known` says who has each parameter."""
    taking: list[str] = []
    for name in sorted(known, key=lambda name: -known[name].sum()):
        complete = np.logical_and.reduce([known[each] for each in (*taking, name)])
        if complete.any() and complete.mean() >= KEPT_SHARE:
            taking.append(name)
    return taking


def variant_name(measures: Iterable[str]) -> str:
    """Such as `Wr+T+b+U`. Indices of different variants cannot be compared."""
    used = set(measures)
    return "+".join(parameter.symbol for name, parameter in PARAMETERS.items() if name in used)


def regions_of(measure: str, basis: Basis) -> tuple[str, ...]:
    return PARAMETERS[measure].regions if basis == "regions" else ("face",)


def source_of(measure: str, basis: Basis) -> str:
    return (basis == "regions" and PARAMETERS[measure].on_faces) or measure


def is_per_area(measure: str, basis: Basis) -> bool:
    return PARAMETERS[measure].total and source_of(measure, basis) == measure and basis != "face"


def read_inputs(regions: Regions, basis: Basis) -> dict[str, float]:
    """Each parameter that a photo's measures give, over those of its regions that were measured."""
    inputs = {}
    for name in PARAMETERS:
        source, per_area = source_of(name, basis), is_per_area(name, basis)
        parts = [regions[region] for region in regions_of(name, basis) if source in regions.get(region, ())]
        if len(parts) == 1 and not per_area:
            inputs[name] = float(parts[0][source])
        elif parts := [part for part in parts if part.get(AREA, 0) > 0]:
            amount = sum(part[source] * (PER_MM2 if per_area else part[AREA]) for part in parts)
            inputs[name] = amount / sum(part[AREA] for part in parts)
    return inputs

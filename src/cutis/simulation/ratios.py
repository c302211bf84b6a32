"""What can be simulated, and by how much. The command's help imports this, so it needs no NumPy."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from cutis.errors import UsageError
from cutis.features.kinds import KINDS, Feature

Ratios = Mapping[Feature, float]

WARPED = tuple(name for name, kind in KINDS.items() if kind.simulation == "warp")
FADED = tuple(name for name, kind in KINDS.items() if kind.simulation == "fade")
# Broad changes of colour, which no detector marks, with the measure of each.
TINTS = {"red_areas": "red_area_percent", "dark_circles": "dark_circles"}
# Each feature's measures, best first. A forecast follows the first one that its study has.
OUTCOMES = {name: [f"{kind.prefix}_{each}" for each in kind.outcomes] for name, kind in KINDS.items()}
OUTCOMES |= {name: [measure] for name, measure in TINTS.items()}
# The measure that each ratio is a share of.
MEASURES = {name: measures[0] for name, measures in OUTCOMES.items()}
# A measure of each feature that needs no scale. If a photo gives it, the feature can be simulated.
UNSCALED = {name: f"{kind.prefix}_area_percent" for name, kind in KINDS.items()} | TINTS
# Beyond these ratios a warp stretches the skin too far, and a deepened mark looks unnatural.
RANGES = {name: (0.25 if name in WARPED else 0.0, 2.0) for name in MEASURES}
AS_MEASURED_HELP = (
    "Ratios are of the measures that an analysis gives. Otherwise all spots, acne and wrinkles "
    "fade evenly instead, and their ratios are of their summed contrast."
)


def in_words(feature: Feature) -> str:
    return feature.replace("_", " ")


def describe_ratio(feature: Feature) -> str:
    low, high = RANGES[feature]
    return f"The share of {MEASURES[feature]} that remains, from {low:g} to {high:g}."


def split_ratios(keywords: Mapping[str, Any]) -> tuple[dict[Feature, float], dict[str, Any]]:
    """Separates keyword arguments into the ratios that were given, and all other options."""
    ratios = {name: keywords[name] for name in RANGES if keywords.get(name) is not None}
    return ratios, {name: value for name, value in keywords.items() if name not in RANGES}


def check_ratios(ratios: Ratios) -> None:
    for feature, ratio in ratios.items():
        if feature not in RANGES:
            raise UsageError(f"{feature!r} cannot be simulated: use {', '.join(RANGES)}")
        low, high = RANGES[feature]
        if not (isinstance(ratio, Real) and low <= float(ratio) <= high):
            raise UsageError(
                f"the ratio for {feature} is the share that remains, from {low:g} to {high:g}, "
                f"not {ratio!r}: 0.7 leaves 70%"
            )

"""What can be simulated, and by how much. The command's help imports this, so it needs no NumPy."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from cutis.errors import UsageError
from cutis.features.kinds import FEATURES, KINDS, Feature

Ratios = Mapping[Feature, float]

WARPED = tuple(name for name, kind in KINDS.items() if kind.simulation == "warp")
FADED = tuple(name for name, kind in KINDS.items() if kind.simulation == "fade")
# What a ratio is a share of, in a word.
EDITED = {name: "area" if name in WARPED else "contrast" for name in FEATURES}
# Beyond these ratios a warp stretches the skin too far, and a deepened mark looks unnatural.
RANGES = {name: (0.25 if name in WARPED else 0.0, 2.0) for name in FEATURES}
# A measure of each feature that needs no scale. If a photo gives it, the feature can be simulated.
AREAS = {name: f"{kind.prefix}_area_percent" for name, kind in KINDS.items()}
# The measure that each ratio applies to with `as_measured`. A faded mark can drop out of these altogether,
# so they fall faster than its contrast.
AS_MEASURED = {name: f"{kind.prefix}_{kind.outcomes[0]}" for name, kind in KINDS.items()}
AS_MEASURED_HELP = f"Apply the ratios to {', '.join(AS_MEASURED.values())}, as an analysis gives them."


def describe_ratio(feature: Feature) -> str:
    low, high = RANGES[feature]
    return f"The share of their {EDITED[feature]} that remains, from {low:g} to {high:g}."


def split_ratios(keywords: Mapping[str, Any]) -> tuple[dict[Feature, float], dict[str, Any]]:
    """Separates keyword arguments into the ratios that were given, and all other options."""
    ratios = {name: keywords[name] for name in FEATURES if keywords.get(name) is not None}
    return ratios, {name: value for name, value in keywords.items() if name not in FEATURES}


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

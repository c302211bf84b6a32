"""Simulates a photo: renders it, measures the result, and adjusts until it shows the ratios asked for."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import measure_face
from cutis.errors import PhotoError, UsageError
from cutis.face.aligned import AlignedFace
from cutis.features.kinds import FEATURES, Feature
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.load import Source
from cutis.simulation.marks import GRID_MM, contrast_left
from cutis.simulation.prepare import NONE_FOUND, Prepared, prepare
from cutis.simulation.ratios import AREAS, AS_MEASURED, FADED, RANGES, Ratios, check_ratios, split_ratios
from cutis.simulation.result import CONTRAST, Change, Simulation

Quantities = Mapping[Feature, str]
Setting = tuple[tuple[Feature, float], ...]

QUANTITIES: Quantities = AREAS | dict.fromkeys(FADED, CONTRAST)
TOLERANCE = 0.015
# The warp changes area exactly, but measured pore area is off by a few points. Correcting for that would make
# the true area wrong, so a user's own ratio is corrected only for errors larger than this.
PORE_SLACK = 0.045
MOST_ROUNDS = 6


def simulate(source: Source, *, as_measured: bool = False, **keywords: Any) -> Simulation:
    """Shows a face with more or less of its pores, acne, spots or wrinkles.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        as_measured: Applies the ratios to the spot area, acne count and wrinkle score that `analyze` gives,
            instead of to the marks' contrast.
        **keywords: For each feature to change, the share that remains, such as `pores=0.7`. For pores it is
            a share of their area, from 0.25 to 2; for the others, of their contrast, from 0 to 2. Any other
            keyword is a field of `Options`.

    Returns:
        The picture, with the ratios that were reached and any features that could not be changed.

    Raises:
        UsageError: No ratio is given, or one is out of range.
        PhotoError: The photo cannot be measured, or supports none of the features.

    Example:
        >>> result = cutis.simulate("face.jpg", pores=0.7, acne=0.5)
        >>> result.save("smaller.png")
    """
    ratios, options = split_ratios(keywords)
    return simulate_with(source, ratios, Options(**options), as_measured)


def simulate_with(source: Source, ratios: Ratios, options: Options, as_measured: bool = False) -> Simulation:
    if not ratios:
        raise UsageError(f"nothing to simulate: give a study, or a ratio for any of {', '.join(FEATURES)}")
    check_ratios(ratios)
    prepared = prepare(source, options, ratios, as_measured)
    return realise(prepared, ratios, AS_MEASURED if as_measured else None)


def realise(prepared: Prepared, ratios: Ratios, measures: Quantities | None = None) -> Simulation:
    """Renders a prepared photo, then measures and corrects it until each ratio is reached or nearly so.

    Args:
        prepared: A photo from `prepare`.
        ratios: The share of each feature that remains.
        measures: For some features, the measure that the ratio applies to, instead of area or contrast.

    Returns:
        The same result as `simulate`.

    Raises:
        UsageError: A ratio is out of range.
        PhotoError: A change is asked for, and the photo supports none of the features.

    Example:
        >>> result = cutis.realise(cutis.prepare("face.jpg", features=["spots"]), {"spots": 0.5})
    """
    check_ratios(ratios)
    measures = measures or {}
    refused = {name: why for name, why in prepared.refused.items() if name in ratios}
    asked = {name: float(ratios[name]) for name in prepared.features if name in ratios}
    faults = [why for why in refused.values() if why.code != NONE_FOUND]
    if len(faults) == len(ratios) and any(ratio != 1 for ratio in ratios.values()):
        raise PhotoError(faults[0].code, "; ".join(dict.fromkeys(why.reason for why in faults)))
    before = prepared.analysis.regions["face"]
    quantity = {name: _measurable(measures.get(name, QUANTITIES[name]), name, before) for name in asked}

    faded = tuple(name for name in asked if quantity[name] == CONTRAST)
    solved = tuple(name for name in asked if name not in faded)

    @lru_cache(maxsize=1)
    def drawn(setting: Setting) -> AlignedFace:
        return prepared.face.showing(prepared.render(dict(setting)))

    @cache
    def detected(setting: Setting, features: tuple[Feature, ...]) -> dict[str, float]:
        if all(ratio == 1 for _, ratio in setting):
            return before
        return measure_face(drawn(setting), replace(prepared.options, measures=features)).regions["face"]

    @cache
    def contrasts(setting: Setting) -> dict[Feature, float]:
        rgb = drawn(setting).view(GRID_MM).rgb
        return {name: contrast_left(prepared.marks, name, rgb) for name in faded}

    def reached(setting: Setting, name: Feature) -> float | None:
        if quantity[name] == CONTRAST:
            return contrasts(setting)[name]
        after = detected(setting, solved).get(quantity[name])
        return None if after is None else after / before[quantity[name]]

    applied = _solve(asked, asked, dict.fromkeys(faded, 0.0), reached)  # These need no detector.
    slack = {name: 0.0 if name in measures else PORE_SLACK for name in solved}
    applied = _solve(asked, applied, slack, reached)
    setting = tuple(applied.items())
    changes = {
        name: Change(
            quantity[name],
            asked[name],
            reached(setting, name),
            applied[name],
            _measures_of(name, before),
            _measures_of(name, detected(setting, faded if name in faded else solved)),
        )
        for name in asked
    }
    return Simulation(prepared, drawn(setting).photo, changes, refused)


def next_ratio(tried: Mapping[float, float], target: float) -> float:
    """The next ratio to try, by interpolation. `tried` maps each ratio applied to the ratio measured."""
    points = sorted(({1.0: 1.0} | dict(tried)).items())
    for (low, at_low), (high, at_high) in pairwise(points):
        if at_low <= target <= at_high and at_low < at_high:
            # Stay away from the ends: counts move in steps, so interpolation could otherwise stall there.
            return low + (high - low) * float(np.clip((target - at_low) / (at_high - at_low), 0.15, 0.85))
    applied, at = points[0] if target < 1 else points[-1]
    gain = (target - 1) / (at - 1) if (at - 1) * (target - 1) > 0 else np.inf
    return 1 + (applied - 1) * min(gain, 2.0)


def _solve(
    asked: Ratios,
    start: Ratios,
    slack: Mapping[Feature, float],
    reached: Callable[[Setting, Feature], float | None],
) -> dict[Feature, float]:
    """Adjusts the ratio of each feature in `slack`, until it misses its target by at most that slack.

    Each round renders one picture, and corrects all the features from it.
    """
    applied = dict(start)
    tried: dict[Feature, dict[float, float]] = {name: {} for name in slack if asked[name] != 1}
    for _ in range(MOST_ROUNDS):
        setting = tuple(applied.items())
        for name, results in tried.items():
            if (result := reached(setting, name)) is not None:
                results[applied[name]] = result
                if abs(miss := result - asked[name]) > slack[name] + TOLERANCE:
                    target = asked[name] + math.copysign(slack[name], miss)
                    applied[name] = float(np.clip(next_ratio(results, target), *RANGES[name]))
    for name, results in tried.items():
        # Of the ratios that miss by about as little, the one nearest to what was asked for.
        misses = {ratio: max(abs(result - asked[name]) - slack[name], 0) for ratio, result in results.items()}
        good = [ratio for ratio, miss in misses.items() if miss <= min(misses.values()) + TOLERANCE / 2]
        applied[name] = min(good, key=lambda ratio: abs(ratio - asked[name]), default=asked[name])
    return applied


def _measurable(quantity: str, feature: Feature, before: Mapping[str, float]) -> str:
    """`quantity`, or the feature's share of the skin if the photo does not give it, as without a scale."""
    return quantity if quantity == CONTRAST or before.get(quantity) else AREAS[feature]


def _measures_of(feature: Feature, values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if feature in CATALOGUE[name].needs}

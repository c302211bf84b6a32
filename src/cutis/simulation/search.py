"""Finds the ratios at which to draw a picture, so that it measures as asked."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from types import MappingProxyType

import numpy as np

from cutis.features.kinds import Feature
from cutis.simulation.ratios import RANGES, Ratios

Setting = tuple[tuple[Feature, float], ...]  # Ratios, as the key of a cache.

TOLERANCE = 0.015  # A new analysis places the face afresh, which alone moves a measure by about this much.
MOST_ROUNDS = 6
LEAST_STEP = 0.01  # Of one mark. A smaller change is mostly under one level of 255, and not worth a round.


def solve(
    asked: Ratios,
    start: Ratios,
    slack: Mapping[Feature, float],
    reached: Callable[[Setting, Feature], float | None],
    marks: Mapping[Feature, int] = MappingProxyType({}),
) -> dict[Feature, float]:
    """Adjusts the ratio of each feature in `slack`, until it misses its target by at most that slack.

    Each round renders one picture, and corrects all the features from it. `marks` counts those that
    clear one by one, since a step of the ratio then falls on a single mark.
    """

    def miss(name: Feature, result: float | None) -> float:
        return 1.0 if result is None else max(abs(result - asked[name]) - slack[name], 0)

    def best_tried(name: Feature) -> float:
        """Of the ratios that miss by about as little, the one nearest to what was asked for."""
        misses = {ratio: miss(name, result) for ratio, result in tried[name].items()}
        least = min(misses.values(), default=0)
        good = [ratio for ratio in misses if misses[ratio] <= TOLERANCE + least * (least > TOLERANCE)]
        return min(good, key=lambda ratio: abs(ratio - asked[name]), default=asked[name])

    def corrected(name: Feature, result: float) -> float:
        target = asked[name] + math.copysign(slack[name], result - asked[name])
        ratio = float(np.clip(next_ratio(tried[name], target), *RANGES[name]))
        is_new = all(abs(ratio - each) * marks.get(name, 1) >= LEAST_STEP for each in tried[name])
        return ratio if is_new else best_tried(name)

    applied, settings = dict(start), []
    tried: dict[Feature, dict[float, float]] = {name: {} for name in slack if asked[name] != 1}
    for _ in range(MOST_ROUNDS):
        settings.append(setting := tuple(applied.items()))
        for name, results in tried.items():
            if (result := reached(setting, name)) is not None:
                results[applied[name]] = result
                if miss(name, result) > TOLERANCE:
                    applied[name] = corrected(name, result)
    applied |= {name: best_tried(name) for name in tried}

    # Each feature's edit disturbs the others' measures a little, so a picture already tried can be better.
    def total(setting: Setting) -> float:
        return sum(miss(name, reached(setting, name)) for name in tried)

    best, chosen = min(settings, key=total), tuple(applied.items())
    return dict(best if total(best) < total(chosen) - TOLERANCE * len(tried) else chosen)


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

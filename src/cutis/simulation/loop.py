"""Closes the loop: draws, measures, and corrects the strength until the photo shows the ratio asked for."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise

import numpy as np

from cutis.analysis.pipeline import measure_face
from cutis.errors import PhotoError
from cutis.face.aligned import AlignedFace
from cutis.features.kinds import Feature
from cutis.measures.catalogue import CATALOGUE
from cutis.simulation.contrast import contrast_left
from cutis.simulation.marks import FADED, GRID_MM
from cutis.simulation.prepare import AREAS, NONE_FOUND, RANGES, Prepared, Ratios, check_ratios
from cutis.simulation.result import CONTRAST, Change, Simulation

Quantities = Mapping[Feature, str]
Setting = tuple[tuple[Feature, float], ...]

QUANTITIES: Quantities = {"pores": AREAS["pores"], **dict.fromkeys(FADED, CONTRAST)}
# What `cutis analyze` leads with. A faded mark can drop out of these altogether, so they fall faster.
AS_MEASURED: Quantities = AREAS | {"acne": "acne_count", "wrinkles": "wrinkle_score"}
TOLERANCE = 0.015
# The warp's geometry is exact, and the measure of pore area misreads a change by a few points. Correcting
# that would spoil the true area, so a user's own ratio is corrected only for the miss beyond this.
PORE_SLACK = 0.045
MOST_ROUNDS = 6


def realise(prepared: Prepared, ratios: Ratios, measures: Quantities | None = None) -> Simulation:
    """The photo in which each feature's quantity is as near to its ratio as can be reached.

    `measures` names the catalogue's measure that a feature's ratio is of, in place of `QUANTITIES`.
    Raises PhotoError if a change is asked for and the photo supports none of the features.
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
        return prepared.subject.showing(prepared.render(dict(setting)))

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
    """The ratio to apply next, from the ratios tried and what each reached."""
    points = sorted(({1.0: 1.0} | dict(tried)).items())
    for (low, at_low), (high, at_high) in pairwise(points):
        if at_low <= target <= at_high and at_low < at_high:
            # Near an end, the line would creep along a step of a count.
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
    """Corrects each feature in `slack` until it misses by no more than that. Each round serves them all."""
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
    """A measure in millimetres is withheld from a photo without a scale."""
    return quantity if quantity == CONTRAST or before.get(quantity) else AREAS[feature]


def _measures_of(feature: Feature, values: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if feature in CATALOGUE[name].needs}

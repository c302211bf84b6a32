"""Simulates a photo: renders it, measures the result, and adjusts until it shows the ratios asked for."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from cutis.analysis.options import Options
from cutis.errors import PhotoError, UsageError
from cutis.features.kinds import KINDS, LESIONS, Feature
from cutis.measures.catalogue import CATALOGUE
from cutis.photo.load import Source
from cutis.simulation.marks import contrast_left
from cutis.simulation.prepare import NONE_FOUND, Prepared, face_values, prepare
from cutis.simulation.ratios import (
    FADED,
    MEASURES,
    UNSCALED,
    WARPED,
    Ratios,
    check_ratios,
    in_words,
    split_ratios,
)
from cutis.simulation.result import CONTRAST, Change, Simulation, caution
from cutis.simulation.search import TOLERANCE, Setting, solve
from cutis.simulation.trials import Trials

Quantities = Mapping[Feature, str]

# The warp changes area exactly, but measured pore area is off by a few points. Correcting for that would make
# the true area wrong, so a user's own ratio is corrected only for errors larger than this.
PORE_SLACK = 0.045


def simulate(source: Source, *, as_measured: bool = True, **keywords: Any) -> Simulation:
    """Shows a face with more or less of its pores, acne, spots, wrinkles, red areas or dark circles.

    Args:
        source: A path, bytes, a PIL image or an RGB array.
        as_measured: Each ratio is of a measure that `analyze` gives, such as the acne count. If False, all
            spots, acne and wrinkles fade evenly instead, and their ratios are of their summed contrast.
        **keywords: For each feature to change, the share that remains, such as `pores=0.7` or
            `dark_circles=0.6`. It runs from 0 to 2, and for pores from 0.25. Any other keyword is a field
            of `Options`.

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


def simulate_with(source: Source, ratios: Ratios, options: Options, as_measured: bool = True) -> Simulation:
    if not ratios:
        raise UsageError(f"nothing to simulate: give a study, or a ratio for any of {', '.join(MEASURES)}")
    check_ratios(ratios)
    return realise(prepare(source, options, ratios, as_measured), ratios)


def realise(prepared: Prepared, ratios: Ratios, measures: Quantities | None = None) -> Simulation:
    """Renders a prepared photo, then measures and corrects it until each ratio is reached or nearly so.

    Args:
        prepared: A photo from `prepare`.
        ratios: The share of each feature that remains.
        measures: For some features, the measure that the ratio applies to, instead of the usual one.

    Returns:
        The same result as `simulate`. What it states is what a new analysis of the saved picture finds.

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
    faults = {name: why for name, why in refused.items() if why.code != NONE_FOUND}
    if len(faults) == len(ratios) and any(ratio != 1 for ratio in ratios.values()):
        reasons = (f"{in_words(name)}: {why.reason}" for name, why in faults.items())
        raise PhotoError(next(iter(faults.values())).code, "; ".join(reasons))
    before = face_values(prepared.analysis)
    quantity = {name: _quantity(prepared, name, asked[name], measures.get(name)) for name in asked}
    trials = Trials(prepared)
    first_warped: dict[tuple[Feature, float], Setting] = {}

    @cache
    def reached(setting: Setting, name: Feature) -> float | None:
        if quantity[name] == CONTRAST:
            view = prepared.marks.view
            return contrast_left(prepared.marks, name, trials.photo(setting).sample(view.to_photo, view.size))
        after = trials.values(setting, name).get(quantity[name])
        return None if after is None else after / before[quantity[name]]

    def estimated(setting: Setting, name: Feature) -> float | None:
        """The other edits hardly move the pores' measure, so the search takes it once for each warp."""
        if name in WARPED:
            setting = first_warped.setdefault((name, dict(setting)[name]), setting)
        return reached(setting, name)

    def slack(name: Feature) -> float:
        if quantity[name].endswith("_count"):  # It moves in whole steps.
            return max(0.5 / before[quantity[name]] - TOLERANCE, 0)
        return PORE_SLACK if name in WARPED and name not in measures else 0.0

    # Contrast is solved first, as it needs no analysis.
    applied = solve(asked, asked, {name: 0.0 for name in asked if quantity[name] == CONTRAST}, reached)
    slacks = {name: slack(name) for name in asked if quantity[name] != CONTRAST}
    marks = {name: len(prepared.marks.each[name]) for name in asked if name in LESIONS}
    applied = solve(asked, applied, slacks, estimated, marks)
    setting = tuple(applied.items())
    changes = {
        name: Change(
            quantity[name],
            asked[name],
            reached(setting, name),
            applied[name],
            _measures_of(name, before),
            _measures_of(name, trials.values(setting, name)),
            caution(quantity[name], asked[name], reached(setting, name), applied[name]),
        )
        for name in asked
    }
    return Simulation(prepared, trials.photo(setting), changes, refused)


def _quantity(prepared: Prepared, feature: Feature, ratio: float, chosen: str | None) -> str:
    """What the ratio is a share of. A photo without a scale gives only some of the measures."""
    if chosen is None and feature in FADED and not prepared.as_measured:
        return CONTRAST
    # No lesion is ever added, so above 1 they deepen and their count or area cannot follow.
    usual = f"{KINDS[feature].prefix}_contrast" if feature in LESIONS and ratio > 1 else MEASURES[feature]
    wanted = chosen or usual
    return wanted if face_values(prepared.analysis).get(wanted) else UNSCALED[feature]


def _measures_of(feature: Feature, values: Mapping[str, float]) -> dict[str, float]:
    return {
        name: value
        for name, value in values.items()
        if feature in CATALOGUE[name].needs or name == MEASURES[feature]
    }

"""From one photo and the user's ratios to one simulated photo."""

from typing import Unpack

from cutis.analysis.options import Options, OptionsDict
from cutis.errors import UsageError
from cutis.features.kinds import FEATURES, Feature
from cutis.photo.load import Source
from cutis.simulation.loop import AS_MEASURED, realise
from cutis.simulation.prepare import Ratios, check_ratios, prepare
from cutis.simulation.result import Simulation


def simulate(
    source: Source,
    *,
    pores: float | None = None,
    spots: float | None = None,
    acne: float | None = None,
    wrinkles: float | None = None,
    as_measured: bool = False,
    **options: Unpack[OptionsDict],
) -> Simulation:
    """The photo with a share of each feature left: of the pores' area, and of the others' contrast.

    With `as_measured`, the shares are of the spot area, acne count and wrinkle score that `analyze` gives.
    The other keywords are those of `analyze`. Raises PhotoError if the photo supports none of the features.
    """
    ratios = given_ratios(pores=pores, spots=spots, acne=acne, wrinkles=wrinkles)
    return simulate_with(source, ratios, Options(**options), as_measured)


def simulate_with(source: Source, ratios: Ratios, options: Options, as_measured: bool = False) -> Simulation:
    if not ratios:
        raise UsageError("nothing to simulate: give a ratio for pores, spots, acne or wrinkles, or a study")
    check_ratios(ratios)
    prepared = prepare(source, options, ratios, as_measured)
    return realise(prepared, ratios, AS_MEASURED if as_measured else None)


def given_ratios(**ratios: float | None) -> dict[Feature, float]:
    return {name: ratio for name in FEATURES if (ratio := ratios.get(name)) is not None}

"""Scores one face, given its finished measures by region."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

from cutis.measures.catalogue import CATALOGUE
from cutis.measures.measure import Measure
from cutis.measures.withholding import Withheld
from cutis.scores.acne import ACNE_SCALE, LESION_WEIGHTS, lesions_on_worse_half
from cutis.scores.concerns import CONCERNS, Concern
from cutis.scores.scales import Scales

Regions = Mapping[str, Mapping[str, float]]

BANDS = {"minimal": 80, "mild": 60, "moderate": 40, "pronounced": 0}  # The lowest score of each
# A three-quarter view reads about 40 degrees, and would lower the scores for dark circles and shine by 12.
MOST_YAW_DEGREES = 25.0


@dataclass(frozen=True)
class Score:
    """How one concern compares with a reference population of adults of all ages.

    Attributes:
        score: From 0 to 100, and higher is better. The reference's middle person gets 70.
        band: How much of the concern there is: `minimal`, `mild`, `moderate` or `pronounced`.
        worst_region: The region that shows the most of it, or None if none was found in any.
        measure: The name of the measure that the score rests on.
        value: That measure, for the whole face.

    Example:
        >>> for concern, each in cutis.analyze("face.jpg").scores.items():
        ...     print(concern, each.score, each.band, each.worst_region)
    """

    score: int
    band: str
    worst_region: str | None
    measure: str
    value: float


@dataclass(frozen=True)
class NoScore:
    """Why a concern has no score."""

    code: str
    reason: str


def helper_measures(measures: Iterable[Measure]) -> list[Measure]:
    """What else must be computed to score the concerns that rest on any of `measures`."""
    names = {measure.name for measure in measures}
    concerns = [concern for concern in CONCERNS.values() if concern.measure in names]
    helpers = [name for concern in concerns for name in (*concern.worst_by, *concern.allow_for)]
    if CONCERNS["acne"] in concerns:
        helpers += LESION_WEIGHTS
    return [CATALOGUE[name] for name in dict.fromkeys(helpers) if name not in names]


def band_of(score: float) -> str:
    return next(band for band, lowest in BANDS.items() if score >= lowest)


def home_regions(concern: Concern) -> tuple[str, ...]:
    """The regions whose mean is the face's value: `face` itself, wherever the measure applies to it."""
    return ("face",) if "face" in CATALOGUE[concern.measure].regions else concern.regions


def face_value(concern: Concern, regions: Regions) -> float | None:
    values = [regions.get(region, {}).get(concern.measure) for region in home_regions(concern)]
    return mean(given) if (given := [value for value in values if value is not None]) else None


def worst_region(concern: Concern, regions: Regions) -> str | None:
    amounts = {
        region: math.prod(regions[region].get(name, 0) for name in concern.worst_by)
        for region in concern.regions
        if concern.measure in regions.get(region, {})
    }
    return max((region for region in amounts if amounts[region] > 0), key=amounts.__getitem__, default=None)


def score_concerns(
    scales: Scales,
    regions: Regions,
    withheld: Sequence[Withheld] = (),
    *,
    closeup: bool = False,
    yaw: float | None = 0.0,
    detector: str | None = None,
) -> dict[str, Score | NoScore]:
    """A score or a reason for each concern whose measure is in `regions` or in `withheld`.

    `regions` must also hold the `helper_measures` of those. `yaw` is None if there are no landmarks.
    """
    outcomes: dict[str, Score | NoScore] = {}
    for name, concern in CONCERNS.items():
        if (value := face_value(concern, regions)) is None:
            home = set(home_regions(concern))
            for each in withheld:
                if concern.measure in each.measures and home & set(each.regions):
                    outcomes.setdefault(name, NoScore(each.code, each.reason))
        elif unsuited := _unsuited(scales, concern, regions, closeup, yaw, detector):
            outcomes[name] = unsuited
        else:
            if name == "acne":
                score = round(ACNE_SCALE.score(lesions_on_worse_half(regions, yaw is not None)))
            else:
                score = round(scales.score(name, value - concern.best, regions["face"]))
            worst = worst_region(concern, regions)
            outcomes[name] = Score(score, band_of(score), worst, concern.measure, value)
    return outcomes


def _unsuited(
    scales: Scales,
    concern: Concern,
    regions: Regions,
    closeup: bool,
    yaw: float | None,
    detector: str | None,
) -> NoScore | None:
    """Why the reference cannot speak for this photo, if it cannot."""
    if concern.name not in ("acne", *scales.by_concern):
        return NoScore("no_reference", f"the reference's photos are too coarse to show {concern.name}")
    is_graded_profile = concern.name == "acne" and "acne_grade" in regions["face"]
    if closeup or (yaw is None and not is_graded_profile):
        return NoScore("no_reference", "scores compare whole faces: show the whole face, from the front")
    if concern.front_only and abs(yaw or 0) > MOST_YAW_DEGREES:
        return NoScore("other_view", "the reference is of front views: face the camera")
    if concern.name in CATALOGUE[concern.measure].needs and detector != scales.detector:
        return NoScore("other_models", "another detector measured the reference: use the shipped networks")
    return None

"""One photo's score under every combination of steps in the paper's tables."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from cutis.cleft.appraisal import open_photo
from cutis.cleft.options import CleftOptions
from cutis.cleft.points import HandPoints
from cutis.cleft.scoring import CHOICES, Scoring, score

Variant = tuple[Scoring, bool]  # The steps, and whether the generator was adapted


@dataclass(frozen=True)
class Scored:
    normaliser: str
    severities: dict[Variant, float]  # The first is that of the options as they were given.


def score_variants(options: CleftOptions, job: tuple[Path, HandPoints | None]) -> Scored:
    """Normalises once. LPIPS is tried only where the options already need it, since it means a download."""
    normaliser = options.load_normaliser()
    photo, placement = open_photo(job[0], options, job[1])
    pair = normaliser(photo, placement)
    pairs = {True: pair}
    if pair.unadapted is not None and options.adaptation_steps:
        pairs[False] = replace(pair, normalised=pair.unadapted)
    with_lpips = options.normaliser == "stylegan2" or options.scoring.heat_map == "lpips"
    scorings = [options.scoring] + [
        replace(options.scoring, mask=mask, heat_map=heat_map, colour=colour, erosion=erosion)
        for mask, heat_map in product(("mouth", "face"), CHOICES["heat_map"])
        for colour, erosion in product(CHOICES["colour"], CHOICES["erosion"])
        if with_lpips or heat_map != "lpips"
    ]
    severities = {
        (scoring, adapted): score(each, photo.size, scoring, options.device).severity
        for (adapted, each), scoring in product(pairs.items(), dict.fromkeys(scorings))
    }
    return Scored(normaliser.name, severities)

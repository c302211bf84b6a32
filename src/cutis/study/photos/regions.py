"""A user's own regions in a study. They are put on the baseline photos, which carry them to later ones."""

import json
from collections.abc import Iterator

import pandas as pd
from pydantic import TypeAdapter

from cutis.analysis.options import Options
from cutis.analysis.own_regions import DrawnOnPhoto, Placeable, regions_for
from cutis.face.drawn import Drawn
from cutis.study.photos.cache import Cache
from cutis.study.photos.jobs import ALIGNMENT


def baseline_regions(baselines: pd.DataFrame, options: Options) -> dict[int, Placeable]:
    """By entry, the regions of those photos that may become anchors."""
    if options.regions is None or baselines.empty:
        return {}
    found = regions_for(options.regions, list(baselines["photo"]), options.mirrored, carried=True)
    return {entry: each for entry, each in zip(baselines.index, found, strict=True) if each is not None}


def shared_regions(
    baselines: pd.DataFrame, given: dict[int, Placeable], cache: Cache
) -> Iterator[tuple[int, Drawn]]:
    """Gives what was drawn on any of a subject's whole faces to the rest, such as their other views.

    `baselines` have been surveyed. Only those whose regions change are yielded.
    """
    for _, own in baselines.groupby("subject", observed=True):
        facts = {entry: json.loads(cache.facts(key + ALIGNMENT)) for entry, key in own["key"].items()}
        drawn = {
            entry: TypeAdapter(Drawn).validate_python(each.get("drawn", {}))
            for entry, each in facts.items()
            if "yaw" in each
        }
        sources = [each for entry, each in drawn.items() if isinstance(given.get(entry), DrawnOnPhoto)]
        together = Drawn.joined(sources)
        yield from ((entry, together) for entry, each in drawn.items() if sources and each != together)

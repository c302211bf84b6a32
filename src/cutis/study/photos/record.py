"""What a study keeps of one photo: its tally in the baseline's cells, and how it was taken."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.result import Analysis, Lesion
from cutis.face.aligned import AlignedFace
from cutis.features.kinds import kind_of
from cutis.measures.lesions import TRACKED, track_measures
from cutis.measures.tally import Tally
from cutis.visits.lesions import Followed, LesionChange, Lesions
from cutis.visits.pair import MatchedPair

KEPT = ("mm_per_px", "calibrated", "polarised", "closeup", "pose", "expression", "capture", "lesions")


@dataclass(frozen=True)
class Record:
    facts: dict[str, Any]  # What it gives in each region, what it withholds, and how it was taken.
    tally: Tally

    @property
    def has_landmarks(self) -> bool:
        return self.facts["pose"] is not None

    @property
    def lesions(self) -> Lesions:
        return {kind: [Lesion(**each) for each in found] for kind, found in self.facts["lesions"].items()}


@dataclass(frozen=True)
class Pair:
    """A photo and its baseline, as they were measured against each other."""

    before: Record
    after: Record

    @property
    def match(self) -> dict[str, Any]:
        """The `scale`, `corrections` and `mismatches`. A photo that is its own baseline has none."""
        return self.after.facts.get("match", {"scale": 1.0, "corrections": [], "mismatches": {}})

    @property
    def followed(self) -> Followed | None:
        return Followed.from_json(self.match["followed"]) if "followed" in self.match else None

    @property
    def lesion_cells(self) -> list[int]:
        """The key of the cell that each followed lesion lies in."""
        return self.match.get("cells", [])


def photo_record(
    analysis: Analysis, options: Options, changes: Sequence[LesionChange] = (), cells: Sequence[int] = ()
) -> Record:
    """`changes` are the followed lesions. Tallied in their `cells`, they merge as any measure does."""
    regions = {region: list(values) for region, values in analysis.regions.items()}
    keys, sums = analysis.tally.keys, dict(analysis.tally.sums)
    withheld = [each for each in analysis.withheld if set(each.measures) & set(options.wanted)]
    for kind in map(kind_of, analysis.lesions):
        counted = f"{kind.prefix}_count"
        for status, measure in zip(TRACKED, track_measures(kind), strict=True):
            own = [
                cell
                for each, cell in zip(changes, cells, strict=True)
                if (each.feature, each.status) == (kind.name, status)
            ]
            sums[measure.name] = (keys[:, None] == np.array(own, int)).sum(axis=1).astype(np.float32)
            for names in (each for each in regions.values() if counted in each):
                names.append(measure.name)
            withheld += [
                replace(each, measures=(measure.name,)) for each in withheld if counted in each.measures
            ]
    facts = {name: getattr(analysis, name) for name in KEPT} | {
        "regions": regions,
        "withheld": withheld,
        "has_drawing": options.regions is not None,
    }
    return Record(json.loads(json.dumps(facts, default=asdict)), replace(analysis.tally, sums=sums))


def later_record(pair: MatchedPair, options: Options, scale: float) -> Record:
    changes = pair.followed.lesions
    cells = _cells(pair.capture.baseline, changes)
    record = photo_record(pair.after, options, changes, cells)
    record.facts["match"] = {
        "scale": scale,
        "corrections": pair.capture.corrections,
        "mismatches": pair.mismatches,
        "followed": pair.followed.to_json(),
        "cells": cells,
    }
    return record


def _cells(baseline: AlignedFace, changes: Sequence[LesionChange]) -> list[int]:
    return baseline.keys_at(np.reshape([(each.x, each.y) for each in changes], (-1, 2))).tolist()

"""Chooses each feature's threshold on people whom the network did not train on."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.features.kinds import Feature
from cutis.features.model import NetworkSpec
from cutis.features.network import read_maps, score_maps
from cutis.inference.runtime import OnnxNetwork
from cutis.training.evaluation.scores import Scores, pool, score_photo
from cutis.training.labels.dataset import Sample
from cutis.training.photos import Run, labelled_marks, photo_marks

THRESHOLDS = (0.02, *(round(0.05 * step, 2) for step in range(1, 20)))

_load = lru_cache(maxsize=1)(OnnxNetwork)


def choose_thresholds(
    samples: Sequence[Sample], spec: NetworkSpec, folder: Path, options: Options, run: Run
) -> dict[Feature, tuple[float, Scores]]:
    """For the exported network in `folder`: each feature's best threshold, and its score there."""
    own = [sample for sample in samples if sample.labels.keys() & spec.thresholds.keys()]
    sweep = partial(_sweep, spec=spec, folder=folder, options=options)
    swept = [scores for _, scores in run.each("Choosing thresholds", sweep, own)]
    chosen = {}
    for feature in spec.thresholds:
        if photos := [scores[feature] for scores in swept if feature in scores]:
            curve = [pool(at_threshold) for at_threshold in zip(*photos, strict=True)]
            best = best_of([scores.headline for scores in curve])
            chosen[feature] = THRESHOLDS[best], curve[best]
    return chosen


def best_of(curve: Sequence[float]) -> int:
    """The index of the smoothed curve's maximum. With few people, the raw maximum is mostly noise."""
    heights = np.nan_to_num(curve)
    smooth = np.convolve(np.pad(heights, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
    top = np.flatnonzero(smooth >= smooth.max() - 1e-9)
    return int(top[len(top) // 2])


def _sweep(sample: Sample, spec: NetworkSpec, folder: Path, options: Options) -> dict[Feature, list[Scores]]:
    face = open_face(sample.path, options)
    view, size = face.view(spec.mm_per_px), face.photo.size
    maps = score_maps(_load(folder / spec.file), spec, view)
    return {
        feature: [
            score_photo(feature, photo_marks(read_maps(feature, maps, view, threshold), view, size), labelled)
            for threshold in THRESHOLDS
        ]
        for feature, labelled in labelled_marks(sample, size).items()
        if feature in spec.thresholds
    }

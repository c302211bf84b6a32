"""Converts labelled photos to network inputs and targets. These are kept on disk, to limit memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.arrays import Array, Map, Points
from cutis.errors import PhotoError
from cutis.face.view import SkinView
from cutis.face.window import transform
from cutis.features.encoding import encode
from cutis.features.kinds import Feature
from cutis.features.model import NetworkSpec
from cutis.training.centres import centre_map
from cutis.training.labels.dataset import Sample
from cutis.training.labels.place import Marks
from cutis.training.metrics import near
from cutis.training.photos import labelled_marks, resolvable_features

POINTS_KEPT = 256  # Points sampled from each photo's skin and marks, as centres for patches.
RIM_MM = 3.0  # Labels are also used this far outside the skin mask, which stops short of the jaw.
PEAK_WEIGHT = 4.0  # Centres are rare, and would otherwise be learnt slowly.
# A lesion's area is read only around a centre, so it matters little elsewhere.
NEAR_LESION_MM = 1.5
FAR_FROM_LESION_WEIGHT = 0.02


@dataclass(frozen=True)
class Example:
    # Float16 planes: the three of the input, then the targets, then the loss's weights for each target.
    path: Path
    digest: str  # Of the photo and its labels, because the planes' rounding can differ between machines.
    skin: Points
    marks: Points
    marked_px: dict[Feature, int]  # For each feature that was labelled.


def reporting(spec: NetworkSpec, thresholds: dict[Feature, float]) -> NetworkSpec:
    """The same network, reporting just these features, in a file named for them."""
    return spec.model_copy(update={"thresholds": thresholds, "file": f"{'-'.join(thresholds)}.onnx"})


def trained_outputs(spec: NetworkSpec) -> list[str]:
    """The outputs that get a target: those of the features that `spec` reports."""
    return [output for output in spec.outputs if output.removesuffix("_centres") in spec.thresholds]


def prepare(
    sample: Sample, specs: Sequence[NetworkSpec], options: Options, folder: Path
) -> dict[str, Example]:
    """The photo's example for each network that it has labels for, keyed by the network's file name."""
    face = open_face(sample.path, options)
    usable = resolvable_features(face, sample.labels)
    marks = labelled_marks(sample, face.photo.size)
    examples = {}
    for spec in specs:
        if own := {feature: marks[feature] for feature in usable if feature in spec.thresholds}:
            path = folder / f"{spec.file}-{sample.digest}.npy"
            examples[spec.file] = _example(face.view(spec.mm_per_px), own, spec, path, sample.digest)
    return examples


def _example(
    view: SkinView, marks: dict[Feature, Marks], spec: NetworkSpec, path: Path, photo: str
) -> Example:
    digest = hashlib.sha256(photo.encode())
    outputs = trained_outputs(spec)
    targets, weights = np.zeros((2, len(outputs), *view.skin.shape), np.float32)
    marked_px: dict[Feature, int] = {}
    labelled, marked = np.zeros((2, *view.skin.shape), bool)
    rim = near(view.skin, RIM_MM / view.mm_per_px)
    for feature, own in marks.items():
        digest.update(np.packbits(own.mask).tobytes() + own.lesions.round(2).tobytes())
        in_loss = rim & (_to_view(np.ones_like(own.mask) if own.within is None else own.within, view) > 0.5)
        area, index = _to_view(own.mask, view), outputs.index(feature)
        targets[index], weights[index] = area, in_loss
        present = area > 0.25
        if f"{feature}_centres" in outputs:
            peaks = centre_map(_lesions_in_view(own.lesions, view), view.skin.shape, view.mm_per_px)
            present |= peaks > 0.5
            around = near(present, NEAR_LESION_MM / view.mm_per_px)
            weights[index] *= np.maximum(around, FAR_FROM_LESION_WEIGHT)
            index = outputs.index(f"{feature}_centres")
            targets[index], weights[index] = peaks, in_loss * (1 + PEAK_WEIGHT * peaks)
        marked_px[feature] = int((present & in_loss).sum())
        marked |= present & in_loss
        labelled |= in_loss
    if not labelled.any():
        raise PhotoError("no_skin", "no skin was found where it was labelled")
    image = encode(view.rgb, view.skin, view.mm_per_px, spec.encoding)
    np.save(path, np.concatenate([image, targets, weights]).astype(np.float16, order="C"))
    return Example(path, digest.hexdigest(), _sample_points(labelled), _sample_points(marked), marked_px)


def _to_view(mask: Array, view: SkinView) -> Map:
    """The share of each of the view's pixels that `mask` covers."""
    shares: Map = mask.astype(np.float32)
    if (step := view.mm_per_px / view.photo_mm_per_px) > 1.5:  # Thin marks would fall between samples.
        shares = cv2.GaussianBlur(shares, (0, 0), step / 3)
    return view.from_photo(shares)


def _lesions_in_view(lesions: Array, view: SkinView) -> Array:
    centres = transform(cv2.invertAffineTransform(view.to_photo), lesions[:, :2])
    return np.column_stack([centres, lesions[:, 2] * view.photo_mm_per_px / view.mm_per_px])


def _sample_points(mask: Array) -> Points:
    points = np.argwhere(mask)[:, ::-1].astype(np.int16)
    return np.random.default_rng(0).choice(points, min(len(points), POINTS_KEPT), replace=False)

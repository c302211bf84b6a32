"""A label for every pixel of a training picture: a network's guess, corrected by colour and landmarks."""

import csv
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from cutis.arrays import Array, Map, Mask, Points
from cutis.face.shape import fit_mean_face
from cutis.face.skin import OTHER, PARTS, SKIN
from cutis.face.trim import without_ear
from cutis.inference.runtime import OnnxNetwork
from cutis.photo.colour import to_lab
from cutis.training.skin_mask.pictures import PATCH_PX, picture_name, read_picture, studio_wall
from cutis.training.skin_mask.seeds import lay_out

COLOUR_BINS = 20
NETWORK_EDGE_PX = 256  # Faces are then about as large as the network sees them in use.
# Model-labelled from enlarged pictures. Each row outlines the ear and neck of one side view.
SIDE_VIEWS_FILE = Path(__file__).with_name("side_views.csv")


def network_scores(path: Path, network: OnnxNetwork) -> Array:
    """An earlier skin network's logits of each class, at the size of the picture."""
    picture = read_picture(path)
    size = np.array(picture.shape[1::-1])
    small = np.rint(size * NETWORK_EDGE_PX / size.max() / 16).astype(int) * 16
    image = cv2.resize(picture, small.tolist(), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
    as_is, flipped = network(np.stack([image, image[..., ::-1]]) / np.float32(255))
    return cv2.resize((as_is + flipped[..., ::-1])[:3].transpose(1, 2, 0) / 2, size.tolist())


def _colour_evidence(picture: Array, skin: Mask, other: Mask) -> Map:
    """The log odds of skin for each pixel's colour, from this picture's own skin and surroundings."""
    lab = to_lab(picture / np.float32(255))
    bins = (
        ((lab - (0, -15, -15)) * (COLOUR_BINS / np.array([100, 60, 70]))).astype(int).clip(0, COLOUR_BINS - 1)
    )
    index = np.ravel_multi_index(tuple(np.moveaxis(bins, -1, 0)), (COLOUR_BINS,) * 3)

    def density(where: Mask) -> Array:
        return np.bincount(index[where], minlength=COLOUR_BINS**3) / max(where.sum(), 1) + 1e-4

    odds = np.log(density(skin) / density(other))[index].astype(np.float32)
    return cv2.GaussianBlur(odds.clip(-3.5, 2.5), (0, 0), 1.0)


@cache
def _ear_and_neck_outlines() -> dict[str, Array]:
    with SIDE_VIEWS_FILE.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {row["picture"]: np.array(row["outline"].split(), np.int32).reshape(-1, 2) for row in rows}


def whole_labels(path: Path, scores: Array, mesh: Points | None) -> Array:
    """The class of each pixel, from the logits `scores` of a teacher or an earlier network."""
    picture = read_picture(path)
    other, skin, parts = (scores[..., index] for index in (OTHER, SKIN, PARTS))
    guess = scores.argmax(axis=-1)
    around = cv2.dilate((guess == SKIN).astype(np.uint8), np.ones((3 * PATCH_PX,) * 2, np.uint8)) > 0
    colour = _colour_evidence(picture, guess == SKIN, around & (guess != SKIN))
    on_face = np.maximum(skin, parts) - other + colour * (skin > parts) > 0
    labels = np.where(on_face, SKIN, OTHER).astype(np.uint8)
    labels[on_face & (parts > skin + colour / 2)] = PARTS
    if mesh is not None:
        layout = lay_out(picture, mesh)
        labels[layout.parts & (labels == SKIN)] = PARTS
        labels[layout.beyond_mm > layout.reach_mm] = OTHER
        mm_per_px = 1 / fit_mean_face(mesh).px_per_mm
        labels[without_ear(np.ones(labels.shape, np.float32), mm_per_px, mesh) < 0.5] = OTHER
    if (outline := _ear_and_neck_outlines().get(picture_name(path))) is not None:
        cv2.fillPoly(labels, [outline], (OTHER,))
        _, pieces = cv2.connectedComponents((labels != OTHER).view(np.uint8))
        labels[pieces != np.bincount(pieces[pieces > 0]).argmax()] = OTHER
    labels[studio_wall(picture) & ("london" in path.parts)] = OTHER
    return cv2.medianBlur(labels, 3)

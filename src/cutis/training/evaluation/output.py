"""An evaluation as tables to print, as files, and as contact sheets of the worst errors."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from cutis.analysis.options import Options
from cutis.analysis.pipeline import open_face
from cutis.arrays import Array, Mask
from cutis.features.kinds import Feature, kind_of
from cutis.features.skeleton import skeleton
from cutis.files import write_bytes
from cutis.outputs import Output
from cutis.photo.encode import png_bytes, to_uint8
from cutis.photo.load import load_photo
from cutis.photo.photo import Photo
from cutis.tables import write_frame
from cutis.training.evaluation.detectors import ALL_TONES, Evaluation, PhotoResult
from cutis.training.evaluation.scores import HEADLINES, lesions_within
from cutis.training.labels.place import Marks
from cutis.training.metrics import LINE_TOLERANCE, near, pair_lesions
from cutis.training.photos import detector_for, found_marks, labelled_marks

_OF_PIXELS = {
    "dice": "Dice",
    "iou": "IoU",
    "pixel_precision": "pixel precision",
    "pixel_recall": "pixel recall",
    "accuracy": "pixel accuracy",
}


def summary_tables(evaluation: Evaluation) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """For each feature, a title and a table with a column for each detector."""
    rows = evaluation.rows()
    for feature in evaluation.features:
        lines: dict[str, dict[str, Any]] = defaultdict(dict)
        own = [row for row in rows if row["feature"] == feature]
        for row in own:
            for title, text in _cells(row, kind_of(feature).shape):
                lines[title][row["detector"]] = text
        width = max(map(len, lines))
        table = [{"": title.ljust(width), **cells} for title, cells in lines.items()]
        yield f"{feature}, {_photos(own[0])}", table


def _cells(row: Mapping[str, Any], shape: str) -> Iterator[tuple[str, str]]:
    headline, key = HEADLINES[shape], "dice" if shape == "dots" else "f1"
    if row["skin_tone"] != ALL_TONES:
        yield f"{headline}, {row['skin_tone']} tone, {_photos(row)}", _figure(row[key])
        return
    yield headline, _figure(row[key])
    if not math.isnan(row["ci_low"]):
        yield "  95% interval", f"{row['ci_low']:.2f}-{row['ci_high']:.2f}"
    amount = "length" if shape == "lines" else "count"
    titles = ({} if shape == "dots" else {"precision": "  precision", "recall": "  recall"}) | _OF_PIXELS
    titles |= {"count_spearman": f"{amount}, Spearman", "count_error": f"{amount}, mean error"}
    for name, title in (
        titles | {"count_bias": f"{amount}, bias", "labels_on_skin": "labels on the skin"}
    ).items():
        yield title, _figure(row[name])


def _figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _photos(row: Mapping[str, Any]) -> str:
    return f"{row['photos']} photo{'s' * (row['photos'] > 1)}"


def evaluation_output(folder: Path, overwrite: bool, inputs: Sequence[Path | str]) -> Output:
    return Output(
        folder, "an evaluation", ["scores.csv", "photos.csv", "worst-*.png"], overwrite, inputs=inputs
    )


def write_evaluation(evaluation: Evaluation, detectors: Mapping[str, Options], output: Output) -> None:
    """Writes `scores.csv` and `photos.csv`, and `worst-FEATURE.png` for the first detector."""
    name, options = next(iter(detectors.items()))
    with output.writing() as scratch:
        write_frame(scratch / "scores.csv", pd.DataFrame(evaluation.rows()))
        write_frame(scratch / "photos.csv", pd.DataFrame(evaluation.photo_rows()))
        for feature in evaluation.features:
            if (sheet := worst_sheet(evaluation, feature, name, options)) is not None:
                write_bytes(scratch / f"worst-{feature}.png", png_bytes(sheet))


COLUMNS, ROWS = 3, 3
TILE_PX = 640
CAPTION_PX = 28
DOTS_WINDOW = 0.25  # Share of the photo's shorter side: a pore is too small to see in the whole face.
# These can be told apart on any skin tone, and with the common kinds of colour blindness.
COLOURS = {"right": (255, 255, 255), "missed": (0, 150, 255), "false": (255, 225, 0)}


def worst_sheet(evaluation: Evaluation, feature: Feature, detector: str, options: Options) -> Array | None:
    """The sheet as 8-bit RGB, or None if there is no error to show."""
    with_errors = [
        p for p in evaluation.photos if feature in p.sample.labels and p.scores[feature, detector].errors
    ]
    worst = sorted(with_errors, key=lambda photo: -photo.scores[feature, detector].errors)[: COLUMNS * ROWS]
    if not worst:
        return None
    tiles = [_tile(result, feature, detector, options) for result in worst]
    columns = min(COLUMNS, len(tiles))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    legend = np.zeros((CAPTION_PX, columns * TILE_PX, 3), np.uint8)
    _write(legend, f"{feature}, {detector}:", 6)
    for place, (meaning, colour) in enumerate(COLOURS.items()):
        _write(legend, meaning, 220 + 90 * place, colour)
    return np.vstack([legend, *(np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns))])


def _tile(result: PhotoResult, feature: Feature, detector: str, options: Options) -> Array:
    shape = kind_of(feature).shape
    photo, found = _find(result, feature, options)
    labelled = labelled_marks(result.sample, photo.size)[feature]
    scored = np.ones_like(found.mask) if labelled.within is None else labelled.within
    found_mask, labelled_mask = found.mask & scored, labelled.mask & scored

    corner, side = _window(found_mask ^ labelled_mask, shape)
    step = side / TILE_PX
    to_photo = np.column_stack([np.eye(2) * step, corner])
    image = to_uint8(photo.sample(to_photo, (TILE_PX, TILE_PX)))
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP

    def shown(mask: Mask) -> Mask:
        thickened = cv2.dilate(
            mask.view(np.uint8), np.ones((round(step) // 2 * 2 + 1 + 2 * (shape == "lines"),) * 2)
        )
        return cv2.warpAffine(thickened, to_photo, (TILE_PX, TILE_PX), flags=flags) > 0

    image[~shown(scored)] //= 3
    image[~shown(np.ones_like(scored))] = 0
    if shape == "lesions":
        for meaning, lesions in _sort_lesions(found, labelled).items():
            for x, y, radius, _ in lesions:
                centre = ((np.array([x, y]) - corner) / step).round().astype(int).tolist()
                cv2.circle(image, centre, round(radius / step) + 4, COLOURS[meaning], 1, cv2.LINE_AA)
    else:
        for meaning, mask in _sort_pixels(found_mask, labelled_mask, shape).items():
            image[shown(mask)] = COLOURS[meaning]

    caption = np.zeros((CAPTION_PX, TILE_PX, 3), np.uint8)
    score = f"{HEADLINES[shape]} {result.scores[feature, detector].headline:.2f}"
    _write(caption, f"{result.sample.name[-36:]}  {'no skin found' if result.refusal else score}", 6)
    return np.vstack([caption, image])


def _find(result: PhotoResult, feature: Feature, options: Options) -> tuple[Photo, Marks]:
    if result.refusal:
        photo = load_photo(result.sample.path)
        return photo, Marks(np.zeros(photo.size[::-1], bool))
    face = open_face(result.sample.path, options)
    return face.photo, found_marks(detector_for(options), face, [feature])[feature]


def _window(errors: Mask, shape: str) -> tuple[Array, float]:
    """The top left corner and the side of a square around the errors, or around most of them for dots."""
    left, top, width, height = cv2.boundingRect(errors.view(np.uint8))
    centre = np.array([left + width / 2, top + height / 2])
    side = min(max(1.15 * width, 1.15 * height, min(errors.shape) / 2), max(errors.shape))
    if shape == "dots":
        side = max(DOTS_WINDOW * min(errors.shape), 1)
        density = cv2.blur(errors.astype(np.float32), (int(side),) * 2, borderType=cv2.BORDER_CONSTANT)
        centre = np.array(cv2.minMaxLoc(density)[3])
    spare = np.array(errors.shape[::-1]) - side
    return np.where(spare < 0, spare / 2, (centre - side / 2).clip(0, spare.clip(0))), side


def _sort_lesions(found: Marks, labelled: Marks) -> dict[str, Array]:
    detections, labels = (lesions_within(marks.lesions, labelled.within) for marks in (found, labelled))
    pairs = pair_lesions(detections, labels)
    right = pairs[pairs >= 0]
    return {
        "right": labels[right],
        "missed": np.delete(labels, right, axis=0),
        "false": detections[pairs < 0],
    }


def _sort_pixels(found: Mask, labelled: Mask, shape: str) -> dict[str, Mask]:
    if shape == "dots":
        return {"missed": labelled & ~found, "false": found & ~labelled, "right": found & labelled}
    found, labelled, tolerance_px = skeleton(found), skeleton(labelled), LINE_TOLERANCE * max(found.shape)
    right = found & near(labelled, tolerance_px)
    return {"missed": labelled & ~near(found, tolerance_px), "false": found & ~right, "right": right}


def _write(image: Array, text: str, left: int, colour: tuple[int, int, int] = (220, 220, 220)) -> None:
    printable = text.encode(errors="replace").decode()
    cv2.putText(
        image, printable, (left, CAPTION_PX - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, 1, cv2.LINE_AA
    )

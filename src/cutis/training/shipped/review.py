"""The sheets on which proposals are reviewed, and the verdicts that came of it."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cutis.arrays import Array
from cutis.features.kinds import Feature
from cutis.files import write_bytes, write_csv
from cutis.photo.encode import png_bytes
from cutis.training.shipped.sources import Source

# A row has a `kind` of acne, spots, neither or unsure for the mark at x, y in the photo's pixels,
# or else the name of a network whose proposals for that whole photo are not to be used.
VERDICTS = Path(__file__).with_name("review.csv")
LESIONS_REVIEWED = 360  # Of each feature, strongest first.
LESION_TILE_PX, LESION_ZOOM = 36, 3
INK = (0, 255, 0)


@dataclass(frozen=True)
class Verdict:
    kind: str
    x: float
    y: float


def read_verdicts() -> dict[str, list[Verdict]]:
    """By photo."""
    verdicts = defaultdict(list)
    with VERDICTS.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            verdicts[row["photo"]].append(
                Verdict(row["kind"], float(row["x"] or "nan"), float(row["y"] or "nan"))
            )
    return verdicts


def write_lesion_sheets(folder: Path, feature: Feature, proposals: Sequence[tuple[Source, Array]]) -> None:
    """Numbered crops of the strongest proposals, and a table of them to correct and add to the verdicts."""
    every = [(source, lesion) for source, lesions in proposals for lesion in lesions[:6]]
    strongest = sorted(every, key=lambda each: -each[1][3])[:LESIONS_REVIEWED]
    crops = [
        cv2.getRectSubPix(source.stored.rgb, (LESION_TILE_PX,) * 2, lesion[:2].tolist())
        for source, lesion in strongest
    ]
    tiles = [
        cv2.resize(crop, None, fx=LESION_ZOOM, fy=LESION_ZOOM, interpolation=cv2.INTER_CUBIC)
        for crop in crops
    ]
    _write_sheets(folder, feature, tiles, columns=10, rows=9)
    rows = [
        (source.name, feature, *source.stored.photo_points(lesion[:2]).round().astype(int))
        for source, lesion in strongest
    ]
    write_csv(folder / f"{feature}.csv", ("photo", "kind", "x", "y"), rows)


def write_mask_sheets(folder: Path, feature: Feature, sources: Sequence[Source], side_px: int) -> None:
    """The middle of each photo with its proposed mask, and a table of the photos in the same order."""
    tiles = []
    for source in sources:
        picture = source.stored.rgb.copy()
        picture[..., 2] = np.maximum(picture[..., 2], source.labels[feature][..., 0])
        picture[..., 0] = np.minimum(picture[..., 0], 255 - source.labels[feature][..., 0])
        tiles.append(
            cv2.getRectSubPix(picture, (side_px, side_px), np.divide(source.stored.size, 2).tolist())
        )
    _write_sheets(folder, feature, tiles, columns=1600 // side_px, rows=1200 // side_px)
    write_csv(folder / f"{feature}.csv", ("photo",), [(source.name,) for source in sources])


def _write_sheets(folder: Path, name: str, tiles: list[Array], columns: int, rows: int) -> None:
    for number, tile in enumerate(tiles):
        cv2.putText(tile, str(number), (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.45, INK, 1, cv2.LINE_AA)
    tiles = tiles + [np.zeros_like(tile) for tile in tiles[:1]] * (-len(tiles) % (columns * rows))
    for first in range(0, len(tiles), columns * rows):
        lines = [
            np.hstack(tiles[start : start + columns])
            for start in range(first, first + columns * rows, columns)
        ]
        write_bytes(folder / f"{name}-{first:03d}.png", png_bytes(np.vstack(lines)))

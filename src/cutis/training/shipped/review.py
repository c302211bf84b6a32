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
INK = (0, 255, 0)


@dataclass(frozen=True)
class Verdict:
    kind: str
    x: float
    y: float


def read_verdicts() -> dict[str, list[Verdict]]:
    """The verdicts on single marks, by photo."""
    verdicts = defaultdict(list)
    for row in _rows():
        if row["x"]:
            verdicts[row["photo"]].append(Verdict(row["kind"], float(row["x"]), float(row["y"])))
    return verdicts


def accepted(sources: Sequence[Source], network: str) -> list[Source]:
    """`sources` without the photos on which the review rejected the proposals of `network`."""
    rejected = {row["photo"] for row in _rows() if row["kind"] == network}
    return [source for source in sources if source.name not in rejected]


def _rows() -> list[dict[str, str]]:
    return list(csv.DictReader(VERDICTS.read_text(encoding="utf-8").splitlines()))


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
    write_sheets(folder, feature, tiles, columns=1600 // side_px, rows=1200 // side_px)
    write_csv(folder / f"{feature}.csv", ("photo",), [(source.name,) for source in sources])


def write_sheets(folder: Path, name: str, tiles: list[Array], columns: int, rows: int) -> None:
    for number, tile in enumerate(tiles):
        cv2.putText(tile, str(number), (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.45, INK, 1, cv2.LINE_AA)
    tiles = tiles + [np.zeros_like(tile) for tile in tiles[:1]] * (-len(tiles) % (columns * rows))
    for first in range(0, len(tiles), columns * rows):
        lines = [
            np.hstack(tiles[start : start + columns])
            for start in range(first, first + columns * rows, columns)
        ]
        write_bytes(folder / f"{name}-{first:03d}.png", png_bytes(np.vstack(lines)))

"""Before and after pictures, which a report holds only on request."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import cv2

from cutis.errors import PhotoError
from cutis.photo.encode import data_uri, jpeg_bytes
from cutis.photo.load import load_photo
from cutis.study.result import StudyResult

SHOWN = 12
LONG_SIDE_PX = 480


@dataclass(frozen=True)
class BeforeAfterPictures:
    subject: str
    pictures: list[tuple[int, str]]  # the day, and the image's source


def face_pairs(result: StudyResult) -> Iterator[BeforeAfterPictures]:
    """The first subjects by name, never the best responders."""
    photos, day = result["photos"], result.overview.main_day
    used = photos[photos["status"] == "used"]
    before, after = used[used["is_anchor"].eq(True)], used[(used["visit"] == day) & (used["visit"] > 0)]
    after = after.sort_values("day", key=lambda days: (days - day).abs(), kind="stable")
    views = ["view"] * ("view" in photos)  # Earlier releases had none.
    pairs = after.merge(before, on=["subject", "arm", "side", *views], suffixes=("", "_before"))
    pairs = pairs.sort_values(views, key=lambda names: names != "front", kind="stable")
    pairs = pairs.drop_duplicates(["subject", "arm", "side"]).drop_duplicates(["photo", "photo_before"])
    for row in pairs.sort_values(["subject", "side"]).head(SHOWN).itertuples():
        with suppress(PhotoError):  # the file may be gone since it was measured
            yield BeforeAfterPictures(
                row.subject, [(0, _thumbnail(row.photo_before)), (row.day, _thumbnail(row.photo))]
            )


def _thumbnail(path: str) -> str:
    pixels = load_photo(path).pixels
    scale = min(LONG_SIDE_PX / max(pixels.shape), 1)
    return data_uri(jpeg_bytes(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)))

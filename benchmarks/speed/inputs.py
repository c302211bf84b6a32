"""The photos and tables that every part is timed on."""

import base64
import json
import os
import shutil
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

import cutis
from cutis.photo.colour import D65
from cutis.photo.icc import SRGB_CURVE, rgb_profile
from cutis.photo.load import load_photo

DATA = Path(os.environ["CUTIS_DATA"])
DISPLAY_P3 = rgb_profile(((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)), D65, SRGB_CURVE)
SENSOR_NOISE = 2  # Of 255. An enlarged photo is so smooth without it that it would decode too quickly.
LATER_GAIN, LATER_BLUR_PX = 0.93, 0.6
VIEWS = ("neutral_front", "neutral_left_3quarter", "neutral_right_3quarter")
CHEEK_LANDMARKS = (50, 280)


@dataclass(frozen=True)
class Shot:
    """A portrait, resized by `zoom` in the middle of a frame of `size`."""

    portrait: str
    zoom: float
    size: tuple[int, int]
    profile: bytes | None = None

    @property
    def pores(self):
        return self.portrait == SHARP

    @property
    def large(self):
        return self.size[0] * self.size[1] > 4e6


SHARP = "pores/photo.png"  # At 0.08 mm/px. The others have 1024 px, and enlarged they are too soft for pores.
SHOTS = {
    "0.3 MP": Shot("wrinkles/photos/00018.jpg", 0.54, (550, 550)),
    "1 MP": Shot("wrinkles/photos/00040.jpg", 1, (1024, 1024)),
    "2 MP, pores": Shot(SHARP, 0.69, (1080, 1920)),
    "2 MP, soft": Shot("wrinkles/photos/00133.jpg", 1.4, (1080, 1920)),
    "12 MP, far": Shot("wrinkles/photos/00142.jpg", 1, (3000, 4000)),
    "12 MP, P3, pores": Shot(SHARP, 1.9, (3000, 4000), DISPLAY_P3),
    "48 MP, pores": Shot(SHARP, 3.8, (6000, 8000)),
}
ENDS = ("0.3 MP", "2 MP, pores", "48 MP, pores")  # For the slower jobs


class Inputs:
    def __init__(self, folder, small):
        self.folder, self.small, self._numbers = folder, small, count()

    def fresh(self):
        """A path that nothing has."""
        return self.folder / f"new-{next(self._numbers)}"

    def sizes(self, small, large):
        return [small] if self.small else [small, large]

    def photos(self, names=SHOTS):
        return {name: self.photo(name) for name in names if not (self.small and SHOTS[name].large)}

    def photo(self, name, sitting=0):
        """A later `sitting` is shifted, darker and softer, so that its capture must be matched."""
        shot = SHOTS[name]
        path = self.folder / f"shot{list(SHOTS).index(name)}-{sitting}.jpg"
        if not path.exists():
            pixels = load_photo(DATA / "eval" / shot.portrait).pixels
            _shoot(pixels, shot.zoom, shot.size, sitting, path, shot.profile)
        return path

    def views(self, zoom):
        """One person from the front and from each side, at 1 MP times the square of `zoom`."""
        folder = self.copies([])
        for view in VIEWS:
            photo = load_photo(DATA / "train/london" / view / studio_photos(1)[0].name)
            size = tuple(round(zoom * side) for side in photo.size)
            _shoot(photo.pixels, zoom, size, 0, folder / f"{view}.jpg")
        return [folder / f"{view}.jpg" for view in VIEWS]

    def regions(self, photo, count):
        """A LabelMe file with `count` squares that run across the cheeks and the nose."""
        result = cutis.analyze(photo, measures="lightness")
        left, right = result.landmarks[list(CHEEK_LANDMARKS)]
        half = np.linalg.norm(right - left) / 10
        shapes = [
            {
                "label": f"patch {number}",
                "shape_type": "rectangle",
                "points": np.add(at, [[-half], [half]]).tolist(),
            }
            for number, at in enumerate(np.linspace(left, right, count))
        ]
        about = dict(zip(("imageWidth", "imageHeight"), result.size, strict=True))
        # The server gets no photo beside the file, so it knows the photo by the embedded copy.
        about |= {"imagePath": photo.name, "imageData": base64.b64encode(photo.read_bytes()).decode()}
        path = self.copies([]) / f"{photo.stem}.json"
        path.write_text(json.dumps(about | {"shapes": shapes}), encoding="utf-8")
        return path

    def copies(self, photos):
        folder = self.fresh()
        folder.mkdir()
        for photo in photos:
            shutil.copy(photo, folder)
        return folder

    def trial(self, people):
        """A manifest beside its photos: two visits of each person, in a three-quarter view of 1 MP."""
        rows, folder = [], self.copies([])
        for person, source in enumerate(studio_photos(people)):
            photo = load_photo(source)
            for day in (0, 28):
                rows.append((person, day, f"{person}-{day}.jpg"))
                _shoot(photo.pixels, 1, photo.size, day, folder / rows[-1][2])
        pd.DataFrame(rows, columns=["subject", "day", "photo"]).to_csv(folder / "trial.csv", index=False)
        return folder / "trial.csv"

    def table(self, frame):
        path = self.copies([]) / "table.csv"
        frame.round(4).to_csv(path, index=False)
        return path


def studio_photos(people):
    return sorted(DATA.glob("train/london/neutral_right_3quarter/*.jpg"))[:people]


def _shoot(pixels, zoom, size, sitting, path, profile=None):
    if sitting:
        pixels = cv2.convertScaleAbs(cv2.GaussianBlur(pixels, (0, 0), LATER_BLUR_PX), alpha=LATER_GAIN)
    corner = (np.array(size) - zoom * np.array(pixels.shape[1::-1])) / 2 + sitting / 4
    move = np.column_stack([zoom * np.eye(2), corner])
    frame = cv2.warpAffine(pixels, move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    if zoom > 1 or size[0] > pixels.shape[1]:
        noise = np.random.default_rng(sitting).standard_normal(frame.shape[:2], np.float32) * SENSOR_NOISE
        frame = cv2.add(frame, cv2.merge([noise.round().astype(np.int8)] * 3), dtype=cv2.CV_8U)
    Image.fromarray(frame).save(path, quality=92, icc_profile=profile)

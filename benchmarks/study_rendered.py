"""A split-face trial on real faces, in which planted features fall by 20% on one side.

Run: CUTIS_DATA=... python benchmarks/study_rendered.py FOLDER [SUBJECTS] [PORE_RADIUS_MICRONS]

Pores and spots are rendered onto London's faces. By day 28, the treated side's pores have lost a fifth of
their area and a fifth of its spots are gone. Each photo has its own distance, tilt, exposure and noise.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from cutis.face.aligned import align_face
from cutis.photo.encode import jpeg_bytes
from cutis.photo.load import load_photo
from cutis.report.study.page import write_report
from cutis.study.study import Study
from cutis.synthetic.light import draw_light
from cutis.synthetic.pores import draw_pores
from cutis.synthetic.scene import paint
from cutis.synthetic.shapes import Blobs

REMAINS = 0.8
MM_PER_PX = 0.12
PORES_PER_MM2 = 0.25
NOSE_TIP = 1
MARGIN = 0.2


def retake(rgb: np.ndarray, rng: np.random.Generator) -> bytes:
    size = np.array(rgb.shape[1::-1])
    move = cv2.getRotationMatrix2D(size / 2, rng.uniform(-4, 4), rng.uniform(0.92, 1.08))
    move[:, 2] += size * (MARGIN / 2 + rng.uniform(-0.02, 0.02, 2))
    frame = (size * (1 + MARGIN)).astype(int)
    moved = cv2.warpAffine(rgb, move, frame, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    noise = rng.standard_normal(moved.shape[:2], np.float32)[..., None]
    return jpeg_bytes(moved * np.float32(rng.uniform(0.95, 1.05)) + 0.004 * noise, 95)


def render_subject(
    source: Path, treated: str, folder: Path, pore_mm: float, rng: np.random.Generator
) -> list[dict]:
    view = align_face(load_photo(source)).view(MM_PER_PX)
    view = replace(view, photo_mm_per_px=MM_PER_PX)
    light, pores = draw_light(rng, view), draw_pores(rng, view, PORES_PER_MM2, pore_mm)
    grid = (
        np.mgrid[0 : view.size[0] : round(9 / MM_PER_PX), 0 : view.size[1] : round(9 / MM_PER_PX)]
        .reshape(2, -1)
        .T
    )
    centres = grid[view.skin[grid[:, 1], grid[:, 0]]] + rng.uniform(-10, 10, 2)
    spots = Blobs("spots", centres, 1.1, melanin=0.3, edge=3.0)

    def on_treated_side(marks: Blobs) -> np.ndarray:
        return (marks.centres[:, 0] > view.landmarks[NOSE_TIP, 0]) == (treated == "left")

    shrunk = [
        replace(part, radius_mm=part.each("radius_mm") * np.where(on_treated_side(part), REMAINS**0.5, 1))
        for part in pores
    ]
    side = np.flatnonzero(on_treated_side(spots))
    gone = rng.choice(side, round(len(side) * (1 - REMAINS)), replace=False)
    fewer = spots.only(~np.isin(np.arange(len(spots)), gone))
    arms = {f"{each}_arm": "product" if each == treated else "vehicle" for each in ("left", "right")}
    rows = []
    for day, marks in ((0, [*pores, spots]), (28, [*shrunk, fewer])):
        name = f"{source.stem}_{day}.jpg"
        (folder / name).write_bytes(retake(paint(view, marks, light).rgb, rng))
        rows.append({"subject": source.stem, "day": day, "photo": name, **arms})
    return rows


def main(folder: Path, subjects: int = 10, pore_microns: int = 200) -> None:
    manifest = folder / "trial.csv"
    if not manifest.exists():
        folder.mkdir(parents=True, exist_ok=True)
        faces = sorted((Path(os.environ["CUTIS_DATA"]) / "train" / "london" / "neutral_front").glob("*.jpg"))
        rng = np.random.default_rng(0)
        chosen = enumerate(faces[:: len(faces) // subjects][:subjects])
        rows = [
            row
            for n, face in chosen
            for row in render_subject(face, ("left", "right")[n % 2], folder, pore_microns / 1000, rng)
        ]
        pd.DataFrame(rows).to_csv(manifest, index=False)
    result = Study(manifest, control="vehicle", primary="pore_area_mm2:face:28").run(folder / "results")
    write_report(result, folder / "results")
    summary = result["summary"].query("day == 28 and region in ('face', 'cheek')")
    summary = summary[summary["measure"].isin(["pore_area_mm2", "spot_count", "spot_area_mm2"])]
    columns = ["measure", "region", "arm", "n", "percent", "percent_low", "percent_high"]
    print(", ".join(result.overview.photos.weights))
    print(summary[columns].to_string(index=False, float_format="{:+.1f}".format))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
